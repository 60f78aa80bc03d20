//! Places a pod or a gang within a set of nodes, or says why it cannot be.
//!
//! All of it happens in the caller's transaction. A success leaves the pods placed there, and a failure leaves no trace.

mod choice;
mod devices;
mod domains;
mod gang;
mod leftovers;
mod members;
mod refit;
mod search;
mod signature;
mod unit;

pub use domains::{Clearing, SlotPrices, add_slots};
pub use gang::{fill, smallest_first};
pub use leftovers::has_unlike_pods;
pub use members::{Confinement, Kind, Members, selectors_relied_on};
pub use refit::{
    by_gang, by_turn, has_a_partner, lift_partial_sub_groups, need_by_node, nominate_again, place_again, placement_on,
};
pub use search::COST_OF_A_MOVE;
pub use signature::SchedulingSignature;
pub use unit::{PodList, Unit};

use self::domains::SlotCache;
use crate::arena::{NodeId, PodId};
use crate::cluster::{Cluster, NodeEntry, Placement, Txn};
use crate::index::{Index, Scope};
use crate::plugins::devices::Allowance;
use crate::plugins::{PodContext, PreparedPod, Reservations};
use crate::queue::limits::{self, Request};
use crate::report::{NoAllocation, NoDevices, NoDomain, NoFit, Refusal, Wait};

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
    pub cause: Option<Box<Cause>>,
    /// The search for a gang ran out of work, so there may be a way after all.
    pub gave_up: bool,
    /// Set, unless with [`Detail::None`], where a hard limit leaves a gang no domain.
    pub no_domain: Option<Box<NoDomain>>,
    secured_before: i32,
}

/// The first pod that could not be placed in the try that came furthest, and what stopped it.
pub struct Cause {
    pub pod: PodId,
    /// How many of the unit's pods had been placed before it.
    pub placed: u32,
    /// What more nodes would not change: a limit, or a device that Berth cannot allocate.
    pub over_limit: Option<Wait>,
    pub nodes: NoFit,
}

#[derive(Default)]
pub struct Placer {
    pub index: Index,
    /// What the searches for gangs have cost, in checks of a node.
    pub search_work: u64,
    slot_cache: SlotCache,
    willing_nodes: Option<((u64, u64), Scope)>,
}

impl Placer {
    /// Returns the pods that make the unit whole.
    pub fn place(&mut self, txn: &mut Txn, unit: &Unit, attempt: &Attempt) -> Result<PodList, Failure> {
        let mut failure = Failure { secured_before: txn.groups[unit.group].counts.secured(), ..Failure::default() };
        let placed = if unit.may_have_topology(txn) {
            self.place_close(txn, unit, attempt, &mut failure)
        } else {
            self.place_anywhere(txn, unit, attempt, &mut failure)
        };
        placed.ok_or(failure)
    }

    /// Each pod on its best node, or else in any way that a search finds.
    #[inline]
    fn place_anywhere(
        &mut self,
        txn: &mut Txn,
        unit: &Unit,
        attempt: &Attempt,
        failure: &mut Failure,
    ) -> Option<PodList> {
        let placed = fill(txn, unit, |txn, pod| self.place_member(txn, unit, pod, attempt, failure));
        if placed.is_none() && unit.is_gang { self.search(txn, unit, attempt, failure) } else { placed }
    }

    /// Like [`Self::place_pod`], but a failure is noted if no try has come further.
    #[inline]
    fn place_member(
        &mut self,
        txn: &mut Txn,
        unit: &Unit,
        pod: PodId,
        attempt: &Attempt,
        failure: &mut Failure,
    ) -> bool {
        if self.place_pod(txn, pod, attempt) || devices::place_beside_any_member(txn, unit, pod, attempt) {
            return true;
        }
        let placed = (txn.groups[unit.group].counts.secured() - failure.secured_before) as u32;
        if attempt.detail > Detail::None && failure.cause.as_ref().is_none_or(|cause| cause.placed < placed) {
            failure.cause = Some(Box::new(self.cause(txn, pod, placed, attempt)));
        }
        false
    }

    /// Whether the unit could be placed. It leaves no trace either way.
    pub fn would_fit(&mut self, txn: &mut Txn, unit: &Unit, attempt: &Attempt) -> bool {
        self.place(&mut txn.nested(), unit, attempt).is_ok()
    }

    /// The same, but true also where the search gave up.
    pub fn may_fit(&mut self, txn: &mut Txn, unit: &Unit, attempt: &Attempt) -> bool {
        let failure = self.place(&mut txn.nested(), unit, attempt).err();
        failure.is_none_or(|failure| failure.gave_up)
    }

    /// False if a count shows that a gang would not fit, whichever pods ended.
    pub fn could_hold_on_empty_nodes(&mut self, cluster: &Cluster, unit: &Unit) -> bool {
        let is_within_capacity = |(resource, amount)| amount <= cluster.nodes.capacity.get(resource);
        (unit.need.iter().all(is_within_capacity) || unit.least_need(cluster).iter().all(is_within_capacity))
            && Members::of(cluster, unit).have_slots_on_empty_nodes(cluster, &mut self.index, unit)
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
        let pod = PodContext { cluster, id: pod, reservations: attempt.reservations };
        let best = self.index.best(pod, &attempt.scope)?;
        if cluster.refusals_of_node(best.node) == 0 {
            return Some(best);
        }
        let willing = attempt.scope.and(self.willing_nodes(cluster));
        self.index.best(pod, &willing).or_else(|| self.best_untried(pod, attempt)).or(Some(best))
    }

    /// A pod that is refused everywhere gets every node passed over. Then another pod goes by its own refusals alone.
    fn best_untried(&mut self, pod: PodContext, attempt: &Attempt) -> Option<Placement> {
        let tried = pod.cluster.refusals.nodes_that_refused(pod.id)?;
        let untried = nodes_where(pod.cluster, |_, node| !tried.contains(&node.spec.name));
        self.index.best(pod, &attempt.scope.and(&untried))
    }

    /// The nodes that are not being passed over for having refused a bind.
    fn willing_nodes(&mut self, cluster: &Cluster) -> &Scope {
        let version = (cluster.nodes.epoch, cluster.refusals.version);
        self.willing_nodes.take_if(|(known_for, _)| *known_for != version);
        let (_, scope) = self.willing_nodes.get_or_insert_with(|| {
            let willing = nodes_where(cluster, |node, _| cluster.refusals_of_node(node) == 0);
            (version, willing)
        });
        scope
    }

    fn cause(&mut self, cluster: &Cluster, id: PodId, placed: u32, attempt: &Attempt) -> Cause {
        let pod = PodContext { cluster, id, reservations: attempt.reservations };
        let over_limit = Request::of_pod(cluster, id)
            .and_then(|request| limits::over_limit(cluster, request))
            .or_else(|| self.over_node_group_limits(pod))
            .or_else(|| self.obstacle_among_devices(pod));
        let nodes = if attempt.detail == Detail::Nodes { self.index.no_fit(pod) } else { NoFit::default() };
        Cause { pod: id, placed, over_limit, nodes }
    }

    /// That the pod needs something that Berth lacks, or that a node has devices for it which its queue cannot pay for.
    fn obstacle_among_devices(&mut self, pod: PodContext) -> Option<Wait> {
        let cluster = pod.cluster;
        if let Some(what) = pod.devices()?.unsupported() {
            return Some(Wait::Unsupported(what.clone()));
        }
        let mut cards = cluster.nodes.present().flat_map(|(_, node)| &node.spec.cards).peekable();
        if pod.devices()?.cards.is_some() && cards.peek().is_some() && cards.all(|card| card.is_mig) {
            return Some(Wait::Unsupported("every shared card is in MIG mode, which Berth does not plan".into()));
        }
        if Allowance::of(pod).is_unlimited() && !cluster.devices.inventory.has_anything_unsupported() {
            return None;
        }
        let prepared = PreparedPod::new(pod);
        let nodes = self.index.candidates(cluster, &prepared.node_query, &Scope::Cluster);
        let obstacles = nodes.into_iter().filter_map(|node| {
            let refusals = prepared.refusals(cluster, cluster.nodes.table().index(node));
            let [Refusal::Devices(cause)] = &refusals[..] else { return None };
            match &**cause {
                NoDevices::Claims(NoAllocation::Unsupported(what)) => Some(Wait::Unsupported(what.clone())),
                NoDevices::Limit(excess) => Some(Wait::OverLimit(excess.clone())),
                _ => None,
            }
        });
        obstacles.min_by_key(Wait::reason)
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

/// Whether any `Filter` applies to a pod. If none does, amounts decide which of its candidate nodes take it.
pub fn has_filters(cluster: &Cluster, pod: PodId, reservations: Reservations) -> bool {
    PreparedPod::new(PodContext { cluster, id: pod, reservations }).has_filters()
}

/// The nodes that are present and pass a test.
pub fn nodes_where(cluster: &Cluster, passes: impl Fn(NodeId, &NodeEntry) -> bool) -> Scope {
    let nodes = cluster.nodes.present().filter(|&(id, node)| passes(id, node));
    Scope::of(cluster, nodes.map(|(id, _)| cluster.nodes.table().index(id)))
}

/// Where these pods are now. Those that are on no node are left out.
pub fn placements_of(cluster: &Cluster, pods: &[PodId]) -> Vec<(PodId, Placement)> {
    pods.iter().filter_map(|&pod| Some((pod, cluster.pods[pod].placement()?))).collect()
}
