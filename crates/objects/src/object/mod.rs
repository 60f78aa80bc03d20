//! Objects as the rest of Berth sees them: the model's values, with the few facts that the model has no place for.

mod gang;
mod kind;
mod pod;
pub mod volcano;

use std::collections::BTreeMap;

use berth_engine::model::devices::{DeviceClass, ResourceClaim, ResourceSlice, TaintRule};
use berth_engine::model::{
    self, Budget, Key, LabelSelector, Labels, Name, Pvc, Resources, StorageCapacity, Time, Toleration, Volume,
};

pub use gang::{Condition, Gang};
pub use kind::Kind;
pub(crate) use kind::group_of;
pub use pod::{Facts, Pod, Scheduled};
pub use volcano::{PodGroup, Queue};

#[derive(Clone, Debug, PartialEq)]
pub enum Object {
    ConfigMap(Box<Named<ConfigMap>>),
    /// All that matters is in its labels and annotations.
    Namespace(Box<Named<()>>),
    PriorityClass(Box<Named<PriorityClass>>),
    RuntimeClass(Box<Named<RuntimeClass>>),
    LimitRange(Box<Named<LimitRange>>),
    /// What it has left: `hard` less `used`, under the quota's own keys.
    ResourceQuota(Box<Named<Resources>>),
    Node(Box<Named<model::Node>>),
    HyperNode(Box<Named<volcano::HyperNodeSpec>>),
    Topology(Box<Named<Topology>>),
    StorageClass(Box<Named<model::StorageClass>>),
    CsiDriver(Box<Named<model::CsiDriver>>),
    CsiNode(Box<Named<model::NodeDrivers>>),
    VolumeAttachment(Box<Named<model::Attachment>>),
    CsiStorageCapacity(Box<Named<StorageCapacity>>),
    PersistentVolume(Box<Named<Volume>>),
    PersistentVolumeClaim(Box<Named<Pvc>>),
    DeviceClass(Box<Named<DeviceClass>>),
    /// `None` if it selects no device.
    DeviceTaintRule(Box<Named<Option<TaintRule>>>),
    ResourceSlice(Box<Named<ResourceSlice>>),
    ResourceClaim(Box<Named<ResourceClaim>>),
    /// The claim that would be made from it.
    ResourceClaimTemplate(Box<Named<ResourceClaim>>),
    PodDisruptionBudget(Box<Named<Budget>>),
    /// Its selector. An empty one selects nothing.
    Service(Box<Named<Labels>>),
    /// A Deployment, ReplicaSet, StatefulSet, DaemonSet or batch Job.
    Workload(Box<Named<Workload>>),
    Queue(Box<Named<Queue>>),
    /// The whole object as JSON, for [`crate::job`] to read.
    VolcanoJob(Box<Named<String>>),
    PodGroup(Box<Named<PodGroup>>),
    Gang(Box<Named<Gang>>),
    Pod(Box<Pod>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Named<T> {
    pub meta: Meta,
    pub value: T,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Meta {
    /// The namespace is empty for a kind that has none.
    pub key: Key,
    /// Empty if no cluster has stored it.
    pub uid: Name,
    pub created: Time,
    /// It has a `deletionTimestamp`.
    pub deleting: bool,
    pub labels: Labels,
    /// Only those that bear on scheduling: see [`is_scheduling_annotation`].
    pub annotations: Labels,
    /// Its controller.
    pub owner: Option<Owner>,
    /// A cluster has stored it, but this part of it is invalid. The rest was read as if that part were absent.
    pub fault: Option<Name>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Owner {
    /// `None` for a kind that Berth does not read.
    pub kind: Option<Kind>,
    /// Its kind, if it is an operator's job.
    pub operator: Option<crate::OperatorKind>,
    pub name: Name,
    /// Empty for a workload that no cluster has stored.
    pub uid: Name,
}

/// Whether Berth keeps an annotation. All others are dropped on entry.
pub fn is_scheduling_annotation(key: &str) -> bool {
    match key.split_once('/') {
        Some((domain, name)) => match domain {
            "scheduling.k8s.io" | "berth" => true,
            "kueue.x-k8s.io" => {
                name.starts_with("podset-")
                    || matches!(name, "workload" | "role-hash" | "pod-index-offset" | "pod-group-pod-index-label")
            }
            "kai.scheduler" => name.starts_with("topology") || name.starts_with("segment-"),
            "nvidia.com" => matches!(name, "use-gputype" | "nouse-gputype"),
            "pv.kubernetes.io" => name == "bind-completed",
            "volume.kubernetes.io" => name == "selected-node",
            "volume.beta.kubernetes.io" => name == "storage-class",
            "storageclass.kubernetes.io" | "storageclass.beta.kubernetes.io" => name == "is-default-class",
            _ => domain.ends_with("volcano.sh") || domain.ends_with("yunikorn.apache.org"),
        },
        None => key == "sla-waiting-time",
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ConfigMap {
    pub data: BTreeMap<String, String>,
    /// With the base64 undone.
    pub binary_data: BTreeMap<String, Vec<u8>>,
    /// The file that it was read from. Empty for one from a cluster.
    pub source: String,
}

/// A document with no `kind` that looks like either dialect's configuration.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct BareConfiguration {
    /// As it was written, after as many empty lines as come before it in its file.
    pub text: String,
    pub source: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PriorityClass {
    pub value: i32,
    pub global_default: bool,
    /// `preemptionPolicy: Never`.
    pub never_preempts: bool,
}

impl PriorityClass {
    /// The two classes that every cluster has.
    pub fn built_in(name: &str) -> Option<Self> {
        let value = match name {
            "system-cluster-critical" => 2_000_000_000,
            "system-node-critical" => 2_000_001_000,
            _ => return None,
        };
        Some(Self { value, ..Self::default() })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RuntimeClass {
    pub overhead: Resources,
    pub node_selector: Labels,
    pub tolerations: Vec<Toleration>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LimitRange {
    /// What a container requests where it names neither a request nor a limit.
    pub default_requests: Resources,
    /// The bounds on each container's requests.
    pub min: Resources,
    pub max: Resources,
}

/// Kueue's or KAI's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Topology {
    pub kind: Kind,
    pub levels: Vec<model::Level>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Workload {
    pub kind: Kind,
    pub selector: Option<LabelSelector>,
    /// A batch Job's `completions`, or else its `parallelism`.
    pub ranks: u32,
    /// By a batch Job's `activeDeadlineSeconds`.
    pub timing: model::Timing,
    /// What its pods are made from. `None` if it has no template, is invalid, or is a live cluster's and no DaemonSet.
    pub(crate) source: Option<Box<crate::wire::Workload>>,
}

macro_rules! with_meta {
    ($object:expr, $named:ident => $other:expr, $pod:ident => $for_pod:expr) => {
        with_meta!(@ $object, $named => $other, $pod => $for_pod;
            ConfigMap Namespace PriorityClass RuntimeClass LimitRange ResourceQuota Node StorageClass CsiDriver CsiNode
            CsiStorageCapacity PersistentVolume PersistentVolumeClaim PodDisruptionBudget Service Workload Queue
            VolcanoJob PodGroup Gang VolumeAttachment HyperNode Topology
            DeviceClass DeviceTaintRule ResourceSlice ResourceClaim ResourceClaimTemplate)
    };
    (@ $object:expr, $named:ident => $other:expr, $pod:ident => $for_pod:expr; $($variant:ident)*) => {
        match $object {
            $(Object::$variant($named) => $other,)*
            Object::Pod($pod) => $for_pod,
        }
    };
}

impl Object {
    pub fn kind(&self) -> Kind {
        match self {
            Self::ConfigMap(_) => Kind::ConfigMap,
            Self::Namespace(_) => Kind::Namespace,
            Self::PriorityClass(_) => Kind::PriorityClass,
            Self::RuntimeClass(_) => Kind::RuntimeClass,
            Self::LimitRange(_) => Kind::LimitRange,
            Self::ResourceQuota(_) => Kind::ResourceQuota,
            Self::Node(_) => Kind::Node,
            Self::HyperNode(_) => Kind::HyperNode,
            Self::Topology(topology) => topology.value.kind,
            Self::StorageClass(_) => Kind::StorageClass,
            Self::CsiDriver(_) => Kind::CsiDriver,
            Self::CsiNode(_) => Kind::CsiNode,
            Self::CsiStorageCapacity(_) => Kind::CsiStorageCapacity,
            Self::VolumeAttachment(_) => Kind::VolumeAttachment,
            Self::PersistentVolume(_) => Kind::PersistentVolume,
            Self::PersistentVolumeClaim(_) => Kind::PersistentVolumeClaim,
            Self::DeviceClass(_) => Kind::DeviceClass,
            Self::DeviceTaintRule(_) => Kind::DeviceTaintRule,
            Self::ResourceSlice(_) => Kind::ResourceSlice,
            Self::ResourceClaim(_) => Kind::ResourceClaim,
            Self::ResourceClaimTemplate(_) => Kind::ResourceClaimTemplate,
            Self::PodDisruptionBudget(_) => Kind::PodDisruptionBudget,
            Self::Service(_) => Kind::Service,
            Self::Workload(workload) => workload.value.kind,
            Self::Queue(_) => Kind::Queue,
            Self::VolcanoJob(_) => Kind::VolcanoJob,
            Self::PodGroup(_) => Kind::PodGroup,
            Self::Gang(gang) => gang.value.kind,
            Self::Pod(_) => Kind::Pod,
        }
    }

    /// The namespace is empty for a kind that has none.
    pub fn key(&self) -> &Key {
        with_meta!(self, named => &named.meta.key, pod => &pod.model.key)
    }

    pub fn uid(&self) -> &Name {
        with_meta!(self, named => &named.meta.uid, pod => &pod.model.uid)
    }

    pub fn created(&self) -> Time {
        with_meta!(self, named => named.meta.created, pod => pod.model.created)
    }

    pub fn set_created(&mut self, time: Time) {
        with_meta!(self, named => named.meta.created = time, pod => pod.model.created = time);
    }

    /// Makes it the object that `stored` was, as `kubectl apply` would.
    pub(crate) fn take_identity_of(&mut self, stored: &Self) {
        let (uid, created) = with_meta!(self,
            named => (&mut named.meta.uid, &mut named.meta.created),
            pod => (&mut pod.model.uid, &mut pod.model.created));
        (*uid, *created) = (stored.uid().clone(), stored.created());
    }

    /// Its controller.
    pub fn owner(&self) -> Option<&Owner> {
        with_meta!(self, named => named.meta.owner.as_ref(), pod => pod.facts.owner.as_ref())
    }
}
