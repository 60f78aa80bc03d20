//! Which events hold for a Job, and which policy answers them.
//!
//! Volcano reacts to changes as they pass. Here every event is read from the pods and the stored status, so none is
//! missed while Berth is down, and none is answered twice.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use berth_engine::model::Phase as PodPhase;
use jiff::Timestamp;

use super::Job;
use super::lifecycle::Observed;
use super::pod::{PodState, Slot};
use super::spec::{Action, Event, Policy};

/// In `controlledResources`: when an event that a policy's `timeout` delays was first seen.
pub(super) const TIMER: &str = "berth/since.";

/// An event that holds now.
#[derive(Clone, Copy, Debug)]
pub(super) struct Signal {
    pub event: Event,
    /// The pod that it concerns most. `None` for the PodGroup.
    pub slot: Option<Slot>,
    exit_code: Option<i32>,
    /// When it began, where the pods tell.
    began: Option<Timestamp>,
}

#[derive(Default)]
pub(super) struct Verdict {
    pub due: Option<(Action, Signal)>,
    pub timers: BTreeMap<String, String>,
    pub wake: Option<Timestamp>,
}

impl Job {
    pub(super) fn consult_policies(&self, observed: &Observed) -> Verdict {
        let mut verdict = Verdict::default();
        let mut signals = self.signals(observed);
        // Workers often fail because their master has finished, so the earlier event decides.
        signals.sort_by_key(|signal| signal.began.unwrap_or(observed.now));
        for signal in signals {
            let Some(policy) = self.policy_for(&signal).filter(|policy| self.can_take(policy.action, signal.slot))
            else {
                continue;
            };
            if let Some(timeout) = policy.timeout {
                let began = signal.began.unwrap_or_else(|| {
                    let key = self.timer_key(signal.event, signal.slot);
                    let first_seen = self.status.controlled_resources.get(&key).and_then(|text| text.parse().ok());
                    let first_seen = first_seen.unwrap_or(observed.now);
                    verdict.timers.insert(key, first_seen.to_string());
                    first_seen
                });
                let due = began.checked_add(timeout.0).unwrap_or(Timestamp::MAX);
                if due > observed.now {
                    verdict.wake = Some(verdict.wake.map_or(due, |other| other.min(due)));
                    continue;
                }
            }
            if verdict.due.is_none() {
                verdict.timers.remove(&self.timer_key(signal.event, signal.slot));
                verdict.due = Some((policy.action, signal));
            }
        }
        verdict
    }

    /// Whether the action has something to act on in a Job that is Pending or Running.
    pub(super) fn can_take(&self, action: Action, slot: Option<Slot>) -> bool {
        match action {
            Action::AbortJob | Action::RestartJob | Action::TerminateJob | Action::CompleteJob => true,
            Action::RestartTask | Action::RestartPod => slot.is_some(),
            Action::RestartPartition => slot.is_some_and(|slot| self.partition_of(slot).is_some()),
            Action::ResumeJob => false,
        }
    }

    pub(super) fn describe(&self, signal: Signal, observed: &Observed) -> impl fmt::Display {
        fmt::from_fn(move |f| {
            let Some(slot) = signal.slot else {
                return f.write_str("part of the gang runs and the rest cannot be placed");
            };
            let (pod, task) = (self.pod_name(slot), self.task_at(slot));
            let present = observed.pods.iter().filter_map(|it| Some((&it.name, it.disruption.as_ref()?)));
            let gone = observed.evicted.iter().map(|(name, why)| (name, why));
            let disruption = present.chain(gone).find(|(name, _)| **name == pod);
            match (signal.event, signal.exit_code) {
                (Event::PodEvicted | Event::PodFailed, _) if let Some((_, why)) = disruption => {
                    write!(f, "pod {pod} was stopped: {why}")
                }
                (Event::TaskCompleted, _) => write!(f, "task {} completed", task.name),
                (Event::TaskFailed, _) => {
                    write!(f, "the containers of task {} restarted {} times", task.name, task.max_retry)
                }
                (Event::PodEvicted, _) => write!(f, "pod {pod} was deleted"),
                (Event::PodPending, _) => write!(f, "pod {pod} was pending for too long"),
                (_, Some(code)) => write!(f, "pod {pod} failed with exit code {code}"),
                (_, None) => write!(f, "pod {pod} failed"),
            }
        })
    }

    fn policy_for(&self, signal: &Signal) -> Option<&Policy> {
        let own = signal.slot.map_or(&[][..], |slot| &self.task_at(slot).policies);
        own.iter().chain(&self.spec.policies).find(|policy| {
            let by_event = policy.all_events().any(|event| event == signal.event || event == Event::Any);
            let by_code = signal.exit_code.is_some() && policy.exit_code == signal.exit_code;
            by_code || (by_event && (signal.event != Event::PodPending || policy.timeout.is_some()))
        })
    }

    fn timer_key(&self, event: Event, slot: Option<Slot>) -> String {
        let subject = match slot {
            Some(slot) if matches!(event, Event::TaskCompleted | Event::TaskFailed) => self.task_at(slot).name.clone(),
            Some(slot) => self.pod_name(slot),
            None => "podgroup".into(),
        };
        format!("{TIMER}{event}.{subject}")
    }

    fn signals(&self, observed: &Observed) -> Vec<Signal> {
        let mut by_task = vec![Vec::new(); self.spec.tasks.len()];
        for pod in observed.pods {
            if let Some(slot) = self.wanted_slot(&self.status, pod) {
                by_task[slot.task].push((slot, pod));
            }
        }
        let mut signals = Vec::new();
        by_task.iter_mut().for_each(|pods| pods.sort_by_key(|(slot, _)| *slot));
        by_task.iter().enumerate().for_each(|(task, pods)| self.task_signals(task, pods, &mut signals));
        signals.sort_by_key(|signal| signal.event != Event::TaskCompleted);
        if observed.group.is_some_and(|group| group.phase == "Unknown") {
            signals.push(Signal { event: Event::Unknown, slot: None, exit_code: None, began: None });
        }
        signals
    }

    fn task_signals(&self, at: usize, pods: &[(Slot, &PodState)], signals: &mut Vec<Signal>) {
        let Some(task) =
            self.spec.tasks.get(at).filter(|task| !task.policies.is_empty() || !self.spec.policies.is_empty())
        else {
            return;
        };
        let mut raise =
            |event, slot, exit_code, began| signals.push(Signal { event, slot: Some(slot), exit_code, began });
        // Pods that were kept through an abort have had their answer.
        let is_current = |pod: &PodState| pod.version.is_none_or(|version| version >= self.status.version);
        for &(slot, pod) in pods.iter().filter(|(_, pod)| is_current(pod)) {
            match pod.phase {
                PodPhase::Failed => raise(Event::PodFailed, slot, pod.exit_code, pod.finished),
                PodPhase::Pending if !pod.terminating => raise(Event::PodPending, slot, None, pod.created),
                _ => {}
            }
        }

        let live = || pods.iter().filter(|(_, pod)| !pod.terminating);
        let all_succeeded =
            live().filter(|(_, pod)| pod.phase == PodPhase::Succeeded).count() == task.replicas as usize;
        let last = live().filter(|(_, pod)| is_current(pod)).max_by_key(|(_, pod)| pod.finished);
        if all_succeeded && let Some((slot, last)) = last {
            raise(Event::TaskCompleted, *slot, None, last.finished);
        }
        let unfinished = || live().filter(|(_, pod)| !pod.phase.is_finished());
        let restarts: u64 = unfinished().map(|(_, pod)| u64::from(pod.restarts)).sum();
        // A limit of -1 is none.
        let restarted_out = u64::try_from(task.max_retry).is_ok_and(|limit| restarts >= limit);
        if let Some((slot, _)) = unfinished().max_by_key(|(_, pod)| pod.restarts).filter(|_| restarted_out) {
            raise(Event::TaskFailed, *slot, None, None);
        }
        for slot in self.evicted_slots(at, pods) {
            raise(Event::PodEvicted, slot, None, None);
        }
    }

    /// The pods of the task at this position for which `PodEvicted` holds.
    fn evicted_slots(&self, at: usize, pods: &[(Slot, &PodState)]) -> Vec<Slot> {
        let task = &self.spec.tasks[at];
        let live = || pods.iter().filter(|(_, pod)| !pod.terminating);
        let phases: HashMap<Slot, PodPhase> = live().map(|(slot, pod)| (*slot, pod.phase)).collect();

        // The status never counts a pod that the controller means to delete, so one that it counts and that is no
        // longer here was deleted by someone else.
        let counts = self.status.task_status_count.get(&task.name);
        let counted: usize = counts.map_or(0, |counts| counts.phase.values().map(|&count| count as usize).sum());
        let lost = counted.min(task.replicas as usize).saturating_sub(live().count());
        let mut evicted: Vec<Slot> = self.slots(at).filter(|slot| !phases.contains_key(slot)).take(lost).collect();

        // An earlier eviction's timer runs on until a pod of the same name has started.
        let timer_prefix = format!("{TIMER}{}.", Event::PodEvicted);
        let timed_pods = self.status.controlled_resources.keys().filter_map(|key| key.strip_prefix(&timer_prefix));
        for slot in timed_pods.filter_map(|pod| self.slot_of(pod)) {
            let has_started = phases.get(&slot).is_some_and(|phase| *phase != PodPhase::Pending);
            if slot.task == at && !has_started && !evicted.contains(&slot) {
                evicted.push(slot);
            }
        }
        evicted
    }
}
