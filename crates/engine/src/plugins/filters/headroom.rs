//! `resource-strategy-fit`'s `proportional`: CPU and memory are kept idle beside idle GPUs, for the pods that will use those.

use super::{Filter, Relief, Shortfall};
use crate::amounts::{Amounts, Resource};
use crate::cluster::NodeEntry;
use crate::plugins::{Counters, NodeContext, PodContext};
use crate::report::Refusal;

pub struct Headroom {
    need: Amounts,
    rules: Vec<Rule>,
}

/// For each idle unit of `scarce`, this much of `kept` must stay free.
struct Rule {
    scarce: Resource,
    kept: Resource,
    per_unit: f64,
}

impl Headroom {
    /// Each rule that the pod would break, with how much more would have to be free.
    fn broken_rules(&self, node: &NodeEntry) -> impl Iterator<Item = (&Rule, f64)> {
        self.rules.iter().filter_map(move |rule| {
            let idle = node.free(rule.scarce) as f64;
            let left = node.free(rule.kept) as f64 - self.need.get(rule.kept) as f64;
            let lacking = idle * rule.per_unit - left;
            (idle > 0.0 && lacking > 0.0).then_some((rule, lacking))
        })
    }
}

impl Filter for Headroom {
    fn prepare(pod: PodContext, _: &mut Counters) -> Option<Self> {
        let mut rules = Vec::new();
        for setting in &pod.cluster.policy.filters.headroom {
            let Some(scarce) = pod.cluster.resources.find(&setting.resource) else { continue };
            if pod.need().get(scarce) > 0 {
                return None;
            }
            rules.push(Rule { scarce, kept: Resource::CPU, per_unit: setting.millicores });
            rules.push(Rule { scarce, kept: Resource::MEMORY, per_unit: setting.bytes });
        }
        (!rules.is_empty()).then(|| Self { need: pod.need().clone(), rules })
    }

    fn cache_key(_: PodContext) -> u64 {
        0
    }

    fn check(&self, node: NodeContext) -> Result<(), Refusal> {
        match self.broken_rules(node.entry()).next() {
            Some((rule, _)) => Err(Refusal::Headroom(node.cluster.resources.name(rule.scarce).clone())),
            None => Ok(()),
        }
    }

    /// A victim that leaves a GPU idle raises what must be kept, so this does not add up.
    fn relief<'a>(&'a self, node: NodeContext<'a>) -> Relief<'a> {
        let shortfalls = self.broken_rules(node.entry()).map(|(rule, lacking)| {
            Shortfall::on_node(node, lacking.ceil() as i64, move |victim| {
                node.cluster.shapes[victim.shape].need.get(rule.kept)
            })
        });
        Relief::Recheck(shortfalls.collect())
    }
}
