//! Topology spread constraints that say `DoNotSchedule`.

use super::{Filter, Relief};
use crate::plugins::counters::CounterId;
use crate::plugins::{Counter, Counters, NodeContext, PodContext};
use crate::report::Refusal;

pub struct TopologySpread {
    constraints: Vec<Constraint>,
}

struct Constraint {
    counter: CounterId,
    /// A domain may hold this many more pods than the emptiest, before this one is added.
    slack: i64,
    min_domains: u32,
}

impl Constraint {
    /// How many pods must leave the node's domain, or `None` if it lacks the key.
    fn excess(&self, node: NodeContext) -> Option<i64> {
        let counter = &node.counters[self.counter];
        let skew = counter.in_domain(node.index)? - counter.lowest(self.min_domains);
        Some(i64::from(skew) - self.slack)
    }
}

impl Filter for TopologySpread {
    fn prepare(pod: PodContext, counters: &mut Counters) -> Option<Self> {
        if !pod.cluster.policy.filters.spread {
            return None;
        }
        let labels = &pod.cluster.pods[pod.id].spec.labels;
        let mut constraints = Vec::new();
        for (spread, selector) in pod.constraint_set().spread.iter().filter(|(spread, _)| spread.hard) {
            let counts_itself = spread.selector.as_ref().is_some_and(|selector| selector.matches(labels));
            constraints.push(Constraint {
                counter: counters.add(pod.cluster, Counter::for_spread(pod, spread, *selector).tracking_lowest()),
                slack: i64::from(spread.max_skew) - i64::from(counts_itself),
                min_domains: spread.min_domains,
            });
        }
        (!constraints.is_empty()).then_some(Self { constraints })
    }

    fn cache_key(_: PodContext) -> u64 {
        0
    }

    fn check(&self, node: NodeContext) -> Result<(), Refusal> {
        for constraint in &self.constraints {
            let key = || node.counters[constraint.counter].topology.key.clone();
            match constraint.excess(node) {
                None => return Err(Refusal::SpreadLabel(key())),
                Some(1..) => return Err(Refusal::Spread(key())),
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// A victim in another domain can lower the emptiest count, so this does not add up.
    fn relief<'a>(&'a self, node: NodeContext<'a>) -> Relief<'a> {
        let mut shortfalls = Vec::new();
        for constraint in &self.constraints {
            match constraint.excess(node) {
                None => return Relief::Nothing,
                Some(excess @ 1..) => shortfalls.push(node.counters[constraint.counter].shortfall(node, excess)),
                Some(_) => {}
            }
        }
        Relief::Recheck(shortfalls)
    }
}
