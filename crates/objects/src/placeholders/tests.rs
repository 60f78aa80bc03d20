use std::time::Duration;

use serde_json::{Value, json};

use super::pod::placeholders;
use super::*;
use crate::names::{TASK_GROUP_NAME, TASK_GROUPS};
use crate::{Kind, Object, Pod};

const GROUPS: &str = r#"[{"name": "driver", "minMember": 1, "minResource": {"cpu": 1}},
    {"Name": "Executor_A", "MinMember": 2, "minResource": {"cpu": "2"}, "nodeSelector": {"pool": "spot"}}]"#;

fn decoded(pod: &Value) -> Pod {
    let Object::Pod(pod) = crate::decode(Kind::Pod, pod.to_string().as_bytes()).unwrap().object else { panic!() };
    *pod
}

fn member(name: &str, group: &str, cpu: u32, notes: Value) -> Pod {
    let mut pod = json!({
        "metadata": {"name": name, "namespace": "ns", "uid": name, "annotations": notes, "labels": {"queue": "root.a"}},
        "spec": {"schedulerName": "yunikorn", "containers": [{"name": "c", "resources": {"requests": {"cpu": cpu}}}]},
    });
    pod["metadata"]["annotations"][TASK_GROUP_NAME] = group.into();
    at(0, decoded(&pod))
}

fn driver(style: &str, stage: Stage) -> Pod {
    let mut notes =
        json!({TASK_GROUPS: GROUPS, PARAMETERS: format!("placeholderTimeoutInSeconds=60 gangSchedulingStyle={style}")});
    stage.annotation().into_iter().for_each(|(key, value)| notes[key] = value.into());
    member("driver", "driver", 1, notes)
}

fn executor(name: &str, cpu: u32) -> Pod {
    member(name, "Executor_A", cpu, json!({}))
}

fn at(seconds: i64, mut pod: Pod) -> Pod {
    pod.model.created = Time(seconds * 1000);
    pod
}

fn bound(mut pod: Pod) -> Pod {
    pod.model.node = Some("n1".into());
    pod
}

fn made() -> Vec<Value> {
    made_for("Spark_1", GROUPS)
}

fn made_for(application: &str, groups: &str) -> Vec<Value> {
    let (leader, groups) = (driver("Soft", Stage::Reserving), TaskGroups::parse(groups).unwrap());
    placeholders(application, &leader, &groups, &[]).iter().map(Placeholder::pod).collect()
}

/// The three placeholders, made at 100 seconds; the driver's comes first.
fn all_three() -> impl Iterator<Item = Pod> {
    made().into_iter().map(|pod| at(100, decoded(&pod)))
}

/// Those, with this clock in place of the one that they are made with.
fn with_clock(clock: Option<Clock>) -> impl Iterator<Item = Pod> {
    made().into_iter().map(move |mut pod| {
        let annotations = pod["metadata"]["annotations"].as_object_mut().unwrap();
        annotations.remove(Clock::NEW.annotation().0);
        annotations.extend(clock.map(Clock::annotation).map(|(key, value)| (key.into(), value.into())));
        at(100, decoded(&pod))
    })
}

fn running_since(seconds: i64) -> impl Iterator<Item = Pod> {
    with_clock(Some(Clock::Running { since: Time(seconds * 1000) }))
}

fn effects(real: &[Pod], placeholders: impl IntoIterator<Item = Pod>, seconds: i64) -> String {
    effects_of(None, real, placeholders, seconds)
}

fn effects_of(
    obstacle: Option<Obstacle>,
    real: &[Pod],
    placeholders: impl IntoIterator<Item = Pod>,
    seconds: i64,
) -> String {
    let placeholders: Vec<Pod> = placeholders.into_iter().collect();
    let step = step("Spark_1", &real.iter().chain(&placeholders).collect::<Vec<_>>(), obstacle, Time(seconds * 1000));
    let effects = step.effects.iter().map(|effect| match effect {
        Effect::Reserve { placeholders, .. } => format!("reserve {}", placeholders.len()),
        Effect::Mark(pod, Stage::Over) => format!("end {}", pod.model.key.name()),
        Effect::Mark(pod, _) => format!("start {}", pod.model.key.name()),
        Effect::SetClock(_, Clock::Stopped { spent }) => format!("stop after {}", spent.as_secs()),
        Effect::SetClock(_, Clock::Running { since }) => format!("run since {}", since.0 / 1000),
        Effect::Fail(pod, _) => format!("fail {}", pod.model.key.name()),
        Effect::Release(pods) => format!("release {}", pods.len()),
        Effect::Warn { pod, reason, .. } => format!("{reason} {}", pod.model.key.name()),
    });
    effects.chain(step.wake.map(|at| format!("wake {}", at.0 / 1000))).collect::<Vec<_>>().join(", ")
}

const STARTED_AT_110: Stage = Stage::Started(Time(110_000));

#[test]
fn a_placeholder_has_its_groups_size_and_its_leaders_queue() {
    let pod = &made()[2];
    assert_eq!(pod["metadata"]["name"], "tg-spark-1-executor-a-a0cb340001");
    assert_eq!(pod["metadata"]["labels"], json!({"queue": "root.a", "yunikorn.apache.org/app-id": "Spark_1"}));
    assert_eq!(pod["spec"]["nodeSelector"], json!({"pool": "spot"}));
    assert_eq!(pod["spec"]["containers"][0]["resources"], json!({"requests": {"cpu": "2"}, "limits": {"cpu": "2"}}));
    assert!(is_placeholder(&decoded(pod)));
}

#[test]
fn a_group_cannot_give_its_placeholders_another_user_or_application() {
    let groups = r#"[{"name": "a", "minMember": 1, "minResource": {}, "labels": {"yunikorn.apache.org/app-id": "other", "tier": "x"},
        "annotations": {"yunikorn.apache.org/user.info": "{}"}}]"#;
    let made = made_for("no label value", groups);
    assert_eq!(made[0]["metadata"]["labels"], json!({"queue": "root.a", "tier": "x"}));
    assert!(made[0]["metadata"]["annotations"]["yunikorn.apache.org/user.info"].is_null());
}

#[test]
fn only_missing_placeholders_are_made() {
    let driver = [driver("Soft", Stage::Reserving)];
    assert_eq!(effects(&driver, [], 100), "reserve 3");
    assert_eq!(effects(&driver, all_three().take(2), 100), "reserve 1, wake 102");
    assert_eq!(effects(&driver, all_three(), 100), "wake 102");
}

/// As pods, these would take 9 GB.
#[test]
fn a_step_does_not_build_the_pods_that_it_asks_for() {
    let groups = format!(r#"[{{"name": "a", "minMember": 150000, "minResource": {{}}}}]{}"#, " ".repeat(60_000));
    assert_eq!(effects(&[member("driver", "a", 0, json!({TASK_GROUPS: groups}))], [], 0), "reserve 150000");
}

#[test]
fn a_placeholder_that_was_taken_over_is_not_made_again() {
    assert_eq!(
        effects(&[driver("Soft", Stage::Reserving)], all_three().skip(1).map(bound), 110),
        "start driver, wake 170"
    );
    assert_eq!(effects(&[bound(driver("Soft", Stage::Reserving))], [], 110), "");
    assert_eq!(effects(&[driver("Soft", STARTED_AT_110)], [], 120), "");
}

#[test]
fn a_gang_that_cannot_be_placed_times_out() {
    let real = |style| [driver(style, Stage::Reserving), executor("a", 2)];
    let unplaced = |style, seconds| effects_of(Some(Obstacle::Placement), &real(style), running_since(100), seconds);
    assert_eq!(unplaced("Hard", 159), "wake 160");
    assert_eq!(unplaced("Hard", 160), "fail a, fail driver, release 3");
    assert_eq!(unplaced("Soft", 160), "end driver, release 3, ResourceReservationTimeout driver");
    assert_eq!(effects(&[driver("Soft", Stage::Over)], [], 161), "");
}

#[test]
fn the_timeout_counts_only_the_time_that_was_not_spent_queueing() {
    let driver = [driver("Hard", Stage::Reserving)];
    let (queueing, placement) = (Some(Obstacle::Queueing), Some(Obstacle::Placement));
    assert_eq!(effects_of(queueing, &driver, all_three(), 900), "wake 902");
    assert_eq!(effects_of(placement, &driver, all_three(), 1000), "run since 1000, wake 1002");
    assert_eq!(effects_of(queueing, &driver, running_since(1000), 1045), "stop after 45, wake 1047");
    let stopped = with_clock(Some(Clock::Stopped { spent: Duration::from_secs(45) }));
    assert_eq!(effects_of(placement, &driver, stopped, 2000), "run since 1955, wake 2002");
}

#[test]
fn a_clock_that_ran_out_unwatched_fails_no_gang_that_may_have_been_queueing() {
    let driver = [driver("Hard", Stage::Reserving)];
    assert_eq!(effects_of(Some(Obstacle::Queueing), &driver, running_since(100), 900), "stop after 0, wake 902");
    assert_eq!(effects_of(None, &driver, running_since(100), 900), "wake 902");
}

#[test]
fn yunikorns_placeholders_are_timed_from_the_first_that_it_placed() {
    let driver = [driver("Hard", Stage::Reserving)];
    let mut left: Vec<Pod> = with_clock(None).collect();
    assert_eq!(effects_of(Some(Obstacle::Queueing), &driver, left.clone(), 900), "stop after 0, wake 902");
    left[1].model.node = Some("n1".into());
    left[1].model.bound_at = Some(Time(890_000));
    assert_eq!(effects_of(Some(Obstacle::Placement), &driver, left.clone(), 949), "wake 950");
    assert_eq!(effects_of(Some(Obstacle::Placement), &driver, left, 950), "fail driver, release 3");
}

#[test]
fn a_hard_timeout_spares_the_pods_of_other_namespaces() {
    let mut stranger = at(1, executor("stranger", 2));
    stranger.model.key = berth_engine::model::Key::new("other", "stranger");
    let real = [driver("Hard", Stage::Reserving), stranger];
    assert_eq!(effects_of(Some(Obstacle::Placement), &real, running_since(100), 160), "fail driver, release 3");
}

#[test]
fn unused_room_is_given_back_without_failing_anything() {
    let driver = [bound(driver("Hard", STARTED_AT_110))];
    assert_eq!(effects(&driver, all_three().skip(1).map(bound), 169), "wake 170");
    assert_eq!(effects(&driver, all_three().skip(1).map(bound), 170), "end driver, release 2");
}

#[test]
fn nothing_stays_held_after_the_application_ends() {
    let mut driver = bound(driver("Soft", STARTED_AT_110));
    driver.model.phase = berth_engine::model::Phase::Succeeded;
    assert_eq!(effects(&[driver], all_three().map(bound), 120), "release 3");
    assert_eq!(effects(&[], all_three(), 120), "release 3");
}

#[test]
fn pods_that_do_not_match_their_group_are_warned_of() {
    let with = |pods: &[Pod]| {
        effects(&[&[bound(driver("Soft", STARTED_AT_110))], pods].concat(), all_three().skip(1).map(bound), 120)
    };
    assert_eq!(with(&[executor("a", 1), executor("b", 2)]), "wake 170");
    assert_eq!(with(&[executor("a", 3)]), "TaskGroupMismatch a, release 2, wake 170");
    assert_eq!(with(&[executor("a", 2), executor("b", 2), executor("c", 2)]), "TaskGroupMismatch c, wake 170");
    assert_eq!(with(&[member("a", "other", 1, json!({}))]), "TaskGroupMismatch a, wake 170");
}

#[test]
fn a_bad_annotation_names_its_field_and_reserves_nothing() {
    let group = |fields: &str| format!(r#"[{{"name": "a", {fields}}}]"#);
    let cases = [
        ("{".into(), ""),
        ("[]".into(), ""),
        (group(r#""minResource": {}"#), "[0].minMember"),
        (group(r#""minMember": 0, "minResource": {}"#), "[0].minMember"),
        (group(r#""minMember": 4000000000, "minResource": {}"#), ""),
        (group(r#""minMember": 1"#), "[0].minResource"),
        (group(r#""minMember": 1, "minResource": {"cpu": "-1"}"#), "[0].minResource.cpu"),
        (group(r#""minMember": 1, "minResource": {"pods": 1}"#), "[0].minResource.pods"),
        (group(r#""minMember": 9, "minResource": {"memory": "7Ei"}"#), "[0].minResource.memory"),
        (group(r#""minMember": 1, "minResource": {}, "tolerations": {}"#), "[0].tolerations"),
    ];
    for (text, field) in cases {
        assert_eq!(TaskGroups::parse(&text).unwrap_err().field, format!("{TASK_GROUPS}{field}"), "{text}");
        assert_eq!(effects(&[member("driver", "a", 1, json!({TASK_GROUPS: text}))], [], 0), "TaskGroupsError driver");
    }
}

#[test]
fn parameters_that_are_not_understood_leave_the_defaults() {
    let defaults = Terms { timeout: Duration::from_secs(900), style: Style::Soft };
    assert_eq!(Terms::parse("placeholderTimeoutInSeconds=-5 gangSchedulingStyle=hard"), defaults);
    assert_eq!(Terms::parse("placeholderTimeoutInSeconds=0 ="), defaults);
}
