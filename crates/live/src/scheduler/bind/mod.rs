//! Carries bindings from the engine to the API server.
//!
//! ```text
//! accept ─> claims ─> volumes ─> queue ─> cards ─> request ─> bound, or left to the watch
//!              └─────────┴─────────┴─> recalled       └─> refused: the room is given back, and the pod backs off
//! ```
//!
//! The engine decides much faster than the server binds, so a turn may queue for a while. Until its first binding is
//! sent it can be recalled whole, and is if the cluster changes under it.

mod cards;
mod claims;
mod priority;
mod queue;
mod request;
mod volumes;

use std::time::Duration;

use berth_engine::Engine;
use berth_engine::model::{Change, GroupKey, Key, Name, Node, Reference, StorageChange};
use berth_engine::report::{Binding, Eviction, Plan, PodState};
use foldhash::{HashMap, HashSet};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use self::cards::Agents;
use self::claims::Claims;
use self::priority::Priorities;
use self::queue::BindQueue;
use self::request::Verdict;
use self::volumes::Volumes;
use super::SchedulerContext;
use crate::api::Urgent;
use crate::clock;
use crate::metrics::BindResult;

const LONGEST_BACKOFF: Duration = Duration::from_secs(32);

/// Bindings that stand or fall together.
struct Turn {
    bindings: Vec<Binding>,
    group: Option<GroupKey>,
    priority: i32,
}

impl Turn {
    /// The gang whose minimum this is. Its later turns were decided on the strength of this one.
    fn gang(&self) -> Option<&GroupKey> {
        self.group.as_ref().filter(|_| self.bindings.len() > 1)
    }
}

pub(super) struct Binder {
    context: SchedulerContext,
    pub claims: Claims,
    volumes: Volumes,
    pub agents: Agents,
    /// Turns whose gang's minimum still waits for devices or volumes.
    behind_minimum: Vec<Turn>,
    queue: BindQueue,
    /// Each ends with its pod, unless that was refused.
    requests: JoinSet<Option<Key>>,
    /// A refusal comes apart, since it alone must wake the scheduler.
    refusal_sender: mpsc::UnboundedSender<(Binding, String)>,
    refusal_receiver: mpsc::UnboundedReceiver<(Binding, String)>,
    refused: Vec<(Binding, String)>,
    urgent: Option<Urgent>,
    disturbance: Disturbance,
    /// How often in a row each pod has been refused.
    refusals: HashMap<Key, u32>,
}

/// What has happened since the last cycle that may undo an unsent turn.
#[derive(Default)]
struct Disturbance {
    changed_nodes: HashSet<Name>,
    /// Nodes that a pod has arrived on from elsewhere.
    joined_nodes: HashSet<Name>,
    lost_pods: HashSet<Key>,
}

impl Binder {
    pub fn new(context: SchedulerContext) -> Self {
        let (refusal_sender, refusal_receiver) = mpsc::unbounded_channel();
        Self {
            claims: Claims::new(context.clone()),
            agents: Agents::default(),
            volumes: Volumes::new(context.clone()),
            context,
            behind_minimum: Vec::new(),
            queue: BindQueue::default(),
            requests: JoinSet::new(),
            refusal_sender,
            refusal_receiver,
            refused: Vec::new(),
            urgent: None,
            disturbance: Disturbance::default(),
            refusals: HashMap::default(),
        }
    }

    /// No turn is partly sent.
    pub fn is_idle(&self) -> bool {
        !self.queue.is_partway_through_a_turn()
            && self.requests.is_empty()
            && self.claims.is_idle()
            && self.agents.is_idle()
    }

    /// As many requests are in flight as may be.
    pub fn is_saturated(&self) -> bool {
        self.requests.len() >= self.context.settings.binds_in_flight
    }

    /// Waits until [`Self::settle`] or [`Self::send`] has something to do.
    pub async fn progress(&mut self, is_stopping: bool) {
        let awaits_answers = is_stopping || self.is_saturated();
        tokio::select! {
            Some(Ok(settled)) = self.requests.join_next(), if awaits_answers => self.forget_refusals(settled),
            Some(refusal) = self.refusal_receiver.recv() => self.refused.push(refusal),
            () = self.claims.progress() => {}
            () = self.volumes.progress() => {}
            () = clock::sleep_until(self.agents.next_deadline()) => self.refused.extend(self.agents.take_overdue()),
        }
    }

    fn forget_refusals(&mut self, settled: Option<Key>) {
        if let Some(pod) = settled {
            self.refusals.remove(&pod);
        }
    }

    /// Takes the bindings of a cycle, plan by plan.
    pub fn accept(&mut self, plans: Vec<Plan>, engine: &mut Engine) {
        let mut priorities = Priorities::default();
        let turn_of = |Plan { binds: bindings, .. }| {
            let group = bindings.first().and_then(|first| engine.pod(&first.pod)?.group.cloned());
            Turn { priority: priorities.of(&bindings, engine), bindings, group }
        };
        for turn in plans.into_iter().map(turn_of).collect::<Vec<_>>() {
            if turn.bindings.iter().any(|binding| !binding.claims.is_empty()) {
                self.claims.prepare(turn, engine);
            } else if let Some(turn) = self.prepare_volumes(turn) {
                self.enqueue(turn, engine);
            }
        }
        self.claims.sweep(engine);
    }

    /// Gives back a turn that needs none.
    fn prepare_volumes(&mut self, turn: Turn) -> Option<Turn> {
        if turn.bindings.iter().all(|binding| binding.volumes.is_empty()) {
            return Some(turn);
        }
        self.volumes.prepare(turn);
        None
    }

    fn enqueue(&mut self, turn: Turn, engine: &Engine) {
        if turn.group.as_ref().is_some_and(|group| self.claims.holds_up(group) || self.volumes.holds_up(group)) {
            self.behind_minimum.push(turn);
        } else {
            self.queue.push(turn, engine);
        }
    }

    /// With the pods that its node's vGPU agent must first be made to pass over.
    fn next_to_send(&mut self, may_begin_turns: bool, engine: &Engine) -> Option<(Binding, Vec<Reference>)> {
        let is_wanted = |binding: &Binding| {
            engine.pod(&binding.pod).is_some_and(|view| {
                view.pod.uid == binding.uid && view.pod.node.is_none() && view.pod.deleted_by.is_none()
            })
        };
        loop {
            if let Some(next) = self.agents.next(is_wanted) {
                return Some(next);
            }
            match self.queue.pop(may_begin_turns)? {
                binding if cards::needs_agent(&binding) => self.agents.line_up(binding),
                binding => return Some((binding, Vec::new())),
            }
        }
    }

    /// Keeps the requests in flight at their limit. A turn that has begun is always finished.
    pub fn send(&mut self, may_begin_turns: bool, engine: &Engine) {
        if may_begin_turns {
            self.claims.start_jobs();
        }
        while !self.is_saturated()
            && let Some((binding, misleading)) = self.next_to_send(may_begin_turns, engine)
        {
            let created = engine.pod(&binding.pod).map(|view| view.pod.created);
            let (context, refusals) = (self.context.clone(), self.refusal_sender.clone());
            self.requests.spawn(async move {
                let verdict = match cards::retire(&context.client, &misleading).await {
                    Ok(()) => request::bind(&context, &binding, created).await,
                    Err(message) => Verdict::Refused(message),
                };
                match verdict {
                    Verdict::Settled => Some(binding.pod),
                    Verdict::Refused(message) => {
                        let _ = refusals.send((binding, message));
                        None
                    }
                }
            });
        }
        if !self.is_saturated() {
            self.urgent = None;
        } else if self.urgent.is_none() {
            self.urgent = Some(self.context.client.urgent());
        }
    }

    /// Sees a change just before the engine does.
    pub fn observe(&mut self, change: &Change, engine: &Engine) {
        match change {
            Change::RemovePod(key) => drop(self.refusals.remove(key)),
            Change::Storage(storage) if let StorageChange::Pvc(key, claim) = &**storage => {
                self.volumes.observe(key, claim.as_ref());
            }
            _ => {}
        }
        if self.unsent().next().is_none() && self.agents.is_idle() {
            return;
        }
        let Disturbance { changed_nodes, joined_nodes, lost_pods } = &mut self.disturbance;
        let assumed_on = |key| match engine.pod(key) {
            Some(view) if let (None, PodState::Placed(node)) = (&view.pod.node, view.state) => {
                Some((node, &view.pod.uid))
            }
            _ => None,
        };
        match change {
            Change::RemoveNode(name) => drop(changed_nodes.insert(name.clone())),
            Change::Node(node) if engine.node(&node.name).is_some_and(|old| !admits_the_same(old.node, node)) => {
                changed_nodes.insert(node.name.clone());
            }
            Change::RemovePod(key) if assumed_on(key).is_some() => drop(lost_pods.insert(key.clone())),
            Change::Pod(pod) => {
                let assumed = assumed_on(&pod.key);
                if assumed.is_some_and(|(_, uid)| *uid != pod.uid || pod.deleted_by.is_some()) {
                    lost_pods.insert(pod.key.clone());
                }
                if let Some(node) = &pod.node
                    && assumed.is_none_or(|(ours, _)| ours != node)
                    && engine.pod(&pod.key).is_none_or(|old| old.pod.node != pod.node || old.pod.request != pod.request)
                {
                    joined_nodes.insert(node.clone());
                }
            }
            _ => {}
        }
    }

    /// Tells the engine of the binds that will not happen. Returns the pods that were refused, each with the reason.
    pub fn settle(&mut self, engine: &mut Engine) -> Vec<(Key, String)> {
        while let Some(Ok(settled)) = self.requests.try_join_next() {
            self.forget_refusals(settled);
        }
        let mut refused = std::mem::take(&mut self.refused);
        refused.extend(std::iter::from_fn(|| self.refusal_receiver.try_recv().ok()));
        // One time for all, so that the pods of a gang that were refused together are tried again together.
        let now = clock::now();
        for (Binding { pod, node, .. }, _) in &refused {
            self.agents.forget_unbound(pod, engine);
            engine.apply(Change::NodeRefused { pod: pod.clone(), node: node.clone(), at: now });
        }
        self.settle_preparations(engine, &mut refused);
        self.recall_disturbed(engine);
        let mut messages = Vec::new();
        for (Binding { pod, uid, .. }, message) in refused {
            if engine.pod(&pod).is_none_or(|view| view.pod.uid != uid) {
                continue;
            }
            let refusals = self.refusals.entry(pod.clone()).or_default();
            let pause = Duration::from_secs(1 << (*refusals).min(8)).min(LONGEST_BACKOFF);
            *refusals = refusals.saturating_add(1);
            tracing::warn!(%pod, retry_in = ?pause, "{message}");
            self.context.metrics.bind(BindResult::Refused);
            engine.apply(Change::BindFailed { pod: pod.clone(), uid, retry_at: now + pause });
            messages.push((pod, message));
        }
        messages
    }

    fn settle_preparations(&mut self, engine: &mut Engine, refused: &mut Vec<(Binding, String)>) {
        let mut finished = self.volumes.finished();
        for (turn, outcome) in self.claims.finished(engine) {
            let turn = if outcome.is_ok() { self.prepare_volumes(turn) } else { Some(turn) };
            finished.extend(turn.map(|turn| (turn, outcome)));
        }
        if finished.is_empty() {
            return;
        }
        let (mut failed_gangs, mut ready) = (HashSet::default(), Vec::new());
        for (turn, outcome) in finished {
            match outcome {
                Ok(()) if volumes::still_fits(&turn, engine) => ready.push(turn),
                Ok(()) => {
                    failed_gangs.extend(turn.gang().cloned());
                    self.give_back(turn, engine);
                }
                Err(message) => {
                    failed_gangs.extend(turn.gang().cloned());
                    refused.extend(turn.bindings.into_iter().map(|binding| (binding, message.clone())));
                }
            }
        }
        // A gang's minimum goes before its other pods.
        ready.sort_by_key(|turn| turn.gang().is_none());
        for turn in ready.into_iter().chain(std::mem::take(&mut self.behind_minimum)) {
            self.enqueue(turn, engine);
        }
        if !failed_gangs.is_empty() {
            self.recall(engine, |turn| turn.group.as_ref().is_some_and(|group| failed_gangs.contains(group)));
        }
    }

    fn recall_disturbed(&mut self, engine: &mut Engine) {
        let Disturbance { changed_nodes: mut nodes, joined_nodes, lost_pods } = std::mem::take(&mut self.disturbance);
        nodes.extend(joined_nodes.into_iter().filter(|name| {
            engine.node(name).is_some_and(|view| {
                view.used.iter().any(|(resource, used)| used > view.allocatable.get(resource).unwrap_or(0))
            })
        }));
        for node in &nodes {
            let bindings = self.agents.take_line(node).into();
            self.give_back(Turn { bindings, group: None, priority: 0 }, engine);
        }
        if !(nodes.is_empty() && lost_pods.is_empty()) {
            let is_hit = |binding: &Binding| nodes.contains(&binding.node) || lost_pods.contains(&binding.pod);
            self.recall(engine, |turn| turn.bindings.iter().any(is_hit));
        }
    }

    /// A victim that is not bound yet need not be deleted: it is enough not to bind it.
    pub fn spare_unsent_victims(&mut self, plans: &mut [Plan], engine: &mut Engine) {
        if plans.iter().all(|plan| plan.evictions.is_empty()) {
            return;
        }
        let unsent: HashSet<&Key> = self.unsent().flat_map(|turn| &turn.bindings).map(|binding| &binding.pod).collect();
        let mut spared = HashSet::default();
        for plan in plans {
            for Eviction { pod, uid, .. } in plan.evictions.extract_if(.., |eviction| unsent.contains(&eviction.pod)) {
                spared.insert(pod.clone());
                engine.apply(Change::EvictionFailed { pod, uid });
            }
        }
        self.recall(engine, |turn| turn.bindings.iter().any(|binding| spared.contains(&binding.pod)));
    }

    fn unsent(&self) -> impl Iterator<Item = &Turn> {
        self.queue.turns().chain(&self.behind_minimum).chain(self.claims.turns()).chain(self.volumes.turns())
    }

    /// Has these unsent turns decided again, and with a gang's minimum the rest of the gang.
    fn recall(&mut self, engine: &mut Engine, is_hit: impl Fn(&Turn) -> bool) {
        let gangs: HashSet<GroupKey> =
            self.unsent().filter(|turn| is_hit(turn)).filter_map(Turn::gang).cloned().collect();
        let should_recall =
            |turn: &Turn| is_hit(turn) || turn.group.as_ref().is_some_and(|group| gangs.contains(group));
        let mut recalled = self.queue.recall(should_recall);
        recalled.extend(self.behind_minimum.extract_if(.., |turn| should_recall(turn)));
        recalled.extend(self.claims.abandon(should_recall));
        recalled.extend(self.volumes.abandon(should_recall));
        for turn in recalled {
            self.give_back(turn, engine);
        }
    }

    fn give_back(&self, turn: Turn, engine: &mut Engine) {
        for Binding { pod, uid, .. } in turn.bindings {
            self.context.metrics.bind(BindResult::Recalled);
            engine.apply(Change::BindFailed { pod, uid, retry_at: clock::now() });
        }
    }
}

/// Images come and go all the time, and only bear on scores.
fn admits_the_same(old: &Node, new: &Node) -> bool {
    (&old.labels, &old.taints, old.cordoned, &old.features, &old.allocatable, &old.cards)
        == (&new.labels, &new.taints, new.cordoned, &new.features, &new.allocatable, &new.cards)
}
