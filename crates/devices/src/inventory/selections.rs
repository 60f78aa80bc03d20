//! Which devices a class and a request's own selectors pick. It is worked out once for each pool.

use std::sync::Arc;

use foldhash::HashMap;

use super::pool::Stock;
use crate::{Device, Millis, Name, Selector, SelectorFault};

/// With more than this many, all are forgotten and worked out again as they are needed.
const MAX_SELECTIONS: usize = 1024;
const MAX_SELECTIONS_PER_POOL: usize = 32;

/// A class's selectors, and then a request's.
#[derive(Clone)]
pub struct Selection {
    /// No other selection ever has it.
    pub serial: u64,
    pub selectors: Arc<[Name]>,
}

/// What a selection makes of one pool.
#[derive(Default)]
pub struct Selected {
    pub positions: Vec<usize>,
    pub faults: Vec<DeviceFault>,
}

/// A selector that failed on a device. Both are given by their positions.
pub struct DeviceFault {
    pub device: usize,
    pub selector: usize,
    pub fault: SelectorFault,
}

/// What a selection makes of the whole cluster.
#[derive(Default)]
pub struct Survey {
    /// The least and the greatest size among the devices that can only be had whole.
    pub sizes: Option<(Millis, Millis)>,
    pub pools_with_faults: Vec<usize>,
}

#[derive(Default)]
pub struct Selections {
    compiled: HashMap<Name, Result<Selector, SelectorFault>>,
    known: HashMap<Vec<Name>, Selection>,
    serial: u64,
    /// Some selector has called a function that Berth lacks.
    pub has_unsupported: bool,
    /// By serial, for the slices as they are.
    pub surveys: HashMap<u64, Arc<Survey>>,
}

/// A copy works them out again.
impl Clone for Selections {
    fn clone(&self) -> Self {
        Self { serial: self.serial, has_unsupported: self.has_unsupported, ..Self::default() }
    }
}

impl Selections {
    pub fn intern(&mut self, selectors: Vec<Name>) -> Selection {
        if let Some(selection) = self.known.get(&selectors) {
            return selection.clone();
        }
        if self.known.len() >= MAX_SELECTIONS {
            *self = self.clone();
        }
        self.serial += 1;
        let selection = Selection { serial: self.serial, selectors: selectors.as_slice().into() };
        self.known.insert(selectors, selection.clone());
        selection
    }

    pub fn select(&mut self, selection: &Selection, stock: &Stock) -> Arc<Selected> {
        let mut recent = stock.selected.borrow_mut();
        if let Some((_, selected)) = recent.iter().find(|(serial, _)| *serial == selection.serial) {
            return selected.clone();
        }
        let mut selected = Selected::default();
        for (position, listed) in stock.devices.iter().enumerate() {
            match self.matches(selection, &stock.id.driver, &listed.device) {
                Ok(true) => selected.positions.push(position),
                Ok(false) => {}
                Err((selector, fault)) => selected.faults.push(DeviceFault { device: position, selector, fault }),
            }
        }
        if recent.len() == MAX_SELECTIONS_PER_POOL {
            recent.remove(0);
        }
        let selected = Arc::new(selected);
        recent.push((selection.serial, selected.clone()));
        selected
    }

    fn matches(
        &mut self,
        selection: &Selection,
        driver: &Name,
        device: &Device,
    ) -> Result<bool, (usize, SelectorFault)> {
        for (position, text) in selection.selectors.iter().enumerate() {
            let verdict = match self.compiled.entry(text.clone()).or_insert_with(|| Selector::compile(text)) {
                Ok(selector) => selector.matches(driver, device),
                Err(fault) => Err(fault.clone()),
            };
            self.has_unsupported |= matches!(verdict, Err(SelectorFault::Unsupported(_)));
            if !verdict.map_err(|fault| (position, fault))? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    #[cfg(test)]
    pub fn evaluations(&self) -> u64 {
        self.compiled.values().flatten().map(|selector| selector.evaluations).sum()
    }
}
