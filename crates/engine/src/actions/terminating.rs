//! Terminating pods hold their room against a bind, but are room on its way for a pod that may evict.

use std::time::Duration;

use foldhash::HashMap;

use super::Planner;
use crate::amounts::{Amounts, Totals};
use crate::arena::{NodeId, PodId};
use crate::cluster::{Cluster, Terminating, Txn};
use crate::model::Time;
use crate::place::{Attempt, Unit};

/// How long after its grace period a terminating pod still counts as room on its way.
pub const OVERSTAY: Duration = Duration::from_mins(1);

/// The terminating pods that can be expected to go, with their nodes.
pub fn expected_to_go(cluster: &Cluster) -> Vec<(PodId, NodeId)> {
    let is_in_time =
        |&pod: &PodId| cluster.options.skip_delays || cluster.pods[pod].deadline() + OVERSTAY > cluster.now;
    let pods = cluster.pods.terminating().filter(is_in_time);
    pods.filter_map(|pod| Some((pod, cluster.pods[pod].status().node()?))).collect()
}

/// Takes those pods away.
pub fn lift(txn: &mut Txn) {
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
    pods: Vec<(PodId, NodeId)>,
    /// What they hold on each node, and when the last of them there is due to be gone.
    by_node: HashMap<NodeId, (Amounts, Time)>,
    /// No node has more than this free beside them. `None` once a node may have gained room.
    most_free: Option<Totals>,
}

impl SetAside {
    pub fn is_empty(&self) -> bool {
        self.pods.is_empty()
    }

    pub fn last_due_on(&self, node: NodeId) -> Option<Time> {
        self.by_node.get(&node).map(|&(_, due)| due)
    }

    /// Lifts the terminating pods that are not aside yet.
    pub fn lift(&mut self, txn: &mut Txn) {
        if self.is_empty() {
            let most_free = self.most_free.insert(Totals::default());
            for resource in txn.resources.all() {
                most_free.add_one(resource, txn.nodes.free_room(resource, Terminating::Stay).on_one_node);
            }
        }
        // A node that has gone is kept only while it has residents.
        for (pod, node) in expected_to_go(txn) {
            if txn.nodes[node].present {
                let (held, due) = self.by_node.entry(node).or_insert((Amounts::default(), Time(i64::MIN)));
                held.add_all(txn.need(pod));
                *due = txn.pods[pod].deadline().max(*due);
                self.pods.push((pod, node));
                txn.lift(pod);
            }
        }
    }

    pub fn bring_back(&mut self, txn: &mut Txn) {
        for (pod, node) in std::mem::take(self).pods {
            txn.terminate(pod, node);
        }
    }

    /// Must be called when a pod leaves a node in another way than by eviction.
    pub fn note_freed_room(&mut self) {
        self.most_free = None;
    }

    /// False if a unit surely cannot be bound once these pods are back.
    pub fn may_fit_beside(&self, planner: &mut Planner, txn: &mut Txn, unit: &Unit) -> bool {
        let need = unit.least_of_one_pod(txn);
        let is_too_little = |free: &Totals| need.iter().any(|(resource, amount)| amount > free.get(resource));
        if self.most_free.as_ref().is_some_and(is_too_little) {
            return false;
        }
        if !unit.relies_on_others(txn) && !planner.placer.would_fit(txn, unit, &Attempt::default()) {
            return false;
        }
        txn.nodes.present().filter(|(_, node)| node.has_room(&need)).any(|(id, node)| {
            self.by_node.get(&id).is_none_or(|(held, _)| {
                need.iter().all(|(resource, amount)| amount.saturating_add(held.get(resource)) <= node.free(resource))
            })
        })
    }
}
