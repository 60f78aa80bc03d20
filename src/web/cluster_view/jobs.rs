use berth_engine::model::{GroupKey, Key, Name, Resources, Time};
use berth_engine::report::Reason;
use foldhash::HashMap;
use serde::Serialize;

use super::{Pod, State, Waiting};
use crate::report::EmptyGroup;

/// A PodGroup, an application, a controller's pods or a lone pod, with or without pods.
pub struct Job {
    /// As it is shown.
    pub name: String,
    /// Its group in the engine, or one of them.
    pub group: GroupKey,
    pub queue: Option<Name>,
    pub created: Time,
    /// Without placeholders.
    pub pods: PodsByState,
    /// By its pods on nodes, placeholders too.
    pub used: Resources,
    /// What its waiting pods request, or its `minResources` while it waits with none.
    pub waiting: Resources,
    pub is_waiting: bool,
    pub place: Option<usize>,
    pub reason: Option<Reason>,
    /// The pod that speaks for it while it waits.
    pub pod: Option<Key>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct PodsByState {
    pub waiting: usize,
    pub placed: usize,
    pub leaving: usize,
    pub ended: usize,
}

impl PodsByState {
    fn add(&mut self, state: State) {
        match state {
            State::Waiting => self.waiting += 1,
            State::Placed => self.placed += 1,
            State::Leaving => self.leaving += 1,
            State::Ended => self.ended += 1,
        }
    }
}

impl Job {
    fn new(name: &GroupKey, group: &GroupKey, queue: &Option<Name>, created: Time) -> Self {
        Self {
            name: name.to_string(),
            group: group.clone(),
            queue: queue.clone(),
            created,
            pods: PodsByState::default(),
            used: Resources::default(),
            waiting: Resources::default(),
            is_waiting: false,
            place: None,
            reason: None,
            pod: None,
        }
    }

    /// Whether any part of it is in this state.
    pub fn is(&self, state: State) -> bool {
        match state {
            State::Waiting => self.is_waiting,
            State::Placed => self.pods.placed > 0 || !self.used.is_empty(),
            State::Leaving => self.pods.leaving > 0,
            State::Ended => self.pods.ended > 0,
        }
    }
}

/// By name. Groups that are shown under one name are one job.
pub(super) fn gather(pods: &[Pod], empty_groups: &[EmptyGroup], waiting: &[Waiting]) -> Vec<Job> {
    let mut jobs = HashMap::<Key, Job>::default();
    for pod in pods {
        let Some((name, group)) = pod.job().zip(pod.group.as_ref()) else { continue };
        let job = jobs.entry(name.key.clone()).or_insert_with(|| Job::new(&name, group, &pod.queue, pod.spec.created));
        job.created = job.created.min(pod.spec.created);
        if !pod.is_placeholder() {
            job.pods.add(pod.state);
        }
        if pod.node.is_some() {
            job.used.add(&pod.spec.request.amounts, 1);
        }
    }
    for EmptyGroup { job, group, queue, created, .. } in empty_groups {
        jobs.entry(job.0.key.clone()).or_insert_with(|| Job::new(&job.0, &group.0, queue, *created));
    }
    for row in waiting {
        let Some(job) = jobs.get_mut(&row.job.key) else { continue };
        job.waiting.add(&row.request, 1);
        // Its first row speaks for it.
        if !job.is_waiting {
            job.is_waiting = true;
            job.place = row.place;
            job.reason = row.reason;
            job.pod = row.pod.clone();
        }
    }
    let mut jobs = Vec::from_iter(jobs.into_values());
    jobs.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    jobs
}
