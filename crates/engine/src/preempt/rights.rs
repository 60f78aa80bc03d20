//! Who may take from whom.

use std::cell::RefCell;
use std::slice;

use super::access::{Access, OtherQueues, Reclaimer};
use super::bundle::{Bundle, Victims};
use super::contest::{Contest, Entitlements, unit_may_be_entitled};
use super::cost::LossMeasure;
use super::protection::objection_of_queue;
use crate::amounts::Resource;
use crate::arena::{GroupId, IdSet, PodId, QueueId};
use crate::cluster::{Cluster, Collective, QueueUsage, Resident};
use crate::model::{Member, Time};
use crate::place::Unit;
use crate::report::{EvictionReason, Protection};

/// Whose pods a unit can reach. Whether it may take a given set of them is for `protection` to say.
pub struct Rights {
    group: GroupId,
    /// In its own group it may take the pods below this priority of their own, if they are above the minimum.
    siblings_below: Option<i32>,
    queue: QueueId,
    own_queue: Result<Access, Protection>,
    other_queues: OtherQueues,
    entitlements: Entitlements,
    pub loss_measure: LossMeasure,
    /// Victims must be on the pod's node.
    pub local_only: bool,
    spares_the_young: bool,
    /// It leaves these alone, whatever its rights.
    pub off_limits: Vec<PodId>,
}

impl Rights {
    /// The error is why the unit may evict nobody.
    pub fn of(cluster: &Cluster, unit: &Unit) -> Result<Self, Protection> {
        let policy = cluster.policy.eviction;
        let all_pods =
            |quality: fn(&Member) -> bool| unit.first_choice.iter().all(|&pod| cluster.pods[pod].has(quality));
        if policy.required_node && !unit.is_gang && all_pods(|member| member.is_daemon_pod) {
            return Ok(Self::of_daemon_pod(cluster, unit));
        }
        if !policy.priority && policy.reclaim.is_none() {
            return Err(Protection::EvictionOff);
        }
        let group = &cluster.groups[unit.group];
        if group.never_preempts() || !all_pods(|member| !member.never_preempts) {
            return Err(Protection::PreemptorNeverPreempts);
        }

        let entitlements = Entitlements::of(cluster, unit);
        let contest = entitlements.widest_contest();
        let reclaim = match policy.reclaim {
            None => Err(Protection::OtherQueue),
            Some(_) if contest.entitled_level.is_none() || !unit_may_be_entitled(cluster, unit) => {
                Err(Protection::PreemptorOverShare)
            }
            Some(_) if delay_end(cluster, unit).is_some() => Err(Protection::PreemptorTooYoung),
            Some(kind) => Ok(kind),
        };
        if !policy.priority {
            reclaim?;
        }
        let priority = i64::from(unit.priority(cluster));
        let own_queue = if policy.priority {
            Ok(Access::by_priority(EvictionReason::Priority, priority - 1))
        } else {
            Err(Protection::SameQueue)
        };
        let other_queues = reclaim.map_or_else(OtherQueues::Closed, |kind| {
            let need = unit.need.clone();
            let judged = RefCell::default();
            OtherQueues::Reclaim(Box::new(Reclaimer { kind, queue: unit.queue, need, priority, contest, judged }))
        });
        if unit.is_gang {
            other_queues.judge_all(cluster);
        }
        let has_surplus = policy.priority && !unit.is_gang && group.counts.placed > group.min_pods.max(0);
        let siblings_below =
            own_priority(cluster, unit).filter(|&own| has_surplus && group.lowest_on_nodes(&cluster.pods) < own);
        let loss_measure = LossMeasure::for_need(cluster, &unit.need);
        Ok(Self {
            group: unit.group,
            siblings_below,
            queue: unit.queue,
            own_queue,
            other_queues,
            entitlements,
            loss_measure,
            local_only: false,
            spares_the_young: cluster.has_minimum_runtimes(),
            off_limits: Vec::new(),
        })
    }

    fn of_daemon_pod(cluster: &Cluster, unit: &Unit) -> Self {
        let access = Access::by_priority(EvictionReason::RequiredNode, unit.priority(cluster).into());
        Self {
            group: unit.group,
            siblings_below: own_priority(cluster, unit).map(|own| own.saturating_add(1)),
            queue: unit.queue,
            own_queue: Ok(access),
            other_queues: OtherQueues::RequiredNode(access),
            entitlements: Entitlements::of(cluster, unit),
            loss_measure: LossMeasure::for_need(cluster, &unit.need),
            local_only: true,
            spares_the_young: false,
            off_limits: Vec::new(),
        }
    }

    /// A resource is contested if the nodes or quotas that the unit gets are short of it.
    pub fn contest(&self, is_short: impl Fn(Resource) -> bool) -> Contest {
        self.entitlements.contest(is_short)
    }

    pub fn widest_contest(&self) -> Contest {
        self.entitlements.widest_contest()
    }

    /// What protects a pod from this unit, whoever else goes.
    #[inline]
    pub fn protection(&self, cluster: &Cluster, pod: &Resident) -> Option<Protection> {
        if pod.protection.is_some() {
            return pod.protection;
        }
        let is_low_enough = if pod.group == Some(self.group) {
            self.siblings_below.is_some_and(|priority| pod.own_priority < priority)
        } else {
            match pod.queue.map_or(Err(Protection::GroupMissing), |queue| self.access_to(cluster, queue)) {
                Ok(access) => i64::from(pod.priority) <= access.highest_priority,
                Err(protection) => return Some(protection),
            }
        };
        if !is_low_enough {
            return Some(Protection::Priority);
        }
        if self.off_limits.contains(&pod.pod) {
            return Some(Protection::NotRunning);
        }
        let is_young = self.spares_the_young && cluster.end_of_minimum_runtime(pod.pod).is_some();
        is_young.then_some(Protection::MinimumRuntime)
    }

    /// False only if no pod of this queue and priority may be taken.
    #[inline]
    pub fn may_reach(&self, cluster: &Cluster, queue: Option<QueueId>, priority: i32) -> bool {
        (self.siblings_below.is_some() && queue == Some(self.queue))
            || self.access(cluster, queue).is_some_and(|access| i64::from(priority) <= access.highest_priority)
    }

    /// Its own leaf, if it can reach no other.
    #[inline]
    pub fn only_queue(&self) -> Option<QueueId> {
        matches!(self.other_queues, OtherQueues::Closed(_)).then_some(self.queue)
    }

    /// Whether any pod anywhere is within its reach. Most waiting pods stop here.
    pub fn reach_anyone(&self, cluster: &Cluster) -> bool {
        self.queues_in_reach(cluster, QueueUsage::lowest_evictable_priority).next().is_some()
    }

    /// No nomination in another leaf yields to it.
    pub fn queues_with_nominees_in_reach(&self, cluster: &Cluster) -> IdSet<QueueId> {
        let mut leaves = IdSet::default();
        for leaf in self.queues_in_reach(cluster, QueueUsage::lowest_nominated_priority) {
            leaves.set(leaf, true);
        }
        leaves
    }

    fn queues_in_reach<'a>(
        &'a self,
        cluster: &'a Cluster,
        lowest_priority: fn(&QueueUsage) -> Option<i32>,
    ) -> impl Iterator<Item = QueueId> {
        let leaves = if self.only_queue().is_some() { slice::from_ref(&self.queue) } else { cluster.queues.all() };
        leaves.iter().copied().filter(move |&leaf| {
            lowest_priority(&cluster.queues[leaf].usage)
                .is_some_and(|lowest| self.may_reach(cluster, Some(leaf), lowest))
        })
    }

    #[inline]
    fn access_to(&self, cluster: &Cluster, leaf: QueueId) -> Result<Access, Protection> {
        if leaf == self.queue { self.own_queue } else { self.other_queues.access(cluster, leaf) }
    }

    #[inline]
    pub fn access(&self, cluster: &Cluster, queue: Option<QueueId>) -> Option<Access> {
        self.access_to(cluster, queue?).ok()
    }

    pub fn reason(&self, cluster: &Cluster, queue: Option<QueueId>) -> EvictionReason {
        self.access(cluster, queue).map_or(EvictionReason::Priority, |access| access.reason)
    }

    /// All the placed pods of another group, or of one of its sub-groups, if none of them is protected.
    pub fn whole_gang(&self, cluster: &Cluster, gang: Collective) -> Option<Bundle> {
        if gang.group == self.group {
            return None;
        }
        let victims = Victims::gang(cluster, gang, |pod| self.protection(cluster, pod).is_some())?;
        Some(Bundle::of(cluster, victims, self.loss_measure))
    }

    /// Whether the unit could evict a nominated pod if that ran, with its gang if it has one.
    pub fn could_evict_nominee(&self, cluster: &Cluster, unit: &Unit, pod: PodId) -> bool {
        if !self.may_reach(cluster, cluster.queue_of(pod), cluster.priority(pod)) {
            return false;
        }
        let as_if_running = |pod: PodId| {
            let mut resident = cluster.resident(pod);
            resident.protection.take_if(|protection| *protection == Protection::NotRunning);
            resident
        };
        let nominee = as_if_running(pod);
        let Some((group, queue)) = nominee.group.zip(nominee.queue) else { return false };
        if group == self.group || self.protection(cluster, &nominee).is_some() {
            return false;
        }
        let mut bundle = Bundle::one(cluster, &nominee, self.loss_measure);
        let gang = &cluster.groups[group];
        if gang.is_gang() && gang.counts.secured() <= gang.min_pods {
            let mut mates = gang.pods.iter().filter(|&&mate| cluster.pods[mate].status().node().is_some());
            if mates.any(|&mate| cluster.pods[mate].has(|member| member.exemption.is_some())) {
                return false;
            }
            bundle.need = gang.used.iter().collect();
        }
        let Some(node) = cluster.pods[pod].status().node() else { return false };
        let contest = self.contest(|resource| unit.need.get(resource) > cluster.nodes[node].free(resource));
        objection_of_queue(cluster, self, &contest, [&bundle].into_iter(), queue).is_none()
    }
}

/// When a unit that could be entitled to reclaim will have waited out its queue's delay, if that is yet to come.
pub fn reclaim_delay_end(cluster: &Cluster, unit: &Unit) -> Option<Time> {
    delay_end(cluster, unit).filter(|_| Entitlements::of(cluster, unit).widest_contest().entitled_level.is_some())
}

fn delay_end(cluster: &Cluster, unit: &Unit) -> Option<Time> {
    let delay = cluster.queues[unit.queue].spec.reclaim_delay;
    if cluster.options.skip_delays || delay.is_zero() {
        return None;
    }
    let end = unit.first_choice.iter().map(|&pod| cluster.pods[pod].spec.created).max()? + delay;
    (end > cluster.now).then_some(end)
}

fn own_priority(cluster: &Cluster, unit: &Unit) -> Option<i32> {
    unit.first_choice.first().map(|&pod| cluster.pods[pod].own_priority())
}
