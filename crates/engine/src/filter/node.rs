//! Cordons, taints, node affinity and node groups, one node at a time. The index applies the same rules to sets.

use super::PreparedPod;
use crate::cluster::Cluster;
use crate::model::{Effect, NODE_GROUP_LABEL, Name, Node, NodeGroupRules, Shared, Taint, Toleration};
use crate::report::Refusal;

/// The node groups that a queue's pod may use now.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NodeGroupAccess {
    pub rules: Shared<NodeGroupRules>,
    /// The groups in which this pod would take the queue over its limit.
    pub full: Vec<Name>,
}

impl NodeGroupAccess {
    /// The node's score in thousandths of a point, or `None` if it is closed.
    pub fn score(&self, node: &Node) -> Option<i32> {
        match node.labels.get(NODE_GROUP_LABEL) {
            None => self.rules.ungrouped.then_some(0),
            Some(group) if self.full.contains(group) => None,
            Some(group) => self.rules.open.iter().find(|(name, _)| name == group).map(|&(_, score)| score),
        }
    }
}

pub fn is_cordoned_against(cordoned: bool, tolerations: &[Toleration]) -> bool {
    const CORDON: Taint = Taint {
        key: Name::new_static("node.kubernetes.io/unschedulable"),
        value: Name::new_static(""),
        effect: Effect::NoSchedule,
    };
    cordoned && !tolerations.iter().any(|toleration| toleration.tolerates(&CORDON))
}

pub fn blocking_taint<'a>(taints: &'a [Taint], tolerations: &[Toleration]) -> Option<&'a Taint> {
    let mut hard = taints.iter().filter(|taint| taint.effect != Effect::PreferNoSchedule);
    hard.find(|taint| !tolerations.iter().any(|toleration| toleration.tolerates(taint)))
}

impl PreparedPod {
    pub fn node_refusals(&self, cluster: &Cluster, node: &Node) -> impl Iterator<Item = Refusal> {
        let (rules, filters) = (&self.rules, &cluster.policy.filters);
        let selected = rules.selector.matches(&node.labels)
            && rules.required.as_ref().is_none_or(|required| required.matches(&node.name, &node.labels));
        let closed = self.passes.node_groups.as_ref().is_some_and(|groups| groups.score(node).is_none());
        [
            is_cordoned_against(node.cordoned, &rules.tolerations).then_some(Refusal::Cordoned),
            blocking_taint(&node.taints, &rules.tolerations).filter(|_| filters.taints).cloned().map(Refusal::Taint),
            (filters.node_affinity && !selected).then_some(Refusal::NodeAffinity),
            closed.then_some(Refusal::NodeGroup),
        ]
        .into_iter()
        .flatten()
    }
}
