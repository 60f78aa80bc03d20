//! One pod's turn, tried and undone.

use super::{Planner, diagnose, nominations, preempt};
use crate::amounts::Amounts;
use crate::arena::{GroupId, PodId};
use crate::cluster::{Cluster, PodStatus, Txn};
use crate::index;
use crate::model::GroupKey;
use crate::place::{Attempt, Detail, Unit};
use crate::plugins::{PodContext, Reservations};
use crate::preempt::protections;
use crate::queue::{job_order, limits, readiness};
use crate::report::{Explanation, Reason, Refusal, Wait};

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
    if explanation.wait.as_ref().is_none_or(|wait| wait.reason() < Reason::QueueLimit) {
        return explanation;
    }

    let pods = readiness::turn_of(txn, id, group);
    let unit = Unit::new(txn, group, &pods);
    explanation.never_fits |= is_over_a_limit_alone(txn, &unit) || is_larger_than_the_cluster(planner, txn, &unit);
    let yielding = nominations::yielding_to(txn, &unit);
    let plan =
        if readiness::may_take_turns(txn, group) { preempt::preempt(planner, txn, &unit, &yielding) } else { None };
    if let Some(plan) = plan {
        let nomination = plan.nominations.iter().find(|&&(pod, _)| pod == id).or(plan.nominations.first());
        let evictions = plan.victims.into_iter().map(|victim| victim.into_eviction(txn)).collect();
        explanation.preemption = nomination.map(|(_, placement)| (txn.node_name(placement.node).clone(), evictions));
    } else if !explanation.never_fits {
        explanation.protections = protections(&mut planner.placer, txn, id, &unit);
    }
    explanation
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
    let is_over = |need: &Amounts, limit: &Amounts| {
        need.iter().any(|(resource, amount)| limit.find(resource).is_some_and(|limit| amount > limit))
    };
    let of_queues = limits::queues_of(cluster, group).map(|queue| &queue.account);
    let mut accounts = of_queues.chain(group.quotas.iter().map(|&quota| &cluster.quotas[quota]));
    accounts.any(|account| {
        is_over(&unit.need, &account.limit) || (!group.admitted && is_over(&group.minimum, &account.limit))
    })
}

/// Whether it is a gang that would not fit even if all other pods ended.
fn is_larger_than_the_cluster(planner: &mut Planner, txn: &mut Txn, unit: &Unit) -> bool {
    let needs_partners = unit.pods.iter().any(|&pod| txn.constraint_set(pod).affinity.is_some());
    if !unit.is_gang || needs_partners || !txn.reservations().is_empty() {
        return false;
    }
    let others = txn.pods.iter().filter(|(_, pod)| pod.status().node().is_some() && pod.group != Some(unit.group));
    let others: Vec<PodId> = others.map(|(pod, _)| pod).collect();
    let mut trial = txn.nested();
    trial.lift_all(others);
    !planner.placer.would_fit(&mut trial, unit, &Attempt::default())
}
