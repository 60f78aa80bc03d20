//! Victims for a gang with a hard topology, which are of use only if they clear whole domains.

use foldhash::HashSet;

use super::Rights;
use super::bundle::{Bundle, Victims, gangs_around, may_go_alone};
use super::cost::Importance;
use super::gang::{Best, MAX_PODS_IN_DOMAINS};
use super::unit::UnitSearch;
use crate::arena::{NodeId, PodId};
use crate::cluster::{Cluster, Txn};
use crate::index::Scope;
use crate::place::{Clearing, SlotPrices};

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
    /// Tries the most promising domains pod by pod. Returns false if no victims at all could make room.
    pub(super) fn clear_domains(&mut self, txn: &mut Txn, best: &mut Option<Best>) -> bool {
        let mut clearing = Clearing::new(txn, self.unit, &Scope::Cluster, self.rights);
        for _ in 0..MAX_PODS_IN_DOMAINS.div_ceil(self.unit.pods.len()) {
            let Some(choice) = clearing.next(txn, &mut self.placer.index) else { break };
            if best.as_ref().is_some_and(|best| choice.dearest.is_some_and(|it| !it.could_beat(Some(best.cost)))) {
                break;
            }
            let way = self.pod_by_pod(txn, |_, pod| choice.scope_of(pod, &Scope::Cluster));
            self.keep_if_better(txn, way, best);
        }
        best.is_some() || self.clear_everything(txn, best)
    }

    /// Takes away all that it may, lets the placer choose, and puts back what the unit does not need.
    fn clear_everything(&mut self, txn: &mut Txn, best: &mut Option<Best>) -> bool {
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
