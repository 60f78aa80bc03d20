//! The layouts and shortlists for one scope, and which pods may share them.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::Work;
use super::layout::{Layout, LayoutKey};
use super::shortlist::{ScoredPod, Shortlist, Workspace};
use crate::cluster::{DomainLimit, NodeIndex, Placement};
use crate::model::{NodeGroupRules, Shared};
use crate::plugins::scores::FixedScorer;
use crate::plugins::{NodeQuery, PodContext, filters_cache_key, interchangeable_pvcs};

/// Shortlists kept for one shape.
const MAX_VARIANTS: usize = 4;
/// The cache may hold this much, and so much more for each node of the cluster.
const BASE_BYTES: usize = 32 << 20;
const BYTES_PER_NODE: usize = 4096;

/// What can set apart the shortlists of one shape.
#[derive(PartialEq, Eq)]
struct Variant {
    node_groups: Option<Shared<NodeGroupRules>>,
    domain_limits: Vec<DomainLimit>,
    filters: u64,
    images: u64,
    /// The serials of the selectors and terms that the pod matches. Its labels themselves do not matter.
    matched: SmallVec<[u64; 4]>,
}

impl Variant {
    fn of(pod: PodContext) -> Self {
        let selector_index = &pod.cluster.selector_index;
        let mut matched = SmallVec::new();
        for &selector in pod.cluster.selectors_of(pod.id) {
            let selector = &selector_index.selectors[selector];
            matched.push(selector.serial);
            matched.extend(selector.terms.iter().map(|&term| selector_index.terms[term].serial));
        }
        matched.sort_unstable();
        Self {
            node_groups: pod.queue().and_then(|queue| queue.node_groups.clone()),
            domain_limits: pod.cluster.domain_limits(pod.id),
            filters: filters_cache_key(pod),
            images: pod.cluster.nodes.images.version,
            matched,
        }
    }
}

struct CachedList {
    variant: Variant,
    layout: usize,
    list: Shortlist,
}

#[derive(Default)]
pub struct Cache {
    layouts: Vec<Layout>,
    layout_ids: HashMap<LayoutKey, usize>,
    /// By the serial of the shape.
    shortlists: HashMap<u64, Vec<CachedList>>,
    /// What it held when it was last measured, and all that has been added since.
    bytes: usize,
    bounds: Vec<f32>,
}

impl Cache {
    pub fn best(
        &mut self,
        pod: PodContext,
        candidates: impl FnOnce(&NodeQuery) -> Vec<NodeIndex>,
    ) -> (Option<Placement>, Work) {
        let cluster = pod.cluster;
        let shape = cluster.shape(pod.id);
        let shared_shape = shape.without_pvcs.filter(|_| interchangeable_pvcs(pod).is_some());
        let shape = shared_shape.map_or(shape, |shared| &cluster.shapes[shared]);
        let variant = Variant::of(pod);
        let mut expected_pods = shape.waiting as usize;
        if let Some(lists) = self.shortlists.get_mut(&shape.serial)
            && let Some(position) = lists.iter().position(|cached| cached.variant == variant)
        {
            let cached = &mut lists[position];
            if shared_shape.is_some() {
                cached.list.switch_to(pod);
            }
            let mut workspace = Workspace::new(cluster, &mut self.layouts[cached.layout], &mut self.bounds);
            if cached.list.catch_up(&mut workspace) {
                return (cached.list.best(&mut workspace), workspace.work());
            }
            // Where many groups take turns, a list is outdated after every pod. The next is likely to fare the same.
            expected_pods = expected_pods.min(lists.remove(position).list.pods_served);
        }

        self.stay_within_size(cluster.nodes.table().len());
        let scored_pod = ScoredPod::new(pod);
        let layout = self.layout_for(pod, &scored_pod, candidates);
        let mut workspace = Workspace::new(cluster, &mut self.layouts[layout], &mut self.bounds);
        let mut list = Shortlist::new(scored_pod, shape, expected_pods, &mut workspace);
        let best = list.best(&mut workspace);
        let work = workspace.work();
        // A failure is worth keeping even for a lone pod: its next try then looks only at the nodes that changed.
        if shape.waiting > 1 || best.is_none() {
            self.bytes += list.bytes();
            let lists = self.shortlists.entry(shape.serial).or_default();
            if lists.len() == MAX_VARIANTS {
                lists.remove(0);
            }
            lists.push(CachedList { variant, layout, list });
        }
        (best, work)
    }

    pub fn forget(&mut self, shape_serial: u64) {
        self.shortlists.remove(&shape_serial);
    }

    fn layout_for(
        &mut self,
        pod: PodContext,
        scored_pod: &ScoredPod,
        candidates: impl FnOnce(&NodeQuery) -> Vec<NodeIndex>,
    ) -> usize {
        let fixed = FixedScorer::new(pod);
        let key = LayoutKey::new(&scored_pod.prepared, &fixed, &scored_pod.relative);
        *self.layout_ids.entry(key).or_insert_with_key(|key| {
            let nodes = candidates(&scored_pod.prepared.node_query);
            let layout = Layout::new(pod.cluster, key, &nodes, &fixed, &scored_pod.relative);
            self.bytes += layout.bytes();
            self.layouts.push(layout);
            self.layouts.len() - 1
        })
    }

    /// The cache is cheap to make again, so when it is too large it goes whole.
    fn stay_within_size(&mut self, nodes: usize) {
        let most_bytes = BASE_BYTES + BYTES_PER_NODE * nodes;
        if self.bytes <= most_bytes {
            return;
        }
        let lists = self.shortlists.values().flatten().map(|cached| cached.list.bytes());
        self.bytes = self.layouts.iter().map(Layout::bytes).chain(lists).sum();
        if self.bytes > most_bytes / 2 {
            *self = Self::default();
        }
    }
}
