//! Start estimates, with a replay as their judge.

use berth_testkit::{berth_settings, priority_class, queue};
use fastrand::Rng;
use serde_json::{Value, json};

use super::{HOUR, Timed, limited, replay, second, stamp};
use crate::berth::{Run, berth_on, items};
use crate::objects::{With, job, node, pod, pod_group, volcano_config, volcano_text};

fn estimate(subject: &str, objects: &[Value]) -> Value {
    berth_on(&format!("explain {subject}"), objects).json()["estimate"].take()
}

/// It has run for this many seconds.
fn running(pod: Value, node: &str, seconds: i64) -> Value {
    let scheduled = json!({"type": "PodScheduled", "status": "True", "lastTransitionTime": stamp(-seconds)});
    pod.at(-seconds).on(node).with(json!({"status": {"conditions": [scheduled]}}))
}

#[test]
fn with_exact_limits_and_no_later_arrivals_no_pod_starts_after_its_estimate() {
    let mut estimates = 0;
    for seed in 0..12 {
        let random = &mut Rng::with_seed(seed);
        let mut objects = vec![
            volcano_config(&volcano_text(", preempt, reclaim", &["priority", "gang", "proportion", "nodeorder"])),
            berth_settings(["", "reserveAfter: 0s", "reserveAfter: 5m", "minRuntime: 3m"][seed as usize % 4]),
            priority_class("high", 10),
            queue("a", json!({"weight": 1})),
            queue("b", json!({"weight": 2, "capability": {"cpu": "8"}})),
        ];
        for number in 0..3 {
            let (node_name, name) = (format!("n{number}"), format!("running-{number}"));
            objects.push(node(&node_name, "4"));
            objects.push(limited(&name, "3", random.i64(60..900)).in_queue("a").owned_by("Job", &name).on(&node_name));
        }
        for number in 0..7 {
            let (name, size, cores) = (format!("job-{number}"), random.u8(1..=2), random.u8(1..=4).to_string());
            let class = if random.u8(..4) == 0 { "high" } else { "" };
            let spec = json!({"minMember": size, "queue": random.choice(["a", "b"]), "priorityClassName": class});
            objects.push(pod_group(&name, spec));
            let seconds = random.i64(30..900);
            let member =
                |rank| limited(&format!("{name}-{rank}"), &cores, seconds).in_group(&name).owned_by("Job", &name);
            objects.extend((0..size).map(member));
        }
        let objects: Vec<Value> = objects.into_iter().map(|object| object.at(0)).collect();
        let runs = &replay("", &objects)["runs"];
        for name in (0..7).map(|number| format!("default/job-{number}-0")) {
            let start = second(&items(runs).iter().find(|run| run["pod"] == name).unwrap()["start"]);
            let estimate = estimate(&name, &objects);
            if !estimate.is_null() {
                assert_eq!(second(&estimate["start"]), start, "seed {seed}, {name}: {estimate}");
                estimates += 1;
            }
        }
    }
    assert!(estimates > 40, "{estimates}");
}

#[test]
fn where_no_limit_tells_the_pods_without_one_are_named() {
    let objects = [
        node("n1", "8"),
        running(limited("ends", "3", HOUR), "n1", 600),
        running(pod("stays", "4"), "n1", 600),
        running(pod("small", "500m"), "n1", 600),
        pod("fits-later", "3").at(-2),
        pod("large", "6").at(-1),
    ];
    assert_eq!(second(&estimate("fits-later", &objects)["start"]), Some(HOUR - 600));
    let unknown = estimate("large", &objects);
    assert_eq!(unknown["start"], Value::Null);
    assert_eq!(unknown["podsWithNoLimit"], json!(["default/stays", "default/fits-later", "default/small"]));

    let [n1, _, stays, _, _, large] = objects;
    let with_no_limit_anywhere = estimate("large", &[n1.clone(), stays, large]);
    assert_eq!(
        with_no_limit_anywhere["message"],
        "its start cannot be estimated, since default/stays has no time limit"
    );
    assert_eq!(estimate("too-large", &[n1, pod("too-large", "9")]), Value::Null);
}

#[test]
fn an_owners_estimate_is_used_until_it_has_passed_and_is_said_to_be() {
    let start_behind = |seconds_run| {
        let first =
            running(pod("first", "4").labelled("kueue.x-k8s.io/max-exec-time-seconds", "900"), "n1", seconds_run);
        let second = job("second", 1, "4").with_spec(json!({"runningEstimate": "1h"})).at(-2);
        estimate("job/third", &[node("n1", "4"), first, second, job("third", 1, "4").at(-1)])
    };
    let found = start_behind(100);
    assert_eq!(second(&found["start"]), Some(800 + HOUR));
    assert!(found["assumes"].to_string().contains("nothing enforces"), "{found}");
    assert_eq!(start_behind(901)["podsWithNoLimit"], json!(["default/first"]));
}

#[test]
fn a_group_with_no_pods_waits_for_those_ahead_of_it() {
    let group = |name, age| {
        let spec = json!({"queue": "q", "minMember": 2, "minResources": {"cpu": "8"}});
        pod_group(name, spec).annotated("berth/running-estimate", "30m").at(age)
    };
    let objects = [
        node("n1", "4"),
        node("n2", "4"),
        queue("q", json!({"capability": {"cpu": "8"}})),
        running(limited("first", "4", HOUR).in_queue("q"), "n1", 0),
        group("second", -2),
        group("third", -1),
    ];
    let text = berth_on("explain podgroup/third --scheduler-name berth --scheduler-name volcano", &objects).text();
    assert!(text.contains(&format!("it should start by {}", stamp(HOUR + 1800))), "{text}");
    assert!(text.contains("share its minResources"), "{text}");
}

fn batch_job(name: &str, cores: &str, pod_seconds: i64, spec: Value) -> Value {
    let template = limited("", cores, pod_seconds).with_spec(json!({"restartPolicy": "Never"}));
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec})
        .with_spec(json!({"template": {"spec": template["spec"]}}))
}

#[test]
fn the_pods_that_a_job_has_yet_to_make_come_before_a_lower_priority() {
    let waves = batch_job("waves", "4", 100, json!({"completions": 3}))
        .with_spec(json!({"template": {"spec": {"priorityClassName": "high"}}}));
    let objects = [priority_class("high", 10), node("n1", "4"), waves.at(-2), pod("next", "4").at(-1)];
    assert_eq!(second(&estimate("next", &objects)["start"]), Some(300));
}

#[test]
fn a_job_whose_deadline_comes_first_is_promised_no_start() {
    let late = batch_job("late", "4", HOUR, json!({"activeDeadlineSeconds": 600}))
        .with(json!({"status": {"startTime": stamp(0)}}));
    let found = estimate("job/late", &[node("n1", "4"), running(limited("first", "4", HOUR), "n1", 0), late.at(0)]);
    assert_eq!(found["start"], Value::Null);
    assert_eq!(found["message"], format!("it would still wait at {}, when its Job reaches its deadline", stamp(600)));
}

#[test]
fn the_limit_of_another_schedulers_pod_counts() {
    let foreign = limited("foreign", "4", HOUR).for_scheduler("default-scheduler");
    let objects = [node("n1", "4"), running(foreign, "n1", 600), pod("next", "4").at(-1)];
    assert_eq!(second(&estimate("next", &objects)["start"]), Some(HOUR - 600));
}

#[test]
fn a_minimum_runtime_tells_when_a_preemptor_starts() {
    let objects = [
        volcano_config(&volcano_text(", preempt", &["priority", "gang"])),
        berth_settings("minRuntime: 10m"),
        priority_class("high", 10),
        node("n1", "4"),
        running(pod("young", "4"), "n1", 100),
        pod("urgent", "4").at(-1).with_priority_class("high"),
    ];
    let grace_period = 30;
    assert_eq!(second(&estimate("urgent", &objects)["start"]), Some(500 + grace_period));
}
