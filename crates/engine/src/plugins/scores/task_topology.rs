//! `task-topology`: some roles of a PodGroup would rather share a node, and some would rather not.

use super::{LoadScore, Score, clamp_weight};
use crate::cluster::{Cluster, NodeEntry};
use crate::model::RolePreferences;
use crate::plugins::PodContext;

pub struct TaskTopology {
    weight: i32,
    preferences: RolePreferences,
}

impl LoadScore for TaskTopology {
    fn prepare(pod: PodContext) -> Option<Self> {
        let preferences = pod.constraints().roles.as_deref()?.clone();
        Some(Self { weight: pod.cluster.policy.scores.task_topology, preferences })
    }

    /// One pod to be near earns half of the points, and one to be apart from loses half. Each more adds half of the rest.
    fn score(&self, cluster: &Cluster, node: &NodeEntry) -> Score {
        let RolePreferences { group, near, apart } = &self.preferences;
        let (mut wanted, mut unwanted) = (0, 0);
        for pod in node.residents.iter().filter(|pod| pod.group.is_some_and(|id| cluster.groups[id].key == *group)) {
            let role = cluster.pods[pod.pod].role();
            wanted += i32::from(near.iter().any(|each| each == role));
            unwanted += i32::from(apart.iter().any(|each| each == role));
        }
        let part = |pods: i32| 1.0 - 0.5_f64.powi(pods);
        let fraction = if unwanted > 0 { -part(unwanted) } else { part(wanted) };
        Score::of(100.0 * f64::from(clamp_weight(self.weight)) * fraction)
    }

    fn max(&self) -> Score {
        Score::weighted(100, self.weight)
    }
}
