//! Translates objects into the engine's changes. Every rule that depends on a dialect is here or in [`crate::config`].
//!
//! ```text
//! ConfigMap, file ─ configuration ─┬─ Policy     with dialect, which says whose queues they are
//! Queue ─────── volcano_queues ────┼─ Queue      under Volcano's configuration
//!               yunikorn_queues ───┘             under YuniKorn's, grown by applications
//! Pod ── pods ──┬── applications ──┬─ Group
//! PodGroup ─────┼── pod_groups ────┘
//!               └── member ────────── Pod        with what its namespace holds: owners, Services
//!                   requests, sub_groups         the topology that a group asks for, and its parts
//! HyperNode ─── hyper_nodes ─┬─────── Topology
//! Topology, settings ─ hierarchies
//! ```
//!
//! A pod *joins* the records that it bears on, and *leaves* them when it changes or goes. Those that it touched are
//! then *settled*, which emits their groups and frees the empty ones.

mod applications;
mod cards;
mod classes;
mod configuration;
mod constraints;
mod controller_groups;
mod dialect;
mod gangs;
mod hierarchies;
mod hyper_nodes;
mod marks;
mod member;
mod namespace;
mod options;
mod pod_groups;
mod pods;
mod requests;
mod settings;
mod sub_groups;
mod task_groups;
mod task_topology;
#[cfg(test)]
mod tests;
mod volcano_queues;
mod yunikorn_queues;

use berth_engine::model::devices::DeviceChange;
use berth_engine::model::{Change, Key, Labels, Name, StorageChange};
use foldhash::HashMap;

pub use self::applications::ApplicationView;
use self::applications::Applications;
use self::classes::Classes;
use self::configuration::Configuration;
use self::dialect::DialectChoice;
pub use self::dialect::InForce;
use self::hierarchies::Hierarchies;
pub use self::marks::{application_id, job_of, shown_job, user_of};
use self::member::Recent;
pub use self::member::unsupported_need;
use self::namespace::Namespace;
pub use self::options::{CatalogOptions, NodeLabel};
use self::pod_groups::{Definition, PodGroups, pod_group_key};
use self::pods::Pods;
pub use self::task_groups::{is_in_a_fair_queue, is_over_the_max};
use self::volcano_queues::Queues;
pub use self::yunikorn_queues::QueueState;
use self::yunikorn_queues::Tree;
use crate::decode::describe;
use crate::{Diagnostic, Kind, Object, Pod};

type Sink<'a> = &'a mut dyn FnMut(Change);

/// Which pods are Berth's own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Schedulers {
    /// Those that name one of these.
    Named(Vec<Name>),
    /// Every pending pod, and the bound ones that name `berth`, `volcano` or `yunikorn`.
    Unnamed,
}

impl Schedulers {
    pub fn serves(&self, name: &str) -> bool {
        match self {
            Self::Named(names) => names.iter().any(|own| own == name),
            Self::Unnamed => matches!(name, "berth" | "volcano" | "yunikorn"),
        }
    }

    fn owns(&self, pod: &Pod) -> bool {
        *self == Self::Unnamed && pod.model.node.is_none() || self.serves(&pod.facts.scheduler_name)
    }
}

/// The objects that bear on one another, kept so that a change to one can be followed through to the rest.
pub struct Catalog {
    schedulers: Schedulers,
    options: CatalogOptions,
    started: bool,
    configuration: Configuration,
    dialect_choice: DialectChoice,
    classes: Classes,
    namespaces: HashMap<Name, Namespace>,
    hierarchies: Hierarchies,
    queues: Queues,
    tree: Tree,
    pod_groups: PodGroups,
    applications: Applications,
    pods: Pods,
    recent: Recent,
    warnings: Warnings,
}

#[derive(Default)]
struct Warnings(Vec<Diagnostic>);

impl Warnings {
    /// A cluster full of the same typo must not fill a terminal.
    const MOST: usize = 200;

    fn about(&mut self, kind: Kind, key: &Key, message: impl Into<String>) {
        let note = match self.0.len() {
            ..Self::MOST => Diagnostic::about(describe(kind, key), message),
            _ => Diagnostic::about("objects", "there are more warnings than are shown"),
        };
        if !self.0.contains(&note) {
            self.0.push(note);
        }
    }

    /// For warnings that are worked out again on each change: adds the new ones, and remembers all in `reported`.
    fn add_unreported(&mut self, current: Vec<Diagnostic>, reported: &mut Vec<Diagnostic>) {
        self.0.extend(current.iter().filter(|warning| !reported.contains(warning)).cloned());
        *reported = current;
    }
}

impl Catalog {
    pub fn new(schedulers: Schedulers) -> Self {
        Self {
            schedulers,
            options: CatalogOptions::default(),
            started: false,
            configuration: Configuration::default(),
            dialect_choice: DialectChoice::default(),
            classes: Classes::default(),
            namespaces: HashMap::default(),
            hierarchies: Hierarchies::default(),
            queues: Queues::default(),
            tree: Tree::default(),
            pod_groups: PodGroups::default(),
            applications: Applications::default(),
            pods: Pods::default(),
            recent: Recent::default(),
            warnings: Warnings::default(),
        }
    }

    /// For a catalog that has been given no object yet.
    pub fn with_options(mut self, options: CatalogOptions) -> Self {
        self.configuration.sources.names = options.config_maps.clone();
        self.queues.default_queue = options.default_queue.clone();
        Self { options, ..self }
    }

    /// Emits the policy, queues, groups and pods, which until now were only kept. From here on they are emitted at once.
    ///
    /// Call it when every object that there is has been applied: which pod founds an application, and which queue
    /// that goes to, must not depend on the order of arrival. An error is a bad configuration, and the catalog has
    /// started all the same: with Volcano's built-in one, or with YuniKorn's applications all waiting.
    pub fn start(&mut self, sink: &mut impl FnMut(Change)) -> Result<(), Diagnostic> {
        if self.started {
            return Ok(());
        }
        let outcome = self.refresh_configuration();
        let of_settings = self.configuration.settings.refresh(&mut self.warnings);
        self.started = true;
        self.start_hierarchies(sink);
        self.rebuild(sink);
        match (outcome, of_settings) {
            (Err(first), Err(second)) => {
                // A fault in the user's own input comes before one that a cluster has stored.
                let (error, warning) = if first.stored { (second, first) } else { (first, second) };
                self.warnings.0.push(warning);
                Err(error)
            }
            (first, second) => first.and(second),
        }
    }

    /// Adds or replaces an object. An error is a bad configuration, which leaves the old one in force.
    pub fn apply(&mut self, object: Object, sink: &mut impl FnMut(Change)) -> Result<(), Diagnostic> {
        let storage = |change| Change::Storage(Box::new(change));
        let devices = |change| Change::Devices(Box::new(change));
        let name = |key: &Key| Name::from(key.name());
        match object {
            Object::Pod(pod) => self.put_pod(pod, sink),
            Object::Node(node) if self.options.selects_node(&node.value.labels) => {
                let (name, labels) = (node.value.name.clone(), node.value.labels.clone());
                sink(Change::Node(Box::new(node.value)));
                self.put_node_labels(name, Some(labels), sink);
            }
            // It may have had the label until now.
            Object::Node(node) => self.remove_node(node.value.name, sink),
            Object::HyperNode(hyper_node) => self.put_hyper_node(name(&hyper_node.meta.key), Some(&hyper_node), sink),
            Object::Topology(topology) => {
                self.put_topology(topology.value.kind, name(&topology.meta.key), Some(*topology), sink);
            }
            Object::PodGroup(group) => self.put_pod_group(group.meta, Definition::Volcano(group.value), sink),
            Object::Gang(gang) => self.put_pod_group(gang.meta, Definition::Gang(gang.value), sink),
            Object::Queue(queue) => self.put_queue(&name(&queue.meta.key), Some(queue), sink),
            Object::ConfigMap(map) => return self.put_config_map(*map, sink),
            Object::Namespace(namespace) => {
                sink(Change::Namespace(name(&namespace.meta.key), namespace.meta.labels));
                self.put_namespace(&namespace.meta.key, namespace.meta.annotations, sink);
            }
            Object::PriorityClass(class) => self.put_class(class.meta.key.name(), Some(&class), sink),
            Object::Service(service) => self.put_service(&service.meta.key, service.value, sink),
            Object::Workload(owner) => {
                self.look_for_installation(owner.value.kind, &owner.meta);
                self.put_owner(owner.value.kind, &owner.meta.key, Some(&owner), sink);
            }
            Object::ResourceQuota(quota) => sink(Change::NamespaceQuota(quota.meta.key, Some(quota.value))),
            Object::PodDisruptionBudget(budget) => sink(Change::Budget(budget.meta.key, Some(Box::new(budget.value)))),
            Object::StorageClass(class) => {
                sink(storage(StorageChange::Class(name(&class.meta.key), Some(class.value))))
            }
            Object::CsiDriver(driver) => {
                sink(storage(StorageChange::Driver(name(&driver.meta.key), Some(driver.value))));
            }
            Object::CsiNode(node) => sink(storage(StorageChange::NodeDrivers(name(&node.meta.key), node.value))),
            Object::CsiStorageCapacity(room) => sink(storage(StorageChange::Capacity(room.meta.key, Some(room.value)))),
            Object::VolumeAttachment(attachment) => {
                sink(storage(StorageChange::Attachment(name(&attachment.meta.key), Some(attachment.value))));
            }
            Object::PersistentVolume(volume) => {
                sink(storage(StorageChange::Volume(name(&volume.meta.key), Some(volume.value))));
            }
            Object::PersistentVolumeClaim(claim) => {
                sink(storage(StorageChange::Pvc(claim.meta.key, Some(claim.value))));
            }
            Object::DeviceClass(class) => sink(devices(DeviceChange::Class(name(&class.meta.key), Some(class.value)))),
            Object::DeviceTaintRule(rule) => sink(devices(DeviceChange::TaintRule(name(&rule.meta.key), rule.value))),
            Object::ResourceSlice(slice) => {
                sink(devices(DeviceChange::Slice(name(&slice.meta.key), Some(slice.value))))
            }
            Object::ResourceClaim(claim) => sink(devices(DeviceChange::Claim(claim.meta.key, Some(claim.value)))),
            // Only the claims that are made from it count.
            Object::ResourceClaimTemplate(_) => {}
            // Admission has already written these into the pods.
            Object::RuntimeClass(_) | Object::LimitRange(_) => {}
            // Its PodGroup and its pods say all that matters.
            Object::VolcanoJob(_) => {}
        }
        Ok(())
    }

    pub fn remove(&mut self, kind: Kind, key: &Key, sink: &mut impl FnMut(Change)) {
        let storage = |change| Change::Storage(Box::new(change));
        let devices = |change| Change::Devices(Box::new(change));
        let name = Name::from(key.name());
        match kind {
            Kind::Pod => self.remove_pod(key, sink),
            Kind::Node => self.remove_node(name, sink),
            Kind::HyperNode => self.put_hyper_node(name, None, sink),
            Kind::KueueTopology | Kind::KaiTopology => self.put_topology(kind, name, None, sink),
            Kind::PodGroup | Kind::NativePodGroup | Kind::CoschedulingPodGroup => {
                self.replace_pod_group(&pod_group_key(kind, key), None, sink);
            }
            Kind::Queue => self.put_queue(&name, None, sink),
            Kind::ConfigMap => self.remove_config_map(key, sink),
            Kind::Namespace => {
                sink(Change::Namespace(name, Labels::default()));
                self.put_namespace(key, Labels::default(), sink);
            }
            Kind::PriorityClass => self.put_class(&name, None, sink),
            Kind::Service => self.put_service(key, Labels::default(), sink),
            Kind::Deployment | Kind::ReplicaSet | Kind::StatefulSet | Kind::DaemonSet | Kind::BatchJob => {
                self.put_owner(kind, key, None, sink);
            }
            Kind::ResourceQuota => sink(Change::NamespaceQuota(key.clone(), None)),
            Kind::PodDisruptionBudget => sink(Change::Budget(key.clone(), None)),
            Kind::StorageClass => sink(storage(StorageChange::Class(name, None))),
            Kind::CsiDriver => sink(storage(StorageChange::Driver(name, None))),
            Kind::CsiNode => sink(storage(StorageChange::NodeDrivers(name, Vec::new()))),
            Kind::CsiStorageCapacity => sink(storage(StorageChange::Capacity(key.clone(), None))),
            Kind::VolumeAttachment => sink(storage(StorageChange::Attachment(name, None))),
            Kind::PersistentVolume => sink(storage(StorageChange::Volume(name, None))),
            Kind::PersistentVolumeClaim => sink(storage(StorageChange::Pvc(key.clone(), None))),
            Kind::DeviceClass => sink(devices(DeviceChange::Class(name, None))),
            Kind::DeviceTaintRule => sink(devices(DeviceChange::TaintRule(name, None))),
            Kind::ResourceSlice => sink(devices(DeviceChange::Slice(name, None))),
            Kind::ResourceClaim => sink(devices(DeviceChange::Claim(key.clone(), None))),
            Kind::RuntimeClass | Kind::LimitRange | Kind::VolcanoJob | Kind::ResourceClaimTemplate => {}
        }
    }

    /// The warnings since the last call, those of each new configuration included.
    pub fn take_warnings(&mut self) -> Vec<Diagnostic> {
        std::mem::take(&mut self.warnings.0)
    }

    /// Whether pods that name this scheduler are Berth's own.
    pub fn serves(&self, scheduler_name: &str) -> bool {
        self.schedulers.serves(scheduler_name)
    }

    fn remove_node(&mut self, name: Name, sink: Sink) {
        sink(Change::RemoveNode(name.clone()));
        self.put_node_labels(name, None, sink);
    }

    /// Emits everything afresh, as at the start and when the other dialect takes over.
    fn rebuild(&mut self, sink: Sink) {
        self.forget_applications(sink);
        self.pod_groups.forget_pods();
        self.namespaces.values_mut().for_each(Namespace::forget_pods);
        self.emit_policy(sink);
        self.emit_queues(sink);
        for id in self.pods.ids() {
            self.join(id, None);
        }
        self.settle(sink);
        self.emit_all_pods(sink);
    }

    fn emit_policy(&self, sink: Sink) {
        sink(Change::Policy(Box::new(self.configuration.policy())));
    }

    fn emit_all_pods(&mut self, sink: Sink) {
        for id in self.pods.ids() {
            self.emit_pod(id, sink);
        }
    }

    /// Emits the groups that have changed. Applications come first, since PodGroups take their queues from them.
    fn settle(&mut self, sink: Sink) {
        if self.started {
            self.settle_applications(sink);
            self.settle_pod_groups(sink);
        }
    }
}
