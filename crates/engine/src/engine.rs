use crate::cluster::{Cluster, PodStatus};
use crate::cycle::{Memos, NodeReservations, Nominations, SchedulingQueue};
use crate::index::Search;
use crate::model::{Options, Policy, Time};
use crate::preempt::VictimBound;
use crate::report::{Decision, Outcome, Stats};

/// A plan stops after this many cycles in a row that neither bind nor evict.
const MAX_IDLE_CYCLES: u32 = 8;

/// The scheduler's whole state. It is synchronous and `Send`, and has no I/O, clock or lock.
pub struct Engine {
    pub(crate) options: Options,
    pub(crate) cluster: Cluster,
    pub(crate) search: Search,
    pub(crate) victim_bound: VictimBound,
    pub(crate) scheduling_queue: SchedulingQueue,
    pub(crate) nominations: Nominations,
    pub(crate) holds: NodeReservations,
    pub(crate) memos: Memos,
    /// The time of the cycle in hand.
    pub(crate) now: Time,
    pub(crate) decisions: Vec<Decision>,
    pub(crate) stats: Stats,
}

impl Engine {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            cluster: Cluster::default(),
            search: Search::default(),
            victim_bound: VictimBound::default(),
            scheduling_queue: SchedulingQueue::default(),
            nominations: Nominations::default(),
            holds: NodeReservations::default(),
            memos: Memos::default(),
            now: Time::default(),
            decisions: Vec::new(),
            stats: Stats::default(),
        }
    }

    /// Runs one cycle. With nothing new since the last, it costs nothing.
    pub fn decide(&mut self, now: Time) -> Vec<Decision> {
        if self.scheduling_queue.is_due(now) {
            self.now = now;
            let groups = self.run_cycle();
            self.report_waiting(&groups);
        }
        std::mem::take(&mut self.decisions)
    }

    /// When `decide` has work even if no change comes. A time that has passed means at once.
    pub fn next_due(&self) -> Option<Time> {
        self.scheduling_queue.next_due()
    }

    /// Runs cycles until nothing changes, as if each bind succeeded and each terminating pod went at once.
    pub fn settle(&mut self, now: Time) -> Outcome {
        let (mut outcome, mut idle) = (Outcome::default(), 0);
        self.now = now;
        self.remove_leaving_pods(None);
        while self.scheduling_queue.is_due(now) && idle < MAX_IDLE_CYCLES {
            self.run_cycle();
            let before = outcome.placements.len() + outcome.evictions.len();
            outcome.placements.reserve(self.decisions.len());
            for decision in std::mem::take(&mut self.decisions) {
                match decision {
                    Decision::Bind(binding) => outcome.placements.push((binding.pod, binding.node)),
                    Decision::Evict(eviction) => outcome.evictions.push(*eviction),
                    Decision::Nominate { .. } | Decision::Wait { .. } => {}
                }
            }
            self.confirm_binds();
            self.remove_leaving_pods(None);
            idle += 1;
            if outcome.placements.len() + outcome.evictions.len() > before {
                self.scheduling_queue.wake_all();
                idle = 0;
            }
        }
        let waiting = self.cluster.pods.iter().filter(|(_, pod)| pod.is_unbound());
        for pod in waiting.map(|(id, _)| id).collect::<Vec<_>>() {
            if let Some(wait) = self.diagnose(pod, true) {
                self.cluster.pods.set_reason(pod, Some(wait.reason()));
                outcome.pending.push((self.cluster.pods[pod].spec.key.clone(), wait));
            }
        }
        outcome.pending.sort_by(|a, b| a.0.cmp(&b.0));
        outcome
    }

    /// Takes every bind in flight to have succeeded.
    fn confirm_binds(&mut self) {
        for pod in self.cluster.pods.entries_mut().filter(|pod| pod.bound_in.is_some()) {
            if let PodStatus::Placed(node) | PodStatus::Terminating(node) = pod.status {
                (pod.bound_in, pod.spec.node) = (None, Some(self.cluster.nodes[node].spec.name.clone()));
                pod.group
                    .filter(|&group| !self.cluster.groups[group].is_implied())
                    .into_iter()
                    .for_each(|group| self.scheduling_queue.wake(group));
            }
        }
    }

    pub fn policy(&self) -> &Policy {
        &self.cluster.policy
    }

    pub fn stats(&self) -> Stats {
        Stats { nodes_evaluated: self.search.nodes_evaluated, nodes_scored: self.search.nodes_scored, ..self.stats }
    }
}
