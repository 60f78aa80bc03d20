//! YuniKorn's `nodesortpolicy`: one weighted use over the resources that the node has. It does not depend on the pod.

use smallvec::SmallVec;

use super::{KernelTerms, LoadScore, Score};
use crate::amounts::Resource;
use crate::cluster::{Cluster, NodeEntry};
use crate::plugins::PodContext;

/// A node that others have overfilled counts as this many times full at most.
const MAX_USE: f64 = 10.0;
/// Weights are capped so that their sum stays finite.
const MAX_WEIGHT: f64 = 1e100;

pub struct NodeSortPolicy {
    /// `binpacking`, not `fair`.
    pack: bool,
    weights: SmallVec<[(Resource, f64); 3]>,
}

impl NodeSortPolicy {
    pub fn of(cluster: &Cluster) -> Option<Self> {
        let settings = cluster.policy.scores.node_sort.as_ref()?;
        let counted = settings.weights.iter().filter(|(_, weight)| *weight > 0.0);
        let weights =
            counted.filter_map(|(name, weight)| Some((cluster.resources.find(name)?, weight.min(MAX_WEIGHT))));
        Some(Self { pack: settings.pack, weights: weights.collect() })
    }

    pub fn points(&self, node: &NodeEntry) -> f64 {
        let mut weighted_use = 0.0;
        let mut all_weights = 0.0;
        for &(resource, weight) in &self.weights {
            let size = node.allocatable.get(resource);
            if size > 0 {
                weighted_use += weight * (node.used.get(resource) as f64 / size as f64).min(MAX_USE);
                all_weights += weight;
            }
        }
        let used = if all_weights > 0.0 { weighted_use / all_weights } else { 0.0 };
        100.0 * if self.pack { used } else { 1.0 - used }
    }
}

impl LoadScore for NodeSortPolicy {
    fn prepare(pod: PodContext) -> Option<Self> {
        Self::of(pod.cluster)
    }

    fn score(&self, _: &Cluster, node: &NodeEntry) -> Score {
        Score::of(self.points(node))
    }

    fn max(&self) -> Score {
        let most = if self.pack { 100.0 * MAX_USE } else { 100.0 };
        // One point more covers the rounding.
        Score::of(most + 1.0)
    }

    fn add_to_kernel(&self, terms: &mut KernelTerms) {
        terms.node_sort_policy = 100.0 * MAX_USE;
    }
}
