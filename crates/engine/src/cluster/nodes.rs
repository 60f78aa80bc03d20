//! The nodes, their load, and a log of the changes to it.

use std::cell::OnceCell;
use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};

use berth_devices::cards::Load;
use foldhash::HashMap;

use super::free_room::FreeRoomCache;
use super::images::Images;
use super::measurements::Measurement;
use super::{NodeIndex, NodeTable, Seniority};
use crate::amounts::{Amounts, Resource, ResourceNames, Size, Totals};
use crate::arena::{Arena, GroupId, LabelSetId, NodeId, PodId, QueueId, ShapeId};
use crate::model::{HostPort, Name, Node, Resources};
use crate::report::Protection;

/// The log keeps at least this many changes, however few the nodes.
const MIN_LOG_LENGTH: usize = 1024;

/// What a search reads comes first, and stays there, so that it spans as few cache lines as it can.
#[derive(Clone, Default)]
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
    takes_pods: bool,
    /// Equal whenever it has the same residents, so a trial that is undone leaves it as it was.
    pub residents_hash: u64,
    pub residents: Vec<Resident>,
    pub ports: Vec<HostPort>,
    /// The part of `used` that is terminating.
    pub terminating: Totals,
    /// The part of `allocatable` that counts devices, and is not in the node's own object.
    pub device_room: Resources,
    /// For each of its cards.
    pub card_loads: Vec<Load>,
    /// With `gpuPacking`, how much others need its GPUs.
    pub gpu_price: f64,
    pub measurement: Option<Measurement>,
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
    /// Its group's, if that has one.
    pub priority: i32,
    pub own_priority: i32,
    /// 0 for a regular pod, 1 for an originator, 2 for one that has opted out, and 3 for both.
    pub victim_class: u8,
    /// Other pods may have to go with it.
    pub in_gang: bool,
    /// What keeps it from every eviction.
    pub protection: Option<Protection>,
    pub seniority: Seniority,
}

impl NodeEntry {
    pub fn free(&self, resource: Resource) -> i64 {
        self.allocatable.get(resource) - self.used.get(resource)
    }

    /// It is neither gone, cordoned nor unready.
    pub fn is_usable(&self) -> bool {
        self.takes_pods
    }

    pub fn has_room(&self, need: &Amounts) -> bool {
        need.iter().all(|(resource, amount)| amount <= self.free(resource))
    }

    pub fn allocatable_by_name(&self) -> Resources {
        let mut all = self.spec.allocatable.clone();
        all.add(&self.device_room, 1);
        all
    }

    pub fn card_position(&self, id: &str) -> Option<usize> {
        self.spec.cards.iter().position(|card| card.id == id)
    }

    pub fn could_hold(&self, need: &Amounts) -> bool {
        need.iter().all(|(resource, amount)| amount <= self.allocatable.get(resource))
    }
}

#[derive(Clone, Default)]
pub struct Nodes {
    entries: Arena<NodeId, NodeEntry>,
    ids: HashMap<Name, NodeId>,
    hasher: foldhash::quality::RandomState,
    /// The allocatable resources of the nodes that are present.
    pub capacity: Totals,
    /// What Berth can use, and shares divide: that, less foreign pods and the free room of unusable nodes.
    pub usable: Totals,
    /// By resource index: what fraction of `capacity` one unit is, and that capacity.
    prices: Vec<(Size, i64)>,
    pub used: Totals,
    /// Rises when a node comes, goes or is edited in more than its images, and with new measured loads, hierarchies or
    /// GPU prices. That outdates all that follows from the nodes.
    pub epoch: u64,
    /// The nodes whose load changed, oldest first. Readers keep a position in it and catch up.
    log: Vec<NodeId>,
    log_start: u64,
    table: OnceCell<NodeTable>,
    pub images: Images,
    pub(super) free_room: FreeRoomCache,
}

impl Nodes {
    pub fn find(&self, name: &str) -> Option<NodeId> {
        self.ids.get(name).copied()
    }

    pub fn get(&self, id: NodeId) -> Option<&NodeEntry> {
        self.entries.get(id)
    }

    #[inline]
    pub fn table(&self) -> &NodeTable {
        self.table.get_or_init(|| NodeTable::new(self))
    }

    #[inline]
    pub fn at(&self, index: NodeIndex) -> &NodeEntry {
        &self.entries[self.table().id(index)]
    }

    pub(super) fn find_or_add(&mut self, name: &Name) -> NodeId {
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

    /// Counts a pod toward `usable`: a foreign pod takes from it, and one of Berth's own on an unusable node adds to it.
    #[inline]
    pub(super) fn count_usable(&mut self, id: NodeId, need: &Amounts, is_own: bool, sign: i32) {
        let node = &self.entries[id];
        match (is_own, node.is_usable()) {
            (false, true) => self.usable.add(need, -sign),
            (true, false) => self.usable.add(need, sign),
            (true, true) | (false, false) => {}
        }
    }

    pub(super) fn replace(&mut self, id: NodeId, spec: Node, present: bool, resources: &mut ResourceNames) {
        // A node that is not present has nothing allocatable.
        let old = self.entries[id].spec.allocatable.clone();
        self.replace_allocatable(id, &old, &spec.allocatable, resources);
        let node = &mut self.entries[id];
        node.takes_pods = present && !spec.cordoned && !spec.is_unready();
        self.images.replace(&node.spec, &spec);
        node.spec = spec;
        node.present = present;
        self.table.take();
    }

    pub(super) fn replace_device_room(&mut self, id: NodeId, room: Resources, resources: &mut ResourceNames) {
        let old = std::mem::replace(&mut self.entries[id].device_room, room.clone());
        self.replace_allocatable(id, &old, &room, resources);
    }

    fn replace_allocatable(&mut self, id: NodeId, old: &Resources, new: &Resources, resources: &mut ResourceNames) {
        let node = &mut self.entries[id];
        for (allocatable, sign) in [(old, -1), (new, 1)].into_iter().filter(|(amounts, _)| !amounts.is_empty()) {
            let amounts = resources.need(allocatable);
            node.allocatable.add(&amounts, sign);
            self.capacity.add(&amounts, sign);
            let hash = self.hasher.hash_one(allocatable);
            node.fingerprint = node.fingerprint.wrapping_add(hash.wrapping_mul(sign as u64));
        }
        self.note_new_capacity(resources);
    }

    pub(super) fn note_new_capacity(&mut self, resources: &ResourceNames) {
        let price = |total: i64| (Size::WHOLE.part(total), total);
        self.prices.clear();
        self.prices.extend(resources.all().map(|resource| price(self.capacity.get(resource))));
        self.epoch += 1;
    }

    /// For an edit that changes nothing but the images.
    pub(super) fn replace_images(&mut self, id: NodeId, spec: Node) {
        let node = &mut self.entries[id];
        self.images.replace(&node.spec, &spec);
        node.spec = spec;
    }

    /// `fingerprint` is that of the pod's shape.
    pub(super) fn add_resident(&mut self, id: NodeId, resident: Resident, fingerprint: u64) {
        let node = &mut self.entries[id];
        node.residents.push(resident);
        node.residents_hash = node.residents_hash.wrapping_add(self.hasher.hash_one((resident, fingerprint)));
        node.fingerprint = node.fingerprint.wrapping_add(fingerprint);
    }

    pub(super) fn remove_resident(&mut self, id: NodeId, pod: PodId, fingerprint: u64) {
        let node = &mut self.entries[id];
        let Some(position) = node.residents.iter().rposition(|resident| resident.pod == pod) else { return };
        let resident = node.residents.swap_remove(position);
        node.residents_hash = node.residents_hash.wrapping_sub(self.hasher.hash_one((resident, fingerprint)));
        node.fingerprint = node.fingerprint.wrapping_sub(fingerprint);
    }

    pub fn drop_if_unused(&mut self, id: NodeId) {
        if self.entries.get(id).is_some_and(|node| !node.present && node.residents.is_empty()) {
            self.ids.remove(&self.entries.remove(id).spec.name);
        }
    }

    pub(super) fn note_change(&mut self, id: NodeId) {
        if !self[id].present {
            return;
        }
        // A reader that is further behind than this would rather start afresh.
        let kept = self.entries.span().max(MIN_LOG_LENGTH);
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
