//! Carries out evictions. A victim that was placed in this very cycle is simply not bound.

use std::time::Duration;

use foldhash::HashSet;

use super::bundle::can_spare;
use crate::Engine;
use crate::arena::PodId;
use crate::cluster::PodStatus;
use crate::filter::{HoldPass, Passes};
use crate::model::Key;
use crate::report::{Decision, Eviction};

impl Engine {
    /// Returns the victims that are now terminating.
    pub(crate) fn evict(&mut self, victims: impl IntoIterator<Item = (PodId, Eviction)>) -> Vec<PodId> {
        let (mut leaving, mut unbound) = (Vec::new(), Vec::new());
        for (id, eviction) in victims {
            let PodStatus::Placed(node) = self.cluster.pods[id].status else { continue };
            self.cluster.pods[id].group.into_iter().for_each(|group| self.scheduling_queue.wake(group));
            self.scheduling_queue.wake_all();
            if self.is_newly_bound(id) {
                unbound.push(id);
                continue;
            }
            let pod = &mut self.cluster.pods[id];
            let grace = Duration::from_secs(pod.member().map_or(0, |member| member.grace_seconds).into());
            (pod.evicted, pod.until) = (true, self.now + grace);
            self.cluster.budgets.spend(&self.cluster.selector_index, pod.label_set, eviction.pod.name(), 1);
            self.cluster.set_status(id, PodStatus::Terminating(node));
            self.decisions.push(Decision::Evict(Box::new(eviction)));
            leaving.push(id);
        }
        self.unbind(unbound);
        leaving
    }

    fn is_newly_bound(&self, pod: PodId) -> bool {
        self.cluster.pods[pod].bound_in == Some(self.stats.cycles)
    }

    /// Takes back binds of this cycle, and then those whose required affinity relied on them.
    fn unbind(&mut self, mut pods: Vec<PodId>) {
        let mut keys: HashSet<Key> = HashSet::default();
        while !pods.is_empty() {
            for &id in &pods {
                let pod = &mut self.cluster.pods[id];
                (pod.bound_in, pod.spec.bound_at, pod.failed_in) = (None, None, self.stats.cycles);
                keys.insert(pod.spec.key.clone());
                pod.group.into_iter().for_each(|group| self.scheduling_queue.wake(group));
                self.cluster.set_status(id, PodStatus::Waiting);
            }
            pods = self.stranded_without(&pods);
        }
        if !keys.is_empty() {
            self.decisions
                .retain(|decision| !matches!(decision, Decision::Bind(binding) if keys.contains(&binding.pod)));
        }
    }

    /// The pods bound in this cycle that had a partner among these and no longer fit, with the gangs that need them.
    fn stranded_without(&mut self, gone: &[PodId]) -> Vec<PodId> {
        let cluster = &self.cluster;
        let selectors: HashSet<_> =
            gone.iter().flat_map(|&pod| cluster.selector_index.selectors_of(cluster.pods[pod].label_set)).collect();
        let lost_a_partner = |&pod: &PodId| {
            let affinity = cluster.shapes.constraint_set(cluster.pods[pod].shape).affinity;
            self.is_newly_bound(pod) && affinity.is_some_and(|selector| selectors.contains(&selector))
        };
        let mut stranded: Vec<PodId> = self.memos.followers.iter().copied().filter(lost_a_partner).collect();
        stranded.retain(|&pod| !self.still_fits(pod));

        let (cluster, mut seen) = (&self.cluster, HashSet::default());
        let mut mates = Vec::new();
        for group in stranded.iter().filter_map(|&pod| cluster.pods[pod].group).filter(|&group| seen.insert(group)) {
            let lost = stranded.iter().copied().filter(|&pod| cluster.pods[pod].group == Some(group));
            if cluster.groups[group].is_gang() && !can_spare(cluster, group, lost) {
                mates.extend(cluster.groups[group].pods.iter().copied().filter(|&pod| self.is_newly_bound(pod)));
            }
        }
        stranded.extend(mates);
        stranded
    }

    fn still_fits(&mut self, pod: PodId) -> bool {
        let (mark, node) = (self.cluster.mark(), self.cluster.pods[pod].status.node());
        self.cluster.set_status(pod, PodStatus::Lifted);
        let passes = Passes { holds: HoldPass::All, ..self.passes(pod) };
        let fits = node.is_some_and(|node| self.search.fits(&self.cluster, pod, passes, node));
        self.cluster.roll_back(mark);
        fits
    }
}
