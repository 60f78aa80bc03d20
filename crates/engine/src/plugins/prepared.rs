//! One pod, made ready to meet every filter.

use std::sync::Arc;

use super::filters::{AFTER_RESOURCES, BEFORE_RESOURCES, Filter, Registration};
use super::{Counters, NodeContext, NodeQuery, PodContext, Relief};
use crate::amounts::{Amounts, Resource};
use crate::arena::NodeId;
use crate::cluster::{Assigned, Cluster, NodeEntry, NodeIndex, Placement};
use crate::model::Name;
use crate::report::Refusal;

struct PreparedFilter {
    filter: Box<dyn Filter>,
    /// Its verdict follows from counters alone, and not from the node's own load.
    reads_counters: bool,
    registration: &'static Registration,
}

/// It serves every pod of the same shape, selectors and [`filters_cache_key`](super::filters_cache_key).
pub struct PreparedPod {
    pub need: Amounts,
    pub node_query: NodeQuery,
    pub counters: Counters,
    /// Those that apply to it, in order. For most pods there are none.
    filters: Vec<PreparedFilter>,
    /// How many of them come before the check of amounts.
    before_resources: usize,
    needs_only_amounts: bool,
    /// Then it is their filter that tells of too few devices of a class.
    has_claims: bool,
}

impl PreparedPod {
    pub fn new(pod: PodContext) -> Self {
        let mut prepared = Self {
            need: pod.need().clone(),
            node_query: NodeQuery::of(pod),
            counters: Counters::new(pod.cluster),
            filters: Vec::new(),
            before_resources: 0,
            needs_only_amounts: true,
            has_claims: pod.devices().is_some_and(|demand| !demand.claims.is_empty()),
        };
        prepared.add_filters(pod, BEFORE_RESOURCES);
        prepared.before_resources = prepared.filters.len();
        prepared.add_filters(pod, AFTER_RESOURCES);
        prepared
    }

    #[inline]
    fn add_filters(&mut self, pod: PodContext, registrations: &'static [Registration]) {
        for registration in registrations {
            let counters_before = self.counters.all().len();
            if let Some(filter) = (registration.prepare)(pod, &mut self.counters) {
                let reads_counters = self.counters.all().len() > counters_before;
                self.needs_only_amounts &= reads_counters;
                self.filters.push(PreparedFilter { filter, reads_counters, registration });
            }
        }
    }

    /// Makes it serve a pod that has other, but [interchangeable](super::interchangeable_pvcs), PVCs.
    pub fn switch_to(&mut self, pod: PodContext) {
        for each in self.filters.iter_mut().filter(|each| !each.reads_counters) {
            if let Some(filter) = (each.registration.prepare)(pod, &mut self.counters) {
                each.filter = filter;
            }
        }
    }

    pub fn has_filters(&self) -> bool {
        !self.filters.is_empty()
    }

    /// Whether [`Self::has_room`] comes down to the amounts, on every node.
    pub fn needs_only_amounts(&self) -> bool {
        self.needs_only_amounts
    }

    /// The amounts, and the filters that read the node's own pods.
    #[inline]
    pub fn has_room(&self, cluster: &Cluster, index: NodeIndex, node: &NodeEntry) -> bool {
        node.has_room(&self.need) && (self.needs_only_amounts || self.passes(cluster, index, false))
    }

    /// The filters that read counters, which must have caught up.
    #[inline]
    pub fn passes_counters(&self, cluster: &Cluster, index: NodeIndex) -> bool {
        self.filters.is_empty() || self.passes(cluster, index, true)
    }

    fn passes(&self, cluster: &Cluster, index: NodeIndex, reads_counters: bool) -> bool {
        let node = self.node(cluster, index);
        let mut filters = self.filters.iter().filter(|each| each.reads_counters == reads_counters);
        filters.all(|each| each.filter.check(node).is_ok())
    }

    /// Whether a pod in the node's domain keeps it away. No further placement can change that.
    pub fn is_repelled_from(&self, index: NodeIndex) -> bool {
        self.counters.all().iter().any(|counter| counter.repels && counter.in_domain(index) > Some(0))
    }

    /// Every filter of every kind.
    pub fn fits(&self, cluster: &Cluster, id: NodeId) -> bool {
        let node = &cluster.nodes[id];
        if !node.present || self.node_query.refusals(cluster, &node.spec).next().is_some() {
            return false;
        }
        let index = cluster.nodes.table().index(id);
        self.has_room(cluster, index, node) && self.passes_counters(cluster, index)
    }

    /// The pod on a node that it fits, with what the filters give it there.
    #[inline]
    pub fn placement(&self, cluster: &Cluster, index: NodeIndex) -> Placement {
        let node = self.node(cluster, index);
        let mut assigned = Assigned::default();
        for each in &self.filters {
            each.filter.assign(node, &mut assigned);
        }
        Placement { node: node.id(), assigned: (assigned != Assigned::default()).then(|| Arc::new(assigned)) }
    }

    /// Why no node will do, if a filter can tell that without looking at any.
    pub fn fault(&self) -> Option<Name> {
        self.filters.iter().find_map(|each| each.filter.fault().cloned())
    }

    /// What all but the node filters say, in order.
    pub fn refusals(&self, cluster: &Cluster, index: NodeIndex) -> Vec<Refusal> {
        let node = self.node(cluster, index);
        let (before, after) = self.filters.split_at(self.before_resources);
        let all = refusals(before, node).chain(self.shortages(node)).chain(refusals(after, node));
        all.collect()
    }

    /// Adds what the first check that fails says. Only that of the amounts can have several refusals.
    pub fn add_first_refusals(&self, cluster: &Cluster, index: NodeIndex, found: &mut Vec<Refusal>) {
        let node = self.node(cluster, index);
        let (before, after) = self.filters.split_at(self.before_resources);
        found.extend(refusals(before, node).next());
        if found.is_empty() {
            found.extend(self.shortages(node));
        }
        if found.is_empty() {
            found.extend(refusals(after, node).next());
        }
    }

    /// What eviction can do about each filter that refuses a node.
    pub fn reliefs<'a>(&'a self, cluster: &'a Cluster, index: NodeIndex) -> impl Iterator<Item = Relief<'a>> {
        let node = self.node(cluster, index);
        let refusing = self.filters.iter().filter(move |each| each.filter.check(node).is_err());
        refusing.map(move |each| each.filter.relief(node))
    }

    fn shortages(&self, node: NodeContext) -> impl Iterator<Item = Refusal> {
        let entry = node.entry();
        let short = self.need.iter().filter(|&(resource, wanted)| wanted > entry.free(resource));
        let short =
            short.filter(move |&(resource, _)| !self.has_claims || !node.cluster.resources.counts_a_class(resource));
        short.map(move |(resource, _)| self.shortage(node.cluster, entry, resource))
    }

    /// What a node says that has too little of a resource.
    pub fn shortage(&self, cluster: &Cluster, node: &NodeEntry, resource: Resource) -> Refusal {
        Refusal::Insufficient {
            resource: cluster.resources.name(resource).clone(),
            wanted: self.need.get(resource),
            free: node.free(resource).max(0),
            allocatable: node.allocatable.get(resource),
        }
    }

    /// A node that is short of an amount says so, before any filter has its say.
    pub fn checks_amounts_first(&self) -> bool {
        self.before_resources == 0 && !self.has_claims
    }

    #[inline]
    fn node<'a>(&'a self, cluster: &'a Cluster, index: NodeIndex) -> NodeContext<'a> {
        NodeContext { cluster, table: cluster.nodes.table(), counters: &self.counters, index }
    }
}

fn refusals(filters: &[PreparedFilter], node: NodeContext) -> impl Iterator<Item = Refusal> {
    filters.iter().filter_map(move |each| each.filter.check(node).err())
}
