//! Tells placeholders that only wait for their turn from those that waiting may never help.

use berth_engine::Engine;
use berth_engine::model::{Key, PODS, Resources};
use berth_engine::report::{PodState, Reason};

use super::is_placeholder;
use super::step::is_live;
use crate::Pod;

/// Why an application's placeholders have no nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// They wait for their queue, or for the cluster to have that much free in all. The timeout does not run.
    Queueing,
    /// Anything else, such as free room that is scattered or on the wrong nodes. The timeout runs.
    Placement,
}

/// The one of an application's pods to ask [`obstacle`] about.
pub fn waiting_placeholder<'a>(pods: &[&'a Pod]) -> Option<&'a Key> {
    let waiting = pods.iter().filter(|pod| is_placeholder(pod) && is_live(pod) && pod.model.node.is_none());
    waiting.map(|pod| &pod.model.key).min()
}

/// What stands in the way of this placeholder's gang. `None` if the engine has placed it, or has yet to hear of it.
///
/// `free` is [`free_room`]. It costs a pass over the nodes, so it is filled in when first needed and may be shared.
pub fn obstacle(engine: &mut Engine, placeholder: &Key, free: &mut Option<Resources>) -> Option<Obstacle> {
    let view = engine.pod(placeholder)?;
    let group = view.group?.clone();
    let reason = match view.state {
        PodState::Waiting(Some(reason)) => reason,
        _ => engine.why(placeholder)?.reason(),
    };
    let mut wanted = Resources::default();
    let mut waiting = 0;
    for member in engine.members(&group) {
        match member.state {
            // Gangs that YuniKorn left half placed may each hold what the other waits for.
            PodState::Placed(_) => return Some(Obstacle::Placement),
            PodState::Waiting(_) => {
                wanted.add(&member.pod.request.amounts, 1);
                waiting += 1;
            }
            _ => {}
        }
    }
    wanted.set(PODS, waiting);

    let is_queueing = match reason {
        Reason::Gated | Reason::QueueUnusable | Reason::QueueLimit | Reason::RoomHeld => true,
        Reason::Unsupported | Reason::GangIncomplete => false,
        Reason::NoNodeFits | Reason::GangDoesNotFit => {
            let free = free.get_or_insert_with(|| free_room(engine));
            wanted.iter().any(|(resource, amount)| amount > free.get(resource).unwrap_or(0))
        }
    };
    Some(if is_queueing { Obstacle::Queueing } else { Obstacle::Placement })
}

/// What is free on all the nodes that take pods.
fn free_room(engine: &Engine) -> Resources {
    let mut free = Resources::default();
    for view in engine.nodes().filter(|view| !view.node.cordoned) {
        for (resource, allocatable) in view.node.allocatable.iter() {
            let left = allocatable.saturating_sub(view.used.get(resource).unwrap_or(0)).max(0);
            free.set(resource, free.get(resource).unwrap_or(0).saturating_add(left));
        }
    }
    free
}
