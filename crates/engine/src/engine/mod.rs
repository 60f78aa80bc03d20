//! The engine's two verbs, `apply` and `decide`, and the cycle behind them.

mod admit;
mod commit;
mod cycle;
mod devices;
mod domain_views;
mod draft;
mod forecast;
mod intake;
mod overtaking;
mod retract;
mod scheduling_queue;
mod sleep;
mod stalemate;
mod start;
mod turns;
mod views;

use self::cycle::Cycle;
use self::draft::Draft;
pub use self::forecast::Forecaster;
use self::scheduling_queue::SchedulingQueue;
use crate::actions::{Planner, diagnose, explain};
use crate::arena::{GroupId, IdSet, PodId};
use crate::cluster::Cluster;
use crate::model::{Change, Key, Options, Policy, Time, UsageHistory};
use crate::place::Detail;
use crate::report::{Decisions, Explanation, NewReason, Outcome, Stats, Wait};

/// Evictions change what others can do, so up to this many cycles go into one draft before it is published.
const MAX_CYCLES_PER_DRAFT: usize = 8;
/// The searches of one draft stop after this many checks of a node, which take some tens of milliseconds. The groups
/// that are left have their turns in the next, so that what has been decided need not wait for them.
const MAX_WORK_PER_DRAFT: u64 = 2_000_000;
/// A plan stops after this many cycles in a row that neither bind nor evict.
const MAX_IDLE_CYCLES: u32 = 8;

/// The scheduler's whole state. It is synchronous and `Send`, and has no I/O, clock or lock.
pub struct Engine {
    cluster: Cluster,
    planner: Planner,
    scheduling_queue: SchedulingQueue,
    draft: Draft,
    stats: Stats,
}

impl Engine {
    pub fn new(options: Options) -> Self {
        Self::of(Cluster::new(options))
    }

    fn of(cluster: Cluster) -> Self {
        Self {
            cluster,
            planner: Planner::default(),
            scheduling_queue: SchedulingQueue::default(),
            draft: Draft::default(),
            stats: Stats::default(),
        }
    }

    fn cycle(&mut self) -> Cycle<'_> {
        let Self { cluster, planner, scheduling_queue, draft, stats, .. } = self;
        Cycle::new(cluster, planner, scheduling_queue, draft, stats)
    }

    /// Runs a cycle, and more while they change who gets what room. With nothing new since the last, it costs nothing.
    pub fn decide(&mut self, now: Time) -> Decisions {
        self.cluster.account_for_use(now);
        if !self.scheduling_queue.is_due(&self.cluster, now) {
            return Decisions::default();
        }
        self.cluster.now = now;
        self.catch_up_with_devices();
        let mut groups = IdSet::default();
        let work_limit = self.planner.search_work() + MAX_WORK_PER_DRAFT;
        for cycle in 1..=MAX_CYCLES_PER_DRAFT {
            let room_version = self.draft.room_version;
            self.draft.stalemates.is_final = cycle == MAX_CYCLES_PER_DRAFT;
            for group in (Cycle { work_limit, ..self.cycle() }).run() {
                groups.set(group, true);
            }
            self.cycle().spare_needless_victims();
            if self.planner.search_work() >= work_limit {
                break;
            }
            if self.draft.room_version == room_version && (self.draft.stalemates.is_final || !self.cycle().lift_bars())
            {
                break;
            }
        }
        self.cluster.account_for_use(now);
        self.cluster.remember_evictions(self.draft.victims());
        let mut groups = if self.cluster.options.keeps_reasons_fresh { groups.take() } else { Vec::new() };
        self.cluster.sort_by_age(&mut groups);
        Decisions { plans: self.draft.publish(&self.cluster), waiting: self.new_reasons(&groups) }
    }

    /// When `decide` has work even if no change comes. A time that has passed means at once.
    pub fn next_due(&self) -> Option<Time> {
        self.scheduling_queue.next_due()
    }

    /// Runs cycles until nothing changes, all in one draft, as if each bind succeeded and each terminating pod went at once.
    pub fn settle(&mut self, now: Time) -> Outcome {
        self.cluster.now = now;
        self.remove_terminating_pods(None);
        self.catch_up_with_devices();
        let mut idle_cycles = 0;
        while self.scheduling_queue.is_due(&self.cluster, now) && idle_cycles < MAX_IDLE_CYCLES {
            let before = self.draft.progress();
            self.cycle().run();
            self.cycle().let_victims_go();
            self.cycle().spare_needless_victims();
            for group in self.cluster.confirm_binds().iter() {
                self.scheduling_queue.wake(group);
            }
            idle_cycles += 1;
            if self.draft.progress() != before || self.cycle().lift_bars() {
                self.scheduling_queue.wake_all();
                idle_cycles = 0;
            }
        }
        let mut outcome = self.draft.publish_outcome(&self.cluster);
        for eviction in &outcome.evictions {
            self.apply(Change::RemovePod(eviction.pod.clone()));
        }
        if !outcome.evictions.is_empty() {
            self.refresh();
        }
        let unbound: Vec<PodId> =
            self.cluster.pods.iter().filter(|(_, pod)| pod.is_unbound()).map(|(id, _)| id).collect();
        for pod in unbound {
            if let Some(wait) = self.diagnose(pod, Detail::Nodes) {
                self.cluster.pods.set_reason(pod, Some(wait.reason()));
                outcome.pending.push((self.cluster.pods[pod].spec.key.clone(), wait));
            }
        }
        outcome.pending.sort_by(|(a, _), (b, _)| a.cmp(b));
        outcome
    }

    /// In a plan, terminating pods are as good as gone.
    fn remove_terminating_pods(&mut self, except: Option<PodId>) {
        let pods: Vec<PodId> = self.cluster.pods.terminating().filter(|&pod| Some(pod) != except).collect();
        for pod in pods {
            self.apply(Change::RemovePod(self.cluster.pods[pod].spec.key.clone()));
        }
    }

    /// Brings the queue tree and the shares up to date, and decides nothing. An instance that does not call `decide`
    /// calls this before it reads [`Self::queues`] or [`Self::groups`].
    pub fn refresh(&mut self) {
        self.catch_up_with_devices();
        self.cycle().refresh();
    }

    /// Why a pod waits, in full. `None` for a pod that does not, or is foreign.
    ///
    /// The first pod of its kind to find no node costs a pass over the nodes, so ask only for a message that is needed.
    pub fn why(&mut self, pod: &Key) -> Option<Wait> {
        let pod = self.cluster.pods.find(pod)?;
        if self.next_due().is_some_and(|due| due <= self.cluster.now) {
            self.refresh();
        }
        self.diagnose(pod, Detail::Nodes)
    }

    /// Scores every node for a pod, and tries its turn without keeping the result. `None` if there is no such pod.
    pub fn explain(&mut self, pod: &Key, now: Time) -> Option<Explanation> {
        let pod = self.cluster.pods.find(pod)?;
        self.cluster.now = now;
        if self.cluster.options.skip_delays {
            // Offline no cycle has run, so admissions, nominations and reservations are settled as one would settle them.
            self.remove_terminating_pods(Some(pod));
            self.catch_up_with_devices();
            for group in self.cycle().open() {
                self.scheduling_queue.wake(group);
            }
            self.scheduling_queue.wake_all();
            self.draft.publish(&self.cluster);
        } else {
            self.refresh();
        }
        self.planner.forget_cluster();
        let explanation = explain::explain(&mut self.planner, &mut self.cluster.transaction(), pod);
        self.planner.forget_cluster();
        Some(explanation)
    }

    fn diagnose(&mut self, pod: PodId, detail: Detail) -> Option<Wait> {
        diagnose::diagnose(&mut self.planner, &mut self.cluster.transaction(), pod, detail)
    }

    /// The pods of these groups that wait for the first time, or for another reason than before.
    fn new_reasons(&mut self, groups: &[GroupId]) -> Vec<NewReason> {
        let mut new_reasons = Vec::new();
        for &group in groups {
            let counts = self.cluster.groups[group].counts;
            if counts.waiting + counts.nominated == 0 {
                continue;
            }
            for position in 0..self.cluster.groups[group].pods.len() {
                let pod = self.cluster.groups[group].pods[position];
                let Some(wait) = self.diagnose(pod, Detail::Reason) else { continue };
                if wait != Wait::NextCycle && self.cluster.pods.set_reason(pod, Some(wait.reason())) {
                    new_reasons.push(NewReason { pod: self.cluster.pods[pod].spec.key.clone(), reason: wait.reason() });
                }
            }
        }
        new_reasons
    }

    /// Up to this moment. `None` unless the policy has a half-life.
    pub fn usage_history(&mut self, now: Time) -> Option<&UsageHistory> {
        self.cluster.account_for_use(now);
        self.cluster.policy.usage_half_life.map(|_| self.cluster.usage_history())
    }

    /// Adds the history that an earlier instance stored.
    pub fn restore_usage(&mut self, stored: UsageHistory) {
        self.cluster.restore_usage(stored);
        self.scheduling_queue.open_quota();
    }

    pub fn policy(&self) -> &Policy {
        &self.cluster.policy
    }

    pub fn stats(&self) -> Stats {
        let Planner { placer, victim_finder, .. } = &self.planner;
        Stats {
            nodes_evaluated: placer.index.work.evaluated,
            nodes_scored: placer.index.work.scored,
            victim_searches: victim_finder.searches,
            victim_trials: victim_finder.trials,
            ..self.stats
        }
    }

    #[cfg(test)]
    pub(crate) fn wake_all(&mut self) {
        self.scheduling_queue.wake_all();
    }

    #[cfg(test)]
    pub(crate) fn parts(&mut self) -> (&mut Cluster, &mut Planner) {
        (&mut self.cluster, &mut self.planner)
    }
}
