//! Keeps a unit's pods close on the network.
//!
//! It takes the lowest tier at which the unit fits, there the domain with the least free room, and within that the
//! fewest child domains. Each domain's room is counted before any pod is tried there.
//!
//! | File | Answers |
//! |---|---|
//! | `part` | Which of a unit's pods must be close to which? |
//! | `room` | How many of them could each domain hold? |
//! | `prospects` | Which domains are worth trying, and in what order? |
//! | `deal` | Which go to which child of a domain? |
//! | `nearest` | Where no domain fits: which comes nearest, and what does it lack? |
//! | `clear` | Which domains are the cheapest to make room in? |

mod clear;
mod deal;
mod nearest;
mod part;
mod prospects;
mod room;

pub use clear::{Clearing, SlotPrices, add_slots};
pub(super) use room::SlotCache;

use std::sync::Arc;

use self::part::{Batch, Part};
use self::prospects::{Prospect, Prospects};
use super::{Attempt, Detail, Failure, Members, Placer, PodList, Unit, placements_of};
use crate::arena::PodId;
use crate::cluster::{Cluster, Collective, DomainId, DomainTree, Placement, Txn};
use crate::index::Scope;
use crate::queue::{limits, readiness};

/// Where pods that were dealt out in order did not fit, the full search runs in one domain after another. At each
/// tier it stops after this many checks of a node.
const SEARCH_WORK_PER_TIER: u64 = 600_000;
/// Dealing stops after this many checks, and this many more for each pod. It comes near that only where filters
/// refuse most of the nodes that have room.
const DEALING_WORK: u64 = 2_000_000;
const DEALING_WORK_PER_POD: u64 = 2_000;
/// Going through this many entries of a list counts as one check of a node.
const ENTRIES_PER_CHECK: u64 = 16;

/// The nodes that a part may use.
#[derive(Clone)]
struct Region {
    /// What the caller allows, and the domains of the parts around it that are in other trees.
    scope: Scope,
    domain: Option<(Arc<DomainTree>, DomainId)>,
}

impl Region {
    fn anywhere_in(scope: &Scope) -> Self {
        Self { scope: scope.clone(), domain: None }
    }

    fn nodes(&self) -> Scope {
        match &self.domain {
            Some((tree, domain)) => self.scope.and(&Scope::of_domain(tree, *domain)),
            None => self.scope.clone(),
        }
    }

    /// The domain of a tree that has all its nodes.
    fn top_in(&self, tree: &Arc<DomainTree>) -> DomainId {
        let same_tree = self.domain.as_ref().filter(|(own, _)| Arc::ptr_eq(own, tree));
        same_tree.map_or(DomainId::ROOT, |&(_, domain)| domain)
    }

    /// The nodes that are in this domain too.
    fn and(&self, tree: &Arc<DomainTree>, domain: DomainId) -> Self {
        let is_inside =
            self.domain.as_ref().is_none_or(|(own, outer)| Arc::ptr_eq(own, tree) && tree.contains(*outer, domain));
        let scope = if is_inside { self.scope.clone() } else { self.nodes() };
        Self { scope, domain: Some((tree.clone(), domain)) }
    }

    fn is_empty(&self) -> bool {
        self.domain.as_ref().is_some_and(|(tree, domain)| !tree.nodes(*domain).iter().any(|&n| self.scope.contains(n)))
    }
}

struct DomainSearch<'a> {
    placer: &'a mut Placer,
    attempt: &'a Attempt,
    work_end: u64,
    gave_up: bool,
}

impl Placer {
    /// For a unit that may have a topology.
    pub(super) fn place_close(
        &mut self,
        txn: &mut Txn,
        unit: &Unit,
        attempt: &Attempt,
        failure: &mut Failure,
    ) -> Option<PodList> {
        let Some(part) = Part::of(txn, unit, &unit.first_choice) else {
            return self.place_anywhere(txn, unit, attempt, failure);
        };
        if attempt.ignores_limits || limits::may_grow(txn, unit.request_for(&unit.least_need(txn))) {
            let willing = txn.refusals.has_nodes().then(|| attempt.scope.and(self.willing_nodes(txn)));
            for scope in willing.into_iter().chain([attempt.scope.clone()]) {
                let quiet = Attempt { scope, detail: Detail::None, ..attempt.clone() };
                let mut search = DomainSearch::new(self, unit, &quiet);
                let placed = search.place_unit(txn, unit, &part);
                failure.gave_up = search.gave_up;
                if let Some(placed) = placed {
                    if let Some(collective) = part.leads_others() {
                        txn.attempt(|txn| self.move_to_suit_followers(txn, unit, &placed, collective, &quiet));
                    }
                    return Some(placed);
                }
            }
        }
        if attempt.detail == Detail::None {
            return None;
        }
        if unit.is_gang && txn.groups[unit.group].has_hard_limit() {
            let unlimited = Attempt { ignores_limits: true, ..attempt.clone() };
            DomainSearch::new(self, unit, &unlimited).describe_nearest(&mut txn.nested(), &part, failure);
        }
        if failure.no_domain.is_none() {
            // This is only for its cause. Were it to keep a placement, the detail asked for would change a result.
            let gave_up = failure.gave_up;
            self.place_anywhere(&mut txn.nested(), unit, attempt, failure);
            failure.gave_up |= gave_up;
        }
        None
    }

    /// Moves the first pods of a group that is no gang to where they would go if all its waiting pods went with them.
    fn move_to_suit_followers(
        &mut self,
        txn: &mut Txn,
        unit: &Unit,
        placed: &[PodId],
        collective: Collective,
        attempt: &Attempt,
    ) -> Option<()> {
        for &pod in placed {
            txn.unplace(pod);
        }
        let mut waiting = Vec::new();
        readiness::line_up(txn, unit.group, &mut waiting, |pod| txn.is_in(pod, collective));
        waiting.retain(|&pod| !txn.pods[pod].is_impossible());
        let all = Part::of(txn, unit, &waiting).filter(|all| !all.is_uniform() || all.parts().next().is_some())?;

        let unlimited = Attempt { ignores_limits: true, ..attempt.clone() };
        let mut trial = txn.nested();
        let everywhere = Region::anywhere_in(&attempt.scope);
        let all_fit = DomainSearch::new(self, unit, &unlimited).place_part(&mut trial, &all, &everywhere);
        let placements = placements_of(&trial, placed);
        drop(trial);
        let mut place_there = |(pod, placement): &(PodId, Placement)| {
            let scope = Scope::of(txn, [txn.nodes.table().index(placement.node)]);
            self.place_pod(txn, *pod, &Attempt { scope, ..attempt.clone() })
        };
        (all_fit && placements.len() == placed.len() && placements.iter().all(&mut place_there)).then_some(())
    }
}

impl<'a> DomainSearch<'a> {
    fn new(placer: &'a mut Placer, unit: &Unit, attempt: &'a Attempt) -> Self {
        let work_end = placer.search_work + DEALING_WORK + DEALING_WORK_PER_POD * unit.pods.len() as u64;
        Self { placer, attempt, work_end, gave_up: false }
    }

    fn is_spent(&mut self) -> bool {
        self.gave_up |= self.placer.search_work > self.work_end;
        self.placer.search_work > self.work_end
    }

    /// `part` is the unit's first choice of pods.
    fn place_unit(&mut self, txn: &mut Txn, unit: &Unit, part: &Part) -> Option<PodList> {
        let everywhere = Region::anywhere_in(&self.attempt.scope);
        let all_pods = Part::of(txn, unit, unit.pods).filter(|_| unit.has_spare_pods);
        let any_choice_is_alike =
            all_pods.as_ref().is_none_or(|all| all.is_uniform() && all.has_no_spare_pods_inside(txn))
                && (!unit.has_spare_pods || (txn.groups[unit.group].roles.is_empty() && is_smallest_choice(txn, unit)));
        let mut prospects = match all_pods.filter(|_| !any_choice_is_alike) {
            Some(all) => self.prospects_for_any_choice(txn, part, &all, unit.pods_lacking(txn), &everywhere),
            None => self.prospects(txn, part, &everywhere),
        };

        let mut dealing_is_exact = None;
        let mut search_work_at_tier: Option<(u32, u64)> = None;
        while let Some(Prospect { region, tier, holds_part }) = self.next_prospect(txn, &mut prospects, part) {
            let deal = |txn: &mut Txn| (self.fill(txn, part, &region) && unit.is_whole(txn)).then_some(());
            if holds_part && txn.attempt(deal).is_some() {
                return Some(unit.first_choice.clone());
            }
            if *dealing_is_exact.get_or_insert_with(|| any_choice_is_alike && is_simple(txn, unit, part)) {
                continue;
            }
            let spent = search_work_at_tier.filter(|&(last, _)| last == tier).map_or(0, |(_, work)| work);
            if spent > SEARCH_WORK_PER_TIER {
                self.gave_up = true;
                continue;
            }
            let work_before = self.placer.search_work;
            if let Some(placed) = self.search_in(txn, unit, &region) {
                return Some(placed);
            }
            let work = self.placer.search_work - work_before;
            self.work_end += work;
            search_work_at_tier = Some((tier, spent + work));
        }
        None
    }

    /// The search that any gang gets. The hard limits of its sub-groups hold there too, as filters.
    fn search_in(&mut self, txn: &mut Txn, unit: &Unit, region: &Region) -> Option<PodList> {
        let attempt = Attempt { scope: region.nodes(), ..self.attempt.clone() };
        let mut failure = Failure::default();
        self.placer.search_work += attempt.scope.count(txn) as u64 + deal::COST_OF_A_DOMAIN * unit.pods.len() as u64;
        let placed = self.placer.place_anywhere(txn, unit, &attempt, &mut failure);
        self.gave_up |= failure.gave_up;
        placed
    }

    /// Places a sub-group in its own best domain. A failure leaves no trace.
    fn place_part(&mut self, txn: &mut Txn, part: &Part, within: &Region) -> bool {
        let mut prospects: Prospects = self.prospects(txn, part, within);
        while let Some(Prospect { region, .. }) = self.next_prospect(txn, &mut prospects, part) {
            if txn.attempt(|txn| self.fill(txn, part, &region).then_some(())).is_some() {
                return true;
            }
        }
        false
    }

    /// Places all of a part in a region that has been chosen for it.
    fn fill(&mut self, txn: &mut Txn, part: &Part, region: &Region) -> bool {
        let mut deal_all = |txn: &mut Txn, batches: &[Batch]| {
            batches.iter().all(|batch| self.deal(txn, part, batch, region) == batch.len())
        };
        let is_dealt_as_merged = !part.merged_batches.is_empty()
            && txn.attempt(|txn| deal_all(txn, &part.merged_batches).then_some(())).is_some();
        is_dealt_as_merged || deal_all(txn, &part.batches)
    }
}

/// Whether a domain that did not take the pods as they were dealt would take them in no other way.
fn is_simple(cluster: &Cluster, unit: &Unit, part: &Part) -> bool {
    !unit.is_gang || (part.is_uniform() && part.is_in_one_tree() && Members::of(cluster, unit).are_independent(cluster))
}

/// Whether no choice has fewer pods than the first, which may overshoot the minimum to make a sub-group whole.
fn is_smallest_choice(cluster: &Cluster, unit: &Unit) -> bool {
    let group = &cluster.groups[unit.group];
    let sizes = |pod: PodId| group.sub_groups_of(&cluster.pods[pod]).map(|(_, sub_group)| sub_group.size());
    unit.first_choice.len() <= unit.pods_lacking(cluster)
        || unit.pods.iter().all(|&pod| sizes(pod).eq(sizes(unit.pods[0])))
}
