//! A cordoned node takes only the pods that tolerate its cordon.

use super::{NodeFilter, NodeQuery};
use crate::cluster::{Cluster, NodeSet};
use crate::model::{Effect, Name, Node, Taint};
use crate::report::Refusal;

const CORDON: Taint = Taint {
    key: Name::new_static("node.kubernetes.io/unschedulable"),
    value: Name::new_static(""),
    effect: Effect::NoSchedule,
};

pub struct NodeUnschedulable;

impl NodeFilter for NodeUnschedulable {
    fn check(&self, _: &Cluster, query: &NodeQuery, node: &Node) -> Result<(), Refusal> {
        if node.cordoned && !query.rules.tolerates(&CORDON) { Err(Refusal::Cordoned) } else { Ok(()) }
    }

    fn keep_passing(&self, cluster: &Cluster, query: &NodeQuery, nodes: &mut NodeSet) {
        if !query.rules.tolerates(&CORDON) {
            nodes.difference_with(&cluster.nodes.table().cordoned);
        }
    }
}
