use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};

use foldhash::HashMap;

use crate::amounts::{Amounts, Resource, ResourceNames, Size, Totals};
use crate::arena::{Arena, GroupId, LabelSetId, NodeId, PodId, QueueId, ShapeId};
use crate::model::{HostPort, Name, Node, Time};
use crate::report::Protection;

/// What a search reads comes first, and stays there, so that it spans as few cache lines as it can.
#[derive(Default)]
#[repr(C)]
pub struct NodeEntry {
    pub allocatable: Totals,
    pub used: Totals,
    /// CPU and memory as `leastrequested` counts them.
    pub scoring_used: Totals,
    /// Equal on nodes of equal size that run equal requests, which therefore have equal resource scores.
    pub fingerprint: u64,
    /// Where in the change log it last stands.
    pub version: u64,
    pub reserved_for: Option<GroupId>,
    /// False for a node that pods name but that does not exist.
    pub present: bool,
    /// Equal whenever it has the same residents, so a trial that is undone leaves it as it was.
    pub roster: u64,
    pub residents: Vec<Resident>,
    pub ports: Vec<HostPort>,
    /// Only the name is set while the node is not `present`.
    pub spec: Node,
}

/// A pod on a node, with what the search for victims reads of it, so that the search stays in cache.
#[derive(Clone, Copy, Hash)]
pub struct Resident {
    pub pod: PodId,
    pub shape: ShapeId,
    pub label_set: LabelSetId,
    pub group: Option<GroupId>,
    pub queue: Option<QueueId>,
    pub priority: i32,
    /// Regular, originator, opted out, both.
    pub victim_class: u8,
    pub in_gang: bool,
    /// What keeps it from every eviction.
    pub protection: Option<Protection>,
    pub created: Time,
}

impl NodeEntry {
    pub fn free(&self, resource: Resource) -> i64 {
        self.allocatable.get(resource) - self.used.get(resource)
    }

    pub fn has_room(&self, need: &Amounts) -> bool {
        need.iter().all(|(resource, amount)| amount <= self.free(resource))
    }

    pub fn could_hold(&self, need: &Amounts) -> bool {
        need.iter().all(|(resource, amount)| amount <= self.allocatable.get(resource))
    }
}

#[derive(Default)]
pub struct Nodes {
    entries: Arena<NodeId, NodeEntry>,
    ids: HashMap<Name, NodeId>,
    hasher: foldhash::quality::RandomState,
    /// The allocatable resources of the nodes that are present.
    pub capacity: Totals,
    /// By resource index: what fraction of `capacity` one unit is, and that capacity.
    prices: Vec<(Size, i64)>,
    pub used: Totals,
    /// Rises when a node comes, goes or is edited, which outdates everything derived from the set of nodes.
    pub epoch: u64,
    /// The nodes whose load changed, oldest first. Readers keep a position in it and catch up.
    log: Vec<NodeId>,
    log_start: u64,
}

impl Nodes {
    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.ids.get(name).copied()
    }

    pub fn find_or_add(&mut self, name: &Name) -> NodeId {
        self.find(name).unwrap_or_else(|| {
            let spec = Node { name: name.clone(), ..Node::default() };
            let id = self.entries.insert(NodeEntry { spec, ..NodeEntry::default() });
            self.ids.insert(name.clone(), id);
            id
        })
    }

    pub fn all(&self) -> impl Iterator<Item = (NodeId, &NodeEntry)> {
        self.entries.iter()
    }

    pub fn present(&self) -> impl Iterator<Item = (NodeId, &NodeEntry)> {
        self.entries.iter().filter(|(_, node)| node.present)
    }

    /// Of the cluster's total.
    #[inline]
    pub fn fraction(&self, resource: Resource, amount: i64) -> Size {
        self.prices
            .get(resource.index())
            .map_or(Size::ZERO, |&(price, total)| price.times(amount.clamp(0, total) as u64))
    }

    pub fn span(&self) -> usize {
        self.entries.span()
    }

    /// Returns whether anything changed.
    pub fn put(&mut self, spec: Node, resources: &mut ResourceNames) -> bool {
        let id = self.find_or_add(&spec.name);
        let changed = !self[id].present || self[id].spec != spec;
        if changed {
            self.replace(id, spec, true, resources);
        }
        changed
    }

    pub fn remove(&mut self, name: &Name, resources: &mut ResourceNames) -> bool {
        let Some(id) = self.find(name).filter(|&id| self[id].present) else { return false };
        self.replace(id, Node { name: name.clone(), ..Node::default() }, false, resources);
        self.drop_if_unused(id);
        true
    }

    fn replace(&mut self, id: NodeId, spec: Node, present: bool, resources: &mut ResourceNames) {
        let node = &mut self.entries[id];
        let hasher = &self.hasher;
        for (allocatable, counted, sign) in
            [(&node.spec.allocatable, node.present, -1), (&spec.allocatable, present, 1)]
        {
            if counted {
                let amounts = resources.need(allocatable);
                node.allocatable.add(&amounts, sign);
                self.capacity.add(&amounts, sign);
                node.fingerprint =
                    node.fingerprint.wrapping_add(hasher.hash_one(allocatable).wrapping_mul(sign as u64));
            }
        }
        (node.spec, node.present) = (spec, present);
        let price = |total: i64| (Size::WHOLE.part(total), total);
        self.prices.clear();
        self.prices.extend(resources.all().map(|resource| price(self.capacity.get(resource))));
        self.epoch += 1;
    }

    /// Adds a resident, or with `None` removes that of this pod. `fingerprint` is its shape's.
    pub(super) fn house(&mut self, id: NodeId, pod: PodId, resident: Option<Resident>, fingerprint: u64) {
        let (node, hash) = (&mut self.entries[id], |resident| self.hasher.hash_one((resident, fingerprint)));
        if let Some(resident) = resident {
            node.residents.push(resident);
            (node.roster, node.fingerprint) =
                (node.roster.wrapping_add(hash(resident)), node.fingerprint.wrapping_add(fingerprint));
        } else if let Some(at) = node.residents.iter().rposition(|resident| resident.pod == pod) {
            let resident = node.residents.swap_remove(at);
            (node.roster, node.fingerprint) =
                (node.roster.wrapping_sub(hash(resident)), node.fingerprint.wrapping_sub(fingerprint));
        }
    }

    pub fn drop_if_unused(&mut self, id: NodeId) {
        if !self[id].present && self[id].residents.is_empty() {
            self.ids.remove(&self.entries.remove(id).spec.name);
        }
    }

    pub fn note_change(&mut self, id: NodeId) {
        if !self[id].present {
            return;
        }
        // A reader that is further behind than this would rather start afresh.
        let kept = self.entries.span().max(1024);
        if self.log.len() >= 2 * kept {
            self.log.drain(..kept);
            self.log_start += kept as u64;
        }
        self.log.push(id);
        self.entries[id].version = self.position();
    }

    pub fn position(&self) -> u64 {
        self.log_start + self.log.len() as u64
    }

    /// The node of each change after `position`; or `None` after more than `most` changes. Within one epoch only.
    pub fn log_since(&self, position: u64, most: usize) -> Option<&[NodeId]> {
        self.log.get(position.checked_sub(self.log_start)? as usize..).filter(|all| all.len() <= most)
    }

    /// The same, with each node once.
    pub fn changed_since(&self, position: u64, most: usize) -> Option<impl Iterator<Item = NodeId> + Clone> {
        let changes = self.log_since(position, most)?;
        Some(
            changes.iter().zip(position + 1..).filter(|&(&id, version)| self[id].version == version).map(|(&id, _)| id),
        )
    }
}

impl Index<NodeId> for Nodes {
    type Output = NodeEntry;

    fn index(&self, id: NodeId) -> &NodeEntry {
        &self.entries[id]
    }
}

impl IndexMut<NodeId> for Nodes {
    fn index_mut(&mut self, id: NodeId) -> &mut NodeEntry {
        &mut self.entries[id]
    }
}
