//! What stands between a pod and a node, as amounts that victims can make up.

use smallvec::SmallVec;

use crate::amounts::Resource;
use crate::arena::{NodeId, PodId, QueueId};
use crate::cluster::{Cluster, Resident};
use crate::plugins::{PreparedPod, Relief, Shortfall};
use crate::queue::limits;

/// One number for each gap of a list.
pub type PerGap = SmallVec<[i64; 4]>;

/// By how much a pod would take a queue past its limit or ceiling. It is the same whatever the node.
#[derive(Clone, Copy)]
pub struct QuotaGap {
    queue: QueueId,
    resource: Resource,
    amount: i64,
}

pub fn quota_gaps(cluster: &Cluster, pod: PodId) -> Vec<QuotaGap> {
    let mut gaps = Vec::new();
    let Some((_, group)) = cluster.group_of(pod) else { return gaps };
    for &queue in group.queue.iter().flat_map(|&leaf| &cluster.queues[leaf].path) {
        for (resource, wanted) in cluster.need(pod).iter() {
            let amount = limits::quota_gap(cluster, group, queue, (resource, wanted));
            if amount > 0 {
                gaps.push(QuotaGap { queue, resource, amount });
            }
        }
    }
    gaps
}

enum Gap<'a> {
    Quota(QuotaGap),
    Room { node: NodeId, resource: Resource, amount: i64 },
    Filter { shortfall: Shortfall<'a>, adds_up: bool },
}

pub struct Gaps<'a> {
    cluster: &'a Cluster,
    all: SmallVec<[Gap<'a>; 4]>,
}

impl<'a> Gaps<'a> {
    pub fn of_quota(cluster: &'a Cluster, gaps: &[QuotaGap]) -> Self {
        Self { cluster, all: gaps.iter().copied().map(Gap::Quota).collect() }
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
        for relief in pod.reliefs(self.cluster, self.cluster.nodes.table().index(node)) {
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
            Gap::Quota(QuotaGap { amount, .. }) | Gap::Room { amount, .. } => *amount,
            Gap::Filter { shortfall, .. } => shortfall.amount,
        };
        self.all.iter().map(amount).collect()
    }

    /// For each gap, whether it is surely closed once victims have made up its amount.
    pub fn add_up(&self) -> SmallVec<[bool; 4]> {
        self.all.iter().map(|gap| !matches!(gap, Gap::Filter { adds_up: false, .. })).collect()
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
