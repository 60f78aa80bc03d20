//! Every device that is published, and what allocations hold of them.

pub(crate) mod pool;
pub(crate) mod selections;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use self::pool::{Health, Pool};
use self::selections::{Selected, Selection, Selections, Survey};
use crate::{Device, DeviceClass, DeviceId, Grant, Name, PoolId, Reach, Slice, TaintRule};

/// A node, as a [`Reach`] sees it.
pub struct Site<'a, S> {
    pub name: &'a Name,
    pub matches: &'a dyn Fn(&S) -> bool,
}

impl<S> Reach<S> {
    pub fn covers(&self, site: &Site<S>) -> bool {
        match self {
            Self::Node(name) => name == site.name,
            Self::Selected(selector) => (site.matches)(selector),
            Self::AllNodes => true,
        }
    }
}

/// The nodes on which a change can be seen.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Affected {
    Nodes(SmallVec<[Name; 1]>),
    AnyNode,
}

impl Affected {
    pub fn none() -> Self {
        Self::Nodes(SmallVec::new())
    }

    pub fn add(&mut self, other: &Self) {
        match (self, other) {
            (Self::Nodes(nodes), Self::Nodes(others)) => {
                for other in others {
                    if !nodes.contains(other) {
                        nodes.push(other.clone());
                    }
                }
            }
            (all, _) => *all = Self::AnyNode,
        }
    }
}

/// A device that a node can reach.
pub struct Listing<'a> {
    pub pool: &'a PoolId,
    pub device: &'a Device,
    /// How many allocations hold it, or a share of it.
    pub grants: u32,
}

/// `S` is the caller's type of node selector.
#[derive(Clone)]
pub struct Inventory<S> {
    pub(crate) classes: BTreeMap<Name, DeviceClass>,
    rules: BTreeMap<Name, TaintRule>,
    /// One that is unused waits in `vacant`.
    pools: Vec<PoolEntry<S>>,
    vacant: Vec<usize>,
    pool_numbers: HashMap<PoolId, usize>,
    pool_of_slice: HashMap<Name, usize>,
    /// The pools that only named nodes reach, by node.
    local_pools: HashMap<Name, SmallVec<[usize; 2]>>,
    wide_pools: Vec<usize>,
    /// How many pools have a device with a field that Berth lacks.
    unsupported_pools: usize,
    selections: RefCell<Selections>,
}

#[derive(Clone)]
struct PoolEntry<S> {
    pool: Pool<S>,
    /// Those that can see it.
    nodes: Affected,
}

impl<S> Default for Inventory<S> {
    fn default() -> Self {
        Self {
            classes: BTreeMap::new(),
            rules: BTreeMap::new(),
            pools: Vec::new(),
            vacant: Vec::new(),
            pool_numbers: HashMap::default(),
            pool_of_slice: HashMap::default(),
            local_pools: HashMap::default(),
            wide_pools: Vec::new(),
            unsupported_pools: 0,
            selections: RefCell::default(),
        }
    }
}

impl<S: Clone + PartialEq> Inventory<S> {
    pub fn put_class(&mut self, name: Name, class: Option<DeviceClass>) -> Affected {
        if self.classes.get(&name) == class.as_ref() {
            return Affected::none();
        }
        match class {
            Some(class) => self.classes.insert(name, class),
            None => self.classes.remove(&name),
        };
        Affected::AnyNode
    }

    pub fn put_slice(&mut self, name: Name, slice: Option<Slice<S>>) -> Affected {
        let old_number = self.pool_of_slice.get(&name).copied();
        if old_number.and_then(|number| self.pools[number].pool.slices.get(&name)) == slice.as_ref() {
            return Affected::none();
        }
        if let Some(number) = self.pool_of_slice.remove(&name) {
            self.pools[number].pool.slices.remove(&name);
        }
        let new_number = slice.map(|slice| {
            let number = self.find_or_add_pool(&slice.pool);
            self.pool_of_slice.insert(name.clone(), number);
            self.pools[number].pool.slices.insert(name, slice);
            number
        });
        self.rebuild(old_number.filter(|&old| Some(old) != new_number).into_iter().chain(new_number))
    }

    pub fn put_taint_rule(&mut self, name: Name, rule: Option<TaintRule>) -> Affected {
        if self.rules.get(&name) == rule.as_ref() {
            return Affected::none();
        }
        let old = self.rules.remove(&name);
        let is_covered = |pool: &PoolId| old.iter().chain(&rule).any(|rule| rule.covers_pool(pool));
        let covered = self.pool_numbers.iter().filter(|(pool, _)| is_covered(pool));
        let numbers: Vec<usize> = covered.map(|(_, &number)| number).collect();
        self.rules.extend(rule.map(|rule| (name, rule)));
        self.rebuild(numbers)
    }

    /// Takes an allocation's devices with a `sign` of 1, and gives them back with -1. They need not be published.
    pub fn count(&mut self, allocation: &[Grant], sign: i32) -> Affected {
        let mut affected = Affected::none();
        for grant in allocation.iter().filter(|grant| !grant.admin_access) {
            let number = self.find_or_add_pool(&grant.device.pool);
            let PoolEntry { pool, nodes } = &mut self.pools[number];
            pool.count(grant, sign);
            affected.add(nodes);
            self.drop_if_unused(number);
        }
        affected
    }

    /// Whether an allocation that has been counted shares anything with another that there is not enough of.
    pub fn is_overdrawn(&self, allocation: &[Grant]) -> bool {
        let mut taking = allocation.iter().filter(|grant| !grant.admin_access);
        taking.any(|grant| self.pool(&grant.device.pool).is_some_and(|pool| pool.is_overdrawn(grant)))
    }

    pub fn find(&self, id: &DeviceId) -> Option<(&Device, &Reach<S>)> {
        let pool = self.pool(&id.pool)?;
        let position = pool.position(&id.name)?;
        Some((&pool.stock.devices[position].device, &pool.reaches[position]))
    }

    pub fn has_anything_unsupported(&self) -> bool {
        self.unsupported_pools > 0 || self.selections.borrow().has_unsupported
    }

    /// Whether several nodes may vie for one device.
    pub fn has_devices_for_many_nodes(&self) -> bool {
        !self.wide_pools.is_empty()
    }

    /// The devices that could be allocated on a node, by driver and pool. With a class, only those that it selects.
    pub fn listings<'a>(&'a self, site: &Site<S>, class: Option<&str>) -> Vec<Listing<'a>> {
        let selectors = class.map_or(Some(Vec::new()), |class| Some(self.classes.get(class)?.selectors.clone()));
        let Some(selection) = selectors.map(|selectors| self.intern(selectors)) else { return Vec::new() };
        let mut listings = Vec::new();
        for pool in self.pools_near(site).filter(|pool| pool.stock.health == Health::Sound) {
            for &position in &self.select(&selection, pool).positions {
                let listed = &pool.stock.devices[position];
                if pool.reaches[position].covers(site) {
                    let grants = listed.used.grants.unsigned_abs();
                    listings.push(Listing { pool: &pool.stock.id, device: &listed.device, grants });
                }
            }
        }
        listings
    }

    /// The pools that may have a device for a node: its own first, and each kind by driver and name.
    pub(crate) fn pools_near<'a>(&'a self, site: &Site<S>) -> impl Iterator<Item = &'a Pool<S>> + use<'a, S> {
        let local = self.local_pools.get(site.name).into_iter().flatten();
        local.chain(&self.wide_pools).map(|&number| &self.pools[number].pool)
    }

    pub(crate) fn pool_numbered(&self, number: usize) -> &Pool<S> {
        &self.pools[number].pool
    }

    pub(crate) fn intern(&self, selectors: Vec<Name>) -> Selection {
        self.selections.borrow_mut().intern(selectors)
    }

    pub(crate) fn select(&self, selection: &Selection, pool: &Pool<S>) -> Arc<Selected> {
        self.selections.borrow_mut().select(selection, &pool.stock)
    }

    pub(crate) fn survey(&self, selection: &Selection) -> Arc<Survey> {
        if let Some(survey) = self.selections.borrow().surveys.get(&selection.serial) {
            return survey.clone();
        }
        let mut survey = Survey::default();
        for (number, PoolEntry { pool, .. }) in self.pools.iter().enumerate() {
            if pool.stock.health != Health::Sound {
                continue;
            }
            let selected = self.select(selection, pool);
            let devices = selected.positions.iter().map(|&position| &pool.stock.devices[position]);
            for size in devices.filter(|it| !it.device.is_shareable && it.size > 0).map(|listed| listed.size) {
                let (least, greatest) = survey.sizes.unwrap_or((size, size));
                survey.sizes = Some((least.min(size), greatest.max(size)));
            }
            if !selected.faults.is_empty() {
                survey.pools_with_faults.push(number);
            }
        }
        survey.pools_with_faults.sort_by_key(|&number| &self.pools[number].pool.stock.id);
        let survey = Arc::new(survey);
        self.selections.borrow_mut().surveys.insert(selection.serial, survey.clone());
        survey
    }

    #[cfg(test)]
    pub(crate) fn evaluations(&self) -> u64 {
        self.selections.borrow().evaluations()
    }

    fn pool(&self, id: &PoolId) -> Option<&Pool<S>> {
        self.pool_numbers.get(id).map(|&number| &self.pools[number].pool)
    }

    fn find_or_add_pool(&mut self, id: &PoolId) -> usize {
        if let Some(&number) = self.pool_numbers.get(id) {
            return number;
        }
        let new = PoolEntry { pool: Pool::new(id.clone()), nodes: Affected::none() };
        let number = self.vacant.pop().unwrap_or(self.pools.len());
        match self.pools.get_mut(number) {
            Some(place) => *place = new,
            None => self.pools.push(new),
        }
        self.pool_numbers.insert(id.clone(), number);
        number
    }

    fn drop_if_unused(&mut self, number: usize) {
        let pool = &self.pools[number].pool;
        if pool.is_unused() {
            self.pool_numbers.remove(&pool.stock.id);
            self.vacant.push(number);
        }
    }

    fn rebuild(&mut self, numbers: impl IntoIterator<Item = usize>) -> Affected {
        let mut affected = Affected::none();
        for number in numbers {
            self.unfile(number);
            let PoolEntry { pool, nodes } = &mut self.pools[number];
            affected.add(nodes);
            let is_unsupported = |pool: &Pool<S>| pool.stock.devices.iter().any(|it| it.device.unsupported.is_some());
            self.unsupported_pools -= usize::from(is_unsupported(pool));
            pool.rebuild(&self.rules);
            self.unsupported_pools += usize::from(is_unsupported(pool));
            *nodes = Affected::none();
            for reach in &pool.reaches {
                match reach {
                    Reach::Node(name) => nodes.add(&Affected::Nodes([name.clone()].into())),
                    Reach::Selected(_) | Reach::AllNodes => *nodes = Affected::AnyNode,
                }
            }
            affected.add(nodes);
            self.file(number);
            self.drop_if_unused(number);
        }
        self.selections.get_mut().surveys.clear();
        affected
    }

    fn file(&mut self, number: usize) {
        let PoolEntry { pool, nodes } = &self.pools[number];
        let place = |list: &[usize]| list.partition_point(|&other| self.pools[other].pool.stock.id < pool.stock.id);
        match nodes {
            Affected::AnyNode => self.wide_pools.insert(place(&self.wide_pools), number),
            Affected::Nodes(names) => {
                for name in names {
                    let list = self.local_pools.entry(name.clone()).or_default();
                    list.insert(place(list), number);
                }
            }
        }
    }

    fn unfile(&mut self, number: usize) {
        match &self.pools[number].nodes {
            Affected::AnyNode => self.wide_pools.retain(|&other| other != number),
            Affected::Nodes(names) => {
                for name in names {
                    let mut others = self.local_pools.remove(name).unwrap_or_default();
                    others.retain(|other| *other != number);
                    if !others.is_empty() {
                        self.local_pools.insert(name.clone(), others);
                    }
                }
            }
        }
    }
}
