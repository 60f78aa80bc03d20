//! Small scenarios of who is evicted, and of what else that changes.

use super::world::*;
use crate::model::*;

/// `high` is over its queue's share, so it has its turn after the others, and needs the room that `server` has just got.
fn unbinding_a_server() -> World {
    let mut world = preempting();
    let sharing = Sharing::Deserved { hierarchical: false };
    world.apply(Change::Policy(Box::new(Policy { sharing, ..world.policy.clone() })));
    world.queue(Queue { deserved: cpu(9), ..Queue::new(DEFAULT_QUEUE) });
    world.nodes([node("n1", 10)]);
    world.pods([pod("old", 3).on("n1"), pod("server", 3).labelled("server"), pod("high", 8).priority(10)]);
    world
}

#[test]
fn a_pod_is_not_bound_beside_a_partner_whose_bind_is_taken_back() {
    let mut world = unbinding_a_server();
    world.pods([pod("worker", 1).beside("server")]);
    assert_eq!(names(world.run()), ["Priority old"]);
    assert_eq!(["server", "worker"].map(|pod| world.node_of(pod)), [None, None]);
}

#[test]
fn a_gang_is_not_left_in_part_when_one_of_its_pods_loses_its_partner() {
    let mut world = unbinding_a_server();
    world.group(gang("workers", 2));
    world.pods([pod("w-0", 1).beside("server"), pod("w-1", 1)].map(|pod| pod.in_group(&group_key("workers"))));
    assert_eq!(names(world.run()), ["Priority old"]);
    assert_eq!(["w-0", "w-1"].map(|pod| world.node_of(pod)), [None, None]);
}
