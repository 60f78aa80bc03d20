//! `nodeSelector`, and required node affinity.

use super::{NodeFilter, NodeQuery};
use crate::cluster::{Cluster, NodeSet};
use crate::model::Node;
use crate::report::Refusal;

pub struct NodeAffinity;

impl NodeFilter for NodeAffinity {
    fn check(&self, cluster: &Cluster, query: &NodeQuery, node: &Node) -> Result<(), Refusal> {
        let is_selected = query.rules.selector.matches(&node.labels);
        let is_allowed = query.rules.required.as_ref().is_none_or(|terms| terms.matches(&node.name, &node.labels));
        if cluster.policy.filters.node_affinity && !(is_selected && is_allowed) {
            return Err(Refusal::NodeAffinity);
        }
        Ok(())
    }

    fn keep_passing(&self, cluster: &Cluster, query: &NodeQuery, nodes: &mut NodeSet) {
        if cluster.policy.filters.node_affinity {
            cluster.nodes.table().keep_selected(&query.rules, nodes);
        }
    }
}
