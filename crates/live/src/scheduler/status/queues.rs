use std::time::Duration;

use berth_engine::model::{CPU, DEFAULT_QUEUE, Key, MEMORY, Name, ROOT_QUEUE, Resources};
use berth_objects::config::Dialect;
use berth_objects::{Named, Queue, ResourceList};
use foldhash::HashMap;
use serde_json::{Value, json};

use super::backlog::Backlog;
use crate::State;
use crate::api::{Resource, Verb};
use crate::scheduler::Outside;

const DELAY: Duration = Duration::from_millis(500);

/// What Volcano's Queues show as allocated, the state of new ones, and the two that always exist.
pub(in crate::scheduler) struct Queues {
    /// The empty key stands for a look at all of them.
    backlog: Backlog,
    stored: HashMap<Name, Stored>,
    /// What each queue used at the last such look.
    used: HashMap<Name, Resources>,
    /// Otherwise Volcano may be running too. It has its own idea of `allocated`, and the two must not take turns.
    replaces_volcano: bool,
}

struct Stored {
    version: Name,
    has_state: bool,
    allocated: Resources,
}

fn without_zeros(amounts: &Resources) -> Resources {
    amounts.iter().filter(|&(_, amount)| amount != 0).collect()
}

impl Queues {
    pub(super) fn new(outside: Outside) -> Self {
        Self {
            replaces_volcano: outside.settings.scheduler_names.iter().any(|name| name == "volcano"),
            backlog: Backlog::new(outside.client, DELAY),
            stored: HashMap::default(),
            used: HashMap::default(),
        }
    }

    pub(super) fn start(&mut self) {
        self.backlog.start();
        self.mark();
        self.listed();
    }

    /// The definition may just have been installed.
    pub fn listed(&mut self) {
        for name in self.stored.keys().map(Name::as_str).chain([ROOT_QUEUE, DEFAULT_QUEUE]) {
            self.backlog.mark(Key::new("", name));
        }
    }

    pub fn observe(&mut self, Named { meta, value }: &Named<Queue>, version: Name) {
        let (has_state, allocated) = (!value.status.state.is_empty(), value.status.allocated.0.clone());
        let is_new = self.stored.insert(meta.key.name().into(), Stored { version, has_state, allocated }).is_none();
        if is_new || !has_state || self.replaces_volcano {
            self.backlog.mark(meta.key.clone());
        }
    }

    pub fn forget(&mut self, key: &Key) {
        self.stored.remove(key.name());
        self.backlog.mark(key.clone());
    }

    /// Any queue's use may have changed.
    pub fn mark(&mut self) {
        if !self.stored.is_empty() {
            self.backlog.mark(Key::default());
        }
    }

    pub(super) async fn progress(&mut self) {
        self.backlog.progress().await;
    }

    pub(super) fn write(&mut self, state: &State) {
        let mut is_fresh = false;
        while let Some(key) = self.backlog.next() {
            if !std::mem::replace(&mut is_fresh, true) {
                self.look_at_all(state);
            }
            match key.name() {
                name if self.stored.contains_key(name) => drop(self.write_one(key)),
                ROOT_QUEUE | DEFAULT_QUEUE => self.create(key),
                _ => {}
            }
        }
    }

    fn look_at_all(&mut self, state: &State) {
        let is_in_force = state.catalog.dialect() == Dialect::Volcano;
        let views = if is_in_force { state.engine.queues() } else { Vec::new() };
        let used: HashMap<_, _> =
            views.iter().map(|view| (view.queue.name.clone(), without_zeros(&view.used))).collect();
        for name in used.keys().filter(|&name| self.stored.contains_key(name) && self.used.get(name) != used.get(name))
        {
            self.backlog.mark(Key::new("", name));
        }
        self.used = used;
    }

    fn write_one(&mut self, key: Key) -> Option<()> {
        let stored = self.stored.get(key.name())?;
        let mut status = serde_json::Map::new();
        if !stored.has_state {
            status.insert("state".into(), "Open".into());
        }
        if let Some(used) = self.used.get(key.name()).filter(|&used| *used != without_zeros(&stored.allocated)) {
            let mut shown: Resources = [(CPU, 0), (MEMORY, 0)].into_iter().collect();
            shown.add(used, 1);
            let mut allocated = json!(ResourceList(shown.clone()));
            for (resource, _) in stored.allocated.iter().filter(|(resource, _)| shown.get(resource).is_none()) {
                allocated[resource.as_str()] = Value::Null;
            }
            status.insert("allocated".into(), allocated);
        }
        if status.is_empty() {
            return None;
        }
        let patch = json!({"metadata": {"resourceVersion": stored.version}, "status": status});
        let path = format!("{}/status", Resource::QUEUES.path(&key));
        self.backlog
            .write(key, async move |client| client.write_unhurried(Verb::MergePatch, &path, &patch).await.map(drop));
        Some(())
    }

    fn create(&mut self, key: Key) {
        let spec = match key.name() {
            ROOT_QUEUE => json!({"weight": 1, "reclaimable": false}),
            _ => json!({"weight": 1, "reclaimable": true, "parent": ROOT_QUEUE}),
        };
        let Resource { api_version, kind, .. } = Resource::QUEUES;
        let queue = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": key.name()}, "spec": spec});
        self.backlog.write(key, async move |client| {
            let path = Resource::QUEUES.collection("");
            // To the watch, no definition and no Queues look alike. Not found, here, is the end of it.
            client.get(&format!("{path}?limit=1")).await?;
            client.write_unhurried(Verb::Create, &path, &queue).await.map(drop)
        });
    }
}
