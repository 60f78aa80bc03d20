//! Nodes and quota that are left to drain for an overdue pod or gang.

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
    /// None while only quota is short.
    pub nodes: Vec<NodeId>,
    pub lapses_at: Time,
}

impl Cluster {
    /// At most one for each queue, oldest first.
    pub fn reservations(&self) -> &[NodeReservation] {
        &self.reservations
    }

    pub fn reservation_of(&self, group: GroupId) -> Option<&NodeReservation> {
        self.reservations.iter().find(|reservation| reservation.group == group)
    }

    /// Adds nodes to a reservation that had only quota.
    pub fn add_reserved_nodes(&mut self, group: GroupId, nodes: Vec<NodeId>) {
        self.mark_reserved(&nodes, Some(group));
        if let Some(reservation) = self.reservations.iter_mut().find(|each| each.group == group) {
            reservation.nodes.extend(nodes);
        }
    }

    pub fn reserve(&mut self, reservation: NodeReservation) {
        self.mark_reserved(&reservation.nodes, Some(reservation.group));
        self.reservations.push(reservation);
    }

    /// Returns the group's reservation, if it had one.
    pub fn release_reservation(&mut self, group: GroupId) -> Option<NodeReservation> {
        let position = self.reservations.iter().position(|each| each.group == group)?;
        let reservation = self.reservations.remove(position);
        self.mark_reserved(&reservation.nodes, None);
        Some(reservation)
    }

    /// The next cycle finds out whether the rest of the reservation is enough.
    pub(super) fn drop_from_reservations(&mut self, node: NodeId) {
        if self.nodes[node].reserved_for.take().is_some() {
            for reservation in &mut self.reservations {
                reservation.nodes.retain(|&each| each != node);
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
