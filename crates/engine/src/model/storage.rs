use super::{Key, LabelSelector, Labels, Name, NodeSelector};

/// A change to do with volumes. `None` removes the object.
#[derive(Clone, Debug)]
pub enum StorageChange {
    Pvc(Key, Option<Pvc>),
    Volume(Name, Option<Volume>),
    Class(Name, Option<StorageClass>),
    /// A CSIStorageCapacity.
    Capacity(Key, Option<StorageCapacity>),
    /// Whether the CSI driver of this name publishes its capacity.
    ReportsCapacity(Name, bool),
    /// How many volumes of each CSI driver the node of this name can attach.
    AttachLimits(Name, Vec<(Name, u32)>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pvc {
    /// The volume that it is bound to.
    pub volume: Option<Name>,
    pub class: Name,
    pub bytes: i64,
    pub modes: AccessModes,
    /// `volumeMode: Block`.
    pub block: bool,
    pub selector: Option<LabelSelector>,
    /// `volume.kubernetes.io/selected-node`.
    pub selected_node: Option<Name>,
    /// Why no pod can use it, as the end of a sentence: `is being deleted`.
    pub fault: Option<Name>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AccessModes {
    pub read_write_once: bool,
    pub read_only_many: bool,
    pub read_write_many: bool,
    pub read_write_once_pod: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Volume {
    pub class: Name,
    pub bytes: i64,
    pub modes: AccessModes,
    pub block: bool,
    /// Its zone and region labels count as a constraint, too.
    pub labels: Labels,
    pub affinity: Option<NodeSelector>,
    /// `claimRef`.
    pub claim: Option<Key>,
    /// Its phase is `Available`, and it is not being deleted.
    pub available: bool,
    /// Its CSI driver.
    pub driver: Option<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StorageClass {
    /// `None` for `kubernetes.io/no-provisioner`.
    pub provisioner: Option<Name>,
    /// `WaitForFirstConsumer`.
    pub waits_for_pod: bool,
    pub allowed_topologies: Option<NodeSelector>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StorageCapacity {
    pub class: Name,
    /// `None` selects no node.
    pub nodes: Option<LabelSelector>,
    /// `maximumVolumeSize`, or else `capacity`.
    pub largest: i64,
}
