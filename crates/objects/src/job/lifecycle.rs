//! A Job's state machine, as a pure function from the Job and its pods to its next status and the effects.
//!
//! A step either decides or acts. A decision is only a new status, and the effects that follow from it come from later
//! steps, once it is stored. Effects can be repeated without harm. So a controller may stop at any point.

use berth_engine::model::Phase as PodPhase;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::Job;
use super::pod::{PodState, Slot};
use super::policy::TIMER;
use super::restart::starts_over;
use super::span::Span;
use super::spec::{Action, Command};
use super::status::{JobStatus, Phase};

/// In `controlledResources`: the UID of the last Command that was carried out.
const COMMAND: &str = "berth/command";
const PLUGIN: &str = "plugin-";
/// The reason of a Job whose PodGroup waits for its queue.
pub const NOT_ADMITTED: &str = "NotAdmitted";

/// What the cluster holds for a Job.
#[derive(Clone, Copy, Debug)]
pub struct Observed<'a> {
    pub pods: &'a [PodState],
    /// The name and [`PodState::disruption`] of the evicted pods that have gone since the last step.
    pub evicted: &'a [(String, String)],
    pub group: Option<&'a GroupState>,
    /// The oldest one for this Job.
    pub command: Option<&'a Command>,
    pub now: Timestamp,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GroupState {
    pub name: String,
    pub uid: String,
    pub spec: Value,
    pub phase: String,
    /// The scheduler's word on why it waits.
    pub refusal: Option<String>,
}

/// Carry out the effects in order, and then store the status.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub effects: Vec<Effect>,
    pub status: JobStatus,
    /// When to step again even if nothing changes.
    pub wake: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Ask the API server whether it would take these pods, one of each task.
    TryPods(Vec<Slot>),
    /// See to it that [`Job::claims`] and [`Job::plugin_objects`] exist and are up to date.
    Attach,
    /// Delete [`Job::plugin_objects`].
    Detach,
    /// Replace `spec.volumes` with this, which names the claims that were made.
    NameClaims(Value),
    CreateGroup(Value),
    /// Merge this into the PodGroup's spec.
    UpdateGroup(Value),
    DeleteGroup,
    CreatePods(Vec<Slot>),
    /// By name and UID.
    DeletePods(Vec<(String, String)>),
    DeleteCommand,
    DeleteJob,
}

impl Job {
    pub fn step(&self, observed: &Observed) -> Step {
        let mut step = Step { effects: Vec::new(), status: self.status.clone(), wake: None };
        if self.meta.deletion_timestamp.is_some() {
            return step;
        }
        match (self.status.state.phase, observed.command) {
            (None, _) => {
                step.status.enter(Phase::Pending, observed.now);
                self.note_attachments(&mut step.status);
            }
            (Some(phase), Some(command)) => self.carry_out_command(command, phase, observed, &mut step),
            (Some(Phase::Pending | Phase::Running), None) => self.run(observed, &mut step),
            (Some(Phase::Restarting), None) => self.restart(observed, &mut step),
            (Some(phase), None) => self.wind_down(phase, observed, &mut step),
        }
        // The counts of a Job that is over stay as they were, whatever becomes of its pods.
        let old = &self.status;
        let has_no_unfinished_pods = [old.pending, old.running, old.terminating, old.unknown] == [0; 4];
        let is_over = old.state.phase.is_some_and(Phase::is_final) && has_no_unfinished_pods;
        if !is_over {
            self.count_pods(observed.pods, &mut step.status);
        }
        if step.status.state.phase != old.state.phase && step.status.state.phase.is_some_and(Phase::is_final) {
            let ran = self.meta.creation_timestamp.map(|created| Span(observed.now.duration_since(created)));
            step.status.running_duration = ran.map(|span| span.to_string());
        }
        step
    }

    fn carry_out_command(&self, command: &Command, phase: Phase, observed: &Observed, step: &mut Step) {
        let status = &mut step.status;
        let was_carried_out = status.controlled_resources.get(COMMAND) == Some(&command.metadata.uid);
        if was_carried_out {
            step.effects.push(Effect::DeleteCommand);
            return;
        }
        status.controlled_resources.insert(COMMAND.into(), command.metadata.uid.clone());
        let Ok(action) = serde_json::from_value::<Action>(json!(command.action)) else { return };
        let applies = match phase {
            Phase::Pending | Phase::Running => self.can_take(action, None),
            Phase::Restarting => matches!(action, Action::AbortJob | Action::TerminateJob | Action::CompleteJob),
            Phase::Aborting | Phase::Aborted => action == Action::ResumeJob,
            _ => false,
        };
        if applies {
            self.take_action(action, None, observed.now, status);
            status.explain("CommandIssued", format!("{action:?}, by the Command {}", command.metadata.name));
        }
    }

    fn take_action(&self, action: Action, slot: Option<Slot>, now: Timestamp, status: &mut JobStatus) {
        let (phase, is_whole_job) = match action {
            Action::AbortJob => (Phase::Aborting, true),
            Action::TerminateJob => (Phase::Terminating, true),
            Action::CompleteJob => (Phase::Completing, true),
            Action::RestartJob | Action::ResumeJob => (Phase::Restarting, true),
            Action::RestartTask | Action::RestartPartition | Action::RestartPod => (Phase::Restarting, false),
        };
        if is_whole_job {
            status.version = status.version.saturating_add(1);
            status.controlled_resources.retain(|key, _| !key.starts_with(TIMER));
        }
        if phase == Phase::Restarting {
            self.note_restart(action, slot, status);
        }
        status.enter(phase, now);
    }

    pub(super) fn must_go(&self, status: &JobStatus, pod: &PodState) -> bool {
        match status.state.phase {
            None | Some(Phase::Pending | Phase::Running) => self.wanted_slot(status, pod).is_none(),
            Some(Phase::Restarting) if status.retry_count < self.spec.max_retry => {
                self.wanted_slot(status, pod).is_none()
            }
            // Finished pods are kept for their logs.
            Some(_) => !pod.phase.is_finished(),
        }
    }

    fn delete_unwanted(&self, pods: &[PodState]) -> Option<Effect> {
        let unwanted = pods.iter().filter(|pod| !pod.terminating && self.must_go(&self.status, pod));
        let unwanted: Vec<_> = unwanted.map(|pod| (pod.name.clone(), pod.uid.clone())).collect();
        (!unwanted.is_empty()).then_some(Effect::DeletePods(unwanted))
    }

    fn count_pods(&self, pods: &[PodState], status: &mut JobStatus) {
        let mut fresh = JobStatus {
            state: status.state.clone(),
            min_available: self.spec.min_available,
            version: status.version,
            retry_count: status.retry_count,
            running_duration: status.running_duration.clone(),
            controlled_resources: status.controlled_resources.clone(),
            conditions: status.conditions.clone(),
            ..JobStatus::default()
        };
        for pod in pods {
            if pod.terminating || self.must_go(status, pod) {
                fresh.terminating += 1;
                continue;
            }
            let (count, phase) = match pod.phase {
                _ if pod.lost => (&mut fresh.unknown, "Unknown"),
                PodPhase::Pending => (&mut fresh.pending, "Pending"),
                PodPhase::Running => (&mut fresh.running, "Running"),
                PodPhase::Succeeded => (&mut fresh.succeeded, "Succeeded"),
                PodPhase::Failed => (&mut fresh.failed, "Failed"),
            };
            *count += 1;
            if let Some(slot) = self.slot_of(&pod.name) {
                let task = fresh.task_status_count.entry(self.task_at(slot).name.clone()).or_default();
                *task.phase.entry(phase.into()).or_default() += 1;
            }
        }
        *status = fresh;
    }

    /// Pending and Running.
    fn run(&self, observed: &Observed, step: &mut Step) {
        let status = &mut step.status;
        let verdict = self.consult_policies(observed);
        step.wake = verdict.wake;
        status.controlled_resources.retain(|key, _| !key.starts_with(TIMER));
        status.controlled_resources.extend(verdict.timers);
        if let Some((action, signal)) = verdict.due {
            self.take_action(action, signal.slot, observed.now, status);
            return status
                .explain(signal.event.to_string(), format!("{action:?}, since {}", self.describe(signal, observed)));
        }
        self.count_pods(observed.pods, status);
        if let Some((phase, reason, message)) = self.next_phase(status) {
            status.enter(phase, observed.now);
            return status.explain(reason, message);
        }
        self.note_attachments(status);
        if status.controlled_resources == self.status.controlled_resources {
            self.create_missing(observed, step);
        }
    }

    /// The phase that the counts lead to, if it is another.
    fn next_phase(&self, status: &JobStatus) -> Option<(Phase, &'static str, String)> {
        let (spec, replicas) = (&self.spec, self.replicas());
        let (succeeded, minimum) = (status.succeeded, spec.min_available);
        let finished = u64::from(succeeded) + u64::from(status.failed);
        if status.state.phase == Some(Phase::Pending) {
            return (finished + u64::from(status.running) >= minimum.into())
                .then(|| (Phase::Running, "", String::new()));
        }
        let completed =
            || Some((Phase::Completed, "PodsSucceeded", format!("{succeeded} of {replicas} pods succeeded")));
        if replicas == 0 {
            return None;
        }
        if spec.min_success.is_some_and(|enough| succeeded >= enough) {
            return completed();
        }
        if finished < replicas {
            let too_few = u64::from(status.pending) > replicas.saturating_sub(minimum.into());
            return too_few.then(|| (Phase::Pending, "", String::new()));
        }
        let failed = |whose: &str, got: u32, needed: u32| {
            (got < needed).then(|| {
                (Phase::Failed, "PodsFailed", format!("{got} pods of {whose} succeeded, and it needs {needed}"))
            })
        };
        let by_task = spec.tasks.iter().filter(|_| spec.task_minimums_apply()).find_map(|task| {
            let got = status.pods_in_phase(&task.name, "Succeeded");
            failed(&format!("task {}", task.name), got, task.minimum())
        });
        by_task.or_else(|| failed("the Job", succeeded, minimum.max(spec.min_success.unwrap_or(0)))).or_else(completed)
    }

    /// Makes what is missing: first the PodGroup, and once that is admitted the pods.
    fn create_missing(&self, observed: &Observed, step: &mut Step) {
        let Step { effects, status, .. } = step;
        let Some(group) = observed.group else {
            effects.extend([Effect::TryPods(self.first_slots().collect()), Effect::Attach]);
            effects.push(Effect::CreateGroup(self.pod_group(&self.group_name(), observed.pods)));
            return self.await_admission(None, status);
        };
        if self.spec.volumes.iter().any(|volume| volume.volume_claim_name.is_empty()) {
            let named = self
                .spec
                .volumes
                .iter()
                .map(|volume| super::spec::Volume { volume_claim_name: self.claim_name(volume), ..volume.clone() });
            return effects.extend([Effect::Attach, Effect::NameClaims(json!(named.collect::<Vec<_>>()))]);
        }
        let change = self.group_change(&group.spec, observed.pods);
        let unwanted = self.delete_unwanted(observed.pods);
        let (mut missing, held_back) = self.missing_pods(observed.pods);
        if matches!(group.phase.as_str(), "" | "Pending") && (!missing.is_empty() || observed.pods.is_empty()) {
            missing.clear();
            self.await_admission(group.refusal.as_deref(), status);
        } else {
            self.explain_wait(observed.pods, &held_back, status);
        }
        if change.is_some() || unwanted.is_some() || !missing.is_empty() {
            effects.push(Effect::Attach);
        }
        effects.extend(change.map(Effect::UpdateGroup));
        effects.extend(unwanted);
        effects.extend((!missing.is_empty()).then_some(Effect::CreatePods(missing)));
    }

    /// A merge patch, if the stored spec differs in what a Job's update may change.
    fn group_change(&self, stored: &Value, pods: &[PodState]) -> Option<Value> {
        let wanted = self.group_spec(pods);
        let is_blank = |value: &Value| value.is_null() || *value == 0 || *value == "" || *value == json!({});
        let differs =
            |field: &&str| wanted[field] != stored[field] && !(is_blank(&wanted[field]) && is_blank(&stored[field]));
        let fields = ["queue", "minMember", "minTaskMember", "minResources", "priorityClassName"];
        let patch: Value = fields
            .into_iter()
            .filter(differs)
            .map(|field| (field, super::replacing(&stored[field], wanted[field].clone())))
            .collect();
        (!is_blank(&patch)).then_some(patch)
    }

    /// Before they are made, or stopping in between would leave them behind when the Job ends.
    fn note_attachments(&self, status: &mut JobStatus) {
        let plugins = self.spec.plugins.keys().map(|name| (format!("{PLUGIN}{name}"), name.clone()));
        let claims =
            self.spec.volumes.iter().map(|it| self.claim_name(it)).map(|name| (format!("volume-pvc-{name}"), name));
        status.controlled_resources.extend(plugins.chain(claims));
    }

    fn await_admission(&self, refusal: Option<&str>, status: &mut JobStatus) {
        let waits = format!("its PodGroup waits for the queue {} to admit it", self.spec.queue);
        status.explain(NOT_ADMITTED, refusal.map_or_else(|| waits.clone(), |refusal| format!("{waits}: {refusal}")));
    }

    fn explain_wait(&self, pods: &[PodState], held_back: &[String], status: &mut JobStatus) {
        let independent =
            self.spec.tasks.iter().filter(|task| task.depends_on.as_ref().is_none_or(|it| it.name.is_empty()));
        let (first_wave, minimum) =
            (independent.map(|task| u64::from(task.replicas)).sum::<u64>(), self.spec.min_available);
        let waiting = pods.iter().filter(|pod| pod.phase == PodPhase::Pending && !pod.terminating);
        let unscheduled = waiting.filter_map(|pod| Some((&pod.name, pod.unscheduled.as_ref()?))).min();
        if !held_back.is_empty() && first_wave < minimum.into() {
            status.explain("DependsOn", format!("minAvailable is {minimum}, but only {first_wave} pods can exist before the tasks that depend on them: lower it"));
        } else if let Some((pod, why)) = unscheduled {
            status.explain("NotScheduled", format!("pod {pod}: {why}"));
        } else if !held_back.is_empty() {
            status.explain("DependsOn", held_back.join("; "));
        } else {
            status.explain("", "");
        }
    }

    fn restart(&self, observed: &Observed, step: &mut Step) {
        let Step { effects, status, .. } = step;
        if status.retry_count >= self.spec.max_retry {
            let message =
                format!("maxRetry {} is reached; the last retry was {}", self.spec.max_retry, status.state.message);
            status.enter(Phase::Failed, observed.now);
            return status.explain("MaxRetryReached", message);
        }
        effects.extend(self.delete_unwanted(observed.pods));
        // A Job that starts over queues again.
        if observed.group.is_some() && starts_over(status) {
            effects.push(Effect::DeleteGroup);
        }
        let terminating = observed.pods.iter().filter(|pod| pod.terminating).count() as u64;
        if effects.is_empty() && self.replicas().saturating_sub(terminating) >= self.spec.min_available.into() {
            status.enter(Phase::Pending, observed.now);
        }
    }

    /// Every phase in which no pod should run.
    fn wind_down(&self, phase: Phase, observed: &Observed, step: &mut Step) {
        let Step { effects, status, wake } = step;
        effects.extend(self.delete_unwanted(observed.pods));
        effects.extend(observed.group.map(|_| Effect::DeleteGroup));
        if status.controlled_resources.keys().any(|key| key.starts_with(PLUGIN)) {
            effects.push(Effect::Detach);
            status.controlled_resources.retain(|key, _| !key.starts_with(PLUGIN));
        }
        if !effects.is_empty() {
            return;
        }
        let at_rest = observed.pods.iter().all(|pod| pod.phase.is_finished() && !pod.terminating);
        match phase {
            Phase::Aborting if at_rest => status.enter(Phase::Aborted, observed.now),
            Phase::Terminating if at_rest => status.enter(Phase::Terminated, observed.now),
            Phase::Completing if at_rest => status.enter(Phase::Completed, observed.now),
            _ => {}
        }
        let lifetime = self.spec.ttl_seconds_after_finished.filter(|_| phase.is_final());
        let ended = lifetime.zip(status.state.last_transition_time);
        match ended.and_then(|(seconds, at)| at.checked_add(SignedDuration::from_secs(seconds.into())).ok()) {
            Some(expiry) if expiry <= observed.now => effects.push(Effect::DeleteJob),
            expiry => *wake = expiry,
        }
    }
}
