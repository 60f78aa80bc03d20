//! A node that is reserved for an overdue group takes no work that would delay that.

use super::{Filter, Relief, hash};
use crate::amounts::Amounts;
use crate::arena::{GroupId, IdSet};
use crate::cluster::NodeReservation as Reservation;
use crate::plugins::{Counters, NodeContext, PodContext, Reservations};
use crate::queue::limits::Request;
use crate::queue::reservations::Exemptions;
use crate::report::Refusal;

pub struct NodeReservation {
    /// The groups whose reservations stand against the pod.
    groups: IdSet<GroupId>,
    /// Its request, unless no reservation can know that it has room to spare.
    need: Option<Amounts>,
}

fn groups_in_the_way(pod: PodContext<'_>) -> impl Iterator<Item = GroupId> {
    let cluster = pod.cluster;
    let all = if pod.reservations == Reservations::Obey { cluster.reservations() } else { &[] };
    let request = if all.is_empty() { None } else { Request::of_pod(cluster, pod.id) };
    let exemptions = request.map(|request| Exemptions::of(cluster, request));
    let is_in_the_way = move |reservation: &&Reservation| {
        !reservation.held.nodes.is_empty() && exemptions.as_ref().is_some_and(|own| !own.cover(cluster, reservation))
    };
    all.iter().filter(is_in_the_way).map(|reservation| reservation.group)
}

impl Filter for NodeReservation {
    fn prepare(pod: PodContext, _: &mut Counters) -> Option<Self> {
        let mut groups = IdSet::default();
        for group in groups_in_the_way(pod) {
            groups.set(group, true);
        }
        (!groups.is_empty())
            .then(|| Self { groups, need: pod.cluster.may_have_time_limits.then(|| pod.need().clone()) })
    }

    fn cache_key(pod: PodContext) -> u64 {
        groups_in_the_way(pod).fold(0, |key, group| hash((key, group, pod.cluster.may_have_time_limits)))
    }

    fn check(&self, node: NodeContext) -> Result<(), Refusal> {
        let has_spare_room =
            |holder| self.need.as_ref().is_some_and(|need| node.cluster.has_spare_room(node.id(), holder, need));
        match node.entry().reserved_for.filter(|&group| self.groups.contains(group) && !has_spare_room(group)) {
            Some(group) => Err(Refusal::Reserved(node.cluster.groups[group].key.clone())),
            None => Ok(()),
        }
    }

    fn relief(&self, _: NodeContext) -> Relief<'_> {
        Relief::Nothing
    }
}
