//! Volcano's `tdm` borrows some nodes for a part of each day. Berth would not leave them in time, so it keeps off them.

use super::{NodeFilter, NodeQuery, keep_passing_one_by_one};
use crate::cluster::{Cluster, NodeSet};
use crate::model::{Node, REVOCABLE_ZONE_LABEL};
use crate::report::Refusal;

pub struct Tdm;

impl NodeFilter for Tdm {
    fn check(&self, cluster: &Cluster, _: &NodeQuery, node: &Node) -> Result<(), Refusal> {
        let is_lent = || node.labels.get(REVOCABLE_ZONE_LABEL).is_some_and(|zone| !zone.is_empty());
        if cluster.policy.filters.avoids_lent_nodes && is_lent() {
            return Err(Refusal::Other {
                message: "node(s) had the label volcano.sh/revocable-zone",
                is_permanent: true,
            });
        }
        Ok(())
    }

    fn keep_passing(&self, cluster: &Cluster, query: &NodeQuery, nodes: &mut NodeSet) {
        if cluster.policy.filters.avoids_lent_nodes {
            keep_passing_one_by_one(self, cluster, query, nodes);
        }
    }
}
