//! Whom the nodes and the quota that are reserved for an overdue group are kept from.

use super::limits::Request;
use super::shares;
use crate::amounts::Resource;
use crate::arena::{GroupId, QueueId};
use crate::cluster::{Cluster, NodeReservation};

/// A reservation never stands against a higher priority, a DaemonSet's pod, another queue within its guarantee, or one
/// within its share if its own queue would not be.
pub fn stands_against(cluster: &Cluster, reservation: &NodeReservation, request: Request) -> bool {
    let is_owed_the_room = |queue: QueueId| {
        shares::is_within_guarantee(cluster, queue, request.need)
            || (shares::is_within_share(cluster, queue, request.need)
                && !shares::is_within_share(cluster, reservation.queue, &reservation.need))
    };
    let other_queue = cluster.groups[request.group].queue.filter(|&queue| queue != reservation.queue);
    // A group that waits for admission waits for the promises before it to be kept, and then to end.
    let was_promised_first = || {
        let group = &cluster.groups[request.group];
        !cluster.groups[reservation.group].admitted && !group.is_implied() && group.promise().is_unfilled()
    };
    let is_exempt = request.group == reservation.group
        || request.priority(cluster) > reservation.priority
        || request.pod.is_some_and(|pod| cluster.pods[pod].has(|member| member.is_daemon_pod))
        || other_queue.is_some_and(is_owed_the_room)
        || was_promised_first();
    !is_exempt
}

/// How much of a queue's limit is reserved against a request, and the oldest of the groups that it is for.
///
/// Of two reservations under one parent, the newer leaves the older its quota, and not the other way round.
#[inline]
pub fn reserved_quota(
    cluster: &Cluster,
    request: Request,
    queue: QueueId,
    resource: Resource,
    counts: impl Fn(&NodeReservation) -> bool,
) -> Option<(GroupId, i64)> {
    let mut found: Option<(GroupId, i64)> = None;
    for reservation in cluster.reservations().iter().take_while(|each| each.group != request.group) {
        let amount = reservation.need.get(resource);
        let is_under = cluster.queues.is_under(Some(reservation.queue), queue);
        if amount > 0 && is_under && counts(reservation) && stands_against(cluster, reservation, request) {
            let (_, total) = found.get_or_insert((reservation.group, 0));
            *total = total.saturating_add(amount);
        }
    }
    found
}
