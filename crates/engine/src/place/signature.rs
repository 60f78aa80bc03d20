//! Which units would fare alike, so that one's failure can stand for the others'.

use smallvec::SmallVec;

use super::Unit;
use crate::arena::{GroupId, PodId, QueueId, SelectorId, SubGroupId};
use crate::cluster::{Cluster, Collective};
use crate::model::{Shared, TopologyRequest};
use crate::queue::limits;

/// Equal for units that would fare the same in the search for room.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum SchedulingSignature {
    /// All the waiting pods of this group or sub-group, and of no other.
    Collective(Collective),
    Gang {
        pods_lacking: usize,
        /// Each run of like pods, with its length.
        runs: Vec<(PodSignature, usize)>,
    },
    Pod(PodSignature),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PodSignature {
    shape_serial: u64,
    selectors: SmallVec<[SelectorId; 2]>,
    queue: QueueId,
    priority: i32,
    /// With the pod's own priority, where its group makes a difference.
    group: Option<(GroupId, i32)>,
    topology: Option<Shared<TopologyRequest>>,
    sub_group: Option<SubGroupId>,
    is_daemon_pod: bool,
    never_preempts: bool,
    was_evicted_lately: bool,
    must_respect_promises: bool,
    /// How many reservations it would end in time for.
    backfills: usize,
}

impl SchedulingSignature {
    pub fn of(cluster: &Cluster, unit: &Unit) -> Self {
        let group = &cluster.groups[unit.group];
        let has_reservation = cluster.reservation_of(unit.group).is_some();
        let may_preempt_its_own = group.counts.placed > 0 && group.priority().is_some();
        let has_own_terms = group.counts.on_nodes() > 0 || !group.roles.is_empty() || !group.quotas.is_empty();
        let has_own_place = unit.may_have_topology(cluster) && (group.counts.on_nodes() > 0 || group.has_sub_groups());
        let group_matters = has_reservation || has_own_place || may_preempt_its_own || (unit.is_gang && has_own_terms);
        let was_evicted_lately = cluster.was_evicted_lately(unit.group);
        let signature = |id: PodId| {
            let pod = &cluster.pods[id];
            PodSignature {
                shape_serial: cluster.shape(id).serial,
                selectors: cluster.selectors_of(id).into(),
                queue: unit.queue,
                priority: cluster.priority(id),
                group: group_matters.then(|| (unit.group, pod.own_priority())),
                topology: group.topology().cloned(),
                sub_group: pod.sub_group,
                is_daemon_pod: pod.has(|member| member.is_daemon_pod),
                never_preempts: group.never_preempts() || pod.has(|member| member.never_preempts),
                was_evicted_lately,
                must_respect_promises: limits::must_respect_promises(group),
                backfills: cluster
                    .latest_end(id)
                    .map_or(0, |end| cluster.reservations().iter().filter(|each| each.can_lend_until(end)).count()),
            }
        };
        if let (false, &[pod]) = (unit.is_gang, unit.pods) {
            return Self::Pod(signature(pod));
        }
        let mut runs: Vec<(PodSignature, usize)> = Vec::new();
        for pod in unit.pods.iter().map(|&pod| signature(pod)) {
            match runs.last_mut() {
                Some((last, length)) if *last == pod => *length += 1,
                _ => runs.push((pod, 1)),
            }
        }
        Self::Gang { pods_lacking: unit.pods_lacking(cluster), runs }
    }
}
