//! What `gpuPacking` learns from the pods that exist: how common each shape is, and which nodes are in demand.
//!
//! It only counts them, so their order plays no part.

use std::collections::BTreeMap;
use std::sync::Arc;

use berth_devices::packing::{self, Valuation, WHOLE, part_taken};
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::amounts::Resource;
use crate::arena::{NodeId, ShapeId};
use crate::cluster::{Cluster, NodeEntry, NodeIndex, NodeRules, PodShape};
use crate::model::Shared;
use crate::model::devices::CLASS_RESOURCE_PREFIX;

/// It learns again when the pods that have come since are this many times fewer than those that it learnt from.
const PODS_PER_NEW_POD: u64 = 4;

#[derive(Clone, Default)]
pub struct Mix {
    /// `None` while the setting is off.
    pub valuation: Option<Arc<Valuation>>,
    /// The resources that count whole GPUs.
    pub gpu_resources: Vec<Resource>,
    /// How much GPU the pods with each set of node rules ask for.
    demands: Vec<(Shared<NodeRules>, f64)>,
    pods_learnt_from: u64,
    pub(in crate::cluster) new_pods: u64,
    nodes_epoch: u64,
}

impl Mix {
    /// How many whole GPUs a node has, and how many of them are free.
    #[inline]
    pub fn whole_gpus(resources: &[Resource], node: &NodeEntry) -> (i64, i64) {
        let offered = resources.iter().filter(|&&resource| node.allocatable.get(resource) > 0);
        let counts = offered.map(|&resource| (node.allocatable.get(resource), node.free(resource).max(0)));
        counts.min_by_key(|&(_, free)| free).unwrap_or_default()
    }
}

fn counts_gpus(resource: &str) -> bool {
    resource.ends_with("/gpu") || resource.strip_prefix(CLASS_RESOURCE_PREFIX).is_some_and(|it| it.starts_with("gpu."))
}

impl Cluster {
    #[inline]
    pub fn review_mix(&mut self) {
        if !self.policy.scores.gpu_packing {
            self.devices.mix.valuation = None;
            return;
        }
        let named = self.resources.all().filter(|&resource| counts_gpus(self.resources.name(resource)));
        let gpu_resources: Vec<Resource> = named.collect();
        let mix = &mut self.devices.mix;
        let has_new_pods = mix.new_pods * PODS_PER_NEW_POD > mix.pods_learnt_from;
        if mix.valuation.is_none() || has_new_pods || mix.gpu_resources != gpu_resources {
            mix.gpu_resources = gpu_resources;
            self.learn_mix();
            self.nodes.epoch += 1;
        }
        if self.devices.mix.nodes_epoch != self.nodes.epoch {
            self.devices.mix.nodes_epoch = self.nodes.epoch;
            self.price_nodes();
        }
    }

    fn learn_mix(&mut self) {
        let mut pods_by_shape: HashMap<ShapeId, u64> = HashMap::default();
        for (_, pod) in self.pods.iter() {
            *pods_by_shape.entry(pod.shape).or_default() += 1;
        }
        let card_memory = self.commonest_card_memory();
        let mut shapes: BTreeMap<packing::Shape, u64> = BTreeMap::new();
        let mut demands: HashMap<&Shared<NodeRules>, u64> = HashMap::default();
        for (&shape, &pods) in &pods_by_shape {
            for each in self.packing_shapes(&self.shapes[shape], card_memory) {
                *shapes.entry(each).or_default() += pods;
                let demand = demands.entry(&self.shapes.constraint_set(shape).rules).or_default();
                *demand = demand.saturating_add(pods.saturating_mul((each.cards * each.part) as u64));
            }
        }
        let demands = demands.into_iter().map(|(rules, demand)| (rules.clone(), demand as f64)).collect();
        let mix = &mut self.devices.mix;
        mix.valuation = Some(Arc::new(Valuation::learn(&shapes)));
        mix.demands = demands;
        mix.pods_learnt_from = pods_by_shape.values().sum();
        mix.new_pods = 0;
    }

    fn commonest_card_memory(&self) -> i64 {
        let mut counts: BTreeMap<i64, usize> = BTreeMap::new();
        for card in self.nodes.present().flat_map(|(_, node)| &node.spec.cards) {
            *counts.entry(card.memory).or_default() += 1;
        }
        counts.into_iter().max_by_key(|&(_, count)| count).map_or(1, |(memory, _)| memory)
    }

    /// One for each container that has a share, or one for a pod's whole GPUs.
    fn packing_shapes(&self, shape: &PodShape, card_memory: i64) -> SmallVec<[packing::Shape; 1]> {
        let cards = shape.devices.as_ref().and_then(|demand| demand.cards.as_ref());
        let shares = cards.iter().flat_map(|cards| &cards.request.shares);
        let mut parts: SmallVec<[(usize, usize); 1]> =
            shares.map(|share| (share.cards, part_taken(share.load_on(card_memory), card_memory).min(WHOLE))).collect();
        let whole = self.devices.mix.gpu_resources.iter().map(|&resource| shape.need.get(resource)).max();
        if let (true, Some(whole @ 1..)) = (parts.is_empty(), whole) {
            parts.push((whole.min(1 << 20) as usize, WHOLE));
        }
        let each = |resource| shape.need.get(resource) / parts.len() as i64;
        let with_amounts = |&(cards, part): &(usize, usize)| packing::Shape {
            cpu: each(Resource::CPU),
            memory: each(Resource::MEMORY),
            cards,
            part,
        };
        parts.iter().map(with_amounts).collect()
    }

    fn price_nodes(&mut self) {
        let (table, mix) = (self.nodes.table(), &self.devices.mix);
        let gpus = |id: NodeId| {
            let node = &self.nodes[id];
            (node.spec.cards.len() as i64).max(Mix::whole_gpus(&mix.gpu_resources, node).0) as f64
        };
        let with_nodes = |(rules, demand): &(Shared<NodeRules>, f64)| {
            let mut nodes = table.all_nodes();
            table.keep_selected(rules, &mut nodes);
            table.keep_tolerated(rules, &mut nodes);
            (nodes.ones().collect(), *demand)
        };
        let sizes: Vec<f64> = table.ids().map(gpus).collect();
        let prices = packing::scarcity_prices(&sizes, packing::largest_demands(&mix.demands).map(with_nodes).collect());
        for (index, price) in prices.into_iter().enumerate() {
            let id = self.nodes.table().id(NodeIndex::at(index));
            self.nodes[id].gpu_price = price;
        }
    }
}
