//! The filters that read pods: those on the node, or counters of those in its domain.

mod attach_limits;
mod device_claims;
mod driver_installed;
mod headroom;
mod host_ports;
mod like_claims;
mod node_group_limit;
mod node_reservation;
mod pod_affinity;
mod pod_anti_affinity;
mod read_write_once_pod;
mod shared_cards;
mod topology_spread;
mod usage;
mod volume_affinity;
mod volume_binding;
mod volume_zone;

pub use like_claims::interchangeable_pvcs;

use self::like_claims::storage_version;
use super::{Counters, NodeContext, PodContext, hash};
use crate::arena::NodeId;
use crate::cluster::{Assigned, Resident};
use crate::model::Name;
use crate::report::Refusal;

/// The order is kube-scheduler's, since a node is counted under the first filter that refuses it.
pub(super) const BEFORE_RESOURCES: &[Registration] =
    &[register::<node_group_limit::NodeGroupLimit>(), register::<host_ports::HostPorts>()];

pub(super) const AFTER_RESOURCES: &[Registration] = &[
    register::<headroom::Headroom>(),
    register::<usage::Usage>(),
    register::<read_write_once_pod::ReadWriteOncePod>(),
    register::<driver_installed::DriverInstalled>(),
    register::<attach_limits::AttachLimits>(),
    register::<volume_affinity::VolumeAffinity>(),
    register::<volume_binding::VolumeBinding>(),
    register::<volume_zone::VolumeZone>(),
    register::<topology_spread::TopologySpread>(),
    register::<pod_affinity::PodAffinity>(),
    register::<pod_anti_affinity::OwnAntiAffinity>(),
    register::<pod_anti_affinity::OthersAntiAffinity>(),
    register::<device_claims::DeviceClaims>(),
    register::<shared_cards::SharedCards>(),
    register::<node_reservation::NodeReservation>(),
    #[cfg(test)]
    register::<super::example::Licences>(),
];

/// A filter, prepared once for like pods.
///
/// The index keeps a verdict until the node's own pods change. A filter that looks further must either read only
/// [`Counters`], or put what else it reads in its [`Self::cache_key`].
pub trait Filter: Send {
    /// `None` if it would pass every node for this pod, so that such pods pay nothing for it.
    fn prepare(pod: PodContext, counters: &mut Counters) -> Option<Self>
    where
        Self: Sized;

    /// Differs between two pods, or two moments, that one prepared filter cannot serve.
    ///
    /// The pod's request, constraints and matching selectors, the policy and the nodes' objects need not be in it.
    fn cache_key(pod: PodContext) -> u64
    where
        Self: Sized;

    fn check(&self, node: NodeContext) -> Result<(), Refusal>;

    /// What eviction can do about a node that [`Self::check`] refuses.
    fn relief<'a>(&'a self, node: NodeContext<'a>) -> Relief<'a>;

    /// Adds what the pod is given on a node that passes.
    fn assign(&self, _node: NodeContext, _assigned: &mut Assigned) {}

    /// Why it refuses every node, such as a PVC that does not exist.
    fn fault(&self) -> Option<&Name> {
        None
    }
}

pub enum Relief<'a> {
    /// No eviction would help.
    Nothing,
    /// The node passes once the victims' parts reach each amount.
    AddsUp(Vec<Shortfall<'a>>),
    /// That much is needed, but may not be enough, as where pods share a volume. Victims are added until it passes.
    Recheck(Vec<Shortfall<'a>>),
}

/// How much of a shortfall the eviction of a pod, on the given node, makes up.
type FreedBy<'a> = Box<dyn Fn(&Resident, NodeId) -> i64 + 'a>;

/// Something that a node has too little of, in any unit.
pub struct Shortfall<'a> {
    pub amount: i64,
    /// The nodes besides the refused one whose pods can make it up.
    pub other_nodes: Vec<NodeId>,
    pub freed_by: FreedBy<'a>,
}

impl<'a> Shortfall<'a> {
    /// One that only the node's own pods can make up.
    pub fn on_node(node: NodeContext, amount: i64, freed_by: impl Fn(&Resident) -> i64 + 'a) -> Self {
        let id = node.id();
        let freed_by = move |victim: &Resident, its_node: NodeId| if its_node == id { freed_by(victim) } else { 0 };
        Self { amount, other_nodes: Vec::new(), freed_by: Box::new(freed_by) }
    }
}

pub(super) struct Registration {
    pub prepare: fn(PodContext, &mut Counters) -> Option<Box<dyn Filter>>,
    cache_key: fn(PodContext) -> u64,
}

const fn register<F: Filter + 'static>() -> Registration {
    Registration { prepare: |pod, counters| Some(Box::new(F::prepare(pod, counters)?)), cache_key: F::cache_key }
}

/// The cache keys of all filters, as one.
#[inline]
pub fn filters_cache_key(pod: PodContext) -> u64 {
    let mut combined = 0;
    for registrations in [BEFORE_RESOURCES, AFTER_RESOURCES] {
        for (position, registration) in registrations.iter().enumerate() {
            let key = (registration.cache_key)(pod);
            if key != 0 {
                combined = hash((combined, position, key));
            }
        }
    }
    combined
}
