use std::collections::BTreeMap;

use berth_testkit::merged;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{OwnedJob, Step, cron_job, job_flow};
use crate::job::{ObjectMeta, Phase};

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

fn job_spec() -> Value {
    yaml("{tasks: [{name: t, replicas: 1, template: {spec: {containers: [{name: c}]}}}]}")
}

/// On 1 March 2026, unless it has a date.
fn at(time: &str) -> Timestamp {
    if time.contains('T') { time.parse().unwrap() } else { format!("2026-03-01T{time}Z").parse().unwrap() }
}

/// A maker and its Jobs, as a cluster would keep them.
struct World {
    maker: Value,
    jobs: Vec<OwnedJob>,
    /// The names of all the Jobs that were ever created.
    made: Vec<String>,
}

impl World {
    fn new(spec: Value) -> Self {
        let metadata = json!({"name": "m", "namespace": "ns", "uid": "u", "creationTimestamp": at("00:30:00")});
        let maker = json!({"apiVersion": "v", "kind": "Maker", "metadata": metadata, "spec": spec});
        Self { maker, jobs: Vec::new(), made: Vec::new() }
    }

    fn cron_job(spec: &str) -> Self {
        Self::new(merged(json!({"schedule": "@hourly", "jobTemplate": {"spec": job_spec()}}), yaml(spec)))
    }

    fn step(&self, now: &str) -> Step {
        if self.maker["spec"]["flows"].is_null() {
            return cron_job::step(&self.maker, &self.jobs, at(now));
        }
        let due = job_flow::templates_due(&self.maker, &self.jobs).into_iter().filter(|name| name != "missing");
        let templates: BTreeMap<_, _> = due.map(|name| (name, json!({"spec": job_spec()}))).collect();
        job_flow::step(&self.maker, &self.jobs, &templates)
    }

    /// As far as a controller gets that is killed before it writes the status.
    fn create(&mut self, now: &str) {
        let Step { replaced, new_jobs, .. } = self.step(now);
        self.jobs.retain(|job| !replaced.contains(job));
        for job in new_jobs {
            let job = OwnedJob::read(&ObjectMeta::deserialize(&job["metadata"]).unwrap(), &Value::Null);
            self.made.push(job.name.clone());
            self.jobs.push(job);
        }
    }

    /// Returns its warning.
    fn turn(&mut self, now: &str) -> String {
        self.create(now);
        let Step { status, spent, warning, new_jobs, .. } = self.step(now);
        assert_eq!(new_jobs, Vec::<Value>::new());
        self.maker = merged(self.maker.take(), json!({"status": status.unwrap_or(json!({}))}));
        self.jobs.retain(|job| !spent.contains(job));
        assert_eq!(self.step(now).status, None, "the status never settles");
        warning.map_or(String::new(), |(reason, message)| format!("{reason}: {message}"))
    }

    fn end_all(&mut self, phase: Phase) {
        for job in self.jobs.iter_mut().filter(|job| !job.has_ended()) {
            (job.phase, job.phase_since) = (Some(phase), Some(at("23:00:00")));
        }
    }

    fn runs(&self) -> Vec<Timestamp> {
        self.jobs.iter().map(|job| job.scheduled.unwrap()).collect()
    }
}

#[test]
fn a_cron_job_starts_only_its_latest_missed_run_and_only_once() {
    let mut world = World::cron_job("{successfulJobsHistoryLimit: 0}");
    world.turn("00:59:59");
    assert_eq!((world.made.len(), world.step("00:59:59").next_step), (0, Some(at("01:00:00"))));
    world.create("03:10:00.25");
    world.end_all(Phase::Completed);
    world.turn("03:11:00");
    world.turn("03:12:00");
    assert_eq!((world.made, world.jobs), (vec!["m-29538900".to_owned()], vec![]));
    let status = json!({"active": null, "lastScheduleTime": at("03:00:00"), "lastSuccessfulTime": at("23:00:00")});
    assert_eq!(world.maker["status"], status);
}

#[test]
fn a_run_is_allowed_held_back_or_replaces_the_last() {
    for (policy, runs) in
        [("Allow", &["01:00:00", "02:00:00"][..]), ("Forbid", &["01:00:00"]), ("Replace", &["02:00:00"])]
    {
        let mut world = World::cron_job(&format!("{{concurrencyPolicy: {policy}}}"));
        world.turn("01:00:00");
        assert_eq!(world.turn("02:00:00").starts_with("JobAlreadyActive"), policy == "Forbid");
        assert_eq!(world.runs(), Vec::from_iter(runs.iter().map(|time| at(time))), "{policy}");
        assert_eq!(cron_job::active_jobs(&world.maker).len(), runs.len());
        world.end_all(Phase::Completed);
        world.turn("02:20:00");
        assert_eq!(world.made.len(), 2, "{policy}");
    }
}

#[test]
fn a_late_or_suspended_run_does_not_start_and_old_jobs_are_deleted() {
    let mut world = World::cron_job("{startingDeadlineSeconds: 60}");
    assert!(world.turn("01:01:01").starts_with("MissSchedule"));
    for (hour, phase) in (2..).zip([Phase::Completed; 4].into_iter().chain([Phase::Failed, Phase::Terminated])) {
        world.turn(&format!("0{hour}:01:00"));
        world.end_all(phase);
    }
    world.maker["spec"]["suspend"] = true.into();
    world.turn("08:00:00");
    assert_eq!(world.runs(), ["03:00:00", "04:00:00", "05:00:00", "07:00:00"].map(at));
}

#[test]
fn a_schedule_follows_its_time_zone_through_a_change_of_the_clocks() {
    let world = World::cron_job("{schedule: '0 9 * * MON-FRI', timeZone: Europe/Paris}");
    assert_eq!(world.step("2026-03-27T07:00:00Z").next_step, Some(at("2026-03-27T08:00:00Z")));
    assert_eq!(world.step("2026-03-27T08:00:00Z").next_step, Some(at("2026-03-30T07:00:00Z")));
}

#[test]
fn a_bad_maker_makes_nothing_and_names_the_field() {
    for (mut world, named) in [
        (World::cron_job("{schedule: 'TZ=UTC 0 * * * *'}"), "spec.schedule"),
        (World::cron_job("{schedule: '0 0 * * * *'}"), "spec.schedule"),
        (World::cron_job("{schedule: '0 0 30 2 *'}"), "no day matches"),
        (World::cron_job("{timeZone: Europe/Atlantis}"), "spec.timeZone"),
        (World::cron_job("{jobTemplate: {spec: {minAvailable: 2}}}"), "spec.jobTemplate.spec.minAvailable"),
        (World::new(yaml("{flows: [{name: a}, {name: a}]}")), "spec.flows[1].name"),
        (World::new(yaml("{flows: [{name: ../secrets}]}")), "spec.flows[0].name"),
        (World::new(yaml("{flows: [{name: a, dependsOn: {targets: [b]}}]}")), "no flow named \"b\""),
        (World::new(yaml("{flows: [{name: z}, {name: a, dependsOn: {targets: [a]}}]}")), "a cycle"),
        (World::new(yaml("{flows: [{name: missing}]}")), "waits for the JobTemplate missing"),
    ] {
        let warning = world.turn("05:00:00");
        assert!(warning.contains(named) && world.made.is_empty(), "{named}: {warning}");
    }
}

fn diamond(policy: &str) -> World {
    let flows = "[{name: a}, {name: b, dependsOn: {targets: [a]}}, {name: c, dependsOn: {targets: [a]}},
        {name: d, dependsOn: {targets: [b, c]}}]";
    World::new(yaml(&format!("{{jobRetainPolicy: {policy}, flows: {flows}}}")))
}

#[test]
fn a_flow_makes_each_job_once_in_order_though_completed_ones_are_deleted() {
    for (policy, kept) in [("retain", 1), ("delete", 0)] {
        let mut world = diamond(policy);
        for made in [1, 3, 4] {
            world.create("01:00:00");
            world.turn("01:00:00");
            assert_eq!(world.made.len(), made);
            // As ttlSecondsAfterFinished does.
            world.jobs.retain(|job| !job.has_ended());
            world.end_all(Phase::Completed);
        }
        world.turn("01:00:00");
        assert_eq!((&world.maker["status"]["state"]["phase"], world.jobs.len()), (&json!("Succeed"), kept));
        assert_eq!(world.maker["status"]["completedJobs"], json!(["m-a", "m-b", "m-c", "m-d"]));
        world.turn("01:00:00");
        assert_eq!(world.made, ["m-a", "m-b", "m-c", "m-d"]);
    }
}

#[test]
fn a_flow_fails_with_a_job_that_fails_or_is_deleted_unfinished() {
    for (fate, list) in
        [(Some(Phase::Failed), "failedJobs"), (Some(Phase::Terminated), "terminatedJobs"), (None, "unKnowJobs")]
    {
        let mut world = diamond("delete");
        world.turn("01:00:00");
        assert_eq!(world.maker["status"]["state"]["phase"], "Pending");
        match fate {
            Some(phase) => world.end_all(phase),
            None => world.jobs.clear(),
        }
        world.turn("01:00:00");
        let status = &world.maker["status"];
        assert_eq!((&status["state"]["phase"], &status[list]), (&json!("Failed"), &json!(["m-a"])));
        assert_eq!(world.made, ["m-a"]);
    }
}
