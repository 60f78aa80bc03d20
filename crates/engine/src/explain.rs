//! One pod's turn, tried and undone.

use crate::Engine;
use crate::amounts::Amounts;
use crate::arena::{GroupId, PodId};
use crate::cluster::PodStatus;
use crate::cycle::Unit;
use crate::model::{Key, Time};
use crate::report::{Explanation, Reason, Wait};

impl Engine {
    /// Scores every node for a pod, and tries its turn without keeping the result. `None` if there is no such pod.
    pub fn explain(&mut self, pod: &Key, now: Time) -> Option<Explanation> {
        let id = self.cluster.pods.find(pod)?;
        self.now = now;
        if self.options.skip_delays {
            // Offline no cycle has run, so admissions, nominations and holds must be settled as one would settle them.
            self.remove_leaving_pods(Some(id));
            self.open_cycle().into_iter().for_each(|group| self.scheduling_queue.wake(group));
            self.decisions.clear();
        } else {
            self.refresh();
        }
        let (mark, status) = (self.cluster.mark(), self.cluster.pods[id].status);
        self.cluster.set_status(id, PodStatus::Waiting);
        self.memos.clear();
        let mut explanation = self.explain_waiting(id);
        self.cluster.roll_back(mark);
        self.memos.clear();
        self.victim_bound.forget_gangs();
        if let PodStatus::Nominated(node) = status {
            let node = self.cluster.nodes[node].spec.name.clone();
            match explanation.nodes.iter().any(|each| each.name == node && each.refusals.is_empty()) {
                true => explanation.best = Some(node),
                false => {
                    (explanation.wait, explanation.preemption, explanation.protections) =
                        (Some(Wait::Nominated { node }), None, Vec::new())
                }
            }
        }
        Some(explanation)
    }

    fn explain_waiting(&mut self, id: PodId) -> Explanation {
        let (nodes, best) = self.search.survey(&self.cluster, id, self.passes(id));
        let no_fit = best.is_none().then(|| self.search.no_fit(&self.cluster, id, self.passes(id)));
        let mut explanation = Explanation {
            never_fits: nodes.iter().all(|node| node.refusals.iter().any(|refusal| refusal.is_permanent())),
            nodes,
            best: best.map(|node| self.cluster.nodes[node].spec.name.clone()),
            wait: no_fit.clone().map(Wait::NoNodeFits),
            no_fit,
            ..Explanation::default()
        };
        let Some(group) = self.cluster.pods[id].group else { return explanation };
        explanation.wait = self.diagnose(id, true).filter(|wait| *wait != Wait::NextCycle);
        let line = self.cluster.groups[group].queue.map(|queue| self.waiting_line(queue)).unwrap_or_default();
        explanation.ahead = line
            .iter()
            .take_while(|&&other| other != group)
            .map(|&other| self.cluster.groups[other].key.clone())
            .collect();
        if explanation.wait.as_ref().is_none_or(|wait| wait.reason() < Reason::QueueLimit) {
            return explanation;
        }

        let pods = self.turn_of(id, group);
        let unit = Unit::new(&self.cluster, group, &pods);
        explanation.never_fits |= self.is_too_large(group, &unit);
        let outranked = self.outranked_by(&unit);
        let plan = if self.may_take_turns(group) { self.plan_eviction(&unit, &outranked) } else { None };
        match plan {
            Some(plan) => {
                let seat = plan.placements.iter().find(|&&(pod, _)| pod == id).or(plan.placements.first());
                let victims = plan.victims.into_iter().map(|(_, eviction)| eviction).collect();
                explanation.preemption = seat.map(|&(_, node)| (self.cluster.nodes[node].spec.name.clone(), victims));
            }
            None if !explanation.never_fits => explanation.protections = self.protections(id, &unit),
            None => {}
        }
        explanation
    }

    /// Whether a unit is over a limit all by itself, or is a gang that would not fit the cluster if it were empty.
    fn is_too_large(&mut self, id: GroupId, unit: &Unit) -> bool {
        let (cluster, group) = (&self.cluster, &self.cluster.groups[id]);
        let over = |need: &Amounts, limit: &Amounts| {
            need.iter().any(|(resource, amount)| limit.find(resource).is_some_and(|limit| amount > limit))
        };
        let accounts = cluster
            .queues_of(group)
            .map(|queue| &queue.account)
            .chain(group.quotas.iter().map(|&quota| &cluster.quotas[quota]));
        if accounts
            .map(|account| &account.limit)
            .any(|limit| over(&unit.need, limit) || (!group.admitted && over(&group.minimum, limit)))
        {
            return true;
        }
        if !unit.is_gang {
            return false;
        }
        let mark = cluster.mark();
        let others: Vec<PodId> = cluster
            .pods
            .iter()
            .filter(|(_, pod)| pod.status.node().is_some() && pod.group != Some(id))
            .map(|(pod, _)| pod)
            .collect();
        others.into_iter().for_each(|pod| self.cluster.set_status(pod, PodStatus::Lifted));
        let needs_others = unit.pods.iter().any(|&pod| !self.cluster.pods[pod].spec.constraints.affinity.is_empty());
        let fits = needs_others || !self.holds.is_empty() || self.place(unit).is_some();
        self.cluster.roll_back(mark);
        !fits
    }
}
