//! What stands between a pod and a node, as amounts that victims can make up.

use smallvec::SmallVec;

use crate::amounts::Resource;
use crate::arena::{NodeId, PodId};
use crate::cluster::{Cluster, Resident};
use crate::plugins::{PreparedPod, Relief, Shortfall};
use crate::queue::limits::{self, Cause, Overrun, Overruns, Request};
use crate::report::{NoDevices, Refusal};

/// One number for each gap of a list.
pub type PerGap = SmallVec<[i64; 4]>;

/// By how much a pod is too much for its queues. That is the same whatever the node.
pub fn quota_gaps(cluster: &Cluster, pod: PodId) -> Overruns {
    Request::of_pod(cluster, pod).map(|request| limits::overruns(cluster, request)).unwrap_or_default()
}

enum Gap<'a> {
    Quota(Overrun),
    Room { node: NodeId, resource: Resource, amount: i64 },
    Filter { shortfall: Shortfall<'a>, adds_up: bool },
}

pub struct Gaps<'a> {
    cluster: &'a Cluster,
    all: SmallVec<[Gap<'a>; 4]>,
    /// The pod's claims cannot be allocated on the node, whatever the counts of its devices say.
    lacks_devices: bool,
}

impl<'a> Gaps<'a> {
    pub fn of_quota(cluster: &'a Cluster, gaps: &[Overrun]) -> Self {
        Self { cluster, all: gaps.iter().copied().map(Gap::Quota).collect(), lacks_devices: false }
    }

    /// Adds a candidate node's own gaps. `None` if no eviction could make it fit.
    pub fn and_of_node(mut self, pod: &'a PreparedPod, node: NodeId) -> Option<Self> {
        let entry = &self.cluster.nodes[node];
        if !entry.could_hold(&pod.need) {
            return None;
        }
        for (resource, wanted) in pod.need.iter() {
            let amount = wanted.saturating_sub(entry.free(resource));
            if amount > 0 {
                self.all.push(Gap::Room { node, resource, amount });
            }
        }
        let index = self.cluster.nodes.table().index(node);
        if pod.has_filters() && !entry.device_room.is_empty() {
            let is_of_claims = |refusal: &Refusal| match refusal {
                Refusal::Devices(cause) => matches!(**cause, NoDevices::Claims(_)),
                _ => false,
            };
            self.lacks_devices = pod.refusals(self.cluster, index).iter().any(is_of_claims);
        }
        for relief in pod.reliefs(self.cluster, index) {
            let (shortfalls, adds_up) = match relief {
                Relief::Nothing => return None,
                Relief::AddsUp(shortfalls) => (shortfalls, true),
                Relief::Recheck(shortfalls) => (shortfalls, false),
            };
            self.all.extend(shortfalls.into_iter().map(|shortfall| Gap::Filter { shortfall, adds_up }));
        }
        Some(self)
    }

    pub fn is_empty(&self) -> bool {
        self.all.is_empty()
    }

    pub fn amounts(&self) -> PerGap {
        let amount = |gap: &Gap| match gap {
            Gap::Quota(Overrun { amount, .. }) | Gap::Room { amount, .. } => *amount,
            Gap::Filter { shortfall, .. } => shortfall.amount,
        };
        self.all.iter().map(amount).collect()
    }

    /// For each gap, whether it is surely closed once victims have made up its amount.
    pub fn add_up(&self) -> SmallVec<[bool; 4]> {
        let adds_up = |gap: &Gap| match gap {
            // A victim within its own guarantee leaves that idle, and so frees nothing for others.
            Gap::Quota(overrun) => !matches!(overrun.cause, Cause::Guarantees { .. }),
            Gap::Room { .. } => true,
            Gap::Filter { adds_up, .. } => *adds_up,
        };
        self.all.iter().map(adds_up).collect()
    }

    /// Whether the node or a queue has too little of a resource.
    pub fn is_short_of(&self, wanted: Resource) -> bool {
        let is_of_it = |gap: &Gap| match gap {
            Gap::Quota(Overrun { resource, .. }) | Gap::Room { resource, .. } => *resource == wanted,
            Gap::Filter { .. } => false,
        };
        (self.lacks_devices && self.cluster.resources.counts_a_class(wanted)) || self.all.iter().any(is_of_it)
    }

    /// The other nodes whose pods can close a filter's gap.
    pub fn other_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.all.iter().flat_map(|gap| match gap {
            Gap::Filter { shortfall, .. } => shortfall.other_nodes.iter().copied(),
            Gap::Quota(_) | Gap::Room { .. } => [].iter().copied(),
        })
    }

    /// How much of each gap the eviction of a pod on `its_node` closes.
    pub fn closed_by(&self, victim: &Resident, its_node: NodeId) -> PerGap {
        let need = &self.cluster.shapes[victim.shape].need;
        let closed = |gap: &Gap| match gap {
            Gap::Quota(gap) if self.cluster.queues.is_under(victim.queue, gap.queue) => need.get(gap.resource),
            Gap::Room { node, resource, .. } if *node == its_node => need.get(*resource),
            Gap::Filter { shortfall, .. } => (shortfall.freed_by)(victim, its_node),
            Gap::Quota(_) | Gap::Room { .. } => 0,
        };
        self.all.iter().map(closed).collect()
    }
}
