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
    // Each one's limits allow for its own devices alone.
    if pods.iter().any(|&pod| !Allowance::of(pod).is_unlimited()) {
        return None;
    }
    let mut assigned = vec![AssignedDevices::default(); pods.len()];
    claims::assign_together(&pods, &cluster.nodes[node], &mut assigned)?;
    cards::assign_together(&pods, &cluster.nodes[node], &mut assigned)?;
    Some(assigned)
}
