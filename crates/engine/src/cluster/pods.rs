use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};

use foldhash::HashSet;
use hashbrown::HashTable;

use super::Cluster;
use crate::arena::{Arena, GroupId, LabelSetId, NodeId, PodId, ShapeId};
use crate::model::{Key, Member, Pod, Time};
use crate::report::Reason;

/// Where a pod stands. All accounts follow from this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodStatus {
    Waiting,
    /// Room and quota are kept for it, beside what terminating pods still hold.
    Nominated(NodeId),
    Placed(NodeId),
    Terminating(NodeId),
    /// Only in a trial: evicted and gone. It has spent its disruption budgets.
    Victim(NodeId),
    /// Only within a cycle: out of the way.
    Lifted,
    Ended,
}

impl PodStatus {
    /// The node whose room it takes.
    pub fn node(self) -> Option<NodeId> {
        match self {
            Self::Nominated(node) | Self::Placed(node) | Self::Terminating(node) => Some(node),
            Self::Waiting | Self::Victim(_) | Self::Lifted | Self::Ended => None,
        }
    }
}

/// In this order, the engine's own fields share a cache line.
#[repr(C)]
pub struct PodEntry {
    pub status: PodStatus,
    pub shape: ShapeId,
    pub label_set: LabelSetId,
    pub group: Option<GroupId>,
    /// Its place in its group's list of pods.
    pub(super) slot: u32,
    /// No node would hold it, even empty.
    pub impossible: bool,
    /// Berth has evicted it.
    pub evicted: bool,
    reason: Option<Reason>,
    /// The cycle that bound it, until the cluster confirms that.
    pub bound_in: Option<u64>,
    /// The last cycle in which it had its turn and failed.
    pub failed_in: u64,
    /// Waiting, it rests until then. Nominated, its room is kept until then. Leaving, it should be gone by then.
    pub until: Time,
    pub spec: Pod,
}

impl PodEntry {
    pub fn member(&self) -> Option<&Member> {
        self.spec.member.as_ref()
    }

    pub fn has(&self, quality: impl FnOnce(&Member) -> bool) -> bool {
        self.member().is_some_and(quality)
    }

    pub fn own_priority(&self) -> i32 {
        self.member().map_or(0, |member| member.priority)
    }

    pub fn role(&self) -> &str {
        self.member().map_or("", |member| &member.role)
    }

    /// It waits, and nothing of its own keeps it from being tried.
    pub fn is_ready_to_go(&self) -> bool {
        self.status == PodStatus::Waiting && self.has(|member| member.blocked.is_none())
    }

    pub fn is_unbound(&self) -> bool {
        matches!(self.status, PodStatus::Waiting | PodStatus::Nominated(_))
    }

    pub fn reason(&self) -> Option<Reason> {
        self.reason
    }
}

#[derive(Default)]
pub struct Pods {
    entries: Arena<PodId, PodEntry>,
    /// Each pod with a short hash of its key. That is a quarter of the size of a map of keys, so more of it is in cache.
    ids: HashTable<(u32, PodId)>,
    hasher: foldhash::quality::RandomState,
    pub leaving: HashSet<PodId>,
    /// How many pods wait for each reason.
    pub reasons: [usize; Reason::ALL.len()],
}

impl Pods {
    pub fn find(&self, key: &Key) -> Option<PodId> {
        let hash = self.hash(key);
        let found = self.ids.find(widen(hash), |&(other, id)| other == hash && self.entries[id].spec.key == *key);
        found.map(|&(_, id)| id)
    }

    fn hash(&self, key: &Key) -> u32 {
        self.hasher.hash_one(key.as_str()) as u32
    }

    fn insert(&mut self, entry: PodEntry) -> PodId {
        let (hash, id) = (self.hash(&entry.spec.key), self.entries.insert(entry));
        self.ids.insert_unique(widen(hash), (hash, id), |&(hash, _)| widen(hash));
        id
    }

    fn remove(&mut self, id: PodId) -> PodEntry {
        let entry = self.entries.remove(id);
        if let Ok(slot) = self.ids.find_entry(widen(self.hash(&entry.spec.key)), |&(_, other)| other == id) {
            slot.remove();
        }
        entry
    }

    pub fn iter(&self) -> impl Iterator<Item = (PodId, &PodEntry)> {
        self.entries.iter()
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut PodEntry> {
        self.entries.values_mut()
    }

    /// Returns whether the reason is new.
    pub fn set_reason(&mut self, id: PodId, reason: Option<Reason>) -> bool {
        let before = std::mem::replace(&mut self.entries[id].reason, reason);
        before.iter().for_each(|&reason| self.reasons[reason as usize] -= 1);
        reason.iter().for_each(|&reason| self.reasons[reason as usize] += 1);
        before != reason
    }
}

/// The table reads both ends of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Cluster {
    pub fn add_pod(&mut self, spec: Pod) -> PodId {
        let (shape, label_set, group) = self.link(&spec, None);
        let (status, until) = (self.status_of(&spec), spec.deleted_by.unwrap_or(Time(i64::MIN)));
        let id = self.pods.insert(PodEntry {
            status,
            shape,
            label_set,
            group,
            slot: 0,
            impossible: false,
            bound_in: None,
            evicted: false,
            failed_in: 0,
            until,
            reason: None,
            spec,
        });
        self.enrol(id);
        self.charge(id, 1);
        id
    }

    /// Takes in a newer version of a pod. What Berth has decided and the cluster has yet to show stays in force.
    pub fn update_pod(&mut self, id: PodId, spec: Pod) {
        let links = self.link(&spec, self.pods[id].group);
        let entry = &self.pods[id];
        let (before, evicted, assumed) = (entry.status, entry.evicted, entry.bound_in.is_some());
        let status = match (self.status_of(&spec), before) {
            (PodStatus::Waiting, PodStatus::Placed(_) | PodStatus::Terminating(_)) if assumed => before,
            (PodStatus::Waiting, PodStatus::Nominated(_)) if spec.member.is_some() => before,
            (PodStatus::Placed(node), _) if evicted => PodStatus::Terminating(node),
            (status, _) => status,
        };
        self.charge(id, -1);
        let regrouped = self.pods[id].group != links.2;
        if regrouped {
            self.withdraw(id);
        }
        let entry = &mut self.pods[id];
        let old_links = (entry.shape, entry.label_set, entry.group);
        entry.impossible &= entry.shape == links.0;
        (entry.shape, entry.label_set, entry.group) = links;
        entry.bound_in = entry.bound_in.filter(|_| spec.node.is_none() && status == before);
        entry.until = spec.deleted_by.unwrap_or(entry.until);
        let bound_at = spec.bound_at.or(entry.spec.bound_at);
        (entry.status, entry.spec) = (status, Pod { bound_at, ..spec });
        if regrouped {
            self.enrol(id);
        }
        self.charge(id, 1);
        if !self.pods[id].is_unbound() || links.2.is_none() {
            self.pods.set_reason(id, None);
        }
        if status.node() != before.node() {
            self.storage.forget_choices(id, &self.pods[id].spec.constraints.pvcs);
        }
        self.unlink(old_links, before);
    }

    pub fn remove_pod(&mut self, id: PodId) {
        self.charge(id, -1);
        self.withdraw(id);
        self.pods.set_reason(id, None);
        let entry = self.pods.remove(id);
        self.storage.forget_choices(id, &entry.spec.constraints.pvcs);
        self.unlink((entry.shape, entry.label_set, entry.group), entry.status);
    }

    fn status_of(&mut self, spec: &Pod) -> PodStatus {
        match (&spec.node, spec.deleted_by) {
            _ if spec.phase.is_finished() => PodStatus::Ended,
            (Some(node), None) => PodStatus::Placed(self.nodes.find_or_add(node)),
            (Some(node), Some(_)) => PodStatus::Terminating(self.nodes.find_or_add(node)),
            (None, None) => PodStatus::Waiting,
            (None, Some(_)) => PodStatus::Ended,
        }
    }

    fn link(&mut self, spec: &Pod, group: Option<GroupId>) -> (ShapeId, LabelSetId, Option<GroupId>) {
        let shape = self.shapes.acquire(spec, &mut self.resources, &mut self.selector_index);
        let label_set = self.selector_index.acquire_label_set(spec.key.namespace(), &spec.labels);
        (shape, label_set, self.group_for(spec, shape, group))
    }

    fn unlink(&mut self, (shape, label_set, group): (ShapeId, LabelSetId, Option<GroupId>), status: PodStatus) {
        self.selector_index.release_label_set(label_set);
        self.shapes.release(shape, &mut self.selector_index);
        group.into_iter().for_each(|group| self.drop_group_if_unused(group));
        status.node().into_iter().for_each(|node| self.nodes.drop_if_unused(node));
    }

    fn enrol(&mut self, id: PodId) {
        if let Some(group) = self.pods[id].group {
            self.pods[id].slot = self.groups[group].pods.len() as u32;
            self.groups[group].pods.push(id);
        }
    }

    fn withdraw(&mut self, id: PodId) {
        let PodEntry { group: Some(group), slot, .. } = self.pods[id] else { return };
        let members = &mut self.groups[group].pods;
        members.swap_remove(slot as usize);
        if let Some(&moved) = members.get(slot as usize) {
            self.pods[moved].slot = slot;
        }
    }
}

impl Index<PodId> for Pods {
    type Output = PodEntry;

    fn index(&self, id: PodId) -> &PodEntry {
        &self.entries[id]
    }
}

impl IndexMut<PodId> for Pods {
    fn index_mut(&mut self, id: PodId) -> &mut PodEntry {
        &mut self.entries[id]
    }
}
