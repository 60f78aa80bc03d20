//! Groups: PodGroups, applications, and those that pods imply.

use std::cell::Cell;
use std::ops::{Index, IndexMut};
use std::time::Duration;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::promise::PromiseSums;
use super::sub_groups::Structure;
use super::{Cluster, PodEntry, Pods, Seniority};
use crate::amounts::{Amounts, Resource, Totals};
use crate::arena::{Arena, GroupId, IdSet, PodId, QueueId, QuotaId, ShapeId};
use crate::model::{Group, GroupKey, GroupKind, Membership, Name, Pod, Time};

/// A group's pods by status. `blocked` and `impossible` are parts of `waiting`, and `running` of `placed`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    pub waiting: i32,
    pub blocked: i32,
    pub impossible: i32,
    pub nominated: i32,
    pub placed: i32,
    pub running: i32,
    pub terminating: i32,
    pub succeeded: i32,
    pub failed: i32,
}

#[derive(Clone)]
pub struct Role {
    pub name: Name,
    pub min: i32,
    pub counts: Counts,
}

impl Role {
    pub fn pods_lacking(&self) -> usize {
        (self.min - self.counts.secured()).max(0) as usize
    }
}

impl Counts {
    /// The pods that count toward a minimum.
    pub fn ready(&self) -> i32 {
        self.placed + self.succeeded
    }

    /// Those, and the pods that have room kept for them.
    pub fn secured(&self) -> i32 {
        self.ready() + self.nominated
    }

    /// Those, and the pods that could be tried.
    pub fn available(&self) -> i32 {
        self.secured() + self.waiting - self.blocked
    }

    pub fn on_nodes(&self) -> i32 {
        self.placed + self.nominated
    }
}

/// Why a gang's waiting pods claim no share.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Standstill {
    TooFewPods,
    /// The nodes could not hold its minimum even if they were empty, so no promise to it could be kept either.
    TooFewNodes,
}

/// A cycle passes over every waiting group several times. What those passes read comes first, and stays there.
#[repr(C)]
#[derive(Clone)]
pub struct GroupEntry {
    pub counts: Counts,
    /// `None` while it does not exist.
    pub queue: Option<QueueId>,
    pub min_pods: i32,
    pub admitted: bool,
    /// It has had its minimum bound.
    pub started: bool,
    /// It has had pods on nodes since it was admitted.
    pub ran: bool,
    /// `None` for an implied group, and for one that pods name but that does not exist.
    pub spec: Option<Box<Group>>,
    pub roles: Box<[Role]>,
    pub(super) structure: Option<Box<Structure>>,
    pub sla_wait: Option<Duration>,
    pub created: Time,
    pub key: GroupKey,
    pub pods: SmallVec<[PodId; 4]>,
    /// By its placed and nominated pods.
    pub used: Totals,
    pub quotas: SmallVec<[QuotaId; 4]>,
    /// What admission keeps for it. For an implied group, what its minimum of pods like its first would take.
    pub minimum: Amounts,
    pub(super) promise_sums: Option<Box<PromiseSums>>,
    /// It was admitted though the cluster is too small for it. `None` until that has been judged, as after a restart.
    pub oversized: Option<bool>,
    /// Set for a gang that no pod's end could start.
    pub standstill: Option<Standstill>,
    /// No nodes are reserved for it before then.
    pub no_reservation_before: Time,
    /// These remember [`Self::most_senior_placed`] and [`Self::lowest_on_nodes`] until one of its pods on a node changes.
    most_senior: Cell<Option<Seniority>>,
    lowest: Cell<Option<i32>>,
}

impl GroupEntry {
    fn new(key: GroupKey) -> Self {
        Self {
            key,
            spec: None,
            queue: None,
            quotas: SmallVec::new(),
            created: Time::default(),
            sla_wait: None,
            min_pods: 0,
            roles: Box::default(),
            structure: None,
            minimum: Amounts::default(),
            pods: SmallVec::new(),
            counts: Counts::default(),
            used: Totals::default(),
            promise_sums: None,
            oversized: None,
            standstill: None,
            admitted: false,
            started: false,
            ran: false,
            no_reservation_before: Time(i64::MIN),
            most_senior: Cell::new(None),
            lowest: Cell::new(None),
        }
    }

    pub fn is_implied(&self) -> bool {
        matches!(self.key.kind, GroupKind::Controller | GroupKind::Pod)
    }

    pub fn is_placeholders(&self) -> bool {
        self.key.kind == GroupKind::Placeholders
    }

    pub fn asks_for_a_promise(&self) -> bool {
        !self.is_implied() && !self.minimum.is_empty()
    }

    pub fn priority(&self) -> Option<i32> {
        self.spec.as_ref()?.priority
    }

    /// The priority by which one of its pods competes with those of other groups.
    pub fn priority_of(&self, pod: &PodEntry) -> i32 {
        self.priority().unwrap_or_else(|| pod.own_priority())
    }

    pub fn never_preempts(&self) -> bool {
        self.spec.as_ref().is_some_and(|spec| spec.never_preempts)
    }

    pub fn application(&self) -> Option<&Name> {
        self.spec.as_ref()?.application.as_ref()
    }

    pub(super) fn running_application(&self) -> Option<&Name> {
        self.application().filter(|_| self.counts.on_nodes() > 0)
    }

    pub(super) fn forget_summaries(&self) {
        self.most_senior.set(None);
        self.lowest.set(None);
    }

    pub fn role_lacks_pods(&self, name: &str) -> bool {
        self.roles.iter().any(|role| role.name == name && role.pods_lacking() > 0)
    }

    pub fn pods_lacking_in_roles(&self) -> usize {
        self.roles.iter().map(Role::pods_lacking).sum()
    }

    /// One pod alone may not be enough to start it.
    pub fn is_gang(&self) -> bool {
        self.min_pods > 1 || !self.roles.is_empty() || !self.sub_group_minimums().is_empty()
    }

    /// It loses all of its pods or none, even of those above its minimum.
    pub fn is_evicted_whole(&self) -> bool {
        self.spec.as_ref().is_some_and(|spec| spec.evicted_whole)
    }

    /// Whether the pods that `count` picks meet the minimum of the group, of each role, and of whole sub-groups.
    pub fn has_minimum(&self, count: impl Fn(&Counts) -> i32) -> bool {
        count(&self.counts) >= self.min_pods
            && self.roles.iter().all(|role| count(&role.counts) >= role.min)
            && self.sub_group_minimums().iter().all(|min| self.count_whole(&min.policy, &count) >= min.count)
    }

    pub fn is_ready(&self) -> bool {
        self.has_minimum(Counts::ready)
    }

    pub fn is_secured(&self) -> bool {
        self.has_minimum(Counts::secured)
    }

    /// Its next turn must place several pods, or particular ones, or none.
    pub fn is_forming(&self) -> bool {
        self.is_gang() && !self.is_secured()
    }

    /// How many more pods its minimum needs, beyond those that are placed or nominated.
    pub fn pods_lacking(&self) -> usize {
        (self.min_pods - self.counts.secured()).max(0) as usize
    }

    pub fn is_half_bound(&self) -> bool {
        self.counts.placed > 0 && !self.is_ready()
    }

    /// It cannot start, because of pods that no node could hold.
    pub fn is_hopeless(&self) -> bool {
        let possible = |counts: &Counts| counts.available() - counts.impossible;
        self.counts.impossible > 0
            && self.has_minimum(Counts::available)
            && (possible(&self.counts) == 0 || !self.has_minimum(possible))
    }

    pub fn most_senior_placed(&self, pods: &Pods) -> Seniority {
        let placed = self.pods.iter().map(|&pod| &pods[pod]).filter(|pod| pod.is_placed());
        let most_senior = self.most_senior.get().or_else(|| placed.map(PodEntry::seniority).min());
        self.most_senior.set(most_senior);
        most_senior.unwrap_or_default()
    }

    /// The lowest priority of their own among its pods that take room on a node.
    pub fn lowest_on_nodes(&self, pods: &Pods) -> i32 {
        let on_nodes = self.pods.iter().map(|&pod| &pods[pod]).filter(|pod| pod.status.node().is_some());
        let lowest =
            self.lowest.get().unwrap_or_else(|| on_nodes.map(PodEntry::own_priority).min().unwrap_or(i32::MAX));
        self.lowest.set(Some(lowest));
        lowest
    }

    pub fn is_finished(&self) -> bool {
        self.counts.succeeded + self.counts.failed > 0 && self.counts.on_nodes() + self.counts.waiting == 0
    }
}

#[derive(Clone, Default)]
pub struct Groups {
    entries: Arena<GroupId, GroupEntry>,
    /// All but the groups of one pod, which only that pod refers to.
    ids: HashMap<GroupKey, GroupId>,
    /// Declared groups whose view may have changed.
    pub changed: IdSet<GroupId>,
    /// The admitted groups that have `minResources`.
    pub(super) promised: IdSet<GroupId>,
    /// How many groups are [`GroupEntry::is_oversized_on_nodes`].
    pub oversized_on_nodes: i32,
}

impl Groups {
    pub fn find(&self, key: &GroupKey) -> Option<GroupId> {
        self.ids.get(key).copied()
    }

    pub fn get(&self, id: GroupId) -> Option<&GroupEntry> {
        self.entries.get(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (GroupId, &GroupEntry)> {
        self.entries.iter()
    }

    /// The admitted groups that use less than their `minResources`.
    pub fn with_unfilled_promises(&self) -> impl Iterator<Item = (GroupId, &GroupEntry)> {
        self.promised.iter().map(|id| (id, &self[id])).filter(|(_, group)| group.promise().is_unfilled())
    }

    /// Of all but the groups of one pod.
    pub fn keys(&self) -> impl Iterator<Item = &GroupKey> {
        self.ids.keys()
    }

    fn find_or_add(&mut self, key: &GroupKey) -> GroupId {
        self.find(key).unwrap_or_else(|| {
            let id = self.entries.insert(GroupEntry::new(key.clone()));
            self.ids.insert(key.clone(), id);
            id
        })
    }
}

/// No real minimum is near this, and sums of counts stay clear of overflow.
pub(super) fn count(minimum: u32) -> i32 {
    minimum.min(1 << 30) as i32
}

impl Cluster {
    /// The group that a pod joins, which is made if need be. `current` is the one that it is in already.
    pub(super) fn group_for(&mut self, pod: &Pod, shape: ShapeId, current: Option<GroupId>) -> Option<GroupId> {
        let (controller, terms) = match &pod.member.as_ref()?.group {
            Membership::Declared(key) => return Some(self.groups.find_or_add(key)),
            Membership::Implied { controller, terms } => (controller, terms),
        };
        let min_pods = count(terms.min_pods);
        let still_suits = |&id: &GroupId| {
            let group = &self.groups[id];
            let in_its_queue = group.queue.is_some_and(|queue| self.queues[queue].spec.name == terms.queue);
            in_its_queue
                && group.topology().map(|request| &**request) == terms.topology.as_ref()
                && (group.key.kind, group.min_pods, group.sla_wait) == (GroupKind::Pod, min_pods, terms.sla_wait)
        };
        let id = match (controller, current.filter(still_suits)) {
            (Some(key), _) => self.groups.find_or_add(&GroupKey { key: key.clone(), kind: GroupKind::Controller }),
            (None, Some(own)) => own,
            (None, None) => {
                self.groups.entries.insert(GroupEntry::new(GroupKey { key: pod.key.clone(), kind: GroupKind::Pod }))
            }
        };
        let group = &mut self.groups[id];
        if group.queue.is_none() {
            let asked = self.shapes[shape].need.iter().filter(|&(resource, _)| resource != Resource::PODS);
            group.minimum =
                asked.map(|(resource, amount)| (resource, amount.saturating_mul(min_pods.into()))).collect();
            group.queue = Some(self.queues.acquire(&terms.queue));
            group.created = pod.created;
            group.sla_wait = terms.sla_wait;
            group.min_pods = min_pods;
            group.admitted = true;
            group.set_structure(terms.topology.as_ref(), &[]);
            self.charge_group(id, 1);
        }
        // Nothing stores whether an implied group ever started, so one that is found running is taken to have.
        self.groups[id].started |= current != Some(id) && pod.node.is_some();
        Some(id)
    }

    /// Takes a group and its pods out of every account, edits it, and charges them again.
    fn recharge_group(&mut self, id: GroupId, edit: impl FnOnce(&mut Self)) {
        let pods = self.groups[id].pods.clone();
        for &pod in pods.iter() {
            self.charge_pod(pod, -1);
        }
        self.charge_group(id, -1);
        edit(self);
        self.charge_group(id, 1);
        for &pod in pods.iter() {
            self.charge_pod(pod, 1);
        }
    }

    /// Sets or removes a declared group's terms. Returns the group, if that changed anything.
    pub fn declare_group(&mut self, key: &GroupKey, spec: Option<Box<Group>>) -> Option<GroupId> {
        let id = if spec.is_some() { self.groups.find_or_add(key) } else { self.groups.find(key)? };
        if self.groups[id].spec == spec {
            return None;
        }
        self.recharge_group(id, |cluster| {
            let group = &mut cluster.groups[id];
            let (pods, structure) = (group.pods.clone(), group.structure.take());
            let old = std::mem::replace(group, GroupEntry { pods, structure, ..GroupEntry::new(key.clone()) });
            group.set_structure(None, &[]);
            if let Some(spec) = spec {
                cluster.set_terms(id, spec, &old);
            }
            if let Some(queue) = old.queue {
                cluster.queues.release(queue);
            }
            for quota in old.quotas {
                cluster.quotas.release(quota);
            }
        });
        self.drop_group_if_unused(id);
        Some(id)
    }

    fn set_terms(&mut self, id: GroupId, spec: Box<Group>, old: &GroupEntry) {
        let quotas = spec.quotas.iter().map(|quota| self.acquire_quota(quota)).collect();
        let roles_apply = spec.min_roles.iter().map(|&(_, min)| u64::from(min)).sum::<u64>() <= spec.min_pods.into();
        let roles = spec.min_roles.iter().filter(|&&(_, min)| roles_apply && min > 0);
        // The stored status lags behind the engine, so it counts only when it turns true.
        let turns_true = |flag: fn(&Group) -> bool| flag(&spec) && !old.spec.as_deref().is_some_and(flag);
        let group = &mut self.groups[id];
        group.roles =
            roles.map(|(name, min)| Role { name: name.clone(), min: count(*min), counts: Counts::default() }).collect();
        group.minimum = self.resources.need(&spec.min_resources);
        group.queue = Some(self.queues.acquire(&spec.queue));
        group.quotas = quotas;
        group.created = spec.created;
        group.sla_wait = spec.sla_wait;
        group.min_pods = count(spec.min_pods);
        group.admitted = old.admitted || turns_true(|spec| spec.admitted);
        group.started = old.started || turns_true(|spec| spec.started);
        group.set_structure(spec.topology.as_ref(), &spec.sub_group_policies);
        group.ran = old.ran;
        group.oversized = old.oversized;
        group.no_reservation_before = old.no_reservation_before;
        group.spec = Some(spec);
    }

    pub(super) fn drop_group_if_unused(&mut self, id: GroupId) {
        if self.groups[id].spec.is_some() || !self.groups[id].pods.is_empty() {
            return;
        }
        self.charge_group(id, -1);
        let group = self.groups.entries.remove(id);
        if group.key.kind != GroupKind::Pod {
            self.groups.ids.remove(&group.key);
        }
        self.groups.changed.set(id, false);
        if let Some(queue) = group.queue {
            self.queues.release(queue);
        }
    }

    pub fn set_admitted(&mut self, id: GroupId, admitted: bool) {
        self.charge_group(id, -1);
        self.groups[id].admitted = admitted;
        self.groups[id].oversized = None;
        self.charge_group(id, 1);
        let group = &self.groups[id];
        if !admitted {
            self.namespace_quotas.count(&group.key.key, None);
        }
    }

    pub fn set_standstill(&mut self, id: GroupId, standstill: Option<Standstill>) {
        self.recharge_group(id, |cluster| cluster.groups[id].standstill = standstill);
    }

    pub fn set_oversized(&mut self, id: GroupId, oversized: bool) {
        self.charge_group(id, -1);
        self.groups[id].oversized = Some(oversized);
        self.charge_group(id, 1);
    }
}

impl Index<GroupId> for Groups {
    type Output = GroupEntry;

    fn index(&self, id: GroupId) -> &GroupEntry {
        &self.entries[id]
    }
}

impl IndexMut<GroupId> for Groups {
    fn index_mut(&mut self, id: GroupId) -> &mut GroupEntry {
        &mut self.entries[id]
    }
}
