use berth_engine::model::{GroupKey, Key, Name, Resources, Time};
use berth_engine::report::Reason;
use foldhash::HashMap;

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
    /// How many of its pods are in each [`State`], without placeholders.
    pub pods: [usize; 4],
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

impl Job {
    fn new(name: &GroupKey, group: &GroupKey, queue: &Option<Name>, created: Time) -> Self {
        Self {
            name: name.to_string(),
            group: group.clone(),
            queue: queue.clone(),
            created,
            pods: [0; 4],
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
            State::Placed => self.pods[state as usize] > 0 || !self.used.is_empty(),
            State::Leaving | State::Ended => self.pods[state as usize] > 0,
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
        job.pods[pod.state as usize] += usize::from(!pod.is_placeholder());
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
        if !std::mem::replace(&mut job.is_waiting, true) {
            (job.place, job.reason, job.pod) = (row.place, row.reason, row.pod.clone());
        }
    }
    let mut jobs = Vec::from_iter(jobs.into_values());
    jobs.sort_unstable_by(|a, b| a.name.cmp(&b.name));
    jobs
}
