//! A filter and a score to copy. They exist only in tests, which hold the index and eviction to them.

use super::filters::Filter;
use super::scores::{LoadScore, Score};
use super::{Counters, NodeContext, PodContext, Relief, Shortfall};
use crate::cluster::{Cluster, NodeEntry, Resident};
use crate::model::{Constraints, Name};
use crate::report::Refusal;

/// The pods that run this image get both plugins.
pub const LICENSED_IMAGE: Name = Name::new_static("licensed:1");
pub const LICENCES_PER_NODE: i64 = 2;

fn is_licensed(constraints: &Constraints) -> bool {
    constraints.images.contains(&LICENSED_IMAGE)
}

fn licences_of(cluster: &Cluster, pod: &Resident) -> i64 {
    is_licensed(&cluster.shapes.constraint_set(pod.shape).constraints).into()
}

/// How many licensed pods must leave a node for one more to run there.
fn excess(node: NodeContext) -> i64 {
    let in_use: i64 = node.entry().residents.iter().map(|pod| licences_of(node.cluster, pod)).sum();
    in_use + 1 - LICENCES_PER_NODE
}

/// Each node has licences for two pods.
pub struct Licences;

impl Filter for Licences {
    fn prepare(pod: PodContext, _: &mut Counters) -> Option<Self> {
        is_licensed(pod.constraints()).then_some(Self)
    }

    /// It reads only the pod's constraints and the node's own pods.
    fn cache_key(_: PodContext) -> u64 {
        0
    }

    fn check(&self, node: NodeContext) -> Result<(), Refusal> {
        if excess(node) > 0 {
            return Err(Refusal::Other { message: "node(s) had no free licence", is_permanent: false });
        }
        Ok(())
    }

    fn relief<'a>(&'a self, node: NodeContext<'a>) -> Relief<'a> {
        Relief::AddsUp(vec![Shortfall::on_node(node, excess(node), move |victim| licences_of(node.cluster, victim))])
    }
}

/// 100 points for an empty node, and 20 fewer for each pod on it.
pub struct FewestPods;

impl LoadScore for FewestPods {
    fn prepare(pod: PodContext) -> Option<Self> {
        is_licensed(pod.constraints()).then_some(Self)
    }

    fn score(&self, _: &Cluster, node: &NodeEntry) -> Score {
        Score::weighted((100 - 20 * node.residents.len() as i64).max(0), 1)
    }

    fn max(&self) -> Score {
        Score::weighted(100, 1)
    }
}
