//! Use over time, as its mean in each of a few hundred steps.

use berth_engine::model::Time;
use berth_replay::{Load, Outcome};
use serde::Serialize;

use super::{rounded, seconds_between};
use crate::report::{Number, json};

const MOST_STEPS: i64 = 240;
const ROUND_SECONDS: [i64; 15] = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 10_800, 21_600];
const HALF_A_DAY: i64 = 43_200;

/// From the first job to the last event of any outcome.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Axis {
    #[serde(serialize_with = "json::time")]
    pub start: Time,
    #[serde(serialize_with = "json::time")]
    pub end: Time,
    pub step_seconds: i64,
}

/// Each list has a mean for every step up to the outcome's own end.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Series {
    pub gpus: Use,
    pub cpu: Use,
    pub memory: Use,
    pub waiting_jobs: Vec<Number>,
}

#[derive(Serialize)]
pub struct Use {
    pub used: Vec<Number>,
    pub capacity: Vec<Number>,
}

impl Axis {
    pub fn new(start: Time, end: Time) -> Self {
        let least = (seconds_between(start, end) as i64 + MOST_STEPS - 1) / MOST_STEPS;
        let round = ROUND_SECONDS.into_iter().find(|&step| step >= least);
        Self {
            start,
            end: end.max(start),
            step_seconds: round.unwrap_or((least + HALF_A_DAY - 1) / HALF_A_DAY * HALF_A_DAY),
        }
    }

    /// The mean, in each step before `until`, of values that each hold from one time to another.
    fn means(&self, until: Time, spans: impl Iterator<Item = (Time, Time, f64)>) -> Vec<Number> {
        let (step, length) = (self.step_seconds as f64, seconds_between(self.start, until));
        let steps = (length / step).ceil() as usize;
        // A change counts in part for its own step, and in full for all that follow.
        let (mut within, mut after) = (vec![0.0; steps], vec![0.0; steps]);
        let end_of = |at: usize| ((at + 1) as f64 * step).min(length);
        for (start, end, value) in spans {
            for (time, change) in [(start, value), (end.max(start), -value)] {
                let offset = seconds_between(self.start, time);
                if offset < length {
                    let at = (offset / step) as usize;
                    within[at] += change * (end_of(at) - offset) / (end_of(at) - at as f64 * step);
                    after[at] += change;
                }
            }
        }
        let (mut level, mut means) = (0.0, Vec::with_capacity(steps));
        for (within, after) in within.into_iter().zip(after) {
            means.push(rounded(f64::max(level + within, 0.0)));
            level += after;
        }
        means
    }
}

impl Series {
    /// `waiting` has the time from which each job waited, and until which.
    pub fn new(outcome: &Outcome, waiting: impl Iterator<Item = (Time, Time)>, axis: &Axis) -> Self {
        let end = outcome.end;
        let of = |amount: fn(Load) -> f64| Use {
            used: axis.means(end, outcome.runs.iter().map(|run| (run.start, run.end.unwrap_or(end), amount(run.load)))),
            capacity: axis.means(end, capacity_spans(outcome).map(|(start, end, load)| (start, end, amount(load)))),
        };
        Self {
            gpus: of(|load| load.gpus),
            cpu: of(|load| load.cores),
            memory: of(|load| load.memory_bytes),
            waiting_jobs: axis.means(end, waiting.map(|(start, end)| (start, end, 1.0))),
        }
    }
}

/// What the nodes offered, from when to when.
pub fn capacity_spans(outcome: &Outcome) -> impl Iterator<Item = (Time, Time, Load)> {
    let ends = outcome.capacity.iter().skip(1).map(|&(time, _)| time).chain([outcome.end]);
    outcome.capacity.iter().zip(ends).map(|(&(start, load), end)| (start, end.min(outcome.end), load))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_counts_in_each_step_for_the_part_that_it_covers() {
        let second = |seconds: i64| Time(seconds * 1000);
        let axis = Axis { start: second(100), end: second(135), step_seconds: 10 };
        let spans = [(second(105), second(122), 4.0), (second(0), second(999), 1.0), (second(131), second(132), 5.0)];
        assert_eq!(axis.means(axis.end, spans.into_iter()), [3.0, 5.0, 1.8, 2.0].map(Number));
    }
}
