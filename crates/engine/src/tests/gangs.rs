//! Which of a gang's pods make up its minimum, and what follows from the choice.

use super::world::*;
use crate::model::*;

#[test]
fn a_pod_that_no_node_could_hold_does_not_put_its_gang_over_its_share() {
    let mut world = reclaiming();
    world.nodes([node("n1", 4)]);
    world.pods((0..4).map(|at| pod(&format!("a-{at}"), 1).in_queue("a", None).on("n1")));
    world.group(Group { queue: "b".into(), ..gang("g", 2) });
    world.pods([("g-0", 100), ("g-1", 1), ("g-2", 1)].map(|(name, cores)| pod(name, cores).in_group(&group_key("g"))));
    assert_eq!(world.run().len(), 2);
}

#[test]
fn an_implied_gang_that_is_found_running_has_started_whichever_pod_is_seen_first() {
    let mut world = preempting();
    world.nodes([node("n1", 2)]);
    let terms = Shared::new(ImpliedTerms { min_pods: 3, ..ImpliedTerms::default() });
    let group = Membership::Implied { controller: Some(key("job")), terms };
    let member = |name| pod(name, 1).with(|member| member.group = group.clone());
    world.pods([member("j-0"), member("j-1").on("n1"), member("j-2").on("n1")]);
    assert_eq!(world.run_after(600), []);
}

/// A gang of two whose second pod can run only on a node that a foreign pod fills, so that `substitute` must stand in.
fn with_a_substitute(world: &mut World, queue: &str, substitute: Pod) {
    world.nodes([node("full", 1)]);
    world.pods([Pod { member: None, ..pod("foreign", 1).on("full") }]);
    world.group(Group { queue: queue.into(), priority: Some(10), ..gang("g", 2) });
    world.pods([pod("g-0", 1), pod("g-1", 1).only_on("full"), substitute].map(|pod| pod.in_group(&group_key("g"))));
}

#[test]
fn a_gang_reclaims_with_a_substitute_only_if_that_keeps_it_within_its_share() {
    for (cores, victims) in [(2, 3), (6, 0)] {
        let mut world = reclaiming();
        world.apply(Change::Policy(Box::new(Policy {
            sharing: Sharing::Deserved { hierarchical: false },
            ..world.policy.clone()
        })));
        world.queue(Queue { deserved: cpu(1), ..Queue::new("a") });
        world.queue(Queue { deserved: cpu(3), ..Queue::new("b") });
        world.nodes([node("n1", 8)]);
        world.pods((0..8).map(|at| pod(&format!("a-{at}"), 1).in_queue("a", None).on("n1")));
        with_a_substitute(&mut world, "b", pod("g-2", cores));
        assert_eq!(world.run().len(), victims);
    }
}

#[test]
fn a_substitute_that_never_preempts_causes_no_eviction() {
    let mut world = preempting();
    world.nodes([node("n1", 2)]);
    world.pods([pod("low", 2).on("n1")]);
    with_a_substitute(&mut world, DEFAULT_QUEUE, pod("g-2", 1).with(|member| member.never_preempts = true));
    assert_eq!(world.run(), []);
}

#[test]
fn a_gang_is_placed_though_its_first_pod_must_be_beside_a_later_one() {
    let mut world = World::new(Policy::default());
    world.nodes([node("n1", 4)]);
    world.group(gang("g", 2));
    let pods = [pod("chief", 2).beside("server"), pod("server", 1).labelled("server")];
    world.pods(pods.map(|pod| pod.in_group(&group_key("g"))));
    world.run();
    assert_eq!(["chief", "server"].map(|pod| world.node_of(pod)), [Some("n1"); 2]);
}

#[test]
fn like_gangs_share_one_search_that_finds_no_victims() {
    let mut world = preempting();
    world.nodes([node("n1", 2)]);
    world.pods([pod("low", 1).on("n1"), pod("top", 1).priority(100).on("n1")]);
    for name in ["f", "g", "h"] {
        world.group(Group { priority: Some(10), ..gang(name, 2) });
        world.pods((0..2).map(|at| pod(&format!("{name}-{at}"), 1).in_group(&group_key(name))));
    }
    world.cycle();
    assert_eq!(world.engine.stats().victim_searches, 1);
}
