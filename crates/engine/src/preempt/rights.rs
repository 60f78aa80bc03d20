//! Who may take from whom.

use super::bundle::{Bundle, objection};
use crate::amounts::{Amounts, Resource};
use crate::arena::{GroupId, Id, PodId, QueueId};
use crate::cluster::{Cluster, QueueEntry, Resident};
use crate::model::{Member, Reclaim, Time};
use crate::place::Unit;
use crate::queue::shares;
use crate::report::{EvictionReason, Protection};

/// What a unit may take from one queue.
#[derive(Clone, Copy)]
pub struct Access {
    /// The highest priority of a victim.
    up_to: i64,
    reason: EvictionReason,
    /// How many queues, from the victim's leaf upward, must keep their guarantee.
    pub guarded: usize,
    /// The leaf must be above its share before each removal.
    pub by_share: bool,
}

pub struct Rights {
    group: GroupId,
    /// In its own group it may take the pods below this priority of their own, if they are above the minimum.
    siblings_below: Option<i32>,
    /// By queue index.
    access: Vec<Result<Access, Protection>>,
    /// Victims must be on the pod's node.
    pub local_only: bool,
}

impl Rights {
    /// What protects a pod from this unit, whoever else goes.
    #[inline]
    pub fn protection(&self, cluster: &Cluster, resident: &Resident) -> Option<Protection> {
        if resident.protection.is_some() {
            return resident.protection;
        }
        if resident.group == Some(self.group) {
            let is_below =
                self.siblings_below.is_some_and(|priority| cluster.pods[resident.pod].own_priority() < priority);
            return (!is_below).then_some(Protection::Priority);
        }
        match resident.queue.map_or(Err(Protection::Gang), |queue| self.access[queue.index()]) {
            Ok(access) => (i64::from(resident.priority) > access.up_to).then_some(Protection::Priority),
            Err(protection) => Some(protection),
        }
    }

    /// False only if no pod of this queue and priority may be taken.
    #[inline]
    pub fn may_reach(&self, queue: Option<QueueId>, priority: i32) -> bool {
        self.siblings_below.is_some() || self.access(queue).is_some_and(|access| i64::from(priority) <= access.up_to)
    }

    #[inline]
    pub fn access(&self, queue: Option<QueueId>) -> Option<Access> {
        self.access[queue?.index()].ok()
    }

    pub fn reason(&self, queue: Option<QueueId>) -> EvictionReason {
        self.access(queue).map_or(EvictionReason::Priority, |access| access.reason)
    }

    pub fn is_own(&self, group: GroupId) -> bool {
        self.group == group
    }

    /// Whether a nominated pod could be evicted, were it running.
    pub fn could_evict_nominee(&self, cluster: &Cluster, pod: PodId) -> bool {
        let mut running = cluster.resident(pod);
        running.protection.take_if(|protection| *protection == Protection::NotRunning);
        running.in_gang = false;
        running.group != Some(self.group)
            && self.protection(cluster, &running).is_none()
            && objection(cluster, self, [].into_iter(), &Bundle::one(cluster, &running)).is_none()
    }

    /// Whether any pod anywhere is within its reach. Most waiting pods stop here.
    pub fn reach_anyone(&self, cluster: &Cluster) -> bool {
        self.siblings_below.is_some()
            || cluster.queues.iter().any(|(id, queue)| {
                self.access[id.index()].is_ok_and(|access| {
                    queue.usage.priorities.keys().any(|&priority| i64::from(priority) <= access.up_to)
                })
            })
    }
}

impl Rights {
    /// The error is why the unit may evict nobody.
    pub fn of(cluster: &Cluster, unit: &Unit) -> Result<Self, Protection> {
        let policy = cluster.policy.eviction;
        let all = |quality: fn(&Member) -> bool| unit.first_choice.iter().all(|&pod| cluster.pods[pod].has(quality));
        let priority = i64::from(unit.priority(cluster));
        let by_queue = |access: &dyn Fn(QueueId) -> Result<Access, Protection>| {
            let mut all = vec![Err(Protection::OtherQueue); cluster.queues.span()];
            for (id, _) in cluster.queues.iter().filter(|(_, queue)| !queue.usage.priorities.is_empty()) {
                all[id.index()] = access(id);
            }
            all
        };

        if policy.required_node && !unit.is_gang && all(|member| member.is_daemon_pod) {
            let access = Access { up_to: priority, reason: EvictionReason::RequiredNode, guarded: 0, by_share: false };
            // Where preemption by priority grants the claim, a queue's refusal to be taken from still stands.
            let refuses = |queue| policy.priority && queue != unit.queue && !cluster.queues[queue].spec.reclaimable;
            let access = by_queue(&|queue| if refuses(queue) { Err(Protection::NotReclaimable) } else { Ok(access) });
            let siblings_below =
                unit.first_choice.first().map(|&pod| cluster.pods[pod].own_priority().saturating_add(1));
            return Ok(Rights { group: unit.group, siblings_below, access, local_only: true });
        }
        if !policy.priority && policy.reclaim.is_none() {
            return Err(Protection::EvictionOff);
        }
        if !all(|member| !member.never_preempts) {
            return Err(Protection::PreemptorNeverPreempts);
        }

        let reclaim = match policy.reclaim {
            None => Err(Protection::OtherQueue),
            Some(kind) if !is_entitled(cluster, kind, unit.queue, &unit.need) => Err(Protection::PreemptorOverShare),
            Some(_) if reclaim_delay_end(cluster, unit).is_some() => Err(Protection::PreemptorTooYoung),
            Some(kind) => Ok(kind),
        };
        if let (Err(protection), false) = (reclaim, policy.priority) {
            return Err(protection);
        }
        let access = by_queue(&|queue| match reclaim {
            _ if queue == unit.queue && !policy.priority => Err(Protection::SameQueue),
            _ if queue == unit.queue => {
                Ok(Access { up_to: priority - 1, reason: EvictionReason::Priority, guarded: 0, by_share: false })
            }
            Ok(kind) => reclaim_access(cluster, kind, unit.queue, &unit.need, priority, queue),
            Err(protection) => Err(protection),
        });
        let group = &cluster.groups[unit.group];
        let siblings_below = unit.first_choice.first().map(|&pod| cluster.pods[pod].own_priority()).filter(|&own| {
            policy.priority
                && !unit.is_gang
                && group.counts.placed > group.min_pods.max(0)
                && group.lowest_on_nodes(&cluster.pods) < own
        });
        Ok(Rights { group: unit.group, siblings_below, access, local_only: false })
    }
}

/// When a unit that is entitled to reclaim will have waited out its queue's delay, if that is yet to come.
pub fn reclaim_delay_end(cluster: &Cluster, unit: &Unit) -> Option<Time> {
    let kind = cluster.policy.eviction.reclaim?;
    let delay = cluster.queues[unit.queue].spec.reclaim_delay;
    let end = unit.first_choice.iter().map(|&pod| cluster.pods[pod].spec.created).max()? + delay;
    let is_delayed = !cluster.options.skip_delays && !delay.is_zero() && end > cluster.now;
    (is_delayed && is_entitled(cluster, kind, unit.queue, &unit.need)).then_some(end)
}

fn is_entitled(cluster: &Cluster, kind: Reclaim, queue: QueueId, need: &Amounts) -> bool {
    match kind {
        Reclaim::Share => shares::is_within_share(cluster, queue, need),
        Reclaim::Guarantee => shares::is_within_guarantee(cluster, queue, need),
    }
}

/// How many queues on the path of `leaf` are not on the path of `other`.
fn apart(cluster: &Cluster, leaf: QueueId, other: QueueId) -> usize {
    cluster.queues[leaf].path.iter().take_while(|queue| !cluster.queues[other].path.contains(queue)).count()
}

fn reclaim_access(
    cluster: &Cluster,
    kind: Reclaim,
    preemptor: QueueId,
    need: &Amounts,
    priority: i64,
    id: QueueId,
) -> Result<Access, Protection> {
    let queue = &cluster.queues[id];
    if !queue.spec.reclaimable || queue.path.last() != Some(&cluster.queues.root) {
        return Err(Protection::NotReclaimable);
    }
    // A guarantee that both share is no shield against a leaf that has its own.
    let guarded = if cluster.queues[preemptor].terms.guarantee.is_empty() {
        queue.path.len()
    } else {
        apart(cluster, id, preemptor)
    };
    let access = Access { up_to: i64::MAX, reason: EvictionReason::Reclaim, guarded, by_share: kind == Reclaim::Share };
    if kind == Reclaim::Share {
        return shares::is_above_share(cluster, id).then_some(access).ok_or(Protection::WithinShare);
    }

    let is_full = |queue: &QueueEntry| {
        need.iter().any(|(resource, amount)| {
            queue.account.limit.find(resource).is_some_and(|limit| queue.active(resource) > limit - amount)
        })
    };
    if cluster
        .queues
        .path(preemptor)
        .take(apart(cluster, preemptor, id))
        .any(|queue| queue.spec.reclaim_fence || is_full(queue))
    {
        return Err(Protection::Fence);
    }
    let guards = || cluster.queues.path(id).take(guarded).filter(|queue| !queue.terms.guarantee.is_empty());
    let is_over = |resource: Resource| {
        guards().any(|queue| queue.terms.guarantee.find(resource).is_some_and(|own| queue.active(resource) > own))
    };
    if guards().next().is_some() && !need.iter().any(|(resource, _)| is_over(resource)) {
        return Err(Protection::Guarantee);
    }
    Ok(Access { up_to: highest_victim(cluster, preemptor, priority, id).ok_or(Protection::Priority)?, ..access })
}

/// Carries a priority up from the preemptor's leaf and down to the victim's, through their offsets and fences.
fn highest_victim(cluster: &Cluster, preemptor: QueueId, priority: i64, victim: QueueId) -> Option<i64> {
    let upward = cluster.queues.path(preemptor).take(apart(cluster, preemptor, victim)).map(|queue| &queue.spec);
    let mut value =
        upward.fold(priority, |value, queue| i64::from(queue.priority) + if queue.priority_fence { 0 } else { value });
    for &queue in cluster.queues[victim].path[..apart(cluster, victim, preemptor)].iter().rev() {
        let offset = i64::from(cluster.queues[queue].spec.priority);
        let fenced = cluster.queues[queue].spec.priority_fence;
        if fenced {
            return (offset <= value).then_some(i64::MAX);
        }
        value -= offset;
    }
    Some(value)
}
