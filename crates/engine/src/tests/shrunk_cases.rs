//! Cases that the properties found only in a longer search, written out so that every run tries them.

use super::world::*;
use crate::model::*;

fn cpu_and_gpus(cores: i64, gpus: i64) -> Resources {
    Resources::from_iter([(CPU, cores * 1000), (GPU, gpus)])
}

fn gpu_node(name: &str, cores: i64, gpus: i64) -> Node {
    let mut node = node(name, cores);
    node.allocatable.set(GPU, gpus);
    node
}

fn gpu_pod(name: &str, cores: i64) -> Pod {
    Pod { request: request(cpu_and_gpus(cores, 1)), ..pod(name, 0) }
}

/// Queues that state their shares, and reclaim them.
fn deserving(queues: impl IntoIterator<Item = (&'static str, Resources)>) -> World {
    let mut world = World::checked(Policy {
        sharing: Sharing::Deserved { hierarchical: false },
        queue_order: QueueOrder::Share,
        eviction: EvictionPolicy { reclaim: Some(Reclaim::Share), ..EvictionPolicy::default() },
        ..Policy::default()
    });
    for (name, deserved) in queues {
        world.queue(Queue { deserved, ..Queue::new(name) });
    }
    world
}

#[test]
fn a_gang_places_an_optional_member_that_a_required_one_must_be_beside() {
    let mut world = World::checked(Policy::default());
    world.nodes([node("n0", 3)]);
    world.group(Group { min_roles: vec![("worker".into(), 2)], ..gang("g", 2) });
    let worker = |name| pod(name, 1).beside("server").with(|member| member.role = "worker".into());
    let members = [worker("w-0"), worker("w-1"), pod("server", 1).labelled("server")];
    world.pods(members.map(|pod| pod.in_group(&group_key("g"))));
    world.run();
    assert_eq!(world.running().count(), 3);
}

#[test]
fn a_pod_with_no_gpu_and_one_that_is_owed_a_gpu_do_not_evict_each_other_for_ever() {
    let mut world = deserving([("a", Resources::from_iter([(GPU, 3)])), ("c", cpu_and_gpus(3, 0))]);
    world.nodes([gpu_node("n0", 3, 2)]);
    let plain = Pod { created: Time(1), ..pod("c-plain", 1) }.in_queue("c", None);
    world.pods([
        gpu_pod("a-gpu", 2).in_queue("a", None).on("n0"),
        gpu_pod("c-gpu", 1).in_queue("c", None).on("n0"),
        plain,
    ]);
    for round in 0..10 {
        for eviction in world.run_after(5) {
            let victim = world.pods[&eviction.pod].clone();
            let uid = format!("round-{round}").into();
            world.pods([Pod {
                uid,
                created: world.now,
                node: None,
                deleted_by: None,
                phase: Phase::Pending,
                ..victim
            }]);
        }
    }
    assert_eq!(world.run_after(5), []);
}

#[test]
fn a_bind_does_not_count_on_a_nominated_pod_to_even_out_its_spread() {
    let mut world = preempting();
    world.nodes([node("n0", 1), node("n1", 2)]);
    world.pods([pod("low", 1).on("n0")]);
    let selector = Some(LabelSelector::of(&Labels::from_iter([("app", "db")])));
    let spread = vec![hard_spread(HOSTNAME_LABEL, selector)];
    let constraints = Shared::new(Constraints { spread, ..Constraints::default() });
    let database = |name| Pod { constraints: constraints.clone(), ..pod(name, 1) }.labelled("db").priority(10);
    world.pods(["db-0", "db-1", "db-2"].map(database));
    assert_eq!(names(world.run()), ["Priority low"]);
    assert_eq!(world.running().count(), 1);
}
