//! Everything that follows from the nodes' objects alone, worked out when first asked for and dropped when one changes.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::arena::{Id, NodeId};
use crate::cluster::{Cluster, NodeRules};
use crate::filter::{NodeGroupAccess, blocking_taint, is_cordoned_against};
use crate::model::{HOSTNAME_LABEL, LabelSelector, Name, NodeTerm, Requirement, Shared, Spread, Taint, Test};
use crate::report::Refusal;

/// A node's place in the order of names. Sets of nodes are indexed by it, so they iterate in that order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeIndex(u32);

impl NodeIndex {
    pub fn at(index: usize) -> Self {
        Self(index as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One value of a topology key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Domain(u32);

/// The nodes by their value of one label.
pub struct Topology {
    pub key: Name,
    by_rank: Vec<Option<Domain>>,
    domains: HashMap<Name, Domain>,
    members: Vec<SmallVec<[NodeIndex; 4]>>,
    labelled: FixedBitSet,
    per_node: bool,
}

impl Topology {
    pub fn domain(&self, rank: NodeIndex) -> Option<Domain> {
        self.by_rank[rank.index()]
    }

    /// No two nodes share a value.
    pub fn is_per_node(&self) -> bool {
        self.per_node
    }

    pub fn is_hostname(&self) -> bool {
        self.key == HOSTNAME_LABEL
    }

    fn having<'a>(&self, values: impl Iterator<Item = &'a Name>) -> FixedBitSet {
        let mut nodes = FixedBitSet::with_capacity(self.by_rank.len());
        let domains = values.filter_map(|value| self.domains.get(value));
        domains.flat_map(|domain| &self.members[domain.0 as usize]).for_each(|rank| nodes.insert(rank.index()));
        nodes
    }

    fn narrow(&self, nodes: &mut FixedBitSet, test: &Test) {
        match test {
            Test::In(values) => nodes.intersect_with(&self.having(values.iter())),
            Test::NotIn(values) => nodes.difference_with(&self.having(values.iter())),
            Test::Exists => nodes.intersect_with(&self.labelled),
            Test::DoesNotExist => nodes.difference_with(&self.labelled),
            Test::Gt(_) | Test::Lt(_) => {
                nodes.intersect_with(&self.having(self.domains.keys().filter(|value| test.accepts(Some(value)))))
            }
        }
    }
}

/// The nodes that a pod's tolerations, selectors and queue leave open.
pub struct Candidates {
    pub nodes: FixedBitSet,
    pub count: usize,
    /// How many of the others each filter dropped.
    pub dropped: Vec<(usize, Refusal)>,
}

/// The nodes whose pods a spread constraint counts.
pub struct SpreadNodes {
    pub nodes: FixedBitSet,
    pub domains: usize,
}

#[derive(PartialEq, Eq, Hash)]
struct ScopeKey {
    rules: Shared<NodeRules>,
    topology: Name,
    needed: Vec<Name>,
    honor_affinity: bool,
    honor_taints: bool,
}

/// More sets than this are dropped and made again, since DaemonSets bring one for each pod.
const MAX_SETS: usize = 512;

#[derive(Default)]
pub struct NodeTable {
    order: Vec<NodeId>,
    ranks: Vec<NodeIndex>,
    /// The nodes that have any taints, by their list of them, in order of the first such node.
    tainted: Vec<(Vec<Taint>, Vec<NodeIndex>)>,
    cordoned: FixedBitSet,
    topologies: HashMap<Name, Arc<Topology>>,
    candidates: HashMap<(Shared<NodeRules>, Option<NodeGroupAccess>), Arc<Candidates>>,
    scopes: HashMap<ScopeKey, Arc<SpreadNodes>>,
    images: Option<HashMap<Name, usize>>,
}

impl NodeTable {
    pub fn new(cluster: &Cluster) -> Self {
        let mut nodes: Vec<_> = cluster.nodes.present().map(|(id, node)| (&node.spec, id)).collect();
        nodes.sort_by_key(|&(spec, _)| &spec.name);
        let mut node_table = Self {
            ranks: vec![NodeIndex(u32::MAX); cluster.nodes.span()],
            cordoned: FixedBitSet::with_capacity(nodes.len()),
            ..Self::default()
        };
        let mut lists: HashMap<&[Taint], usize> = HashMap::default();
        for (index, (spec, id)) in nodes.into_iter().enumerate() {
            node_table.order.push(id);
            node_table.ranks[id.index()] = NodeIndex::at(index);
            node_table.cordoned.set(index, spec.cordoned);
            if !spec.taints.is_empty() {
                let list = *lists.entry(&spec.taints).or_insert_with(|| {
                    node_table.tainted.push((spec.taints.clone(), Vec::new()));
                    node_table.tainted.len() - 1
                });
                node_table.tainted[list].1.push(NodeIndex::at(index));
            }
        }
        node_table
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn node(&self, rank: NodeIndex) -> NodeId {
        self.order[rank.index()]
    }

    /// Of a node that is present.
    pub fn rank(&self, node: NodeId) -> NodeIndex {
        self.ranks[node.index()]
    }

    pub fn topology(&mut self, cluster: &Cluster, key: &Name) -> Arc<Topology> {
        if let Some(topology) = self.topologies.get(key) {
            return topology.clone();
        }
        let (mut by_rank, mut domains, mut members) = (Vec::new(), HashMap::default(), Vec::<SmallVec<_>>::new());
        let mut labelled = FixedBitSet::with_capacity(self.len());
        for (index, &node) in self.order.iter().enumerate() {
            by_rank.push(cluster.nodes[node].spec.labels.get(key).map(|value| {
                let domain = *domains.entry(value.clone()).or_insert(Domain(members.len() as u32));
                members.resize_with(domains.len(), SmallVec::new);
                members[domain.0 as usize].push(NodeIndex::at(index));
                labelled.insert(index);
                domain
            }));
        }
        let per_node = members.len() == labelled.count_ones(..);
        let topology = Topology { key: key.clone(), by_rank, domains, members, labelled, per_node };
        remember(&mut self.topologies, key.clone(), topology)
    }

    pub fn candidates(
        &mut self,
        cluster: &Cluster,
        rules: &Shared<NodeRules>,
        groups: Option<&NodeGroupAccess>,
    ) -> Arc<Candidates> {
        let key = (rules.clone(), groups.cloned());
        if let Some(candidates) = self.candidates.get(&key) {
            return candidates.clone();
        }
        let mut candidates = Candidates { nodes: self.all(), count: self.len(), dropped: Vec::new() };
        if is_cordoned_against(true, &rules.tolerations) {
            candidates.narrow(|nodes| nodes.difference_with(&self.cordoned), Refusal::Cordoned);
        }
        if cluster.policy.filters.taints {
            for (taint, ranks) in self.untolerated(rules) {
                let before = candidates.count;
                for rank in ranks {
                    candidates.count -= usize::from(candidates.nodes.contains(rank.index()));
                    candidates.nodes.remove(rank.index());
                }
                match candidates.dropped.last_mut() {
                    _ if before == candidates.count => {}
                    Some((count, Refusal::Taint(_))) => *count += before - candidates.count,
                    _ => candidates.dropped.push((before - candidates.count, Refusal::Taint(taint.clone()))),
                }
            }
        }
        if cluster.policy.filters.node_affinity {
            candidates.narrow(|nodes| self.select(cluster, nodes, rules), Refusal::NodeAffinity);
        }
        if let Some(groups) = groups {
            let is_closed = |&index: &usize| groups.score(&cluster.nodes[self.order[index]].spec).is_none();
            let closed: Vec<usize> = candidates.nodes.ones().filter(is_closed).collect();
            candidates.narrow(|nodes| closed.into_iter().for_each(|index| nodes.remove(index)), Refusal::NodeGroup);
        }
        remember(&mut self.candidates, key, candidates)
    }

    /// `needed` are the keys that a node must have besides the constraint's own.
    pub fn scope(
        &mut self,
        cluster: &Cluster,
        rules: &Shared<NodeRules>,
        spread: &Spread,
        needed: Vec<Name>,
    ) -> Arc<SpreadNodes> {
        let Spread { honor_affinity, honor_taints, .. } = *spread;
        let key =
            ScopeKey { rules: rules.clone(), topology: spread.topology.clone(), needed, honor_affinity, honor_taints };
        if let Some(scope) = self.scopes.get(&key) {
            return scope.clone();
        }
        let topology = self.topology(cluster, &spread.topology);
        let mut nodes = topology.labelled.clone();
        key.needed.iter().for_each(|needed| nodes.intersect_with(&self.topology(cluster, needed).labelled));
        if honor_affinity {
            self.select(cluster, &mut nodes, rules);
        }
        if honor_taints {
            self.untolerated(rules).flat_map(|(_, ranks)| ranks).for_each(|rank| nodes.remove(rank.index()));
        }
        let domains =
            topology.members.iter().filter(|members| members.iter().any(|rank| nodes.contains(rank.index()))).count();
        remember(&mut self.scopes, key, SpreadNodes { nodes, domains })
    }

    pub fn nodes_with_image(&mut self, cluster: &Cluster, image: &Name) -> Option<usize> {
        let images = self.images.get_or_insert_with(|| {
            let mut holders: HashMap<Name, usize> = HashMap::default();
            let names = cluster.nodes.present().flat_map(|(_, node)| &node.spec.images);
            names.for_each(|(name, _)| *holders.entry(name.clone()).or_default() += 1);
            holders
        });
        images.get(image).copied()
    }

    fn all(&self) -> FixedBitSet {
        let mut nodes = FixedBitSet::with_capacity(self.len());
        nodes.insert_range(..);
        nodes
    }

    fn untolerated(&self, rules: &NodeRules) -> impl Iterator<Item = (&Taint, &[NodeIndex])> {
        self.tainted
            .iter()
            .filter_map(|(taints, ranks)| Some((blocking_taint(taints, &rules.tolerations)?, ranks.as_slice())))
    }

    /// Keeps the nodes that pass the pod's selector and required affinity.
    fn select(&mut self, cluster: &Cluster, nodes: &mut FixedBitSet, rules: &NodeRules) {
        self.narrow(cluster, nodes, &rules.selector);
        if let Some(required) = &rules.required {
            let mut any = FixedBitSet::with_capacity(self.len());
            required.0.iter().for_each(|term| any.union_with(&self.matching(cluster, term)));
            nodes.intersect_with(&any);
        }
    }

    fn narrow(&mut self, cluster: &Cluster, nodes: &mut FixedBitSet, selector: &LabelSelector) {
        selector.0.iter().for_each(|Requirement { key, test }| self.topology(cluster, key).narrow(nodes, test));
    }

    /// The nodes that [`NodeTerm::matches`] accepts.
    pub(super) fn matching(&mut self, cluster: &Cluster, term: &NodeTerm) -> FixedBitSet {
        if term.is_empty() {
            return FixedBitSet::with_capacity(self.len());
        }
        let mut nodes = self.all();
        self.narrow(cluster, &mut nodes, &term.labels);
        for test in &term.name {
            let mut named = FixedBitSet::with_capacity(self.len());
            if let Test::In(names) = test {
                let present = names
                    .iter()
                    .filter_map(|name| cluster.nodes.find(name))
                    .filter(|&node| cluster.nodes[node].present);
                named.extend(present.map(|node| self.rank(node).index()));
            } else {
                named.extend(
                    nodes.ones().filter(|&index| test.accepts(Some(&cluster.nodes[self.order[index]].spec.name))),
                );
            }
            nodes.intersect_with(&named);
        }
        nodes
    }
}

impl Candidates {
    fn narrow(&mut self, drop: impl FnOnce(&mut FixedBitSet), cause: Refusal) {
        drop(&mut self.nodes);
        let before = std::mem::replace(&mut self.count, self.nodes.count_ones(..));
        self.dropped.extend((before > self.count).then_some((before - self.count, cause)));
    }

    pub fn ranks(&self) -> impl Iterator<Item = NodeIndex> {
        self.nodes.ones().map(NodeIndex::at)
    }
}

fn remember<K: Eq + std::hash::Hash, V>(cache: &mut HashMap<K, Arc<V>>, key: K, value: V) -> Arc<V> {
    if cache.len() >= MAX_SETS {
        cache.clear();
    }
    cache.entry(key).or_insert(Arc::new(value)).clone()
}
