//! Gangs with topologies, against brute force.

use std::time::Duration;

use super::domains::*;
use super::small::CHOICES;
use super::tape::{Case, Cases};
use super::world::*;
use crate::index::{self, Scope};
use crate::model::*;
use crate::plugins::{PodContext, Reservations};

fn with_nodes(mut world: World, case: &mut Case) -> World {
    world.apply(hierarchy());
    world.nodes(case.nodes.iter_mut().enumerate().map(|(number, tape)| any_node(tape, number)));
    world
}

/// Lone pods of priorities 0 to 2, wherever they fit.
fn add_running_pods(world: &mut World, case: &mut Case) {
    for (number, tape) in case.running.iter_mut().enumerate() {
        let node = world.nodes.values().nth(tape.below(world.nodes.len())).unwrap().clone();
        let used: i64 =
            world.running().filter(|pod| pod.node.as_ref() == Some(&node.name)).map(|it| it.amount(CPU)).sum();
        let cores = tape.int(1..=3).min((node.allocatable.get(CPU).unwrap() - used) / 1000);
        if cores > 0 {
            world.pods([pod(&format!("lone-{number}"), cores).priority(tape.int(0..=2) as i32).on(&node.name)]);
        }
    }
}

#[test]
fn a_gang_starts_whenever_some_domain_can_hold_it_and_at_the_lowest_tier_that_can() {
    let cases = Cases { count: 1200, nodes: 2..=6, running: 0..=2, steps: 0..=0, choices: CHOICES };
    let seen = cases.check(|mut case, seen| {
        let mut world = with_nodes(World::new(Policy::default()), &mut case);
        add_running_pods(&mut world, &mut case);
        let (group, pods) = any_gang(&mut case.setup, "g", 5);
        let lowest = lowest_tier(&world, &group, &pods, &world.running().collect::<Vec<_>>());
        world.group(group.clone());
        world.pods(pods);
        let first_plan = world.cycle().plans.into_iter().next();
        world.run();

        let why = world.why("g-0");
        assert_eq!(first_plan.is_some(), lowest.is_some(), "the engine and brute force differ: {why}");
        let running = world.running_in(&group);
        assert!(running.is_empty() || (is_whole(&group, &running) && keeps_hard_limits(&group, &running)));
        if let Some(plan) = first_plan.filter(|_| group.topology.is_some() && group.min_pods > 1) {
            assert_eq!(Some(tier_spanned(plan.binds.iter().map(|bind| &world.nodes[&bind.node]))), lowest);
            seen.add(["in a rack", "in a block", "anywhere"][lowest.unwrap() as usize - 1], true);
        }
        for pod in world.pods.values().filter(|pod| pod.node.is_none()).map(|pod| pod.key.clone()).collect::<Vec<_>>() {
            let why = world.why(pod.name());
            assert!(!why.starts_with("RoomHeld"), "nothing is held, yet {pod} waits as {why}");
            seen.add("no domain", why.contains("the nearest is"));
        }
        seen.add("sub-groups start", lowest.is_some() && !group.sub_group_policies.is_empty());
    });
    let minimums =
        [("in a rack", 100), ("in a block", 30), ("anywhere", 10), ("no domain", 100), ("sub-groups start", 100)];
    seen.assert_at_least(&minimums);
}

#[test]
fn a_gang_evicts_whenever_that_clears_a_domain_and_only_the_least_that_does() {
    let cases = Cases { count: 500, nodes: 2..=5, running: 3..=7, steps: 0..=0, choices: CHOICES };
    let seen = cases.check(|mut case, seen| {
        let mut world = with_nodes(preempting(), &mut case);
        add_running_pods(&mut world, &mut case);
        let (group, pods) = any_gang(&mut case.setup, "g", 4);
        let group = Group { min_pods: pods.len() as u32, priority: Some(2), ..group };
        let before: Vec<Pod> = world.running().cloned().collect();
        let starts_beside = |world: &World, stays: &dyn Fn(&Pod) -> bool| {
            lowest_tier(world, &group, &pods, &before.iter().filter(|pod| stays(pod)).collect::<Vec<_>>()).is_some()
        };
        let lowest_to_stay = (0..=2).find(|&lowest| starts_beside(&world, &|pod| pod.member().priority >= lowest));
        world.group(group.clone());
        world.pods(pods.clone());
        let victims: Vec<Key> = world.run().into_iter().map(|eviction| eviction.pod).collect();
        world.remove_pods(|pod| pod.deleted_by.is_some());
        assert_eq!(world.run(), []);

        let running = world.running_in(&group);
        assert_eq!(!running.is_empty(), lowest_to_stay.is_some(), "the engine and brute force differ");
        assert!(running.is_empty() || (is_whole(&group, &running) && keeps_hard_limits(&group, &running)));
        let top_victim = before.iter().filter(|pod| victims.contains(&pod.key)).map(|pod| pod.member().priority).max();
        assert_eq!(top_victim.map_or(0, |priority| priority + 1), lowest_to_stay.unwrap_or(0));
        for spared in &victims {
            let is_needless = starts_beside(&world, &|pod| pod.key == *spared || !victims.contains(&pod.key));
            assert!(!is_needless, "{spared} is needless");
        }
        seen.add("evicts", !victims.is_empty());
        seen.add("cannot start", lowest_to_stay.is_none());
    });
    seen.assert_at_least(&[("evicts", 60), ("cannot start", 60)]);
}

#[test]
fn no_hard_limit_is_broken_and_no_sub_group_split_through_churn_and_restarts() {
    let cases = Cases { count: 300, nodes: 4..=8, running: 0..=3, steps: 4..=20, choices: CHOICES };
    let seen = cases.check(|mut case, seen| {
        let mut world = with_nodes(preempting(), &mut case);
        add_running_pods(&mut world, &mut case);
        // Those that have lost a pod in another way than by Berth's eviction.
        let mut damaged: Vec<GroupKey> = Vec::new();
        for (number, tape) in case.steps.iter_mut().enumerate() {
            let some_pod = world.running().nth(tape.below(world.running().count().max(1))).cloned();
            match (tape.below(8), some_pod) {
                (0, _) => world.restart(),
                (1 | 2, _) => world.remove_pods(|pod| pod.deleted_by.is_some()),
                (3, Some(failed)) => {
                    damaged.extend(world.group_of(&failed).map(|group| group.key.clone()));
                    let uid = format!("again-{number}").into();
                    world.pods([Pod { uid, node: None, phase: Phase::default(), bound_at: None, ..failed }]);
                    seen.add("replaced", true);
                }
                (4, Some(done)) => {
                    let membership = done.member().group.clone();
                    world.remove_pods(|pod| pod.member().group == membership);
                }
                _ => {
                    let (group, pods) = any_gang(tape, &format!("g{number}"), 6);
                    let priority = Some(tape.int(0..=4) as i32);
                    let sla_wait = tape.maybe(4, |_| Duration::from_secs(5));
                    world.group(Group { priority, sla_wait, evicted_whole: tape.one_in(6), ..group });
                    world.pods(pods);
                }
            }
            let ran_before: Vec<Key> = world.running().map(|pod| pod.key.clone()).collect();
            let evictions = world.run_after(tape.pick(&[1, 1, 20, 200]));
            seen.add("sub-group evicted", evictions.iter().any(|it| it.message.contains("; part ")));
            seen.add("evicted", !evictions.is_empty());
            for group in world.groups.values() {
                let running = world.running_in(group);
                assert!(keeps_hard_limits(group, &running), "{} has left its domain", group.key);
                let is_intact = running.is_empty() || is_whole(group, &running);
                assert!(is_intact || damaged.contains(&group.key), "{} runs in part", group.key);
            }
            for eviction in evictions {
                let group = world.group_of(&world.pods[&eviction.pod]).filter(|group| group.evicted_whole);
                let left = group.map(|group| world.running_in(group)).unwrap_or_default();
                assert!(!left.iter().any(|(pod, _)| ran_before.contains(&pod.key)), "{} went alone", eviction.pod);
            }
        }
    });
    seen.assert_at_least(&[("replaced", 200), ("evicted", 100), ("sub-group evicted", 3)]);
}

#[test]
fn the_index_agrees_with_the_plain_scorer_on_how_full_domains_are() {
    let cases = Cases { count: 150, nodes: 3..=12, running: 0..=6, steps: 2..=8, choices: CHOICES };
    let seen = cases.check(|mut case, seen| {
        let fading = case.setup.pick(&[0.8, 0.0, 2.0]);
        let domain_packing = Some(DomainPacking { weight: 10, resources: vec![(CPU.into(), 1)], fading });
        let scores = Scores { domain_packing, ..Policy::default().scores };
        let mut world = with_nodes(World::new(Policy { scores, ..Policy::default() }), &mut case);
        add_running_pods(&mut world, &mut case);
        let names: Vec<String> = (0..case.steps.len()).map(|number| format!("p{number}")).collect();
        world.pods(names.iter().zip(&mut case.steps).map(|(name, tape)| pod(name, tape.int(1..=2))));
        let (cluster, planner) = world.engine.parts();
        let mut txn = cluster.transaction();
        for name in names {
            let id = txn.pods.find(&key(&name)).unwrap();
            let pod = PodContext { cluster: &txn, id, reservations: Reservations::Obey };
            let (verdicts, plain_best) = index::survey(pod);
            let best = planner.placer.index.best(pod, &Scope::Cluster);
            assert_eq!(best.as_ref().map(|placement| placement.node), plain_best);
            seen.add("scored", verdicts.iter().flat_map(|it| &it.scores).any(|it| it.0 == "network-topology-aware"));
            if let Some(placement) = best {
                txn.place(id, placement);
            }
        }
    });
    seen.assert_at_least(&[("scored", 300)]);
}
