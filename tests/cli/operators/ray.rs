use berth_testkit::yunikorn_config;
use serde_json::json;

use super::{nodes, pending, placed, plan};
use crate::berth::summary;
use crate::objects::{With, pod, queue, volcano_config, volcano_text};

const SPEC: &str = "{headGroupSpec: {template: <1>},
    workerGroupSpecs: [{groupName: gpu, replicas: 3, minReplicas: 1, maxReplicas: 2, numOfHosts: 2, template: <2>}]}";

fn ray(kind: &str, metadata: &str, spec: &str) -> String {
    format!("{{apiVersion: ray.io/v1, kind: {kind}, metadata: {{name: r, {metadata}}}, spec: {spec}}}")
}

#[test]
fn a_cluster_is_a_gang_of_its_desired_hosts() {
    let cluster = ray("RayCluster", "", SPEC);
    let all = ["r-gpu-worker-0", "r-gpu-worker-1", "r-gpu-worker-2", "r-gpu-worker-3", "r-head"];
    assert_eq!(placed(&plan(&nodes(1, "9"), &cluster)), all);
    assert_eq!(placed(&plan(&nodes(1, "8"), &cluster)), [""; 0]);
}

#[test]
fn with_autoscaling_the_gang_is_its_minimum_and_the_head_has_the_autoscaler() {
    let cluster = ray("RayCluster", "", &SPEC.replace("{head", "{enableInTreeAutoscaling: true, head"));
    let plan = plan(&nodes(1, "6"), &cluster);
    assert_eq!(placed(&plan), ["r-gpu-worker-0", "r-gpu-worker-1", "r-head"]);
    assert_eq!(plan["queues"][0]["used"]["cpu"], 5.5);
}

#[test]
fn a_job_needs_quota_for_its_submitter_too() {
    let job = ray("RayJob", "labels: {volcano.sh/queue-name: q}", &format!("{{rayClusterSpec: {SPEC}}}"));
    let config = volcano_config(&volcano_text("", &["proportion"]));
    let under = |cpu| [nodes(1, "16"), vec![config.clone(), queue("q", json!({"capability": {"cpu": cpu}}))]].concat();
    assert_eq!(pending(&plan(&under("9"), &job))[0], "r-gpu-worker-0 QueueLimit");
    assert_eq!(placed(&plan(&under("9500m"), &job)).len(), 5);
}

#[test]
fn under_yunikorn_a_cluster_declares_task_groups() {
    let labels = "labels: {yunikorn.apache.org/app-id: a, yunikorn.apache.org/queue: root.q, ray.io/gang-scheduling-enabled: 'true'}";
    let queues = "partitions: [{name: default, placementrules: [{name: provided}], queues: [{name: root, submitacl: '*', queues: [{name: q}]}]}]";
    let plan = plan(&[nodes(1, "9"), vec![yunikorn_config(queues)]].concat(), &ray("RayCluster", labels, SPEC));
    assert_eq!(
        summary(&plan["reservations"], &["taskGroup", "state"]),
        ["gpu TakenOver", "gpu TakenOver", "headgroup TakenOver"]
    );
    assert_eq!(summary(&plan["queues"], &["name", "used"])[1], r#"root.q {"cpu":9,"pods":5}"#);
}

#[test]
fn a_stored_job_is_left_to_its_cluster_whose_pods_are_known_by_their_labels() {
    let job = ray("RayJob", "uid: j", &format!("{{rayClusterSpec: {SPEC}}}"));
    let owner = "uid: c, ownerReferences: [{kind: RayJob, name: r, uid: j, controller: true}]";
    let cluster = ray("RayCluster", owner, SPEC).replacen("name: r", "name: r-x", 1);
    let running =
        |name, group| pod(name, "1").labelled("ray.io/cluster", "r-x").labelled("ray.io/group", group).on("n0");
    let pods = vec![running("h-1", "headgroup"), running("w-1", "gpu"), running("w-2", "gpu"), running("w-3", "gpu")];
    assert_eq!(
        placed(&plan(&[nodes(1, "32"), pods].concat(), &format!("{job}\n---\n{cluster}"))),
        ["r-x-gpu-worker-0"]
    );
}
