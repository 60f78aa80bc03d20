//! Fills a unit pod by pod, in whatever way the caller places one.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::{PodList, Unit};
use crate::arena::{GroupId, PodId, SelectorId};
use crate::cluster::{Cluster, Txn};

/// Offers a unit's pods to `place_pod` until the unit is whole, and undoes it all if it cannot be.
///
/// `place_pod` must leave no trace when it fails.
pub fn fill(txn: &mut Txn, unit: &Unit, mut place_pod: impl FnMut(&mut Txn, PodId) -> bool) -> Option<PodList> {
    if !unit.is_gang {
        let is_placed = unit.first_choice.iter().all(|&pod| place_pod(txn, pod));
        return is_placed.then(|| unit.first_choice.clone());
    }
    if let Some(placed) = txn.attempt(|txn| fill_in_order(txn, unit.group, unit.pods, &mut place_pod)) {
        return Some(placed);
    }
    let pods = largest_first(txn, unit.pods);
    if pods == unit.pods {
        return None;
    }
    txn.attempt(|txn| fill_in_order(txn, unit.group, &pods, &mut place_pod))
}

/// Large pods first, since small ones that spread out can leave them no node. Last come those whose required affinity
/// names another of the pods.
fn largest_first(cluster: &Cluster, pods: &[PodId]) -> Vec<PodId> {
    let matched: HashSet<SelectorId> = pods.iter().flat_map(|&pod| cluster.selectors_of(pod)).copied().collect();
    let follows_another = |pod: PodId| {
        let affinity = cluster.constraint_set(pod).affinity;
        affinity.is_some_and(|selector| matched.contains(&selector) && !cluster.selectors_of(pod).contains(&selector))
    };
    let mut order = pods.to_vec();
    order.sort_by_cached_key(|&pod| (follows_another(pod), Reverse(cluster.size(cluster.need(pod)))));
    order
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
            let role_lacks_it = entry.role(txn.pods[pod].role()).is_some_and(|role| role.counts.secured() < role.min);
            if *is_tried || (only_for_roles && !role_lacks_it) {
                continue;
            }
            *is_tried = true;
            if place_pod(txn, pod) {
                placed.push(pod);
            } else {
                spare_pods = spare_pods.checked_sub(1)?;
            }
        }
        if txn.groups[group].roles.iter().any(|role| role.counts.secured() < role.min) {
            return None;
        }
    }
    txn.groups[group].is_secured().then_some(placed)
}
