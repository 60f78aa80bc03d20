//! The series and routes that the peers' dashboards read, from a running scheduler.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::process::Command;

use berth_testkit::{
    Cluster, Dashboard, With, crds, namespace, node, path_of, pod, pod_group, program, queue, skip, volcano_config,
    wait_for, wait_until, yunikorn_config,
};
use serde_json::json;

use crate::fixture::column;

#[track_caller]
fn wait_for_series(server: &Dashboard, expected: &[(&str, f64)]) -> String {
    let mut last_missing = Vec::new();
    wait_for("the series to have their values", || {
        let text = server.get("/ws/v1/metrics").body;
        let value =
            |series: &str| text.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok());
        let found = expected.iter().map(|&(series, wanted)| (series, wanted, value(series)));
        let missing: Vec<_> = found.filter(|&(_, wanted, found)| found != Some(wanted)).collect();
        if missing != last_missing {
            println!("not yet: {missing:?}");
        }
        last_missing = missing;
        last_missing.is_empty().then_some(text)
    })
}

/// The peers' own names break rules of style, and must stay. Nothing else may be complained of.
#[track_caller]
fn assert_promtool_faults_only_inherited_names(cluster: &Cluster, text: &str) {
    let Some(promtool) = program("promtool") else { return skip("promtool is not on the PATH") };
    let path = cluster.dir().join("metrics");
    fs::write(&path, text).unwrap();
    let output = Command::new(promtool).args(["check", "metrics"]).stdin(File::open(path).unwrap()).output().unwrap();
    let complaints = String::from_utf8_lossy(&output.stderr);
    let is_inherited = |line: &&str| {
        (line.starts_with("volcano_") || line.starts_with("yunikorn_"))
            && ["use base unit", "\"_count\" suffix", "should not have \"_total\" suffix"]
                .iter()
                .any(|rule| line.contains(rule))
    };
    let others: BTreeSet<_> = complaints.lines().filter(|line| !is_inherited(line)).collect();
    assert!(others.is_empty(), "{others:#?}");
}

#[test]
fn volcanos_series_count_unschedulable_gangs_and_pod_groups_by_phase() {
    let Some(cluster) = Cluster::start() else { return };
    cluster.install_crds(&crds());
    let configuration = "{actions: 'enqueue, allocate', tiers: [{plugins: [{name: gang}, {name: capacity}]}]}";
    cluster.create_all(&[namespace("volcano-system"), volcano_config(configuration), node("n1", "4")]);
    cluster.create_all(&[
        queue("lab", json!({"deserved": {"cpu": "1"}})),
        pod_group("runs", json!({"minMember": 1, "queue": "lab"})),
        pod("runs-0", "2").in_group("runs"),
        pod_group("waits", json!({"minMember": 2, "queue": "lab"})),
        pod("waits-0", "3").in_group("waits"),
        pod("waits-1", "3").in_group("waits"),
    ]);
    let done = cluster.create(&pod_group("done", json!({"minMember": 1})));
    cluster.patch(&path_of(&done), json!({"status": {"phase": "Completed"}}));
    let server = Dashboard::run(&cluster, &[]);
    let text = wait_for_series(
        &server,
        &[
            ("volcano_unschedule_job_count", 1.0),
            (r#"volcano_unschedule_task_count{job_id="waits"}"#, 2.0),
            (r#"volcano_unschedule_task_count{job_id="runs"}"#, 0.0),
            (r#"volcano_queue_pod_group_running_count{queue_name="lab"}"#, 1.0),
            (r#"volcano_queue_pod_group_inqueue_count{queue_name="lab"}"#, 1.0),
            (r#"volcano_queue_pod_group_pending_count{queue_name="lab"}"#, 0.0),
            (r#"volcano_queue_pod_group_unknown_count{queue_name="lab"}"#, 0.0),
            (r#"volcano_queue_pod_group_completed_count{queue_name="default"}"#, 1.0),
            (r#"volcano_queue_overused{queue_name="lab"}"#, 1.0),
            (r#"volcano_queue_overused{queue_name="default"}"#, 0.0),
            (r#"volcano_schedule_attempts_total{result="scheduled"}"#, 1.0),
            (r#"volcano_schedule_attempts_total{result="unschedulable"}"#, 2.0),
        ],
    );
    assert_promtool_faults_only_inherited_names(&cluster, &text);

    // The header rides on the host's line.
    let response = server.send("GET /ws/v1/metrics", "localhost\r\nAccept: application/openmetrics-text", b"");
    assert!(response.head.contains("application/openmetrics-text") && response.body.ends_with("# EOF\n"));
}

#[test]
fn yunikorns_history_has_past_samples_and_then_the_present() {
    let Some(cluster) = Cluster::start() else { return };
    let configuration =
        "partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [{name: default}]}]}]";
    let member = |name, application| pod(name, "1").labelled("applicationId", application);
    cluster.create_all(&[namespace("yunikorn"), yunikorn_config(configuration), node("n1", "3")]);
    cluster.create(&member("a-0", "a").on("n1"));
    let server = Dashboard::run(&cluster, &[]);
    wait_until("the first sample", || server.get("/ws/v1/history/apps").body.matches("timestamp").count() > 1);

    cluster.create_all(&[member("a-1", "a"), member("b-0", "b")]);
    let text = wait_for_series(&server, &[(r#"berth_binds_total{result="bound"}"#, 2.0)]);
    cluster.create(&member("c-0", "c"));
    for (route, field, expected) in [("apps", "totalApplications", "2"), ("containers", "totalContainers", "3")] {
        let counts = column(&server.json(&format!("/ws/v1/history/{route}")), field);
        let counts = counts.as_array().unwrap();
        assert_eq!([&counts[0], &counts[counts.len() - 1]], ["1", expected]);
    }
    assert_promtool_faults_only_inherited_names(&cluster, &text);
}
