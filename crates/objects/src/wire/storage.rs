use berth_engine::model::Name;

use super::{Document, LabelSelector, Metadata, NodeSelector, Nothing, Present, Quantities, Requirements};
use crate::Quantity;

pub type Pvc = Document<PvcSpec, Phase>;
pub type PvcTemplate = Document<PvcSpec, Nothing>;
pub type Volume = Document<VolumeSpec, Phase>;
pub type CsiDriver = Document<CsiDriverSpec, Nothing>;
pub type Attachment = Document<AttachmentSpec, Nothing>;
pub type CsiNode = Document<CsiNodeSpec, Nothing>;

api_structs! {
    pub struct Phase {
        pub phase: Name,
    }

    pub struct PvcSpec {
        pub access_modes: Vec<Name>,
        pub resources: Requirements,
        pub selector: Option<LabelSelector>,
        pub storage_class_name: Option<Name>,
        pub volume_attributes_class_name: Name,
        pub volume_mode: Name,
        pub volume_name: Name,
    }

    pub struct VolumeSpec {
        pub access_modes: Vec<Name>,
        pub capacity: Quantities,
        pub storage_class_name: Name,
        pub volume_attributes_class_name: Name,
        pub volume_mode: Name,
        pub node_affinity: VolumeAffinity,
        pub claim_ref: Option<ClaimReference>,
        pub csi: Option<CsiSource>,
        pub aws_elastic_block_store: Option<Present>,
        pub azure_disk: Option<Present>,
        pub cinder: Option<Present>,
        pub gce_persistent_disk: Option<Present>,
    }

    pub struct VolumeAffinity {
        pub required: Option<NodeSelector>,
    }

    pub struct ClaimReference {
        pub namespace: Name,
        pub name: Name,
        pub uid: Name,
    }

    pub struct CsiSource {
        pub driver: Name,
        pub volume_handle: Name,
    }

    pub struct StorageClass {
        pub metadata: Metadata,
        pub provisioner: Name,
        pub volume_binding_mode: Name,
        pub allowed_topologies: Vec<Topology>,
    }

    pub struct Topology {
        pub match_label_expressions: Vec<TopologyLabel>,
    }

    pub struct TopologyLabel {
        pub key: Name,
        pub values: Vec<Name>,
    }

    pub struct CsiDriverSpec {
        pub storage_capacity: bool,
        pub prevent_pod_scheduling_if_missing: bool,
    }

    pub struct AttachmentSpec {
        pub attacher: Name,
        pub node_name: Name,
        pub source: AttachmentSource,
    }

    pub struct AttachmentSource {
        pub persistent_volume_name: Name,
    }

    pub struct CsiNodeSpec {
        pub drivers: Vec<NodeDriver>,
    }

    pub struct NodeDriver {
        pub name: Name,
        pub allocatable: DriverAllocatable,
    }

    pub struct DriverAllocatable {
        pub count: Option<u32>,
    }

    pub struct StorageCapacity {
        pub metadata: Metadata,
        pub storage_class_name: Name,
        pub node_topology: Option<LabelSelector>,
        pub capacity: Option<Quantity>,
        pub maximum_volume_size: Option<Quantity>,
    }
}
