//! Devices that are claimed whole or in part, and cards that are shared.

use std::sync::Arc;

pub use berth_devices::cards::{ALL_CORES, Card, CardRequest, Memory, Share, ShareRequest};
pub use berth_devices::{
    Ask, Attribute, Capacity, ClaimSpec, Constraint, Count, CounterAmount, Device, DeviceId, Grant,
    MAX_DEVICES_PER_CLAIM, PoolId, Reach, Request, Rounding, Slice, Taint, TaintRule, Toleration, qualify,
};

use super::{Key, Name, NodeSelector, Reference, Shared, Time};

/// With a class's name after it, the resource by which nodes and queues count that class's devices.
pub const CLASS_RESOURCE_PREFIX: &str = "deviceclass/";

pub type ResourceSlice = Slice<NodeSelector>;

/// `None` removes the object.
#[derive(Clone, Debug)]
pub enum DeviceChange {
    Class(Name, Option<DeviceClass>),
    Slice(Name, Option<ResourceSlice>),
    TaintRule(Name, Option<TaintRule>),
    Claim(Key, Option<ResourceClaim>),
    /// A write that would give a claim these devices has begun (1), or the cluster shows what came of it (-1).
    InFlight(Key, Arc<Allocated>, i32),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeviceClass {
    /// CEL expressions.
    pub selectors: Vec<Name>,
    pub extended_resource: Option<Name>,
    pub created: Time,
    /// A part of it that Berth cannot read.
    pub unsupported: Option<Name>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ResourceClaim {
    pub uid: Name,
    /// The pod that controls it.
    pub owner: Option<Reference>,
    pub spec: Arc<ClaimSpec>,
    pub allocation: Option<Arc<Allocated>>,
    /// A consumer that is no pod has no namespace.
    pub reserved_for: Vec<Reference>,
    pub is_being_deleted: bool,
    /// A part of it that Berth cannot read.
    pub unsupported: Option<Name>,
}

/// The devices of one claim.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Allocated {
    /// By device.
    pub grants: Vec<Grant>,
    /// Where they can be used. `None` for any node.
    pub nodes: Option<NodeSelector>,
}

impl Allocated {
    pub fn new(mut grants: Vec<Grant>, nodes: Option<NodeSelector>) -> Self {
        grants.sort_by(|a, b| holding(a).cmp(&holding(b)));
        Self { grants, nodes }
    }

    /// Whatever the requests are called.
    pub fn has_the_devices_of(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.grants.iter().map(holding).eq(other.grants.iter().map(holding))
    }
}

fn holding(grant: &Grant) -> impl Ord {
    (&grant.device, grant.admin_access, &grant.consumed)
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PodDevices {
    pub claims: Vec<PodClaim>,
    /// The claim that a scheduler has made for its extended resources.
    pub extended_claim: Option<Key>,
    pub cards: Option<Shared<CardDemand>>,
    /// What the annotations of a bound pod say that it has.
    pub shares: Vec<Share>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum PodClaim {
    Named(Key),
    /// Made from a template, and it must have been for this very pod.
    Generated(Key),
    /// Yet to be made.
    Awaited {
        entry: Name,
        template: Name,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CardDemand {
    pub request: CardRequest,
    /// Its group, if it must not share a card with another pod of that.
    pub apart_in: Option<Key>,
    /// The containers that name no number of cards. They take a share, but the kubelet does not ask the agent for it.
    pub unseen_by_agent: Vec<usize>,
}

/// Volcano's `deviceshare`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CardSharing {
    /// `None` takes the last card that fits.
    pub order: Option<CardOrder>,
    /// The resource in which queues pay for a card's memory.
    pub memory_resource: Name,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CardOrder {
    Binpack,
    Spread,
}
