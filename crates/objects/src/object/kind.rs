use std::fmt;

use berth_engine::model::GroupKind;

macro_rules! kinds {
    ($($variant:ident = $api_version:literal $name:literal $plural:literal $namespaced:literal,)*) => {
        /// The kinds that Berth reads, in the order in which it is best to learn of them.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Kind {
            $($variant,)*
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn api_version(self) -> &'static str {
                match self { $(Self::$variant => $api_version,)* }
            }

            /// Its `kind` field.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn plural(self) -> &'static str {
                match self { $(Self::$variant => $plural,)* }
            }

            pub fn namespaced(self) -> bool {
                match self { $(Self::$variant => $namespaced,)* }
            }
        }
    };
}

kinds! {
    ConfigMap = "v1" "ConfigMap" "configmaps" true,
    Namespace = "v1" "Namespace" "namespaces" false,
    PriorityClass = "scheduling.k8s.io/v1" "PriorityClass" "priorityclasses" false,
    RuntimeClass = "node.k8s.io/v1" "RuntimeClass" "runtimeclasses" false,
    LimitRange = "v1" "LimitRange" "limitranges" true,
    ResourceQuota = "v1" "ResourceQuota" "resourcequotas" true,
    Node = "v1" "Node" "nodes" false,
    HyperNode = "topology.volcano.sh/v1alpha1" "HyperNode" "hypernodes" false,
    KueueTopology = "kueue.x-k8s.io/v1beta2" "Topology" "topologies" false,
    KaiTopology = "kai.scheduler/v1alpha1" "Topology" "topologies" false,
    StorageClass = "storage.k8s.io/v1" "StorageClass" "storageclasses" false,
    CsiDriver = "storage.k8s.io/v1" "CSIDriver" "csidrivers" false,
    CsiNode = "storage.k8s.io/v1" "CSINode" "csinodes" false,
    CsiStorageCapacity = "storage.k8s.io/v1" "CSIStorageCapacity" "csistoragecapacities" true,
    VolumeAttachment = "storage.k8s.io/v1" "VolumeAttachment" "volumeattachments" false,
    PersistentVolume = "v1" "PersistentVolume" "persistentvolumes" false,
    PersistentVolumeClaim = "v1" "PersistentVolumeClaim" "persistentvolumeclaims" true,
    DeviceClass = "resource.k8s.io/v1" "DeviceClass" "deviceclasses" false,
    DeviceTaintRule = "resource.k8s.io/v1" "DeviceTaintRule" "devicetaintrules" false,
    ResourceSlice = "resource.k8s.io/v1" "ResourceSlice" "resourceslices" false,
    ResourceClaim = "resource.k8s.io/v1" "ResourceClaim" "resourceclaims" true,
    ResourceClaimTemplate = "resource.k8s.io/v1" "ResourceClaimTemplate" "resourceclaimtemplates" true,
    PodDisruptionBudget = "policy/v1" "PodDisruptionBudget" "poddisruptionbudgets" true,
    Service = "v1" "Service" "services" true,
    Deployment = "apps/v1" "Deployment" "deployments" true,
    ReplicaSet = "apps/v1" "ReplicaSet" "replicasets" true,
    StatefulSet = "apps/v1" "StatefulSet" "statefulsets" true,
    DaemonSet = "apps/v1" "DaemonSet" "daemonsets" true,
    BatchJob = "batch/v1" "Job" "jobs" true,
    Queue = "scheduling.volcano.sh/v1beta1" "Queue" "queues" false,
    VolcanoJob = "batch.volcano.sh/v1alpha1" "Job" "jobs" true,
    PodGroup = "scheduling.volcano.sh/v1beta1" "PodGroup" "podgroups" true,
    NativePodGroup = "scheduling.k8s.io/v1beta1" "PodGroup" "podgroups" true,
    CoschedulingPodGroup = "scheduling.x-k8s.io/v1alpha1" "PodGroup" "podgroups" true,
    Pod = "v1" "Pod" "pods" true,
}

impl Kind {
    /// The kind of this name in the group of `api_version`, whichever version that names.
    pub fn find(api_version: &str, name: &str) -> Option<Self> {
        Self::ALL.iter().rev().copied().find(|kind| kind.name() == name && kind.group() == group_of(api_version))
    }

    /// The versions that Berth reads as well, for a cluster that does not serve [`Self::api_version`]. Newest first.
    pub fn other_api_versions(self) -> &'static [&'static str] {
        match self {
            Self::NativePodGroup => &["scheduling.k8s.io/v1alpha3", "scheduling.k8s.io/v1alpha2"],
            Self::KueueTopology => &["kueue.x-k8s.io/v1beta1", "kueue.x-k8s.io/v1alpha1"],
            Self::DeviceTaintRule => &["resource.k8s.io/v1beta2", "resource.k8s.io/v1alpha3"],
            _ if self.is_of_devices() => &["resource.k8s.io/v1beta2", "resource.k8s.io/v1beta1"],
            _ => &[],
        }
    }

    /// A cluster may come to serve it late, or never.
    pub fn is_optional(self) -> bool {
        self.group().ends_with(".volcano.sh")
            || self.is_of_devices()
            || matches!(
                self,
                Self::NativePodGroup | Self::CoschedulingPodGroup | Self::KueueTopology | Self::KaiTopology
            )
    }

    /// It belongs to Dynamic Resource Allocation.
    pub fn is_of_devices(self) -> bool {
        (Self::DeviceClass..=Self::ResourceClaimTemplate).contains(&self)
    }

    /// What the engine calls the group that an object of this kind declares.
    pub fn group_kind(self) -> Option<GroupKind> {
        match self {
            Self::PodGroup => Some(GroupKind::PodGroup),
            Self::NativePodGroup => Some(GroupKind::NativePodGroup),
            Self::CoschedulingPodGroup => Some(GroupKind::CoschedulingPodGroup),
            _ => None,
        }
    }

    /// Empty for the core group.
    pub fn group(self) -> &'static str {
        group_of(self.api_version())
    }
}

pub(crate) fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::VolcanoJob => "Volcano Job",
            Self::NativePodGroup => "Kubernetes PodGroup",
            Self::CoschedulingPodGroup => "coscheduling PodGroup",
            Self::KueueTopology => "Kueue Topology",
            Self::KaiTopology => "KAI Topology",
            _ => self.name(),
        })
    }
}
