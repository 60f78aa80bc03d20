//! What the filters and scores of devices have in common: the choice of a pod's devices on one node.

mod allowance;
mod cards;
mod claims;
mod waste;

pub use allowance::Allowance;
pub use cards::CardChooser;
pub use claims::ClaimChooser;
pub use waste::WasteMeter;

use super::{PodContext, Reservations};
use crate::arena::{NodeId, PodId};
use crate::cluster::{AssignedDevices, Cluster};

/// Devices for several pods on one node, chosen together. None of the pods may be on a node.
pub fn assign_together(cluster: &Cluster, pods: &[PodId], node: NodeId) -> Option<Vec<AssignedDevices>> {
    let pods: Vec<PodContext> =
        pods.iter().map(|&id| PodContext { cluster, id, reservations: Reservations::Ignore }).collect();
    let mut assigned = vec![AssignedDevices::default(); pods.len()];
    claims::assign_together(&pods, &cluster.nodes[node], &mut assigned)?;
    cards::assign_together(&pods, &cluster.nodes[node], &mut assigned)?;
    if let Some(sharing) = &cluster.policy.filters.card_sharing {
        let memory = cluster.resources.find(&sharing.memory_resource);
        let in_needs: i64 = pods.iter().filter_map(|pod| Some(pod.need().get(memory?))).sum();
        let granted: i64 = assigned.iter().flat_map(|each| &each.shares).map(|share| share.memory).sum();
        Allowance::of_all(&pods).check(&[(&sharing.memory_resource, granted - in_needs)].into_iter().collect()).ok()?;
    }
    Some(assigned)
}
