//! Frees the room of a gang that a failure left partly bound before it ever started.

use super::bundle::Bundle;
use crate::Engine;
use crate::arena::GroupId;
use crate::report::EvictionReason;

impl Engine {
    pub(crate) fn time_out_gangs(&mut self, groups: &[GroupId]) {
        if !self.cluster.policy.eviction.gang_timeout {
            return;
        }
        for &id in groups {
            let (cluster, group) = (&self.cluster, &self.cluster.groups[id]);
            if group.started || !group.is_half_bound() || group.is_secured() || group.counts.succeeded > 0 {
                continue;
            }
            let Some(gang) = Bundle::gang(cluster, id, |member| member.protection.is_some()) else { continue };
            let bound = gang
                .victims
                .pods
                .iter()
                .map(|&pod| &cluster.pods[pod].spec)
                .map(|pod| pod.bound_at.unwrap_or(pod.created));
            let deadline = bound.max().unwrap_or(self.now) + self.options.gang_timeout;
            if deadline > self.now {
                self.scheduling_queue.wake_all_at(deadline);
                continue;
            }
            let (have, need, seconds) = (group.counts.placed, group.min_pods, self.options.gang_timeout.as_secs());
            let message = format!(
                "gang {} has had only {have} of its {need} pods bound for over {seconds}s, and never started",
                group.key
            );
            let eviction = |pod| (pod, self.eviction(pod, EvictionReason::GangTimeout, None, message.clone()));
            let evictions: Vec<_> = gang.victims.pods.into_iter().map(eviction).collect();
            self.evict(evictions);
            self.cluster.commit();
        }
    }
}
