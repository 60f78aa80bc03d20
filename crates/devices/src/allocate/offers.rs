//! The devices that could serve an ask, were it alone.

use std::cmp::Reverse;

use smallvec::SmallVec;
use smol_str::format_smolstr;

use super::{NoAllocation, PreparedAsk};
use crate::inventory::pool::{Health, Listed, Stock};
use crate::{Ask, ClaimSpec, Constraint, Count, DeviceId, Grant, Inventory, Millis, Name, Request, Site};

/// One alternative of one request.
#[derive(Clone, Copy)]
pub struct Need<'a> {
    /// The position of its claim.
    pub claim: usize,
    pub spec: &'a ClaimSpec,
    pub ask: &'a Ask,
    pub count: usize,
    /// Its position in `firstAvailable`.
    pub rank: Option<usize>,
    pub smallest: Option<f64>,
}

/// A constraint is known by the positions of its claim and of itself.
pub type ConstraintId = (usize, usize);

impl<'a> Need<'a> {
    pub fn constraints(self) -> impl Iterator<Item = (ConstraintId, &'a Constraint)> {
        let covering = self.spec.constraints.iter().enumerate().filter(move |(_, each)| each.covers(self.ask));
        covering.map(move |(position, constraint)| ((self.claim, position), constraint))
    }
}

#[derive(Clone, Copy)]
pub struct Offer<'a> {
    pub stock: &'a Stock,
    pub listed: &'a Listed,
}

/// A need with the devices that it may yet have, the best first.
#[derive(Clone)]
pub struct Demand<'a> {
    pub need: Need<'a>,
    pub offers: SmallVec<[Offer<'a>; 8]>,
}

impl<'a> Offer<'a> {
    /// Equal for the same device.
    pub fn key(self) -> usize {
        std::ptr::from_ref(self.listed).addr()
    }

    /// What an ask would take of each capacity. `None` for one that could not give that much even if it were idle.
    pub fn takes(self, ask: &Ask) -> impl Iterator<Item = Option<Millis>> {
        self.listed.device.capacities.iter().map(move |capacity| {
            let asked = ask.capacities.iter().find(|(name, _)| capacity.is_called(&self.stock.id.driver, name));
            capacity.taken_by(asked.map(|&(_, amount)| amount))
        })
    }

    fn has_capacity_for(self, ask: &Ask) -> bool {
        let device = &self.listed.device;
        let has_enough = |(name, amount): &(Name, Millis)| {
            device.capacities.iter().any(|each| each.is_called(&self.stock.id.driver, name) && each.value >= *amount)
        };
        ask.capacities.iter().all(has_enough) && (!device.is_shareable || self.takes(ask).all(|taken| taken.is_some()))
    }

    fn is_available_to(self, need: Need) -> bool {
        let Listed { device, taints, draws, used, .. } = self.listed;
        let ask = need.ask;
        let is_left = |(position, taken)| taken <= Some(self.listed.left(&self.stock.id.driver, position));
        let has_room = || match device.is_shareable {
            true => used.exclusive == 0 && self.takes(ask).enumerate().all(is_left),
            false => used.grants == 0,
        };
        (ask.admin_access || has_room())
            && taints.iter().all(|taint| ask.tolerations.iter().any(|toleration| toleration.tolerates(taint)))
            && (used.grants > 0 || draws.iter().all(|&(counter, amount)| amount <= self.stock.counters[counter].left))
            && need.constraints().all(|(_, constraint)| device.attribute(&constraint.attribute).is_some())
    }

    /// Lower is better: ready at once, already begun, small, and beside others that are in use.
    fn rank(self) -> impl Ord {
        let Listed { device, draws, size, used, .. } = self.listed;
        let neighbours = draws.iter().map(|&(counter, _)| self.stock.counters[counter].users).max();
        (!device.binding_conditions.is_empty(), Reverse(used.grants), *size, Reverse(neighbours))
    }

    pub fn grant(self, ask: &Ask) -> Grant {
        let device = &self.listed.device;
        let consumed = || {
            let names = device.capacities.iter().map(|capacity| capacity.name.clone());
            let mut consumed: Vec<(Name, Millis)> = names.zip(self.takes(ask).flatten()).collect();
            consumed.sort();
            consumed
        };
        Grant {
            request: ask.name.clone(),
            device: DeviceId { pool: self.stock.id.clone(), name: device.name.clone() },
            admin_access: ask.admin_access,
            consumed: device.is_shareable.then(consumed),
        }
    }
}

impl<S: Clone + PartialEq> Inventory<S> {
    /// Those alternatives of a request that have enough devices. If none has, the error is that of the last, or of an
    /// earlier one that only lacks devices that are in use.
    pub(super) fn alternatives<'a>(
        &'a self,
        claim: usize,
        spec: &'a ClaimSpec,
        request: &'a Request,
        prepared: &[PreparedAsk],
        site: &Site<S>,
        unsupported: &mut Option<Name>,
    ) -> Result<Vec<Demand<'a>>, NoAllocation> {
        let mut alternatives = Vec::new();
        let mut failure = NoAllocation::Conflict;
        for (rank, (ask, prepared)) in request.alternatives.iter().zip(prepared).enumerate() {
            let mut offers = self.selected_offers(ask, prepared, site)?;
            let selected = offers.len();
            let count = if ask.count == Count::All { selected.max(1) } else { ask.count.at_least() as usize };
            let rank = (request.alternatives.len() > 1).then_some(rank);
            let need = Need { claim, spec, ask, count, rank, smallest: prepared.smallest };
            offers.retain(|offer| offer.is_available_to(need));
            offers.retain(|Offer { stock, listed }| {
                let Some(field) = &listed.device.unsupported else { return true };
                unsupported
                    .get_or_insert_with(|| format_smolstr!("device {}/{}: {field}", stock.id, listed.device.name));
                false
            });
            if offers.len() < count {
                if !matches!(failure, NoAllocation::TooFew { wanted, selected, .. } if selected >= wanted) {
                    let request = ask.name.clone();
                    failure = NoAllocation::TooFew { request, wanted: count, selected, free: offers.len() };
                }
                continue;
            }
            offers.sort_by_key(|offer| offer.rank());
            alternatives.push(Demand { need, offers });
        }
        if alternatives.is_empty() { Err(failure) } else { Ok(alternatives) }
    }

    fn selected_offers<'a>(
        &'a self,
        ask: &Ask,
        prepared: &PreparedAsk,
        site: &Site<S>,
    ) -> Result<SmallVec<[Offer<'a>; 8]>, NoAllocation> {
        let mut offers = SmallVec::new();
        for pool in self.pools_near(site) {
            let stock = &pool.stock;
            if stock.health == Health::Sound {
                let selected = self.select(&prepared.selection, pool);
                let in_reach = selected.positions.iter().filter(|&&position| pool.reaches[position].covers(site));
                let in_reach = in_reach.map(|&position| Offer { stock, listed: &stock.devices[position] });
                offers.extend(in_reach.filter(|offer| offer.has_capacity_for(ask)));
            } else if ask.count == Count::All && pool.reaches.iter().any(|reach| reach.covers(site)) {
                return Err(NoAllocation::IncompletePool(stock.id.clone()));
            }
        }
        Ok(offers)
    }
}
