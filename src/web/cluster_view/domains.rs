//! The network's domains, each with the room that a gang could use there.

use berth_engine::model::{Name, Resources};
use berth_engine::report::HierarchyView;

use super::{ClusterView, Node};

pub struct Domain {
    pub hierarchy: Name,
    pub name: Name,
    pub tier: u32,
    pub tier_name: Option<Name>,
    pub parent: Option<Name>,
    /// Those of the domains below it too.
    pub nodes: Vec<Name>,
    /// On the nodes that are open to new work.
    pub free: Resources,
    /// For each resource, how many of those nodes have all of it free.
    pub idle_nodes: Resources,
}

impl Domain {
    fn add_node(&mut self, node: &Node) {
        self.nodes.push(node.name.clone());
        for (resource, allocatable) in node.allocatable.iter().filter(|_| node.is_open()) {
            let free = allocatable.saturating_sub(node.used.get(resource).unwrap_or(0)).max(0);
            increase(&mut self.free, resource, free);
            increase(&mut self.idle_nodes, resource, i64::from(free > 0 && free == allocatable));
        }
    }
}

fn increase(sums: &mut Resources, resource: &Name, amount: i64) {
    sums.set(resource, sums.get(resource).unwrap_or(0).saturating_add(amount));
}

/// Each comes before those below it.
pub fn with_room(hierarchy: &HierarchyView, cluster_view: &ClusterView) -> Vec<Domain> {
    let views = &hierarchy.domains;
    let mut domains: Vec<Domain> = Vec::with_capacity(views.len());
    for (position, view) in views.iter().enumerate() {
        domains.push(Domain {
            hierarchy: hierarchy.name.clone(),
            name: view.name.clone(),
            tier: view.tier,
            tier_name: view.tier_name.clone(),
            parent: view.parent.map(|parent| views[parent].name.clone()),
            nodes: Vec::new(),
            free: Resources::default(),
            idle_nodes: Resources::default(),
        });
        for node in view.nodes.iter().filter_map(|name| cluster_view.node(name)) {
            for around in std::iter::successors(Some(position), |&each| views[each].parent) {
                domains[around].add_node(node);
            }
        }
    }
    domains
}
