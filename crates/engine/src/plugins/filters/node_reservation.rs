//! A node that is reserved for an overdue group takes no other work, so that it drains.

use super::{Filter, Relief, hash};
use crate::arena::GroupId;
use crate::cluster::NodeReservation as Reservation;
use crate::plugins::{Counters, NodeContext, PodContext, Reservations};
use crate::queue::limits::Request;
use crate::queue::reservations::stands_against;
use crate::report::Refusal;

pub struct NodeReservation {
    /// The groups whose reservations stand against the pod.
    groups: Vec<GroupId>,
}

fn groups_in_the_way(pod: PodContext<'_>) -> impl Iterator<Item = GroupId> {
    let all = if pod.reservations == Reservations::Obey { pod.cluster.reservations() } else { &[] };
    let is_in_the_way = move |reservation: &&Reservation| {
        let request = Request::of_pod(pod.cluster, pod.id);
        !reservation.nodes.is_empty()
            && request.is_some_and(|request| stands_against(pod.cluster, reservation, request))
    };
    all.iter().filter(is_in_the_way).map(|reservation| reservation.group)
}

impl Filter for NodeReservation {
    fn prepare(pod: PodContext, _: &mut Counters) -> Option<Self> {
        let groups: Vec<GroupId> = groups_in_the_way(pod).collect();
        (!groups.is_empty()).then_some(Self { groups })
    }

    fn cache_key(pod: PodContext) -> u64 {
        groups_in_the_way(pod).fold(0, |key, group| hash((key, group)))
    }

    fn check(&self, node: NodeContext) -> Result<(), Refusal> {
        match node.entry().reserved_for.filter(|group| self.groups.contains(group)) {
            Some(group) => Err(Refusal::Reserved(node.cluster.groups[group].key.clone())),
            None => Ok(()),
        }
    }

    fn relief(&self, _: NodeContext) -> Relief<'_> {
        Relief::Nothing
    }
}
