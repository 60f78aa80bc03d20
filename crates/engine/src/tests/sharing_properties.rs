//! What holds for any queue tree and workload.

use super::random::*;
use super::tape::{Case, Cases};
use super::world::*;
use crate::Engine;
use crate::model::*;
use crate::report::Reason;

fn cases(count: u32) -> Cases {
    Cases { count, nodes: 1..=4, running: 0..=0, steps: 1..=14, choices: CHOICES }
}

/// Jobs come and end whole, with a check after each step. The world checks each bind.
fn churn(case: &mut Case, mut check: impl FnMut(&mut World)) -> World {
    let mut world = any_tenancy(case);
    if case.setup.one_in(4) {
        world.set_eviction(EvictionPolicy::default());
    }
    for (step, tape) in case.steps.iter_mut().enumerate() {
        if let Some(ending) = tape.maybe(3, |tape| format!("j{:02}", tape.below(step + 1))) {
            world.remove_pods(|pod| pod.key.name().starts_with(&ending));
            if tape.flip() {
                world.apply(Change::RemoveGroup(group_key(&ending)));
            }
        }
        if !tape.one_in(3) {
            world.remove_pods(|pod| pod.deleted_by.is_some());
        }
        if tape.one_in(10) {
            world.restart();
        }
        let seconds = tape.below(3) as u64;
        submit_any_job(tape, &mut world, &format!("j{step:02}"), 4);
        world.run_after(seconds);
        check(&mut world);
    }
    world
}

#[test]
fn no_bind_breaks_a_rule_or_a_limit_and_no_gang_is_bound_in_part() {
    let seen = cases(120).check(|mut case, seen| {
        let world = churn(&mut case, |world| world.assert_no_gang_is_in_part());
        for pod in world.running() {
            let constraints = &pod.constraints;
            let group = world.group_of(pod);
            seen.add("host ports", !constraints.ports.is_empty());
            seen.add("affinity", !constraints.affinity.is_empty());
            seen.add("anti-affinity", !constraints.anti_affinity.is_empty());
            seen.add("hard spread", constraints.spread.iter().any(|spread| spread.hard));
            seen.add("PVCs", !constraints.pvcs.is_empty());
            seen.add("headroom", !world.policy.filters.headroom.is_empty());
            seen.add("node groups", world.queues[world.queue_of(pod).unwrap()].node_groups.is_some());
            seen.add("roles", group.is_some_and(|group| !group.min_roles.is_empty()));
            seen.add("user limits", group.is_some_and(|group| !group.quotas.is_empty()));
            seen.add("placeholders", group.is_some_and(|group| group.placeholders.is_some()));
        }
    });
    let constraints = ["host ports", "affinity", "anti-affinity", "hard spread", "PVCs", "headroom"];
    seen.assert_at_least(
        &[
            &constraints.map(|it| (it, 20))[..],
            &["node groups", "roles", "user limits", "placeholders"].map(|it| (it, 10)),
        ]
        .concat(),
    );
}

#[test]
fn no_pod_sleeps_through_room_that_is_there() {
    let seen = cases(40).check(|mut case, seen| {
        churn(&mut case, |world| {
            world.run_after(5);
            for wait in world.checked_waits() {
                seen.add("room is held", wait.reason() == Reason::RoomHeld);
                seen.add("no room", wait.reason().wants_nodes());
            }
        });
    });
    seen.assert_at_least(&[("room is held", 100), ("no room", 1000)]);
}

#[test]
fn the_order_of_the_input_does_not_matter() {
    let seen = Cases { running: 0..=5, ..cases(30) }.check(|mut case, seen| {
        let mut world = churn(&mut case, |_| {});
        for (number, tape) in case.running.iter_mut().enumerate() {
            submit_any_job(tape, &mut world, &format!("late{number}"), 4);
        }
        let options = Options { skip_delays: true, ..Options::default() };
        let mut changes = world.changes();
        fastrand::Rng::with_seed(case.setup.below(64) as u64).shuffle(&mut changes);
        let mut shuffled = Engine::new(options);
        for change in changes {
            shuffled.apply(change);
        }
        let outcome = shuffled.settle(world.now);
        assert_eq!(outcome, world.fresh_engine(options).settle(world.now));
        seen.add("placements", outcome.placements.len());
        seen.add("evictions", outcome.evictions.len());
    });
    seen.assert_at_least(&[("placements", 30), ("evictions", 2)]);
}

#[test]
fn explaining_a_pod_changes_nothing() {
    let seen = cases(15).check(|mut case, seen| {
        let explained = churn(&mut case.clone(), |world| {
            for pod in world.pods.values().step_by(7) {
                assert!(world.engine.explain(&pod.key, world.now).is_some());
                seen.add("waiting pods", pod.node.is_none());
            }
        });
        assert_eq!(explained.pods, churn(&mut case, |_| {}).pods);
    });
    seen.assert_at_least(&[("waiting pods", 100)]);
}

#[test]
fn accounts_are_back_at_zero_when_all_pods_are_gone() {
    let seen = cases(30).check(|mut case, seen| {
        let mut world = churn(&mut case, |_| {});
        seen.add("running pods", world.running().count());
        world.remove_pods(|_| true);
        for group in world.groups.clone().into_keys() {
            world.apply(Change::RemoveGroup(group));
        }
        world.run();
        assert!(world.engine.nodes().all(|node| node.used.is_empty() && node.reserved_for.is_none()));
        assert!(world.engine.waiting_counts().iter().all(|&(_, count)| count == 0));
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
            let name = &queue.spec.name;
            assert!(sums.into_iter().chain(usage.by_node_group.values()).all(|sum| sum.is_zero()), "queue {name}");
            assert_eq!((queue.groups, usage.by_priority.len()), (0, 0), "queue {name}");
        }
        assert!(cluster.selector_index.is_empty() && cluster.shapes.is_empty() && cluster.quotas.is_empty());
        assert!(world.pvcs.keys().all(|pvc| cluster.storage.choice(pvc).is_none()));
    });
    seen.assert_at_least(&[("running pods", 100)]);
}
