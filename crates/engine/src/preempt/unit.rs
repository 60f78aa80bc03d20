//! The victims for a whole unit: they are chosen pod by pod, and each that proves needless is then put back.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::bundle::Victims;
use super::message::describe;
use super::{Preemption, Rights, VictimFinder};
use crate::amounts::Amounts;
use crate::arena::{NodeId, PodId};
use crate::cluster::{Cluster, Placement, Txn};
use crate::place::{self, Attempt, Placer, Unit};
use crate::queue::limits;

/// To see whether a gang can do without a victim, it is placed afresh. Past this many placements in all, its pods are
/// only tried on the nodes that they had.
const MAX_REPLACEMENTS: usize = 100_000;

type Placements = Vec<(PodId, Placement)>;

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
        let mut trial = txn.nested();
        trial.lift_all(yielding.iter().map(|&(pod, _)| pod));
        let found = self.place_with_victims(placer, &mut trial, unit, rights);
        if unit.is_gang {
            // The bound may have seen a gang without the pods that are about to be given back to it.
            self.forget_gangs();
        }
        let (placements, victims) = found?;
        for (pod, placement) in &placements {
            trial.nominate(*pod, placement.clone());
        }
        let displaced = place::nominate_again(&mut trial, yielding);
        let refitted = place::placements_of(&trial, &yielding.iter().map(|&(pod, _)| pod).collect::<Vec<_>>());
        drop(trial);
        let victims = describe(txn, unit, rights, &placements, &victims);
        Some(Preemption { placements, victims, displaced, refitted })
    }

    /// On success the unit is placed, and the victims are gone.
    fn place_with_victims(
        &mut self,
        placer: &mut Placer,
        txn: &mut Txn,
        unit: &Unit,
        rights: &Rights,
    ) -> Option<(Placements, Vec<Victims>)> {
        let mut all: Vec<Victims> = Vec::new();
        let placed = place::fill(txn, unit, |txn, pod| {
            // A gang that failed and is being tried in another order has had its victims back.
            if all.last().is_some_and(|last| !last.are_gone(txn)) {
                all.clear();
            }
            if placer.place_pod(txn, pod, &Attempt::default()) {
                return true;
            }
            let Some((node, found)) = self.select_victims(placer, txn, pod, rights) else { return false };
            let mut trial = txn.nested();
            for victims in &found {
                victims.take(&mut trial);
            }
            let Some(placement) = place::placement_on(&trial, pod, node) else { return false };
            trial.place(pod, placement);
            trial.commit();
            for victims in found {
                victims.add_to(&mut all);
            }
            true
        })?;
        all.retain(|victims| victims.are_gone(txn));
        let mut placements = place::placements_of(txn, &placed);
        // A later victim may have been what an earlier pod's affinity or spread relied on.
        if !place_unit_again(placer, txn, unit, &mut placements, false) {
            return None;
        }

        all.sort_by_cached_key(|victims| Reverse(victims.cost(txn)));
        // A victim's return can give a partner or raise a spread's minimum, and so make needless one that was kept.
        let relies_on_others = unit.relies_on_others(txn);
        while reprieve(placer, txn, unit, &mut placements, &mut all) && relies_on_others {}
        all.reverse();
        Some((placements, all))
    }
}

/// Puts back, in order, each victim that the unit can do without. Returns whether there was any.
fn reprieve(
    placer: &mut Placer,
    txn: &mut Txn,
    unit: &Unit,
    placements: &mut Placements,
    all: &mut Vec<Victims>,
) -> bool {
    let count_before = all.len();
    let may_move = unit.is_gang && all.len() * placements.len() <= MAX_REPLACEMENTS;
    let mut asked: HashMap<NodeId, Amounts> = HashMap::default();
    for (pod, placement) in placements.iter() {
        asked.entry(placement.node).or_default().add_all(txn.need(*pod));
    }
    all.retain(|victims| {
        let mut trial = txn.nested();
        victims.put_back(&mut trial);
        let crowds_out = !may_move && (overfills(&trial, victims, &asked) || lacks_quota(&mut trial, placements));
        let is_needed = crowds_out || !place_unit_again(placer, &mut trial, unit, placements, may_move);
        if !is_needed {
            trial.commit();
        }
        is_needed
    });
    all.len() < count_before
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

/// Takes the unit off its nodes and puts it back: on the same ones, or else, if it `may_move`, on any.
fn place_unit_again(
    placer: &mut Placer,
    txn: &mut Txn,
    unit: &Unit,
    placements: &mut Placements,
    may_move: bool,
) -> bool {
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
        None if may_move => placer.place(txn, unit, &Attempt::default()).ok(),
        placed => placed,
    };
    let Some(placed) = placed else { return false };
    *placements = place::placements_of(txn, &placed);
    true
}
