//! Who may take from whom.

use super::bundle::{Bundle, objection};
use crate::Engine;
use crate::amounts::{Amounts, Resource};
use crate::arena::{GroupId, Id, PodId, QueueId};
use crate::cycle::Unit;
use crate::model::{Member, Reclaim};
use crate::queue::QueueEntry;
use crate::report::{EvictionReason, Shield};
use crate::state::{Resident, State};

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
    access: Vec<Result<Access, Shield>>,
    /// Victims must be on the pod's node.
    pub local_only: bool,
}

impl Rights {
    /// What protects a pod from this unit, whoever else goes.
    #[inline]
    pub fn shield(&self, state: &State, resident: &Resident) -> Option<Shield> {
        if resident.shield.is_some() {
            return resident.shield;
        }
        if resident.group == Some(self.group) {
            let is_below =
                self.siblings_below.is_some_and(|priority| state.pods[resident.pod].own_priority() < priority);
            return (!is_below).then_some(Shield::Priority);
        }
        match resident.queue.map_or(Err(Shield::Gang), |queue| self.access[queue.index()]) {
            Ok(access) => (i64::from(resident.priority) > access.up_to).then_some(Shield::Priority),
            Err(shield) => Some(shield),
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

    pub fn is_own_pod(&self, state: &State, pod: PodId) -> bool {
        state.pods[pod].group == Some(self.group)
    }

    /// Whether a nominated pod could be evicted, were it running.
    pub fn could_evict_nominee(&self, state: &State, pod: PodId) -> bool {
        let mut running = state.resident(pod);
        running.shield.take_if(|shield| *shield == Shield::NotRunning);
        running.in_gang = false;
        self.shield(state, &running).is_none()
            && objection(state, self, [].into_iter(), &Bundle::one(state, &running)).is_none()
    }

    /// Whether any pod anywhere is within its reach. Most waiting pods stop here.
    pub fn reach_anyone(&self, state: &State) -> bool {
        self.siblings_below.is_some()
            || state.queues.iter().any(|(id, queue)| {
                self.access[id.index()].is_ok_and(|access| {
                    queue.books.priorities.keys().any(|&priority| i64::from(priority) <= access.up_to)
                })
            })
    }
}

impl Engine {
    /// The error is why the unit may evict nobody.
    pub(crate) fn rights(&mut self, unit: &Unit) -> Result<Rights, Shield> {
        let (state, policy) = (&self.state, self.state.policy.eviction);
        let all = |quality: fn(&Member) -> bool| unit.first_choice.iter().all(|&pod| state.pods[pod].has(quality));
        let priority = i64::from(unit.priority(state));
        let by_queue = |access: &dyn Fn(QueueId) -> Result<Access, Shield>| {
            let mut all = vec![Err(Shield::OtherQueue); state.queues.span()];
            state
                .queues
                .iter()
                .filter(|(_, queue)| !queue.books.priorities.is_empty())
                .for_each(|(id, _)| all[id.index()] = access(id));
            all
        };

        if policy.required_node && !unit.is_gang && all(|member| member.claims_node) {
            let access = Access { up_to: priority, reason: EvictionReason::RequiredNode, guarded: 0, by_share: false };
            // Where preemption by priority grants the claim, a queue's refusal to be taken from still stands.
            let refuses = |queue| policy.priority && queue != unit.queue && !state.queues[queue].spec.reclaimable;
            let access = by_queue(&|queue| if refuses(queue) { Err(Shield::NotReclaimable) } else { Ok(access) });
            let siblings_below = unit.first_choice.first().map(|&pod| state.pods[pod].own_priority().saturating_add(1));
            return Ok(Rights { group: unit.group, siblings_below, access, local_only: true });
        }
        if !policy.priority && policy.reclaim.is_none() {
            return Err(Shield::EvictionOff);
        }
        if !all(|member| !member.never_preempts) {
            return Err(Shield::AskerNeverPreempts);
        }

        let created = unit.first_choice.iter().map(|&pod| state.pods[pod].spec.created).max().unwrap_or(self.now);
        let delay = state.queues[unit.queue].spec.reclaim_delay;
        let reclaim = match policy.reclaim {
            None => Err(Shield::OtherQueue),
            Some(kind) if !state.is_entitled(kind, unit.queue, &unit.need) => Err(Shield::AskerOverShare),
            Some(_) if !self.options.skip_delays && !delay.is_zero() && created + delay > self.now => {
                self.attention.wake_all_at(created + delay);
                Err(Shield::AskerTooYoung)
            }
            Some(kind) => Ok(kind),
        };
        if let (Err(shield), false) = (reclaim, policy.priority) {
            return Err(shield);
        }
        let access = by_queue(&|queue| match reclaim {
            _ if queue == unit.queue && !policy.priority => Err(Shield::SameQueue),
            _ if queue == unit.queue => {
                Ok(Access { up_to: priority - 1, reason: EvictionReason::Priority, guarded: 0, by_share: false })
            }
            Ok(kind) => state.reclaim_access(kind, unit.queue, &unit.need, priority, queue),
            Err(shield) => Err(shield),
        });
        let group = &state.groups[unit.group];
        let siblings_below = unit.first_choice.first().map(|&pod| state.pods[pod].own_priority()).filter(|&own| {
            policy.priority
                && !unit.is_gang
                && group.counts.placed > group.min_pods.max(0)
                && group.lowest_on_nodes(&state.pods) < own
        });
        Ok(Rights { group: unit.group, siblings_below, access, local_only: false })
    }
}

impl State {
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
        asker: QueueId,
        need: &Amounts,
        priority: i64,
        id: QueueId,
    ) -> Result<Access, Shield> {
        let queue = &self.queues[id];
        if !queue.spec.reclaimable || queue.path.last() != Some(&self.queues.root) {
            return Err(Shield::NotReclaimable);
        }
        // A guarantee that both share is no shield against a leaf that has its own.
        let guarded =
            if self.queues[asker].terms.guarantee.is_empty() { queue.path.len() } else { self.apart(id, asker) };
        let access =
            Access { up_to: i64::MAX, reason: EvictionReason::Reclaim, guarded, by_share: kind == Reclaim::Share };
        if kind == Reclaim::Share {
            return self.is_above_share(id).then_some(access).ok_or(Shield::WithinShare);
        }

        let is_full = |queue: &QueueEntry| {
            need.iter().any(|(resource, amount)| {
                queue.account.limit.find(resource).is_some_and(|limit| queue.active(resource) > limit - amount)
            })
        };
        if self.queues.path(asker).take(self.apart(asker, id)).any(|queue| queue.spec.reclaim_fence || is_full(queue)) {
            return Err(Shield::Fence);
        }
        let guards = || self.queues.path(id).take(guarded).filter(|queue| !queue.terms.guarantee.is_empty());
        let is_over = |resource: Resource| {
            guards().any(|queue| queue.terms.guarantee.find(resource).is_some_and(|own| queue.active(resource) > own))
        };
        if guards().next().is_some() && !need.iter().any(|(resource, _)| is_over(resource)) {
            return Err(Shield::Guarantee);
        }
        Ok(Access { up_to: self.highest_victim(asker, priority, id).ok_or(Shield::Priority)?, ..access })
    }

    /// Carries a priority up from the asker's leaf and down to the victim's, through their offsets and fences.
    fn highest_victim(&self, asker: QueueId, priority: i64, victim: QueueId) -> Option<i64> {
        let upward = self.queues.path(asker).take(self.apart(asker, victim)).map(|queue| &queue.spec);
        let mut value = upward
            .fold(priority, |value, queue| i64::from(queue.priority) + if queue.priority_fence { 0 } else { value });
        for &queue in self.queues[victim].path[..self.apart(victim, asker)].iter().rev() {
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
