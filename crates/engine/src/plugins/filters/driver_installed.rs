//! A CSI driver with `preventPodSchedulingIfMissing` keeps its volumes' pods off the nodes that it is not on.

use super::{Filter, Relief, storage_version};
use crate::model::Name;
use crate::plugins::{Counters, NodeContext, PodContext};
use crate::report::Refusal;

pub struct DriverInstalled {
    drivers: Vec<Name>,
}

impl Filter for DriverInstalled {
    fn prepare(pod: PodContext, _: &mut Counters) -> Option<Self> {
        let storage = &pod.cluster.storage;
        let drivers = pod.constraint_set().pvcs.iter().filter_map(|pvc| storage.driver(pvc));
        let insists = |driver: &&Name| storage.drivers.get(*driver).is_some_and(|driver| driver.must_be_installed);
        let drivers: Vec<Name> = drivers.filter(insists).cloned().collect();
        (pod.cluster.policy.filters.volume_limits && !drivers.is_empty()).then_some(Self { drivers })
    }

    fn cache_key(pod: PodContext) -> u64 {
        storage_version(pod)
    }

    fn check(&self, node: NodeContext) -> Result<(), Refusal> {
        let installed = node.cluster.storage.node_drivers.get(&node.entry().spec.name);
        let is_missing = |driver: &&Name| !installed.into_iter().flatten().any(|(each, _)| each == *driver);
        self.drivers.iter().find(is_missing).map_or(Ok(()), |driver| Err(Refusal::DriverMissing(driver.clone())))
    }

    fn relief(&self, _: NodeContext) -> Relief<'_> {
        Relief::Nothing
    }
}
