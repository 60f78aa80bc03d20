//! `leastrequested` and `mostrequested`: the mean of the free, or the used, percentages of CPU and memory.

use super::{KernelTerms, LoadScore, Score, clamp_weight};
use crate::amounts::Resource;
use crate::cluster::{Cluster, NodeEntry};
use crate::plugins::PodContext;

pub type LeastRequested = Requested<false>;
pub type MostRequested = Requested<true>;

pub struct Requested<const MOST: bool> {
    weight: i32,
    /// CPU and memory, with kube-scheduler's defaults for containers that name none.
    request: [i64; 2],
}

impl<const MOST: bool> Requested<MOST> {
    /// `None` if the node has none of the resource.
    fn percent(&self, node: &NodeEntry, resource: Resource) -> Option<i64> {
        let size = node.allocatable.get(resource);
        let used = node.scoring_used.get(resource).saturating_add(self.request[resource.index()]).min(size);
        let part = if MOST { used } else { size - used };
        // Float division gives the integer answer for any node below 64 TiB, and cannot overflow above that.
        (size > 0).then(|| (part as f64 * 100.0 / size as f64) as i64)
    }
}

impl<const MOST: bool> LoadScore for Requested<MOST> {
    fn prepare(pod: PodContext) -> Option<Self> {
        let weights = &pod.cluster.policy.scores.node_order;
        let weight = clamp_weight(if MOST { weights.most_requested } else { weights.least_requested });
        (weight != 0).then(|| Self { weight, request: pod.cluster.shape(pod.id).scoring })
    }

    fn score(&self, _: &Cluster, node: &NodeEntry) -> Score {
        let mean = match (self.percent(node, Resource::CPU), self.percent(node, Resource::MEMORY)) {
            (Some(cpu), Some(memory)) => (cpu + memory) / 2,
            (cpu, memory) => cpu.or(memory).unwrap_or(0),
        };
        Score::weighted(mean, self.weight)
    }

    fn max(&self) -> Score {
        Score::weighted(100, self.weight.max(0))
    }

    fn add_to_kernel(&self, terms: &mut KernelTerms) {
        if MOST {
            terms.most_requested = self.weight;
        } else {
            terms.least_requested = self.weight;
        }
    }
}
