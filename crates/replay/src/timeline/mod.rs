//! Turns objects, with all that their statuses say, into what was submitted when.
//!
//! ```text
//! cast   which pods Berth places, which are already running, and which are another scheduler's
//! jobs   pods into jobs, with their PodGroups
//! past   what really ran, and what of it a replay must not inherit
//! ```

mod cast;
mod jobs;
mod past;

use std::time::Duration;

use berth_engine::model::{Key, Name, Time};
use berth_objects::catalog::Schedulers;
use berth_objects::{Diagnostic, Kind, Object};
use foldhash::{HashMap, HashSet};

use self::cast::{Casting, Role};
pub use self::jobs::{Job, JobId};
use crate::recording::{Edit, Recording};
use crate::simulation::Submission;
use crate::{Outcome, UNDATED, floor_to_second, is_work};

/// A foreign pod is in no job.
pub(crate) type Arrival = Submission<Option<JobId>>;

pub struct Timeline {
    pub(crate) start: Time,
    /// In order of time, and within a second the pods last.
    pub(crate) steps: Vec<(Time, Step)>,
    /// By the UID of a pod, the pods that it makes, each with how long after its start.
    pub(crate) children: HashMap<Name, Vec<(Duration, Arrival)>>,
    pub(crate) jobs: Vec<Job>,
    /// What really ran, where the input says.
    pub(crate) actual: Option<Outcome>,
    pub(crate) warnings: Vec<String>,
}

pub(crate) enum Step {
    Put(Object),
    Remove(Kind, Key),
    PodGroup(Object, JobId),
    Pod(Arrival),
}

impl Timeline {
    /// The nodes in `drained` are never there. `now` is the start if no work has a time, and `is_now_given` lets it
    /// come before those that there are.
    pub fn new(
        mut objects: Vec<Object>,
        recording: Option<Recording>,
        schedulers: &Schedulers,
        drained: &HashSet<Name>,
        (now, is_now_given): (Time, bool),
    ) -> Result<Self, Diagnostic> {
        date_pods_by_their_owners(&mut objects);
        let start = recording.as_ref().map_or_else(|| start_of(&objects, now, is_now_given), |it| it.start);
        let recorded_until = recording.as_ref().map(|recording| recording.end);
        let Recording { work, edits, .. } = recording.unwrap_or_default();
        let is_drained = |kind, key: &Key| kind == Kind::Node && drained.contains(key.name());

        let (mut pods, mut pod_groups, mut steps) = (Vec::new(), Vec::new(), Vec::new());
        for mut object in objects.into_iter().chain(work) {
            if object.created() == UNDATED && object.kind() != Kind::Pod {
                object.set_created(start);
            }
            match object {
                Object::Pod(pod) => pods.push(pod),
                Object::PodGroup(_) | Object::Gang(_) => pod_groups.push(object),
                _ if is_drained(object.kind(), object.key()) => {}
                _ => steps.push((object.created(), Step::Put(object))),
            }
        }
        for (time, edit) in edits {
            match edit {
                Edit::Put(object) if !is_drained(object.kind(), object.key()) => steps.push((time, Step::Put(object))),
                Edit::Put(_) => {}
                Edit::Remove(kind, key) => steps.push((time, Step::Remove(kind, key))),
            }
        }

        let mut warnings = Vec::new();
        let casting = Casting { schedulers, drained, start, is_recorded: recorded_until.is_some() };
        let mut parts = casting.cast(pods, &mut warnings);
        let (mut jobs, pod_groups) = jobs::gather(&mut parts, pod_groups, &mut warnings);
        let actual = past::outcome(&parts, start, recorded_until);
        past::undo_admission_delays(&mut parts, &pod_groups);
        past::undo_evictions(&mut parts);
        jobs::count_pods(&mut jobs, &parts, &steps)?;
        warn_of_late_nodes(&jobs, &steps, &mut warnings);

        steps.extend(pod_groups.into_iter().map(|(group, job)| match job {
            Some(job) => (group.created(), Step::PodGroup(jobs[job].as_submitted(group), job)),
            None => (group.created(), Step::Put(group)),
        }));
        let (parents, mut children) = (past::starts_of_parents(&parts), HashMap::<_, Vec<_>>::default());
        steps.reserve(parts.len());
        for part in parts {
            let parent = past::parent_of(&part, &parents);
            let bound_at = part.pod.model.bound_at.filter(|_| part.role == Role::Foreign);
            let time = bound_at.unwrap_or(part.pod.model.created);
            match parent {
                Some((uid, delay)) => children.entry(uid).or_default().push((delay, part.into_arrival())),
                None => steps.push((time, Step::Pod(part.into_arrival()))),
            }
        }
        for (time, _) in &mut steps {
            *time = floor_to_second(*time).max(start);
        }
        steps.sort_by_key(|(time, step)| (*time, matches!(step, Step::Pod(_))));
        Ok(Self { start, steps, children, jobs, actual, warnings })
    }
}

/// The earliest `creationTimestamp`. But undated work is meant for the cluster as it is, however old its nodes are.
fn start_of(objects: &[Object], now: Time, is_now_given: bool) -> Time {
    let dated = objects.iter().filter(|object| object.created() != UNDATED);
    let has_dated_work = dated.clone().any(|object| is_work(object.kind()));
    let earliest = dated.map(Object::created).chain(is_now_given.then_some(now)).min();
    floor_to_second(earliest.filter(|_| has_dated_work).unwrap_or(now))
}

/// A pod that a stored workload lacks would have been made with it.
fn date_pods_by_their_owners(objects: &mut [Object]) {
    let workloads = objects.iter().filter(|object| matches!(object, Object::Workload(_)));
    let created: HashMap<_, _> = workloads.map(|it| ((it.kind(), it.key().clone()), it.created())).collect();
    for object in objects.iter_mut().filter(|it| it.kind() == Kind::Pod && it.created() == UNDATED) {
        let owner = object.owner().and_then(|it| Some((it.kind?, Key::new(object.key().namespace(), &it.name))));
        if let Some(&time) = owner.and_then(|owner| created.get(&owner)) {
            object.set_created(time);
        }
    }
}

/// Today's nodes are often younger than last month's jobs.
fn warn_of_late_nodes(jobs: &[Job], steps: &[(Time, Step)], warnings: &mut Vec<String>) {
    let nodes = steps.iter().filter(|(_, step)| matches!(step, Step::Put(Object::Node(_))));
    let Some(first) = nodes.map(|&(time, _)| floor_to_second(time)).min() else { return };
    if jobs.iter().any(|job| job.submitted < first) {
        let first = berth_objects::format_time(first);
        warnings.push(format!(
            "some jobs come before the first node, which appears at {first}; to have nodes there from the start, take \
             out their creationTimestamp"
        ));
    }
}
