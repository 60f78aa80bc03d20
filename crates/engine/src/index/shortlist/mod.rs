//! The best few nodes for one shape of pods, kept true as nodes change.
//!
//! Nodes with equal traits, domains and per-node counts form a band. Within a band only the load score differs, so its
//! best node is the top of a heap, and the best node of all is the best of the tops. A band keeps only the nodes above
//! its bar, and scans its cell again, for more, when those run out. A cell that could not win even with a perfect load
//! score is never scanned.

mod scan;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::bound::Bound;
use super::layout::Layout;
use super::{NodeIndex, NodeTable};
use crate::cluster::Cluster;
use crate::filter::{PreparedPod, RuleKind};
use crate::score::{Contender, LoadScorer, Score, score_relative};

/// Greater is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    load: Score,
    rank: Reverse<NodeIndex>,
    /// The entry is void once its node has another version.
    version: u64,
}

enum Reach {
    /// With a node that has room, if one has been seen.
    Unscanned(Option<Entry>),
    /// Every node with room that is better than this is in the heap.
    Above(Score, Reverse<NodeIndex>),
    Complete,
}

struct Band {
    cell: usize,
    heap: BinaryHeap<Entry>,
    reach: Reach,
    /// How many nodes the next scan keeps.
    quota: usize,
    /// The heap is cleared of void entries when it grows to this.
    tidy_at: usize,
    /// Its nodes with room, if those are counted.
    nodes: usize,
}

/// The counts of the rules that count node by node.
type Counts = SmallVec<[i32; 4]>;

const NO_BAND: u32 = u32::MAX;

/// Filing one node costs about as much as bounding this many.
const ROWS_A_NODE: usize = 64;
/// A first scan keeps no more nodes than this, since the list may be outdated before they are used.
const MOST_AT_FIRST: usize = 100;

/// Work done for one pod.
#[derive(Default)]
pub struct Work {
    /// Nodes that were bounded, or looked at one by one.
    pub visited: usize,
    pub scored: usize,
}

/// What a shortlist works on.
pub struct Ground<'a> {
    pub cluster: &'a Cluster,
    pub node_table: &'a NodeTable,
    pub layout: &'a mut Layout,
    /// Room for the bounds of one scan.
    pub bounds: &'a mut Vec<f32>,
    pub work: Work,
}

pub struct Shortlist {
    prepared: PreparedPod,
    scorer: LoadScorer,
    bound: Bound,
    /// No node's load score is above this.
    ceiling: Score,
    /// First a band for each cell's nodes that have no counts, then the others.
    bands: Vec<Band>,
    counted_bands: HashMap<(usize, Counts), usize>,
    /// Each row's band, kept only if a score needs the number of feasible nodes.
    band_of: Option<Vec<u32>>,
    /// How many pods have asked.
    pub served: usize,
    position: u64,
}

impl Shortlist {
    /// `pods` are likely to ask before it is outdated.
    pub fn new(prepared: PreparedPod, scorer: LoadScorer, pods: usize, ground: &mut Ground) -> Self {
        let rules = &prepared.relations.rules;
        let counts_nodes = rules.iter().any(|rule| rule.per_node && matches!(rule.kind, RuleKind::SoftSpread { .. }));
        let mut occupied: Vec<NodeIndex> =
            rules.iter().filter(|rule| rule.per_node).flat_map(|rule| rule.occupied()).collect();
        occupied.sort_unstable();
        occupied.dedup();
        // A rule tends to deal the pods over all the cells. Without one, they go to a few.
        let cells = ground.layout.cells.len();
        let rivals = if rules.is_empty() { cells.div_ceil(4) } else { cells }.max(1);
        let quota = (pods.div_ceil(rivals) + usize::from(pods > 1)).clamp(1, MOST_AT_FIRST);
        let mut list = Self {
            bound: Bound::new(ground.cluster, &scorer),
            ceiling: scorer.ceiling(ground.cluster),
            bands: (0..cells).map(|cell| Band::new(cell, Reach::Unscanned(None), quota)).collect(),
            counted_bands: HashMap::default(),
            band_of: None,
            served: 0,
            position: ground.cluster.nodes.position(),
            prepared,
            scorer,
        };
        if counts_nodes {
            list.count_nodes(ground);
        }
        occupied.into_iter().for_each(|rank| list.file(rank, ground));
        list
    }

    pub fn bytes(&self) -> usize {
        let bands = self.bands.iter().map(|band| size_of::<Band>() + size_of::<Entry>() * band.heap.capacity());
        1024 + bands.sum::<usize>() + self.band_of.as_ref().map_or(0, |rows| 4 * rows.len())
    }

    /// Takes in the nodes that have changed. Returns false if starting afresh would cost less.
    pub fn catch_up(&mut self, ground: &mut Ground) -> bool {
        let rows = ground.layout.ranks.len();
        // A new list scans, and files each node that has pods which count.
        let most = 32 + rows / ROWS_A_NODE + self.prepared.relations.occupied_nodes();
        let Some(changed) = ground.cluster.nodes.changed_since(self.position, most) else { return false };
        self.prepared.relations.catch_up(ground.cluster, ground.node_table);
        changed.for_each(|node| self.file(ground.node_table.rank(node), ground));
        self.position = ground.cluster.nodes.position();
        true
    }

    pub fn best(&mut self, ground: &mut Ground) -> Option<NodeIndex> {
        self.served += 1;
        let mut contenders: SmallVec<[Contender; 4]> = SmallVec::new();
        // Each contender that stands in for an unscanned band, with that band.
        let mut stand_ins: SmallVec<[(usize, usize); 4]> = SmallVec::new();
        for at in 0..self.bands.len() {
            let witness = self.witness(at, ground);
            if let Some(Entry { load, rank: Reverse(rank), .. }) = witness.or_else(|| self.top(at, ground))
                && self.prepared.relations.admit(rank)
            {
                stand_ins.extend(witness.map(|_| (contenders.len(), at)));
                let band = &self.bands[at];
                contenders.push(Contender::new(rank, band.nodes, ground.layout.cells[band.cell].traits, load));
            }
        }
        if contenders.len() > 1 {
            score_relative(&ground.cluster.policy.scores.node_order, &self.prepared.relations, &mut contenders);
        }
        let standing = |node: &Contender| (node.total(), Reverse(node.rank));
        let mut best = contenders.iter().map(standing).max()?;
        // The relative scores are the same throughout a band, so only the load of its best node is unknown.
        stand_ins.sort_unstable_by_key(|&(contender, _)| Reverse(standing(&contenders[contender])));
        for (contender, at) in stand_ins {
            let node = &mut contenders[contender];
            node.load = self.ceiling;
            if node.total() >= best.0
                && let Some(top) = self.top(at, ground)
            {
                (node.load, node.rank) = (top.load, top.rank.0);
                best = best.max(standing(node));
            }
        }
        Some(best.1.0)
    }

    /// A node with room in an unscanned band, if one is found in a few tries. It shows that the band takes part.
    fn witness(&mut self, at: usize, ground: &mut Ground) -> Option<Entry> {
        let Reach::Unscanned(known) = self.bands[at].reach else { return None };
        let witness = known.filter(|entry| entry.is_current(ground)).or_else(|| {
            let rows = ground.layout.cells[at].rows.clone();
            let mut tries = rows.clone().rev().step_by(rows.len().div_ceil(4)).filter(|_| self.bands.len() > 1);
            tries.find_map(|row| {
                ground.work.visited += 1;
                self.evaluate_uncounted(ground.layout.ranks[row], ground)
            })
        });
        self.bands[at].reach = Reach::Unscanned(witness);
        witness
    }

    fn top(&mut self, at: usize, ground: &mut Ground) -> Option<Entry> {
        loop {
            let band = &mut self.bands[at];
            match band.heap.peek() {
                Some(entry) if entry.is_current(ground) => return Some(*entry),
                Some(_) => _ = band.heap.pop(),
                None if matches!(band.reach, Reach::Complete) => return None,
                None => self.scan(at, ground),
            }
        }
    }

    fn counts(&self, rank: NodeIndex) -> Option<Counts> {
        let per_node = self.prepared.relations.rules.iter().filter(|rule| rule.per_node);
        let counts = per_node.map(|rule| rule.on_node(rank));
        counts.clone().any(|count| count != 0).then(|| counts.collect())
    }

    fn evaluate(&self, rank: NodeIndex, ground: &mut Ground) -> Option<Entry> {
        let node = &ground.cluster.nodes[ground.node_table.node(rank)];
        ground.work.scored += 1;
        let entry =
            || Entry { load: self.scorer.total(ground.cluster, node), rank: Reverse(rank), version: node.version };
        self.prepared.has_room(ground.cluster, node).then(entry)
    }

    /// The same, for a node that belongs in its cell's own band.
    fn evaluate_uncounted(&self, rank: NodeIndex, ground: &mut Ground) -> Option<Entry> {
        self.evaluate(rank, ground).filter(|_| self.counts(rank).is_none())
    }

    /// Puts a node in the band where it now belongs.
    fn file(&mut self, rank: NodeIndex, ground: &mut Ground) {
        let Some(row) = ground.layout.row(rank) else { return };
        ground.work.visited += 1;
        if let Some(band_of) = &mut self.band_of
            && let Some(band) = self.bands.get_mut(std::mem::replace(&mut band_of[row], NO_BAND) as usize)
        {
            band.nodes -= 1;
        }
        let (cell, counts) = (ground.layout.cell_of(row), self.counts(rank));
        // A node that its own pods shut, as by anti-affinity, needs no band: it is filed again when one of them goes.
        let is_shut = counts.is_some() && self.prepared.relations.shut(rank);
        if is_shut
            || counts.is_none() && self.band_of.is_none() && matches!(self.bands[cell].reach, Reach::Unscanned(_))
        {
            return;
        }
        let Some(entry) = self.evaluate(rank, ground) else { return };
        let at = counts.map_or(cell, |counts| {
            *self.counted_bands.entry((cell, counts)).or_insert_with(|| {
                self.bands.push(Band::new(cell, Reach::Complete, 0));
                self.bands.len() - 1
            })
        });
        let band = &mut self.bands[at];
        if let Some(band_of) = &mut self.band_of {
            band_of[row] = at as u32;
            band.nodes += 1;
        }
        match band.reach {
            Reach::Unscanned(_) => return,
            Reach::Above(load, rank) if (entry.load, entry.rank) < (load, rank) => return,
            Reach::Above(..) | Reach::Complete => {}
        }
        // Most often it is the node that has just won.
        if let Some(mut top) = band.heap.peek_mut().filter(|top| top.rank == entry.rank) {
            return *top = entry;
        }
        band.heap.push(entry);
        if band.heap.len() >= band.tidy_at {
            band.heap.retain(|entry| entry.is_current(ground));
            band.tidy_at = 64 + 2 * band.heap.len();
        }
    }
}

impl Band {
    fn new(cell: usize, reach: Reach, quota: usize) -> Self {
        Self { cell, heap: BinaryHeap::new(), reach, quota, tidy_at: 64, nodes: 0 }
    }
}

impl Entry {
    fn is_current(&self, ground: &Ground) -> bool {
        ground.cluster.nodes[ground.node_table.node(self.rank.0)].version == self.version
    }
}
