//! Small scenarios in which time passes, writes fail, or the engine restarts.

use std::time::Duration;

use super::world::*;
use crate::model::*;
use crate::report::Decisions;

/// `high` has evicted `low-1`, which is terminating.
fn mid_preemption() -> World {
    let mut world = preempting();
    world.nodes([node("n1", 4)]);
    world.pods([pod("low-0", 2).on("n1"), pod("low-1", 1).on("n1"), pod("high", 2).priority(10)]);
    assert_eq!(names(world.run()), ["Priority low-1"]);
    world
}

#[test]
fn freed_room_is_kept_across_a_restart_and_nothing_is_evicted_twice() {
    let mut world = mid_preemption();
    world.pods([pod("small", 1)]);
    world.restart();
    assert_eq!(world.run_after(20), []);
    assert_eq!(world.why("small"), "RoomHeld: the room on node n1 is kept for pod default/high");
    assert_eq!(world.node_of("high"), None);
    world.remove("low-1");
    world.run();
    assert_eq!((world.node_of("high"), world.node_of("small")), (Some("n1"), None));
}

#[test]
fn terminating_pods_are_room_on_its_way_even_if_the_nomination_was_lost() {
    let mut world = mid_preemption();
    world.pods([Pod { nominated: None, ..world.pods[&key("high")].clone() }]);
    world.restart();
    assert_eq!(world.run(), []);
    assert_eq!(world.pods[&key("high")].nominated.as_deref(), Some("n1"));
}

#[test]
fn kept_room_yields_to_a_higher_priority() {
    let mut world = mid_preemption();
    world.pods([pod("urgent", 2).priority(100)]);
    world.remove("low-1");
    assert_eq!(names(world.run()), ["Priority low-0"]);
    assert_eq!(world.node_of("urgent"), Some("n1"));
}

#[test]
fn kept_room_does_not_yield_to_a_higher_priority_that_could_not_evict_its_pod() {
    let mut world = mid_preemption();
    world.queue(Queue::new("other"));
    world.pods([pod("urgent", 2).priority(100).in_queue("other", None)]);
    world.remove("low-1");
    assert_eq!(world.run(), []);
    assert_eq!((world.node_of("high"), world.node_of("urgent")), (Some("n1"), None));
}

#[test]
fn a_nominated_pod_meets_no_required_affinity_until_it_is_bound() {
    let mut world = preempting();
    world.nodes([node("n1", 4)]);
    world.pods([pod("low", 3).on("n1"), pod("server", 2).priority(10).labelled("server")]);
    world.pods([pod("client", 0).beside("server")]);
    assert_eq!(names(world.run()), ["Priority low"]);
    assert_eq!(world.node_of("client"), None);
    world.remove("low");
    world.run();
    assert_eq!(["server", "client"].map(|pod| world.node_of(pod)), [Some("n1"); 2]);
}

#[test]
fn a_nomination_lapses_a_minute_after_its_victims_grace_period() {
    let mut world = mid_preemption();
    assert_eq!(world.run_after(89), []);
    assert_eq!(names(world.run_after(1)), ["Priority low-0"]);
}

#[test]
fn a_nomination_on_a_node_that_has_gone_is_cleared() {
    let mut world = mid_preemption();
    world.apply(Change::RemoveNode("n1".into()));
    world.run();
    assert_eq!(world.pods[&key("high")].nominated, None);
}

#[test]
fn a_refused_bind_gives_the_room_back_and_the_pod_backs_off() {
    let mut world = World::new(Policy::default());
    world.nodes([node("n1", 2)]);
    world.pods([pod("a", 1), pod("b", 1), pod("c", 1)]);
    world.engine.decide(world.now);
    world.pods([pod("b", 1).on("n1")]);
    world.apply(Change::BindFailed { pod: key("a"), uid: "a".into(), retry_at: world.now + Duration::from_secs(3) });
    world.run();
    assert_eq!((world.node_of("a"), world.node_of("c")), (None, Some("n1")));
    world.remove("b");
    world.run_after(2);
    assert_eq!(world.node_of("a"), None);
    world.run_after(1);
    assert_eq!(world.node_of("a"), Some("n1"));
}

#[test]
fn a_gang_that_is_stuck_half_bound_is_evicted_unless_it_once_started() {
    for started in [false, true] {
        let mut world = preempting();
        world.nodes([node("n1", 2)]);
        world.group(Group { started, ..gang("g", 3) });
        let member = |name| Pod { bound_at: Some(world.now), ..pod(name, 1) }.in_group(&group_key("g"));
        let pods = [member("g-0").on("n1"), member("g-1").on("n1"), member("g-2")];
        world.pods(pods);
        assert_eq!(world.run_after(299), []);
        assert_eq!(
            names(world.run_after(1)),
            if started { vec![] } else { vec!["GangTimeout g-0", "GangTimeout g-1"] }
        );
    }
}

#[test]
fn a_hold_begins_when_a_pod_is_overdue_ends_after_the_hold_time_and_returns_after_another() {
    let mut world = World::new(Policy::default());
    world.nodes([node("n1", 4)]);
    let large = Pod { created: world.now, ..pod("large", 4) }.in_queue(DEFAULT_QUEUE, Some(Duration::from_mins(1)));
    world.pods([pod("old", 1).on("n1"), large]);
    world.run();
    let is_held_after = |world: &mut World, seconds| {
        world.run_after(seconds);
        world.engine.node("n1").unwrap().reserved_for.is_some()
    };
    assert_eq!(
        [59, 1, 1799, 1, 1799, 1].map(|seconds| is_held_after(&mut world, seconds)),
        [false, true, true, false, false, true]
    );
    world.pods([pod("small", 1)]);
    world.remove("old");
    world.run();
    assert_eq!((world.node_of("large"), world.node_of("small")), (Some("n1"), None));
}

#[test]
fn a_pod_takes_over_its_placeholder_once_all_of_them_are_bound() {
    let mut world = World::new(Policy::default());
    let placeholders = GroupKey { kind: GroupKind::Placeholders, ..group_key("app") };
    world.nodes([node("n1", 2)]);
    world.group(Group { key: placeholders.clone(), ..gang("app", 2) });
    world.group(Group { placeholders: Some(placeholders.clone()), ..gang("app", 1) });
    let worker = |name, group| pod(name, 2).in_group(group).with(|member| member.role = "worker".into());
    world.pods([worker("tg-0", &placeholders), worker("tg-1", &placeholders), worker("real", &group_key("app"))]);
    world.run();
    assert!(world.why("real").starts_with("GangIncomplete: waiting for the placeholders of default/app: gang"));
    world.nodes([node("n2", 2)]);
    assert_eq!(names(world.run()), ["TakenOver tg-0"]);
    world.remove("tg-0");
    world.run();
    assert_eq!(world.node_of("real"), Some("n1"));
    let placeholder = world.engine.explain(&key("tg-1"), world.now).unwrap();
    assert_eq!((placeholder.best.as_deref(), placeholder.wait), (Some("n2"), None));
}

#[test]
fn a_gang_with_one_large_pod_is_placed_though_its_small_pods_come_first() {
    let mut world = World::new(Policy::default());
    world.nodes([node("n1", 4), node("n2", 4)]);
    world.group(gang("g", 3));
    world.pods([("a", 1), ("b", 1), ("c", 4)].map(|(name, cores)| pod(name, cores).in_group(&group_key("g"))));
    world.run();
    assert_eq!(["a", "b", "c"].map(|pod| world.node_of(pod)), [Some("n2"), Some("n2"), Some("n1")]);
}

#[test]
fn waiting_pods_cost_nothing_until_something_could_help_and_each_reason_is_told_once() {
    let mut world = preempting();
    world.nodes([node("n1", 2)]);
    world.pods([pod("old", 1).on("n1")]);
    world.pods((0..1000).map(|at| pod(&format!("large-{at}"), 2)));
    assert_eq!(world.cycle().waiting.len(), 1000);
    let before = world.engine.stats();
    assert_eq!((world.engine.next_due(), world.cycle(), world.engine.stats()), (None, Decisions::default(), before));

    world.pods([pod("small", 1)]);
    let Decisions { plans, waiting } = world.cycle();
    assert_eq!((plans.len(), plans[0].binds.len(), waiting), (1, 1, vec![]));
    assert_eq!(world.engine.stats().turns, before.turns + 1);
    world.nodes([node("tiny", 1)]);
    assert_eq!((world.cycle(), world.engine.stats().victim_searches), (Decisions::default(), 0));
}
