//! Whether pods can have the very nodes that were found for them before. Reservations do not count here.

use foldhash::HashMap;

use super::devices::place_with_former_devices;
use super::unit::is_in_partial_sub_group;
use crate::amounts::Amounts;
use crate::arena::{NodeId, PodId};
use crate::cluster::{Cluster, Collective, Placement, Txn};
use crate::plugins::{PodContext, PreparedPod, Reservations};
use crate::queue::limits;
use crate::report::Refusal;

/// A pod on one node, if every filter allows that.
pub fn placement_on(cluster: &Cluster, pod: PodId, node: NodeId) -> Option<Placement> {
    let prepared = PreparedPod::new(PodContext { cluster, id: pod, reservations: Reservations::Ignore });
    prepared.fits(cluster, node).then(|| prepared.placement(cluster, cluster.nodes.table().index(node)))
}

/// Whether the required affinity of a pod that is on a node is met there, by the pods that it may count on.
pub fn has_a_partner(txn: &mut Txn, pod: PodId) -> bool {
    let Some(node) = txn.pods[pod].status().node() else { return false };
    let group = txn.pods[pod].group;
    let mut trial = txn.nested();
    trial.lift(pod);
    // The nominated pods of its own gang are bound with it.
    for (mate, placement) in trial.nominees_where(|other| trial.pods[other].group == group) {
        trial.place(mate, placement);
    }
    let prepared = PreparedPod::new(PodContext { cluster: &trial, id: pod, reservations: Reservations::Ignore });
    !prepared.refusals(&trial, trial.nodes.table().index(node)).contains(&Refusal::PodAffinity)
}

/// Puts pods that start together back on their nodes. Returns those that a filter or a limit keeps off.
pub fn place_again(txn: &mut Txn, placements: &[(PodId, Placement)]) -> Vec<PodId> {
    let mut left_out: Vec<&(PodId, Placement)> = placements.iter().collect();
    loop {
        let count_before = left_out.len();
        for entry in std::mem::take(&mut left_out) {
            let (pod, former) = entry;
            if limits::may_keep_pod(txn, *pod)
                && let Some(placement) = placement_on(txn, *pod, former.node)
            {
                place_with_former_devices(txn, *pod, placement, former);
            } else {
                left_out.push(entry);
            }
        }
        // One that has just been placed may be what an earlier one's affinity or spread needed.
        let may_help = left_out.iter().any(|&&(pod, _)| txn.constraint_set(pod).relies_on_others());
        if left_out.len() == count_before || !may_help {
            return left_out.into_iter().map(|&(pod, _)| pod).collect();
        }
    }
}

/// Gives lifted nominees their room back, and returns those that no longer fit there.
pub fn nominate_again(txn: &mut Txn, nominees: &[(PodId, Placement)]) -> Vec<PodId> {
    let mut left_out = Vec::new();
    for turn in by_turn(txn, nominees) {
        left_out.extend(place_again(txn, &turn));
        for (pod, _) in turn {
            if let Some(placement) = txn.pods[pod].placement() {
                txn.nominate(pod, placement);
            }
        }
    }
    left_out
}

/// What these pods need together on each of their nodes.
pub fn need_by_node(cluster: &Cluster, placements: &[(PodId, Placement)]) -> HashMap<NodeId, Amounts> {
    let mut needs: HashMap<NodeId, Amounts> = HashMap::default();
    for (pod, placement) in placements {
        needs.entry(placement.node).or_default().add_all(cluster.need(*pod));
    }
    needs
}

/// Lifts those of these pods that would start only a part of a sub-group.
pub fn lift_partial_sub_groups(txn: &mut Txn, pods: &[PodId]) {
    // An inner sub-group that goes can leave the one around it in part.
    loop {
        let partial: Vec<PodId> = pods.iter().copied().filter(|&pod| is_in_partial_sub_group(txn, pod)).collect();
        if partial.is_empty() {
            return;
        }
        txn.lift_all(partial);
    }
}

/// Splits nominees into those that are bound together: a gang or sub-group that has yet to start, or else one pod.
pub fn by_turn(cluster: &Cluster, nominees: &[(PodId, Placement)]) -> Vec<Vec<(PodId, Placement)>> {
    by_gang(nominees.iter().cloned(), |pod| cluster.unready_around(pod))
}

/// A list for each gang, and one for each pod that has none, in the order of their first pods.
pub fn by_gang(
    placements: impl Iterator<Item = (PodId, Placement)>,
    gang_of: impl Fn(PodId) -> Option<Collective>,
) -> Vec<Vec<(PodId, Placement)>> {
    let mut lists: Vec<Vec<(PodId, Placement)>> = Vec::new();
    let mut positions: HashMap<Collective, usize> = HashMap::default();
    for (pod, placement) in placements {
        let position = match gang_of(pod) {
            Some(gang) => *positions.entry(gang).or_insert(lists.len()),
            None => lists.len(),
        };
        if position == lists.len() {
            lists.push(Vec::new());
        }
        lists[position].push((pod, placement));
    }
    lists
}
