//! What a queue keeps for the groups that it has admitted, and when it lets that go.

use super::world::*;
use crate::model::*;

/// A queue of four cores on a node of eight, all four promised to the group `g`.
fn all_promised(min_pods: u32) -> World {
    let mut world = preempting();
    world.nodes([node("n1", 8)]);
    world.queue(Queue { limit: cpu(4), ..Queue::new(DEFAULT_QUEUE) });
    world.group(Group { min_resources: cpu(4), admitted: true, ..gang("g", min_pods) });
    world
}

fn member(name: &str, cores: i64) -> Pod {
    pod(name, cores).in_group(&group_key("g"))
}

#[test]
fn the_quota_of_a_victim_is_not_kept_for_its_group() {
    let mut world = all_promised(2);
    world.pods([member("g-0", 2).on("n1"), member("g-1", 2).on("n1"), pod("high", 2).priority(10)]);
    assert_eq!(names(world.run()), ["Priority g-0", "Priority g-1"]);
    world.remove("g-0");
    world.remove("g-1");
    world.run();
    assert_eq!(world.node_of("high"), Some("n1"));
}

#[test]
fn a_terminating_pod_does_not_release_what_is_kept_for_the_rest_of_its_group() {
    let mut world = all_promised(1);
    let leaving = Pod { deleted_by: Some(world.now), ..member("g-1", 1).on("n1") };
    world.pods([member("g-0", 1).on("n1"), leaving, pod("bare", 2)]);
    world.run();
    assert!(world.why("bare").starts_with("QueueLimit"));
}

#[test]
fn pods_that_have_succeeded_give_their_quota_back() {
    let mut world = all_promised(2);
    let done = Pod { phase: Phase::Succeeded, ..member("g-1", 3).on("n1") };
    world.pods([member("g-0", 1).on("n1"), done, pod("bare", 3)]);
    world.run();
    assert_eq!(world.node_of("bare"), Some("n1"));
}

#[test]
fn a_pod_gets_the_quota_that_was_kept_for_a_group_whose_pods_find_no_node() {
    let mut world = all_promised(1);
    world.pods([Pod { member: None, ..pod("foreign", 6).on("n1") }, pod("bare", 1)]);
    world.run();
    assert!(world.why("bare").starts_with("QueueLimit"));
    world.pods([member("g-0", 4)]);
    world.run();
    world.run_after(5);
    assert_eq!(world.node_of("bare"), Some("n1"));
}
