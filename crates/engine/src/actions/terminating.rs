//! Terminating pods hold their room against a bind, but are room on its way for a pod that may evict.

use std::time::Duration;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::Planner;
use crate::amounts::{Amounts, Resource};
use crate::arena::{NodeId, PodId};
use crate::cluster::{Cluster, Placement, Terminating, Txn};
use crate::place::{self, Attempt, Unit};

/// How long after its grace period a terminating pod still counts as room on its way.
pub const OVERSTAY: Duration = Duration::from_mins(1);

/// The terminating pods that can be expected to go, with their nodes.
pub fn expected_to_go(cluster: &Cluster) -> Vec<(PodId, NodeId)> {
    let is_in_time =
        |&pod: &PodId| cluster.options.skip_delays || cluster.pods[pod].deadline() + OVERSTAY > cluster.now;
    let pods = cluster.pods.terminating().filter(is_in_time);
    pods.filter_map(|pod| Some((pod, cluster.pods[pod].status().node()?))).collect()
}

/// Takes those pods away, and the claims that such pods have left behind.
pub fn lift(txn: &mut Txn) {
    txn.lift_draining_claims();
    for (pod, _) in expected_to_go(txn) {
        txn.lift(pod);
    }
}

/// Terminating pods that stay lifted from one turn to the next.
///
/// Preemptors come in runs, and lifting every terminating pod for each would cost the square of the run. So after an
/// eviction they stay aside, until a unit might be bound or the allocation ends.
#[derive(Default)]
pub struct SetAside {
    by_node: HashMap<NodeId, SmallVec<[PodId; 4]>>,
    /// No node has more than this free beside them.
    most_free: Amounts,
}

impl SetAside {
    pub fn is_empty(&self) -> bool {
        self.by_node.is_empty()
    }

    pub fn on_node(&self, node: NodeId) -> &[PodId] {
        self.by_node.get(&node).map_or(&[], |pods| pods)
    }

    /// Lifts the terminating pods that are not aside yet.
    pub fn lift(&mut self, txn: &mut Txn) {
        let pods = expected_to_go(txn);
        if self.is_empty() && !pods.is_empty() {
            let most_free = |resource| (resource, txn.nodes.free_room(resource, Terminating::Stay).on_one_node);
            self.most_free = txn.resources.all().map(most_free).collect();
        }
        for (pod, node) in pods {
            // A node that has gone is kept only while it has residents.
            if txn.nodes[node].present {
                self.by_node.entry(node).or_default().push(pod);
                txn.lift(pod);
            }
        }
    }

    pub fn bring_back(&mut self, txn: &mut Txn) {
        for (node, pods) in self.by_node.drain() {
            for pod in pods {
                txn.terminate(pod, node);
            }
        }
    }

    /// Brings back those of these pods that are aside.
    pub fn bring_back_only(&mut self, txn: &mut Txn, pods: &[PodId]) {
        for &pod in pods {
            let Some(node) = txn.pods[pod].spec.node.as_ref().and_then(|name| txn.nodes.find(name)) else {
                return self.bring_back(txn);
            };
            let Some(aside) = self.by_node.get_mut(&node).filter(|aside| aside.contains(&pod)) else { continue };
            aside.retain(|each| *each != pod);
            txn.terminate(pod, node);
        }
    }

    /// Must be called when a pod has left a node in another way than by eviction.
    pub fn note_freed_room(&mut self, cluster: &Cluster, node: NodeId) {
        let raised =
            self.most_free.iter().map(|(resource, most)| (resource, most.max(self.free(cluster, node, resource))));
        self.most_free = raised.collect();
    }

    /// What a node has free beside these pods.
    fn free(&self, cluster: &Cluster, node: NodeId, resource: Resource) -> i64 {
        let held = self.on_node(node).iter().map(|&pod| cluster.need(pod).get(resource));
        held.fold(cluster.nodes[node].free(resource), i64::saturating_sub)
    }

    fn may_have_room(&self, need: &Amounts) -> bool {
        need.iter().all(|(resource, amount)| amount <= self.most_free.get(resource))
    }

    /// False if a unit surely cannot be bound once these pods are back.
    pub fn may_fit_beside(&self, planner: &mut Planner, txn: &mut Txn, unit: &Unit) -> bool {
        let need = unit.least_of_one_pod(txn);
        if !self.may_have_room(&need) {
            return false;
        }
        if !unit.relies_on_others(txn) && !planner.placer.would_fit(txn, unit, &Attempt::default()) {
            return false;
        }
        let mut with_room = txn.nodes.present().filter(|(_, node)| node.has_room(&need));
        with_room.any(|(node, _)| need.iter().all(|(resource, amount)| amount <= self.free(txn, node, resource)))
    }

    /// The same if these nominations gave way.
    pub fn may_fit_in_place_of(&self, cluster: &Cluster, unit: &Unit, yielding: &[(PodId, Placement)]) -> bool {
        let need = unit.least_of_one_pod(cluster);
        let kept = place::need_by_node(cluster, yielding);
        let has_room = |(&node, kept): (&NodeId, &Amounts)| {
            need.iter().all(|(resource, amount)| amount - kept.get(resource) <= self.free(cluster, node, resource))
        };
        self.is_empty() || self.may_have_room(&need) || kept.iter().any(has_room)
    }
}
