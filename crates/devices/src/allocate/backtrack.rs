//! The search for devices that share something: counters, capacities, or the values of a distinct attribute.
//!
//! All of those are *supplies* that a device takes from, and so is a whole device. After each pick the search drops the
//! devices that no longer fit, and counts again.

use std::hash::Hash;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::offers::{ConstraintId, Demand, Need, Offer};
use super::search::{Budget, Found};
use super::{NoAllocation, Pick};
use crate::{Attribute, Millis, Name};

pub fn is_needed(demands: &[Demand]) -> bool {
    demands.iter().any(|Demand { need, offers }| {
        need.constraints().any(|(_, constraint)| constraint.is_distinct)
            || offers.iter().any(|offer| offer.listed.device.is_shareable || !offer.listed.draws.is_empty())
    })
}

#[derive(PartialEq, Eq, Hash)]
enum SupplyKey<'a> {
    Device(usize),
    Capacity { device: usize, position: usize },
    Counter(usize),
    Value(ConstraintId, Option<&'a Attribute>),
}

/// Supplies of one kind, such as the memory of each GPU. What is wanted of them in all cannot pass what they have in all.
#[derive(PartialEq, Eq, Hash)]
enum SupplyKind<'a> {
    Devices,
    Capacity(&'a Name),
    Counter(&'a Name),
    Values(ConstraintId),
}

struct Supply {
    left: Millis,
    kind: usize,
}

/// Amounts by the position of their supply.
type Takes = SmallVec<[(usize, Millis); 2]>;

struct Candidate<'a> {
    offer: Offer<'a>,
    takes: Takes,
    /// For a shareable device that is idle: its number, and the counters that only its first use draws on.
    first_use: Option<(usize, Takes)>,
}

/// What one demand still needs.
#[derive(Clone)]
struct Open {
    demand: usize,
    count: usize,
    /// Positions among the candidates.
    candidates: Vec<usize>,
}

#[derive(Default)]
struct Search<'a> {
    supply_numbers: HashMap<SupplyKey<'a>, usize>,
    kind_numbers: HashMap<SupplyKind<'a>, usize>,
    device_numbers: HashMap<usize, usize>,
    supplies: Vec<Supply>,
    candidates: Vec<Candidate<'a>>,
    /// By the number of a shareable device, how often it has been picked.
    uses: Vec<u32>,
    /// Each with its demand.
    picked: Vec<(usize, usize)>,
}

pub fn assign<'a>(demands: &[Demand<'a>], budget: &mut Budget) -> Found<'a> {
    let mut search = Search::default();
    let mut open = Vec::new();
    for (position, Demand { need, offers }) in demands.iter().enumerate() {
        let candidates = offers.iter().map(|&offer| search.add_candidate(*need, offer)).collect();
        open.push(Open { demand: position, count: need.count, candidates });
    }
    search.uses = vec![0; search.device_numbers.len()];
    if !search.extend(open, budget)? {
        return Ok(None);
    }
    let mut picks: Vec<Pick> = demands.iter().map(|it| Pick { need: it.need, offers: SmallVec::new() }).collect();
    for (candidate, demand) in search.picked {
        picks[demand].offers.push(search.candidates[candidate].offer);
    }
    Ok(Some(picks))
}

fn number_of<K: Eq + Hash>(numbers: &mut HashMap<K, usize>, key: K) -> usize {
    let next = numbers.len();
    *numbers.entry(key).or_insert(next)
}

impl<'a> Search<'a> {
    fn supply(&mut self, key: SupplyKey<'a>, kind: SupplyKind<'a>, left: Millis) -> usize {
        let number = number_of(&mut self.supply_numbers, key);
        if number == self.supplies.len() {
            self.supplies.push(Supply { left, kind: number_of(&mut self.kind_numbers, kind) });
        }
        number
    }

    fn add_candidate(&mut self, need: Need<'a>, offer: Offer<'a>) -> usize {
        let Offer { stock, listed } = offer;
        let mut candidate = Candidate { offer, takes: Takes::new(), first_use: None };
        for (id, constraint) in need.constraints().filter(|(_, constraint)| constraint.is_distinct) {
            let key = SupplyKey::Value(id, listed.device.attribute(&constraint.attribute));
            candidate.takes.push((self.supply(key, SupplyKind::Values(id), 1), 1));
        }
        let mut draws = Takes::new();
        for &(position, amount) in listed.draws.iter().filter(|_| listed.used.grants == 0) {
            let counter = &stock.counters[position];
            let key = SupplyKey::Counter(std::ptr::from_ref(counter).addr());
            draws.push((self.supply(key, SupplyKind::Counter(&counter.name), counter.left), amount));
        }
        if need.ask.admin_access {
            // It takes nothing of the device.
        } else if listed.device.is_shareable {
            for (position, taken) in offer.takes(need.ask).flatten().enumerate() {
                let key = SupplyKey::Capacity { device: offer.key(), position };
                let kind = SupplyKind::Capacity(&listed.device.capacities[position].qualified_name);
                candidate.takes.push((self.supply(key, kind, listed.left(&stock.id.driver, position)), taken));
            }
            candidate.first_use = Some((number_of(&mut self.device_numbers, offer.key()), draws));
        } else {
            candidate.takes.push((self.supply(SupplyKey::Device(offer.key()), SupplyKind::Devices, 1), 1));
            candidate.takes.extend(draws);
        }
        self.candidates.push(candidate);
        self.candidates.len() - 1
    }

    fn fits(&self, candidate: usize) -> bool {
        let Candidate { takes, first_use, .. } = &self.candidates[candidate];
        let draws = first_use.iter().filter(|(device, _)| self.uses[*device] == 0).flat_map(|(_, draws)| draws);
        takes.iter().chain(draws).all(|&(supply, amount)| amount <= self.supplies[supply].left)
    }

    fn take(&mut self, candidate: usize, sign: i32) {
        let Candidate { takes, first_use, .. } = &self.candidates[candidate];
        let mut draws: &[(usize, Millis)] = &[];
        if let Some((device, of_first_use)) = first_use {
            let before = self.uses[*device];
            self.uses[*device] = before.wrapping_add_signed(sign);
            if before == 0 || self.uses[*device] == 0 {
                draws = of_first_use;
            }
        }
        for &(supply, amount) in takes.iter().chain(draws) {
            self.supplies[supply].left -= amount * Millis::from(sign);
        }
    }

    /// Picks a device for the demand that has the fewest to spare, in every way, and goes on from each.
    fn extend(&mut self, mut open: Vec<Open>, budget: &mut Budget) -> Result<bool, NoAllocation> {
        open.retain(|demand| demand.count > 0);
        for demand in &mut open {
            budget.spend(1 + demand.candidates.len())?;
            demand.candidates.retain(|&candidate| self.fits(candidate));
        }
        let spare = |&position: &usize| open[position].candidates.len().checked_sub(open[position].count);
        let Some(tightest) = (0..open.len()).min_by_key(spare) else { return Ok(true) };
        // Each round leaves one more candidate out for good, so no set is tried in two orders.
        while open[tightest].candidates.len() >= open[tightest].count && self.could_suffice(&open, budget)? {
            let candidate = open[tightest].candidates.remove(0);
            let mut rest = open.clone();
            rest[tightest].count -= 1;
            self.take(candidate, 1);
            self.picked.push((candidate, open[tightest].demand));
            if self.extend(rest, budget)? {
                return Ok(true);
            }
            self.picked.pop();
            self.take(candidate, -1);
        }
        Ok(false)
    }

    /// Whether each kind of supply has enough in all, were each demand to take the least that it could.
    fn could_suffice(&self, open: &[Open], budget: &mut Budget) -> Result<bool, NoAllocation> {
        let kinds = self.kind_numbers.len();
        let mut balances: Vec<Millis> = vec![0; kinds];
        let mut is_counted = vec![false; self.supplies.len()];
        for demand in open {
            budget.spend(1 + demand.candidates.len() + kinds / 8)?;
            // By kind: the least that a candidate takes, and how many take any.
            let mut least = vec![(Millis::MAX, 0); kinds];
            for &candidate in &demand.candidates {
                let mut seen: SmallVec<[usize; 16]> = SmallVec::new();
                for &(number, amount) in &self.candidates[candidate].takes {
                    let Supply { left, kind } = self.supplies[number];
                    if !std::mem::replace(&mut is_counted[number], true) {
                        balances[kind] += left;
                    }
                    if !seen.contains(&kind) {
                        seen.push(kind);
                        least[kind] = (amount.min(least[kind].0), least[kind].1 + 1);
                    }
                }
            }
            for (balance, (amount, takers)) in balances.iter_mut().zip(least).filter(|(_, (_, takers))| *takers > 0) {
                let must_take = demand.count.saturating_sub(demand.candidates.len() - takers);
                *balance -= amount * must_take as Millis;
            }
        }
        Ok(balances.iter().all(|&balance| balance >= 0))
    }
}
