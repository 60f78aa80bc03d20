//! The load of each card is the sum of the shares of its node's pods.

use berth_devices::cards::Load;

use super::Payment;
use crate::arena::{NodeId, PodId};
use crate::cluster::{Cluster, PodStatus};
use crate::model::devices::{ALL_CORES, Share};

impl Cluster {
    /// What a pod has on the node that it is on.
    pub fn shares_of(&self, pod: PodId) -> &[Share] {
        let pod = &self.pods[pod];
        let is_on_its_own_node = pod.status().last_node().map(|node| self.node_name(node)) == pod.spec.node.as_ref();
        match (&pod.spec.devices, &pod.assigned) {
            (Some(stored), _) if is_on_its_own_node && !stored.shares.is_empty() => &stored.shares,
            (_, Some(assigned)) => &assigned.devices.shares,
            _ => &[],
        }
    }

    pub(in crate::cluster) fn count_shares(&mut self, pod: PodId, node: NodeId, sign: i32) {
        self.load_cards(pod, node, sign);
        let payment = if sign > 0 { self.payment_for_cards(pod) } else { self.devices.card_payments.remove(&pod) };
        let Some(payment) = payment else { return };
        self.charge_surcharge(&payment, sign);
        if sign > 0 {
            self.devices.card_payments.insert(pod, payment);
        }
    }

    /// For a node whose list of cards may have changed.
    pub(in crate::cluster) fn reload_cards(&mut self, node: NodeId) {
        let entry = &mut self.nodes[node];
        entry.card_loads = vec![Load::default(); entry.spec.cards.len()];
        if !entry.card_loads.is_empty() {
            for position in 0..entry.residents.len() {
                self.load_cards(self.nodes[node].residents[position].pod, node, 1);
            }
        }
    }

    fn load_cards(&mut self, pod: PodId, node: NodeId, sign: i32) {
        let mut loads = std::mem::take(&mut self.nodes[node].card_loads);
        for share in self.shares_of(pod) {
            if let Some(card) = self.nodes[node].card_position(&share.card) {
                loads[card].add(Load::of(share.memory, share.cores), sign);
            }
        }
        self.nodes[node].card_loads = loads;
    }

    fn payment_for_cards(&mut self, pod: PodId) -> Option<Payment> {
        let granted = self.shares_of(pod).iter().map(|share| share.memory).reduce(i64::saturating_add)?;
        let memory = self.resources.intern(&self.policy.filters.card_sharing.as_ref()?.memory_resource);
        let surcharge = Some(granted - self.need(pod).get(memory)).filter(|&surcharge| surcharge > 0)?;
        let is_terminating = matches!(self.pods[pod].status(), PodStatus::Terminating(_));
        Some(Payment {
            payer: pod,
            group: self.pods[pod].group?,
            amounts: [(memory, surcharge)].into_iter().collect(),
            is_terminating,
        })
    }

    pub(super) fn has_card_conflict(&self, pod: PodId) -> bool {
        let Some(node) = self.pods[pod].status().node().map(|node| &self.nodes[node]) else { return false };
        self.shares_of(pod).iter().any(|share| {
            let Some(position) = node.card_position(&share.card) else { return true };
            let (card, load) = (&node.spec.cards[position], node.card_loads[position]);
            load.shares > card.slots
                || load.memory > card.memory
                || load.cores > ALL_CORES
                || load.cores - share.cores >= ALL_CORES
                || (share.cores == ALL_CORES && load.shares > 1)
        })
    }
}
