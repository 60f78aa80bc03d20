//! A backlog sleeps while pods end and nodes change. No time passes here, so no review can make up for a missed waking.

use super::random::*;
use super::tape::{Case, Cases, Tape};
use super::world::*;
use crate::model::*;
use crate::report::Stats;

fn cases(count: u32) -> Cases {
    Cases { count, nodes: 2..=4, running: 6..=10, steps: 4..=20, choices: CHOICES }
}

/// More work than the nodes can hold.
fn crowded(case: &mut Case) -> World {
    let mut world = any_tenancy(case);
    // Under these two a placement can help another pod, which is left to the review.
    let filters = Filters { headroom: Vec::new(), ..world.policy.filters.clone() };
    world.apply(Change::Policy(Box::new(Policy { filters, admission: None, ..world.policy.clone() })));
    for (number, tape) in case.running.iter_mut().enumerate() {
        submit_any_job(tape, &mut world, &format!("j{number:02}"), 5);
    }
    for group in world.groups.clone().into_values() {
        world.group(Group { min_resources: Resources::default(), ..group });
    }
    world
}

/// One thing that may leave room, quota or a partner for a pod that waits.
fn change_anything(tape: &mut Tape, world: &mut World) {
    let node = format!("n{}", tape.below(5));
    let on_nodes: Vec<Pod> = world.pods.values().filter(|pod| pod.node.is_some()).cloned().collect();
    let pod = on_nodes.get(tape.below(on_nodes.len().max(1))).cloned();
    match (tape.below(10), pod) {
        (0, _) => world.nodes([any_node(tape, &node)]),
        (1, _) => {
            world.remove_pods(|pod| pod.node.as_deref() == Some(&node));
            world.apply(Change::RemoveNode(node.into()));
        }
        (2, Some(pod)) => world.pods([pod.labelled(tape.pick(&["web", "db", "train"]))]),
        (3, Some(pod)) => world.pods([Pod { deleted_by: Some(world.now), ..pod }]),
        (4, _) => world.remove_pods(|pod| pod.deleted_by.is_some()),
        (_, Some(pod)) => world.apply(Change::RemovePod(pod.key)),
        (_, None) => {}
    }
}

#[test]
fn no_pod_sleeps_through_room_that_it_could_use() {
    let seen = cases(80).check(|mut case, seen| {
        let mut world = crowded(&mut case);
        world.run();
        for tape in &mut case.steps {
            change_anything(tape, &mut world);
            let running_before = world.running().count();
            world.run();
            seen.add("refills", world.running().count() > running_before);
            for wait in world.checked_waits() {
                seen.add("no room", wait.reason().wants_nodes());
            }
        }
    });
    seen.assert_at_least(&[("refills", 100), ("no room", 3000)]);
}

#[test]
fn freed_room_goes_to_the_same_pods_as_if_everyone_were_woken() {
    let seen = cases(60).check(|case, seen| {
        let [mut sleeping, mut waking] = [case.clone(), case.clone()].map(|mut case| {
            let mut world = crowded(&mut case);
            world.set_eviction(EvictionPolicy::default());
            // Which of several overdue groups gets a reservation depends on who is awake.
            for group in world.groups.clone().into_values() {
                world.group(Group { sla_wait: None, ..group });
            }
            let is_alone = |pod: &Pod| matches!(pod.member().group, Membership::Implied { .. });
            for pod in world.pods.clone().into_values().filter(is_alone) {
                let queue = world.queue_of(&pod).cloned().expect("it has a queue");
                world.pods([pod.in_queue(&queue, None)]);
            }
            world.run();
            world
        });
        for mut tape in case.steps {
            change_anything(&mut tape.clone(), &mut sleeping);
            change_anything(&mut tape, &mut waking);
            waking.engine.wake_all();
            let running_before = sleeping.running().count();
            sleeping.run();
            waking.run();
            let nodes =
                |world: &World| -> Vec<_> { world.running().map(|it| (it.key.clone(), it.node.clone())).collect() };
            assert_eq!(nodes(&sleeping), nodes(&waking));
            seen.add("refills", sleeping.running().count() > running_before);
        }
    });
    seen.assert_at_least(&[("refills", 80)]);
}

/// The work that twenty pods' ends cost in a full cluster with this many unlike pods waiting in ten queues.
fn work_of_refills(backlog: usize, edit: impl Fn(Pod) -> Pod) -> Stats {
    let eviction = EvictionPolicy { priority: true, reclaim: Some(Reclaim::Share), ..EvictionPolicy::default() };
    let mut world = World::new(Policy {
        eviction,
        sharing: Sharing::Weighted,
        queue_order: QueueOrder::Share,
        ..Policy::default()
    });
    let job = |name: &str, number: usize| {
        let amounts = Resources::from_iter([(CPU, 100 + number as i64), (GPU, 1)]);
        edit(
            Pod { request: request(amounts), ..pod(name, 0) }
                .labelled(name)
                .in_queue(&format!("q{}", number % 10), None),
        )
    };
    for number in 0..10 {
        world.queue(Queue::new(format!("q{number}")));
    }
    for number in 0..50 {
        let mut node = node(&format!("n{number}"), 64);
        node.allocatable.set(GPU, 1);
        world.pods([job(&format!("old-{number}"), number).on(&node.name)]);
        world.nodes([node]);
    }
    world.pods((0..backlog).map(|number| job(&format!("new-{number}"), number)));
    world.run();
    let before = world.engine.stats();
    for number in 0..20 {
        world.remove(&format!("old-{number}"));
        world.run();
    }
    assert_eq!(world.running().count(), 50);
    let after = world.engine.stats();
    Stats {
        turns: after.turns - before.turns,
        nodes_evaluated: after.nodes_evaluated - before.nodes_evaluated,
        victim_searches: after.victim_searches - before.victim_searches,
        ..Stats::default()
    }
}

#[test]
fn a_pods_end_costs_the_same_however_long_the_backlog_is() {
    let spread_out = |pod: Pod| {
        let spread = vec![hard_spread(HOSTNAME_LABEL, Some(LabelSelector::of(&pod.labels)))];
        Pod { constraints: Shared::new(Constraints { spread, ..Constraints::default() }), ..pod }
    };
    for edit in [std::convert::identity, spread_out] {
        let work = work_of_refills(1000, edit);
        assert_eq!(work, work_of_refills(100, edit));
        assert_eq!((work.turns, work.victim_searches), (20, 0));
    }
}

#[test]
fn a_new_image_on_a_node_wakes_nobody_and_counts_for_the_next_pod() {
    let mut world = World::new(Policy::default());
    let with_image = |name: &str| Pod {
        constraints: Shared::new(Constraints { images: vec!["torch:2".into()], ..Constraints::default() }),
        ..pod(name, 1)
    };
    world.nodes([node("n1", 64), node("n2", 64), node("n3", 64)]);
    world.pods([pod("large", 100), with_image("first")]);
    world.run_after(10);
    world.run_after(10);
    world.nodes([Node { images: vec![("torch:2".into(), 7 << 30)], ..node("n3", 64) }]);
    assert_eq!(world.engine.next_due(), None);
    world.pods([with_image("second")]);
    world.run();
    assert_eq!(["first", "second"].map(|pod| world.node_of(pod)), [Some("n1"), Some("n3")]);
}

#[test]
fn a_foreign_pod_that_puts_a_queue_above_its_share_lets_another_reclaim() {
    let mut world = reclaiming();
    world.nodes([node("n", 2), node("m", 2)]);
    world.pods(["a-0", "a-1"].map(|name| pod(name, 1).in_queue("a", None).on("n")));
    world.pods([pod("b-0", 1).in_queue("b", None).only_on("n")]);
    assert_eq!(world.run(), []);
    assert_eq!(world.run_after(60), []);
    world.pods([Pod { member: None, ..pod("foreign", 2).on("m") }]);
    assert_eq!(world.run_after(10).len(), 1);
}
