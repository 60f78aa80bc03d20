//! Every pod that is known, and how a watch event changes one.

use std::hash::BuildHasher;
use std::ops::{Index, IndexMut};
use std::sync::Arc;

use foldhash::HashSet;
use hashbrown::HashTable;

use super::{Assigned, Cluster, DeviceDemand, Placement};
use crate::arena::{Arena, GroupId, LabelSetId, NodeId, PodId, ShapeId, SubGroupId};
use crate::model::{Key, Member, Pod, Shared, SubGroup, Time};
use crate::report::Reason;

/// Where a pod is in its life. Every sum in the cluster follows from this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodStatus {
    Waiting,
    /// Room and quota are kept for it, beside what terminating pods still hold.
    Nominated(NodeId),
    Placed(NodeId),
    Terminating(NodeId),
    /// Only in a trial: evicted and gone. It has spent its disruption budgets.
    Victim(NodeId),
    /// Only within a cycle: out of every account.
    Lifted,
    /// Only while a plan is worked out: evicted and gone from this node, unless it is spared after all.
    Gone(NodeId),
    Ended,
}

impl PodStatus {
    /// The node whose room it takes.
    pub fn node(self) -> Option<NodeId> {
        match self {
            Self::Nominated(node) | Self::Placed(node) | Self::Terminating(node) => Some(node),
            Self::Waiting | Self::Victim(_) | Self::Lifted | Self::Gone(_) | Self::Ended => None,
        }
    }

    /// The same, or the node that it was evicted from.
    pub fn last_node(self) -> Option<NodeId> {
        if let Self::Gone(node) = self { Some(node) } else { self.node() }
    }
}

/// Of two victims that are otherwise alike, the lower of these stays: the older, and then the lower rank in its job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Seniority {
    pub created: Time,
    pub rank: u32,
}

/// In this order, the engine's own fields share a cache line.
#[repr(C)]
#[derive(Clone)]
pub struct PodEntry {
    pub(super) status: PodStatus,
    pub shape: ShapeId,
    pub label_set: LabelSetId,
    pub group: Option<GroupId>,
    /// The innermost that it is in.
    pub sub_group: Option<SubGroupId>,
    /// Its place in its group's list of pods.
    slot: u32,
    pub(super) impossible: bool,
    /// Berth has evicted it.
    pub(super) evicted: bool,
    reason: Option<Reason>,
    pub(super) assumed: bool,
    pub(super) assigned: Option<Arc<Assigned>>,
    pub(super) deadline: Time,
    pub spec: Pod,
}

impl PodEntry {
    pub fn status(&self) -> PodStatus {
        self.status
    }

    pub fn placement(&self) -> Option<Placement> {
        Some(Placement { node: self.status.node()?, assigned: self.assigned.clone() })
    }

    /// Where a victim was, and would be again if it were spared.
    pub fn former_placement(&self) -> Option<Placement> {
        Some(Placement { node: self.status.last_node()?, assigned: self.assigned.clone() })
    }

    pub fn seniority(&self) -> Seniority {
        Seniority { created: self.spec.created, rank: self.member().map_or(0, |member| member.rank) }
    }

    /// No node would hold it, even empty.
    pub fn is_impossible(&self) -> bool {
        self.impossible
    }

    /// Berth has bound it, and the cluster has yet to show that.
    pub fn is_assumed(&self) -> bool {
        self.assumed
    }

    /// Waiting, it backs off until then. Nominated, its room is kept until then. Terminating, it should be gone by then.
    pub fn deadline(&self) -> Time {
        self.deadline
    }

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

    /// It waits, and nothing of its own, such as a scheduling gate, stops it.
    pub fn can_be_tried(&self) -> bool {
        self.status == PodStatus::Waiting && self.has(|member| member.blocked.is_none())
    }

    pub fn is_placed(&self) -> bool {
        matches!(self.status, PodStatus::Placed(_))
    }

    pub fn is_placed_or_nominated(&self) -> bool {
        matches!(self.status, PodStatus::Placed(_) | PodStatus::Nominated(_))
    }

    pub fn is_unbound(&self) -> bool {
        matches!(self.status, PodStatus::Waiting | PodStatus::Nominated(_))
    }

    pub fn reason(&self) -> Option<Reason> {
        self.reason
    }

    fn links(&self) -> Links {
        Links { shape: self.shape, label_set: self.label_set, group: self.group }
    }
}

/// The shared entries that a pod holds a reference to.
#[derive(Clone, Copy)]
struct Links {
    shape: ShapeId,
    label_set: LabelSetId,
    group: Option<GroupId>,
}

#[derive(Clone, Default)]
pub struct Pods {
    entries: Arena<PodId, PodEntry>,
    /// Each pod with a short hash of its key. That is a quarter of the size of a map of keys, so more of it is in cache.
    ids: HashTable<(u32, PodId)>,
    hasher: foldhash::quality::RandomState,
    terminating: HashSet<PodId>,
    /// How many pods wait for each reason.
    reasons: [usize; Reason::ALL.len()],
}

impl Pods {
    pub fn find(&self, key: &Key) -> Option<PodId> {
        let hash = self.hash(key);
        let found = self.ids.find(widen(hash), |&(other, id)| other == hash && self.entries[id].spec.key == *key);
        found.map(|&(_, id)| id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (PodId, &PodEntry)> {
        self.entries.iter()
    }

    /// In no particular order.
    pub fn terminating(&self) -> impl Iterator<Item = PodId> {
        self.terminating.iter().copied()
    }

    pub fn count_waiting_for(&self, reason: Reason) -> usize {
        self.reasons[reason as usize]
    }

    /// Returns whether the reason is new.
    pub fn set_reason(&mut self, id: PodId, reason: Option<Reason>) -> bool {
        let before = std::mem::replace(&mut self.entries[id].reason, reason);
        if let Some(before) = before {
            self.reasons[before as usize] -= 1;
        }
        if let Some(reason) = reason {
            self.reasons[reason as usize] += 1;
        }
        before != reason
    }

    pub(super) fn entries_mut(&mut self) -> impl Iterator<Item = &mut PodEntry> {
        self.entries.values_mut()
    }

    pub(super) fn set_terminating(&mut self, id: PodId, is_terminating: bool) {
        if is_terminating {
            self.terminating.insert(id);
        } else {
            self.terminating.remove(&id);
        }
    }

    fn hash(&self, key: &Key) -> u32 {
        self.hasher.hash_one(key.as_str()) as u32
    }

    fn insert(&mut self, entry: PodEntry) -> PodId {
        let hash = self.hash(&entry.spec.key);
        let id = self.entries.insert(entry);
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
}

fn sub_groups(pod: &Pod) -> &[SubGroup] {
    pod.member.as_ref().map_or(&[], |member| &member.sub_groups)
}

/// The table reads both ends of a hash.
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl Cluster {
    pub fn add_pod(&mut self, spec: Pod) -> PodId {
        let Links { shape, label_set, group } = self.link(&spec, self.devices.demand_of(&spec, None), None);
        let status = self.reported_status(&spec);
        let is_nominated = group.is_some() && spec.nominated.is_some();
        let id = self.pods.insert(PodEntry {
            status,
            shape,
            label_set,
            group,
            sub_group: None,
            slot: 0,
            impossible: false,
            evicted: false,
            reason: None,
            assumed: false,
            assigned: None,
            deadline: spec.deleted_by.unwrap_or(Time(i64::MIN)),
            spec,
        });
        self.devices.mix.new_pods += 1;
        self.join_group(id);
        self.link_claims(id);
        self.charge_pod(id, 1);
        self.count_mounts(id, 1);
        if is_nominated {
            self.follow_status(id, status, true);
        }
        id
    }

    /// Takes in a newer version of a pod. What Berth has decided and the cluster has yet to show stays in force.
    pub fn update_pod(&mut self, id: PodId, spec: Pod) {
        let old_links = self.pods[id].links();
        let old_status = self.pods[id].status;
        let is_being_bound = self.pods[id].is_assumed() && spec.node.is_none();
        let devices =
            if is_being_bound { self.shape(id).devices.clone() } else { self.devices.demand_of(&spec, Some(id)) };
        let links = self.link(&spec, devices, old_links.group);
        let status = match (self.reported_status(&spec), old_status) {
            (PodStatus::Waiting, PodStatus::Placed(_) | PodStatus::Terminating(_)) if self.pods[id].is_assumed() => {
                old_status
            }
            (PodStatus::Waiting, PodStatus::Nominated(_)) if spec.member.is_some() => old_status,
            (PodStatus::Placed(node), _) if self.pods[id].evicted => PodStatus::Terminating(node),
            (reported, _) => reported,
        };
        let changes_group = links.group != old_links.group || sub_groups(&spec) != sub_groups(&self.pods[id].spec);
        let is_nominated = links.group.is_some() && spec.nominated.is_some();

        self.count_mounts(id, -1);
        self.charge_pod(id, -1);
        if changes_group {
            self.leave_group(id);
        }
        let entry = &mut self.pods[id];
        entry.impossible &= entry.shape == links.shape;
        entry.shape = links.shape;
        entry.label_set = links.label_set;
        entry.group = links.group;
        if spec.node.is_some() || status != old_status {
            entry.assumed = false;
        }
        if status.node() != old_status.node() {
            entry.assigned = None;
        }
        entry.status = status;
        entry.deadline = spec.deleted_by.unwrap_or(entry.deadline);
        entry.spec = Pod { bound_at: spec.bound_at.or(entry.spec.bound_at), ..spec };
        if changes_group {
            self.join_group(id);
        }
        self.link_claims(id);
        self.charge_pod(id, 1);
        self.count_mounts(id, 1);

        if !self.pods[id].is_unbound() || links.group.is_none() {
            self.pods.set_reason(id, None);
        }
        if status != old_status || status == PodStatus::Waiting {
            self.follow_status(id, status, is_nominated);
        }
        self.unlink(old_links, old_status);
    }

    pub fn remove_pod(&mut self, id: PodId) {
        self.follow_status(id, PodStatus::Ended, false);
        self.refusals.forget_pod(id);
        self.count_mounts(id, -1);
        self.charge_pod(id, -1);
        self.unlink_claims(id);
        self.leave_group(id);
        self.pods.set_reason(id, None);
        let entry = self.pods.remove(id);
        self.unlink(entry.links(), entry.status);
    }

    /// The status that the pod's own object shows.
    fn reported_status(&mut self, spec: &Pod) -> PodStatus {
        match (&spec.node, spec.deleted_by) {
            _ if spec.phase.is_finished() => PodStatus::Ended,
            (Some(node), None) => PodStatus::Placed(self.nodes.find_or_add(node)),
            (Some(node), Some(_)) => PodStatus::Terminating(self.nodes.find_or_add(node)),
            (None, None) => PodStatus::Waiting,
            (None, Some(_)) => PodStatus::Ended,
        }
    }

    fn link(&mut self, spec: &Pod, devices: Option<Shared<DeviceDemand>>, current_group: Option<GroupId>) -> Links {
        let shape = self.shapes.acquire(spec, devices, &mut self.resources, &mut self.selector_index);
        let label_set = self.selector_index.acquire_label_set(spec.key.namespace(), &spec.labels);
        Links { shape, label_set, group: self.group_for(spec, shape, current_group) }
    }

    fn unlink(&mut self, links: Links, status: PodStatus) {
        self.selector_index.release_label_set(links.label_set);
        self.shapes.release(links.shape, &mut self.selector_index);
        if let Some(group) = links.group {
            self.drop_group_if_unused(group);
        }
        if let Some(node) = status.last_node() {
            self.nodes.drop_if_unused(node);
        }
    }

    fn join_group(&mut self, id: PodId) {
        if let Some(group) = self.pods[id].group {
            self.pods[id].slot = self.groups[group].pods.len() as u32;
            self.groups[group].pods.push(id);
            self.pods[id].sub_group = self.groups[group].join_sub_groups(id, sub_groups(&self.pods[id].spec));
        }
    }

    fn leave_group(&mut self, id: PodId) {
        let PodEntry { group: Some(group), slot, .. } = self.pods[id] else { return };
        self.groups[group].leave_sub_groups(id, self.pods[id].sub_group.take());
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
