//! Who may take from whom.

use super::bundle::{Bundle, objection};
use crate::Engine;
use crate::amounts::{Amounts, Resource};
use crate::arena::{GroupId, Id, PodId, QueueId};
use crate::cluster::{Cluster, Resident};
use crate::cycle::Unit;
use crate::model::{Member, Reclaim};
use crate::queue::QueueEntry;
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

    pub fn is_own_pod(&self, cluster: &Cluster, pod: PodId) -> bool {
        cluster.pods[pod].group == Some(self.group)
    }

    /// Whether a nominated pod could be evicted, were it running.
    pub fn could_evict_nominee(&self, cluster: &Cluster, pod: PodId) -> bool {
        let mut running = cluster.resident(pod);
        running.protection.take_if(|protection| *protection == Protection::NotRunning);
        running.in_gang = false;
        self.protection(cluster, &running).is_none()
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

impl Engine {
    /// The error is why the unit may evict nobody.
    pub(crate) fn rights(&mut self, unit: &Unit) -> Result<Rights, Protection> {
        let (cluster, policy) = (&self.cluster, self.cluster.policy.eviction);
        let all = |quality: fn(&Member) -> bool| unit.first_choice.iter().all(|&pod| cluster.pods[pod].has(quality));
        let priority = i64::from(unit.priority(cluster));
        let by_queue = |access: &dyn Fn(QueueId) -> Result<Access, Protection>| {
            let mut all = vec![Err(Protection::OtherQueue); cluster.queues.span()];
            cluster
                .queues
                .iter()
                .filter(|(_, queue)| !queue.usage.priorities.is_empty())
                .for_each(|(id, _)| all[id.index()] = access(id));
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

        let created = unit.first_choice.iter().map(|&pod| cluster.pods[pod].spec.created).max().unwrap_or(self.now);
        let delay = cluster.queues[unit.queue].spec.reclaim_delay;
        let reclaim = match policy.reclaim {
            None => Err(Protection::OtherQueue),
            Some(kind) if !cluster.is_entitled(kind, unit.queue, &unit.need) => Err(Protection::PreemptorOverShare),
            Some(_) if !self.options.skip_delays && !delay.is_zero() && created + delay > self.now => {
                self.scheduling_queue.wake_all_at(created + delay);
                Err(Protection::PreemptorTooYoung)
            }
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
            Ok(kind) => cluster.reclaim_access(kind, unit.queue, &unit.need, priority, queue),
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

impl Cluster {
    fn is_entitled(&self, kind: Reclaim, queue: QueueId, need: &Amounts) -> bool {
        match kind {
            Reclaim::Share => self.is_within_share(queue, need),
            Reclaim::Guarantee => self.is_within_guarantee(queue, need),
        }
    }

    /// How many queues on the path of `leaf` are not on the path of `other`.
    fn apart(&self, leaf: QueueId, other: QueueId) -> usize {
        self.queues[leaf].path.iter().take_while(|queue| !self.queues[other].path.contains(queue)).count()
    }

    fn reclaim_access(
        &self,
        kind: Reclaim,
        preemptor: QueueId,
        need: &Amounts,
        priority: i64,
        id: QueueId,
    ) -> Result<Access, Protection> {
        let queue = &self.queues[id];
        if !queue.spec.reclaimable || queue.path.last() != Some(&self.queues.root) {
            return Err(Protection::NotReclaimable);
        }
        // A guarantee that both share is no shield against a leaf that has its own.
        let guarded = if self.queues[preemptor].terms.guarantee.is_empty() {
            queue.path.len()
        } else {
            self.apart(id, preemptor)
        };
        let access =
            Access { up_to: i64::MAX, reason: EvictionReason::Reclaim, guarded, by_share: kind == Reclaim::Share };
        if kind == Reclaim::Share {
            return self.is_above_share(id).then_some(access).ok_or(Protection::WithinShare);
        }

        let is_full = |queue: &QueueEntry| {
            need.iter().any(|(resource, amount)| {
                queue.account.limit.find(resource).is_some_and(|limit| queue.active(resource) > limit - amount)
            })
        };
        if self
            .queues
            .path(preemptor)
            .take(self.apart(preemptor, id))
            .any(|queue| queue.spec.reclaim_fence || is_full(queue))
        {
            return Err(Protection::Fence);
        }
        let guards = || self.queues.path(id).take(guarded).filter(|queue| !queue.terms.guarantee.is_empty());
        let is_over = |resource: Resource| {
            guards().any(|queue| queue.terms.guarantee.find(resource).is_some_and(|own| queue.active(resource) > own))
        };
        if guards().next().is_some() && !need.iter().any(|(resource, _)| is_over(resource)) {
            return Err(Protection::Guarantee);
        }
        Ok(Access { up_to: self.highest_victim(preemptor, priority, id).ok_or(Protection::Priority)?, ..access })
    }

    /// Carries a priority up from the preemptor's leaf and down to the victim's, through their offsets and fences.
    fn highest_victim(&self, preemptor: QueueId, priority: i64, victim: QueueId) -> Option<i64> {
        let upward = self.queues.path(preemptor).take(self.apart(preemptor, victim)).map(|queue| &queue.spec);
        let mut value = upward
            .fold(priority, |value, queue| i64::from(queue.priority) + if queue.priority_fence { 0 } else { value });
        for &queue in self.queues[victim].path[..self.apart(victim, preemptor)].iter().rev() {
            let (offset, fenced) =
                (i64::from(self.queues[queue].spec.priority), self.queues[queue].spec.priority_fence);
            if fenced {
                return (offset <= value).then_some(i64::MAX);
            }
            value -= offset;
        }
        Some(value)
    }
}
