//! The allocation: groups take turns, and the order is worked out again after each.

use std::ops::Range;

use super::cycle::{Cycle, REVIEW_DELAY};
use super::overtaking::BeyondShare;
use crate::actions::allocate::{self, Refused};
use crate::actions::{Plan, nominations, preempt, take_over, terminating};
use crate::amounts::Resource;
use crate::arena::{GroupId, PodId, QueueId};
use crate::cluster::PodStatus;
use crate::model::{BestEffort, Sharing};
use crate::place::Unit;
use crate::preempt::reclaim_delay_end;
use crate::queue::job_order::{JobOrder, SortKey};
use crate::queue::{admission, readiness, shares};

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
            // Work that was kept behind a higher priority gets another turn, since that may no longer fit.
            loop {
                let before = (self.draft.count_binds(), self.draft.room_version);
                self.beyond_share = BeyondShare::default();
                self.run_pass(&mut entrants, &pods, Pass::WithinShare);
                if !self.beyond_share.has_deferred || (self.draft.count_binds(), self.draft.room_version) == before {
                    break;
                }
            }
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
            let room_version = self.draft.room_version;
            let has_started = self.take_turn(entrant, pods, pass);
            let next_turn = if has_started { self.sort_key(entrant, number, pods) } else { None };
            let changed_other_queues = self.draft.room_version != room_version;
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
        if admission::is_behind_oversized_group(self.cluster, group) {
            return false;
        }
        if group.is_forming() {
            if group.counts.nominated > 0 {
                return false;
            }
            let members: Vec<PodId> = pods[entrant.pods.clone()]
                .iter()
                .copied()
                .filter(|&pod| self.cluster.pods[pod].can_be_tried())
                .collect();
            return self.offer(&Unit::new(self.cluster, entrant.group, &members), pass);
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
            Pass::WithinShare => self.goes_within_share(unit),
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

    fn goes_within_share(&mut self, unit: &Unit) -> bool {
        if !shares::is_within_share(self.cluster, unit.queue, &unit.need) {
            self.beyond_share.note(self.cluster, unit);
            return false;
        }
        !self.beyond_share.defers(self.planner, &mut self.cluster.transaction(), unit)
    }

    /// Tries each way for a unit to get room, the least harmful first.
    fn start(&mut self, unit: &Unit) -> bool {
        if self.commit(|planner, txn| take_over::take_over(planner, txn, unit)) {
            self.set_terminating_aside();
            return true;
        }
        let group = &self.cluster.groups[unit.group];
        // No pod is bound before its gang's minimum is.
        let may_bind = unit.is_gang || group.is_ready() || !group.is_gang();
        if !may_bind {
            if self.commit(|planner, txn| preempt::nominate_in_free_room(planner, txn, unit)) {
                return true;
            }
        } else if self.may_fit_now(unit) {
            match self.try_commit(|planner, txn| allocate::allocate(planner, txn, unit)) {
                Ok(()) => return true,
                Err(Refused::ForNominee) => return false,
                Err(Refused::NoRoom) => {}
            }
        }
        if let Some(plan) = self.plan_to_take_room(unit, may_bind) {
            return self.take_room(unit, plan);
        }
        if let Some(end) = reclaim_delay_end(self.cluster, unit) {
            self.scheduling_queue.wake_all_at(end);
        }
        self.reserve_for(unit);
        false
    }

    /// From the nominations that yield to the unit, or else by eviction.
    fn plan_to_take_room(&mut self, unit: &Unit, may_bind: bool) -> Option<Plan> {
        if !self.draft.stalemates.may_evict(unit.pods) {
            return None;
        }
        let yielding = nominations::yielding_to(self.cluster, unit);
        if may_bind && !yielding.is_empty() {
            self.bring_back_terminating();
            if let Some(plan) = allocate::displace(self.planner, &mut self.cluster.transaction(), unit, &yielding) {
                return Some(plan);
            }
        }
        preempt::preempt(self.planner, &mut self.cluster.transaction(), unit, &yielding)
    }

    /// If the plan takes room that this draft has evicted for, those evictions would buy their preemptors nothing, and
    /// this unit may have no right to them. So they are revoked, and the unit tries again by its own rights.
    fn take_room(&mut self, unit: &Unit, plan: Plan) -> bool {
        let victims = plan.victims.iter().map(|victim| victim.pod);
        let losers: Vec<PodId> = plan.withdrawn.iter().copied().chain(victims).collect();
        let overturns = self.would_overturn(&losers);
        if overturns && !self.draft.stalemates.may_overturn(unit.group, self.stats.cycles) {
            return false;
        }
        let preemptors: Vec<PodId> = losers.into_iter().filter(|&pod| self.draft.has_evicted_for(pod)).collect();
        if preemptors.is_empty() {
            let nominates = !plan.nominations.is_empty();
            self.commit(|_, _| Some(plan));
            if nominates {
                self.set_terminating_aside();
            }
        } else {
            self.take_back(preemptors.clone());
            // Pods of the unit's own gang may have gone back with them.
            if self.cluster.groups[unit.group].is_forming() != unit.is_gang || !self.start(unit) {
                let draft_size = self.draft.size();
                self.draft.stalemates.bar(preemptors, draft_size);
                return false;
            }
        }
        if overturns {
            self.draft.stalemates.note_overturn(unit.group, self.stats.cycles);
        }
        true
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
