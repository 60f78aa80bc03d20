use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use berth_engine::model::{Key, Name};
use berth_objects::{Kind, Owner};
use foldhash::HashMap;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use jiff::Timestamp;
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::api::{Client, Resource, Verb};
use crate::clock;

/// Past this many unsent events, the oldest are dropped.
const BACKLOG: usize = 200_000;
/// Enough that their answers come in batches.
const WRITERS: usize = 32;
/// How long each gives way to binds, so that together they take little from a burst and yet are never starved.
const LONGEST_YIELD: Duration = Duration::from_secs(4);
/// The API server's limit is 1,024 bytes for events of the newer kind. The same keeps these readable.
const LONGEST_MESSAGE: usize = 1024;
/// So that an event's name, with its suffix, stays within 253 bytes.
const LONGEST_STEM: usize = 200;

/// The object that an event is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Subject {
    api_version: &'static str,
    kind: &'static str,
    pub key: Key,
    pub uid: Name,
}

impl Subject {
    pub fn new(resource: &Resource, key: Key, uid: Name) -> Self {
        Self { api_version: resource.api_version, kind: resource.kind, key, uid }
    }

    pub fn pod(key: &Key, uid: &Name) -> Self {
        Self::new(&Resource::PODS, key.clone(), uid.clone())
    }

    /// `None` unless it is a Volcano Job or an operator's job.
    pub fn job(namespace: &str, owner: &Owner) -> Option<Self> {
        let (api_version, kind) = match (owner.kind, owner.operator) {
            (Some(kind @ Kind::VolcanoJob), _) => (kind.api_version(), kind.name()),
            (_, operator) => (operator?.api_version(), operator?.name()),
        };
        Some(Self { api_version, kind, key: Key::new(namespace, &owner.name), uid: owner.uid.clone() })
    }
}

/// Records Kubernetes events. They are written after the binds, and of two unsent ones with the same subject and
/// reason only the later. Cheap to clone.
#[derive(Clone, Default)]
pub(crate) struct Events(Arc<Shared>);

#[derive(Default)]
struct Shared {
    backlog: Mutex<Backlog>,
    recorded: Notify,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Topic {
    subject: Subject,
    reason: &'static str,
}

#[derive(Default)]
struct Backlog {
    /// Each with the tick from which it may be written.
    order: VecDeque<(Instant, Topic)>,
    notes: HashMap<Topic, Note>,
    being_written: usize,
}

struct Note {
    is_warning: bool,
    message: Box<str>,
    count: u32,
    at: Timestamp,
}

impl Events {
    pub fn normal(&self, subject: Subject, reason: &'static str, message: &str) {
        self.record(Topic { subject, reason }, false, message);
    }

    pub fn warning(&self, subject: Subject, reason: &'static str, message: &str) {
        self.record(Topic { subject, reason }, true, message);
    }

    fn record(&self, topic: Topic, is_warning: bool, message: &str) {
        let message = message[..message.floor_char_boundary(LONGEST_MESSAGE)].into();
        let mut backlog = self.backlog();
        let earlier = backlog.notes.get(&topic).map_or(0, |note| note.count);
        let note = Note { is_warning, message, count: earlier.saturating_add(1), at: Timestamp::now() };
        if backlog.notes.insert(topic.clone(), note).is_none() {
            backlog.order.push_back((clock::next_tick(Instant::now()), topic));
        }
        if backlog.order.len() > BACKLOG {
            backlog.pop();
        }
        self.0.recorded.notify_one();
    }

    /// How many have yet to reach the server.
    pub fn unsent(&self) -> usize {
        let backlog = self.backlog();
        backlog.order.len() + backlog.being_written
    }

    /// Writes events as they come, for ever. `instance` names this process in them.
    pub async fn write(&self, client: &Client, instance: &str) {
        let writer = async || {
            loop {
                let Some(due) = self.backlog().next_due() else {
                    self.0.recorded.notified().await;
                    continue;
                };
                clock::sleep_until(Some(due)).await;
                client.yield_to_binds(LONGEST_YIELD).await;
                let Some((topic, note)) = self.backlog().pop_if_due() else { continue };
                self.backlog().being_written += 1;
                let _written = Written(self);
                let namespace =
                    Some(topic.subject.key.namespace()).filter(|name| !name.is_empty()).unwrap_or("default");
                let (path, event) = (Resource::EVENTS.collection(namespace), event(&topic, &note, instance));
                if let Err(error) = client.write_with_retries(Verb::Create, &path, &event).await {
                    tracing::debug!(object = %topic.subject.key, reason = topic.reason, %error, "cannot record an event");
                }
            }
        };
        std::iter::repeat_with(writer).take(WRITERS).collect::<FuturesUnordered<_>>().next().await;
    }

    fn backlog(&self) -> MutexGuard<'_, Backlog> {
        self.0.backlog.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Counts an event as written even if the term ends halfway.
struct Written<'a>(&'a Events);

impl Drop for Written<'_> {
    fn drop(&mut self) {
        self.0.backlog().being_written -= 1;
    }
}

impl Backlog {
    fn next_due(&self) -> Option<Instant> {
        self.order.front().map(|(due, _)| *due)
    }

    fn pop_if_due(&mut self) -> Option<(Topic, Note)> {
        if self.next_due()? <= Instant::now() { self.pop() } else { None }
    }

    fn pop(&mut self) -> Option<(Topic, Note)> {
        let (_, topic) = self.order.pop_front()?;
        self.notes.remove_entry(&topic)
    }
}

fn event(Topic { subject, reason }: &Topic, note: &Note, instance: &str) -> Value {
    let Subject { api_version, kind, key, uid } = subject;
    // The name is fixed before the first attempt, so that a retry cannot record it twice.
    let stem = key.name()[..key.name().floor_char_boundary(LONGEST_STEM)].trim_end_matches(['.', '-']);
    let at = format!("{:.0}", note.at);
    json!({
        "metadata": {"name": format!("{stem}.{:x}", note.at.as_nanosecond())},
        "involvedObject": {
            "apiVersion": api_version, "kind": kind,
            "namespace": key.namespace(), "name": key.name(), "uid": uid,
        },
        "type": if note.is_warning { "Warning" } else { "Normal" },
        "reason": reason,
        "message": note.message,
        "count": note.count,
        "firstTimestamp": at,
        "lastTimestamp": at,
        "source": {"component": "berth"},
        "reportingComponent": "berth",
        "reportingInstance": instance,
    })
}
