use std::fmt;

use berth_engine::model::Key;
use berth_objects::Kind;
use berth_objects::names::{DISCOVERY_MAP_SUFFIX, SETTINGS_MAP, VGPU_CONFIG_MAP};

/// A collection on the API server, across all namespaces, or one object of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Resource {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub(crate) plural: &'static str,
    /// The kind, if Berth schedules by it.
    read_as: Option<Kind>,
    /// The only object of interest, so that rights to that one are enough.
    only: Option<&'static Key>,
    /// The only namespace of interest. Empty for all.
    namespace: &'static str,
}

impl Resource {
    pub(crate) const PODS: Self = Self::new("v1", "Pod", "pods");
    pub const EVENTS: Self = Self::new("v1", "Event", "events");
    pub(crate) const CONFIG_MAPS: Self = Self::new("v1", "ConfigMap", "configmaps");
    pub(crate) const PVCS: Self = Self::new("v1", "PersistentVolumeClaim", "persistentvolumeclaims");
    pub(crate) const VOLUMES: Self = Self::new("v1", "PersistentVolume", "persistentvolumes");
    pub(crate) const RESOURCE_CLAIMS: Self = Self::new("resource.k8s.io/v1", "ResourceClaim", "resourceclaims");
    pub(crate) const LEASES: Self = Self::new("coordination.k8s.io/v1", "Lease", "leases");
    pub(crate) const POD_GROUPS: Self = Self::new("scheduling.volcano.sh/v1beta1", "PodGroup", "podgroups");
    pub(crate) const NATIVE_POD_GROUPS: Self = Self::new("scheduling.k8s.io/v1beta1", "PodGroup", "podgroups");
    pub(crate) const QUEUES: Self = Self::new("scheduling.volcano.sh/v1beta1", "Queue", "queues");
    pub(crate) const JOBS: Self = Self::new("batch.volcano.sh/v1alpha1", "Job", "jobs");
    pub(crate) const COMMANDS: Self = Self::new("bus.volcano.sh/v1alpha1", "Command", "commands");
    pub const CRON_JOBS: Self = Self::new("batch.volcano.sh/v1alpha1", "CronJob", "cronjobs");
    pub const JOB_FLOWS: Self = Self::new("flow.volcano.sh/v1alpha1", "JobFlow", "jobflows");

    pub const fn new(api_version: &'static str, kind: &'static str, plural: &'static str) -> Self {
        Self { api_version, kind, plural, read_as: None, only: None, namespace: "" }
    }

    /// Where to read the objects of a kind. Of ConfigMaps, only these.
    pub fn of(kind: Kind, config_maps: &'static [Key]) -> Vec<Self> {
        let all = Self { read_as: Some(kind), ..Self::new(kind.api_version(), kind.name(), kind.plural()) };
        match kind {
            Kind::ConfigMap => config_maps.iter().map(|only| Self { only: Some(only), ..all }).collect(),
            _ => vec![all],
        }
    }

    pub fn in_namespace(self, namespace: &'static str) -> Self {
        Self { namespace, ..self }
    }

    pub(crate) fn in_version(self, api_version: &'static str) -> Self {
        Self { api_version, ..self }
    }

    /// Itself in each version that Berth reads, newest first.
    pub(super) fn versions(self) -> impl Iterator<Item = Self> {
        let newest = self.read_as.map_or(self.api_version, Kind::api_version);
        let others = self.read_as.map_or(&[][..], Kind::other_api_versions);
        std::iter::once(newest).chain(others.iter().copied()).map(move |version| self.in_version(version))
    }

    /// The path of the objects in a namespace. With an empty one: of all, or of a kind that has no namespaces.
    pub fn collection(&self, namespace: &str) -> String {
        let root = if self.api_version == "v1" { "api" } else { "apis" };
        match namespace {
            "" => format!("/{root}/{}/{}", self.api_version, self.plural),
            _ => format!("/{root}/{}/namespaces/{namespace}/{}", self.api_version, self.plural),
        }
    }

    pub fn path(&self, key: &Key) -> String {
        format!("{}/{}", self.collection(key.namespace()), key.name())
    }

    /// The path to list or watch, ready for one more query parameter.
    pub(super) fn query(&self) -> String {
        match self.only {
            Some(key) => format!("{}?fieldSelector=metadata.name%3D{}&", self.collection(key.namespace()), key.name()),
            None => format!("{}?", self.collection(self.namespace)),
        }
    }

    /// A cluster may come to serve it late, or never.
    pub(crate) fn is_optional(&self) -> bool {
        self.read_as.map_or_else(|| self.api_version.contains(".volcano.sh/"), Kind::is_optional)
    }

    /// For a resource that an older installation's role may lack the right to read: what Berth risks without it.
    pub(crate) fn warning_if_forbidden(&self) -> Option<String> {
        let risk = match self.read_as? {
            Kind::DaemonSet | Kind::BatchJob => {
                "may miss their group-min-member and sla-waiting-time, and bind part of a gang"
            }
            Kind::VolumeAttachment => "does not count a volume that stays attached to a node after its pod has gone",
            Kind::NativePodGroup | Kind::CoschedulingPodGroup => "leaves the pods that name one waiting",
            Kind::HyperNode | Kind::KueueTopology | Kind::KaiTopology => "knows none of their domains",
            Kind::DeviceTaintRule => "may allocate a device that a rule has tainted",
            kind if kind.is_of_devices() => "leaves the pods that need devices waiting",
            Kind::ConfigMap if self.only?.name() == VGPU_CONFIG_MAP => "knows vGPU resources only by their usual names",
            Kind::ConfigMap if self.only?.name() == SETTINGS_MAP => "does without the settings there",
            Kind::ConfigMap if self.only?.name().ends_with(DISCOVERY_MAP_SUFFIX) => "knows none of its domains",
            _ => return None,
        };
        Some(self.warning(risk))
    }

    /// The same for a watch, which a controller can do without too.
    pub(crate) fn warning_if_watch_is_forbidden(&self) -> Option<String> {
        let makes_jobs = [Self::CRON_JOBS, Self::JOB_FLOWS].contains(self);
        if makes_jobs { Some(self.warning("makes no Jobs for them")) } else { self.warning_if_forbidden() }
    }

    fn warning(&self, risk: &str) -> String {
        format!("grant the rights to list and watch {self}: until then Berth {risk}")
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.only, self.api_version.split_once('/')) {
            (Some(key), _) => write!(f, "{} {key}", self.kind),
            (None, Some((group, _))) => write!(f, "{}.{group}", self.plural),
            (None, None) => f.write_str(self.plural),
        }
    }
}
