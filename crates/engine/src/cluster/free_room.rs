//! The most free room that any node has, and the sum over all. In a full cluster these show at once that a pod cannot fit.
//!
//! A resource is summed when it is first asked for, and then follows the log of changed nodes.

use std::cell::{RefCell, RefMut};

use super::NodeEntry;
use super::nodes::Nodes;
use crate::amounts::{Amounts, Resource};
use crate::arena::{Id, NodeId};

/// Whether the room of terminating pods counts as free.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Terminating {
    Stay,
    AreGone,
}

#[derive(Clone, Copy)]
pub struct FreeRoom {
    pub on_one_node: i64,
    pub in_all: i64,
}

#[derive(Clone)]
struct Column {
    resource: Resource,
    terminating: Terminating,
    /// By node id.
    free: Vec<i64>,
    sum: i128,
    /// `None` once the roomiest node has lost room.
    most: Option<i64>,
    /// The amount that was last asked about, and how many nodes have that much.
    nodes_with: Option<(i64, i64)>,
    epoch: Option<u64>,
    /// How far it has read the log of changed nodes.
    position: u64,
}

#[derive(Clone, Default)]
pub(super) struct FreeRoomCache(RefCell<Vec<Column>>);

impl Column {
    fn new(resource: Resource, terminating: Terminating) -> Self {
        Self { resource, terminating, free: Vec::new(), sum: 0, most: None, nodes_with: None, epoch: None, position: 0 }
    }

    fn read(&mut self, id: NodeId, node: &NodeEntry) {
        let mut free = node.free(self.resource);
        if self.terminating == Terminating::AreGone {
            free = free.saturating_add(node.terminating.get(self.resource));
        }
        let free = free.max(0);
        let before = std::mem::replace(&mut self.free[id.index()], free);
        self.sum += i128::from(free - before);
        if let Some((amount, nodes)) = &mut self.nodes_with {
            *nodes += i64::from(free >= *amount) - i64::from(before >= *amount);
        }
        self.most = match self.most {
            Some(most) if free >= most => Some(free),
            Some(most) if before < most => Some(most),
            _ => None,
        };
    }

    fn count_nodes_with(&mut self, amount: i64) -> i64 {
        self.nodes_with.take_if(|(known, _)| *known != amount);
        let count = || self.free.iter().filter(|&&free| free >= amount).count() as i64;
        let (_, nodes) = *self.nodes_with.get_or_insert_with(|| (amount, count()));
        nodes
    }

    fn catch_up(&mut self, nodes: &Nodes) -> FreeRoom {
        let changed = nodes.log_since(self.position, nodes.span()).filter(|_| self.epoch == Some(nodes.epoch));
        if let Some(changed) = changed {
            for &id in changed {
                self.read(id, &nodes[id]);
            }
        } else {
            *self = Self { free: vec![0; nodes.span()], ..Self::new(self.resource, self.terminating) };
            for (id, node) in nodes.present() {
                self.read(id, node);
            }
        }
        self.epoch = Some(nodes.epoch);
        self.position = nodes.position();
        let most = *self.most.get_or_insert_with(|| self.free.iter().copied().max().unwrap_or(0));
        FreeRoom { on_one_node: most, in_all: self.sum.try_into().unwrap_or(i64::MAX) }
    }
}

impl Nodes {
    fn column(&self, resource: Resource, terminating: Terminating) -> RefMut<'_, Column> {
        let mut columns = self.free_room.0.borrow_mut();
        let known = columns.iter().position(|column| column.resource == resource && column.terminating == terminating);
        let position = known.unwrap_or_else(|| {
            columns.push(Column::new(resource, terminating));
            columns.len() - 1
        });
        RefMut::map(columns, |columns| &mut columns[position])
    }

    pub fn free_room(&self, resource: Resource, terminating: Terminating) -> FreeRoom {
        self.column(resource, terminating).catch_up(self)
    }

    /// False if no node has room for two such pods, and too few have room for one.
    pub fn may_have_room_for_each(&self, need: &Amounts, pods: i64) -> bool {
        need.iter().all(|(resource, amount)| {
            let mut column = self.column(resource, Terminating::Stay);
            column.catch_up(self).on_one_node / 2 >= amount || column.count_nodes_with(amount) >= pods
        })
    }

    /// False if, in some resource, no node has this much free.
    pub fn may_have_room(&self, need: &Amounts) -> bool {
        need.iter().all(|(resource, amount)| amount <= self.free_room(resource, Terminating::Stay).on_one_node)
    }
}
