//! The steps of a cycle that promise room before any pod is placed: admission, and reservations for overdue groups.

use std::time::Duration;

use foldhash::HashSet;

use super::cycle::Cycle;
use crate::actions::reserve;
use crate::arena::{GroupId, PodId, QueueId};
use crate::cluster::{NodeReservation, Standstill};
use crate::place::{Attempt, Unit};
use crate::queue::admission::{self, Verdict};
use crate::queue::job_order::{JobOrder, SortKey};
use crate::queue::readiness;

/// How long an overdue group for which no nodes could be reserved waits before it looks again.
const RESERVATION_RETRY: Duration = Duration::from_mins(1);
/// Were a reservation that has ended made again at once, and found wanting again, the cycles would never end.
const RESERVATION_PAUSE: Duration = Duration::from_secs(1);

impl Cycle<'_> {
    pub(super) fn admit(&mut self, groups: &[GroupId]) {
        let mut applicants = Vec::new();
        let mut sort_keys = Vec::new();
        for &id in groups {
            let group = &self.cluster.groups[id];
            let Some(queue) = group.queue else { continue };
            if !group.admitted && readiness::fault(self.cluster, id).is_none() {
                let priority = group.priority().unwrap_or(0);
                sort_keys.push((queue, SortKey::new(self.cluster, id, applicants.len() as u32, priority)));
                applicants.push(id);
            } else if group.admitted && group.asks_for_a_promise() && group.oversized != Some(false) {
                self.review_size(id);
            }
        }
        if applicants.is_empty() {
            return;
        }
        // No group may be admitted into the quota that an overdue one waits for.
        self.reserve_for_overdue(groups);
        let mut job_order = JobOrder::new(self.cluster, sort_keys.into_iter());
        while let Some((leaf, sort_key)) = job_order.take(self.cluster) {
            self.apply_for_admission(applicants[sort_key.number as usize]);
            job_order.resume(self.cluster, leaf, None, &[]);
        }
    }

    /// A gang that no pod's end could start still waits, but stands in no other group's way.
    pub(super) fn review_standstill(&mut self, id: GroupId) {
        let group = &self.cluster.groups[id];
        let waits_as_a_gang = group.counts.waiting > 0 && group.queue.is_some() && group.is_forming();
        let standstill = if waits_as_a_gang { self.standstill_of(id) } else { None };
        if standstill != self.cluster.groups[id].standstill {
            self.cluster.set_standstill(id, standstill);
            self.scheduling_queue.open_quota();
        }
    }

    fn standstill_of(&mut self, id: GroupId) -> Option<Standstill> {
        let cluster = &*self.cluster;
        if readiness::lack_of_pods(cluster, id).is_some() {
            return Some(Standstill::TooFewPods);
        }
        let pods = cluster.groups[id].pods.iter().copied();
        let waiting: Vec<PodId> = pods.filter(|&pod| cluster.pods[pod].can_be_tried()).collect();
        let unit = Unit::new(cluster, id, &waiting);
        (!self.planner.placer.could_hold_on_empty_nodes(cluster, &unit)).then_some(Standstill::TooFewNodes)
    }

    /// The cluster may have grown since a group was admitted, and after a restart it is not known how it was.
    fn review_size(&mut self, group: GroupId) {
        let is_oversized = admission::is_oversized(self.cluster, group);
        if self.cluster.groups[group].oversized == Some(true) && !is_oversized {
            self.scheduling_queue.open_quota();
        }
        self.cluster.set_oversized(group, is_oversized);
    }

    fn apply_for_admission(&mut self, id: GroupId) {
        if self.cluster.groups[id].is_hopeless() {
            return;
        }
        let is_oversized = match admission::judge(self.cluster, id) {
            Verdict::Admit => false,
            Verdict::AdmitOversized => true,
            Verdict::OverCapability(_) | Verdict::Refuse(_) => return,
        };
        self.cluster.set_admitted(id, true);
        self.cluster.set_oversized(id, is_oversized);
        let group = &self.cluster.groups[id];
        self.cluster.namespace_quotas.count(&group.key.key, group.spec.as_ref().map(|spec| &spec.quota_request));
        while let Some(lower) = admission::next_to_yield(self.cluster, id) {
            self.cluster.set_admitted(lower, false);
            self.scheduling_queue.wake(lower);
        }
    }

    /// Ends the reservations that have lapsed or lost their point.
    pub(super) fn review_reservations(&mut self) {
        for reservation in self.cluster.reservations().to_vec() {
            let has_lapsed = reservation.lapses_at.is_some_and(|time| time <= self.cluster.now);
            if has_lapsed || !self.renew(&reservation) {
                let pause = if has_lapsed { self.cluster.options.hold_time } else { RESERVATION_PAUSE };
                self.cluster.groups[reservation.group].no_reservation_before = self.cluster.now + pause;
                self.release_reservation(reservation.group);
                self.scheduling_queue.wake(reservation.group);
            }
        }
    }

    /// Returns whether the reservation is still of use.
    fn renew(&mut self, reservation: &NodeReservation) -> bool {
        let pods = reserve::next_turn(self.cluster, reservation.group, Some(&reservation.pod));
        let unit = Unit::new(self.cluster, reservation.group, &pods);
        if unit.queue != reservation.queue || !self.deserves_reservation(&unit) {
            return false;
        }
        let Some(renewed) = reserve::renew(self.planner, &mut self.cluster.transaction(), &unit, reservation) else {
            return false;
        };
        // Nodes may have been given up, or may be lent for longer.
        if renewed.held != reservation.held && (renewed.held.start.is_some() || reservation.held.start.is_some()) {
            for &node in reservation.held.nodes.iter().chain(&renewed.held.nodes) {
                self.scheduling_queue.open_node(node);
            }
            self.scheduling_queue.open_quota();
        }
        self.put_reservation(renewed);
        true
    }

    /// It is looked at again when it lapses, or when it should have started.
    fn put_reservation(&mut self, reservation: NodeReservation) {
        if let Some(time) = reservation.lapses_at.or(reservation.held.start) {
            self.scheduling_queue.wake_at(reservation.group, time);
        }
        self.cluster.reserve(reservation);
    }

    /// Makes a reservation for each queue's oldest overdue group, unless that can start now.
    pub(super) fn reserve_for_overdue(&mut self, groups: &[GroupId]) {
        let mut served: HashSet<QueueId> = self.cluster.reservations().iter().map(|each| each.queue).collect();
        for &group in groups {
            let entry = &self.cluster.groups[group];
            let Some(queue) = entry.queue else { continue };
            if self.cluster.overdue_after(group).is_none() || served.contains(&queue) {
                continue;
            }
            let lacks_room =
                entry.admitted || matches!(admission::judge(self.cluster, group), Verdict::OverCapability(_));
            if lacks_room && self.reserve_for_next_turn(group) {
                served.insert(queue);
            }
        }
    }

    /// Returns whether the group is overdue, and can either start now or has been given a reservation.
    fn reserve_for_next_turn(&mut self, group: GroupId) -> bool {
        let pods = reserve::next_turn(self.cluster, group, None);
        let unit = Unit::new(self.cluster, group, &pods);
        if !self.deserves_reservation(&unit) {
            return false;
        }
        let can_start = self.cluster.groups[group].admitted
            && self.planner.placer.would_fit(&mut self.cluster.transaction(), &unit, &Attempt::default());
        can_start || self.reserve_for(&unit)
    }

    fn deserves_reservation(&mut self, unit: &Unit) -> bool {
        let Some(overdue_at) = reserve::overdue_at(self.cluster, unit) else { return false };
        if overdue_at > self.cluster.now {
            self.scheduling_queue.wake_at(unit.group, overdue_at);
            return false;
        }
        reserve::is_within_limits_alone(self.cluster, unit)
    }

    /// Reserves for a unit that cannot start, if it is overdue and its queue has no reservation.
    pub(super) fn reserve_for(&mut self, unit: &Unit) -> bool {
        let is_queue_served = self.cluster.reservations().iter().any(|reservation| reservation.queue == unit.queue);
        if is_queue_served || !self.deserves_reservation(unit) {
            return false;
        }
        let Some(reservation) = reserve::reserve(self.planner, &mut self.cluster.transaction(), unit) else {
            let retry_at = self.cluster.now + RESERVATION_RETRY;
            self.cluster.groups[unit.group].no_reservation_before = retry_at;
            self.scheduling_queue.wake_at(unit.group, retry_at);
            return false;
        };
        self.put_reservation(reservation);
        true
    }

    pub(super) fn release_reservation(&mut self, group: GroupId) {
        let Some(reservation) = self.cluster.release_reservation(group) else { return };
        for node in reservation.held.nodes {
            self.scheduling_queue.open_node(node);
        }
        self.scheduling_queue.open_quota();
        // The oldest may be due the next reservation, so nobody younger gets a turn before the next cycle has seen to that.
        self.is_cut_short |= self.scheduling_queue.wake_oldest(reservation.queue);
    }
}
