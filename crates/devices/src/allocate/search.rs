//! Settles which alternative each request takes, and then the value of each attribute that must match.

use foldhash::HashSet;

use super::offers::{ConstraintId, Demand};
use super::{Afford, NoAllocation, Pick, backtrack, matching};
use crate::{Attribute, MAX_DEVICES_PER_CLAIM, Name};

/// How many offers the search on one node may look at. That is a few milliseconds.
const BUDGET: usize = 400_000;
/// Each request, constraint and device is a level of recursion.
const MAX_LEVELS: usize = 512;

/// The work that is left.
pub struct Budget(usize);

impl Budget {
    pub fn spend(&mut self, work: usize) -> Result<(), NoAllocation> {
        self.0 = self.0.checked_sub(work).ok_or(NoAllocation::GaveUp)?;
        Ok(())
    }
}

/// The error is only ever [`NoAllocation::GaveUp`].
pub type Found<'a> = Result<Option<Vec<Pick<'a>>>, NoAllocation>;

/// `requests` has the alternatives of each.
pub fn solve<'a>(requests: &[Vec<Demand<'a>>], afford: Option<Afford>) -> Result<Vec<Pick<'a>>, NoAllocation> {
    let levels = |demand: &Demand| 1 + demand.need.count + demand.need.constraints().count();
    if requests.iter().filter_map(|alternatives| alternatives.iter().map(levels).max()).sum::<usize>() > MAX_LEVELS {
        return Err(NoAllocation::GaveUp);
    }
    // The requests that have no choice hold in every case, so they can rule an alternative out early.
    let chosen = requests.iter().map(|alternatives| alternatives.first().filter(|_| alternatives.len() == 1));
    let mut chosen: Vec<Option<&Demand>> = chosen.collect();
    choose_alternatives(requests, &mut chosen, afford, &mut Budget(BUDGET))?.ok_or(NoAllocation::Conflict)
}

fn choose_alternatives<'r, 'a>(
    requests: &'r [Vec<Demand<'a>>],
    chosen: &mut [Option<&'r Demand<'a>>],
    afford: Option<Afford>,
    budget: &mut Budget,
) -> Found<'a> {
    let mut asks = chosen.iter().flatten().map(|demand| (demand.need.ask, demand.need.count));
    if afford.is_some_and(|afford| !afford(&mut asks)) {
        return budget.spend(chosen.len()).map(|()| None);
    }
    let so_far = meet(chosen.iter().flatten().map(|&demand| demand.clone()).collect(), budget)?;
    let Some(open) = chosen.iter().position(Option::is_none).filter(|_| so_far.is_some()) else { return Ok(so_far) };
    for alternative in &requests[open] {
        chosen[open] = Some(alternative);
        if let Some(picks) = choose_alternatives(requests, chosen, afford, budget)? {
            return Ok(Some(picks));
        }
    }
    chosen[open] = None;
    Ok(None)
}

fn meet<'a>(demands: Vec<Demand<'a>>, budget: &mut Budget) -> Found<'a> {
    let mut of_each_claim = demands.chunk_by(|a, b| a.need.claim == b.need.claim);
    if of_each_claim.any(|claim| claim.iter().map(|demand| demand.need.count).sum::<usize>() > MAX_DEVICES_PER_CLAIM) {
        return Ok(None);
    }
    let constraints = demands.iter().flat_map(|demand| demand.need.constraints());
    let to_match = constraints.filter(|(_, constraint)| !constraint.is_distinct);
    let mut to_match: Vec<(ConstraintId, &Name)> = to_match.map(|(id, each)| (id, &each.attribute)).collect();
    to_match.sort_unstable();
    to_match.dedup();
    choose_values(&demands, &to_match, budget)
}

fn choose_values<'a>(demands: &[Demand<'a>], to_match: &[(ConstraintId, &Name)], budget: &mut Budget) -> Found<'a> {
    let work = 1 + demands.iter().map(|demand| demand.offers.len()).sum::<usize>();
    budget.spend(work)?;
    let Some(picks) = matching::assign(demands, budget)? else { return Ok(None) };
    let Some((&(constraint, attribute), later)) = to_match.split_first() else {
        return if backtrack::is_needed(demands) { backtrack::assign(demands, budget) } else { Ok(Some(picks)) };
    };

    let is_covered = |demand: &Demand| demand.need.constraints().any(|(id, _)| id == constraint);
    let offers = demands.iter().find(|demand| is_covered(demand)).into_iter().flat_map(|demand| &demand.offers);
    let mut tried: HashSet<&Attribute> = HashSet::default();
    for value in offers.filter_map(|offer| offer.listed.device.attribute(attribute)) {
        if !tried.insert(value) {
            continue;
        }
        let mut narrowed = demands.to_vec();
        for demand in narrowed.iter_mut().filter(|demand| is_covered(demand)) {
            demand.offers.retain(|offer| offer.listed.device.attribute(attribute) == Some(value));
        }
        budget.spend(work)?;
        if let Some(picks) = choose_values(&narrowed, later, budget)? {
            return Ok(Some(picks));
        }
    }
    Ok(None)
}
