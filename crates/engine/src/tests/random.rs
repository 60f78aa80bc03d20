//! Seeded nodes, pods, policies and queue trees.

use std::time::Duration;

use fastrand::Rng;

use super::world::*;
use crate::model::*;

/// Set `BERTH_SEEDS` to a factor, for a longer search by hand.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("BERTH_SEEDS").map_or(1, |factor| factor.parse().expect("BERTH_SEEDS is a number"))
}

pub fn pick<T: Clone>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())].clone()
}

pub fn one_in(rng: &mut Rng, odds: u32) -> bool {
    rng.u32(..odds) == 0
}

fn some<T>(rng: &mut Rng, odds: u32, mut make: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    let count = if one_in(rng, odds) { rng.usize(1..3) } else { 0 };
    (0..count).map(|_| make(rng)).collect()
}

const IMAGES: [(&str, i64); 2] = [("torch:2", 7 << 30), ("spark:4", 600 << 20)];

pub fn any_node(rng: &mut Rng, name: &str) -> Node {
    let mut labels = vec![(HOSTNAME_LABEL, name.to_owned()), ("generation", rng.u8(3..7).to_string())];
    for (key, values) in [(ZONE_LABEL, "abc"), ("rack", "123456789"), ("disk", "sh")] {
        if !one_in(rng, 8) {
            labels.push((key, pick(rng, &values.chars().collect::<Vec<_>>()).to_string()));
        }
    }
    if one_in(rng, 60) {
        labels.push((HOSTNAME_LABEL, "twin".into()));
    }
    let (cores, memory) =
        pick(rng, &[(4000, 16 << 30), (7910, 31_960_236 << 10), (16_000, 64_000_000_000), (16_000, 32 << 30)]);
    let mut allocatable = Resources::from_iter([(CPU, cores), (MEMORY, memory), (PODS, pick(rng, &[110, 110, 3]))]);
    if one_in(rng, 3) {
        allocatable.set(GPU, pick(rng, &[2, 8]));
    }
    if one_in(rng, 40) {
        allocatable.remove(MEMORY);
    }
    let effects = [Effect::NoSchedule, Effect::NoExecute, Effect::PreferNoSchedule, Effect::PreferNoSchedule];
    Node {
        name: name.into(),
        labels: labels.into_iter().collect(),
        taints: some(rng, 3, |rng| Taint {
            key: pick(rng, &["pool", "spot"]).into(),
            value: "x".into(),
            effect: pick(rng, &effects),
        }),
        cordoned: one_in(rng, 15),
        features: Vec::new(),
        allocatable,
        images: IMAGES.iter().filter(|_| one_in(rng, 4)).map(|&(image, bytes)| (image.into(), bytes)).collect(),
    }
}

fn requirement(key: &str, test: Test) -> LabelSelector {
    LabelSelector(vec![Requirement { key: key.into(), test }])
}

fn node_term(rng: &mut Rng) -> NodeTerm {
    let zones = vec![pick(rng, &["a", "b", "c"]).into(), "a".into()];
    let labels = match rng.u8(..7) {
        0 => requirement(ZONE_LABEL, Test::In(zones)),
        1 => requirement(ZONE_LABEL, Test::NotIn(zones)),
        2 => requirement("disk", pick(rng, &[Test::Exists, Test::DoesNotExist])),
        3 => requirement("generation", pick(rng, &[Test::Gt(4), Test::Lt(6)])),
        4 => requirement("disk", Test::In(vec!["s".into()])),
        _ => {
            let names = vec![format!("n{}", rng.u8(..5)).into()];
            return NodeTerm {
                name: vec![pick(rng, &[Test::In(names.clone()), Test::NotIn(names)])],
                ..NodeTerm::default()
            };
        }
    };
    NodeTerm { labels, name: Vec::new() }
}

fn app_selector(rng: &mut Rng) -> LabelSelector {
    let apps = vec![pick(rng, &["web", "db", "train"]).into()];
    requirement("app", pick(rng, &[Test::In(apps.clone()), Test::In(apps.clone()), Test::NotIn(apps)]))
}

fn topology(rng: &mut Rng) -> Name {
    pick(rng, &[HOSTNAME_LABEL, HOSTNAME_LABEL, ZONE_LABEL, "rack"]).into()
}

fn pod_term(rng: &mut Rng) -> PodTerm {
    let mut pods = PodSelector::within("default", Some(app_selector(rng)));
    pods.namespace_selector = one_in(rng, 3).then(|| requirement("tenant", Test::Exists));
    PodTerm { topology: topology(rng), pods }
}

/// Each kind of constraint appears in about one of `odds`.
pub fn any_constraints(rng: &mut Rng, odds: u32) -> Constraints {
    let spread = |rng: &mut Rng| Spread {
        topology: topology(rng),
        max_skew: rng.u32(1..4),
        hard: rng.bool(),
        min_domains: pick(rng, &[1, 1, 1, 4]),
        selector: Some(app_selector(rng)),
        honor_affinity: rng.bool(),
        honor_taints: rng.bool(),
    };
    let port = |rng: &mut Rng| HostPort {
        port: rng.u16(80..82),
        protocol: "TCP".into(),
        address: rng.bool().then(|| "127.0.0.1".into()),
    };
    Constraints {
        tolerations: some(rng, 2, |rng| Toleration {
            key: pick(rng, &["pool", "spot", ""]).into(),
            ..Toleration::default()
        }),
        node_selector: if one_in(rng, 2 * odds) {
            requirement("disk", Test::In(vec!["s".into()]))
        } else {
            LabelSelector::default()
        },
        required_nodes: Some(NodeSelector(some(rng, odds, node_term))).filter(|terms| !terms.0.is_empty()),
        preferred_nodes: some(rng, odds, |rng| (rng.i32(1..=100), node_term(rng))),
        ports: some(rng, 2 * odds, port),
        images: vec![pick(rng, &["torch:2", "spark:4", "busybox:1", "licensed:1"]).into()],
        spread: some(rng, odds, spread),
        siblings: one_in(rng, odds).then(|| app_selector(rng)),
        affinity: some(rng, 3 * odds, pod_term),
        anti_affinity: some(rng, 2 * odds, pod_term),
        preferred_pods: some(rng, odds, |rng| (rng.i32(-100..=100), pod_term(rng))),
        ..Constraints::default()
    }
}

/// A template for pods, with no name.
pub fn any_pod(rng: &mut Rng, odds: u32) -> Pod {
    let asks = [
        (CPU, pick(rng, &[0, 100, 250, 1000, 3500])),
        (MEMORY, pick(rng, &[0, 128 << 20, 1 << 30, 6_000_000_000])),
        (GPU, pick(rng, &[0, 0, 0, 1])),
    ];
    Pod {
        labels: Labels::from_iter([("app", pick(rng, &["web", "db", "train"]))]),
        request: request(asks.into_iter().filter(|&(_, amount)| amount > 0).collect()),
        constraints: Shared::new(any_constraints(rng, odds)),
        ..pod("", 0)
    }
}

pub fn any_scores(rng: &mut Rng) -> Scores {
    let mut weight = || pick(rng, &[0, 1, 1, 2, 5, -1, 400_000]);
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
    let by_name = |rng: &mut Rng| [CPU, MEMORY, GPU].map(|name| (Name::from(name), rng.u32(..4))).to_vec();
    let strategy = |rng: &mut Rng| {
        by_name(rng)
            .into_iter()
            .map(|(resource, weight)| ResourceStrategy { resource, pack: rng.bool(), weight })
            .collect()
    };
    Scores {
        node_order: pick(rng, &[weights, NodeOrder::DEFAULT, NodeOrder::DEFAULT, NodeOrder::default()]),
        binpack: one_in(rng, 3).then(|| Binpack { weight: rng.i32(1..10), resources: by_name(rng) }),
        strategy: one_in(rng, 5).then(|| StrategyFit { weight: 10, resources: strategy(rng) }),
        scarcity: one_in(rng, 8).then(|| Scarcity { weight: 2, resources: vec![(GPU.into(), 1)] }),
        node_sort: one_in(rng, 4).then(|| NodeSort {
            pack: rng.bool(),
            weights: by_name(rng).into_iter().map(|(name, weight)| (name, weight.into())).collect(),
        }),
    }
}

/// A few small nodes, and a queue tree under one of the ways to share.
pub fn any_tenancy(rng: &mut Rng, evicts: bool) -> World {
    let (sharing, queue_order, reclaim) = pick(
        rng,
        &[
            (Sharing::Weighted, QueueOrder::Share, Reclaim::Share),
            (Sharing::Deserved { hierarchical: false }, QueueOrder::Share, Reclaim::Share),
            (Sharing::Deserved { hierarchical: true }, QueueOrder::Share, Reclaim::Share),
            (Sharing::WeightedTree, QueueOrder::HierarchicalDrf, Reclaim::Share),
            (Sharing::None, QueueOrder::Guarantee, Reclaim::Guarantee),
        ],
    );
    let eviction = EvictionPolicy {
        priority: reclaim == Reclaim::Share && rng.bool(),
        reclaim: Some(reclaim),
        ..EvictionPolicy::default()
    };
    let mut world = World::new(Policy {
        sharing,
        queue_order,
        admission: rng.bool().then_some(Admission {
            overcommit: Some(1.2),
            namespace_quotas: false,
            ignores_capabilities: false,
        }),
        best_effort: pick(rng, &[BestEffort::InTurn, BestEffort::Last]),
        eviction: if evicts { eviction } else { EvictionPolicy::default() },
        ..Policy::default()
    });
    world.nodes(
        (0..rng.usize(2..7)).map(|at| Node { cordoned: false, ..any_node(rng, &format!("n{at}")) }).collect::<Vec<_>>(),
    );
    let is_flat = matches!(sharing, Sharing::Weighted | Sharing::Deserved { hierarchical: false });
    for name in ["p", "q", "a", "b", "c", "d"].into_iter().skip(if is_flat { 2 } else { 0 }) {
        let mut cores = |odds, range| if one_in(rng, odds) { cpu(rng.i64(range)) } else { Resources::default() };
        let (guarantee, deserved, limit) = (cores(2, 1..6), cores(1, 2..12), cores(3, 6..20));
        let orders = [GroupOrder::Priority, GroupOrder::Unready, GroupOrder::DominantShare, GroupOrder::GuaranteeShare];
        world.queue(Queue {
            parent: if is_flat || name > "d" { ROOT_QUEUE } else { pick(rng, &[ROOT_QUEUE, "p", "q"]) }.into(),
            weight: rng.u32(1..4),
            priority: pick(rng, &[0, 0, 0, 10]),
            priority_fence: one_in(rng, 10),
            reclaim_fence: one_in(rng, 10),
            group_order: orders.into_iter().filter(|_| rng.bool()).collect(),
            guarantee,
            deserved,
            limit,
            ..Queue::new(name)
        });
    }
    world
}

/// Submits lone pods, or a group with its pods.
pub fn submit_any_job(rng: &mut Rng, world: &mut World, name: &str, odds: u32) {
    let (queue, size) = (pick(rng, &["a", "b", "c", "d"]), rng.u32(1..7));
    let (priority, sla_wait) = (pick(rng, &[0, 0, 5, 10]), one_in(rng, 6).then_some(Duration::from_secs(1)));
    let template = Pod { created: Time(world.now.0 - rng.i64(0..3) * 1000), ..any_pod(rng, odds) }
        .priority(priority)
        .in_queue(queue, sla_wait);
    let is_group = rng.bool();
    if is_group {
        let mut group = Group {
            queue: queue.into(),
            created: template.created,
            priority: Some(priority),
            sla_wait,
            ..gang(name, rng.u32(..=size))
        };
        group.min_resources.add(&template.request.amounts, if rng.bool() { group.min_pods.into() } else { 0 });
        world.group(group);
    }
    for at in 0..size {
        let mut pod = Pod { key: key(&format!("{name}-{at}")), ..template.clone() };
        if one_in(rng, 6) {
            pod.request = any_pod(rng, odds).request;
        }
        world.pods([if is_group { pod.in_group(&group_key(name)) } else { pod }]);
    }
}
