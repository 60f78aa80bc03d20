//! Reserves nodes for an overdue pod or gang, and leaves them to drain, so that small pods cannot starve it.

use foldhash::{HashMap, HashSet};

use super::Planner;
use crate::amounts::Amounts;
use crate::arena::{GroupId, NodeId, PodId, ShapeId};
use crate::cluster::{Cluster, NodeReservation, PodStatus, Txn};
use crate::index::Scope;
use crate::model::{Key, Time};
use crate::place::{self, Placer, SchedulingSignature, Unit};
use crate::plugins::{NodeQuery, PodContext, Reservations};
use crate::queue::readiness;

/// The pods of a group's next turn, if nothing but room can stand in its way. A reservation keeps to its own pod.
pub fn next_turn(cluster: &Cluster, group: GroupId, only: Option<&Key>) -> Vec<PodId> {
    let mut pods = Vec::new();
    let entry = &cluster.groups[group];
    if entry.counts.nominated > 0 || !readiness::may_take_turns(cluster, group) {
        return pods;
    }
    readiness::line_up(cluster, group, &mut pods, |pod| {
        let pod = &cluster.pods[pod];
        let is_wanted = entry.is_forming() || only.is_none_or(|key| *key == pod.spec.key);
        is_wanted && !pod.is_impossible() && pod.deadline() <= cluster.now
    });
    if !entry.is_forming() {
        pods.truncate(1);
    }
    pods
}

/// When nodes may be reserved for a unit, if ever.
pub fn overdue_at(cluster: &Cluster, unit: &Unit) -> Option<Time> {
    let group = &cluster.groups[unit.group];
    let sla_wait = group.sla_wait?;
    let first_pod = &cluster.pods[*unit.first_choice.first()?];
    if !unit.is_gang && first_pod.is_impossible() {
        return None;
    }
    let waiting_since = if group.counts.ready() == 0 { group.created } else { first_pod.spec.created };
    Some((waiting_since + sla_wait).max(group.no_reservation_before))
}

/// `None` if no nodes would take the unit even when drained.
pub fn reserve(planner: &mut Planner, txn: &mut Txn, unit: &Unit) -> Option<NodeReservation> {
    let signature = SchedulingSignature::of(txn, unit);
    if planner.failures.no_reservation.contains(&signature) {
        return None;
    }
    let Some(nodes) = nodes_to_drain(&mut planner.placer, txn, unit, &Scope::Cluster) else {
        planner.failures.no_reservation.insert(signature);
        return None;
    };
    Some(NodeReservation {
        group: unit.group,
        pod: txn.pods[*unit.first_choice.first()?].spec.key.clone(),
        queue: unit.queue,
        priority: unit.priority(txn),
        nodes,
        lapses_at: txn.now + txn.options.hold_time,
    })
}

/// Whether a reservation's nodes would still take its unit once drained.
pub fn is_enough(planner: &mut Planner, txn: &mut Txn, unit: &Unit, reservation: &NodeReservation) -> bool {
    let scope = Scope::of(txn, reservation.nodes.iter().map(|&node| txn.nodes.table().index(node)));
    nodes_to_drain(&mut planner.placer, txn, unit, &scope).is_some()
}

/// As few nodes as will take the whole unit once Berth's own pods on them end, those nearest to that first.
fn nodes_to_drain(placer: &mut Placer, txn: &mut Txn, unit: &Unit, scope: &Scope) -> Option<Vec<NodeId>> {
    let mut trial = txn.nested();
    let mut nodes_by_shape: HashMap<ShapeId, Vec<NodeId>> = HashMap::default();
    let placed = place::fill(&mut trial, unit, |txn, pod| {
        let nodes = nodes_by_shape.entry(txn.pods[pod].shape).or_insert_with(|| nearest_first(placer, txn, pod, scope));
        let Some(position) = nodes.iter().position(|&node| place_on_drained(txn, unit, pod, node)) else {
            return false;
        };
        // Like pods fill one node before they open the next, so the search starts where the last one ended.
        nodes.rotate_left(position);
        true
    })?;
    let mut seen = HashSet::default();
    let nodes = placed.iter().filter_map(|&pod| trial.pods[pod].status().node());
    Some(nodes.filter(|&node| seen.insert(node)).collect())
}

/// The nodes that could take a pod without Berth's own pods, by how much of their room has yet to come free.
fn nearest_first(placer: &mut Placer, cluster: &Cluster, pod: PodId, scope: &Scope) -> Vec<NodeId> {
    let need = cluster.need(pod);
    let query = NodeQuery::of(PodContext { cluster, id: pod, reservations: Reservations::Ignore });
    let mut nodes = placer.index.candidates(cluster, &query, scope);
    nodes.retain(|&node| {
        let node = &cluster.nodes[node];
        let mut with_foreign_pods = need.clone();
        for resident in node.residents.iter().filter(|resident| resident.group.is_none()) {
            with_foreign_pods.add_all(&cluster.shapes[resident.shape].need);
        }
        let is_available = node.reserved_for.is_none() || node.reserved_for == cluster.pods[pod].group;
        is_available
            && need.iter().all(|(resource, _)| with_foreign_pods.get(resource) <= node.allocatable.get(resource))
    });
    nodes.sort_by_cached_key(|&node| {
        let lacking =
            |(resource, amount): (_, i64)| (resource, amount.saturating_sub(cluster.nodes[node].free(resource)).max(0));
        cluster.size(&need.iter().map(lacking).collect::<Amounts>())
    });
    nodes
}

fn place_on_drained(txn: &mut Txn, unit: &Unit, pod: PodId, node: NodeId) -> bool {
    let will_end = |&other: &PodId| {
        let other = &txn.pods[other];
        let is_nominated = matches!(other.status(), PodStatus::Nominated(_));
        let stays_with_the_unit = other.group == Some(unit.group) && (unit.is_gang || is_nominated);
        other.has(|member| !member.is_daemon_pod) && !stays_with_the_unit
    };
    let ending: Vec<PodId> = txn.nodes[node].residents.iter().map(|resident| resident.pod).filter(will_end).collect();
    let mut trial = txn.nested();
    trial.lift_all(ending);
    let Some(placement) = place::placement_on(&trial, pod, node) else { return false };
    trial.place(pod, placement);
    trial.commit();
    true
}
