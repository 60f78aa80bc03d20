//! What Berth remembers of its own decisions until the cluster shows them.
//!
//! A committed [`Txn`](super::Txn) has moved the pods. The `record_` functions then note why, and by when.

use std::time::Duration;

use foldhash::{HashMap, HashSet};

use super::{Cluster, Placement, PodStatus};
use crate::arena::{GroupId, IdSet, PodId, QueueId};
use crate::model::Time;

/// For how long a group counts as having been evicted lately.
const EVICTION_MEMORY: Duration = Duration::from_hours(1);

#[derive(Clone, Default)]
pub(super) struct Nominations {
    /// In the order made. Checking them in that order repeats the trial that found them.
    /// Each is with its leaf, as of the last cycle.
    pods: Vec<(PodId, Option<QueueId>)>,
    /// The nominated pod that each victim makes way for.
    victims: HashMap<PodId, PodId>,
    /// Waiting pods whose stored status names a node.
    stored: IdSet<PodId>,
}

impl Cluster {
    pub fn has_nominees(&self) -> bool {
        !self.nominations.pods.is_empty()
    }

    /// The pods that have room kept for them, in the order in which they got it.
    pub fn nominees(&self) -> Vec<(PodId, Placement)> {
        self.nominees_where(|_| true)
    }

    pub fn nominees_where(&self, include: impl Fn(PodId) -> bool) -> Vec<(PodId, Placement)> {
        self.nominations
            .pods
            .iter()
            .filter_map(|&(pod, _)| self.kept_room(pod))
            .filter(|&(pod, _)| include(pod))
            .collect()
    }

    /// The last `count` nominations in some leaves, in their order.
    pub fn last_nominees_in(&self, leaves: &IdSet<QueueId>, count: usize) -> Vec<(PodId, Placement)> {
        if leaves.is_empty() {
            return Vec::new();
        }
        let in_leaves = self.nominations.pods.iter().filter(|(_, leaf)| leaf.is_some_and(|leaf| leaves.contains(leaf)));
        let mut nominees: Vec<_> = in_leaves.rev().filter_map(|&(pod, _)| self.kept_room(pod)).take(count).collect();
        nominees.reverse();
        nominees
    }

    fn kept_room(&self, pod: PodId) -> Option<(PodId, Placement)> {
        let is_nominated = matches!(self.pods[pod].status, PodStatus::Nominated(_));
        if is_nominated { Some((pod, self.pods[pod].placement()?)) } else { None }
    }

    /// A nominated pod's group may have moved to another queue.
    pub fn refile_nominations(&mut self) {
        for position in 0..self.nominations.pods.len() {
            let (pod, _) = self.nominations.pods[position];
            self.nominations.pods[position] = (pod, self.queue_of(pod));
        }
    }

    /// The nominated pods that a victim has yet to make way for.
    pub fn nominees_awaiting_victims(&self) -> HashSet<PodId> {
        self.nominations.victims.values().copied().collect()
    }

    /// The pods that have arrived with a nomination since the last call, as they do after a restart.
    pub fn take_stored_nominations(&mut self) -> Vec<PodId> {
        let mut pods = self.nominations.stored.take();
        pods.retain(|&pod| self.pods[pod].status == PodStatus::Waiting && self.pods[pod].spec.nominated.is_some());
        pods
    }

    pub fn record_bind(&mut self, pod: PodId) {
        self.pods.set_reason(pod, None);
        let entry = &mut self.pods[pod];
        entry.assumed = true;
        entry.spec.bound_at = Some(self.now);
        entry.deadline = self.now;
    }

    /// For a bind or a nomination that was decided but never published. The pod may be tried again at once.
    pub fn record_unbind(&mut self, pod: PodId) {
        let entry = &mut self.pods[pod];
        entry.assumed = false;
        entry.deadline = self.now;
        entry.spec.bound_at = None;
    }

    pub fn record_nomination(&mut self, pod: PodId, lapses_at: Time) {
        self.pods[pod].deadline = lapses_at;
        self.nominations.pods.push((pod, self.queue_of(pod)));
    }

    /// Has these nominations checked last, since they were fitted in after all the others.
    pub fn move_nominations_last(&mut self, pods: &[PodId]) {
        if !pods.is_empty() {
            let last: HashSet<PodId> = pods.iter().copied().collect();
            self.nominations.pods.sort_by_key(|(pod, _)| last.contains(pod));
        }
    }

    /// Forgets the nominations of the pods that have been bound or made to wait again.
    pub fn record_ended_nominations(&mut self) {
        let is_nominated = |pod: PodId| matches!(self.pods[pod].status, PodStatus::Nominated(_));
        self.nominations.pods.retain(|&(pod, _)| is_nominated(pod));
        self.nominations.victims.retain(|_, nominee| is_nominated(*nominee));
    }

    /// The pod may be tried again at once.
    pub fn record_withdrawal(&mut self, pod: PodId) {
        self.pods[pod].deadline = self.now;
    }

    /// Returns when the victim is due to be gone.
    pub fn record_eviction(&mut self, victim: PodId, nominee: Option<PodId>) -> Time {
        let entry = &mut self.pods[victim];
        let grace_seconds = entry.member().map_or(0, |member| member.grace_seconds);
        entry.evicted = true;
        entry.deadline = self.now + Duration::from_secs(grace_seconds.into());
        self.budgets.spend(&self.selector_index, entry.label_set, entry.spec.key.name(), 1);
        if let Some(nominee) = nominee {
            self.nominations.victims.insert(victim, nominee);
        }
        entry.deadline
    }

    /// For a victim that stays after all.
    pub fn record_reprieve(&mut self, victim: PodId) {
        let entry = &mut self.pods[victim];
        entry.evicted = false;
        self.budgets.spend(&self.selector_index, entry.label_set, entry.spec.key.name(), -1);
        self.nominations.victims.remove(&victim);
    }

    /// For a victim that has made way.
    pub fn record_departure(&mut self, victim: PodId) {
        self.nominations.victims.remove(&victim);
    }

    /// Notes the groups of victims whose eviction has been published.
    pub fn remember_evictions(&mut self, victims: impl Iterator<Item = PodId>) {
        let mut groups = victims.filter_map(|victim| self.pods[victim].group).peekable();
        if groups.peek().is_some() {
            self.evicted_at.retain(|_, time| *time + EVICTION_MEMORY > self.now);
            self.evicted_at.extend(groups.map(|group| (self.groups[group].key.clone(), self.now)));
        }
    }

    pub fn was_evicted_lately(&self, group: GroupId) -> bool {
        !self.evicted_at.is_empty()
            && self.evicted_at.get(&self.groups[group].key).is_some_and(|&time| time + EVICTION_MEMORY > self.now)
    }

    /// Takes in that a bind did not happen.
    pub fn bind_failed(&mut self, pod: PodId, retry_at: Time) {
        let Some(node) = self.pods[pod].status.node() else { return };
        self.recharge_pod(pod, |entry| {
            entry.status = PodStatus::Waiting;
            entry.assigned = None;
            entry.assumed = false;
            entry.evicted = false;
            entry.deadline = retry_at;
            entry.spec.bound_at = None;
        });
        self.review_claims_of(pod);
        self.nominations.victims.remove(&pod);
        self.follow_status(pod, PodStatus::Waiting, self.pods[pod].spec.nominated.is_some());
        self.nodes.drop_if_unused(node);
    }

    /// Takes in that a victim could not be deleted. Returns whether it counts as running again.
    pub fn eviction_failed(&mut self, pod: PodId) -> bool {
        let entry = &mut self.pods[pod];
        let was_evicted = std::mem::take(&mut entry.evicted);
        let PodStatus::Terminating(node) = entry.status else { return false };
        if !was_evicted || entry.spec.deleted_by.is_some() {
            return false;
        }
        self.record_reprieve(pod);
        self.recharge_pod(pod, |entry| entry.status = PodStatus::Placed(node));
        true
    }

    /// Takes every bind in flight to have succeeded, as a plan does. Returns the declared groups of those pods.
    pub fn confirm_binds(&mut self) -> IdSet<GroupId> {
        let mut groups = IdSet::default();
        for pod in self.pods.entries_mut().filter(|pod| pod.is_assumed()) {
            pod.assumed = false;
            if let Some(group) = pod.group.filter(|&group| !self.groups[group].is_implied()) {
                groups.set(group, true);
            }
        }
        groups
    }

    /// Keeps the nominations in step with a watch event, which has left the pod with `status`.
    pub(super) fn follow_status(&mut self, pod: PodId, status: PodStatus, names_a_node: bool) {
        let nominations = &mut self.nominations;
        nominations.stored.set(pod, status == PodStatus::Waiting && names_a_node);
        if status == PodStatus::Ended {
            nominations.victims.remove(&pod);
        }
        if !matches!(status, PodStatus::Nominated(_))
            && let Some(position) = nominations.pods.iter().position(|&(nominee, _)| nominee == pod)
        {
            nominations.pods.remove(position);
            nominations.victims.retain(|_, nominee| *nominee != pod);
        }
    }
}
