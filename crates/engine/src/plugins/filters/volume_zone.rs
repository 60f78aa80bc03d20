//! A volume's zone and region labels tie its pod to that place.

use super::{Filter, Relief, storage_version};
use crate::model::{Labels, ZONE_LABEL};
use crate::plugins::{Counters, NodeContext, PodContext};
use crate::report::Refusal;

const REGION_LABEL: &str = "topology.kubernetes.io/region";

/// Each label that names a place, with the label that replaced it.
const PLACE_LABELS: [(&str, &str); 4] = [
    (ZONE_LABEL, ZONE_LABEL),
    (REGION_LABEL, REGION_LABEL),
    ("failure-domain.beta.kubernetes.io/zone", ZONE_LABEL),
    ("failure-domain.beta.kubernetes.io/region", REGION_LABEL),
];

pub struct VolumeZone {
    /// Of each bound volume that names a place.
    volumes: Vec<Labels>,
}

fn names_a_place(labels: &Labels) -> bool {
    PLACE_LABELS.iter().any(|(label, _)| labels.get(label).is_some())
}

fn is_in_place(volume: &Labels, node: &Labels) -> bool {
    PLACE_LABELS.iter().all(|(label, successor)| {
        let Some(places) = volume.get(label) else { return true };
        let here = node.get(label).or_else(|| node.get(successor));
        here.is_some_and(|here| places.split("__").any(|place| place == here))
    })
}

impl Filter for VolumeZone {
    fn prepare(pod: PodContext, _: &mut Counters) -> Option<Self> {
        let bound = pod.constraint_set().pvcs.iter().filter_map(|pvc| pod.cluster.storage.volume_of(pvc));
        let volumes: Vec<Labels> = bound.map(|volume| volume.labels.clone()).filter(names_a_place).collect();
        (pod.cluster.policy.filters.volume_zone && !volumes.is_empty()).then_some(Self { volumes })
    }

    fn cache_key(pod: PodContext) -> u64 {
        storage_version(pod)
    }

    /// A node that names no place is in a cluster without zones, and passes.
    fn check(&self, node: NodeContext) -> Result<(), Refusal> {
        let labels = &node.entry().spec.labels;
        if names_a_place(labels) && !self.volumes.iter().all(|volume| is_in_place(volume, labels)) {
            return Err(Refusal::VolumeZone);
        }
        Ok(())
    }

    fn relief(&self, _: NodeContext) -> Relief<'_> {
        Relief::Nothing
    }
}
