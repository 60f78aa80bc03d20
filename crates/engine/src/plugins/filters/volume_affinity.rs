//! A pod runs only where the node affinity of its bound volumes allows.

use super::{Filter, Relief, storage_version};
use crate::model::NodeSelector;
use crate::plugins::{Counters, NodeContext, PodContext};
use crate::report::Refusal;

pub struct VolumeAffinity {
    selectors: Vec<NodeSelector>,
}

impl Filter for VolumeAffinity {
    fn prepare(pod: PodContext, _: &mut Counters) -> Option<Self> {
        let volumes = pod.constraint_set().pvcs.iter().filter_map(|pvc| pod.cluster.storage.volume_of(pvc));
        let selectors: Vec<NodeSelector> = volumes.filter_map(|volume| volume.affinity.clone()).collect();
        (pod.cluster.policy.filters.volume_binding && !selectors.is_empty()).then_some(Self { selectors })
    }

    fn cache_key(pod: PodContext) -> u64 {
        storage_version(pod)
    }

    fn check(&self, node: NodeContext) -> Result<(), Refusal> {
        let node = &node.entry().spec;
        let reaches_all = self.selectors.iter().all(|selector| selector.matches(&node.name, &node.labels));
        if reaches_all { Ok(()) } else { Err(Refusal::VolumeAffinity) }
    }

    fn relief(&self, _: NodeContext) -> Relief<'_> {
        Relief::Nothing
    }
}
