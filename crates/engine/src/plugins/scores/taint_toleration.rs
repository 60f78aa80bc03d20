//! `tainttoleration`: the fewer `PreferNoSchedule` taints that the pod does not tolerate, the better.

use super::RelativeScore;
use super::relative::Contenders;
use crate::cluster::{Cluster, NodeIndex, NodeRules};
use crate::model::{Effect, Shared};
use crate::plugins::{Counters, PodContext};

pub struct TaintToleration {
    weight: i32,
    rules: Shared<NodeRules>,
}

impl RelativeScore for TaintToleration {
    fn prepare(pod: PodContext, _: &mut Counters) -> Option<Self> {
        let weight = pod.cluster.policy.scores.node_order.taint_toleration;
        (weight != 0).then(|| Self { weight, rules: pod.constraint_set().rules.clone() })
    }

    fn node_value(&self, cluster: &Cluster, node: NodeIndex) -> i64 {
        let taints = cluster.nodes.at(node).spec.taints.iter();
        taints.filter(|taint| taint.effect == Effect::PreferNoSchedule && !self.rules.tolerates(taint)).count() as i64
    }

    fn score(&self, _: &Counters, nodes: Contenders) {
        nodes.normalise(
            self.weight,
            |_, taints| Some(taints),
            |taints, extremes| 100 - extremes.percent_of_max(taints),
        );
    }
}
