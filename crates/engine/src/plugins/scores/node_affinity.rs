//! `nodeaffinity`: the weights of the preferred terms that a node matches.

use std::cell::OnceCell;

use super::RelativeScore;
use super::relative::Contenders;
use crate::cluster::{Cluster, NodeIndex, NodeRules, NodeSet};
use crate::model::Shared;
use crate::plugins::{Counters, PodContext};

pub struct NodeAffinity {
    weight: i32,
    rules: Shared<NodeRules>,
    /// The nodes that match each term. Most pods find their cells made already, and never need these.
    matching: OnceCell<Vec<NodeSet>>,
}

impl RelativeScore for NodeAffinity {
    fn prepare(pod: PodContext, _: &mut Counters) -> Option<Self> {
        let weight = pod.cluster.policy.scores.node_order.node_affinity;
        let rules = &pod.constraint_set().rules;
        (weight != 0 && !rules.preferred.is_empty()).then(|| Self {
            weight,
            rules: rules.clone(),
            matching: OnceCell::new(),
        })
    }

    fn node_value(&self, cluster: &Cluster, node: NodeIndex) -> i64 {
        let terms = &self.rules.preferred;
        let table = cluster.nodes.table();
        let matching = self.matching.get_or_init(|| terms.iter().map(|(_, term)| table.matching(term)).collect());
        let matched = terms.iter().zip(matching).filter(|(_, nodes)| nodes.contains(node.get()));
        matched.map(|(&(weight, _), _)| i64::from(weight.max(0))).sum()
    }

    fn score(&self, _: &Counters, nodes: Contenders) {
        nodes.normalise(self.weight, |_, weights| Some(weights), |weights, extremes| extremes.percent_of_max(weights));
    }
}
