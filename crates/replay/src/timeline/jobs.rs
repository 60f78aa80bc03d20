//! The jobs that a replay reports on. They follow from the pods alone, so they are the same under any configuration.

use berth_engine::model::{GroupKey, GroupKind, Key, Name, Time};
use berth_objects::catalog::{job_of, user_of};
use berth_objects::names::JOB_NAME;
use berth_objects::{Diagnostic, EXPANDED_OBJECTS, Kind, Object};
use foldhash::HashMap;

use super::cast::{Part, Role, is_stored};
use super::{Arrival, Step};
use crate::{Load, floor_to_second};

/// A position among the jobs, which come by age.
pub type JobId = usize;

#[derive(Clone, Debug)]
pub struct Job {
    /// Several may have had one name, one after another.
    pub name: Key,
    pub user: Option<Name>,
    /// Where Berth put it. Empty if it had none.
    pub queue: Name,
    pub submitted: Time,
    /// Without those that a batch Job makes as others finish.
    pub pods: u32,
    /// Of those pods together.
    pub load: Load,
    /// A pod of it came bound, so its wait is not the replay's doing.
    pub was_running: bool,
    /// How many of its pods have yet to stop for good.
    pub(crate) pods_left: u32,
    pub(crate) completions: Option<Box<Completions>>,
}

/// The pods that a batch Job makes as its earlier ones finish.
#[derive(Clone, Debug)]
pub(crate) struct Completions {
    like: Arrival,
    indexes: std::ops::Range<u32>,
}

impl Completions {
    pub fn next_pod(&mut self, now: Time) -> Option<Arrival> {
        const INDEX: &str = "batch.kubernetes.io/job-completion-index";
        let (index, mut arrival) = (self.indexes.next()?, self.like.clone());
        let name = format!("{}-{index}", arrival.pod.facts.owner.as_ref()?.name);
        let model = &mut arrival.pod.model;
        (model.key, model.created) = (Key::new(model.key.namespace(), &name), now);
        let value = |key: &Name, old: &Name| if key == INDEX { index.to_string().into() } else { old.clone() };
        model.labels = model.labels.iter().map(|(key, old)| (key.clone(), value(key, old))).collect();
        Some(arrival)
    }
}

impl Job {
    fn of(first: &Part, key: &GroupKey) -> Self {
        let model = &first.pod.model;
        let by_label = model.labels.get(JOB_NAME).map(|name| Key::new(model.key.namespace(), name));
        Self {
            name: by_label.unwrap_or_else(|| key.shown()),
            user: user_of(&first.pod),
            queue: Name::default(),
            submitted: model.created,
            pods: 0,
            load: Load::default(),
            was_running: false,
            pods_left: 0,
            completions: None,
        }
    }

    /// Its PodGroup, less what a scheduler has since written on it.
    pub(super) fn as_submitted(&self, mut group: Object) -> Object {
        let was_decided_on = !self.was_running && !group.uid().is_empty();
        match &mut group {
            Object::PodGroup(group) if was_decided_on => group.value.status = Default::default(),
            Object::Gang(gang) if was_decided_on => gang.value.conditions.clear(),
            _ => {}
        }
        group
    }
}

/// Which pods name a PodGroup.
#[derive(Clone, Copy)]
enum Members {
    Absent,
    /// Only another scheduler's.
    Foreign,
    Own(JobId),
}

/// Gives each of Berth's pods its job. Returns the jobs, and the PodGroups that take part, each with its job.
pub fn gather(
    parts: &mut [Part],
    mut pod_groups: Vec<Object>,
    warnings: &mut Vec<String>,
) -> (Vec<Job>, Vec<(Object, Option<JobId>)>) {
    pod_groups.sort_by_key(Object::created);
    let mut namesakes: HashMap<GroupKey, Vec<usize>> = HashMap::default();
    for (at, group) in pod_groups.iter().enumerate() {
        if let Some(kind) = group.kind().group_kind() {
            namesakes.entry(GroupKey { key: group.key().clone(), kind }).or_default().push(at);
        }
    }
    let (mut jobs, mut ids) = (Vec::new(), HashMap::<(GroupKey, usize), JobId>::default());
    let mut members = vec![Members::Absent; pod_groups.len()];
    for (at, part) in parts.iter_mut().enumerate() {
        let key = job_of(&part.pod);
        // Of the PodGroups that have had this name, the last that came before the pod, or else the first.
        let pod_group = namesakes.get(&key).map(|all| {
            all[all.partition_point(|&it| pod_groups[it].created() <= part.pod.model.created).saturating_sub(1)]
        });
        if part.role != Role::Foreign {
            let generation = if key.kind == GroupKind::Pod { at } else { pod_group.unwrap_or(0) };
            part.job = Some(*ids.entry((key, generation)).or_insert_with_key(|(key, _)| {
                jobs.push(Job::of(part, key));
                jobs.len() - 1
            }));
        }
        if let Some(pod_group) = pod_group {
            members[pod_group] = match (part.job, members[pod_group]) {
                (Some(job), _) | (None, Members::Own(job)) => Members::Own(job),
                (None, _) => Members::Foreign,
            };
        }
    }

    let (mut kept, mut empty) = (Vec::new(), Vec::new());
    for (group, members) in pod_groups.into_iter().zip(members) {
        match members {
            Members::Foreign => {}
            // Berth would admit it and keep quota for pods that never come.
            Members::Absent if !group.uid().is_empty() => empty.push(group.key().clone()),
            Members::Absent => kept.push((group, None)),
            Members::Own(job) => kept.push((group, Some(job))),
        }
    }
    if let Some(first) = empty.iter().min() {
        let others = crate::like_the_others(empty.len());
        warnings.push(format!("PodGroup {first} has no pods in the time that is replayed, and is left out{others}"));
    }
    (jobs, kept)
}

/// Sums each job's pods. Those that a batch Job makes as others finish count only in `pods_left`.
pub fn count_pods(jobs: &mut [Job], parts: &[Part], steps: &[(Time, Step)]) -> Result<(), Diagnostic> {
    let batch_jobs = steps.iter().filter_map(|(_, step)| match step {
        Step::Put(Object::Workload(it)) if it.value.kind == Kind::BatchJob => Some((&it.meta.key, it.value.ranks)),
        _ => None,
    });
    let completions: HashMap<&Key, u32> = batch_jobs.collect();
    // For a job whose pods were all made from its template: one of them, and how many it needs.
    let mut templates: Vec<Option<(&Part, u32)>> = vec![None; jobs.len()];
    for part in parts {
        let Some(id) = part.job else { continue };
        let (job, model) = (&mut jobs[id], &part.pod.model);
        let owner = part.pod.facts.owner.as_ref().filter(|it| it.kind == Some(Kind::BatchJob) && !is_stored(&part.pod));
        let needed = owner.and_then(|owner| completions.get(&Key::new(model.key.namespace(), &owner.name)));
        let is_alike = job.pods == 0 || templates[id].is_some_and(|(it, _)| it.pod.facts.owner.as_ref() == owner);
        templates[id] = needed.filter(|_| is_alike && model.node.is_none()).map(|&needed| (part, needed));
        job.submitted = floor_to_second(job.submitted.min(model.created));
        job.was_running |= part.role == Role::Bound;
        job.load += Load::of(&model.request.amounts);
        job.pods += 1;
        job.pods_left = job.pods;
    }

    let mut to_come = 0;
    for (job, template) in jobs.iter_mut().zip(templates) {
        let Some((part, needed)) = template.filter(|&(_, needed)| needed > job.pods) else { continue };
        to_come += u64::from(needed - job.pods);
        if to_come > EXPANDED_OBJECTS {
            let message = format!("{needed} pods would pass the limit of {EXPANDED_OBJECTS} pods from workloads");
            return Err(Diagnostic::in_field("spec.completions", message).in_source(format!("Job {}", job.name)));
        }
        let like = Arrival { pod: part.pod.clone(), life: part.life, tag: part.job };
        job.completions = Some(Box::new(Completions { like, indexes: job.pods..needed }));
        job.pods_left = needed;
    }
    Ok(())
}
