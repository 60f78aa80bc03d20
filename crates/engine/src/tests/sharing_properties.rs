//! What holds for any queue tree and workload.

use fastrand::Rng;

use super::random::*;
use super::world::*;
use crate::Engine;
use crate::model::*;
use crate::report::Wait;

/// Jobs come, and end whole or above their minimum, with a check after each step.
fn churn(seed: u64, evicts: bool, mut check: impl FnMut(&mut World)) -> World {
    let rng = &mut Rng::with_seed(seed);
    let mut world = any_tenancy(rng, evicts);
    for step in 0..25 {
        submit_any_job(rng, &mut world, &format!("j{step:02}"), 6);
        let ending = format!("j{:02}", rng.usize(..40));
        let goes = |pod: &&Pod| pod.key.name().starts_with(&ending) || (pod.deleted_by.is_some() && step % 3 == 0);
        for pod in world.pods.values().filter(goes).map(|pod| pod.key.clone()).collect::<Vec<_>>() {
            world.apply(Change::RemovePod(pod));
        }
        if rng.bool() {
            world.apply(Change::RemoveGroup(group_key(&ending)));
        }
        if one_in(rng, 10) {
            world.restart();
        }
        world.run_after(rng.u64(..3));
        check(&mut world);
    }
    world
}

#[test]
fn no_node_or_queue_goes_over_its_limit_and_no_gang_is_bound_in_part() {
    for seed in seeds(50) {
        churn(seed, seed.is_multiple_of(2), |world| world.assert_sound(seed));
    }
}

#[test]
fn no_pod_sleeps_through_room_that_is_there() {
    for seed in seeds(50) {
        churn(seed, seed.is_multiple_of(2), |world| {
            world.run_after(5);
            for pod in world.pods.values().filter(|pod| pod.node.is_none()) {
                let awaits_its_gang = world
                    .group_of(pod)
                    .is_some_and(|group| world.engine.members(&group.key).any(|mate| mate.pod.nominated.is_some()));
                let wait = world.engine.why(&pod.key);
                assert!(
                    wait.is_some() && (awaits_its_gang || wait != Some(Wait::NextCycle)),
                    "seed {seed}: {} waits for nothing",
                    pod.key
                );
            }
        });
    }
}

#[test]
fn the_order_of_the_input_does_not_matter() {
    for seed in seeds(50) {
        let rng = &mut Rng::with_seed(seed);
        let mut world = churn(seed, true, |_| {});
        (0..8).for_each(|at| submit_any_job(rng, &mut world, &format!("late{at}"), 4));
        let options = Options { skip_delays: true, ..Options::default() };
        let (mut shuffled, mut changes) = (Engine::new(options), world.changes());
        rng.shuffle(&mut changes);
        changes.into_iter().for_each(|change| shuffled.apply(change));
        let describe = |engine: &mut Engine| {
            let outcome = engine.settle(world.now);
            (
                outcome.placements,
                outcome.evictions,
                outcome.pending.iter().map(|(pod, wait)| format!("{pod}: {wait}")).collect::<Vec<_>>(),
            )
        };
        assert_eq!(describe(&mut shuffled), describe(&mut world.fresh_engine(options)), "seed {seed}");
    }
}

#[test]
fn explaining_a_pod_changes_nothing() {
    for seed in seeds(10) {
        let explain_all = |world: &mut World| {
            for pod in world.pods.keys().step_by(7) {
                assert!(world.engine.explain(pod, world.now).is_some());
            }
        };
        assert_eq!(churn(seed, true, explain_all).pods, churn(seed, true, |_| {}).pods, "seed {seed}");
    }
}

#[test]
fn accounts_are_back_at_zero_when_all_pods_are_gone() {
    for seed in seeds(30) {
        let mut world = churn(seed, true, |_| {});
        world.pods.clone().into_keys().for_each(|pod| world.apply(Change::RemovePod(pod)));
        world.groups.clone().into_keys().for_each(|group| world.apply(Change::RemoveGroup(group)));
        world.run();
        assert!(world.engine.nodes().all(|node| node.used.is_empty() && node.reserved_for.is_none()), "seed {seed}");
        assert!(world.engine.waiting_counts().iter().all(|&(_, count)| count == 0), "seed {seed}");
        let cluster = &*world.engine.parts().0;
        for (_, queue) in cluster.queues.iter() {
            let usage = &queue.usage;
            let sums = [
                &queue.account.used,
                &usage.waiting,
                &usage.unplaceable,
                &usage.terminating,
                &usage.promised,
                &usage.unfilled,
                &usage.kept,
            ];
            assert!(sums.iter().all(|sum| sum.iter().next().is_none()), "seed {seed}: queue {}", queue.spec.name);
            assert_eq!((queue.groups, usage.by_priority.len()), (0, 0), "seed {seed}");
        }
        assert!(cluster.selector_index.is_empty() && cluster.shapes.is_empty(), "seed {seed}");
    }
}
