//! Deals a batch out to the children of a domain, in the order of its ranks.
//!
//! The roomiest children fill first, and the last pods take the tightest that holds them all. That uses the fewest
//! children, and leaves the large gaps whole. In a leaf, each pod takes its best node.

use std::cmp::Reverse;
use std::sync::Arc;

use fixedbitset::FixedBitSet;

use super::part::{Batch, Part};
use super::room::Room;
use super::{DomainSearch, ENTRIES_PER_CHECK, Region};
use crate::cluster::{Cluster, DomainId, DomainTree, Txn};
use crate::place::{Attempt, COST_OF_A_MOVE};

/// Turning the index to other nodes costs about as much as this many checks, and one for each of those nodes.
pub const COST_OF_A_DOMAIN: u64 = 64;

/// One round of dealing.
struct Round<'a> {
    batch: &'a Batch,
    region: &'a Region,
    tree: &'a Arc<DomainTree>,
    /// In this round, no part is spread over a higher tier.
    tier: u32,
    /// For the batch's items, and for its main pods.
    room: Room,
    slots: Room,
    mates: &'a Mates,
    items_to_come: i64,
}

/// Where the other pods of the part are.
struct Mates {
    domains: FixedBitSet,
    /// The leaf of the one whose rank is nearest.
    neighbour: Option<DomainId>,
}

impl Mates {
    fn of(cluster: &Cluster, part: &Part, batch: &Batch, tree: &DomainTree) -> Self {
        let rank = cluster.pods[batch.pods_at(0)[0]].seniority().rank;
        let mut domains = FixedBitSet::with_capacity(tree.len());
        let mut nearest = None;
        for (pod, node) in cluster.located_pods(part.collective) {
            let leaf = tree.leaf(node);
            for domain in tree.upward(leaf) {
                if domains.put(domain.index()) {
                    break;
                }
            }
            let mate = (cluster.pods[pod].seniority().rank.abs_diff(rank), leaf);
            nearest = Some(nearest.map_or(mate, |nearest: (u32, DomainId)| nearest.min(mate)));
        }
        Self { domains, neighbour: nearest.map(|(_, leaf)| leaf) }
    }
}

impl DomainSearch<'_> {
    /// Places a batch of a part from its first item on, and returns how many found room.
    pub(super) fn deal(&mut self, txn: &mut Txn, part: &Part, batch: &Batch, region: &Region) -> usize {
        let Some((tree, top)) = &region.domain else { return self.place_items(txn, batch, 0..batch.len(), region) };
        let mut placed = 0;
        let tiers = tiers_to_deal_at(batch, tree, *top);
        let mates = Mates::of(txn, part, batch, tree);
        self.placer.search_work += txn.pods_of(part.collective).len() as u64 / ENTRIES_PER_CHECK;
        for &tier in &tiers {
            if placed < batch.len() {
                let round = Round {
                    batch,
                    region,
                    tree,
                    tier,
                    room: self.room_for_items(txn, batch, tree, *top, tier),
                    slots: self.slots(txn, batch.main_demand(), tree, *top),
                    mates: &mates,
                    items_to_come: part.pods_to_come / batch.pods_at(0).len() as i64,
                };
                placed = self.deal_within(txn, &round, *top, placed);
            }
        }
        if tiers.is_empty() { self.place_items(txn, batch, 0..batch.len(), region) } else { placed }
    }

    /// Returns the first item that is still not placed.
    fn deal_within(&mut self, txn: &mut Txn, round: &Round, domain: DomainId, mut next: usize) -> usize {
        let Round { batch, tree, room, .. } = round;
        let is_for_one_item = match batch {
            Batch::Pods(..) => tree.is_leaf(domain),
            Batch::Parts(parts) => {
                tree[domain].tier <= round.tier && parts[0].only_fabric().is_some_and(|it| it.allows(domain))
            }
        };
        if is_for_one_item {
            let end = batch.len().min(next.saturating_add(room.of(domain) as usize));
            return self.place_items(txn, batch, next..end, &round.region.and(tree, domain));
        }

        let is_by_neighbour = |child| round.mates.neighbour.is_some_and(|leaf| tree.contains(child, leaf));
        let has_mates = |child: DomainId| round.mates.domains.contains(child.index());
        // The first to take is last.
        let mut children: Vec<DomainId> = tree.children(domain).filter(|&child| room.of(child) > 0).collect();
        children.sort_unstable_by_key(|&child| {
            let is_declared = tree[child].is_declared;
            (is_by_neighbour(child), has_mates(child), is_declared, room.of(child), Reverse(child))
        });
        while next < batch.len()
            && !self.is_spent()
            && let Some(&first) = children.last()
        {
            let wanted = (batch.len() - next) as i64 + round.items_to_come;
            let mut position = children.len() - 1;
            if !has_mates(first) && room.of(first) >= wanted {
                let large_enough = children.iter().enumerate().filter(|&(_, &child)| room.of(child) >= wanted);
                let tightest =
                    large_enough.min_by_key(|&(_, &child)| (!tree[child].is_declared, round.slots.of(child), child));
                position = tightest.map_or(position, |(position, _)| position);
            }
            next = self.deal_within(txn, round, children.remove(position), next);
        }
        next
    }

    /// One by one, until one fails. Returns the first item that is not placed.
    fn place_items(&mut self, txn: &mut Txn, batch: &Batch, items: std::ops::Range<usize>, region: &Region) -> usize {
        let mut next = items.start;
        match batch {
            Batch::Parts(parts) => {
                while next < items.end && self.place_part(txn, &parts[next], region) {
                    next += 1;
                }
            }
            Batch::Pods(..) if region.is_empty() || items.is_empty() => {}
            Batch::Pods(_, pods) => {
                let attempt = Attempt { scope: region.nodes(), ..self.attempt.clone() };
                while next < items.end && self.placer.place_pod(txn, pods[next], &attempt) {
                    next += 1;
                }
                let placed = (next - items.start) as u64;
                let nodes = attempt.scope.count(txn) as u64;
                self.placer.search_work += COST_OF_A_DOMAIN + nodes + COST_OF_A_MOVE * placed;
            }
        }
        next
    }
}

/// Parts are dealt in rounds, so that each gets the lowest tier that it can. Those that have begun, or that are not
/// in this tree alone, are not dealt: each looks for its own domain.
fn tiers_to_deal_at(batch: &Batch, tree: &Arc<DomainTree>, top: DomainId) -> Vec<u32> {
    let part = match batch {
        Batch::Pods(..) => return vec![u32::MAX],
        Batch::Parts(parts) => &parts[0],
    };
    let fabric = part.only_fabric().filter(|fabric| Arc::ptr_eq(&fabric.tree, tree) && !part.is_begun);
    let Some(fabric) = fabric else { return Vec::new() };
    let mut tiers: Vec<u32> = Vec::new();
    for domain in tree.subtree(top).filter(|&domain| fabric.allows(domain)) {
        if let Err(position) = tiers.binary_search(&tree[domain].tier) {
            tiers.insert(position, tree[domain].tier);
        }
    }
    tiers
}
