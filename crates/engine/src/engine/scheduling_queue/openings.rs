//! What has come free since the last cycle, and quick tests of whether a sleeping group could use it.
//!
//! The tests err on one side only. A group that they let through is woken, and takes its turn like any other.

use std::cell::OnceCell;

use foldhash::HashSet;

use super::backlog::Sleeper;
use crate::amounts::{Amounts, Resource};
use crate::arena::{NodeId, QueueId, SelectorId};
use crate::cluster::{Cluster, NodeEntry, Terminating};
use crate::model::Reclaim;
use crate::preempt;
use crate::queue::limits::{self, Request};
use crate::queue::shares;

/// With more nodes than this to look at, a group is compared only with the free room of the whole cluster.
const MAX_NODES: usize = 32;

/// The least that a group's next turn could want.
#[derive(Clone)]
pub struct Wants {
    pub of_one_node: Amounts,
    pub in_all: Amounts,
    pub priority: i32,
    pub may_evict: bool,
}

impl Wants {
    /// Makes these pass every test that `other` passes.
    pub fn widen(&mut self, other: &Self) {
        self.of_one_node.keep_common(&other.of_one_node);
        self.in_all.keep_common(&other.in_all);
        self.priority = self.priority.max(other.priority);
        self.may_evict |= other.may_evict;
    }

    pub fn is_surely_beyond_share(&self, cluster: &Cluster, leaf: QueueId) -> bool {
        let is_beyond = |(resource, amount)| shares::fits_share(cluster, leaf, resource, amount) == Some(false);
        cluster.queues[leaf].share.0.is_empty() || self.in_all.iter().any(is_beyond)
    }

    fn can_preempt_someone(&self, cluster: &Cluster, leaf: QueueId) -> bool {
        let lowest = || cluster.queues[leaf].usage.lowest_evictable_priority();
        self.may_evict && cluster.policy.eviction.priority && lowest().is_some_and(|lowest| lowest < self.priority)
    }

    fn may_fit_free_room(&self, cluster: &Cluster) -> bool {
        let in_all = |resource| cluster.nodes.free_room(resource, Terminating::Stay).in_all;
        let pods = self.in_all.get(Resource::PODS);
        cluster.nodes.may_have_room(&self.of_one_node)
            && self.in_all.iter().all(|(resource, amount)| amount <= in_all(resource))
            && (pods <= 1 || cluster.nodes.may_have_room_for_each(&self.of_one_node, pods))
    }

    fn fit_on(&self, cluster: &Cluster, leaf: QueueId, node: &NodeEntry, preempts: bool) -> bool {
        if !preempts {
            return node.has_room(&self.of_one_node);
        }
        let lower = node.residents.iter().filter(|pod| pod.queue == Some(leaf) && pod.priority < self.priority);
        self.of_one_node.iter().all(|(resource, amount)| {
            let of_victims = lower.clone().map(|pod| cluster.shapes[pod.shape].need.get(resource));
            let without_victims = node.free(resource).saturating_add(node.terminating.get(resource));
            amount <= of_victims.fold(without_victims, i64::saturating_add)
        })
    }

    fn are_over_a_queue_limit(&self, cluster: &Cluster, leaf: QueueId, preempts: bool) -> bool {
        cluster.queues.path(leaf).any(|queue| {
            queue.account.limit.iter().any(|(resource, limit)| {
                let wanted = self.in_all.get(resource);
                let staying = if preempts {
                    queue.active(resource) - cluster.queues[leaf].usage.evictable(..self.priority, resource)
                } else {
                    queue.account.used.get(resource)
                };
                wanted > 0 && staying > limit - wanted
            })
        })
    }
}

pub enum Chance {
    Maybe,
    NoRoom,
    /// Some node may have room for it.
    OverLimit,
}

#[derive(Default)]
pub struct Openings {
    /// The nodes that may take more than they did. All are present.
    pub nodes: HashSet<NodeId>,
    /// The selectors whose pods have come or gone.
    pub selectors: HashSet<SelectorId>,
    /// A node has come, gone or been edited, which can change any count of pods by domain.
    pub have_nodes_changed: bool,
    /// The cycle that they are offered in.
    pub cycle: u64,
    /// Whether any queue is above its share.
    has_borrowers: OnceCell<bool>,
}

impl Openings {
    /// With no `sleeper`, for anyone in the leaf that wants at least this much.
    pub fn chance(&self, cluster: &Cluster, leaf: QueueId, wants: &Wants, sleeper: Option<&Sleeper>) -> Chance {
        let preempts = wants.can_preempt_someone(cluster, leaf);
        let reclaims = self.may_reclaim(cluster, leaf, wants, sleeper.is_some_and(|sleeper| sleeper.asks_alike));
        if !reclaims {
            if !preempts && !wants.may_fit_free_room(cluster) {
                return Chance::NoRoom;
            }
            let fits = |node| wants.fit_on(cluster, leaf, &cluster.nodes[node], preempts);
            if sleeper.is_some_and(|sleeper| self.opens_only_its_nodes(cluster, sleeper))
                && !self.nodes_for(cluster, leaf, wants).any(fits)
            {
                return Chance::NoRoom;
            }
            if wants.are_over_a_queue_limit(cluster, leaf, preempts) {
                return Chance::OverLimit;
            }
        }
        let request = sleeper.map(|sleeper| Request { group: sleeper.group, need: &wants.in_all, pod: None });
        if request.is_some_and(|request| limits::over_own_limits(cluster, request).is_some()) {
            return Chance::OverLimit;
        }
        Chance::Maybe
    }

    /// Whether every node but those of [`Self::nodes_for`] still refuses a sleeper.
    fn opens_only_its_nodes(&self, cluster: &Cluster, sleeper: &Sleeper) -> bool {
        let has_new_counts = |selector| self.have_nodes_changed || self.selectors.contains(selector);
        sleeper.refused_by_nodes_in.is_some()
            && self.nodes.len() + cluster.reservations().len() <= MAX_NODES
            && !sleeper.selectors.iter().any(has_new_counts)
    }

    /// Whether a reservation stands against another queue follows the shares, so its nodes may open at any time.
    fn nodes_for<'a>(&'a self, cluster: &'a Cluster, leaf: QueueId, wants: &'a Wants) -> impl Iterator<Item = NodeId> {
        let reservations = cluster.reservations().iter().filter(move |reservation| {
            reservation.queue != leaf
                || reservation.priority < wants.priority
                || !cluster.groups[reservation.group].admitted
        });
        self.nodes.iter().chain(reservations.flat_map(|reservation| &reservation.held.nodes)).copied()
    }

    fn may_reclaim(&self, cluster: &Cluster, leaf: QueueId, wants: &Wants, names_all: bool) -> bool {
        let Some(reclaim) = cluster.policy.eviction.reclaim.filter(|_| wants.may_evict) else { return false };
        let is_borrower = |queue| shares::is_above_share(cluster, queue);
        if reclaim == Reclaim::Share && !self.has_borrowers.get_or_init(|| cluster.queues.leaves().any(is_borrower)) {
            return false;
        }
        let is_short = |resource: Resource| {
            preempt::is_short_everywhere(cluster, resource, wants.of_one_node.get(resource), wants.in_all.get(resource))
        };
        preempt::may_be_entitled(cluster, leaf, &wants.in_all, names_all, is_short)
    }
}
