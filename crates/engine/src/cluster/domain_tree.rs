//! The domains of one hierarchy, as a tree over all the nodes. Every topology API comes down to this.
//!
//! ```text
//! the cluster ─┬─ block-1 ─┬─ rack-a     n1 n2
//!              │           ├─ rack-b     n3 n4
//!              │           └─ (the rest) n5        in the block, but in no rack
//!              └─ (the rest)             n6        in no domain
//! ```

use std::collections::BTreeMap;
use std::ops::Range;

use super::nodes::Nodes;
use super::{NodeIndex, NodeSet};
use crate::model::{Domains, Level, Name, NamedDomain};

/// Domains are numbered depth first, siblings by name. So the numbers do not depend on the order of the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DomainId(u32);

impl DomainId {
    pub const ROOT: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone)]
pub struct NetworkDomain {
    pub name: Name,
    pub tier: u32,
    pub tier_name: Option<Name>,
    pub parent: Option<DomainId>,
    /// False for the root, and for a leaf that only holds the rest of its parent's nodes.
    pub is_declared: bool,
    /// The first number after those below it.
    end: u32,
    /// In [`DomainTree::nodes`].
    nodes: Range<usize>,
}

/// It has no empty domain but perhaps the root, and each node is in exactly one leaf.
#[derive(Clone)]
pub struct DomainTree {
    domains: Vec<NetworkDomain>,
    /// Leaf by leaf.
    nodes: Vec<NodeIndex>,
    /// By node index.
    leaves: Vec<DomainId>,
}

/// A domain while the tree is built.
#[derive(Clone, Default)]
struct Branch {
    name: Name,
    tier: u32,
    tier_name: Option<Name>,
    children: Vec<Branch>,
    /// Those that are in none of the children.
    nodes: Vec<NodeIndex>,
}

impl DomainTree {
    pub fn new(nodes: &Nodes, domains: &Domains) -> Self {
        let mut root = Branch { name: Name::new_static("the cluster"), tier: u32::MAX, ..Branch::default() };
        match domains {
            Domains::Levels(levels) => root.split(nodes, levels, (0..nodes.table().len()).map(NodeIndex::at).collect()),
            Domains::Forest(forest) => root.adopt(nodes, forest),
        }
        let mut tree =
            Self { domains: Vec::new(), nodes: Vec::new(), leaves: vec![DomainId::ROOT; nodes.table().len()] };
        tree.add(root, None, false);
        tree
    }

    fn add(&mut self, mut branch: Branch, parent: Option<DomainId>, is_declared: bool) {
        let id = DomainId(self.domains.len() as u32);
        let first_node = self.nodes.len();
        let Branch { name, tier, tier_name, .. } = &branch;
        let (name, tier_name) = (name.clone(), tier_name.clone());
        self.domains.push(NetworkDomain { name, tier: *tier, tier_name, parent, is_declared, end: 0, nodes: 0..0 });
        let children = std::mem::take(&mut branch.children);
        if children.is_empty() {
            for node in branch.nodes {
                self.leaves[node.get()] = id;
                self.nodes.push(node);
            }
        } else {
            for child in children {
                self.add(child, Some(id), true);
            }
            if !branch.nodes.is_empty() {
                self.add(branch, Some(id), false);
            }
        }
        self.domains[id.index()].end = self.domains.len() as u32;
        self.domains[id.index()].nodes = first_node..self.nodes.len();
    }

    pub fn len(&self) -> usize {
        self.domains.len()
    }

    pub fn leaf(&self, node: NodeIndex) -> DomainId {
        self.leaves[node.get()]
    }

    pub fn nodes(&self, domain: DomainId) -> &[NodeIndex] {
        &self.nodes[self[domain].nodes.clone()]
    }

    pub fn node_set(&self, domain: DomainId) -> NodeSet {
        let mut nodes = NodeSet::with_capacity(self.leaves.len());
        nodes.extend(self.nodes(domain).iter().map(|node| node.get()));
        nodes
    }

    /// A domain and all below it, each before its children.
    pub fn subtree(&self, domain: DomainId) -> impl DoubleEndedIterator<Item = DomainId> + ExactSizeIterator + use<> {
        (domain.0..self[domain].end).map(DomainId)
    }

    pub fn children(&self, domain: DomainId) -> impl Iterator<Item = DomainId> {
        let end = self[domain].end;
        let if_below = move |number: u32| (number < end).then_some(DomainId(number));
        std::iter::successors(if_below(domain.0 + 1), move |&child| if_below(self[child].end))
    }

    pub fn is_leaf(&self, domain: DomainId) -> bool {
        self[domain].end == domain.0 + 1
    }

    /// A domain and all above it, up to the root.
    pub fn upward(&self, domain: DomainId) -> impl Iterator<Item = DomainId> {
        std::iter::successors(Some(domain), |&each| self[each].parent)
    }

    pub fn contains(&self, outer: DomainId, inner: DomainId) -> bool {
        (outer.0..self[outer].end).contains(&inner.0)
    }

    /// The lowest domain that has all these nodes. `None` if there are none.
    pub fn common_domain(&self, nodes: impl Iterator<Item = NodeIndex>) -> Option<DomainId> {
        let leaves = nodes.map(|node| (self.leaf(node), self.leaf(node)));
        let (first, last) = leaves.reduce(|(first, last), (leaf, _)| (first.min(leaf), last.max(leaf)))?;
        self.upward(first).find(|&domain| self.contains(domain, last))
    }
}

impl std::ops::Index<DomainId> for DomainTree {
    type Output = NetworkDomain;

    fn index(&self, id: DomainId) -> &NetworkDomain {
        &self.domains[id.index()]
    }
}

impl Branch {
    /// Sorts nodes into children by the first level's label. Those that lack it go on to the next level.
    fn split(&mut self, nodes: &Nodes, levels: &[Level], members: Vec<NodeIndex>) {
        let Some((level, lower_levels)) = levels.split_first() else {
            self.nodes = members;
            return;
        };
        let mut by_value: BTreeMap<&Name, Vec<NodeIndex>> = BTreeMap::new();
        let mut unlabelled = Vec::new();
        for node in members {
            match nodes.at(node).spec.labels.get(&level.label) {
                Some(value) => by_value.entry(value).or_default().push(node),
                None => unlabelled.push(node),
            }
        }
        for (value, members) in by_value {
            let is_below_a_domain = self.tier_name.is_some();
            let name = if is_below_a_domain { format!("{}/{value}", self.name).into() } else { value.clone() };
            let mut child = Self { name, tier: level.tier, tier_name: Some(level.label.clone()), ..Self::default() };
            child.split(nodes, lower_levels, members);
            self.children.push(child);
        }
        self.split(nodes, lower_levels, unlabelled);
    }

    /// Makes a forest's trees its children.
    fn adopt(&mut self, nodes: &Nodes, forest: &[NamedDomain]) {
        let table = nodes.table();
        let mut left_over = table.all_nodes();
        let mut branches: Vec<Option<Self>> = Vec::with_capacity(forest.len());
        for domain in forest {
            let present = domain.nodes.iter().filter_map(|name| nodes.find(name)).filter(|&node| nodes[node].present);
            let mut branch = Self {
                name: domain.name.clone(),
                tier: domain.tier,
                tier_name: domain.tier_name.clone(),
                children: domain.children.iter().filter_map(|&child| branches.get_mut(child)?.take()).collect(),
                nodes: present.map(|node| table.index(node)).collect(),
            };
            for node in &branch.nodes {
                left_over.remove(node.get());
            }
            branch.children.sort_by(|a, b| a.name.cmp(&b.name));
            let is_empty = branch.children.is_empty() && branch.nodes.is_empty();
            branches.push((!is_empty).then_some(branch));
        }
        self.children = branches.into_iter().flatten().collect();
        self.children.sort_by(|a, b| a.name.cmp(&b.name));
        self.nodes = left_over.ones().map(NodeIndex::at).collect();
    }
}
