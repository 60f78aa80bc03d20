//! Nodes that are left to drain for an overdue pod or gang.

use super::Cluster;
use crate::arena::{GroupId, NodeId, QueueId};
use crate::model::{Key, Name, Time};

#[derive(Clone)]
pub struct NodeReservation {
    pub group: GroupId,
    /// The pod that it is for, unless that is the group's whole minimum.
    pub pod: Key,
    pub queue: QueueId,
    pub priority: i32,
    pub nodes: Vec<NodeId>,
    pub lapses_at: Time,
}

impl Cluster {
    /// At most one for each queue, oldest first.
    pub fn reservations(&self) -> &[NodeReservation] {
        &self.reservations
    }

    pub fn reserve(&mut self, reservation: NodeReservation) {
        self.mark_reserved(&reservation.nodes, Some(reservation.group));
        self.reservations.push(reservation);
    }

    /// Returns whether the group had a reservation.
    pub fn release_reservation(&mut self, group: GroupId) -> bool {
        let Some(position) = self.reservations.iter().position(|each| each.group == group) else { return false };
        let reservation = self.reservations.remove(position);
        self.mark_reserved(&reservation.nodes, None);
        true
    }

    /// Returns whether there was such a node. The next cycle finds out whether the rest of its reservation is enough.
    pub fn remove_node(&mut self, name: &Name) -> bool {
        if let Some(node) = self.nodes.find(name)
            && self.nodes[node].reserved_for.take().is_some()
        {
            for reservation in &mut self.reservations {
                reservation.nodes.retain(|&each| each != node);
            }
        }
        self.nodes.remove(name, &mut self.resources)
    }

    fn mark_reserved(&mut self, nodes: &[NodeId], group: Option<GroupId>) {
        for &node in nodes {
            self.nodes[node].reserved_for = group;
            self.nodes.note_change(node);
        }
    }
}
