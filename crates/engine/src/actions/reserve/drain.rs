//! The nodes that would take a unit once Berth's own pods on them have ended.

use foldhash::{HashMap, HashSet};

use super::PodOnNode;
use crate::amounts::Amounts;
use crate::arena::{NodeId, PodId};
use crate::cluster::{Cluster, PodStatus, Txn};
use crate::index::Scope;
use crate::model::Time;
use crate::place::{self, Attempt, Clearing, Members, Placer, SlotPrices, Unit};
use crate::plugins::{NodeQuery, PodContext, Reservations};

/// A search on drained nodes lifts all their pods first, so it is made only for so many.
const MAX_PODS_TO_LIFT: usize = 5_000;
/// Domains are tried until this many pods have been, in all.
const MAX_PODS_IN_DOMAINS: usize = 4_000;
const NEVER: Time = Time(i64::MAX);

/// As few nodes as will take the whole unit once Berth's own pods on them end, those nearest to that first.
pub(super) fn nodes_to_drain(placer: &mut Placer, txn: &mut Txn, unit: &Unit, scope: &Scope) -> Option<Vec<PodOnNode>> {
    let found = drain_within_limits(placer, txn, unit, scope)
        .or_else(|| drain_nearest(placer, txn, unit, |_, _| scope.clone()));
    if found.is_some() || !unit.is_gang {
        return found;
    }
    let members = Members::of(txn, unit);
    drain_a_domain(placer, txn, unit, &members, scope).or_else(|| drain_by_search(placer, txn, unit, &members, scope))
}

/// The pods that draining a node would wait for, each at the time of its end.
struct Draining<'a>(&'a Unit<'a>);

impl SlotPrices for Draining<'_> {
    type Price = Time;

    fn removable(&self, cluster: &Cluster, node: NodeId) -> Vec<(Time, PodId)> {
        let with_end = |pod| (cluster.latest_end(pod).unwrap_or(NEVER), pod);
        let mut pods: Vec<(Time, PodId)> = ending_on(cluster, self.0, node).into_iter().map(with_end).collect();
        pods.sort_by_key(|&(end, _)| end);
        pods
    }
}

/// For a gang with hard limits: in the domains that are nearest to holding it.
fn drain_within_limits(placer: &mut Placer, txn: &mut Txn, unit: &Unit, scope: &Scope) -> Option<Vec<PodOnNode>> {
    if !unit.is_gang || !txn.groups[unit.group].has_hard_limit() {
        return None;
    }
    let available = place::nodes_where(txn, |_, node| node.reserved_for.is_none_or(|group| group == unit.group));
    let scope = scope.and(&available);
    let mut clearing = Clearing::new(txn, unit, &scope, Draining(unit));
    for _ in 0..MAX_PODS_IN_DOMAINS.div_ceil(unit.pods.len().max(1)) {
        let choice = clearing.next(txn, &mut placer.index)?;
        if let Some(nodes) = drain_nearest(placer, txn, unit, |_, pod| choice.scope_of(pod, &scope)) {
            return Some(nodes);
        }
    }
    None
}

/// For unlike pods, which may fit only if they are packed in some other order.
fn drain_by_search(
    placer: &mut Placer,
    txn: &mut Txn,
    unit: &Unit,
    members: &Members,
    scope: &Scope,
) -> Option<Vec<PodOnNode>> {
    if members.kinds.len() < 2 && !txn.groups[unit.group].has_structure() {
        return None;
    }
    let nodes = members.kinds.iter().flat_map(|kind| nearest_first(placer, txn, kind.pods[0], scope));
    let nodes: HashSet<NodeId> = nodes.collect();
    if nodes.iter().map(|&node| txn.nodes[node].residents.len()).sum::<usize>() > MAX_PODS_TO_LIFT {
        return None;
    }
    let scope = Scope::of(txn, nodes.iter().map(|&node| txn.nodes.table().index(node)));
    let ending: Vec<PodId> = nodes.iter().flat_map(|&node| ending_on(txn, unit, node)).collect();
    let mut trial = txn.nested();
    trial.lift_all(ending);
    let placed = placer.place(&mut trial, unit, &Attempt { scope, ignores_limits: true, ..Attempt::default() }).ok()?;
    Some(pods_on_nodes(&trial, &placed))
}

/// For pods with an affinity among them.
fn drain_a_domain(
    placer: &mut Placer,
    txn: &mut Txn,
    unit: &Unit,
    members: &Members,
    scope: &Scope,
) -> Option<Vec<PodOnNode>> {
    if !unit.relies_on_others(txn) {
        return None;
    }
    let slots_on = |kind: &place::Kind, node: NodeId| kind.slots(|resource| txn.nodes[node].allocatable.get(resource));
    let nodes = members.nodes_with_slots(txn, &mut placer.index, scope, slots_on);
    let confinements = members.confinements(txn, unit, &nodes, slots_on);
    confinements.into_iter().find_map(|confinement| {
        let confined = scope.and(&confinement.scope);
        drain_nearest(placer, txn, unit, |cluster, pod| {
            if members.is_confined(cluster, pod) { confined.clone() } else { scope.clone() }
        })
    })
}

fn drain_nearest(
    placer: &mut Placer,
    txn: &mut Txn,
    unit: &Unit,
    scope_of: impl Fn(&Cluster, PodId) -> Scope,
) -> Option<Vec<PodOnNode>> {
    let mut trial = txn.nested();
    let mut nodes_by_shape: HashMap<_, Vec<NodeId>> = HashMap::default();
    let placed = place::fill(&mut trial, unit, |txn, pod| {
        let nodes = nodes_by_shape
            .entry((txn.pods[pod].shape, txn.pods[pod].sub_group))
            .or_insert_with(|| nearest_first(placer, txn, pod, &scope_of(txn, pod)));
        let Some(position) = nodes.iter().position(|&node| place_on_drained(txn, unit, pod, node)) else {
            return false;
        };
        // Like pods fill one node before they open the next, so the search starts where the last one ended.
        nodes.rotate_left(position);
        true
    })?;
    Some(pods_on_nodes(&trial, &placed))
}

fn pods_on_nodes(cluster: &Cluster, pods: &[PodId]) -> Vec<PodOnNode> {
    pods.iter().filter_map(|&pod| Some((pod, cluster.pods[pod].status().node()?))).collect()
}

/// The nodes that could take a pod without Berth's own pods: by when they will have room, where time limits say,
/// and then by how much of that has yet to come free.
fn nearest_first(placer: &mut Placer, cluster: &Cluster, pod: PodId, scope: &Scope) -> Vec<NodeId> {
    let need = cluster.need(pod);
    let query = NodeQuery::in_any_domain(PodContext { cluster, id: pod, reservations: Reservations::Ignore });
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
        let time_of_room = cluster.may_have_time_limits.then(|| cluster.time_of_room(node, need)).flatten();
        (time_of_room.unwrap_or(NEVER), cluster.size(&need.iter().map(lacking).collect::<Amounts>()))
    });
    nodes
}

/// The pods that draining a node would wait for.
pub(super) fn ending_on(cluster: &Cluster, unit: &Unit, node: NodeId) -> Vec<PodId> {
    // Its own pods fix its domain.
    let has_hard_limit = cluster.groups[unit.group].has_hard_limit();
    let will_end = |&other: &PodId| {
        let other = &cluster.pods[other];
        let is_nominated = matches!(other.status(), PodStatus::Nominated(_));
        let stays_with_the_unit = other.group == Some(unit.group) && (unit.is_gang || is_nominated || has_hard_limit);
        other.has(|member| !member.is_daemon_pod) && !stays_with_the_unit
    };
    cluster.nodes[node].residents.iter().map(|resident| resident.pod).filter(will_end).collect()
}

fn place_on_drained(txn: &mut Txn, unit: &Unit, pod: PodId, node: NodeId) -> bool {
    let ending = ending_on(txn, unit, node);
    let mut trial = txn.nested();
    trial.lift_all(ending);
    let Some(placement) = place::placement_on(&trial, pod, node) else { return false };
    trial.place(pod, placement);
    trial.commit();
    true
}
