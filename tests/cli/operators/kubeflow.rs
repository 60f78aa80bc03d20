use serde_json::json;

use super::{TORCH, nodes, objects, pending, placed, plan, warnings};
use crate::berth::{Run, berth_on, summary};
use crate::objects::{With, queue};

const MPI: &str = "{apiVersion: kubeflow.org/v2beta1, kind: MPIJob,
    metadata: {name: m, annotations: {scheduling.volcano.sh/queue-name: hpc}},
    spec: {mpiReplicaSpecs: {Launcher: {template: <1>}, Worker: {replicas: 2, template: <4>}}}}";

const RUNTIME: &str =
    "{apiVersion: trainer.kubeflow.org/v1alpha1, kind: ClusterTrainingRuntime, metadata: {name: torch},
    spec: {mlPolicy: {numNodes: 1}, podGroupPolicy: {volcano: {}}, template: {spec: {replicatedJobs: [
      {name: node, template: {metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}},
        spec: {template: <1>}}}]}}}}";
const TRAIN: &str = "{apiVersion: trainer.kubeflow.org/v1alpha1, kind: TrainJob, metadata: {name: t},
    spec: {runtimeRef: {name: torch}, trainer: {numNodes: 3, resourcesPerNode: {requests: {cpu: 4}}}}}";

#[test]
fn every_kind_of_the_training_operator_is_a_gang_of_all_its_replicas() {
    for (kind, field) in
        [("PyTorch", "pytorch"), ("TF", "tf"), ("XGBoost", "xgb"), ("Paddle", "paddle"), ("JAX", "jax")]
    {
        let job = TORCH.replace("PyTorch", kind).replace("pytorch", field);
        assert_eq!(placed(&plan(&nodes(1, "5"), &job)), ["t-master-0", "t-worker-0", "t-worker-1"]);
        assert_eq!(placed(&plan(&nodes(1, "4"), &job)), [""; 0], "{kind}");
    }
}

#[test]
fn a_scheduling_policy_sets_the_minimum_and_the_queue() {
    let job = TORCH.replace("spec: {py", "spec: {runPolicy: {schedulingPolicy: {minAvailable: 2, queue: ml}}, py");
    let plan = plan(&[nodes(1, "4"), vec![queue("ml", json!({}))]].concat(), &job);
    assert_eq!(placed(&plan), ["t-master-0", "t-worker-0"]);
    assert_eq!(summary(&plan["queues"], &["name", "used"])[2], r#"ml {"cpu":3,"pods":2}"#);
}

#[test]
fn an_mpi_job_takes_its_queue_from_an_annotation() {
    assert_eq!(pending(&plan(&nodes(2, "5"), MPI))[0], "m-launcher-0 QueueUnusable");
    let cluster = [nodes(2, "5"), vec![queue("hpc", json!({}))]].concat();
    assert_eq!(placed(&plan(&cluster, MPI)), ["m-launcher-0", "m-worker-0", "m-worker-1"]);
}

#[test]
fn a_launcher_that_waits_for_workers_that_wait_for_it_is_pointed_out() {
    let cluster = [nodes(2, "5"), vec![queue("hpc", json!({}))]].concat();
    let job = MPI.replace("spec: {mpi", "spec: {launcherCreationPolicy: WaitForWorkersReady, mpi");
    assert_eq!(pending(&plan(&cluster, &job)), ["m-worker-0 GangIncomplete", "m-worker-1 GangIncomplete"]);
    assert!(warnings(&cluster, &job).contains("minAvailable to 2"));
    let fixed = job.replace("spec: {launcher", "spec: {runPolicy: {schedulingPolicy: {minAvailable: 2}}, launcher");
    assert_eq!(placed(&plan(&cluster, &fixed)).len(), 3);
}

#[test]
fn a_train_job_sizes_its_runtime_and_is_a_gang_if_that_says_so() {
    let both = format!("{TRAIN}\n---\n{RUNTIME}");
    assert_eq!(placed(&plan(&nodes(3, "4"), &both)), ["t-node-0-0", "t-node-0-1", "t-node-0-2"]);
    for policy in ["volcano", "coscheduling"] {
        assert_eq!(placed(&plan(&nodes(2, "4"), &both.replace("volcano", policy))), [""; 0]);
    }
    assert_eq!(placed(&plan(&nodes(2, "4"), &both.replace("volcano: {}", ""))).len(), 2);
}

#[test]
fn a_train_jobs_patches_of_every_version_reach_its_pods() {
    let selector = "nodeSelector: {rack: r1}";
    let patches = [
        format!("podSpecOverrides: [{{targetJobs: [{{name: node}}], {selector}}}]"),
        format!("podTemplateOverrides: [{{targetJobs: [{{name: node}}], spec: {{{selector}}}}}]"),
        format!(
            "runtimePatches: [{{trainingRuntimeSpec: {{template: {{spec: {{replicatedJobs: \
             [{{name: node, template: {{spec: {{template: {{spec: {{{selector}}}}}}}}}}}]}}}}}}}}]"
        ),
    ];
    for patch in patches {
        let job = TRAIN.replace("trainer: {numNodes: 3", &format!("{patch}, trainer: {{numNodes: 1"));
        let plan = plan(&nodes(3, "4"), &format!("{job}\n---\n{RUNTIME}"));
        assert_eq!(summary(&plan["placements"], &["node"]), ["n2"], "{patch}");
    }
}

#[test]
fn under_mpi_the_launcher_may_be_one_of_the_nodes() {
    let runtime = RUNTIME
        .replace("numNodes: 1", "numNodes: 1, mpi: {runLauncherAsNode: true}")
        .replace("{name: node, template", "{name: node, template: {spec: {template: <1>}}}, {name: launcher, template");
    let plan = plan(&nodes(3, "4"), &format!("{TRAIN}\n---\n{runtime}"));
    assert_eq!(placed(&plan), ["t-launcher-0-0", "t-node-0-0", "t-node-0-1"]);
    assert_eq!(plan["queues"][0]["used"]["cpu"], 12);
}

#[test]
fn a_train_job_without_its_runtime_is_skipped_and_fails_a_guard() {
    let elsewhere = objects(&RUNTIME.replace("ClusterT", "T"))[0].clone().with(json!({"metadata": {"namespace": "x"}}));
    let cluster = [nodes(3, "4"), objects(TRAIN), vec![elsewhere]].concat();
    let skipped = summary(&berth_on("plan", &cluster).json()["skipped"], &["kind", "name", "message"]);
    assert!(skipped[0].starts_with("TrainJob t its ClusterTrainingRuntime torch is not in the input"), "{skipped:?}");
    assert!(berth_on("plan --fail-on pending", &cluster).fails(1).contains("leaves out TrainJob default/t"));
}
