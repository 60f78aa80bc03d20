//! The indexed search against the exhaustive scorer.

use super::random::*;
use super::tape::{Case, Cases, Seen};
use super::world::*;
use crate::index::{Scope, survey};
use crate::model::*;
use crate::plugins::{PodContext, Reservations};

/// Asks both for a waiting pod's node. Now and then a new engine is asked too, which has counted nothing incrementally.
fn agreed_node(world: &mut World, pod: &Key, afresh: bool) -> Option<Name> {
    let (cluster, planner) = world.engine.parts();
    let context =
        |cluster| PodContext { cluster, id: cluster.pods.find(pod).unwrap(), reservations: Reservations::Obey };
    let indexed = planner.placer.index.best(context(cluster), &Scope::Cluster).map(|placement| placement.node);
    let (verdicts, exhaustive) = survey(context(cluster));
    let name = |node: Option<_>| node.map(|node| cluster.node_name(node).clone());
    assert_eq!(name(indexed), name(exhaustive), "pod {pod}");
    let best = name(indexed);
    if afresh {
        let mut fresh = world.fresh_engine(Options::default());
        let (cluster, _) = fresh.parts();
        let (again, _) =
            survey(PodContext { cluster, id: cluster.pods.find(pod).unwrap(), reservations: Reservations::Obey });
        let digest = |all: &[crate::report::NodeVerdict]| {
            all.iter().map(|node| (node.refusals.is_empty(), node.total)).collect::<Vec<_>>()
        };
        assert_eq!(digest(&verdicts), digest(&again), "pod {pod}");
    }
    best
}

/// The case's `running` tapes make the templates that most pods follow.
fn churn(mut case: Case, node_odds: usize, seen: &Seen) {
    let setup = &mut case.setup;
    let mut world = World::new(Policy { scores: any_scores(setup), filters: any_filters(setup), ..Policy::default() });
    let twin = setup.maybe(4, |tape| any_node(tape, "")).filter(|_| case.nodes.len() > 100);
    for (number, tape) in case.nodes.iter_mut().enumerate() {
        let name = format!("n{number}");
        world.nodes([match &twin {
            Some(twin) => Node { allocatable: twin.allocatable.clone(), ..node(&name, 0) },
            None => any_node(tape, &name),
        }]);
    }
    let templates: Vec<Pod> = case.running.iter_mut().map(|tape| any_pod(tape, 3)).collect();
    // Others of each shape wait throughout, so that its shortlist is kept and has to catch up.
    for (at, template) in templates.iter().cycle().take(3 * templates.len()).enumerate() {
        world.pods([Pod { key: key(&format!("waiting-{at}")), ..template.clone() }]);
    }
    let mut bound: Vec<Key> = Vec::new();
    for (step, tape) in case.steps.iter_mut().enumerate() {
        let name = format!("n{}", tape.below(case.nodes.len() + 2));
        match tape.below(10) {
            _ if tape.one_in(node_odds) => match tape.below(4) {
                0 => world.apply(Change::RemoveNode(name.into())),
                1 => world.apply(Change::Namespace(
                    "other".into(),
                    tape.maybe(2, |_| ("tenant", "yes")).into_iter().collect(),
                )),
                _ => world.nodes([any_node(tape, &name)]),
            },
            9 if !bound.is_empty() => world.apply(Change::RemovePod(bound.swap_remove(tape.below(bound.len())))),
            8 if !bound.is_empty() => {
                let pod = world.pods[&tape.pick(&bound)].clone();
                world.pods([match tape.below(4) {
                    0 => Pod { labels: any_pod(tape, 3).labels, ..pod },
                    1 => Pod { request: any_request(tape), ..pod },
                    2 => Pod { deleted_by: Some(Time(0)), ..pod },
                    _ => Pod { phase: Phase::Succeeded, ..pod },
                }]);
            }
            kind => {
                let template = if kind == 7 { any_pod(tape, 3) } else { tape.pick(&templates) };
                let namespace = tape.pick(&["default", "default", "other"]);
                let pod = Pod { key: Key::new(namespace, &format!("p{step}")), ..template };
                world.pods([pod.clone()]);
                let best = agreed_node(&mut world, &pod.key, tape.one_in(25));
                seen.add(if best.is_some() { "a node" } else { "no node" }, true);
                // Another scheduler may put a pod anywhere, and overfill the node.
                if let Some(node) = if kind == 6 { Some(name.into()) } else { best } {
                    bound.push(pod.key.clone());
                    world.pods([pod.on(&node)]);
                }
            }
        }
    }
}

#[test]
fn the_index_picks_the_exhaustive_best_as_nodes_and_pods_come_change_and_go() {
    let cases = Cases { count: 100, nodes: 1..=32, running: 1..=5, steps: 0..=250, choices: CHOICES };
    cases.check(|case, seen| churn(case, 12, seen)).assert_at_least(&[("a node", 2000), ("no node", 500)]);
}

#[test]
fn the_index_picks_the_exhaustive_best_where_shortlists_run_out_and_cells_span_several_runs() {
    let cases = Cases { count: 6, nodes: 500..=700, running: 1..=5, steps: 0..=400, choices: CHOICES };
    cases.check(|case, seen| churn(case, 150, seen)).assert_at_least(&[("a node", 500)]);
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
