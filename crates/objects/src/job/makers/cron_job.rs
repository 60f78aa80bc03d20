//! Volcano's CronJob. As in Kubernetes' own, of several missed runs only the latest starts.

use std::collections::BTreeMap;

use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::{OwnedJob, Step, new_job, status_patch};
use crate::Diagnostic;
use crate::job::{API_VERSION, ObjectMeta, Phase, without_nulls};
use crate::json::from_value;

pub(super) const SCHEDULED: &str = "volcano.sh/cronjob-scheduled-timestamp";

/// Makes a Job on a schedule.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct CronJob {
    #[schemars(skip)]
    metadata: ObjectMeta,
    spec: Spec,
    #[serde(default)]
    status: Status,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Spec {
    /// Five cron fields, or a word such as @daily.
    schedule: String,
    /// Such as Europe/Paris. Defaults to UTC.
    time_zone: Option<String>,
    job_template: Template,
    /// While a Job has not ended, Forbid holds the next run back, and Replace deletes that Job. Defaults to Allow.
    concurrency_policy: Option<Concurrency>,
    /// A run that cannot start within this many seconds of its time is dropped.
    starting_deadline_seconds: Option<u32>,
    /// Starts nothing new.
    #[serde(default)]
    suspend: bool,
    /// How many completed Jobs to keep. Defaults to 3.
    successful_jobs_history_limit: Option<u32>,
    /// How many failed or terminated Jobs to keep. Defaults to 1.
    failed_jobs_history_limit: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
struct Template {
    #[serde(default)]
    metadata: TemplateMetadata,
    /// That of a Job.
    spec: Map<String, Value>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct TemplateMetadata {
    labels: BTreeMap<String, String>,
    annotations: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
enum Concurrency {
    Allow,
    Forbid,
    Replace,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    /// The Jobs that have not ended.
    active: Vec<Map<String, Value>>,
    /// The time of the latest run that started.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    last_schedule_time: Option<Timestamp>,
    /// When a Job last completed.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    last_successful_time: Option<Timestamp>,
}

/// The Jobs that its status has as active. A watch may have yet to tell of them.
pub fn active_jobs(document: &Value) -> Vec<&str> {
    document["status"]["active"].as_array().into_iter().flatten().filter_map(|job| job["name"].as_str()).collect()
}

pub fn step(document: &Value, jobs: &[OwnedJob], now: Timestamp) -> Step {
    let cron_job: CronJob = match from_value(&without_nulls(document.clone())) {
        Ok(cron_job) => cron_job,
        Err(problem) => return Step::invalid(&problem),
    };
    let CronJob { metadata, spec, status } = &cron_job;
    let mut active: Vec<OwnedJob> = jobs.iter().filter(|job| !job.has_ended() && !job.is_deleted).cloned().collect();
    active.sort_by(|a, b| a.name.cmp(&b.name));
    let last_run = jobs.iter().map(|job| job.scheduled).fold(status.last_schedule_time, Option::max);
    let completed = jobs.iter().filter(|job| job.phase == Some(Phase::Completed));
    let last_success = completed.map(|job| job.phase_since).fold(status.last_successful_time, Option::max);

    let mut step =
        cron_job.start_run(document, &active, last_run, now).unwrap_or_else(|problem| Step::invalid(&problem));
    let reference = |job: &OwnedJob| json!({"apiVersion": API_VERSION, "kind": "Job", "namespace": metadata.namespace, "name": job.name, "uid": job.uid});
    let active: Vec<Value> = active.iter().map(reference).collect();
    let wanted = json!({"active": active, "lastScheduleTime": last_run, "lastSuccessfulTime": last_success});
    step.status = status_patch(&document["status"], wanted);
    step.spent = oldest_beyond(jobs, &[Phase::Completed], spec.successful_jobs_history_limit.unwrap_or(3));
    step.spent.extend(oldest_beyond(
        jobs,
        &[Phase::Failed, Phase::Terminated],
        spec.failed_jobs_history_limit.unwrap_or(1),
    ));
    step
}

impl CronJob {
    fn start_run(
        &self,
        document: &Value,
        active: &[OwnedJob],
        last_run: Option<Timestamp>,
        now: Timestamp,
    ) -> Result<Step, Diagnostic> {
        let Self { metadata, spec, .. } = self;
        if spec.suspend || metadata.deletion_timestamp.is_some() {
            return Ok(Step::default());
        }
        let (schedule, local_now) = (spec.schedule()?, now.to_zoned_datetime(spec.time_zone()?));
        let never = |_| Diagnostic::in_field("spec.schedule", format!("no day matches {:?}", spec.schedule));
        let next_run = schedule.find_next_occurrence(&local_now, false).map_err(never)?.timestamp();
        let due = schedule.find_previous_occurrence(&local_now, true).map_err(never)?.timestamp();
        // So that a bad template is told of now, and not at its first run.
        let job = self.job_for(document, due)?;

        let mut step = Step { next_step: Some(next_run), ..Step::default() };
        if last_run.or(metadata.creation_timestamp).is_some_and(|last| due <= last) {
            return Ok(step);
        }
        let seconds_late = now.as_second() - due.as_second();
        if let Some(deadline) = spec.starting_deadline_seconds.filter(|&deadline| seconds_late > deadline.into()) {
            step.warning = Some(("MissSchedule", format!("the run of {due} did not start within {deadline} seconds")));
            return Ok(step);
        }
        match (spec.concurrency_policy, active.first()) {
            (Some(Concurrency::Forbid), Some(running)) => {
                step.warning =
                    Some(("JobAlreadyActive", format!("the run of {due} waits for {} to end", running.name)));
                return Ok(step);
            }
            (Some(Concurrency::Replace), _) => step.replaced = active.to_vec(),
            _ => {}
        }
        step.new_jobs.push(job);
        Ok(step)
    }

    fn job_for(&self, document: &Value, run: Timestamp) -> Result<Value, Diagnostic> {
        let Template { metadata, spec } = &self.spec.job_template;
        let mut metadata = json!({"labels": metadata.labels, "annotations": metadata.annotations});
        metadata["annotations"][SCHEDULED] = json!(run);
        let name = format!("{}-{}", self.metadata.name, run.as_second() / 60);
        new_job(document, &name, metadata, &json!(spec)).map_err(|problem| problem.within("spec.jobTemplate"))
    }
}

impl Spec {
    fn schedule(&self) -> Result<Cron, Diagnostic> {
        let parser =
            CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true).build();
        parser.parse(&self.schedule).map_err(|error| {
            let rule = "must be five cron fields, or a word such as @daily, with any time zone in spec.timeZone";
            Diagnostic::in_field("spec.schedule", format!("{:?} {rule}: {error}", self.schedule))
        })
    }

    fn time_zone(&self) -> Result<TimeZone, Diagnostic> {
        let Some(name) = &self.time_zone else { return Ok(TimeZone::UTC) };
        TimeZone::get(name)
            .map_err(|_| Diagnostic::in_field("spec.timeZone", format!("there is no time zone {name:?}")))
    }
}

fn oldest_beyond(jobs: &[OwnedJob], phases: &[Phase], limit: u32) -> Vec<OwnedJob> {
    let is_counted = |job: &&OwnedJob| !job.is_deleted && job.phase.is_some_and(|phase| phases.contains(&phase));
    let mut ended: Vec<OwnedJob> = jobs.iter().filter(is_counted).cloned().collect();
    ended.sort_by(|a, b| (a.scheduled, &a.name).cmp(&(b.scheduled, &b.name)));
    ended.truncate(ended.len().saturating_sub(limit as usize));
    ended
}
