//! The nodes that a pod may use, whatever runs on them.

use berth_engine::model::{Constraints, Effect, LabelSelector, Node, NodeSelector, Toleration};

/// The constraints that no other pod's end can satisfy.
#[derive(Default, PartialEq, Eq, Hash)]
pub(crate) struct NodeChoice {
    tolerations: Vec<Toleration>,
    selector: LabelSelector,
    required: Option<NodeSelector>,
}

impl NodeChoice {
    pub fn of(constraints: &Constraints) -> Self {
        Self {
            tolerations: constraints.tolerations.clone(),
            selector: constraints.node_selector.clone(),
            required: constraints.required_nodes.clone(),
        }
    }

    /// It has no selector, and tolerates every taint.
    pub fn any_node() -> Self {
        Self { tolerations: vec![Toleration::default()], ..Self::default() }
    }

    pub fn includes(&self, node: &Node) -> bool {
        let mut hard_taints = node.taints.iter().filter(|taint| taint.effect != Effect::PreferNoSchedule);
        self.selector.matches(&node.labels)
            && self.required.as_ref().is_none_or(|required| required.matches(&node.name, &node.labels))
            && hard_taints.all(|taint| self.tolerations.iter().any(|toleration| toleration.tolerates(taint)))
    }
}
