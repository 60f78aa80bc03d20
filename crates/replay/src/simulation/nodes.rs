//! Nodes that come and go.

use berth_engine::model::{Change, Key, Node, PODS, Resources};
use berth_objects::Kind;

use super::Simulation;

impl<T: Copy> Simulation<T> {
    /// What all nodes together offer, if that may have changed since the last call.
    pub fn take_new_capacity(&mut self) -> Option<Resources> {
        std::mem::take(&mut self.have_nodes_changed).then(|| self.engine.capacity())
    }

    /// Whether the pods on a node ask for more than it has, which only those that came bound can bring about.
    pub fn is_overfull(&self, node: &str) -> bool {
        self.engine.node(node).is_some_and(|view| {
            view.used.iter().any(|(resource, used)| used > view.allocatable.get(resource).unwrap_or(0))
        })
    }

    /// The node may have been empty in the cluster that deleted it, but Berth has placed pods differently. An
    /// autoscaler would have waited for them.
    pub(super) fn retire_node(&mut self, name: &str) {
        if let Some(view) = self.engine.node(name) {
            let cordoned = Node { cordoned: true, ..view.node.clone() };
            self.engine.apply(Change::Node(Box::new(cordoned)));
            self.leaving_nodes.insert(name.into());
            self.remove_empty_nodes();
        }
    }

    pub(super) fn remove_empty_nodes(&mut self) {
        let is_empty = |name: &str| self.engine.node(name).is_none_or(|view| view.used.get(PODS).unwrap_or(0) == 0);
        let empty: Vec<_> = self.leaving_nodes.extract_if(.., |name| is_empty(name)).collect();
        for name in empty {
            self.catalog.remove(Kind::Node, &Key::new("", &name), &mut |change| self.engine.apply(change));
            self.have_nodes_changed = true;
        }
    }
}
