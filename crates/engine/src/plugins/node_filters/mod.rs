//! The filters that read only a node's own object, and its place on the network. No eviction changes their verdict.

mod declared_features;
mod domain_limit;
mod node_affinity;
mod node_group;
mod node_unschedulable;
mod taint_toleration;
mod tdm;

use super::PodContext;
use crate::cluster::{Cluster, DomainLimit, NodeIndex, NodeRules, NodeSet};
use crate::model::{Node, NodeGroupRules, Shared};
use crate::report::Refusal;

/// In the order in which they are checked, before all other filters.
const NODE_FILTERS: &[&dyn NodeFilter] = &[
    &node_unschedulable::NodeUnschedulable,
    &taint_toleration::TaintToleration,
    &node_affinity::NodeAffinity,
    &node_group::NodeGroup,
    &tdm::Tdm,
    &declared_features::DeclaredFeatures,
    &domain_limit::DomainLimits,
];

trait NodeFilter {
    fn check(&self, cluster: &Cluster, query: &NodeQuery, node: &Node) -> Result<(), Refusal>;

    /// Keeps the nodes that pass [`Self::check`]. A filter that can tell that from sets need not look at each.
    fn keep_passing(&self, cluster: &Cluster, query: &NodeQuery, nodes: &mut NodeSet) {
        keep_passing_one_by_one(self, cluster, query, nodes);
    }
}

fn keep_passing_one_by_one(
    filter: &(impl NodeFilter + ?Sized),
    cluster: &Cluster,
    query: &NodeQuery,
    nodes: &mut NodeSet,
) {
    let refused = nodes.ones().filter(|&index| filter.check(cluster, query, node_at(cluster, index)).is_err());
    for index in refused.collect::<Vec<_>>() {
        nodes.remove(index);
    }
}

fn node_at(cluster: &Cluster, index: usize) -> &Node {
    &cluster.nodes.at(NodeIndex::at(index)).spec
}

/// All that these filters may know of a pod. Pods with equal queries share their [`Candidates`].
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct NodeQuery {
    pub rules: Shared<NodeRules>,
    /// Its queue's.
    pub node_groups: Option<Shared<NodeGroupRules>>,
    /// These hold until another pod of its group comes to a node, or leaves one.
    pub domain_limits: Vec<DomainLimit>,
}

impl NodeQuery {
    pub fn of(pod: PodContext) -> Self {
        Self { domain_limits: pod.cluster.domain_limits(pod.id), ..Self::in_any_domain(pod) }
    }

    /// It serves like pods, whichever sub-groups they are in.
    pub fn in_any_domain(pod: PodContext) -> Self {
        let node_groups = pod.queue().and_then(|queue| queue.node_groups.clone());
        Self { rules: pod.constraint_set().rules.clone(), node_groups, domain_limits: Vec::new() }
    }

    pub fn refusals(&self, cluster: &Cluster, node: &Node) -> impl Iterator<Item = Refusal> {
        NODE_FILTERS.iter().filter_map(move |filter| filter.check(cluster, self, node).err())
    }

    pub fn candidates(&self, cluster: &Cluster) -> Candidates {
        let mut candidates = Candidates { nodes: cluster.nodes.table().all_nodes(), dropped: Vec::new() };
        for &filter in NODE_FILTERS {
            candidates.narrow(cluster, self, filter);
        }
        candidates
    }

    /// The same, from the candidates that it would have in any domain.
    pub fn candidates_among(&self, cluster: &Cluster, mut in_any_domain: Candidates) -> Candidates {
        in_any_domain.narrow(cluster, self, &domain_limit::DomainLimits);
        in_any_domain
    }
}

/// The nodes that pass every node filter.
#[derive(Clone)]
pub struct Candidates {
    pub nodes: NodeSet,
    /// How many of the others each filter dropped, and what it said of the first.
    pub dropped: Vec<(usize, Refusal)>,
}

impl Candidates {
    fn narrow(&mut self, cluster: &Cluster, query: &NodeQuery, filter: &dyn NodeFilter) {
        let mut refused = self.nodes.clone();
        filter.keep_passing(cluster, query, &mut self.nodes);
        refused.difference_with(&self.nodes);
        if let Some(first) = refused.minimum()
            && let Err(refusal) = filter.check(cluster, query, node_at(cluster, first))
        {
            self.dropped.push((refused.count_ones(..), refusal));
        }
    }
}
