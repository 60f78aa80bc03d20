//! A set of candidates, split into cells of nodes that differ only in load, with that load laid out in columns.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::amounts::{Amounts, Resource};
use crate::cluster::{Cluster, Domain, NodeEntry, NodeIndex};
use crate::model::Name;
use crate::plugins::scores::{FixedScorer, NodeSortPolicy, NodeValues, RelativeScorer, Score};
use crate::plugins::{NodeQuery, PreparedPod};

/// A base that sends a node straight to exact scoring.
const UNBOUNDED: f32 = 1e20;
const NO_ROW: u32 = u32::MAX;

/// Equal for all pods whose candidates fall into the same cells.
#[derive(PartialEq, Eq, Hash)]
pub struct LayoutKey {
    node_query: NodeQuery,
    fixed_scores: Vec<(&'static str, u64)>,
    relative_scores: u64,
    /// The topology keys that matter, and whether each is sparse.
    topologies: SmallVec<[(Name, bool); 2]>,
}

impl LayoutKey {
    pub fn new(pod: &PreparedPod, fixed: &FixedScorer, relative: &RelativeScorer) -> Self {
        let counters = pod.counters.all().iter();
        let counters = counters.filter(|counter| !(counter.is_sparse && counter.topology.labels_every_node()));
        let mut topologies: SmallVec<_> =
            counters.map(|counter| (counter.topology.key.clone(), counter.is_sparse)).collect();
        topologies.sort();
        topologies.dedup();
        Self {
            node_query: pod.node_query.clone(),
            fixed_scores: fixed.cache_key(),
            relative_scores: relative.cache_key(),
            topologies,
        }
    }
}

/// What one topology key says of a node.
#[derive(PartialEq, Eq, Hash)]
enum Location {
    Unlabelled,
    AnyDomain,
    SharedDomain(Domain),
}

#[derive(PartialEq, Eq, Hash)]
struct CellKey {
    values: NodeValues,
    fixed: Score,
    locations: SmallVec<[Location; 2]>,
}

pub struct Cell {
    pub values: NodeValues,
    pub fixed: Score,
    /// Its rows, which are in name order.
    pub rows: Range<usize>,
}

/// One resource of every row, as fractions of the node.
pub struct ResourceColumns {
    resource: Resource,
    pub used: Vec<f32>,
    /// What one unit adds.
    pub unit: Vec<f32>,
}

impl ResourceColumns {
    fn new(resource: Resource, rows: usize) -> Self {
        Self { resource, used: vec![0.0; rows], unit: vec![0.0; rows] }
    }
}

pub struct Layout {
    pub cells: Vec<Cell>,
    /// Each row's node.
    pub nodes: Vec<NodeIndex>,
    /// The part of the load score that no pod changes; minus infinity for a node with no room for another pod.
    pub base: Vec<f32>,
    /// The used fractions of CPU and memory as `leastrequested` counts them.
    pub scoring: [Vec<f32>; 2],
    pub fingerprints: Vec<u64>,
    /// CPU, memory, then any other resource that a pod has asked for.
    resources: Vec<ResourceColumns>,
    /// Each node's row.
    rows: Vec<u32>,
    /// The rows whose columns are out of date. They are read again only if their cell is scanned.
    stale: FixedBitSet,
    /// How far it has read the log of changed nodes.
    position: u64,
    node_sort_policy: Option<NodeSortPolicy>,
}

impl Layout {
    pub fn new(
        cluster: &Cluster,
        key: &LayoutKey,
        candidates: &[NodeIndex],
        fixed: &FixedScorer,
        relative: &RelativeScorer,
    ) -> Self {
        let table = cluster.nodes.table();
        let topologies: Vec<_> =
            key.topologies.iter().map(|(name, is_sparse)| (table.topology(name), *is_sparse)).collect();
        let mut cell_numbers: HashMap<CellKey, usize> = HashMap::default();
        let mut cells = Vec::new();
        let mut members: Vec<Vec<NodeIndex>> = Vec::new();
        for &node in candidates {
            let locations = topologies.iter().map(|(topology, is_sparse)| match topology.domain(node) {
                None => Location::Unlabelled,
                Some(_) if *is_sparse => Location::AnyDomain,
                Some(domain) => Location::SharedDomain(domain),
            });
            let values = relative.node_values(cluster, node);
            let fixed = fixed.total(&cluster.nodes[table.id(node)]);
            let cell_key = CellKey { values, fixed, locations: locations.collect() };
            let number = *cell_numbers.entry(cell_key).or_insert(cells.len());
            if number == cells.len() {
                cells.push(Cell { values, fixed, rows: 0..0 });
                members.push(Vec::new());
            }
            members[number].push(node);
        }

        let mut nodes = Vec::with_capacity(candidates.len());
        for (cell, members) in cells.iter_mut().zip(members) {
            cell.rows = nodes.len()..nodes.len() + members.len();
            nodes.extend(members);
        }
        let mut rows = vec![NO_ROW; table.len()];
        for (row, node) in (0..).zip(&nodes) {
            rows[node.get()] = row;
        }
        let count = nodes.len();
        let mut stale = FixedBitSet::with_capacity(count);
        stale.insert_range(..);
        Self {
            cells,
            nodes,
            base: vec![0.0; count],
            scoring: [vec![0.0; count], vec![0.0; count]],
            fingerprints: vec![0; count],
            resources: vec![ResourceColumns::new(Resource::CPU, count), ResourceColumns::new(Resource::MEMORY, count)],
            rows,
            stale,
            position: cluster.nodes.position(),
            node_sort_policy: NodeSortPolicy::of(cluster),
        }
    }

    pub fn bytes(&self) -> usize {
        4 * self.rows.len() + 48 * self.nodes.len() + size_of::<Cell>() * self.cells.len()
    }

    /// `None` for a node that is no candidate.
    pub fn row(&self, node: NodeIndex) -> Option<usize> {
        let row = self.rows[node.get()];
        (row != NO_ROW).then_some(row as usize)
    }

    pub fn cell_of(&self, row: usize) -> usize {
        self.cells.partition_point(|cell| cell.rows.end <= row)
    }

    pub fn columns(&self, resource: Resource) -> Option<&ResourceColumns> {
        self.resources.iter().find(|columns| columns.resource == resource)
    }

    /// Brings these rows up to date, with columns for each resource of `need`.
    pub fn refresh(&mut self, cluster: &Cluster, need: &Amounts, rows: Range<usize>) {
        self.add_columns(cluster, need);
        self.mark_changed_rows(cluster);
        let table = cluster.nodes.table();
        // Word by word, since the cells before this one may be all stale.
        const WORD: usize = fixedbitset::Block::BITS as usize;
        for word_index in rows.start / WORD..rows.end.div_ceil(WORD) {
            let mut word = std::mem::take(&mut self.stale.as_mut_slice()[word_index]);
            while word != 0 {
                let row = word_index * WORD + word.trailing_zeros() as usize;
                self.read(row, &cluster.nodes[table.id(self.nodes[row])]);
                word &= word - 1;
            }
        }
    }

    fn add_columns(&mut self, cluster: &Cluster, need: &Amounts) {
        for (resource, _) in need.iter() {
            let is_missing = resource != Resource::PODS && self.columns(resource).is_none();
            // A resource that no node has needs no columns: the exact filter refuses it.
            if is_missing && cluster.nodes.capacity.get(resource) > 0 {
                self.resources.push(ResourceColumns::new(resource, self.nodes.len()));
                self.stale.insert_range(..);
            }
        }
    }

    fn mark_changed_rows(&mut self, cluster: &Cluster) {
        let table = cluster.nodes.table();
        if let Some(changed) = cluster.nodes.log_since(self.position, 2 * table.len()) {
            for &node in changed {
                if let Some(row) = self.row(table.index(node)) {
                    self.stale.insert(row);
                }
            }
        } else {
            self.stale.insert_range(..);
        }
        self.position = cluster.nodes.position();
    }

    fn read(&mut self, row: usize, node: &NodeEntry) {
        for columns in &mut self.resources {
            let size = node.allocatable.get(columns.resource);
            columns.unit[row] = if size > 0 { 1.0 / size as f32 } else { 0.0 };
            // A node that lacks the resource reads as twice full.
            columns.used[row] = if size > 0 { node.used.get(columns.resource) as f32 * columns.unit[row] } else { 2.0 };
        }
        for (scoring, columns) in self.scoring.iter_mut().zip(&self.resources) {
            scoring[row] = node.scoring_used.get(columns.resource) as f32 * columns.unit[row];
        }
        self.fingerprints[row] = node.fingerprint;
        self.base[row] = if node.free(Resource::PODS) < 1 {
            f32::NEG_INFINITY
        } else if self.resources[..2].iter().any(|columns| columns.unit[row] == 0.0) {
            UNBOUNDED
        } else {
            self.node_sort_policy.as_ref().map_or(0.0, |policy| policy.points(node) as f32)
        };
    }
}
