//! How many pods or parts each domain could hold, by amounts alone. Other filters can only lower that.

use std::sync::Arc;

use super::part::{Batch, Demand, Part};
use super::{DomainSearch, ENTRIES_PER_CHECK};
use crate::amounts::Resource;
use crate::cluster::{Cluster, DomainId, DomainSums, DomainTree, Fabric};
use crate::index::Index;
use crate::place::members::count_slots;
use crate::plugins::Candidates;

const MAX_CACHED_DEMANDS: usize = 64;

impl Demand {
    /// How many such pods this much room holds.
    pub fn slots(&self, free: impl Fn(Resource) -> i64) -> i64 {
        let most = if self.is_one_per_node { 1 } else { i64::from(i32::MAX) };
        count_slots(&self.need, most, free)
    }
}

struct CachedSlots {
    demand: Demand,
    candidates: Arc<Candidates>,
    sums: DomainSums,
}

/// The slots of the demands that were last asked about, the latest last. Each costs only the nodes that have changed.
#[derive(Default)]
pub struct SlotCache {
    epoch: u64,
    all: Vec<CachedSlots>,
}

impl SlotCache {
    /// By domain.
    pub fn slots(&mut self, cluster: &Cluster, index: &mut Index, tree: &Arc<DomainTree>, demand: &Demand) -> &[i64] {
        if self.epoch != cluster.nodes.epoch {
            *self = Self { epoch: cluster.nodes.epoch, all: Vec::new() };
        }
        let is_wanted = |each: &CachedSlots| Arc::ptr_eq(&each.sums.tree, tree) && each.demand == *demand;
        if let Some(position) = self.all.iter().rposition(is_wanted) {
            self.all[position..].rotate_left(1);
        } else {
            if self.all.len() == MAX_CACHED_DEMANDS {
                self.all.remove(0);
            }
            let candidates = index.candidate_set(cluster, &demand.query);
            self.all.push(CachedSlots { demand: demand.clone(), candidates, sums: DomainSums::new(tree.clone()) });
        }
        let latest = self.all.len() - 1;
        let CachedSlots { demand, candidates, sums } = &mut self.all[latest];
        sums.catch_up(&cluster.nodes, |index, node| {
            if candidates.nodes.contains(index.get()) { demand.slots(|resource| node.free(resource)) } else { 0 }
        })
    }
}

/// A count for a domain, and for each below it.
pub struct Room {
    top: DomainId,
    counts: Vec<i64>,
}

impl Room {
    pub fn of(&self, domain: DomainId) -> i64 {
        self.counts[domain.index() - self.top.index()]
    }

    /// Lowers each count to how many times `other` has `count`.
    fn limit_by(&mut self, other: &Self, count: i64) {
        for (own, &others) in self.counts.iter_mut().zip(&other.counts) {
            *own = (*own).min(if others < count { 0 } else { others / count });
        }
    }

    /// In a domain that no one item may be spread over, there is only the room of its children.
    fn confine(&mut self, tree: &DomainTree, may_span: impl Fn(DomainId) -> bool) {
        for domain in tree.subtree(self.top).rev().filter(|&domain| !may_span(domain)) {
            let in_children = tree.children(domain).map(|child| self.of(child)).sum::<i64>();
            let position = domain.index() - self.top.index();
            self.counts[position] = self.counts[position].min(in_children);
        }
    }
}

impl DomainSearch<'_> {
    pub(super) fn slots(&mut self, cluster: &Cluster, demand: &Demand, tree: &Arc<DomainTree>, top: DomainId) -> Room {
        let all = self.placer.slot_cache.slots(cluster, &mut self.placer.index, tree, demand);
        let counts = all[top.index()..][..tree.subtree(top).len()].to_vec();
        self.placer.search_work += counts.len() as u64 / ENTRIES_PER_CHECK;
        Room { top, counts }
    }

    /// For parts like this one, whatever their own limit.
    pub(super) fn room_for_part(
        &mut self,
        cluster: &Cluster,
        part: &Part,
        tree: &Arc<DomainTree>,
        top: DomainId,
    ) -> Room {
        let mut room = Room { top, counts: vec![i64::MAX; tree.subtree(top).len()] };
        for (demand, count) in &part.demands {
            room.limit_by(&self.slots(cluster, demand, tree, top), *count);
        }
        for batch in part.batches.iter().filter(|batch| matches!(batch, Batch::Parts(_))) {
            room.limit_by(&self.room_for_items(cluster, batch, tree, top, u32::MAX), batch.len() as i64);
        }
        room
    }

    /// For a batch's pods, or for its parts, each within its limit and spread over no more than `tier`.
    pub(super) fn room_for_items(
        &mut self,
        cluster: &Cluster,
        batch: &Batch,
        tree: &Arc<DomainTree>,
        top: DomainId,
        tier: u32,
    ) -> Room {
        let part = match batch {
            Batch::Pods(demand, _) => return self.slots(cluster, demand, tree, top),
            Batch::Parts(parts) => &parts[0],
        };
        let mut room = self.room_for_part(cluster, part, tree, top);
        if let Some(fabric) = part.only_fabric().filter(|fabric| Arc::ptr_eq(&fabric.tree, tree)) {
            room.confine(tree, |domain| fabric.allows(domain) && tree[domain].tier <= tier);
        }
        room
    }
}

impl Part {
    pub fn only_fabric(&self) -> Option<&Fabric> {
        match &self.closeness.as_ref()?.fabrics[..] {
            [only] => Some(only),
            _ => None,
        }
    }
}
