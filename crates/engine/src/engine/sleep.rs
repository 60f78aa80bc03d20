//! How a group sleeps after its cycle: what it still wants, and which changes could give it that.

use smallvec::SmallVec;

use super::cycle::Cycle;
use super::scheduling_queue::{Sleep, Sleeper, Wants};
use crate::actions::reserve;
use crate::arena::{GroupId, Id, PodId, SelectorId};
use crate::cluster::{Cluster, GroupEntry, PodStatus};
use crate::place::{Unit, selectors_relied_on};
use crate::queue::{admission, limits, readiness};

impl Cycle<'_> {
    pub(super) fn put_to_sleep(&mut self, group: GroupId) {
        let sleep = self.sleep_of(group);
        self.scheduling_queue.put_to_sleep(self.cluster, group, sleep);
        if self.cluster.groups[group].spec.is_some() {
            self.cluster.groups.changed.set(group, true);
        }
    }

    fn sleep_of(&mut self, id: GroupId) -> Sleep {
        let cluster = &*self.cluster;
        let group = &cluster.groups[id];
        let is_unsettled = !group.admitted
            || group.counts.nominated > 0
            || group.oversized == Some(true)
            || (group.is_half_bound() && !group.started);
        if !is_unsettled && group.counts.waiting == 0 {
            return Sleep::Satisfied;
        }
        if is_unsettled || group.is_half_bound() || group.is_placeholders() || cluster.reservation_of(id).is_some() {
            return light_sleep(cluster, group);
        }
        if !readiness::is_complete(cluster, id) || self.scheduling_queue.is_waking_all() {
            return Sleep::Deep;
        }
        // Its next turn may be that of any of its sub-groups.
        let has_unlike_turns = group.has_sub_groups() && !group.is_forming();
        if has_unlike_turns
            || readiness::placeholders_of(cluster, id).is_some()
            || admission::is_behind_oversized_group(cluster, group)
        {
            return light_sleep(cluster, group);
        }

        let mut pods = Vec::new();
        readiness::line_up(cluster, id, &mut pods, |pod| !cluster.pods[pod].is_impossible());
        let Some(&first_pod) = pods.first() else { return Sleep::Deep };
        let unit = Unit::new(cluster, id, &pods);
        if unit.is_gang && !self.planner.placer.could_hold_on_empty_nodes(cluster, &unit) {
            return Sleep::Deep;
        }
        if !pods.iter().all(|&pod| self.failed.contains(pod)) || !has_plain_rights(cluster, &unit) {
            return light_sleep(cluster, group);
        }
        let may_evict = |&pod: &PodId| cluster.pods[pod].has(|member| !member.never_preempts);
        let wants = Wants {
            of_one_node: unit.least_of_one_pod(cluster),
            in_all: unit.least_need(cluster),
            priority: cluster.priority(first_pod),
            may_evict: !group.never_preempts() && pods.iter().any(may_evict),
        };
        let sleeper = Sleeper {
            group: id,
            first_pod,
            overdue_at: reserve::overdue_at(cluster, &unit).filter(|_| reserve::is_within_limits_alone(cluster, &unit)),
            wants,
            asks_alike: asks_alike(cluster, &pods),
            selectors: selectors_that_bear_on(cluster, &pods),
            refused_by_nodes_in: is_stopped_by_nodes_alone(cluster, &unit).then_some(self.stats.cycles),
        };
        Sleep::InBacklog(unit.queue, sleeper)
    }
}

fn light_sleep(cluster: &Cluster, group: &GroupEntry) -> Sleep {
    let waits_for_others = |&pod: &PodId| {
        cluster.pods[pod].status() == PodStatus::Waiting && cluster.constraint_set(pod).relies_on_others()
    };
    Sleep::Light { relies_on_others: group.pods.iter().any(waits_for_others) }
}

/// Its pods take their turns in the ordinary passes, at one priority, and have no claim on their own group or node.
fn has_plain_rights(cluster: &Cluster, unit: &Unit) -> bool {
    let priority = cluster.pods[unit.pods[0]].own_priority();
    let is_plain = |&pod: &PodId| {
        cluster.pods[pod].has(|member| member.priority == priority && !member.is_daemon_pod)
            && !cluster.shape(pod).is_best_effort()
    };
    unit.pods.iter().all(is_plain) && cluster.groups[unit.group].lowest_on_nodes(&cluster.pods) >= priority
}

fn asks_alike(cluster: &Cluster, pods: &[PodId]) -> bool {
    let resources = |pod: PodId| cluster.need(pod).iter().map(|(resource, _)| resource);
    pods.iter().all(|&pod| cluster.shape(pod).expected_surcharge.is_empty())
        && pods.windows(2).all(|pair| resources(pair[0]).eq(resources(pair[1])))
}

/// Those of their own spread and affinity, and those by which other pods' terms could match them.
fn selectors_that_bear_on(cluster: &Cluster, pods: &[PodId]) -> SmallVec<[SelectorId; 2]> {
    let mut selectors = SmallVec::new();
    let index = &cluster.selector_index;
    let kind = |pod: PodId| (cluster.pods[pod].shape, cluster.selectors_of(pod));
    for like_pods in pods.chunk_by(|&a, &b| kind(a) == kind(b)) {
        let pod = like_pods[0];
        let constraints = cluster.constraint_set(pod);
        let of_terms = constraints.terms.iter().map(|&term| index.terms[term].selector);
        let of_others = cluster.selectors_of(pod).iter().filter(|&&each| !index.selectors[each].terms.is_empty());
        selectors.extend(selectors_relied_on(cluster, pod).chain(of_terms).chain(of_others.copied()));
    }
    selectors.sort_unstable_by_key(|selector: &SelectorId| selector.index());
    selectors.dedup();
    selectors
}

/// No limit is in its way, and no filter that looks at more than a node's pods and the counts of selectors.
fn is_stopped_by_nodes_alone(cluster: &Cluster, unit: &Unit) -> bool {
    let is_within_limits = if unit.is_gang {
        limits::may_grow(cluster, unit.request_for(&cluster.total_need(unit.pods)))
    } else {
        unit.pods.iter().all(|&pod| limits::may_add_pod(cluster, pod))
    };
    // An edit of a node that has one of its pods can move its domain.
    let group = &cluster.groups[unit.group];
    let has_fixed_domain = group.has_hard_limit() && group.counts.on_nodes() > 0;
    is_within_limits
        && !has_fixed_domain
        && cluster.queues[unit.queue].node_group_limits.is_empty()
        && unit
            .pods
            .iter()
            .all(|&pod| cluster.constraint_set(pod).pvcs.is_empty() && cluster.shape(pod).devices.is_none())
}
