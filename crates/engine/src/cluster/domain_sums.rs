//! The sum of some value of the nodes in each domain of a tree. It follows the log of changed nodes.

use std::sync::Arc;

use super::nodes::Nodes;
use super::{DomainId, DomainTree, NodeEntry, NodeIndex};

/// A node's value counts as no more than this, so that no sum overflows.
const MAX_VALUE: i64 = 1 << 44;

/// It holds for as long as its tree does.
#[derive(Clone)]
pub struct DomainSums {
    pub tree: Arc<DomainTree>,
    by_node: Vec<i64>,
    by_domain: Vec<i64>,
    /// How far it has read the log.
    position: Option<u64>,
}

impl DomainSums {
    pub fn new(tree: Arc<DomainTree>) -> Self {
        let by_node = vec![0; tree.nodes(DomainId::ROOT).len()];
        Self { by_domain: vec![0; tree.len()], by_node, tree, position: None }
    }

    /// Returns the sums by domain. `value` must be the same function at every call.
    pub fn catch_up(&mut self, nodes: &Nodes, value: impl Fn(NodeIndex, &NodeEntry) -> i64) -> &[i64] {
        let table = nodes.table();
        match self.position.and_then(|position| nodes.changed_since(position, table.len())) {
            Some(changed) => {
                for node in changed {
                    self.set(table.index(node), value(table.index(node), &nodes[node]));
                }
            }
            None => {
                for node in (0..table.len()).map(NodeIndex::at) {
                    self.set(node, value(node, &nodes[table.id(node)]));
                }
            }
        }
        self.position = Some(nodes.position());
        &self.by_domain
    }

    fn set(&mut self, node: NodeIndex, value: i64) {
        let value = value.clamp(0, MAX_VALUE);
        let change = value - std::mem::replace(&mut self.by_node[node.get()], value);
        if change != 0 {
            for domain in self.tree.upward(self.tree.leaf(node)) {
                self.by_domain[domain.index()] += change;
            }
        }
    }
}
