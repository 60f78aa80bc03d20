//! Volcano's `enqueue`: whether a group's minimum may be promised to it.

use super::{limits, shares};
use crate::amounts::{Amounts, Totals};
use crate::arena::{GroupId, QueueId};
use crate::cluster::{Cluster, GroupEntry, QueueEntry};
use crate::model::{Reclaim, Sharing};
use crate::report::{Excess, Wait};

/// Why a group is not admitted, and cannot be now.
pub fn refusal(cluster: &Cluster, id: GroupId) -> Option<Wait> {
    if cluster.groups[id].admitted {
        return None;
    }
    let group = &cluster.groups[id];
    let admission = cluster.policy.admission.as_ref()?;
    let spec = group.spec.as_ref()?;
    let leaf = group.queue?;
    let over_limit =
        cluster.queues.path(leaf).find_map(|queue| over_promised(cluster, queue, &group.minimum, &queue.account.limit));
    let over_quota =
        || cluster.namespace_quotas.excess(&group.key.key, &spec.quota_request).filter(|_| admission.namespace_quotas);
    if let Some(excess) = over_limit.or_else(over_quota) {
        return Some(Wait::OverLimit(excess));
    }

    // The size of the cluster holds back only a group with no pods, and only behind another that waits.
    let overdue = group.sla_wait.is_some_and(|wait| group.created + wait <= cluster.now);
    if !group.pods.is_empty() || overdue || cluster.queues[leaf].usage.unstarted == 0 {
        return None;
    }
    let past_ceiling = || {
        let most: Amounts = group
            .minimum
            .iter()
            .map(|(resource, _)| (resource, limits::real_capability(cluster, leaf, resource)))
            .collect();
        let applies = matches!(cluster.policy.sharing, Sharing::Weighted | Sharing::Deserved { hierarchical: false });
        let excess = over_promised(cluster, &cluster.queues[leaf], &group.minimum, &most).filter(|_| applies)?;
        Some(Excess { account: format!("the part of the cluster that {} can have", excess.account).into(), ..excess })
    };
    let overcommits = || {
        let factor = admission.overcommit?;
        let most = group
            .minimum
            .iter()
            .map(|(resource, _)| (resource, (cluster.nodes.capacity.get(resource) as f64 * factor) as i64));
        let unfilled = &cluster.queues[cluster.queues.root].usage.unfilled;
        limits::excess(
            cluster,
            &"the cluster, overcommitted".into(),
            &cluster.nodes.used,
            Some(unfilled),
            &group.minimum,
            &most.collect(),
        )
    };
    past_ceiling().or_else(overcommits).filter(|_| !could_evict(cluster, group, leaf)).map(Wait::ClusterCommitted)
}

/// Running pods beyond their groups' minimums do not count here, since they can be taken back.
fn over_promised(cluster: &Cluster, queue: &QueueEntry, minimum: &Amounts, limit: &Amounts) -> Option<Excess> {
    let mut filled: Totals = queue.usage.promised.clone();
    filled.add(&queue.usage.unfilled.iter().collect(), -1);
    limits::excess(cluster, &queue.account.label, &filled, Some(&queue.usage.unfilled), minimum, limit)
}

fn could_evict(cluster: &Cluster, group: &GroupEntry, leaf: QueueId) -> bool {
    let eviction = &cluster.policy.eviction;
    let priority = group.priority().unwrap_or(0);
    let mut wanted = group.minimum.clone();
    wanted.add_all(
        &cluster.queues[leaf].usage.unfilled.iter().filter(|&(resource, _)| group.minimum.get(resource) > 0).collect(),
    );
    (eviction.priority && cluster.queues[leaf].usage.priorities.keys().any(|&other| other < priority))
        || (eviction.reclaim == Some(Reclaim::Share) && shares::would_be_within_share(cluster, leaf, &wanted))
}
