//! What `plan -o json` reports.

use serde_json::json;

use crate::berth::{NOW, Run, berth, berth_on, items, stderr, summary};
use crate::objects::{With, node, pod, queue, volcano_config, volcano_text};

fn example(name: &str) -> serde_json::Value {
    berth(&format!("plan -f examples/{name} --now {NOW}")).json()
}

#[test]
fn the_quickstart_job_gets_the_node_with_the_ssd() {
    let placed = summary(&example("quickstart")["placements"], &["pod", "node"]);
    assert_eq!(placed, ["train-worker-0 node-c", "train-worker-1 node-c", "train-worker-2 node-c"]);
}

#[test]
fn an_eviction_names_its_reason_and_for_whom() {
    let plan = example("volcano-reclaim");
    assert_eq!(summary(&plan["evictions"], &["reason"]), ["Reclaim", "Reclaim"]);
    for eviction in items(&plan["evictions"]) {
        assert!(eviction["for"].as_str().unwrap().starts_with("production/finetune-worker-"), "{eviction}");
        assert!(eviction["message"].as_str().unwrap().contains("research"), "{eviction}");
    }
}

#[test]
fn placeholders_are_reservations_and_not_placements() {
    let plan = example("yunikorn-spark");
    assert_eq!(summary(&plan["placements"], &["pod"]), ["spark/daily-driver"]);
    assert_eq!(summary(&plan["pending"], &["pod", "reason"]), ["spark/weekly-driver QueueLimit"]);
    assert_eq!(plan["evictions"], json!([]));
    let reservations = summary(&plan["reservations"], &["application", "taskGroup", "state"]);
    let count = |what: &str| reservations.iter().filter(|each| each.starts_with(what)).count();
    assert_eq!(
        [count("daily driver TakenOver"), count("daily executor Held"), count("weekly executor Waiting")],
        [1, 4, 4]
    );
}

#[test]
fn queues_come_with_their_accounts() {
    let limited = queue("research", json!({"capability": {"cpu": "2"}, "guarantee": {"resource": {"cpu": "500m"}}}));
    let pods = ["a", "b"].map(|name| pod(name, "1500m").in_queue("research"));
    let plan = berth_on("plan", &[&[node("n1", "8"), limited], &pods[..]].concat()).json();
    assert_eq!(summary(&plan["queues"], &["name", "parent"]), ["root null", "default root", "research root"]);
    let cpu = ["guarantee", "limit", "used", "waiting"].map(|account| &plan["queues"][2][account]["cpu"]);
    assert_eq!(json!(cpu), json!([0.5, 2, 1.5, 1.5]));
}

#[test]
fn scheduler_names_leave_the_other_pods_alone() {
    let other = pod("other", "1").for_scheduler("default-scheduler");
    let cluster = [node("n1", "8"), pod("own", "1"), other];
    assert_eq!(summary(&berth_on("plan", &cluster).json()["placements"], &["pod"]), ["other", "own"]);
    let named = berth_on("plan --scheduler-name berth", &cluster).json();
    assert_eq!((summary(&named["placements"], &["pod"]), &named["pending"]), (vec!["own".into()], &json!([])));
}

#[test]
fn warnings_go_to_standard_error_and_leave_the_document_whole() {
    let config = volcano_config(&volcano_text("", &["tdm"]));
    let finished = berth_on("plan -o json", &[config, node("n1", "8"), pod("a", "1")]).assert().success();
    assert!(stderr(&finished).starts_with("warning: ") && stderr(&finished).contains("tdm"));
    let plan: serde_json::Value = serde_json::from_slice(&finished.get_output().stdout).unwrap();
    assert!(plan["stats"]["scheduleSeconds"].as_f64().unwrap() > 0.0);
}

#[test]
fn a_broken_configuration_is_bad_input_unless_a_cluster_has_stored_it() {
    let (broken, cluster) = (volcano_config("actions: allocat"), [node("n1", "8"), pod("a", "1")]);
    assert!(berth_on("plan", &[&cluster[..], std::slice::from_ref(&broken)].concat()).fails(2).contains("allocat"));
    let stored = broken.with(json!({"metadata": {"uid": "1"}}));
    assert!(berth_on("plan", &[&cluster[..], &[stored]].concat()).fails(0).contains("allocat"));
}
