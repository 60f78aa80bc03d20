//! Terminating pods hold their room against a bind, but are room on its way for a pod that may evict.

use std::time::Duration;

use foldhash::HashMap;

use super::Planner;
use crate::amounts::Amounts;
use crate::arena::{NodeId, PodId};
use crate::cluster::{Cluster, Txn};
use crate::place::{Attempt, Unit};

/// How long after its grace period a terminating pod still counts as room on its way.
pub const OVERSTAY: Duration = Duration::from_mins(1);

/// The terminating pods that can be expected to go, with their nodes.
pub fn expected_to_go(cluster: &Cluster) -> Vec<(PodId, NodeId)> {
    let is_in_time =
        |&pod: &PodId| cluster.options.skip_delays || cluster.pods[pod].deadline() + OVERSTAY > cluster.now;
    let pods = cluster.pods.terminating().filter(is_in_time);
    pods.filter_map(|pod| Some((pod, cluster.pods[pod].status().node()?))).collect()
}

/// Takes those pods away.
pub fn lift(txn: &mut Txn) {
    for (pod, _) in expected_to_go(txn) {
        txn.lift(pod);
    }
}

/// False if a unit surely cannot be bound once these terminating pods, which are lifted, are back.
pub fn may_fit_beside(planner: &mut Planner, txn: &mut Txn, unit: &Unit, lifted: &[(PodId, NodeId)]) -> bool {
    if !unit.relies_on_others(txn) && !planner.placer.would_fit(txn, unit, &Attempt::default()) {
        return false;
    }
    if unit.is_gang {
        return true;
    }
    let with_room = txn.nodes.present().filter(|(_, node)| node.has_room(&unit.need));
    let mut to_add: HashMap<NodeId, Amounts> = with_room.map(|(node, _)| (node, unit.need.clone())).collect();
    for (pod, node) in lifted {
        if let Some(amounts) = to_add.get_mut(node) {
            amounts.add_all(txn.need(*pod));
        }
    }
    to_add.iter().any(|(&node, amounts)| {
        unit.need.iter().all(|(resource, _)| amounts.get(resource) <= txn.nodes[node].free(resource))
    })
}
