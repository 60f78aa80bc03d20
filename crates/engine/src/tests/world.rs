//! A cluster that keeps its own record of the objects, so that tests need not trust the engine's accounts.

use std::collections::BTreeMap;
use std::time::Duration;

use super::rules::{DISK_CLASS, capacity_key};
use super::transcript;
use crate::Engine;
use crate::model::*;
use crate::report::*;

pub fn key(name: &str) -> Key {
    Key::new("default", name)
}

pub fn cpu(cores: i64) -> Resources {
    Resources::from_iter([(CPU, cores * 1000)])
}

pub fn node(name: &str, cores: i64) -> Node {
    Node {
        name: name.into(),
        labels: Labels::from_iter([(HOSTNAME_LABEL, name)]),
        allocatable: Resources::from_iter([(CPU, cores * 1000), (MEMORY, 64 << 30), (PODS, 110)]),
        ..Node::default()
    }
}

pub fn only_node(name: &str) -> NodeSelector {
    NodeSelector(vec![NodeTerm { name: vec![Test::In(vec![name.into()])], ..NodeTerm::default() }])
}

pub fn hard_spread(topology: &str, selector: Option<LabelSelector>) -> Spread {
    let topology = topology.into();
    Spread { topology, max_skew: 1, hard: true, min_domains: 1, selector, honor_affinity: true, honor_taints: false }
}

pub fn request(amounts: Resources) -> Shared<Request> {
    let (scoring_cpu, scoring_memory) = (amounts.get(CPU).unwrap_or(100), amounts.get(MEMORY).unwrap_or(200 << 20));
    Shared::new(Request { amounts, scoring_cpu, scoring_memory })
}

/// A waiting pod of its own group, in the queue `default`.
pub fn pod(name: &str, cores: i64) -> Pod {
    let member = Member { grace_seconds: 30, ..Member::default() };
    Pod { key: key(name), uid: name.into(), request: request(cpu(cores)), member: Some(member), ..Pod::default() }
}

pub fn group_key(name: &str) -> GroupKey {
    GroupKey { key: key(name), kind: GroupKind::PodGroup }
}

pub fn gang(name: &str, min_pods: u32) -> Group {
    Group { min_pods, ..Group::new(group_key(name), DEFAULT_QUEUE.into(), Time(0)) }
}

pub fn preempting() -> World {
    let eviction = EvictionPolicy { priority: true, gang_timeout: true, ..EvictionPolicy::default() };
    World::new(Policy { eviction, ..Policy::default() })
}

/// Two queues of equal weight, `a` and `b`, that reclaim their shares.
pub fn reclaiming() -> World {
    let eviction = EvictionPolicy { reclaim: Some(Reclaim::Share), ..EvictionPolicy::default() };
    let mut world = World::new(Policy { eviction, sharing: Sharing::Weighted, ..Policy::default() });
    world.queue(Queue::new("a"));
    world.queue(Queue::new("b"));
    world
}

pub fn names(evictions: Vec<Eviction>) -> Vec<String> {
    evictions.iter().map(|eviction| format!("{} {}", eviction.reason.as_str(), eviction.pod.name())).collect()
}

impl Pod {
    pub fn on(self, node: &str) -> Self {
        Self { node: Some(node.into()), phase: Phase::Running, ..self }
    }

    pub fn with(mut self, edit: impl FnOnce(&mut Member)) -> Self {
        if let Some(member) = &mut self.member {
            edit(member);
        }
        self
    }

    pub fn priority(self, priority: i32) -> Self {
        self.with(|member| member.priority = priority)
    }

    pub fn in_group(self, group: &GroupKey) -> Self {
        self.with(|member| member.group = Membership::Declared(group.clone()))
    }

    pub fn in_queue(self, queue: &str, sla_wait: Option<Duration>) -> Self {
        let terms = Shared::new(ImpliedTerms { queue: queue.into(), min_pods: 1, sla_wait, topology: None });
        self.with(|member| member.group = Membership::Implied { controller: None, terms })
    }

    pub fn only_on(self, node: &str) -> Self {
        let node_selector = LabelSelector::of(&Labels::from_iter([(HOSTNAME_LABEL, node)]));
        Self { constraints: Shared::new(Constraints { node_selector, ..Constraints::default() }), ..self }
    }

    pub fn labelled(self, app: &str) -> Self {
        Self { labels: Labels::from_iter([("app", app)]), ..self }
    }

    /// It must share a node with a pod that is [`Self::labelled`] so.
    pub fn beside(self, app: &str) -> Self {
        let pods = PodSelector::within("default", Some(LabelSelector::of(&Labels::from_iter([("app", app)]))));
        let affinity = vec![PodTerm { topology: HOSTNAME_LABEL.into(), pods }];
        Self { constraints: Shared::new(Constraints { affinity, ..Constraints::default() }), ..self }
    }

    pub fn member(&self) -> &Member {
        self.member.as_ref().expect("the pod is not foreign")
    }

    pub fn amount(&self, resource: &str) -> i64 {
        if resource == PODS { 1 } else { self.request.amounts.get(resource).unwrap_or(0) }
    }
}

pub struct World {
    pub engine: Engine,
    pub now: Time,
    pub policy: Policy,
    pub nodes: BTreeMap<Name, Node>,
    pub pods: BTreeMap<Key, Pod>,
    pub groups: BTreeMap<GroupKey, Group>,
    pub queues: BTreeMap<Name, Queue>,
    pub pvcs: BTreeMap<Key, Pvc>,
    pub volumes: BTreeMap<Name, Volume>,
    pub capacities: BTreeMap<Key, StorageCapacity>,
    pub node_drivers: BTreeMap<Name, Vec<(Name, Option<u32>)>>,
    /// Each bind is held to `rules`.
    pub is_checked: bool,
    /// Every other change, in order.
    others: Vec<Change>,
}

impl World {
    pub fn new(policy: Policy) -> Self {
        let mut world = Self {
            engine: Engine::new(Options::default()),
            now: Time(1_000_000),
            policy: Policy::default(),
            nodes: BTreeMap::new(),
            pods: BTreeMap::new(),
            groups: BTreeMap::new(),
            queues: BTreeMap::new(),
            pvcs: BTreeMap::new(),
            volumes: BTreeMap::new(),
            capacities: BTreeMap::new(),
            node_drivers: BTreeMap::new(),
            is_checked: false,
            others: Vec::new(),
        };
        world.apply(Change::Policy(Box::new(policy)));
        world.queue(Queue { group_order: vec![GroupOrder::Priority], ..Queue::new(DEFAULT_QUEUE) });
        world
    }

    pub fn checked(policy: Policy) -> Self {
        Self { is_checked: true, ..Self::new(policy) }
    }

    pub fn apply(&mut self, change: Change) {
        transcript::note_change(&change);
        self.take_in(change);
    }

    fn take_in(&mut self, change: Change) {
        match change.clone() {
            Change::Policy(policy) => self.policy = *policy,
            Change::Node(node) => _ = self.nodes.insert(node.name.clone(), *node),
            Change::RemoveNode(name) => _ = self.nodes.remove(&name),
            Change::Pod(pod) => _ = self.pods.insert(pod.key.clone(), pod),
            Change::RemovePod(key) => _ = self.pods.remove(&key),
            Change::Group(group) => _ = self.groups.insert(group.key.clone(), *group),
            Change::RemoveGroup(key) => _ = self.groups.remove(&key),
            Change::Queue(queue) => _ = self.queues.insert(queue.name.clone(), *queue),
            Change::RemoveQueue(name) => _ = self.queues.remove(&name),
            Change::BindFailed { .. } | Change::EvictionFailed { .. } => {}
            Change::Storage(storage) => match *storage {
                StorageChange::Pvc(key, Some(pvc)) => _ = self.pvcs.insert(key, pvc),
                StorageChange::Volume(name, Some(volume)) => _ = self.volumes.insert(name, volume),
                StorageChange::Capacity(key, Some(capacity)) => _ = self.capacities.insert(key, capacity),
                StorageChange::NodeDrivers(node, limits) => _ = self.node_drivers.insert(node, limits),
                _ => self.others.push(change.clone()),
            },
            other => self.others.push(other),
        }
        self.engine.apply(change);
    }

    pub fn nodes(&mut self, nodes: impl IntoIterator<Item = Node>) {
        nodes.into_iter().for_each(|node| self.apply(Change::Node(Box::new(node))));
    }

    pub fn pods(&mut self, pods: impl IntoIterator<Item = Pod>) {
        pods.into_iter().for_each(|pod| self.apply(Change::Pod(pod)));
    }

    pub fn group(&mut self, group: Group) {
        self.apply(Change::Group(Box::new(group)));
    }

    pub fn queue(&mut self, queue: Queue) {
        self.apply(Change::Queue(Box::new(queue)));
    }

    pub fn storage(&mut self, change: StorageChange) {
        self.apply(Change::Storage(Box::new(change)));
    }

    pub fn set_eviction(&mut self, eviction: EvictionPolicy) {
        self.apply(Change::Policy(Box::new(Policy { eviction, ..self.policy.clone() })));
    }

    pub fn remove_pods(&mut self, goes: impl Fn(&Pod) -> bool) {
        let keys: Vec<Key> = self.pods.values().filter(|pod| goes(pod)).map(|pod| pod.key.clone()).collect();
        for key in keys {
            self.apply(Change::RemovePod(key));
        }
    }

    pub fn remove(&mut self, pod: &str) {
        self.apply(Change::RemovePod(key(pod)));
    }

    /// The changes that make this cluster from nothing.
    pub fn changes(&self) -> Vec<Change> {
        let mut all = vec![Change::Policy(Box::new(self.policy.clone()))];
        let mut storage = Vec::new();
        storage.extend(self.pvcs.clone().into_iter().map(|(key, pvc)| StorageChange::Pvc(key, Some(pvc))));
        storage.extend(self.volumes.clone().into_iter().map(|(name, it)| StorageChange::Volume(name, Some(it))));
        storage.extend(self.capacities.clone().into_iter().map(|(key, it)| StorageChange::Capacity(key, Some(it))));
        storage.extend(self.node_drivers.clone().into_iter().map(|(node, it)| StorageChange::NodeDrivers(node, it)));
        all.extend(storage.into_iter().map(|change| Change::Storage(Box::new(change))));
        all.extend(self.others.iter().cloned());
        all.extend(self.nodes.values().map(|node| Change::Node(Box::new(node.clone()))));
        all.extend(self.queues.values().map(|queue| Change::Queue(Box::new(queue.clone()))));
        all.extend(self.groups.values().map(|group| Change::Group(Box::new(group.clone()))));
        all.extend(self.pods.values().cloned().map(Change::Pod));
        all
    }

    /// A new engine on the same objects.
    pub fn fresh_engine(&self, options: Options) -> Engine {
        let mut engine = Engine::new(options);
        self.changes().into_iter().for_each(|change| engine.apply(change));
        engine
    }

    pub fn restart(&mut self) {
        transcript::note(|| "restart".into());
        self.engine = self.fresh_engine(Options::default());
    }

    /// One cycle, with its decisions carried out and reported back. Victims terminate, and stay until they are removed.
    pub fn cycle(&mut self) -> Decisions {
        let decisions = self.engine.decide(self.now);
        transcript::note_decisions(self.now, &decisions);
        let victims: Vec<Key> =
            decisions.plans.iter().flat_map(|plan| &plan.evictions).map(|it| it.pod.clone()).collect();
        for plan in &decisions.plans {
            if self.is_checked {
                self.assert_binds_are_allowed(plan, &victims);
            }
            for Binding { pod, node, volumes, .. } in &plan.binds {
                for step in volumes {
                    self.bind_pvc(step);
                }
                let bound = self.pods[pod].clone().on(node);
                self.take_in(Change::Pod(Pod { nominated: None, bound_at: Some(self.now), ..bound }));
            }
            for Nomination { pod, node, .. } in &plan.nominations {
                self.take_in(Change::Pod(Pod { nominated: node.clone(), ..self.pods[pod].clone() }));
            }
            for Eviction { pod, .. } in &plan.evictions {
                let deleted_by = Some(self.now + Duration::from_secs(30));
                self.take_in(Change::Pod(Pod { deleted_by, ..self.pods[pod].clone() }));
            }
        }
        decisions
    }

    /// Plays the volume controller and the CSI driver.
    fn bind_pvc(&mut self, VolumeStep { claim, volume, node }: &VolumeStep) {
        let pvc = self.pvcs[claim].clone();
        let name = volume.clone().unwrap_or_else(|| format!("for-{}", claim.name()).into());
        if let Some(bound) = &pvc.volume {
            assert_eq!(*bound, name, "{claim} is given two volumes");
            return;
        }
        let volume = if volume.is_some() { self.volumes[&name].clone() } else { self.provision(&pvc, node) };
        assert!(volume.claim.as_ref().is_none_or(|owner| owner.key == *claim), "{name} is given to two PVCs");
        self.storage(StorageChange::Pvc(claim.clone(), Some(Pvc { volume: Some(name.clone()), ..pvc })));
        self.storage(StorageChange::Volume(
            name,
            Some(Volume {
                claim: Some(Reference { key: claim.clone(), uid: Name::default() }),
                available: false,
                ..volume
            }),
        ));
    }

    fn provision(&mut self, pvc: &Pvc, node: &Name) -> Volume {
        let mut volume = Volume { class: pvc.class.clone(), driver: Some(pvc.class.clone()), ..Volume::default() };
        if pvc.class == DISK_CLASS {
            volume.affinity = Some(only_node(node));
            let mut capacity = self.capacities[&capacity_key(node)].clone();
            capacity.total = capacity.total.map(|total| total - pvc.bytes);
            self.storage(StorageChange::Capacity(capacity_key(node), Some(capacity)));
        }
        volume
    }

    /// Cycles until the engine has nothing more to do at this time. Returns the evictions.
    pub fn run(&mut self) -> Vec<Eviction> {
        let mut evictions = Vec::new();
        for _ in 0..50 {
            if self.engine.next_due().is_none_or(|due| due > self.now) {
                return evictions;
            }
            evictions.extend(self.cycle().plans.into_iter().flat_map(|plan| plan.evictions));
        }
        panic!("the engine never came to rest: {:#?}", [(); 4].map(|()| self.cycle()));
    }

    pub fn run_after(&mut self, seconds: u64) -> Vec<Eviction> {
        self.now = self.now + Duration::from_secs(seconds);
        self.run()
    }

    pub fn node_of(&self, pod: &str) -> Option<&str> {
        self.pods[&key(pod)].node.as_deref()
    }

    pub fn why(&mut self, pod: &str) -> String {
        self.engine.why(&key(pod)).map_or(String::new(), |wait| format!("{}: {wait}", wait.reason().as_str()))
    }

    /// Why each unbound pod waits. None may wait for nothing: a diagnosis tries the pod's turn afresh, and knows nothing
    /// of who sleeps.
    pub fn checked_waits(&mut self) -> Vec<Wait> {
        let mut waits = Vec::new();
        for pod in self.pods.values().filter(|pod| pod.node.is_none()) {
            let awaits_its_gang = self
                .group_of(pod)
                .is_some_and(|group| self.engine.members(&group.key).any(|mate| mate.pod.nominated.is_some()));
            let wait = self.engine.why(&pod.key).expect("a pod that waits has a reason");
            assert!(awaits_its_gang || wait != Wait::NextCycle, "{} waits for nothing", pod.key);
            waits.push(wait);
        }
        waits
    }

    pub fn group_of(&self, pod: &Pod) -> Option<&Group> {
        match &pod.member.as_ref()?.group {
            Membership::Declared(key) => self.groups.get(key),
            Membership::Implied { .. } => None,
        }
    }

    pub fn queue_of<'a>(&'a self, pod: &'a Pod) -> Option<&'a Name> {
        match &pod.member.as_ref()?.group {
            Membership::Declared(key) => self.groups.get(key).map(|group| &group.queue),
            Membership::Implied { terms, .. } => Some(&terms.queue),
        }
    }

    /// The names of a pod's queue and of its ancestors.
    pub fn queues_of(&self, pod: &Pod) -> Vec<Name> {
        std::iter::successors(self.queue_of(pod).cloned(), |name| {
            self.queues.get(name).filter(|_| name != ROOT_QUEUE).map(|queue| queue.parent.clone())
        })
        .collect()
    }

    /// The pods that are bound and not terminating.
    pub fn running(&self) -> impl Iterator<Item = &Pod> + Clone {
        self.pods.values().filter(|pod| pod.node.is_some() && pod.deleted_by.is_none())
    }

    pub fn queue_use(&self, queue: &Name, resource: &str) -> i64 {
        self.running().filter(|pod| self.queues_of(pod).contains(queue)).map(|pod| pod.amount(resource)).sum()
    }

    pub fn total(&self, resource: &str) -> i64 {
        self.nodes.values().filter_map(|node| node.allocatable.get(resource)).sum()
    }
}
