//! Until a draft is published, a pod that it has started can be made to wait again. Others may have relied on it.

use foldhash::HashSet;

use crate::arena::{PodId, SelectorId};
use crate::cluster::{Cluster, Collective, Txn};
use crate::place;

/// The `followers`, which have a required affinity, that had a partner among those `gone` and have none now.
pub fn stranded_without(txn: &mut Txn, gone: &[PodId], followers: &[PodId]) -> Vec<PodId> {
    let selectors: HashSet<SelectorId> = gone.iter().flat_map(|&pod| txn.selectors_of(pod)).copied().collect();
    let mut stranded = Vec::new();
    for &pod in followers {
        let lost_a_partner = txn.constraint_set(pod).affinity.is_some_and(|selector| selectors.contains(&selector));
        if lost_a_partner && txn.pods[pod].is_placed_or_nominated() && !place::has_a_partner(txn, pod) {
            stranded.push(pod);
        }
    }
    stranded
}

/// The pods that must wait again because the loss of these has left their gangs or sub-groups in part.
pub fn rest_of_gangs(cluster: &Cluster, lost: &[PodId], is_started_in_draft: impl Fn(PodId) -> bool) -> Vec<PodId> {
    let gangs: HashSet<Collective> = lost.iter().filter_map(|&pod| cluster.forming_around(pod)).collect();
    let members = gangs.into_iter().flat_map(|gang| cluster.pods_of(gang)).copied();
    let mut rest: Vec<PodId> =
        members.filter(|&pod| cluster.pods[pod].is_placed_or_nominated() && is_started_in_draft(pod)).collect();
    rest.sort_by_key(|&pod| &cluster.pods[pod].spec.key);
    rest
}
