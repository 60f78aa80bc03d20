//! CronJobs and JobFlows.

use std::time::Duration;

use berth_testkit::{holds_for, wait_for, wait_until, yaml};
use serde_json::{Value, json};

use crate::play;
use crate::stage::{Stage, Story};

const FLOW: &str = "flow.volcano.sh/v1alpha1";

fn job_spec(story: &Story) -> Value {
    json!({"tasks": [{"name": "t", "replicas": 1, "template": {"spec": story.pod_spec(1)}}]})
}

fn create(story: &Story, version: &str, kind: &str, name: &str, spec: Value) {
    story.create(json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec}));
}

fn run_to_its_end(story: &Story, job: &str) {
    let pod = format!("{job}-t-0");
    wait_until(&format!("{pod} to run"), || {
        story.cluster.find(&story.path(&format!("pods/{pod}"))).is_some_and(|pod| pod["status"]["phase"] == "Running")
    });
    story.exit(&pod, 0);
}

fn wait_for_status(story: &Story, object: &str, field: &str) -> Value {
    wait_for(field, || story.get(object)["status"].get(field).cloned())
}

/// A yearly one, whose last run was long ago.
fn create_overdue_cron_job(story: &Story) {
    let spec =
        json!({"schedule": "@yearly", "successfulJobsHistoryLimit": 0, "jobTemplate": {"spec": job_spec(story)}});
    create(story, "batch.volcano.sh/v1alpha1", "CronJob", "c", spec);
    story.cluster.patch_status(&story.path("cronjobs/c"), json!({"lastScheduleTime": "2020-01-01T00:00:00Z"}));
}

#[test]
fn no_job_is_made_twice_across_restarts() {
    let Some(stage) = Stage::start() else { return };
    let story = &stage.story("restarts");
    create_overdue_cron_job(story);
    let run = wait_for_status(story, "cronjobs/c", "active")[0]["name"].take();
    // As if Berth had died between making the Job and saying so.
    stage.kill_berth();
    story.cluster.patch_status(&story.path("cronjobs/c"), json!({"active": null, "lastScheduleTime": null}));
    stage.run_berth(&[]);
    run_to_its_end(story, run.as_str().unwrap());
    wait_for_status(story, "cronjobs/c", "lastSuccessfulTime");
    wait_until("the history to be trimmed", || story.names("jobs").is_empty());

    let flows = yaml("[{name: a}, {name: b, dependsOn: {targets: [a]}}]").remove(0);
    create(story, FLOW, "JobFlow", "f", json!({"flows": flows, "jobRetainPolicy": "delete"}));
    assert_eq!(story.event("TemplateMissing"), "it waits for the JobTemplate a");
    create(story, FLOW, "JobTemplate", "a", job_spec(story));
    create(story, FLOW, "JobTemplate", "b", job_spec(story));
    run_to_its_end(story, "f-a");
    assert_eq!(wait_for_status(story, "jobflows/f", "completedJobs"), json!(["f-a"]));
    stage.kill_berth();
    story.cluster.delete(&story.path("jobs/f-a"));
    stage.run_berth(&[]);
    run_to_its_end(story, "f-b");
    wait_until("the flow to succeed", || story.get("jobflows/f")["status"]["state"]["phase"] == "Succeed");
    wait_until("its Jobs to be deleted", || story.names("jobs").is_empty());
    holds_for(Duration::from_secs(2), "no Job is made again", || story.names("jobs").is_empty());

    play!(
        stage,
        a_job_that_is_deleted_as_it_ends_still_counts,
        a_name_that_is_taken_is_waited_for,
        a_bad_schedule_is_named
    );
}

fn a_job_that_is_deleted_as_it_ends_still_counts(story: &Story) {
    let mut spec = job_spec(story);
    spec["ttlSecondsAfterFinished"] = 0.into();
    create(story, FLOW, "JobTemplate", "a", spec);
    create(story, FLOW, "JobFlow", "f", json!({"flows": [{"name": "a"}]}));
    run_to_its_end(story, "f-a");
    wait_until("the flow to succeed", || story.get("jobflows/f")["status"]["state"]["phase"] == "Succeed");
}

fn a_name_that_is_taken_is_waited_for(story: &Story) {
    create(story, "batch.volcano.sh/v1alpha1", "Job", "f-a", job_spec(story));
    create(story, FLOW, "JobTemplate", "a", job_spec(story));
    create(story, FLOW, "JobFlow", "f", json!({"flows": [{"name": "a"}]}));
    assert_eq!(story.event("FailedCreate"), "a Job that is not its own has the name f-a");
    assert_eq!(story.get("jobflows/f")["status"], json!({"state": {"phase": "Pending"}}));
}

fn a_bad_schedule_is_named(story: &Story) {
    let spec = json!({"schedule": "61 * * * *", "jobTemplate": {"spec": job_spec(story)}});
    create(story, "batch.volcano.sh/v1alpha1", "CronJob", "c", spec);
    assert!(story.event("Invalid").starts_with("spec.schedule"));
}
