//! Small scenarios of who is evicted, and of what else that changes.

use std::time::Duration;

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

#[test]
fn a_user_at_their_limit_does_not_keep_another_from_reclaiming() {
    let mut world = reclaiming();
    world.nodes([node("n1", 4)]);
    world.pods((0..4).map(|at| pod(&format!("a-{at}"), 1).in_queue("a", None).on("n1")));
    for (user, cores) in [("alice", 0), ("bob", 1)] {
        let quota = Quota { queue: "b".into(), holder: user.into(), limit: cpu(cores), max_applications: None };
        world.group(Group { queue: "b".into(), quotas: vec![quota], ..gang(user, 1) });
        world.pods([pod(user, 1).in_group(&group_key(user))]);
    }
    assert_eq!(world.run().into_iter().map(|eviction| eviction.for_pod).collect::<Vec<_>>(), [Some(key("bob"))]);
}

#[test]
fn a_quota_cut_takes_a_gang_whose_driver_uses_none_of_the_excess() {
    let eviction = EvictionPolicy { quota: true, ..EvictionPolicy::default() };
    let mut world = World::new(Policy { eviction, ..Policy::default() });
    world.queue(Queue { limit: cpu(1), quota_delay: Some(Duration::ZERO), ..Queue::new(DEFAULT_QUEUE) });
    world.nodes([node("n1", 4)]);
    world.group(gang("g", 3));
    let driver = pod("driver", 0).with(|member| member.originator = true);
    world.pods([driver, pod("w-0", 1), pod("w-1", 1)].map(|pod| pod.in_group(&group_key("g")).on("n1")));
    assert_eq!(world.run().len(), 3);
}
