//! What the running scheduler has written on one job's objects, for someone who may read no others.

use berth_engine::model::{Key, Name, Time};
use berth_engine::report::Reason;
use berth_objects::catalog::job_of;
use berth_objects::names::{IN_LINE, JOB_NAME, POD_EVICTED, PREEMPTED};
use berth_objects::{Named, Object, Pod, parse_time};
use serde::{Deserialize, Serialize};

use super::standing::TO_HELP;
use super::{advice, json};

/// Its fields mean what they do in an `Explanation`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct JobStatus {
    /// Always true. It tells this from a full explanation.
    pub from_status: bool,
    #[serde(serialize_with = "json::key")]
    pub job: Key,
    #[serde(serialize_with = "json::optional_key")]
    pub pod: Option<Key>,
    pub verdict: StatusVerdict,
    pub message: String,
    pub wait: Option<WaitCondition>,
    /// Its place in line and its estimated start.
    pub line: Option<String>,
    pub smallest_change: Vec<String>,
    /// When, for whom and why, while the cluster keeps the event.
    pub last_eviction: Option<String>,
    pub pods: PodCounts,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum StatusVerdict {
    /// For room or quota. Whether that will ever come cannot be told from here.
    Waits,
    Blocked,
    /// No scheduler has written on it yet.
    NotTried,
    Admitted,
    Placed,
    Ended,
}

#[derive(Debug, Serialize)]
pub struct WaitCondition {
    pub reason: String,
    pub message: String,
}

#[derive(Debug, Default, Serialize)]
pub struct PodCounts {
    pub waiting: usize,
    pub placed: usize,
    pub ended: usize,
}

/// What one namespace shows.
#[derive(Default)]
pub struct NamespaceListing {
    pub objects: Vec<Object>,
    /// Oldest first.
    pub events: Vec<Event>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    pub reason: String,
    pub last_timestamp: String,
    involved_object: Involved,
    message: String,
}

#[derive(Deserialize)]
struct Involved {
    name: Name,
    uid: Name,
}

impl NamespaceListing {
    /// The scheduler's sentence on where the job stands.
    fn standing<'a>(&'a self, members: &[&Pod], group: Option<&'a berth_objects::PodGroup>) -> Option<&'a str> {
        let condition = group.and_then(|group| group.status.conditions.iter().find(|it| it.reason == IN_LINE));
        let is_of_member = |event: &&Event| {
            event.reason == IN_LINE && members.iter().any(|pod| pod.model.uid == event.involved_object.uid)
        };
        Some(condition.map(|it| &it.message).or_else(|| Some(&self.events.iter().rfind(is_of_member)?.message))?)
    }

    /// By name, since the pod that takes a victim's place has another UID. One from before the job is another job's.
    fn last_eviction(&self, job: &Key, members: &[&Pod], created: Option<Time>) -> Option<String> {
        let is_of_job = |event: &&Event| match event.reason.as_str() {
            POD_EVICTED => event.involved_object.name == job.name(),
            PREEMPTED => members.iter().any(|pod| pod.model.key.name() == event.involved_object.name),
            _ => false,
        };
        let event = self.events.iter().rfind(is_of_job)?;
        let is_recent = created.is_none_or(|created| parse_time(&event.last_timestamp).is_ok_and(|at| at >= created));
        is_recent.then(|| format!("{}: {}", event.last_timestamp, event.message))
    }
}

impl JobStatus {
    pub fn of_pod(work: &NamespaceListing, name: &str) -> Option<Self> {
        let pod = pods(&work.objects).find(|pod| pod.model.key.name() == name)?;
        let job = job_of(pod);
        let group = work.objects.iter().find_map(|object| match object {
            Object::PodGroup(group) if group.meta.key == job.key => Some(&**group),
            _ => None,
        });
        let mates = Vec::from_iter(pods(&work.objects).filter(|other| job_of(other) == job));
        Some(Self::new(job.shown(), &[pod], None).with_line_and_eviction(work, &mates, group))
    }

    /// By the name of its PodGroup, its application, or what controls its pods or its PodGroup.
    pub fn of_job(work: &NamespaceListing, name: &str) -> Option<Self> {
        let objects = &work.objects;
        let is_named = |object: &Object| object.owner().is_some_and(|owner| owner.name == name);
        let group = objects.iter().find_map(|object| match object {
            Object::PodGroup(group) if group.meta.key.name() == name || is_named(object) => Some(&**group),
            _ => None,
        });
        let is_member = |pod: &&Pod| {
            let job = job_of(pod).shown();
            job.name() == name
                || group.is_some_and(|group| group.meta.key == job)
                || pod.facts.owner.as_ref().is_some_and(|owner| owner.name == name)
                || pod.model.labels.get(JOB_NAME).is_some_and(|job| job == name)
        };
        let members = Vec::from_iter(pods(objects).filter(is_member));
        let any = group.map(|group| &group.meta.key).or(members.first().map(|pod| &pod.model.key))?;
        let status = Self::new(Key::new(any.namespace(), name), &members, group.map(|group| &group.value));
        Some(status.with_line_and_eviction(work, &members, group))
    }

    fn with_line_and_eviction(
        mut self,
        work: &NamespaceListing,
        members: &[&Pod],
        group: Option<&Named<berth_objects::PodGroup>>,
    ) -> Self {
        self.last_eviction = work.last_eviction(&self.job, members, group.map(|group| group.meta.created));
        let standing = work.standing(members, group.map(|group| &group.value)).filter(|_| self.wait.is_some());
        if let Some((_, advice)) = standing.and_then(|sentence| sentence.split_once(TO_HELP)) {
            self.smallest_change = vec![advice.into()];
        }
        self.line = standing.and_then(|sentence| sentence.split(TO_HELP).next()).map(str::to_owned);
        self
    }

    fn new(job: Key, members: &[&Pod], group: Option<&berth_objects::PodGroup>) -> Self {
        let (ended, live): (Vec<&Pod>, Vec<&Pod>) = members.iter().partition(|pod| pod.model.phase.is_finished());
        let (placed, waiting): (Vec<&Pod>, Vec<&Pod>) = live.into_iter().partition(|pod| pod.model.node.is_some());
        let first = waiting.iter().min_by_key(|pod| (pod.scheduled.is_none(), &pod.model.key));
        let of_pod = first.and_then(|pod| pod.scheduled.as_ref()).map(|it| WaitCondition::new(&it.reason, &it.message));
        let mut conditions = group.iter().flat_map(|group| &group.status.conditions);
        let refusal = conditions.find(|condition| condition.r#type == "Unschedulable" && condition.status == "True");
        let is_short = members.is_empty() || first.is_some();
        let wait = of_pod.or(refusal.filter(|_| is_short).map(|it| WaitCondition::new(&it.reason, &it.message)));

        let (verdict, message) = match &wait {
            Some(condition) if condition.is_blocked() => (StatusVerdict::Blocked, condition.message.as_str()),
            Some(condition) => (StatusVerdict::Waits, condition.message.as_str()),
            None if members.is_empty() && group.is_some_and(|group| group.status.phase == "Inqueue") => {
                (StatusVerdict::Admitted, "its queue has admitted it, and it has no pods yet")
            }
            None if group.is_some_and(|group| group.status.phase == "Completed") => {
                (StatusVerdict::Ended, "it has completed")
            }
            None if is_short => (StatusVerdict::NotTried, "check that a scheduler serves its schedulerName"),
            None if placed.is_empty() => (StatusVerdict::Ended, "all of its pods have ended"),
            None => (StatusVerdict::Placed, "no pod of it waits"),
        };
        Self {
            from_status: true,
            job,
            pod: first.map(|pod| pod.model.key.clone()),
            verdict,
            message: message.to_owned(),
            line: None,
            smallest_change: wait.iter().filter_map(WaitCondition::advice).map(str::to_owned).collect(),
            last_eviction: None,
            wait,
            pods: PodCounts { waiting: waiting.len(), placed: placed.len(), ended: ended.len() },
        }
    }
}

impl WaitCondition {
    /// Berth writes one word for both of the reasons that more nodes would lift.
    fn new(reason: &str, message: &str) -> Self {
        let reason = match reason {
            "Unschedulable" | "NotEnoughResources" if message.starts_with("0/") => Reason::NoNodeFits.as_str(),
            "Unschedulable" | "NotEnoughResources" => Reason::GangDoesNotFit.as_str(),
            "SchedulingGated" => Reason::Gated.as_str(),
            other => other,
        };
        Self { reason: reason.into(), message: message.into() }
    }

    fn known_reason(&self) -> Option<Reason> {
        Reason::ALL.into_iter().find(|reason| reason.as_str() == self.reason)
    }

    fn is_blocked(&self) -> bool {
        self.known_reason().is_none_or(advice::is_blocking)
    }

    fn advice(&self) -> Option<&'static str> {
        advice::for_reason(self.known_reason()?)
    }
}

fn pods(objects: &[Object]) -> impl Iterator<Item = &Pod> {
    objects.iter().filter_map(|object| if let Object::Pod(pod) = object { Some(&**pod) } else { None })
}
