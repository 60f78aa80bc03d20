//! Reserves nodes and quota for an overdue pod or gang, and leaves them to drain, so that small pods cannot starve it.
//!
//! `drain` chooses the nodes, and `start` says when they will be free.

mod drain;
mod start;

use std::time::Duration;

use self::drain::nodes_to_drain;
use self::start::held_nodes;
use super::Planner;
use crate::arena::{GroupId, NodeId, PodId};
use crate::cluster::{Cluster, HeldNodes, NodeReservation, Txn};
use crate::index::Scope;
use crate::model::{Key, Time};
use crate::place::{Attempt, SchedulingSignature, Unit};
use crate::queue::admission::{self, Verdict};
use crate::queue::{guarantees, limits, readiness};

/// Choosing a reservation's nodes again costs a pass over the pods, so it is done at most this often.
const CHOICE_PAUSE: Duration = Duration::from_secs(10);

/// A pod of the holder, and the node that it would get.
type PodOnNode = (PodId, NodeId);

/// The pods of a group's next turn, if nothing but room can stand in its way. A reservation keeps to its own pod.
pub fn next_turn(cluster: &Cluster, group: GroupId, only: Option<&Key>) -> Vec<PodId> {
    let mut pods = Vec::new();
    let entry = &cluster.groups[group];
    let lacks_only_room = || {
        if entry.admitted {
            !admission::is_behind_oversized_group(cluster, entry)
        } else {
            !matches!(admission::judge(cluster, group), Verdict::Refuse(_))
        }
    };
    if entry.counts.nominated > 0 || !readiness::is_complete(cluster, group) || !lacks_only_room() {
        return pods;
    }
    readiness::line_up(cluster, group, &mut pods, |pod| {
        !cluster.pods[pod].is_impossible() && cluster.pods[pod].deadline() <= cluster.now
    });
    if entry.is_forming() {
        return pods;
    }
    let first = pods.iter().copied().find(|&pod| only.is_none_or(|key| *key == cluster.pods[pod].spec.key));
    let sub_group = first.and_then(|pod| cluster.forming_around(pod));
    pods.retain(|&pod| Some(pod) == first || sub_group.is_some_and(|gang| cluster.is_in(pod, gang)));
    pods
}

/// When nodes may be reserved for a unit, if ever.
pub fn overdue_at(cluster: &Cluster, unit: &Unit) -> Option<Time> {
    let group = &cluster.groups[unit.group];
    let overdue_after = cluster.overdue_after(unit.group)?;
    let first_pod = &cluster.pods[*unit.first_choice.first()?];
    if !unit.is_gang && first_pod.is_impossible() {
        return None;
    }
    let waiting_since = if group.counts.ready() == 0 { group.created } else { first_pod.spec.created };
    Some((waiting_since + overdue_after).max(group.no_reservation_before))
}

/// Whether the end of other work would be enough for a unit's limits to allow it.
pub fn is_within_limits_alone(cluster: &Cluster, unit: &Unit) -> bool {
    let group = &cluster.groups[unit.group];
    let is_within_reach = |(resource, amount)| {
        amount <= guarantees::real_capability(cluster, unit.queue, resource, cluster.nodes.capacity.get(resource))
    };
    unit.need.iter().all(is_within_reach)
        && limits::over_own_limits(cluster, unit.request()).is_none()
        && (group.admitted || !limits::is_over_a_limit_alone(cluster, unit.group, &group.minimum))
}

/// The nodes to reserve, which are none if only quota is short. `None` if no nodes would take the unit even when drained.
fn choose_nodes(planner: &mut Planner, txn: &mut Txn, unit: &Unit) -> Option<HeldNodes> {
    if planner.placer.would_fit(txn, unit, &Attempt { ignores_limits: true, ..Attempt::default() }) {
        return Some(held_nodes(txn, unit, &[]));
    }
    let signature = SchedulingSignature::of(txn, unit);
    if planner.failures.no_reservation.contains(&signature) {
        return None;
    }
    let placed = nodes_to_drain(&mut planner.placer, txn, unit, &Scope::Cluster);
    if placed.is_none() {
        planner.failures.no_reservation.insert(signature);
    }
    Some(held_nodes(txn, unit, &placed?))
}

pub fn reserve(planner: &mut Planner, txn: &mut Txn, unit: &Unit) -> Option<NodeReservation> {
    let held = choose_nodes(planner, txn, unit)?;
    Some(NodeReservation {
        group: unit.group,
        pod: txn.pods[*unit.first_choice.first()?].spec.key.clone(),
        queue: unit.queue,
        priority: unit.priority(txn),
        need: unit.need.clone(),
        chosen_at: txn.now,
        lapses_at: held.start.is_none().then(|| txn.now + txn.options.hold_time),
        held,
    })
}

/// The reservation as it should now stand. `None` if its nodes would no longer take its unit once drained.
///
/// One of quota alone gets nodes once those are short too. Any gets other nodes if those will be free sooner.
pub fn renew(planner: &mut Planner, txn: &mut Txn, unit: &Unit, old: &NodeReservation) -> Option<NodeReservation> {
    let mut new = old.clone();
    if old.held.nodes.is_empty() {
        new.held = choose_nodes(planner, txn, unit)?;
    } else {
        let scope = Scope::of(txn, old.held.nodes.iter().map(|&node| txn.nodes.table().index(node)));
        let placed = nodes_to_drain(&mut planner.placer, txn, unit, &scope)?;
        let kept = held_nodes(txn, unit, &placed);
        new.held = HeldNodes { nodes: new.held.nodes, ..kept };
        if txn.may_have_time_limits && old.chosen_at + CHOICE_PAUSE <= txn.now {
            new.chosen_at = txn.now;
            let best = nodes_to_drain(&mut planner.placer, txn, unit, &Scope::Cluster);
            let is_no_later =
                |best: &HeldNodes| best.start.is_some_and(|start| new.held.start.is_none_or(|own| start <= own));
            new.held = best.map(|placed| held_nodes(txn, unit, &placed)).filter(is_no_later).unwrap_or(new.held);
        }
    }
    new.lapses_at = new.held.start.is_none().then(|| old.lapses_at.unwrap_or(txn.now + txn.options.hold_time));
    Some(new)
}
