//! Places a pod or a gang within a set of nodes, or says why it cannot be.
//!
//! All of it happens in the caller's transaction. A success leaves the pods placed there, and a failure leaves no trace.

mod gang;
mod refit;
mod signature;
mod unit;

pub use gang::fill;
pub use refit::{by_turn, nominate_again, place_again, placement_on, still_fits};
pub use signature::SchedulingSignature;
pub use unit::{PodList, Unit};

use crate::arena::{GroupId, PodId};
use crate::cluster::{Cluster, Placement, Txn};
use crate::index::{Index, Scope};
use crate::plugins::{PodContext, PreparedPod, Reservations};
use crate::queue::limits;
use crate::report::{NoFit, Refusal, Wait};

/// How a unit is to be placed. The default is how a cycle binds one.
#[derive(Clone, Default)]
pub struct Attempt {
    pub scope: Scope,
    pub reservations: Reservations,
    /// As if its queues and quotas allowed it.
    pub ignores_limits: bool,
    pub detail: Detail,
}

/// How much a [`Failure`] tells. More costs more.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    #[default]
    None,
    /// Enough for a pending reason.
    Reason,
    /// With each node's refusal, which takes a pass over the nodes.
    Nodes,
}

/// Why a unit could not be placed.
#[derive(Default)]
pub struct Failure {
    /// `None` with [`Detail::None`], and for a gang that has too few pods to try.
    pub first_cause: Option<Box<Cause>>,
}

/// The first pod that could not be placed, and what stopped it.
pub struct Cause {
    pub pod: PodId,
    /// How many of the unit's pods had been placed before it.
    pub placed: u32,
    /// A limit that more nodes would not lift.
    pub over_limit: Option<Wait>,
    pub nodes: NoFit,
}

#[derive(Default)]
pub struct Placer {
    pub index: Index,
}

impl Placer {
    /// Returns the pods that make the unit whole.
    pub fn place(&mut self, txn: &mut Txn, unit: &Unit, attempt: &Attempt) -> Result<PodList, Failure> {
        let secured_before = txn.groups[unit.group].counts.secured();
        let mut failure = Failure::default();
        let placed = fill(txn, unit, |txn, pod| {
            let is_placed = self.place_pod(txn, pod, attempt);
            if !is_placed && attempt.detail > Detail::None && failure.first_cause.is_none() {
                let placed = txn.groups[unit.group].counts.secured() - secured_before;
                failure.first_cause = Some(Box::new(self.cause(txn, unit.group, pod, placed as u32, attempt)));
            }
            is_placed
        });
        placed.ok_or(failure)
    }

    /// Whether the unit could be placed. It leaves no trace either way.
    pub fn would_fit(&mut self, txn: &mut Txn, unit: &Unit, attempt: &Attempt) -> bool {
        self.place(&mut txn.nested(), unit, attempt).is_ok()
    }

    /// Puts one pod on its best node, if its limits allow.
    pub fn place_pod(&mut self, txn: &mut Txn, pod: PodId, attempt: &Attempt) -> bool {
        if !attempt.ignores_limits && !limits::may_add_pod(txn, pod) {
            return false;
        }
        let Some(placement) = self.best_placement(txn, pod, attempt) else { return false };
        txn.place(pod, placement);
        true
    }

    /// Whatever its limits.
    pub fn best_placement(&mut self, cluster: &Cluster, pod: PodId, attempt: &Attempt) -> Option<Placement> {
        if cluster.pods[pod].is_impossible() {
            return None;
        }
        self.index.best(PodContext { cluster, id: pod, reservations: attempt.reservations }, &attempt.scope)
    }

    fn cause(&mut self, cluster: &Cluster, group: GroupId, id: PodId, placed: u32, attempt: &Attempt) -> Cause {
        let pod = PodContext { cluster, id, reservations: attempt.reservations };
        let over_limit = limits::over_limit(cluster, group, pod.need()).or_else(|| self.over_node_group_limits(pod));
        let nodes = if attempt.detail == Detail::Nodes { self.index.no_fit(pod) } else { NoFit::default() };
        Cause { pod: id, placed, over_limit, nodes }
    }

    /// That every node which could hold the pod is in a node group where its queue is at its limit.
    fn over_node_group_limits(&mut self, pod: PodContext) -> Option<Wait> {
        if pod.queue()?.node_group_limits.is_empty() {
            return None;
        }
        let cluster = pod.cluster;
        let prepared = PreparedPod::new(pod);
        let mut first_excess = None;
        for node in self.index.candidates(cluster, &prepared.node_query, &Scope::Cluster) {
            if cluster.nodes[node].could_hold(pod.need()) {
                let refusals = prepared.refusals(cluster, cluster.nodes.table().index(node));
                let Refusal::NodeGroupLimit(excess) = refusals.into_iter().next()? else { return None };
                first_excess.get_or_insert(*excess);
            }
        }
        first_excess.map(Wait::OverLimit)
    }
}

/// Where these pods are now. Those that are on no node are left out.
pub fn placements_of(cluster: &Cluster, pods: &[PodId]) -> Vec<(PodId, Placement)> {
    pods.iter().filter_map(|&pod| Some((pod, cluster.pods[pod].placement()?))).collect()
}
