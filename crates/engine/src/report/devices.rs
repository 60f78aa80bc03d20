use std::fmt;
use std::sync::Arc;

pub use berth_devices::NoAllocation;
pub use berth_devices::cards::{Load as CardLoad, NoCards};

use super::Excess;
use crate::model::devices::{Allocated, DeviceId, Share};
use crate::model::{Key, Name};

/// Why a node has no devices for a pod. Its `Display` has the particulars.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NoDevices {
    Claims(NoAllocation),
    /// One of its claims is allocated, and not for this node.
    Elsewhere,
    /// One of its claims has been promised devices that other pods have yet to give up.
    Promised,
    /// Pods whose claims show no allocation leave too little of this resource.
    Counted(Name),
    /// No node will do, for a reason that [`NoFit::everywhere`](super::NoFit::everywhere) gives.
    Fault(Name),
    Cards(NoCards),
    /// What it would be granted here is too much for a queue.
    Limit(Excess),
}

impl NoDevices {
    /// Follows a count of nodes. For claims it is kube-scheduler's wording.
    pub fn summary(&self) -> &'static str {
        match self {
            Self::Claims(NoAllocation::GaveUp) | Self::Cards(NoCards::GaveUp) => "gave up trying to allocate devices",
            Self::Claims(_) | Self::Promised | Self::Counted(_) | Self::Fault(_) => "cannot allocate all claims",
            Self::Elsewhere => "resourceclaim not available on the node",
            Self::Cards(_) => "node(s) had too few cards with room for the share",
            Self::Limit(_) => "node(s) had only devices that would take the queue past its limit",
        }
    }

    /// No pod's end would lift it.
    pub fn is_permanent(&self) -> bool {
        match self {
            Self::Claims(NoAllocation::TooFew { wanted, selected, .. }) => selected < wanted,
            Self::Claims(NoAllocation::IncompletePool(_)) | Self::Fault(_) => true,
            Self::Limit(excess) => excess.wanted > excess.limit,
            _ => false,
        }
    }
}

impl fmt::Display for NoDevices {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Claims(cause) => cause.fmt(f),
            Self::Elsewhere => f.write_str("a claim is allocated, and its devices are out of this node's reach"),
            Self::Promised => f.write_str("a claim has been promised devices that other pods have yet to give up"),
            Self::Counted(resource) => write!(f, "the pods here leave too little of {resource}"),
            Self::Fault(fault) => f.write_str(fault),
            Self::Cards(NoCards::TooFew { wanted, with_room }) => {
                write!(f, "cards with room for the share: {with_room} of the {wanted} wanted")
            }
            Self::Cards(NoCards::Conflict) => f.write_str("the cards have room for each container, but not for all"),
            Self::Cards(NoCards::GaveUp) => f.write_str("the search for cards gave up"),
            Self::Limit(excess) => excess.fmt(f),
        }
    }
}

/// A claim that must be reserved for a pod before that is bound.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClaimStep {
    pub claim: Key,
    pub uid: Name,
    pub allocation: Arc<Allocated>,
    /// The cluster does not show this allocation yet.
    pub is_new: bool,
    /// It is for the pod's extended resources, and must be made first. Each grant's request is the name of a resource.
    pub is_extended: bool,
    /// For each grant of a new allocation.
    pub devices: Vec<GrantedDevice>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GrantedDevice {
    pub class: Name,
    pub binding_conditions: Vec<Name>,
    pub binding_failure_conditions: Vec<Name>,
}

/// What a node's vGPU agent must be told.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CardStep {
    pub shares: Vec<Share>,
    /// The containers for which the kubelet will not ask it.
    pub unseen_by_agent: Vec<usize>,
}

/// What a pod on a node has.
#[derive(Clone, Debug, Default)]
pub struct PodDevicesView<'a> {
    pub claims: Vec<(&'a Key, &'a Allocated)>,
    pub shares: &'a [Share],
}

/// A device within a node's reach.
#[derive(Clone, Debug)]
pub struct DeviceView {
    pub id: DeviceId,
    /// How many allocations hold it, or a part of it.
    pub grants: u32,
}
