//! A node must have devices for all of a pod's ResourceClaims together.

use super::{Filter, Relief, Shortfall, hash};
use crate::amounts::Amounts;
use crate::arena::NodeId;
use crate::cluster::{Assigned, ClaimKind, Resident, at_site};
use crate::model::Name;
use crate::model::devices::Grant;
use crate::plugins::devices::{Allowance, ClaimChooser};
use crate::plugins::{Counters, NodeContext, PodContext};
use crate::report::{NoAllocation, NoDevices, Refusal};

pub struct DeviceClaims {
    chooser: Result<ClaimChooser, NoDevices>,
    /// The part of its need that counts devices by class. A node that is short of that is refused here, in this
    /// filter's words.
    by_class: Amounts,
}

impl DeviceClaims {
    fn verdict(&self, node: NodeContext) -> Result<(), NoDevices> {
        self.chooser.as_ref().map_err(Clone::clone)?.choose(node.cluster, &node.entry().spec)?;
        match self.by_class.iter().find(|&(resource, wanted)| wanted > node.entry().free(resource)) {
            Some((resource, _)) => Err(NoDevices::Counted(node.cluster.resources.name(resource).clone())),
            None => Ok(()),
        }
    }
}

impl Filter for DeviceClaims {
    fn prepare(pod: PodContext, _: &mut Counters) -> Option<Self> {
        pod.devices().filter(|demand| !demand.claims.is_empty())?;
        let by_class = pod.need().iter().filter(|&(resource, _)| pod.cluster.resources.counts_a_class(resource));
        Some(Self { chooser: ClaimChooser::new(pod), by_class: by_class.collect() })
    }

    #[inline]
    fn cache_key(pod: PodContext) -> u64 {
        let Some(demand) = pod.devices().filter(|demand| !demand.claims.is_empty()) else { return 0 };
        let (cluster, devices) = (pod.cluster, &pod.cluster.devices);
        let mut key = hash((devices.version, Allowance::of(pod).cache_key()));
        for (claim, entry) in demand.claims.iter().zip(devices.claims_of(pod.id)) {
            if matches!(claim.kind, ClaimKind::Named(_)) {
                let allocation =
                    entry.allocation().map(|it| (&it.grants, &it.nodes, devices.inventory.is_overdrawn(&it.grants)));
                let stored = entry.stored.as_ref().map(|it| (&it.spec, it.allocation.is_some()));
                key = hash((key, allocation, stored, entry.is_in_use(), cluster.is_claim_full(entry, pod.id)));
            }
        }
        key
    }

    fn check(&self, node: NodeContext) -> Result<(), Refusal> {
        self.verdict(node).map_err(|cause| Refusal::Devices(Box::new(cause)))
    }

    /// A claim is freed only when all its pods go, and one device may free several counters. So this does not add up.
    fn relief<'a>(&'a self, node: NodeContext<'a>) -> Relief<'a> {
        let (cluster, spec) = (node.cluster, &node.entry().spec);
        let chooser = match (&self.chooser, self.verdict(node)) {
            (Ok(_), Err(NoDevices::Counted(_))) => return Relief::Recheck(Vec::new()),
            (_, Err(NoDevices::Claims(NoAllocation::GaveUp))) => return Relief::Nothing,
            (Ok(chooser), Err(cause @ NoDevices::Claims(_)))
                if !cause.is_permanent() && chooser.is_in_reach_of(spec) =>
            {
                chooser
            }
            _ => return Relief::Nothing,
        };
        let claims = chooser.open_claims(spec);
        let is_in_the_way = move |grant: &Grant| {
            at_site(spec, |site| cluster.devices.inventory.stands_in_the_way(grant, &claims, site))
        };
        let mut other_nodes = cluster.nodes_holding_far_devices(&is_in_the_way);
        other_nodes.retain(|&other| other != node.id());
        let freed_by = move |victim: &Resident, _: NodeId| {
            let mut grants = cluster.devices.allocations_of(victim.pod).flat_map(|(_, allocation)| &allocation.grants);
            grants.any(&is_in_the_way).into()
        };
        Relief::Recheck(vec![Shortfall { amount: 1, other_nodes, freed_by: Box::new(freed_by) }])
    }

    fn assign(&self, node: NodeContext, assigned: &mut Assigned) {
        if let Ok(chooser) = &self.chooser {
            chooser.assign(node.cluster, &node.entry().spec, &mut assigned.devices);
        }
    }

    fn fault(&self) -> Option<&Name> {
        if let Err(NoDevices::Fault(fault)) = &self.chooser { Some(fault) } else { None }
    }
}
