//! Fair shares: `proportion`'s water-filling, `capacity`'s stated shares, and the same filling down a weighted tree.

use super::limits;
use crate::amounts::{Amounts, Resource, Share};
use crate::arena::{PodId, QueueId};
use crate::cluster::{Cluster, NodeReservation};
use crate::model::Sharing;

/// The filling converges geometrically. This only guards against a rounding error that never dies out.
const MAX_ROUNDS: usize = 10_000;
/// This part of the total counts as nothing. It is relative, since an `f64` cannot add a millionth to a sum of bytes.
const TRACE: f64 = 1e-12;

/// One queue's demand on one resource.
#[derive(Clone, Copy)]
struct Demand {
    weight: f64,
    floor: f64,
    cap: f64,
}

/// Divides `total` by weight, handing what a demand cannot use to the others.
fn fill(total: f64, demands: &[Demand]) -> Vec<f64> {
    let mut shares = vec![0.0; demands.len()];
    let mut open = (0..demands.len()).collect::<Vec<_>>();
    let mut left = total;
    for _ in 0..MAX_ROUNDS {
        let level = left / open.iter().map(|&at| demands[at].weight).sum::<f64>();
        open.retain(|&at| {
            let Demand { weight, floor, cap } = demands[at];
            let share = (shares[at] + level * weight).min(cap).max(floor);
            left -= share - shares[at];
            shares[at] = share;
            share < cap
        });
        if open.is_empty() || left <= total * TRACE {
            break;
        }
    }
    shares
}

/// Works out every queue's share. Returns whether any changed.
pub fn share_out(cluster: &mut Cluster) -> bool {
    let shares = match cluster.policy.sharing {
        Sharing::None => Vec::new(),
        Sharing::Weighted => weighted_shares(cluster, None),
        Sharing::Deserved { hierarchical } => {
            cluster.queues.attached.iter().map(|&queue| (queue, stated_share(cluster, queue, hierarchical))).collect()
        }
        Sharing::WeightedTree => tree_shares(cluster),
    };
    let changed = shares.iter().any(|(queue, share)| cluster.queues[*queue].share != *share);
    for queue in cluster.queues.entries_mut() {
        queue.share.0.clear();
    }
    for (queue, share) in shares {
        cluster.queues[queue].share = share;
    }
    changed
}

fn weighted_shares(cluster: &Cluster, extra: Option<(QueueId, &Amounts)>) -> Vec<(QueueId, Share)> {
    let leaves: Vec<QueueId> = cluster.queues.leaves().filter(|&leaf| cluster.queues[leaf].groups > 0).collect();
    divide(cluster, &leaves, extra, |resource| cluster.nodes.capacity.get(resource) as f64)
}

fn tree_shares(cluster: &Cluster) -> Vec<(QueueId, Share)> {
    let whole = Share(cluster.nodes.capacity.iter().map(|(resource, amount)| (resource, amount as f64)).collect());
    let mut shares = vec![(cluster.queues.root, whole)];
    let mut next = 0;
    while let Some((parent, share)) = shares.get(next) {
        let children =
            divide(cluster, &cluster.queues[*parent].children, None, |resource| share.find(resource).unwrap_or(0.0));
        shares.extend(children);
        next += 1;
    }
    shares
}

/// `extra` is demand that has no pods yet.
fn divide(
    cluster: &Cluster,
    queues: &[QueueId],
    extra: Option<(QueueId, &Amounts)>,
    total: impl Fn(Resource) -> f64,
) -> Vec<(QueueId, Share)> {
    let mut shares: Vec<_> = queues.iter().map(|&queue| (queue, Share::default())).collect();
    for resource in cluster.resources.all().filter(|&resource| resource != Resource::PODS) {
        let demand = |&id: &QueueId| {
            let queue = &cluster.queues[id];
            let extra = extra.filter(|extra| extra.0 == id).map_or(0, |extra| extra.1.get(resource));
            let cap = queue.demand(resource).saturating_add(extra).min(limits::real_capability(cluster, id, resource));
            Demand {
                weight: queue.spec.weight.max(1).into(),
                floor: queue.terms.guarantee.get(resource) as f64,
                cap: cap as f64,
            }
        };
        let demands: Vec<Demand> = queues.iter().map(demand).collect();
        if demands.iter().any(|demand| demand.cap > 0.0 || demand.floor > 0.0) {
            for ((_, share), amount) in shares.iter_mut().zip(fill(total(resource), &demands)) {
                share.0.push((resource, amount));
            }
        }
    }
    shares
}

fn stated_share(cluster: &Cluster, id: QueueId, hierarchical: bool) -> Share {
    let terms = &cluster.queues[id].terms;
    let amount = |resource| {
        let deserved = terms.deserved.find(resource);
        let guarantee = terms.guarantee.find(resource);
        let deserved = deserved.map(|amount| {
            if hierarchical { amount } else { amount.min(limits::real_capability(cluster, id, resource)) }
        });
        deserved.max(guarantee).map(|amount| (resource, amount as f64))
    };
    Share(cluster.resources.all().filter_map(amount).collect())
}

/// With `need` added, the queue is within its share in every resource of `need` that the share names, and it names one.
pub fn is_within_share(cluster: &Cluster, queue: QueueId, need: &Amounts) -> bool {
    fits_share(cluster, queue, &cluster.queues[queue].share, need)
}

/// The same for pods that do not exist yet, and so are no part of the queue's demand.
pub(super) fn would_be_within_share(cluster: &Cluster, queue: QueueId, need: &Amounts) -> bool {
    if cluster.policy.sharing != Sharing::Weighted {
        return cluster.policy.sharing == Sharing::WeightedTree || is_within_share(cluster, queue, need);
    }
    weighted_shares(cluster, Some((queue, need)))
        .iter()
        .any(|(id, share)| *id == queue && fits_share(cluster, queue, share, need))
}

fn fits_share(cluster: &Cluster, queue: QueueId, share: &Share, need: &Amounts) -> bool {
    let over = |(resource, amount): (_, i64)| {
        share.is_exceeded_by(resource, cluster.queues[queue].active(resource).saturating_add(amount))
    };
    need.iter().filter_map(over).max() == Some(false)
}

/// The same against its guarantee. Where the leaf names a resource its own figure stands, and otherwise its ancestors' do.
pub fn is_within_guarantee(cluster: &Cluster, leaf: QueueId, need: &Amounts) -> bool {
    let over = |(resource, amount): (Resource, i64)| {
        let mut verdicts = cluster.queues.path(leaf).map(|queue| {
            queue
                .terms
                .guarantee
                .find(resource)
                .map(|guarantee| queue.active(resource).saturating_add(amount) > guarantee)
        });
        verdicts.next().flatten().or_else(|| verdicts.flatten().max())
    };
    need.iter().filter_map(over).max() == Some(false)
}

pub fn is_above_share(cluster: &Cluster, queue: QueueId) -> bool {
    let queue = &cluster.queues[queue];
    queue.account.used.iter().any(|(resource, _)| {
        resource != Resource::PODS && queue.share.is_exceeded_by(resource, queue.active(resource)) != Some(false)
    })
}

/// A reservation never stands against a higher priority, a queue within its guarantee or a DaemonSet's pod.
pub fn reservation_stands_against(cluster: &Cluster, reservation: &NodeReservation, pod: PodId) -> bool {
    let Some((id, group)) = cluster.group_of(pod) else { return false };
    let is_exempt = id == reservation.group
        || cluster.priority(pod) > reservation.priority
        || cluster.pods[pod].has(|member| member.is_daemon_pod)
        || group.queue.is_some_and(|queue| is_within_guarantee(cluster, queue, cluster.need(pod)));
    !is_exempt
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_one_queue_cannot_use_goes_to_the_others_by_weight() {
        let demands = [(1.0, 10.0), (1.0, 100.0), (2.0, 100.0)].map(|(weight, cap)| Demand { weight, floor: 0.0, cap });
        assert_eq!(fill(100.0, &demands), [10.0, 30.0, 60.0]);
    }

    #[test]
    fn a_guarantee_is_a_floor_even_without_demand() {
        let demands = [Demand { weight: 1.0, floor: 6.0, cap: 0.0 }, Demand { weight: 1.0, floor: 0.0, cap: 4.0 }];
        assert_eq!(fill(10.0, &demands), [6.0, 4.0]);
    }
}
