//! A hard topology: all the pods of a group or sub-group are in one domain, which the first of them fixes.
//!
//! The placer chooses the domain. As a filter, the limit holds however else a pod comes to a node.

use super::{NodeFilter, NodeQuery};
use crate::cluster::{Cluster, DomainLimit, NodeSet};
use crate::model::Node;
use crate::report::Refusal;

pub struct DomainLimits;

impl NodeFilter for DomainLimits {
    fn check(&self, cluster: &Cluster, query: &NodeQuery, node: &Node) -> Result<(), Refusal> {
        let index = || cluster.nodes.table().find(cluster.nodes.find(&node.name)?);
        let broken = query.domain_limits.iter().find(|limit| !index().is_some_and(|index| limit.allows(index)));
        broken.map_or(Ok(()), |limit| Err(refusal(limit)))
    }

    fn keep_passing(&self, _: &Cluster, query: &NodeQuery, nodes: &mut NodeSet) {
        for limit in &query.domain_limits {
            limit.keep_allowed(nodes);
        }
    }
}

fn refusal(DomainLimit { closeness, fixed }: &DomainLimit) -> Refusal {
    let tier = closeness.request.required.as_ref().map(ToString::to_string).unwrap_or_default().into();
    match fixed.as_deref() {
        None => Refusal::InNoDomain(tier),
        Some([]) => Refusal::DomainsSplit(tier),
        Some(&[(fabric, domain), ..]) => Refusal::OutsideDomain(closeness.fabrics[fabric].tree[domain].name.clone()),
    }
}
