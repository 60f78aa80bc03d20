//! The exact best node, without scoring every node.
//!
//! ```text
//! candidates    the nodes that pass the node filters   one for all pods with equal tolerations and selectors
//!   layout      those in cells and columns             one for all of those pods that see the same cells
//!     shortlist   the best few nodes of each cell      one for each shape of pod that waits
//! ```
//!
//! All of it is a cache over the [`Cluster`]: dropping any part changes no result.

mod cache;
mod exhaustive;
mod kernel;
mod layout;
mod no_fit;
mod shortlist;

pub use exhaustive::survey;

use std::sync::Arc;

use foldhash::HashMap;

use self::cache::Cache;
use self::no_fit::NoFitCounter;
use crate::arena::{NodeId, PodId, ShapeId};
use crate::cluster::{Cluster, DomainId, DomainTree, NodeIndex, NodeSet, Placement};
use crate::plugins::{Candidates, NodeQuery, PodContext, PreparedPod};
use crate::report::NoFit;

/// More sets of candidates than this are dropped and made again, since DaemonSets bring one for each pod.
const MAX_CANDIDATE_SETS: usize = 512;

/// The nodes that a search may choose from. It holds until a node's object changes.
#[derive(Clone, Default)]
pub enum Scope {
    #[default]
    Cluster,
    Nodes(Arc<NodeSet>),
}

impl Scope {
    pub fn of(cluster: &Cluster, nodes: impl IntoIterator<Item = NodeIndex>) -> Self {
        let mut set = cluster.nodes.table().no_nodes();
        set.extend(nodes.into_iter().map(NodeIndex::get));
        Self::Nodes(Arc::new(set))
    }

    pub fn of_domain(tree: &DomainTree, domain: DomainId) -> Self {
        if domain == DomainId::ROOT { Self::Cluster } else { Self::Nodes(Arc::new(tree.node_set(domain))) }
    }

    pub fn contains(&self, node: NodeIndex) -> bool {
        match self {
            Self::Cluster => true,
            Self::Nodes(nodes) => nodes.contains(node.get()),
        }
    }

    pub fn count(&self, cluster: &Cluster) -> usize {
        match self {
            Self::Cluster => cluster.nodes.table().len(),
            Self::Nodes(nodes) => nodes.count_ones(..),
        }
    }

    pub fn nodes(&self, cluster: &Cluster) -> Vec<NodeId> {
        let table = cluster.nodes.table();
        match self {
            Self::Cluster => table.ids().collect(),
            Self::Nodes(nodes) => nodes.ones().map(|index| table.id(NodeIndex::at(index))).collect(),
        }
    }

    /// The nodes that are in both.
    pub fn and(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Nodes(a), Self::Nodes(b)) => Self::Nodes(Arc::new(&**a & &**b)),
            (Self::Cluster, narrower) | (narrower, Self::Cluster) => narrower.clone(),
        }
    }

    /// Those of the candidates that are in it.
    pub fn narrow(&self, candidates: &Candidates) -> NodeSet {
        match self {
            Self::Cluster => candidates.nodes.clone(),
            Self::Nodes(nodes) => &candidates.nodes & &**nodes,
        }
    }

    /// The same, in the order of their names.
    pub fn select(&self, candidates: &Candidates) -> Vec<NodeIndex> {
        match self {
            Self::Cluster => candidates.nodes.ones().map(NodeIndex::at).collect(),
            Self::Nodes(nodes) => nodes.intersection(&candidates.nodes).map(NodeIndex::at).collect(),
        }
    }
}

/// Work done for one pod, or for all.
#[derive(Clone, Copy, Default)]
pub struct Work {
    /// Nodes that were bounded, or looked at one by one.
    pub evaluated: u64,
    pub scored: u64,
}

#[derive(Default)]
struct CandidateSets(HashMap<NodeQuery, Arc<Candidates>>);

impl CandidateSets {
    fn get(&mut self, cluster: &Cluster, query: &NodeQuery) -> Arc<Candidates> {
        // Each domain of each gang makes a query of its own, so those are not kept.
        if !query.domain_limits.is_empty() {
            let in_any_domain = self.get(cluster, &NodeQuery { domain_limits: Vec::new(), ..query.clone() });
            return Arc::new(query.candidates_among(cluster, Candidates::clone(&in_any_domain)));
        }
        if let Some(candidates) = self.0.get(query) {
            return candidates.clone();
        }
        if self.0.len() >= MAX_CANDIDATE_SETS {
            self.0.clear();
        }
        let candidates = Arc::new(query.candidates(cluster));
        self.0.insert(query.clone(), candidates.clone());
        candidates
    }
}

#[derive(Default)]
pub struct Index {
    /// The epoch of the nodes that all this was made for.
    epoch: Option<u64>,
    candidates: CandidateSets,
    whole_cluster: Cache,
    no_fit: NoFitCounter,
    /// For the scope that was last asked about. Scopes come and go, so they are no part of the lasting cache.
    scoped: Option<(Arc<NodeSet>, Cache)>,
    /// The last node that was large enough for a shape. It is likely to do for the next.
    last_large_enough: usize,
    /// The last pod found no node, so the next is first compared with the free room of the whole cluster.
    seems_full: bool,
    pub work: Work,
}

impl Index {
    fn drop_if_outdated(&mut self, cluster: &Cluster) {
        if self.epoch != Some(cluster.nodes.epoch) {
            *self = Self { epoch: Some(cluster.nodes.epoch), work: self.work, ..Self::default() };
        }
    }

    /// The nodes of a scope that pass the node filters, in the order of their names.
    pub fn candidates(&mut self, cluster: &Cluster, query: &NodeQuery, scope: &Scope) -> Vec<NodeId> {
        self.drop_if_outdated(cluster);
        let nodes = scope.select(&self.candidates.get(cluster, query));
        nodes.into_iter().map(|node| cluster.nodes.table().id(node)).collect()
    }

    /// The nodes that pass the node filters.
    pub fn candidate_set(&mut self, cluster: &Cluster, query: &NodeQuery) -> Arc<Candidates> {
        self.drop_if_outdated(cluster);
        self.candidates.get(cluster, query)
    }

    /// Whether some node would hold the pod if it were empty.
    pub fn is_possible(&mut self, cluster: &Cluster, pod: PodId) -> bool {
        self.drop_if_outdated(cluster);
        let rules = cluster.constraint_set(pod).rules.clone();
        let query = NodeQuery { rules, node_groups: None, domain_limits: Vec::new() };
        let candidates = self.candidates.get(cluster, &query);
        let table = cluster.nodes.table();
        let holds = |&index: &usize| cluster.nodes[table.id(NodeIndex::at(index))].could_hold(cluster.need(pod));
        let likely = Some(self.last_large_enough).filter(|&index| candidates.nodes.contains(index));
        let Some(node) = likely.into_iter().chain(candidates.nodes.ones()).find(holds) else { return false };
        self.last_large_enough = node;
        true
    }

    /// On the feasible node with the highest score, and of those the first by name.
    pub fn best(&mut self, pod: PodContext, scope: &Scope) -> Option<Placement> {
        if self.seems_full && !pod.cluster.nodes.may_have_room(pod.need()) {
            return None;
        }
        self.drop_if_outdated(pod.cluster);
        let cache = match scope {
            Scope::Cluster => &mut self.whole_cluster,
            Scope::Nodes(nodes) => {
                self.scoped.take_if(|(known, _)| !Arc::ptr_eq(known, nodes));
                &mut self.scoped.get_or_insert_with(|| (nodes.clone(), Cache::default())).1
            }
        };
        let (best, work) = cache.best(pod, |query| scope.select(&self.candidates.get(pod.cluster, query)));
        self.work.evaluated += work.evaluated;
        self.work.scored += work.scored;
        self.seems_full = best.is_none();
        best
    }

    /// Counts all nodes by the first filter that refuses them.
    pub fn no_fit(&mut self, pod: PodContext) -> NoFit {
        self.drop_if_outdated(pod.cluster);
        let prepared = PreparedPod::new(pod);
        self.no_fit.count(pod.cluster, &prepared, &self.candidates.get(pod.cluster, &prepared.node_query))
    }

    /// Drops the shortlists of those of these shapes that have gone, or that have no pod waiting.
    #[inline]
    pub fn forget_idle(&mut self, cluster: &Cluster, shapes: [Option<(ShapeId, u64)>; 2]) {
        for (shape, serial) in shapes.into_iter().flatten() {
            if cluster.shapes.get(shape).is_none_or(|shape| shape.serial != serial || shape.waiting == 0) {
                self.whole_cluster.forget(serial);
            }
        }
    }
}
