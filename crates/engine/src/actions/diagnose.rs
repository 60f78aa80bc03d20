//! Why a pod waits. Reasons are worked out from the cluster, in the order in which they stand.

use super::{KeptRoom, Planner, nominations};
use crate::amounts::Amounts;
use crate::arena::{GroupId, NodeId, PodId};
use crate::cluster::{Cluster, Collective, Placement, PodStatus, Txn};
use crate::model::Blocked;
use crate::place::{self, Attempt, Cause, Detail, Failure, SchedulingSignature, Unit};
use crate::plugins::{PodContext, Reservations};
use crate::queue::{admission, guarantees, limits, readiness};
use crate::report::{Excess, Wait};

/// `None` for a pod that does not wait, or is foreign.
pub fn diagnose(planner: &mut Planner, txn: &mut Txn, id: PodId, detail: Detail) -> Option<Wait> {
    let pod = &txn.pods[id];
    let (member, group) = pod.member().zip(pod.group).filter(|_| pod.is_unbound())?;
    match (&member.blocked, pod.status()) {
        (Some(Blocked::Gated(gates)), _) => return Some(Wait::Gated { gates: gates.clone() }),
        (Some(Blocked::Unsupported(what)), _) => return Some(Wait::Unsupported(what.clone())),
        (None, PodStatus::Nominated(node)) => return Some(Wait::Nominated { node: txn.node_name(node).clone() }),
        (None, _) => {}
    }
    if let Some(what) = txn.shape(id).devices.as_ref().and_then(|demand| demand.unsupported()) {
        return Some(Wait::Unsupported(what.clone()));
    }
    // Only `explain` asks about a bound pod. Placeholders are taken over one by one, which the rest do not miss.
    let is_bound_placeholder = txn.groups[group].is_placeholders() && (pod.spec.node.is_some() || pod.is_assumed());
    let obstacle = readiness::missing_action(txn, id)
        .or_else(|| readiness::fault(txn, group))
        .or_else(|| readiness::lack_of_pods(txn, group).filter(|_| !is_bound_placeholder))
        .or_else(|| readiness::lack_of_pods_in_sub_group(txn, id))
        .or_else(|| wait_for_placeholders(planner, txn, group, detail))
        .or_else(|| admission::refusal(txn, group))
        .or_else(|| admission::wait_behind_oversized_group(txn, group));
    let mut wait = obstacle.unwrap_or_else(|| lack_of_room(planner, txn, id, group, detail));
    if detail == Detail::Nodes {
        admission::name_kept(txn, group, &mut wait);
    }
    Some(wait)
}

fn recall(planner: &Planner, signature: &SchedulingSignature, detail: Detail) -> Option<Wait> {
    let (wait, known_detail) = planner.failures.waits.get(signature)?;
    (*known_detail >= detail).then(|| wait.clone())
}

fn wait_for_placeholders(planner: &mut Planner, txn: &mut Txn, group: GroupId, detail: Detail) -> Option<Wait> {
    if !readiness::awaits_placeholders(txn, group) {
        return None;
    }
    let signature = SchedulingSignature::Collective(Collective::whole(group));
    if let Some(wait) = recall(planner, &signature, detail) {
        return Some(wait);
    }
    let key = txn.groups[group].spec.as_ref()?.placeholders.clone()?;
    let placeholders = readiness::placeholders_of(txn, group).filter(|&id| !readiness::awaits_placeholders(txn, id));
    let cause = placeholders.and_then(|placeholders| {
        let unbound = txn.groups[placeholders].pods.iter().copied().filter(|&pod| txn.pods[pod].is_unbound());
        let first = unbound.min_by_key(|&pod| &txn.pods[pod].spec.key);
        first.and_then(|pod| diagnose(planner, txn, pod, detail)).or_else(|| readiness::fault(txn, placeholders))
    });
    let wait = Wait::ForPlaceholders { group: key, cause: cause.map(Box::new) };
    planner.failures.waits.insert(signature, (wait.clone(), detail));
    Some(wait)
}

fn lack_of_room(planner: &mut Planner, txn: &mut Txn, pod: PodId, group: GroupId, detail: Detail) -> Wait {
    // A gang's verdict names it, so like gangs cannot share one.
    let of_gang = txn.forming_around(pod).map(SchedulingSignature::Collective);
    if let Some(wait) = of_gang.as_ref().and_then(|signature| recall(planner, signature, detail)) {
        return wait;
    }
    let pods = readiness::turn_of(txn, pod, group);
    let unit = Unit::new(txn, group, &pods);
    // Like pods may belong to different users, so their limits come before what is known of their like.
    if !unit.is_gang
        && let Some(wait) = limits::over_limit(txn, unit.request())
    {
        return wait;
    }
    let signature = of_gang.unwrap_or_else(|| SchedulingSignature::of(txn, &unit));
    if let Some(wait) = recall(planner, &signature, detail) {
        return wait;
    }
    let wait = try_turn(planner, txn, &unit, detail);
    // Like pods have claims of other names, which such a fault may quote.
    let names_a_claim =
        txn.shape(pod).devices.is_some() && matches!(&wait, Wait::NoNodeFits(it) if it.everywhere.is_some());
    if !names_a_claim {
        planner.failures.waits.insert(signature, (wait.clone(), detail));
    }
    wait
}

pub(super) fn try_turn(planner: &mut Planner, txn: &mut Txn, unit: &Unit, detail: Detail) -> Wait {
    // For one pod the nodes are counted last, when it is known that no limit or kept room is the reason.
    let attempt = Attempt { detail: if unit.is_gang { detail } else { Detail::Reason }, ..Attempt::default() };
    let mut trial = txn.nested();
    let failure = match planner.placer.place(&mut trial, unit, &attempt) {
        Ok(placed) => {
            let skewed = nominations::in_the_way_of_binding(&mut trial, unit, &placed);
            return skewed.map_or(Wait::NextCycle, |nominee| kept_for(&trial, &nominee));
        }
        Err(failure) => failure,
    };
    drop(trial);

    let Failure { mut cause, gave_up, no_domain, .. } = failure;
    let over_limit = limits::over_limit(txn, unit.request_for(&unit.least_need(txn))).or_else(|| {
        // Where the members that a limit allows find no nodes, more nodes would help.
        let cause = cause.as_mut()?;
        let mut over_limit = cause.over_limit.take()?;
        if let Wait::OverLimit(excess) = &mut over_limit {
            count_members_as_wanted(txn, unit, cause.placed, excess);
        }
        let nodes_would_help = unit.has_spare_pods && txn.queues[unit.queue].node_group_limits.is_empty();
        (!nodes_would_help).then_some(over_limit)
    });
    if let Some(wait) = over_limit.or_else(|| room_kept_for_others(planner, txn, unit)) {
        return wait;
    }
    if let Some(no_domain) = no_domain {
        return Wait::NoDomainFits(no_domain);
    }
    match cause.map(|cause| *cause) {
        Some(Cause { pod, .. }) if !unit.is_gang && detail == Detail::Nodes => {
            let pod = PodContext { cluster: txn, id: pod, reservations: Reservations::Obey };
            Wait::NoNodeFits(planner.placer.index.no_fit(pod))
        }
        Some(Cause { nodes, .. }) if !unit.is_gang => Wait::NoNodeFits(nodes),
        Some(cause) => gang_does_not_fit(planner, txn, unit, cause, gave_up, detail),
        None => txn.groups[unit.group]
            .pods
            .iter()
            .find_map(|&pod| readiness::missing_action(txn, pod))
            .unwrap_or(Wait::NextCycle),
    }
}

fn gang_does_not_fit(
    planner: &mut Planner,
    txn: &mut Txn,
    unit: &Unit,
    cause: Cause,
    gave_up: bool,
    detail: Detail,
) -> Wait {
    let need = unit.first_choice.len() as u32;
    let Cause { pod, placed, nodes, .. } = cause;
    let mut leftovers = vec![(pod, need.saturating_sub(placed))];
    if detail == Detail::Nodes && place::has_unlike_pods(txn, unit) {
        let pods = planner.placer.leftovers(txn, unit);
        let like_pods = pods.chunk_by(|&a, &b| txn.pods[a].shape == txn.pods[b].shape);
        let by_kind: Vec<(PodId, u32)> = like_pods.map(|pods| (pods[0], pods.len() as u32)).collect();
        if !by_kind.is_empty() {
            leftovers = by_kind;
        }
    }
    Wait::GangDoesNotFit {
        group: txn.groups[unit.group].key.clone(),
        sub_group: unit.gang.and_then(|gang| txn.sub_group_name(gang)),
        need,
        fit: need.saturating_sub(leftovers.iter().map(|&(_, count)| count).sum()).max(placed),
        pod: txn.pods[pod].spec.key.clone(),
        nodes,
        leftovers: leftovers.into_iter().map(|(pod, count)| (txn.pods[pod].spec.key.clone(), count)).collect(),
        gave_up,
    }
}

/// A node group's limit is met partway through a gang. The members before that do not run, and those after need it too.
fn count_members_as_wanted(cluster: &Cluster, unit: &Unit, placed: u32, excess: &mut Excess) {
    let queue = &cluster.queues[unit.queue];
    let mut node_groups = queue.node_group_limits.iter().map(|(name, _)| name);
    let Some(node_group) = node_groups.find(|name| limits::node_group_account(queue, name) == excess.account) else {
        return;
    };
    let Some(resource) = cluster.resources.find(&excess.resource) else { return };
    let used = queue.usage.by_node_group.get(node_group).map_or(0, |used| used.get(resource));
    let rest = cluster.total_need(unit.first_choice.get(placed as usize..).unwrap_or_default()).get(resource);
    excess.wanted = (excess.used - used).saturating_add(rest.max(excess.wanted));
    excess.used = used;
}

fn kept_for(cluster: &Cluster, (nominee, placement): &(PodId, Placement)) -> Wait {
    Wait::KeptForNominee {
        node: cluster.node_name(placement.node).clone(),
        pod: cluster.pods[*nominee].spec.key.clone(),
    }
}

/// Tries the turn again without reservations, nominations and other queues' guarantees, and names the one in its way.
fn room_kept_for_others(planner: &mut Planner, txn: &mut Txn, unit: &Unit) -> Option<Wait> {
    let need = unit.least_need(txn);
    let overruns = limits::overruns(txn, unit.request_for(&need));
    let mut kept_in_cluster = None;
    for overrun in overruns {
        match overrun.cause {
            limits::Cause::Reservation(group) => {
                let account = txn.queues[overrun.queue].account.label.clone();
                return Some(Wait::QuotaReservedForOverdue { account, group: txn.groups[group].key.clone() });
            }
            limits::Cause::Guarantees { within_limit: true } => {
                return Some(guarantees::describe(txn, unit.queue, &need, overrun));
            }
            limits::Cause::Guarantees { within_limit: false } => kept_in_cluster = kept_in_cluster.or(Some(overrun)),
            limits::Cause::Limit { .. } => {}
        }
    }
    let nominees = nominees_in_the_way(planner, txn, unit);
    if kept_in_cluster.is_none() && txn.reservations().is_empty() && nominees.is_empty() {
        return None;
    }
    let mut trial = txn.nested();
    trial.lift_all(nominees.iter().map(|&(pod, _)| pod));
    let attempt = Attempt { reservations: Reservations::Ignore, ignores_limits: true, ..Attempt::default() };
    let nodes: Vec<NodeId> = if let (false, &[pod]) = (unit.is_gang, unit.pods) {
        vec![planner.placer.best_placement(&trial, pod, &attempt)?.node]
    } else {
        let placed = planner.placer.place(&mut trial, unit, &attempt).ok()?;
        placed.iter().filter_map(|&pod| trial.pods[pod].status().node()).collect()
    };
    drop(trial);

    if let Some(overrun) = kept_in_cluster {
        return Some(guarantees::describe(txn, unit.queue, &need, overrun));
    }
    for &node in &nodes {
        if let Some(group) = txn.nodes[node].reserved_for.filter(|&group| group != unit.group) {
            let group = txn.groups[group].key.clone();
            return Some(Wait::ReservedForOverdue { node: txn.node_name(node).clone(), group });
        }
    }
    let on_its_nodes = nominees.iter().find(|(_, placement)| nodes.contains(&placement.node));
    on_its_nodes.or(nominees.first()).map(|nominee| kept_for(txn, nominee))
}

/// For one pod, only those on nodes that would have room for it.
fn nominees_in_the_way(planner: &mut Planner, txn: &mut Txn, unit: &Unit) -> Vec<(PodId, Placement)> {
    let kept_room = &mut planner.failures.kept_room;
    if kept_room.is_empty() {
        let nominees = txn.nominees();
        let mut trial = txn.nested();
        trial.lift_all(nominees.iter().map(|&(pod, _)| pod));
        for (pod, placement) in nominees {
            let node = &trial.nodes[placement.node];
            let free = node.allocatable.iter().map(|(resource, _)| (resource, node.free(resource))).collect();
            kept_room.push(KeptRoom { nominee: pod, placement, free });
        }
    }
    let is_enough =
        |free: &Amounts| unit.is_gang || unit.need.iter().all(|(resource, amount)| amount <= free.get(resource));
    let in_the_way = kept_room.iter().filter(|kept| is_enough(&kept.free));
    in_the_way.map(|kept| (kept.nominee, kept.placement.clone())).collect()
}
