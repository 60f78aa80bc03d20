//! One cycle: the steps below, over the groups that something has woken.

mod diagnose;
mod hold;
mod leaving;
mod nominate;
mod scheduling_queue;
mod takeover;
mod turn;

pub use diagnose::Memos;
pub use hold::NodeReservations;
pub use nominate::{Nominations, Placement};
pub use scheduling_queue::SchedulingQueue;
pub use turn::Unit;

use std::cmp::Reverse;
use std::ops::Range;
use std::time::Duration;

use crate::Engine;
use crate::amounts::Resource;
use crate::arena::{GroupId, PodId, QueueId};
use crate::cluster::{Counts, PodStatus};
use crate::model::{BestEffort, Reclaim, Sharing};
use crate::queue::{JobOrder, SortKey};
use crate::report::Decision;

/// How soon unschedulable groups are looked at again after a change that seldom helps them, such as a placement. Waking them
/// at once would cost a turn for each of them in every busy cycle.
const REVIEW_DELAY: Duration = Duration::from_secs(5);

/// The passes over the waiting work, in order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    /// Gangs with some of their minimum bound, whatever their queues' shares.
    HalfBound,
    WithinShare,
    Borrow,
    /// Pods that request nothing.
    Backfill,
}

/// A group's part in the allocation: the pods, in a list shared by all groups, that are still to be offered in this pass.
struct Entrant {
    group: GroupId,
    pods: Range<usize>,
    next: usize,
}

impl Engine {
    /// Returns the groups that it looked at.
    pub(crate) fn run_cycle(&mut self) -> Vec<GroupId> {
        self.stats.cycles += 1;
        let groups = self.open_cycle();
        self.enforce_quotas();
        self.allocate(&groups);
        self.redeem_nominations();
        self.time_out_gangs(&groups);
        self.memos.clear();
        groups.iter().for_each(|&group| self.park(group));
        groups
    }

    /// All that comes before the first placement. Returns the groups that are awake, by age and then name.
    pub(crate) fn open_cycle(&mut self) -> Vec<GroupId> {
        self.memos.clear();
        self.refresh();
        self.review_nominations();
        for group in self.scheduling_queue.awake() {
            self.review_progress(group);
        }
        let mut groups = self.scheduling_queue.take_awake();
        self.sort_by_age(&mut groups);
        self.admit(&groups);
        self.review_holds(&groups);
        groups
    }

    pub(crate) fn sort_by_age(&self, groups: &mut [GroupId]) {
        groups.sort_by_key(|&group| (self.cluster.groups[group].created, &self.cluster.groups[group].key));
    }

    /// Brings the queue tree and the shares up to date, and decides nothing. An instance that does not call `decide`
    /// calls this before it reads [`Self::queues`] or [`Self::groups`].
    pub fn refresh(&mut self) {
        let cluster = &mut self.cluster;
        let new_nodes = self.scheduling_queue.epoch.replace(cluster.nodes.epoch) != Some(cluster.nodes.epoch);
        if cluster.queues.stale || new_nodes {
            cluster.queues.link();
            cluster.derive_limits();
            // A node may have moved to another node group.
            if cluster.queues.misfiled || cluster.queues.iter().any(|(_, queue)| !queue.node_group_limits.is_empty()) {
                cluster.recharge_queues();
            }
        }
        cluster.derive_budgets(!self.options.skip_delays);
        if new_nodes {
            let waiting =
                cluster.pods.iter().filter(|(_, pod)| pod.group.is_some() && (pod.is_unbound() || pod.impossible));
            waiting.for_each(|(pod, _)| self.scheduling_queue.untriaged.set(pod, true));
        }
        self.scheduling_queue.untriaged.take().into_iter().for_each(|pod| self.triage(pod));

        let cluster = &mut self.cluster;
        let reclaims = cluster.policy.eviction.reclaim == Some(Reclaim::Share);
        if cluster.share_out() && reclaims && cluster.queues.leaves().any(|leaf| cluster.is_above_share(leaf)) {
            self.scheduling_queue.wake_all();
        }
    }

    /// Marks a pod that no node could hold even when empty, so that it claims no share and no admission.
    fn triage(&mut self, pod: PodId) {
        let (shape, epoch) = (self.cluster.pods[pod].shape, self.cluster.nodes.epoch);
        let possible = match self.cluster.shapes[shape].possible {
            Some((known_for, possible)) if known_for == epoch => possible,
            _ => self.search.is_possible(&self.cluster, pod),
        };
        self.cluster.shapes[shape].possible = Some((epoch, possible));
        if self.cluster.pods[pod].impossible == possible {
            self.cluster.set_impossible(pod, !possible);
        }
        // With its pods here, quota may no longer be kept for the group. The delay lets it take that quota first.
        if self.cluster.group_of(pod).is_some_and(|(_, group)| group.admitted && group.asks_for_a_promise()) {
            self.scheduling_queue.review_at(self.now + REVIEW_DELAY);
        }
    }

    /// Notes that a group has started, or that it has lost all its pods and must be admitted again.
    fn review_progress(&mut self, id: GroupId) {
        let (group, pods) = (&self.cluster.groups[id], &self.cluster.pods);
        if group.queue.is_none() || (group.is_implied() && !group.is_gang()) {
            return;
        }
        let had_nodes = |counts: &Counts| counts.ready() + counts.leaving + counts.failed;
        let confirmed = || group.pods.iter().all(|&pod| pods[pod].bound_in.is_none());
        if !group.started && had_nodes(&group.counts) > 0 && group.has_minimum(had_nodes) && confirmed() {
            if group.is_placeholders() {
                self.scheduling_queue.wake_all();
            }
            self.cluster.groups[id].started = true;
        }
        let group = &mut self.cluster.groups[id];
        if group.counts.on_nodes() > 0 {
            group.ran = true;
            if !group.admitted {
                self.cluster.set_admitted(id, true);
            }
        } else if group.ran && had_nodes(&group.counts) == 0 && !group.is_placeholders() {
            (group.ran, group.started) = (false, false);
            if !group.is_implied() {
                self.cluster.set_admitted(id, false);
                self.scheduling_queue.wake_all();
            }
        }
    }

    fn admit(&mut self, groups: &[GroupId]) {
        let cluster = &self.cluster;
        let applies = |&group: &GroupId| {
            !cluster.groups[group].admitted && cluster.groups[group].queue.is_some() && self.fault(group).is_none()
        };
        let applicants: Vec<GroupId> = groups.iter().copied().filter(applies).collect();
        if applicants.is_empty() {
            return;
        }
        let sort_key = |(number, &group): (u32, &GroupId)| {
            let entry = &cluster.groups[group];
            Some((entry.queue?, SortKey::new(cluster, group, number, entry.priority().unwrap_or(0))))
        };
        let mut job_order = JobOrder::new(cluster, (0..).zip(&applicants).filter_map(sort_key));
        while let Some((leaf, sort_key)) = job_order.take(&self.cluster) {
            let group = applicants[sort_key.number as usize];
            if !self.cluster.groups[group].is_hopeless() && self.admission_refusal(group).is_none() {
                self.cluster.set_admitted(group, true);
                let entry = &self.cluster.groups[group];
                self.cluster
                    .namespace_quotas
                    .count(&entry.key.key, entry.spec.as_ref().map(|spec| &spec.quota_request));
            }
            job_order.resume(&self.cluster, leaf, None, false);
        }
    }

    fn allocate(&mut self, groups: &[GroupId]) {
        let (mut pods, mut entrants) = (Vec::new(), Vec::with_capacity(groups.len()));
        for &group in groups {
            if self.cluster.groups[group].counts.waiting > 0 && self.may_take_turns(group) {
                let start = pods.len();
                self.line_up(group, true, &mut pods);
                entrants.push(Entrant { group, pods: start..pods.len(), next: start });
            }
        }
        let bound_before = self.decisions.len();
        self.decisions.reserve(pods.len());
        for entrant in &mut entrants {
            if self.cluster.groups[entrant.group].is_half_bound() {
                self.take_turn(entrant, &pods, Pass::HalfBound);
            }
        }
        let policy = &self.cluster.policy;
        let shares = matches!(policy.sharing, Sharing::Weighted | Sharing::Deserved { .. });
        let passes = [
            (Pass::WithinShare, shares),
            (Pass::Borrow, true),
            (Pass::Backfill, policy.best_effort == BestEffort::Last),
        ];
        for (pass, _) in passes.into_iter().filter(|&(_, applies)| applies) {
            entrants.retain_mut(|entrant| {
                entrant.next = entrant.pods.start;
                self.upcoming(entrant, &pods).is_some()
            });
            self.run_pass(&mut entrants, &pods, pass);
        }
        self.bring_back_leaving();
        if self.decisions.len() > bound_before {
            self.scheduling_queue.review_at(self.now + REVIEW_DELAY);
        }
    }

    fn run_pass(&mut self, entrants: &mut [Entrant], pods: &[PodId], pass: Pass) {
        if entrants.is_empty() {
            return;
        }
        let sort_keys =
            (0..).zip(entrants.iter_mut()).filter_map(|(number, entrant)| self.sort_key(entrant, number, pods));
        let mut job_order = JobOrder::new(&self.cluster, sort_keys);
        while let Some((leaf, SortKey { number, .. })) = job_order.take(&self.cluster) {
            let entrant = &mut entrants[number as usize];
            let (searches, decided) = (self.stats.victim_searches, self.decisions.len());
            let succeeded = self.take_turn(entrant, pods, pass);
            let again = if succeeded { self.sort_key(entrant, number, pods) } else { None };
            let displaces = |decision: &Decision| matches!(decision, Decision::Nominate { node: None, .. });
            let disturbed = succeeded
                && (self.stats.victim_searches > searches || self.decisions.iter().skip(decided).any(displaces));
            job_order.resume(&self.cluster, leaf, again.map(|(_, sort_key)| sort_key), disturbed);
        }
    }

    fn sort_key(&self, entrant: &mut Entrant, number: u32, pods: &[PodId]) -> Option<(QueueId, SortKey)> {
        let priority = self.cluster.priority(self.upcoming(entrant, pods)?);
        Some((self.cluster.groups[entrant.group].queue?, SortKey::new(&self.cluster, entrant.group, number, priority)))
    }

    /// The group's next pod that has neither been placed nor failed in this cycle.
    fn upcoming(&self, entrant: &mut Entrant, pods: &[PodId]) -> Option<PodId> {
        let is_due = |&pod: &PodId| {
            self.cluster.pods[pod].status == PodStatus::Waiting && self.cluster.pods[pod].failed_in != self.stats.cycles
        };
        let rest = &pods[entrant.next..entrant.pods.end];
        let skipped = rest.iter().position(is_due).unwrap_or(rest.len());
        entrant.next += skipped;
        rest.get(skipped).copied()
    }

    /// A group's minimum, or one more pod. Returns whether it got that.
    fn take_turn(&mut self, entrant: &mut Entrant, pods: &[PodId], pass: Pass) -> bool {
        self.stats.turns += 1;
        let group = &self.cluster.groups[entrant.group];
        if group.is_gang() && !group.is_ready() {
            // With room kept for its minimum, it has only to wait for that.
            let members = &pods[entrant.pods.clone()];
            return group.counts.nominated == 0 && self.offer(&Unit::new(&self.cluster, entrant.group, members), pass);
        }
        while let Some(pod) = self.upcoming(entrant, pods) {
            entrant.next += 1;
            if self.offer(&Unit::new(&self.cluster, entrant.group, &[pod]), pass) {
                return true;
            }
        }
        false
    }

    fn offer(&mut self, unit: &Unit, pass: Pass) -> bool {
        let asks_nothing = unit.need.iter().all(|(resource, _)| resource == Resource::PODS);
        let is_its_pass = match pass {
            Pass::WithinShare | Pass::Borrow if asks_nothing => self.cluster.policy.best_effort == BestEffort::InTurn,
            Pass::WithinShare => self.cluster.is_within_share(unit.queue, &unit.need),
            Pass::HalfBound | Pass::Borrow | Pass::Backfill => true,
        };
        if !is_its_pass {
            return false;
        }
        let started = self.start(unit);
        if !started {
            unit.pods.iter().for_each(|&pod| self.cluster.pods[pod].failed_in = self.stats.cycles);
        }
        started
    }

    /// Appends a group's pods that could be tried, in order. With `honor_backoff`, not those that rest after a refused bind.
    pub(crate) fn line_up(&mut self, group: GroupId, honor_backoff: bool, pods: &mut Vec<PodId>) {
        let (cluster, start) = (&self.cluster, pods.len());
        for &id in &cluster.groups[group].pods {
            let pod = &cluster.pods[id];
            if !pod.is_ready_to_go() || self.missing_action(id).is_some() {
                continue;
            }
            if honor_backoff && pod.until > self.now {
                self.scheduling_queue.wake_all_at(pod.until);
            } else {
                pods.push(id);
            }
        }
        pods[start..].sort_by_key(|&id| {
            let pod = &cluster.pods[id];
            let last = cluster.policy.best_effort == BestEffort::Last && cluster.shape(id).is_best_effort();
            let priority = if cluster.policy.pod_priority { pod.own_priority() } else { 0 };
            let index = pod.member().map(|member| member.index);
            // A gang's need is that of its first pods, and one that no node could hold must claim no share.
            (pod.impossible, last, Reverse(priority), index, pod.spec.created, &pod.spec.key)
        });
    }

    /// Leaves a group that still wants something to sleep until that may be possible.
    fn park(&mut self, id: GroupId) {
        let (cluster, group) = (&self.cluster, &self.cluster.groups[id]);
        let wants = group.counts.waiting + group.counts.nominated > 0
            || !group.admitted
            || (group.is_half_bound() && !group.started);
        let counts_others = |&pod: &PodId| {
            cluster.pods[pod].status == PodStatus::Waiting
                && cluster.shapes.constraint_set(cluster.pods[pod].shape).relies_on_others()
        };
        self.scheduling_queue.park(id, wants, wants && group.pods.iter().any(counts_others));
        if group.spec.is_some() {
            self.cluster.groups.changed.set(id, true);
        }
    }
}
