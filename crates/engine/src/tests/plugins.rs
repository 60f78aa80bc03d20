//! The example filter and score are each one file and one line, and the index and eviction obey them all the same.

use super::world::*;
use crate::model::*;
use crate::plugins::example::LICENSED_IMAGE;

fn licensed(name: &str) -> Pod {
    let constraints = Constraints { images: vec![LICENSED_IMAGE], ..Constraints::default() };
    Pod { constraints: Shared::new(constraints), ..pod(name, 1) }
}

#[test]
fn a_new_filter_keeps_a_pod_off_a_node_and_picks_its_victim() {
    let mut world = preempting();
    world.nodes([node("n1", 8)]);
    world.pods([
        licensed("low").on("n1"),
        licensed("kept").priority(5).on("n1"),
        pod("plain", 1).priority(-1).on("n1"),
    ]);
    world.pods([licensed("equal")]);
    assert_eq!(world.run(), []);
    assert_eq!(world.why("equal"), "NoNodeFits: 0/1 nodes are available: 1 node(s) had no free licence.");

    world.pods([licensed("high").priority(10)]);
    assert_eq!(names(world.run()), ["Priority low"]);
    world.remove("low");
    world.run();
    assert_eq!(world.node_of("high"), Some("n1"));
}

#[test]
fn a_new_score_counts_only_for_the_pods_that_it_is_prepared_for() {
    for (waiting, best) in [(pod("new", 1), "crowded"), (licensed("new"), "sparse")] {
        let mut world = preempting();
        world.nodes([node("crowded", 100), node("sparse", 100)]);
        world.pods((0..4).map(|number| pod(&format!("small-{number}"), 1).on("crowded")));
        world.pods([pod("large", 10).on("sparse"), waiting]);
        world.run();
        assert_eq!(world.node_of("new"), Some(best));
    }
}
