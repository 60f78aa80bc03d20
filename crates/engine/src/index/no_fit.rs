//! Counts the nodes by the first filter that refuses them, for the message of a pod that fits nowhere.
//!
//! That is a pass over the nodes. Where many pods ask about the same cluster, the nodes are sorted by free room once.

use foldhash::HashMap;

use crate::amounts::Resource;
use crate::cluster::{Cluster, NodeIndex};
use crate::plugins::{Candidates, NodeQuery, PreparedPod};
use crate::report::{NoFit, Refusal};

/// Sorting costs about as much as this many passes.
const PASSES_BEFORE_SORTING: u32 = 4;

/// The candidates, by what they have free of one resource.
struct ByFreeRoom {
    /// The least first.
    nodes: Vec<(i64, NodeIndex)>,
    /// The first by name among the nodes up to each position.
    first_by_name: Vec<NodeIndex>,
}

impl ByFreeRoom {
    fn new(cluster: &Cluster, candidates: &Candidates, resource: Resource) -> Self {
        let with_free_room = |index| (cluster.nodes.at(index).free(resource), index);
        let mut nodes: Vec<_> = candidates.nodes.ones().map(NodeIndex::at).map(with_free_room).collect();
        nodes.sort_unstable();
        let mut first_by_name: Vec<NodeIndex> = Vec::with_capacity(nodes.len());
        for &(_, node) in &nodes {
            first_by_name.push(first_by_name.last().map_or(node, |&first| first.min(node)));
        }
        Self { nodes, first_by_name }
    }
}

#[derive(Default)]
struct ForCandidates {
    passes: u32,
    by_resource: HashMap<Resource, ByFreeRoom>,
}

/// One refusal, which stands for all that read the same.
struct Cause {
    first_node: NodeIndex,
    nodes: usize,
    refusal: Refusal,
}

#[derive(Default)]
struct Causes(Vec<Cause>);

impl Causes {
    fn count(&mut self, cluster: &Cluster, prepared: &PreparedPod, nodes: impl Iterator<Item = NodeIndex>) {
        let mut refusals = Vec::new();
        // There may be a reservation on every node.
        let mut reservations: HashMap<_, usize> = HashMap::default();
        for node in nodes {
            prepared.add_first_refusals(cluster, node, &mut refusals);
            for refusal in refusals.drain(..) {
                let position = match &refusal {
                    Refusal::Reserved(_) => {
                        *reservations.entry(cluster.nodes.at(node).reserved_for).or_insert(self.0.len())
                    }
                    _ => {
                        self.0.iter().position(|cause| reads_the_same(&cause.refusal, &refusal)).unwrap_or(self.0.len())
                    }
                };
                match self.0.get_mut(position) {
                    Some(cause) => cause.nodes += 1,
                    None => self.0.push(Cause { first_node: node, nodes: 1, refusal }),
                }
            }
        }
    }
}

#[derive(Default)]
pub struct NoFitCounter {
    /// The position in the log of changed nodes that all this holds for.
    position: u64,
    by_query: HashMap<NodeQuery, ForCandidates>,
}

impl NoFitCounter {
    pub fn count(&mut self, cluster: &Cluster, prepared: &PreparedPod, candidates: &Candidates) -> NoFit {
        if self.position != cluster.nodes.position() {
            *self = Self { position: cluster.nodes.position(), ..Self::default() };
        }
        let known = self.by_query.entry(prepared.node_query.clone()).or_default();
        known.passes += 1;
        let mut found = Causes::default();
        if known.passes <= PASSES_BEFORE_SORTING || !prepared.checks_amounts_first() {
            found.count(cluster, prepared, candidates.nodes.ones().map(NodeIndex::at));
        } else {
            let mut with_room = known.count_shortages(cluster, prepared, candidates, &mut found);
            with_room.sort_unstable();
            found.count(cluster, prepared, with_room.into_iter());
            found.0.sort_by_key(|cause| cause.first_node);
        }
        let mut causes = candidates.dropped.clone();
        causes.extend(found.0.into_iter().map(|cause| (cause.nodes, cause.refusal)));
        NoFit { nodes: cluster.nodes.table().len(), causes, everywhere: prepared.fault() }
    }
}

impl ForCandidates {
    /// Returns the nodes that are short of nothing.
    fn count_shortages(
        &mut self,
        cluster: &Cluster,
        prepared: &PreparedPod,
        candidates: &Candidates,
        causes: &mut Causes,
    ) -> Vec<NodeIndex> {
        for (resource, _) in prepared.need.iter() {
            self.by_resource.entry(resource).or_insert_with(|| ByFreeRoom::new(cluster, candidates, resource));
        }
        let mut fewest_with_enough: Option<&[(i64, NodeIndex)]> = None;
        for (resource, wanted) in prepared.need.iter() {
            let sorted = &self.by_resource[&resource];
            let (short, with_enough) = sorted.nodes.split_at(sorted.nodes.partition_point(|&(free, _)| free < wanted));
            if let Some(&first) = sorted.first_by_name[..short.len()].last() {
                let refusal = prepared.shortage(cluster, cluster.nodes.at(first), resource);
                causes.0.push(Cause { first_node: first, nodes: short.len(), refusal });
            }
            if fewest_with_enough.is_none_or(|fewest| with_enough.len() < fewest.len()) {
                fewest_with_enough = Some(with_enough);
            }
        }
        let nodes = fewest_with_enough.unwrap_or_default().iter().map(|&(_, node)| node);
        nodes.filter(|&node| cluster.nodes.at(node).has_room(&prepared.need)).collect()
    }
}

fn reads_the_same(a: &Refusal, b: &Refusal) -> bool {
    match (a, b) {
        (Refusal::Insufficient { resource: a, .. }, Refusal::Insufficient { resource: b, .. }) => a == b,
        (Refusal::Devices(a), Refusal::Devices(b)) => a.summary() == b.summary(),
        (Refusal::Headroom(_) | Refusal::DriverMissing(_) | Refusal::Other { .. }, _) => a == b,
        _ => std::mem::discriminant(a) == std::mem::discriminant(b),
    }
}
