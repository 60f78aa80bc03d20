//! One object's JSON, turned into an [`Object`].
//!
//! ```text
//! JSON ─ json::parse ─▶ wire types ─ pod, cluster, storage, workload ─▶ Object
//!                                        ▲
//!                       admission, for what no cluster has stored
//! ```
//!
//! Translation never stops at a fault. It notes the fault and reads on, and the caller decides what that means: a
//! file is refused, while a stored object is kept, and marked so that nothing is placed on a guess.

mod admission;
mod cluster;
mod constraints;
mod devices;
mod gang;
mod pod;
mod request;
mod selector;
mod snapshot;
mod storage;
#[cfg(test)]
mod tests;
mod topology;
mod workload;

use std::cell::RefCell;

use berth_engine::model::{Key, LabelSelector, Labels, Name, Time};
use serde::de::DeserializeOwned;

use crate::json::{self, Field, Findings};
use crate::{Diagnostic, Kind, Meta, Named, Object, Owner, PodGroup, Queue, wire};
pub(crate) use admission::Admission;
pub(crate) use pod::pinned_node;
pub use snapshot::{SNAPSHOT_VERSION, snapshot_item};

/// How many unreadable fields of one object are passed over before the rest of it is given up.
const SALVAGE_ATTEMPTS: usize = 16;

/// In a snapshot, names the field of an object that was left out because it could not be read.
const UNREADABLE_ANNOTATION: &str = "berth/unreadable-field";

/// Decodes objects one after another, and gives pods that are alike the same shared values.
#[derive(Default)]
pub struct Decoder<'a> {
    /// `None` for a cluster's objects, which have all been admitted.
    admission: Option<&'a Admission>,
    now: Time,
    /// What is added to a `generateName`.
    pub(crate) serial: usize,
    pools: pod::Pools,
}

#[derive(Clone, Debug)]
pub struct Decoded {
    pub object: Object,
    pub resource_version: Name,
    /// A part of it is invalid, or newer than Berth.
    pub warning: Option<Diagnostic>,
}

/// An object, with all that was learned in reading it.
pub(crate) struct Draft {
    pub object: Object,
    pub resource_version: Name,
    /// It has only a `generateName`.
    pub nameless: bool,
    /// The PVCs that controllers would make for it.
    pub pvcs: Vec<Object>,
    pub findings: Findings,
}

/// Decodes one item of a list, or one object of a watch. It needs no `kind` field.
pub fn decode(kind: Kind, json: &[u8]) -> Result<Decoded, Diagnostic> {
    Decoder::default().decode(kind, json)
}

impl<'a> Decoder<'a> {
    pub(crate) fn for_files(admission: &'a Admission, now: Time) -> Self {
        Self { admission: Some(admission), now, ..Self::default() }
    }

    /// Fails only where not even the object's name can be read.
    pub fn decode(&mut self, kind: Kind, json: &[u8]) -> Result<Decoded, Diagnostic> {
        let json = str::from_utf8(json).map_err(|error| Diagnostic::new(error.to_string()))?;
        let Draft { object, resource_version, findings, .. } = self.draft(kind, json)?;
        let fault = findings.invalid.first().or(findings.unknown.first());
        let warning = fault.map(|problem| Diagnostic::new(format!("{}: {problem}", describe(kind, object.key()))));
        Ok(Decoded { object, resource_version, warning })
    }

    pub(crate) fn draft(&mut self, kind: Kind, json: &str) -> Result<Draft, Diagnostic> {
        let findings = RefCell::new(Findings::default());
        findings.borrow_mut().proofread = self.admission.is_some();
        let mut reader = Reader { kind, json, findings: &findings, identity: wire::Metadata::default(), decoder: self };
        let mut pvcs = Vec::new();
        let object = reader.object(&mut pvcs)?;
        let wire::Metadata { name, generate_name, resource_version, .. } = reader.identity;
        let findings = findings.into_inner();
        if let Some(problem) = findings.invalid.first().filter(|_| name.is_empty() && generate_name.is_empty()) {
            return Err(problem.clone());
        }
        Ok(Draft { object, resource_version, nameless: name.is_empty(), pvcs, findings })
    }

    /// Makes the pod that a controller would. Its template has been checked before.
    pub(crate) fn make_pod(&mut self, pod: &wire::Pod, pvcs: &mut Vec<Object>) -> crate::Pod {
        self.pod(pod, &Field::root(&RefCell::default()), pvcs)
    }

    /// Makes the PVC of this key that a controller would, from a template that has been checked before.
    pub(crate) fn make_pvc(&self, key: Key, template: &wire::PvcTemplate) -> Object {
        self.pvc_from_template(key, template, None, &Field::root(&RefCell::default()))
    }

    pub(crate) fn priority_of(&self, class: &str) -> Option<i32> {
        Some(self.admission?.priority_class(class, &Field::root(&RefCell::default()))?.value)
    }

    /// Admission applies to an object that no cluster has stored.
    fn admission_for(&self, metadata: &wire::Metadata) -> Option<&'a Admission> {
        self.admission.filter(|_| metadata.uid.is_empty())
    }

    pub(crate) fn default_namespace(&self) -> &'a str {
        self.admission.and_then(|admission| admission.namespace.as_deref()).unwrap_or("default")
    }

    fn key(&self, kind: Kind, metadata: &wire::Metadata) -> Key {
        let namespace = match metadata.namespace.as_str() {
            _ if !kind.namespaced() => "",
            "" => self.default_namespace(),
            namespace => namespace,
        };
        match metadata.name.as_str() {
            "" => Key::new(namespace, &format!("{}{}", metadata.generate_name, self.serial)),
            name => Key::new(namespace, name),
        }
    }

    fn created(&self, metadata: &wire::Metadata) -> Time {
        metadata.creation_timestamp.map_or(self.now, |stamp| stamp.0)
    }
}

/// `Pod default/a`, `Node n1`.
pub(crate) fn describe(kind: impl std::fmt::Display, key: &Key) -> String {
    format!("{kind} {}", key.as_str().trim_start_matches('/'))
}

pub(crate) fn check_name(name: &str) -> Result<(), &'static str> {
    match name.len() > 253 || name.bytes().any(|byte| byte == b'/' || byte <= b' ') {
        true => Err("expected at most 253 characters, with no slash or space"),
        false => Ok(()),
    }
}

/// A selector of an object that has been decoded, which is when its faults were noted.
pub(crate) fn label_selector(selector: &crate::volcano::Selector) -> LabelSelector {
    selector::of_volcano(selector, &Field::root(&RefCell::default()))
}

fn controller(metadata: &wire::Metadata) -> Option<Owner> {
    let owner = metadata.owner_references.iter().find(|owner| owner.controller)?;
    Some(Owner {
        kind: Kind::find(&owner.api_version, &owner.kind),
        operator: crate::OperatorKind::find(&owner.api_version, &owner.kind),
        name: owner.name.clone(),
        uid: owner.uid.clone(),
    })
}

fn non_empty(name: &Name) -> Option<Name> {
    (!name.is_empty()).then(|| name.clone())
}

fn annotation<'a>(metadata: &'a wire::Metadata, key: &str) -> Option<&'a Name> {
    metadata.annotations.0.get(key)
}

/// The reading of one object.
struct Reader<'r, 'a> {
    decoder: &'r mut Decoder<'a>,
    kind: Kind,
    json: &'r str,
    findings: &'r RefCell<Findings>,
    /// Its names and version, once they are known.
    identity: wire::Metadata,
}

/// Parses the object as a wire type, and translates that into the value of a `Named`.
macro_rules! named {
    ($reader:ident, $variant:ident, |$doc:ident: $type:ty| $value:expr) => {{
        let $doc: $type = $reader.parse()?;
        $reader.identify(&$doc.metadata);
        let value = $value;
        Object::$variant(Box::new(Named { meta: $reader.meta(&$doc.metadata), value }))
    }};
}

impl Reader<'_, '_> {
    fn object(&mut self, pvcs: &mut Vec<Object>) -> Result<Object, Diagnostic> {
        use crate::volcano::{HyperNodeSpec, PodGroupSpec, PodGroupStatus, QueueSpec, QueueStatus};
        let at = &Field::root(self.findings);
        Ok(match self.kind {
            Kind::Pod => {
                let doc: wire::Pod = self.parse()?;
                self.identify(&doc.metadata);
                Object::Pod(Box::new(self.decoder.pod(&doc, at, pvcs)))
            }
            Kind::Node => {
                let doc: wire::Node = self.parse()?;
                self.identify(&doc.metadata);
                let value = cluster::node(&doc, at);
                let meta = Meta { labels: value.labels.clone(), ..self.meta(&doc.metadata) };
                Object::Node(Box::new(Named { meta, value }))
            }
            Kind::HyperNode => named!(self, HyperNode, |doc: wire::Document<HyperNodeSpec, wire::Nothing>| {
                topology::check_hyper_node(&doc.spec, &at.key("spec"));
                doc.spec
            }),
            Kind::KueueTopology | Kind::KaiTopology => {
                named!(self, Topology, |doc: wire::TopologyLevels| topology::topology(
                    self.kind,
                    &doc.spec,
                    &at.key("spec")
                ))
            }
            Kind::ConfigMap => named!(self, ConfigMap, |doc: wire::ConfigMap| cluster::config_map(&doc, at)),
            Kind::Namespace => {
                let mut doc: wire::PartialObjectMetadata = self.parse()?;
                self.identify(&doc.metadata);
                doc.metadata.labels.set("kubernetes.io/metadata.name", doc.metadata.name.clone());
                Object::Namespace(Box::new(Named { meta: self.meta(&doc.metadata), value: () }))
            }
            Kind::PriorityClass => {
                named!(self, PriorityClass, |doc: wire::PriorityClass| cluster::priority_class(&doc, at))
            }
            Kind::RuntimeClass => {
                named!(self, RuntimeClass, |doc: wire::RuntimeClass| cluster::runtime_class(&doc, at))
            }
            Kind::LimitRange => named!(self, LimitRange, |doc: wire::LimitRange| cluster::limit_range(&doc.spec)),
            Kind::ResourceQuota => named!(self, ResourceQuota, |doc: wire::Quota| cluster::quota_left(&doc)),
            Kind::PodDisruptionBudget => {
                named!(self, PodDisruptionBudget, |doc: wire::Budget| cluster::budget(&doc, at))
            }
            Kind::Service => named!(self, Service, |doc: wire::Service| doc.spec.selector.to_labels()),
            Kind::StorageClass => named!(self, StorageClass, |doc: wire::StorageClass| storage::class(&doc, at)),
            Kind::CsiDriver => named!(self, CsiDriver, |doc: wire::CsiDriver| storage::driver(&doc.spec)),
            Kind::CsiNode => named!(self, CsiNode, |doc: wire::CsiNode| storage::node_drivers(&doc.spec)),
            Kind::VolumeAttachment => {
                named!(self, VolumeAttachment, |doc: wire::Attachment| storage::attachment(doc.spec.clone()))
            }
            Kind::CsiStorageCapacity => {
                named!(self, CsiStorageCapacity, |doc: wire::StorageCapacity| storage::capacity(&doc, at))
            }
            Kind::PersistentVolume => named!(self, PersistentVolume, |doc: wire::Volume| storage::volume(&doc, at)),
            Kind::PersistentVolumeClaim => {
                named!(self, PersistentVolumeClaim, |doc: wire::Pvc| {
                    self.decoder.pvc(&doc.metadata, &doc.spec, &doc.status.phase, at)
                })
            }
            Kind::DeviceClass => named!(self, DeviceClass, |doc: wire::DeviceClass| {
                devices::class(&doc.spec, self.decoder.created(&doc.metadata), at)
            }),
            Kind::DeviceTaintRule => {
                named!(self, DeviceTaintRule, |doc: wire::DeviceTaintRule| devices::taint_rule(&doc.spec, at))
            }
            Kind::ResourceSlice => {
                named!(self, ResourceSlice, |doc: wire::ResourceSlice| devices::slice::slice(&doc.spec, at))
            }
            Kind::ResourceClaim => named!(self, ResourceClaim, |doc: wire::ResourceClaim| {
                devices::claim::claim(&doc, self.decoder.key(self.kind, &doc.metadata).namespace(), at)
            }),
            Kind::ResourceClaimTemplate => named!(self, ResourceClaimTemplate, |doc: wire::ResourceClaimTemplate| {
                devices::claim::template(&doc.spec, at)
            }),
            Kind::Deployment | Kind::ReplicaSet | Kind::StatefulSet | Kind::DaemonSet | Kind::BatchJob => {
                named!(self, Workload, |doc: wire::Workload| self.decoder.workload(self.kind, &doc, at))
            }
            Kind::Queue => named!(self, Queue, |doc: wire::Document<QueueSpec, QueueStatus>| {
                workload::check_queue(&doc.spec, &at.key("spec"));
                Queue { spec: doc.spec, status: doc.status }
            }),
            Kind::PodGroup => named!(self, PodGroup, |doc: wire::Document<PodGroupSpec, PodGroupStatus>| {
                self.decoder.check_pod_group(&doc.spec, &at.key("spec"));
                PodGroup { spec: doc.spec, status: doc.status }
            }),
            Kind::NativePodGroup => {
                named!(self, Gang, |doc: wire::NativePodGroup| self.decoder.native_pod_group(&doc, at))
            }
            Kind::CoschedulingPodGroup => named!(self, Gang, |doc: wire::CoschedulingPodGroup| {
                gang::coscheduling_pod_group(&doc.spec, &at.key("spec"))
            }),
            Kind::VolcanoJob => named!(self, VolcanoJob, |doc: wire::VolcanoJob| {
                self.decoder.check_volcano_job(&doc, &at.key("spec"));
                self.json.to_owned()
            }),
        })
    }

    /// Parses what can be parsed: a field that cannot is noted as invalid, and read as empty.
    fn parse<T: DeserializeOwned>(&self) -> Result<T, Diagnostic> {
        self.findings.borrow_mut().unknown_fields = self.kind.is_of_devices().then(Vec::new);
        let first = match json::parse_noting(self.json, self.findings) {
            Ok(parsed) => return Ok(parsed),
            Err(problem) => problem,
        };
        self.findings.borrow_mut().invalid.push(first.clone());
        let (mut text, mut field) = (self.json.to_owned(), first.field.clone());
        for _ in 0..SALVAGE_ATTEMPTS {
            let value = json::locate(&text, &field);
            let start = json::offset_in(&text, value);
            text.replace_range(start..start + value.len(), "null");
            match json::parse(&text) {
                Ok(parsed) => return Ok(parsed),
                Err(problem) if problem.field != field => {
                    field.clone_from(&problem.field);
                    self.findings.borrow_mut().invalid.push(problem);
                }
                // Emptying the field did not help, so its parent goes.
                Err(_) => field.truncate(field.rfind(['.', '[']).unwrap_or(0)),
            }
        }
        let members = json::Members::of(self.json).ok_or_else(|| first.clone())?;
        let (_, metadata) = members.0.iter().find(|(key, _)| key == "metadata").ok_or_else(|| first.clone())?;
        json::parse(&format!(r#"{{"metadata": {metadata}}}"#)).map_err(|_| first)
    }

    fn identify(&mut self, metadata: &wire::Metadata) {
        let root = Field::root(self.findings);
        let at = root.key("metadata");
        if metadata.name.is_empty() && metadata.generate_name.is_empty() {
            at.key("name").invalid("is required");
        }
        if let Some(field) = annotation(metadata, UNREADABLE_ANNOTATION) {
            root.key(field).invalid("could not be read when the snapshot was taken");
        }
        for (field, name) in [("name", &metadata.name), ("namespace", &metadata.namespace)] {
            if let Err(why) = check_name(name) {
                at.key(field).invalid(why);
            }
        }
        self.identity.name = metadata.name.clone();
        self.identity.generate_name = metadata.generate_name.clone();
        self.identity.resource_version = metadata.resource_version.clone();
    }

    fn meta(&self, metadata: &wire::Metadata) -> Meta {
        // A scheduler writes these statuses, and one that it got wrong must not stop the work that they describe.
        let is_report = |problem: &Diagnostic| {
            matches!(self.kind, Kind::Queue | Kind::PodGroup | Kind::NativePodGroup)
                && problem.field.starts_with("status")
        };
        let findings = self.findings.borrow();
        let fault = findings.invalid.iter().chain(&findings.unknown).find(|problem| !is_report(problem));
        Meta {
            key: self.decoder.key(self.kind, metadata),
            uid: metadata.uid.clone(),
            created: self.decoder.created(metadata),
            deleting: metadata.deletion_timestamp.is_some(),
            labels: metadata.labels.to_labels(),
            annotations: if self.kind == Kind::Node { Labels::default() } else { metadata.annotations.0.to_labels() },
            owner: controller(metadata),
            fault: fault.map(|problem| problem.to_string().into()),
        }
    }
}
