//! Takes back what a draft has decided: binds and nominations that lose their room, and evictions that buy nothing.

use foldhash::HashSet;

use super::cycle::Cycle;
use crate::actions::reprieve::{self, Reprieve};
use crate::actions::unbind;
use crate::arena::PodId;
use crate::cluster::{Placement, PodStatus};

impl Cycle<'_> {
    /// Makes pods that this draft has started wait again, with all that stood or fell with them.
    ///
    /// The victims that went for them stay after all, so whatever has taken the room of those waits again too.
    pub(super) fn take_back(&mut self, mut pods: Vec<PodId>) {
        let mut taken_back: HashSet<PodId> = HashSet::default();
        loop {
            pods.retain(|&pod| taken_back.insert(pod));
            if pods.is_empty() {
                break;
            }
            self.make_wait(&pods);
            let mut next = unbind::rest_of_gangs(self.cluster, &pods, |pod| self.draft.has_started(self.cluster, pod));
            next.extend(self.stranded_without(&pods));
            next.extend(self.revoke_evictions_for(&pods));
            pods = next;
        }
        self.draft.take_back(&taken_back);
        self.cluster.record_ended_nominations();
        self.planner.forget_cluster();
        self.scheduling_queue.wake_all();
    }

    /// Whether a pod that this draft has started would have to wait again if these lost their room.
    pub(super) fn would_overturn(&mut self, losers: &[PodId]) -> bool {
        if losers.iter().any(|&pod| self.draft.has_started(self.cluster, pod)) {
            return true;
        }
        if self.draft.followers.is_empty() {
            return false;
        }
        let mut trial = self.cluster.transaction();
        trial.lift_all(losers.iter().copied());
        !unbind::stranded_without(&mut trial, losers, &self.draft.followers).is_empty()
    }

    /// Returns whether some pods that were barred from evicting may try again.
    pub fn lift_bars(&mut self) -> bool {
        let draft_size = self.draft.size();
        let are_lifted = self.draft.stalemates.lift_bars(draft_size);
        if are_lifted {
            self.scheduling_queue.wake_all();
        }
        are_lifted
    }

    pub(super) fn stranded_without(&mut self, gone: &[PodId]) -> Vec<PodId> {
        unbind::stranded_without(&mut self.cluster.transaction(), gone, &self.draft.followers)
    }

    fn make_wait(&mut self, pods: &[PodId]) {
        let mut txn = self.cluster.transaction();
        for &pod in pods {
            let node = txn.pods[pod].status().node();
            txn.unplace(pod);
            if let Some(node) = node {
                self.set_aside.note_freed_room(&txn, node);
            }
        }
        txn.commit();
        for &pod in pods {
            self.cluster.record_unbind(pod);
            self.failed.set(pod, true);
            self.disturbed.extend(self.cluster.queue_of(pod));
            self.wake_group_of(pod);
        }
    }

    /// Returns the pods that had taken the victims' room.
    fn revoke_evictions_for(&mut self, preemptors: &[PodId]) -> Vec<PodId> {
        let victims = self.draft.victims_of(preemptors);
        let mut txn = self.cluster.transaction();
        self.set_aside.bring_back_only(&mut txn, &victims);
        txn.commit();
        let victims: Vec<_> =
            victims.into_iter().filter_map(|pod| Some((pod, self.cluster.pods[pod].former_placement()?))).collect();
        if victims.is_empty() {
            return Vec::new();
        }
        let displaced = reprieve::displaced_by(&mut self.cluster.transaction(), &victims, &self.draft.started);
        self.spare(victims);
        displaced
    }

    /// Puts back each victim of the draft that all of its pods can do without.
    pub fn spare_needless_victims(&mut self) {
        let Some(victims) = self.draft.victims_to_review() else { return };
        let Reprieve { spared, moved } =
            reprieve::needless(self.planner, &mut self.cluster.transaction(), victims, &self.draft.started);
        let mut txn = self.cluster.transaction();
        for (pod, placement) in moved {
            match txn.pods[pod].status() {
                PodStatus::Nominated(_) => txn.nominate(pod, placement),
                _ => txn.place(pod, placement),
            }
        }
        txn.commit();
        if !spared.is_empty() {
            self.spare(spared);
            self.planner.forget_cluster();
            self.scheduling_queue.wake_all();
        }
    }

    fn spare(&mut self, victims: Vec<(PodId, Placement)>) {
        let pods: HashSet<PodId> = victims.iter().map(|&(pod, _)| pod).collect();
        let mut txn = self.cluster.transaction();
        for (pod, placement) in victims {
            txn.place(pod, placement);
        }
        txn.commit();
        for &pod in &pods {
            self.cluster.record_reprieve(pod);
            self.disturbed.extend(self.cluster.queue_of(pod));
            self.wake_group_of(pod);
        }
        self.draft.spare(&pods);
    }

    /// In a plan, victims are gone at once. They are kept in the cluster, out of every account, in case they are spared.
    pub fn let_victims_go(&mut self) {
        let victims: Vec<PodId> = self.cluster.pods.terminating().collect();
        let mut txn = self.cluster.transaction();
        for &pod in &victims {
            txn.let_go(pod);
        }
        txn.commit();
        for pod in victims {
            self.cluster.record_departure(pod);
            self.wake_group_of(pod);
            self.scheduling_queue.wake_all();
        }
    }
}
