use super::{CardStep, ClaimStep, Reason};
use crate::model::{Key, Name};

/// What a cycle has decided. The engine takes all of it as done until a change says otherwise.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decisions {
    pub plans: Vec<Plan>,
    pub waiting: Vec<NewReason>,
}

/// Writes that stand or fall together. A plan either binds, or makes room for a later bind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    /// One pod, or a gang's minimum.
    pub binds: Vec<Binding>,
    /// They must be written before any of the evictions that serve them.
    pub nominations: Vec<Nomination>,
    pub evictions: Vec<Eviction>,
}

/// Sets a pod's `nominatedNodeName`, or clears it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Nomination {
    pub pod: Key,
    pub uid: Name,
    pub node: Option<Name>,
}

/// A pod waits for the first time, or for another reason than before. `Engine::why` has the details.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewReason {
    pub pod: Key,
    pub reason: Reason,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Binding {
    pub pod: Key,
    pub uid: Name,
    pub node: Name,
    /// What must be done, and seen to finish, before any pod of its plan is bound.
    pub volumes: Vec<VolumeStep>,
    pub claims: Vec<ClaimStep>,
    pub cards: Option<Box<CardStep>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VolumeStep {
    pub claim: Key,
    /// The volume to give the claim, or `None` to have one provisioned.
    pub volume: Option<Name>,
    /// The node to provision for. Of pods that share the claim, that is the first one's.
    pub node: Name,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Eviction {
    pub pod: Key,
    pub uid: Name,
    pub node: Name,
    pub reason: EvictionReason,
    /// The pod that gets the room.
    pub for_pod: Option<Key>,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum EvictionReason {
    Priority,
    Reclaim,
    RequiredNode,
    Quota,
    GangTimeout,
    /// A placeholder makes way for the pod that it stood for. No work is lost, so reports do not count it as an eviction.
    TakenOver,
}

impl EvictionReason {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Priority => "Priority",
            Self::Reclaim => "Reclaim",
            Self::RequiredNode => "RequiredNode",
            Self::Quota => "Quota",
            Self::GangTimeout => "GangTimeout",
            Self::TakenOver => "TakenOver",
        }
    }
}

/// Where a cluster settles.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// Each pod with its node, in the order decided.
    pub placements: Vec<(Key, Name)>,
    pub evictions: Vec<Eviction>,
    /// By name.
    pub pending: Vec<(Key, super::Wait)>,
}

/// Work done since the engine was made. Unlike time, these are the same on every run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stats {
    /// Cycles that found something to look at.
    pub cycles: u64,
    pub turns: u64,
    /// Summed over the pods tried: the distinct nodes whose room or score was worked out or bounded.
    pub nodes_evaluated: u64,
    /// Nodes that were filtered and scored in full.
    pub nodes_scored: u64,
    /// Searches for victims.
    pub victim_searches: u64,
    /// Sets of victims that those tried.
    pub victim_trials: u64,
}
