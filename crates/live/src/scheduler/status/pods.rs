use std::time::Duration;

use berth_engine::model::{Key, Name};
use berth_engine::report::{PodState, Reason, Wait};
use berth_objects::{Pod, format_time};
use foldhash::HashMap;
use serde_json::json;
use tokio::time::Instant;

use super::backlog::{Allowance, Backlog, Urgency};
use super::diagnoses::Diagnoses;
use super::says_the_same;
use crate::api::{Resource, Verb};
use crate::events::Subject;
use crate::scheduler::SchedulerContext;
use crate::{State, clock};

/// Long enough for the rest of a gang to be created, so that its first pods are not marked for nothing.
const DELAY: Duration = Duration::from_millis(400);
/// Half as many as binds by default, so that under a stream of those a third of the server's work is left for these.
const WRITES_IN_FLIGHT: usize = 32;

/// The `PodScheduled` condition and the `FailedScheduling` event of the pods that wait.
pub(in crate::scheduler) struct Pods {
    context: SchedulerContext,
    backlog: Backlog,
    /// Berth's own pods that have no node, by the watch.
    unbound: HashMap<Key, Unbound>,
}

#[derive(Default)]
struct Unbound {
    version: Name,
    /// It has a condition from a scheduler, and not just the one for scheduling gates.
    says_why: bool,
    /// Why its last bind failed.
    refusal: Option<Box<str>>,
}

impl Pods {
    pub(super) fn new(context: SchedulerContext) -> Self {
        Self {
            backlog: Backlog::new(context.client.clone(), DELAY, WRITES_IN_FLIGHT),
            context,
            unbound: HashMap::default(),
        }
    }

    pub(super) fn start(&mut self) {
        self.backlog.start();
    }

    pub fn observe(&mut self, pod: &Pod, version: Name) {
        if pod.model.node.is_some() {
            return self.forget(&pod.model.key);
        }
        let unbound = self.unbound.entry(pod.model.key.clone()).or_default();
        unbound.version = version;
        unbound.says_why = pod.scheduled.as_ref().is_some_and(|said| said.reason != "SchedulingGated");
    }

    pub fn forget(&mut self, pod: &Key) {
        self.unbound.remove(pod);
    }

    pub fn mark(&mut self, pod: Key) {
        let says_why = self.unbound.get(&pod).is_some_and(|unbound| unbound.says_why);
        self.backlog.mark(pod, if says_why { Urgency::Refresh } else { Urgency::First });
    }

    pub fn refused(&mut self, pod: Key, message: String) {
        if let Some(unbound) = self.unbound.get_mut(&pod) {
            unbound.refusal = Some(message.into());
            self.mark(pod);
        }
    }

    pub(super) fn next_due(&self, gives_way: bool) -> Option<Instant> {
        self.backlog.next_due(gives_way)
    }

    pub(super) fn write(&mut self, state: &mut State, diagnoses: &mut Diagnoses, allowance: Allowance) {
        let round = self.backlog.begin_round(allowance);
        while let Some((key, urgency)) = self.backlog.next(&round) {
            self.write_one(key, urgency, state, diagnoses);
        }
    }

    fn write_one(&mut self, key: Key, urgency: Urgency, state: &mut State, diagnoses: &mut Diagnoses) {
        let State { engine, catalog, .. } = state;
        let (Some(unbound), Some(pod), Some(view)) = (self.unbound.get(&key), catalog.pod(&key), engine.pod(&key))
        else {
            return;
        };
        let has_reason = matches!(view.state, PodState::Waiting(Some(_)));
        // A refused pod may be on its way to a node again by now.
        let is_placed = matches!(view.state, PodState::Placed(_));
        let wait = if is_placed { Some(Wait::NextCycle) } else { diagnoses.why(engine, &key) };
        let (reason, message) = match (wait, &unbound.refusal) {
            (Some(Wait::NextCycle), Some(refusal)) => ("SchedulerError", refusal.to_string()),
            // If another pod gets the room, this one's reason stays as it was, and the engine does not tell of it again.
            (Some(Wait::NextCycle), None) if has_reason => return self.backlog.mark(key, urgency),
            (None | Some(Wait::NextCycle), _) => return,
            (Some(wait), _) if wait.reason() == Reason::Gated => return,
            (Some(wait), _) if wait.reason().wants_nodes() => ("Unschedulable", wait.to_string()),
            (Some(wait), _) => (wait.reason().as_str(), wait.to_string()),
        };
        let mut condition = json!({"type": "PodScheduled", "status": "False", "reason": reason, "message": message});
        match &pod.scheduled {
            Some(said) if said.reason == reason && says_the_same(&said.message, &message) => return,
            Some(_) => {}
            None => condition["lastTransitionTime"] = format_time(clock::now()).into(),
        }
        // The version keeps this from landing on a pod that has been bound since.
        let patch = json!({"metadata": {"resourceVersion": unbound.version}, "status": {"conditions": [condition]}});
        let (context, subject) = (self.context.clone(), Subject::pod(&key, &pod.model.uid));
        let path = format!("{}/status", Resource::PODS.path(&key));
        self.backlog.write(key, urgency, async move |client| {
            client.write_unhurried(Verb::StrategicPatch, &path, &patch).await?;
            context.events.warning(subject, "FailedScheduling", &message);
            if reason != "SchedulerError" {
                context.metrics.unschedulable();
            }
            Ok(())
        });
    }
}
