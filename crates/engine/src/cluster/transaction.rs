//! The only way for the scheduler to move a pod.

use std::ops::Deref;
use std::sync::Arc;

use super::{AssignedDevices, Cluster, PodStatus};
use crate::arena::{NodeId, PodId};
use crate::model::Key;
use crate::report::VolumeStep;

/// Where a pod goes, and what it is given there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Placement {
    pub node: NodeId,
    /// `None` for a pod that takes only amounts, as most do.
    pub assigned: Option<Arc<Assigned>>,
}

/// The particular things that filters chose for a pod on its node. No other pod can have them while it is there.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Assigned {
    /// One for each of its PVCs that has no volume yet.
    pub volumes: Vec<VolumeChoice>,
    pub devices: AssignedDevices,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VolumeChoice {
    pub step: VolumeStep,
    /// The CSIStorageCapacity that a new volume draws on.
    pub capacity: Option<Key>,
    /// No other node can reach that volume or capacity.
    pub is_local: bool,
}

/// A pod as it was before a move.
#[derive(Clone)]
pub(super) struct Move {
    pod: PodId,
    status: PodStatus,
    assigned: Option<Arc<Assigned>>,
}

/// Moves of pods that are undone when it is dropped, unless it is committed. It reads as the cluster after those moves.
pub struct Txn<'a> {
    cluster: &'a mut Cluster,
    /// Where its own moves start in the undo log.
    start: usize,
    is_outermost: bool,
    /// It has had draining claims count as deallocated. That ends with it, committed or not.
    has_ended_draining: bool,
}

impl Cluster {
    pub fn transaction(&mut self) -> Txn<'_> {
        Txn { cluster: self, start: 0, is_outermost: true, has_ended_draining: false }
    }

    /// Keeps a pod's [`Assigned`] while it is off its node, for when it is put back.
    fn move_pod(&mut self, pod: PodId, status: PodStatus, assigned: Option<Arc<Assigned>>) -> Move {
        self.recharge_pod(pod, |entry| Move {
            pod,
            status: std::mem::replace(&mut entry.status, status),
            assigned: std::mem::replace(&mut entry.assigned, assigned),
        })
    }
}

impl Txn<'_> {
    /// A trial within this transaction.
    pub fn nested(&mut self) -> Txn<'_> {
        Txn {
            start: self.cluster.undo_log.len(),
            cluster: self.cluster,
            is_outermost: false,
            has_ended_draining: false,
        }
    }

    /// Keeps the moves. Those of a nested transaction become its parent's, and are still undone with it.
    pub fn commit(mut self) {
        if self.is_outermost {
            self.cluster.undo_log.clear();
        }
        self.start = self.cluster.undo_log.len();
    }

    /// Runs `attempt` as a trial, and keeps its moves if it succeeds.
    pub fn attempt<T>(&mut self, attempt: impl FnOnce(&mut Txn<'_>) -> Option<T>) -> Option<T> {
        let mut trial = self.nested();
        let result = attempt(&mut trial)?;
        trial.commit();
        Some(result)
    }

    /// Puts a pod on a node, where it counts as bound.
    pub fn place(&mut self, pod: PodId, placement: Placement) {
        self.log_move(pod, PodStatus::Placed(placement.node), placement.assigned);
    }

    /// Keeps room for a pod, which counts as on its node in all but others' required affinity.
    pub fn nominate(&mut self, pod: PodId, placement: Placement) {
        self.log_move(pod, PodStatus::Nominated(placement.node), placement.assigned);
    }

    /// Makes a pod wait again.
    pub fn unplace(&mut self, pod: PodId) {
        self.log_move(pod, PodStatus::Waiting, None);
    }

    /// Takes a pod out of every account, as if it did not exist.
    pub fn lift(&mut self, pod: PodId) {
        self.set_status(pod, PodStatus::Lifted);
    }

    pub fn lift_all(&mut self, pods: impl IntoIterator<Item = PodId>) {
        for pod in pods {
            self.lift(pod);
        }
    }

    /// Frees the devices of the claims whose pods have gone, as kube-controller-manager is about to.
    pub fn lift_draining_claims(&mut self) {
        self.has_ended_draining |= !self.cluster.set_draining_over(true);
    }

    /// Takes a pod off its node as if it had been evicted and had gone.
    pub fn take_victim(&mut self, pod: PodId) {
        if let Some(node) = self.pods[pod].status.node() {
            self.set_status(pod, PodStatus::Victim(node));
        }
    }

    /// The reverse of [`Self::take_victim`].
    pub fn put_back(&mut self, pod: PodId) {
        if let PodStatus::Victim(node) = self.pods[pod].status {
            self.set_status(pod, PodStatus::Placed(node));
        }
    }

    /// Has a pod hold its room on this node only until it is gone.
    pub fn terminate(&mut self, pod: PodId, node: NodeId) {
        self.set_status(pod, PodStatus::Terminating(node));
    }

    /// Has a terminating pod be gone, as it is in a plan.
    pub fn let_go(&mut self, pod: PodId) {
        if let PodStatus::Terminating(node) = self.pods[pod].status {
            self.set_status(pod, PodStatus::Gone(node));
        }
    }

    fn set_status(&mut self, pod: PodId, status: PodStatus) {
        self.log_move(pod, status, self.pods[pod].assigned.clone());
    }

    fn log_move(&mut self, pod: PodId, status: PodStatus, assigned: Option<Arc<Assigned>>) {
        let before = self.cluster.move_pod(pod, status, assigned);
        self.cluster.undo_log.push(before);
    }
}

impl Deref for Txn<'_> {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        self.cluster
    }
}

impl Drop for Txn<'_> {
    fn drop(&mut self) {
        while self.cluster.undo_log.len() > self.start
            && let Some(Move { pod, status, assigned }) = self.cluster.undo_log.pop()
        {
            self.cluster.move_pod(pod, status, assigned);
        }
        if self.has_ended_draining {
            self.cluster.set_draining_over(false);
        }
    }
}
