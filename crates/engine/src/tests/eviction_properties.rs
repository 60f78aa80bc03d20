//! What holds for every eviction.

use std::collections::BTreeSet;
use std::time::Duration;

use super::random::*;
use super::small::{self, small_amounts, small_node};
use super::tape::{Case, Cases, Seen, Tape};
use super::world::*;
use crate::model::*;
use crate::report::{Eviction, EvictionReason};

fn cases(count: u32, steps: usize) -> Cases {
    Cases { count, nodes: 1..=2, running: 0..=12, steps: 1..=steps, choices: CHOICES }
}

/// Fills a cluster with eviction off, and then turns it on.
fn fill(world: &mut World, jobs: &mut [Tape], submit: impl Fn(&mut Tape, &mut World, &str)) {
    let eviction = world.policy.eviction;
    world.set_eviction(EvictionPolicy::default());
    for (number, tape) in jobs.iter_mut().enumerate() {
        submit(tape, world, &format!("old{number:02}"));
        while !world.run().is_empty() {
            world.remove_pods(|pod| pod.deleted_by.is_some());
        }
        world.remove_pods(|pod| pod.node.is_none());
    }
    world.set_eviction(eviction);
}

fn crowded(case: &mut Case) -> World {
    let mut world = any_tenancy(case);
    fill(&mut world, &mut case.running, |tape, world, name| submit_any_job(tape, world, name, 8));
    world
}

/// A guarantee holds for GPUs always, and for CPU where that is sure to be contested.
fn assert_guarantees_hold(world: &World, evictions: &[Eviction], seen: &Seen) {
    if evictions.iter().any(|eviction| eviction.reason != EvictionReason::Reclaim) {
        return;
    }
    let preemptor = |eviction: &Eviction| &world.pods[eviction.for_pod.as_ref().unwrap()];
    let wants_only_cpu = |pod: &Pod| pod.amount(CPU) > 0 && pod.amount(MEMORY) + pod.amount(GPU) == 0;
    let is_cpu_contested = world.pods.values().filter(|pod| pod.nominated.is_some()).all(wants_only_cpu);
    for eviction in evictions {
        let victim = &world.pods[&eviction.pod];
        let shared_queues = world.queues_of(preemptor(eviction));
        for queue in world.queues_of(victim).iter().filter(|queue| !shared_queues.contains(queue)) {
            for (resource, guarantee) in world.queues[queue].guarantee.iter() {
                if victim.amount(resource) > 0 && (resource == GPU || is_cpu_contested) {
                    assert!(world.queue_use(queue, resource) >= guarantee, "{} broke {queue}'s guarantee", victim.key);
                    seen.add("guarantees", true);
                }
            }
        }
    }
}

#[test]
fn every_eviction_lets_its_pod_start_and_breaks_no_guarantee_and_no_gang() {
    let seen = cases(300, 6).check(|mut case, seen| {
        let mut world = crowded(&mut case);
        for (number, tape) in case.steps.iter_mut().enumerate() {
            submit_any_job(tape, &mut world, &format!("new{number}"), 8);
            let mut evictions = world.run();
            while !evictions.is_empty() {
                world.assert_no_gang_is_in_part();
                assert_guarantees_hold(&world, &evictions, seen);
                world.remove_pods(|pod| pod.deleted_by.is_some());
                let later = world.run();
                for preemptor in evictions.iter().filter_map(|eviction| eviction.for_pod.as_ref()) {
                    let pod = &world.pods[preemptor];
                    // Another's victims may have been what it relied on.
                    let relies_on_others =
                        !pod.constraints.affinity.is_empty() || pod.constraints.spread.iter().any(|spread| spread.hard);
                    let has_room = pod.node.is_some() || pod.nominated.is_some();
                    assert!(has_room || relies_on_others, "{preemptor} did not start");
                }
                seen.add("evictions", evictions.iter().filter(|it| it.reason != EvictionReason::TakenOver).count());
                evictions = later;
            }
        }
    });
    seen.assert_at_least(&[("evictions", 50), ("guarantees", 1)]);
}

/// What would be put back with a victim: all of a gang that went whole.
fn removal_of(world: &World, victim: &Key, victims: &BTreeSet<Key>) -> BTreeSet<Key> {
    if let Some(gang) = world.group_of(&world.pods[victim]).filter(|it| it.min_pods > 1 || !it.min_roles.is_empty()) {
        let members = world.pods.values().filter(|pod| world.group_of(pod) == Some(gang));
        let members: BTreeSet<Key> = members.map(|pod| pod.key.clone()).collect();
        if members.is_subset(victims) {
            return members;
        }
    }
    BTreeSet::from([victim.clone()])
}

#[test]
fn no_victim_is_needless() {
    let seen = cases(250, 1).check(|mut case, seen| {
        let mut world = crowded(&mut case);
        let tape = &mut case.steps[0];
        let size = tape.int(1..=3) as u32;
        world.group(Group { queue: tape.pick(&LEAVES).into(), priority: Some(20), ..gang("preemptor", size) });
        let template = any_pod(tape, 4).in_group(&group_key("preemptor"));
        world.pods((0..size).map(|number| Pod { key: key(&format!("preemptor-{number}")), ..template.clone() }));
        let before = world.changes();
        let victims: BTreeSet<Key> = world.run().into_iter().map(|eviction| eviction.pod).collect();

        for spared in victims.iter().map(|victim| removal_of(&world, victim, &victims)).collect::<BTreeSet<_>>() {
            let mut without = World::new(Policy::default());
            for change in &before {
                without.apply(change.clone());
            }
            without.set_eviction(EvictionPolicy::default());
            without.remove_pods(|pod| victims.contains(&pod.key) && !spared.contains(&pod.key));
            without.run();
            assert_eq!(without.node_of("preemptor-0"), None, "{spared:?} need not have gone");
            seen.add("victims", true);
        }
    });
    seen.assert_at_least(&[("victims", 20)]);
}

/// Replaces each victim with a new waiting pod, as its controller would, until no more are evicted.
fn assert_evictions_stop(world: &mut World, seen: &Seen) {
    let mut quiet_rounds = 0;
    let mut replacements = BTreeSet::new();
    for round in 0..40 {
        let evictions = world.run_after(5);
        quiet_rounds = if evictions.is_empty() { quiet_rounds + 1 } else { 0 };
        if quiet_rounds == 3 {
            return;
        }
        for eviction in evictions {
            let victim = world.pods[&eviction.pod].clone();
            world.apply(Change::RemovePod(eviction.pod));
            if eviction.reason == EvictionReason::TakenOver {
                continue;
            }
            seen.add("evictions", true);
            seen.add("evictions for a replacement", eviction.for_pod.is_some_and(|pod| replacements.contains(&pod)));
            // A pod with no controller is known only by its name, so it comes back under that.
            let is_bare = matches!(victim.member().group, Membership::Implied { controller: None, .. });
            let name = if is_bare { victim.key.clone() } else { key(&format!("{}r", victim.key.name())) };
            replacements.insert(name.clone());
            let Pod { labels, request, constraints, member, .. } = victim;
            let uid = format!("round-{round}").into();
            world.pods([Pod {
                key: name,
                uid,
                created: world.now,
                labels,
                request,
                constraints,
                member,
                ..Pod::default()
            }]);
        }
    }
    panic!("the evictions go on");
}

#[test]
fn with_victims_recreated_evictions_stop() {
    let seen = cases(150, 8).check(|mut case, seen| {
        let mut world = crowded(&mut case);
        for (number, tape) in case.steps.iter_mut().enumerate() {
            submit_any_job(tape, &mut world, &format!("new{number}"), 8);
        }
        assert_evictions_stop(&mut world, seen);
    });
    seen.assert_at_least(&[("evictions", 30)]);
}

/// Its terms name three resources, so that it can be above its share in one and below it in another.
fn queue_with_mixed_terms(tape: &mut Tape, name: &str, may_omit: bool) -> Queue {
    let mut queue =
        Queue { weight: tape.int(1..=3) as u32, group_order: vec![GroupOrder::Priority], ..Queue::new(name) };
    let is_guaranteed = tape.one_in(3);
    for (resource, unit) in [(CPU, 1000), (MEMORY, 1 << 30), (GPU, 1)] {
        let units = tape.int(0..=5);
        if !(tape.one_in(4) && may_omit) {
            queue.deserved.set(resource, units * unit);
            if is_guaranteed {
                queue.guarantee.set(resource, (units + 1) / 2 * unit);
            }
        }
    }
    queue
}

/// The pods of a controller, or a gang.
fn submit_small_job(tape: &mut Tape, world: &mut World, name: &str) {
    let queue = tape.pick(&LEAVES);
    let priority = tape.pick(&[0, 0, 0, 5]);
    let size = tape.int(1..=3) as u32;
    let terms = Shared::new(ImpliedTerms { queue: queue.into(), ..ImpliedTerms::default() });
    let mut group = Membership::Implied { controller: Some(key(name)), terms };
    if tape.one_in(3) {
        world.group(Group { queue: queue.into(), priority: Some(priority), ..gang(name, size) });
        group = Membership::Declared(group_key(name));
    }
    let template = Pod { request: request(small_amounts(tape, 2)), ..pod("", 0) };
    let template = template.priority(priority).with(|member| member.group = group);
    world.pods((0..size).map(|number| Pod { key: key(&format!("{name}-{number}")), ..template.clone() }));
}

fn contest_several_resources(may_omit: bool) {
    let cases = Cases { count: 400, nodes: 1..=2, running: 0..=12, steps: 1..=8, choices: small::CHOICES };
    let seen = cases.check(|mut case, seen| {
        let mut world = World::checked(any_sharing(&mut case.setup));
        add_queue_tree(&mut case.setup, &mut world, |tape, name| queue_with_mixed_terms(tape, name, may_omit));
        for (number, tape) in case.nodes.iter_mut().enumerate() {
            let amounts = [(CPU, tape.int(3..=10) * 1000), (MEMORY, tape.int(2..=5) << 30), (GPU, tape.int(0..=4))];
            world.nodes([small_node(tape, number, Resources::from_iter(amounts))]);
        }
        fill(&mut world, &mut case.running, submit_small_job);
        for (number, tape) in case.steps.iter_mut().enumerate() {
            submit_small_job(tape, &mut world, &format!("new{number}"));
        }
        assert_evictions_stop(&mut world, seen);
    });
    seen.assert_at_least(&[("evictions", 100), ("evictions for a replacement", 1)]);
}

#[test]
fn with_victims_recreated_queues_that_contest_several_resources_come_to_rest() {
    contest_several_resources(false);
}

#[test]
fn with_victims_recreated_queues_whose_terms_omit_a_resource_come_to_rest() {
    contest_several_resources(true);
}

#[test]
fn a_quota_cut_ends_within_the_limit_and_takes_no_needless_pod() {
    let seen = cases(100, 1).check(|mut case, seen| {
        let mut world = crowded(&mut case);
        world.set_eviction(EvictionPolicy { quota: true, ..EvictionPolicy::default() });
        for queue in world.queues.clone().into_values() {
            world.queue(Queue { guarantee: Resources::default(), ..queue });
        }
        let name = case.steps[0].pick(&world.queues.keys().cloned().collect::<Vec<_>>());
        let limit = world.queue_use(&name, CPU) / 2;
        let quota_delay = Some(Duration::from_secs(10));
        world.queue(Queue { limit: Resources::from_iter([(CPU, limit)]), quota_delay, ..world.queues[&name].clone() });
        assert_eq!(world.run(), [], "the delay is not over");
        let evictions = world.run_after(10);
        world.assert_no_gang_is_in_part();
        let used = world.queue_use(&name, CPU);
        assert!(used <= limit, "queue {name} is still over its limit");
        let victims = evictions.iter().map(|eviction| &world.pods[&eviction.pod]);
        for victim in victims.filter(|pod| world.group_of(pod).is_none()) {
            assert!(used + victim.amount(CPU) > limit, "{} need not have gone", victim.key);
        }
        seen.add("evictions", evictions.len());
    });
    seen.assert_at_least(&[("evictions", 25)]);
}
