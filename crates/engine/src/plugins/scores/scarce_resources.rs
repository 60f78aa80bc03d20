//! `resource-strategy-fit`'s `sra`, which steers pods off the nodes that have scarce resources.

use super::{FixedScore, Score, clamp_weight};
use crate::amounts::Resource;
use crate::cluster::NodeEntry;
use crate::plugins::PodContext;

#[derive(Hash)]
pub struct ScarceResources {
    weight: i32,
    resources: Vec<(Resource, u32)>,
    /// With those of the resources that no node has.
    all_weights: u64,
}

impl FixedScore for ScarceResources {
    fn prepare(pod: PodContext) -> Option<Self> {
        let settings = pod.cluster.policy.scores.scarcity.as_ref()?;
        let all_weights = settings.resources.iter().map(|&(_, weight)| u64::from(weight)).sum();
        let known =
            settings.resources.iter().filter_map(|(name, weight)| Some((pod.cluster.resources.find(name)?, *weight)));
        (all_weights > 0).then(|| Self {
            weight: clamp_weight(settings.weight),
            resources: known.collect(),
            all_weights,
        })
    }

    fn score(&self, node: &NodeEntry) -> Score {
        let on_node = self.resources.iter().filter(|&&(resource, _)| node.allocatable.get(resource) > 0);
        let weights: f64 = on_node.map(|&(_, weight)| f64::from(weight)).sum();
        Score::of(100.0 * f64::from(self.weight) * (1.0 - weights / self.all_weights as f64))
    }
}
