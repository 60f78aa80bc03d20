//! What holds for every eviction.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use fastrand::Rng;

use super::random::*;
use super::world::*;
use crate::model::*;
use crate::report::{Eviction, EvictionReason};

/// A cluster that was filled with eviction off, and then had it turned on.
fn crowded(rng: &mut Rng) -> World {
    let mut world = any_tenancy(rng, true);
    let policy = world.policy.clone();
    world.apply(Change::Policy(Box::new(Policy { eviction: EvictionPolicy::default(), ..policy.clone() })));
    for at in 0..30 {
        submit_any_job(rng, &mut world, &format!("old{at:02}"), 8);
        world.run();
    }
    for pod in world.pods.values().filter(|pod| pod.node.is_none()).map(|pod| pod.key.clone()).collect::<Vec<_>>() {
        world.apply(Change::RemovePod(pod));
    }
    world.apply(Change::Policy(Box::new(policy)));
    world
}

fn remove_victims(world: &mut World, evictions: &[Eviction]) -> Vec<Pod> {
    let victims: Vec<Pod> = evictions.iter().map(|eviction| world.pods[&eviction.pod].clone()).collect();
    victims.iter().for_each(|victim| world.apply(Change::RemovePod(victim.key.clone())));
    victims
}

#[test]
fn every_eviction_lets_its_pod_start_and_breaks_no_guarantee_and_no_gang() {
    let mut evicted = 0;
    for seed in seeds(80) {
        let rng = &mut Rng::with_seed(seed);
        let mut world = crowded(rng);
        for at in 0..6 {
            submit_any_job(rng, &mut world, &format!("new{at}"), 8);
            let waiting: Vec<Key> =
                world.pods.values().filter(|pod| pod.node.is_none()).map(|pod| pod.key.clone()).collect();
            let evictions = world.run();
            world.assert_sound(seed);
            let (reclaims, others): (Vec<_>, Vec<_>) =
                evictions.iter().partition(|eviction| eviction.reason == EvictionReason::Reclaim);
            for eviction in reclaims {
                let (victim, preemptor) = (&world.pods[&eviction.pod], &world.pods[eviction.for_pod.as_ref().unwrap()]);
                for queue in world.queues_of(victim).iter().filter(|queue| !world.queues_of(preemptor).contains(queue))
                {
                    let guarantee =
                        world.queues[queue].guarantee.get(CPU).filter(|_| victim.amount(CPU) > 0 && others.is_empty());
                    assert!(
                        world.queue_use(queue, CPU) >= guarantee.unwrap_or(0),
                        "seed {seed}: {} broke {queue}'s guarantee",
                        victim.key
                    );
                }
            }
            remove_victims(&mut world, &evictions);
            let mut later = world.run();
            for preemptor in evictions.iter().filter_map(|eviction| eviction.for_pod.as_ref()) {
                // Two things may stop it: it yields to a higher priority, or another's victims were what it relied on.
                let (pod, priority) = (&world.pods[preemptor], |pod: &Pod| pod.member.as_ref().unwrap().priority);
                let started =
                    waiting.iter().filter_map(|other| world.pods.get(other)).filter(|other| other.node.is_some());
                let outranked = started.map(priority).max() > Some(priority(pod));
                let relies_on_others =
                    !pod.constraints.affinity.is_empty() || pod.constraints.spread.iter().any(|spread| spread.hard);
                assert!(pod.node.is_some() || outranked || relies_on_others, "seed {seed}: {preemptor} did not start");
            }
            while !later.is_empty() {
                remove_victims(&mut world, &later);
                later = world.run();
            }
            evicted += evictions.len();
        }
    }
    assert!(evicted > 25, "only {evicted} evictions were checked");
}

#[test]
fn no_victim_is_needless() {
    let mut checked = 0;
    // With seed 242, a victim is needless only once another has been put back.
    for seed in seeds(150).chain([242]) {
        let rng = &mut Rng::with_seed(seed);
        let mut world = crowded(rng);
        let (size, queue) = (rng.u32(1..4), pick(rng, &["a", "b", "c", "d"]));
        world.group(Group { queue: queue.into(), priority: Some(20), ..gang("asker", size) });
        let template = any_pod(rng, 4).in_group(&group_key("asker"));
        world.pods((0..size).map(|at| Pod { key: key(&format!("asker-{at}")), ..template.clone() }));
        let before = world.changes();
        let victims: BTreeSet<Key> = world.run().into_iter().map(|eviction| eviction.pod).collect();

        let mates = |victim: &Key| -> BTreeSet<Key> {
            let group = world.group_of(&world.pods[victim]).filter(|group| group.min_pods > 1);
            let all: BTreeSet<Key> = world
                .pods
                .values()
                .filter(|pod| group.is_some() && world.group_of(pod) == group)
                .map(|pod| pod.key.clone())
                .collect();
            if !all.is_empty() && all.is_subset(&victims) { all } else { BTreeSet::from([victim.clone()]) }
        };
        for spared in victims.iter().map(mates).collect::<BTreeSet<_>>() {
            let mut without = World::new(Policy::default());
            before.iter().cloned().for_each(|change| without.apply(change));
            without.apply(Change::Policy(Box::new(Policy {
                eviction: EvictionPolicy::default(),
                ..world.policy.clone()
            })));
            victims.difference(&spared).for_each(|victim| without.apply(Change::RemovePod(victim.clone())));
            without.run();
            assert_eq!(without.node_of("asker-0"), None, "seed {seed}: {spared:?} need not have gone");
            checked += 1;
        }
    }
    assert!(checked > 20, "only {checked} victims were checked");
}

#[test]
fn with_victims_recreated_evictions_stop() {
    // In the last, the replacements of the victims count in the spread of the gang that evicted them.
    for seed in seeds(50).chain([191]) {
        let rng = &mut Rng::with_seed(seed);
        let mut world = crowded(rng);
        (0..8).for_each(|at| submit_any_job(rng, &mut world, &format!("new{at}"), 8));
        let stops = (0..40).any(|round| {
            let evictions = world.run_after(5);
            for victim in remove_victims(&mut world, &evictions) {
                world.pods([Pod {
                    uid: format!("round-{round}").into(),
                    node: None,
                    deleted_by: None,
                    created: world.now,
                    phase: Phase::Pending,
                    ..victim
                }]);
            }
            round > 0 && evictions.is_empty() && world.engine.next_due().is_none_or(|due| due > world.now)
        });
        assert!(stops, "seed {seed}");
    }
}

/// Fewest budgets broken, least protected class, lowest top priority, fewest pods, least freed, newest.
fn harm(world: &World, victims: &[&Pod], budget: usize) -> (bool, u8, i32, usize, i128, Reverse<Time>) {
    let total = |resource| {
        i128::from(world.nodes.values().map(|node| node.allocatable.get(resource).unwrap_or(0)).sum::<i64>())
    };
    let whole = total(CPU) * total(MEMORY) * total(PODS);
    let freed = victims.iter().flat_map(|pod| {
        [CPU, MEMORY, PODS].map(|resource| i128::from(pod.amount(resource)) * (whole / total(resource)))
    });
    let members = || victims.iter().filter_map(|pod| pod.member.as_ref());
    (
        victims.iter().filter(|pod| pod.labels.get("budget").is_some()).count() > budget,
        members().map(|member| u8::from(member.originator) + 2 * u8::from(member.opted_out)).max().unwrap(),
        members().map(|member| member.priority).max().unwrap(),
        victims.len(),
        freed.sum(),
        Reverse(victims.iter().map(|pod| pod.created).min().unwrap()),
    )
}

#[test]
fn brute_force_finds_no_better_victims_on_any_node() {
    let mut checked = 0;
    // With seed 1426, two sets free the same on paper, in different resources.
    for seed in seeds(300).chain([1426]) {
        let rng = &mut Rng::with_seed(seed);
        let mut world = World::new(Policy {
            eviction: EvictionPolicy { priority: true, ..EvictionPolicy::default() },
            ..Policy::default()
        });
        let (budget, covered) = (rng.usize(..3), Labels::from_iter([("budget", "yes")]));
        let allowance = Allowance::Reported { allowed: budget as u32, healthy: 0, disrupted: Vec::new() };
        world.apply(Change::Budget(
            key("budget"),
            Some(Box::new(Budget { selector: Some(LabelSelector::of(&covered)), allowance })),
        ));
        let port = Shared::new(Constraints {
            ports: vec![HostPort { port: 80, protocol: "TCP".into(), address: None }],
            ..Constraints::default()
        });
        let asks = |rng: &mut Rng, most: i64| {
            request(Resources::from_iter([
                (CPU, rng.i64(1..=most) * 1000),
                (MEMORY, rng.i64(1..=most) * 7_000_000_001),
            ]))
        };
        for name in ["n0", "n1", "n2"] {
            let mut allocatable = Resources::from_iter([(CPU, rng.i64(0..2) * 1000), (PODS, 110)]);
            for at in 0..rng.usize(3..8) {
                let (originator, opted_out) = (one_in(rng, 5), one_in(rng, 5));
                let mut victim =
                    Pod { request: asks(rng, 4), created: Time(rng.i64(0..4)), ..pod(&format!("{name}-{at}"), 0) }
                        .on(name);
                victim.labels = if one_in(rng, 3) { covered.clone() } else { Labels::default() };
                victim.constraints = if at == 0 { port.clone() } else { Shared::default() };
                allocatable.add(&victim.request.amounts, 1);
                world.pods([victim
                    .priority(pick(rng, &[1, 1, 2, 3, 50]))
                    .with(|member| (member.originator, member.opted_out) = (originator, opted_out))]);
            }
            world.nodes([Node { allocatable, ..node(name, 0) }]);
        }
        let preemptor = Pod {
            request: asks(rng, 9),
            constraints: if one_in(rng, 4) { port } else { Shared::default() },
            ..pod("asker", 0)
        }
        .priority(10);

        let mut best = None;
        for node in world.nodes.values() {
            let here: Vec<&Pod> = world.pods.values().filter(|pod| pod.node.as_ref() == Some(&node.name)).collect();
            for set in 1_u32..1 << here.len() {
                let part = |taken| {
                    (0..here.len()).filter(|at| (set >> at & 1 == 1) == taken).map(|at| here[at]).collect::<Vec<_>>()
                };
                let (victims, left) = (part(true), part(false));
                let has_room = |resource| {
                    left.iter().map(|pod| pod.amount(resource)).sum::<i64>() + preemptor.amount(resource)
                        <= node.allocatable.get(resource).unwrap()
                };
                let port_is_free =
                    preemptor.constraints.ports.is_empty() || left.iter().all(|pod| pod.constraints.ports.is_empty());
                if has_room(CPU)
                    && has_room(MEMORY)
                    && port_is_free
                    && victims.iter().all(|pod| pod.member.as_ref().unwrap().priority < 10)
                {
                    best = best.into_iter().chain([harm(&world, &victims, budget)]).min();
                }
            }
        }
        world.pods([preemptor]);
        let evictions = world.run();
        let victims: Vec<&Pod> = evictions.iter().map(|eviction| &world.pods[&eviction.pod]).collect();
        assert_eq!((!victims.is_empty()).then(|| harm(&world, &victims, budget)), best, "seed {seed}");
        checked += usize::from(best.is_some());
    }
    assert!(checked > 200, "only {checked} cases had a way");
}

#[test]
fn a_quota_cut_ends_within_the_limit_and_takes_no_needless_pod() {
    let mut evicted = 0;
    for seed in seeds(50) {
        let rng = &mut Rng::with_seed(seed);
        let mut world = crowded(rng);
        world.apply(Change::Policy(Box::new(Policy {
            eviction: EvictionPolicy { quota: true, ..EvictionPolicy::default() },
            ..world.policy.clone()
        })));
        world
            .queues
            .clone()
            .into_values()
            .for_each(|queue| world.queue(Queue { guarantee: Resources::default(), ..queue }));
        let name = pick(rng, &world.queues.keys().cloned().collect::<Vec<_>>());
        let limit = world.queue_use(&name, CPU) / 2;
        let quota_delay = Some(std::time::Duration::from_secs(10));
        world.queue(Queue { limit: Resources::from_iter([(CPU, limit)]), quota_delay, ..world.queues[&name].clone() });
        assert_eq!(world.run(), [], "seed {seed}: the delay is not over");
        let evictions = world.run_after(10);
        world.assert_sound(seed);
        for victim in
            evictions.iter().map(|eviction| &world.pods[&eviction.pod]).filter(|pod| world.group_of(pod).is_none())
        {
            assert!(
                world.queue_use(&name, CPU) + victim.amount(CPU) > limit,
                "seed {seed}: {} need not have gone",
                victim.key
            );
        }
        evicted += evictions.len();
    }
    assert!(evicted > 25, "only {evicted} evictions were checked");
}
