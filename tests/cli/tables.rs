//! The tables, as a user sees them. `INSTA_UPDATE=always cargo test` accepts a change.

use insta::assert_snapshot;
use serde_json::json;

use crate::berth::{NOW, Run, berth, berth_on};
use crate::objects::{With, job, node, pod, pod_group, queue};

#[track_caller]
fn assert_fits_the_page(text: &str) {
    assert_eq!(text.lines().find(|line| line.chars().count() > 100 || line.ends_with(' ')), None);
}

#[test]
fn every_command_that_the_examples_suggest() {
    let guide = include_str!("../../examples/README.md");
    let commands = guide.lines().filter_map(|line| line.strip_suffix("` |")?.rsplit_once("`berth "));
    let session = commands.map(|(_, words)| {
        let clock = if words.starts_with("check") { String::new() } else { format!("--now {NOW}") };
        let mut command = berth(&format!("{words} {clock}"));
        assert_eq!(command.fails(0), "", "{words} warns");
        format!("$ berth {words}\n{}", command.text())
    });
    let session = session.collect::<Vec<_>>().join("\n");
    assert_fits_the_page(&session);
    assert_snapshot!(session);
}

#[test]
fn pods_that_wait_for_different_reasons() {
    let words = format!("-f tests/data/scenarios/queues/four-different-reasons.yaml --now {NOW}");
    let commands = ["plan", "explain capped", "explain picky", "explain podgroup/short"];
    let session = commands.map(|command| format!("$ {command}\n{}", berth(&format!("{command} {words}")).text()));
    assert_snapshot!(session.join("\n"));
}

#[test]
fn a_drain_that_hurts() {
    let member = |name, at| pod(name, "2").in_group("db").owned_by("StatefulSet", "db").on(at);
    let cluster = [
        node("old", "8"),
        node("new", "4"),
        pod_group("db", json!({"minMember": 2})),
        member("db-0", "old"),
        member("db-1", "new"),
        pod("web-0", "3").owned_by("ReplicaSet", "web").on("old"),
        pod("notebook", "1").on("old"),
        pod("agent", "1").owned_by("DaemonSet", "agent").on("old"),
    ];
    assert_snapshot!(berth_on("plan --drain old", &cluster).text());
}

#[test]
fn a_cluster_with_nothing_to_do() {
    assert_snapshot!(berth_on("plan", &[node("n1", "4")]).text(), @r"
    Nothing to do: the input has no pod or group for Berth (1 node).
    Configuration: Volcano's built-in one.
    ");
}

#[test]
fn a_large_cluster_with_long_names_stays_short_and_narrow() {
    let nodes = (0..40).map(|at| node(&format!("ip-10-120-{at}-17.eu-central-1.compute.internal"), "16"));
    let queues = (0..40).map(|at| queue(&format!("team-{at}"), json!({})));
    let jobs = (0..80).map(|at| {
        let job = job(&format!("nightly-recommendations-feature-backfill-{at:02}"), 12, "1");
        job.with(json!({"spec": {"queue": format!("team-{}", at % 30)}}))
    });
    let lone = (0..30).map(|at| pod(&format!("lone-{at}"), "64"));
    let cluster: Vec<_> = nodes.chain(queues).chain(jobs).chain(lone).collect();

    let table = berth_on("plan", &cluster).text();
    assert_fits_the_page(&table);
    assert!(table.lines().count() < 100 && table.contains("default/lone-*") && table.contains("-o wide"), "{table}");
    assert_fits_the_page(&berth_on("explain nightly-recommendations-feature-backfill-79", &cluster).text());

    let wide = berth_on("plan -o wide", &cluster).text();
    assert!((0..80).all(|at| wide.contains(&format!("default/nightly-recommendations-feature-backfill-{at:02} "))));
    assert!(!wide.contains("-o wide"));
}
