//! What a unit may take from each leaf.

use std::cell::RefCell;

use foldhash::HashMap;

use super::contest::Contest;
use super::protection::borrows_beyond_guarantee;
use crate::amounts::Amounts;
use crate::arena::QueueId;
use crate::cluster::{Cluster, QueueEntry};
use crate::model::Reclaim;
use crate::report::{EvictionReason, Protection};

/// What a unit may take from one leaf. Levels are counted from a leaf upward.
#[derive(Clone, Copy)]
pub struct Access {
    pub highest_priority: i64,
    pub reason: EvictionReason,
    /// How many of the victim's queues must keep their guarantee.
    pub guarded_levels: usize,
    /// How many of the victim's queues must be above their share before each removal.
    pub shared_out_levels: usize,
    /// How many of the preemptor's queues the victim is outside of. Only their shares can entitle it to this victim.
    pub own_levels: usize,
}

impl Access {
    pub fn by_priority(reason: EvictionReason, highest_priority: i64) -> Self {
        Self { highest_priority, reason, guarded_levels: 0, shared_out_levels: 0, own_levels: 0 }
    }
}

/// What a unit may take from the leaves other than its own.
pub enum OtherQueues {
    Closed(Protection),
    /// A DaemonSet's pod takes from all of them.
    RequiredNode(Access),
    Reclaim(Box<Reclaimer>),
}

pub struct Reclaimer {
    pub kind: Reclaim,
    pub queue: QueueId,
    pub need: Amounts,
    pub priority: i64,
    pub contest: Contest,
    /// Each leaf is judged when it is first met, since a search meets few.
    pub judged: RefCell<HashMap<QueueId, Result<Access, Protection>>>,
}

impl OtherQueues {
    #[inline]
    pub fn access(&self, cluster: &Cluster, leaf: QueueId) -> Result<Access, Protection> {
        match self {
            Self::Closed(protection) => Err(*protection),
            // Where preemption by priority grants the claim, a queue's refusal to be taken from still stands.
            Self::RequiredNode(_) if cluster.policy.eviction.priority && !cluster.queues[leaf].spec.reclaimable => {
                Err(Protection::NotReclaimable)
            }
            Self::RequiredNode(access) => Ok(*access),
            Self::Reclaim(reclaimer) => {
                *reclaimer.judged.borrow_mut().entry(leaf).or_insert_with(|| reclaim_access(cluster, reclaimer, leaf))
            }
        }
    }

    /// Judges every leaf now, before any trial has changed what they use.
    pub fn judge_all(&self, cluster: &Cluster) {
        if let Self::Reclaim(reclaimer) = self {
            let with_pods = cluster.queues.iter().filter(|(_, queue)| !queue.usage.by_priority.is_empty());
            let judged = with_pods.map(|(leaf, _)| (leaf, reclaim_access(cluster, reclaimer, leaf)));
            reclaimer.judged.borrow_mut().extend(judged);
        }
    }
}

/// How many queues on the path of `leaf` are not on the path of `other`.
fn levels_apart(cluster: &Cluster, leaf: QueueId, other: QueueId) -> usize {
    cluster.queues[leaf].path.iter().take_while(|queue| !cluster.queues[other].path.contains(queue)).count()
}

fn reclaim_access(cluster: &Cluster, reclaimer: &Reclaimer, id: QueueId) -> Result<Access, Protection> {
    let contest = &reclaimer.contest;
    let queue = &cluster.queues[id];
    if !queue.spec.reclaimable || queue.path.last() != Some(&cluster.queues.root) {
        return Err(Protection::NotReclaimable);
    }
    let victim_levels = levels_apart(cluster, id, reclaimer.queue);
    // A guarantee that both share is no protection against a leaf that has its own.
    let has_own_guarantee = !cluster.queues[reclaimer.queue].terms.guarantee.is_empty();
    let access = Access {
        highest_priority: i64::MAX,
        reason: EvictionReason::Reclaim,
        guarded_levels: if has_own_guarantee { victim_levels } else { queue.path.len() },
        shared_out_levels: victim_levels.clamp(1, cluster.policy.eviction.ancestor_levels.saturating_add(1)),
        own_levels: levels_apart(cluster, reclaimer.queue, id).max(1),
    };
    if reclaimer.kind == Reclaim::Share {
        let is_above_share =
            |queue: &QueueEntry| contest.finds_above_share(queue, |resource| queue.active(resource), |_| true);
        let all_above = cluster.queues.path(id).take(access.shared_out_levels).all(is_above_share);
        return if all_above { Ok(access) } else { Err(Protection::WithinShare) };
    }

    let is_full = |queue: &QueueEntry| {
        let mut limits = queue.account.limit.iter();
        limits.any(|(resource, limit)| {
            reclaimer.need.find(resource).is_some_and(|wanted| queue.active(resource) > limit - wanted)
        })
    };
    if cluster
        .queues
        .path(reclaimer.queue)
        .take(access.own_levels)
        .any(|queue| queue.spec.reclaim_fence || is_full(queue))
    {
        return Err(Protection::Fence);
    }
    if !borrows_beyond_guarantee(cluster, &queue.path[..access.guarded_levels], &contest.resources) {
        return Err(Protection::Guarantee);
    }
    let highest_priority = highest_victim_priority(cluster, reclaimer, id).ok_or(Protection::Priority)?;
    Ok(Access { highest_priority, ..access })
}

/// Carries the unit's priority up from its leaf and down to the victim's, through their offsets and fences.
fn highest_victim_priority(cluster: &Cluster, reclaimer: &Reclaimer, victim: QueueId) -> Option<i64> {
    let mut priority = reclaimer.priority;
    for queue in cluster.queues.path(reclaimer.queue).take(levels_apart(cluster, reclaimer.queue, victim)) {
        let carried = if queue.spec.priority_fence { 0 } else { priority };
        priority = carried + i64::from(queue.spec.priority);
    }
    for &queue in cluster.queues[victim].path[..levels_apart(cluster, victim, reclaimer.queue)].iter().rev() {
        let queue = &cluster.queues[queue].spec;
        let offset = i64::from(queue.priority);
        if queue.priority_fence {
            return (offset <= priority).then_some(i64::MAX);
        }
        priority -= offset;
    }
    Some(priority)
}
