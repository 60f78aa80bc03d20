//! Counts of pods by topology domain, for the filters and scores that look beyond one node.

use std::collections::BTreeMap;
use std::ops::Index;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::{SmallVec, smallvec};

use super::{NodeContext, PodContext, Shortfall};
use crate::arena::{NodeId, SelectorId, bump};
use crate::cluster::{Cluster, Counted, Domain, NodeIndex, Resident, SpreadNodes, Topology};
use crate::model::{Name, Spread};

/// With more domains than this, most have no pod that counts, and the index does not keep those apart.
const MAX_DOMAINS_KEPT_APART: usize = 8;

/// The pods of one kind, in each domain of one topology key.
pub struct Counter {
    /// It counts their sum. With none, its counts are fixed.
    counted: SmallVec<[Counted; 1]>,
    pub topology: Arc<Topology>,
    /// No two nodes share a count.
    pub is_per_node: bool,
    /// The index tells nodes apart by their counts, and not by their domains.
    pub is_sparse: bool,
    /// A node that has such a pod in its domain is refused, whatever the other nodes hold.
    pub repels: bool,
    /// Its score depends on how many nodes are feasible, so the index must count those.
    pub needs_feasible_count: bool,
    /// The nodes whose pods count, if not all.
    nodes: Option<Arc<SpreadNodes>>,
    by_node: HashMap<NodeIndex, i32>,
    /// Unused if `is_per_node`.
    by_domain: HashMap<Domain, i32>,
    /// How many domains have each count above zero, if the lowest count is needed.
    levels: Option<BTreeMap<i32, u32>>,
    /// The domains of several nodes whose counts the last catching up has changed, if it `is_sparse`.
    changed_domains: Vec<Domain>,
}

impl Counter {
    pub fn new(cluster: &Cluster, counted: Counted, topology_key: &Name) -> Self {
        Self::over(cluster.nodes.table().topology(topology_key), smallvec![counted])
    }

    /// One whose counts never change, for a value that sets a few nodes apart.
    pub fn fixed(cluster: &Cluster, counts: HashMap<NodeIndex, i32>) -> Self {
        Self { by_node: counts, ..Self::over(cluster.nodes.table().each_node_alone(), SmallVec::new()) }
    }

    fn over(topology: Arc<Topology>, counted: SmallVec<[Counted; 1]>) -> Self {
        Self {
            counted,
            is_per_node: topology.is_per_node(),
            is_sparse: topology.is_per_node() || topology.domains().len() > MAX_DOMAINS_KEPT_APART,
            topology,
            repels: false,
            needs_feasible_count: false,
            nodes: None,
            by_node: HashMap::default(),
            by_domain: HashMap::default(),
            levels: None,
            changed_domains: Vec::new(),
        }
    }

    /// A spread constraint counts only living pods, and only on the nodes that it could choose.
    pub fn for_spread(pod: PodContext, spread: &Spread, selector: SelectorId) -> Self {
        let constraint_set = pod.constraint_set();
        let mut required_keys = Vec::new();
        if !constraint_set.default_spread {
            let alike = constraint_set.spread.iter().filter(|(other, _)| other.hard == spread.hard);
            required_keys.extend(alike.map(|(other, _)| other.topology.clone()));
        }
        let nodes = pod.cluster.nodes.table().spread_nodes(&constraint_set.rules, spread, required_keys);
        Self { nodes: Some(nodes), ..Self::new(pod.cluster, Counted::Living(selector), &spread.topology) }
    }

    /// Counts these pods too.
    pub fn add(&mut self, counted: Counted) {
        self.counted.push(counted);
    }

    /// Needed for [`Self::lowest`].
    pub fn tracking_lowest(self) -> Self {
        Self { levels: Some(BTreeMap::new()), ..self }
    }

    /// The pods in a node's domain, or `None` if it lacks the key.
    pub fn in_domain(&self, node: NodeIndex) -> Option<i32> {
        let domain = self.topology.domain(node)?;
        if self.is_per_node {
            Some(self.on_node(node))
        } else {
            Some(self.by_domain.get(&domain).copied().unwrap_or(0))
        }
    }

    #[inline]
    pub fn on_node(&self, node: NodeIndex) -> i32 {
        self.by_node.get(&node).copied().unwrap_or(0)
    }

    /// The nodes that have pods which count.
    pub fn occupied(&self) -> impl ExactSizeIterator<Item = NodeIndex> {
        self.by_node.keys().copied()
    }

    /// The nodes whose domains have such pods.
    pub fn in_occupied_domains(&self) -> impl Iterator<Item = NodeIndex> {
        let alone = self.occupied().filter(|_| self.is_per_node);
        alone.chain(self.by_domain.keys().flat_map(|&domain| self.topology.members(domain)).copied())
    }

    /// The nodes whose counts the last catching up has changed through the pods of other nodes.
    pub fn in_changed_domains(&self) -> impl Iterator<Item = NodeIndex> {
        self.changed_domains.iter().flat_map(|&domain| self.topology.members(domain)).copied()
    }

    /// The count of the emptiest domain. It is 0 if there are fewer than `min_domains`.
    pub fn lowest(&self, min_domains: u32) -> i32 {
        let domains = self.nodes.as_ref().map_or(0, |nodes| nodes.domains);
        let occupied = if self.is_per_node { self.by_node.len() } else { self.by_domain.len() };
        if domains < min_domains as usize || occupied < domains {
            return 0;
        }
        self.levels.as_ref().and_then(BTreeMap::first_key_value).map_or(0, |(&level, _)| level)
    }

    /// Whether there are pods on `other` that count in the domain of `node`.
    fn reaches(&self, node: NodeIndex, other: NodeIndex) -> bool {
        self.by_node.contains_key(&other) && self.topology.domain(node) == self.topology.domain(other)
    }

    /// How many times a pod is counted.
    fn weight_of(&self, cluster: &Cluster, pod: &Resident) -> i64 {
        let weight = |counted: &Counted| match *counted {
            Counted::Matching(selector) | Counted::Living(selector) | Counted::Nominated(selector) => {
                cluster.selector_index.selectors_of(pod.label_set).contains(&selector).into()
            }
            Counted::Owning(term) => {
                cluster.shapes.constraint_set(pod.shape).terms.iter().filter(|&&each| each == term).count() as i64
            }
        };
        self.counted.iter().map(weight).sum()
    }

    /// That `pods` of those counted must leave a node's domain.
    pub fn shortfall<'a>(&'a self, node: NodeContext<'a>, pods: i64) -> Shortfall<'a> {
        let mut other_nodes = Vec::new();
        if !self.is_per_node {
            let others = self.occupied().filter(|&other| other != node.index && self.reaches(node.index, other));
            other_nodes.extend(others.map(|other| node.table.id(other)));
        }
        let freed_by = move |victim: &Resident, its_node: NodeId| {
            let is_in_domain =
                node.cluster.nodes[its_node].present && self.reaches(node.index, node.table.index(its_node));
            if is_in_domain { self.weight_of(node.cluster, victim) } else { 0 }
        };
        Shortfall { amount: pods, other_nodes, freed_by: Box::new(freed_by) }
    }

    fn recount(&mut self, cluster: &Cluster) {
        if self.counted.is_empty() {
            return;
        }
        if self.is_sparse {
            self.changed_domains.extend(self.by_domain.keys());
        }
        self.by_node.clear();
        self.by_domain.clear();
        if let Some(levels) = &mut self.levels {
            levels.clear();
        }
        let table = cluster.nodes.table();
        let most_nodes: usize = self.counted.iter().map(|&counted| cluster.selector_index.tally(counted).len()).sum();
        self.by_node.reserve(most_nodes.min(table.len()));
        for position in 0..self.counted.len() {
            let tally = cluster.selector_index.tally(self.counted[position]);
            for (&node, &pods) in tally.iter().filter(|&(&node, _)| cluster.nodes[node].present) {
                let node = table.index(node);
                self.set(node, if position == 0 { pods } else { pods + self.on_node(node) });
            }
        }
    }

    fn count_again_on(&mut self, cluster: &Cluster, node: NodeId) {
        if !self.counted.is_empty() {
            let on_node = |&counted: &Counted| cluster.selector_index.tally(counted).get(&node).copied();
            self.set(cluster.nodes.table().index(node), self.counted.iter().filter_map(on_node).sum());
        }
    }

    fn set(&mut self, node: NodeIndex, pods: i32) {
        let Some(domain) = self.topology.domain(node) else { return };
        if self.nodes.as_ref().is_some_and(|counted| !counted.nodes.contains(node.get())) {
            return;
        }
        let before = if pods == 0 { self.by_node.remove(&node) } else { self.by_node.insert(node, pods) };
        let change = pods - before.unwrap_or(0);
        if change == 0 {
            return;
        }
        if self.is_sparse && !self.is_per_node && self.changed_domains.last() != Some(&domain) {
            self.changed_domains.push(domain);
        }
        let level = if self.is_per_node { pods } else { bump(&mut self.by_domain, domain, change) };
        let Some(levels) = &mut self.levels else { return };
        if let Some(domains) = levels.get_mut(&(level - change)) {
            *domains -= 1;
            if *domains == 0 {
                levels.remove(&(level - change));
            }
        }
        if level > 0 {
            *levels.entry(level).or_default() += 1;
        }
    }
}

#[derive(Clone, Copy)]
pub struct CounterId(usize);

/// All the counters that one pod's plugins have asked for.
pub struct Counters {
    all: Vec<Counter>,
    /// How far they have read the log of changed nodes.
    position: u64,
}

impl Counters {
    pub(super) fn new(cluster: &Cluster) -> Self {
        Self { all: Vec::new(), position: cluster.nodes.position() }
    }

    pub fn add(&mut self, cluster: &Cluster, mut counter: Counter) -> CounterId {
        counter.recount(cluster);
        self.all.push(counter);
        CounterId(self.all.len() - 1)
    }

    pub fn all(&self) -> &[Counter] {
        &self.all
    }

    /// The most nodes that any one counts pods on.
    pub fn occupied_nodes(&self) -> usize {
        self.all.iter().map(|counter| counter.by_node.len()).max().unwrap_or(0)
    }

    /// Takes in the pods that have come and gone since the last call.
    pub fn catch_up(&mut self, cluster: &Cluster) {
        if self.all.is_empty() {
            return;
        }
        let changed_nodes = cluster.nodes.changed_since(self.position, 16 + self.occupied_nodes());
        for counter in &mut self.all {
            counter.changed_domains.clear();
            let Some(changed_nodes) = changed_nodes.clone() else {
                counter.recount(cluster);
                continue;
            };
            for node in changed_nodes {
                counter.count_again_on(cluster, node);
            }
        }
        self.position = cluster.nodes.position();
    }
}

impl Index<CounterId> for Counters {
    type Output = Counter;

    fn index(&self, id: CounterId) -> &Counter {
        &self.all[id.0]
    }
}
