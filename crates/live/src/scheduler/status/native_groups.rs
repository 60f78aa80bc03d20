//! The condition by which a PodGroup of Kubernetes' own says whether it has been scheduled.

use std::time::Duration;

use berth_engine::Engine;
use berth_engine::model::{GroupKey, GroupKind, Key, Name};
use berth_engine::report::{PodState, Wait};
use berth_objects::{Condition, Gang, Named, format_time};
use foldhash::HashMap;
use serde_json::json;
use tokio::time::Instant;

use super::backlog::{Allowance, Backlog, Urgency};
use super::diagnoses::Diagnoses;
use super::{says_the_same, wants_nodes};
use crate::api::{Resource, Verb};
use crate::scheduler::SchedulerContext;
use crate::{State, clock};

const DELAY: Duration = Duration::from_millis(100);
const WRITES_IN_FLIGHT: usize = 16;

pub(in crate::scheduler) struct NativeGroups {
    context: SchedulerContext,
    backlog: Backlog,
    /// Those that have yet to be scheduled. From then on the condition stays, as the record that the gang started.
    unscheduled: HashMap<Key, Stored>,
}

struct Stored {
    api_version: &'static str,
    version: Name,
    conditions: Vec<Condition>,
}

enum Verdict {
    Scheduled,
    Waits(Wait),
}

impl NativeGroups {
    pub(super) fn new(context: SchedulerContext) -> Self {
        Self {
            backlog: Backlog::new(context.client.clone(), DELAY, WRITES_IN_FLIGHT),
            context,
            unscheduled: HashMap::default(),
        }
    }

    pub(super) fn start(&mut self) {
        self.backlog.start();
        for (key, stored) in &self.unscheduled {
            self.backlog.mark(key.clone(), stored.urgency());
        }
    }

    pub fn observe(&mut self, Named { meta, value }: &Named<Gang>, api_version: &'static str, version: Name) {
        if value.was_scheduled() {
            return self.forget(&meta.key);
        }
        self.unscheduled
            .insert(meta.key.clone(), Stored { api_version, version, conditions: value.conditions.clone() });
        self.mark(meta.key.clone());
    }

    pub fn forget(&mut self, key: &Key) {
        self.unscheduled.remove(key);
    }

    pub(super) fn mark(&mut self, key: Key) {
        if let Some(stored) = self.unscheduled.get(&key) {
            self.backlog.mark(key, stored.urgency());
        }
    }

    pub(super) fn next_due(&self, gives_way: bool) -> Option<Instant> {
        self.backlog.next_due(gives_way)
    }

    pub(super) fn write(&mut self, state: &mut State, diagnoses: &mut Diagnoses, allowance: Allowance) {
        let round = self.backlog.begin_round(allowance);
        while let Some((key, urgency)) = self.backlog.next(&round) {
            self.write_one(key, urgency, &mut state.engine, diagnoses);
        }
    }

    fn write_one(&mut self, key: Key, urgency: Urgency, engine: &mut Engine, diagnoses: &mut Diagnoses) {
        let group = GroupKey { key: key.clone(), kind: GroupKind::NativePodGroup };
        let Some(stored) = self.unscheduled.get(&key) else { return };
        let Some(verdict) = verdict(engine, diagnoses, &group, stored) else { return };
        let Some(conditions) = stored.conditions_with(&verdict) else { return };
        let started =
            engine.group(&group).and_then(|view| view.declared).filter(|_| matches!(verdict, Verdict::Scheduled));
        let waited = started.map(|group| group.created.until(clock::now()));

        let patch = json!({"metadata": {"resourceVersion": stored.version}, "status": {"conditions": conditions}});
        let path = format!("{}/status", Resource::NATIVE_POD_GROUPS.in_version(stored.api_version).path(&key));
        let metrics = self.context.metrics.clone();
        self.backlog.write(key, urgency, async move |client| {
            client.write_unhurried(Verb::MergePatch, &path, &patch).await?;
            if let Some(waited) = waited {
                metrics.group_started(waited);
            }
            Ok(())
        });
    }
}

impl Stored {
    fn urgency(&self) -> Urgency {
        if self.conditions.is_empty() { Urgency::First } else { Urgency::Refresh }
    }

    fn asks_for_nodes(&self) -> bool {
        let name = Gang::scheduled_condition(self.api_version);
        self.conditions.iter().any(|condition| condition.r#type == name && condition.reason == "Unschedulable")
    }

    /// `None` if they say so already.
    fn conditions_with(&self, verdict: &Verdict) -> Option<Vec<Condition>> {
        let (status, reason, message) = match verdict {
            Verdict::Scheduled => ("True", "Scheduled", "the group has its minimum of pods".to_owned()),
            Verdict::Waits(wait) if wait.reason().wants_nodes() => ("False", "Unschedulable", wait.to_string()),
            Verdict::Waits(wait) => ("False", wait.reason().as_str(), wait.to_string()),
        };
        let name = Gang::scheduled_condition(self.api_version);
        let old = self.conditions.iter().find(|old| old.r#type == name && old.status == status);
        if old.is_some_and(|old| old.reason == reason && says_the_same(&old.message, &message)) {
            return None;
        }
        let mut conditions = self.conditions.clone();
        conditions.retain(|condition| condition.r#type != name);
        conditions.push(Condition {
            r#type: name.into(),
            status: status.into(),
            reason: reason.into(),
            message: message.into(),
            last_transition_time: match old {
                Some(old) => old.last_transition_time.clone(),
                None => format_time(clock::now()).into(),
            },
            ..Condition::default()
        });
        Some(conditions)
    }
}

/// `None` for a group that is not Berth's, and while there is nothing new and certain to say.
fn verdict(engine: &mut Engine, diagnoses: &mut Diagnoses, group: &GroupKey, stored: &Stored) -> Option<Verdict> {
    let view = engine.group(group)?;
    let min_pods = view.declared?.min_pods as usize;
    // Only what the cluster shows counts, so that a gang is not taken for started after a crash halfway through.
    if engine.members(group).filter(|member| member.pod.node.is_some()).count() >= min_pods {
        return Some(Verdict::Scheduled);
    }
    if view.ready {
        return None;
    }
    let waiting = engine.members(group).filter(|it| matches!(it.state, PodState::Waiting(_) | PodState::Nominated(_)));
    let first_waiting = waiting.map(|member| &member.pod.key).min()?.clone();
    if stored.asks_for_nodes() && wants_nodes(engine, &first_waiting) {
        return None;
    }
    match diagnoses.why(engine, &first_waiting)? {
        Wait::NextCycle => None,
        wait => Some(Verdict::Waits(wait)),
    }
}
