//! The victims for a whole unit.
//!
//! They are first chosen pod by pod, and each that proves needless is put back. For one pod that is the best way. For
//! a gang it is the way that `gang` then tries to beat.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::bundle::Victims;
use super::contest::is_entitled_to_devices;
use super::message::describe;
use super::{Preemption, Rights, VictimFinder};
use crate::amounts::Amounts;
use crate::arena::{NodeId, PodId};
use crate::cluster::{Cluster, Placement, Txn};
use crate::index::Scope;
use crate::place::{self, Attempt, Placer, Unit};
use crate::queue::limits;
use crate::report::EvictionReason;

/// To see whether a gang can do without a victim, it is placed afresh. Past this many placements in all, or this much
/// work in searches, its pods are only tried on the nodes that they had.
const MAX_REPLACEMENTS: usize = 100_000;
const MAX_SEARCH_WORK: u64 = 1_000_000;

pub(super) type Placements = Vec<(PodId, Placement)>;

/// Victims, and where the unit goes once they are gone.
#[derive(Clone)]
pub(super) struct Way {
    pub victims: Vec<Victims>,
    pub placements: Placements,
}

impl Way {
    /// What the unit's queue would pay.
    fn charge(&self, txn: &mut Txn) -> Amounts {
        let mut trial = txn.nested();
        self.carry_out(&mut trial);
        trial.total_charge(&self.placements.iter().map(|&(pod, _)| pod).collect::<Vec<_>>())
    }

    pub fn carry_out(&self, txn: &mut Txn) {
        for victims in &self.victims {
            victims.take(txn);
        }
        for (pod, placement) in &self.placements {
            txn.place(*pod, placement.clone());
        }
    }
}

pub(super) struct UnitSearch<'a> {
    pub finder: &'a mut VictimFinder,
    pub placer: &'a mut Placer,
    pub unit: &'a Unit<'a>,
    pub rights: &'a Rights,
}

impl VictimFinder {
    /// `yielding` are the nominations that the unit may take room from. The terminating pods must have been lifted.
    pub fn find(
        &mut self,
        placer: &mut Placer,
        txn: &mut Txn,
        unit: &Unit,
        rights: &Rights,
        yielding: &[(PodId, Placement)],
    ) -> Option<Preemption> {
        self.searches += 1;
        let yielding_pods: Vec<PodId> = yielding.iter().map(|&(pod, _)| pod).collect();
        let mut trial = txn.nested();
        trial.lift_all(yielding_pods.iter().copied());
        let mut search = UnitSearch { finder: self, placer, unit, rights };
        let way = if unit.is_gang {
            search.best_for_gang(&mut trial)
        } else {
            search.pod_by_pod(&mut trial, |_, _| Scope::Cluster)
        };
        let way = way?;
        let victims = describe(&trial, unit, rights, &way.placements, &way.victims);
        if victims.iter().any(|victim| victim.reason == EvictionReason::Reclaim) && unit.may_be_surcharged(&trial) {
            let charge = way.charge(&mut trial);
            if !is_entitled_to_devices(&trial, unit, &charge) {
                return None;
            }
        }
        if !yielding.is_empty() {
            way.carry_out(&mut trial);
        }
        let placements = way.placements;
        let displaced = place::nominate_again(&mut trial, yielding);
        Some(Preemption { placements, victims, displaced, refitted: place::placements_of(&trial, &yielding_pods) })
    }
}

impl UnitSearch<'_> {
    /// Gives each pod the node where its victims cost least, within its scope. It leaves no trace.
    pub fn pod_by_pod(&mut self, txn: &mut Txn, scope_of: impl Fn(&Cluster, PodId) -> Scope) -> Option<Way> {
        let mut trial = txn.nested();
        let mut all: Vec<Victims> = Vec::new();
        let placed = place::fill(&mut trial, self.unit, |txn, pod| {
            // A gang that failed and is being tried in another order has had its victims back.
            if all.last().is_some_and(|last| !last.are_gone(txn)) {
                all.clear();
                self.finder.forget_gangs();
            }
            let attempt = Attempt { scope: scope_of(txn, pod), ..Attempt::default() };
            self.placer.place_pod(txn, pod, &attempt) || self.place_with_victims(txn, pod, &attempt, &mut all)
        });
        if self.unit.is_gang {
            // The bound may have seen a gang without the pods that are about to be given back to it.
            self.finder.forget_gangs();
        }
        let mut placements = place::placements_of(&trial, &placed?);
        all.retain(|victims| victims.are_gone(&trial));
        // A later victim may have been what an earlier pod's affinity or spread relied on.
        if self.unit.is_gang && !self.place_again(&mut trial, &mut placements, true) {
            return None;
        }
        Some(self.without_needless(&mut trial, Way { victims: all, placements }))
    }

    fn place_with_victims(&mut self, txn: &mut Txn, pod: PodId, attempt: &Attempt, all: &mut Vec<Victims>) -> bool {
        let Some((node, found)) = self.finder.select_victims(self.placer, txn, pod, self.rights, attempt) else {
            return false;
        };
        let mut trial = txn.nested();
        for victims in &found {
            victims.take(&mut trial);
        }
        let Some(placement) = place::placement_on(&trial, pod, node) else { return false };
        trial.place(pod, placement);
        trial.commit();
        for victims in found {
            victims.add_to(txn, all);
        }
        true
    }

    /// Puts back each victim that the unit can do without, the most costly first. The way must have been carried out.
    pub fn without_needless(&mut self, txn: &mut Txn, mut way: Way) -> Way {
        way.victims.sort_by_cached_key(|victims| Reverse(victims.cost(txn, self.rights.loss_measure)));
        let work_end = self.placer.search_work + MAX_SEARCH_WORK;
        // A victim's return can give a partner or raise a spread's minimum, and so make needless one that was kept.
        let relies_on_others = self.unit.relies_on_others(txn);
        while self.reprieve(txn, &mut way, work_end) && relies_on_others {}
        way.victims.reverse();
        way
    }

    /// Returns whether any victim was needless.
    fn reprieve(&mut self, txn: &mut Txn, way: &mut Way, work_end: u64) -> bool {
        let Way { victims: all, placements } = way;
        let count_before = all.len();
        let is_small_gang = self.unit.is_gang && all.len() * placements.len() <= MAX_REPLACEMENTS;
        let asked = place::need_by_node(txn, placements);
        for victims in std::mem::take(all) {
            let may_move = is_small_gang && self.placer.search_work < work_end;
            let mut trial = txn.nested();
            victims.put_back(&mut trial);
            let crowds_out =
                !is_small_gang && (overfills(&trial, &victims, &asked) || lacks_quota(&mut trial, placements));
            let is_needed = crowds_out || !self.place_again(&mut trial, placements, may_move);
            if is_needed {
                all.push(victims);
            } else {
                trial.commit();
            }
        }
        all.len() < count_before
    }

    /// Takes the unit off its nodes and puts it back: on the same ones, or else, if it `may_move`, on any.
    fn place_again(&mut self, txn: &mut Txn, placements: &mut Placements, may_move: bool) -> bool {
        for &(pod, _) in placements.iter() {
            txn.unplace(pod);
        }
        let on_same_nodes = txn.attempt(|txn| {
            for (pod, old) in placements.iter() {
                if !limits::may_add_pod(txn, *pod) {
                    return None;
                }
                txn.place(*pod, place::placement_on(txn, *pod, old.node)?);
            }
            Some(placements.iter().map(|&(pod, _)| pod).collect())
        });
        let placed = match on_same_nodes {
            None if may_move => self.placer.place(txn, self.unit, &Attempt::default()).ok(),
            placed => placed,
        };
        let Some(placed) = placed else { return false };
        *placements = place::placements_of(txn, &placed);
        true
    }
}

/// Whether victims that have been put back leave a node short of something that is `asked` of it.
fn overfills(cluster: &Cluster, victims: &Victims, asked: &HashMap<NodeId, Amounts>) -> bool {
    let mut nodes = victims.pods.iter().filter_map(|&pod| cluster.pods[pod].status().node());
    nodes.any(|node| {
        let is_short = |(resource, _)| cluster.nodes[node].free(resource) < 0;
        asked.get(&node).is_some_and(|need| need.iter().any(is_short))
    })
}

/// Whether the last of a unit's pods is past a limit, with the others placed.
fn lacks_quota(txn: &mut Txn, placements: &Placements) -> bool {
    let Some(&(last, _)) = placements.last() else { return false };
    let mut trial = txn.nested();
    trial.lift(last);
    !limits::may_add_pod(&trial, last)
}
