//! What happens when, to objects that no cluster has run.

use berth_testkit::{priority_class, yunikorn_config};
use serde_json::{Value, json};

use super::{Timed, replay, second, spans};
use crate::berth::{Run, berth_on, summary};
use crate::objects::{With, job, node, pod, pod_group, queue, volcano_config, volcano_text};

fn preempting() -> Vec<Value> {
    vec![node("n1", "4"), volcano_config(&volcano_text(", preempt", &[])), priority_class("high", 100)]
}

fn urgent(name: &str) -> Value {
    pod(name, "4").with_priority_class("high")
}

#[test]
fn in_one_second_pods_end_then_objects_appear_then_berth_decides() {
    let mut cluster = vec![node("n1", "4"), priority_class("high", 100), pod("first", "4").lasting(60)];
    cluster.extend([pod("older", "4").at(10).lasting(5), urgent("urgent").at(60).lasting(30), pod("last", "4").at(11)]);
    let expected = ["first 0..60", "urgent 60..90", "older 90..95", "last 95.."];
    assert_eq!(spans(&replay("", &cluster)["runs"]), expected);
    cluster.reverse();
    assert_eq!(spans(&replay("", &cluster)["runs"]), expected);
}

#[test]
fn a_node_appears_at_its_time_and_a_pod_ends_at_its_deadline() {
    let limited = |name| pod(name, "4").with_spec(json!({"activeDeadlineSeconds": 50}));
    let cluster = [node("n1", "4"), node("n2", "4").at(20), limited("a").lasting(900), limited("b")];
    assert_eq!(spans(&replay("", &cluster)["runs"]), ["a 0..50", "b 20..70"]);
}

#[test]
fn a_victim_takes_its_grace_period_and_comes_back_if_it_has_a_controller() {
    let low = |name| pod(name, "2").lasting(1000).with_spec(json!({"terminationGracePeriodSeconds": 45}));
    let work = [low("bare"), low("owned").owned_by("StatefulSet", "set"), urgent("urgent").at(855).lasting(100)];
    let report = replay("", &[preempting(), work.into()].concat());
    assert_eq!(spans(&report["runs"]), ["bare 0..900", "owned 0..900", "urgent 900..1000", "owned 1000..2000"]);
    let mut evictions = summary(&report["evictions"], &["pod", "reason", "for"]);
    evictions.sort();
    assert_eq!(evictions, ["bare Priority urgent", "owned Priority urgent"]);
    assert_eq!(second(&report["evictions"][0]["time"]), Some(855));
    assert_eq!(
        report["evicted"],
        json!({"pods": 2, "byReason": {"Priority": 2}, "lost": {"gpuHours": 0, "cpuHours": 1}})
    );
}

#[test]
fn a_victim_that_finishes_within_its_grace_period_loses_nothing() {
    let work = [pod("low", "4").lasting(100).owned_by("ReplicaSet", "set"), urgent("urgent").at(90)];
    let report = replay("", &[preempting(), work.into()].concat());
    assert_eq!(spans(&report["runs"]), ["low 0..100", "urgent 100.."]);
    assert_eq!(report["evicted"]["lost"]["cpuHours"], 0);
}

#[test]
fn an_evicted_member_comes_back_alone_to_a_gang_whose_other_member_has_succeeded() {
    let member = |name, seconds| pod(name, "2").in_group("gang").owned_by("StatefulSet", "set").lasting(seconds);
    let gang = [pod_group("gang", json!({"minMember": 2})), member("short", 10), member("tall", 500)];
    let cluster = [preempting(), gang.into(), vec![urgent("urgent").at(100).lasting(20)]].concat();
    assert_eq!(
        spans(&replay("", &cluster)["runs"]),
        ["short 0..10", "tall 0..130", "urgent 130..150", "tall 150..650"]
    );
}

#[test]
fn a_hold_is_made_and_lapses_on_the_replays_clock() {
    let config = json!({"actions": "enqueue, allocate", "tiers": [{"plugins": [
        {"name": "gang"}, {"name": "sla", "arguments": {"sla-waiting-time": "1m"}},
    ]}]});
    let cluster = [
        node("n1", "4"),
        volcano_config(&config.to_string()),
        pod("endless", "2"),
        pod("large", "4").at(10),
        pod("early", "1").at(69).lasting(5),
        pod("late", "1").at(100).lasting(5),
    ];
    let report = replay("--hold-time 10m", &cluster);
    assert_eq!(spans(&report["runs"]), ["endless 0..", "early 69..74", "late 670..675"]);
    assert_eq!(summary(&report["neverStarted"], &["job", "queue"]), ["large default"]);
}

#[test]
fn a_finished_job_gives_back_the_quota_that_admission_kept_for_it() {
    let timed = |name| {
        let mut job = job(name, 2, "2").with_spec(json!({"queue": "small"}));
        job["spec"]["tasks"][0]["template"]["metadata"] = json!({"annotations": {"berth/duration": "1m"}});
        job
    };
    let cluster = [node("n1", "16"), queue("small", json!({"capability": {"cpu": 4}})), timed("a"), timed("b").at(1)];
    let report = replay("", &cluster);
    assert_eq!(
        spans(&report["runs"]),
        ["a-worker-0 0..60", "a-worker-1 0..60", "b-worker-0 60..120", "b-worker-1 60..120"]
    );
    assert_eq!(report["runs"][3]["job"], "default/b");
}

#[test]
fn a_batch_job_makes_a_pod_for_each_completion() {
    let template = json!({"metadata": {"annotations": {"berth/duration": "10s"}}, "spec": pod("", "1")["spec"]});
    let batch = |completions: u32| {
        let spec = json!({"parallelism": 2, "completions": completions, "template": template});
        json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "j"}, "spec": spec}).at(5)
    };
    let runs = spans(&replay("", &[node("n1", "4"), batch(5)])["runs"]);
    assert_eq!(runs, ["j-0 5..15", "j-1 5..15", "j-2 15..25", "j-3 15..25", "j-4 25..35"]);
    assert!(berth_on("replay", &[node("n1", "4"), batch(2_000_000_000)]).fails(2).contains("spec.completions"));
}

#[test]
fn another_schedulers_pod_takes_room_until_it_ends_and_a_pod_of_no_scheduler_stays_berths() {
    let unnamed = |name| pod(name, "4").with_spec(json!({"schedulerName": null}));
    let work = [unnamed("theirs").on("n1").lasting(50), unnamed("low").lasting(500), urgent("urgent").at(100)];
    let runs = spans(&replay("", &[preempting(), work.into()].concat())["runs"]);
    assert_eq!(runs, ["low 50..130", "urgent 130.."]);
}

fn application(name: &str, members: u32, parameters: &str) -> Value {
    let groups = json!([{"name": "all", "minMember": members, "minResource": {"cpu": "2"}}]);
    let driver = pod(name, "2").labelled("applicationId", name).annotated("yunikorn.apache.org/task-group-name", "all");
    let driver = driver.annotated("yunikorn.apache.org/task-groups", &groups.to_string());
    driver.annotated("yunikorn.apache.org/schedulingPolicyParameters", parameters)
}

const OPEN_QUEUES: &str =
    "partitions: [{name: default, queues: [{name: root, submitacl: '*', queues: [{name: default}]}]}]";

#[test]
fn placeholders_keep_room_until_their_timeout() {
    let cluster = [
        node("n1", "4"),
        yunikorn_config(OPEN_QUEUES),
        pod("before", "2").lasting(5000),
        application("driver", 2, "placeholderTimeoutInSeconds=60").at(1).lasting(900),
        pod("after", "2").at(5001).lasting(10),
    ];
    // The timeout does not run while the application only queues.
    assert_eq!(spans(&replay("", &cluster)["runs"]), ["before 0..5000", "driver 5000..5900", "after 5060..5070"]);
}

#[test]
fn a_task_group_that_cannot_be_placed_times_out() {
    let cluster = |style: &str| {
        let parameters = format!("placeholderTimeoutInSeconds=60 gangSchedulingStyle={style}");
        [
            node("n1", "3"),
            node("n2", "1"),
            yunikorn_config(OPEN_QUEUES),
            application("driver", 2, &parameters).lasting(9),
        ]
    };
    assert_eq!(spans(&replay("", &cluster("Soft"))["runs"]), ["driver 60..69"]);
    let failed = summary(&replay("", &cluster("Hard"))["neverStarted"], &["job", "message"]);
    assert_eq!(failed, ["driver the 2 placeholders of application driver were not placed within 60 seconds"]);
}

#[test]
fn a_duration_that_cannot_be_read_is_refused_with_its_place() {
    let error = berth_on("replay", &[node("n1", "4"), pod("a", "1").annotated("berth/duration", "soon")]).fails(2);
    assert!(error.contains("standard input:1: metadata.annotations") && error.contains("such as 90s"), "{error}");
}
