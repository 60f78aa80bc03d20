//! What admission has promised a declared group, as its pods come and go.

use super::{GroupEntry, Standstill};
use crate::amounts::{Amounts, Resource, Totals};

/// The sums that only a group with `minResources` needs.
#[derive(Clone, Default)]
pub(super) struct PromiseSums {
    /// Its waiting pods, but for those that no node could hold.
    pub waiting: Totals,
    /// Its pods that are terminating, or that a trial has taken away.
    pub departing: Totals,
}

/// One group's part in the sums of its queues.
#[derive(Clone, Default)]
pub struct Promise {
    pub whole: Amounts,
    /// The part that is not in use.
    pub unfilled: Amounts,
    /// The part of that which is for pods yet to be created.
    pub kept: Amounts,
}

impl Promise {
    pub fn is_unfilled(&self) -> bool {
        self.unfilled.iter().any(|(_, amount)| amount > 0)
    }
}

impl GroupEntry {
    pub fn promise(&self) -> Promise {
        let mut promise = Promise::default();
        if !self.admitted
            || self.is_hopeless()
            || self.standstill == Some(Standstill::TooFewNodes)
            || self.is_finished()
        {
            return promise;
        }
        // Pods that have succeeded do not come back, so a group that they leave short is owed only what it uses.
        let winds_down = self.counts.succeeded > 0 && self.counts.on_nodes() < self.min_pods;
        // A gang that waits for nodes keeps nothing from pods that fit.
        let has_started = self.counts.on_nodes() > 0 && self.is_secured();
        let waits_for_nodes = !has_started && self.counts.waiting > 0;
        for (resource, minimum) in self.minimum.iter() {
            let used = self.used.get(resource);
            let owed = if winds_down { minimum.min(used) } else { minimum };
            let unfilled = (owed - used).max(0);
            // What a victim gives up is for the pod that evicts it.
            let departing = self.promise_sums.as_ref().map_or(0, |sums| sums.departing.get(resource));
            promise.whole.add(resource, owed);
            promise.unfilled.add(resource, unfilled);
            if !waits_for_nodes {
                promise.kept.add(resource, (unfilled - departing).max(0));
            }
        }
        promise
    }

    /// What its pods ask for, whether they wait or not.
    pub fn asked(&self, resource: Resource) -> i64 {
        let waiting = self.promise_sums.as_ref().map_or(0, |sums| sums.waiting.get(resource));
        self.used.get(resource).saturating_add(waiting)
    }

    /// Its pods already ask for all of its `minResources`, as a gang's do and a lone Spark driver does not.
    pub fn asks_for_its_minimum(&self) -> bool {
        self.minimum.iter().all(|(resource, minimum)| self.asked(resource) >= minimum)
    }

    /// It was let in though the cluster is too small, has begun, and is still short of its `minResources`.
    pub fn is_oversized_on_nodes(&self) -> bool {
        self.oversized == Some(true) && self.counts.on_nodes() > 0 && self.promise().is_unfilled()
    }
}
