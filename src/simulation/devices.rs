//! What a drain or a new node means for devices.

use std::sync::Arc;

use berth_engine::model::devices::{PodClaim, Reach, ResourceSlice};
use berth_engine::model::{self, Key, Name};
use berth_objects::{Named, Object};
use foldhash::HashSet;

/// The slices of the pools that no other node has a part of.
pub fn own_slices(objects: &[Object], like: &Name) -> Vec<Named<ResourceSlice>> {
    let slices =
        || objects.iter().filter_map(|it| if let Object::ResourceSlice(slice) = it { Some(slice) } else { None });
    let is_there = |reach: &Reach<_>| matches!(reach, Reach::Node(node) if node == like);
    let pools_with = |wanted: bool| -> HashSet<_> {
        let having = slices().filter(|slice| slice.value.devices.iter().any(|(_, reach)| is_there(reach) == wanted));
        having.map(|slice| &slice.value.pool).collect()
    };
    let (there, elsewhere) = (pools_with(true), pools_with(false));
    slices()
        .filter(|slice| there.contains(&slice.value.pool) && !elsewhere.contains(&slice.value.pool))
        .map(|slice| Named::clone(slice))
        .collect()
}

pub fn copy_slice(slice: &Named<ResourceSlice>, like: &Name, node: &Name) -> Named<ResourceSlice> {
    let mut copy = slice.clone();
    copy.meta.key = Key::new("", &format!("{node}-{}", slice.meta.key.name()));
    let pool = &mut copy.value.pool.name;
    *pool = if pool == like { node.clone() } else { format!("{node}/{pool}").into() };
    for (_, reach) in &mut copy.value.devices {
        *reach = Reach::Node(node.clone());
    }
    copy
}

/// Takes its shares off a pod that has left its node. Returns its claims.
pub fn give_up_devices(pod: &mut model::Pod) -> Vec<Key> {
    let Some(devices) = pod.devices.as_mut().map(Arc::make_mut) else { return Vec::new() };
    devices.shares.clear();
    claims_of(pod).cloned().collect()
}

fn claims_of(pod: &model::Pod) -> impl Iterator<Item = &Key> {
    pod.devices.iter().flat_map(|devices| {
        let named = devices.claims.iter().filter_map(|claim| match claim {
            PodClaim::Named(key) | PodClaim::Generated(key) => Some(key),
            PodClaim::Awaited { .. } => None,
        });
        named.chain(&devices.extended_claim)
    })
}

/// Deallocates those of these claims that no pod on a node uses, as kube-controller-manager would.
pub fn deallocate(objects: &mut [Object], mut claims: HashSet<Key>) {
    for object in objects.iter() {
        if let Object::Pod(pod) = object
            && pod.model.node.is_some()
            && !pod.model.phase.is_finished()
        {
            for claim in claims_of(&pod.model) {
                claims.remove(claim);
            }
        }
    }
    for object in objects {
        if let Object::ResourceClaim(claim) = object
            && claims.contains(&claim.meta.key)
        {
            claim.value.allocation = None;
            claim.value.reserved_for.clear();
        }
    }
}
