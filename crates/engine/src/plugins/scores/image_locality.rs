//! `imagelocality`: the size of the pod's images that a node has, each discounted by how few nodes have it.

use super::{FixedScore, Score};
use crate::cluster::{Holders, NodeEntry};
use crate::model::Name;
use crate::plugins::PodContext;

/// kube-scheduler's thresholds, between which the score rises from 0 to 100.
const MIN_BYTES: i64 = 23 << 20;
const MAX_BYTES_PER_CONTAINER: i64 = 1000 << 20;

#[derive(Hash)]
pub struct ImageLocality {
    weight: i32,
    /// The pod's images that some node has, each with those nodes.
    images: Vec<(Name, Holders)>,
    containers: usize,
    nodes: usize,
}

impl FixedScore for ImageLocality {
    fn prepare(pod: PodContext) -> Option<Self> {
        let nodes = &pod.cluster.nodes;
        let weight = pod.cluster.policy.scores.node_order.image_locality;
        if weight == 0 {
            return None;
        }
        let wanted = &pod.constraints().images;
        let with_holders = |image: &Name| nodes.images.holders(image).map(|holders| (image.clone(), holders));
        let images: Vec<_> = wanted.iter().filter_map(with_holders).collect();
        (!images.is_empty()).then(|| Self { weight, images, containers: wanted.len(), nodes: nodes.table().len() })
    }

    fn score(&self, node: &NodeEntry) -> Score {
        let mut bytes: i64 = 0;
        for (image, holders) in &self.images {
            if let Some((_, size)) = node.spec.images.iter().find(|(name, _)| name == image) {
                let discounted = *size as f64 * (holders.count as f64 / self.nodes as f64);
                bytes = bytes.saturating_add(discounted as i64);
            }
        }
        let max_bytes = MAX_BYTES_PER_CONTAINER * self.containers as i64;
        let points = 100 * (bytes.clamp(MIN_BYTES, max_bytes) - MIN_BYTES) / (max_bytes - MIN_BYTES);
        Score::weighted(points, self.weight)
    }
}
