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

    /// Its present user can go from any node. kube-scheduler looks only on the one that it tries.
    fn relief<'a>(&'a self, node: NodeContext<'a>) -> Relief<'a> {
        let storage = &node.cluster.storage;
        let shortfalls = self.pvcs.iter().filter(|pvc| storage.is_taken(pvc)).map(|pvc| {
            let nodes = storage.nodes_of_users(pvc);
            Shortfall {
                amount: nodes.len() as i64,
                other_nodes: nodes.iter().copied().filter(|&other| other != node.id()).collect(),
                freed_by: Box::new(move |victim, _| {
                    node.cluster.shapes.constraint_set(victim.shape).pvcs.contains(pvc).into()
                }),
            }
        });
        Relief::AddsUp(shortfalls.collect())
    }
}
