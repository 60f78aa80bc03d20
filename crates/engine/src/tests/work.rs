//! Ceilings on the work counters. Unlike time they are the same on every machine, so they can guard the fast paths.

use fastrand::Rng;

use super::world::*;
use crate::model::*;
use crate::report::Stats;

const NODES: u64 = 1000;
const PODS_TO_PLACE: u64 = 2000;

/// Places jobs of 50 pods, each made by `edit` from a plain one.
fn work(scores: Scores, edit: impl Fn(&mut Rng, &Labels, Pod) -> Pod) -> Stats {
    let (rng, mut world) = (&mut Rng::with_seed(1), World::new(Policy { scores, ..Policy::default() }));
    for at in 0..NODES {
        let name = format!("n{at:04}");
        let labels = Labels::from_iter([(HOSTNAME_LABEL, name.clone()), (ZONE_LABEL, (at % 3).to_string())]);
        world.nodes([Node { labels, ..node(&name, 32 * rng.i64(1..4)) }]);
    }
    for job in 0..PODS_TO_PLACE / 50 {
        let labels = Labels::from_iter([("job", job.to_string())]);
        let request = request(Resources::from_iter([(CPU, 100 * rng.i64(1..20)), (MEMORY, rng.i64(1..16) << 28)]));
        for at in 0..50 {
            let pod = Pod { labels: labels.clone(), request: request.clone(), ..pod(&format!("{job:02}-{at:02}"), 0) };
            world.engine.apply(Change::Pod(edit(rng, &labels, pod)));
        }
    }
    assert_eq!(world.engine.settle(world.now).placements.len() as u64, PODS_TO_PLACE);
    world.engine.stats()
}

fn unique(rng: &mut Rng, pod: Pod) -> Pod {
    let amounts = Resources::from_iter([(CPU, rng.i64(100..2000)), (MEMORY, rng.i64(1 << 28..1 << 32))]);
    Pod { request: request(amounts), ..pod }
}

#[track_caller]
fn assert_a_pod_costs_at_most(stats: Stats, evaluated: u64, scored: u64) {
    assert!(
        stats.nodes_evaluated <= evaluated * PODS_TO_PLACE && stats.nodes_scored <= scored * PODS_TO_PLACE,
        "{stats:?}"
    );
}

#[test]
fn the_pods_of_a_job_share_a_few_scans() {
    assert_a_pod_costs_at_most(work(Policy::default().scores, |_, _, pod| pod), 45, 3);
}

#[test]
fn nodes_outside_a_preferred_zone_are_not_scanned() {
    let prefers_a_zone = |rng: &mut Rng, _: &Labels, pod| {
        let labels = LabelSelector::of(&Labels::from_iter([(ZONE_LABEL, rng.u8(..3).to_string())]));
        let preferred_nodes = vec![(50, NodeTerm { labels, name: Vec::new() })];
        Pod { constraints: Shared::new(Constraints { preferred_nodes, ..Constraints::default() }), ..unique(rng, pod) }
    };
    assert_a_pod_costs_at_most(work(Policy::default().scores, prefers_a_zone), NODES / 3 + 10, 4);
}

#[test]
fn spread_and_anti_affinity_need_no_more_scans() {
    let spread_out = |_: &mut Rng, labels: &Labels, pod| {
        let selector = Some(LabelSelector::of(labels));
        let peers = PodTerm { topology: HOSTNAME_LABEL.into(), pods: PodSelector::within("default", selector.clone()) };
        let zones = hard_spread(ZONE_LABEL, selector);
        Pod {
            constraints: Shared::new(Constraints {
                spread: vec![zones],
                anti_affinity: vec![peers],
                ..Constraints::default()
            }),
            ..pod
        }
    };
    assert_a_pod_costs_at_most(work(Policy::default().scores, spread_out), 45, 4);
}

#[test]
fn a_pod_unlike_any_other_is_scored_in_full_on_few_nodes_even_with_fractional_scores() {
    let unique = |rng: &mut Rng, _: &Labels, pod| unique(rng, pod);
    let binpack = Some(Binpack { weight: 1, resources: vec![(CPU.into(), 1), (MEMORY.into(), 1)] });
    assert_a_pod_costs_at_most(work(Policy::default().scores, unique), NODES, 3);
    assert_a_pod_costs_at_most(work(Scores { binpack, ..Policy::default().scores }, unique), NODES, 4);
}

#[test]
fn a_preemptor_tries_victims_on_few_of_the_nodes() {
    let mut world = World::new(Policy {
        eviction: EvictionPolicy { priority: true, ..EvictionPolicy::default() },
        ..Policy::default()
    });
    for name in (0..200).map(|at| format!("n{at:03}")) {
        world.nodes([node(&name, 10)]);
        world.pods((0..10).map(|at| pod(&format!("{name}-{at}"), 1).on(&name)));
    }
    world.pods((0..20).map(|at| pod(&format!("high-{at}"), 3).priority(1)));
    assert_eq!(world.run().len(), 60);
    let stats = world.engine.stats();
    assert!(stats.victim_searches == 20 && stats.victim_trials <= 20 * 10, "{stats:?}");
}
