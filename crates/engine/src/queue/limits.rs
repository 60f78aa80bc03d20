//! What a group may add to its queues and quotas.

use crate::amounts::{Amounts, Resource, Totals};
use crate::arena::{GroupId, PodId, QueueId};
use crate::cluster::{Account, Cluster, GroupEntry, QueueEntry};
use crate::model::{Name, Sharing};
use crate::report::{Excess, Wait};

/// By how much `wanted` more of a resource would pass a limit. It is within the limit unless this is positive.
#[inline]
fn overrun(used: &Totals, kept: Option<&Totals>, limit: i64, (resource, wanted): (Resource, i64)) -> i64 {
    let kept = kept.map_or(0, |kept| kept.get(resource));
    used.get(resource).saturating_add(kept).saturating_sub(limit - wanted)
}

pub fn queues_of<'a>(cluster: &'a Cluster, group: &GroupEntry) -> impl Iterator<Item = &'a QueueEntry> + use<'a> {
    group.queue.into_iter().flat_map(|leaf| cluster.queues.path(leaf))
}

/// A limit that no eviction of another queue's pods, and no new node, would lift.
pub fn over_own_limits(cluster: &Cluster, group: GroupId, need: &Amounts) -> Option<Wait> {
    let group = &cluster.groups[group];
    let quotas = || group.quotas.iter().map(|&quota| &cluster.quotas[quota]);
    let is_full = |account: &Account| {
        let application = group.application()?;
        let limit = account.max_applications?;
        let running = account.applications.len() as u32;
        (running >= limit && !account.applications.contains_key(application)).then(|| Wait::TooManyApplications {
            account: account.label.clone(),
            running,
            limit,
        })
    };
    let over = |account: &Account| {
        excess(cluster, &account.label, &account.used, None, need, &account.limit).map(Wait::OverLimit)
    };
    queues_of(cluster, group)
        .map(|queue| &queue.account)
        .chain(quotas())
        .find_map(is_full)
        .or_else(|| quotas().find_map(over))
}

/// Any limit that more nodes would not lift.
pub fn over_limit(cluster: &Cluster, id: GroupId, need: &Amounts) -> Option<Wait> {
    over_limits(cluster, id, need, leaves_kept(&cluster.groups[id]))
}

/// An implied group has no admission of its own, so as it starts it must leave what others were admitted for.
pub fn leaves_kept(group: &GroupEntry) -> bool {
    group.is_implied() && group.counts.on_nodes() == 0
}

fn over_limits(cluster: &Cluster, id: GroupId, need: &Amounts, leaves_kept: bool) -> Option<Wait> {
    let over = |queue: &QueueEntry| {
        let Account { label, used, limit, .. } = &queue.account;
        excess(cluster, label, used, leaves_kept.then_some(&queue.usage.kept), need, limit).map(Wait::OverLimit)
    };
    over_own_limits(cluster, id, need).or_else(|| queues_of(cluster, &cluster.groups[id]).find_map(over))
}

/// How much of a resource must leave a queue before a group of it may add this much.
pub fn quota_gap(cluster: &Cluster, group: &GroupEntry, queue: QueueId, wanted: (Resource, i64)) -> i64 {
    let queue = &cluster.queues[queue];
    let past = |limit: &Amounts, kept| {
        limit.find(wanted.0).map_or(0, |limit| overrun(&queue.account.used, kept, limit, wanted))
    };
    past(&queue.account.limit, leaves_kept(group).then_some(&queue.usage.kept)).max(past(&queue.ceiling, None))
}

/// Growth into what other queues are guaranteed.
pub fn over_ceiling(cluster: &Cluster, group: GroupId, need: &Amounts) -> Option<Excess> {
    let queue = &cluster.queues[cluster.groups[group].queue?];
    excess(cluster, &queue.account.label, &queue.account.used, None, need, &queue.ceiling)
}

/// For a pod that has been given its room: what was kept for others had its say then, and does not count again.
pub fn may_keep_pod(cluster: &Cluster, pod: PodId) -> bool {
    let Some(group) = cluster.pods[pod].group else { return true };
    let need = cluster.need(pod);
    over_limits(cluster, group, need, false).is_none() && over_ceiling(cluster, group, need).is_none()
}

pub fn may_add_pod(cluster: &Cluster, pod: PodId) -> bool {
    cluster.pods[pod].group.is_none_or(|group| may_grow(cluster, group, cluster.need(pod)))
}

pub fn may_grow(cluster: &Cluster, group: GroupId, need: &Amounts) -> bool {
    over_limit(cluster, group, need).is_none() && over_ceiling(cluster, group, need).is_none()
}

/// The first resource of `need` in which the limit would be passed.
pub fn excess(
    cluster: &Cluster,
    account: &Name,
    used: &Totals,
    kept: Option<&Totals>,
    need: &Amounts,
    limit: &Amounts,
) -> Option<Excess> {
    limit.iter().find_map(|(resource, limit)| {
        let wanted = need.find(resource)?;
        (wanted > 0 && overrun(used, kept, limit, (resource, wanted)) > 0).then(|| Excess {
            account: account.clone(),
            resource: cluster.resources.name(resource).clone(),
            used: used.get(resource),
            kept: kept.map_or(0, |kept| kept.get(resource)),
            wanted,
            limit,
        })
    })
}

/// Volcano's `realCapability`.
pub fn real_capability(cluster: &Cluster, queue: QueueId, resource: Resource) -> i64 {
    let limits = cluster.queues.path(queue).filter_map(|queue| queue.account.limit.find(resource));
    limits.chain(cluster.queues[queue].ceiling.find(resource)).fold(cluster.nodes.capacity.get(resource), i64::min)
}

/// Sets the queues' limits and ceilings, from their terms and the guarantees of the others.
pub fn derive_limits(cluster: &mut Cluster) {
    for queue in cluster.queues.entries_mut() {
        queue.account.limit = queue.terms.limit.clone();
        queue.ceiling = Amounts::default();
    }
    match cluster.policy.sharing {
        Sharing::Weighted | Sharing::Deserved { hierarchical: false } => {
            let leaves: Vec<QueueId> = cluster.queues.leaves().collect();
            let ceilings = after_guarantees(cluster, &leaves, |resource| Some(cluster.nodes.capacity.get(resource)));
            for (leaf, ceiling) in leaves.into_iter().zip(ceilings) {
                cluster.queues[leaf].ceiling = ceiling;
            }
        }
        // Here guarantees are carved out of the parent's limit, not out of the cluster.
        Sharing::Deserved { hierarchical: true } => {
            for parent in cluster.queues.attached.clone() {
                let children = cluster.queues[parent].children.clone();
                let whole =
                    |resource| cluster.queues.path(parent).filter_map(|queue| queue.account.limit.find(resource)).min();
                for (&child, most) in children.iter().zip(after_guarantees(cluster, &children, whole)) {
                    let own = &mut cluster.queues[child].account.limit;
                    let unnamed = own.iter().filter(|&(resource, _)| most.find(resource).is_none());
                    let lowered = most
                        .iter()
                        .map(|(resource, most)| (resource, own.find(resource).map_or(most, |own| own.min(most))));
                    *own = unnamed.chain(lowered).collect();
                }
            }
        }
        Sharing::None | Sharing::WeightedTree => {}
    }
}

/// For each of the queues, what is left of `whole` in the resources that the others are guaranteed.
fn after_guarantees(cluster: &Cluster, queues: &[QueueId], whole: impl Fn(Resource) -> Option<i64>) -> Vec<Amounts> {
    let mut promised = Amounts::default();
    for &queue in queues.iter() {
        promised.add_all(&cluster.queues[queue].terms.guarantee);
    }
    let left = |queue: QueueId, (resource, all): (Resource, i64)| {
        let own = cluster.queues[queue].terms.guarantee.get(resource);
        whole(resource).filter(|_| all > own).map(|whole| (resource, (whole - all).max(0).saturating_add(own)))
    };
    queues.iter().map(|&queue| promised.iter().filter_map(|promise| left(queue, promise)).collect()).collect()
}
