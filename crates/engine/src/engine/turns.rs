//! The allocation: groups take turns, and the order is worked out again after each.

use std::ops::Range;

use super::cycle::{Cycle, REVIEW_DELAY};
use crate::actions::allocate::{self, Refused};
use crate::actions::{nominations, preempt, take_over, terminating};
use crate::amounts::Resource;
use crate::arena::{GroupId, PodId, QueueId};
use crate::cluster::PodStatus;
use crate::model::{BestEffort, Sharing};
use crate::place::Unit;
use crate::preempt::reclaim_delay_end;
use crate::queue::job_order::{JobOrder, SortKey};
use crate::queue::{readiness, shares};

/// The passes over the waiting work, in order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    /// Gangs with some of their minimum bound, whatever their queues' shares.
    HalfBound,
    WithinShare,
    Borrow,
    /// Pods that request nothing.
    Backfill,
}

/// A group that takes part in the allocation.
struct Entrant {
    group: GroupId,
    /// Its waiting pods, in a list that all groups share.
    pods: Range<usize>,
    /// The first of them that has yet to be offered in this pass.
    next: usize,
}

impl Cycle<'_> {
    pub(super) fn take_turns(&mut self, groups: &[GroupId]) {
        let (mut entrants, pods) = self.line_up(groups);
        let binds_before = self.draft.count_binds();
        for entrant in &mut entrants {
            if self.cluster.groups[entrant.group].is_half_bound() {
                self.take_turn(entrant, &pods, Pass::HalfBound);
            }
        }
        if matches!(self.cluster.policy.sharing, Sharing::Weighted | Sharing::Deserved { .. }) {
            self.run_pass(&mut entrants, &pods, Pass::WithinShare);
        }
        self.run_pass(&mut entrants, &pods, Pass::Borrow);
        if self.cluster.policy.best_effort == BestEffort::Last {
            self.run_pass(&mut entrants, &pods, Pass::Backfill);
        }
        self.bring_back_terminating();
        if self.draft.count_binds() > binds_before {
            self.scheduling_queue.review_at(self.cluster.now + REVIEW_DELAY);
        }
    }

    fn line_up(&mut self, groups: &[GroupId]) -> (Vec<Entrant>, Vec<PodId>) {
        let cluster = &*self.cluster;
        let mut entrants = Vec::with_capacity(groups.len());
        let mut pods = Vec::new();
        for &group in groups {
            if cluster.groups[group].counts.waiting == 0 || !readiness::may_take_turns(cluster, group) {
                continue;
            }
            let start = pods.len();
            readiness::line_up(cluster, group, &mut pods, |pod| {
                let backoff_end = cluster.pods[pod].deadline();
                if backoff_end > cluster.now {
                    self.scheduling_queue.wake_all_at(backoff_end);
                }
                backoff_end <= cluster.now
            });
            entrants.push(Entrant { group, pods: start..pods.len(), next: start });
        }
        (entrants, pods)
    }

    fn run_pass(&mut self, entrants: &mut Vec<Entrant>, pods: &[PodId], pass: Pass) {
        entrants.retain_mut(|entrant| {
            entrant.next = entrant.pods.start;
            self.upcoming(entrant, pods).is_some()
        });
        if entrants.is_empty() {
            return;
        }
        let sort_keys = (0..).zip(entrants.iter_mut()).filter_map(|(number, each)| self.sort_key(each, number, pods));
        let mut job_order = JobOrder::new(self.cluster, sort_keys);
        while let Some((leaf, SortKey { number, .. })) = job_order.take(self.cluster) {
            let entrant = &mut entrants[number as usize];
            let room_changes_before = self.draft.room_changes.len();
            let has_started = self.take_turn(entrant, pods, pass);
            let next_turn = if has_started { self.sort_key(entrant, number, pods) } else { None };
            let changed_other_queues = self.draft.room_changes.len() > room_changes_before;
            job_order.resume(self.cluster, leaf, next_turn.map(|(_, sort_key)| sort_key), changed_other_queues);
        }
    }

    fn sort_key(&self, entrant: &mut Entrant, number: u32, pods: &[PodId]) -> Option<(QueueId, SortKey)> {
        let priority = self.cluster.priority(self.upcoming(entrant, pods)?);
        let queue = self.cluster.groups[entrant.group].queue?;
        Some((queue, SortKey::new(self.cluster, entrant.group, number, priority)))
    }

    /// Moves on to the group's next pod that has neither been placed nor failed in this cycle.
    fn upcoming(&self, entrant: &mut Entrant, pods: &[PodId]) -> Option<PodId> {
        while entrant.next < entrant.pods.end {
            let pod = pods[entrant.next];
            if self.cluster.pods[pod].status() == PodStatus::Waiting && !self.failed.contains(pod) {
                return Some(pod);
            }
            entrant.next += 1;
        }
        None
    }

    /// A group's minimum, or one more pod. Returns whether it got that.
    fn take_turn(&mut self, entrant: &mut Entrant, pods: &[PodId], pass: Pass) -> bool {
        self.stats.turns += 1;
        let group = &self.cluster.groups[entrant.group];
        if group.is_gang() && !group.is_ready() {
            // With room kept for its minimum, it has only to wait for that.
            let members = &pods[entrant.pods.clone()];
            return group.counts.nominated == 0 && self.offer(&Unit::new(self.cluster, entrant.group, members), pass);
        }
        while let Some(pod) = self.upcoming(entrant, pods) {
            entrant.next += 1;
            if self.offer(&Unit::new(self.cluster, entrant.group, &[pod]), pass) {
                return true;
            }
        }
        false
    }

    fn offer(&mut self, unit: &Unit, pass: Pass) -> bool {
        let asks_nothing = unit.need.iter().all(|(resource, _)| resource == Resource::PODS);
        let is_its_pass = match pass {
            Pass::WithinShare | Pass::Borrow if asks_nothing => self.cluster.policy.best_effort == BestEffort::InTurn,
            Pass::WithinShare => shares::is_within_share(self.cluster, unit.queue, &unit.need),
            Pass::HalfBound | Pass::Borrow | Pass::Backfill => true,
        };
        if !is_its_pass {
            return false;
        }
        let has_started = self.start(unit);
        if !has_started {
            for &pod in unit.pods {
                self.failed.set(pod, true);
            }
        }
        has_started
    }

    /// Tries each way for a unit to get room, the least harmful first.
    fn start(&mut self, unit: &Unit) -> bool {
        if self.commit(|planner, txn| take_over::take_over(planner, txn, unit)) {
            self.set_terminating_aside();
            return true;
        }
        if self.may_fit_now(unit) {
            match self.try_commit(|planner, txn| allocate::allocate(planner, txn, unit)) {
                Ok(()) => return true,
                Err(Refused::ForNominee) => return false,
                Err(Refused::NoRoom) => {}
            }
        }
        let yielding = nominations::yielding_to(self.cluster, unit);
        if !yielding.is_empty() {
            self.bring_back_terminating();
            if self.commit(|planner, txn| allocate::displace(planner, txn, unit, &yielding)) {
                return true;
            }
        }
        if self.commit(|planner, txn| preempt::preempt(planner, txn, unit, &yielding)) {
            self.set_terminating_aside();
            return true;
        }
        if let Some(end) = reclaim_delay_end(self.cluster, unit) {
            self.scheduling_queue.wake_all_at(end);
        }
        self.reserve_for(unit);
        false
    }

    /// False if the unit surely cannot be bound now. Otherwise the terminating pods are back in place.
    fn may_fit_now(&mut self, unit: &Unit) -> bool {
        if self.set_aside.is_empty() {
            return true;
        }
        let may_fit = terminating::may_fit_beside(self.planner, &mut self.cluster.transaction(), unit, &self.set_aside);
        if may_fit {
            self.bring_back_terminating();
        }
        may_fit
    }
}
