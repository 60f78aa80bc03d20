//! `network-topology-aware`: the fuller a node's domains are, the better. That leaves whole domains free for gangs.

use std::cell::RefCell;
use std::sync::Arc;

use super::relative::Contenders;
use super::{RelativeScore, Score, clamp_weight};
use crate::amounts::Resource;
use crate::cluster::{Cluster, DomainId, DomainTree, NodeIndex};
use crate::model::{HOSTNAME_LABEL, TopologyRequest, TopologySource};
use crate::plugins::{Counters, PodContext, hash};

pub struct DomainPacking {
    tree: Arc<DomainTree>,
    weight: f64,
    /// Each with what the pod asks, and its part of all their weights.
    resources: Vec<(Resource, i64, f64)>,
    /// The lowest first, each with its part of all their weights.
    tiers: Vec<(u32, f64)>,
    /// Room for the work of one call.
    fullness: RefCell<Vec<f64>>,
}

/// A single host is no domain to keep free: the load scores judge that.
fn counts(tree: &DomainTree, domain: DomainId) -> bool {
    tree[domain].is_declared && tree[domain].tier_name.as_deref() != Some(HOSTNAME_LABEL)
}

impl RelativeScore for DomainPacking {
    fn prepare(pod: PodContext, _: &mut Counters) -> Option<Self> {
        let cluster = pod.cluster;
        let packing = cluster.policy.scores.domain_packing.as_ref().filter(|packing| packing.weight != 0)?;
        let tree = cluster.closeness(&TopologyRequest::soft(TopologySource::Volcano)).fabrics.first()?.tree.clone();

        let named =
            packing.resources.iter().filter_map(|(name, weight)| Some((cluster.resources.find(name)?, *weight)));
        let asked: Vec<_> = named.filter(|&(resource, weight)| weight > 0 && pod.need().get(resource) > 0).collect();
        let all_weights: f64 = asked.iter().map(|&(_, weight)| f64::from(weight)).sum();
        let with_part = |(resource, weight)| (resource, pod.need().get(resource), f64::from(weight) / all_weights);

        let mut tiers: Vec<u32> =
            tree.subtree(DomainId::ROOT).filter(|&each| counts(&tree, each)).map(|each| tree[each].tier).collect();
        tiers.sort_unstable();
        tiers.dedup();
        let lowest = *tiers.first()?;
        let faded = |tier: u32| packing.fading.powf((tier - lowest).into()).min(1e100);
        let all_faded: f64 = tiers.iter().map(|&tier| faded(tier)).sum();
        Some(Self {
            tree,
            weight: clamp_weight(packing.weight).into(),
            resources: asked.into_iter().map(with_part).collect(),
            tiers: tiers.iter().map(|&tier| (tier, faded(tier) / all_faded)).collect(),
            fullness: RefCell::default(),
        })
    }

    /// Nodes with the same lowest domain score alike.
    fn node_value(&self, _: &Cluster, node: NodeIndex) -> i64 {
        let lowest = self.tree.upward(self.tree.leaf(node)).find(|&domain| counts(&self.tree, domain));
        lowest.unwrap_or(DomainId::ROOT).index() as i64
    }

    fn cache_key(&self) -> u64 {
        hash("network-topology-aware")
    }

    fn score(&self, _: &Counters, nodes: Contenders) {
        let mut fullness = self.fullness.borrow_mut();
        fullness.clear();
        fullness.resize(self.tree.len(), 0.0);
        for &(resource, asked, part) in &self.resources {
            nodes.cluster.read_domain_use(&self.tree, resource, |used, allocatable| {
                for ((sum, &used), &allocatable) in fullness.iter_mut().zip(used).zip(allocatable) {
                    *sum += part * ((used as f64 + asked as f64) / allocatable.max(1) as f64).min(1.0);
                }
            });
        }
        nodes.set(|node| {
            let at_tier = |&(tier, part): &(u32, f64)| {
                let mut domains = self.tree.upward(self.tree.leaf(node));
                let domain = domains.find(|&each| self.tree[each].tier == tier && counts(&self.tree, each));
                part * domain.map_or(1.0, |domain| fullness[domain.index()])
            };
            Score::of(100.0 * self.weight * self.tiers.iter().map(at_tier).sum::<f64>())
        });
    }
}
