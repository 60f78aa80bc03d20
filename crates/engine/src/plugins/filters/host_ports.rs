//! No two pods on a node use one host port.

use super::{Filter, Relief, Shortfall};
use crate::model::HostPort;
use crate::plugins::{Counters, NodeContext, PodContext};
use crate::report::Refusal;

pub struct HostPorts {
    wanted: Vec<HostPort>,
}

impl HostPorts {
    fn count_clashes(&self, used: &[HostPort]) -> i64 {
        used.iter().filter(|used| self.wanted.iter().any(|port| port.clashes_with(used))).count() as i64
    }
}

impl Filter for HostPorts {
    fn prepare(pod: PodContext, _: &mut Counters) -> Option<Self> {
        let wanted = &pod.constraints().ports;
        (pod.cluster.policy.filters.ports && !wanted.is_empty()).then(|| Self { wanted: wanted.clone() })
    }

    fn cache_key(_: PodContext) -> u64 {
        0
    }

    fn check(&self, node: NodeContext) -> Result<(), Refusal> {
        let is_in_use = |port: &&HostPort| node.entry().ports.iter().any(|used| used.clashes_with(port));
        self.wanted.iter().find(is_in_use).map_or(Ok(()), |port| Err(Refusal::Port(port.port)))
    }

    fn relief<'a>(&'a self, node: NodeContext<'a>) -> Relief<'a> {
        let clashes = self.count_clashes(&node.entry().ports);
        Relief::AddsUp(vec![Shortfall::on_node(node, clashes, move |victim| {
            self.count_clashes(&node.cluster.shapes.constraint_set(victim.shape).constraints.ports)
        })])
    }
}
