//! `NoSchedule` and `NoExecute` taints.

use super::{NodeFilter, NodeQuery};
use crate::cluster::{Cluster, NodeSet};
use crate::model::Node;
use crate::report::Refusal;

pub struct TaintToleration;

impl NodeFilter for TaintToleration {
    fn check(&self, cluster: &Cluster, query: &NodeQuery, node: &Node) -> Result<(), Refusal> {
        match query.rules.blocking_taint(&node.taints) {
            Some(taint) if cluster.policy.filters.taints => Err(Refusal::Taint(taint.clone())),
            _ => Ok(()),
        }
    }

    fn keep_passing(&self, cluster: &Cluster, query: &NodeQuery, nodes: &mut NodeSet) {
        if cluster.policy.filters.taints {
            cluster.nodes.table().keep_tolerated(&query.rules, nodes);
        }
    }
}
