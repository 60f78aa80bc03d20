//! Binds a unit where there is room now.

use super::{Plan, Planner, nominations};
use crate::arena::PodId;
use crate::cluster::{Cluster, Placement, Txn};
use crate::place::{self, Attempt, Unit};

pub enum Refused {
    NoRoom,
    /// It has room, but would break the spread of a nominated pod, or count on that pod for its own or for a claim.
    ForNominee,
}

pub fn allocate(planner: &mut Planner, txn: &mut Txn, unit: &Unit) -> Result<Plan, Refused> {
    let placed = planner.placer.place(txn, unit, &Attempt::default()).map_err(|_| Refused::NoRoom)?;
    if nominations::in_the_way_of_binding(txn, unit, &placed).is_some() {
        return Err(Refused::ForNominee);
    }
    Ok(binding(txn, &placed))
}

/// Binds a unit in room that is kept for nominations which yield to it.
pub fn displace(planner: &mut Planner, txn: &mut Txn, unit: &Unit, yielding: &[(PodId, Placement)]) -> Option<Plan> {
    let yielding_pods: Vec<PodId> = yielding.iter().map(|&(pod, _)| pod).collect();
    let mut trial = txn.nested();
    trial.lift_all(yielding_pods.iter().copied());
    let placed = planner.placer.place(&mut trial, unit, &Attempt::default()).ok()?;
    super::terminating::lift(&mut trial);
    let withdrawn = place::nominate_again(&mut trial, yielding);
    Some(Plan { withdrawn, refitted: place::placements_of(&trial, &yielding_pods), ..binding(&trial, &placed) })
}

/// The plan that binds pods where they have been placed.
pub(super) fn binding(cluster: &Cluster, pods: &[PodId]) -> Plan {
    let binds = pods.iter().filter_map(|&pod| Some((pod, cluster.pods[pod].placement()?)));
    Plan { binds: binds.collect(), ..Plan::default() }
}
