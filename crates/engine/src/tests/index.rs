//! The indexed search against the exhaustive scorer.

use fastrand::Rng;

use super::random::*;
use super::world::*;
use crate::index::{Scope, survey};
use crate::model::*;
use crate::plugins::{PodContext, Reservations};

/// Asks both for a waiting pod's node. Now and then a new engine is asked too, which has counted nothing incrementally.
fn agreed_node(world: &mut World, pod: &Key, afresh: bool, seed: u64) -> Option<Name> {
    let (cluster, planner) = world.engine.parts();
    let context =
        |cluster| PodContext { cluster, id: cluster.pods.find(pod).unwrap(), reservations: Reservations::Obey };
    let indexed = planner.placer.index.best(context(cluster), &Scope::Cluster).map(|placement| placement.node);
    let (verdicts, exhaustive) = survey(context(cluster));
    let name = |node: Option<_>| node.map(|node| cluster.node_name(node).clone());
    assert_eq!(name(indexed), name(exhaustive), "seed {seed}, pod {pod}");
    let best = name(indexed);
    if afresh {
        let mut fresh = world.fresh_engine(Options::default());
        let (cluster, _) = fresh.parts();
        let (again, _) =
            survey(PodContext { cluster, id: cluster.pods.find(pod).unwrap(), reservations: Reservations::Obey });
        let digest = |all: &[crate::report::NodeVerdict]| {
            all.iter().map(|node| (node.refusals.is_empty(), node.total)).collect::<Vec<_>>()
        };
        assert_eq!(digest(&verdicts), digest(&again), "seed {seed}, pod {pod}");
    }
    best
}

fn churn(seed: u64, nodes: usize, steps: usize, node_odds: u32) {
    let rng = &mut Rng::with_seed(seed);
    let mut world = World::new(Policy { scores: any_scores(rng), ..Policy::default() });
    let twin = any_node(rng, "");
    for name in (0..nodes).map(|at| format!("n{at}")) {
        world.nodes([if seed.is_multiple_of(4) && nodes > 100 {
            Node { allocatable: twin.allocatable.clone(), ..node(&name, 0) }
        } else {
            any_node(rng, &name)
        }]);
    }
    let templates: Vec<Pod> = (0..rng.usize(1..6)).map(|_| any_pod(rng, 3)).collect();
    // Others of each shape wait throughout, so that its shortlist is kept and has to catch up.
    for (at, template) in templates.iter().cycle().take(3 * templates.len()).enumerate() {
        world.pods([Pod { key: key(&format!("waiting-{at}")), ..template.clone() }]);
    }
    let mut bound: Vec<Key> = Vec::new();
    for step in 0..steps {
        let name = format!("n{}", rng.usize(..nodes + 2));
        match rng.u32(..10) {
            _ if one_in(rng, node_odds) => match rng.u8(..4) {
                0 => world.apply(Change::RemoveNode(name.into())),
                1 => world.apply(Change::Namespace(
                    "other".into(),
                    [("tenant", "yes")].into_iter().filter(|_| rng.bool()).collect(),
                )),
                _ => world.nodes([any_node(rng, &name)]),
            },
            0 if !bound.is_empty() => world.apply(Change::RemovePod(bound.swap_remove(rng.usize(..bound.len())))),
            1 if !bound.is_empty() => {
                let (pod, other) = (world.pods[&pick(rng, &bound)].clone(), any_pod(rng, 3));
                world.pods([match rng.u8(..4) {
                    0 => Pod { labels: other.labels, ..pod },
                    1 => Pod { request: other.request, ..pod },
                    2 => Pod { deleted_by: Some(Time(0)), ..pod },
                    _ => Pod { phase: Phase::Succeeded, ..pod },
                }]);
            }
            kind => {
                let template = if kind == 2 { any_pod(rng, 3) } else { pick(rng, &templates) };
                let pod =
                    Pod { key: Key::new(pick(rng, &["default", "default", "other"]), &format!("p{step}")), ..template };
                world.pods([pod.clone()]);
                let best = agreed_node(&mut world, &pod.key, one_in(rng, 25), seed);
                // Another scheduler may put a pod anywhere, and overfill the node.
                if let Some(node) = if kind == 3 { Some(name.into()) } else { best } {
                    bound.push(pod.key.clone());
                    world.pods([pod.on(&node)]);
                }
            }
        }
    }
}

#[test]
fn the_index_picks_the_exhaustive_best_as_nodes_and_pods_come_change_and_go() {
    seeds(100).for_each(|seed| churn(seed, 3 + seed as usize % 30, 150, 12));
}

#[test]
fn the_index_picks_the_exhaustive_best_where_shortlists_run_out_and_cells_span_several_runs() {
    seeds(8).for_each(|seed| churn(seed, 600, 250, 150));
}

#[test]
fn a_pod_with_no_toleration_costs_nothing_on_tainted_nodes() {
    let mut world = World::new(Policy::default());
    let taint = Taint { key: "pool".into(), value: "gpu".into(), effect: Effect::NoSchedule };
    world.nodes((0..700).map(|at| Node {
        taints: (at % 2 == 0).then(|| taint.clone()).into_iter().collect(),
        ..node(&format!("n{at:03}"), 4)
    }));
    world.pods([pod("p", 1)]);
    world.run();
    assert_eq!((world.node_of("p"), world.engine.stats().nodes_evaluated), (Some("n001"), 350));
}

#[test]
fn nothing_is_kept_of_pods_that_came_and_went_with_labels_all_their_own() {
    let mut world = World::new(Policy::default());
    world.nodes((0..20).map(|at| node(&format!("n{at}"), 64)));
    for wave in 0..40 {
        let names: Vec<String> = (0..50).map(|at| format!("p-{wave}-{at}")).collect();
        for (name, millicores) in names.iter().zip(50 * wave..) {
            let labels = Labels::from_iter([("job", name.as_str())]);
            let peers = PodTerm {
                topology: HOSTNAME_LABEL.into(),
                pods: PodSelector::within("default", Some(LabelSelector::of(&labels))),
            };
            let constraints = Shared::new(Constraints { anti_affinity: vec![peers], ..Constraints::default() });
            world.pods([Pod {
                labels,
                constraints,
                request: request(Resources::from_iter([(CPU, millicores)])),
                ..pod(name, 0)
            }]);
        }
        world.run();
        assert!(world.pods.values().all(|pod| pod.node.is_some()));
        names.iter().for_each(|name| world.remove(name));
        let cluster = &*world.engine.parts().0;
        assert!(
            cluster.selector_index.is_empty() && cluster.shapes.is_empty() && cluster.groups.iter().next().is_none()
        );
    }
}
