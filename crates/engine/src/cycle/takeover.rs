//! A real pod takes the room of a placeholder that was reserved for it.

use foldhash::HashMap;

use super::{Placement, Unit};
use crate::Engine;
use crate::arena::{GroupId, PodId};
use crate::cluster::PodStatus;
use crate::preempt::Plan;
use crate::report::EvictionReason;

impl Engine {
    /// The group of placeholders that a group's pods wait for and take over, if it exists.
    pub(super) fn reservation(&self, group: GroupId) -> Option<GroupId> {
        self.cluster.groups.find(self.cluster.groups[group].spec.as_ref()?.placeholders.as_ref()?)
    }

    pub(super) fn take_over(&mut self, unit: &Unit) -> bool {
        let Some(reservation) =
            self.reservation(unit.group).filter(|&group| self.cluster.groups[group].counts.placed > 0)
        else {
            return false;
        };
        unit.pods.iter().for_each(|&pod| self.list_placeholders(pod, reservation));
        if unit.first_choice.iter().all(|&pod| self.next_placeholder(pod, reservation, 0).is_none()) {
            return false;
        }
        let mark = self.cluster.mark();
        self.lift_leaving();
        let mut taken = HashMap::default();
        let seated = self.fill(unit, &mut |engine, pod| {
            let placeholder = engine.swap_in(pod, reservation);
            taken.insert(pod, placeholder);
            placeholder.is_some() || (unit.is_gang && engine.seat(pod, PodStatus::Nominated))
        });
        let placements = seated.map(|pods| self.seats_of(&pods));
        self.cluster.roll_back(mark);
        let Some(placements) = placements else { return false };
        let swaps = placements.iter().filter_map(|&(pod, _)| Some((taken.remove(&pod)??, pod)));
        let victims = swaps.map(|(placeholder, pod)| {
            let message = format!("pod {} takes over its room", self.cluster.pods[pod].spec.key);
            (placeholder, self.eviction(placeholder, EvictionReason::TakenOver, Some(pod), message))
        });
        let victims = victims.collect();
        self.enact(unit.group, Plan { placements, victims, ..Plan::default() });
        true
    }

    /// Brings the list for a pod's role up to date. Not for use in a trial, whose placeholders may come back.
    fn list_placeholders(&mut self, pod: PodId, reservation: GroupId) {
        let (pods, role) = (&self.cluster.pods, self.cluster.pods[pod].role());
        let list = self.memos.placeholders.entry((reservation, role.into())).or_insert_with(|| {
            let all = self.cluster.groups[reservation].pods.iter().copied();
            let mut list: Vec<PodId> = all.filter(|&other| pods[other].role() == role).collect();
            list.sort_by_key(|&other| &pods[other].spec.key);
            list.into()
        });
        let is_spent = |&other: &PodId| {
            matches!(pods[other].status, PodStatus::Terminating(_) | PodStatus::Lifted | PodStatus::Ended)
        };
        while list.front().is_some_and(is_spent) {
            list.pop_front();
        }
    }

    /// The first bound placeholder of a pod's role that is at least as large as it is, from this place in the list on.
    fn next_placeholder(&self, pod: PodId, reservation: GroupId, from: usize) -> Option<(usize, Placement)> {
        let cluster = &self.cluster;
        let list = self.memos.placeholders.get(&(reservation, cluster.pods[pod].role().into()))?;
        list.iter().enumerate().skip(from).find_map(|(at, &other)| {
            let PodStatus::Placed(node) = cluster.pods[other].status else { return None };
            let suits = cluster.need(pod).iter().all(|(resource, amount)| amount <= cluster.need(other).get(resource));
            suits.then_some((at, (other, node)))
        })
    }

    /// In a trial, puts a pod on the node of one of its placeholders, or failing that anywhere, and returns the placeholder.
    fn swap_in(&mut self, pod: PodId, reservation: GroupId) -> Option<PodId> {
        let (mut from, mut first) = (0, None);
        while let Some((at, (placeholder, node))) = self.next_placeholder(pod, reservation, from) {
            if self.without(placeholder, |engine| engine.reseat(&[(pod, node)]).is_empty()) {
                return Some(placeholder);
            }
            (from, first) = (at + 1, first.or(Some(placeholder)));
        }
        first.filter(|&placeholder| self.without(placeholder, |engine| engine.seat(pod, PodStatus::Nominated)))
    }

    /// Takes a placeholder away, and leaves it so only if `seat` succeeds.
    fn without(&mut self, placeholder: PodId, seat: impl FnOnce(&mut Self) -> bool) -> bool {
        let mark = self.cluster.mark();
        self.cluster.set_status(placeholder, PodStatus::Lifted);
        let seated = seat(self);
        if !seated {
            self.cluster.roll_back(mark);
        }
        seated
    }
}
