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
