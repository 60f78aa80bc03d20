//! A replay in figures, beside the replay without the what-if flags and beside what really happened.
//!
//! ```text
//! summary   one outcome's waits, use and evictions
//! waits     their mean and percentiles, and the sizes of jobs
//! series    use over time
//! ```

mod series;
mod summary;
mod waits;

use berth_engine::model::{Key, Name, Time};
use berth_replay::{EvictionCause, Job, Outcome, Replay};
use foldhash::HashMap;
use serde::{Serialize, Serializer};

pub use self::series::{Axis, Series};
pub use self::summary::{Hours, NeverStarted, Summary, Used};
pub use self::waits::{Waits, WaitsOf};
use super::{Cause, Pending, json};

/// The figures, which are small however long the replay was.
#[derive(Serialize)]
pub struct Comparison {
    /// The what-if flags, as they were typed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub change: Option<String>,
    pub period: Axis,
    /// With the change.
    #[serde(flatten)]
    pub berth: Summary,
    /// Without it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Other>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub actual: Option<Other>,
}

/// An outcome to compare with.
#[derive(Serialize)]
pub struct Other {
    #[serde(flatten)]
    pub summary: Summary,
    /// Of the jobs that started in both, how many start sooner or later in the main replay than here.
    pub starts: Starts,
}

#[derive(Default, Serialize)]
pub struct Starts {
    pub sooner: usize,
    pub same: usize,
    pub later: usize,
}

impl Comparison {
    pub fn new(change: Option<String>, after: &Replay, before: Option<&Replay>) -> Self {
        // What really happened has the nodes and queues of the replay that changes nothing.
        let unchanged = before.unwrap_or(after);
        let main = (&after.jobs[..], &after.outcome);
        let baseline = before.map(|before| (&before.jobs[..], &before.outcome));
        let actual = unchanged.actual.as_ref().map(|actual| (&unchanged.jobs[..], actual));

        let first_job = after.jobs.iter().map(|job| job.submitted).min().map_or(after.start, |it| it.max(after.start));
        let ends = [Some(main), baseline, actual].into_iter().flatten().map(|(_, outcome)| outcome.end);
        let period = Axis::new(first_job, ends.max().unwrap_or(first_job));
        let other = |other: (&[Job], &Outcome)| Other {
            summary: Summary::new(other.0, other.1, &period),
            starts: Starts::between(main, other),
        };
        let (berth, baseline, actual) = (Summary::new(main.0, main.1, &period), baseline.map(other), actual.map(other));
        Self { change, period, berth, baseline, actual }
    }
}

impl Starts {
    fn between(main: (&[Job], &Outcome), other: (&[Job], &Outcome)) -> Self {
        fn by_job<'a>((jobs, outcome): (&'a [Job], &Outcome)) -> HashMap<(&'a Key, Time), Time> {
            let starts = jobs.iter().zip(first_starts(jobs, outcome)).filter(|(job, _)| !job.was_running);
            starts.filter_map(|(job, start)| Some(((&job.name, job.submitted), start?))).collect()
        }
        let (mut counts, others) = (Self::default(), by_job(other));
        for (job, start) in by_job(main) {
            match others.get(&job).map(|other| start.cmp(other)) {
                Some(std::cmp::Ordering::Less) => counts.sooner += 1,
                Some(std::cmp::Ordering::Equal) => counts.same += 1,
                Some(std::cmp::Ordering::Greater) => counts.later += 1,
                None => {}
            }
        }
        counts
    }
}

/// When each job's first pod started.
fn first_starts(jobs: &[Job], outcome: &Outcome) -> Vec<Option<Time>> {
    let mut starts = vec![None; jobs.len()];
    for run in &outcome.runs {
        starts[run.job].get_or_insert(run.start);
    }
    starts
}

/// The figures, and every run.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report<'a> {
    runs: Runs<'a>,
    evictions: Vec<Eviction<'a>>,
    pending: Vec<Pending>,
    #[serde(flatten)]
    comparison: &'a Comparison,
    #[serde(skip_serializing_if = "Option::is_none")]
    actual_runs: Option<Runs<'a>>,
}

/// They are spelt out only as they are printed.
struct Runs<'a>(&'a [Job], &'a Outcome);

#[derive(Serialize)]
struct Run<'a> {
    pod: &'a str,
    node: &'a Name,
    #[serde(serialize_with = "json::time")]
    start: Time,
    #[serde(serialize_with = "json::optional_time")]
    end: Option<Time>,
    job: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    evicted: bool,
}

#[derive(Serialize)]
struct Eviction<'a> {
    pod: &'a str,
    node: &'a Name,
    #[serde(serialize_with = "json::time")]
    time: Time,
    reason: &'static str,
    #[serde(rename = "for")]
    for_pod: Option<&'a str>,
    message: &'a str,
}

impl<'a> Report<'a> {
    pub fn new(comparison: &'a Comparison, after: &'a Replay, before: Option<&'a Replay>) -> Self {
        let (outcome, unchanged) = (&after.outcome, before.unwrap_or(after));
        let evictions = outcome.evictions.iter().filter_map(|eviction| {
            let EvictionCause { reason, for_pod, message } = eviction.cause.as_ref()?;
            let run = &outcome.runs[eviction.run];
            let (pod, for_pod) = (run.pod.as_str(), for_pod.as_ref().map(Key::as_str));
            Some(Eviction { pod, node: &run.node, time: eviction.time, reason: reason.as_str(), for_pod, message })
        });
        let pending = outcome.pending.iter();
        Self {
            runs: Runs(&after.jobs, outcome),
            evictions: evictions.collect(),
            pending: pending
                .map(|(pod, _, wait)| Pending { pod: pod.clone(), cause: Cause::from(wait.clone()) })
                .collect(),
            comparison,
            actual_runs: unchanged.actual.as_ref().map(|actual| Runs(&unchanged.jobs, actual)),
        }
    }
}

impl Serialize for Runs<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let Self(jobs, outcome) = self;
        to.collect_seq(outcome.runs.iter().map(|run| Run {
            pod: run.pod.as_str(),
            node: &run.node,
            start: run.start,
            end: run.end,
            job: jobs[run.job].name.as_str(),
            evicted: run.is_lost,
        }))
    }
}

fn seconds_between(start: Time, end: Time) -> f64 {
    end.0.saturating_sub(start.0).max(0) as f64 / 1000.0
}

/// To three decimals, which hides what summing in another order would change.
fn rounded(value: f64) -> super::Number {
    super::Number((value * 1000.0).round() / 1000.0)
}
