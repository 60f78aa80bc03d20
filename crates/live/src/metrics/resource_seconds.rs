//! What each queue and user has had, in resource-seconds. A pod is counted at each scrape, and when it ends.

use std::sync::atomic::AtomicU64;

use berth_engine::model::{Key, Name, Time};
use berth_engine::report::PodView;
use berth_objects::catalog::{Catalog, user_of};
use foldhash::HashMap;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::registry::Registry;

use crate::{State, clock};

/// Past this many series, new users count as [`OTHERS`]. Past twice as many, so do new queues and resources.
const MOST_SERIES: usize = 2_000;
const OTHERS: Name = Name::new_static("(others)");
const NO_USER: Name = Name::new_static("nobody");

#[derive(Default)]
pub(crate) struct UsageMeter {
    /// The pods that run have been counted up to this time. `None` unless this instance leads.
    counted_until: Option<Time>,
    /// By queue, user and resource.
    sums: HashMap<[Name; 3], f64>,
}

impl UsageMeter {
    pub fn start(&mut self, now: Time) {
        self.counted_until = Some(now);
    }

    fn count(&mut self, view: PodView<'_>, catalog: &Catalog, now: Time) {
        let pod = view.pod;
        let Some((since, queue)) = self.counted_until.zip(view.queue) else { return };
        if pod.node.is_none() || pod.phase.is_finished() {
            return;
        }
        let seconds = since.max(pod.bound_at.unwrap_or(pod.created)).until(now).as_secs_f64();
        let user = catalog.pod(&pod.key).and_then(user_of).unwrap_or(NO_USER);
        for (resource, amount) in pod.request.amounts.iter() {
            let units = super::in_base_units(resource, amount);
            self.add([queue.clone(), user.clone(), resource.clone()], units * seconds);
        }
    }

    fn add(&mut self, mut labels: [Name; 3], amount: f64) {
        if self.sums.len() >= MOST_SERIES && !self.sums.contains_key(&labels) {
            labels[1] = OTHERS;
        }
        if self.sums.len() >= 2 * MOST_SERIES && !self.sums.contains_key(&labels) {
            labels = [OTHERS; 3];
        }
        *self.sums.entry(labels).or_default() += amount;
    }
}

impl State {
    /// Must come before the engine and the catalog hear of the end.
    pub(crate) fn meter_ending_pod(&mut self, pod: &Key) {
        if let Some(view) = self.engine.pod(pod) {
            self.usage_meter.count(view, &self.catalog, clock::now());
        }
    }
}

pub(super) fn register(state: &mut State, registry: &mut Registry) {
    let (meter, now) = (&mut state.usage_meter, clock::now());
    let Some(since) = meter.counted_until else { return };
    for view in state.engine.pods() {
        meter.count(view, &state.catalog, now);
    }
    meter.counted_until = Some(now.max(since));
    let series = Family::<Vec<(&'static str, String)>, Counter<f64, AtomicU64>>::default();
    for (labels, &sum) in &meter.sums {
        let labels = ["queue", "user", "resource"].into_iter().zip(labels.iter().map(ToString::to_string));
        series.get_or_create(&labels.collect()).inc_by(sum);
    }
    registry.register(
        "berth_resource_seconds",
        "What pods on nodes have requested, in cores, bytes or units times seconds",
        series,
    );
}

#[cfg(test)]
mod tests {
    use berth_engine::model::CPU;

    use super::*;

    #[test]
    fn the_series_are_bounded_and_nothing_is_lost() {
        let mut meter = UsageMeter::default();
        for number in 0..10_000 {
            meter.add([format!("queue-{}", number / 2).into(), format!("user-{number}").into(), CPU.into()], 1.0);
        }
        assert_eq!(meter.sums.len(), 2 * MOST_SERIES + 1);
        assert_eq!(meter.sums.values().sum::<f64>(), 10_000.0);
        assert_eq!(meter.sums[&["queue-1000".into(), OTHERS, CPU.into()]], 2.0);
    }
}
