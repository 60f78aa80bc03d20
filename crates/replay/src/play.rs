//! Drives a simulation along a timeline, and notes what happens.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::time::Duration;
use std::vec;

use berth_engine::Engine;
use berth_engine::model::{Key, Membership, Name, Time};
use berth_objects::catalog::{Catalog, InForce};
use berth_objects::{Diagnostic, Kind, Object};
use foldhash::HashMap;

use crate::simulation::{Event, Simulation, Stop};
use crate::timeline::{Arrival, Step};
use crate::{Eviction, EvictionCause, Job, JobId, Load, Outcome, Run, Timeline, ceil_to_second};

/// With nothing left to come or end, the replay stops once this many timers, over this long, have changed nothing.
const IDLE_TIMERS: u32 = 1000;
const IDLE_TIME: Duration = Duration::from_hours(24);

pub struct Replay {
    pub start: Time,
    pub jobs: Vec<Job>,
    /// What Berth did.
    pub outcome: Outcome,
    /// What really happened, where the input says.
    pub actual: Option<Outcome>,
    pub in_force: InForce,
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Progress {
    /// On the replay's clock.
    pub now: Time,
    pub jobs_ended: usize,
    pub jobs: usize,
}

struct Player {
    simulation: Simulation<Option<JobId>>,
    steps: Peekable<vec::IntoIter<(Time, Step)>>,
    children: HashMap<Name, Vec<(Duration, Arrival)>>,
    /// The pods that running ones are yet to make.
    due: BTreeMap<Time, Vec<Arrival>>,
    jobs: Vec<Job>,
    jobs_ended: usize,
    /// What goes when each job ends.
    leftovers: HashMap<JobId, Vec<(Kind, Key)>>,
    /// Whose each PodGroup is now.
    pod_groups: HashMap<(Kind, Key), JobId>,
    /// The position of each run that has not ended.
    open_runs: HashMap<Key, usize>,
    /// The first pod that came bound to a node with no room for it, and how many did.
    overfilled: Option<(Key, usize)>,
    outcome: Outcome,
    warnings: Vec<String>,
}

impl Timeline {
    /// The catalog must have its configurations, and must not have started. An error is bad input.
    pub fn play(
        self,
        mut engine: Engine,
        mut catalog: Catalog,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Replay, Diagnostic> {
        let Self { start, steps, children, jobs, mut actual, mut warnings } = self;
        let mut steps = steps.into_iter().peekable();
        let sink = &mut |change| engine.apply(change);
        // Which dialect is in force must not depend on the order of the objects that are there from the start.
        let is_initial = |(time, step): &(Time, Step)| *time == start && matches!(step, Step::Put(_));
        while let Some((_, Step::Put(object))) = steps.next_if(is_initial) {
            tolerate(catalog.apply(object, sink), &mut warnings)?;
        }
        tolerate(catalog.start(sink), &mut warnings)?;

        let mut player = Player {
            simulation: Simulation::new(engine, catalog, start),
            steps,
            children,
            due: BTreeMap::new(),
            jobs,
            jobs_ended: 0,
            leftovers: HashMap::default(),
            pod_groups: HashMap::default(),
            open_runs: HashMap::default(),
            overfilled: None,
            outcome: Outcome { end: start, ..Outcome::default() },
            warnings,
        };
        player.run(progress)?;
        player.sum_up();
        let Player { simulation, jobs, outcome, warnings, .. } = player;
        if let Some(actual) = &mut actual {
            actual.capacity.clone_from(&outcome.capacity);
        }
        Ok(Replay { start, jobs, outcome, actual, in_force: simulation.catalog().in_force(), warnings })
    }
}

/// A configuration that a cluster has stored is only a warning, as it is for `berth run`.
fn tolerate(outcome: Result<(), Diagnostic>, warnings: &mut Vec<String>) -> Result<(), Diagnostic> {
    match outcome {
        Err(fault) if fault.stored => warnings.push(fault.to_string()),
        outcome => outcome?,
    }
    Ok(())
}

impl Player {
    fn run(&mut self, progress: &mut dyn FnMut(Progress)) -> Result<(), Diagnostic> {
        let mut idle_timers = 0;
        loop {
            self.take_events();
            self.take_steps()?;
            self.simulation.decide()?;
            self.take_events();
            let now = self.simulation.now();
            if let Some(capacity) = self.simulation.take_new_capacity() {
                self.outcome.capacity.push((now, Load::of(&capacity)));
            }
            progress(Progress { now, jobs_ended: self.jobs_ended, jobs: self.jobs.len() });

            let next_step = self.steps.peek().map(|&(time, _)| time);
            let next_pod = self.due.first_key_value().map(|(&time, _)| time);
            let next_fact = [next_step, next_pod, self.simulation.next_end()].into_iter().flatten().min();
            idle_timers = if next_fact.is_none() && self.outcome.end < now { idle_timers + 1 } else { 0 };
            let is_at_rest = idle_timers > IDLE_TIMERS && self.outcome.end.until(now) > IDLE_TIME;
            match next_fact.into_iter().chain(self.simulation.next_timer()).min() {
                Some(next) if !is_at_rest => self.simulation.advance_to(next),
                _ => return Ok(()),
            }
        }
    }

    fn take_steps(&mut self) -> Result<(), Diagnostic> {
        let now = self.simulation.now();
        while let Some((_, step)) = self.steps.next_if(|&(time, _)| time <= now) {
            match step {
                Step::Put(object) => tolerate(self.simulation.apply(object), &mut self.warnings)?,
                Step::Remove(kind, key) => self.simulation.remove(kind, &key),
                Step::PodGroup(group, job) => self.put_pod_group(group, job)?,
                Step::Pod(arrival) => self.submit(arrival),
            }
        }
        for mut arrival in self.due.remove(&now).into_iter().flatten() {
            arrival.pod.model.created = now;
            self.submit(arrival);
        }
        Ok(())
    }

    fn put_pod_group(&mut self, group: Object, job: JobId) -> Result<(), Diagnostic> {
        if self.jobs[job].pods_left == 0 {
            return Ok(());
        }
        let identity = (group.kind(), group.key().clone());
        self.leftovers.entry(job).or_default().push(identity.clone());
        self.pod_groups.insert(identity, job);
        self.simulation.apply(group)
    }

    fn submit(&mut self, arrival: Arrival) {
        let (key, node, job) = (arrival.pod.model.key.clone(), arrival.pod.model.node.clone(), arrival.tag);
        let was_overfull = node.as_ref().is_none_or(|node| self.simulation.is_overfull(node));
        self.simulation.submit(arrival);
        if !was_overfull && node.is_some_and(|node| self.simulation.is_overfull(&node)) {
            let (_, count) = self.overfilled.get_or_insert((key.clone(), 0));
            *count += 1;
        }
        if let Some(job) = job {
            self.outcome.end = self.simulation.now();
            self.note_queue(job, &key);
        }
    }

    fn note_queue(&mut self, job: JobId, pod: &Key) {
        if let Some(queue) = self.simulation.engine().pod(pod).and_then(|view| view.queue) {
            self.jobs[job].queue.clone_from(queue);
        }
    }

    fn take_events(&mut self) {
        let now = self.simulation.now();
        for event in self.simulation.take_events() {
            match event {
                Event::Started { pod, tag: Some(job), node, request } => {
                    self.note_queue(job, &pod);
                    self.release_children(&pod);
                    self.open_runs.insert(pod.clone(), self.outcome.runs.len());
                    let load = Load::of(&request.amounts);
                    self.outcome.runs.push(Run { pod, node, job, start: now, end: None, load, is_lost: false });
                }
                Event::Evicted(eviction) => {
                    let cause = Some(EvictionCause {
                        reason: eviction.reason,
                        for_pod: eviction.for_pod,
                        message: eviction.message,
                    });
                    let run = self.open_runs.get(&eviction.pod);
                    self.outcome.evictions.extend(run.map(|&run| Eviction { time: now, run, cause }));
                }
                Event::Stopped { pod, tag: Some(job), cause } => self.note_stop(pod, job, cause),
                Event::Stopped { pod, tag: None, .. } => {
                    self.simulation.forget(&pod);
                    continue;
                }
                Event::Started { tag: None, .. } => continue,
            }
            self.outcome.end = now;
        }
    }

    fn release_children(&mut self, parent: &Key) {
        let uid = self.simulation.catalog().pod(parent).map(|pod| &pod.model.uid);
        for (delay, arrival) in uid.and_then(|uid| self.children.remove(uid)).into_iter().flatten() {
            self.due.entry(ceil_to_second(self.simulation.now() + delay)).or_default().push(arrival);
        }
    }

    fn note_stop(&mut self, pod: Key, job: JobId, cause: Stop) {
        let now = self.simulation.now();
        match (self.open_runs.remove(&pod), &cause) {
            (Some(run), _) => {
                let run = &mut self.outcome.runs[run];
                (run.end, run.is_lost) = (Some(now), matches!(cause, Stop::Evicted { .. }));
            }
            (None, Stop::Failed(message)) => self.outcome.given_up.push((job, now, message.clone())),
            (None, _) => self.outcome.given_up.push((job, now, "it was deleted while it waited".into())),
        }
        match cause {
            Stop::Evicted { comes_back: true } => return,
            Stop::Finished => {
                if let Some(next) = self.jobs[job].completions.as_mut().and_then(|more| more.next_pod(now)) {
                    self.due.entry(now).or_default().push(next);
                }
                match self.counts_toward_a_minimum(&pod) {
                    true => self.leftovers.entry(job).or_default().push((Kind::Pod, pod)),
                    false => self.simulation.forget(&pod),
                }
            }
            Stop::Evicted { .. } | Stop::Deleted | Stop::Failed(_) => {}
        }
        self.jobs[job].pods_left -= 1;
        if self.jobs[job].pods_left == 0 {
            self.clear_away(job);
        }
    }

    fn counts_toward_a_minimum(&mut self, pod: &Key) -> bool {
        match self.simulation.engine().pod(pod).and_then(|view| Some(&view.pod.member.as_ref()?.group)) {
            Some(Membership::Declared(group)) => group.kind.is_pod_group(),
            Some(Membership::Implied { terms, .. }) => terms.min_pods > 1,
            None => false,
        }
    }

    /// An empty PodGroup would be admitted again, and keep its quota for ever.
    fn clear_away(&mut self, job: JobId) {
        self.jobs_ended += 1;
        for identity in self.leftovers.remove(&job).into_iter().flatten().rev() {
            let (kind, key) = &identity;
            if *kind == Kind::Pod {
                self.simulation.forget(key);
            } else if self.pod_groups.get(&identity) == Some(&job) {
                self.pod_groups.remove(&identity);
                self.simulation.remove(*kind, key);
            }
        }
    }

    fn sum_up(&mut self) {
        let live = self.simulation.live_pods().filter_map(|(pod, job)| Some((pod.clone(), job?)));
        let mut waiting: Vec<_> = live.filter(|(pod, _)| !self.open_runs.contains_key(pod)).collect();
        waiting.sort();
        for (pod, job) in waiting {
            self.note_queue(job, &pod);
            self.outcome.pending.extend(self.simulation.engine().why(&pod).map(|wait| (pod, job, wait)));
        }
        self.warnings.extend(self.simulation.take_warnings());
        if let Some((first, count)) = &self.overfilled {
            let others = crate::like_the_others(*count);
            self.warnings.push(format!(
                "Pod {first} comes already bound to a node that has no room for it in the replay, and overfills it{others}"
            ));
        }
    }
}
