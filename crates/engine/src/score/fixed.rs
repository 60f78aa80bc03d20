//! What a node's own object says of it: `imagelocality`, `nodegroup` and `sra`, and the raw values of `nodeaffinity`
//! and `tainttoleration`.

use super::{Score, clamp_weight};
use crate::cluster::{Cluster, NodeEntry, NodeRules};
use crate::filter::{NodeGroupAccess, PreparedPod};
use crate::index::NodeTable;
use crate::model::{Effect, Name, Shared};

/// All that a node's object adds to its score.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Traits {
    /// `PreferNoSchedule` taints that the pod does not tolerate.
    pub taints: i64,
    /// The weights of the preferred terms that match.
    pub affinity: i64,
    pub bonus: Score,
}

/// Equal for all pods that see the same traits on every node.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FixedScorer {
    pub rules: Shared<NodeRules>,
    pub node_groups: Option<NodeGroupAccess>,
    /// The pod's images that some node has, each with the number of those nodes.
    images: Vec<(Name, usize)>,
    containers: usize,
}

impl FixedScorer {
    pub fn new(cluster: &Cluster, node_table: &mut NodeTable, prepared: &PreparedPod) -> Self {
        let counted =
            prepared.constraints.images.iter().filter(|_| cluster.policy.scores.node_order.image_locality != 0);
        let images: Vec<_> =
            counted.filter_map(|image| Some((image.clone(), node_table.nodes_with_image(cluster, image)?))).collect();
        let containers = if images.is_empty() { 0 } else { prepared.constraints.images.len() };
        Self { rules: prepared.rules.clone(), node_groups: prepared.passes.node_groups.clone(), images, containers }
    }

    /// `preferred` are the weights of the preferred terms that the node matches.
    pub fn traits(
        &self,
        cluster: &Cluster,
        nodes: usize,
        node: &NodeEntry,
        preferred: impl Iterator<Item = i32>,
    ) -> Traits {
        let (spec, rules) = (&node.spec, &self.rules);
        let soft = spec.taints.iter().filter(|taint| taint.effect == Effect::PreferNoSchedule);
        let mut bonus = Score::default();
        self.each(cluster, nodes, node, |_, score| bonus = bonus + score);
        Traits {
            taints: soft.filter(|taint| !rules.tolerations.iter().any(|toleration| toleration.tolerates(taint))).count()
                as i64,
            affinity: preferred.map(|weight| i64::from(weight.max(0))).sum(),
            bonus,
        }
    }

    /// The scores that make up the bonus, in a cluster of `nodes` nodes.
    pub fn each(&self, cluster: &Cluster, nodes: usize, node: &NodeEntry, mut emit: impl FnMut(&'static str, Score)) {
        let scores = &cluster.policy.scores;
        if !self.images.is_empty() {
            emit("imagelocality", Score::weighted(self.image_locality(nodes, node), scores.node_order.image_locality));
        }
        if let Some(thousandths) = self.node_groups.as_ref().and_then(|groups| groups.score(&node.spec)) {
            emit("nodegroup", Score::of(f64::from(thousandths) / 1000.0));
        }
        let scarce = &cluster.resolved.scarce;
        let all: f64 = scarce.iter().map(|(_, weight)| weight).sum();
        if let Some(scarcity) = scores.scarcity.as_ref().filter(|_| all > 0.0) {
            let here: f64 = scarce
                .iter()
                .filter(|&&(resource, _)| node.allocatable.get(resource) > 0)
                .map(|(_, weight)| weight)
                .sum();
            emit("sra", Score::of(100.0 * f64::from(clamp_weight(scarcity.weight)) * (1.0 - here / all)));
        }
    }

    fn image_locality(&self, nodes: usize, node: &NodeEntry) -> i64 {
        let (low, high) = (23_i64 << 20, (1000 << 20) * self.containers as i64);
        let scaled = self.images.iter().filter_map(|(image, holders)| {
            let (_, bytes) = node.spec.images.iter().find(|(name, _)| name == image)?;
            Some((*bytes as f64 * (*holders as f64 / nodes as f64)) as i64)
        });
        100 * (scaled.fold(0, i64::saturating_add).clamp(low, high) - low) / (high - low)
    }
}
