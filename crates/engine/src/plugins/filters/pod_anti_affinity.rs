//! Required pod anti-affinity, which holds in both directions.

use super::{Filter, Relief};
use crate::arena::TermId;
use crate::cluster::Counted;
use crate::plugins::counters::CounterId;
use crate::plugins::{Counter, Counters, NodeContext, PodContext};
use crate::report::Refusal;

/// The pod's own terms keep it away from the pods that they match.
pub type OwnAntiAffinity = AntiAffinity<true>;

/// The terms of other pods that match it keep it away from those pods.
pub type OthersAntiAffinity = AntiAffinity<false>;

pub struct AntiAffinity<const OWN: bool> {
    counters: Vec<CounterId>,
}

impl<const OWN: bool> AntiAffinity<OWN> {
    /// Each counter that has pods in the node's domain, with their number.
    fn conflicts<'a>(&self, node: NodeContext<'a>) -> impl Iterator<Item = (&'a Counter, i32)> {
        let counters = self.counters.iter().map(|&counter| &node.counters[counter]);
        counters.filter_map(move |counter| Some((counter, counter.in_domain(node.index).filter(|&pods| pods > 0)?)))
    }
}

impl<const OWN: bool> Filter for AntiAffinity<OWN> {
    fn prepare(pod: PodContext, all_counters: &mut Counters) -> Option<Self> {
        let cluster = pod.cluster;
        // Where each job keeps all others off its rack, a pod is matched by a term of every job. So terms share counters.
        let mut by_key: Vec<Counter> = Vec::new();
        let mut add = |term: TermId, counted: Counted| {
            let term = &cluster.selector_index.terms[term];
            if term.weight.is_some() || !cluster.policy.filters.pod_affinity {
                return;
            }
            match by_key.iter_mut().find(|counter| counter.topology.key == term.topology) {
                Some(counter) => counter.add(counted),
                None => by_key.push(Counter::new(cluster, counted, &term.topology)),
            }
        };
        if OWN {
            for (term, counted) in pod.own_terms() {
                add(term, counted);
            }
        } else {
            for (term, counted) in pod.others_terms() {
                add(term, counted);
            }
        }
        let mut counters = Vec::new();
        for mut counter in by_key {
            counter.repels = true;
            counters.push(all_counters.add(cluster, counter));
        }
        (!counters.is_empty()).then_some(Self { counters })
    }

    fn cache_key(_: PodContext) -> u64 {
        0
    }

    fn check(&self, node: NodeContext) -> Result<(), Refusal> {
        match self.conflicts(node).next() {
            None => Ok(()),
            Some(_) if OWN => Err(Refusal::PodAntiAffinity),
            Some(_) => Err(Refusal::OthersAntiAffinity),
        }
    }

    fn relief<'a>(&'a self, node: NodeContext<'a>) -> Relief<'a> {
        Relief::AddsUp(self.conflicts(node).map(|(counter, pods)| counter.shortfall(node, pods.into())).collect())
    }
}
