//! What stands between a pod and a node, as amounts that victims can make up.

use smallvec::SmallVec;

use crate::amounts::Resource;
use crate::arena::{NodeId, PodId, QueueId};
use crate::cluster::{Cluster, Counted, Resident};
use crate::filter::{HoldPass, PreparedPod};
use crate::index::NodeTable;
use crate::model::Name;

#[derive(Clone)]
pub enum Gap {
    Room(Resource),
    /// In the limit or ceiling of this queue.
    Quota(QueueId, Resource),
    /// Ports in use.
    Ports,
    /// Pods that the rule of this index counts in the node's domain.
    Rule(usize),
    /// Users of a `ReadWriteOncePod` claim.
    Pvc,
    /// Volumes of this driver.
    Attached(Name),
}

pub type Gaps = SmallVec<[(Gap, i64); 4]>;

/// The gaps in the pod's queues, which are the same whatever the node.
pub fn quota_gaps(cluster: &Cluster, pod: PodId) -> Gaps {
    let mut gaps = Gaps::new();
    let Some((_, group)) = cluster.group_of(pod) else { return gaps };
    for &id in group.queue.iter().flat_map(|&leaf| &cluster.queues[leaf].path) {
        for (resource, amount) in cluster.need(pod).iter() {
            let gap = cluster.quota_gap(group, id, (resource, amount));
            gaps.extend((gap > 0).then_some((Gap::Quota(id, resource), gap)));
        }
    }
    gaps
}

/// Adds a candidate node's own gaps. Returns false if no eviction could make it fit.
pub fn node_gaps(
    cluster: &Cluster,
    node_table: &NodeTable,
    prepared: &PreparedPod,
    id: NodeId,
    gaps: &mut Gaps,
) -> bool {
    let node = &cluster.nodes[id];
    let is_held = matches!((&prepared.passes.holds, node.reserved_for), (HoldPass::Of(passes), Some(holder)) if !passes.contains(&holder));
    if is_held || !node.could_hold(&prepared.need) {
        return false;
    }
    let lack = |(resource, amount): (Resource, i64)| (Gap::Room(resource), amount.saturating_sub(node.free(resource)));
    gaps.extend(prepared.need.iter().map(lack).filter(|&(_, gap)| gap > 0));
    if prepared.port_clash(cluster, node).is_some() {
        gaps.push((
            Gap::Ports,
            node.ports
                .iter()
                .filter(|used| prepared.constraints.ports.iter().any(|port| port.clashes_with(used)))
                .count() as i64,
        ));
    }
    let excess = prepared.relations.rules.iter().map(|rule| rule.excess(node_table.rank(id)));
    gaps.extend(excess.enumerate().filter(|&(_, gap)| gap > 0).map(|(rule, gap)| (Gap::Rule(rule), gap)));
    if let Some(volumes) = &prepared.volumes {
        gaps.extend(Some((Gap::Pvc, volumes.taken(cluster).count() as i64)).filter(|&(_, gap)| gap > 0));
        gaps.extend(
            volumes
                .over_attach_limits(cluster, node)
                .into_iter()
                .map(|(driver, gap)| (Gap::Attached(driver.clone()), gap)),
        );
    }
    true
}

impl Gap {
    /// Only pods on the node itself can close it.
    pub fn is_local(&self, prepared: &PreparedPod) -> bool {
        match *self {
            Self::Quota(..) => false,
            Self::Rule(rule) => prepared.relations.rules[rule].per_node,
            Self::Room(_) | Self::Ports | Self::Pvc | Self::Attached(_) => true,
        }
    }

    /// How much of this gap at `node` the eviction of a pod on `its_node` closes.
    #[inline]
    pub fn closed_by(
        &self,
        cluster: &Cluster,
        node_table: &NodeTable,
        prepared: &PreparedPod,
        node: NodeId,
        victim: &Resident,
        its_node: NodeId,
    ) -> i64 {
        let constraints = || &cluster.shapes.constraint_set(victim.shape).constraints;
        match self {
            Self::Quota(queue, resource) => {
                let is_under = victim.queue.is_some_and(|leaf| cluster.queues[leaf].path.contains(queue));
                if is_under { cluster.shapes[victim.shape].need.get(*resource) } else { 0 }
            }
            _ if its_node != node && self.is_local(prepared) => 0,
            Self::Room(resource) => cluster.shapes[victim.shape].need.get(*resource),
            Self::Ports => constraints()
                .ports
                .iter()
                .filter(|used| prepared.constraints.ports.iter().any(|port| port.clashes_with(used)))
                .count() as i64,
            Self::Rule(rule) => {
                let rule = &prepared.relations.rules[*rule];
                let times = match rule.counted {
                    Counted::Matching(selector) | Counted::Living(selector) => {
                        usize::from(cluster.selector_index.selectors_of(victim.label_set).contains(&selector))
                    }
                    Counted::Owning(term) => {
                        cluster.shapes.constraint_set(victim.shape).terms.iter().filter(|&&each| each == term).count()
                    }
                };
                if times > 0
                    && cluster.nodes[its_node].present
                    && rule.reaches(node_table.rank(node), node_table.rank(its_node))
                {
                    times as i64
                } else {
                    0
                }
            }
            Self::Pvc => prepared
                .volumes
                .iter()
                .flat_map(|volumes| volumes.taken(cluster))
                .filter(|claim| constraints().pvcs.contains(claim))
                .count() as i64,
            Self::Attached(driver) => {
                constraints().pvcs.iter().filter(|claim| cluster.storage.driver(claim) == Some(driver)).count() as i64
            }
        }
    }
}
