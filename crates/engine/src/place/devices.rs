//! Where a member finds no devices beside its gang's earlier members, all of them choose again, together.

use std::sync::Arc;

use super::{Attempt, Unit};
use crate::arena::{NodeId, PodId};
use crate::cluster::{Assigned, AssignedDevices, Placement, Txn};
use crate::plugins::devices::assign_together;
use crate::plugins::{PodContext, PreparedPod};
use crate::queue::limits;
use crate::report::Refusal;

/// Tries each node that has members, by name.
pub(super) fn place_beside_any_member(txn: &mut Txn, unit: &Unit, pod: PodId, attempt: &Attempt) -> bool {
    if !unit.is_gang || txn.shape(pod).devices.is_none() {
        return false;
    }
    // The earlier members may have taken more of a limit than they need.
    if !(attempt.ignores_limits || limits::may_add_pod(txn, pod) || unit.may_be_surcharged(txn)) {
        return false;
    }
    let table = txn.nodes.table();
    let placed = unit.pods.iter().filter(|&&member| txn.pods[member].is_placed());
    let mut nodes: Vec<_> = placed.filter_map(|&member| table.find(txn.pods[member].status().node()?)).collect();
    nodes.sort_unstable();
    nodes.dedup();
    let nodes: Vec<NodeId> =
        nodes.into_iter().filter(|&node| attempt.scope.contains(node)).map(|it| table.id(it)).collect();
    nodes.into_iter().any(|node| place_beside_members(txn, unit, pod, node, attempt))
}

/// Places a pod on a node that only its devices keep it off, if it and the members there can all have some.
pub(super) fn place_beside_members(txn: &mut Txn, unit: &Unit, pod: PodId, node: NodeId, attempt: &Attempt) -> bool {
    let entry = &txn.nodes[node];
    if txn.shape(pod).devices.is_none() || !entry.has_room(txn.need(pod)) {
        return false;
    }
    let with_devices =
        entry.residents.iter().filter(|it| it.group == Some(unit.group) && txn.shapes[it.shape].devices.is_some());
    let mut members: Vec<PodId> =
        with_devices.map(|it| it.pod).filter(|it| txn.pods[*it].is_placed() && unit.pods.contains(it)).collect();
    if members.is_empty() {
        return false;
    }
    let prepared = PreparedPod::new(PodContext { cluster: txn, id: pod, reservations: attempt.reservations });
    let index = txn.nodes.table().index(node);
    let mut refusals = prepared.node_query.refusals(txn, &entry.spec).chain(prepared.refusals(txn, index));
    if !refusals.all(|refusal| matches!(refusal, Refusal::Devices(cause) if !cause.is_permanent())) {
        return false;
    }
    drop(refusals);
    members.sort_unstable_by_key(|&member| &txn.pods[member].spec.key);
    let mut placements: Vec<Placement> = members.iter().filter_map(|&member| txn.pods[member].placement()).collect();
    placements.push(prepared.placement(txn, index));
    let outcome = txn.attempt(|txn| {
        txn.lift_all(members.iter().copied());
        members.push(pod);
        if !attempt.ignores_limits && !limits::may_grow(txn, unit.request_for(&txn.total_need(&members))) {
            return None;
        }
        let all_devices = assign_together(txn, &members, node)?;
        for ((&member, placement), devices) in members.iter().zip(&placements).zip(all_devices) {
            txn.place(member, with_devices_of(placement, devices));
        }
        Some(())
    });
    outcome.is_some()
}

/// Places a pod that had devices on this node before. It keeps them if it can, since other pods were fitted around them.
pub(super) fn place_with_former_devices(txn: &mut Txn, pod: PodId, placement: Placement, former: &Placement) {
    let former = former.assigned.as_ref().filter(|_| txn.shape(pod).devices.is_some()).map(|it| &it.devices);
    let is_sound = |former: &&AssignedDevices| {
        placement.assigned.as_ref().is_some_and(|fresh| {
            let fresh = &fresh.devices;
            let layout = |it: &AssignedDevices| (it.terms_version, it.claims.len(), it.shares.len());
            fresh != *former && layout(fresh) == layout(former)
        })
    };
    let kept = former.filter(is_sound).and_then(|former| {
        txn.attempt(|txn| {
            txn.place(pod, with_devices_of(&placement, former.clone()));
            (!txn.has_device_conflict(pod)).then_some(())
        })
    });
    if kept.is_none() {
        txn.place(pod, placement);
    }
}

fn with_devices_of(placement: &Placement, devices: AssignedDevices) -> Placement {
    let volumes = placement.assigned.as_ref().map(|assigned| assigned.volumes.clone()).unwrap_or_default();
    Placement { node: placement.node, assigned: Some(Arc::new(Assigned { volumes, devices })) }
}
