//! A real pod takes the room of one of its application's placeholders.

use std::collections::VecDeque;

use foldhash::HashMap;

use super::{Plan, Planner, terminating};
use crate::arena::{GroupId, NodeId, PodId};
use crate::cluster::{Cluster, PodStatus, Txn};
use crate::model::Name;
use crate::place::{self, Attempt, Placer, Unit};
use crate::preempt::Victim;
use crate::queue::{limits, readiness};
use crate::report::EvictionReason;

pub fn take_over(planner: &mut Planner, txn: &mut Txn, unit: &Unit) -> Option<Plan> {
    let group = readiness::placeholders_of(txn, unit.group).filter(|&group| txn.groups[group].counts.placed > 0)?;
    let Planner { placer, placeholders: lists, .. } = planner;
    for &pod in unit.pods {
        let role = txn.pods[pod].role();
        let list = lists.entry((group, role.into())).or_insert_with(|| list_placeholders(txn, group, role));
        let is_spent = |pod: &mut PodId| !txn.pods[*pod].is_placed() && !txn.pods[*pod].is_unbound();
        while list.pop_front_if(is_spent).is_some() {}
    }
    let list_for = |cluster: &Cluster, pod: PodId| &lists[&(group, Name::from(cluster.pods[pod].role()))];
    let has_placeholder =
        |&pod: &PodId| list_for(txn, pod).iter().any(|&other| node_if_suited(txn, other, pod).is_some());
    if !unit.first_choice.iter().any(has_placeholder) {
        return None;
    }

    let mut trial = txn.nested();
    terminating::lift(&mut trial);
    let mut taken = HashMap::default();
    let placed = place::fill(&mut trial, unit, |txn, pod| {
        let placeholder = swap_in(placer, txn, pod, list_for(txn, pod));
        taken.insert(pod, placeholder);
        placeholder.is_some() || (unit.is_gang && placer.place_pod(txn, pod, &Attempt::default()))
    })?;
    let victims = placed.iter().filter_map(|&pod| {
        let message = format!("pod {} takes over its room", trial.pods[pod].spec.key);
        Some(Victim { pod: taken.remove(&pod)??, reason: EvictionReason::TakenOver, for_pod: Some(pod), message })
    });
    Some(Plan { victims: victims.collect(), nominations: place::placements_of(&trial, &placed), ..Plan::default() })
}

fn list_placeholders(cluster: &Cluster, group: GroupId, role: &str) -> VecDeque<PodId> {
    let all = cluster.groups[group].pods.iter().copied();
    let mut list: Vec<PodId> = all.filter(|&placeholder| cluster.pods[placeholder].role() == role).collect();
    list.sort_by_key(|&placeholder| &cluster.pods[placeholder].spec.key);
    list.into()
}

/// The node of a placeholder that is bound, and at least as large as the pod.
fn node_if_suited(cluster: &Cluster, placeholder: PodId, pod: PodId) -> Option<NodeId> {
    let PodStatus::Placed(node) = cluster.pods[placeholder].status() else { return None };
    let room = cluster.need(placeholder);
    cluster.need(pod).iter().all(|(resource, amount)| amount <= room.get(resource)).then_some(node)
}

/// Puts a pod on the node of one of its placeholders, or failing that anywhere, and returns the placeholder that went.
fn swap_in(placer: &mut Placer, txn: &mut Txn, pod: PodId, placeholders: &VecDeque<PodId>) -> Option<PodId> {
    let mut first_suited = None;
    for &placeholder in placeholders {
        let Some(node) = node_if_suited(txn, placeholder, pod) else { continue };
        first_suited.get_or_insert(placeholder);
        let mut trial = txn.nested();
        trial.lift(placeholder);
        if limits::may_keep_pod(&trial, pod)
            && let Some(placement) = place::placement_on(&trial, pod, node)
        {
            trial.place(pod, placement);
            trial.commit();
            return Some(placeholder);
        }
    }
    let placeholder = first_suited?;
    txn.attempt(|txn| {
        txn.lift(placeholder);
        placer.place_pod(txn, pod, &Attempt::default()).then_some(placeholder)
    })
}
