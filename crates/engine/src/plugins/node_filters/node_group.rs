//! Volcano's `nodegroup`: a queue's pods run only in the node groups that are open to it.

use super::{NodeFilter, NodeQuery, keep_passing_one_by_one};
use crate::cluster::{Cluster, NodeSet};
use crate::model::Node;
use crate::report::Refusal;

pub struct NodeGroup;

impl NodeFilter for NodeGroup {
    fn check(&self, _: &Cluster, query: &NodeQuery, node: &Node) -> Result<(), Refusal> {
        let is_open = query.node_groups.as_ref().is_none_or(|rules| rules.score(node).is_some());
        if is_open { Ok(()) } else { Err(Refusal::NodeGroup) }
    }

    fn keep_passing(&self, cluster: &Cluster, query: &NodeQuery, nodes: &mut NodeSet) {
        if query.node_groups.is_some() {
            keep_passing_one_by_one(self, cluster, query, nodes);
        }
    }
}
