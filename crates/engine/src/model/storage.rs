use super::{Key, LabelSelector, Labels, Name, NodeSelector, Pod};

/// A change to do with volumes. `None` removes the object.
#[derive(Clone, Debug)]
pub enum StorageChange {
    Pvc(Key, Option<Pvc>),
    Volume(Name, Option<Volume>),
    Class(Name, Option<StorageClass>),
    /// A CSIStorageCapacity.
    Capacity(Key, Option<StorageCapacity>),
    Driver(Name, Option<CsiDriver>),
    /// For the node of this name.
    NodeDrivers(Name, NodeDrivers),
    Attachment(Name, Option<Attachment>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pvc {
    /// Empty in a file that was never stored.
    pub uid: Name,
    /// The pod that controls it, as that of an ephemeral volume has. The UID may be empty here, too.
    pub owner: Option<Reference>,
    /// The volume that it is bound to.
    pub volume: Option<Name>,
    pub class: Name,
    pub attributes_class: Name,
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

impl Pvc {
    pub fn is_owned_by(&self, pod: &Pod) -> bool {
        self.owner.as_ref().is_some_and(|owner| owner.names(&pod.key, &pod.uid))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AccessModes {
    pub read_write_once: bool,
    pub read_only_many: bool,
    pub read_write_many: bool,
    pub read_write_once_pod: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Volume {
    pub class: Name,
    pub attributes_class: Name,
    pub bytes: i64,
    pub modes: AccessModes,
    pub block: bool,
    /// Its zone and region labels count as a constraint, too.
    pub labels: Labels,
    pub affinity: Option<NodeSelector>,
    /// `claimRef`.
    pub claim: Option<Reference>,
    /// Its phase is `Available`.
    pub available: bool,
    pub is_being_deleted: bool,
    /// `csi.volumeHandle`.
    pub handle: Option<Name>,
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
    /// `capacity`, which all new volumes there draw on.
    pub total: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CsiDriver {
    /// `storageCapacity`.
    pub reports_capacity: bool,
    /// `preventPodSchedulingIfMissing`.
    pub must_be_installed: bool,
}

/// The CSI drivers on a node, each with how many volumes it can attach, if it has a limit.
pub type NodeDrivers = Vec<(Name, Option<u32>)>;

/// A VolumeAttachment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attachment {
    pub node: Name,
    pub driver: Name,
    pub volume: Name,
}

/// What one object says of another.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Reference {
    pub key: Key,
    pub uid: Name,
}

impl Reference {
    /// With a UID it names one object. With none, whichever has its name.
    pub fn names(&self, key: &Key, uid: &Name) -> bool {
        self.key == *key && (self.uid.is_empty() || self.uid == *uid)
    }
}
