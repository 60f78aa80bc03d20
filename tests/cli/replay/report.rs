//! The report's figures, on a cluster that is small enough to work them out.

use serde_json::{Value, json};

use super::{HOUR, Timed, replay, spans};
use crate::berth::{Run, berth_on, summary};
use crate::objects::{With, file, node, pod, queue, volcano_text};

fn gpu_pod(name: &str, gpus: u32, queue: &str, user: &str) -> Value {
    let container = json!({"name": "main", "resources": {"limits": {"nvidia.com/gpu": gpus}}});
    pod(name, "0").with_spec(json!({"containers": [container]})).in_queue(queue).annotated("berth/user", user)
}

/// On one node of 8 GPUs, `a` runs in hours 0 to 2, `b` in 2 to 3, and `c` in 3 to 4.
fn cluster() -> Vec<Value> {
    vec![
        node("n1", "4").with(json!({"status": {"allocatable": {"nvidia.com/gpu": 8}}})),
        queue("red", json!({})),
        queue("blue", json!({})),
        gpu_pod("a", 8, "red", "u1").lasting(2 * HOUR),
        gpu_pod("b", 8, "red", "u2").at(HOUR).lasting(HOUR).with(json!({"metadata": {"namespace": "ml"}})),
        gpu_pod("c", 2, "blue", "u2").at(5 * HOUR / 2).lasting(HOUR),
        gpu_pod("huge", 16, "blue", "u2").at(3 * HOUR),
    ]
}

#[test]
fn waits_use_and_jobs_that_never_started() {
    let report = replay("", &cluster());
    assert_eq!(report["jobs"], json!({"total": 4, "started": 3, "alreadyRunning": 0, "neverEnding": 0}));
    let (waits, usage) = (&report["waits"], &report["usage"]);
    let figures = ["jobs", "meanSeconds", "medianSeconds", "p95Seconds"];
    assert_eq!(summary(&json!([waits]), &figures), ["3 1800 1800 3600"]);
    assert_eq!(summary(&waits["byQueue"], &["name", "jobs", "meanSeconds"]), ["blue 1 1800", "red 2 1800"]);
    let sizes = summary(&waits["bySize"], &["name", "jobs", "maxSeconds"]);
    assert_eq!(sizes, ["2 GPUs 1 1800", "5-8 GPUs 2 3600", "9-16 GPUs 0 null"]);

    assert_eq!((&usage["gpuHours"], &usage["capacity"]["gpuHours"]), (&json!(26), &json!(32)));
    let by = |field: &str| summary(&usage[field], &["name", "gpuHours"]);
    assert_eq!(
        [by("byQueue"), by("byNamespace"), by("byUser")],
        [["red 24", "blue 2"], ["default 18", "ml 8"], ["u1 16", "u2 10"]]
    );
    assert_eq!(summary(&report["neverStarted"], &["job", "queue", "reason"]), ["huge blue NoNodeFits"]);
    assert_eq!(summary(&report["pending"], &["pod", "reason"]), ["huge NoNodeFits"]);

    assert_eq!(report["period"]["stepSeconds"], 60);
    let at_minutes = |series: &Value| [0, 90, 130, 170, 239].map(|minute| series[minute].as_i64().unwrap());
    assert_eq!(at_minutes(&report["overTime"]["gpus"]["used"]), [8, 8, 8, 8, 2]);
    assert_eq!(at_minutes(&report["overTime"]["waitingJobs"]), [0, 1, 0, 1, 1]);
}

#[test]
fn a_what_if_is_set_beside_the_replay_without_it() {
    let report = replay("--add-nodes 1:n1", &cluster());
    assert_eq!(
        (&report["waits"]["meanSeconds"], &report["baseline"]["waits"]["meanSeconds"]),
        (&json!(0), &json!(1800))
    );
    assert_eq!(report["baseline"]["starts"], json!({"sooner": 2, "same": 1, "later": 0}));
    assert_eq!(report["change"], "--add-nodes 1:n1");

    let swapped = replay("--drain n1 --add-nodes 1:n1", &cluster());
    assert_eq!(summary(&swapped["runs"], &["node"]), ["n1-new-1"; 3]);
    assert_eq!(swapped["usage"], swapped["baseline"]["usage"]);
    assert!(berth_on("replay --drain n9", &cluster()).fails(2).contains("no node has that name"));
}

#[test]
fn another_configuration_is_a_what_if_too() {
    let urgent = pod("urgent", "4").at(100).lasting(10).with_priority_class("high");
    let cluster = [node("n1", "4"), berth_testkit::priority_class("high", 9), pod("low", "4").lasting(900), urgent];
    let config = file(&volcano_text(", preempt", &[]));
    let report = replay(&format!("--config {}", config.display()), &cluster);
    assert_eq!(spans(&report["runs"]), ["low 0..130", "urgent 130..140"]);
    assert_eq!((&report["evicted"]["pods"], &report["baseline"]["evicted"]["pods"]), (&json!(1), &json!(0)));
}

#[test]
fn the_table() {
    let table = berth_on("replay --add-nodes 1:n1", &cluster()).text();
    insta::assert_snapshot!(table);
    assert!(berth_on("replay", &[node("n1", "4")]).text().starts_with("Nothing to replay"));
}
