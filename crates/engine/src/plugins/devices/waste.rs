//! How much more of a node's GPU is likely to go unused, were a pod put there.

use std::sync::Arc;

use berth_devices::cards::{Load, Picks};
use berth_devices::packing::{FreeCards, Valuation, WHOLE, part_taken};
use smallvec::SmallVec;

use crate::amounts::Resource;
use crate::cluster::{Mix, NodeEntry};
use crate::model::devices::{Card, CardRequest};
use crate::plugins::PodContext;

pub struct WasteMeter {
    valuation: Arc<Valuation>,
    gpu_resources: SmallVec<[Resource; 2]>,
    cpu: i64,
    memory: i64,
    whole_gpus: i64,
}

#[inline]
fn free_part(card: &Card, load: Load) -> usize {
    if load.shares >= card.slots { 0 } else { WHOLE.saturating_sub(part_taken(load, card.memory)) }
}

impl WasteMeter {
    /// `None` without `gpuPacking`.
    pub fn new(pod: PodContext) -> Option<Self> {
        let mix = &pod.cluster.devices.mix;
        Some(Self {
            valuation: mix.valuation.clone()?,
            gpu_resources: mix.gpu_resources.as_slice().into(),
            cpu: pod.need().get(Resource::CPU),
            memory: pod.need().get(Resource::MEMORY),
            whole_gpus: mix.gpu_resources.iter().map(|&resource| pod.need().get(resource)).max().unwrap_or(0),
        })
    }

    /// Lower is better. Of cards that waste the same, the fuller is.
    #[inline]
    pub fn rank_of_card(&self, card: &Card, load: Load, share: Load) -> i64 {
        let (before, after) = (free_part(card, load), free_part(card, load.and(share)));
        let added = self.valuation.waste_of_card(after) - self.valuation.waste_of_card(before);
        (added * 1024.0) as i64 * 1024 + before as i64
    }

    /// In thousandths of a card. `shares` are the pod's, with the cards that it would get.
    #[inline]
    pub fn added_waste(&self, node: &NodeEntry, shares: Option<(&CardRequest, &Picks)>) -> f64 {
        let valuation = &*self.valuation;
        let mut before = FreeCards::default();
        for (card, &load) in node.spec.cards.iter().zip(&node.card_loads) {
            valuation.count(&mut before, free_part(card, load), 1);
        }
        let mut taken = 0;
        if node.spec.cards.is_empty() {
            let (_, free) = Mix::whole_gpus(&self.gpu_resources, node);
            valuation.count(&mut before, WHOLE, free);
            taken = self.whole_gpus.min(free);
        }
        let mut after = before;
        valuation.count(&mut after, WHOLE, -taken);
        let mut parts_taken = taken as f64 * WHOLE as f64;
        if let Some((request, picks)) = shares {
            let mut loads: SmallVec<[Load; 8]> = SmallVec::from_slice(&node.card_loads);
            for &(share, position) in picks {
                let card = &node.spec.cards[position];
                let free = free_part(card, loads[position]);
                loads[position].add(request.shares[share].load_on(card.memory), 1);
                let left = free_part(card, loads[position]);
                valuation.count(&mut after, free, -1);
                valuation.count(&mut after, left, 1);
                parts_taken += free as f64 - left as f64;
            }
        }
        let (cpu, memory) = (node.free(Resource::CPU), node.free(Resource::MEMORY));
        valuation.waste(after, cpu - self.cpu, memory - self.memory) - valuation.waste(before, cpu, memory)
            + node.gpu_price * parts_taken
    }
}
