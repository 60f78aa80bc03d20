//! Volcano's `nodegroup`: the most that a queue may use in a node group.

use super::{Filter, Relief, Shortfall, hash};
use crate::amounts::{Amounts, Totals};
use crate::arena::{NodeId, QueueId};
use crate::cluster::{Cluster, Resident};
use crate::model::{NODE_GROUP_LABEL, Name};
use crate::plugins::{Counters, NodeContext, PodContext};
use crate::queue::limits;
use crate::report::{Excess, Refusal};

pub struct NodeGroupLimit {
    queue: QueueId,
    need: Amounts,
}

/// By how much a queue would pass its limit in a node group.
fn excess(cluster: &Cluster, queue: QueueId, node_group: &Name, need: &Amounts) -> Option<Excess> {
    let queue = &cluster.queues[queue];
    let (_, limit) = queue.node_group_limits.iter().find(|(name, _)| name == node_group)?;
    let unused = Totals::default();
    let used = queue.usage.by_node_group.get(node_group).unwrap_or(&unused);
    limits::excess(cluster, &queue.account.label, used, need, limit)
}

/// The node groups in which the pod would take its queue past a limit.
fn full_groups(pod: PodContext<'_>) -> impl Iterator<Item = &Name> {
    pod.cluster.queue_of(pod.id).into_iter().flat_map(move |queue| {
        let names = pod.cluster.queues[queue].node_group_limits.iter().map(|(name, _)| name);
        names.filter(move |name| excess(pod.cluster, queue, name, pod.need()).is_some())
    })
}

impl NodeGroupLimit {
    fn excess_at<'a>(&self, node: NodeContext<'a>) -> Option<(&'a Name, Excess)> {
        let node_group = node.entry().spec.labels.get(NODE_GROUP_LABEL)?;
        Some((node_group, excess(node.cluster, self.queue, node_group, &self.need)?))
    }
}

impl Filter for NodeGroupLimit {
    fn prepare(pod: PodContext, _: &mut Counters) -> Option<Self> {
        full_groups(pod).next()?;
        Some(Self { queue: pod.cluster.queue_of(pod.id)?, need: pod.need().clone() })
    }

    fn cache_key(pod: PodContext) -> u64 {
        full_groups(pod).fold(0, |key, node_group| hash((key, pod.cluster.queue_of(pod.id), node_group)))
    }

    fn check(&self, node: NodeContext) -> Result<(), Refusal> {
        let Some((node_group, excess)) = self.excess_at(node) else { return Ok(()) };
        let account = limits::node_group_account(&node.cluster.queues[self.queue], node_group);
        Err(Refusal::NodeGroupLimit(Box::new(Excess { account, ..excess })))
    }

    /// It names the first resource that is over the limit, and there may be more.
    fn relief<'a>(&'a self, node: NodeContext<'a>) -> Relief<'a> {
        let Some((node_group, excess)) = self.excess_at(node) else { return Relief::Nothing };
        let cluster = node.cluster;
        let Some(resource) = cluster.resources.find(&excess.resource).filter(|_| excess.wanted <= excess.limit) else {
            return Relief::Nothing;
        };
        let topology = node.table.topology(&Name::new_static(NODE_GROUP_LABEL));
        let others = topology.nodes_with(node_group).iter().filter(|&&other| other != node.index);
        let freed_by = move |victim: &Resident, its_node: NodeId| {
            let is_in_group = cluster.nodes[its_node].spec.labels.get(NODE_GROUP_LABEL) == Some(node_group);
            let counts = is_in_group && victim.queue == Some(self.queue);
            if counts { cluster.shapes[victim.shape].need.get(resource) } else { 0 }
        };
        Relief::Recheck(vec![Shortfall {
            amount: excess.used.saturating_add(excess.wanted) - excess.limit,
            other_nodes: others.map(|&other| node.table.id(other)).collect(),
            freed_by: Box::new(freed_by),
        }])
    }
}
