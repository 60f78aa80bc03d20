//! Evicts for a unit that has no room, and nominates it.

use foldhash::HashSet;

use super::{Plan, Planner, nominations, terminating};
use crate::arena::PodId;
use crate::cluster::{Placement, Txn};
use crate::place::{SchedulingSignature, Unit};
use crate::preempt::{Preemption, Rights};
use crate::queue::limits;

/// `yielding` are the nominations that the unit may take room from.
pub fn preempt(planner: &mut Planner, txn: &mut Txn, unit: &Unit, yielding: &[(PodId, Placement)]) -> Option<Plan> {
    // Working out its rights visits every queue, so what is known of its like comes first.
    let signature = SchedulingSignature::of(txn, unit);
    if planner.failures.no_victims.contains(&signature) {
        return None;
    }
    let rights = Rights::of(txn, unit).ok()?;
    // Like units may belong to different users and applications, so this is no failure to remember.
    if limits::over_own_limits(txn, unit.group, &unit.need).is_some() {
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
    if pods.len() < unit.pods.len() && as_set(&pods) != as_set(&unit.first_choice) {
        let exact_unit = Unit::new(txn, unit.group, &pods);
        let yielding = nominations::yielding_to(txn, &exact_unit);
        return preempt(planner, txn, &exact_unit, &yielding);
    }
    Some(Plan { nominations: placements, victims, withdrawn: displaced, refitted, ..Plan::default() })
}
