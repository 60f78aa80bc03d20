//! `podaffinity`: what the pod prefers of the pods in a node's domains, and what they prefer of it.

use super::RelativeScore;
use super::relative::{Contenders, Extremes};
use crate::plugins::counters::CounterId;
use crate::plugins::{Counter, Counters, PodContext};

pub struct PodAffinity {
    weight: i32,
    /// Each with its weight, which is negative for anti-affinity.
    terms: Vec<(CounterId, i32)>,
}

impl RelativeScore for PodAffinity {
    fn prepare(pod: PodContext, counters: &mut Counters) -> Option<Self> {
        let cluster = pod.cluster;
        let weight = cluster.policy.scores.node_order.pod_affinity;
        if weight == 0 {
            return None;
        }
        let mut terms = Vec::new();
        for (term, counted) in pod.own_terms().chain(pod.others_terms()) {
            let term = &cluster.selector_index.terms[term];
            if let Some(weight) = term.weight {
                terms.push((counters.add(cluster, Counter::new(cluster, counted, &term.topology)), weight));
            }
        }
        (!terms.is_empty()).then_some(Self { weight, terms })
    }

    fn score(&self, counters: &Counters, nodes: Contenders) {
        let raw = |node, _| {
            let pods = |counter: CounterId| i64::from(counters[counter].in_domain(node).unwrap_or(0));
            Some(self.terms.iter().map(|&(counter, weight)| i64::from(weight) * pods(counter)).sum())
        };
        let points = |raw: i64, Extremes { min, max }| {
            if max == min { 0 } else { (100.0 * ((raw - min) as f64 / (max - min) as f64)) as i64 }
        };
        nodes.normalise(self.weight, raw, points);
    }
}
