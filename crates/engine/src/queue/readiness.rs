//! Whether a group may take turns at all, and with which pods.

use std::cmp::Reverse;

use crate::arena::{GroupId, PodId};
use crate::cluster::{Cluster, Counts, GroupEntry, SubGroupEntry};
use crate::model::{BestEffort, GroupFault, Name};
use crate::report::Wait;

pub fn may_take_turns(cluster: &Cluster, group: GroupId) -> bool {
    cluster.groups[group].admitted && is_complete(cluster, group)
}

/// Nothing but admission and room can stand in its way.
pub fn is_complete(cluster: &Cluster, group: GroupId) -> bool {
    fault(cluster, group).is_none() && lack_of_pods(cluster, group).is_none() && !awaits_placeholders(cluster, group)
}

/// What is wrong with a group or its queue.
pub fn fault(cluster: &Cluster, group: GroupId) -> Option<Wait> {
    let group = &cluster.groups[group];
    match group.spec.as_ref().and_then(|spec| spec.fault.as_ref()) {
        Some(GroupFault::Unsupported(what)) => Some(Wait::Unsupported(what.clone())),
        Some(GroupFault::Rejected(why)) => Some(Wait::Rejected(why.clone())),
        None => unknown_topology(cluster, group).or_else(|| {
            let queue = &cluster.queues[group.queue?];
            Some(Wait::QueueUnusable { fault: queue.fault.clone()?, queue: queue.spec.name.clone() })
        }),
    }
}

#[inline]
fn unknown_topology(cluster: &Cluster, group: &GroupEntry) -> Option<Wait> {
    if !group.has_structure() {
        return None;
    }
    let unknown = group.requests().filter(|request| cluster.closeness(request).is_unknown);
    let request = unknown.map(ToString::to_string).min()?;
    Some(Wait::UnknownTopology(request.into()))
}

pub fn lack_of_pods(cluster: &Cluster, group: GroupId) -> Option<Wait> {
    let group = &cluster.groups[group];
    if group.queue.is_none() {
        return Some(Wait::GroupMissing(group.key.clone()));
    }
    let too_few = |role: Option<&Name>, have: i32, need: i32| {
        (have < need).then(|| Wait::TooFewPods {
            group: group.key.clone(),
            role: role.cloned(),
            have: have as u32,
            need: need as u32,
        })
    };
    too_few(None, group.counts.available(), group.min_pods)
        .or_else(|| group.roles.iter().find_map(|role| too_few(Some(&role.name), role.counts.available(), role.min)))
        .or_else(|| if group.has_structure() { lack_of_sub_groups(group) } else { None })
}

/// That too few of a gang's sub-groups have their pods, or that without the others it has too few.
fn lack_of_sub_groups(group: &GroupEntry) -> Option<Wait> {
    for minimum in group.sub_group_minimums() {
        let have = group.count_whole(&minimum.policy, Counts::available);
        if have < minimum.count {
            let (group, policy) = (group.key.clone(), minimum.policy.clone());
            return Some(Wait::TooFewSubGroups { group, policy, have: have as u32, need: minimum.count as u32 });
        }
    }
    let incomplete = || {
        let all = group.sub_groups().map(|(_, each)| each);
        all.filter(|each| !each.is_complete() && each.parent.is_none_or(|parent| group.sub_group(parent).is_complete()))
    };
    let stuck: i32 = incomplete().map(|each| each.counts.waiting - each.counts.blocked).sum();
    if group.counts.available() - stuck >= group.min_pods {
        return None;
    }
    incomplete().min_by_key(|each| &each.spec.name).map(|sub_group| too_few_in(group, sub_group))
}

/// That one of a pod's own sub-groups has too few pods.
#[inline]
pub fn lack_of_pods_in_sub_group(cluster: &Cluster, pod: PodId) -> Option<Wait> {
    cluster.pods[pod].sub_group?;
    let (_, group) = cluster.group_of(pod)?;
    let (_, sub_group) = group.sub_groups_of(&cluster.pods[pod]).find(|(_, each)| !each.is_complete())?;
    Some(too_few_in(group, sub_group))
}

fn too_few_in(group: &GroupEntry, sub_group: &SubGroupEntry) -> Wait {
    Wait::TooFewInSubGroup {
        group: group.key.clone(),
        sub_group: sub_group.spec.name.clone(),
        have: sub_group.counts.available() as u32,
        need: sub_group.size() as u32,
    }
}

/// That the configuration lacks the action that places such a pod.
pub fn missing_action(cluster: &Cluster, pod: PodId) -> Option<Wait> {
    let policy = &cluster.policy;
    let text = match cluster.shape(pod).is_best_effort() {
        true if policy.best_effort == BestEffort::Never => {
            "it requests nothing, and the configuration has no backfill action"
        }
        false if !policy.allocate => "the configuration has no allocate action",
        _ => return None,
    };
    Some(Wait::Unsupported(Name::new_static(text)))
}

/// The group of placeholders that a group's pods wait for and take over, if it exists.
pub fn placeholders_of(cluster: &Cluster, group: GroupId) -> Option<GroupId> {
    cluster.groups.find(cluster.groups[group].spec.as_ref()?.placeholders.as_ref()?)
}

pub fn awaits_placeholders(cluster: &Cluster, group: GroupId) -> bool {
    let has_placeholders = cluster.groups[group].spec.as_ref().is_some_and(|spec| spec.placeholders.is_some());
    has_placeholders
        && !placeholders_of(cluster, group).is_some_and(|placeholders| cluster.groups[placeholders].started)
}

/// Appends those of a group's pods that could be tried and that `include` accepts, in the order of their turns.
pub fn line_up(cluster: &Cluster, group: GroupId, pods: &mut Vec<PodId>, mut include: impl FnMut(PodId) -> bool) {
    let start = pods.len();
    for &pod in &cluster.groups[group].pods {
        let is_stopped = || missing_action(cluster, pod).is_some() || lack_of_pods_in_sub_group(cluster, pod).is_some();
        if cluster.pods[pod].can_be_tried() && !is_stopped() && include(pod) {
            pods.push(pod);
        }
    }
    pods[start..].sort_by_key(|&id| {
        let pod = &cluster.pods[id];
        let is_backfill = cluster.policy.best_effort == BestEffort::Last && cluster.shape(id).is_best_effort();
        let priority = if cluster.policy.pod_priority { pod.own_priority() } else { 0 };
        let index = pod.member().map(|member| member.index);
        // A gang's need is that of its first pods, and one that no node could hold must claim no share.
        (pod.is_impossible(), is_backfill, Reverse(priority), index, pod.spec.created, &pod.spec.key)
    });
}

/// The pods of the turn in which this one would be placed.
pub fn turn_of(cluster: &Cluster, pod: PodId, group: GroupId) -> Vec<PodId> {
    let Some(gang) = cluster.forming_around(pod) else { return vec![pod] };
    let mut pods = Vec::new();
    line_up(cluster, group, &mut pods, |other| gang.sub_group.is_none() || cluster.is_in(other, gang));
    pods
}
