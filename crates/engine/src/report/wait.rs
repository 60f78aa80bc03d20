use std::fmt;

use super::{NoDomain, NoFit};
use crate::model::{Amount, GroupKey, Key, Name};

/// The pending reasons. Where several apply, the first stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reason {
    Gated,
    Unsupported,
    QueueUnusable,
    GangIncomplete,
    QueueLimit,
    RoomHeld,
    NoNodeFits,
    GangDoesNotFit,
}

impl Reason {
    pub const ALL: [Self; 8] = [
        Self::Gated,
        Self::Unsupported,
        Self::QueueUnusable,
        Self::GangIncomplete,
        Self::QueueLimit,
        Self::RoomHeld,
        Self::NoNodeFits,
        Self::GangDoesNotFit,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Gated => "Gated",
            Self::Unsupported => "Unsupported",
            Self::QueueUnusable => "QueueUnusable",
            Self::GangIncomplete => "GangIncomplete",
            Self::QueueLimit => "QueueLimit",
            Self::RoomHeld => "RoomHeld",
            Self::NoNodeFits => "NoNodeFits",
            Self::GangDoesNotFit => "GangDoesNotFit",
        }
    }

    /// More nodes would help, which is what `Unschedulable` tells an autoscaler.
    pub fn wants_nodes(self) -> bool {
        matches!(self, Self::NoNodeFits | Self::GangDoesNotFit)
    }
}

/// Why a pod or group waits, with the numbers. Its `Display` is the message for users.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wait {
    Gated {
        gates: Name,
    },
    Unsupported(Name),
    /// The request, as text, names a tier or a hierarchy that does not exist.
    UnknownTopology(Name),
    /// No queue would take its application.
    Rejected(Name),
    QueueUnusable {
        queue: Name,
        fault: QueueFault,
    },
    GroupMissing(GroupKey),
    TooFewPods {
        group: GroupKey,
        role: Option<Name>,
        have: u32,
        need: u32,
    },
    /// The pod's own sub-group has too few pods to start.
    TooFewInSubGroup {
        group: GroupKey,
        sub_group: Name,
        have: u32,
        need: u32,
    },
    /// Too few of the sub-groups of this policy have all their pods.
    TooFewSubGroups {
        group: GroupKey,
        policy: Name,
        have: u32,
        need: u32,
    },
    /// Its application's placeholders come first, and this is why they wait, if they do.
    ForPlaceholders {
        group: GroupKey,
        cause: Option<Box<Wait>>,
    },
    OverLimit(Excess),
    TooManyApplications {
        account: Name,
        running: u32,
        limit: u32,
    },
    /// The queue may not grow into what the named queues are guaranteed.
    GuaranteedToOthers {
        excess: Excess,
        queues: Vec<Name>,
        /// How much less they would have to be guaranteed.
        lacking: i64,
    },
    /// The group would not fit the cluster beside what is used and promised, and is not the first of its queue to wait.
    ClusterCommitted(Excess),
    /// The cluster is too small for both its group and this one, which has begun and waits for the rest of its room.
    BehindOversizedGroup(GroupKey),
    /// The rest of this account's limit is reserved.
    QuotaReservedForOverdue {
        account: Name,
        group: GroupKey,
    },
    ReservedForOverdue {
        node: Name,
        group: GroupKey,
    },
    KeptForNominee {
        node: Name,
        pod: Key,
    },
    /// Room is being freed for this very pod.
    Nominated {
        node: Name,
    },
    /// Nothing stops it, but its turn has not come: it is new, or rests after a refused bind.
    NextCycle,
    NoNodeFits(NoFit),
    /// In the best try, `fit` of the `need` pods that it lacks found a node. `nodes` are why `pod` did not, in its turn.
    GangDoesNotFit {
        group: GroupKey,
        /// Set if it is only this that must start whole.
        sub_group: Option<Name>,
        need: u32,
        fit: u32,
        pod: Key,
        nodes: NoFit,
        /// Room for these would be enough: one pod of each kind, with how many.
        leftovers: Vec<(Key, u32)>,
        /// The search ran out of work before it had tried every way.
        gave_up: bool,
    },
    NoDomainFits(Box<NoDomain>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum QueueFault {
    Missing,
    /// The queue of this name is closed: itself or an ancestor.
    Closed(Name),
    NotLeaf,
    /// Following its parents leads to this name, which does not exist or is part of a loop.
    CutOff(Name),
}

/// `used + wanted > limit`, in one resource of one account.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excess {
    /// `queue research`, `user alice in queue root.a`, `ResourceQuota team/compute`.
    pub account: Name,
    pub resource: Name,
    pub used: i64,
    /// Not in use, but kept for admitted groups.
    pub kept: i64,
    /// The oldest of those groups, where they have been looked up.
    pub kept_for: Vec<Name>,
    pub wanted: i64,
    pub limit: i64,
}

impl Wait {
    pub fn reason(&self) -> Reason {
        match self {
            Self::Gated { .. } => Reason::Gated,
            Self::Unsupported(_) | Self::UnknownTopology(_) => Reason::Unsupported,
            Self::Rejected(_) | Self::QueueUnusable { .. } => Reason::QueueUnusable,
            Self::GroupMissing(_)
            | Self::TooFewPods { .. }
            | Self::TooFewInSubGroup { .. }
            | Self::TooFewSubGroups { .. } => Reason::GangIncomplete,
            // The placeholders ask the autoscaler for the nodes. Their real pods must not ask for them again.
            Self::ForPlaceholders { cause, .. } => match cause.as_ref().map(|cause| cause.reason()) {
                Some(reason) if !reason.wants_nodes() => reason,
                _ => Reason::GangIncomplete,
            },
            Self::OverLimit(_) | Self::TooManyApplications { .. } => Reason::QueueLimit,
            Self::GuaranteedToOthers { .. }
            | Self::BehindOversizedGroup(_)
            | Self::QuotaReservedForOverdue { .. }
            | Self::ReservedForOverdue { .. }
            | Self::KeptForNominee { .. }
            | Self::Nominated { .. }
            | Self::NextCycle => Reason::RoomHeld,
            Self::NoNodeFits(_) => Reason::NoNodeFits,
            Self::GangDoesNotFit { .. } | Self::NoDomainFits(_) | Self::ClusterCommitted(_) => Reason::GangDoesNotFit,
        }
    }
}

impl fmt::Display for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gated { gates } => write!(f, "waiting for scheduling gates: {gates}"),
            Self::Unsupported(text) | Self::Rejected(text) => f.write_str(text),
            Self::UnknownTopology(request) => {
                write!(f, "it asks for {request}, and no topology of the cluster has that")
            }
            Self::QueueUnusable { queue, fault } => match fault {
                QueueFault::Missing => write!(f, "queue {queue} does not exist"),
                QueueFault::Closed(closed) if closed == queue => write!(f, "queue {queue} is closed"),
                QueueFault::Closed(closed) => write!(f, "queue {queue} is below {closed}, which is closed"),
                QueueFault::NotLeaf => write!(f, "queue {queue} is a parent, and work runs only in leaves"),
                QueueFault::CutOff(at) => {
                    write!(f, "queue {queue} is cut off from the root: its ancestor {at} is missing or in a loop")
                }
            },
            Self::GroupMissing(group) => write!(f, "PodGroup {group} does not exist"),
            Self::TooFewPods { group, role: None, have, need } => {
                write!(f, "gang {group} has {have} of the {need} pods that it needs")
            }
            Self::TooFewPods { group, role: Some(role), have, need } => {
                write!(f, "gang {group} has {have} of the {need} {role} pods that it needs")
            }
            Self::TooFewInSubGroup { group, sub_group, have, need } => {
                write!(f, "{sub_group} in gang {group} has {have} of the {need} pods that it needs")
            }
            Self::TooFewSubGroups { group, policy, have, need } => {
                write!(f, "gang {group} has all the pods of {have} of the {need} {policy} sub-groups that it needs")
            }
            Self::ForPlaceholders { group, cause } => {
                write!(f, "waiting for the placeholders of {group}")?;
                cause.iter().try_for_each(|cause| write!(f, ": {cause}"))
            }
            Self::OverLimit(excess) | Self::ClusterCommitted(excess) => excess.fmt(f),
            Self::TooManyApplications { account, running, limit } => {
                write!(f, "{account}: applications {running} running + 1 wanted > limit {limit}")
            }
            Self::GuaranteedToOthers { excess, queues, .. } => {
                write!(f, "{excess}; the rest is kept for the guarantee of queue {}", queues.join(", "))
            }
            Self::ReservedForOverdue { node, group } => write!(f, "node {node} is held for {group}, which is overdue"),
            Self::QuotaReservedForOverdue { account, group } => {
                write!(f, "the free quota of {account} is held for {group}, which is overdue")
            }
            Self::BehindOversizedGroup(group) => {
                write!(f, "the cluster's room is kept for {group}, which has started and is short of its minResources")
            }
            Self::KeptForNominee { node, pod } => write!(f, "the room on node {node} is kept for pod {pod}"),
            Self::Nominated { node } => {
                write!(f, "room on node {node} is kept for this pod, until the pods leaving are gone")
            }
            Self::NextCycle => f.write_str("there is room, and this pod waits for its turn"),
            Self::NoNodeFits(nodes) => nodes.fmt(f),
            Self::NoDomainFits(no_domain) => no_domain.fmt(f),
            Self::GangDoesNotFit { group, sub_group, need, fit, pod, nodes, gave_up, .. } => {
                let part = sub_group.as_ref().map_or(String::new(), |name| format!("{name} in "));
                if *gave_up {
                    write!(f, "the search for a way to place {part}gang {group} gave up; its best try placed")?;
                } else {
                    write!(f, "{part}gang {group} has room for")?;
                }
                write!(f, " {fit} of the {need} pods that it lacks; for {}, {nodes}", pod.name())
            }
        }
    }
}

impl fmt::Display for Excess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let amount = |amount| Amount(&self.resource, amount);
        write!(f, "{}: {} {} used", self.account, self.resource, amount(self.used))?;
        if self.kept > 0 {
            write!(f, " + {} kept for admitted groups", amount(self.kept))?;
        }
        if !self.kept_for.is_empty() {
            write!(f, " ({})", self.kept_for.join(", "))?;
        }
        write!(f, " + {} wanted > limit {}", amount(self.wanted), amount(self.limit))
    }
}
