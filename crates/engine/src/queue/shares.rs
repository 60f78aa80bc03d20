//! Fair shares: `proportion`'s water-filling, `capacity`'s stated shares, and the same filling down a weighted tree.

use super::guarantees::real_capability;
use crate::amounts::{Amounts, Resource, Share};
use crate::arena::QueueId;
use crate::cluster::Cluster;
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
        for &at in &open {
            let Demand { weight, floor, cap } = demands[at];
            let share = (shares[at] + level * weight).min(cap).max(floor);
            left -= share - shares[at];
            shares[at] = share;
        }
        open.retain(|&at| shares[at] < demands[at].cap);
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
        Sharing::WeightedTree => tree_shares(cluster, None),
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
    let (busy, idle): (Vec<QueueId>, Vec<QueueId>) =
        cluster.queues.leaves().partition(|&leaf| cluster.queues[leaf].groups > 0);
    // An idle guarantee is left free, so the others' shares could never all be met if they counted on it.
    let total = |resource| {
        let guarantees = idle.iter().map(|&leaf| cluster.queues[leaf].terms.guarantee.get(resource));
        guarantees.fold(cluster.nodes.usable.get(resource), i64::saturating_sub).max(0) as f64
    };
    divide(cluster, &busy, extra, total)
}

fn tree_shares(cluster: &Cluster, extra: Option<(QueueId, &Amounts)>) -> Vec<(QueueId, Share)> {
    let whole = Share(cluster.nodes.usable.iter().map(|(resource, amount)| (resource, amount.max(0) as f64)).collect());
    let mut shares = vec![(cluster.queues.root, whole)];
    let mut next = 0;
    while let Some((parent, share)) = shares.get(next) {
        let children =
            divide(cluster, &cluster.queues[*parent].children, extra, |resource| share.find(resource).unwrap_or(0.0));
        shares.extend(children);
        next += 1;
    }
    shares
}

/// `extra` is a leaf's demand that has no pods yet.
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
            let extra = extra
                .filter(|&(leaf, _)| cluster.queues.is_under(Some(leaf), id))
                .map_or(0, |(_, amounts)| amounts.get(resource));
            let cap = queue.demand(resource).saturating_add(extra).min(usable_by(cluster, id, resource));
            Demand {
                weight: f64::from(queue.spec.weight.max(1)) * (-queue.overuse).exp2(),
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
        let deserved =
            deserved.map(|amount| if hierarchical { amount } else { amount.min(usable_by(cluster, id, resource)) });
        deserved.max(guarantee).map(|amount| (resource, amount as f64))
    };
    Share(cluster.resources.all().filter_map(amount).collect())
}

/// The most that a queue can have of what Berth can use.
fn usable_by(cluster: &Cluster, queue: QueueId, resource: Resource) -> i64 {
    real_capability(cluster, queue, resource, cluster.nodes.usable.get(resource).max(0))
}

/// With `need` added, the queue is within its share in every resource of `need` that the share names, and it names one.
pub fn is_within_share(cluster: &Cluster, queue: QueueId, need: &Amounts) -> bool {
    all_named_pass(need.iter().map(|(resource, amount)| fits_share(cluster, queue, resource, amount)))
}

/// The same against its guarantee.
pub fn is_within_guarantee(cluster: &Cluster, leaf: QueueId, need: &Amounts) -> bool {
    all_named_pass(need.iter().map(|(resource, amount)| fits_guarantee(cluster, leaf, resource, amount)))
}

/// Whether some resource has a verdict, and every one that has passes.
pub fn all_named_pass(verdicts: impl Iterator<Item = Option<bool>>) -> bool {
    verdicts.flatten().min() == Some(true)
}

/// `None` if the share does not name the resource.
pub fn fits_share(cluster: &Cluster, queue: QueueId, resource: Resource, amount: i64) -> Option<bool> {
    let queue = &cluster.queues[queue];
    Some(!queue.share.is_exceeded_by(resource, queue.active(resource).saturating_add(amount))?)
}

/// Where the leaf names a resource its own figure stands, and otherwise its ancestors' do. `None` if none names it.
pub fn fits_guarantee(cluster: &Cluster, leaf: QueueId, resource: Resource, amount: i64) -> Option<bool> {
    let mut verdicts = cluster.queues.path(leaf).map(|queue| {
        let guarantee = queue.terms.guarantee.find(resource)?;
        Some(queue.active(resource).saturating_add(amount) <= guarantee)
    });
    let of_leaf = verdicts.next().flatten();
    of_leaf.or_else(|| verdicts.flatten().min())
}

/// Whether a queue is above its share in any resource.
pub fn is_above_share(cluster: &Cluster, queue: QueueId) -> bool {
    let queue = &cluster.queues[queue];
    queue.account.used.iter().any(|(resource, _)| queue.share.is_overdrawn_by(resource, queue.active(resource)))
}

/// The leaves that would be above their share of a resource if this one asked for `wanted`, of which `without_pods`
/// is no part of its demand yet. There are none unless it would itself stay within its share.
pub(super) fn borrowers_for(
    cluster: &Cluster,
    leaf: QueueId,
    resource: Resource,
    wanted: i64,
    without_pods: i64,
) -> Vec<QueueId> {
    let extra = Amounts::from_iter([(resource, without_pods)]);
    let shares = match cluster.policy.sharing {
        Sharing::Weighted => weighted_shares(cluster, Some((leaf, &extra))),
        Sharing::WeightedTree => tree_shares(cluster, Some((leaf, &extra))),
        Sharing::Deserved { .. } | Sharing::None => {
            cluster.queues.attached.iter().map(|&queue| (queue, cluster.queues[queue].share.clone())).collect()
        }
    };
    let entitling = cluster.queues.sharing_ancestors(leaf, cluster.policy.eviction.ancestor_levels);
    let is_entitled = shares.iter().filter(|(queue, _)| entitling.contains(queue)).any(|(queue, share)| {
        // A share that omits the resource leaves the verdict to the others that the pods request.
        let use_with_it = cluster.queues[*queue].active(resource).saturating_add(wanted);
        !share.0.is_empty() && share.is_exceeded_by(resource, use_with_it) != Some(true)
    });
    let borrows = |(id, share): &&(QueueId, Share)| {
        let queue = &cluster.queues[*id];
        is_entitled && *id != leaf && queue.is_leaf() && share.is_overdrawn_by(resource, queue.active(resource))
    };
    shares.iter().filter(borrows).map(|&(queue, _)| queue).collect()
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
