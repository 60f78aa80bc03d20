use std::time::Duration;

use berth_engine::model::{CPU, DEFAULT_QUEUE, Key, MEMORY, Name, ROOT_QUEUE, Resources};
use berth_objects::config::Dialect;
use berth_objects::{Named, Queue, ResourceList};
use foldhash::HashMap;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::backlog::{Allowance, Backlog, Urgency};
use crate::api::{Client, Resource, Verb};
use crate::scheduler::SchedulerContext;
use crate::{State, clock};

const DELAY: Duration = Duration::from_millis(400);
const WRITES_IN_FLIGHT: usize = 8;
/// Every pod that starts or ends changes what a queue uses. So a look at the queues is followed by a rest, which grows
/// with what that look has cost: however many they are, they take about the same part of the CPU and of the server.
const SHORTEST_REST: Duration = Duration::from_secs(1);
const LONGEST_REST: Duration = Duration::from_secs(30);
const REST_FOR_A_QUEUE: Duration = Duration::from_millis(5);
const REST_FOR_A_WRITE: Duration = Duration::from_millis(200);

/// What Volcano's Queues show as allocated, the state of new ones, and the two that always exist.
pub(in crate::scheduler) struct Queues {
    backlog: Backlog,
    stored: HashMap<Name, Stored>,
    /// What each queue used at the last look.
    used: HashMap<Name, Resources>,
    may_have_changed: bool,
    rests_until: Instant,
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
    pub(super) fn new(context: SchedulerContext) -> Self {
        Self {
            replaces_volcano: context.settings.scheduler_names.iter().any(|name| name == "volcano"),
            backlog: Backlog::new(context.client, DELAY, WRITES_IN_FLIGHT),
            stored: HashMap::default(),
            used: HashMap::default(),
            may_have_changed: false,
            rests_until: Instant::now(),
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
            self.backlog.mark(Key::new("", name), Urgency::First);
        }
    }

    pub fn observe(&mut self, Named { meta, value }: &Named<Queue>, version: Name) {
        let (has_state, allocated) = (!value.status.state.is_empty(), value.status.allocated.0.clone());
        let is_new = self.stored.insert(meta.key.name().into(), Stored { version, has_state, allocated }).is_none();
        if is_new || !has_state {
            self.backlog.mark(meta.key.clone(), Urgency::First);
        } else if self.replaces_volcano {
            self.backlog.mark(meta.key.clone(), Urgency::Refresh);
        }
    }

    pub fn forget(&mut self, key: &Key) {
        self.stored.remove(key.name());
        self.backlog.mark(key.clone(), Urgency::First);
    }

    /// Any queue's use may have changed.
    pub fn mark(&mut self) {
        self.may_have_changed = true;
    }

    fn next_look(&self) -> Option<Instant> {
        (self.may_have_changed && !self.stored.is_empty()).then_some(self.rests_until)
    }

    pub(super) fn next_due(&self, gives_way: bool) -> Option<Instant> {
        self.backlog.next_due(gives_way).into_iter().chain(self.next_look()).min()
    }

    pub(super) fn write(&mut self, state: &State, allowance: Allowance) {
        if self.next_look().is_some_and(|due| due <= Instant::now()) {
            self.look_at_all(state);
        }
        let round = self.backlog.begin_round(allowance);
        while let Some((key, urgency)) = self.backlog.next(&round) {
            match key.name() {
                name if self.stored.contains_key(name) => self.write_one(key, urgency),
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
        let mut rest = Duration::ZERO;
        for (name, amounts) in &used {
            rest += REST_FOR_A_QUEUE;
            let Some(stored) = self.stored.get(name).filter(|_| self.used.get(name) != Some(amounts)) else { continue };
            self.backlog.mark(Key::new("", name), Urgency::Refresh);
            if *amounts != without_zeros(&stored.allocated) {
                rest += REST_FOR_A_WRITE;
            }
        }
        self.used = used;
        self.may_have_changed = false;
        self.rests_until = clock::next_tick(Instant::now() + rest.clamp(SHORTEST_REST, LONGEST_REST));
    }

    fn write_one(&mut self, key: Key, urgency: Urgency) {
        let Some(stored) = self.stored.get(key.name()) else { return };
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
            return;
        }
        let patch = json!({"metadata": {"resourceVersion": stored.version}, "status": status});
        let path = format!("{}/status", Resource::QUEUES.path(&key));
        let write = async move |client: Client| client.write_unhurried(Verb::MergePatch, &path, &patch).await.map(drop);
        self.backlog.write(key, urgency, write);
    }

    fn create(&mut self, key: Key) {
        let spec = match key.name() {
            ROOT_QUEUE => json!({"weight": 1, "reclaimable": false}),
            _ => json!({"weight": 1, "reclaimable": true, "parent": ROOT_QUEUE}),
        };
        let Resource { api_version, kind, .. } = Resource::QUEUES;
        let queue = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": key.name()}, "spec": spec});
        self.backlog.write(key, Urgency::First, async move |client| {
            let path = Resource::QUEUES.collection("");
            // To the watch, no definition and no Queues look alike. Not found, here, is the end of it.
            client.get(&format!("{path}?limit=1")).await?;
            client.write_unhurried(Verb::Create, &path, &queue).await.map(drop)
        });
    }
}
