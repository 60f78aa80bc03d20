//! When a waiting pod or group will start, or why that cannot be known.

use berth_engine::Engine;
use berth_engine::model::{Name, Time};
use berth_engine::report::{Forecast, Start, Waiter};
use berth_objects::format_time;
use serde::Serialize;

use super::json;

const MOST_NAMES: usize = 5;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Estimate {
    /// `None` where it cannot be known.
    #[serde(serialize_with = "json::optional_time")]
    pub start: Option<Time>,
    #[serde(serialize_with = "json::time")]
    pub as_of: Time,
    pub message: String,
    /// What the start rests on.
    pub assumes: Vec<&'static str>,
    /// Where there is no start: the largest of the pods that have what it needs and no known end, and how many there are.
    pub pods_with_no_limit: Vec<Name>,
    pub total_with_no_limit: usize,
}

impl Estimate {
    /// `None` for work that came after the forecast was made.
    pub fn new(forecast: &Forecast, waiter: Waiter<'_>, engine: &mut Engine) -> Option<Self> {
        let start = match waiter {
            Waiter::Pod(pod) => forecast.start_of_pod(pod),
            Waiter::Group(group) => forecast.start_of_group(group),
        };
        let mut estimate = Self {
            start: None,
            as_of: forecast.as_of,
            message: String::new(),
            assumes: Vec::new(),
            pods_with_no_limit: Vec::new(),
            total_with_no_limit: 0,
        };
        estimate.message = match start? {
            Start::By(time) => {
                (estimate.start, estimate.assumes) = (Some(time), assumptions(forecast));
                format!("it should start by {}", format_time(time))
            }
            Start::MissesDeadline(time) => {
                format!("it would still wait at {}, when its Job reaches its deadline", format_time(time))
            }
            Start::TooFarOff => "its start cannot be estimated, since too much work comes before it".into(),
            Start::Unknown => {
                let pods = engine.pods_with_no_end(waiter, forecast);
                estimate.total_with_no_limit = pods.len();
                estimate.pods_with_no_limit = pods.iter().take(MOST_NAMES).map(|pod| pod.as_str().into()).collect();
                estimate.why_unknown()
            }
        };
        Some(estimate)
    }

    fn why_unknown(&self) -> String {
        let names = self.pods_with_no_limit.join(", ");
        let cause = match (self.total_with_no_limit, self.total_with_no_limit.saturating_sub(MOST_NAMES)) {
            (0, _) => "it still waits in a forecast in which every pod with a time limit has ended".into(),
            (1, _) => format!("{names} has no time limit"),
            (_, 0) => format!("{names} have no time limit"),
            (_, others) => format!("{names} and {others} more have no time limit"),
        };
        format!("its start cannot be estimated, since {cause}")
    }
}

fn assumptions(forecast: &Forecast) -> Vec<&'static str> {
    let mut all = vec![
        "no more work comes, and the nodes and queues stay as they are",
        "each pod runs for all of its time limit, and one with none runs on",
    ];
    if forecast.relies_on_estimates {
        all.push("a pod with a running estimate ends then, though nothing enforces that");
    }
    if forecast.has_stand_ins {
        all.push("a job with no pods yet gets like pods that share its minResources, and may use any node");
    }
    all
}
