use std::fmt;

use super::{Eviction, NoFit, Refusal, Wait};
use crate::model::{GroupKey, Name};

/// What would become of one pod if its turn came now. A bound pod is explained as if it waited again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Explanation {
    /// Every node, by name.
    pub nodes: Vec<NodeVerdict>,
    /// The best feasible node. The pod goes there unless `wait` says otherwise.
    pub best: Option<Name>,
    /// The lowest domain of `best`, if the pod's topology chose that before any score counted.
    pub domain: Option<Name>,
    /// Set exactly when `best` is not.
    pub no_fit: Option<NoFit>,
    /// Why it would not be bound now.
    pub wait: Option<Wait>,
    /// No pod's end would help: no empty node holds it, or its gang alone is over a limit.
    pub never_fits: bool,
    /// What it would evict, and the node that it would then get.
    pub preemption: Option<(Name, Vec<Eviction>)>,
    /// For a pod that lacks room and cannot take it: what is in the way, and of how many pods on its nodes.
    pub protections: Vec<(Protection, usize)>,
    /// The waiting groups that its queue serves before its own, in that order.
    pub ahead: Vec<GroupKey>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeVerdict {
    pub name: Name,
    /// Every filter that fails, in order. The node is feasible if there is none.
    pub refusals: Vec<Refusal>,
    /// A feasible node's weighted score by plugin, without those that are 0.
    pub scores: Vec<(&'static str, f64)>,
    pub total: f64,
}

/// What keeps a running pod from being evicted for a waiting one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Protection {
    EvictionOff,
    NotAdmitted,
    OwnLimit,
    PreemptorNeverPreempts,
    PreemptorTooYoung,
    PreemptorOverShare,
    Foreign,
    Critical,
    NotPreemptable,
    GroupMissing,
    DaemonSet,
    NotRunning,
    SameQueue,
    OtherQueue,
    Priority,
    MinimumRuntime,
    NotReclaimable,
    Fence,
    WithinShare,
    Guarantee,
    Gang,
    Budget,
    /// It could go, but that would not be enough.
    NotEnough,
    /// It could go, with the others that could, but the search found no set of them that works.
    NoSetFound,
}

impl fmt::Display for Protection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::EvictionOff => "the configuration turns on no eviction for this pod",
            Self::PreemptorNeverPreempts => "this pod, or the class of its group, has preemptionPolicy: Never",
            Self::PreemptorTooYoung => "this pod has not waited out its queue's preemption delay",
            Self::PreemptorOverShare => "this pod would take its queue past its share or guarantee",
            Self::Foreign => "they belong to another scheduler",
            Self::Critical => "they are system-critical",
            Self::NotPreemptable => "they are marked volcano.sh/preemptable: \"false\"",
            Self::GroupMissing => "their PodGroup is gone, so it is not known which pods must go with them",
            Self::NotAdmitted => {
                "this pod's group has not been admitted, or must wait for another, so it evicts nothing"
            }
            Self::OwnLimit => "this pod is past a user's limit or one on applications, which no eviction is for",
            Self::NoSetFound => {
                "they could be evicted one by one, but no set of them was found that may go and makes room"
            }
            Self::DaemonSet => "they belong to a DaemonSet",
            Self::NotRunning => "they are already leaving, or have only been promised their room",
            Self::SameQueue => "they are in the same queue, and preemption by priority is off",
            Self::OtherQueue => "they are in another queue, and reclaim is off",
            Self::Priority => "their priority is not low enough",
            Self::MinimumRuntime => "they have not had their minimum runtime",
            Self::NotReclaimable => "their queue is not reclaimable",
            Self::Fence => "they are outside this pod's fence, or the queue whose limit it meets",
            Self::WithinShare => "their queue is within its share",
            Self::Guarantee => "their queue would fall below its guarantee",
            Self::Gang => "their gang can only go whole, and part of it is protected",
            Self::Budget => "a disruption budget allows no more",
            Self::NotEnough => "they could be evicted, but that would not be enough",
        })
    }
}
