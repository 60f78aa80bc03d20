//! Victims for a gang that a topology or an affinity keeps together, which must be in the same domain to be of use.

use foldhash::HashSet;

use super::Rights;
use super::bundle::{Bundle, Victims, gangs_around, may_go_alone};
use super::cost::Importance;
use super::gang::CostedWay;
use super::unit::UnitSearch;
use crate::arena::{NodeId, PodId};
use crate::cluster::{Cluster, Txn};
use crate::index::Scope;
use crate::place::{self, Clearing, Confinement, Members, SlotPrices};

/// Only the most promising domains are tried: at most so many, with so many pods in all.
const MAX_DOMAINS: usize = 8;
const MAX_PODS_IN_DOMAINS: usize = 512;

impl SlotPrices for &Rights {
    type Price = Importance;

    fn removable(&self, cluster: &Cluster, node: NodeId) -> Vec<(Importance, PodId)> {
        let in_reach = cluster.nodes[node].residents.iter().filter(|pod| self.protection(cluster, pod).is_none());
        let mut pods: Vec<_> = in_reach.map(|pod| (Importance::of(cluster, pod), pod.pod)).collect();
        pods.sort_unstable_by_key(|&(importance, _)| importance);
        pods
    }
}

impl UnitSearch<'_> {
    fn domains_to_try(&self) -> usize {
        MAX_PODS_IN_DOMAINS.div_ceil(self.unit.first_choice.len().max(1)).min(MAX_DOMAINS)
    }

    /// For pods with an affinity among them.
    pub(super) fn clear_confinements(
        &mut self,
        txn: &mut Txn,
        members: &Members,
        mut confinements: Vec<Confinement>,
        best: &mut Option<CostedWay>,
    ) {
        let pods_lacking = self.unit.pods_lacking(txn);
        confinements.retain(|confinement| confinement.slots >= pods_lacking);
        if confinements.len() > self.domains_to_try() {
            confinements.sort_by_cached_key(|confinement| self.price_of(txn, members, confinement));
        }
        let mut tries_left = self.domains_to_try();
        for confinement in confinements.iter().take(MAX_PODS_IN_DOMAINS.div_ceil(self.unit.pods.len().max(1))) {
            let scope_of = |cluster: &Cluster, pod| {
                if members.is_confined(cluster, pod) { confinement.scope.clone() } else { Scope::Cluster }
            };
            let way = self.pod_by_pod(txn, scope_of);
            self.keep_if_better(txn, way, best);
            tries_left = tries_left.saturating_sub(1);
            if tries_left == 0 && best.is_some() {
                break;
            }
        }
    }

    /// By the largest kind of pod: whether it has too few slots, its dearest slot, and how many must be freed.
    fn price_of(
        &self,
        cluster: &Cluster,
        members: &Members,
        confinement: &Confinement,
    ) -> (bool, Option<Importance>, usize) {
        let kind = &members.kinds[0];
        let mut slots = Vec::new();
        for node in confinement.scope.nodes(cluster) {
            place::add_slots(cluster, &self.rights, node, |free| kind.slots(free), &mut slots);
        }
        slots.sort_unstable();
        slots.truncate(kind.pods.len());
        (slots.len() < kind.pods.len(), slots.last().copied().flatten(), slots.iter().flatten().count())
    }

    /// For hard limits. Returns false if no victims at all could make room.
    pub(super) fn clear_domains(&mut self, txn: &mut Txn, best: &mut Option<CostedWay>) -> bool {
        let mut clearing = Clearing::new(txn, self.unit, &Scope::Cluster, self.rights);
        self.try_domains(txn, &mut clearing, best);
        best.is_some() || self.clear_everything(txn, best)
    }

    fn try_domains(&mut self, txn: &mut Txn, clearing: &mut Clearing<&Rights>, best: &mut Option<CostedWay>) {
        for _ in 0..self.domains_to_try() {
            let Some(choice) = clearing.next(txn, &mut self.placer.index) else { break };
            if best.as_ref().is_some_and(|best| choice.dearest.is_some_and(|it| !it.could_beat(Some(best.cost)))) {
                break;
            }
            let way = self.pod_by_pod(txn, |_, pod| choice.scope_of(pod, &Scope::Cluster));
            self.keep_if_better(txn, way, best);
        }
    }

    /// Of the ways that lose no more than the cheapest, the one at the lowest tier. Closeness counts for more than the
    /// number and the age of the victims.
    pub(super) fn draw_closer(&mut self, txn: &mut Txn, mut best: CostedWay) -> CostedWay {
        let mut clearing = Clearing::new(txn, self.unit, &Scope::Cluster, self.rights);
        let harm = |best: &CostedWay| (best.cost.broken_budgets, best.cost.importance, best.cost.loss);
        for tier in clearing.tiers_below(txn, &best.way.placements) {
            clearing.narrow_to(tier);
            let mut at_this_tier = None;
            self.try_domains(txn, &mut clearing, &mut at_this_tier);
            let tiers_to_gain = |best: &CostedWay| clearing.tiers_below(txn, &best.way.placements).len();
            if let Some(other) = at_this_tier
                && harm(&other) <= harm(&best)
                && tiers_to_gain(&other) < tiers_to_gain(&best)
            {
                best = other;
            }
            if !clearing.tiers_below(txn, &best.way.placements).iter().any(|&lower| lower > tier) {
                break;
            }
        }
        best
    }

    /// Takes away all that it may, lets the placer choose, and puts back what the unit does not need.
    fn clear_everything(&mut self, txn: &mut Txn, best: &mut Option<CostedWay>) -> bool {
        let mut trial = txn.nested();
        let mut all: Vec<Victims> = Vec::new();
        let mut offered = HashSet::default();
        for node in trial.nodes.table().ids().collect::<Vec<_>>() {
            let mut residents = trial.nodes[node].residents.clone();
            residents.retain(|pod| self.rights.protection(&trial, pod).is_none());
            residents.sort_unstable_by_key(|pod| &trial.pods[pod.pod].spec.key);
            for pod in residents {
                let bundle = if !trial.pods[pod.pod].is_placed() {
                    None
                } else if may_go_alone(&trial, &pod) {
                    Some(Bundle::one(&trial, &pod, self.rights.loss_measure))
                } else {
                    let gang = gangs_around(&trial, &pod).into_iter().next().filter(|&gang| offered.insert(gang));
                    gang.and_then(|gang| self.rights.whole_gang(&trial, gang))
                };
                if let Some(Bundle { victims, .. }) = bundle {
                    victims.take(&mut trial);
                    victims.add_to(&trial, &mut all);
                }
            }
        }
        self.finder.trials += all.len() as u64;
        let way = self.way_with(&mut trial, all).map(|way| {
            way.carry_out(&mut trial);
            self.without_needless(&mut trial, way)
        });
        drop(trial);
        self.finder.forget_gangs();
        // A pod's going can also stand in the way of one that relies on it.
        let may_have_a_way =
            way.is_some() || self.unit.relies_on_others(txn) || !txn.policy.filters.headroom.is_empty();
        self.keep_if_better(txn, way, best);
        may_have_a_way
    }
}
