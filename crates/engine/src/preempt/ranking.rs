//! The nodes in the order of the least that victims there could cost, so that a search can stop after the first few.
//!
//! The nodes' outlines are the leaves of a tree, in which each branch has the outline of all below it. The tree is kept
//! from search to search, and only the paths of the nodes that have changed are worked out again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::bound::{Outline, Room, Summary};
use super::cost::Cost;
use super::rights::Rights;
use crate::cluster::{Cluster, NodeIndex, NodeSet};

const FAN_OUT: usize = 8;

#[derive(Default)]
struct Leaf {
    summary: Summary,
    /// These two are as they were when it was summarised.
    residents_hash: u64,
    budgets_spent: u64,
}

#[derive(Default)]
pub struct VictimTree {
    /// The versions of the nodes, queues, refusals and budgets that it holds for.
    made_for: Option<[u64; 4]>,
    /// How far it has read the log of changed nodes.
    position: u64,
    are_gangs_outdated: bool,
    /// By node index.
    leaves: Vec<Leaf>,
    /// From the level above the leaves up to the root.
    branches: Vec<Vec<Outline>>,
}

impl VictimTree {
    /// Must be called when a gang may have gained pods, since that changes its units on nodes whose own pods are the same.
    pub fn forget_gangs(&mut self) {
        self.are_gangs_outdated = true;
    }

    pub fn summary(&self, node: NodeIndex) -> &Summary {
        &self.leaves[node.get()].summary
    }

    fn catch_up(&mut self, cluster: &Cluster) {
        let table = cluster.nodes.table();
        let versions = [cluster.nodes.epoch, cluster.queues.version, cluster.refusals.version, cluster.budgets.version];
        let mut outdated: Vec<usize> = Vec::new();
        if self.made_for == Some(versions) {
            match cluster.nodes.changed_since(self.position, table.len()) {
                Some(changed) => outdated.extend(changed.map(|node| table.index(node).get())),
                None => outdated.extend(0..table.len()),
            }
            let hash_of = |index: usize| cluster.nodes[table.id(NodeIndex::at(index))].residents_hash;
            outdated.retain(|&index| self.leaves[index].residents_hash != hash_of(index));
            if self.are_gangs_outdated {
                outdated.extend((0..table.len()).filter(|&index| self.leaves[index].summary.has_gangs));
            }
        } else {
            self.leaves.resize_with(table.len(), Leaf::default);
            let widths =
                std::iter::successors(Some(table.len()), |&width| (width > 1).then(|| width.div_ceil(FAN_OUT)));
            self.branches = widths.skip(1).map(|width| vec![Outline::default(); width]).collect();
            outdated.extend(0..table.len());
        }
        self.made_for = Some(versions);
        self.position = cluster.nodes.position();
        self.are_gangs_outdated = false;
        self.summarise(cluster, outdated);
    }

    fn summarise(&mut self, cluster: &Cluster, mut positions: Vec<usize>) {
        positions.sort_unstable();
        positions.dedup();
        for &index in &positions {
            let node = &cluster.nodes[cluster.nodes.table().id(NodeIndex::at(index))];
            self.leaves[index] = Leaf {
                summary: Summary::new(cluster, node),
                residents_hash: node.residents_hash,
                budgets_spent: cluster.budgets.times_spent,
            };
        }
        for level in 1..=self.branches.len() {
            for position in &mut positions {
                *position /= FAN_OUT;
            }
            positions.dedup();
            for &position in &positions {
                let mut outline = self.outline(level - 1, position * FAN_OUT).clone();
                for child in self.children(level, position).skip(1) {
                    outline.widen(self.outline(level - 1, child));
                }
                self.branches[level - 1][position] = outline;
            }
        }
    }

    /// The leaves are level 0.
    fn outline(&self, level: usize, position: usize) -> &Outline {
        if level == 0 { &self.leaves[position].summary.outline } else { &self.branches[level - 1][position] }
    }

    fn children(&self, level: usize, position: usize) -> std::ops::Range<usize> {
        let width = if level == 1 { self.leaves.len() } else { self.branches[level - 2].len() };
        position * FAN_OUT..width.min((position + 1) * FAN_OUT)
    }
}

/// A leaf or a branch that has yet to be looked at. Lower is sooner.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Prospect {
    least_cost: Cost,
    first_node: NodeIndex,
    level: usize,
}

/// One pod's walk through the tree.
pub struct Ranking<'a> {
    pub tree: &'a mut VictimTree,
    rights: &'a Rights,
    asked: Room,
    nodes: NodeSet,
    prospects: BinaryHeap<Reverse<Prospect>>,
    /// How many leaves and branches it has bounded.
    pub work: u64,
}

impl<'a> Ranking<'a> {
    pub fn new(cluster: &Cluster, tree: &'a mut VictimTree, rights: &'a Rights, asked: Room, nodes: NodeSet) -> Self {
        tree.catch_up(cluster);
        let root_level = tree.branches.len();
        let mut ranking = Self { tree, rights, asked, nodes, prospects: BinaryHeap::new(), work: 0 };
        ranking.add(cluster, root_level, 0);
        ranking
    }

    /// The next node on which victims could cost less than the best so far, or as much with an earlier name.
    pub fn next(&mut self, cluster: &Cluster, best: Option<(Cost, NodeIndex)>) -> Option<NodeIndex> {
        loop {
            let Reverse(Prospect { least_cost, first_node, level }) = self.prospects.pop()?;
            if best.is_some_and(|best| (least_cost, first_node) >= best) {
                return None;
            }
            let position = first_node.get() / FAN_OUT.pow(level as u32);
            if level > 0 {
                for child in self.tree.children(level, position) {
                    self.add(cluster, level - 1, child);
                }
            } else if self.tree.leaves[position].budgets_spent == cluster.budgets.times_spent {
                return Some(first_node);
            } else {
                // Budgets that were spent since can only have raised its cost, so it is not looked at before it matters.
                self.tree.summarise(cluster, vec![position]);
                self.add(cluster, 0, position);
            }
        }
    }

    fn add(&mut self, cluster: &Cluster, level: usize, position: usize) {
        let span = FAN_OUT.pow(level as u32);
        let first = position * span;
        if !self.nodes.contains_any_in_range(first..self.nodes.len().min(first + span)) {
            return;
        }
        self.work += 1;
        if let Some(least_cost) = self.tree.outline(level, position).least_cost(cluster, self.rights, self.asked) {
            self.prospects.push(Reverse(Prospect { least_cost, first_node: NodeIndex::at(first), level }));
        }
    }
}
