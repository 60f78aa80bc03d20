//! Whether a group may take turns at all, and with which pods.

use std::cmp::Reverse;

use crate::arena::{GroupId, PodId};
use crate::cluster::Cluster;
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
        None => {
            let queue = &cluster.queues[group.queue?];
            Some(Wait::QueueUnusable { fault: queue.fault.clone()?, queue: queue.spec.name.clone() })
        }
    }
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
        if cluster.pods[pod].can_be_tried() && missing_action(cluster, pod).is_none() && include(pod) {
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
    if !cluster.groups[group].is_forming() {
        return vec![pod];
    }
    let mut pods = Vec::new();
    line_up(cluster, group, &mut pods, |_| true);
    pods
}
