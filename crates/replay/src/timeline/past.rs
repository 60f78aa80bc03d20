//! What really ran, and the marks that the real scheduler has left on when pods were created.

use std::time::Duration;

use berth_engine::model::{Name, Time};
use berth_objects::{Kind, Object};
use foldhash::HashMap;

use super::JobId;
use super::cast::{Part, Role, is_stored, real_end};
use crate::{Eviction, Load, Outcome, Run, floor_to_second};

/// `None` if no pod says when it ran.
pub fn outcome(parts: &[Part], start: Time, recorded_until: Option<Time>) -> Option<Outcome> {
    let tells = |part: &Part| part.role == Role::Placed && part.pod.model.bound_at.is_some();
    if recorded_until.is_none() && !parts.iter().any(tells) {
        return None;
    }
    let mut outcome = Outcome { end: recorded_until.unwrap_or(start), ..Outcome::default() };
    for part in parts {
        let (pod, Some(job)) = (&part.pod, part.job) else { continue };
        let (model, end) = (&pod.model, real_end(pod).map(floor_to_second));
        let Some(bound_at) = model.bound_at.or(model.node.as_ref().map(|_| model.created)) else {
            outcome.given_up.extend(end.map(|end| (job, end, String::new())));
            outcome.end = outcome.end.max(floor_to_second(model.created));
            continue;
        };
        let start = floor_to_second(bound_at).max(start);
        let end = end.map(|end| end.max(start));
        outcome.end = outcome.end.max(end.unwrap_or(start));
        let (node, load) = (model.node.clone().unwrap_or_default(), Load::of(&model.request.amounts));
        let is_lost = pod.disrupted && end.is_some();
        outcome.runs.push(Run { pod: model.key.clone(), node, job, start, end, load, is_lost });
    }
    outcome.runs.sort_by_key(|run| run.start);
    for (at, run) in outcome.runs.iter().enumerate() {
        outcome.evictions.extend(run.end.filter(|_| run.is_lost).map(|time| Eviction { time, run: at, cause: None }));
    }
    outcome.evictions.sort_by_key(|eviction| eviction.time);
    Some(outcome)
}

/// Volcano's Job controller, like Kubeflow's, makes no pod until the scheduler admits the PodGroup. Such pods were
/// asked for when the group was, and the time between is a wait.
pub fn undo_admission_delays(parts: &mut [Part], pod_groups: &[(Object, Option<JobId>)]) {
    let mut groups: HashMap<JobId, (&Object, Time)> = HashMap::default();
    for (group, job) in pod_groups.iter().filter(|(group, _)| !group.uid().is_empty() && group.owner().is_some()) {
        groups.extend(job.map(|job| (job, (group, Time(i64::MAX)))));
    }
    for part in parts.iter() {
        if let Some(((_, first_bind), bound_at)) =
            part.job.and_then(|job| groups.get_mut(&job)).zip(part.pod.model.bound_at)
        {
            *first_bind = bound_at.min(*first_bind);
        }
    }
    for part in parts.iter_mut().filter(|part| part.role == Role::Placed && is_stored(&part.pod)) {
        let Some(&(group, first_bind)) = part.job.and_then(|job| groups.get(&job)) else { continue };
        if group.owner() == part.pod.facts.owner.as_ref() && part.pod.model.created <= first_bind {
            part.pod.model.created = part.pod.model.created.min(group.created());
        }
    }
}

/// A pod that was evicted and the one that replaced it are one piece of work, which Berth may not evict at all.
pub fn undo_evictions(parts: &mut Vec<Part>) {
    let is_victim = |part: &Part| {
        let pod = &part.pod;
        part.role == Role::Placed && pod.disrupted && pod.facts.owner.is_some() && pod.model.bound_at.is_some()
    };
    let mut jobs: HashMap<Option<JobId>, Vec<(Time, usize)>> = HashMap::default();
    jobs.extend(parts.iter().filter(|part| is_victim(part)).map(|part| (part.job, Vec::new())));
    if jobs.is_empty() {
        return;
    }
    for (at, part) in parts.iter().enumerate() {
        if let Some(unpaired) = jobs.get_mut(&part.job) {
            unpaired.push((part.pod.model.created, at));
        }
    }
    jobs.values_mut().for_each(|unpaired| unpaired.sort());

    let mut is_replaced = vec![false; parts.len()];
    for at in 0..parts.len() {
        let Some(unpaired) = jobs.get_mut(&parts[at].job).filter(|_| is_victim(&parts[at])) else { continue };
        let victim = &parts[at].pod;
        let first = unpaired.partition_point(|&(created, _)| Some(created) <= victim.model.bound_at);
        let is_like = |&(_, other): &(Time, usize)| {
            let pod = &parts[other].pod;
            other > at && pod.facts.owner == victim.facts.owner && pod.model.request == victim.model.request
        };
        if let Some(position) = unpaired[first..].iter().position(is_like) {
            let (_, replacement) = unpaired.remove(first + position);
            parts[replacement].pod.model.created = parts[at].pod.model.created;
            is_replaced[at] = true;
        }
    }
    let mut is_replaced = is_replaced.into_iter();
    parts.retain(|_| is_replaced.next() == Some(false));
}

/// By UID, when each pod that has made others really started, if it is for Berth to start it again.
pub fn starts_of_parents(parts: &[Part]) -> HashMap<Name, Time> {
    let owners = parts.iter().filter_map(|part| part.pod.facts.owner.as_ref()).filter(|it| it.kind == Some(Kind::Pod));
    let owners: foldhash::HashSet<&Name> = owners.map(|owner| &owner.uid).collect();
    let parents = parts.iter().filter(|it| it.role == Role::Placed && is_stored(&it.pod)).map(|part| &part.pod.model);
    parents.filter(|it| owners.contains(&it.uid)).filter_map(|it| Some((it.uid.clone(), it.bound_at?))).collect()
}

/// For a pod that another made, as a Spark driver does its executors: that one's UID, and how long it had run by then.
pub fn parent_of(part: &Part, parents: &HashMap<Name, Time>) -> Option<(Name, Duration)> {
    let owner = part.pod.facts.owner.as_ref().filter(|_| part.role == Role::Placed)?;
    let started = *parents.get(&owner.uid).filter(|&&started| started <= part.pod.model.created)?;
    Some((owner.uid.clone(), started.until(part.pod.model.created)))
}
