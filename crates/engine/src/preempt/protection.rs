//! What forbids a set of victims, each of which the preemptor could reach.

use smallvec::SmallVec;

use super::bundle::{Bundle, broken_budgets, can_spare};
use super::contest::Contest;
use super::rights::Rights;
use crate::amounts::{Amounts, Resource};
use crate::arena::QueueId;
use crate::cluster::{Cluster, Collective};
use crate::model::Reclaim;
use crate::report::{EvictionReason, Protection};

/// What forbids taking `next` as well as `chosen`. If a set is allowed, so is every part of it.
pub fn objection<'a>(
    cluster: &Cluster,
    rights: &Rights,
    contest: &Contest,
    chosen: impl Iterator<Item = &'a Bundle> + Clone,
    next: &'a Bundle,
) -> Option<Protection> {
    let all = chosen.chain([next]);
    if let Some(gang) = next.victims.group.filter(|_| next.first.in_gang) {
        let mates: SmallVec<[&Bundle; 8]> = all.clone().filter(|bundle| bundle.victims.group == Some(gang)).collect();
        let is_inside = |inner: &Bundle, outer: &Bundle| {
            outer.victims.whole.is_some_and(|whole| cluster.is_in(inner.first.pod, whole))
        };
        let overlaps = mates[..mates.len() - 1].iter().any(|other| is_inside(other, next) || is_inside(next, other));
        let pods = mates.iter().flat_map(|bundle| &bundle.victims.pods).copied();
        let is_allowed =
            !overlaps && (next.victims.whole == Some(Collective::whole(gang)) || can_spare(cluster, gang, pods));
        if !is_allowed {
            return Some(Protection::Gang);
        }
    }
    if cluster.policy.eviction.strict_budgets && broken_budgets(cluster, all.clone()) > 0 {
        return Some(Protection::Budget);
    }
    objection_of_queue(cluster, rights, contest, all, next.first.queue?)
}

/// What the shares and guarantees of one leaf and its ancestors say against a set.
pub fn objection_of_queue<'a>(
    cluster: &Cluster,
    rights: &Rights,
    contest: &Contest,
    all: impl Iterator<Item = &'a Bundle> + Clone,
    leaf: QueueId,
) -> Option<Protection> {
    let access = rights.access(cluster, Some(leaf)).filter(|access| access.reason == EvictionReason::Reclaim)?;
    if contest.entitled_level.is_none_or(|level| level >= access.own_levels) {
        return Some(Protection::PreemptorOverShare);
    }
    let path = &cluster.queues[leaf].path;
    let needs_below = |queue: QueueId| {
        all.clone().filter(move |bundle| cluster.queues.is_under(bundle.first.queue, queue)).map(|bundle| &bundle.need)
    };
    for &queue in &path[..access.guarded_levels] {
        let is_protected = |resource| contest.surely_has(resource) || cluster.resources.is_extended(resource);
        let lost = |resource| needs_below(queue).map(|need| need.get(resource)).fold(0, i64::saturating_add);
        if !keeps_guarantee(cluster, queue, |resource| if is_protected(resource) { lost(resource) } else { 0 }) {
            return Some(Protection::Guarantee);
        }
    }
    if cluster.policy.eviction.reclaim == Some(Reclaim::Guarantee) {
        let is_borrowing = borrows_beyond_guarantee(cluster, &path[..access.guarded_levels], &contest.resources);
        return (!is_borrowing).then_some(Protection::Guarantee);
    }
    let stays_above = |&queue: &QueueId| stays_above_share(cluster, queue, contest, needs_below(queue).collect());
    (!path[..access.shared_out_levels].iter().all(stays_above)).then_some(Protection::WithinShare)
}

/// Whether a queue is still at its guarantee in each resource of which it has `lost` some.
pub fn keeps_guarantee(cluster: &Cluster, queue: QueueId, lost: impl Fn(Resource) -> i64) -> bool {
    let queue = &cluster.queues[queue];
    queue.terms.guarantee.iter().all(|(resource, guarantee)| {
        let lost = lost(resource);
        lost == 0 || queue.active(resource) - lost >= guarantee
    })
}

/// YuniKorn's test: if any of these queues has a guarantee, one must be above it in one of the resources.
pub fn borrows_beyond_guarantee(cluster: &Cluster, queues: &[QueueId], resources: &[Resource]) -> bool {
    let mut guaranteed =
        queues.iter().map(|&id| &cluster.queues[id]).filter(|queue| !queue.terms.guarantee.is_empty()).peekable();
    guaranteed.peek().is_none()
        || guaranteed.any(|queue| {
            resources
                .iter()
                .any(|&resource| queue.terms.guarantee.find(resource).is_some_and(|own| queue.active(resource) > own))
        })
}

/// Whether the removals have an order in which the queue is above its share in a contested resource before each.
///
/// The order is found backward: the last may be any whose return would put the queue above its share.
fn stays_above_share(
    cluster: &Cluster,
    queue: QueueId,
    contest: &Contest,
    mut removed: SmallVec<[&Amounts; 8]>,
) -> bool {
    let queue = &cluster.queues[queue];
    let mut lost = Amounts::default();
    for need in &removed {
        lost.add_all(need);
    }
    while !removed.is_empty() {
        let could_be_last = |need: &&Amounts| {
            let use_before = |resource| queue.active(resource) - (lost.get(resource) - need.get(resource));
            contest.finds_above_share(queue, use_before, |resource| need.get(resource) > 0)
        };
        let Some(position) = removed.iter().rposition(could_be_last) else { return false };
        for (resource, amount) in removed.swap_remove(position).iter() {
            lost.add(resource, -amount);
        }
    }
    true
}
