//! `berth record`, and a replay of what it wrote.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use berth_testkit::{Cluster, Process, With, binary, crds, namespace, node, pod, pod_group, priority_class};
use berth_testkit::{volcano_config, wait_for, wait_until};
use serde_json::{Value, json};

use crate::harness::{Berth, PODS, wait_for_bind, wait_for_mark, writes};

const SECRET: &str = "hunter2";

fn record(cluster: &Cluster, kubeconfig: &Path, file: &Path) -> Process {
    let mut process = cluster.spawn("record", binary().arg("record").arg(file).env("KUBECONFIG", kubeconfig));
    wait_until("the recorder to have listed the cluster", || {
        assert_eq!(process.exit_status(), None);
        process.log().contains("recording ")
    });
    process
}

fn stop(mut recorder: Process) {
    recorder.signal("TERM");
    assert!(wait_for("the recorder to stop", || recorder.exit_status()).success());
}

fn wait_to_read(file: &Path, text: &str, times: usize) {
    wait_until(&format!("the recording to have {text}"), || {
        fs::read_to_string(file).unwrap().matches(text).count() >= times
    });
}

/// The report, and the warnings.
fn replay(file: &Path) -> (Value, String) {
    let output = binary().args(["replay", "-o", "json", "-f"]).arg(file).output().unwrap();
    let warnings = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{warnings}");
    (serde_json::from_slice(&output.stdout).unwrap(), warnings)
}

fn pods(runs: &Value) -> Vec<&str> {
    runs.as_array().unwrap().iter().map(|run| run["pod"].as_str().unwrap().trim_start_matches("default/")).collect()
}

fn recording_in(cluster: &Cluster) -> PathBuf {
    cluster.dir().join("recording.jsonl")
}

/// A replay knows times to the second.
fn let_a_second_pass() {
    std::thread::sleep(Duration::from_millis(1100));
}

#[test]
fn a_replay_starts_the_jobs_in_the_order_that_berth_run_did() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&crds());
    cluster.create_all(&[node("n1", "4"), priority_class("high", 100)]);
    let file = recording_in(&cluster);
    let recorder = record(&cluster, &cluster.kubeconfig(), &file);
    let _berth = Berth::start(&cluster, &["--no-lease"]);

    // Neither their ages nor their names give the order.
    cluster.create(&pod("zero", "3"));
    wait_for_bind(&cluster, "zero");
    let_a_second_pass();
    let member = |name| pod(name, "2").in_group("gang");
    cluster.create_all(&[pod_group("gang", json!({"minMember": 2})), member("gang-0"), member("gang-1")]);
    cluster.create(&pod("urgent", "4").with_priority_class("high"));
    wait_for_mark(&cluster, "urgent", "Unschedulable");
    cluster.create(&pod("small", "1"));
    let order = ["small", "zero", "urgent", "gang-0", "gang-1"];
    for name in order {
        wait_for_bind(&cluster, name);
        let_a_second_pass();
        cluster.patch_status(&format!("{PODS}/{name}"), json!({"phase": "Succeeded"}));
    }
    wait_to_read(&file, "Succeeded", order.len());
    stop(recorder);

    let (report, warnings) = replay(&file);
    assert_eq!(pods(&report["actualRuns"]), ["zero", "small", "urgent", "gang-0", "gang-1"]);
    assert_eq!(pods(&report["runs"]), pods(&report["actualRuns"]));
    assert_eq!((&report["jobs"]["neverEnding"], warnings.as_str()), (&json!(0), ""));
}

#[test]
fn a_recording_is_read_only_discreet_and_survives_a_kill_a_cut_line_and_an_outage() {
    let Some(cluster) = Cluster::start() else { return };
    let config = volcano_config(&format!("actions: allocate\ntiers: []\nmetrics: {{password: {SECRET}}}"));
    let mut indiscreet = pod("before", "1").annotated("example.com/token", SECRET);
    indiscreet["spec"]["containers"][0]["env"] = json!([{"name": "TOKEN", "value": SECRET}]);
    let config = config.with(json!({"data": {"notes": SECRET}}));
    cluster.create_all(&[namespace("volcano-system"), config, node("n1", "4"), indiscreet]);
    let (file, kubeconfig) = (recording_in(&cluster), cluster.audited_kubeconfig());

    let first = record(&cluster, &kubeconfig, &file);
    let refused = |file: &Path| {
        let output = binary().arg("record").arg(file).env("KUBECONFIG", &kubeconfig).output().unwrap();
        assert_eq!(output.status.code(), Some(2));
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(refused(&file).contains("another `berth record` is writing to it"));
    let notes = cluster.dir().join("notes.txt");
    fs::write(&notes, "no newline").unwrap();
    assert!(refused(&notes).contains("something other than a recording"));
    assert_eq!(fs::read_to_string(&notes).unwrap(), "no newline");

    drop(first);
    fs::write(&file, fs::read_to_string(&file).unwrap() + r#"{"time":"2026-03-01T12:0"#).unwrap();
    let_a_second_pass();
    cluster.delete(&format!("{PODS}/before"));
    cluster.create(&pod("between", "1"));
    let second = record(&cluster, &kubeconfig, &file);
    cluster.restart_api_server();
    cluster.create(&pod("after", "1"));
    wait_to_read(&file, r#""name":"after""#, 1);
    wait_to_read(&file, "gapSince", 2);
    stop(second);

    let text = fs::read_to_string(&file).unwrap();
    assert!(!text.contains(SECRET) && text.contains("allocate"), "{text}");
    assert_eq!(text.matches(r#""kind":"Node""#).count(), 1, "what has not changed is not written again");
    let (report, warnings) = replay(&file);
    assert_eq!(pods(&report["runs"]), ["before", "between", "after"]);
    assert!(report["runs"][0]["end"].is_string() && report["runs"][1]["end"].is_null(), "{report}");
    assert!(warnings.contains("gaps in which the cluster was not followed"), "{warnings}");
    assert_eq!(writes(&cluster), Vec::<String>::new());
}
