//! Some fields of a pod work only where the kubelet lists a feature in the node's `status.declaredFeatures`.

use super::{NodeFilter, NodeQuery, keep_passing_one_by_one};
use crate::cluster::{Cluster, NodeSet};
use crate::model::Node;
use crate::report::Refusal;

pub struct DeclaredFeatures;

impl NodeFilter for DeclaredFeatures {
    fn check(&self, _: &Cluster, query: &NodeQuery, node: &Node) -> Result<(), Refusal> {
        let missing = query.rules.features.iter().find(|feature| !node.features.contains(feature));
        missing.map_or(Ok(()), |feature| Err(Refusal::FeatureMissing(feature.clone())))
    }

    fn keep_passing(&self, cluster: &Cluster, query: &NodeQuery, nodes: &mut NodeSet) {
        if !query.rules.features.is_empty() {
            keep_passing_one_by_one(self, cluster, query, nodes);
        }
    }
}
