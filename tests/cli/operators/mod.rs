//! Operators' jobs, as the pods and gangs that their operators make.

mod kubeflow;
mod ray;
mod sets;
mod spark;

use berth_testkit::yaml;
use serde_json::{Value, json};

use crate::berth::{Run, berth_on, stderr, summary};
use crate::objects::{With, node, pod, pod_group};

/// The objects of a YAML text, in which `<2>` is a pod template that asks for 2 cores.
fn objects(text: &str) -> Vec<Value> {
    let template = |cpu| format!("{{spec: {{containers: [{{name: node, resources: {{requests: {{cpu: {cpu}}}}}}}]}}}}");
    yaml(&(1..10).fold(text.to_owned(), |text, cpu| text.replace(&format!("<{cpu}>"), &template(cpu))))
}

fn nodes(count: usize, cpu: &str) -> Vec<Value> {
    (0..count).map(|at| node(&format!("n{at}"), cpu).labelled("rack", &format!("r{}", at / 2))).collect()
}

fn plan(cluster: &[Value], text: &str) -> Value {
    berth_on("plan", &[cluster, &objects(text)].concat()).json()
}

fn warnings(cluster: &[Value], text: &str) -> String {
    stderr(&berth_on("plan", &[cluster, &objects(text)].concat()).assert().success())
}

fn refusal(text: &str) -> String {
    berth_on("plan", &[nodes(1, "8"), objects(text)].concat()).fails(2)
}

fn placed(plan: &Value) -> Vec<String> {
    let mut pods = summary(&plan["placements"], &["pod"]);
    pods.sort();
    pods
}

fn pending(plan: &Value) -> Vec<String> {
    summary(&plan["pending"], &["pod", "reason"])
}

const TORCH: &str = "{apiVersion: kubeflow.org/v1, kind: PyTorchJob, metadata: {name: t},
    spec: {pytorchReplicaSpecs: {Master: {template: <1>}, Worker: {replicas: 2, template: <2>}}}}";

#[test]
fn a_job_is_explained_by_its_name_with_or_without_its_kind() {
    let cluster = [nodes(1, "4"), objects(TORCH), vec![pod("t", "1")]].concat();
    for name in ["pytorchjob/t", "PyTorchJob/default/t", "pytorchjobs.kubeflow.org/t", "job/t"] {
        let found = berth_on(&format!("explain {name}"), &cluster).json();
        assert_eq!(
            (&found["job"], &found["wait"]["reason"]),
            (&json!("default/t"), &json!("GangDoesNotFit")),
            "{name}"
        );
    }
    assert_eq!(berth_on("explain t", &cluster).json()["pod"], "default/t");
    assert!(berth_on("explain rayjob/other", &cluster).fails(2).contains("found no"));
}

#[test]
fn a_job_that_is_not_in_the_input_is_known_by_its_pod_group() {
    let owner = json!([{"apiVersion": "ray.io/v1", "kind": "RayJob", "name": "r", "controller": true}]);
    let group = pod_group("ray-r-pg", json!({"minMember": 1})).with(json!({"metadata": {"ownerReferences": owner}}));
    let cluster = [node("n1", "4"), group, pod("r-abc-head", "8").in_group("ray-r-pg")];
    assert_eq!(berth_on("explain rayjob/r", &cluster).json()["pod"], "default/r-abc-head");
}

#[test]
fn pods_that_name_no_scheduler_get_the_one_that_is_planned_for() {
    let cluster = [nodes(1, "8"), objects(TORCH)].concat();
    assert_eq!(placed(&berth_on("plan --scheduler-name batch", &cluster).json()).len(), 3);
}

#[test]
fn only_the_pods_that_are_missing_are_added_and_they_join_the_real_group() {
    let member = |name| pod(name, "1").in_group("real").on("n0");
    let cluster =
        [nodes(1, "8"), vec![pod_group("real", json!({"minMember": 3})), member("t-master-0"), member("t-worker-1")]];
    let cluster = [cluster.concat(), objects(TORCH)].concat();
    assert_eq!(placed(&berth_on("plan", &cluster).json()), ["t-worker-0"]);
    assert_eq!(berth_on("explain t-worker-0", &cluster).json()["job"], "default/real");
}

#[test]
fn a_job_that_is_suspended_or_has_ended_has_no_pods() {
    let suspended = TORCH.replace("spec: {py", "spec: {runPolicy: {suspend: true}, py");
    assert!(warnings(&nodes(1, "8"), &suspended).contains("PyTorchJob default/t: is suspended"));
    assert_eq!(plan(&nodes(1, "8"), &suspended)["skipped"][0]["name"], "default/t");
    let ended = TORCH.replace("spec: {py", "status: {conditions: [{type: Succeeded, status: 'True'}]}, spec: {py");
    for text in [suspended, ended] {
        assert_eq!(plan(&nodes(1, "8"), &text)["noWork"], true);
    }
}

#[test]
fn an_invalid_job_is_refused_with_its_field_unless_a_cluster_has_stored_it() {
    let cases = [
        (TORCH.replace("replicas: 2", "replicas: -2"), "spec.pytorchReplicaSpecs.Worker.replicas: "),
        (TORCH.replace("replicas: 2", "replicas: 2000000"), "would pass the limit of 1500000 pods"),
        (TORCH.replace("<2>", "{}"), "spec.pytorchReplicaSpecs.Worker.template.spec.containers: expected"),
        (TORCH.replace("pytorchR", "tfR"), "spec.pytorchReplicaSpecs: is required"),
        (TORCH.replace("name: t", "name: a/b"), "metadata.name: expected"),
    ];
    for (text, expected) in &cases {
        let error = refusal(text);
        assert!(error.contains(expected), "{error}");
    }
    let stored = plan(&nodes(1, "8"), &cases[0].0.replace("name: t", "name: t, uid: u"));
    assert_eq!(summary(&stored["skipped"], &["kind", "name", "stored"]), ["PyTorchJob t true"]);
}

#[test]
fn of_two_jobs_whose_pods_would_have_one_name_the_second_is_skipped() {
    let twin = TORCH.replace("PyTorchJob", "TFJob").replace("pytorchR", "tfR");
    let plan = plan(&nodes(2, "8"), &format!("{TORCH}\n---\n{twin}"));
    assert_eq!((placed(&plan).len(), summary(&plan["skipped"], &["kind"])), (3, vec!["TFJob".into()]));
}

#[test]
fn a_job_is_not_found_under_another_operators_kind() {
    let mut cluster = nodes(1, "8");
    let owner = json!([{"apiVersion": "kubeflow.org/v1", "kind": "PyTorchJob", "name": "t", "controller": true}]);
    cluster.push(pod("t-master-0", "1").with(json!({"metadata": {"ownerReferences": owner}})));
    assert_eq!(berth_on("explain pytorchjob/t", &cluster).json()["pod"], "default/t-master-0");
    assert!(berth_on("explain rayjob/t", &cluster).fails(2).contains("found no pod"));
}
