//! Nodes and quota that are left to drain for an overdue pod or gang.

use std::time::Duration;

use foldhash::HashMap;

use super::Cluster;
use crate::amounts::Amounts;
use crate::arena::{GroupId, NodeId, QueueId};
use crate::model::{Key, Time};

#[derive(Clone)]
pub struct NodeReservation {
    pub group: GroupId,
    /// The pod that it is for, unless that is the group's whole minimum.
    pub pod: Key,
    pub queue: QueueId,
    pub priority: i32,
    /// What it keeps of its queues' limits.
    pub need: Amounts,
    pub held: HeldNodes,
    /// When its nodes were last chosen from the whole cluster.
    pub chosen_at: Time,
    /// `None` while its start is known.
    pub lapses_at: Option<Time>,
}

impl NodeReservation {
    pub fn can_lend_until(&self, end: Time) -> bool {
        self.held.start.is_some_and(|start| end <= start)
    }
}

#[derive(Clone, Default, PartialEq)]
pub struct HeldNodes {
    /// Empty while only quota is short.
    pub nodes: Vec<NodeId>,
    /// When the nodes and the quota will be free at the latest, if pods' time limits say.
    pub start: Option<Time>,
    /// What the holder will then need of each node. Empty if more than amounts could keep it off them.
    pub needs: HashMap<NodeId, Amounts>,
}

impl Cluster {
    /// At most one for each queue, oldest first.
    pub fn reservations(&self) -> &[NodeReservation] {
        &self.reservations
    }

    pub fn reservation_of(&self, group: GroupId) -> Option<&NodeReservation> {
        self.reservations.iter().find(|reservation| reservation.group == group)
    }

    /// How long a group waits before room may be reserved for it.
    #[inline]
    pub fn overdue_after(&self, group: GroupId) -> Option<Duration> {
        self.groups[group].sla_wait.or(self.policy.reserve_after)
    }

    /// A group's new reservation takes the place of its last.
    pub fn reserve(&mut self, reservation: NodeReservation) {
        let position = self.reservations.iter().position(|each| each.group == reservation.group);
        if position.is_none_or(|position| self.reservations[position].held != reservation.held) {
            let released = position.map(|position| self.reservations[position].held.nodes.clone());
            self.mark_reserved(&released.unwrap_or_default(), None);
            self.mark_reserved(&reservation.held.nodes, Some(reservation.group));
        }
        match position {
            Some(position) => self.reservations[position] = reservation,
            None => self.reservations.push(reservation),
        }
    }

    /// Whether a reserved node would have room for both the holder and this, once the pods have ended that must by then.
    pub fn has_spare_room(&self, node: NodeId, holder: GroupId, need: &Amounts) -> bool {
        let Some(HeldNodes { start, needs, .. }) = self.reservation_of(holder).map(|each| &each.held) else {
            return true;
        };
        let Some((start, held)) = start.zip(needs.get(&node)) else { return false };
        let mut both = held.clone();
        both.add_all(need);
        self.time_of_room(node, &both).is_some_and(|time| time <= start.max(self.now))
    }

    /// Returns the group's reservation, if it had one.
    pub fn release_reservation(&mut self, group: GroupId) -> Option<NodeReservation> {
        let position = self.reservations.iter().position(|each| each.group == group)?;
        let reservation = self.reservations.remove(position);
        self.mark_reserved(&reservation.held.nodes, None);
        Some(reservation)
    }

    /// The next cycle finds out whether the rest of the reservation is enough.
    pub(super) fn drop_from_reservations(&mut self, node: NodeId) {
        if self.nodes[node].reserved_for.take().is_some() {
            for reservation in &mut self.reservations {
                reservation.held.nodes.retain(|&each| each != node);
                reservation.held.needs.remove(&node);
            }
        }
    }

    fn mark_reserved(&mut self, nodes: &[NodeId], group: Option<GroupId>) {
        for &node in nodes {
            self.nodes[node].reserved_for = group;
            self.nodes.note_change(node);
        }
    }
}
