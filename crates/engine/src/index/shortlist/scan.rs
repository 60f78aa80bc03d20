//! The passes over whole cells: the kernel bounds every node, and only those that matter are looked at exactly.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Entry, Ground, NO_BAND, Reach, Shortlist};
use crate::index::NodeIndex;
use crate::index::bound::bound_rows;
use crate::score::Score;

impl Shortlist {
    /// Finds the nodes with room in each cell. The kernel vouches for most, where amounts are all that matters.
    pub(super) fn count_nodes(&mut self, ground: &mut Ground) {
        let (cluster, rows) = (ground.cluster, ground.layout.ranks.len());
        let mut vouched = vec![f32::NEG_INFINITY; rows];
        if self.prepared.needs_only_amounts() {
            ground.layout.refresh(cluster, ground.node_table, &self.prepared.need, 0..rows);
            bound_rows(&self.bound.cautious(), ground.layout, 0..rows, &mut vouched);
        }
        let has_room = |&row: &usize| {
            vouched[row] > f32::NEG_INFINITY
                || self.prepared.has_room(cluster, &cluster.nodes[ground.node_table.node(ground.layout.ranks[row])])
        };
        let mut band_of = vec![NO_BAND; rows];
        for (band, cell) in self.bands.iter_mut().zip(&ground.layout.cells) {
            band.nodes = cell.rows.clone().filter(has_room).inspect(|&row| band_of[row] = band.cell as u32).count();
        }
        ground.work.visited += rows;
        self.band_of = Some(band_of);
    }

    /// Finds the best nodes of a cell.
    pub(super) fn scan(&mut self, at: usize, ground: &mut Ground) {
        let (rows, quota) = (ground.layout.cells[at].rows.clone(), self.bands[at].quota);
        ground.layout.refresh(ground.cluster, ground.node_table, &self.prepared.need, rows.clone());
        ground.work.visited += rows.len();
        let mut room = std::mem::take(ground.bounds);
        room.resize(room.len().max(rows.len()), 0.0);
        let bounds = &mut room[..rows.len()];
        bound_rows(&self.bound, ground.layout, rows.clone(), bounds);
        let mut found = self.sift(rows.start, bounds, quota, self.bound.floor(bounds, quota), ground);
        if found.0.is_empty() && !matches!(found.1, Reach::Complete) {
            // The bounds know nothing of ports, volumes or holds, which have ruled out all that they favour.
            found = self.sift(rows.start, bounds, quota, f32::NEG_INFINITY, ground);
        }
        *ground.bounds = room;
        let band = &mut self.bands[at];
        (band.heap, band.reach) = found;
        band.quota = (4 * quota).min(rows.len() + 1);
        band.tidy_at = 64 + 2 * band.heap.len();
    }

    /// The best `quota` nodes above `floor`. They are met in name order, so only a strictly higher score displaces one.
    fn sift(
        &self,
        first_row: usize,
        bounds: &[f32],
        quota: usize,
        floor: f32,
        ground: &mut Ground,
    ) -> (BinaryHeap<Entry>, Reach) {
        const CHUNK: usize = 16;
        let least = Score::of(floor.into());
        let mut kept: BinaryHeap<Reverse<(Entry, u64)>> = BinaryHeap::with_capacity(quota.min(bounds.len()));
        // Once the quota is full: the score of the worst node kept, and its fingerprint, since its twins score the same.
        let (mut bar, mut twin) = (floor, None);
        let (chunks, rest) = bounds.as_chunks::<CHUNK>();
        for (at, start) in (first_row..).step_by(CHUNK).take(chunks.len() + 1).enumerate() {
            let chunk = match chunks.get(at) {
                Some(chunk) if !chunk.iter().fold(false, |any, &bound| any | (bound > bar)) => continue,
                Some(chunk) => chunk,
                None => rest,
            };
            for (row, &bound) in (start..).zip(chunk) {
                if bound <= bar || twin == Some(ground.layout.fingerprints[row]) {
                    continue;
                }
                let entry = self.evaluate_uncounted(ground.layout.ranks[row], ground);
                let Some(entry) = entry.filter(|entry| entry.load > least) else { continue };
                let found = Reverse((entry, ground.layout.fingerprints[row]));
                if kept.len() < quota {
                    kept.push(found);
                } else if let Some(mut worst) = kept.peek_mut().filter(|worst| found < **worst) {
                    *worst = found;
                }
                if let Some(Reverse((worst, fingerprint))) = kept.peek().filter(|_| kept.len() == quota) {
                    (bar, twin) = (worst.load.points() as f32, Some(*fingerprint));
                }
            }
        }
        let reach = match kept.peek() {
            Some(Reverse((worst, _))) if kept.len() == quota => Reach::Above(worst.load, worst.rank),
            _ if floor == f32::NEG_INFINITY => Reach::Complete,
            _ => Reach::Above(least, Reverse(NodeIndex::at(0))),
        };
        (kept.into_iter().map(|Reverse((entry, _))| entry).collect(), reach)
    }
}
