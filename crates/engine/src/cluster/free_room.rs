//! The most free room that any node has, and the sum over all. In a full cluster these show at once that a pod cannot fit.
//!
//! A resource is summed when it is first asked for, and then follows the log of changed nodes.

use std::cell::RefCell;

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
    epoch: Option<u64>,
    /// How far it has read the log of changed nodes.
    position: u64,
}

#[derive(Clone, Default)]
pub(super) struct FreeRoomCache(RefCell<Vec<Column>>);

impl Column {
    fn new(resource: Resource, terminating: Terminating) -> Self {
        Self { resource, terminating, free: Vec::new(), sum: 0, most: None, epoch: None, position: 0 }
    }

    fn read(&mut self, id: NodeId, node: &NodeEntry) {
        let mut free = node.free(self.resource);
        if self.terminating == Terminating::AreGone {
            free = free.saturating_add(node.terminating.get(self.resource));
        }
        let free = free.max(0);
        let before = std::mem::replace(&mut self.free[id.index()], free);
        self.sum += i128::from(free - before);
        self.most = match self.most {
            Some(most) if free >= most => Some(free),
            Some(most) if before < most => Some(most),
            _ => None,
        };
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
    pub fn free_room(&self, resource: Resource, terminating: Terminating) -> FreeRoom {
        let mut columns = self.free_room.0.borrow_mut();
        let known = columns.iter().position(|column| column.resource == resource && column.terminating == terminating);
        let position = known.unwrap_or_else(|| {
            columns.push(Column::new(resource, terminating));
            columns.len() - 1
        });
        columns[position].catch_up(self)
    }

    /// False if, in some resource, no node has this much free.
    pub fn may_have_room(&self, need: &Amounts) -> bool {
        need.iter().all(|(resource, amount)| amount <= self.free_room(resource, Terminating::Stay).on_one_node)
    }
}
