//! A CSI driver can attach only so many volumes to a node.

use foldhash::HashSet;

use super::{Filter, Relief, Shortfall, storage_version};
use crate::model::{Key, Name};
use crate::plugins::{Counters, NodeContext, PodContext};
use crate::report::Refusal;

pub struct AttachLimits {
    pvcs: Vec<Key>,
}

impl AttachLimits {
    /// Each driver that would have too many volumes on the node, and by how many.
    fn excesses<'a>(&self, node: NodeContext<'a>) -> Vec<(&'a Name, i64)> {
        let storage = &node.cluster.storage;
        let Some(limits) = storage.attach_limits.get(&node.entry().spec.name) else { return Vec::new() };
        let residents = node.entry().residents.iter();
        let attached: HashSet<&Key> =
            residents.flat_map(|resident| &node.cluster.shapes.constraint_set(resident.shape).pvcs).collect();
        let mut excesses = Vec::new();
        for (driver, limit) in limits {
            let has_driver = |pvc: &&Key| storage.driver(pvc) == Some(driver);
            let new = self.pvcs.iter().filter(has_driver).filter(|pvc| !attached.contains(pvc)).count();
            let old = attached.iter().copied().filter(has_driver).count();
            let excess = (old + new) as i64 - i64::from(*limit);
            if new > 0 && excess > 0 {
                excesses.push((driver, excess));
            }
        }
        excesses
    }
}

impl Filter for AttachLimits {
    fn prepare(pod: PodContext, _: &mut Counters) -> Option<Self> {
        let pvcs = &pod.constraint_set().pvcs;
        let has_limits = pod.cluster.policy.filters.volume_limits && !pod.cluster.storage.attach_limits.is_empty();
        (has_limits && !pvcs.is_empty()).then(|| Self { pvcs: pvcs.clone() })
    }

    fn cache_key(pod: PodContext) -> u64 {
        storage_version(pod)
    }

    fn check(&self, node: NodeContext) -> Result<(), Refusal> {
        if self.excesses(node).is_empty() { Ok(()) } else { Err(Refusal::AttachLimit) }
    }

    /// A volume that several pods share is detached only when all of them have gone.
    fn relief<'a>(&'a self, node: NodeContext<'a>) -> Relief<'a> {
        let shortfalls = self.excesses(node).into_iter().map(|(driver, excess)| {
            Shortfall::on_node(node, excess, move |victim| {
                let pvcs = &node.cluster.shapes.constraint_set(victim.shape).pvcs;
                pvcs.iter().filter(|pvc| node.cluster.storage.driver(pvc) == Some(driver)).count() as i64
            })
        });
        Relief::Recheck(shortfalls.collect())
    }
}
