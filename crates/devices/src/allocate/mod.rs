//! Devices for all of a pod's claims together, on one node.
//!
//! | File | Answers |
//! |---|---|
//! | `offers` | Which devices could serve each ask, were it alone? |
//! | `search` | Which alternatives, and which values of the attributes that must match? |
//! | `matching` | Are there enough different devices for all? Where devices are only ever whole, that is the answer. |
//! | `backtrack` | Which devices keep every counter, capacity and distinct attribute within bounds? |

mod backtrack;
mod matching;
mod offers;
mod search;

use std::fmt;
use std::sync::Arc;

use smallvec::SmallVec;
use smol_str::format_smolstr;

use self::offers::{Need, Offer};
use crate::inventory::selections::{DeviceFault, Selection};
use crate::{Allocation, Ask, ClaimSpec, Grant, Inventory, Name, PoolId, Reach, Selector, SelectorFault, Site};

/// The most entries that `firstAvailable` may have.
const MAX_ALTERNATIVES: usize = 8;

/// Whether the caller can pay for some alternatives, each with its number of devices. More never cost less.
pub type Afford<'a> = &'a dyn Fn(&mut dyn Iterator<Item = (&Ask, usize)>) -> bool;

/// Why no node will do for a claim.
#[derive(Debug, PartialEq, Eq)]
pub enum ClaimFault {
    Invalid(Name),
    /// A selector calls a function that Berth lacks.
    Unsupported(Name),
}

/// Why a node has no devices for some claims.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoAllocation {
    /// For the request of this name, there are only so many devices that are free and would do.
    TooFew { request: Name, wanted: usize, selected: usize, free: usize },
    /// Each request could be met, but not all of them together and within their constraints.
    Conflict,
    /// The search ran out of work, so there may be a way after all.
    GaveUp,
    /// A request is for all devices, and this pool may have more than it shows.
    IncompletePool(PoolId),
    /// A device that might do has this field, which Berth lacks.
    Unsupported(Name),
}

impl fmt::Display for NoAllocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TooFew { request, selected: 0, .. } => write!(f, "request {request} matches no device here"),
            Self::TooFew { request, wanted, selected, free } => {
                write!(f, "request {request} wants {wanted}; of {selected} matching here, {free} can be had")
            }
            Self::Conflict => f.write_str("the requests cannot all be met together, within their constraints"),
            Self::GaveUp => f.write_str("the search for devices gave up"),
            Self::IncompletePool(pool) => write!(f, "a request is for all devices, and pool {pool} is incomplete"),
            Self::Unsupported(field) => f.write_str(field),
        }
    }
}

/// A claim with its classes looked up. It holds until a class or a slice changes.
#[derive(Clone)]
pub struct PreparedClaim {
    spec: Arc<ClaimSpec>,
    /// For each of [`ClaimSpec::asks`].
    asks: Vec<PreparedAsk>,
}

#[derive(Clone)]
struct PreparedAsk {
    selection: Selection,
    /// The smallest device in the cluster that it selects, if they differ in size.
    smallest: Option<f64>,
}

impl PreparedClaim {
    pub fn spec(&self) -> &ClaimSpec {
        &self.spec
    }

    /// Whether [`Choice::preference`] can differ between two nodes.
    pub fn has_alternatives(&self) -> bool {
        self.asks.len() > self.spec.requests.len()
    }

    /// Whether [`Choice::size_fit`] can.
    pub fn has_choice_of_size(&self) -> bool {
        self.asks.iter().any(|ask| ask.smallest.is_some())
    }
}

/// A way to meet some claims.
pub struct Choice<'a> {
    claims: usize,
    /// For each request.
    picks: Vec<Pick<'a>>,
}

struct Pick<'a> {
    need: Need<'a>,
    offers: SmallVec<[Offer<'a>; 2]>,
}

impl Choice<'_> {
    /// For each claim.
    pub fn allocations(&self) -> Vec<Allocation> {
        let mut allocations = vec![Allocation::new(); self.claims];
        for Pick { need, offers } in &self.picks {
            allocations[need.claim].extend(offers.iter().map(|offer| offer.grant(need.ask)));
        }
        allocations
    }

    /// The alternative that each request got, with its number of devices.
    pub fn asks(&self) -> impl Iterator<Item = (&Ask, usize)> {
        self.picks.iter().map(|pick| (pick.need.ask, pick.need.count))
    }

    /// 1 if each request that has alternatives got its first. Each later one takes off an eighth, as in kube-scheduler.
    pub fn preference(&self) -> f64 {
        let ranks = self.picks.iter().filter_map(|pick| pick.need.rank);
        mean(ranks.map(|rank| MAX_ALTERNATIVES.saturating_sub(rank) as f64 / MAX_ALTERNATIVES as f64))
    }

    /// 1 if each device is as small as any in the cluster that would do, and a half if each is twice that size.
    pub fn size_fit(&self) -> f64 {
        let sized = self.picks.iter().filter_map(|pick| Some((pick.need.smallest?, &pick.offers)));
        mean(sized.flat_map(|(smallest, offers)| {
            offers.iter().map(move |offer| smallest / (offer.listed.size as f64).max(smallest))
        }))
    }
}

/// 1 for none.
fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    if count == 0.0 { 1.0 } else { sum / count }
}

impl<S: Clone + PartialEq> Inventory<S> {
    /// The error is why no node will do: a class is missing, or a selector fails on a device that `is_in_play`.
    pub fn prepare(
        &self,
        name: &str,
        spec: &Arc<ClaimSpec>,
        is_in_play: impl Fn(&Reach<S>) -> bool,
    ) -> Result<PreparedClaim, ClaimFault> {
        let prepare = |ask: &Ask| {
            let Some(class) = self.classes.get(&ask.class) else {
                let message = format_smolstr!("request {}: device class {} does not exist", ask.name, ask.class);
                return Err(ClaimFault::Invalid(message));
            };
            let selection = self.intern([&class.selectors[..], &ask.selectors].concat());
            let survey = self.survey(&selection);
            for pool in survey.pools_with_faults.iter().map(|&number| self.pool_numbered(number)) {
                let selected = self.select(&selection, pool);
                let in_play = selected.faults.iter().find(|it| is_in_play(&pool.reaches[it.device]));
                let Some(DeviceFault { device, selector, fault }) = in_play else { continue };
                let subject = match selector.checked_sub(class.selectors.len()) {
                    Some(own) => format!("claim {name}: selector #{own}"),
                    None => format!("class {}: selector #{selector}", ask.class),
                };
                let device = format!("{}/{}", pool.stock.id, pool.stock.devices[*device].device.name);
                let text = Selector::quote(&selection.selectors[*selector]);
                return Err(match fault {
                    SelectorFault::Unsupported(_) => {
                        ClaimFault::Unsupported(format_smolstr!("{subject}: {fault}, in {text}"))
                    }
                    _ => ClaimFault::Invalid(format_smolstr!("{subject}: {fault}, on device {device}, in {text}")),
                });
            }
            let smallest = survey.sizes.filter(|(least, greatest)| least < greatest).map(|(least, _)| least as f64);
            Ok(PreparedAsk { selection, smallest })
        };
        Ok(PreparedClaim { spec: spec.clone(), asks: spec.asks().map(prepare).collect::<Result<_, _>>()? })
    }

    /// Takes nothing: [`Self::count`] does that.
    ///
    /// Each request gets its earliest alternative with which the rest can still be met, and the smallest devices.
    pub fn allocate<'a>(
        &'a self,
        claims: &[&'a PreparedClaim],
        site: &Site<S>,
        afford: Option<Afford>,
    ) -> Result<Choice<'a>, NoAllocation> {
        let mut requests = Vec::new();
        let mut unsupported = None;
        let outcome = claims.iter().enumerate().try_for_each(|(number, claim)| {
            let mut prepared = claim.asks.as_slice();
            for request in &claim.spec.requests {
                let (own, later) = prepared.split_at(request.alternatives.len());
                prepared = later;
                requests.push(self.alternatives(number, &claim.spec, request, own, site, &mut unsupported)?);
            }
            Ok(())
        });
        match (outcome.and_then(|()| search::solve(&requests, afford)), unsupported) {
            (Ok(picks), _) => Ok(Choice { claims: claims.len(), picks }),
            (Err(_), Some(field)) => Err(NoAllocation::Unsupported(field)),
            (Err(failure), None) => Err(failure),
        }
    }

    /// Whether giving this grant back could be of any use to these claims.
    pub fn stands_in_the_way(&self, grant: &Grant, claims: &[&PreparedClaim], site: &Site<S>) -> bool {
        let Some(pool) = self.pools_near(site).find(|pool| pool.stock.id == grant.device.pool) else { return false };
        let Some(position) = pool.position(&grant.device.name).filter(|_| !grant.admin_access) else { return false };
        let draws = &pool.stock.devices[position].draws;
        let shares_a_counter = |other: usize| {
            pool.stock.devices[other].draws.iter().any(|(counter, _)| draws.iter().any(|(own, _)| own == counter))
        };
        claims.iter().flat_map(|claim| &claim.asks).any(|ask| {
            let selected = self.select(&ask.selection, pool);
            let mut in_reach = selected.positions.iter().filter(|&&other| pool.reaches[other].covers(site));
            in_reach.any(|&other| other == position || shares_a_counter(other))
        })
    }
}
