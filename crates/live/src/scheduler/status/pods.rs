use std::time::Duration;

use berth_engine::model::{Key, Name, Pod};
use berth_engine::report::{PodState, Reason, Wait};
use berth_objects::format_time;
use foldhash::HashMap;
use serde_json::json;

use super::backlog::Backlog;
use super::says_the_same;
use crate::api::{Resource, Verb};
use crate::events::Subject;
use crate::scheduler::Outside;
use crate::{State, clock};

/// Long enough for the rest of a gang to be created, so that its first pods are not marked for nothing.
const DELAY: Duration = Duration::from_millis(500);

/// The `PodScheduled` condition and the `FailedScheduling` event of the pods that wait.
pub(in crate::scheduler) struct Pods {
    outside: Outside,
    backlog: Backlog,
    /// Berth's own pods that have no node, by the watch.
    unbound: HashMap<Key, Unbound>,
}

#[derive(Default)]
struct Unbound {
    version: Name,
    /// Why its last bind failed.
    refusal: Option<Box<str>>,
}

impl Pods {
    pub(super) fn new(outside: Outside) -> Self {
        Self { backlog: Backlog::new(outside.client.clone(), DELAY), outside, unbound: HashMap::default() }
    }

    pub(super) fn start(&mut self) {
        self.backlog.start();
    }

    pub fn observe(&mut self, pod: &Pod, version: Name) {
        match pod.node {
            None => self.unbound.entry(pod.key.clone()).or_default().version = version,
            Some(_) => self.forget(&pod.key),
        }
    }

    pub fn forget(&mut self, pod: &Key) {
        self.unbound.remove(pod);
    }

    pub fn mark(&mut self, pod: Key) {
        self.backlog.mark(pod);
    }

    pub fn refused(&mut self, pod: Key, message: String) {
        if let Some(unbound) = self.unbound.get_mut(&pod) {
            unbound.refusal = Some(message.into());
            self.mark(pod);
        }
    }

    pub(super) async fn progress(&mut self) {
        self.backlog.progress().await;
    }

    pub(super) fn write(&mut self, state: &mut State) {
        while let Some(key) = self.backlog.next() {
            self.write_one(key, state);
        }
    }

    fn write_one(&mut self, key: Key, State { engine, catalog, .. }: &mut State) -> Option<()> {
        let (unbound, pod) = (self.unbound.get(&key)?, catalog.pod(&key)?);
        // A refused pod may be on its way to a node again by now.
        let is_placed = matches!(engine.pod(&key)?.state, PodState::Placed(_));
        let (reason, message) = match if is_placed { Wait::NextCycle } else { engine.why(&key)? } {
            Wait::NextCycle => ("SchedulerError", unbound.refusal.as_deref()?.to_owned()),
            wait if wait.reason() == Reason::Gated => return None,
            wait if wait.reason().wants_nodes() => ("Unschedulable", wait.to_string()),
            wait => (wait.reason().as_str(), wait.to_string()),
        };
        let mut condition = json!({"type": "PodScheduled", "status": "False", "reason": reason, "message": message});
        match &pod.scheduled {
            Some(said) if said.reason == reason && says_the_same(&said.message, &message) => return None,
            Some(_) => {}
            None => condition["lastTransitionTime"] = format_time(clock::now()).into(),
        }
        // The version keeps this from landing on a pod that has been bound since.
        let patch = json!({"metadata": {"resourceVersion": unbound.version}, "status": {"conditions": [condition]}});
        let (outside, subject) = (self.outside.clone(), Subject::pod(&key, &pod.model.uid));
        let path = format!("{}/status", Resource::PODS.path(&key));
        self.backlog.write(key, async move |client| {
            client.write_unhurried(Verb::StrategicPatch, &path, &patch).await?;
            outside.events.warning(subject, "FailedScheduling", &message);
            if reason != "SchedulerError" {
                outside.metrics.unschedulable();
            }
            Ok(())
        });
        Some(())
    }
}
