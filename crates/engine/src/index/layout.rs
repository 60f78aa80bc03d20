//! A set of candidates, split into cells of nodes that differ only in load, with that load laid out in columns.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use smallvec::SmallVec;

use super::{Candidates, Domain, NodeIndex, NodeTable};
use crate::amounts::{Amounts, Resource};
use crate::cluster::{Cluster, NodeEntry};
use crate::filter::Relations;
use crate::model::Name;
use crate::score::{FixedScorer, Traits, node_sort};

/// Equal for all pods whose candidates fall into the same cells.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct LayoutKey {
    pub fixed: FixedScorer,
    /// The topology keys that matter, and whether each is counted node by node.
    keys: SmallVec<[(Name, bool); 2]>,
}

impl LayoutKey {
    pub fn new(fixed: FixedScorer, relations: &Relations) -> Self {
        let mut keys: SmallVec<_> =
            relations.rules.iter().map(|rule| (rule.topology.key.clone(), rule.per_node)).collect();
        keys.sort();
        keys.dedup();
        Self { fixed, keys }
    }
}

/// Whether a node has a topology key, and if other nodes share its value, which that is.
type Place = Option<Option<Domain>>;

pub struct Cell {
    pub traits: Traits,
    /// Its rows, which are in name order.
    pub rows: Range<usize>,
}

/// One resource of every row, as fractions of the node.
pub struct Gauge {
    resource: Resource,
    pub used: Vec<f32>,
    /// What one unit adds.
    pub unit: Vec<f32>,
}

/// A base that sends a node straight to exact scoring.
const UNBOUNDED: f32 = 1e20;

pub struct Layout {
    pub cells: Vec<Cell>,
    pub ranks: Vec<NodeIndex>,
    /// The part of the load score that no pod changes; minus infinity for a node with no room for another pod.
    pub base: Vec<f32>,
    /// The used fractions of CPU and memory as `leastrequested` counts them.
    pub scoring: [Vec<f32>; 2],
    pub fingerprints: Vec<u64>,
    /// CPU, memory, then any other resource that a pod has asked for.
    gauges: Vec<Gauge>,
    /// By rank; `u32::MAX` for a node that is no candidate.
    rows: Vec<u32>,
    /// The rows whose columns are out of date. They are read again only if their cell is scanned.
    stale: FixedBitSet,
    /// How far it has read the log of changed nodes.
    position: u64,
}

impl Layout {
    pub fn new(cluster: &Cluster, node_table: &mut NodeTable, key: &LayoutKey, candidates: &Candidates) -> Self {
        let topologies: Vec<_> =
            key.keys.iter().map(|(name, per_node)| (node_table.topology(cluster, name), *per_node)).collect();
        let terms = key.fixed.rules.preferred.iter();
        let preferred: Vec<_> = terms.map(|(weight, term)| (*weight, node_table.matching(cluster, term))).collect();
        let mut numbers: HashMap<(Traits, SmallVec<[Place; 2]>), usize> = HashMap::default();
        let mut members: Vec<(Traits, Vec<NodeIndex>)> = Vec::new();
        for rank in candidates.ranks() {
            let weights = preferred.iter().filter(|(_, nodes)| nodes.contains(rank.index())).map(|&(weight, _)| weight);
            let traits = key.fixed.traits(cluster, node_table.len(), &cluster.nodes[node_table.node(rank)], weights);
            let places = topologies
                .iter()
                .map(|(topology, per_node)| topology.domain(rank).map(|domain| (!per_node).then_some(domain)));
            let number = *numbers.entry((traits, places.collect())).or_insert(members.len());
            if number == members.len() {
                members.push((traits, Vec::new()));
            }
            members[number].1.push(rank);
        }
        let (mut cells, mut ranks, mut rows) = (Vec::new(), Vec::new(), vec![u32::MAX; node_table.len()]);
        for (traits, cell) in members {
            cells.push(Cell { traits, rows: ranks.len()..ranks.len() + cell.len() });
            ranks.extend(cell);
        }
        ranks.iter().zip(0..).for_each(|(rank, row)| rows[rank.index()] = row);
        let column = || vec![0.0; ranks.len()];
        let mut stale = FixedBitSet::with_capacity(ranks.len());
        stale.insert_range(..);
        Self {
            cells,
            base: column(),
            scoring: [column(), column()],
            fingerprints: vec![0; ranks.len()],
            gauges: [Resource::CPU, Resource::MEMORY]
                .map(|resource| Gauge { resource, used: column(), unit: column() })
                .into(),
            ranks,
            rows,
            stale,
            position: cluster.nodes.position(),
        }
    }

    pub fn bytes(&self) -> usize {
        4 * self.rows.len() + 48 * self.ranks.len() + 48 * self.cells.len()
    }

    pub fn row(&self, rank: NodeIndex) -> Option<usize> {
        Some(self.rows[rank.index()] as usize).filter(|&row| row < self.ranks.len())
    }

    pub fn cell_of(&self, row: usize) -> usize {
        self.cells.partition_point(|cell| cell.rows.end <= row)
    }

    pub fn gauge(&self, resource: Resource) -> Option<&Gauge> {
        self.gauges.iter().find(|gauge| gauge.resource == resource)
    }

    /// Brings these rows up to date, with a gauge for each resource of `need`.
    pub fn refresh(&mut self, cluster: &Cluster, node_table: &NodeTable, need: &Amounts, rows: Range<usize>) {
        for (resource, _) in need.iter() {
            // A resource that no node has needs no column: the exact filter refuses it.
            if resource != Resource::PODS && self.gauge(resource).is_none() && cluster.nodes.capacity.get(resource) > 0
            {
                self.gauges.push(Gauge {
                    resource,
                    used: vec![0.0; self.ranks.len()],
                    unit: vec![0.0; self.ranks.len()],
                });
                self.stale.insert_range(..);
            }
        }
        match cluster.nodes.log_since(self.position, 2 * node_table.len()) {
            Some(log) => {
                for &node in log {
                    if let Some(row) = self.row(node_table.rank(node)) {
                        self.stale.insert(row);
                    }
                }
            }
            None => self.stale.insert_range(..),
        }
        self.position = cluster.nodes.position();
        // Word by word, since the cells before this one may be all stale.
        const WORD: usize = fixedbitset::Block::BITS as usize;
        for at in rows.start / WORD..rows.end.div_ceil(WORD) {
            let mut word = std::mem::take(&mut self.stale.as_mut_slice()[at]);
            while word != 0 {
                let row = at * WORD + word.trailing_zeros() as usize;
                self.read(cluster, row, &cluster.nodes[node_table.node(self.ranks[row])]);
                word &= word - 1;
            }
        }
    }

    fn read(&mut self, cluster: &Cluster, row: usize, node: &NodeEntry) {
        for gauge in &mut self.gauges {
            let size = node.allocatable.get(gauge.resource);
            gauge.unit[row] = if size > 0 { 1.0 / size as f32 } else { 0.0 };
            gauge.used[row] = if size > 0 { node.used.get(gauge.resource) as f32 * gauge.unit[row] } else { 2.0 };
        }
        for (column, gauge) in self.scoring.iter_mut().zip(&self.gauges) {
            column[row] = node.scoring_used.get(gauge.resource) as f32 * gauge.unit[row];
        }
        self.fingerprints[row] = node.fingerprint;
        self.base[row] = if node.free(Resource::PODS) < 1 {
            f32::NEG_INFINITY
        } else if self.gauges[..2].iter().any(|gauge| gauge.unit[row] == 0.0) {
            UNBOUNDED
        } else {
            node_sort(cluster, node) as f32
        };
    }
}
