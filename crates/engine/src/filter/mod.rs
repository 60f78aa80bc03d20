//! Whether a node can take a pod.
//!
//! `node` holds the filters that read only the node's own object, `room` and `volumes` those that read its pods, and
//! `relations` those that read pods across the cluster. An [`PreparedPod`] is one pod made ready to meet all of them.

mod node;
mod relations;
mod room;
mod volumes;

pub use node::{NodeGroupAccess, blocking_taint, is_cordoned_against};
pub use relations::{Relations, Rule, RuleKind};
pub use volumes::Volumes;

use smallvec::SmallVec;

use crate::amounts::Amounts;
use crate::arena::{GroupId, NodeId, PodId};
use crate::cluster::{Cluster, NodeEntry, NodeRules};
use crate::index::{NodeIndex, NodeTable};
use crate::model::{Constraints, Shared};
use crate::report::Refusal;

/// What a pod's group and queue add to its own constraints.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Passes {
    pub node_groups: Option<NodeGroupAccess>,
    pub holds: HoldPass,
}

/// Which held nodes a pod may use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum HoldPass {
    #[default]
    All,
    Of(SmallVec<[GroupId; 2]>),
}

/// A filter, which adds its refusals to a list.
type Stage<'a> = &'a dyn Fn(&mut Vec<Refusal>);

pub struct PreparedPod {
    pub need: Amounts,
    pub constraints: Shared<Constraints>,
    pub rules: Shared<NodeRules>,
    pub passes: Passes,
    pub relations: Relations,
    pub volumes: Option<Box<Volumes>>,
    /// It asks for none of the resources beside which CPU and memory are kept idle.
    pub leaves_headroom: bool,
    /// It has no ports, volumes or headroom to check, as most have not.
    is_plain: bool,
}

impl PreparedPod {
    pub fn new(cluster: &Cluster, node_table: &mut NodeTable, pod: PodId, passes: Passes) -> Self {
        let (need, constraint_set) = (cluster.need(pod), cluster.shapes.constraint_set(cluster.pods[pod].shape));
        let (headroom, claims) = (&cluster.resolved.headroom, &constraint_set.constraints.pvcs);
        let leaves_headroom = !headroom.is_empty() && headroom.iter().all(|&(resource, ..)| need.get(resource) == 0);
        Self {
            need: need.clone(),
            constraints: constraint_set.constraints.clone(),
            rules: constraint_set.rules.clone(),
            passes,
            relations: Relations::new(cluster, node_table, pod),
            volumes: (!claims.is_empty()).then(|| Box::new(Volumes::new(cluster, claims))),
            leaves_headroom,
            is_plain: constraint_set.constraints.ports.is_empty() && claims.is_empty() && !leaves_headroom,
        }
    }

    /// The filters that depend on the node's own pods, for a node that has passed those that depend on its object.
    #[inline]
    pub fn has_room(&self, cluster: &Cluster, node: &NodeEntry) -> bool {
        node.has_room(&self.need)
            && (self.is_plain && node.reserved_for.is_none() || self.passes_rare_filters(cluster, node))
    }

    /// Whether [`Self::has_room`] comes down to the amounts, on every node.
    pub fn needs_only_amounts(&self) -> bool {
        self.is_plain && self.passes.holds == HoldPass::All
    }

    fn passes_rare_filters(&self, cluster: &Cluster, node: &NodeEntry) -> bool {
        self.port_clash(cluster, node).is_none()
            && self.headroom_refusal(cluster, node).is_none()
            && self.hold_refusal(cluster, node).is_none()
            && self.volumes.as_ref().is_none_or(|volumes| volumes.refusals(cluster, node).is_empty())
    }

    /// Every filter. `relations` must be up to date.
    pub fn fits(&self, cluster: &Cluster, node_table: &NodeTable, id: NodeId) -> bool {
        let node = &cluster.nodes[id];
        node.present
            && self.node_refusals(cluster, &node.spec).next().is_none()
            && self.has_room(cluster, node)
            && self.relations.admit(node_table.rank(id))
    }

    /// What each of the filters after [`Self::node_refusals`] says, in order. With `first`, up to the first that refuses.
    pub fn load_refusals(
        &self,
        cluster: &Cluster,
        node: &NodeEntry,
        rank: NodeIndex,
        first: bool,
        all: &mut Vec<Refusal>,
    ) {
        let stages: [Stage; 6] = [
            &|all| all.extend(self.port_clash(cluster, node).map(|port| Refusal::Port(port.port))),
            &|all| all.extend(self.shortages(cluster, node)),
            &|all| all.extend(self.headroom_refusal(cluster, node)),
            &|all| {
                let refusals = self.volumes.iter().flat_map(|volumes| volumes.refusals(cluster, node));
                all.extend(refusals.take(if first { 1 } else { usize::MAX }));
            },
            &|all| all.extend(self.relations.refusals(rank).take(if first { 1 } else { usize::MAX })),
            &|all| all.extend(self.hold_refusal(cluster, node)),
        ];
        for stage in stages {
            stage(all);
            if first && !all.is_empty() {
                return;
            }
        }
        all.dedup();
    }

    fn hold_refusal(&self, cluster: &Cluster, node: &NodeEntry) -> Option<Refusal> {
        let (holder, HoldPass::Of(passes)) = (node.reserved_for?, &self.passes.holds) else { return None };
        (!passes.contains(&holder)).then(|| Refusal::Reserved(cluster.groups[holder].key.clone()))
    }
}
