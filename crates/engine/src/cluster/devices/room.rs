//! Each node has the resource `deviceclass/CLASS`: no fewer than the devices of that class that its pods could have.
//!
//! So an edit of a ResourceSlice outdates the index only if it changes such a number.

use berth_devices::{Affected, Listing};
use foldhash::HashSet;

use super::at_site;
use super::demand::{IMPLICIT_RESOURCE_PREFIX, class_resource};
use crate::amounts::Amounts;
use crate::arena::{IdSet, NodeId, PodId};
use crate::cluster::Cluster;
use crate::model::devices::Grant;
use crate::model::{Name, Resources};

#[derive(Clone, Default)]
pub(super) struct Recount {
    nodes: IdSet<NodeId>,
    is_for_all_nodes: bool,
    is_due: bool,
    /// How many resources had been named at the last count.
    resources: usize,
    /// What has been taken off the cluster's capacity and its usable room, so that each device counts once.
    repeats: [Amounts; 2],
}

impl Cluster {
    pub(super) fn recount_devices_on(&mut self, affected: &Affected) {
        let recount = &mut self.devices.recount;
        recount.is_due = true;
        match affected {
            Affected::AnyNode => recount.is_for_all_nodes = true,
            Affected::Nodes(names) => {
                for node in names.iter().filter_map(|name| self.nodes.find(name)) {
                    recount.nodes.set(node, true);
                }
            }
        }
    }

    pub(super) fn recount_devices_for(&mut self, pod: PodId) {
        if let Some(name) = self.pods[pod].spec.node.clone() {
            self.recount_devices_on(&Affected::Nodes([name].into()));
        }
    }

    /// For a node whose object is about to change.
    pub(in crate::cluster) fn forget_device_room(&mut self, node: NodeId) {
        if self.devices.classes.is_empty() && self.nodes[node].device_room.is_empty() {
            return;
        }
        self.set_device_room(node, Resources::default());
        let recount = &mut self.devices.recount;
        recount.is_due = true;
        recount.is_for_all_nodes |= self.devices.inventory.has_devices_for_many_nodes();
        recount.nodes.set(node, true);
    }

    /// Returns the nodes whose numbers have changed.
    #[inline]
    pub fn recount_devices(&mut self) -> Vec<NodeId> {
        let recount = &mut self.devices.recount;
        if !self.devices.classes.is_empty() && recount.resources != self.resources.all().count() {
            let mut new = self.resources.all().skip(recount.resources);
            recount.is_for_all_nodes |= new.any(|it| self.resources.name(it).starts_with(IMPLICIT_RESOURCE_PREFIX));
            recount.resources = self.resources.all().count();
        }
        if !(std::mem::take(&mut recount.is_due) || recount.is_for_all_nodes) {
            return Vec::new();
        }
        let mut nodes = recount.nodes.take();
        if std::mem::take(&mut recount.is_for_all_nodes) {
            nodes = self.nodes.present().map(|(id, _)| id).collect();
            self.take_off_repeats();
        }
        nodes.retain(|&node| self.nodes.get(node).is_some_and(|entry| entry.present));
        let mut changed = Vec::new();
        for node in nodes {
            let room = self.device_room(node);
            if self.set_device_room(node, room) {
                changed.push(node);
            }
        }
        changed
    }

    fn set_device_room(&mut self, node: NodeId, room: Resources) -> bool {
        if self.nodes[node].device_room == room {
            return false;
        }
        self.count_usable_room(node, -1);
        self.nodes.replace_device_room(node, room, &mut self.resources);
        self.count_usable_room(node, 1);
        true
    }

    fn device_room(&self, node: NodeId) -> Resources {
        let entry = &self.nodes[node];
        let mut room = Resources::default();
        for class in self.devices.classes.keys() {
            let listings = at_site(&entry.spec, |site| self.devices.inventory.listings(site, Some(class)));
            let published: i64 = listings.iter().map(|listing| listing.device.most_grants()).sum();
            let count = published + self.unpublished_devices_in_use(node, class, &listings);
            for resource in self.resources_of_class(class, node).filter(|_| count > 0) {
                room.set(&resource, count);
            }
        }
        room
    }

    /// A class's own resource, and the extended ones that it serves on a node.
    fn resources_of_class(&self, class: &Name, node: NodeId) -> impl Iterator<Item = Name> {
        let implicit = self.resources.find(&format!("{IMPLICIT_RESOURCE_PREFIX}{class}"));
        let named = self.devices.extended_resources.iter().filter(move |(_, serving)| *serving == class);
        let extended = named.map(|(resource, _)| resource).chain(implicit.map(|it| self.resources.name(it)));
        let lacking = extended.filter(move |resource| !self.nodes[node].spec.offers(resource));
        lacking.cloned().chain([class_resource(class)])
    }

    /// These are in their pods' needs, and take nothing from the devices that are published.
    fn unpublished_devices_in_use(&self, node: NodeId, class: &Name, listings: &[Listing]) -> i64 {
        let is_listed = |grant: &Grant| {
            listings.iter().any(|it| it.device.name == grant.device.name && *it.pool == grant.device.pool)
        };
        let residents = self.nodes[node].residents.iter().filter(|pod| self.shapes[pod.shape].devices.is_some());
        let mut count = 0;
        for (claim, allocation) in residents.flat_map(|resident| self.devices.allocations_of(resident.pod)) {
            let of_class = allocation.grants.iter().filter(|grant| self.devices.class_of(claim, grant) == Some(class));
            count += of_class.filter(|grant| !grant.admin_access && !is_listed(grant)).count() as i64;
        }
        count
    }

    fn take_off_repeats(&mut self) {
        let mut repeats = [Resources::default(), Resources::default()];
        let has_any = self.devices.inventory.has_devices_for_many_nodes();
        for class in self.devices.classes.keys().filter(|_| has_any) {
            let mut seen = [HashSet::default(), HashSet::default()];
            for (id, node) in self.nodes.present() {
                let listings = at_site(&node.spec, |site| self.devices.inventory.listings(site, Some(class)));
                let sums = if node.is_usable() { 2 } else { 1 };
                for (seen, repeats) in seen.iter_mut().zip(&mut repeats).take(sums) {
                    let again = listings.iter().filter(|it| !seen.insert(std::ptr::from_ref(it.device)));
                    let count: i64 = again.map(|listing| listing.device.most_grants()).sum();
                    repeats.add(&self.resources_of_class(class, id).map(|resource| (resource, count)).collect(), 1);
                }
            }
        }
        let repeats = repeats.map(|repeats| self.resources.need(&repeats));
        let old = std::mem::replace(&mut self.devices.recount.repeats, repeats.clone());
        if old != repeats {
            for ([of_capacity, of_usable], sign) in [(old, 1), (repeats, -1)] {
                self.nodes.capacity.add(&of_capacity, sign);
                self.nodes.usable.add(&of_usable, sign);
            }
            self.nodes.note_new_capacity(&self.resources);
        }
    }
}
