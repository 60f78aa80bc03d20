//! Carries out evictions. A victim that was placed in this very cycle is simply not bound.

use std::time::Duration;

use foldhash::HashSet;

use super::bundle::can_spare;
use crate::Engine;
use crate::arena::PodId;
use crate::filter::{HoldPass, Passes};
use crate::model::Key;
use crate::report::{Decision, Eviction};
use crate::state::Stand;

impl Engine {
    /// Returns the victims that are now terminating.
    pub(crate) fn evict(&mut self, victims: impl IntoIterator<Item = (PodId, Eviction)>) -> Vec<PodId> {
        let (mut leaving, mut unbound) = (Vec::new(), Vec::new());
        for (id, eviction) in victims {
            let Stand::Placed(node) = self.state.pods[id].stand else { continue };
            self.state.pods[id].group.into_iter().for_each(|group| self.attention.wake(group));
            self.attention.wake_all();
            if self.is_newly_bound(id) {
                unbound.push(id);
                continue;
            }
            let pod = &mut self.state.pods[id];
            let grace = Duration::from_secs(pod.member().map_or(0, |member| member.grace_seconds).into());
            (pod.evicted, pod.until) = (true, self.now + grace);
            self.state.budgets.spend(&self.state.census, pod.cohort, eviction.pod.name(), 1);
            self.state.set_stand(id, Stand::Leaving(node));
            self.decisions.push(Decision::Evict(Box::new(eviction)));
            leaving.push(id);
        }
        self.unbind(unbound);
        leaving
    }

    fn is_newly_bound(&self, pod: PodId) -> bool {
        self.state.pods[pod].bound_in == Some(self.stats.cycles)
    }

    /// Takes back binds of this cycle, and then those whose required affinity relied on them.
    fn unbind(&mut self, mut pods: Vec<PodId>) {
        let mut keys: HashSet<Key> = HashSet::default();
        while !pods.is_empty() {
            for &id in &pods {
                let pod = &mut self.state.pods[id];
                (pod.bound_in, pod.spec.bound_at, pod.failed_in) = (None, None, self.stats.cycles);
                keys.insert(pod.spec.key.clone());
                pod.group.into_iter().for_each(|group| self.attention.wake(group));
                self.state.set_stand(id, Stand::Waiting);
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
        let state = &self.state;
        let selectors: HashSet<_> =
            gone.iter().flat_map(|&pod| state.census.selectors_of(state.pods[pod].cohort)).collect();
        let lost_a_partner = |&pod: &PodId| {
            let affinity = state.classes.profile(state.pods[pod].class).affinity;
            self.is_newly_bound(pod) && affinity.is_some_and(|selector| selectors.contains(&selector))
        };
        let mut stranded: Vec<PodId> = self.memos.followers.iter().copied().filter(lost_a_partner).collect();
        stranded.retain(|&pod| !self.still_fits(pod));

        let (state, mut seen) = (&self.state, HashSet::default());
        let mut mates = Vec::new();
        for group in stranded.iter().filter_map(|&pod| state.pods[pod].group).filter(|&group| seen.insert(group)) {
            let lost = stranded.iter().copied().filter(|&pod| state.pods[pod].group == Some(group));
            if state.groups[group].is_gang() && !can_spare(state, group, lost) {
                mates.extend(state.groups[group].pods.iter().copied().filter(|&pod| self.is_newly_bound(pod)));
            }
        }
        stranded.extend(mates);
        stranded
    }

    fn still_fits(&mut self, pod: PodId) -> bool {
        let (mark, node) = (self.state.mark(), self.state.pods[pod].stand.node());
        self.state.set_stand(pod, Stand::Away);
        let passes = Passes { holds: HoldPass::All, ..self.passes(pod) };
        let fits = node.is_some_and(|node| self.search.fits(&self.state, pod, passes, node));
        self.state.roll_back(mark);
        fits
    }
}
