//! Device claims, which are allocated and reserved before any pod of their turn is bound.
//!
//! The API server does not notice a device given twice, so three rules keep that from happening:
//!
//! - A claim has one job at a time, and each write names the version that it was worked out from.
//! - The engine counts an allocation from the decision until the watch has caught up with the claim's last job.
//! - Nothing is undone in a hurry. A sweep releases every claim that is reserved for a pod that waits, which covers a
//!   refused bind, a recalled turn and the crash of an earlier leader alike.

mod allocation;
mod document;
mod extended;
mod writes;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use berth_engine::Engine;
use berth_engine::model::devices::{Allocated, DeviceChange, ResourceClaim};
use berth_engine::model::{Change, GroupKey, Key, Name, Reference};
use berth_engine::report::PodState;
use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use tokio::task::JoinSet;
use tokio::time::Instant;

use self::document::{Document, Readiness};
use self::writes::{Job, Reservation, Writer};
use super::Turn;
use crate::api::Item;
use crate::clock;
use crate::scheduler::SchedulerContext;

const SWEEP_INTERVAL: Duration = Duration::from_secs(1);
/// As in kube-scheduler.
const BINDING_CONDITIONS_TIMEOUT: Duration = Duration::from_mins(10);
/// A watch that lists afresh never shows a claim that came and went meanwhile.
const LONGEST_WAIT_FOR_THE_WATCH: Duration = Duration::from_mins(2);

/// By priority, and then in the order of arrival.
type TurnKey = (Reverse<i32>, u64);

pub(in crate::scheduler) struct Claims {
    context: SchedulerContext,
    /// The newest version of each that has been seen, in the watch or in an answer.
    documents: HashMap<Key, Document>,
    classes: HashMap<Name, Bytes>,
    turns: BTreeMap<TurnKey, Waiting>,
    arrivals: u64,
    gangs: HashSet<GroupKey>,
    work: HashMap<Key, Work>,
    /// The claims whose next job can start.
    startable: BTreeSet<(TurnKey, Key)>,
    running: JoinSet<Ended>,
    finished: Vec<(Turn, Result<(), String>)>,
    /// The claims whose work may be over.
    to_review: Vec<Key>,
    /// The claims with the pods that they are reserved for, until all those are known to be bound.
    to_sweep: HashMap<Key, Vec<Reference>>,
    next_sweep: Option<Instant>,
}

struct Waiting {
    turn: Turn,
    /// The claims that are not ready yet.
    open: HashSet<Key>,
    /// Set once a claim waits for its binding conditions.
    deadline: Option<Instant>,
}

/// What is under way for one claim.
#[derive(Default)]
struct Work {
    jobs: VecDeque<(TurnKey, Job)>,
    is_running: bool,
    /// The turns that it is reserved for, and that wait for its binding conditions.
    awaiting_conditions: Vec<TurnKey>,
    /// What the engine has been told to count.
    in_flight: Vec<Arc<Allocated>>,
    /// The version that its last job left, and when, until the watch shows that.
    unseen: Option<(u64, Instant)>,
    version_in_watch: u64,
}

struct Ended {
    claim: Key,
    turn_key: TurnKey,
    outcome: Result<(), String>,
    /// `None` if there is no such claim.
    document: Option<Document>,
}

impl Claims {
    pub(super) fn new(context: SchedulerContext) -> Self {
        Self {
            context,
            documents: HashMap::default(),
            classes: HashMap::default(),
            turns: BTreeMap::new(),
            arrivals: 0,
            gangs: HashSet::default(),
            work: HashMap::default(),
            startable: BTreeSet::new(),
            running: JoinSet::new(),
            finished: Vec::new(),
            to_review: Vec::new(),
            to_sweep: HashMap::default(),
            next_sweep: Some(Instant::now()),
        }
    }

    pub fn observe_class(&mut self, key: &Key, json: Option<&[u8]>) {
        match json {
            Some(json) => self.classes.insert(key.name().into(), Bytes::copy_from_slice(json)),
            None => self.classes.remove(key.name()),
        };
    }

    pub fn observe(&mut self, item: &Item, claim: &ResourceClaim, resource_version: &str) {
        let document = Document::new(Bytes::copy_from_slice(&item.json), item.api_version, resource_version);
        if claim.reserved_for.is_empty() {
            self.to_sweep.remove(&item.key);
        } else {
            self.to_sweep.insert(item.key.clone(), claim.reserved_for.clone());
        }
        let Some(work) = self.work.get_mut(&item.key) else {
            self.documents.insert(item.key.clone(), document);
            return;
        };
        work.version_in_watch = document.version;
        self.to_review.push(item.key.clone());
        self.remember(&item.key, document);
    }

    pub fn forget(&mut self, key: &Key) {
        self.documents.remove(key);
        self.to_sweep.remove(key);
        if self.work.contains_key(key) {
            self.to_review.push(key.clone());
        }
    }

    fn remember(&mut self, key: &Key, document: Document) {
        if self.documents.get(key).is_none_or(|known| known.version <= document.version) {
            self.documents.insert(key.clone(), document);
        }
    }

    pub(super) fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.turns.values().map(|waiting| &waiting.turn)
    }

    /// Whether this gang's minimum is here.
    pub(super) fn holds_up(&self, group: &GroupKey) -> bool {
        self.gangs.contains(group)
    }

    /// No write is under way.
    pub(super) fn is_idle(&self) -> bool {
        self.running.is_empty()
    }

    fn is_saturated(&self) -> bool {
        self.running.len() >= self.context.settings.binds_in_flight
    }

    pub(super) fn prepare(&mut self, turn: Turn, engine: &mut Engine) {
        // The pods of a gang may share a claim, which one write then reserves for all.
        let mut reservations: BTreeMap<&Key, Reservation> = BTreeMap::new();
        for binding in &turn.bindings {
            for step in &binding.claims {
                let classes = || step.devices.iter().filter_map(|it| self.classes.get_key_value(&it.class));
                let reservation = reservations.entry(&step.claim).or_insert_with(|| Reservation {
                    step: step.clone(),
                    pods: Vec::new(),
                    classes: classes().map(|(name, json)| (name.clone(), json.clone())).collect(),
                });
                reservation.pods.push(Reference { key: binding.pod.clone(), uid: binding.uid.clone() });
            }
        }
        let turn_key = self.new_turn_key(turn.priority);
        let open = reservations.keys().map(|&claim| claim.clone()).collect();
        for (claim, reservation) in reservations {
            if reservation.step.is_new {
                let allocation = reservation.step.allocation.clone();
                self.work.entry(claim.clone()).or_default().in_flight.push(allocation.clone());
                engine.apply(Change::Devices(Box::new(DeviceChange::InFlight(claim.clone(), allocation, 1))));
            }
            self.add_job(claim, turn_key, Job::Reserve(reservation));
        }
        self.gangs.extend(turn.gang().cloned());
        self.turns.insert(turn_key, Waiting { turn, open, deadline: None });
    }

    fn new_turn_key(&mut self, priority: i32) -> TurnKey {
        self.arrivals += 1;
        (Reverse(priority), self.arrivals)
    }

    fn add_job(&mut self, claim: &Key, turn_key: TurnKey, job: Job) {
        let work = self.work.entry(claim.clone()).or_default();
        if work.jobs.is_empty() && !work.is_running {
            self.startable.insert((turn_key, claim.clone()));
        }
        work.jobs.push_back((turn_key, job));
    }

    /// Keeps the jobs under way at their limit.
    pub(super) fn start_jobs(&mut self) {
        while !self.is_saturated()
            && let Some((_, claim)) = self.startable.pop_first()
        {
            let Some(work) = self.work.get_mut(&claim) else { continue };
            let is_wanted = |(turn_key, job): &(TurnKey, Job)| job.is_release() || self.turns.contains_key(turn_key);
            let Some((turn_key, job)) = std::iter::from_fn(|| work.jobs.pop_front()).find(is_wanted) else {
                self.to_review.push(claim);
                continue;
            };
            work.is_running = true;
            let mut writer =
                Writer::new(self.context.client.clone(), claim.clone(), self.documents.get(&claim).cloned());
            self.running.spawn(async move {
                let outcome = writer.run(&job).await;
                Ended { claim, turn_key, outcome, document: writer.document }
            });
        }
    }

    /// Waits until a job has ended, or a sweep is due.
    pub(super) async fn progress(&mut self) {
        let has_chores = !(self.to_sweep.is_empty() && self.work.is_empty());
        tokio::select! {
            Some(Ok(ended)) = self.running.join_next() => self.end_job(ended),
            () = clock::sleep_until(self.next_sweep), if has_chores => self.next_sweep = None,
            else => std::future::pending().await,
        }
    }

    fn end_job(&mut self, Ended { claim, turn_key, outcome, document }: Ended) {
        let Some(work) = self.work.get_mut(&claim) else { return };
        work.is_running = false;
        if let Some(&(next, _)) = work.jobs.front() {
            self.startable.insert((next, claim.clone()));
        }
        if outcome.is_ok() && self.turns.contains_key(&turn_key) {
            work.awaiting_conditions.push(turn_key);
        }
        match document {
            Some(document) if document.version > work.version_in_watch => {
                if self.documents.get(&claim).is_none_or(|known| known.version < document.version) {
                    work.unseen = Some((document.version, Instant::now()));
                }
                self.remember(&claim, document);
            }
            Some(_) => {}
            None => drop(self.documents.remove(&claim)),
        }
        match outcome {
            Err(why) if self.turns.contains_key(&turn_key) => {
                self.finish(turn_key, Err(format!("cannot reserve resourceclaim {claim}: {why}")));
            }
            Err(why) => tracing::warn!(%claim, "cannot write a resourceclaim: {why}"),
            Ok(()) => {}
        }
        self.to_review.push(claim);
    }

    /// The turns that are ready or have failed. The engine must have been told all that the watch has shown.
    pub(super) fn finished(&mut self, engine: &mut Engine) -> Vec<(Turn, Result<(), String>)> {
        while let Some(Ok(ended)) = self.running.try_join_next() {
            self.end_job(ended);
        }
        for claim in std::mem::take(&mut self.to_review) {
            self.review_conditions(&claim);
            self.review_work(&claim, engine);
        }
        std::mem::take(&mut self.finished)
    }

    fn review_conditions(&mut self, claim: &Key) {
        let Some(work) = self.work.get_mut(claim).filter(|work| !work.awaiting_conditions.is_empty()) else { return };
        let readiness =
            self.documents.get(claim).map_or(Readiness::Failed("it was deleted".into()), Document::readiness);
        for turn_key in std::mem::take(&mut work.awaiting_conditions) {
            let Some(waiting) = self.turns.get_mut(&turn_key) else { continue };
            match &readiness {
                Readiness::Ready => {
                    waiting.open.remove(claim);
                    if waiting.open.is_empty() {
                        self.finish(turn_key, Ok(()));
                    }
                }
                Readiness::Awaited { since } => {
                    let waited = since.map_or(Duration::ZERO, |since| since.until(clock::now()));
                    let deadline = Instant::now() + BINDING_CONDITIONS_TIMEOUT.saturating_sub(waited);
                    if *waiting.deadline.get_or_insert(deadline) > Instant::now() {
                        self.work.entry(claim.clone()).or_default().awaiting_conditions.push(turn_key);
                    } else {
                        let why = format!("the devices of resourceclaim {claim} were not ready within 10 minutes");
                        self.finish(turn_key, Err(why));
                    }
                }
                Readiness::Failed(why) => self.finish(turn_key, Err(format!("resourceclaim {claim} failed: {why}"))),
            }
        }
    }

    fn review_work(&mut self, claim: &Key, engine: &mut Engine) {
        let Some(work) = self.work.get_mut(claim).filter(|work| !work.is_running && work.jobs.is_empty()) else {
            return;
        };
        let is_seen = |&(version, since): &(u64, Instant)| {
            version <= work.version_in_watch || since.elapsed() > LONGEST_WAIT_FOR_THE_WATCH
        };
        if !work.unseen.as_ref().is_none_or(is_seen) {
            return;
        }
        for allocation in work.in_flight.drain(..) {
            engine.apply(Change::Devices(Box::new(DeviceChange::InFlight(claim.clone(), allocation, -1))));
        }
        if work.awaiting_conditions.is_empty() {
            self.work.remove(claim);
        }
    }

    /// Releases the claims that are reserved for pods which a cycle has left waiting.
    pub(super) fn sweep(&mut self, engine: &Engine) {
        if self.next_sweep.is_some() {
            return;
        }
        self.next_sweep = Some(Instant::now() + SWEEP_INTERVAL);
        self.to_review.extend(self.work.keys().cloned());
        let view = |pod: &Reference| engine.pod(&pod.key).filter(|view| view.pod.uid == pod.uid);
        self.to_sweep.retain(|_, pods| !pods.iter().all(|pod| view(pod).is_some_and(|view| view.pod.node.is_some())));
        let waits = |pod: &&Reference| {
            view(pod).is_some_and(|view| view.group.is_some() && matches!(view.state, PodState::Waiting(_)))
        };
        let mut releases = Vec::new();
        for (claim, pods) in &self.to_sweep {
            if self.work.contains_key(claim) {
                continue;
            }
            let waiting: Vec<Reference> = pods.iter().filter(waits).cloned().collect();
            if !waiting.is_empty() {
                releases.push((claim.clone(), waiting));
            }
        }
        for (claim, pods) in releases {
            let turn_key = self.new_turn_key(i32::MAX);
            self.add_job(&claim, turn_key, Job::Release(pods));
        }
    }

    /// A write that is under way goes on, and is undone by a sweep.
    pub(super) fn abandon(&mut self, should_recall: impl Fn(&Turn) -> bool) -> Vec<Turn> {
        let abandoned = self.turns.iter().filter(|(_, waiting)| should_recall(&waiting.turn));
        let turn_keys: Vec<TurnKey> = abandoned.map(|(&turn_key, _)| turn_key).collect();
        turn_keys.into_iter().filter_map(|turn_key| self.remove(turn_key)).collect()
    }

    fn finish(&mut self, turn_key: TurnKey, outcome: Result<(), String>) {
        if let Some(turn) = self.remove(turn_key) {
            self.finished.push((turn, outcome));
        }
    }

    fn remove(&mut self, turn_key: TurnKey) -> Option<Turn> {
        let Waiting { turn, .. } = self.turns.remove(&turn_key)?;
        if let Some(gang) = turn.gang() {
            self.gangs.remove(gang);
        }
        Some(turn)
    }
}
