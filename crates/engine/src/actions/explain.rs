//! One pod's turn, tried and undone.

use super::{Planner, diagnose, nominations, preempt, terminating};
use crate::arena::{GroupId, PodId};
use crate::cluster::{Cluster, Counted, Fabric, PodStatus, Txn};
use crate::index;
use crate::model::GroupKey;
use crate::place::{Attempt, Detail, Unit};
use crate::plugins::{PodContext, Reservations};
use crate::preempt::{Rights, protections};
use crate::queue::admission::{self, Verdict};
use crate::queue::{job_order, limits, readiness};
use crate::report::{Explanation, Protection, Reason, Refusal, Wait};

/// A pod that is on a node is explained as if it waited again.
pub fn explain(planner: &mut Planner, txn: &mut Txn, pod: PodId) -> Explanation {
    let status = txn.pods[pod].status();
    let mut trial = txn.nested();
    trial.unplace(pod);
    let mut explanation = explain_waiting(planner, &mut trial, pod);
    if let PodStatus::Nominated(node) = status {
        let node = trial.node_name(node).clone();
        if explanation.nodes.iter().any(|each| each.name == node && each.refusals.is_empty()) {
            explanation.best = Some(node);
        } else {
            explanation.wait = Some(Wait::Nominated { node });
            explanation.preemption = None;
            explanation.protections.clear();
        }
    }
    explanation
}

fn explain_waiting(planner: &mut Planner, txn: &mut Txn, id: PodId) -> Explanation {
    let pod = PodContext { cluster: txn, id, reservations: Reservations::Obey };
    let (nodes, best) = index::survey(pod);
    let no_fit = best.is_none().then(|| planner.placer.index.no_fit(pod));
    let mut explanation = Explanation {
        never_fits: nodes.iter().all(|node| node.refusals.iter().any(Refusal::is_permanent)),
        nodes,
        best: best.map(|node| txn.node_name(node).clone()),
        wait: no_fit.clone().map(Wait::NoNodeFits),
        no_fit,
        ..Explanation::default()
    };
    let Some(group) = txn.pods[id].group else { return explanation };
    explanation.wait = diagnose::diagnose(planner, txn, id, Detail::Nodes).filter(|wait| *wait != Wait::NextCycle);
    explanation.ahead = groups_ahead(txn, group);
    if explanation.wait.is_none() {
        follow_topology(planner, txn, id, group, &mut explanation);
    }
    if explanation.wait.as_ref().is_none_or(|wait| wait.reason() < Reason::QueueLimit) {
        return explanation;
    }

    let pods = readiness::turn_of(txn, id, group);
    let unit = Unit::new(txn, group, &pods);
    explanation.never_fits |= is_over_a_limit_alone(txn, &unit) || fits_no_empty_cluster(planner, txn, &unit);
    let yielding = nominations::yielding_to(txn, &unit);
    let may_take_turns =
        readiness::may_take_turns(txn, group) && !admission::is_behind_oversized_group(txn, &txn.groups[group]);
    let plan = if may_take_turns { preempt::preempt(planner, txn, &unit, &yielding) } else { None };
    if let Some(plan) = plan {
        let nomination = plan.nominations.iter().find(|&&(pod, _)| pod == id).or(plan.nominations.first());
        let evictions = plan.victims.into_iter().map(|victim| victim.into_eviction(txn)).collect();
        explanation.preemption = nomination.map(|(_, placement)| (txn.node_name(placement.node).clone(), evictions));
    } else if !explanation.never_fits {
        let rights = Rights::of(txn, &unit).and_then(|rights| {
            if !may_take_turns {
                Err(Protection::NotAdmitted)
            } else if limits::over_own_limits(txn, unit.request()).is_some() {
                Err(Protection::OwnLimit)
            } else {
                Ok(rights)
            }
        });
        let mut trial = txn.nested();
        terminating::lift(&mut trial);
        explanation.protections = protections(&mut planner.placer, &mut trial, id, &unit, rights);
    }
    explanation
}

/// The domain comes before the scores, and is chosen for the pod's whole turn.
fn follow_topology(planner: &mut Planner, txn: &mut Txn, pod: PodId, group: GroupId, explanation: &mut Explanation) {
    let Some(closeness) = txn.collectives_of(pod).find_map(|collective| txn.closeness_of(collective)) else { return };
    let pods = readiness::turn_of(txn, pod, group);
    let mut trial = txn.nested();
    let unit = Unit::new(&trial, group, &pods);
    if planner.placer.place(&mut trial, &unit, &Attempt::default()).is_err() {
        return;
    }
    if !trial.pods[pod].is_placed() {
        // It is beyond its gang's minimum, and follows in a later turn.
        let pods = readiness::turn_of(&trial, pod, group);
        let unit = Unit::new(&trial, group, &pods);
        if planner.placer.place(&mut trial, &unit, &Attempt::default()).is_err() {
            explanation.wait = Some(diagnose::try_turn(planner, &mut trial, &unit, Detail::Nodes));
        }
    }
    let Some(node) = trial.pods[pod].status().node().filter(|_| explanation.best.is_some()) else { return };
    explanation.best = Some(trial.node_name(node).clone());
    explanation.domain = closeness.fabrics.iter().find_map(|Fabric { tree, .. }| {
        let mut domains = tree.upward(tree.leaf(trial.nodes.table().index(node))).map(|domain| &tree[domain]);
        Some(domains.find(|domain| domain.is_declared)?.name.clone())
    });
}

fn groups_ahead(cluster: &Cluster, group: GroupId) -> Vec<GroupKey> {
    let Some(queue) = cluster.groups[group].queue else { return Vec::new() };
    let waiting = cluster.groups.iter().filter(|(_, other)| other.queue == Some(queue) && other.counts.waiting > 0);
    let mut line: Vec<GroupId> = waiting.map(|(id, _)| id).collect();
    job_order::sort_waiting_line(cluster, &mut line);
    line.into_iter().take_while(|&other| other != group).map(|other| cluster.groups[other].key.clone()).collect()
}

fn is_over_a_limit_alone(cluster: &Cluster, unit: &Unit) -> bool {
    let group = &cluster.groups[unit.group];
    let is_refused_for_ever = || {
        matches!(admission::judge(cluster, unit.group), Verdict::OverCapability(_))
            && limits::is_over_a_limit_alone(cluster, unit.group, &group.minimum)
    };
    limits::is_over_a_limit_alone(cluster, unit.group, &unit.least_need(cluster))
        || (!group.admitted && is_refused_for_ever())
}

/// Whether it surely would not fit, whichever other pods ended.
fn fits_no_empty_cluster(planner: &mut Planner, txn: &mut Txn, unit: &Unit) -> bool {
    if unit.is_gang && !planner.placer.could_hold_on_empty_nodes(txn, unit) {
        return true;
    }
    let others = txn.pods.iter().filter(|(_, pod)| {
        let is_own_running_pod = pod.group == Some(unit.group) && pod.is_placed();
        pod.status().node().is_some() && !is_own_running_pod
    });
    let others: Vec<PodId> = others.map(|(pod, _)| pod).collect();
    // Other pods may be just what its affinity, its spread or its idle GPUs need.
    let needs_others = |&pod: &PodId| {
        let constraints = txn.constraint_set(pod);
        let has_outside_partners = constraints.affinity.is_some_and(|selector| {
            !txn.selectors_of(pod).contains(&selector)
                || !txn.selector_index.tally(Counted::Matching(selector)).is_empty()
        });
        let reads_others =
            constraints.spread.iter().any(|(spread, _)| spread.hard) || !txn.policy.filters.headroom.is_empty();
        has_outside_partners || (reads_others && !others.is_empty())
    };
    if unit.pods.iter().any(needs_others) {
        return false;
    }
    let mut trial = txn.nested();
    trial.lift_all(others);
    let attempt = Attempt { reservations: Reservations::Ignore, ignores_limits: true, ..Attempt::default() };
    !planner.placer.may_fit(&mut trial, unit, &attempt)
}
