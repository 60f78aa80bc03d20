//! A `ReadWriteOncePod` PVC has one user at a time.

use super::{Filter, Relief, Shortfall, storage_version};
use crate::model::Key;
use crate::plugins::{Counters, NodeContext, PodContext};
use crate::report::Refusal;

pub struct ReadWriteOncePod {
    pvcs: Vec<Key>,
}

impl Filter for ReadWriteOncePod {
    fn prepare(pod: PodContext, _: &mut Counters) -> Option<Self> {
        let taken = pod.constraint_set().pvcs.iter().filter(|pvc| pod.cluster.storage.is_taken(pvc));
        let pvcs: Vec<Key> = taken.cloned().collect();
        (!pvcs.is_empty()).then_some(Self { pvcs })
    }

    fn cache_key(pod: PodContext) -> u64 {
        storage_version(pod)
    }

    fn check(&self, node: NodeContext) -> Result<(), Refusal> {
        if self.pvcs.iter().any(|pvc| node.cluster.storage.is_taken(pvc)) { Err(Refusal::ClaimInUse) } else { Ok(()) }
    }

    /// As in kube-scheduler, the pod can take over only on the node of the present user.
    fn relief<'a>(&'a self, node: NodeContext<'a>) -> Relief<'a> {
        let taken = self.pvcs.iter().filter(|pvc| node.cluster.storage.is_taken(pvc));
        let shortfalls = taken.map(|pvc| {
            Shortfall::on_node(node, 1, move |victim| {
                node.cluster.shapes.constraint_set(victim.shape).pvcs.contains(pvc).into()
            })
        });
        Relief::AddsUp(shortfalls.collect())
    }
}
