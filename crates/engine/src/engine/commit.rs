//! Commits a plan: it goes into the ledger, and into the draft.

use super::cycle::Cycle;
use super::draft::{Draft, RoomChange};
use crate::actions::terminating::OVERSTAY;
use crate::actions::{Plan, Planner};
use crate::arena::{NodeId, PodId};
use crate::cluster::{PodStatus, Txn};
use crate::model::Time;

impl Cycle<'_> {
    /// Runs an action, and commits the plan that it returns. Returns whether there was one.
    #[inline]
    pub(super) fn commit(&mut self, action: impl FnOnce(&mut Planner, &mut Txn) -> Option<Plan>) -> bool {
        self.try_commit(|planner, txn| action(planner, txn).ok_or(())).is_ok()
    }

    #[inline]
    pub(super) fn try_commit<E>(
        &mut self,
        action: impl FnOnce(&mut Planner, &mut Txn) -> Result<Plan, E>,
    ) -> Result<(), E> {
        let mut txn = self.cluster.transaction();
        let mut plan = action(self.planner, &mut txn)?;
        let vacated: Vec<NodeId> = plan.losers().filter_map(|pod| txn.pods[pod].status().node()).collect();
        let unbound = move_pods(&mut txn, &mut plan, self.draft);
        txn.commit();

        if !plan.binds.is_empty() {
            self.record_binds(&plan);
        }
        if !(plan.nominations.is_empty() && plan.victims.is_empty() && plan.withdrawn.is_empty() && unbound.is_empty())
        {
            self.finish_room_change(plan, unbound, vacated);
        }
        Ok(())
    }

    /// `unbound` have been made to wait again, and `vacated` are the nodes of the victims and of the ended nominations.
    fn finish_room_change(&mut self, plan: Plan, mut unbound: Vec<PodId>, vacated: Vec<NodeId>) {
        let evicted: Vec<PodId> = plan.victims.iter().map(|victim| victim.pod).collect();
        unbound.extend(plan.withdrawn.iter().filter(|&&pod| self.draft.has_started(self.cluster, pod)));
        self.record_room_change(plan);
        for &node in &vacated {
            self.set_aside.note_freed_room(self.cluster, node);
        }
        for node in vacated {
            self.cluster.nodes.drop_if_unused(node);
        }
        unbound.extend(self.stranded_without(&evicted));
        if !unbound.is_empty() {
            self.take_back(unbound);
        }
    }

    fn record_binds(&mut self, plan: &Plan) {
        self.draft.add_binds(self.cluster, plan.binds.iter().map(|&(pod, _)| pod));
        for &(pod, _) in &plan.binds {
            self.cluster.record_bind(pod);
            self.scheduling_queue.note_new_counts(self.cluster.selectors_of(pod));
            let shapes = self.cluster.shapes.with_serials(self.cluster.pods[pod].shape);
            self.planner.placer.index.forget_idle(self.cluster, shapes);
            if let Some(group) = self.cluster.pods[pod].group {
                self.release_reservation(group);
            }
        }
        self.planner.victim_finder.forget_gangs();
    }

    fn record_room_change(&mut self, plan: Plan) {
        let Plan { nominations, victims, withdrawn, refitted, .. } = plan;
        if !withdrawn.is_empty() {
            self.cluster.record_ended_nominations();
        }
        let losers = victims.iter().map(|victim| victim.pod).chain(withdrawn.iter().copied());
        self.disturbed.extend(losers.filter_map(|pod| self.cluster.queue_of(pod)));
        for &pod in &withdrawn {
            self.cluster.record_withdrawal(pod);
            self.wake_group_of(pod);
        }
        if !withdrawn.is_empty() || !victims.is_empty() {
            self.scheduling_queue.wake_all();
        }

        let first_nominee = nominations.first().map(|&(pod, _)| pod);
        let mut victims_due = self.cluster.now;
        for victim in &victims {
            victims_due = victims_due.max(self.cluster.record_eviction(victim.pod, first_nominee));
            self.wake_group_of(victim.pod);
        }
        for (pod, placement) in &nominations {
            let lapses_at = victims_due.max(self.last_due_on(placement.node)) + OVERSTAY;
            self.cluster.record_nomination(*pod, lapses_at);
            self.wake_group_at(*pod, lapses_at);
            if let Some(group) = self.cluster.pods[*pod].group {
                self.release_reservation(group);
            }
        }
        self.cluster.move_nominations_last(&refitted.iter().map(|&(pod, _)| pod).collect::<Vec<_>>());
        self.planner.forget_failures();

        let nominated = nominations.into_iter().map(|(pod, _)| pod).collect();
        self.draft.add_room_change(self.cluster, RoomChange { nominated, withdrawn, victims });
    }

    /// When the last terminating pod of a node is due to be gone.
    fn last_due_on(&self, node: NodeId) -> Time {
        let pods = &self.cluster.pods;
        let residents = self.cluster.nodes[node].residents.iter().map(|resident| resident.pod);
        let on_node = residents.filter(|&pod| matches!(pods[pod].status(), PodStatus::Terminating(_)));
        let terminating = on_node.chain(self.set_aside.on_node(node).iter().copied());
        terminating.map(|pod| pods[pod].deadline()).max().unwrap_or(self.cluster.now)
    }

    pub(super) fn set_terminating_aside(&mut self) {
        let mut txn = self.cluster.transaction();
        self.set_aside.lift(&mut txn);
        txn.commit();
    }

    pub(super) fn bring_back_terminating(&mut self) {
        let mut txn = self.cluster.transaction();
        self.set_aside.bring_back(&mut txn);
        txn.commit();
    }
}

/// A victim that this very draft has bound is not evicted: it leaves the plan, waits again, and is returned.
#[inline]
fn move_pods(txn: &mut Txn, plan: &mut Plan, draft: &Draft) -> Vec<PodId> {
    for &pod in &plan.withdrawn {
        txn.unplace(pod);
    }
    let mut unbound = Vec::new();
    for victim in std::mem::take(&mut plan.victims) {
        let pod = victim.pod;
        let PodStatus::Placed(node) = txn.pods[pod].status() else { continue };
        if draft.has_started(txn, pod) {
            txn.unplace(pod);
            unbound.push(pod);
        } else {
            txn.terminate(pod, node);
            plan.victims.push(victim);
        }
    }
    for (pod, placement) in plan.nominations.iter().chain(&plan.refitted) {
        txn.nominate(*pod, placement.clone());
    }
    for (pod, placement) in &plan.binds {
        if !txn.pods[*pod].is_placed() {
            txn.place(*pod, placement.clone());
        }
    }
    unbound
}
