//! Groups with no pods, workloads that are skipped, and the what-if flags that show what they need.

use serde_json::{Value, json};

use crate::berth::{Run, berth_on, stderr, summary};
use crate::objects::{With, file, job, node, pod, pod_group, queue, volcano_config, volcano_text};

/// Three groups of 4 cores wait for a queue that has 6, of which 4 are in use.
fn cluster() -> Vec<Value> {
    let group = |name| pod_group(name, json!({"queue": "q", "minMember": 1, "minResources": {"cpu": "4"}}));
    let owner = json!([{"apiVersion": "batch.volcano.sh/v1alpha1", "kind": "Job", "name": "a", "controller": true}]);
    vec![
        volcano_config(&volcano_text("", &["proportion"])),
        node("n1", "8"),
        queue("q", json!({"capability": {"cpu": "6"}})),
        group("running").with(json!({"status": {"phase": "Running"}})),
        pod("running-0", "4").in_group("running").on("n1"),
        group("a-5f0c").with(json!({"metadata": {"ownerReferences": owner}})),
        group("b"),
        group("c"),
        group("done").with(json!({"status": {"phase": "Completed"}, "spec": {"queue": "gone"}})),
    ]
}

fn with_quota(cpu: &str) -> tempfile::TempPath {
    file(&queue("q", json!({"capability": {"cpu": cpu}})).to_string())
}

#[test]
fn groups_that_wait_for_admission_are_listed_counted_and_fail_a_guard() {
    let plan = berth_on("plan", &cluster()).json();
    assert_eq!(
        summary(&plan["pendingGroups"], &["job", "group", "reason"]),
        ["a a-5f0c QueueLimit", "b b QueueLimit", "c c QueueLimit"]
    );
    assert_eq!(plan["pending"], json!([]));
    assert_eq!(summary(&plan["queues"], &["name", "waiting"]), [r#"root {"cpu":12}"#, "default {}", r#"q {"cpu":12}"#]);
    assert!(
        berth_on("plan --fail-on pending", &cluster()).fails(1).contains("3 jobs with no pods yet would be pending")
    );
    berth_on("plan --fail-on evictions", &cluster()).assert().success();
}

#[test]
fn a_changed_queue_is_shown_as_before_and_after() {
    let quota = with_quota("100");
    let mut command = berth_on(&format!("plan --apply {} --add-nodes 1:n1", quota.display()), &cluster());
    let difference = command.json()["difference"].clone();
    assert_eq!(summary(&difference["admittedGroups"], &["job"]), ["a", "b", "c"]);
    assert_eq!((&difference["before"]["pendingGroups"], &difference["after"]["pendingGroups"]), (&json!(3), &json!(0)));
    assert_eq!(stderr(&command.assert()), "", "what it replaces is meant to be replaced");

    let table = berth_on(&format!("plan --apply {}", quota.display()), &cluster()).text();
    assert!(table.contains("Now admitted (1 job with no pods yet: cpu 4)") && table.contains("6 → 100"), "{table}");
}

#[test]
fn a_change_that_makes_a_group_wait_fails_the_guard_on_new_waits() {
    let mut roomy = cluster();
    roomy[2] = queue("q", json!({"capability": {"cpu": "8"}}));
    let guard = |cpu| {
        let quota = with_quota(cpu);
        berth_on(&format!("plan --apply {} --fail-on new-pending", quota.display()), &roomy)
            .output()
            .unwrap()
            .status
            .code()
    };
    assert_eq!(["7", "9"].map(guard), [Some(1), Some(0)]);
}

#[test]
fn a_changed_workload_is_expanded_afresh() {
    let smaller = file(&job("j", 2, "2").to_string());
    let plan = berth_on(&format!("plan --apply {}", smaller.display()), &[node("n1", "4"), job("j", 2, "4")]).json();
    assert_eq!(summary(&plan["difference"]["starts"], &["pod"]), ["j-worker-0", "j-worker-1"]);
}

#[test]
fn auto_adds_the_fewest_nodes_that_help() {
    let needed = |flags: &str, cluster: &[Value]| {
        let plan = berth_on(&format!("plan {flags}"), cluster).json();
        summary(&json!([plan["nodesNeeded"]]), &["like", "count", "clearsBacklog"]).remove(0)
    };
    let gang = [node("n1", "4"), job("j", 12, "4")];
    assert_eq!(needed("--add-nodes auto:n1", &gang), "n1 11 true");
    assert_eq!(needed("--add-nodes 2:n1 --add-nodes auto:n1", &gang), "n1 9 true");
    assert_eq!(needed("--add-nodes auto:n1", &[&gang[..], &[pod("huge", "64")]].concat()), "n1 11 false");
    assert_eq!(needed("--add-nodes auto:n1", &cluster()), "n1 0 false");
    let (quota, shape) = (with_quota("100"), file(&node("big", "16").to_string()));
    assert_eq!(needed(&format!("--apply {} --add-nodes auto:n1", quota.display()), &cluster()), "n1 1 true");
    assert_eq!(needed(&format!("--add-nodes auto:{}", shape.display()), &gang), "big 3 true");
    assert!(berth_on("replay --add-nodes auto:n1", &gang).fails(2).contains("a replay needs a count"));
}

#[test]
fn a_file_of_a_new_shape_must_have_one_node() {
    let two = file(&json!([node("a", "1"), node("b", "1")]).to_string());
    let error = berth_on(&format!("plan --add-nodes 1:{}", two.display()), &cluster()).fails(2);
    assert!(error.contains("expected one Node there, found 2"), "{error}");
}

#[test]
fn a_skipped_workload_fails_every_guard_unless_a_cluster_has_stored_it() {
    let flink = json!({"apiVersion": "flink.apache.org/v1beta1", "kind": "FlinkDeployment", "metadata": {"name": "f"}});
    let mut cluster = vec![node("n1", "4"), pod("a", "1"), flink];
    assert_eq!(summary(&berth_on("plan", &cluster).json()["skipped"], &["kind", "name"]), ["FlinkDeployment f"]);
    assert!(berth_on("plan", &cluster).text().contains("Not in this plan (1 workload)"));
    for guard in ["pending", "new-evictions"] {
        assert!(berth_on(&format!("plan --fail-on {guard}"), &cluster).fails(1).contains("leaves out FlinkDeployment"));
    }
    cluster[2]["metadata"]["uid"] = "u".into();
    berth_on("plan --fail-on pending", &cluster).assert().success();
}

#[test]
fn a_suspended_batch_job_is_skipped_unless_a_cluster_has_stored_it() {
    let template = json!({"spec": pod("", "8")["spec"]});
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "later"},
        "spec": {"suspend": true, "template": template}});
    let mut cluster = vec![node("n1", "4"), pod("a", "1"), job];
    let skipped = summary(&berth_on("plan", &cluster).json()["skipped"], &["kind", "name", "message"]);
    assert_eq!(skipped, ["Job later is suspended, and has no pods"]);
    assert!(berth_on("plan --fail-on pending", &cluster).fails(1).contains("leaves out Job"));

    cluster[2]["metadata"]["uid"] = "u".into();
    assert_eq!(berth_on("plan --fail-on pending", &cluster).json()["skipped"], json!([]));
}

#[test]
fn files_with_no_work_fail_the_guard_on_waits_and_a_cluster_at_rest_does_not() {
    let cluster = [node("n1", "4"), pod("a", "1").on("n1")];
    assert_eq!([&cluster[..1], &cluster].map(|it| berth_on("plan", it).json()["noWork"].clone()), [true, false]);
    assert!(berth_on("plan --fail-on pending", &cluster[..1]).fails(1).contains("no work for Berth"));
    berth_on("plan --fail-on pending --scheduler-name other", &cluster).fails(1);
    berth_on("plan --fail-on pending", &cluster).assert().success();
}
