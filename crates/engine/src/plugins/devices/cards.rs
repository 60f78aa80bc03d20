//! Cards for a pod's shares.

use berth_devices::cards::{Load, NoCards, Picks};

use super::WasteMeter;
use crate::cluster::{AssignedDevices, Cluster, NodeEntry};
use crate::model::devices::{CardDemand, CardOrder, CardRequest, ShareRequest};
use crate::model::{Key, Shared};
use crate::plugins::PodContext;

pub struct CardChooser {
    demand: Shared<CardDemand>,
    order: Option<CardOrder>,
    /// With `gpuPacking`, which then stands in for the order.
    meter: Option<WasteMeter>,
}

impl CardChooser {
    /// `None` for a pod that asks for no share.
    pub fn new(pod: PodContext) -> Option<Self> {
        let demand = pod.devices()?.cards.clone()?;
        let order = pod.cluster.policy.filters.card_sharing.as_ref().and_then(|sharing| sharing.order);
        Some(Self { demand, order, meter: WasteMeter::new(pod) })
    }

    pub fn request(&self) -> &CardRequest {
        &self.demand.request
    }

    pub fn order(&self) -> Option<CardOrder> {
        self.order
    }

    #[inline]
    pub fn check(&self, cluster: &Cluster, node: &NodeEntry) -> Result<(), NoCards> {
        self.request().check(&node.spec.cards, &node.card_loads, |card| self.is_open(cluster, node, card))
    }

    #[inline]
    pub fn choose(&self, cluster: &Cluster, node: &NodeEntry) -> Result<Picks, NoCards> {
        let is_open = |card| self.is_open(cluster, node, card);
        self.request()
            .choose(&node.spec.cards, &node.card_loads, is_open, |card, load, share| self.rank(node, card, load, share))
    }

    /// The cards of which it would take the least memory.
    pub fn choose_smallest(&self, cluster: &Cluster, node: &NodeEntry) -> Result<Picks, NoCards> {
        let is_open = |card| self.is_open(cluster, node, card);
        self.request().choose(&node.spec.cards, &node.card_loads, is_open, |_, _, share| share.memory)
    }

    /// Lower is better.
    #[inline]
    fn rank(&self, node: &NodeEntry, card: usize, load: Load, share: Load) -> i64 {
        match (&self.meter, self.order) {
            (Some(meter), _) => meter.rank_of_card(&node.spec.cards[card], load, share),
            (None, Some(CardOrder::Binpack)) => -load.memory,
            (None, Some(CardOrder::Spread)) => load.shares,
            (None, None) => -(card as i64),
        }
    }

    #[inline]
    fn is_open(&self, cluster: &Cluster, node: &NodeEntry, card: usize) -> bool {
        self.demand.apart_in.as_ref().is_none_or(|group| !has_a_pod_of(cluster, node, card, group))
    }
}

fn has_a_pod_of(cluster: &Cluster, node: &NodeEntry, card: usize, group: &Key) -> bool {
    let mut mates =
        node.residents.iter().filter(|pod| pod.group.is_some_and(|id| cluster.groups[id].key.key == *group));
    mates.any(|mate| cluster.shares_of(mate.pod).iter().any(|share| share.card == node.spec.cards[card].id))
}

/// The pods' containers are served as if they were one pod's, so they must accept the same cards.
pub(super) fn assign_together(pods: &[PodContext], node: &NodeEntry, assigned: &mut [AssignedDevices]) -> Option<()> {
    let demands = pods.iter().enumerate().filter_map(|(number, pod)| Some((number, pod.devices()?.cards.as_ref()?)));
    let mut together: Option<CardRequest> = None;
    // For each container of them all, its pod and its position there.
    let mut containers = Vec::new();
    for (number, demand) in demands {
        let but_for_shares = |request: &CardRequest| CardRequest { shares: Vec::new(), ..request.clone() };
        let together = together.get_or_insert_with(|| but_for_shares(&demand.request));
        if demand.apart_in.is_some() || but_for_shares(together) != but_for_shares(&demand.request) {
            return None;
        }
        for share in &demand.request.shares {
            together.shares.push(ShareRequest { container: containers.len(), ..*share });
            containers.push((number, share.container));
        }
    }
    let Some(mut together) = together else { return Some(()) };
    // The largest first, and each on the emptiest cards, is the order that fails least.
    let size =
        |share: &ShareRequest| (share.cards, share.load_on(node.spec.cards.first().map_or(0, |it| it.memory)).memory);
    together.shares.sort_by_key(|share| std::cmp::Reverse(size(share)));
    let picks = together.choose(&node.spec.cards, &node.card_loads, |_| true, |_, load, _| load.memory).ok()?;
    for mut share in together.shares_of(&picks, &node.spec.cards) {
        let (number, container) = containers[share.container];
        share.container = container;
        assigned[number].shares.push(share);
    }
    for each in assigned {
        each.shares.sort_by_key(|share| share.container);
    }
    Some(())
}
