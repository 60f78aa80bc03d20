//! What a claim asks for, and what it is given.

use crate::{DeviceId, Millis, Name, Taint};

/// The most devices that one claim may hold.
pub const MAX_DEVICES_PER_CLAIM: usize = 32;

/// `spec.devices` of a ResourceClaim, but for its configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ClaimSpec {
    pub requests: Vec<Request>,
    pub constraints: Vec<Constraint>,
}

impl ClaimSpec {
    pub fn asks(&self) -> impl Iterator<Item = &Ask> {
        self.requests.iter().flat_map(|request| &request.alternatives)
    }

    /// The one that a [`Grant`] names.
    pub fn ask(&self, name: &str) -> Option<&Ask> {
        self.asks().find(|ask| ask.name == name)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Request {
    /// `exactly`, or the entries of `firstAvailable`.
    pub alternatives: Vec<Ask>,
}

/// One way to meet a request.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ask {
    /// `request`, or `request/subrequest`.
    pub name: Name,
    pub class: Name,
    /// CEL expressions.
    pub selectors: Vec<Name>,
    pub count: Count,
    pub admin_access: bool,
    pub tolerations: Vec<Toleration>,
    /// `capacity.requests`.
    pub capacities: Vec<(Name, Millis)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Count {
    Exactly(u32),
    All,
}

impl Default for Count {
    fn default() -> Self {
        Self::Exactly(1)
    }
}

impl Count {
    pub fn at_least(self) -> u32 {
        match self {
            Self::Exactly(count) => count,
            Self::All => 1,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Toleration {
    /// Empty for every key.
    pub key: Name,
    /// `None` is the operator `Exists`.
    pub value: Option<Name>,
    /// Empty for every effect.
    pub effect: Name,
}

impl Toleration {
    pub(crate) fn tolerates(&self, taint: &Taint) -> bool {
        (self.key.is_empty() || self.key == taint.key)
            && (self.effect.is_empty() || self.effect == taint.effect)
            && self.value.as_ref().is_none_or(|value| *value == taint.value)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constraint {
    /// Empty for all.
    pub requests: Vec<Name>,
    /// `domain/name`.
    pub attribute: Name,
    /// `distinctAttribute`, not `matchAttribute`.
    pub is_distinct: bool,
}

impl Constraint {
    pub(crate) fn covers(&self, ask: &Ask) -> bool {
        let parent = ask.name.split('/').next();
        self.requests.is_empty() || self.requests.iter().any(|name| *name == ask.name || Some(name.as_str()) == parent)
    }
}

/// The devices of one claim.
pub type Allocation = Vec<Grant>;

/// One entry of `allocation.devices.results`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Grant {
    /// The name of its [`Ask`].
    pub request: Name,
    pub device: DeviceId,
    /// It does not take the device.
    pub admin_access: bool,
    /// For a share of a device, what it takes of each capacity, sorted by name. `None` takes the whole device.
    pub consumed: Option<Vec<(Name, Millis)>>,
}
