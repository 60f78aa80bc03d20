//! Objects cut down to what Berth reads, which makes them safe to share.

use std::cell::RefCell;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Decoder, Reader};
use crate::names::VGPU_REGISTER;
use crate::volcano::{HyperNodeSpec, PodGroupSpec, PodGroupStatus, QueueSpec, QueueStatus};
use crate::{Diagnostic, Kind, wire};

/// The newest `berth.formatVersion` that can be read, and the one that is written.
pub const SNAPSHOT_VERSION: u32 = 1;

/// A cluster's object with only the fields that Berth reads, and with its `apiVersion` and `kind`.
pub fn snapshot_item(kind: Kind, json: &[u8]) -> Result<Value, Diagnostic> {
    let json = str::from_utf8(json).map_err(|error| Diagnostic::new(error.to_string()))?;
    let findings = &RefCell::default();
    let reader = Reader { decoder: &mut Decoder::default(), kind, json, findings, identity: wire::Metadata::default() };
    let mut item = match kind {
        Kind::Pod => reader.rewrite(trim_pod),
        Kind::Node => reader.rewrite(trim_node),
        Kind::DaemonSet => reader.keep::<wire::Workload>(),
        Kind::Deployment | Kind::ReplicaSet | Kind::StatefulSet | Kind::BatchJob => {
            reader.rewrite(|workload: &mut wire::Workload| {
                workload.spec.template = None;
                workload.spec.volume_claim_templates.clear();
            })
        }
        Kind::HyperNode => reader.keep::<wire::Document<HyperNodeSpec, wire::Nothing>>(),
        Kind::KueueTopology | Kind::KaiTopology => reader.keep::<wire::TopologyLevels>(),
        Kind::ConfigMap => reader.keep::<wire::ConfigMap>(),
        Kind::Namespace | Kind::VolcanoJob => reader.keep::<wire::PartialObjectMetadata>(),
        Kind::PriorityClass => reader.keep::<wire::PriorityClass>(),
        Kind::RuntimeClass => reader.keep::<wire::RuntimeClass>(),
        Kind::LimitRange => reader.keep::<wire::LimitRange>(),
        Kind::ResourceQuota => reader.keep::<wire::Quota>(),
        Kind::PodDisruptionBudget => reader.keep::<wire::Budget>(),
        Kind::Service => reader.keep::<wire::Service>(),
        Kind::StorageClass => reader.keep::<wire::StorageClass>(),
        Kind::CsiDriver => reader.keep::<wire::CsiDriver>(),
        Kind::CsiNode => reader.keep::<wire::CsiNode>(),
        Kind::VolumeAttachment => reader.keep::<wire::Attachment>(),
        Kind::CsiStorageCapacity => reader.keep::<wire::StorageCapacity>(),
        Kind::PersistentVolume => reader.keep::<wire::Volume>(),
        Kind::PersistentVolumeClaim => reader.keep::<wire::Pvc>(),
        Kind::DeviceClass => reader.rewrite(|class: &mut wire::DeviceClass| class.spec.config.clear()),
        Kind::DeviceTaintRule => reader.keep::<wire::DeviceTaintRule>(),
        Kind::ResourceSlice => reader.keep::<wire::ResourceSlice>(),
        Kind::ResourceClaim => reader.rewrite(|claim: &mut wire::ResourceClaim| claim.spec.devices.config.clear()),
        Kind::ResourceClaimTemplate => {
            reader.rewrite(|template: &mut wire::ResourceClaimTemplate| template.spec.spec.devices.config.clear())
        }
        Kind::Queue => reader.keep::<wire::Document<QueueSpec, QueueStatus>>(),
        Kind::PodGroup => reader.keep::<wire::Document<PodGroupSpec, PodGroupStatus>>(),
        Kind::NativePodGroup => reader.keep::<wire::NativePodGroup>(),
        Kind::CoschedulingPodGroup => reader.keep::<wire::CoschedulingPodGroup>(),
    }?;
    item["apiVersion"] = kind.api_version().into();
    item["kind"] = kind.name().into();
    // A field that could not be read is gone from the item, which must not then pass for sound.
    let findings = findings.borrow();
    let lost =
        findings.invalid.iter().map(|problem| &problem.field).chain(findings.unknown_fields.iter().flatten()).next();
    if let Some(field) = lost {
        item["metadata"]["annotations"][super::UNREADABLE_ANNOTATION] = field.as_str().into();
    }
    Ok(item)
}

impl Reader<'_, '_> {
    fn keep<T: DeserializeOwned + Serialize>(&self) -> Result<Value, Diagnostic> {
        self.rewrite(|_: &mut T| {})
    }

    fn rewrite<T: DeserializeOwned + Serialize>(&self, edit: impl FnOnce(&mut T)) -> Result<Value, Diagnostic> {
        let mut doc = self.parse()?;
        edit(&mut doc);
        serde_json::to_value(doc).map_err(|error| Diagnostic::new(error.to_string()))
    }
}

fn trim_node(node: &mut wire::Node) {
    let annotations = std::mem::take(&mut node.metadata.annotations);
    if let Some(cards) = annotations.0.get(VGPU_REGISTER) {
        node.metadata.annotations.0.set(VGPU_REGISTER, cards.clone());
    }
}

/// Drops the list items that are read only to be passed over. Other conditions' messages may quote a container.
fn trim_pod(pod: &mut wire::Pod) {
    let read = ["PodScheduled", "DisruptionTarget", "PodResizePending"];
    pod.status.conditions.retain(|condition| read.contains(&condition.r#type.as_str()));
    pod.spec.drop_plain_mounts();
    pod.spec.volumes.retain(|volume| *volume != wire::PodVolume { name: volume.name.clone(), ..Default::default() });
}
