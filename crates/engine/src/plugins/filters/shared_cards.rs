//! A share never spans cards, so each must have a card with room for it.

use berth_devices::cards::{Load, NoCards, Picks};

use super::{Filter, Relief, Shortfall};
use crate::cluster::Assigned;
use crate::model::devices::Share;
use crate::plugins::devices::{Allowance, CardChooser};
use crate::plugins::{Counters, NodeContext, PodContext};
use crate::report::{NoDevices, Refusal};

pub struct SharedCards {
    chooser: CardChooser,
    allowance: Allowance,
    /// The memory that its need has.
    memory_in_need: i64,
}

impl SharedCards {
    /// On the cards that it would rather have, or else on the smallest if only those are within its limits.
    fn shares(&self, node: NodeContext) -> Result<Vec<Share>, NoDevices> {
        let within_limits = |picks: Result<Picks, NoCards>| {
            let shares = self.chooser.request().shares_of(&picks.map_err(NoDevices::Cards)?, &node.entry().spec.cards);
            if let Some(sharing) = &node.cluster.policy.filters.card_sharing {
                let surcharge = shares.iter().map(|share| share.memory).sum::<i64>() - self.memory_in_need;
                self.allowance.check(&[(&sharing.memory_resource, surcharge)].into_iter().collect())?;
            }
            Ok(shares)
        };
        within_limits(self.chooser.choose(node.cluster, node.entry()))
            .or_else(|_: NoDevices| within_limits(self.chooser.choose_smallest(node.cluster, node.entry())))
    }

    #[inline]
    fn verdict(&self, node: NodeContext) -> Result<(), NoDevices> {
        self.chooser.check(node.cluster, node.entry()).map_err(NoDevices::Cards)?;
        if self.allowance.is_unlimited() { Ok(()) } else { self.shares(node).map(drop) }
    }
}

impl Filter for SharedCards {
    fn prepare(pod: PodContext, _: &mut Counters) -> Option<Self> {
        let chooser = CardChooser::new(pod)?;
        let sharing = pod.cluster.policy.filters.card_sharing.as_ref();
        let memory = sharing.and_then(|sharing| pod.cluster.resources.find(&sharing.memory_resource));
        let memory_in_need = memory.map_or(0, |memory| pod.need().get(memory));
        Some(Self { chooser, allowance: Allowance::of(pod), memory_in_need })
    }

    #[inline]
    fn cache_key(pod: PodContext) -> u64 {
        if pod.devices().is_some_and(|demand| demand.cards.is_some()) { Allowance::of(pod).cache_key() } else { 0 }
    }

    fn check(&self, node: NodeContext) -> Result<(), Refusal> {
        self.verdict(node).map_err(|cause| Refusal::Devices(Box::new(cause)))
    }

    /// What victims free on different cards does not add up.
    fn relief<'a>(&'a self, node: NodeContext<'a>) -> Relief<'a> {
        let (entry, request) = (node.entry(), self.chooser.request());
        let cards = &entry.spec.cards;
        let fits_idle_cards = request.check(cards, &vec![Load::default(); cards.len()], |_| true).is_ok();
        if !fits_idle_cards || matches!(self.verdict(node), Err(NoDevices::Limit(_))) {
            return Relief::Nothing;
        }
        let is_in_the_way =
            move |share: &Share| entry.card_position(&share.card).is_some_and(|at| request.accepts(&cards[at]));
        let shortfall = Shortfall::on_node(node, 1, move |victim| {
            node.cluster.shares_of(victim.pod).iter().any(is_in_the_way).into()
        });
        Relief::Recheck(vec![shortfall])
    }

    fn assign(&self, node: NodeContext, assigned: &mut Assigned) {
        assigned.devices.shares = self.shares(node).unwrap_or_default();
    }
}
