//! One pool: its slices, the devices that they come to, and what is in use.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::selections::Selected;
use crate::{Device, Grant, Millis, Name, PoolId, Reach, Slice, Taint, TaintRule};

/// What the allocations hold of one device.
#[derive(Clone, Debug, Default)]
pub struct Use {
    pub grants: i32,
    /// Those that take it whole. There may be two while one is promised what the other has yet to give up.
    pub exclusive: i32,
    /// By the name of the capacity.
    consumed: Vec<(Name, Millis)>,
}

impl Use {
    fn add(&mut self, grant: &Grant, sign: i32) {
        self.grants += sign;
        self.exclusive += sign * i32::from(grant.consumed.is_none());
        for (name, amount) in grant.consumed.iter().flatten() {
            match self.consumed.iter_mut().find(|(each, _)| each == name) {
                Some((_, sum)) => *sum += amount * Millis::from(sign),
                None => self.consumed.push((name.clone(), amount * Millis::from(sign))),
            }
        }
    }
}

/// A device of the pool's newest generation.
#[derive(Clone)]
pub struct Listed {
    pub device: Device,
    /// Its own and those of rules, if they bar allocation.
    pub taints: Vec<Taint>,
    /// The position of each counter that it draws on, with the amount.
    pub draws: Vec<(usize, Millis)>,
    pub size: Millis,
    pub used: Use,
}

impl Listed {
    /// Of the capacity at this position.
    pub fn left(&self, driver: &str, position: usize) -> Millis {
        let capacity = &self.device.capacities[position];
        let consumed = self.used.consumed.iter().filter(|(name, _)| capacity.is_called(driver, name));
        capacity.value - consumed.map(|(_, amount)| amount).sum::<Millis>()
    }
}

#[derive(Clone)]
pub struct Counter {
    pub name: Name,
    pub left: Millis,
    /// How many devices in use draw on it.
    pub users: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Health {
    #[default]
    Sound,
    /// Its driver has yet to publish all of its slices.
    Incomplete,
    /// A device or a counter set occurs twice, or a counter is missing.
    Invalid,
}

/// The part of a pool that does not depend on the type of node selector.
#[derive(Clone, Default)]
pub struct Stock {
    pub id: PoolId,
    pub health: Health,
    /// By the name of the slice, and then as they are listed.
    pub devices: Vec<Listed>,
    pub counters: Vec<Counter>,
    /// The last few selections that were asked for.
    pub(super) selected: RefCell<RecentSelections>,
}

type RecentSelections = SmallVec<[(u64, Arc<Selected>); 2]>;

#[derive(Clone)]
pub struct Pool<S> {
    pub stock: Stock,
    /// For each device.
    pub reaches: Vec<Reach<S>>,
    pub slices: BTreeMap<Name, Slice<S>>,
    /// The uses of devices that are not listed, which may come back.
    unlisted: HashMap<Name, Use>,
}

impl<S: Clone> Pool<S> {
    pub fn new(id: PoolId) -> Self {
        let stock = Stock { id, ..Stock::default() };
        Self { stock, reaches: Vec::new(), slices: BTreeMap::new(), unlisted: HashMap::default() }
    }

    pub fn is_unused(&self) -> bool {
        self.slices.is_empty() && self.unlisted.is_empty()
    }

    pub fn position(&self, device: &str) -> Option<usize> {
        self.stock.devices.iter().position(|listed| listed.device.name == device)
    }

    /// Works the devices out afresh from the slices.
    pub fn rebuild(&mut self, rules: &BTreeMap<Name, TaintRule>) {
        let old = std::mem::take(&mut self.stock);
        let in_use = old.devices.into_iter().filter(|listed| listed.used.grants != 0);
        self.unlisted.extend(in_use.map(|listed| (listed.device.name, listed.used)));
        self.reaches.clear();
        let stock = &mut self.stock;
        stock.id = old.id;

        let newest = self.slices.values().map(|slice| slice.generation).max();
        let slices: Vec<&Slice<S>> = self.slices.values().filter(|slice| Some(slice.generation) == newest).collect();
        let mut is_valid = true;
        let mut counter_positions = HashMap::default();
        let mut slice_of_set = HashMap::default();
        for (number, slice) in slices.iter().enumerate() {
            for counter in &slice.counters {
                is_valid &= *slice_of_set.entry(&counter.set).or_insert(number) == number;
                is_valid &= counter_positions.insert((&counter.set, &counter.counter), stock.counters.len()).is_none();
                stock.counters.push(Counter { name: counter.counter.clone(), left: counter.amount, users: 0 });
            }
        }

        let rules: Vec<&TaintRule> = rules.values().filter(|rule| rule.covers_pool(&stock.id)).collect();
        let mut names = HashSet::default();
        for (device, reach) in slices.iter().flat_map(|slice| &slice.devices) {
            let ruled = rules.iter().filter(|rule| rule.device.as_ref().is_none_or(|name| *name == device.name));
            let taints = device.taints.iter().chain(ruled.map(|rule| &rule.taint));
            let draws = device.draws.iter().filter_map(|draw| {
                let position = counter_positions.get(&(&draw.set, &draw.counter))?;
                Some((*position, draw.amount))
            });
            let listed = Listed {
                device: device.clone(),
                taints: taints.filter(|taint| taint.bars_allocation()).cloned().collect(),
                draws: draws.collect(),
                size: device.size(),
                used: self.unlisted.remove(&device.name).unwrap_or_default(),
            };
            is_valid &= names.insert(&device.name) && listed.draws.len() == device.draws.len();
            if listed.used.grants > 0 {
                draw(&mut stock.counters, &listed.draws, 1);
            }
            stock.devices.push(listed);
            self.reaches.push(reach.clone());
        }
        if slices.iter().any(|slice| slice.slice_count != slices.len()) {
            stock.health = Health::Incomplete;
        } else if !is_valid {
            stock.health = Health::Invalid;
        }
    }

    pub fn count(&mut self, grant: &Grant, sign: i32) {
        let Some(position) = self.position(&grant.device.name) else {
            let used = self.unlisted.entry(grant.device.name.clone()).or_default();
            used.add(grant, sign);
            if used.grants == 0 {
                self.unlisted.remove(&grant.device.name);
            }
            return;
        };
        let listed = &mut self.stock.devices[position];
        let was_in_use = listed.used.grants > 0;
        listed.used.add(grant, sign);
        if was_in_use != (listed.used.grants > 0) {
            draw(&mut self.stock.counters, &listed.draws, sign);
        }
    }

    /// Whether the grants, this one among them, come to more than there is of its device or its counters.
    pub fn is_overdrawn(&self, grant: &Grant) -> bool {
        let Some(listed) = self.position(&grant.device.name).map(|position| &self.stock.devices[position]) else {
            return false;
        };
        (listed.used.exclusive > 0 && listed.used.grants > 1)
            || (0..listed.device.capacities.len()).any(|position| listed.left(&self.stock.id.driver, position) < 0)
            || listed.draws.iter().any(|&(counter, _)| self.stock.counters[counter].left < 0)
    }
}

fn draw(counters: &mut [Counter], draws: &[(usize, Millis)], sign: i32) {
    for &(position, amount) in draws {
        counters[position].left -= amount * Millis::from(sign);
        counters[position].users += sign;
    }
}
