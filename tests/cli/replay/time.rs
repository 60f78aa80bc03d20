//! The settings that need a clock: reservations that backfill, minimum runtimes, and fair share over time.

use berth_testkit::{berth_settings, priority_class, queue};
use fastrand::Rng;
use serde_json::{Value, json};

use super::{HOUR, Timed, limited, replay, second, spans, stamp};
use crate::berth::items;
use crate::objects::{With, node, pod, pod_group, volcano_config};

#[test]
fn held_room_is_lent_to_what_ends_in_time_or_is_not_needed() {
    let objects = [
        berth_settings("reserveAfter: 0s"),
        node("n1", "8"),
        limited("running", "4", 5 * HOUR).at(0),
        pod("holder", "7").lasting(10).at(1),
        limited("too-long", "2", 5 * HOUR).at(2),
        limited("in-time", "2", HOUR).at(3),
        pod("spare", "1").at(4),
        pod("not-spare", "1").lasting(10).at(5),
    ];
    // The hold does not lapse after half an hour, since its start is known.
    let runs = [
        "running 0..18000",
        "in-time 3..3603",
        "spare 4..",
        "holder 18000..18010",
        "too-long 18010..36010",
        "not-spare 18010..18020",
    ];
    assert_eq!(spans(&replay("", &objects)["runs"]), runs);
}

#[test]
fn a_batch_jobs_deadline_is_its_pods_limit() {
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job", "uid": "job"},
        "spec": {"activeDeadlineSeconds": 100}, "status": {"startTime": stamp(-40)}});
    let owner = json!([{"apiVersion": "batch/v1", "kind": "Job", "name": "job", "uid": "job", "controller": true}]);
    let objects = [
        berth_settings("reserveAfter: 0s"),
        node("n1", "4"),
        job,
        pod("running", "2").lasting(60).at(0).with(json!({"metadata": {"ownerReferences": owner}})),
        pod("holder", "4").lasting(10).at(1),
        limited("too-long", "1", 59).at(2),
        limited("in-time", "1", 57).at(3),
    ];
    let runs = ["running 0..60", "in-time 3..60", "holder 60..70", "too-long 70..129"];
    assert_eq!(spans(&replay("", &objects)["runs"]), runs);
}

/// Were the head of the line to wait for the jobs before it alone, it would start when it does here.
#[test]
fn with_exact_limits_later_jobs_never_delay_the_oldest_that_waits() {
    for seed in 0..6 {
        let random = &mut Rng::with_seed(seed);
        let mut objects = vec![berth_settings("reserveAfter: 0s")];
        objects.extend((0..4).map(|number| node(&format!("n{number}"), "4")));
        for number in 0..random.usize(3..8) {
            objects
                .push(limited(&format!("early-{number}"), &random.u8(1..=2).to_string(), random.i64(100..900)).at(0));
        }
        objects.push(pod_group("gang", json!({"minMember": 4})).at(1));
        objects.extend((0..4).map(|rank| limited(&format!("gang-{rank}"), "3", 50).in_group("gang").at(1)));
        let start_of_gang =
            |runs: &Value| second(&items(runs).iter().find(|run| run["pod"] == "default/gang-0")?["start"]);
        let alone = start_of_gang(&replay("", &objects)["runs"]);

        for number in 0..60 {
            let later = limited(&format!("later-{number}"), &random.u8(1..=3).to_string(), random.i64(5..600));
            objects.push(later.at(random.i64(2..600)));
        }
        let runs = &replay("", &objects)["runs"];
        assert_eq!(start_of_gang(runs), alone, "seed {seed}");
        let is_backfilled =
            |run: &&Value| run["pod"].as_str().unwrap().contains("later") && second(&run["start"]) < alone;
        assert!(alone == Some(1) || items(runs).iter().filter(is_backfilled).count() > 0, "seed {seed}");
    }
}

#[test]
fn a_pod_is_evicted_once_it_has_had_its_minimum_runtime_or_its_cooldown() {
    for (plugin, min_runtime, start) in
        [("gang", "10m", 600), ("cdp", "10m", 900), ("cdp", "20m", 1200), ("gang", "0", 5)]
    {
        let objects = [
            volcano_config(&format!(
                "{{actions: 'allocate, preempt', tiers: [{{plugins: [{{name: priority}}, {{name: {plugin}}}]}}]}}"
            )),
            berth_settings(&format!("minRuntime: {min_runtime}")),
            priority_class("high", 10),
            node("n1", "4"),
            pod("young", "4")
                .at(0)
                .labelled("volcano.sh/cooldown-time", "15m")
                .with_spec(json!({"terminationGracePeriodSeconds": 0})),
            pod("urgent", "4").at(5).with_priority_class("high"),
        ];
        assert_eq!(spans(&replay("", &objects)["runs"]), [format!("young 0..{start}"), format!("urgent {start}..")]);
    }
}

#[test]
fn queues_whose_jobs_need_the_whole_cluster_get_a_month_of_it_by_weight() {
    const MONTH: i64 = 30 * 24 * HOUR;
    let part_of_light = |settings_text: &str| {
        let mut objects = vec![berth_settings(settings_text), node("n1", "8")];
        for (name, weight) in [("light", 1), ("heavy", 3)] {
            objects.push(queue(name, json!({"weight": weight})));
            let job = |number| pod(&format!("{name}-{number}"), "8").in_queue(name);
            objects.extend((0..60).map(|number| job(number).lasting(12 * HOUR).at(0)));
        }
        let report = replay("", &objects);
        let in_month = items(&report["runs"]).iter().filter(|run| second(&run["start"]) < Some(MONTH));
        in_month.filter(|run| run["pod"].as_str().unwrap().contains("light")).count() * 100 / 60
    };
    assert!((20..=30).contains(&part_of_light("usageHalfLife: 168h")));
    assert!(!(20..=30).contains(&part_of_light("")));
}

#[test]
fn a_pod_with_no_duration_ends_at_its_batch_jobs_deadline() {
    let job = json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "job"},
        "spec": {"activeDeadlineSeconds": 100, "template": {"spec": pod("", "4").with_spec(json!({"restartPolicy": "Never"}))["spec"]}}});
    assert_eq!(spans(&replay("", &[node("n1", "4"), job.at(0)])["runs"]), ["job-0 0..100"]);
}

#[test]
fn a_gang_gets_its_hold_once_the_many_older_jobs_have_started() {
    let mut objects = vec![berth_settings("reserveAfter: 0s"), node("n1", "4"), node("n2", "4")];
    objects.extend((0..40).map(|number| limited(&format!("older-{number:02}"), "1", 100 + 7 * number).at(0)));
    objects.push(pod_group("gang", json!({"minMember": 2})).at(1));
    objects.extend((0..2).map(|rank| limited(&format!("gang-{rank}"), "4", 50).in_group("gang").at(1)));
    objects.extend((0..40).map(|number| limited(&format!("later-{number:02}"), "1", 500).at(2)));
    let report = replay("", &objects);
    let runs_of = |stem| items(&report["runs"]).iter().filter(move |run| run["pod"].as_str().unwrap().contains(stem));
    let last_older_end = runs_of("older").map(|run| second(&run["end"])).max().flatten();
    assert_eq!(second(&runs_of("gang").next().unwrap()["start"]), last_older_end);
}
