//! A cluster that keeps its own record of the objects, so that tests need not trust the engine's accounts.

use std::collections::BTreeMap;
use std::time::Duration;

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
        self.member.iter_mut().next().map(edit);
        self
    }

    pub fn priority(self, priority: i32) -> Self {
        self.with(|member| member.priority = priority)
    }

    pub fn in_group(self, group: &GroupKey) -> Self {
        self.with(|member| member.group = Membership::Declared(group.clone()))
    }

    pub fn in_queue(self, queue: &str, sla_wait: Option<Duration>) -> Self {
        let terms = Shared::new(ImpliedTerms { queue: queue.into(), min_pods: 1, sla_wait });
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
    /// Every other change, in order.
    others: Vec<Change>,
}

impl World {
    pub fn new(policy: Policy) -> Self {
        let (nodes, pods, groups, queues, others) = Default::default();
        let engine = Engine::new(Options::default());
        let mut world =
            Self { engine, now: Time(1_000_000), policy: policy.clone(), nodes, pods, groups, queues, others };
        world.apply(Change::Policy(Box::new(policy)));
        world.queue(Queue { group_order: vec![GroupOrder::Priority], ..Queue::new(DEFAULT_QUEUE) });
        world
    }

    pub fn apply(&mut self, change: Change) {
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

    pub fn remove(&mut self, pod: &str) {
        self.apply(Change::RemovePod(key(pod)));
    }

    /// The changes that make this cluster from nothing.
    pub fn changes(&self) -> Vec<Change> {
        let mut all = vec![Change::Policy(Box::new(self.policy.clone()))];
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
        self.engine = self.fresh_engine(Options::default());
    }

    /// One cycle, with its decisions carried out and reported back. Victims terminate, and stay until they are removed.
    pub fn cycle(&mut self) -> Decisions {
        let decisions = self.engine.decide(self.now);
        for plan in &decisions.plans {
            for Binding { pod, node, .. } in &plan.binds {
                self.pods([Pod { nominated: None, bound_at: Some(self.now), ..self.pods[pod].clone().on(node) }]);
            }
            for Nomination { pod, node, .. } in &plan.nominations {
                self.pods([Pod { nominated: node.clone(), ..self.pods[pod].clone() }]);
            }
            for Eviction { pod, .. } in &plan.evictions {
                self.pods([Pod { deleted_by: Some(self.now + Duration::from_secs(30)), ..self.pods[pod].clone() }]);
            }
        }
        decisions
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

    pub fn group_of(&self, pod: &Pod) -> Option<&Group> {
        match &pod.member.as_ref()?.group {
            Membership::Declared(key) => self.groups.get(key),
            Membership::Implied { .. } => None,
        }
    }

    /// The names of a pod's queue and of its ancestors.
    pub fn queues_of(&self, pod: &Pod) -> Vec<Name> {
        let leaf = pod.member.as_ref().and_then(|member| match &member.group {
            Membership::Declared(key) => self.groups.get(key).map(|group| group.queue.clone()),
            Membership::Implied { terms, .. } => Some(terms.queue.clone()),
        });
        std::iter::successors(leaf, |name| {
            self.queues.get(name).filter(|_| name != ROOT_QUEUE).map(|queue| queue.parent.clone())
        })
        .collect()
    }

    /// By bound pods that are not terminating.
    pub fn queue_use(&self, queue: &Name, resource: &str) -> i64 {
        let running = self.pods.values().filter(|pod| pod.node.is_some() && pod.deleted_by.is_none());
        running.filter(|pod| self.queues_of(pod).contains(queue)).map(|pod| pod.amount(resource)).sum()
    }

    /// No node or queue is over its limit, and no gang is in part.
    pub fn assert_sound(&self, seed: u64) {
        for node in self.nodes.values() {
            for resource in [CPU, MEMORY, GPU, PODS] {
                let used: i64 = self
                    .pods
                    .values()
                    .filter(|pod| pod.node.as_ref() == Some(&node.name))
                    .map(|pod| pod.amount(resource))
                    .sum();
                assert!(
                    used <= node.allocatable.get(resource).unwrap_or(0),
                    "seed {seed}: {} is overfull in {resource}",
                    node.name
                );
            }
        }
        for queue in self.queues.values() {
            for (resource, limit) in queue.limit.iter() {
                assert!(
                    self.queue_use(&queue.name, resource) <= limit,
                    "seed {seed}: queue {} is over its {resource}",
                    queue.name
                );
            }
        }
        for group in self.groups.values() {
            let bound = self
                .pods
                .values()
                .filter(|pod| pod.node.is_some() && pod.deleted_by.is_none() && self.group_of(pod) == Some(group));
            let bound = bound.count() as u32;
            assert!(
                bound == 0 || bound >= group.min_pods,
                "seed {seed}: {} has {bound} of {}",
                group.key,
                group.min_pods
            );
        }
    }
}
