//! When waiting work will start: a copy of the engine runs forward, and each pod ends when it is known to.
//!
//! Nothing new arrives. Binds succeed at once, victims take their grace period, and controllers make them again.

mod obstacles;
mod stand_ins;

use std::collections::BTreeSet;
use std::time::Duration;

use foldhash::HashMap;

use super::Engine;
use crate::arena::{GroupId, PodId};
use crate::cluster::{Cluster, PodStatus};
use crate::model::{Change, GroupKey, Key, Options, Phase, Pod, Time};
use crate::report::{Binding, Eviction, EvictionReason, Forecast, Nomination, Start};

/// A forecast stops after this many turns and events together, which take a few seconds.
const MAX_STEPS: u64 = 2_000_000;
/// Nodes that are looked at for the cost of one step.
const NODES_PER_STEP: u64 = 200;
/// Holds renew themselves for ever. With no end to come, it stops after this many timers.
const MAX_IDLE_TIMERS: u32 = 16;
/// As in a replay, and in Kubernetes' own timestamps.
const TICK: Duration = Duration::from_secs(1);

/// A forecast that has yet to be worked out. It shares nothing with its engine, so another thread can do that.
pub struct Forecaster {
    now: Time,
    /// `None` if no pod has a known end.
    copy: Option<Cluster>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Finishes,
    Goes,
    /// Its Job reaches its deadline.
    Fails,
    ComesBack,
}

struct Run {
    engine: Engine,
    forecast: Forecast,
    /// How many of the forecast's pods and groups have no start yet.
    unstarted: usize,
    ends: HashMap<Key, (Time, End)>,
    by_time: BTreeSet<(Time, Key)>,
    /// For a batch Job that makes its pods in waves, how many it has made.
    pods_made: HashMap<GroupKey, u32>,
    events: u64,
}

impl Engine {
    /// It copies the cluster, unless no pod has a time limit or an estimate.
    pub fn forecaster(&self, now: Time) -> Forecaster {
        let has_ends =
            self.cluster.may_have_time_limits || self.cluster.may_have_estimates || self.cluster.has_minimum_runtimes();
        Forecaster { now, copy: has_ends.then(|| self.cluster.clone()) }
    }
}

impl Forecaster {
    pub fn run(self) -> Forecast {
        let forecast = Forecast { as_of: self.now, knows_no_end: self.copy.is_none(), ..Forecast::default() };
        let Some(mut cluster) = self.copy else { return forecast };
        cluster.now = self.now;
        cluster.options = Options { skip_delays: false, keeps_reasons_fresh: false, ..cluster.options };
        let engine = Engine::of(cluster);
        let mut run = Run {
            engine,
            forecast,
            unstarted: 0,
            ends: HashMap::default(),
            by_time: BTreeSet::new(),
            pods_made: HashMap::default(),
            events: 0,
        };
        run.begin();
        run.play();
        run.forecast
    }
}

impl Run {
    fn begin(&mut self) {
        let pods: Vec<PodId> = self.engine.cluster.pods.iter().map(|(id, _)| id).collect();
        for id in pods {
            let cluster = &self.engine.cluster;
            let pod = &cluster.pods[id];
            let key = pod.spec.key.clone();
            match (pod.status(), cluster.group_of(id)) {
                (PodStatus::Waiting | PodStatus::Nominated(_), Some((_, group))) => {
                    self.forecast.groups.insert(group.key.clone(), None);
                    self.forecast.pods.insert(key, None);
                    self.await_deadline(id);
                }
                (PodStatus::Placed(node), _) if pod.spec.node.is_none() => {
                    self.bind(Binding { pod: key, node: cluster.node_name(node).clone(), ..Binding::default() });
                }
                (PodStatus::Placed(_), _) => {
                    // With no known start, its limit would run from each new present, and its minimum runtime from its creation.
                    let start = if cluster.has_minimum_runtimes() { pod.spec.created } else { cluster.now };
                    self.await_end(id);
                    self.engine.cluster.pods[id].spec.bound_at.get_or_insert(start);
                }
                (PodStatus::Terminating(_), _) => {
                    self.end_by(&key, pod.spec.deleted_by.unwrap_or(pod.deadline()), End::Goes);
                }
                _ => {}
            }
        }
        let groups: Vec<GroupId> = self.engine.cluster.groups.iter().map(|(id, _)| id).collect();
        for group in groups {
            self.engine.scheduling_queue.wake(group);
            if stand_ins::are_needed(&self.engine.cluster, group) {
                self.forecast.groups.insert(self.engine.cluster.groups[group].key.clone(), None);
            }
        }
        self.unstarted = self.forecast.pods.len() + self.forecast.groups.len();
    }

    fn play(&mut self) {
        let (mut now, mut idle_timers) = (self.forecast.as_of, 0);
        while self.unstarted > 0 && idle_timers < MAX_IDLE_TIMERS {
            let stats = self.engine.stats();
            self.events += 1;
            if self.events + stats.turns + stats.nodes_evaluated / NODES_PER_STEP > MAX_STEPS {
                self.forecast.is_cut_short = true;
                return;
            }
            self.engine.cluster.now = now;
            while let Some((_, pod)) = self.by_time.first().filter(|(time, _)| *time <= now).cloned() {
                self.end(&pod);
            }
            for plan in self.engine.decide(now).plans {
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
            self.make_stand_ins();

            let next_end = self.by_time.first().map(|&(time, _)| time);
            let next_timer = self.engine.next_due().map(|due| if due <= now { now } else { due.rounded_up(TICK) });
            let Some(next) = next_end.into_iter().chain(next_timer).min() else { return };
            idle_timers = if next_end.is_some() { 0 } else { idle_timers + u32::from(next > now) };
            now = next;
        }
    }

    fn make_stand_ins(&mut self) {
        for key in self.engine.take_changed_groups() {
            let cluster = &self.engine.cluster;
            let Some(group) = cluster.groups.find(&key) else { continue };
            if cluster.groups[group].admitted && stand_ins::are_needed(cluster, group) {
                self.forecast.has_stand_ins = true;
                for change in stand_ins::make(cluster, group) {
                    self.events += 1;
                    self.engine.apply(change);
                }
            }
        }
    }

    fn edit(&mut self, pod: &Key, edit: impl FnOnce(&mut Pod)) -> Option<PodId> {
        let id = self.engine.cluster.pods.find(pod)?;
        let mut spec = self.engine.cluster.pods[id].spec.clone();
        edit(&mut spec);
        self.engine.apply(Change::Pod(spec));
        Some(id)
    }

    fn nominate(&mut self, Nomination { pod, node, .. }: Nomination) {
        self.edit(&pod, |pod| pod.nominated = node);
    }

    fn bind(&mut self, Binding { pod, node, .. }: Binding) {
        let now = self.engine.cluster.now;
        let bound = self.edit(&pod, |pod| {
            (pod.node, pod.nominated, pod.phase) = (Some(node), None, Phase::Running);
            pod.bound_at.get_or_insert(now);
        });
        let Some(id) = bound else { return };
        self.await_end(id);
        self.record(id, Start::By(now));
    }

    /// For a pod and its group, unless something has been recorded for them before.
    fn record(&mut self, pod: PodId, start: Start) {
        let cluster = &self.engine.cluster;
        let of_group = cluster.group_of(pod).and_then(|(_, group)| self.forecast.groups.get_mut(&group.key));
        let of_pod = self.forecast.pods.get_mut(&cluster.pods[pod].spec.key);
        for entry in of_pod.into_iter().chain(of_group).filter(|entry| entry.is_none()) {
            *entry = Some(start);
            self.unstarted -= 1;
        }
    }

    fn await_deadline(&mut self, waiting: PodId) {
        let cluster = &self.engine.cluster;
        if let Some(deadline) = cluster.timing(waiting).and_then(|timing| timing.deadline) {
            self.end_by(&cluster.pods[waiting].spec.key.clone(), deadline, End::Fails);
        }
    }

    /// Has a pod's controller make another like it.
    fn make_like(&mut self, pod: Pod, key: Key) {
        let created = self.engine.cluster.now;
        let unbound = Pod { node: None, bound_at: None, nominated: None, phase: Phase::Pending, ..pod };
        self.engine.apply(Change::Pod(Pod { key: key.clone(), created, ..unbound }));
        if let Some(id) = self.engine.cluster.pods.find(&key) {
            self.await_deadline(id);
        }
    }

    /// The name of the next pod of a batch Job, if the end of this one leaves it short of its completions.
    fn successor_of(&mut self, pod: PodId) -> Option<Key> {
        let cluster = &self.engine.cluster;
        let timing = cluster.timing(pod).filter(|timing| timing.deadline.is_none_or(|time| time > cluster.now))?;
        let (_, group) = cluster.group_of(pod).filter(|_| timing.completions > 0)?;
        let made = self.pods_made.entry(group.key.clone()).or_insert(group.pods.len() as u32);
        *made += 1;
        let key = &cluster.pods[pod].spec.key;
        // No pod's name has a space.
        let stem = key.name().split(' ').next()?;
        (*made <= timing.completions).then(|| Key::new(key.namespace(), &format!("{stem} {made}")))
    }

    fn await_end(&mut self, pod: PodId) {
        let cluster = &self.engine.cluster;
        let latest = cluster.latest_end(pod);
        let Some(end) = latest.into_iter().chain(cluster.estimated_end(pod)).min() else { return };
        self.forecast.relies_on_estimates |= latest != Some(end);
        self.end_by(&cluster.pods[pod].spec.key.clone(), end, End::Finishes);
    }

    fn evict(&mut self, Eviction { pod, reason, .. }: Eviction) {
        let cluster = &self.engine.cluster;
        let Some(victim) = cluster.pods.find(&pod).map(|id| &cluster.pods[id]) else { return };
        let comes_back = reason != EvictionReason::TakenOver && victim.has(|member| member.has_controller);
        let gone_at = victim.deadline();
        self.edit(&pod, |pod| pod.deleted_by = Some(gone_at));
        self.end_by(&pod, gone_at, if comes_back { End::ComesBack } else { End::Goes });
    }

    /// Has a pod end at this time, unless it is to end by then anyway.
    fn end_by(&mut self, pod: &Key, time: Time, end: End) {
        let time = time.rounded_up(TICK).max(self.engine.cluster.now);
        if self.ends.get(pod).is_some_and(|&(earlier, _)| earlier <= time) {
            return;
        }
        if let Some((later, _)) = self.ends.insert(pod.clone(), (time, end)) {
            self.by_time.remove(&(later, pod.clone()));
        }
        self.by_time.insert((time, pod.clone()));
    }

    fn end(&mut self, key: &Key) {
        let Some((time, end)) = self.ends.remove(key) else { return };
        self.by_time.remove(&(time, key.clone()));
        self.events += 1;
        let cluster = &self.engine.cluster;
        let Some(id) = cluster.pods.find(key) else { return };
        let group = cluster.group_of(id).map(|(_, group)| group.key.clone());
        let spec = Pod { deleted_by: None, ..cluster.pods[id].spec.clone() };
        if end == End::Fails && cluster.pods[id].is_unbound() {
            self.record(id, Start::MissesDeadline(time));
        }
        let successor = match end {
            End::Finishes => self.successor_of(id),
            End::ComesBack => Some(key.clone()),
            End::Goes | End::Fails => None,
        };
        if end == End::Finishes {
            self.engine.apply(Change::Pod(Pod { phase: Phase::Succeeded, ..spec.clone() }));
        } else {
            self.engine.apply(Change::RemovePod(key.clone()));
        }
        if let Some(key) = successor {
            self.make_like(spec, key);
        }
        if let Some(group) = group {
            self.remove_if_over(&group);
        }
    }

    /// Otherwise a group whose pods have all ended would ask to be admitted again, and its placeholders would stay.
    fn remove_if_over(&mut self, key: &GroupKey) {
        let groups = &self.engine.cluster.groups;
        let Some(group) = groups.find(key).map(|id| &groups[id]) else { return };
        if group.counts.waiting + group.counts.nominated + group.counts.on_nodes() > 0 {
            return;
        }
        let placeholders = group.spec.as_ref().and_then(|spec| spec.placeholders.clone());
        for key in placeholders.iter().chain([key]) {
            let pods: Vec<Key> = self.engine.members(key).map(|view| view.pod.key.clone()).collect();
            for pod in pods {
                self.engine.apply(Change::RemovePod(pod));
            }
            self.engine.apply(Change::RemoveGroup(key.clone()));
        }
    }
}
