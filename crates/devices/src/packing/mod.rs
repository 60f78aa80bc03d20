//! How much of a node's free GPU is likely never to be used, under a mix of pods. A good placement adds the least.
//!
//! | Part | Is |
//! |---|---|
//! | Remainders | What each card's free part is expected to leave unused, once the mix has filled it. See `remainders`. |
//! | Stranded | The GPU for which the node has too little CPU or memory left. |
//! | Room for large pods | A credit for the pods of several GPUs that the node could still take. |
//! | Scarcity | A price on the GPUs that other pods need more, since they can go nowhere else. See `scarcity`. |
//!
//! GPUs are counted in thousandths of a card throughout.

mod remainders;
mod scarcity;

pub use scarcity::{largest_demands, scarcity_prices};

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::cards::{ALL_CORES, Load};

pub const WHOLE: usize = 1000;

/// How much of the GPU that a typical pod could not use for lack of CPU or memory counts as lost. Pods that need less
/// than the typical one will find the rest.
const WEIGHT_OF_STRANDED: f64 = 0.4;
/// The credit for a GPU that a large pod could use, in a mix of only large pods.
const WEIGHT_OF_LARGE_PODS: f64 = 0.04;
/// Only the commonest shapes of large pod are looked at.
const MAX_LARGE_SHAPES: usize = 6;
/// A [`Curve`] has so many steps, and ends at so many times the mix's mean.
const CURVE_STEPS: usize = 256;
const CURVE_SPAN: f64 = 4.0;

/// What a pod asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Shape {
    pub cpu: i64,
    pub memory: i64,
    pub cards: usize,
    /// Of each card.
    pub part: usize,
}

impl Shape {
    fn gpu(self) -> f64 {
        (self.cards * self.part) as f64
    }
}

/// The part of a card that a load takes: that of its memory or of its cores, whichever is more.
#[inline]
pub fn part_taken(load: Load, card_memory: i64) -> usize {
    let of_memory = (load.memory.max(0) as f64 * WHOLE as f64 / card_memory.max(1) as f64 + 0.5) as usize;
    of_memory.max(load.cores.max(0) as usize * (WHOLE / ALL_CORES as usize))
}

/// The free parts of a node's cards, summed up.
#[derive(Clone, Copy, Debug, Default)]
pub struct FreeCards {
    idle: i64,
    waste: f64,
    usable: f64,
}

/// By the amount of CPU or memory that there is for each part of a GPU, the fraction of the GPU that the mix could not use.
#[derive(Clone)]
struct Curve {
    steps_per_unit: f64,
    fractions: Vec<f64>,
}

impl Curve {
    fn new(mix: &[(Shape, f64)], amount: impl Fn(Shape) -> i64) -> Self {
        let ratios: Vec<(f64, f64)> =
            mix.iter().map(|&(shape, weight)| (amount(shape) as f64 / shape.gpu(), weight)).collect();
        let end = CURVE_SPAN * ratios.iter().map(|(ratio, weight)| ratio * weight).sum::<f64>();
        let fraction = |step: usize| {
            let available = end * step as f64 / CURVE_STEPS as f64;
            let short = ratios.iter().filter(|(ratio, _)| *ratio > available);
            short.map(|(ratio, weight)| weight * (1.0 - available / ratio)).sum()
        };
        let steps_per_unit = if end > 0.0 { CURVE_STEPS as f64 / end } else { 0.0 };
        Self { steps_per_unit, fractions: (0..=CURVE_STEPS + 1).map(fraction).collect() }
    }

    #[inline]
    fn at(&self, available: f64) -> f64 {
        let position = (available * self.steps_per_unit).clamp(0.0, CURVE_STEPS as f64);
        let step = position as usize;
        self.fractions[step] + (position - step as f64) * (self.fractions[step + 1] - self.fractions[step])
    }
}

#[derive(Clone)]
pub struct Valuation {
    /// By a card's free part.
    remainders: Vec<f64>,
    cpu: Curve,
    memory: Curve,
    /// Each with the credit for room for one such pod.
    large: Vec<(Shape, f64)>,
}

impl Valuation {
    /// From how many pods there are of each shape. Their order plays no part.
    pub fn learn(pods: &BTreeMap<Shape, u64>) -> Self {
        let pods = pods.iter().filter(|(shape, _)| shape.cards > 0 && (1..=WHOLE).contains(&shape.part));
        let mut shares: BTreeMap<usize, f64> = BTreeMap::new();
        for (shape, &count) in pods.clone().filter(|(shape, _)| shape.part < WHOLE) {
            *shares.entry(shape.part).or_default() += count as f64 * shape.cards as f64;
        }
        let total: f64 = pods.clone().map(|(shape, &count)| shape.gpu() * count as f64).sum();
        // Each with its fraction of the GPU that is asked for.
        let mix: Vec<(Shape, f64)> = pods.map(|(&shape, &count)| (shape, shape.gpu() * count as f64 / total)).collect();

        let mut large: Vec<(Shape, f64)> =
            mix.iter().copied().filter(|(shape, _)| shape.cards > 1 && shape.part == WHOLE).collect();
        let of_all_large: f64 = large.iter().map(|(_, weight)| weight).sum();
        large.sort_by_key(|(_, weight)| Reverse(weight.to_bits()));
        large.truncate(MAX_LARGE_SHAPES);
        let of_these: f64 = large.iter().map(|(_, weight)| weight).sum();
        for (shape, weight) in &mut large {
            // By the root, so that a few large pods are enough to keep some nodes whole.
            *weight *= WEIGHT_OF_LARGE_PODS * of_all_large.sqrt() / of_these * shape.gpu();
        }
        Self {
            remainders: remainders::expected_waste(&shares),
            cpu: Curve::new(&mix, |shape| shape.cpu),
            memory: Curve::new(&mix, |shape| shape.memory),
            large,
        }
    }

    /// Of a card with this part free. Only differences between two such values have a meaning.
    #[inline]
    pub fn waste_of_card(&self, free: usize) -> f64 {
        self.remainders[free.min(WHOLE)]
    }

    /// Adds so many cards that have this part free, or takes them off.
    #[inline]
    pub fn count(&self, cards: &mut FreeCards, free: usize, count: i64) {
        let waste = self.waste_of_card(free);
        cards.idle += if free == WHOLE { count } else { 0 };
        cards.waste += count as f64 * waste;
        cards.usable += count as f64 * (free as f64 - waste.max(0.0));
    }

    /// Of a node with these cards, and so much CPU and memory free.
    #[inline]
    pub fn waste(&self, cards: FreeCards, cpu: i64, memory: i64) -> f64 {
        let FreeCards { idle, waste, usable } = cards;
        if usable < 1.0 {
            return waste;
        }
        let (idle, cpu, memory) = (idle as f64, cpu.max(0) as f64, memory.max(0) as f64);
        let stranded = usable * self.cpu.at(cpu / usable).max(self.memory.at(memory / usable));
        let mut credit = 0.0;
        for (shape, for_each) in self.large.iter().filter(|(shape, _)| shape.cards as f64 <= idle) {
            let pods = (idle / shape.cards as f64).min(cpu / shape.cpu as f64).min(memory / shape.memory as f64);
            credit += for_each * f64::from(pods as u32);
        }
        waste + WEIGHT_OF_STRANDED * stranded - credit
    }
}
