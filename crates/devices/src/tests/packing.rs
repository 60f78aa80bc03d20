use fastrand::Rng;

use super::seeds;
use crate::packing::*;

/// From the CPUs, cards and part of a card of each shape, and its count.
fn valuation(mix: &[(i64, usize, usize, u64)]) -> Valuation {
    let shapes = mix.iter().map(|&(cpu, cards, part, count)| (Shape { cpu, memory: 0, cards, part }, count));
    Valuation::learn(&shapes.collect())
}

fn waste(valuation: &Valuation, free_parts: &[usize], cpu: i64) -> f64 {
    let mut cards = FreeCards::default();
    for &free in free_parts {
        valuation.count(&mut cards, free, 1);
    }
    valuation.waste(cards, cpu, 0)
}

#[test]
fn a_share_goes_where_it_leaves_what_the_mix_can_fill() {
    let valuation = valuation(&[(0, 1, 300, 100), (0, 1, 400, 50), (0, 1, 700, 100)]);
    let added = |free: usize, part: usize| valuation.waste_of_card(free - part) - valuation.waste_of_card(free);
    // Best fit would take the card with 400 free, and leave 100 that nothing can use.
    assert!(added(600, 300) < added(400, 300));
}

#[test]
fn a_pod_without_a_gpu_keeps_off_the_cpu_that_idle_gpus_need() {
    let valuation = valuation(&[(8, 1, WHOLE, 100)]);
    let added = |gpus: usize| waste(&valuation, &vec![WHOLE; gpus], 16) - waste(&valuation, &vec![WHOLE; gpus], 32);
    assert!(added(4) > 100.0 && added(2).abs() < 1e-6 && added(0) == 0.0);
}

#[test]
fn a_small_pod_leaves_whole_the_nodes_that_large_ones_need() {
    let valuation = valuation(&[(1, 1, WHOLE, 100), (8, 8, WHOLE, 2)]);
    let added = |gpus: usize| waste(&valuation, &vec![WHOLE; gpus - 1], 63) - waste(&valuation, &vec![WHOLE; gpus], 64);
    assert!(added(7) < added(8));
}

#[test]
fn any_mix_gives_a_finite_waste_that_is_no_more_than_what_is_free() {
    for seed in seeds(12) {
        let rng = &mut Rng::with_seed(seed);
        let largest = [3, 30, 1200][seed as usize % 3];
        let shape =
            |_| (rng.i64(0..3) * rng.i64(0..1 << 40), rng.usize(0..9), rng.usize(0..largest), 1 << rng.u8(..20));
        let valuation = valuation(&(0..seed % 7).map(shape).collect::<Vec<_>>());
        for free in 0..=WHOLE {
            assert!(valuation.waste_of_card(free) <= free as f64 + 1e-6, "seed {seed}");
            assert!(waste(&valuation, &[free, WHOLE, WHOLE], free as i64).is_finite(), "seed {seed}");
        }
    }
}
