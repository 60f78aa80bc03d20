//! Evicts for a unit that has no room, and nominates it.

use foldhash::HashSet;

use super::{Plan, Planner, nominations, terminating};
use crate::arena::PodId;
use crate::cluster::{Cluster, Placement, Txn};
use crate::place::{self, Attempt, SchedulingSignature, Unit};
use crate::preempt::{Preemption, Rights};
use crate::queue::limits;

/// False if a unit surely can take no room from anyone. Most waiting pods stop here.
pub fn is_worth_trying(planner: &mut Planner, cluster: &Cluster, unit: &Unit) -> bool {
    if unit.has_spare_pods {
        return true;
    }
    let policy = cluster.policy.eviction;
    if !(policy.priority || policy.reclaim.is_some() || policy.required_node) {
        return false;
    }
    let signature = SchedulingSignature::of(cluster, unit);
    if planner.failures.no_victims.contains(&signature) {
        return false;
    }
    // Like units may differ in their age, so only a failure with rights is remembered.
    let Ok(rights) = Rights::of(cluster, unit) else { return false };
    let reaches_anyone = rights.reach_anyone(cluster);
    if !reaches_anyone {
        planner.failures.no_victims.insert(signature);
    }
    reaches_anyone
}

/// `yielding` are the nominations that the unit may take room from.
pub fn preempt(planner: &mut Planner, txn: &mut Txn, unit: &Unit, yielding: &[(PodId, Placement)]) -> Option<Plan> {
    let plan = preempt_with_first_choice(planner, txn, unit, yielding);
    if plan.is_some() || !unit.has_spare_pods {
        return plan;
    }
    // Its smallest pods may be within a share that its first ones are beyond.
    let pods = place::smallest_first(txn, unit.pods);
    let smaller_unit = Unit::new(txn, unit.group, &pods);
    if smaller_unit.need == unit.need {
        return None;
    }
    let yielding = nominations::yielding_to(txn, &smaller_unit);
    preempt_with_first_choice(planner, txn, &smaller_unit, &yielding)
}

/// Keeps room for a pod beyond the minimum of a gang that is itself only nominated, where that takes no eviction.
pub fn nominate_in_free_room(planner: &mut Planner, txn: &mut Txn, unit: &Unit) -> Option<Plan> {
    let mut trial = txn.nested();
    terminating::lift(&mut trial);
    let placed = planner.placer.place(&mut trial, unit, &Attempt::default()).ok()?;
    Some(Plan { nominations: place::placements_of(&trial, &placed), ..Plan::default() })
}

fn preempt_with_first_choice(
    planner: &mut Planner,
    txn: &mut Txn,
    unit: &Unit,
    yielding: &[(PodId, Placement)],
) -> Option<Plan> {
    let signature = SchedulingSignature::of(txn, unit);
    if planner.failures.no_victims.contains(&signature) {
        return None;
    }
    let mut rights = Rights::of(txn, unit).ok()?;
    rights.off_limits.clone_from(&planner.off_limits);
    // Like units may belong to different users and applications, so this is no failure to remember.
    if limits::over_own_limits(txn, unit.request_for(&unit.least_need(txn))).is_some() {
        return None;
    }
    let found = if yielding.is_empty() && !rights.reach_anyone(txn) {
        None
    } else {
        let mut trial = txn.nested();
        terminating::lift(&mut trial);
        planner.victim_finder.find(&mut planner.placer, &mut trial, unit, &rights, yielding)
    };
    let Some(Preemption { placements, victims, displaced, refitted }) = found else {
        planner.failures.no_victims.insert(signature);
        return None;
    };

    // Rights are judged on the first choice, so a gang that needs other pods must earn them with those.
    let pods: Vec<PodId> = placements.iter().map(|&(pod, _)| pod).collect();
    let as_set = |pods: &[PodId]| pods.iter().copied().collect::<HashSet<PodId>>();
    if !victims.is_empty() && pods.len() < unit.pods.len() && as_set(&pods) != as_set(&unit.first_choice) {
        let exact_unit = Unit::new(txn, unit.group, &pods);
        let yielding = nominations::yielding_to(txn, &exact_unit);
        return preempt(planner, txn, &exact_unit, &yielding);
    }
    Some(Plan { nominations: placements, victims, withdrawn: displaced, refitted, ..Plan::default() })
}
