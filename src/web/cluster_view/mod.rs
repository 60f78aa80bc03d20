//! One copy of the scheduler's state, for all clients. `copy` runs on the scheduler's thread, and mostly clones
//! shared pointers. `arrange` sorts and sums, elsewhere.

mod domains;
mod jobs;
mod waiting;

use berth_engine::Engine;
use berth_engine::model::devices::Card;
use berth_engine::model::{self, GroupKey, GroupKind, Key, Name, Policy, Resources, Time};
use berth_engine::report::{CardLoad, DeviceView, HierarchyView, PodState, PodView, Reason};
use berth_objects::JOB_NAME_LABELS;
use berth_objects::catalog::QueueState;
use berth_objects::config::Dialect;
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

pub use self::domains::Domain;
pub use self::jobs::{Job, PodsByState};
pub use self::waiting::Waiting;
use super::source::{Evicted, Role, SchedulerState};
use crate::report::{self, EmptyGroup, PodDevice, places, shown_job, stood_in_for};

pub struct ClusterView {
    /// When it was last known to be current.
    pub time: Time,
    /// The cluster is out of reach.
    pub is_stale: bool,
    pub role: Role,
    pub dialect: Dialect,
    pub policy: Policy,
    /// Why a stored configuration, or Berth's own settings, are not in force.
    pub faults: Vec<String>,
    pub capacity: Resources,
    /// Depth first.
    pub queues: Vec<Queue>,
    /// By name.
    pub nodes: Vec<Node>,
    /// Hierarchy by hierarchy, depth first.
    pub domains: Vec<Domain>,
    /// By name.
    pub pods: Vec<Pod>,
    /// By name.
    pub jobs: Vec<Job>,
    pub applications: HashMap<Name, Application>,
    /// By place in the queue, then by age.
    pub waiting: Vec<Waiting>,
    /// Newest first.
    pub evictions: Vec<Evicted>,
}

pub struct Queue {
    pub report: report::Queue,
    pub spec: model::Queue,
    pub queue_state: Option<QueueState>,
    pub running_applications: u32,
}

pub struct Node {
    pub name: Name,
    pub labels: model::Labels,
    pub taints: Vec<model::Taint>,
    pub cordoned: bool,
    pub is_ready: bool,
    pub allocatable: Resources,
    pub used: Resources,
    pub reserved_for: Option<GroupKey>,
    pub devices: Vec<DeviceView>,
    pub cards: Vec<(Card, CardLoad)>,
}

pub struct Pod {
    pub spec: model::Pod,
    pub state: State,
    pub node: Option<Name>,
    pub reason: Option<Reason>,
    /// `None` for another scheduler's pod.
    pub group: Option<GroupKey>,
    pub queue: Option<Name>,
    /// Its YuniKorn application, where that is not its group.
    pub application: Option<Name>,
    pub devices: Vec<PodDevice>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum State {
    Waiting,
    Placed,
    Leaving,
    Ended,
}

pub struct Application {
    pub created: Time,
    pub user: Name,
    pub groups: Vec<Name>,
    pub rejection: Option<Name>,
    /// The limits of its user and its user's group.
    pub quotas: Vec<model::Quota>,
}

/// A view that is not yet in order.
pub struct Unsorted {
    cluster_view: ClusterView,
    /// From 1, for each job in its queue's line.
    places: HashMap<GroupKey, usize>,
    empty_groups: Vec<EmptyGroup>,
    stood_in_for: HashSet<Key>,
    hierarchies: Vec<HierarchyView>,
}

impl ClusterView {
    pub fn copy(scheduler: &SchedulerState<'_>) -> Unsorted {
        let (engine, catalog, dialect) = (&*scheduler.engine, scheduler.catalog, scheduler.catalog.dialect());
        let of_plan: HashMap<_, _> = scheduler.pending_groups.iter().map(|group| (&group.group.0, group)).collect();
        let mut empty_groups = EmptyGroup::all(engine, catalog);
        for group in &mut empty_groups {
            group.cause = of_plan.get(&group.group.0).map_or(group.cause.take(), |planned| planned.cause.clone());
        }
        let reports = report::Queue::tree(engine, empty_groups.iter().filter(|group| group.cause.is_some()));
        let queues = engine.queues().into_iter().zip(reports).map(|(view, report)| Queue {
            spec: view.queue.clone(),
            queue_state: catalog.queue_state(&view.queue.name),
            running_applications: view.running_applications,
            report,
        });
        let queues: Vec<Queue> = queues.collect();
        let nodes = engine.nodes().map(|view| Node {
            name: view.node.name.clone(),
            labels: view.node.labels.clone(),
            taints: view.node.taints.clone(),
            cordoned: view.node.cordoned,
            is_ready: !view.node.is_unready(),
            cards: view.node.cards.iter().cloned().zip(view.card_loads.iter().copied()).collect(),
            devices: engine.devices_on(&view.node.name),
            reserved_for: view.reserved_for.cloned(),
            allocatable: view.allocatable,
            used: view.used,
        });
        let pods = engine.pods().map(|view| {
            let is_apart = dialect == Dialect::YuniKorn && view.group.is_some_and(|group| !is_application(group));
            let application = is_apart.then(|| catalog.application_of(&view.pod.key)).flatten();
            Pod::new(view, application.map(|application| application.id.clone()), engine)
        });
        let applications = catalog.applications().map(|view| {
            let (user, groups, rejection) = (view.user.clone(), view.groups.to_vec(), view.rejection.cloned());
            let group = engine.group(&GroupKey { key: Key::new("", view.id), kind: GroupKind::Application });
            let quotas = group.and_then(|group| Some(group.declared?.quotas.clone())).unwrap_or_default();
            (view.id.clone(), Application { created: view.created, user, groups, rejection, quotas })
        });
        let config_faults = Dialect::ALL.into_iter().filter_map(|dialect| catalog.config_fault(dialect));
        let faults = config_faults.chain(catalog.settings_fault()).map(ToString::to_string).collect();
        Unsorted {
            places: places(engine, &empty_groups),
            empty_groups,
            stood_in_for: stood_in_for(engine),
            hierarchies: engine.hierarchies(),
            cluster_view: Self {
                time: scheduler.stale_since.unwrap_or(scheduler.now),
                is_stale: scheduler.stale_since.is_some(),
                role: scheduler.role,
                dialect,
                policy: engine.policy().clone(),
                faults,
                capacity: engine.capacity(),
                queues,
                nodes: nodes.collect(),
                domains: Vec::new(),
                pods: pods.collect(),
                applications: applications.collect(),
                jobs: Vec::new(),
                waiting: Vec::new(),
                evictions: (scheduler.evictions)(),
            },
        }
    }

    pub fn node(&self, name: &str) -> Option<&Node> {
        self.nodes.get(self.nodes.binary_search_by(|node| node.name.as_str().cmp(name)).ok()?)
    }

    pub fn pod(&self, key: &Key) -> Option<&Pod> {
        self.pods.get(self.pods.binary_search_by(|pod| pod.spec.key.cmp(key)).ok()?)
    }

    /// By its name as it is shown.
    pub fn job(&self, name: &str) -> Option<&Job> {
        self.jobs.get(self.jobs.binary_search_by(|job| job.name.as_str().cmp(name)).ok()?)
    }

    /// For an operator's job, whose gangs have other names: the first of them that waits, or else the first.
    pub fn gang_of_operators_job(&self, job: &str) -> Option<&Job> {
        let (namespace, name) = job.split_once('/')?;
        let names_it = |pod: &&Pod| {
            let mut names = JOB_NAME_LABELS.iter().filter_map(|label| pod.spec.labels.get(label));
            pod.spec.key.namespace() == namespace && names.any(|each| each == name)
        };
        let pod = self.pods.iter().filter(names_it).min_by_key(|pod| pod.state != State::Waiting)?;
        self.job(&pod.job()?.to_string())
    }

    /// A queue and those below it, depth first. Empty if there is no such queue.
    pub fn subtree(&self, name: &str) -> &[Queue] {
        let start = self.queues.iter().position(|queue| queue.spec.name == name).unwrap_or(self.queues.len());
        let rest = &self.queues[start..];
        let Some((top, below)) = rest.split_first() else { return rest };
        &rest[..=below.iter().take_while(|queue| queue.report.depth > top.report.depth).count()]
    }

    /// The names in a subtree. Work can name a queue that does not exist, so the top is always among them.
    pub fn names_within(&self, name: &str) -> HashSet<Name> {
        self.subtree(name).iter().map(|queue| queue.spec.name.clone()).chain([name.into()]).collect()
    }

    /// What the pods on all nodes request.
    pub fn used(&self) -> Resources {
        let mut used = Resources::default();
        self.nodes.iter().for_each(|node| used.add(&node.used, 1));
        used
    }
}

impl Unsorted {
    pub fn arrange(self) -> ClusterView {
        let Self { mut cluster_view, places, empty_groups, stood_in_for, hierarchies } = self;
        cluster_view.nodes.sort_by_cached_key(|node| node.name.clone());
        cluster_view.pods.sort_by_cached_key(|pod| pod.spec.key.clone());
        cluster_view.domains = hierarchies.iter().flat_map(|each| domains::with_room(each, &cluster_view)).collect();
        let backlog = waiting::Backlog { places: &places, empty_groups: &empty_groups, stood_in_for: &stood_in_for };
        cluster_view.waiting = backlog.rows(&cluster_view.pods);
        cluster_view.jobs = jobs::gather(&cluster_view.pods, &empty_groups, &cluster_view.waiting);
        cluster_view
    }
}

impl Node {
    /// Whether new work could go there.
    fn is_open(&self) -> bool {
        self.is_ready && !self.cordoned && self.reserved_for.is_none()
    }
}

impl Pod {
    fn new(view: PodView<'_>, application: Option<Name>, engine: &Engine) -> Self {
        let (state, node, reason) = match view.state {
            PodState::Waiting(reason) => (State::Waiting, None, reason),
            PodState::Nominated(_) => (State::Waiting, None, Some(Reason::RoomHeld)),
            PodState::Placed(node) => (State::Placed, Some(node.clone()), None),
            PodState::Leaving(node) => (State::Leaving, Some(node.clone()), None),
            PodState::Ended => (State::Ended, None, None),
        };
        let (group, queue) = (view.group.cloned(), view.queue.cloned());
        let devices = if node.is_some() { PodDevice::all_of(engine, &view.pod.key) } else { Vec::new() };
        Self { spec: view.pod.clone(), state, node, reason, group, queue, application, devices }
    }

    pub fn job(&self) -> Option<GroupKey> {
        shown_job(&PodView { pod: &self.spec, state: PodState::Ended, group: self.group.as_ref(), queue: None })
    }

    pub fn is_placeholder(&self) -> bool {
        self.group.as_ref().is_some_and(|group| group.kind == GroupKind::Placeholders)
    }

    /// With the one pod that it is, as the accounts of queues and nodes count it.
    pub fn demand(&self) -> Resources {
        let mut demand = self.spec.request.amounts.clone();
        demand.set(model::PODS, 1);
        demand
    }
}

fn is_application(group: &GroupKey) -> bool {
    matches!(group.kind, GroupKind::Application | GroupKind::Placeholders)
}
