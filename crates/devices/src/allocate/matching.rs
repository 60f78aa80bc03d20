//! Gives each demand its number of devices, and no whole device to two: a bipartite matching.
//!
//! It knows nothing of counters, capacities or distinct attributes. So where it finds nothing, there is nothing.

use smallvec::SmallVec;

use super::offers::{Demand, Offer};
use super::search::{Budget, Found};
use super::{NoAllocation, Pick};

struct Matching<'d, 'a> {
    demands: &'d [Demand<'a>],
    /// Each whole device that is given, with the position of its demand.
    given: SmallVec<[(Offer<'a>, usize); 8]>,
    /// The demands that have been asked to swap, in the search in hand.
    asked: SmallVec<[usize; 8]>,
}

fn is_contested(demand: &Demand, offer: Offer) -> bool {
    !demand.need.ask.admin_access && !offer.listed.device.is_shareable
}

pub fn assign<'a>(demands: &[Demand<'a>], budget: &mut Budget) -> Found<'a> {
    let mut matching = Matching { demands, given: SmallVec::new(), asked: SmallVec::new() };
    let mut picks = Vec::with_capacity(demands.len());
    for (position, demand) in demands.iter().enumerate() {
        let uncontested = demand.offers.iter().copied().filter(|&offer| !is_contested(demand, offer));
        let pick = Pick { need: demand.need, offers: uncontested.take(demand.need.count).collect() };
        for _ in pick.offers.len()..demand.need.count {
            matching.asked.clear();
            if !matching.give_one_more(position, budget)? {
                return Ok(None);
            }
        }
        picks.push(pick);
    }
    for (offer, position) in matching.given {
        picks[position].offers.push(offer);
    }
    Ok(Some(picks))
}

impl Matching<'_, '_> {
    /// A free device, or else one that another demand can swap for something else.
    fn give_one_more(&mut self, position: usize, budget: &mut Budget) -> Result<bool, NoAllocation> {
        let demand = &self.demands[position];
        self.asked.push(position);
        budget.spend(1 + self.given.len())?;
        let contested = || demand.offers.iter().copied().filter(|&offer| is_contested(demand, offer));
        if let Some(free) = contested().find(|&offer| self.find(offer).is_none()) {
            self.given.push((free, position));
            return Ok(true);
        }
        for offer in contested() {
            let Some(place) = self.find(offer) else { continue };
            let (_, holder) = self.given[place];
            if !self.asked.contains(&holder) && self.give_one_more(holder, budget)? {
                self.given[place] = (offer, position);
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn find(&self, offer: Offer) -> Option<usize> {
        self.given.iter().position(|(given, _)| given.key() == offer.key())
    }
}
