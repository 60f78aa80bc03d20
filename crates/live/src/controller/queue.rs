//! Opens and closes Queues. Each step makes at most one change to a Queue, from the version that it saw.

use std::collections::BTreeMap;

use berth_engine::model::{Key, Name};
use berth_objects::job::{Command, ObjectMeta};
use foldhash::HashMap;
use serde::Deserialize;
use serde_json::json;

use super::{Tools, Work, command};
use crate::api::{ApiError, Resource, Verb};

const CLOSED_BY_PARENT: &str = "volcano.sh/closed-by-parent";

#[derive(Default)]
pub(super) struct Queues {
    queues: BTreeMap<Name, Queue>,
    /// The queue of each PodGroup.
    groups: HashMap<Key, Name>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Queue {
    name: Name,
    version: String,
    parent: Name,
    state: Name,
    closed_by_parent: bool,
}

#[derive(Debug, PartialEq)]
pub(super) enum Change {
    State(&'static str),
    ClosedByParent(bool),
}

pub(super) enum Effect {
    Change(Queue, Change),
    /// The Command is done, or is refused for this reason.
    Dismiss(Command, Option<String>),
    DismissIfOrphaned(Command),
}

/// Of a Queue and of a PodGroup.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    parent: Name,
    queue: Name,
    state: Name,
}

impl Queue {
    fn is_open(&self) -> bool {
        !matches!(self.state.as_str(), "Closed" | "Closing")
    }
}

impl Queues {
    pub fn observe_queue(&mut self, key: &Key, json: Option<&[u8]>, enqueue: &mut impl FnMut(Work)) {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Stored {
            metadata: ObjectMeta,
            spec: Fields,
            status: Fields,
        }
        let old = self.queues.remove(key.name());
        if let Some(Stored { metadata, spec, status }) = json.and_then(|json| serde_json::from_slice(json).ok()) {
            let closed_by_parent = metadata.annotation(CLOSED_BY_PARENT) == Some("true");
            let (name, version) = (Name::new(key.name()), metadata.resource_version);
            let queue =
                Queue { name: name.clone(), version, parent: spec.parent, state: status.state, closed_by_parent };
            // Most updates are the scheduler's writes of the amounts in use, and a step looks at every Queue.
            let is_same = old.is_some_and(|old| Queue { version: queue.version.clone(), ..old } == queue);
            self.queues.insert(name, queue);
            if is_same {
                return;
            }
        }
        enqueue(Work::Queues);
    }

    pub fn observe_group(&mut self, key: &Key, json: Option<&[u8]>, enqueue: &mut impl FnMut(Work)) {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Stored {
            spec: Fields,
        }
        let left = match json.and_then(|json| serde_json::from_slice(json).ok()) {
            Some(Stored { spec }) => self.groups.insert(key.clone(), spec.queue),
            None => self.groups.remove(key),
        };
        if left.and_then(|name| self.queues.get(&name)).is_some_and(|queue| queue.state == "Closing") {
            enqueue(Work::Queues);
        }
    }

    /// Commands wait until every Queue agrees with its parent.
    pub fn step(&self, command: Option<&Command>) -> Vec<Effect> {
        let changes =
            self.queues.values().filter_map(|queue| Some(Effect::Change(queue.clone(), self.follow_up(queue)?)));
        let changes: Vec<Effect> = changes.collect();
        if changes.is_empty() { command.map(|command| self.obey(command)).into_iter().collect() } else { changes }
    }

    /// The mark is set before a Queue closes and cleared after it opens, so stopping half way loses nothing.
    fn follow_up(&self, queue: &Queue) -> Option<Change> {
        match (self.has_closed_parent(queue), queue.is_open(), queue.closed_by_parent) {
            (true, true, false) => Some(Change::ClosedByParent(true)),
            (true, true, true) => Some(self.close(queue)),
            (false, false, true) => Some(Change::State("Open")),
            (false, true, true) => Some(Change::ClosedByParent(false)),
            _ => (queue.state == "Closing")
                .then(|| self.close(queue))
                .filter(|change| *change == Change::State("Closed")),
        }
    }

    fn obey(&self, command: &Command) -> Effect {
        let Some(queue) = self.queues.get(command.target.name.as_str()) else {
            return Effect::DismissIfOrphaned(command.clone());
        };
        let refuse = |why: String| Effect::Dismiss(command.clone(), Some(why));
        let change = match command.action.as_str() {
            "CloseQueue" if queue.name == "root" => return refuse("the root queue cannot be closed".into()),
            "CloseQueue" if queue.is_open() => self.close(queue),
            // It is now closed in its own right, and stays so when its parent opens.
            "CloseQueue" if queue.closed_by_parent => Change::ClosedByParent(false),
            "OpenQueue" if self.has_closed_parent(queue) => {
                return refuse(format!("its parent {} is closed", queue.parent));
            }
            "OpenQueue" if queue.state != "Open" => Change::State("Open"),
            "CloseQueue" | "OpenQueue" | "SyncQueue" => return Effect::Dismiss(command.clone(), None),
            other => return refuse(format!("{other} is not an action for a Queue")),
        };
        Effect::Change(queue.clone(), change)
    }

    fn close(&self, queue: &Queue) -> Change {
        Change::State(if self.groups.values().any(|name| *name == queue.name) { "Closing" } else { "Closed" })
    }

    fn has_closed_parent(&self, queue: &Queue) -> bool {
        queue.parent != queue.name && self.queues.get(&queue.parent).is_some_and(|parent| !parent.is_open())
    }
}

pub(super) async fn carry_out(tools: &Tools, effects: Vec<Effect>) -> Result<(), ApiError> {
    let path = |name: &str| Resource::QUEUES.path(&Key::new("", name));
    for effect in effects {
        match effect {
            Effect::Change(queue, Change::State(state)) => {
                let patch = json!({"metadata": {"resourceVersion": queue.version}, "status": {"state": state}});
                tools
                    .client
                    .write_unhurried(Verb::MergePatch, &format!("{}/status", path(&queue.name)), &patch)
                    .await?;
                tracing::info!(queue = %queue.name, "the queue is now {state}");
            }
            Effect::Change(queue, Change::ClosedByParent(mark)) => {
                let annotations = json!({CLOSED_BY_PARENT: mark.to_string()});
                let patch = json!({"metadata": {"resourceVersion": queue.version, "annotations": annotations}});
                tools.client.write_unhurried(Verb::MergePatch, &path(&queue.name), &patch).await?;
            }
            Effect::Dismiss(command, refusal) => command::dismiss(tools, &command, refusal.as_deref()).await?,
            Effect::DismissIfOrphaned(command) => {
                command::dismiss_if_orphaned(tools, &command, &path(&command.target.name)).await?
            }
        }
    }
    Ok(())
}
