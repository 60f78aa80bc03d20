//! The nodes in name order, with sets of them by label and taint.
//!
//! All of it follows from the nodes' objects alone. It is worked out when first asked for, and dropped when one changes.

use std::cell::{OnceCell, RefCell};
use std::hash::Hash;
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use smallvec::SmallVec;

use super::NodeRules;
use super::nodes::Nodes;
use crate::arena::{Id, NodeId};
use crate::model::{HOSTNAME_LABEL, LabelSelector, Labels, Name, NodeTerm, Shared, Spread, Taint, Test};

/// More sets of one kind than this are dropped and made again, since DaemonSets bring one for each pod.
const MAX_CACHED_SETS: usize = 512;

/// A node's place in the order of names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeIndex(u32);

impl NodeIndex {
    pub fn at(index: usize) -> Self {
        Self(index as u32)
    }

    pub fn get(self) -> usize {
        self.0 as usize
    }
}

/// Nodes by [`NodeIndex`], so it iterates in the order of names.
pub type NodeSet = FixedBitSet;

/// One value of a topology key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Domain(u32);

impl Domain {
    /// Its position in [`Topology::domains`].
    pub fn get(self) -> usize {
        self.0 as usize
    }
}

/// The nodes by their value of one label.
#[derive(Clone)]
pub struct Topology {
    pub key: Name,
    by_node: Vec<Option<Domain>>,
    by_value: HashMap<Name, Domain>,
    members: Vec<SmallVec<[NodeIndex; 4]>>,
    labelled: NodeSet,
    is_per_node: bool,
}

impl Topology {
    /// `values` are the nodes' own, by index.
    fn new<'a>(key: &Name, values: impl ExactSizeIterator<Item = Option<&'a Name>>) -> Self {
        let mut by_node = vec![None; values.len()];
        let mut by_value = HashMap::default();
        let mut members: Vec<SmallVec<_>> = Vec::new();
        let mut labelled = NodeSet::with_capacity(values.len());
        for (index, value) in values.enumerate() {
            let Some(value) = value else { continue };
            let domain = *by_value.entry(value.clone()).or_insert(Domain(members.len() as u32));
            members.resize_with(by_value.len(), SmallVec::new);
            members[domain.0 as usize].push(NodeIndex::at(index));
            labelled.insert(index);
            by_node[index] = Some(domain);
        }
        let is_per_node = members.len() == labelled.count_ones(..);
        Self { key: key.clone(), by_node, by_value, members, labelled, is_per_node }
    }

    /// `None` if the node lacks the label.
    pub fn domain(&self, node: NodeIndex) -> Option<Domain> {
        self.by_node[node.get()]
    }

    /// The nodes that have this value.
    pub fn nodes_with(&self, value: &Name) -> &[NodeIndex] {
        self.by_value.get(value).map_or(&[], |domain| &self.members[domain.0 as usize])
    }

    /// The nodes of each domain, in the order of the domains' first nodes.
    pub fn domains(&self) -> impl ExactSizeIterator<Item = &[NodeIndex]> {
        self.members.iter().map(|nodes| nodes.as_slice())
    }

    pub fn members(&self, domain: Domain) -> &[NodeIndex] {
        &self.members[domain.get()]
    }

    pub fn labels_every_node(&self) -> bool {
        self.labelled.is_full()
    }

    /// No two nodes share a value.
    pub fn is_per_node(&self) -> bool {
        self.is_per_node
    }

    pub fn is_hostname(&self) -> bool {
        self.key == HOSTNAME_LABEL
    }

    fn having<'a>(&self, values: impl Iterator<Item = &'a Name>) -> NodeSet {
        let mut nodes = NodeSet::with_capacity(self.by_node.len());
        nodes.extend(values.flat_map(|value| self.nodes_with(value)).map(|node| node.get()));
        nodes
    }

    fn keep_passing(&self, test: &Test, nodes: &mut NodeSet) {
        match test {
            Test::In(values) => nodes.intersect_with(&self.having(values.iter())),
            Test::NotIn(values) => nodes.difference_with(&self.having(values.iter())),
            Test::Exists => nodes.intersect_with(&self.labelled),
            Test::DoesNotExist => nodes.difference_with(&self.labelled),
            Test::Gt(_) | Test::Lt(_) => {
                let values = self.by_value.keys().filter(|value| test.accepts(Some(value)));
                nodes.intersect_with(&self.having(values));
            }
        }
    }
}

/// The nodes whose pods a spread constraint counts.
#[derive(Clone)]
pub struct SpreadNodes {
    pub nodes: NodeSet,
    /// How many domains they span.
    pub domains: usize,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct SpreadKey {
    rules: Shared<NodeRules>,
    topology: Name,
    other_keys: Vec<Name>,
    honor_affinity: bool,
    honor_taints: bool,
}

#[derive(Clone, Default)]
pub struct NodeTable {
    /// These three are by index.
    ids: Vec<NodeId>,
    names: Vec<Name>,
    labels: Vec<Labels>,
    /// By the index of the id.
    indices: Vec<NodeIndex>,
    /// Each distinct list of taints, with the nodes that have it.
    tainted: Vec<(Vec<Taint>, Vec<NodeIndex>)>,
    pub cordoned: NodeSet,
    topologies: RefCell<HashMap<Name, Arc<Topology>>>,
    each_node_alone: OnceCell<Arc<Topology>>,
    spread_nodes: RefCell<HashMap<SpreadKey, Arc<SpreadNodes>>>,
}

impl NodeTable {
    pub(super) fn new(nodes: &Nodes) -> Self {
        let mut by_name: Vec<_> = nodes.present().map(|(id, node)| (id, &node.spec)).collect();
        by_name.sort_by_key(|&(_, spec)| &spec.name);
        let mut table = Self {
            indices: vec![NodeIndex(u32::MAX); nodes.span()],
            cordoned: NodeSet::with_capacity(by_name.len()),
            ..Self::default()
        };
        let mut tainted: HashMap<&[Taint], Vec<NodeIndex>> = HashMap::default();
        for (index, (id, spec)) in by_name.into_iter().enumerate() {
            table.ids.push(id);
            table.names.push(spec.name.clone());
            table.labels.push(spec.labels.clone());
            table.indices[id.index()] = NodeIndex::at(index);
            table.cordoned.set(index, spec.cordoned);
            if !spec.taints.is_empty() {
                tainted.entry(&spec.taints).or_default().push(NodeIndex::at(index));
            }
        }
        table.tainted = tainted.into_iter().map(|(taints, nodes)| (taints.to_vec(), nodes)).collect();
        table
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn id(&self, node: NodeIndex) -> NodeId {
        self.ids[node.get()]
    }

    /// In the order of their names.
    pub fn ids(&self) -> impl Iterator<Item = NodeId> {
        self.ids.iter().copied()
    }

    /// Of a node that is present.
    pub fn index(&self, node: NodeId) -> NodeIndex {
        self.indices[node.index()]
    }

    /// `None` for a node that is not present.
    #[inline]
    pub fn find(&self, node: NodeId) -> Option<NodeIndex> {
        self.indices.get(node.index()).copied().filter(|index| index.get() < self.len())
    }

    pub fn no_nodes(&self) -> NodeSet {
        NodeSet::with_capacity(self.len())
    }

    pub fn all_nodes(&self) -> NodeSet {
        let mut nodes = self.no_nodes();
        nodes.insert_range(..);
        nodes
    }

    pub fn topology(&self, key: &Name) -> Arc<Topology> {
        cached(&self.topologies, key.clone(), |key| {
            Topology::new(key, self.labels.iter().map(|labels| labels.get(key)))
        })
    }

    /// The topology in which each node is a domain, whatever its labels.
    pub fn each_node_alone(&self) -> Arc<Topology> {
        let make = || Arc::new(Topology::new(&Name::new_static(" "), self.names.iter().map(Some)));
        self.each_node_alone.get_or_init(make).clone()
    }

    /// `other_keys` are the labels that a node must have besides the constraint's own.
    pub fn spread_nodes(&self, rules: &Shared<NodeRules>, spread: &Spread, other_keys: Vec<Name>) -> Arc<SpreadNodes> {
        let Spread { honor_affinity, honor_taints, .. } = *spread;
        let topology = spread.topology.clone();
        let key = SpreadKey { rules: rules.clone(), topology, other_keys, honor_affinity, honor_taints };
        cached(&self.spread_nodes, key, |key| {
            let topology = self.topology(&key.topology);
            let mut nodes = topology.labelled.clone();
            for other_key in &key.other_keys {
                nodes.intersect_with(&self.topology(other_key).labelled);
            }
            if honor_affinity {
                self.keep_selected(rules, &mut nodes);
            }
            if honor_taints {
                self.keep_tolerated(rules, &mut nodes);
            }
            let has_a_node =
                |members: &&SmallVec<[NodeIndex; 4]>| members.iter().any(|node| nodes.contains(node.get()));
            SpreadNodes { domains: topology.members.iter().filter(has_a_node).count(), nodes }
        })
    }

    /// Keeps the nodes whose hard taints the pod tolerates.
    pub fn keep_tolerated(&self, rules: &NodeRules, nodes: &mut NodeSet) {
        for (taints, tainted_nodes) in &self.tainted {
            if rules.blocking_taint(taints).is_some() {
                for node in tainted_nodes {
                    nodes.remove(node.get());
                }
            }
        }
    }

    /// Keeps the nodes that pass the pod's selector and required affinity.
    pub fn keep_selected(&self, rules: &NodeRules, nodes: &mut NodeSet) {
        self.keep_labelled(&rules.selector, nodes);
        if let Some(required) = &rules.required {
            let mut matching_any = self.no_nodes();
            for term in &required.0 {
                matching_any.union_with(&self.matching(term));
            }
            nodes.intersect_with(&matching_any);
        }
    }

    fn keep_labelled(&self, selector: &LabelSelector, nodes: &mut NodeSet) {
        for requirement in &selector.0 {
            self.topology(&requirement.key).keep_passing(&requirement.test, nodes);
        }
    }

    /// The same as [`Self::matching`], for a term that lists hosts, and no more than `most` of them.
    pub fn matching_few(&self, term: &NodeTerm, most: usize) -> Option<Vec<NodeIndex>> {
        let by_name = term.name.iter().map(|test| (test, self.each_node_alone()));
        let hosts = term.labels.0.iter().filter(|requirement| requirement.key == HOSTNAME_LABEL);
        let by_label = hosts.map(|requirement| (&requirement.test, self.topology(&requirement.key)));
        let mut nodes: Vec<NodeIndex> = by_name.chain(by_label).find_map(|(test, topology)| match test {
            Test::In(values) if values.len() <= most => {
                Some(values.iter().flat_map(|value| topology.nodes_with(value)).copied().collect())
            }
            _ => None,
        })?;
        nodes.sort_unstable();
        nodes.dedup();
        nodes.retain(|node| term.matches(&self.names[node.get()], &self.labels[node.get()]));
        Some(nodes)
    }

    /// The nodes that [`NodeTerm::matches`] accepts.
    pub fn matching(&self, term: &NodeTerm) -> NodeSet {
        if term.is_empty() {
            return self.no_nodes();
        }
        let mut nodes = self.all_nodes();
        self.keep_labelled(&term.labels, &mut nodes);
        for test in &term.name {
            let mut named = self.no_nodes();
            if let Test::In(names) = test {
                named.extend(names.iter().filter_map(|name| self.names.binary_search(name).ok()));
            } else {
                named.extend(nodes.ones().filter(|&index| test.accepts(Some(&self.names[index]))));
            }
            nodes.intersect_with(&named);
        }
        nodes
    }
}

fn cached<K: Eq + Hash, V>(cache: &RefCell<HashMap<K, Arc<V>>>, key: K, make: impl FnOnce(&K) -> V) -> Arc<V> {
    if let Some(value) = cache.borrow().get(&key) {
        return value.clone();
    }
    let value = Arc::new(make(&key));
    let mut cache = cache.borrow_mut();
    if cache.len() >= MAX_CACHED_SETS {
        cache.clear();
    }
    cache.insert(key, value.clone());
    value
}
