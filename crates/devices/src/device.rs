//! What drivers and administrators publish.

use std::fmt;

use smol_str::format_smolstr;

use crate::{Millis, Name};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PoolId {
    pub driver: Name,
    pub name: Name,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DeviceId {
    pub pool: PoolId,
    pub name: Name,
}

impl fmt::Display for PoolId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.driver, self.name)
    }
}

impl fmt::Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.pool, self.name)
    }
}

/// The nodes that can use a device. `S` is the caller's type of node selector.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reach<S> {
    Node(Name),
    Selected(S),
    AllNodes,
}

/// A ResourceSlice.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slice<S> {
    pub pool: PoolId,
    pub generation: i64,
    /// How many slices the pool has in this generation.
    pub slice_count: usize,
    /// With `perDeviceNodeSelection` each device has a reach of its own, and otherwise all have the slice's.
    pub devices: Vec<(Device, Reach<S>)>,
    /// `sharedCounters`.
    pub counters: Vec<CounterAmount>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Device {
    pub name: Name,
    /// By `domain/name`.
    pub attributes: Vec<(Name, Attribute)>,
    pub capacities: Vec<Capacity>,
    /// `allowMultipleAllocations`.
    pub is_shareable: bool,
    /// `consumesCounters`.
    pub draws: Vec<CounterAmount>,
    pub taints: Vec<Taint>,
    pub binds_to_node: bool,
    pub binding_conditions: Vec<Name>,
    pub binding_failure_conditions: Vec<Name>,
    /// A field of it or its slice that Berth lacks. Such a device is never allocated.
    pub unsupported: Option<Name>,
}

impl Device {
    pub fn attribute(&self, qualified_name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|(name, _)| name == qualified_name).map(|(_, value)| value)
    }

    pub fn capacity(&self, qualified_name: &str) -> Option<&Capacity> {
        self.capacities.iter().find(|capacity| capacity.qualified_name == qualified_name)
    }

    /// How many allocations can hold it at once, up to a cap.
    pub fn most_grants(&self) -> i64 {
        const MAX_SHARES: Millis = 1024;
        let of_capacity = |capacity: &Capacity| capacity.value.checked_div(capacity.taken_by(Some(0))?);
        let most = self.capacities.iter().filter_map(of_capacity).min().unwrap_or(MAX_SHARES);
        if self.is_shareable { most.min(MAX_SHARES) as i64 } else { 1 }
    }

    /// What tells a large device from a small one: its memory, or else its first capacity.
    pub(crate) fn size(&self) -> Millis {
        let memory = self.capacities.iter().find(|capacity| capacity.qualified_name.ends_with("/memory"));
        memory.or(self.capacities.first()).map_or(0, |capacity| capacity.value)
    }
}

/// A name with no domain belongs to the driver's.
pub fn qualify(driver: &str, name: &str) -> Name {
    if name.contains('/') { name.into() } else { format_smolstr!("{driver}/{name}") }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    Int(i64),
    Bool(bool),
    String(Name),
    Version(Name),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Capacity {
    /// As it was published.
    pub name: Name,
    pub qualified_name: Name,
    pub value: Millis,
    /// What a use takes that names no amount. Without this it takes everything.
    pub default: Option<Millis>,
    pub rounding: Rounding,
}

/// The amounts that one use of a shareable device may take.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Rounding {
    #[default]
    None,
    /// `validValues`.
    Values(Vec<Millis>),
    /// `validRange`.
    Range { min: Millis, step: Option<Millis>, max: Option<Millis> },
}

impl Capacity {
    /// Whether this is the capacity that a claim calls so.
    pub fn is_called(&self, driver: &str, name: &str) -> bool {
        let in_own_domain = || self.qualified_name.strip_prefix(driver)?.strip_prefix('/');
        self.qualified_name == name || in_own_domain() == Some(name)
    }

    /// What a use takes that asks for so much. `None` if even an idle device could not give it.
    pub(crate) fn taken_by(&self, asked: Option<Millis>) -> Option<Millis> {
        let asked = asked.or(self.default).unwrap_or(self.value);
        let taken = match self.rounding {
            Rounding::None => asked,
            Rounding::Values(ref values) => values.iter().copied().filter(|&value| value >= asked).min()?,
            Rounding::Range { min, step, max } => {
                let step = step.filter(|&step| step > 0).unwrap_or(1);
                let rounded = min + ((asked - min).max(0) + step - 1) / step * step;
                Some(rounded).filter(|&rounded| max.is_none_or(|max| rounded <= max))?
            }
        };
        (taken <= self.value).then_some(taken)
    }
}

/// An amount of one counter of a set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CounterAmount {
    pub set: Name,
    pub counter: Name,
    pub amount: Millis,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Taint {
    pub key: Name,
    pub value: Name,
    pub effect: Name,
}

impl Taint {
    /// Other effects, such as `None`, only inform.
    pub(crate) fn bars_allocation(&self) -> bool {
        self.effect == "NoSchedule" || self.effect == "NoExecute"
    }
}

/// A DeviceTaintRule that has a selector. It taints the devices that match each part that is set.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TaintRule {
    pub driver: Option<Name>,
    pub pool: Option<Name>,
    pub device: Option<Name>,
    pub taint: Taint,
}

impl TaintRule {
    pub(crate) fn covers_pool(&self, pool: &PoolId) -> bool {
        self.driver.as_ref().is_none_or(|driver| *driver == pool.driver)
            && self.pool.as_ref().is_none_or(|name| *name == pool.name)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceClass {
    /// CEL expressions.
    pub selectors: Vec<Name>,
}
