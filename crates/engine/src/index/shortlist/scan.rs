//! The passes over whole cells: the kernel bounds every node, and only those that matter are looked at exactly.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use super::{Coverage, Entry, HEAP_SLACK, Membership, SCAN_GROWTH, Shortlist, Workspace};
use crate::cluster::NodeIndex;
use crate::index::kernel::{bound_rows, find_room};
use crate::plugins::scores::Score;

/// So many bounds are compared with the threshold at once.
const CHUNK: usize = 16;

impl Shortlist {
    /// Finds the nodes with room in each cell. The kernel vouches for most, where amounts are all that matters.
    pub(super) fn count_nodes(&mut self, workspace: &mut Workspace) {
        let pod = &self.pod.prepared;
        let rows = workspace.layout.nodes.len();
        workspace.layout.refresh(workspace.cluster, &pod.need, 0..rows);
        let mut with_room = FixedBitSet::with_capacity(rows);
        let mut in_doubt = FixedBitSet::with_capacity(rows);
        find_room(&self.bound, workspace.layout, with_room.as_mut_slice(), in_doubt.as_mut_slice());
        if !pod.needs_only_amounts() {
            in_doubt.union_with(&with_room);
        }
        for row in in_doubt.ones() {
            let node = workspace.layout.nodes[row];
            with_room.set(row, pod.has_room(workspace.cluster, node, workspace.node(node)));
        }
        for (band, cell) in self.bands.iter_mut().zip(&workspace.layout.cells) {
            band.nodes = with_room.count_ones(cell.rows.clone());
        }
        workspace.evaluated += rows;
        self.membership = Some(Membership { in_cell_band: with_room, in_counted_band: HashMap::default() });
    }

    /// Fills a cell's own band with its best nodes.
    pub(super) fn scan(&mut self, cell: usize, workspace: &mut Workspace) {
        let rows = workspace.layout.cells[cell].rows.clone();
        let wanted = self.bands[cell].scan_size;
        workspace.layout.refresh(workspace.cluster, &self.pod.prepared.need, rows.clone());
        workspace.evaluated += rows.len();

        let scored_before = workspace.scored;
        let mut buffer = std::mem::take(workspace.bounds);
        buffer.resize(buffer.len().max(rows.len()), 0.0);
        let bounds = &mut buffer[..rows.len()];
        bound_rows(&self.bound, workspace.layout, rows.clone(), bounds);
        let floor = self.bound.floor(bounds, wanted);
        let (mut heap, mut coverage) = self.best_above(floor, wanted, rows.start, bounds, workspace);
        if heap.is_empty() && !matches!(coverage, Coverage::Complete) {
            // The bounds know nothing of filters or opaque scores, which have ruled out all that they favour.
            (heap, coverage) = self.best_above(f32::NEG_INFINITY, wanted, rows.start, bounds, workspace);
        }
        *workspace.bounds = buffer;
        self.costliest_scan = self.costliest_scan.max(workspace.scored - scored_before);

        let band = &mut self.bands[cell];
        band.compact_at = HEAP_SLACK + 2 * heap.len();
        band.scan_size = (SCAN_GROWTH * wanted).min(rows.len() + 1);
        band.heap = heap;
        band.coverage = coverage;
    }

    /// The `wanted` best nodes above `floor`. They are met in name order, so only a strictly higher score displaces one.
    fn best_above(
        &self,
        floor: f32,
        wanted: usize,
        first_row: usize,
        bounds: &[f32],
        workspace: &mut Workspace,
    ) -> (BinaryHeap<Entry>, Coverage) {
        let floor_score = Score::of(floor.into());
        // Each with its node's fingerprint, the worst on top.
        let mut kept: BinaryHeap<Reverse<(Entry, u64)>> = BinaryHeap::with_capacity(wanted.min(bounds.len()));
        // Once enough are kept: the score of the worst, and its fingerprint, since its twins cannot beat it.
        let mut threshold = floor;
        let mut twin = None;
        let (chunks, rest) = bounds.as_chunks::<CHUNK>();
        for number in 0..=chunks.len() {
            let chunk = match chunks.get(number) {
                // Unlike `any`, a fold has no early exit, so it is vectorised.
                Some(chunk) if !chunk.iter().fold(false, |any, &bound| any | (bound > threshold)) => continue,
                Some(chunk) => chunk,
                None => rest,
            };
            for (row, &bound) in (first_row + number * CHUNK..).zip(chunk) {
                if bound <= threshold || twin == Some(workspace.layout.fingerprints[row]) {
                    continue;
                }
                let entry = self.evaluate_uncounted(workspace.layout.nodes[row], workspace);
                let Some(entry) = entry.filter(|entry| entry.load > floor_score) else { continue };
                let found = Reverse((entry, workspace.layout.fingerprints[row]));
                if kept.len() < wanted {
                    kept.push(found);
                } else if let Some(mut worst) = kept.peek_mut().filter(|worst| found < **worst) {
                    *worst = found;
                }
                if let Some(Reverse((worst, fingerprint))) = kept.peek().filter(|_| kept.len() == wanted) {
                    threshold = worst.load.points() as f32;
                    twin = self.twins_score_alike.then_some(*fingerprint);
                }
            }
        }
        let coverage = match kept.peek() {
            Some(Reverse((worst, _))) if kept.len() == wanted => Coverage::Above(worst.load, worst.index),
            _ if floor == f32::NEG_INFINITY => Coverage::Complete,
            _ => Coverage::Above(floor_score, Reverse(NodeIndex::at(0))),
        };
        (kept.into_iter().map(|Reverse((entry, _))| entry).collect(), coverage)
    }
}
