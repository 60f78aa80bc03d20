//! Whom the nodes and the quota that are reserved for an overdue group are kept from.

use std::cell::LazyCell;

use super::limits::Request;
use super::shares;
use crate::amounts::Resource;
use crate::arena::{GroupId, QueueId};
use crate::cluster::{Cluster, NodeReservation};
use crate::model::Time;

/// What exempts a request from reservations. It is worked out once, since there may be one for every queue.
pub struct Exemptions {
    group: GroupId,
    queue: Option<QueueId>,
    priority: i32,
    is_daemon_pod: bool,
    is_within_guarantee: bool,
    is_within_share: bool,
    has_unfilled_promise: bool,
    latest_end: Option<Time>,
}

impl Exemptions {
    pub fn of(cluster: &Cluster, request: Request) -> Self {
        let group = &cluster.groups[request.group];
        Self {
            group: request.group,
            queue: group.queue,
            priority: request.priority(cluster),
            is_daemon_pod: request.pod.is_some_and(|pod| cluster.pods[pod].has(|member| member.is_daemon_pod)),
            is_within_guarantee: group
                .queue
                .is_some_and(|leaf| shares::is_within_guarantee(cluster, leaf, request.need)),
            is_within_share: group.queue.is_some_and(|leaf| shares::is_within_share(cluster, leaf, request.need)),
            has_unfilled_promise: !group.is_implied() && group.promise().is_unfilled(),
            latest_end: request.pod.and_then(|pod| cluster.latest_end(pod)),
        }
    }

    /// A reservation never stands against a higher priority, a DaemonSet's pod, another queue within its guarantee, or
    /// one within its share if its own queue would not be. Nor does it stand against a pod that must end before it starts.
    #[inline]
    pub fn cover(&self, cluster: &Cluster, reservation: &NodeReservation) -> bool {
        let holder_would_borrow = || !shares::is_within_share(cluster, reservation.queue, &reservation.need);
        let is_owed_the_room = self.queue != Some(reservation.queue)
            && (self.is_within_guarantee || (self.is_within_share && holder_would_borrow()));
        // A group that waits for admission waits for the promises before it to be kept, and then to end.
        let was_promised_first = self.has_unfilled_promise && !cluster.groups[reservation.group].admitted;
        self.group == reservation.group
            || self.priority > reservation.priority
            || self.is_daemon_pod
            || self.latest_end.is_some_and(|end| reservation.can_lend_until(end))
            || is_owed_the_room
            || was_promised_first
    }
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
    let exemptions = LazyCell::new(|| Exemptions::of(cluster, request));
    for reservation in cluster.reservations().iter().take_while(|each| each.group != request.group) {
        let amount = reservation.need.get(resource);
        let is_under = cluster.queues.is_under(Some(reservation.queue), queue);
        if amount > 0 && is_under && counts(reservation) && !exemptions.cover(cluster, reservation) {
            let (_, total) = found.get_or_insert((reservation.group, 0));
            *total = total.saturating_add(amount);
        }
    }
    found
}
