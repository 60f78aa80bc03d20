//! `nodegroup`: how much the pod's queue prefers a node's group.

use super::{FixedScore, Score};
use crate::cluster::NodeEntry;
use crate::model::{NodeGroupRules, Shared};
use crate::plugins::PodContext;

#[derive(Hash)]
pub struct NodeGroup(Shared<NodeGroupRules>);

impl FixedScore for NodeGroup {
    fn prepare(pod: PodContext) -> Option<Self> {
        pod.queue()?.node_groups.clone().map(Self)
    }

    fn score(&self, node: &NodeEntry) -> Score {
        let thousandths = self.0.score(&node.spec).unwrap_or(0);
        Score::of(f64::from(thousandths) / 1000.0)
    }
}
