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
