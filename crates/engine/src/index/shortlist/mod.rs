//! The best few nodes for one shape of pod, kept true as nodes change.
//!
//! The nodes of a cell that have equal sparse counts form a *band*. Within a band only the load score differs, so its
//! best node is the top of a heap, and the best node of all is the best of the tops. A band keeps only the nodes above
//! a threshold, and scans its cell again, for more, when those run out. A cell that could not win even with a perfect
//! load score is never scanned.

mod scan;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use smallvec::SmallVec;

use super::Work;
use super::kernel::Bound;
use super::layout::{Cell, Layout};
use crate::cluster::{Cluster, NodeEntry, NodeIndex, NodeTable, Placement, PodShape};
use crate::plugins::scores::{Contender, LoadScorer, RelativeScorer, Score};
use crate::plugins::{Counter, PodContext, PreparedPod};

/// Filing one node costs about as much as bounding this many.
const ROWS_PER_FILED_NODE: usize = 64;
/// A first scan keeps no more nodes than this, since the list may be outdated before they are used.
const MAX_FIRST_SCAN: usize = 100;
/// Each later scan keeps this many times as many.
const SCAN_GROWTH: usize = 4;
/// A heap is cleared of void entries once it has doubled, and grown by this many more.
const HEAP_SLACK: usize = 64;
/// So many nodes of an unscanned cell are tried as its stand-in.
const STAND_IN_TRIES: usize = 4;

/// A pod with its filters, and the scores that can change while the nodes' objects do not.
pub struct ScoredPod {
    pub prepared: PreparedPod,
    pub load: LoadScorer,
    pub relative: RelativeScorer,
}

impl ScoredPod {
    pub fn new(pod: PodContext) -> Self {
        let mut prepared = PreparedPod::new(pod);
        let relative = RelativeScorer::new(pod, &mut prepared.counters);
        Self { prepared, load: LoadScorer::new(pod), relative }
    }
}

/// A node with room. Greater is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    load: Score,
    index: Reverse<NodeIndex>,
    /// The entry is void once its node has another version.
    version: u64,
}

impl Entry {
    fn is_current(&self, workspace: &Workspace) -> bool {
        workspace.node(self.index.0).version == self.version
    }
}

/// Which of a band's nodes with room are in its heap.
enum Coverage {
    /// None. It has one such node, if one has been seen.
    Unscanned(Option<Entry>),
    /// All that are better than this.
    Above(Score, Reverse<NodeIndex>),
    Complete,
}

struct Band {
    cell: usize,
    heap: BinaryHeap<Entry>,
    coverage: Coverage,
    /// How many nodes the next scan keeps.
    scan_size: usize,
    /// The heap is cleared of void entries when it grows to this.
    compact_at: usize,
    /// Its nodes with room, if those are counted.
    nodes: usize,
}

impl Band {
    fn new(cell: usize, coverage: Coverage, scan_size: usize) -> Self {
        Self { cell, heap: BinaryHeap::new(), coverage, scan_size, compact_at: HEAP_SLACK, nodes: 0 }
    }

    fn add(&mut self, entry: Entry, workspace: &Workspace) {
        match self.coverage {
            Coverage::Unscanned(_) => return,
            Coverage::Above(load, index) if (entry.load, entry.index) < (load, index) => return,
            Coverage::Above(..) | Coverage::Complete => {}
        }
        // Most often it is the node that has just won.
        if let Some(mut top) = self.heap.peek_mut().filter(|top| top.index == entry.index) {
            *top = entry;
            return;
        }
        self.heap.push(entry);
        if self.heap.len() >= self.compact_at {
            self.heap.retain(|entry| entry.is_current(workspace));
            self.compact_at = HEAP_SLACK + 2 * self.heap.len();
        }
    }
}

/// The pods in a node's domain, for each sparse counter.
type Counts = SmallVec<[i32; 4]>;

/// What a shortlist works on, for one pod.
pub struct Workspace<'a> {
    cluster: &'a Cluster,
    table: &'a NodeTable,
    layout: &'a mut Layout,
    /// Room for the bounds of one scan.
    bounds: &'a mut Vec<f32>,
    evaluated: usize,
    scored: usize,
}

impl<'a> Workspace<'a> {
    pub fn new(cluster: &'a Cluster, layout: &'a mut Layout, bounds: &'a mut Vec<f32>) -> Self {
        Self { cluster, table: cluster.nodes.table(), layout, bounds, evaluated: 0, scored: 0 }
    }

    pub fn work(&self) -> Work {
        Work { evaluated: self.evaluated.min(self.layout.nodes.len()) as u64, scored: self.scored as u64 }
    }

    fn node(&self, index: NodeIndex) -> &'a NodeEntry {
        &self.cluster.nodes[self.table.id(index)]
    }
}

/// The band of each row that has room.
struct Membership {
    in_cell_band: FixedBitSet,
    in_counted_band: HashMap<usize, usize>,
}

pub struct Shortlist {
    pod: ScoredPod,
    bound: Bound,
    /// No node's load score is above this.
    max_load: Score,
    /// Nodes with equal fingerprints have equal load scores.
    twins_score_alike: bool,
    /// First a band for each cell's nodes that have no counts, then the others.
    bands: Vec<Band>,
    counted_bands: HashMap<(usize, Counts), usize>,
    /// Kept only if a score needs the number of feasible nodes.
    membership: Option<Membership>,
    /// A node can leave its band without a change of its own.
    has_shared_counts: bool,
    pub pods_served: usize,
    /// The most nodes that one scan has had to look at one by one.
    costliest_scan: usize,
    /// How far it has read the log of changed nodes.
    position: u64,
}

impl Shortlist {
    /// `expected_pods` are likely to ask before it is outdated.
    pub fn new(pod: ScoredPod, shape: &PodShape, expected_pods: usize, workspace: &mut Workspace) -> Self {
        let counters = pod.prepared.counters.all();
        let needs_feasible_count = counters.iter().any(|counter| counter.needs_feasible_count);
        let sparse = counters.iter().filter(|counter| counter.is_sparse);
        let has_shared_counts = sparse.clone().any(|counter| !counter.is_per_node);
        // Nodes that repel the pod belong in no band, so there is nothing to do unless they have been counted.
        let to_file = sparse.filter(|counter| !counter.repels || needs_feasible_count);
        let mut occupied: Vec<NodeIndex> = to_file.flat_map(|counter| counter.in_occupied_domains()).collect();
        occupied.sort_unstable();
        occupied.dedup();

        // A counter tends to deal the pods over all the cells. Without one, they go to a few.
        let cells = workspace.layout.cells.len();
        let cells_in_use = if counters.is_empty() { cells.div_ceil(4) } else { cells };
        let pods_per_cell = expected_pods.div_ceil(cells_in_use.max(1));
        let scan_size = (pods_per_cell + usize::from(expected_pods > 1)).clamp(1, MAX_FIRST_SCAN);

        let terms = pod.load.kernel_terms();
        let mut list = Self {
            bound: Bound::new(shape, &terms),
            max_load: pod.load.max(),
            twins_score_alike: !terms.has_opaque_score,
            bands: (0..cells).map(|cell| Band::new(cell, Coverage::Unscanned(None), scan_size)).collect(),
            counted_bands: HashMap::default(),
            membership: None,
            has_shared_counts,
            pods_served: 0,
            costliest_scan: 0,
            position: workspace.cluster.nodes.position(),
            pod,
        };
        if needs_feasible_count {
            list.count_nodes(workspace);
        }
        for node in occupied {
            list.file(node, workspace);
        }
        list
    }

    pub fn switch_to(&mut self, pod: PodContext) {
        self.pod.prepared.switch_to(pod);
    }

    pub fn bytes(&self) -> usize {
        let bands = self.bands.iter().map(|band| size_of::<Band>() + size_of::<Entry>() * band.heap.capacity());
        1024 + bands.sum::<usize>() + self.membership.as_ref().map_or(0, |it| it.in_cell_band.len() / 8)
    }

    /// Takes in the nodes that have changed. Returns false if starting afresh would cost less.
    pub fn catch_up(&mut self, workspace: &mut Workspace) -> bool {
        let nodes = &workspace.cluster.nodes;
        let counters = &mut self.pod.prepared.counters;
        // A new list scans, and files each node that has pods which count.
        let cost_of_scan = self.costliest_scan.max(32 + workspace.layout.nodes.len() / ROWS_PER_FILED_NODE);
        let cost_of_new_list = cost_of_scan + counters.occupied_nodes();
        let Some(changed) = nodes.changed_since(self.position, cost_of_new_list) else { return false };
        counters.catch_up(workspace.cluster);
        for node in changed {
            self.file(workspace.table.index(node), workspace);
        }
        if self.has_shared_counts {
            let counters = self.pod.prepared.counters.all().iter();
            for node in counters.flat_map(|counter| counter.in_changed_domains()).collect::<Vec<_>>() {
                self.file(node, workspace);
            }
        }
        self.position = nodes.position();
        true
    }

    pub fn best(&mut self, workspace: &mut Workspace) -> Option<Placement> {
        self.pods_served += 1;
        let mut contenders: SmallVec<[Contender; 4]> = SmallVec::new();
        // Each contender that stands in for an unscanned band, with that band.
        let mut stand_ins: SmallVec<[(usize, usize); 4]> = SmallVec::new();
        for band in 0..self.bands.len() {
            let stand_in = self.stand_in(band, workspace);
            let Some(entry) = stand_in.or_else(|| self.top(band, workspace)) else { continue };
            if !self.pod.prepared.passes_counters(workspace.cluster, entry.index.0) {
                continue;
            }
            if stand_in.is_some() {
                stand_ins.push((contenders.len(), band));
            }
            let Band { cell, nodes, .. } = self.bands[band];
            let Cell { values, fixed, .. } = workspace.layout.cells[cell];
            contenders.push(Contender::new(entry.index.0, nodes, values, fixed, entry.load));
        }
        if contenders.len() > 1 {
            self.pod.relative.score(workspace.cluster, &self.pod.prepared.counters, &mut contenders);
        }

        let standing = |node: &Contender| (node.total(), Reverse(node.index));
        let mut best = contenders.iter().map(standing).max()?;
        // The relative scores are the same throughout a band, so only the load of its best node is unknown.
        stand_ins.sort_unstable_by_key(|&(contender, _)| Reverse(standing(&contenders[contender])));
        for (contender, band) in stand_ins {
            let contender = &mut contenders[contender];
            contender.load = self.max_load;
            let (best_total, _) = best;
            if contender.total() >= best_total
                && let Some(top) = self.top(band, workspace)
            {
                contender.load = top.load;
                contender.index = top.index.0;
                best = best.max(standing(contender));
            }
        }
        let (_, Reverse(winner)) = best;
        Some(self.pod.prepared.placement(workspace.cluster, winner))
    }

    /// A node with room in an unscanned band, if one is found in a few tries. It shows that the band takes part.
    fn stand_in(&mut self, band: usize, workspace: &mut Workspace) -> Option<Entry> {
        let Coverage::Unscanned(known) = self.bands[band].coverage else { return None };
        let mut found = known.filter(|entry| self.is_in_band(entry, band, workspace));
        if found.is_none() && self.bands.len() > 1 {
            let rows = workspace.layout.cells[band].rows.clone();
            let step = rows.len().div_ceil(STAND_IN_TRIES);
            found = rows.rev().step_by(step).find_map(|row| {
                workspace.evaluated += 1;
                self.evaluate_uncounted(workspace.layout.nodes[row], workspace)
            });
        }
        self.bands[band].coverage = Coverage::Unscanned(found);
        found
    }

    fn top(&mut self, band: usize, workspace: &mut Workspace) -> Option<Entry> {
        loop {
            match self.bands[band].heap.peek() {
                Some(entry) if self.is_in_band(entry, band, workspace) => return Some(*entry),
                Some(_) => drop(self.bands[band].heap.pop()),
                None if matches!(self.bands[band].coverage, Coverage::Complete) => return None,
                None => self.scan(band, workspace),
            }
        }
    }

    #[inline]
    fn is_in_band(&self, entry: &Entry, band: usize, workspace: &Workspace) -> bool {
        let has_its_counts = || {
            let cell = self.bands[band].cell;
            let counts = self.counts(entry.index.0);
            counts.map_or(band == cell, |counts| self.counted_bands.get(&(cell, counts)) == Some(&band))
        };
        entry.is_current(workspace) && (!self.has_shared_counts || has_its_counts())
    }

    /// `None` if all are 0.
    fn counts(&self, node: NodeIndex) -> Option<Counts> {
        let sparse = self.pod.prepared.counters.all().iter().filter(|counter| counter.is_sparse);
        let counts = sparse.map(|counter| counter.in_domain(node).unwrap_or(0));
        counts.clone().any(|count| count != 0).then(|| counts.collect())
    }

    /// `None` if the node has no room.
    fn evaluate(&self, index: NodeIndex, workspace: &mut Workspace) -> Option<Entry> {
        let node = workspace.node(index);
        workspace.scored += 1;
        let has_room = self.pod.prepared.has_room(workspace.cluster, index, node);
        has_room.then(|| Entry {
            load: self.pod.load.total(workspace.cluster, node),
            index: Reverse(index),
            version: node.version,
        })
    }

    /// The same, for a node that belongs in its cell's own band.
    fn evaluate_uncounted(&self, node: NodeIndex, workspace: &mut Workspace) -> Option<Entry> {
        if self.counts(node).is_some() { None } else { self.evaluate(node, workspace) }
    }

    /// Puts a node in the band where it now belongs.
    fn file(&mut self, node: NodeIndex, workspace: &mut Workspace) {
        let Some(row) = workspace.layout.row(node) else { return };
        workspace.evaluated += 1;
        let cell = workspace.layout.cell_of(row);
        if let Some(membership) = &mut self.membership {
            let was_in_cell_band = membership.in_cell_band.contains(row).then_some(cell);
            if let Some(old_band) = was_in_cell_band.or_else(|| membership.in_counted_band.remove(&row)) {
                self.bands[old_band].nodes -= 1;
            }
            membership.in_cell_band.remove(row);
        }
        let counts = self.counts(node);
        let repels = |counter: &Counter| counter.repels && counter.is_sparse && counter.in_domain(node) > Some(0);
        let needs_no_band = match counts {
            // It is filed again when one of the pods that repel this one goes.
            Some(_) => self.pod.prepared.counters.all().iter().any(repels),
            None => self.membership.is_none() && matches!(self.bands[cell].coverage, Coverage::Unscanned(_)),
        };
        if needs_no_band {
            return;
        }
        let Some(entry) = self.evaluate(node, workspace) else { return };
        let band = counts.map_or(cell, |counts| self.counted_band(cell, counts));
        if let Some(membership) = &mut self.membership {
            if band == cell {
                membership.in_cell_band.insert(row);
            } else {
                membership.in_counted_band.insert(row, band);
            }
            self.bands[band].nodes += 1;
        }
        self.bands[band].add(entry, workspace);
    }

    fn counted_band(&mut self, cell: usize, counts: Counts) -> usize {
        *self.counted_bands.entry((cell, counts)).or_insert_with(|| {
            self.bands.push(Band::new(cell, Coverage::Complete, 0));
            self.bands.len() - 1
        })
    }
}
