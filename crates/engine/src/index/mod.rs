//! The exact best node, without scoring every node.
//!
//! ```text
//! atlas       nodes by name, label and taint     one for the cluster, until a node's object changes
//!   layout    candidates in cells and columns    one for all pods with equal tolerations and selectors
//!     shortlist   the best few nodes by band     one for each shape of like pods that waits
//! ```
//!
//! All of it is a cache over the [`Cluster`]: dropping any part changes no result.

mod bound;
mod exhaustive;
mod layout;
mod node_table;
mod shortlist;

pub use node_table::{Candidates, Domain, NodeIndex, NodeTable, SpreadNodes, Topology};

use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use self::layout::{Layout, LayoutKey};
use self::shortlist::{Ground, Shortlist, Work};
use crate::arena::{NodeId, PodId};
use crate::cluster::Cluster;
use crate::filter::{Passes, PreparedPod};
use crate::score::{FixedScorer, LoadScorer};

/// What can set apart the shortlists of one shape.
#[derive(PartialEq, Eq)]
struct Variant {
    passes: Passes,
    /// The serials of the selectors and terms that the pod matches. Its labels themselves do not matter.
    matched: SmallVec<[u64; 4]>,
    storage_version: u64,
}

struct Cached {
    variant: Variant,
    layout: usize,
    list: Shortlist,
}

/// Shortlists kept for one shape.
const MAX_VARIANTS: usize = 4;

#[derive(Default)]
pub struct Search {
    pub node_table: NodeTable,
    /// The epoch of the nodes that all this was made for.
    epoch: Option<u64>,
    layouts: Vec<Layout>,
    layout_ids: HashMap<LayoutKey, usize>,
    /// By the serial of the shape.
    shortlists: HashMap<u64, Vec<Cached>>,
    /// What has been added since the cache was last measured, and what it held then.
    bytes: usize,
    /// The last node that was large enough for a shape. It is likely to do for the next.
    likely_holder: usize,
    bounds: Vec<f32>,
    pub nodes_evaluated: u64,
    pub nodes_scored: u64,
}

impl Search {
    fn sync(&mut self, cluster: &Cluster) {
        if self.epoch != Some(cluster.nodes.epoch) {
            self.clear();
            (self.node_table, self.epoch) = (NodeTable::new(cluster), Some(cluster.nodes.epoch));
        }
    }

    fn clear(&mut self) {
        (self.layouts, self.layout_ids, self.shortlists, self.bytes) = Default::default();
    }

    pub fn prepared(&mut self, cluster: &Cluster, pod: PodId, passes: Passes) -> PreparedPod {
        self.sync(cluster);
        PreparedPod::new(cluster, &mut self.node_table, pod, passes)
    }

    pub fn candidates(&mut self, cluster: &Cluster, prepared: &PreparedPod) -> Arc<Candidates> {
        self.node_table.candidates(cluster, &prepared.rules, prepared.passes.node_groups.as_ref())
    }

    pub fn fits(&mut self, cluster: &Cluster, pod: PodId, passes: Passes, node: NodeId) -> bool {
        self.prepared(cluster, pod, passes).fits(cluster, &self.node_table, node)
    }

    /// Whether some node would hold the pod if it were empty.
    pub fn is_possible(&mut self, cluster: &Cluster, pod: PodId) -> bool {
        self.sync(cluster);
        let candidates =
            self.node_table.candidates(cluster, &cluster.shapes.constraint_set(cluster.pods[pod].shape).rules, None);
        let holds =
            |&index: &usize| cluster.nodes[self.node_table.node(NodeIndex::at(index))].could_hold(cluster.need(pod));
        let likely = Some(self.likely_holder).filter(|&index| candidates.nodes.contains(index));
        likely
            .into_iter()
            .chain(candidates.nodes.ones())
            .find(holds)
            .inspect(|&index| self.likely_holder = index)
            .is_some()
    }

    /// The feasible node with the highest score, and of those the first by name.
    pub fn best(&mut self, cluster: &Cluster, pod: PodId, passes: Passes) -> Option<NodeId> {
        self.sync(cluster);
        let (serial, variant) = (cluster.shape(pod).serial, Variant::of(cluster, pod, passes));
        let (mut work, waiting) = (Work::default(), cluster.shape(pod).waiting as usize);
        let mut expected = waiting;
        if let Some(all) = self.shortlists.get_mut(&serial)
            && let Some(at) = all.iter().position(|cached| cached.variant == variant)
        {
            let cached = &mut all[at];
            let mut ground = Ground {
                cluster,
                node_table: &self.node_table,
                layout: &mut self.layouts[cached.layout],
                bounds: &mut self.bounds,
                work,
            };
            if cached.list.catch_up(&mut ground) {
                let best = cached.list.best(&mut ground);
                let (work, rows) = (ground.work, ground.layout.ranks.len());
                return self.conclude(best, &work, rows);
            }
            work = ground.work;
            // Where many groups take turns, a list is outdated after every pod. The next is likely to fare the same.
            expected = waiting.min(all.remove(at).list.served);
        }

        self.make_room();
        let prepared = PreparedPod::new(cluster, &mut self.node_table, pod, variant.passes.clone());
        let scorer = LoadScorer::new(cluster, cluster.shape(pod), prepared.constraints.strategy.as_deref());
        let layout = self.layout_for(cluster, &prepared);
        let mut ground = Ground {
            cluster,
            node_table: &self.node_table,
            layout: &mut self.layouts[layout],
            bounds: &mut self.bounds,
            work,
        };
        let mut list = Shortlist::new(prepared, scorer, expected, &mut ground);
        let best = list.best(&mut ground);
        let (work, rows) = (ground.work, ground.layout.ranks.len());
        // A failure is worth keeping even for a lone pod: its next try then looks only at the nodes that changed.
        if waiting > 1 || best.is_none() {
            self.bytes += list.bytes();
            let all = self.shortlists.entry(serial).or_default();
            all.drain(..all.len().saturating_sub(MAX_VARIANTS - 1));
            all.push(Cached { variant, layout, list });
        }
        self.conclude(best, &work, rows)
    }

    /// Drops a shape's shortlists, once none of its pods waits.
    pub fn forget(&mut self, shape_serial: u64) {
        self.shortlists.remove(&shape_serial);
    }

    fn conclude(&mut self, best: Option<NodeIndex>, work: &Work, candidates: usize) -> Option<NodeId> {
        self.nodes_evaluated += work.visited.min(candidates) as u64;
        self.nodes_scored += work.scored as u64;
        best.map(|rank| self.node_table.node(rank))
    }

    fn layout_for(&mut self, cluster: &Cluster, prepared: &PreparedPod) -> usize {
        let key = LayoutKey::new(FixedScorer::new(cluster, &mut self.node_table, prepared), &prepared.relations);
        if let Some(&layout) = self.layout_ids.get(&key) {
            return layout;
        }
        let candidates = self.candidates(cluster, prepared);
        let layout = Layout::new(cluster, &mut self.node_table, &key, &candidates);
        self.bytes += layout.bytes();
        self.layouts.push(layout);
        *self.layout_ids.entry(key).or_insert(self.layouts.len() - 1)
    }

    /// Caps the cache by bytes. It is cheap to make again, so it goes whole.
    fn make_room(&mut self) {
        let cap = (32 << 20) + 4096 * self.node_table.len();
        if self.bytes > cap {
            let lists = self.shortlists.values().flatten().map(|cached| cached.list.bytes());
            self.bytes = self.layouts.iter().map(Layout::bytes).chain(lists).sum();
            if self.bytes > cap / 2 {
                self.clear();
            }
        }
    }
}

impl Variant {
    fn of(cluster: &Cluster, pod: PodId, passes: Passes) -> Self {
        let (entry, selector_index) = (&cluster.pods[pod], &cluster.selector_index);
        let mut matched = SmallVec::new();
        for selector in
            selector_index.selectors_of(entry.label_set).iter().map(|&selector| &selector_index.selectors[selector])
        {
            matched.push(selector.serial);
            matched.extend(selector.terms.iter().map(|&term| selector_index.terms[term].serial));
        }
        matched.sort_unstable();
        Self {
            passes,
            matched,
            storage_version: if entry.spec.constraints.pvcs.is_empty() { 0 } else { cluster.storage.version },
        }
    }
}
