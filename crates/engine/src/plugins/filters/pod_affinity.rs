//! Required pod affinity: the pod runs only in a domain that has a partner, a pod that matches all of its terms.
//!
//! A terminating pod is no partner, since it may well be the victim of an eviction.

use super::{Filter, Relief};
use crate::cluster::Counted;
use crate::plugins::counters::CounterId;
use crate::plugins::{Counter, Counters, NodeContext, PodContext};
use crate::report::Refusal;

pub struct PodAffinity {
    terms: Vec<Term>,
    /// It matches its own terms, so it may go anywhere while there is no partner at all.
    may_be_first: bool,
}

struct Term {
    partners: CounterId,
    /// Those of the partners that are only nominated.
    nominated: CounterId,
}

impl PodAffinity {
    fn has_no_partner(&self, counters: &Counters) -> bool {
        self.terms.iter().all(|term| counters[term.partners].occupied().len() == 0)
    }

    fn has_no_bound_partner(&self, counters: &Counters) -> bool {
        self.terms.iter().all(|term| {
            let partners = &counters[term.partners];
            partners.occupied().all(|node| partners.on_node(node) == counters[term.nominated].on_node(node))
        })
    }
}

impl Filter for PodAffinity {
    fn prepare(pod: PodContext, counters: &mut Counters) -> Option<Self> {
        let cluster = pod.cluster;
        let selector = pod.constraint_set().affinity.filter(|_| cluster.policy.filters.pod_affinity)?;
        let terms = pod.constraints().affinity.iter().map(|term| Term {
            partners: counters.add(cluster, Counter::new(cluster, Counted::Living(selector), &term.topology)),
            nominated: counters.add(cluster, Counter::new(cluster, Counted::Nominated(selector), &term.topology)),
        });
        Some(Self { terms: terms.collect(), may_be_first: cluster.selectors_of(pod.id).contains(&selector) })
    }

    fn cache_key(_: PodContext) -> u64 {
        0
    }

    /// A nominated pod may never start, so the node must pass both with the nominated partners and without them.
    fn check(&self, node: NodeContext) -> Result<(), Refusal> {
        for term in &self.terms {
            let partners = node.counters[term.partners].in_domain(node.index).ok_or(Refusal::PodAffinity)?;
            let nominated = node.counters[term.nominated].in_domain(node.index).unwrap_or(0);
            let passes = if partners == 0 {
                self.may_be_first && self.has_no_partner(node.counters)
            } else {
                partners > nominated || (self.may_be_first && self.has_no_bound_partner(node.counters))
            };
            if !passes {
                return Err(Refusal::PodAffinity);
            }
        }
        Ok(())
    }

    fn relief(&self, _: NodeContext) -> Relief<'_> {
        Relief::Nothing
    }
}
