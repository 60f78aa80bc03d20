//! How long jobs waited.

use std::collections::BTreeMap;

use berth_engine::model::Name;
use berth_replay::Job;
use serde::Serialize;

use super::rounded;
use crate::report::Number;

/// Of the jobs that started, from their submission to the start of their first pod. With no such job, all are null.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Waits {
    pub jobs: usize,
    pub mean_seconds: Option<Number>,
    pub median_seconds: Option<Number>,
    pub p95_seconds: Option<Number>,
    pub max_seconds: Option<Number>,
}

/// Those of one queue or size.
#[derive(Serialize)]
pub struct WaitsOf {
    pub name: Name,
    #[serde(flatten)]
    pub waits: Waits,
}

impl Waits {
    pub fn of(mut seconds: Vec<f64>) -> Self {
        seconds.sort_by(f64::total_cmp);
        let jobs = seconds.len();
        let at = |position: usize| seconds.get(position).copied();
        let middle = at(jobs.saturating_sub(1) / 2).zip(at(jobs / 2));
        Self {
            jobs,
            mean_seconds: (jobs > 0).then(|| rounded(seconds.iter().sum::<f64>() / jobs as f64)),
            median_seconds: middle.map(|(low, high)| rounded(low.midpoint(high))),
            // The least wait that 95% of the jobs do not exceed.
            p95_seconds: at((jobs * 95).div_ceil(100).saturating_sub(1)).map(rounded),
            max_seconds: seconds.last().copied().map(rounded),
        }
    }
}

/// A row for each key that any job has, so that outcomes of the same jobs have the same rows.
pub fn grouped<K: Ord>(
    jobs: &[Job],
    waits: &[Option<f64>],
    key: impl Fn(&Job) -> K,
    name: impl Fn(K) -> Name,
) -> Vec<WaitsOf> {
    let mut groups: BTreeMap<K, Vec<f64>> = BTreeMap::new();
    for (job, wait) in jobs.iter().zip(waits).filter(|(job, _)| !job.was_running) {
        groups.entry(key(job)).or_default().extend(wait);
    }
    groups.into_iter().map(|(key, seconds)| WaitsOf { name: name(key), waits: Waits::of(seconds) }).collect()
}

/// By GPUs, or by pods where no job has any, up to each power of two.
pub fn by_size(jobs: &[Job], waits: &[Option<f64>]) -> Vec<WaitsOf> {
    let has_gpus = jobs.iter().any(|job| job.load.gpus > 0.0);
    let unit = if has_gpus { "GPU" } else { "pod" };
    let size = |job: &Job| if has_gpus { job.load.gpus as u32 } else { job.pods };
    let ceiling = |job: &Job| Some(u64::from(size(job))).filter(|&size| size > 0).map_or(0, u64::next_power_of_two);
    grouped(jobs, waits, ceiling, |ceiling| match ceiling {
        1 => format!("1 {unit}").into(),
        0 | 2 => format!("{ceiling} {unit}s").into(),
        _ => format!("{}-{ceiling} {unit}s", ceiling / 2 + 1).into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_of_an_even_count_is_between_two_and_the_percentile_is_a_wait_that_a_job_had() {
        let waits = Waits::of((1..=40).rev().map(f64::from).collect());
        let figures = [waits.mean_seconds, waits.median_seconds, waits.p95_seconds, waits.max_seconds];
        assert_eq!(figures, [20.5, 20.5, 38.0, 40.0].map(|seconds| Some(Number(seconds))));
        assert_eq!(Waits::of(Vec::new()).median_seconds, None);
    }
}
