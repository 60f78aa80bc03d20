//! `usage`: how idle a node has been measured to be. A node whose load is not known scores nothing.
//!
//! The pods that came since count by their requests, so that a burst does not all go to the node that was idlest.

use super::{LoadScore, Score, clamp_weight};
use crate::amounts::Resource;
use crate::cluster::{Cluster, NodeEntry};
use crate::model::UsageScore;
use crate::plugins::PodContext;

pub struct Usage(UsageScore);

impl LoadScore for Usage {
    fn prepare(pod: PodContext) -> Option<Self> {
        pod.cluster.policy.scores.usage.map(Self)
    }

    fn score(&self, _: &Cluster, node: &NodeEntry) -> Score {
        let Some(measurement) = node.measurement else { return Score::ZERO };
        let UsageScore { weight, cpu_weight, memory_weight, request_ratio } = self.0;
        // It goes on falling past a full node, or a burst would fill the first of those by name.
        let idle = |resource: Resource, measured: f64, requests_seen: i64| {
            let unseen = (node.scoring_used.get(resource) - requests_seen).max(0) as f64;
            (1.0 - measured - request_ratio * unseen / node.allocatable.get(resource).max(1) as f64).max(-1.0)
        };
        let cpu = f64::from(cpu_weight) * idle(Resource::CPU, measurement.load.cpu, measurement.requests_seen[0]);
        let memory =
            f64::from(memory_weight) * idle(Resource::MEMORY, measurement.load.memory, measurement.requests_seen[1]);
        Score::of(
            100.0 * f64::from(clamp_weight(weight)) * (cpu + memory) / f64::from((cpu_weight + memory_weight).max(1)),
        )
    }

    fn max(&self) -> Score {
        Score::weighted(100, self.0.weight) + Score::of(1.0)
    }
}
