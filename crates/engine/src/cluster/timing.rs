//! When pods will have ended, and until when they are too young to be evicted.

use std::time::Duration;

use super::Cluster;
use crate::amounts::{Amounts, Resource, Totals};
use crate::arena::{NodeId, PodId};
use crate::model::{Time, Timing};

impl Cluster {
    pub fn timing(&self, pod: PodId) -> Option<&Timing> {
        self.pods[pod].member()?.timing.as_deref()
    }

    /// When Kubernetes will have ended a pod. One that is not bound is taken to start now.
    #[inline]
    pub fn latest_end(&self, pod: PodId) -> Option<Time> {
        let spec = &self.pods[pod].spec;
        let start = spec.bound_at.unwrap_or(self.now);
        let Some(timing) = self.timing(pod) else {
            return spec.foreign_limit.map(|seconds| start + Duration::from_secs(seconds.get().into()));
        };
        timing.limit.map(|limit| start + limit).into_iter().chain(timing.deadline).min()
    }

    /// When a pod has run for as long as its owner expects, unless it has done so already.
    pub fn estimated_end(&self, pod: PodId) -> Option<Time> {
        let of_group = || self.group_of(pod)?.1.spec.as_ref()?.running_estimate;
        let estimate = self.timing(pod).and_then(|timing| timing.estimate).or_else(of_group)?;
        Some(self.pods[pod].spec.bound_at.unwrap_or(self.now) + estimate).filter(|&end| end > self.now)
    }

    /// When a node will have this much room at the latest. `None` if that waits on a pod with no limit.
    pub fn time_of_room(&self, node: NodeId, need: &Amounts) -> Option<Time> {
        let node = &self.nodes[node];
        let lacking = need.iter().map(|(resource, amount)| (resource, amount.saturating_sub(node.free(resource))));
        self.time_to_free(node.residents.iter().map(|resident| resident.pod), &lacking.collect::<Vec<_>>())
    }

    /// When enough of these pods will have ended to free each of these amounts.
    pub fn time_to_free(&self, pods: impl Iterator<Item = PodId>, amounts: &[(Resource, i64)]) -> Option<Time> {
        let mut freed = Totals::default();
        let is_enough = |freed: &Totals| amounts.iter().all(|&(resource, amount)| freed.get(resource) >= amount);
        if is_enough(&freed) {
            return Some(self.now);
        }
        let mut ends: Vec<(Time, PodId)> = pods.filter_map(|pod| Some((self.latest_end(pod)?, pod))).collect();
        ends.sort_unstable_by_key(|&(end, _)| end);
        for (end, pod) in ends {
            freed.add(self.need(pod), 1);
            if is_enough(&freed) {
                return Some(end.max(self.now));
            }
        }
        None
    }

    pub fn has_minimum_runtimes(&self) -> bool {
        self.policy.eviction.cooldowns || !self.policy.eviction.min_runtime.is_zero()
    }

    /// When a bound pod will have had its minimum runtime, unless it has had it.
    pub fn end_of_minimum_runtime(&self, id: PodId) -> Option<Time> {
        let (pod, policy) = (&self.pods[id], self.policy.eviction);
        // A bind that has only been drafted can still be taken back.
        if pod.spec.bound_at == Some(self.now) && (pod.is_assumed() || self.options.skip_delays) {
            return None;
        }
        let cooldown = self.timing(id).and_then(|timing| timing.cooldown).filter(|_| policy.cooldowns);
        let runtime = policy.min_runtime.max(cooldown.unwrap_or_default());
        let end = pod.spec.bound_at.unwrap_or(pod.spec.created) + runtime;
        (pod.is_placed() && !runtime.is_zero() && end > self.now).then_some(end)
    }
}
