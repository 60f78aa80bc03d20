//! Tells placeholders that only wait for their turn from those that waiting may never help.

use berth_engine::Engine;
use berth_engine::model::{Constraints, Key, PODS, Resources, Shared};
use berth_engine::report::{PodState, Reason};
use foldhash::HashMap;

use super::is_placeholder;
use super::room::RoomSums;
use crate::Pod;

/// Why an application's placeholders have no nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// They wait for their queue, or for their nodes to have that much free in all. The timeout does not run.
    Queueing,
    /// Anything else, such as free room that is scattered, or too few nodes that they may use. The timeout runs.
    Placement,
}

/// The one of an application's pods to ask [`obstacle`] about.
pub fn waiting_placeholder<'a>(pods: &[&'a Pod]) -> Option<&'a Key> {
    let waiting = pods.iter().filter(|pod| is_placeholder(pod) && pod.is_active() && pod.model.node.is_none());
    waiting.map(|pod| &pod.model.key).min()
}

/// What stands in the way of this placeholder's gang. `None` if the engine has placed it, or has yet to hear of it.
pub fn obstacle(engine: &mut Engine, placeholder: &Key, sums: &mut RoomSums) -> Option<Obstacle> {
    let view = engine.pod(placeholder)?;
    let group = view.group?.clone();
    let reason = match view.state {
        PodState::Waiting(Some(reason)) => reason,
        _ => engine.why(placeholder)?.reason(),
    };
    let mut wanted: HashMap<&Shared<Constraints>, Resources> = HashMap::default();
    for member in engine.members(&group) {
        match member.state {
            // Gangs that YuniKorn left half placed may each hold what the other waits for.
            PodState::Placed(_) => return Some(Obstacle::Placement),
            PodState::Waiting(_) => {
                let amounts = wanted.entry(&member.pod.constraints).or_default();
                amounts.add(&member.pod.request.amounts, 1);
                amounts.set(PODS, amounts.get(PODS).unwrap_or(0) + 1);
            }
            _ => {}
        }
    }

    let is_queueing = match reason {
        Reason::Gated | Reason::QueueUnusable | Reason::QueueLimit | Reason::RoomHeld => true,
        Reason::Unsupported | Reason::GangIncomplete => false,
        Reason::NoNodeFits | Reason::GangDoesNotFit => waits_for_room(engine, &wanted, sums),
    };
    Some(if is_queueing { Obstacle::Queueing } else { Obstacle::Placement })
}

/// Whether the cluster has too little free, or the nodes that the placeholders may use have, but would do if empty.
fn waits_for_room(engine: &Engine, wanted: &HashMap<&Shared<Constraints>, Resources>, sums: &mut RoomSums) -> bool {
    let mut total = Resources::default();
    for amounts in wanted.values() {
        total.add(amounts, 1);
    }
    if exceeds(&total, &sums.of_cluster(engine).free) {
        return true;
    }

    // Task groups may share their nodes or have their own, so each is judged alone, and then all together.
    let mut demands: Vec<(Vec<&Constraints>, &Resources)> = Vec::new();
    for (&constraints, amounts) in wanted {
        demands.push((vec![constraints], amounts));
    }
    demands.push((wanted.keys().map(|&constraints| &**constraints).collect(), &total));

    let mut is_short = false;
    for (constraints, amounts) in demands {
        let room = sums.open_to_any(engine, &constraints);
        if exceeds(amounts, &room.allocatable) {
            return false;
        }
        is_short |= exceeds(amounts, &room.free);
    }
    is_short
}

fn exceeds(wanted: &Resources, room: &Resources) -> bool {
    wanted.iter().any(|(resource, amount)| amount > room.get(resource).unwrap_or(0))
}
