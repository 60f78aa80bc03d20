//! The pods of a StatefulSet differ only in the names of their PVCs. While nobody uses those, every volume filter
//! says the same of each such pod, so the index can serve them all from one shortlist.

use super::hash;
use crate::cluster::{Cluster, MAX_INTERCHANGEABLE_PVCS, PvcState};
use crate::model::{Key, Pod};
use crate::plugins::PodContext;

/// Equal for pods whose PVCs could be swapped without changing any verdict. `None` if the pod has none, or if which
/// ones it has matters.
#[inline]
pub fn interchangeable_pvcs(pod: PodContext) -> Option<u64> {
    let pvcs = &pod.constraint_set().pvcs;
    if pvcs.is_empty() || pvcs.len() > MAX_INTERCHANGEABLE_PVCS {
        return None;
    }
    let mut combined = pod.cluster.storage.version_for_unused_pvcs;
    for key in pvcs {
        combined = hash((combined, describe(pod.cluster, &pod.cluster.pods[pod.id].spec, key)?));
    }
    Some(combined)
}

/// The cache key of a filter that reads a pod's PVCs.
#[inline]
pub(super) fn storage_version(pod: PodContext) -> u64 {
    let constraints = pod.constraints();
    if constraints.pvcs.is_empty() {
        return 0;
    }
    interchangeable_pvcs(pod).unwrap_or_else(|| {
        // A pod that replaces another of its name has the same constraints, but does not own its ephemeral PVCs.
        let owner = (!constraints.ephemeral_pvcs.is_empty()).then_some(&pod.cluster.pods[pod.id].spec.uid);
        hash((pod.cluster.storage.version, owner))
    })
}

/// A hash of all that the filters read of a PVC that is sound and unused.
fn describe(cluster: &Cluster, pod: &Pod, key: &Key) -> Option<u64> {
    let storage = &cluster.storage;
    let pvc = storage.pvcs.get(key)?;
    let is_another_pods = pod.constraints.ephemeral_pvcs.contains(key) && !pvc.is_owned_by(pod);
    if pvc.fault.is_some() || is_another_pods || !storage.nodes_of_users(key).is_empty() {
        return None;
    }
    match storage.state(key, pvc) {
        PvcState::Unbound if storage.volumes_promised_to(key).is_empty() => {
            Some(hash((&pvc.class, &pvc.attributes_class, pvc.bytes, pvc.modes, pvc.block, &pvc.selector)))
        }
        // Against a limit on attachments, it matters whether this very disk is on a node already.
        PvcState::Bound(volume) if storage.node_drivers.is_empty() => {
            let volume = storage.volumes.get(volume)?;
            Some(hash((&volume.affinity, &volume.labels, &volume.driver)))
        }
        PvcState::Unbound | PvcState::Bound(_) | PvcState::Provisioning(_) => None,
    }
}
