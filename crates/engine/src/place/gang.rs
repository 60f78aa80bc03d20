//! Fills a unit pod by pod, in whatever way the caller places one.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::choice::first_choice;
use super::{PodList, Unit};
use crate::arena::{GroupId, PodId, SelectorId};
use crate::cluster::{Cluster, Txn};

/// A gang with sub-groups starts again without a pod that found no node, at most this often.
const MAX_FRESH_CHOICES: usize = 16;

/// Offers a unit's pods to `place_pod` until the unit is whole, and undoes it all if it cannot be.
///
/// A gang's pods are tried in their own order, then largest first, and then, if some may be left out, smallest first.
/// `place_pod` must leave no trace when it fails.
pub fn fill(txn: &mut Txn, unit: &Unit, mut place_pod: impl FnMut(&mut Txn, PodId) -> bool) -> Option<PodList> {
    if !unit.is_gang {
        let is_placed = unit.first_choice.iter().all(|&pod| place_pod(txn, pod));
        return is_placed.then(|| unit.first_choice.clone());
    }
    let mut try_order = |txn: &mut Txn, pods: &[PodId]| {
        if txn.groups[unit.group].has_sub_groups() {
            fill_with_sub_groups(txn, unit, pods.to_vec(), &mut place_pod)
        } else {
            txn.attempt(|txn| fill_in_order(txn, unit.group, pods, &mut place_pod))
        }
    };
    if let Some(placed) = try_order(txn, unit.pods) {
        return Some(placed);
    }
    // Small pods that spread out can leave a large one no node.
    let largest_first = sorted(txn, unit.pods, |pod| Reverse(txn.size(txn.need(pod))));
    if largest_first != unit.pods
        && let Some(placed) = try_order(txn, &largest_first)
    {
        return Some(placed);
    }
    let smallest_first = smallest_first(txn, unit.pods);
    if !unit.has_spare_pods || smallest_first == unit.pods || smallest_first == largest_first {
        return None;
    }
    try_order(txn, &smallest_first)
}

pub fn smallest_first(cluster: &Cluster, pods: &[PodId]) -> Vec<PodId> {
    sorted(cluster, pods, |pod| (cluster.pods[pod].is_impossible(), cluster.size(cluster.need(pod))))
}

/// Whatever the key, the pods whose required affinity names another of them come last.
fn sorted<K: Ord>(cluster: &Cluster, pods: &[PodId], key: impl Fn(PodId) -> K) -> Vec<PodId> {
    let matched: HashSet<SelectorId> = pods.iter().flat_map(|&pod| cluster.selectors_of(pod)).copied().collect();
    let follows_another = |pod: PodId| {
        let affinity = cluster.constraint_set(pod).affinity;
        affinity.is_some_and(|selector| matched.contains(&selector) && !cluster.selectors_of(pod).contains(&selector))
    };
    let mut order = pods.to_vec();
    order.sort_by_cached_key(|&pod| (follows_another(pod), key(pod)));
    order
}

fn fill_with_sub_groups(
    txn: &mut Txn,
    unit: &Unit,
    mut pods: Vec<PodId>,
    place_pod: &mut impl FnMut(&mut Txn, PodId) -> bool,
) -> Option<PodList> {
    for _ in 0..MAX_FRESH_CHOICES {
        let chosen = first_choice(txn, unit.gang?, &pods);
        if chosen.len() < unit.pods_lacking(txn) {
            break;
        }
        let mut trial = txn.nested();
        let Some(failed) = chosen.iter().copied().find(|&pod| !place_pod(&mut trial, pod)) else {
            let is_whole = unit.is_whole(&trial);
            if is_whole {
                trial.commit();
            }
            return is_whole.then_some(chosen);
        };
        pods.retain(|&pod| pod != failed);
    }
    None
}

fn fill_in_order(
    txn: &mut Txn,
    group: GroupId,
    pods: &[PodId],
    place_pod: &mut impl FnMut(&mut Txn, PodId) -> bool,
) -> Option<PodList> {
    let mut spare_pods = pods.len().checked_sub(txn.groups[group].pods_lacking())?;
    let mut placed = PodList::new();
    let mut is_tried = vec![false; pods.len()];
    // The pods that a role lacks go first, so that no other takes their room.
    for only_for_roles in [true, false] {
        for (&pod, is_tried) in pods.iter().zip(&mut is_tried) {
            let entry = &txn.groups[group];
            if entry.is_secured() {
                return Some(placed);
            }
            if *is_tried || (only_for_roles && !entry.role_lacks_pods(txn.pods[pod].role())) {
                continue;
            }
            *is_tried = true;
            if place_pod(txn, pod) {
                placed.push(pod);
            } else {
                spare_pods = spare_pods.checked_sub(1)?;
            }
        }
        if txn.groups[group].pods_lacking_in_roles() > 0 {
            return None;
        }
    }
    txn.groups[group].is_secured().then_some(placed)
}
