//! For a unit that no domain fits: the one that comes nearest, what that lacks, and who is in the way there.

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;

use super::part::{Batch, Part};
use super::room::Room;
use super::{DomainSearch, Region};
use crate::amounts::{Amounts, Resource, Size};
use crate::arena::{NodeId, PodId};
use crate::cluster::{Cluster, DomainId, DomainTree, NodeIndex, Txn};
use crate::model::{Name, Resources};
use crate::place::{Detail, Failure, has_filters};
use crate::report::{NearestDomain, NoDomain};

/// No more of those in the way are named.
const MAX_NAMED: usize = 5;

impl DomainSearch<'_> {
    /// Describes the outermost part with a hard limit that does not fit, if that is why the unit does not.
    pub(super) fn describe_nearest(&mut self, txn: &mut Txn, top: &Part, failure: &mut Failure) {
        let everywhere = Region::anywhere_in(&self.attempt.scope);
        let Some(part) = self.first_misfit(txn, top, &everywhere) else { return };
        let Some(tier) = part.closeness.as_ref().and_then(|closeness| closeness.request.required.clone()) else {
            return;
        };
        let mut nearest = None;
        if let Some((tree, domain, is_too_small)) = self.roomiest(txn, part) {
            let region = everywhere.and(&tree, domain);
            let fit = self.count_fitting(txn, part, &region, failure);
            if fit == part.pods.len() {
                return;
            }
            let tells_all = self.attempt.detail == Detail::Nodes;
            let nodes = if tells_all { self.candidates(txn, part, &region) } else { Vec::new() };
            let mut in_the_way = in_the_way(txn, part, &nodes);
            let others_in_the_way = in_the_way.drain(MAX_NAMED.min(in_the_way.len())..).count();
            let cause = failure.cause.as_ref().filter(|_| tells_all);
            nearest = Some(NearestDomain {
                name: tree[domain].name.clone(),
                fit: fit as u32,
                is_too_small,
                nodes_ruled_out: if tells_all { self.count_ruled_out(txn, part, &region) } else { 0 },
                lacks: if tells_all { lacking_amounts(txn, part, &nodes) } else { Resources::default() },
                refused: cause.map(|cause| (txn.pods[cause.pod].spec.key.clone(), cause.nodes.clone())),
                in_the_way,
                others_in_the_way,
            });
        }
        failure.no_domain = Some(Box::new(NoDomain {
            group: txn.groups[part.collective.group].key.clone(),
            sub_group: txn.sub_group_name(part.collective),
            tier,
            need: part.pods.len() as u32,
            pod: txn.pods[part.batches[0].pods_at(0)[0]].spec.key.clone(),
            is_fixed: part.is_begun,
            nearest,
            gave_up: failure.gave_up,
        }));
    }

    /// The parts that come before it are left placed.
    fn first_misfit<'p>(&mut self, txn: &mut Txn, part: &'p Part, region: &Region) -> Option<&'p Part> {
        if part.is_hard() {
            return Some(part);
        }
        let misfit = part.parts().find(|inner| !self.place_part(txn, inner, region))?;
        self.first_misfit(txn, misfit, region)
    }

    /// Of the widest domains that its limit allows: one that could hold it if it were empty, then the one with room for
    /// the most of its pods, and then the largest. Says too whether that is too small.
    fn roomiest(&mut self, cluster: &Cluster, part: &Part) -> Option<(Arc<DomainTree>, DomainId, bool)> {
        let limit = cluster.domain_limit(part.collective)?;
        let mut best = None;
        for (position, fabric) in limit.closeness.fabrics.iter().enumerate() {
            let tree = &fabric.tree;
            let room = |batch| self.room_for_items(cluster, batch, tree, DomainId::ROOT, u32::MAX);
            let rooms: Vec<_> = part.batches.iter().map(room).collect();
            let is_open = |domain: &DomainId| limit.fixed.as_ref().is_none_or(|all| all.contains(&(position, *domain)));
            for domain in fabric.widest_within(DomainId::ROOT).filter(is_open) {
                let pods = |(batch, room): (&Batch, _)| pods_in_room(batch, room, domain);
                let fit = part.batches.iter().zip(&rooms).map(pods).sum::<usize>();
                let is_large_enough =
                    self.attempt.detail < Detail::Nodes || self.could_hold(cluster, part, tree.nodes(domain));
                let standing = (is_large_enough, fit, tree.nodes(domain).len());
                if best.as_ref().is_none_or(|(best, _, _)| standing > *best) {
                    best = Some((standing, tree.clone(), domain));
                }
            }
        }
        best.map(|((is_large_enough, ..), tree, domain)| (tree, domain, !is_large_enough))
    }

    /// Whether these nodes would have slots for each kind of its pods, were they empty.
    fn could_hold(&mut self, cluster: &Cluster, part: &Part, nodes: &[NodeIndex]) -> bool {
        part.demands.iter().all(|(demand, count)| {
            let candidates = self.placer.index.candidate_set(cluster, &demand.query);
            let open = nodes.iter().filter(|node| candidates.nodes.contains(node.get()));
            let entries = open.map(|&node| &cluster.nodes[cluster.nodes.table().id(node)]);
            entries.map(|node| demand.slots(|resource| node.allocatable.get(resource))).sum::<i64>() >= *count
        })
    }

    /// The nodes of a region that are large enough for its main pods, but that a node filter keeps those off.
    fn count_ruled_out(&mut self, cluster: &Cluster, part: &Part, region: &Region) -> usize {
        let Some((tree, domain)) = &region.domain else { return 0 };
        let demand = part.main_demand();
        let candidates = self.placer.index.candidate_set(cluster, &demand.query);
        let ruled_out = tree.nodes(*domain).iter().filter(|node| !candidates.nodes.contains(node.get()));
        ruled_out.filter(|&&node| cluster.nodes[cluster.nodes.table().id(node)].could_hold(&demand.need)).count()
    }

    /// Where amounts are all that matters this is a count. Otherwise the pods are placed, and the first that fails is noted.
    fn count_fitting(&mut self, txn: &mut Txn, part: &Part, region: &Region, failure: &mut Failure) -> usize {
        let is_alike = |&pod: &PodId| txn.pods[pod].shape == txn.pods[part.pods[0]].shape;
        if let Some((tree, domain)) = &region.domain
            && part.is_uniform()
            && part.is_in_one_tree()
            && part.pods.iter().all(is_alike)
            && !has_filters(txn, part.pods[0], self.attempt.reservations)
        {
            let room = self.room_for_items(txn, &part.batches[0], tree, *domain, u32::MAX);
            return pods_in_room(&part.batches[0], &room, *domain);
        }
        let mut trial = txn.nested();
        let mut fit = 0;
        for batch in &part.batches {
            let placed = self.deal(&mut trial, part, batch, region);
            fit += placed * batch.pods_at(0).len();
            if let Batch::Pods(_, pods) = batch
                && let Some(&pod) = pods.get(placed)
                && failure.cause.is_none()
            {
                failure.cause = Some(Box::new(self.placer.cause(&trial, pod, fit as u32, self.attempt)));
            }
        }
        fit
    }

    /// The nodes of a region that could hold one of the part's pods if they were empty.
    fn candidates(&mut self, cluster: &Cluster, part: &Part, region: &Region) -> Vec<NodeId> {
        let scope = region.nodes();
        let mut nodes = cluster.nodes.table().no_nodes();
        for (demand, _) in &part.demands {
            let passing = self.placer.index.candidates(cluster, &demand.query, &scope).into_iter();
            let large_enough = passing.filter(|&node| cluster.nodes[node].could_hold(&demand.need));
            nodes.extend(large_enough.map(|node| cluster.nodes.table().index(node).get()));
        }
        nodes.ones().map(|index| cluster.nodes.table().id(NodeIndex::at(index))).collect()
    }
}

fn pods_in_room(batch: &Batch, room: &Room, domain: DomainId) -> usize {
    batch.len().min(room.of(domain) as usize) * batch.pods_at(0).len()
}

/// By how much the part wants more than these nodes have free in all.
fn lacking_amounts(cluster: &Cluster, part: &Part, nodes: &[NodeId]) -> Resources {
    let lacking = |(resource, wanted): (_, i64)| {
        let free = nodes.iter().map(|&node| cluster.nodes[node].free(resource).max(0)).fold(0, i64::saturating_add);
        (resource, wanted.saturating_sub(free))
    };
    let is_told = |&(resource, amount): &(_, i64)| amount > 0 && (resource != Resource::PODS || !nodes.is_empty());
    cluster.resources.resources(cluster.total_need(&part.pods).iter().map(lacking).filter(is_told))
}

/// The groups, and the foreign pods, that use what the part wants of these nodes. Those that use the most come first.
fn in_the_way(cluster: &Cluster, part: &Part, nodes: &[NodeId]) -> Vec<Name> {
    let mut by_owner: HashMap<_, Size> = HashMap::default();
    for node in nodes.iter().map(|&node| &cluster.nodes[node]) {
        // What the node would run out of first.
        let need = &part.main_demand().need;
        let slots = part.main_demand().slots(|resource| node.free(resource));
        let is_scarce = |&(resource, amount): &(_, i64)| {
            node.free(resource) / amount <= slots && node.allocatable.get(resource) / amount > slots
        };
        let scarce: Amounts = need.iter().filter(is_scarce).collect();
        for resident in &node.residents {
            let takes = &cluster.shapes[resident.shape].need;
            let taken: Amounts = takes.iter().filter(|&(resource, _)| scarce.get(resource) > 0).collect();
            if !taken.is_empty() && resident.group != Some(part.collective.group) {
                let sum = by_owner.entry(resident.group.ok_or(resident.pod)).or_default();
                *sum = sum.and(cluster.size(&taken));
            }
        }
    }
    let key = |owner| match owner {
        Ok(group) => &cluster.groups[group].key.key,
        Err(pod) => &cluster.pods[pod].spec.key,
    };
    let mut owners: Vec<_> = by_owner.into_iter().collect();
    owners.sort_unstable_by_key(|&(owner, size)| (Reverse(size), key(owner)));
    let name = |(owner, _)| match owner {
        Ok(group) => cluster.groups[group].key.to_string().into(),
        Err(pod) => cluster.pods[pod].spec.key.as_str().into(),
    };
    owners.into_iter().map(name).collect()
}
