//! A victim whose bind has not been sent is simply not bound. Others of the same draft may have relied on it.

use foldhash::HashSet;

use crate::arena::{GroupId, PodId, SelectorId};
use crate::cluster::Txn;
use crate::place;
use crate::preempt::can_spare;

/// The pods bound in a draft that had a partner among those `gone` and no longer fit, with the gangs that need them.
///
/// `followers` are the draft's pods that have a required affinity.
pub fn stranded_without(txn: &mut Txn, gone: &[PodId], followers: &[PodId], draft: u64) -> Vec<PodId> {
    let selectors: HashSet<SelectorId> = gone.iter().flat_map(|&pod| txn.selectors_of(pod)).copied().collect();
    let mut stranded = Vec::new();
    for &pod in followers {
        let lost_a_partner = txn.constraint_set(pod).affinity.is_some_and(|selector| selectors.contains(&selector));
        if lost_a_partner && txn.pods[pod].is_assumed_in(draft) && !place::still_fits(txn, pod) {
            stranded.push(pod);
        }
    }

    let mut seen: HashSet<GroupId> = HashSet::default();
    let mut gang_mates = Vec::new();
    for group in stranded.iter().filter_map(|&pod| txn.pods[pod].group) {
        let lost = stranded.iter().copied().filter(|&pod| txn.pods[pod].group == Some(group));
        if seen.insert(group) && txn.groups[group].is_gang() && !can_spare(txn, group, lost) {
            gang_mates.extend(txn.groups[group].pods.iter().filter(|&&pod| txn.pods[pod].is_assumed_in(draft)));
        }
    }
    stranded.extend_from_slice(&gang_mates);
    stranded
}
