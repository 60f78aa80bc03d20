//! The network, as plain values for reports.

use std::collections::{BTreeMap, BTreeSet};

use super::Engine;
use crate::cluster::{Collective, DomainId, DomainTree, NodeIndex};
use crate::model::{GroupKey, Name};
use crate::report::{DomainView, HierarchyView, Span};

impl Engine {
    /// False if no group can have any [`Self::spans`].
    pub fn has_topology(&self) -> bool {
        !self.cluster.network.hierarchies.is_empty() || self.cluster.network.has_been_asked()
    }

    /// Every hierarchy of domains. Most clusters have none.
    pub fn hierarchies(&self) -> Vec<HierarchyView> {
        let all = self.cluster.network.hierarchies.iter();
        all.map(|hierarchy| HierarchyView {
            name: hierarchy.name.clone(),
            domains: self.domain_views(&self.cluster.domain_tree(&hierarchy.domains)),
        })
        .collect()
    }

    fn domain_views(&self, tree: &DomainTree) -> Vec<DomainView> {
        let mut views: Vec<DomainView> = Vec::new();
        // For the rest of a domain's nodes, that of the domain.
        let mut positions: Vec<Option<usize>> = Vec::with_capacity(tree.len());
        for id in tree.subtree(DomainId::ROOT) {
            let domain = &tree[id];
            let parent = domain.parent.and_then(|parent| positions[parent.index()]);
            positions.push(if domain.is_declared { Some(views.len()) } else { parent });
            if domain.is_declared {
                let (name, tier_name) = (domain.name.clone(), domain.tier_name.clone());
                views.push(DomainView { name, tier: domain.tier, tier_name, parent, nodes: Vec::new() });
            }
            if let Some(position) = positions[id.index()].filter(|_| tree.is_leaf(id)) {
                let name = |&node: &NodeIndex| self.cluster.node_name(self.cluster.nodes.table().id(node)).clone();
                views[position].nodes.extend(tree.nodes(id).iter().map(name));
            }
        }
        views
    }

    /// The domains that a group's pods are in, the lowest tier first. None for a group that has no topology.
    pub fn spans(&self, group: &GroupKey) -> Vec<Span> {
        let cluster = &self.cluster;
        let Some(group) = cluster.groups.find(group) else { return Vec::new() };
        let whole = Collective::whole(group);
        let closeness = cluster.closeness_of(whole).or_else(|| {
            Some(cluster.closeness(cluster.groups[group].requests().min_by_key(|request| request.to_string())?))
        });
        let Some(closeness) = closeness else { return Vec::new() };
        let nodes: Vec<NodeIndex> = cluster.located_pods(whole).map(|(_, node)| node).collect();
        let trees = closeness.fabrics.iter().map(|fabric| &fabric.tree);
        let closest =
            trees.min_by_key(|tree| tree.common_domain(nodes.iter().copied()).map(|domain| tree[domain].tier));
        closest.map(|tree| spans(tree, &nodes)).unwrap_or_default()
    }
}

fn spans(tree: &DomainTree, nodes: &[NodeIndex]) -> Vec<Span> {
    let mut by_tier: BTreeMap<u32, (BTreeSet<DomainId>, usize)> = BTreeMap::new();
    for domain in nodes.iter().flat_map(|&node| tree.upward(tree.leaf(node))).filter(|&each| tree[each].is_declared) {
        let (domains, pods) = by_tier.entry(tree[domain].tier).or_default();
        domains.insert(domain);
        *pods += 1;
    }
    let span = |(tier, (domains, pods)): (u32, (BTreeSet<DomainId>, usize))| Span {
        tier,
        tier_name: domains.iter().find_map(|&domain| tree[domain].tier_name.clone()),
        domains: domains.iter().map(|&domain| tree[domain].name.clone()).collect::<Vec<Name>>(),
        pods_outside: nodes.len().saturating_sub(pods),
    };
    by_tier.into_iter().map(span).collect()
}
