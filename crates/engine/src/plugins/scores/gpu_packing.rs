//! `gpupacking`: the less GPU a placement is likely to strand, the better. One that makes no difference gets 50 points.

use super::{LoadScore, Score};
use crate::cluster::{Cluster, NodeEntry};
use crate::plugins::PodContext;
use crate::plugins::devices::{CardChooser, WasteMeter};

/// To strand this many thousandths of a card costs 25 points.
const HALF_SCALE: f64 = 250.0;

pub struct GpuPacking {
    meter: WasteMeter,
    cards: Option<CardChooser>,
}

impl LoadScore for GpuPacking {
    fn prepare(pod: PodContext) -> Option<Self> {
        Some(Self { meter: WasteMeter::new(pod)?, cards: CardChooser::new(pod) })
    }

    fn score(&self, cluster: &Cluster, node: &NodeEntry) -> Score {
        let waste = match &self.cards {
            None => self.meter.added_waste(node, None),
            Some(cards) => {
                self.meter.added_waste(node, Some((cards.request(), &cards.choose(cluster, node).unwrap_or_default())))
            }
        };
        Score::of(50.0 - 50.0 * waste / (waste.abs() + HALF_SCALE))
    }

    fn max(&self) -> Score {
        Score::of(100.0)
    }
}
