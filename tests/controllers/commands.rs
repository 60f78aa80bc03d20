use berth_testkit::{pod_group, queue, wait_until};
use serde_json::json;

use crate::play;
use crate::stage::{Stage, Story, text};

#[test]
fn commands_act_on_jobs_and_queues() {
    let Some(stage) = Stage::start() else { return };
    play!(
        stage,
        a_job_is_suspended_and_resumed,
        a_resumed_job_keeps_its_succeeded_pods,
        closing_cascades_and_waits_for_groups,
        a_command_for_nothing_is_dropped,
        root_cannot_be_closed
    );
}

fn a_job_is_suspended_and_resumed(story: &Story) {
    story.submit("{plugins: {svc: []}, tasks: [{name: a, replicas: 2}]}");
    story.expect("{running: 2}");
    story.command("AbortJob", "Job", "j");
    story.expect("{state: {phase: Aborted}}");
    for gone in ["pods", "podgroups", "services", "commands"] {
        assert_eq!(story.names(gone), [""; 0], "{gone}");
    }
    story.command("ResumeJob", "Job", "j");
    story.expect("{state: {phase: Running}, running: 2, retryCount: 1}");
    assert_eq!(story.names("services"), ["j"]);
}

fn a_resumed_job_keeps_its_succeeded_pods(story: &Story) {
    story.submit("{tasks: [{name: a, replicas: 2}]}");
    story.expect("{running: 2}");
    story.exit("j-a-0", 0);
    let done = story.get("pods/j-a-0")["metadata"]["uid"].take();
    story.expect("{succeeded: 1}");
    story.command("AbortJob", "Job", "j");
    story.expect("{state: {phase: Aborted}}");
    story.command("ResumeJob", "Job", "j");
    story.expect("{state: {phase: Running}, running: 1, succeeded: 1, retryCount: 1}");
    story.exit("j-a-1", 0);
    story.expect("{state: {phase: Completed}, succeeded: 2}");
    assert_eq!(story.get("pods/j-a-0")["metadata"]["uid"], done);
}

#[test]
fn taking_over_a_job_that_volcano_resumed_runs_no_pod_again() {
    let Some(stage) = Stage::start() else { return };
    let story = stage.story("switch");
    story.submit("{policies: [{event: TaskFailed, action: AbortJob}], tasks: [{name: a, replicas: 2, maxRetry: -1}]}");
    story.expect("{running: 2}");
    story.exit("j-a-0", 0);
    story.expect("{succeeded: 1}");
    let uids = || Vec::from_iter(story.list("pods").iter().map(|pod| text(&pod["metadata"]["uid"])));
    let before = uids();

    stage.kill_berth();
    // Volcano raises the version on each look at an aborted Job. The wrong count shows when Berth has looked.
    story.cluster.patch_status(&story.path("jobs/j"), json!({"version": 4, "retryCount": 1, "running": 9}));
    let crashing = json!({"name": "main", "image": "busybox", "imageID": "", "ready": false, "restartCount": 50});
    story.cluster.patch_status(&story.path("pods/j-a-1"), json!({"containerStatuses": [crashing]}));
    story
        .cluster
        .patch(&story.path("pods/j-a-1"), json!({"metadata": {"annotations": {"volcano.sh/job-version": "4"}}}));
    stage.run_berth(&[]);
    story.expect("{state: {phase: Running}, running: 1, succeeded: 1, version: 4}");
    assert_eq!(uids(), before);
}

fn closing_cascades_and_waits_for_groups(story: &Story) {
    const QUEUES: [(&str, &str); 4] = [("team", "root"), ("busy", "team"), ("idle", "team"), ("shut", "team")];
    let version = "scheduling.volcano.sh/v1beta1";
    for (name, parent) in QUEUES {
        story.cluster.create(&queue(name, json!({"parent": parent})));
    }
    story.create(pod_group("g", json!({"queue": "busy"})));
    let expect = |states: [&str; 4]| {
        let state = |(name, _)| text(&story.cluster.get(&format!("/apis/{version}/queues/{name}"))["status"]["state"]);
        wait_until(&format!("the queues to be {states:?}"), || {
            story.names("commands").is_empty() && QUEUES.map(state) == states
        });
    };

    story.command("CloseQueue", "Queue", "shut");
    story.command("CloseQueue", "Queue", "team");
    expect(["Closed", "Closing", "Closed", "Closed"]);
    story.command("OpenQueue", "Queue", "idle");
    assert_eq!(story.event("Ignored"), "its parent team is closed");
    story.cluster.delete(&story.path("podgroups/g"));
    expect(["Closed"; 4]);
    story.command("OpenQueue", "Queue", "team");
    expect(["Open", "Open", "Open", "Closed"]);
}

fn a_command_for_nothing_is_dropped(story: &Story) {
    story.command("AbortJob", "Job", "absent");
    assert_eq!(story.event("Ignored"), "there is no Job named absent");
    assert_eq!(story.names("commands"), [""; 0]);
}

fn root_cannot_be_closed(story: &Story) {
    wait_until("Berth to make root", || {
        story.cluster.find("/apis/scheduling.volcano.sh/v1beta1/queues/root").is_some()
    });
    story.command("CloseQueue", "Queue", "root");
    assert_eq!(story.event("Ignored"), "the root queue cannot be closed");
}
