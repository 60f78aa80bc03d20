//! `deviceshare`: summed over the cards that a pod would get, how full each would be, or whether it is idle.

use super::{LoadScore, Score, clamp_weight};
use crate::cluster::{Cluster, NodeEntry};
use crate::model::devices::CardOrder;
use crate::plugins::PodContext;
use crate::plugins::devices::CardChooser;

/// Cards beyond these add nothing, so that no total overflows.
const MAX_CARDS: usize = 16;

pub struct DeviceShare {
    chooser: CardChooser,
    weight: f64,
}

impl LoadScore for DeviceShare {
    fn prepare(pod: PodContext) -> Option<Self> {
        let weight = Some(pod.cluster.policy.scores.card_weight).filter(|&weight| weight != 0)?;
        let chooser = CardChooser::new(pod).filter(|chooser| chooser.order().is_some())?;
        Some(Self { chooser, weight: clamp_weight(weight).into() })
    }

    fn score(&self, cluster: &Cluster, node: &NodeEntry) -> Score {
        let of_pick = |&(request, card): &(usize, usize)| {
            let (memory, load) = (node.spec.cards[card].memory, node.card_loads[card]);
            if self.chooser.order() == Some(CardOrder::Spread) {
                return f64::from(load.shares == 0);
            }
            load.and(self.chooser.request().shares[request].load_on(memory)).memory as f64 / memory.max(1) as f64
        };
        let picks = self.chooser.choose(cluster, node).unwrap_or_default();
        Score::of(100.0 * self.weight * picks.iter().take(MAX_CARDS).map(of_pick).sum::<f64>())
    }

    fn max(&self) -> Score {
        let cards: usize = self.chooser.request().shares.iter().map(|share| share.cards).sum();
        Score::of(100.0 * self.weight.max(0.0) * cards.min(MAX_CARDS) as f64)
    }
}
