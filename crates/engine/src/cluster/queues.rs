//! The queue tree.

use std::ops::{Index, IndexMut};

use foldhash::HashMap;
use smallvec::{SmallVec, smallvec};

use super::accounts::{Account, QueueUsage};
use crate::amounts::{Amounts, Resource, ResourceNames, Share, Totals};
use crate::arena::{Arena, Id, QueueId};
use crate::model::{Name, NodeGroupRules, Queue, ROOT_QUEUE, Shared, Time};
use crate::report::QueueFault;

/// A queue further than this from the root counts as cut off from it.
const MAX_DEPTH: usize = 64;

type Path = SmallVec<[QueueId; 4]>;

#[derive(Clone, Default)]
pub struct Terms {
    pub guarantee: Amounts,
    pub deserved: Amounts,
    pub limit: Amounts,
}

#[derive(Clone)]
pub struct QueueEntry {
    pub spec: Queue,
    /// False for a queue that groups name but that does not exist.
    pub present: bool,
    /// Itself, then each ancestor up to the root. A queue that is cut off has only itself.
    pub path: Path,
    /// By name.
    pub children: Vec<QueueId>,
    /// Why no work can be placed in it.
    pub fault: Option<QueueFault>,
    /// Its place among all queues by age, then name.
    pub seniority: u32,
    pub terms: Terms,
    pub account: Account,
    pub usage: QueueUsage,
    pub share: Share,
    /// Its part of its siblings' past use, over its part of their weights. It is 1 if that was fair, and 0 with no history.
    pub overuse: f64,
    pub node_groups: Option<Shared<NodeGroupRules>>,
    pub node_group_limits: Vec<(Name, Amounts)>,
    /// Since when it has been over its limit.
    pub over_since: Option<Time>,
    pub groups: u32,
}

impl QueueEntry {
    pub fn is_leaf(&self) -> bool {
        self.children.is_empty() && !self.spec.parent_only && self.spec.name != ROOT_QUEUE
    }

    /// What it will use once its terminating pods are gone.
    pub fn active(&self, resource: Resource) -> i64 {
        self.account.used.get(resource) - self.usage.terminating.get(resource)
    }

    /// What it and the queues below it are guaranteed and do not use.
    pub fn idle_guarantee(&self, resource: Resource) -> i64 {
        let own = self.terms.guarantee.get(resource) - self.account.used.get(resource);
        own.max(self.usage.idle_guarantees_below.get(resource))
    }

    /// What it would use if it could.
    pub fn demand(&self, resource: Resource) -> i64 {
        let waiting = self.usage.waiting.get(resource) - self.usage.unplaceable.get(resource);
        self.active(resource).saturating_add(waiting).saturating_add(self.usage.expected_surcharges.get(resource))
    }
}

#[derive(Clone)]
pub struct Queues {
    entries: Arena<QueueId, QueueEntry>,
    ids: HashMap<Name, QueueId>,
    pub root: QueueId,
    /// The root and all that hangs from it, depth first, siblings by name.
    pub attached: Vec<QueueId>,
    /// Those, and the ones that are cut off or missing.
    all: Vec<QueueId>,
    /// The tree must be linked again before it is used.
    pub stale: bool,
    /// And the accounts worked out again.
    pub has_stale_accounts: bool,
    /// Rises whenever the tree is linked again.
    pub version: u64,
    /// Some queue has a guarantee that the others must leave free.
    pub keeps_idle_guarantees: bool,
    /// Where queues are flat, the sum of their guarantees.
    pub flat_guarantees: Amounts,
}

impl Default for Queues {
    fn default() -> Self {
        let root = QueueId::at(0);
        let mut queues = Self {
            entries: Arena::default(),
            ids: HashMap::default(),
            root,
            attached: vec![root],
            all: vec![root],
            stale: true,
            has_stale_accounts: false,
            version: 0,
            keeps_idle_guarantees: false,
            flat_guarantees: Amounts::default(),
        };
        queues.find_or_add(&ROOT_QUEUE.into());
        queues.entries[root].present = true;
        queues
    }
}

impl Queues {
    pub fn find(&self, name: &str) -> Option<QueueId> {
        self.ids.get(name).copied()
    }

    pub fn iter(&self) -> impl Iterator<Item = (QueueId, &QueueEntry)> {
        self.entries.iter()
    }

    /// As of the last linking, in no particular order.
    pub fn all(&self) -> &[QueueId] {
        &self.all
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut QueueEntry> {
        self.entries.values_mut()
    }

    pub fn span(&self) -> usize {
        self.entries.span()
    }

    pub fn path(&self, leaf: QueueId) -> impl Iterator<Item = &QueueEntry> + Clone {
        self[leaf].path.iter().map(|&queue| &self[queue])
    }

    /// Whether `leaf` is `ancestor` or below it.
    pub fn is_under(&self, leaf: Option<QueueId>, ancestor: QueueId) -> bool {
        leaf.is_some_and(|leaf| self[leaf].path.contains(&ancestor))
    }

    pub fn leaves(&self) -> impl Iterator<Item = QueueId> {
        self.attached.iter().copied().filter(|&queue| self[queue].is_leaf())
    }

    /// The leaf, and up to `levels` of its ancestors below the root.
    pub fn sharing_ancestors(&self, leaf: QueueId, levels: usize) -> &[QueueId] {
        let path = &self[leaf].path;
        &path[..=levels.min(path.len().saturating_sub(2))]
    }

    /// Adds to the use of a leaf and of its ancestors.
    #[inline]
    pub(super) fn add_use(&mut self, leaf: QueueId, need: &Amounts, sign: i32) {
        if !self.keeps_idle_guarantees {
            return self.along_path(leaf, |queue| queue.account.used.add(need, sign));
        }
        for (resource, amount) in need.iter() {
            let mut change_below = 0;
            self.along_path(leaf, |queue| {
                let idle_before = queue.idle_guarantee(resource);
                queue.account.used.add_one(resource, amount * i64::from(sign));
                queue.usage.idle_guarantees_below.add_one(resource, change_below);
                change_below = queue.idle_guarantee(resource) - idle_before;
            });
        }
    }

    /// Works the idle guarantees out afresh, on a tree that is linked.
    pub fn count_idle_guarantees(&mut self, are_kept: bool, names: &ResourceNames) {
        self.keeps_idle_guarantees = are_kept && self.entries.values().any(|queue| !queue.terms.guarantee.is_empty());
        for queue in self.entries.values_mut() {
            queue.usage.idle_guarantees_below = Totals::default();
        }
        if !self.keeps_idle_guarantees {
            return;
        }
        // Children come before their parents.
        for &id in self.attached.iter().rev() {
            let Some(&parent) = self.entries[id].path.get(1) else { continue };
            for resource in names.all() {
                let idle = self.entries[id].idle_guarantee(resource);
                self.entries[parent].usage.idle_guarantees_below.add_one(resource, idle);
            }
        }
    }

    pub(super) fn along_path(&mut self, leaf: QueueId, mut visit: impl FnMut(&mut QueueEntry)) {
        for at in 0..self[leaf].path.len() {
            let queue = self[leaf].path[at];
            visit(&mut self[queue]);
        }
    }

    fn find_or_add(&mut self, name: &Name) -> QueueId {
        if let Some(id) = self.find(name) {
            return id;
        }
        let id = self.entries.insert(QueueEntry {
            spec: Queue::new(name.clone()),
            present: false,
            path: Path::new(),
            children: Vec::new(),
            fault: Some(QueueFault::Missing),
            seniority: 0,
            terms: Terms::default(),
            account: Account { label: format!("queue {name}").into(), ..Account::default() },
            usage: QueueUsage::default(),
            share: Share::default(),
            overuse: 0.0,
            node_groups: None,
            node_group_limits: Vec::new(),
            over_since: None,
            groups: 0,
        });
        self[id].path.push(id);
        self.ids.insert(name.clone(), id);
        self.stale = true;
        id
    }

    pub fn acquire(&mut self, name: &Name) -> QueueId {
        let id = self.find_or_add(name);
        self[id].groups += 1;
        id
    }

    pub fn release(&mut self, id: QueueId) {
        self[id].groups -= 1;
        self.stale |= !self[id].present;
    }

    /// Sets a queue's terms, or removes it. Returns whether anything changed.
    pub fn put(&mut self, name: &Name, spec: Option<Queue>, names: &mut ResourceNames) -> bool {
        let id = self.find_or_add(name);
        let present = spec.is_some() || id == self.root;
        let spec = spec.unwrap_or_else(|| Queue::new(name.clone()));
        let queue = &mut self.entries[id];
        if (queue.present, &queue.spec) == (present, &spec) {
            return false;
        }
        queue.terms = Terms {
            guarantee: names.limit(&spec.guarantee),
            deserved: names.limit(&spec.deserved),
            limit: names.limit(&spec.limit),
        };
        queue.account.max_applications = spec.max_applications;
        queue.node_groups = spec.node_groups.clone().map(Shared::new);
        let limits = spec
            .node_groups
            .iter()
            .flat_map(|rules| &rules.limits)
            .map(|(group, limit)| (group.clone(), names.limit(limit)));
        let limits: Vec<_> = limits.collect();
        self.has_stale_accounts |= queue.groups > 0 && queue.node_group_limits != limits;
        queue.node_group_limits = limits;
        queue.present = present;
        queue.spec = spec;
        if queue.groups == 0 && queue.children.is_empty() {
            // Its pods are likely to follow at once. With the right path now, they need not be charged twice.
            self[id].path = self.path_to_root(id).unwrap_or_else(|_| smallvec![id]);
        }
        self.stale = true;
        true
    }

    /// The error is the ancestor that is missing or in a loop.
    fn path_to_root(&self, leaf: QueueId) -> Result<Path, Name> {
        let (mut path, mut at): (Path, _) = (smallvec![leaf], leaf);
        while at != self.root {
            let parent = &self[at].spec.parent;
            let usable = |id: &QueueId| self[*id].present && !path.contains(id) && path.len() < MAX_DEPTH;
            at = self.find(parent).filter(usable).ok_or_else(|| parent.clone())?;
            path.push(at);
        }
        Ok(path)
    }

    /// Works out the tree from the queues' parents. A faulty queue stops only itself and those below it.
    pub fn link(&mut self) {
        let mut all = self.entries.ids();
        all.sort_by(|&a, &b| self[a].spec.name.cmp(&self[b].spec.name));
        for queue in self.entries.values_mut() {
            queue.children.clear();
        }
        for &id in &all {
            let (path, fault) = match self.path_to_root(id) {
                _ if !self[id].present => (smallvec![id], Some(QueueFault::Missing)),
                Err(ancestor) => (smallvec![id], Some(QueueFault::CutOff(ancestor))),
                Ok(path) => {
                    let closed = path.iter().map(|&queue| &self[queue].spec).find(|spec| spec.closed);
                    let fault = closed.map(|spec| QueueFault::Closed(spec.name.clone()));
                    (path, fault)
                }
            };
            if let Some(&parent) = path.get(1) {
                self[parent].children.push(id);
            }
            self.has_stale_accounts |= self[id].groups > 0 && self[id].path != path;
            self[id].path = path;
            self[id].fault = fault;
        }
        all.sort_by_key(|&id| self[id].spec.created);
        for (seniority, id) in (0..).zip(all) {
            let queue = &mut self.entries[id];
            queue.seniority = seniority;
            if queue.fault.is_none() && !queue.is_leaf() {
                queue.fault = Some(QueueFault::NotLeaf);
            }
            if !queue.present && queue.groups == 0 {
                self.ids.remove(&self.entries.remove(id).spec.name);
            }
        }
        self.all = self.entries.ids();
        self.attached.clear();
        let mut stack = vec![self.root];
        while let Some(id) = stack.pop() {
            self.attached.push(id);
            stack.extend(self[id].children.iter().rev());
        }
        self.stale = false;
        self.version += 1;
    }

    pub fn clear_accounts(&mut self) {
        for queue in self.entries.values_mut() {
            queue.account.used = Totals::default();
            queue.account.applications.clear();
            queue.usage = QueueUsage::default();
        }
        self.has_stale_accounts = false;
    }
}

impl Index<QueueId> for Queues {
    type Output = QueueEntry;

    fn index(&self, id: QueueId) -> &QueueEntry {
        &self.entries[id]
    }
}

impl IndexMut<QueueId> for Queues {
    fn index_mut(&mut self, id: QueueId) -> &mut QueueEntry {
        &mut self.entries[id]
    }
}
