//! One unit's turn: the ways in which it can get room, the least harmful first.

use super::cycle::Cycle;
use crate::actions::allocate::{self, Refused};
use crate::actions::{Plan, nominations, preempt, take_over};
use crate::arena::PodId;
use crate::cluster::Placement;
use crate::place::Unit;
use crate::preempt::reclaim_delay_end;

/// Each nomination that is asked to yield is taken off its node and fitted in again. So a unit first asks only the
/// latest few, and all of them only if it cannot start otherwise.
const FIRST_YIELDING_PER_POD: usize = 32;

impl Cycle<'_> {
    /// Returns whether the unit was bound or nominated.
    pub(super) fn start(&mut self, unit: &Unit) -> bool {
        if self.commit(|planner, txn| take_over::take_over(planner, txn, unit)) {
            self.set_terminating_aside();
            return true;
        }
        let may_bind = unit.may_be_bound(self.cluster);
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
            let plan = self.plan_sparing_reclaimers(unit, may_bind, &plan).unwrap_or(plan);
            return self.take_room(unit, plan);
        }
        if let Some(end) = reclaim_delay_end(self.cluster, unit) {
            self.scheduling_queue.wake_at(unit.group, end);
        }
        self.reserve_for(unit);
        false
    }

    /// From the nominations that yield to the unit, or else by eviction.
    fn plan_to_take_room(&mut self, unit: &Unit, may_bind: bool) -> Option<Plan> {
        if !self.draft.stalemates.may_evict(unit.pods) || !preempt::is_worth_trying(self.planner, self.cluster, unit) {
            return None;
        }
        let count = FIRST_YIELDING_PER_POD * unit.first_choice.len();
        let latest = nominations::yielding_among_last(self.cluster, unit, count);
        let plan = self.plan_beside(unit, may_bind, &latest.nominees);
        if plan.is_some() || !latest.is_partial {
            return plan;
        }
        self.planner.forget_failures();
        self.plan_beside(unit, may_bind, &nominations::yielding_to(self.cluster, unit))
    }

    /// A queue may be within its share only because this draft has reclaimed from it. To take that very room back would
    /// revoke the reclaim, and with it the right to take it. So this looks for other victims.
    fn plan_sparing_reclaimers(&mut self, unit: &Unit, may_bind: bool, plan: &Plan) -> Option<Plan> {
        let is_in_its_queue = |pod: PodId| self.cluster.queue_of(pod) == Some(unit.queue);
        let reclaimed_from_its_queue =
            |&pod: &PodId| !is_in_its_queue(pod) && self.draft.victims_of(&[pod]).into_iter().any(is_in_its_queue);
        let reclaimers: Vec<PodId> = plan.losers().filter(reclaimed_from_its_queue).collect();
        if reclaimers.is_empty() {
            return None;
        }
        let mut yielding = nominations::yielding_to(self.cluster, unit);
        yielding.retain(|(pod, _)| !reclaimers.contains(pod));
        self.planner.off_limits = reclaimers;
        let other_plan = self.plan_beside(unit, may_bind, &yielding);
        self.planner.off_limits.clear();
        self.planner.forget_failures();
        other_plan
    }

    fn plan_beside(&mut self, unit: &Unit, may_bind: bool, yielding: &[(PodId, Placement)]) -> Option<Plan> {
        if may_bind && !yielding.is_empty() && self.set_aside.may_fit_in_place_of(self.cluster, unit, yielding) {
            self.bring_back_terminating();
            if let Some(plan) = allocate::displace(self.planner, &mut self.cluster.transaction(), unit, yielding) {
                return Some(plan);
            }
        }
        self.set_terminating_aside();
        preempt::preempt(self.planner, &mut self.cluster.transaction(), unit, yielding)
    }

    /// If the plan takes room that this draft has evicted for, those evictions would buy their preemptors nothing, and
    /// this unit may have no right to them. So they are revoked, and the unit tries again by its own rights.
    fn take_room(&mut self, unit: &Unit, plan: Plan) -> bool {
        let losers: Vec<PodId> = plan.losers().collect();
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
            if self.cluster.forming_around(unit.pods[0]) != unit.gang || !self.start(unit) {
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
        let may_fit = self.set_aside.may_fit_beside(self.planner, &mut self.cluster.transaction(), unit);
        if may_fit {
            self.bring_back_terminating();
        }
        may_fit
    }
}
