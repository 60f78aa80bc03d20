//! Room that is kept for a pod while the pods that have it leave.
//!
//! A nominated pod is charged to its node and its queues like a placed one, so nothing else can take its room. It is
//! bound once it fits beside the pods that are really there.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::{Plan, allocate, terminating};
use crate::arena::{PodId, SelectorId};
use crate::cluster::{Cluster, GroupEntry, Placement, Txn};
use crate::place::{self, Unit};
use crate::preempt::Rights;
use crate::queue::readiness;

/// Takes up the nominations that were `stored` before a restart, and ends those that have lapsed or cannot come true.
pub fn review(txn: &mut Txn, mut stored: Vec<PodId>) -> Plan {
    stored.sort_by_key(|&pod| (Reverse(txn.priority(pod)), txn.pods[pod].spec.created, &txn.pods[pod].spec.key));
    let current = txn.nominees();
    let stored_placement = |&pod: &PodId| {
        let node = txn.nodes.find(txn.pods[pod].spec.nominated.as_ref()?)?;
        // One refusal of its bind may be chance, and is not worth the room that victims have left it.
        (txn.refusals_of_node(node) < 2).then_some((pod, Placement { node, assigned: None }))
    };
    let in_time = current.iter().filter(|&&(pod, _)| txn.pods[pod].deadline() > txn.now).cloned();
    let mut candidates: Vec<_> = in_time.chain(stored.iter().filter_map(stored_placement)).collect();
    candidates.retain(|&(pod, _)| could_be_bound(txn, pod));

    let mut trial = txn.nested();
    trial.lift_all(current.iter().map(|&(pod, _)| pod));
    terminating::lift(&mut trial);
    place::nominate_again(&mut trial, &candidates);
    place::lift_partial_sub_groups(&mut trial, &candidates.iter().map(|&(pod, _)| pod).collect::<Vec<_>>());
    let standing = |pod: PodId| {
        let is_whole = trial.group_of(pod).is_some_and(|(_, group)| group.is_secured());
        trial.pods[pod].placement().filter(|_| is_whole)
    };
    let mut plan = Plan::default();
    for (pod, old_placement) in current {
        match standing(pod) {
            None => plan.withdrawn.push(pod),
            Some(placement) if placement != old_placement => plan.refitted.push((pod, placement)),
            Some(_) => {}
        }
    }
    for pod in stored {
        match standing(pod) {
            None => plan.withdrawn.push(pod),
            Some(placement) => plan.nominations.push((pod, placement)),
        }
    }
    plan
}

fn could_be_bound(cluster: &Cluster, pod: PodId) -> bool {
    let is_usable = |(id, group): (_, &GroupEntry)| group.queue.is_some() && readiness::fault(cluster, id).is_none();
    cluster.pods[pod].has(|member| member.blocked.is_none()) && cluster.group_of(pod).is_some_and(is_usable)
}

/// Binds the nominated pods whose room is free, with a plan for each pod or gang.
pub fn redeem(txn: &mut Txn) -> Vec<Plan> {
    let nominees = txn.nominees();
    let awaiting_victims = txn.nominees_awaiting_victims();
    let mut turns = place::by_turn(txn, &nominees);
    // The first pod of a gang stands for its minimum. Pods beyond that may have victims of their own.
    turns.retain(|turn| turn.first().is_some_and(|(pod, _)| !awaiting_victims.contains(pod)));
    for turn in &mut turns {
        turn.retain(|(pod, _)| !awaiting_victims.contains(pod));
    }
    if turns.is_empty() {
        return Vec::new();
    }

    // All nominations fit together once the terminating pods are gone, so one that fits now can harm no other.
    let mut trial = txn.nested();
    trial.lift_all(nominees.iter().map(|&(pod, _)| pod));
    let mut plans = Vec::new();
    for turn in turns {
        if let Some(plan) = trial.attempt(|txn| bind_turn(txn, &turn)) {
            plans.push(plan);
        }
    }
    plans
}

/// Places those of a turn's lifted nominees that fit. `None` if none does, or if their gang would lack its minimum.
fn bind_turn(txn: &mut Txn, turn: &[(PodId, Placement)]) -> Option<Plan> {
    let pods: Vec<PodId> = turn.iter().map(|&(pod, _)| pod).collect();
    place::place_again(txn, turn);
    place::lift_partial_sub_groups(txn, &pods);
    let any_fits = pods.iter().any(|&pod| txn.pods[pod].is_placed());
    let (_, group) = txn.group_of(*pods.first()?)?;
    (any_fits && group.is_secured()).then(|| allocate::binding(txn, &pods))
}

/// The nominations that a unit may take room from: those of the pods that it could evict if they ran.
pub fn yielding_to(cluster: &Cluster, unit: &Unit) -> Vec<(PodId, Placement)> {
    yielding_among_last(cluster, unit, usize::MAX).nominees
}

#[derive(Default)]
pub struct Yielding {
    pub nominees: Vec<(PodId, Placement)>,
    /// There may be earlier ones.
    pub is_partial: bool,
}

/// The same among the last `count` nominations in the queues that it can reach.
pub fn yielding_among_last(cluster: &Cluster, unit: &Unit, count: usize) -> Yielding {
    if !cluster.has_nominees() {
        return Yielding::default();
    }
    let Ok(rights) = Rights::of(cluster, unit) else { return Yielding::default() };
    let mut nominees = cluster.last_nominees_in(&rights.queues_with_nominees_in_reach(cluster), count);
    let is_partial = nominees.len() == count;
    nominees.retain(|&(pod, _)| rights.could_evict_nominee(cluster, unit, pod));
    Yielding { nominees, is_partial }
}

/// A nomination whose hard spread these pods, placed in a trial, have broken. They must then wait for it, or a
/// victim's replacement could take the victim's place in the count and be evicted in its turn, for ever.
pub fn skewed_by(txn: &mut Txn, unit: &Unit, pods: &[PodId]) -> Option<(PodId, Placement)> {
    if !txn.has_nominees() {
        return None;
    }
    let matched: HashSet<SelectorId> = pods.iter().flat_map(|&pod| txn.selectors_of(pod)).copied().collect();
    if matched.is_empty() {
        return None;
    }
    let mut exposed = txn.nominees_where(|nominee| {
        txn.constraint_set(nominee).spread.iter().any(|(spread, selector)| spread.hard && matched.contains(selector))
    });
    if exposed.is_empty() {
        return None;
    }
    let yielding = yielding_to(txn, unit);
    exposed.retain(|nominee| !yielding.contains(nominee));

    let nominees = txn.nominees();
    let mut trial = txn.nested();
    trial.lift_all(nominees.iter().map(|&(pod, _)| pod));
    terminating::lift(&mut trial);
    let left_out = place::nominate_again(&mut trial, &nominees);
    exposed.into_iter().find(|(nominee, _)| left_out.contains(nominee))
}

/// A nomination that these pods, placed in a trial, must wait for before they are bound.
pub fn in_the_way_of_binding(txn: &mut Txn, unit: &Unit, pods: &[PodId]) -> Option<(PodId, Placement)> {
    if !txn.has_nominees() {
        return None;
    }
    counted_on_by(txn, pods).or_else(|| skewed_by(txn, unit, pods))
}

/// A nomination without which the hard spread of these pods would not hold, or their queue could not pay for a claim
/// that they share with it. That pod may never be bound.
fn counted_on_by(txn: &mut Txn, pods: &[PodId]) -> Option<(PodId, Placement)> {
    let spreads = pods.iter().flat_map(|&pod| &txn.constraint_set(pod).spread);
    let selectors: HashSet<SelectorId> =
        spreads.filter(|(spread, _)| spread.hard).map(|&(_, selector)| selector).collect();
    let sharers: HashSet<PodId> = pods.iter().flat_map(|&pod| txn.devices.sharers_with(pod)).collect();
    if selectors.is_empty() && sharers.is_empty() {
        return None;
    }
    let counted = txn.nominees_where(|nominee| {
        sharers.contains(&nominee) || txn.selectors_of(nominee).iter().any(|each| selectors.contains(each))
    });
    let first = counted.first()?.clone();
    let placements = place::placements_of(txn, pods);
    let mut trial = txn.nested();
    trial.lift_all(counted.iter().map(|&(pod, _)| pod).chain(pods.iter().copied()));
    let left_out = place::place_again(&mut trial, &placements);
    if left_out.is_empty() { None } else { Some(first) }
}
