//! What each pod of the input does in a replay.

use std::time::Duration;

use berth_engine::model::{Name, Phase, Shared, Time};
use berth_objects::catalog::Schedulers;
use berth_objects::names::DURATION;
use berth_objects::placeholders::is_placeholder;
use berth_objects::{Facts, Pod, parse_duration};
use foldhash::{HashMap, HashSet};

use super::{Arrival, JobId};
use crate::UNDATED;
use crate::simulation::{Life, unbind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Berth decides where and when it runs, whatever really became of it.
    Placed,
    /// Berth's own, but it comes bound: it ran before the start, or a manifest names its node.
    Bound,
    /// It takes room where and when it really did.
    Foreign,
}

/// A pod as the input has it, until [`Part::into_arrival`].
pub struct Part {
    pub pod: Box<Pod>,
    pub role: Role,
    pub life: Life,
    pub job: Option<JobId>,
}

pub struct Casting<'a> {
    pub schedulers: &'a Schedulers,
    pub drained: &'a HashSet<Name>,
    pub start: Time,
    pub is_recorded: bool,
}

impl Casting<'_> {
    /// The parts come by age.
    #[expect(clippy::vec_box, reason = "each pod stays in the box that the catalog takes it in")]
    pub fn cast(&self, pods: Vec<Box<Pod>>, warnings: &mut Vec<String>) -> Vec<Part> {
        // On a cluster with no batch scheduler, there is nothing to replay but the default scheduler's work.
        let takes_all = *self.schedulers == Schedulers::Unnamed && !pods.iter().any(|pod| self.is_served(pod));
        let (mut parts, mut timeless) = (Vec::with_capacity(pods.len()), Vec::new());
        let mut renamed = HashMap::<Shared<Facts>, Shared<Facts>>::default();
        for mut pod in pods {
            let Some(role) = self.role(&pod, takes_all) else { continue };
            let life = life(&pod);
            if pod.model.phase.is_finished() && life == Life::default() {
                timeless.push(pod.model.key);
                continue;
            }
            if pod.model.created == UNDATED {
                pod.model.created = self.start;
            }
            if role == Role::Bound && !(self.is_recorded && is_stored(&pod)) {
                pod.model.bound_at = Some(pod.model.created);
            }
            // Or it would turn foreign once it is bound.
            if role != Role::Foreign && !self.is_served(&pod) {
                let rename =
                    |facts: &Shared<Facts>| Facts { scheduler_name: "berth".into(), ..Facts::clone(facts) }.into();
                pod.facts = renamed.entry(pod.facts.clone()).or_insert_with_key(rename).clone();
            }
            parts.push(Part { pod, role, life, job: None });
        }
        if let Some(first) = timeless.iter().min() {
            let others = crate::like_the_others(timeless.len());
            warnings.push(format!("Pod {first} has ended but does not say when, and is left out{others}"));
        }
        parts.sort_by(|a, b| (a.pod.model.created, &a.pod.model.key).cmp(&(b.pod.model.created, &b.pod.model.key)));
        parts
    }

    fn is_served(&self, pod: &Pod) -> bool {
        self.schedulers.serves(&pod.facts.scheduler_name)
    }

    /// `None` for a pod that is left out.
    fn role(&self, pod: &Pod, takes_all: bool) -> Option<Role> {
        let model = &pod.model;
        let was_followed = self.is_recorded && is_stored(pod);
        let is_on_drained_node = model.node.as_ref().is_some_and(|node| self.drained.contains(node));
        // Berth makes placeholders of its own.
        if is_placeholder(pod)
            || (was_followed && pod.finished_at.is_some_and(|end| end <= self.start))
            || (is_on_drained_node && pod.is_resident())
        {
            return None;
        }
        // Its node was a scheduler's choice, made in the time that is replayed.
        let was_scheduled = match was_followed {
            true => model.bound_at.is_none_or(|time| time >= self.start),
            false => model.phase.is_finished() || (is_stored(pod) && model.created != UNDATED),
        };
        let is_unclaimed = *self.schedulers == Schedulers::Unnamed && model.node.is_none() && !was_followed;
        let is_own = self.is_served(pod) || is_unclaimed || (takes_all && was_scheduled && !pod.is_resident());
        match is_own {
            true if was_scheduled || is_on_drained_node || model.node.is_none() => Some(Role::Placed),
            true => Some(Role::Bound),
            false => model.node.is_some().then_some(Role::Foreign),
        }
    }
}

pub fn is_stored(pod: &Pod) -> bool {
    !pod.model.uid.is_empty()
}

/// When it really ended, or is due to.
pub fn real_end(pod: &Pod) -> Option<Time> {
    pod.finished_at.or(pod.model.deleted_by)
}

fn life(pod: &Pod) -> Life {
    let stated = pod.annotations.get(DURATION).and_then(|text| parse_duration(text).ok());
    let observed = pod.model.bound_at.zip(real_end(pod)).map(|(start, end)| start.until(end));
    // Kubernetes ends a pod at its deadline.
    let limit = pod.facts.limit_seconds.filter(|_| stated.is_some() || !pod.model.phase.is_finished());
    let limit = limit.map(|seconds| Duration::from_secs(seconds.into()));
    Life {
        runs_for: [stated.or(observed), limit].into_iter().flatten().min(),
        deleted_at: real_end(pod).filter(|_| observed.is_none()),
    }
}

impl Part {
    pub fn into_arrival(self) -> Arrival {
        let Self { mut pod, role, life, job } = self;
        match role {
            Role::Placed => unbind(&mut pod),
            Role::Bound | Role::Foreign => {
                (pod.model.phase, pod.model.deleted_by, pod.finished_at) = (Phase::Running, None, None);
            }
        }
        Arrival { pod, life, tag: job }
    }
}
