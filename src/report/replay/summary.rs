//! One outcome, in figures.

use std::collections::BTreeMap;

use berth_engine::model::{Key, Name, Time};
use berth_engine::report::Reason;
use berth_replay::{EvictionCause, Job, Load, Outcome, Run};
use serde::Serialize;

use super::series::capacity_spans;
use super::waits::{by_size, grouped};
use super::{Axis, Series, Waits, WaitsOf, first_starts, rounded, seconds_between};
use crate::report::{Number, json};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub jobs: Jobs,
    /// The last time that a pod came, started or ended.
    #[serde(serialize_with = "json::time")]
    pub last_event: Time,
    pub waits: AllWaits,
    pub usage: Usage,
    pub evicted: Evicted,
    pub never_started: Vec<NeverStarted>,
    pub over_time: Series,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Jobs {
    pub total: usize,
    pub started: usize,
    /// Those of the started that came bound, and have no wait.
    pub already_running: usize,
    /// Those of the started that have a pod with no end.
    pub never_ending: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AllWaits {
    #[serde(flatten)]
    pub all: Waits,
    pub by_queue: Vec<WaitsOf>,
    pub by_size: Vec<WaitsOf>,
}

/// What pods requested, times how long they ran. One that never ends counts up to the last event.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    #[serde(flatten)]
    pub all: Hours,
    /// What the nodes offered in the same time.
    pub capacity: Hours,
    pub by_queue: Vec<Used>,
    pub by_namespace: Vec<Used>,
    pub by_user: Vec<Used>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Hours {
    pub gpu_hours: Number,
    pub cpu_hours: Number,
}

#[derive(Serialize)]
pub struct Used {
    /// Empty for the jobs that have no queue or user.
    pub name: Name,
    #[serde(flatten)]
    pub hours: Hours,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Evicted {
    pub pods: usize,
    pub by_reason: BTreeMap<&'static str, usize>,
    /// All that the victims had done, their grace periods included.
    pub lost: Hours,
}

#[derive(Serialize)]
pub struct NeverStarted {
    #[serde(serialize_with = "json::key")]
    pub job: Key,
    pub queue: Name,
    #[serde(serialize_with = "json::time")]
    pub submitted: Time,
    pub pods: u32,
    /// A pending reason. `None` for a job that no longer waits, and where it is not known.
    pub reason: Option<&'static str>,
    pub message: String,
}

impl Summary {
    pub fn new(jobs: &[Job], outcome: &Outcome, axis: &Axis) -> Self {
        let starts = first_starts(jobs, outcome);
        let wait = |(job, start): (&Job, &Option<Time>)| {
            Some(seconds_between(job.submitted, (*start)?)).filter(|_| !job.was_running)
        };
        let waits: Vec<Option<f64>> = jobs.iter().zip(&starts).map(wait).collect();

        let given_up: BTreeMap<_, _> = outcome.given_up.iter().map(|(job, time, why)| (*job, (*time, why))).collect();
        let waited_until = |id: usize| starts[id].or(given_up.get(&id).map(|&(time, _)| time)).unwrap_or(outcome.end);
        let waiting = jobs.iter().enumerate().map(|(id, job)| (job.submitted, waited_until(id)));

        let pending: BTreeMap<_, _> = outcome.pending.iter().rev().map(|(_, job, wait)| (*job, wait)).collect();
        let never_started = jobs.iter().enumerate().filter(|&(id, _)| starts[id].is_none()).map(|(id, job)| {
            let (wait, why) = (pending.get(&id), given_up.get(&id).map(|&(_, why)| why.clone()));
            NeverStarted {
                job: job.name.clone(),
                queue: job.queue.clone(),
                submitted: job.submitted,
                pods: job.pods,
                reason: wait.map(|wait| Reason::as_str(wait.reason())),
                message: wait.map(ToString::to_string).or(why).unwrap_or_default(),
            }
        });

        let mut never_ending: Vec<_> = outcome.runs.iter().filter(|run| run.end.is_none()).map(|run| run.job).collect();
        never_ending.sort_unstable();
        never_ending.dedup();
        Self {
            jobs: Jobs {
                total: jobs.len(),
                started: starts.iter().flatten().count(),
                already_running: jobs.iter().filter(|job| job.was_running).count(),
                never_ending: never_ending.len(),
            },
            last_event: outcome.end,
            waits: AllWaits {
                all: Waits::of(waits.iter().flatten().copied().collect()),
                by_queue: grouped(jobs, &waits, |job| job.queue.clone(), |queue| queue),
                by_size: by_size(jobs, &waits),
            },
            usage: Usage::new(jobs, outcome, axis),
            evicted: Evicted::new(outcome),
            never_started: never_started.collect(),
            over_time: Series::new(outcome, waiting, axis),
        }
    }
}

impl Usage {
    fn new(jobs: &[Job], outcome: &Outcome, axis: &Axis) -> Self {
        let mut by_job = vec![Load::default(); jobs.len()];
        for run in &outcome.runs {
            by_job[run.job] += load_seconds(run, outcome);
        }
        let by = |name: fn(&Job) -> &str| {
            let mut sums: BTreeMap<&str, Load> = BTreeMap::new();
            jobs.iter().zip(&by_job).for_each(|(job, &used)| *sums.entry(name(job)).or_default() += used);
            let mut rows = Vec::from_iter(sums);
            rows.sort_by(|(_, a), (_, b)| b.gpus.total_cmp(&a.gpus).then(b.cores.total_cmp(&a.cores)));
            rows.into_iter().map(|(name, used)| Used { name: name.into(), hours: Hours::of([used]) }).collect()
        };
        let offered =
            capacity_spans(outcome).map(|(start, end, load)| load * seconds_between(start.max(axis.start), end));
        Self {
            all: Hours::of(by_job.iter().copied()),
            capacity: Hours::of(offered),
            by_queue: by(|job| &job.queue),
            by_namespace: by(|job| job.name.namespace()),
            by_user: by(|job| job.user.as_deref().unwrap_or_default()),
        }
    }
}

impl Evicted {
    fn new(outcome: &Outcome) -> Self {
        let mut by_reason = BTreeMap::new();
        for EvictionCause { reason, .. } in outcome.evictions.iter().filter_map(|eviction| eviction.cause.as_ref()) {
            *by_reason.entry(reason.as_str()).or_default() += 1;
        }
        let lost = outcome.runs.iter().filter(|run| run.is_lost).map(|run| load_seconds(run, outcome));
        Self { pods: outcome.evictions.len(), by_reason, lost: Hours::of(lost) }
    }
}

impl Hours {
    fn of(load_seconds: impl IntoIterator<Item = Load>) -> Self {
        let mut sum = Load::default();
        load_seconds.into_iter().for_each(|each| sum += each);
        Self { gpu_hours: rounded(sum.gpus / 3600.0), cpu_hours: rounded(sum.cores / 3600.0) }
    }
}

fn load_seconds(run: &Run, outcome: &Outcome) -> Load {
    run.load * seconds_between(run.start, run.end.unwrap_or(outcome.end))
}
