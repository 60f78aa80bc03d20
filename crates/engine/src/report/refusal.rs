use std::fmt;

use super::{Excess, NoDevices};
use crate::model::{GroupKey, Name, PODS, Taint};

/// Why one node cannot take one pod, in the order of the filters. Its `Display` is kube-scheduler's wording.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    Cordoned,
    Taint(Taint),
    NodeAffinity,
    /// The node's group is closed to the pod's queue.
    NodeGroup,
    /// The node does not declare this feature.
    FeatureMissing(Name),
    /// The pod must be in a domain of this tier.
    InNoDomain(Name),
    /// The other pods of its group or sub-group have fixed this domain.
    OutsideDomain(Name),
    /// Those pods are in no one domain of this tier, as after an edit of the nodes' labels.
    DomainsSplit(Name),
    /// The queue would pass its limit in the node's group.
    NodeGroupLimit(Box<Excess>),
    Port(u16),
    Insufficient {
        resource: Name,
        wanted: i64,
        free: i64,
        allocatable: i64,
    },
    /// It would leave too little CPU or memory beside the idle units of this resource.
    Headroom(Name),
    /// Another pod uses one of its `ReadWriteOncePod` claims.
    ClaimInUse,
    /// This CSI driver is not on the node.
    DriverMissing(Name),
    AttachLimit,
    VolumeAffinity,
    NoVolume,
    NoStorage,
    VolumeZone,
    /// It would be too skewed over this topology key.
    Spread(Name),
    /// The node lacks this topology key.
    SpreadLabel(Name),
    PodAffinity,
    PodAntiAffinity,
    OthersAntiAffinity,
    Devices(Box<NoDevices>),
    /// The node is held for an overdue group.
    Reserved(GroupKey),
    /// From a filter that has no numbers to give, and so needs no variant of its own.
    Other {
        /// Follows a count of nodes: `node(s) had no free licence`.
        message: &'static str,
        /// No pod's end would lift it.
        is_permanent: bool,
    },
}

impl Refusal {
    /// No pod's end would lift it.
    pub fn is_permanent(&self) -> bool {
        match self {
            Self::Insufficient { wanted, allocatable, .. } => wanted > allocatable,
            Self::Cordoned | Self::Taint(_) | Self::NodeAffinity | Self::NodeGroup => true,
            Self::VolumeAffinity | Self::VolumeZone | Self::SpreadLabel(_) => true,
            Self::FeatureMissing(_) | Self::DriverMissing(_) | Self::InNoDomain(_) => true,
            Self::NodeGroupLimit(excess) => excess.wanted > excess.limit,
            Self::Devices(cause) => cause.is_permanent(),
            Self::Other { is_permanent, .. } => *is_permanent,
            _ => false,
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cordoned => "node(s) were unschedulable",
            Self::Taint(_) => "node(s) had untolerated taint(s)",
            Self::NodeAffinity => "node(s) didn't match Pod's node affinity/selector",
            Self::NodeGroup => "node(s) were in no node group open to the queue",
            Self::NodeGroupLimit(_) => "node(s) were in a node group where the queue is at its limit",
            Self::InNoDomain(tier) => return write!(f, "node(s) were in no domain of {tier}"),
            Self::OutsideDomain(domain) => {
                return write!(f, "node(s) were outside {domain}, where its fellow pods are");
            }
            Self::DomainsSplit(tier) => {
                return write!(f, "node(s) shared no domain of {tier} with all its fellow pods");
            }
            Self::Other { message, .. } => message,
            Self::Port(_) => "node(s) didn't have free ports for the requested pod ports",
            Self::Insufficient { resource, .. } if resource == PODS => "Too many pods",
            Self::Insufficient { resource, .. } => return write!(f, "Insufficient {resource}"),
            Self::Headroom(resource) => return write!(f, "node(s) keep their cpu and memory for idle {resource}"),
            Self::ClaimInUse => {
                "node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode"
            }
            Self::FeatureMissing(_) => "node(s) didn't match Pod's required features",
            Self::DriverMissing(driver) => return write!(f, "{driver} CSI driver is not installed on the node"),
            Self::AttachLimit => "node(s) exceed max volume count",
            Self::VolumeAffinity => "node(s) didn't match PersistentVolume's node affinity",
            Self::NoVolume => "node(s) didn't find available persistent volumes to bind",
            Self::NoStorage => "node(s) did not have enough free storage",
            Self::VolumeZone => "node(s) had no available volume zone",
            Self::Spread(_) => "node(s) didn't match pod topology spread constraints",
            Self::SpreadLabel(_) => "node(s) didn't match pod topology spread constraints (missing required label)",
            Self::PodAffinity => "node(s) didn't match pod affinity rules",
            Self::PodAntiAffinity => "node(s) didn't match pod anti-affinity rules",
            Self::OthersAntiAffinity => "node(s) didn't satisfy existing pods anti-affinity rules",
            Self::Devices(cause) => cause.summary(),
            Self::Reserved(group) => return write!(f, "node(s) were held for {group}"),
        })
    }
}

/// Why no node takes a pod. Its `Display` is kube-scheduler's sentence.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NoFit {
    pub nodes: usize,
    /// How many nodes give each cause, by the first filter that fails. One refusal stands for all that read the same.
    pub causes: Vec<(usize, Refusal)>,
    /// What is wrong whatever the node, such as a claim that does not exist.
    pub everywhere: Option<Name>,
}

impl fmt::Display for NoFit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.nodes == 0 {
            return f.write_str("no nodes available to schedule pods");
        }
        let mut items: Vec<String> = match &self.everywhere {
            Some(cause) => vec![cause.to_string()],
            None => self.causes.iter().map(|(count, cause)| format!("{count} {cause}")).collect(),
        };
        items.sort();
        write!(f, "0/{} nodes are available: {}.", self.nodes, items.join(", "))
    }
}
