//! A cluster with a clock, which jumps from one event to the next.
//!
//! It plays every part but the scheduler's: binds succeed at once, pods end when their [`Life`] is over, victims take
//! their grace period, and controllers make them again. Whoever drives it repeats three steps for each second in which
//! something happens:
//!
//! 1. [`Simulation::advance_to`], in which pods end;
//! 2. [`Simulation::apply`] and [`Simulation::submit`], for what is new;
//! 3. [`Simulation::decide`], until nothing changes.
//!
//! [`Simulation::next_end`] and [`Simulation::next_timer`] say which second comes next. It holds only the pods that
//! are alive, and the finished ones that it has not been told to forget.

mod nodes;
mod task_groups;

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use berth_engine::Engine;
use berth_engine::model::{Key, Name, Phase, Request, Shared, Time, Timing};
use berth_engine::report::{Binding, Eviction, EvictionReason, Nomination};
use berth_objects::catalog::Catalog;
use berth_objects::{Diagnostic, Kind, Object, Pod, placeholders};
use foldhash::HashMap;

use self::task_groups::TaskGroups;
use crate::ceil_to_second;

/// A pod that has been evicted this often is not made again, so that every run ends.
const MOST_RETURNS: u32 = 1000;

/// When a pod ends if nothing evicts it. With neither, it runs for ever.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Life {
    /// From its bind. After an eviction it starts from the beginning.
    pub runs_for: Option<Duration>,
    /// Whether it runs by then or not.
    pub deleted_at: Option<Time>,
}

/// A pod, and what it will do. `tag` is the driver's, and comes back in the pod's events.
#[derive(Clone, Debug)]
pub struct Submission<T> {
    pub pod: Box<Pod>,
    pub life: Life,
    pub tag: T,
}

#[derive(Debug)]
pub enum Event<T> {
    Started {
        pod: Key,
        tag: T,
        node: Name,
        request: Shared<Request>,
    },
    /// It has been told to go, and runs on until it has `Stopped`.
    Evicted(Eviction),
    /// It has left its node, or has stopped waiting for one.
    Stopped {
        pod: Key,
        tag: T,
        cause: Stop,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It still counts toward its gang's minimum, until [`Simulation::forget`].
    Finished,
    Evicted {
        comes_back: bool,
    },
    Deleted,
    /// Its task groups have timed out, or its Job has.
    Failed(String),
}

struct LivePod<T> {
    life: Life,
    /// `None` for a placeholder, which has no events.
    tag: Option<T>,
    /// Its entry in `ends`.
    end: Option<(Time, Stop)>,
    evictions: u32,
}

pub struct Simulation<T> {
    engine: Engine,
    catalog: Catalog,
    now: Time,
    pods: HashMap<Key, LivePod<T>>,
    ends: BTreeSet<(Time, Key)>,
    /// Pods that cannot be created until the one of their name has gone.
    namesakes: HashMap<Key, VecDeque<Submission<T>>>,
    /// Nodes that have been deleted, and go once they are empty.
    leaving_nodes: BTreeSet<Name>,
    have_nodes_changed: bool,
    task_groups: TaskGroups,
    /// How many of `pods` are placeholders.
    placeholders: usize,
    events: Vec<Event<T>>,
    warnings: BTreeSet<String>,
}

impl<T: Copy> Simulation<T> {
    /// The catalog must have started, and must serve the scheduler name of each pod that is to be placed.
    pub fn new(engine: Engine, catalog: Catalog, now: Time) -> Self {
        Self {
            engine,
            catalog,
            now,
            pods: HashMap::default(),
            ends: BTreeSet::new(),
            namesakes: HashMap::default(),
            leaving_nodes: BTreeSet::new(),
            have_nodes_changed: true,
            task_groups: TaskGroups::default(),
            placeholders: 0,
            events: Vec::new(),
            warnings: BTreeSet::new(),
        }
    }

    pub fn now(&self) -> Time {
        self.now
    }

    pub fn engine(&mut self) -> &mut Engine {
        &mut self.engine
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    /// What has happened since the last call, in order.
    pub fn take_events(&mut self) -> Vec<Event<T>> {
        std::mem::take(&mut self.events)
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        let of_catalog = self.catalog.take_warnings().into_iter().map(|warning| warning.to_string());
        of_catalog.chain(std::mem::take(&mut self.warnings)).collect()
    }

    /// The pods that were submitted and have not stopped, in no particular order.
    pub fn live_pods(&self) -> impl Iterator<Item = (&Key, T)> {
        self.pods.iter().filter_map(|(key, pod)| Some((key, pod.tag?)))
    }

    /// When the next pod ends.
    pub fn next_end(&self) -> Option<Time> {
        self.ends.first().map(|&(time, _)| time)
    }

    /// When the next delay, hold or timeout is over. Holds renew themselves, so there may always be another.
    pub fn next_timer(&self) -> Option<Time> {
        let timers = [self.engine.next_due(), self.task_groups.next_wake()];
        timers.into_iter().flatten().min().map(|time| ceil_to_second(time).max(self.now))
    }

    /// Adds or replaces an object other than a pod. An error is a bad configuration.
    pub fn apply(&mut self, object: Object) -> Result<(), Diagnostic> {
        if let Object::Node(node) = &object {
            self.leaving_nodes.remove(&node.value.name);
            self.have_nodes_changed = true;
        }
        self.task_groups.note_change();
        self.catalog.apply(object, &mut |change| self.engine.apply(change))
    }

    /// Deletes an object other than a pod. A node takes no more pods, and goes with the last.
    pub fn remove(&mut self, kind: Kind, key: &Key) {
        match kind {
            Kind::Node => self.retire_node(key.name()),
            _ => self.catalog.remove(kind, key, &mut |change| self.engine.apply(change)),
        }
    }

    /// Creates a pod. One that names a node is running there, since its `bound_at` or else since now.
    pub fn submit(&mut self, submission: Submission<T>) {
        let key = &submission.pod.model.key;
        if self.pods.contains_key(key) {
            return self.namesakes.entry(key.clone()).or_default().push_back(submission);
        }
        self.forget(key);
        let Submission { pod, life, tag } = submission;
        self.create(pod, LivePod { life, tag: Some(tag), end: None, evictions: 0 });
    }

    /// Deletes a pod that has finished.
    pub fn forget(&mut self, pod: &Key) {
        if !self.pods.contains_key(pod) {
            self.catalog.remove(Kind::Pod, pod, &mut |change| self.engine.apply(change));
        }
    }

    /// Moves the clock, which must not pass [`Self::next_end`], and ends the pods whose time has come.
    pub fn advance_to(&mut self, time: Time) {
        self.now = time;
        let mut returning = Vec::new();
        while let Some((_, key)) = self.ends.first().filter(|(end, _)| *end <= time).cloned() {
            let cause = self.pods.get(&key).and_then(|pod| pod.end.clone()).map_or(Stop::Deleted, |(_, cause)| cause);
            let pod = self.catalog.pod(&key).filter(|_| cause == Stop::Evicted { comes_back: true }).cloned();
            let stopped = self.stop(&key, cause);
            returning.extend(pod.zip(stopped));
        }
        for (mut pod, live) in returning {
            unbind(&mut pod);
            pod.model.created = time;
            self.create(Box::new(pod), LivePod { end: None, evictions: live.evictions + 1, ..live });
        }
        self.remove_empty_nodes();
    }

    /// Lets Berth and the controller of placeholders act until neither has more to do in this second.
    ///
    /// A pod that it has told to go at once is still there afterwards: [`Self::next_end`] is then the present.
    pub fn decide(&mut self) -> Result<(), Diagnostic> {
        // A new application's placeholders are there before younger work has its turn.
        if self.task_groups.take_has_new_applications() {
            self.step_task_groups()?;
        }
        loop {
            for plan in self.engine.decide(self.now).plans {
                for nomination in plan.nominations {
                    self.nominate(nomination);
                }
                for eviction in plan.evictions {
                    self.evict(eviction);
                }
                for binding in plan.binds {
                    self.bind(binding);
                }
            }
            if !self.is_engine_due() {
                self.step_task_groups()?;
            }
            if self.next_timer() != Some(self.now) {
                return Ok(());
            }
        }
    }

    fn is_engine_due(&self) -> bool {
        self.engine.next_due().is_some_and(|due| due <= self.now)
    }

    fn create(&mut self, pod: Box<Pod>, live: LivePod<T>) {
        let (key, deleted_at) = (pod.model.key.clone(), live.life.deleted_at);
        let bound = pod.model.node.clone().map(|node| (node, pod.model.bound_at.unwrap_or(self.now)));
        let has_task_group = placeholders::has_task_group(&pod);
        self.pods.insert(key.clone(), live);
        // Only a configuration can be refused.
        let _ = self.catalog.apply(Object::Pod(pod), &mut |change| self.engine.apply(change));
        if has_task_group && let Some(application) = self.catalog.application_of(&key) {
            self.task_groups.add(application.id, &key);
        }
        if let Some(time) = deleted_at {
            self.end_by(&key, time, Stop::Deleted);
        }
        if let Some(deadline) = self.timing(&key).deadline {
            self.end_by(&key, deadline, Stop::Failed("its Job has reached its deadline".into()));
        }
        if let Some((node, since)) = bound {
            self.start(&key, node, since);
        }
    }

    fn timing(&self, pod: &Key) -> Timing {
        let member = self.engine.pod(pod).and_then(|view| view.pod.member.as_ref());
        member.and_then(|member| member.timing.as_deref().copied()).unwrap_or_default()
    }

    fn bind(&mut self, Binding { pod, node, .. }: Binding) {
        let now = self.now;
        self.edit(&pod, |pod| {
            let model = &mut pod.model;
            (model.node, model.bound_at, model.nominated) = (Some(node.clone()), Some(now), None);
            model.phase = Phase::Running;
        });
        self.start(&pod, node, now);
    }

    fn start(&mut self, key: &Key, node: Name, since: Time) {
        let Some((live, pod)) = self.pods.get(key).zip(self.catalog.pod(key)) else { return };
        if let Some(tag) = live.tag {
            self.events.push(Event::Started { pod: key.clone(), tag, node, request: pod.model.request.clone() });
        }
        // Its own limit is in its life already. That of its Job may be shorter.
        let own_limit = pod.facts.limit_seconds.map(|seconds| Duration::from_secs(seconds.into()));
        let limit = self.timing(key).limit.filter(|&limit| Some(limit) != own_limit);
        if let Some(span) = live.life.runs_for.into_iter().chain(limit).min() {
            self.end_by(key, since + span, Stop::Finished);
        }
    }

    fn nominate(&mut self, Nomination { pod, node, .. }: Nomination) {
        self.edit(&pod, |pod| pod.model.nominated = node);
    }

    fn evict(&mut self, eviction: Eviction) {
        let key = eviction.pod.clone();
        let Some((live, pod)) = self.pods.get(&key).zip(self.catalog.pod(&key)) else { return };
        let gone_at = self.now + Duration::from_secs(pod.facts.grace_seconds.into());
        let has_controller = live.tag.is_some() && pod.facts.owner.is_some();
        let comes_back = has_controller && live.evictions < MOST_RETURNS;
        if has_controller && !comes_back {
            self.warnings.insert(format!("Pod {key} has been evicted {MOST_RETURNS} times, and is not made again"));
        }
        if live.tag.is_some() && eviction.reason != EvictionReason::TakenOver {
            self.events.push(Event::Evicted(eviction));
        }
        self.edit(&key, |pod| pod.model.deleted_by = Some(gone_at));
        self.end_by(&key, gone_at, Stop::Evicted { comes_back });
    }

    /// Has a pod end at this time, unless it is to end by then anyway.
    fn end_by(&mut self, key: &Key, time: Time, cause: Stop) {
        let time = ceil_to_second(time).max(self.now);
        let Some(pod) = self.pods.get_mut(key).filter(|pod| pod.end.as_ref().is_none_or(|(end, _)| time < *end)) else {
            return;
        };
        if let Some((later, _)) = pod.end.replace((time, cause)) {
            self.ends.remove(&(later, key.clone()));
        }
        self.ends.insert((time, key.clone()));
    }

    fn stop(&mut self, key: &Key, cause: Stop) -> Option<LivePod<T>> {
        let live = self.pods.remove(key)?;
        if let Some((end, _)) = live.end {
            self.ends.remove(&(end, key.clone()));
        }
        self.task_groups.remove(key);
        match cause {
            Stop::Finished => self.edit(key, |pod| (pod.model.phase, pod.model.deleted_by) = (Phase::Succeeded, None)),
            _ => self.forget(key),
        }
        let frees_its_name = cause != Stop::Evicted { comes_back: true };
        match live.tag {
            Some(tag) => self.events.push(Event::Stopped { pod: key.clone(), tag, cause }),
            None => self.placeholders -= 1,
        }
        if frees_its_name && let Some(namesakes) = self.namesakes.remove(key) {
            for submission in namesakes {
                self.submit(submission);
            }
        }
        Some(live)
    }

    fn edit(&mut self, pod: &Key, edit: impl FnOnce(&mut Pod)) {
        self.task_groups.touch(pod);
        self.catalog.edit_pod(pod, edit, &mut |change| self.engine.apply(change));
    }
}

/// Makes a pod what it was before any scheduler saw it.
pub fn unbind(pod: &mut Pod) {
    let model = &mut pod.model;
    (model.node, model.bound_at, model.nominated, model.deleted_by) = (None, None, None, None);
    model.phase = Phase::Pending;
    (pod.scheduled, pod.finished_at, pod.disrupted) = (None, None, false);
    placeholders::forget_stage(pod);
}
