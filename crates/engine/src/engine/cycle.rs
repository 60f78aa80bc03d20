//! One cycle, over the groups that something has woken. Its larger steps are in `admit`, `turns` and `sleep`.
//! `commit` makes plans real, and `retract` takes them back.

use std::time::Duration;

use foldhash::HashMap;

use super::draft::Draft;
use super::overtaking::BeyondShare;
use super::scheduling_queue::{Openings, REVIEW_DELAY, SchedulingQueue};
use crate::actions::terminating::SetAside;
use crate::actions::{Planner, enforce_quota, nominations, time_out};
use crate::arena::{GroupId, IdSet, PodId, QueueId};
use crate::cluster::{Cluster, Counts};
use crate::model::{Reclaim, Sharing, Time};
use crate::preempt::excess_over_limit;
use crate::queue::{guarantees, shares};
use crate::report::Stats;

/// Minimum runtimes that end within this of each other wake the waiting groups once.
const MINIMUM_RUNTIME_TICK: Duration = Duration::from_secs(5);

pub struct Cycle<'a> {
    pub(super) cluster: &'a mut Cluster,
    pub(super) planner: &'a mut Planner,
    pub(super) scheduling_queue: &'a mut SchedulingQueue,
    pub(super) draft: &'a mut Draft,
    pub(super) stats: &'a mut Stats,
    /// No more turns are given out once the planner's searches have cost this much.
    pub(super) work_limit: u64,
    /// Nor are any once this is set. The groups that are left get theirs in the next cycle.
    pub(super) is_cut_short: bool,
    /// What the backlog is offered, if anything.
    pub(super) openings: Option<Openings>,
    /// The groups of the backlog that were woken for a turn.
    pub(super) woken: Vec<GroupId>,
    /// By leaf, the lowest priority among the pods that are awake in this pass.
    pub(super) lowest_awake: HashMap<QueueId, i32>,
    /// The pods that have had their turn and failed.
    pub(super) failed: IdSet<PodId>,
    pub(super) beyond_share: BeyondShare,
    pub(super) set_aside: SetAside,
    /// The other leaves whose use the turn in hand has changed.
    pub(super) disturbed: Vec<QueueId>,
}

impl<'a> Cycle<'a> {
    pub fn new(
        cluster: &'a mut Cluster,
        planner: &'a mut Planner,
        scheduling_queue: &'a mut SchedulingQueue,
        draft: &'a mut Draft,
        stats: &'a mut Stats,
    ) -> Self {
        Self {
            cluster,
            planner,
            scheduling_queue,
            draft,
            stats,
            work_limit: u64::MAX,
            is_cut_short: false,
            openings: None,
            woken: Vec::new(),
            lowest_awake: HashMap::default(),
            failed: IdSet::default(),
            beyond_share: BeyondShare::default(),
            set_aside: SetAside::default(),
            disturbed: Vec::new(),
        }
    }

    /// Returns the groups that it looked at.
    pub fn run(mut self) -> Vec<GroupId> {
        self.stats.cycles += 1;
        let mut groups = self.open();
        self.enforce_quotas();
        for group in self.take_turns(&groups) {
            self.scheduling_queue.wake(group);
        }
        if let Some(openings) = self.openings.take().filter(|_| self.is_work_spent()) {
            self.scheduling_queue.keep_openings(openings);
        }
        groups.append(&mut self.woken);
        self.redeem_nominations();
        self.time_out_gangs(&groups);
        self.await_minimum_runtimes();
        self.planner.forget_cluster();
        for &group in &groups {
            self.put_to_sleep(group);
        }
        groups
    }

    #[inline]
    pub(super) fn is_work_spent(&self) -> bool {
        self.is_cut_short || self.planner.search_work() >= self.work_limit
    }

    /// All that comes before the first placement. Returns the groups that are awake, by age and then name.
    pub fn open(&mut self) -> Vec<GroupId> {
        self.planner.forget_cluster();
        self.cluster.refusals.expire(self.cluster.now);
        self.refresh();
        self.review_nominations();
        for group in self.scheduling_queue.awake(self.cluster) {
            self.review_progress(group);
        }
        self.review_reservations();
        // Whoever that woke is in this cycle after all.
        self.is_cut_short = false;
        let (mut groups, mut openings) = self.scheduling_queue.take_awake(self.cluster);
        if let Some(openings) = &mut openings {
            openings.cycle = self.stats.cycles;
        }
        self.openings = openings;
        self.cluster.sort_by_age(&mut groups);
        self.admit(&groups);
        self.reserve_for_overdue(&groups);
        groups
    }

    /// Works out again what follows from the queues and the nodes, where those have changed.
    pub fn refresh(&mut self) {
        let cluster = &mut *self.cluster;
        let nodes_changed = self.scheduling_queue.nodes_epoch != Some(cluster.nodes.epoch);
        self.scheduling_queue.nodes_epoch = Some(cluster.nodes.epoch);
        if cluster.queues.stale || nodes_changed {
            cluster.queues.link();
            guarantees::derive_limits(cluster);
            // A node may have moved to another node group.
            if cluster.queues.has_stale_accounts
                || cluster.queues.iter().any(|(_, queue)| !queue.node_group_limits.is_empty())
            {
                cluster.recharge_queues();
            }
            cluster.queues.count_idle_guarantees(cluster.policy.sharing != Sharing::None, &cluster.resources);
        }
        cluster.derive_budgets(!cluster.options.skip_delays);
        if nodes_changed {
            for (id, pod) in cluster.pods.iter() {
                if pod.group.is_some() && (pod.is_unbound() || pod.is_impossible()) {
                    self.scheduling_queue.untriaged.set(id, true);
                }
            }
        }
        for pod in self.scheduling_queue.untriaged.take() {
            self.triage(pod);
        }
        for group in self.scheduling_queue.awake(self.cluster) {
            self.review_standstill(group);
        }

        self.cluster.update_overuse();
        let shares_changed = shares::share_out(self.cluster);
        let cluster = &*self.cluster;
        let reclaims = cluster.policy.eviction.reclaim == Some(Reclaim::Share);
        if shares_changed && reclaims && cluster.queues.leaves().any(|leaf| shares::is_above_share(cluster, leaf)) {
            self.scheduling_queue.open_quota();
        }
    }

    /// Marks a pod that no node could hold even when empty, so that it claims no share and no admission.
    fn triage(&mut self, pod: PodId) {
        let shape = self.cluster.pods[pod].shape;
        let epoch = self.cluster.nodes.epoch;
        let is_possible = match self.cluster.shapes[shape].possible {
            Some((known_for, is_possible)) if known_for == epoch => is_possible,
            _ => self.planner.placer.index.is_possible(self.cluster, pod),
        };
        self.cluster.shapes[shape].possible = Some((epoch, is_possible));
        if self.cluster.pods[pod].is_impossible() == is_possible {
            self.cluster.set_impossible(pod, !is_possible);
            self.wake_group_of(pod);
        }
        // With its pods here, quota may no longer be kept for the group. The delay lets it take that quota first.
        if self.cluster.group_of(pod).is_some_and(|(_, group)| group.admitted && group.asks_for_a_promise()) {
            self.scheduling_queue.review_at(self.cluster.now + REVIEW_DELAY);
        }
    }

    fn review_nominations(&mut self) {
        let stored = self.cluster.take_stored_nominations();
        if stored.is_empty() && !self.cluster.has_nominees() {
            return;
        }
        self.cluster.refile_nominations();
        self.commit(|_, txn| Some(nominations::review(txn, stored)));
        for (pod, _) in self.cluster.nominees() {
            self.wake_group_at(pod, self.cluster.pods[pod].deadline());
        }
    }

    /// Notes that a group has started, or that it has lost all its pods and must be admitted again.
    fn review_progress(&mut self, id: GroupId) {
        let group = &self.cluster.groups[id];
        if group.queue.is_none() || (group.is_implied() && !group.is_gang()) {
            return;
        }
        let had_nodes = |counts: &Counts| counts.ready() + counts.terminating + counts.failed;
        let is_confirmed = || group.pods.iter().all(|&pod| !self.cluster.pods[pod].is_assumed());
        if !group.started && had_nodes(&group.counts) > 0 && group.has_minimum(had_nodes) && is_confirmed() {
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
            group.ran = false;
            group.started = false;
            if !group.is_implied() {
                self.cluster.set_admitted(id, false);
                self.scheduling_queue.open_quota();
            }
        }
    }

    fn enforce_quotas(&mut self) {
        let cluster = &mut *self.cluster;
        let mut due = Vec::new();
        // Children come before their parents.
        for position in (0..cluster.queues.attached.len()).rev() {
            let id = cluster.queues.attached[position];
            let delay = cluster.queues[id].spec.quota_delay.filter(|_| cluster.policy.eviction.quota);
            let Some(delay) = delay.filter(|_| !excess_over_limit(cluster, id).is_empty()) else {
                cluster.queues[id].over_since = None;
                continue;
            };
            let deadline = *cluster.queues[id].over_since.get_or_insert(cluster.now) + delay;
            if cluster.options.skip_delays || deadline <= cluster.now {
                due.push(id);
            } else {
                self.scheduling_queue.wake_all_at(deadline);
            }
        }
        if !due.is_empty() {
            self.commit(|_, txn| Some(enforce_quota::enforce_quotas(txn, &due)));
        }
    }

    fn redeem_nominations(&mut self) {
        let plans = nominations::redeem(&mut self.cluster.transaction());
        for plan in plans {
            for &(pod, _) in &plan.binds {
                self.wake_group_of(pod);
                // Others may have waited so as not to break its spread.
                if self.cluster.constraint_set(pod).relies_on_others() {
                    self.scheduling_queue.wake_all();
                }
            }
            self.commit(|_, _| Some(plan));
        }
        self.cluster.record_ended_nominations();
    }

    fn time_out_gangs(&mut self, groups: &[GroupId]) {
        if !self.cluster.policy.eviction.gang_timeout {
            return;
        }
        for &group in groups {
            let Some((due, plan)) = time_out::time_out(self.cluster, group) else { continue };
            if due <= self.cluster.now {
                self.commit(|_, _| Some(plan));
            } else {
                self.scheduling_queue.wake_at(group, due);
            }
        }
    }

    /// A pod that has failed may be able to evict once another has had its minimum runtime.
    fn await_minimum_runtimes(&mut self) {
        let cluster = &*self.cluster;
        if !cluster.has_minimum_runtimes() || self.failed.is_empty() {
            return;
        }
        let residents = cluster.nodes.present().flat_map(|(_, node)| &node.residents);
        let evictable = residents.filter(|pod| pod.protection.is_none());
        if let Some(end) = evictable.filter_map(|pod| cluster.end_of_minimum_runtime(pod.pod)).min() {
            self.scheduling_queue.wake_all_at(end.max(cluster.now + MINIMUM_RUNTIME_TICK));
        }
    }

    pub(super) fn wake_group_of(&mut self, pod: PodId) {
        if let Some(group) = self.cluster.pods[pod].group {
            self.scheduling_queue.wake(group);
        }
    }

    pub(super) fn wake_group_at(&mut self, pod: PodId, time: Time) {
        if let Some(group) = self.cluster.pods[pod].group {
            self.scheduling_queue.wake_at(group, time);
        }
    }
}
