//! Ports and amounts.

use super::PreparedPod;
use crate::amounts::Resource;
use crate::cluster::{Cluster, NodeEntry};
use crate::model::HostPort;
use crate::report::Refusal;

impl PreparedPod {
    /// The first of the pod's ports that is in use.
    pub fn port_clash(&self, cluster: &Cluster, node: &NodeEntry) -> Option<&HostPort> {
        let in_use = |port: &&HostPort| node.ports.iter().any(|used| used.clashes_with(port));
        self.constraints.ports.iter().find(in_use).filter(|_| cluster.policy.filters.ports)
    }

    pub(super) fn shortages(&self, cluster: &Cluster, node: &NodeEntry) -> impl Iterator<Item = Refusal> {
        let short = self.need.iter().filter(|&(resource, wanted)| wanted > node.free(resource));
        short.map(|(resource, wanted)| Refusal::Insufficient {
            resource: cluster.resources.name(resource).clone(),
            wanted,
            free: node.free(resource).max(0),
            allocatable: node.allocatable.get(resource),
        })
    }

    pub(super) fn headroom_refusal(&self, cluster: &Cluster, node: &NodeEntry) -> Option<Refusal> {
        if !self.leaves_headroom {
            return None;
        }
        let left = |resource| node.free(resource) as f64 - self.need.get(resource) as f64;
        let starved = cluster.resolved.headroom.iter().find(|&&(resource, millicores, bytes)| {
            let idle = node.free(resource) as f64;
            idle > 0.0 && (left(Resource::CPU) < idle * millicores || left(Resource::MEMORY) < idle * bytes)
        });
        starved.map(|&(resource, ..)| Refusal::Headroom(cluster.resources.name(resource).clone()))
    }
}
