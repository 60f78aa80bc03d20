//! Whether a node can take a pod, and how much the pod would like it. Each filter and score has a file.
//!
//! | Folder | Reads | The index |
//! |---|---|---|
//! | `node_filters` | The node's own object | Drops nodes as a set, once for all pods with equal tolerations and selectors |
//! | `filters` | The pods on the node, or [`Counters`] of pods by domain | Checks a node again when its pods change |
//! | `devices` | What the filters and scores of devices have in common | |
//! | `scores` | See there | Treats each kind of score in its own way |
//!
//! Amounts are no plugin. Nearly every pod has them and nothing else, so they are checked inline.

mod counters;
pub mod devices;
#[cfg(test)]
pub mod example;
mod filters;
mod node_filters;
mod prepared;
pub mod scores;

pub use counters::{Counter, Counters};
pub use filters::{Relief, Shortfall, filters_cache_key, interchangeable_pvcs};
pub use node_filters::{Candidates, NodeQuery};
pub use prepared::PreparedPod;

use std::hash::{BuildHasher, Hash};

use crate::amounts::Amounts;
use crate::arena::{NodeId, PodId, TermId};
use crate::cluster::{Cluster, ConstraintSet, Counted, DeviceDemand, NodeEntry, NodeIndex, NodeTable, QueueEntry};
use crate::model::Constraints;

/// For cache keys. Its seed is fixed, so equal values hash alike from one call to the next.
fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

/// Whether the nodes that are reserved for overdue groups are closed to a pod.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reservations {
    #[default]
    Obey,
    Ignore,
}

/// The pod that a plugin is being prepared for.
#[derive(Clone, Copy)]
pub struct PodContext<'a> {
    pub cluster: &'a Cluster,
    pub id: PodId,
    pub reservations: Reservations,
}

impl<'a> PodContext<'a> {
    pub fn need(self) -> &'a Amounts {
        self.cluster.need(self.id)
    }

    pub fn constraints(self) -> &'a Constraints {
        &self.cluster.pods[self.id].spec.constraints
    }

    #[inline]
    pub fn devices(self) -> Option<&'a DeviceDemand> {
        self.cluster.shape(self.id).devices.as_deref()
    }

    pub fn constraint_set(self) -> &'a ConstraintSet {
        self.cluster.constraint_set(self.id)
    }

    /// Its anti-affinity and preferred terms, each with the pods that it matches.
    pub fn own_terms(self) -> impl Iterator<Item = (TermId, Counted)> + 'a {
        let terms = &self.cluster.selector_index.terms;
        self.constraint_set().terms.iter().map(|&term| (term, Counted::Matching(terms[term].selector)))
    }

    /// Such terms of other pods that match it, each with the pods that have it.
    pub fn others_terms(self) -> impl Iterator<Item = (TermId, Counted)> + 'a {
        let selectors = &self.cluster.selector_index.selectors;
        let terms = self.cluster.selectors_of(self.id).iter().flat_map(|&selector| &selectors[selector].terms);
        terms.map(|&term| (term, Counted::Owning(term)))
    }

    pub fn queue(self) -> Option<&'a QueueEntry> {
        self.cluster.queue_of(self.id).map(|queue| &self.cluster.queues[queue])
    }
}

/// The node that a filter is asked about.
#[derive(Clone, Copy)]
pub struct NodeContext<'a> {
    pub cluster: &'a Cluster,
    pub table: &'a NodeTable,
    pub counters: &'a Counters,
    pub index: NodeIndex,
}

impl<'a> NodeContext<'a> {
    pub fn id(self) -> NodeId {
        self.table.id(self.index)
    }

    pub fn entry(self) -> &'a NodeEntry {
        &self.cluster.nodes[self.id()]
    }
}
