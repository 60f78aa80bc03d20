//! `podtopologyspread`: constraints that say `ScheduleAnyway`, and Kubernetes' default ones.

use smallvec::SmallVec;

use super::relative::{Contenders, Extremes};
use super::{Contender, RelativeScore};
use crate::cluster::NodeIndex;
use crate::plugins::counters::CounterId;
use crate::plugins::{Counter, Counters, PodContext};

pub struct TopologySpread {
    weight: i32,
    /// Each with its `maxSkew`.
    constraints: Vec<(CounterId, u32)>,
    /// A node that lacks one of the keys is left out, unless the constraints are the default ones.
    needs_all_keys: bool,
}

impl RelativeScore for TopologySpread {
    fn prepare(pod: PodContext, counters: &mut Counters) -> Option<Self> {
        let weight = pod.cluster.policy.scores.node_order.topology_spread;
        if weight == 0 {
            return None;
        }
        let mut constraints = Vec::new();
        for (spread, selector) in pod.constraint_set().spread.iter().filter(|(spread, _)| !spread.hard) {
            let mut counter = Counter::for_spread(pod, spread, *selector);
            // For this score, kube-scheduler counts each host alone even if two share a name.
            counter.is_per_node |= counter.topology.is_hostname();
            counter.needs_feasible_count = counter.is_per_node;
            // The score counts the feasible domains, so the index must keep them apart.
            counter.is_sparse = counter.is_per_node;
            constraints.push((counters.add(pod.cluster, counter), spread.max_skew));
        }
        let needs_all_keys = !pod.constraint_set().default_spread;
        (!constraints.is_empty()).then_some(Self { weight, constraints, needs_all_keys })
    }

    fn score(&self, counters: &Counters, nodes: Contenders) {
        let takes_part = |node: NodeIndex| {
            let has_key = |&(counter, _): &(CounterId, u32)| counters[counter].topology.domain(node).is_some();
            !self.needs_all_keys || self.constraints.iter().all(has_key)
        };
        let mut points_per_pod: SmallVec<[f64; 2]> = SmallVec::new();
        for &(counter, _) in &self.constraints {
            let domains = count_domains(&counters[counter], nodes.all.iter().filter(|node| takes_part(node.index)));
            points_per_pod.push((domains as f64 + 2.0).ln());
        }
        let raw = |node: NodeIndex, _| {
            let mut sum = 0.0;
            for (&(counter, max_skew), per_pod) in self.constraints.iter().zip(&points_per_pod) {
                if let Some(pods) = counters[counter].in_domain(node) {
                    sum += f64::from(pods) * per_pod + (f64::from(max_skew) - 1.0);
                }
            }
            takes_part(node).then(|| sum.round().max(0.0) as i64)
        };
        let points = |raw: i64, Extremes { min, max }| if max == 0 { 100 } else { 100 * (max + min - raw) / max };
        nodes.normalise(self.weight, raw, points);
    }
}

/// How many domains the nodes span. Those without the key count as one more, but for the hostname each is its own.
fn count_domains<'a>(counter: &Counter, nodes: impl Iterator<Item = &'a Contender>) -> usize {
    let mut alone = 0;
    let mut shared: SmallVec<[_; 8]> = SmallVec::new();
    for node in nodes {
        let domain = counter.topology.domain(node.index);
        if counter.is_per_node && (domain.is_some() || counter.topology.is_hostname()) {
            alone += node.nodes;
        } else {
            shared.push(domain);
        }
    }
    shared.sort_unstable();
    shared.dedup();
    alone + shared.len()
}
