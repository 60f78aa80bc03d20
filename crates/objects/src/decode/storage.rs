use berth_engine::model::{
    AccessModes, Attachment, CsiDriver, Key, LabelSelector, Name, NodeSelector, NodeTerm, Pvc, Reference, Requirement,
    StorageCapacity, StorageClass, Test, Volume,
};

use super::{Decoder, annotation, non_empty, selector};
use crate::json::Field;
use crate::{Meta, Named, Object, names, wire};

/// The older way to name a class, which still overrides the field.
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";

impl Decoder<'_> {
    pub(super) fn pvc(&self, metadata: &wire::Metadata, spec: &wire::PvcSpec, phase: &str, root: &Field<'_>) -> Pvc {
        let at = &root.key("spec");
        let class = annotation(metadata, CLASS_ANNOTATION)
            .or(spec.storage_class_name.as_ref())
            .or_else(|| self.admission_for(metadata)?.default_storage_class());
        // In a cluster, naming a volume is a wish until the controller has granted it.
        let granted = metadata.uid.is_empty()
            || phase == "Bound"
            || annotation(metadata, "pv.kubernetes.io/bind-completed").is_some();
        let volume = non_empty(&spec.volume_name);
        let modes = access_modes(&spec.access_modes, at);
        let block = is_block(&spec.volume_mode, at);
        let selector = spec.selector.as_ref().map(|volumes| selector::labels(volumes, &at.key("selector")));
        let fault = match (at.fault(), &volume) {
            (Some(problem), _) => Some(format!("cannot be read: {problem}")),
            _ if metadata.deletion_timestamp.is_some() => Some("is being deleted".into()),
            (_, Some(volume)) if phase == "Lost" => Some(format!("has lost its volume {volume}")),
            (_, Some(volume)) if !granted => Some(format!("is not yet bound to its volume {volume}")),
            _ => None,
        };
        let owner = metadata.owner_references.iter().find(|owner| owner.controller && owner.kind == "Pod");
        let namespace = if metadata.namespace.is_empty() { self.default_namespace() } else { &metadata.namespace };
        Pvc {
            uid: metadata.uid.clone(),
            owner: owner.map(|pod| Reference { key: Key::new(namespace, &pod.name), uid: pod.uid.clone() }),
            volume,
            class: class.cloned().unwrap_or_default(),
            attributes_class: spec.volume_attributes_class_name.clone(),
            bytes: bytes(&spec.resources.requests),
            modes,
            block,
            selector,
            selected_node: annotation(metadata, names::SELECTED_NODE).cloned(),
            fault: fault.map(Name::from),
        }
    }

    /// `pod` is the owner of an ephemeral volume.
    pub(super) fn pvc_from_template(
        &self,
        key: Key,
        template: &wire::PvcTemplate,
        pod: Option<&Key>,
        at: &Field<'_>,
    ) -> Object {
        let owner = pod.map(|pod| Reference { key: pod.clone(), uid: Name::default() });
        let value = Pvc { owner, ..self.pvc(&template.metadata, &template.spec, "", at) };
        Object::PersistentVolumeClaim(Box::new(Named {
            meta: Meta { key, created: self.now, ..Meta::default() },
            value,
        }))
    }
}

pub(super) fn volume(doc: &wire::Volume, root: &Field<'_>) -> Volume {
    let (spec, at) = (&doc.spec, &root.key("spec"));
    let modes = access_modes(&spec.access_modes, at);
    let block = is_block(&spec.volume_mode, at);
    let affinity = spec.node_affinity.required.as_ref().map(|it| selector::nodes(it, &at.key("nodeAffinity.required")));
    // Kubernetes hands these built-in kinds of disk to their CSI drivers.
    let migrated = [
        (spec.aws_elastic_block_store, "ebs.csi.aws.com"),
        (spec.azure_disk, "disk.csi.azure.com"),
        (spec.cinder, "cinder.csi.openstack.org"),
        (spec.gce_persistent_disk, "pd.csi.storage.gke.io"),
    ];
    let migrated = migrated.into_iter().find_map(|(source, driver)| source.map(|_| driver.into()));
    let available = match doc.status.phase.as_str() {
        "" => doc.metadata.uid.is_empty(),
        phase => phase == "Available",
    };
    let claim = spec.claim_ref.as_ref();
    Volume {
        class: annotation(&doc.metadata, CLASS_ANNOTATION).unwrap_or(&spec.storage_class_name).clone(),
        attributes_class: spec.volume_attributes_class_name.clone(),
        bytes: bytes(&spec.capacity),
        modes,
        block,
        labels: doc.metadata.labels.to_labels(),
        affinity: if at.is_object_invalid() { Some(NodeSelector::default()) } else { affinity },
        claim: claim.map(|claim| Reference { key: Key::new(&claim.namespace, &claim.name), uid: claim.uid.clone() }),
        available,
        is_being_deleted: doc.metadata.deletion_timestamp.is_some(),
        handle: spec.csi.as_ref().and_then(|csi| non_empty(&csi.volume_handle)),
        driver: spec.csi.as_ref().map(|csi| csi.driver.clone()).or(migrated),
    }
}

pub(super) fn class(doc: &wire::StorageClass, at: &Field<'_>) -> StorageClass {
    at.key("provisioner").require(&doc.provisioner);
    let modes = [("", false), ("Immediate", false), ("WaitForFirstConsumer", true)];
    let waits = at.key("volumeBindingMode").choice(&doc.volume_binding_mode, &modes).unwrap_or(false);
    let terms = doc.allowed_topologies.iter().map(|topology| {
        let labels = topology.match_label_expressions.iter();
        let labels = labels.map(|label| Requirement { key: label.key.clone(), test: Test::In(label.values.clone()) });
        NodeTerm { labels: LabelSelector(labels.collect()), name: Vec::new() }
    });
    StorageClass {
        provisioner: Some(doc.provisioner.clone()).filter(|name| name != "kubernetes.io/no-provisioner"),
        waits_for_pod: waits && !at.is_object_invalid(),
        allowed_topologies: Some(NodeSelector(terms.collect())).filter(|allowed| !allowed.0.is_empty()),
    }
}

pub(super) fn capacity(doc: &wire::StorageCapacity, at: &Field<'_>) -> StorageCapacity {
    let nodes = doc.node_topology.as_ref().map(|nodes| selector::labels(nodes, &at.key("nodeTopology")));
    StorageCapacity {
        class: doc.storage_class_name.clone(),
        nodes: nodes.filter(|_| !at.is_object_invalid()),
        largest: doc.maximum_volume_size.or(doc.capacity).unwrap_or_default().units(),
        total: doc.capacity.map(|capacity| capacity.units()),
    }
}

pub(super) fn driver(spec: &wire::CsiDriverSpec) -> CsiDriver {
    CsiDriver { reports_capacity: spec.storage_capacity, must_be_installed: spec.prevent_pod_scheduling_if_missing }
}

pub(super) fn node_drivers(spec: &wire::CsiNodeSpec) -> Vec<(Name, Option<u32>)> {
    spec.drivers.iter().map(|driver| (driver.name.clone(), driver.allocatable.count)).collect()
}

pub(super) fn attachment(spec: wire::AttachmentSpec) -> Attachment {
    Attachment { node: spec.node_name, driver: spec.attacher, volume: spec.source.persistent_volume_name }
}

fn bytes(quantities: &wire::Quantities) -> i64 {
    quantities.get("storage").map_or(0, |size| size.units())
}

fn is_block(mode: &str, at: &Field<'_>) -> bool {
    at.key("volumeMode").choice(mode, &[("", false), ("Filesystem", false), ("Block", true)]).unwrap_or(false)
}

fn access_modes(names: &[Name], at: &Field<'_>) -> AccessModes {
    let known = ["ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod"].map(|mode| (mode, mode));
    let listed = at.each("accessModes", names, |name, at| at.choice(name, &known));
    AccessModes {
        read_write_once: listed.contains(&"ReadWriteOnce"),
        read_only_many: listed.contains(&"ReadOnlyMany"),
        read_write_many: listed.contains(&"ReadWriteMany"),
        read_write_once_pod: listed.contains(&"ReadWriteOncePod"),
    }
}
