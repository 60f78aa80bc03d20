//! Random nodes, pods, storage, policies and queue trees. Topologies are made in `domains`, and devices in `devices`.

use std::time::Duration;

use super::rules::{DISK_CLASS, LOCAL_CLASS, SHARED_CLASS, capacity_key};
use super::tape::{Case, Tape};
use super::world::*;
use crate::model::*;
use crate::plugins::example::LICENSED_IMAGE;

/// The length of a tape that is enough for any node or job here.
pub const CHOICES: usize = 192;
pub const LEAVES: [&str; 4] = ["a", "b", "c", "d"];

const IMAGES: [(&str, i64); 2] = [("torch:2", 7 << 30), ("spark:4", 600 << 20)];
/// Unlike the hostname, no two nodes share its value.
pub const NAME_LABEL: &str = "name";

pub fn any_node(tape: &mut Tape, name: &str) -> Node {
    let mut labels = vec![(HOSTNAME_LABEL, name.to_owned()), (NAME_LABEL, name.to_owned())];
    labels.push(("generation", tape.int(3..=6).to_string()));
    for (key, values) in [(ZONE_LABEL, "abc"), ("rack", "123456789"), ("disk", "sh"), (NODE_GROUP_LABEL, "xy")] {
        if tape.below(8) > 0 {
            labels.push((key, tape.pick(&values.chars().collect::<Vec<_>>()).to_string()));
        }
    }
    if tape.one_in(60) {
        labels.push((HOSTNAME_LABEL, "twin".into()));
    }
    let (cores, memory) =
        tape.pick(&[(4000, 16 << 30), (7910, 31_960_236 << 10), (16_000, 64_000_000_000), (16_000, 32 << 30)]);
    let mut allocatable = Resources::from_iter([(CPU, cores), (MEMORY, memory), (PODS, tape.pick(&[110, 110, 3]))]);
    if tape.one_in(3) {
        allocatable.set(GPU, tape.pick(&[2, 8]));
    }
    if tape.one_in(40) {
        allocatable.remove(MEMORY);
    }
    let effects = [Effect::NoSchedule, Effect::NoExecute, Effect::PreferNoSchedule, Effect::PreferNoSchedule];
    Node {
        name: name.into(),
        labels: labels.into_iter().collect(),
        taints: tape.some(3, |tape| Taint {
            key: tape.pick(&["pool", "spot"]).into(),
            value: "x".into(),
            effect: tape.pick(&effects),
        }),
        cordoned: tape.one_in(15),
        allocatable,
        images: IMAGES.iter().filter(|_| tape.one_in(4)).map(|&(image, bytes)| (image.into(), bytes)).collect(),
        ..Node::default()
    }
}

pub fn requirement(key: &str, test: Test) -> LabelSelector {
    LabelSelector(vec![Requirement { key: key.into(), test }])
}

fn node_term(tape: &mut Tape) -> NodeTerm {
    let zones = vec![tape.pick(&["a", "b", "c"]).into(), "a".into()];
    let names = vec![format!("n{}", tape.below(5)).into()];
    let by_label = |key, test| NodeTerm { labels: requirement(key, test), name: Vec::new() };
    let by_name = |test| NodeTerm { name: vec![test], ..NodeTerm::default() };
    match tape.below(9) {
        0 => by_label(ZONE_LABEL, Test::In(zones)),
        1 => by_label(ZONE_LABEL, Test::NotIn(zones)),
        2 => by_label("disk", Test::Exists),
        3 => by_label("disk", Test::DoesNotExist),
        4 => by_label("disk", Test::In(vec!["s".into()])),
        5 => by_label("generation", Test::Gt(4)),
        6 => by_label("generation", Test::Lt(6)),
        7 => by_name(Test::In(names)),
        _ => by_name(Test::NotIn(names)),
    }
}

fn app_selector(tape: &mut Tape) -> LabelSelector {
    let apps = vec![tape.pick(&["web", "db", "train"]).into()];
    requirement("app", tape.pick(&[Test::In(apps.clone()), Test::In(apps.clone()), Test::NotIn(apps)]))
}

fn topology(tape: &mut Tape) -> Name {
    tape.pick(&[HOSTNAME_LABEL, HOSTNAME_LABEL, ZONE_LABEL, "rack"]).into()
}

fn pod_term(tape: &mut Tape) -> PodTerm {
    let mut pods = PodSelector::within("default", Some(app_selector(tape)));
    pods.namespace_selector = tape.maybe(3, |_| requirement("tenant", Test::Exists));
    PodTerm { topology: topology(tape), pods }
}

/// Each kind of constraint appears in about one of `odds`.
fn any_constraints(tape: &mut Tape, odds: usize) -> Constraints {
    let spread = |tape: &mut Tape| Spread {
        topology: topology(tape),
        max_skew: tape.int(1..=3) as u32,
        hard: tape.flip(),
        min_domains: tape.pick(&[1, 1, 1, 4]),
        selector: Some(app_selector(tape)),
        honor_affinity: tape.flip(),
        honor_taints: tape.flip(),
    };
    let port = |tape: &mut Tape| HostPort {
        port: tape.pick(&[80, 81]),
        protocol: "TCP".into(),
        address: tape.maybe(2, |_| "127.0.0.1".into()),
    };
    let toleration =
        |tape: &mut Tape| Toleration { key: tape.pick(&["pool", "spot", ""]).into(), ..Toleration::default() };
    Constraints {
        tolerations: tape.some(2, toleration),
        node_selector: tape.maybe(2 * odds, |_| requirement("disk", Test::In(vec!["s".into()]))).unwrap_or_default(),
        required_nodes: Some(NodeSelector(tape.some(odds, node_term))).filter(|terms| !terms.0.is_empty()),
        preferred_nodes: tape.some(odds, |tape| (tape.int(1..=100) as i32, node_term(tape))),
        ports: tape.some(2 * odds, port),
        images: tape
            .pick(&[None, Some("torch:2"), Some("spark:4"), Some(LICENSED_IMAGE.as_str())])
            .into_iter()
            .map(Name::from)
            .collect(),
        spread: tape.some(odds, spread),
        siblings: tape.maybe(odds, app_selector),
        affinity: tape.some(2 * odds, pod_term),
        anti_affinity: tape.some(2 * odds, pod_term),
        preferred_pods: tape.some(odds, |tape| (tape.int(-100..=100) as i32, pod_term(tape))),
        ..Constraints::default()
    }
}

pub fn any_request(tape: &mut Tape) -> Shared<Request> {
    let amounts = [
        (CPU, tape.pick(&[1000, 0, 100, 250, 3500, 3500])),
        (MEMORY, tape.pick(&[0, 128 << 20, 1 << 30, 6_000_000_000])),
        (GPU, tape.pick(&[0, 0, 0, 1])),
    ];
    request(amounts.into_iter().filter(|&(_, amount)| amount > 0).collect())
}

/// A template for pods, with no name.
pub fn any_pod(tape: &mut Tape, odds: usize) -> Pod {
    Pod {
        labels: Labels::from_iter([("app", tape.pick(&["web", "db", "train"]))]),
        request: any_request(tape),
        constraints: Shared::new(any_constraints(tape, odds)),
        ..pod("", 0)
    }
}

pub fn any_scores(tape: &mut Tape) -> Scores {
    let mut weight = || tape.pick(&[0, 1, 1, 2, 5, -1, 400_000]);
    let weights = NodeOrder {
        least_requested: weight(),
        most_requested: weight(),
        balanced_resource: weight(),
        node_affinity: weight(),
        pod_affinity: weight(),
        taint_toleration: weight(),
        image_locality: weight(),
        topology_spread: weight(),
    };
    let by_name = |tape: &mut Tape| [CPU, MEMORY, GPU].map(|name| (Name::from(name), tape.below(4) as u32)).to_vec();
    let strategy = |tape: &mut Tape| {
        let rows = by_name(tape).into_iter();
        rows.map(|(resource, weight)| ResourceStrategy { resource, pack: tape.flip(), weight }).collect()
    };
    Scores {
        domain_packing: None,
        card_weight: 0,
        gpu_packing: false,
        task_topology: 0,
        usage: None,
        node_order: tape.pick(&[NodeOrder::default(), NodeOrder::DEFAULT, NodeOrder::DEFAULT, weights]),
        binpack: tape.maybe(3, |tape| Binpack { weight: tape.int(1..=9) as i32, resources: by_name(tape) }),
        strategy: tape.maybe(5, |tape| StrategyFit { weight: 10, resources: strategy(tape) }),
        scarcity: tape.maybe(8, |_| Scarcity { weight: 2, resources: vec![(GPU.into(), 1)] }),
        node_sort: tape.maybe(4, |tape| NodeSort {
            pack: tape.flip(),
            weights: by_name(tape).into_iter().map(|(name, weight)| (name, weight.into())).collect(),
        }),
    }
}

pub fn any_filters(tape: &mut Tape) -> Filters {
    let headroom = tape.maybe(5, |_| Headroom { resource: GPU.into(), millicores: 1000.0, bytes: 0.0 });
    Filters { headroom: headroom.into_iter().collect(), ..Filters::default() }
}

pub fn any_node_group_rules(tape: &mut Tape) -> NodeGroupRules {
    let open = tape.pick(&[&["x", "y"][..], &["x", "y"], &["x"]]);
    NodeGroupRules {
        open: open.iter().map(|&name| (name.into(), 0)).collect(),
        ungrouped: !tape.one_in(3),
        limits: vec![("x".into(), cpu(tape.int(1..=6)))],
    }
}

/// Adds the storage classes, and what each node has of them.
pub fn add_storage(world: &mut World, nodes: &mut [Tape]) {
    for name in [LOCAL_CLASS, DISK_CLASS, SHARED_CLASS] {
        let provisioner = (name != LOCAL_CLASS).then(|| name.into());
        let class = StorageClass { provisioner, waits_for_pod: true, ..StorageClass::default() };
        world.storage(StorageChange::Class(name.into(), Some(class)));
    }
    let driver = CsiDriver { reports_capacity: true, ..CsiDriver::default() };
    world.storage(StorageChange::Driver(DISK_CLASS.into(), Some(driver)));
    for (number, tape) in nodes.iter_mut().enumerate() {
        let node = format!("n{number}");
        for number in 0..tape.below(3) {
            let modes = AccessModes { read_write_once: true, ..AccessModes::default() };
            let affinity = Some(only_node(&node));
            let volume =
                Volume { class: LOCAL_CLASS.into(), bytes: 2, modes, affinity, available: true, ..Volume::default() };
            world.storage(StorageChange::Volume(format!("{node}-{number}").into(), Some(volume)));
        }
        let total = tape.pick(&[20, 4, 3, 2]);
        let nodes = Some(requirement(NAME_LABEL, Test::In(vec![node.as_str().into()])));
        let capacity = StorageCapacity { class: DISK_CLASS.into(), nodes, largest: total, total: Some(total) };
        world.storage(StorageChange::Capacity(capacity_key(&node), Some(capacity)));
        if let Some(limit) = tape.maybe(3, |tape| tape.pick(&[2, 1])) {
            world.storage(StorageChange::NodeDrivers(node.into(), vec![(DISK_CLASS.into(), Some(limit))]));
        }
    }
}

/// The PVCs of a job's pods.
#[derive(Clone)]
pub struct PvcTemplate {
    pvc: Pvc,
    is_shared: bool,
}

impl PvcTemplate {
    pub fn any(tape: &mut Tape) -> Self {
        let once = AccessModes { read_write_once: true, ..AccessModes::default() };
        let (class, modes, is_shared) = tape.pick(&[
            (DISK_CLASS, once, false),
            (LOCAL_CLASS, once, false),
            (DISK_CLASS, once, true),
            (LOCAL_CLASS, once, true),
            (SHARED_CLASS, AccessModes { read_write_many: true, ..AccessModes::default() }, true),
            (DISK_CLASS, AccessModes { read_write_once_pod: true, ..AccessModes::default() }, true),
        ]);
        Self { pvc: Pvc { class: class.into(), bytes: tape.int(1..=2), modes, ..Pvc::default() }, is_shared }
    }

    /// Gives a pod its PVC, which is created if it does not exist.
    pub fn mount(&self, world: &mut World, job: &str, pod: &mut Pod) {
        let pvc = if self.is_shared { key(job) } else { pod.key.clone() };
        if !world.pvcs.contains_key(&pvc) {
            world.storage(StorageChange::Pvc(pvc.clone(), Some(self.pvc.clone())));
        }
        pod.constraints = Shared::new(Constraints { pvcs: vec![pvc], ..(*pod.constraints).clone() });
    }
}

/// One of the ways to share, with its kind of reclaim.
pub fn any_sharing(tape: &mut Tape) -> Policy {
    let (sharing, queue_order, reclaim) = tape.pick(&[
        (Sharing::Weighted, QueueOrder::Share, Reclaim::Share),
        (Sharing::Deserved { hierarchical: false }, QueueOrder::Share, Reclaim::Share),
        (Sharing::Deserved { hierarchical: true }, QueueOrder::Share, Reclaim::Share),
        (Sharing::WeightedTree, QueueOrder::HierarchicalDrf, Reclaim::Share),
        (Sharing::None, QueueOrder::Guarantee, Reclaim::Guarantee),
    ]);
    let eviction = EvictionPolicy {
        priority: reclaim == Reclaim::Share && tape.flip(),
        reclaim: Some(reclaim),
        ancestor_levels: usize::from(sharing == Sharing::Deserved { hierarchical: true } && tape.flip()),
        ..EvictionPolicy::default()
    };
    Policy { sharing, queue_order, eviction, ..Policy::default() }
}

/// Adds the [`LEAVES`], some of them below two parents unless the policy's queues are flat. `make` gives each its terms.
pub fn add_queue_tree(tape: &mut Tape, world: &mut World, make: impl Fn(&mut Tape, &str) -> Queue) {
    let is_flat = matches!(world.policy.sharing, Sharing::Weighted | Sharing::Deserved { hierarchical: false });
    if !is_flat {
        world.queue(make(tape, "p"));
        world.queue(make(tape, "q"));
    }
    for name in LEAVES {
        let parent = if is_flat { ROOT_QUEUE } else { tape.pick(&[ROOT_QUEUE, "p", "q"]) };
        world.queue(Queue { parent: parent.into(), ..make(tape, name) });
    }
}

fn any_queue(tape: &mut Tape, name: &str) -> Queue {
    let mut amounts = |odds, cores| {
        let mut amounts = tape.maybe(odds, |tape| cpu(tape.int(cores))).unwrap_or_default();
        if tape.one_in(3 * odds) {
            amounts.set(GPU, tape.int(1..=3));
        }
        amounts
    };
    let guarantee = amounts(3, 1..=5);
    let deserved = amounts(1, 2..=11);
    let limit = amounts(3, 6..=19);
    let orders = [GroupOrder::Priority, GroupOrder::Unready, GroupOrder::DominantShare, GroupOrder::GuaranteeShare];
    Queue {
        weight: tape.int(1..=3) as u32,
        priority: tape.pick(&[0, 0, 0, 10]),
        priority_fence: tape.one_in(10),
        reclaim_fence: tape.one_in(10),
        group_order: orders.into_iter().filter(|_| tape.flip()).collect(),
        node_groups: tape.maybe(5, any_node_group_rules).filter(|_| LEAVES.contains(&name)),
        guarantee,
        deserved,
        limit,
        ..Queue::new(name)
    }
}

/// A few small nodes with storage, and a queue tree under one of the ways to share.
pub fn any_tenancy(case: &mut Case) -> World {
    let tape = &mut case.setup;
    let mut world = World::checked(Policy {
        filters: any_filters(tape),
        admission: tape.maybe(2, |_| Admission { overcommit: Some(1.2), ..Admission::default() }),
        best_effort: tape.pick(&[BestEffort::InTurn, BestEffort::Last]),
        ..any_sharing(tape)
    });
    add_queue_tree(tape, &mut world, any_queue);
    for (number, tape) in case.nodes.iter_mut().enumerate() {
        world.nodes([any_node(tape, &format!("n{number}"))]);
    }
    add_storage(&mut world, &mut case.nodes);
    world
}

/// The limits of one of two users.
fn any_quota(tape: &mut Tape) -> Quota {
    let (holder, cores, max_applications) = tape.pick(&[("user alice", 5, None), ("user bob", 9, Some(2))]);
    Quota { queue: ROOT_QUEUE.into(), holder: holder.into(), limit: cpu(cores), max_applications }
}

/// Submits lone pods, a group with its pods, or an application with placeholders. All their names start with `name`.
pub fn submit_any_job(tape: &mut Tape, world: &mut World, name: &str, odds: usize) {
    let queue = tape.pick(&LEAVES);
    let size = tape.int(1..=6) as u32;
    let priority = tape.pick(&[0, 0, 5, 10]);
    let sla_wait = tape.maybe(6, |_| Duration::from_secs(1));
    let created = Time(world.now.0 - tape.int(0..=2) * 1000);
    let mut template = Pod { created, ..any_pod(tape, odds) }.priority(priority).in_queue(queue, sla_wait);
    let mut has_leader = false;
    if tape.flip() {
        let mut group = Group {
            queue: queue.into(),
            created,
            priority: Some(priority),
            sla_wait,
            application: Some(name.into()),
            quotas: tape.maybe(3, any_quota).into_iter().collect(),
            ..gang(name, tape.int(0..=size.into()) as u32)
        };
        match tape.below(6) {
            0 | 1 => {}
            2 | 3 => group.min_resources.add(&template.request.amounts, group.min_pods.into()),
            4 => has_leader = group.min_pods > 0,
            _ => submit_placeholders(world, &mut group, &template, size),
        }
        if has_leader {
            group.min_roles = vec![("leader".into(), 1), ("worker".into(), group.min_pods / 2)];
        }
        template = template.in_group(&group.key).with(|member| member.role = "worker".into());
        world.group(group);
    }
    let pvcs = tape.maybe(odds, PvcTemplate::any);
    for number in 0..size {
        let mut pod = Pod { key: key(&format!("{name}-{number}")), ..template.clone() };
        if tape.one_in(6) {
            pod.request = any_request(tape);
        }
        if has_leader && number == size - 1 {
            pod = Pod { request: any_request(tape), ..pod }.with(|member| member.role = "leader".into());
        }
        if let Some(pvcs) = &pvcs {
            pvcs.mount(world, name, &mut pod);
        }
        world.pods([pod]);
    }
}

/// The placeholders become the gang, and the application waits for them.
fn submit_placeholders(world: &mut World, application: &mut Group, template: &Pod, size: u32) {
    let placeholders = GroupKey { kind: GroupKind::Placeholders, ..application.key.clone() };
    world.group(Group { key: placeholders.clone(), min_pods: size, ..application.clone() });
    for number in 0..size {
        let pod = Pod { key: key(&format!("{}-placeholder-{number}", placeholders.key.name())), ..template.clone() };
        world.pods([pod.in_group(&placeholders).with(|member| member.role = "worker".into())]);
    }
    application.min_pods = 1;
    application.placeholders = Some(placeholders);
}
