//! The policies that refuse a bad Job or Queue. The definitions here take any fields, so only a policy can refuse.

use berth_testkit::{Cluster, With, collection, merged, path_of, queue, wait_until, yaml};
use serde_json::{Value, json};

use crate::helm::DEPLOY;

fn with_policies() -> Option<Cluster> {
    let cluster = Cluster::start()?;
    cluster.define("batch.volcano.sh/v1alpha1", "Job");
    cluster.define("scheduling.volcano.sh/v1beta1", "Queue");
    cluster.create_all(&["root", "default", "org", "closed"].map(|name| queue(name, json!({}))));
    cluster.create(&queue("team", json!({"parent": "org"})));
    cluster.patch_status(&path_of(&queue("closed", json!({}))), json!({"state": "Closed"}));
    Some(cluster)
}

fn apply(cluster: &Cluster, file: &str) {
    cluster.kubectl(&["apply", "-f", &format!("{DEPLOY}/volcano/{file}")], "");
}

/// Why the API server refuses a request, or nothing.
fn refusal(cluster: &Cluster, method: &str, path: &str, object: Option<&Value>) -> String {
    cluster.call(method, &format!("{path}?dryRun=All"), object).err().map_or(String::new(), |it| format!("{it:?}"))
}

/// Each task gets a container.
fn job(spec: &str) -> Value {
    let mut spec = merged(json!({"tasks": [{"name": "a", "replicas": 2}]}), yaml(spec).remove(0));
    for task in spec["tasks"].as_array_mut().unwrap() {
        *task = merged(json!({"template": {"spec": {"containers": [{"name": "main"}]}}}), task.take());
    }
    json!({"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "metadata": {"name": "train"}, "spec": spec})
}

#[test]
fn a_bad_job_is_refused_by_field() {
    let Some(cluster) = with_policies() else { return };
    let stored = job("{minAvailable: 9}").with(json!({"metadata": {"name": "stored"}}));
    cluster.create(&stored);
    apply(&cluster, "job-policy.yaml");
    let on_creation = |spec: &str| refusal(&cluster, "POST", &collection(&job("{}")), Some(&job(spec)));
    wait_until("the policies to be in force", || {
        ["{queue: closed}", "{queue: root}"].iter().all(|spec| !on_creation(spec).is_empty())
    });

    let many_tasks =
        json!({"tasks": Vec::from_iter((0..128).map(|n| json!({"name": format!("t{n}"), "replicas": 1})))});
    for good in [
        "{queue: team, minAvailable: 2, plugins: {ssh: []}}",
        "{queue: still-to-come, tasks: [{replicas: 1}, {replicas: 1, dependsOn: {name: [default0]}}]}",
        "{policies: [{action: AbortJob, exitCode: 3}, {action: RestartJob, events: [PodEvicted]}]}",
        "{volumes: [{mountPath: /a, volumeClaimName: a}, {mountPath: /b, volumeClaim: {}}]}",
        &many_tasks.to_string(),
    ] {
        assert_eq!(on_creation(good), "", "{good}");
    }
    for (bad, words) in [
        ("{tasks: []}", "at least one task"),
        ("{tasks: [{name: a}, {name: a}]}", "the same name"),
        (&format!("{{tasks: [{{name: {}, replicas: 11}}]}}", "a".repeat(55)), "63 characters"),
        ("{tasks: [{replicas: 1, minAvailable: 2}]}", "more than its replicas"),
        ("{minAvailable: 3}", "replicas of all tasks"),
        ("{tasks: [{template: {spec: {containers: []}}}]}", "no container"),
        ("{tasks: [{replicas: 3, partitionPolicy: {totalPartitions: 2, partitionSize: 2}}]}", "totalPartitions"),
        ("{tasks: [{name: a, dependsOn: {name: [b]}}]}", "dependsOn"),
        ("{policies: [{action: AbortJob}]}", "either events"),
        ("{tasks: [{policies: [{action: AbortJob, exitCode: 0}]}]}", "other than 0"),
        ("{plugins: {sshd: []}}", "the plugins are"),
        ("{volumes: [{mountPath: /a}]}", "spec.volumes"),
        ("{queue: closed}", "queue closed is closed"),
        ("{queue: org}", "the parent of team"),
    ] {
        assert!(on_creation(bad).contains(words), "{bad}: {}", on_creation(bad));
    }

    let on_edit = |patch: Value| refusal(&cluster, "PATCH", &path_of(&stored), Some(&patch));
    assert_eq!(on_edit(json!({"metadata": {"labels": {"seen": "yes"}}})), "");
    assert_eq!(on_edit(json!({"spec": job("{tasks: [{name: a, replicas: 9}]}")["spec"]})), "");
    let other_pods = job("{tasks: [{name: a, replicas: 9, template: {spec: {hostname: new}}}]}");
    assert!(on_edit(json!({"spec": other_pods["spec"]})).contains("make a new Job"));
}

#[test]
fn a_bad_queue_is_refused_and_one_that_others_need_stays() {
    let Some(cluster) = with_policies() else { return };
    apply(&cluster, "queue-policy.yaml");
    let on_creation = |spec: &str| {
        let queue = queue("lab", yaml(spec).remove(0));
        refusal(&cluster, "POST", &collection(&queue), Some(&queue))
    };
    let on_deletion = |name: &str| refusal(&cluster, "DELETE", &path_of(&queue(name, json!({}))), None);
    wait_until("the policies to be in force", || {
        !on_creation("{parent: lab}").is_empty() && !on_deletion("default").is_empty()
    });

    assert_eq!(on_creation("{guarantee: {resource: {cpu: 500m}}, deserved: {cpu: 1}, capability: {memory: 1Ti}}"), "");
    for (bad, words) in [
        ("{capability: {memory: 8GB}}", "a quantity"),
        ("{deserved: {cpu: -1}}", "not negative"),
        ("{guarantee: {resource: {cpu: 2}}, capability: {cpu: 1500m}}", "at most capability"),
        ("{guarantee: {resource: {cpu: 2}}, deserved: {cpu: 1}}", "at most deserved"),
    ] {
        assert!(on_creation(bad).contains(words), "{bad}: {}", on_creation(bad));
    }
    assert!(on_deletion("org").contains("the parent of team"));
    assert_eq!(on_deletion("team"), "");
}
