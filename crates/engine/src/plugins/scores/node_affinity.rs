//! `nodeaffinity`: the weights of the preferred terms that a node matches.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::RelativeScore;
use super::relative::Contenders;
use crate::cluster::{Cluster, NodeIndex, NodeSet};
use crate::model::{Constraints, NodeTerm, Shared};
use crate::plugins::counters::CounterId;
use crate::plugins::{Counter, Counters, PodContext, hash};

/// A term that lists more hosts than this counts as one that names a pool.
const MAX_LISTED_HOSTS: usize = 64;

pub struct NodeAffinity {
    weight: i32,
    preference: Preference,
}

enum Preference {
    /// A few hosts, such as those that have a task's data. Each pod may name others, so these get no cells of their own.
    Hosts(CounterId),
    Pools {
        constraints: Shared<Constraints>,
        /// The nodes that match each term. Most pods find their cells made already, and never need these.
        matching: OnceCell<Vec<NodeSet>>,
    },
}

/// `None` unless every term lists a few hosts.
fn weights_of_hosts(cluster: &Cluster, terms: &[(i32, NodeTerm)]) -> Option<HashMap<NodeIndex, i32>> {
    let mut weights: HashMap<NodeIndex, i32> = HashMap::default();
    for &(weight, ref term) in terms.iter().filter(|(weight, _)| *weight > 0) {
        for node in cluster.nodes.table().matching_few(term, MAX_LISTED_HOSTS)? {
            let sum = weights.entry(node).or_default();
            *sum = sum.checked_add(weight)?;
        }
    }
    Some(weights)
}

impl RelativeScore for NodeAffinity {
    fn prepare(pod: PodContext, counters: &mut Counters) -> Option<Self> {
        let cluster = pod.cluster;
        let weight = cluster.policy.scores.node_order.node_affinity;
        let constraints = &pod.constraint_set().constraints;
        if weight == 0 || constraints.preferred_nodes.is_empty() {
            return None;
        }
        let preference = match weights_of_hosts(cluster, &constraints.preferred_nodes) {
            Some(weights) => Preference::Hosts(counters.add(cluster, Counter::fixed(cluster, weights))),
            None => Preference::Pools { constraints: constraints.clone(), matching: OnceCell::new() },
        };
        Some(Self { weight, preference })
    }

    fn node_value(&self, cluster: &Cluster, node: NodeIndex) -> i64 {
        let Preference::Pools { constraints, matching } = &self.preference else { return 0 };
        let terms = &constraints.preferred_nodes;
        let table = cluster.nodes.table();
        let matching = matching.get_or_init(|| terms.iter().map(|(_, term)| table.matching(term)).collect());
        let matched = terms.iter().zip(matching).filter(|(_, nodes)| nodes.contains(node.get()));
        matched.map(|(&(weight, _), _)| i64::from(weight.max(0))).sum()
    }

    fn cache_key(&self) -> u64 {
        let Preference::Pools { constraints, .. } = &self.preference else { return 0 };
        hash(&constraints.preferred_nodes)
    }

    fn score(&self, counters: &Counters, nodes: Contenders) {
        let weights = |node, value| match self.preference {
            Preference::Hosts(counter) => Some(counters[counter].on_node(node).into()),
            Preference::Pools { .. } => Some(value),
        };
        nodes.normalise(self.weight, weights, |weights, extremes| extremes.percent_of_max(weights));
    }
}
