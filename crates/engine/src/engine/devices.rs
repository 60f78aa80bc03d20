//! Keeps what follows from devices up to date, and tells who has which.

use super::Engine;
use crate::arena::PodId;
use crate::cluster::{ClaimKind, Cluster, at_site};
use crate::model::devices::{DeviceId, Grant};
use crate::model::{Key, Resources};
use crate::report::{CardStep, ClaimStep, DeviceView, GrantedDevice, PodDevicesView};

impl Engine {
    /// Gives new shapes to the pods whose claims have changed, and another turn to those of them that wait.
    #[inline]
    pub(super) fn follow_claims(&mut self) {
        for pod in self.cluster.take_pods_with_changed_claims() {
            if let Some(old_shapes) = self.cluster.reshape(pod) {
                self.planner.placer.index.forget_idle(&self.cluster, old_shapes);
            }
            if self.cluster.pods[pod].is_unbound() {
                self.wake_for(pod);
            }
        }
    }

    /// Slices come many at a time, so the nodes' devices are counted only when something is about to read the counts.
    #[inline]
    pub(super) fn catch_up_with_devices(&mut self) {
        for node in self.cluster.recount_devices() {
            self.scheduling_queue.note_node_change(node, true);
            self.scheduling_queue.open_quota();
        }
        self.cluster.review_mix();
    }

    /// A pod's request, with the devices of each class that its own claims need at the least.
    pub fn request_with_devices(&self, pod: &Key) -> Resources {
        let Some(pod) = self.cluster.pods.find(pod) else { return Resources::default() };
        let request = &self.cluster.pods[pod].spec.request.amounts;
        self.cluster.shape(pod).devices.as_ref().map_or_else(|| request.clone(), |demand| demand.added_to(request))
    }

    /// False if [`Self::devices_of`] has nothing for any pod.
    pub fn has_pods_with_devices(&self) -> bool {
        self.cluster.shapes.any_has_devices()
    }

    /// Nothing for a pod that is on no node.
    pub fn devices_of(&self, pod: &Key) -> PodDevicesView<'_> {
        let cluster = &self.cluster;
        let has_devices =
            |&pod: &PodId| cluster.shape(pod).devices.is_some() && cluster.pods[pod].status().node().is_some();
        let Some(pod) = cluster.pods.find(pod).filter(has_devices) else { return PodDevicesView::default() };
        let claims = cluster.devices.allocations_of(pod).map(|(claim, allocation)| (&claim.key, &**allocation));
        PodDevicesView { claims: claims.collect(), shares: cluster.shares_of(pod) }
    }

    /// The devices that could be allocated on a node, by driver and pool. Its own come first.
    pub fn devices_on(&self, node: &str) -> Vec<DeviceView> {
        let cluster = &self.cluster;
        let Some(node) = cluster.nodes.find(node).map(|node| &cluster.nodes[node]) else { return Vec::new() };
        let listings = at_site(&node.spec, |site| cluster.devices.inventory.listings(site, None));
        let view = |listing: berth_devices::Listing| DeviceView {
            id: DeviceId { pool: listing.pool.clone(), name: listing.device.name.clone() },
            grants: listing.grants,
        };
        listings.into_iter().map(view).collect()
    }
}

/// For a pod that is on a node.
#[inline]
pub(super) fn claim_steps(cluster: &Cluster, pod: PodId) -> Vec<ClaimStep> {
    let Some(demand) = &cluster.shape(pod).devices else { return Vec::new() };
    let devices = &cluster.devices;
    let of_extended_resources =
        demand.claims.iter().zip(devices.claims_of(pod)).find(|(it, _)| it.kind == ClaimKind::Extended);
    let steps = devices.allocations_of(pod).map(|(claim, allocation)| {
        let is_new = claim.stored_allocation().is_none_or(|stored| !stored.has_the_devices_of(allocation));
        let describe = |grant: &Grant| {
            let device = devices.inventory.find(&grant.device).map(|(device, _)| device);
            GrantedDevice {
                class: devices.class_of(claim, grant).cloned().unwrap_or_default(),
                binding_conditions: device.map(|it| it.binding_conditions.clone()).unwrap_or_default(),
                binding_failure_conditions: device.map(|it| it.binding_failure_conditions.clone()).unwrap_or_default(),
            }
        };
        ClaimStep {
            claim: claim.key.clone(),
            uid: claim.stored.as_ref().map(|stored| stored.uid.clone()).unwrap_or_default(),
            allocation: allocation.clone(),
            is_new,
            is_extended: of_extended_resources.is_some_and(|(_, extended)| extended.key == claim.key),
            devices: allocation.grants.iter().filter(|_| is_new).map(describe).collect(),
        }
    });
    steps.collect()
}

#[inline]
pub(super) fn card_step(cluster: &Cluster, pod: PodId) -> Option<Box<CardStep>> {
    let demand = cluster.shape(pod).devices.as_ref()?.cards.as_ref()?;
    Some(Box::new(CardStep {
        shares: cluster.shares_of(pod).to_vec(),
        unseen_by_agent: demand.unseen_by_agent.clone(),
    }))
}
