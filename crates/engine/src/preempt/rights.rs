//! Who may take from whom.

use smallvec::SmallVec;

use super::bundle::{Bundle, Victims};
use super::cost::LossMeasure;
use super::protection::{borrows_beyond_guarantee, objection_of_queue};
use crate::amounts::{Amounts, Resource};
use crate::arena::{GroupId, Id, PodId, QueueId};
use crate::cluster::{Cluster, QueueEntry, Resident, Terminating};
use crate::model::{Member, Reclaim, Time};
use crate::place::Unit;
use crate::queue::shares;
use crate::report::{EvictionReason, Protection};

/// What a unit may take from one leaf. Levels are counted from a leaf upward.
#[derive(Clone, Copy)]
pub struct Access {
    highest_priority: i64,
    pub reason: EvictionReason,
    /// How many of the victim's queues must keep their guarantee.
    pub guarded_levels: usize,
    /// How many of the victim's queues must be above their share before each removal.
    pub shared_out_levels: usize,
    /// How many of the preemptor's queues the victim is outside of. Only their shares can entitle it to this victim.
    pub own_levels: usize,
}

impl Access {
    fn by_priority(reason: EvictionReason, highest_priority: i64) -> Self {
        Self { highest_priority, reason, guarded_levels: 0, shared_out_levels: 0, own_levels: 0 }
    }
}

enum AccessByQueue {
    /// Most units can reclaim nothing, and need no visit to every queue.
    OwnQueue { queue: QueueId, access: Result<Access, Protection>, elsewhere: Protection },
    /// By queue index.
    Each(Vec<Result<Access, Protection>>),
}

impl AccessByQueue {
    /// Only the queues that have pods to take are asked.
    fn each(cluster: &Cluster, access: impl Fn(QueueId) -> Result<Access, Protection>) -> Self {
        let mut all = vec![Err(Protection::OtherQueue); cluster.queues.span()];
        for (id, _) in cluster.queues.iter().filter(|(_, queue)| !queue.usage.by_priority.is_empty()) {
            all[id.index()] = access(id);
        }
        Self::Each(all)
    }

    #[inline]
    fn get(&self, leaf: QueueId) -> Result<Access, Protection> {
        match self {
            Self::OwnQueue { queue, access, .. } if *queue == leaf => *access,
            Self::OwnQueue { elsewhere, .. } => Err(*elsewhere),
            Self::Each(all) => all[leaf.index()],
        }
    }
}

/// The resources that a reclaim is about. Shares and guarantees are compared in these alone.
pub struct Contest {
    pub resources: SmallVec<[Resource; 4]>,
    /// The lowest of the preemptor's queues that stays within its share or guarantee in them.
    pub entitled_level: Option<usize>,
    /// Those of them that are in truth short.
    short: SmallVec<[Resource; 4]>,
    /// The resources that the preemptor's share or guarantee names.
    named: SmallVec<[Resource; 4]>,
    /// False while a gang's nodes are not known. Then each of the resources only may be contested.
    is_known: bool,
}

impl Contest {
    pub fn surely_has(&self, resource: Resource) -> bool {
        self.is_known && self.resources.contains(&resource)
    }

    /// Whether a queue that uses these amounts is above its share in a contested resource.
    ///
    /// A share that omits a resource is zero in it, but only against a preemptor whose share names that resource, and
    /// all the contested ones that the victim's does. Otherwise each queue would find the other above its share, and
    /// they would evict each other for ever.
    ///
    /// For the same reason, an excess counts against a victim that `has` none of that resource only if it is short, and
    /// the preemptor's share names all that is.
    pub fn finds_above_share(
        &self,
        queue: &QueueEntry,
        used: impl Fn(Resource) -> i64,
        has: impl Fn(Resource) -> bool,
    ) -> bool {
        let names_all_that_is_short = || !self.is_known || self.short.iter().all(|each| self.named.contains(each));
        let victim_names = |resource: Resource| queue.share.find(resource).is_some();
        let is_one_sided =
            || !self.is_known || self.resources.iter().all(|&each| self.named.contains(&each) || !victim_names(each));
        self.resources.iter().any(|&resource| {
            queue.share.is_overdrawn_by(resource, used(resource))
                && (has(resource) || (self.short.contains(&resource) && names_all_that_is_short()))
                && (victim_names(resource) || (self.named.contains(&resource) && is_one_sided()))
        })
    }
}

/// For each resource that a unit requests: whether one of its queues would stay within its share or guarantee.
struct Entitlements {
    requested: SmallVec<[Resource; 4]>,
    /// By level, then as `requested`. `None` where the queue names no such resource.
    verdicts: SmallVec<[SmallVec<[Option<bool>; 4]>; 1]>,
    /// Three groups could otherwise evict each other in a ring, each for a resource of its own.
    contests_all: bool,
}

impl Entitlements {
    fn of(cluster: &Cluster, unit: &Unit) -> Self {
        let policy = cluster.policy.eviction;
        let verdict = |queue, (resource, amount)| stays_entitled(cluster, queue, resource, amount);
        let queues = cluster.queues.sharing_ancestors(unit.queue, policy.ancestor_levels).iter();
        Self {
            requested: unit.need.iter().map(|(resource, _)| resource).collect(),
            verdicts: queues.map(|&queue| unit.need.iter().map(|wanted| verdict(queue, wanted)).collect()).collect(),
            contests_all: cluster.was_evicted_lately(unit.group),
        }
    }

    fn is_named(&self, position: usize) -> bool {
        self.verdicts.iter().any(|level| level[position].is_some())
    }

    fn named(&self) -> SmallVec<[Resource; 4]> {
        (0..self.requested.len()).filter(|&each| self.is_named(each)).map(|each| self.requested[each]).collect()
    }

    fn contest(&self, is_short: impl Fn(Resource) -> bool) -> Contest {
        let mut positions: SmallVec<[usize; 4]> =
            (0..self.requested.len()).filter(|&each| is_short(self.requested[each])).collect();
        let short = positions.iter().map(|&each| self.requested[each]).collect();
        if self.contests_all || !positions.iter().any(|&each| self.is_named(each)) {
            positions = (0..self.requested.len()).collect();
        }
        let passes =
            |level: &SmallVec<[Option<bool>; 4]>| shares::all_named_pass(positions.iter().map(|&each| level[each]));
        Contest {
            resources: positions.iter().map(|&each| self.requested[each]).collect(),
            entitled_level: self.verdicts.iter().position(passes),
            short,
            named: self.named(),
            is_known: true,
        }
    }

    /// The most that any contest could allow.
    fn widest_contest(&self) -> Contest {
        let mut entitled_level = self.contest(|_| true).entitled_level;
        if !self.contests_all {
            entitled_level = self.verdicts.iter().position(|level| level.contains(&Some(true)));
        }
        Contest {
            resources: self.requested.clone(),
            entitled_level,
            short: self.requested.clone(),
            named: self.named(),
            is_known: false,
        }
    }
}

/// Whether a queue would stay within what it may reclaim up to. `None` if that does not name the resource.
fn stays_entitled(cluster: &Cluster, queue: QueueId, resource: Resource, amount: i64) -> Option<bool> {
    match cluster.policy.eviction.reclaim? {
        Reclaim::Share => shares::fits_share(cluster, queue, resource, amount),
        Reclaim::Guarantee => shares::fits_guarantee(cluster, queue, resource, amount),
    }
}

/// Whether a resource is contested wherever a unit goes that wants this much of it.
pub fn is_short_everywhere(cluster: &Cluster, resource: Resource, of_one_node: i64, in_all: i64) -> bool {
    let free = cluster.nodes.free_room(resource, Terminating::AreGone);
    free.on_one_node < of_one_node || free.in_all < in_all
}

/// False if no unit of this leaf that needs at least this much can reclaim.
///
/// Unless `need` `names_all` that the unit asks for, another resource may be what entitles it.
pub fn may_be_entitled(
    cluster: &Cluster,
    leaf: QueueId,
    need: &Amounts,
    names_all: bool,
    is_short_everywhere: impl Fn(Resource) -> bool,
) -> bool {
    cluster.queues.sharing_ancestors(leaf, cluster.policy.eviction.ancestor_levels).iter().any(|&queue| {
        let mut passes_in_some = !names_all;
        for (resource, amount) in need.iter() {
            match stays_entitled(cluster, queue, resource, amount) {
                Some(false) if is_short_everywhere(resource) => return false,
                Some(true) => passes_in_some = true,
                Some(false) | None => {}
            }
        }
        passes_in_some
    })
}

/// The same for one unit. In a full cluster this spares most waiting pods a search.
fn unit_may_be_entitled(cluster: &Cluster, unit: &Unit) -> bool {
    let is_short = |resource| {
        let of_one_node = unit.least_of_one_pod(cluster).get(resource);
        is_short_everywhere(cluster, resource, of_one_node, unit.least_need(cluster).get(resource))
    };
    may_be_entitled(cluster, unit.queue, &unit.need, true, is_short)
}

/// Whose pods a unit can reach. Whether it may take a given set of them is for `protection` to say.
pub struct Rights {
    group: GroupId,
    /// In its own group it may take the pods below this priority of their own, if they are above the minimum.
    siblings_below: Option<i32>,
    access: AccessByQueue,
    entitlements: Entitlements,
    pub loss_measure: LossMeasure,
    /// Victims must be on the pod's node.
    pub local_only: bool,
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
        let in_own_queue = if policy.priority {
            Ok(Access::by_priority(EvictionReason::Priority, priority - 1))
        } else {
            Err(Protection::SameQueue)
        };
        let access = match reclaim {
            Err(elsewhere) => AccessByQueue::OwnQueue { queue: unit.queue, access: in_own_queue, elsewhere },
            Ok(kind) => AccessByQueue::each(cluster, |queue| {
                if queue == unit.queue { in_own_queue } else { reclaim_access(cluster, kind, unit, &contest, queue) }
            }),
        };
        let has_surplus = policy.priority && !unit.is_gang && group.counts.placed > group.min_pods.max(0);
        let siblings_below =
            own_priority(cluster, unit).filter(|&own| has_surplus && group.lowest_on_nodes(&cluster.pods) < own);
        let loss_measure = LossMeasure::for_need(cluster, &unit.need);
        Ok(Self { group: unit.group, siblings_below, access, entitlements, loss_measure, local_only: false })
    }

    fn of_daemon_pod(cluster: &Cluster, unit: &Unit) -> Self {
        let access = Access::by_priority(EvictionReason::RequiredNode, unit.priority(cluster).into());
        // Where preemption by priority grants the claim, a queue's refusal to be taken from still stands.
        let refuses =
            |queue| cluster.policy.eviction.priority && queue != unit.queue && !cluster.queues[queue].spec.reclaimable;
        Self {
            group: unit.group,
            siblings_below: own_priority(cluster, unit).map(|own| own.saturating_add(1)),
            access: AccessByQueue::each(cluster, |queue| {
                if refuses(queue) { Err(Protection::NotReclaimable) } else { Ok(access) }
            }),
            entitlements: Entitlements::of(cluster, unit),
            loss_measure: LossMeasure::for_need(cluster, &unit.need),
            local_only: true,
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
    pub fn protection(&self, pod: &Resident) -> Option<Protection> {
        if pod.protection.is_some() {
            return pod.protection;
        }
        let is_low_enough = if pod.group == Some(self.group) {
            self.siblings_below.is_some_and(|priority| pod.own_priority < priority)
        } else {
            match pod.queue.map_or(Err(Protection::GroupMissing), |queue| self.access.get(queue)) {
                Ok(access) => i64::from(pod.priority) <= access.highest_priority,
                Err(protection) => return Some(protection),
            }
        };
        (!is_low_enough).then_some(Protection::Priority)
    }

    /// False only if no pod of this queue and priority may be taken.
    #[inline]
    pub fn may_reach(&self, queue: Option<QueueId>, priority: i32) -> bool {
        self.siblings_below.is_some()
            || self.access(queue).is_some_and(|access| i64::from(priority) <= access.highest_priority)
    }

    /// Whether any pod anywhere is within its reach. Most waiting pods stop here.
    pub fn reach_anyone(&self, cluster: &Cluster) -> bool {
        let reaches = |(id, queue): (QueueId, &QueueEntry)| {
            queue.usage.lowest_evictable_priority().is_some_and(|lowest| self.may_reach(Some(id), lowest))
        };
        match self.access {
            AccessByQueue::OwnQueue { queue, .. } => reaches((queue, &cluster.queues[queue])),
            AccessByQueue::Each(_) => cluster.queues.iter().any(reaches),
        }
    }

    #[inline]
    pub fn access(&self, queue: Option<QueueId>) -> Option<Access> {
        self.access.get(queue?).ok()
    }

    pub fn reason(&self, queue: Option<QueueId>) -> EvictionReason {
        self.access(queue).map_or(EvictionReason::Priority, |access| access.reason)
    }

    /// All of another gang's placed pods, if none of them is protected.
    pub fn whole_gang(&self, cluster: &Cluster, gang: GroupId) -> Option<Bundle> {
        if gang == self.group {
            return None;
        }
        let victims = Victims::gang(cluster, gang, |pod| self.protection(pod).is_some())?;
        Some(Bundle::of(cluster, victims, self.loss_measure))
    }

    /// Whether the unit could evict a nominated pod if that ran, with its gang if it has one.
    pub fn could_evict_nominee(&self, cluster: &Cluster, unit: &Unit, pod: PodId) -> bool {
        let as_if_running = |pod: PodId| {
            let mut resident = cluster.resident(pod);
            resident.protection.take_if(|protection| *protection == Protection::NotRunning);
            resident
        };
        let nominee = as_if_running(pod);
        let Some((group, queue)) = nominee.group.zip(nominee.queue) else { return false };
        if group == self.group || self.protection(&nominee).is_some() {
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

/// How many queues on the path of `leaf` are not on the path of `other`.
fn levels_apart(cluster: &Cluster, leaf: QueueId, other: QueueId) -> usize {
    cluster.queues[leaf].path.iter().take_while(|queue| !cluster.queues[other].path.contains(queue)).count()
}

fn reclaim_access(
    cluster: &Cluster,
    kind: Reclaim,
    unit: &Unit,
    contest: &Contest,
    id: QueueId,
) -> Result<Access, Protection> {
    let queue = &cluster.queues[id];
    if !queue.spec.reclaimable || queue.path.last() != Some(&cluster.queues.root) {
        return Err(Protection::NotReclaimable);
    }
    let victim_levels = levels_apart(cluster, id, unit.queue);
    // A guarantee that both share is no protection against a leaf that has its own.
    let has_own_guarantee = !cluster.queues[unit.queue].terms.guarantee.is_empty();
    let access = Access {
        highest_priority: i64::MAX,
        reason: EvictionReason::Reclaim,
        guarded_levels: if has_own_guarantee { victim_levels } else { queue.path.len() },
        shared_out_levels: victim_levels.clamp(1, cluster.policy.eviction.ancestor_levels.saturating_add(1)),
        own_levels: levels_apart(cluster, unit.queue, id).max(1),
    };
    if kind == Reclaim::Share {
        let is_above_share =
            |queue: &QueueEntry| contest.finds_above_share(queue, |resource| queue.active(resource), |_| true);
        let all_above = cluster.queues.path(id).take(access.shared_out_levels).all(is_above_share);
        return if all_above { Ok(access) } else { Err(Protection::WithinShare) };
    }

    let is_full = |queue: &QueueEntry| {
        let mut limits = queue.account.limit.iter();
        limits.any(|(resource, limit)| {
            unit.need.find(resource).is_some_and(|wanted| queue.active(resource) > limit - wanted)
        })
    };
    if cluster.queues.path(unit.queue).take(access.own_levels).any(|queue| queue.spec.reclaim_fence || is_full(queue)) {
        return Err(Protection::Fence);
    }
    if !borrows_beyond_guarantee(cluster, &queue.path[..access.guarded_levels], &contest.resources) {
        return Err(Protection::Guarantee);
    }
    let highest_priority = highest_victim_priority(cluster, unit, id).ok_or(Protection::Priority)?;
    Ok(Access { highest_priority, ..access })
}

/// Carries the unit's priority up from its leaf and down to the victim's, through their offsets and fences.
fn highest_victim_priority(cluster: &Cluster, unit: &Unit, victim: QueueId) -> Option<i64> {
    let mut priority = i64::from(unit.priority(cluster));
    for queue in cluster.queues.path(unit.queue).take(levels_apart(cluster, unit.queue, victim)) {
        let carried = if queue.spec.priority_fence { 0 } else { priority };
        priority = carried + i64::from(queue.spec.priority);
    }
    for &queue in cluster.queues[victim].path[..levels_apart(cluster, victim, unit.queue)].iter().rev() {
        let queue = &cluster.queues[queue].spec;
        let offset = i64::from(queue.priority);
        if queue.priority_fence {
            return (offset <= priority).then_some(i64::MAX);
        }
        priority -= offset;
    }
    Some(priority)
}
