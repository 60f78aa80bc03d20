//! Dumps and recordings, which say what really ran.

use serde_json::{Value, json};

use super::{Timed, replay, spans, stamp};
use crate::berth::{Run, berth, stderr, summary};
use crate::objects::{With, node, pod, pod_group};

trait Stored: Timed {
    fn stored(self, uid: &str) -> Self {
        self.with(json!({"metadata": {"uid": uid}}))
    }

    fn bound(self, node: &str, second: i64) -> Self {
        self.on(node).with(json!({"status": {"startTime": stamp(second)}}))
    }

    fn finished(self, second: i64) -> Self {
        let container = json!({"name": "main", "state": {"terminated": {"finishedAt": stamp(second)}}});
        self.with(json!({"status": {"phase": "Succeeded", "containerStatuses": [container]}}))
    }

    fn under(self, api_version: &str, kind: &str, name: &str) -> Self {
        let owner = json!({"apiVersion": api_version, "kind": kind, "name": name, "uid": name, "controller": true});
        self.with(json!({"metadata": {"ownerReferences": [owner]}}))
    }
}

impl Stored for Value {}

/// Of Volcano's, with its name for a UID.
fn stored(name: &str, cpu: &str, created: i64) -> Value {
    pod(name, cpu).stored(name).at(created).for_scheduler("volcano")
}

#[test]
fn a_dumps_pods_run_again_for_as_long_as_they_ran() {
    let dump = [
        node("n1", "4"),
        stored("a", "4", 0).bound("n1", 30).finished(130),
        stored("b", "4", 10).bound("n1", 200).finished(250),
        stored("c", "1", 20).bound("n1", 300),
        stored("lost", "1", 20).on("n1").with(json!({"status": {"phase": "Failed"}})),
    ];
    let report = replay("", &dump);
    assert_eq!(spans(&report["runs"]), ["a 0..100", "b 100..150", "c 150.."]);
    assert_eq!(spans(&report["actualRuns"]), ["a 30..130", "b 200..250", "c 300.."]);
    assert_eq!(
        (&report["waits"]["medianSeconds"], &report["actual"]["waits"]["medianSeconds"]),
        (&json!(90), &json!(190))
    );
    assert_eq!(report["actual"]["starts"], json!({"sooner": 3, "same": 0, "later": 0}));

    let of_default_scheduler = dump.map(|object| object.for_scheduler("default-scheduler"));
    assert_eq!(replay("", &of_default_scheduler)["runs"], report["runs"]);
}

#[test]
fn the_wait_for_admission_is_the_real_schedulers_own() {
    let owned = |object: Value| object.under("batch.volcano.sh/v1alpha1", "Job", "train");
    let group = pod_group("train-1", json!({"minMember": 1})).stored("g").at(0);
    let member = stored("train-0", "1", 600).in_group("train-1").bound("n1", 601).finished(701);
    let report =
        replay("", &[node("n1", "4"), owned(group.with(json!({"status": {"phase": "Completed"}}))), owned(member)]);
    assert_eq!(spans(&report["runs"]), ["train-0 0..100"]);
    assert_eq!(report["actual"]["waits"]["meanSeconds"], 601);
}

#[test]
fn executors_come_as_long_after_their_driver_as_they_did() {
    let driver = stored("driver", "1", 0).bound("n1", 500).finished(900);
    let executor = stored("executor", "1", 520).under("v1", "Pod", "driver").bound("n1", 520).finished(890);
    assert_eq!(spans(&replay("", &[node("n1", "4"), driver, executor])["runs"]), ["driver 0..400", "executor 20..390"]);
}

const HEADER: &str =
    r#"{"berthRecording":{"formatVersion":1,"schedulerNames":["volcano"]},"time":"2026-03-01T12:00:00Z"}"#;

fn recording(lines: &[Value]) -> String {
    lines.iter().fold(format!("{HEADER}\n"), |text, line| format!("{text}{line}\n"))
}

fn put(second: i64, object: Value) -> Value {
    json!({"time": stamp(second), "put": object})
}

fn gone(second: i64, kind: &str, namespace: &str, name: &str) -> Value {
    json!({"time": stamp(second), "gone": {"apiVersion": "v1", "kind": kind, "namespace": namespace, "name": name}})
}

fn replay_recording(lines: &[Value]) -> Value {
    berth("replay -f -").write_stdin(recording(lines)).json()
}

#[test]
fn a_recording_starts_with_what_was_running_and_ends_pods_when_they_were_deleted() {
    let report = replay_recording(&[
        put(0, node("n1", "4").at(-9000)),
        put(0, stored("done", "4", -900).bound("n1", -900).finished(-800)),
        put(0, stored("old", "4", -500).bound("n1", -400)),
        put(0, stored("waiting", "4", -100)),
        put(10, stored("impatient", "4", 10)),
        gone(40, "Pod", "default", "impatient"),
        gone(50, "Pod", "default", "old"),
        put(80, stored("waiting", "4", -100).on("n1")),
        gone(100, "Pod", "default", "waiting"),
    ]);
    assert_eq!(spans(&report["runs"]), ["old 0..50", "waiting 50..70"]);
    assert_eq!(spans(&report["actualRuns"]), ["old 0..50", "waiting 80..100"]);
    assert_eq!((&report["waits"]["meanSeconds"], &report["jobs"]["alreadyRunning"]), (&json!(150), &json!(1)));
    assert_eq!(summary(&report["neverStarted"], &["job", "message"]), ["impatient it was deleted while it waited"]);
}

#[test]
fn a_pod_that_was_evicted_and_made_again_is_replayed_once() {
    let attempt = |uid, created| stored("set-0", "1", created).stored(uid).owned_by("StatefulSet", "set");
    let evicted = json!({"status": {"conditions": [{"type": "DisruptionTarget", "status": "True"}]}});
    let report = replay_recording(&[
        put(0, node("n1", "4")),
        put(5, attempt("first", 5).bound("n1", 5)),
        put(1800, attempt("first", 5).bound("n1", 5).with(evicted)),
        gone(3605, "Pod", "default", "set-0"),
        put(3605, attempt("second", 3605)),
        put(9000, attempt("second", 3605).bound("n1", 4000).finished(9000)),
    ]);
    assert_eq!(spans(&report["runs"]), ["set-0 5..5005"]);
    assert_eq!(report["actual"]["evicted"]["lost"]["cpuHours"], 1);
}

#[test]
fn a_name_is_used_again_only_when_it_is_free_and_a_node_goes_only_when_it_is_empty() {
    let run = |uid, created| stored("nightly", "2", created).stored(uid);
    let report = replay_recording(&[
        put(0, node("n1", "4")),
        put(0, node("n2", "4")),
        put(1, run("first", 1).bound("n2", 1).annotated("berth/duration", "100s")),
        gone(10, "Pod", "default", "nightly"),
        gone(20, "Node", "", "n1"),
        put(30, run("second", 30).bound("n2", 30).finished(35)),
    ]);
    assert_eq!(spans(&report["runs"]), ["nightly 1..101", "nightly 101..106"]);
    assert_eq!(summary(&report["runs"], &["node"]), ["n1", "n2"]);
    let capacity = &report["overTime"]["cpu"]["capacity"];
    assert_eq!((&capacity[99], &capacity[100]), (&json!(8), &json!(4)));
}

#[test]
fn a_cut_last_line_is_left_out_and_other_damage_is_refused() {
    let whole = recording(&[put(0, node("n1", "4")), put(1, stored("a", "1", 1)), put(2, stored("b", "1", 2))]);
    let run = |text: &str| berth("replay -f - -o json").write_stdin(text).assert();
    let cut = run(&whole[..whole.len() - 30]).success();
    assert!(stderr(&cut).contains(":4: the last line is cut off"));
    assert_eq!(spans(&serde_json::from_slice::<Value>(&cut.get_output().stdout).unwrap()["runs"]), ["a 1.."]);

    assert!(
        stderr(&run(&whole.replacen("\"put\":", "\"put\"", 1)).code(2))
            .contains(":2: this line of the recording is damaged")
    );
    assert!(
        stderr(&run(&whole.replace("\"formatVersion\":1", "\"formatVersion\":2")).code(2))
            .contains("use a newer Berth")
    );
    let reordered =
        whole.replace(HEADER, &format!(r#"{{"time":"{}","berthRecording":{{"formatVersion":1}}}}"#, stamp(0)));
    assert_eq!(berth("replay -f -").write_stdin(reordered).json()["jobs"]["total"], 2);
    assert!(berth("plan -f -").write_stdin(whole).fails(2).contains("only `berth replay` reads"));
}
