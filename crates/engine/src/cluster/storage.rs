//! PVCs and volumes, and the choices that Berth has made for them that the cluster does not show yet.

use std::hash::Hash;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::VolumeChoice;
use super::attachments::Attachments;
use super::near_nodes::{NearNodes, anchors_of_labels, anchors_of_terms};
use crate::arena::NodeId;
use crate::model::{CsiDriver, Key, Name, NodeDrivers, Pvc, StorageCapacity, StorageChange, StorageClass, Volume};

/// Pods with more PVCs than this never share the index's work.
pub const MAX_INTERCHANGEABLE_PVCS: usize = 8;

/// What the placements of a PVC's pods have assigned to it.
#[derive(Clone)]
struct Choice {
    pods: i32,
    chosen: VolumeChoice,
    /// What it has drawn from its capacity, until the volume exists and the driver counts it.
    drawn_bytes: i64,
}

/// How far a PVC is on its way to a volume.
pub enum PvcState<'a> {
    /// Bound, or about to be.
    Bound(&'a Name),
    /// A volume is being provisioned for this node.
    Provisioning(&'a Name),
    Unbound,
}

#[derive(Clone, Default)]
pub struct Storage {
    pub pvcs: HashMap<Key, Pvc>,
    pub volumes: HashMap<Name, Volume>,
    pub classes: HashMap<Name, StorageClass>,
    pub capacities: HashMap<Key, StorageCapacity>,
    pub drivers: HashMap<Name, CsiDriver>,
    /// By node, the CSI drivers on it, and how many volumes each can attach.
    pub node_drivers: HashMap<Name, NodeDrivers>,
    pub attachments: Attachments,
    /// The volumes that any PVC could be given, by class, size and name.
    pub free_volumes: NearNodes<(Name, i64, Name)>,
    /// The volumes whose `claimRef` names each PVC.
    promised_volumes: HashMap<Key, SmallVec<[Name; 1]>>,
    pub capacities_near: NearNodes<Key>,
    /// No PVC has asked for more.
    largest_pvc: i64,
    /// For each PVC, the node of each pod that uses it.
    users: HashMap<Key, SmallVec<[NodeId; 1]>>,
    choices: HashMap<Key, Choice>,
    /// The PVC that each volume was chosen for.
    chosen_volumes: HashMap<Name, Key>,
    /// By CSIStorageCapacity, the bytes of the volumes that are yet to be provisioned from it.
    drawn: HashMap<Key, i64>,
    /// Rises with anything that can alter a volume filter's verdict on a node whose own pods have not changed.
    pub version: u64,
    /// The same for a pod whose PVCs nobody uses yet. What other pods take on their own nodes does not raise it.
    pub version_for_unused_pvcs: u64,
}

/// Sets or removes an entry, and returns whether that changed it.
fn store<K: Eq + Hash, V: PartialEq>(map: &mut HashMap<K, V>, key: K, value: Option<V>) -> bool {
    let changed = map.get(&key) != value.as_ref();
    match value {
        Some(value) => map.insert(key, value),
        None => map.remove(&key),
    };
    changed
}

impl Storage {
    /// Returns whether anything changed.
    pub fn apply(&mut self, change: StorageChange) -> bool {
        let changed = match change {
            StorageChange::Pvc(key, pvc) => self.put_pvc(key, pvc),
            StorageChange::Volume(name, volume) => self.put_volume(name, volume),
            StorageChange::Class(name, class) => store(&mut self.classes, name, class),
            StorageChange::Capacity(key, capacity) => self.put_capacity(key, capacity),
            StorageChange::Driver(name, driver) => store(&mut self.drivers, name, driver),
            StorageChange::NodeDrivers(node, drivers) => {
                store(&mut self.node_drivers, node, Some(drivers).filter(|drivers| !drivers.is_empty()))
            }
            StorageChange::Attachment(name, attachment) => self.attachments.put(name, attachment),
        };
        self.version += u64::from(changed);
        self.version_for_unused_pvcs += u64::from(changed);
        changed
    }

    fn put_pvc(&mut self, key: Key, pvc: Option<Pvc>) -> bool {
        if pvc.as_ref().is_none_or(|pvc| pvc.volume.is_some()) {
            self.set_drawn(&key, 0);
        }
        self.largest_pvc = self.largest_pvc.max(pvc.as_ref().map_or(0, |pvc| pvc.bytes));
        let chosen_volume = self.choice(&key).and_then(|choice| choice.step.volume.clone());
        let changed = store(&mut self.pvcs, key, pvc);
        if let Some(volume) = chosen_volume {
            self.file_volume(&volume, true);
        }
        changed
    }

    fn put_volume(&mut self, name: Name, volume: Option<Volume>) -> bool {
        let claim_of = |volume: Option<&Volume>| Some(volume?.claim.as_ref()?.key.clone());
        if let Some(pvc) = claim_of(self.volumes.get(&name)) {
            let mut others = self.promised_volumes.remove(&pvc).unwrap_or_default();
            others.retain(|each| *each != name);
            store(&mut self.promised_volumes, pvc, Some(others).filter(|others| !others.is_empty()));
        }
        if let Some(pvc) = claim_of(volume.as_ref()) {
            self.promised_volumes.entry(pvc).or_default().push(name.clone());
        }
        self.file_volume(&name, false);
        let changed = store(&mut self.volumes, name.clone(), volume);
        self.file_volume(&name, true);
        changed
    }

    /// Lists a volume as free if it is and if it `stays`, and otherwise takes it off that list.
    fn file_volume(&mut self, name: &Name, stays: bool) {
        let Some(volume) = self.volumes.get(name) else { return };
        let anchors = volume.affinity.as_ref().and_then(anchors_of_terms);
        let item = (volume.class.clone(), volume.bytes, name.clone());
        if stays && volume.available && volume.claim.is_none() && !self.is_chosen(name) {
            self.free_volumes.insert(anchors, item);
        } else {
            self.free_volumes.remove(anchors, &item);
        }
    }

    fn put_capacity(&mut self, key: Key, capacity: Option<StorageCapacity>) -> bool {
        if let Some(nodes) = self.capacities.get(&key).and_then(|old| old.nodes.as_ref()) {
            self.capacities_near.remove(anchors_of_labels(nodes), &key);
        }
        if let Some(nodes) = capacity.as_ref().and_then(|new| new.nodes.as_ref()) {
            self.capacities_near.insert(anchors_of_labels(nodes), key.clone());
        }
        store(&mut self.capacities, key, capacity)
    }

    /// The volumes whose `claimRef` has this PVC's name.
    pub fn volumes_promised_to(&self, pvc: &Key) -> &[Name] {
        self.promised_volumes.get(pvc).map_or(&[], |names| names)
    }

    pub fn state<'a>(&'a self, key: &Key, pvc: &'a Pvc) -> PvcState<'a> {
        let choice = self.choice(key).map(|choice| &choice.step);
        if let Some(volume) = pvc.volume.as_ref().or_else(|| choice?.volume.as_ref()) {
            return PvcState::Bound(volume);
        }
        match choice.map(|choice| &choice.node).or(pvc.selected_node.as_ref()) {
            Some(node) => PvcState::Provisioning(node),
            None => PvcState::Unbound,
        }
    }

    pub fn choice(&self, pvc: &Key) -> Option<&VolumeChoice> {
        self.choices.get(pvc).map(|choice| &choice.chosen)
    }

    /// How much of a CSIStorageCapacity is spoken for.
    pub fn drawn_from(&self, capacity: &Key) -> i64 {
        self.drawn.get(capacity).copied().unwrap_or(0)
    }

    /// The volume that a PVC has, or has been chosen to have.
    pub fn volume_of(&self, key: &Key) -> Option<&Volume> {
        match self.state(key, self.pvcs.get(key)?) {
            PvcState::Bound(volume) => self.volumes.get(volume),
            PvcState::Provisioning(_) | PvcState::Unbound => None,
        }
    }

    /// The CSI driver that attaches a PVC's volume, or will.
    pub fn driver(&self, key: &Key) -> Option<&Name> {
        let pvc = self.pvcs.get(key)?;
        match self.state(key, pvc) {
            PvcState::Bound(volume) => self.volumes.get(volume)?.driver.as_ref(),
            PvcState::Provisioning(_) | PvcState::Unbound => self.classes.get(&pvc.class)?.provisioner.as_ref(),
        }
    }

    /// The cluster shows no volume for this PVC yet.
    pub fn is_pending(&self, key: &Key) -> bool {
        self.pvcs.get(key).is_some_and(|pvc| pvc.volume.is_none())
    }

    /// Whether a volume is promised to a PVC that may yet be bound to it.
    pub fn is_chosen(&self, volume: &Name) -> bool {
        let pvc = self.chosen_volumes.get(volume).and_then(|key| self.pvcs.get(key));
        pvc.is_some_and(|pvc| pvc.volume.as_ref().is_none_or(|bound| bound == volume))
    }

    /// A `ReadWriteOncePod` PVC that a pod already has.
    pub fn is_taken(&self, key: &Key) -> bool {
        self.is_exclusive(key) && self.users.contains_key(key)
    }

    pub fn nodes_of_users(&self, key: &Key) -> &[NodeId] {
        self.users.get(key).map_or(&[], |nodes| nodes)
    }

    fn is_exclusive(&self, key: &Key) -> bool {
        self.pvcs.get(key).is_some_and(|pvc| pvc.modes.read_write_once_pod)
    }

    pub(super) fn count_users(&mut self, pvcs: &[Key], node: NodeId, sign: i32) {
        for key in pvcs {
            let nodes = self.users.entry(key.clone()).or_default();
            if sign > 0 {
                nodes.push(node);
            } else if let Some(position) = nodes.iter().rposition(|&each| each == node) {
                nodes.swap_remove(position);
            }
            if nodes.is_empty() {
                self.users.remove(key);
            }
            self.version += u64::from(self.is_exclusive(key));
        }
    }

    /// A choice stands for as long as any pod that was placed with it is on its node.
    pub(super) fn count_choices(&mut self, chosen: &[VolumeChoice], sign: i32) {
        for chosen in chosen {
            let pvc = &chosen.step.claim;
            let new_choice = || Choice { pods: 0, chosen: chosen.clone(), drawn_bytes: 0 };
            let choice = self.choices.entry(pvc.clone()).or_insert_with(new_choice);
            choice.pods += sign;
            let stands = choice.pods > 0;
            if let Some(volume) = choice.chosen.step.volume.clone() {
                store(&mut self.chosen_volumes, volume.clone(), stands.then(|| pvc.clone()));
                self.file_volume(&volume, true);
            }
            let pending = self.pvcs.get(pvc).filter(|pvc| stands && pvc.volume.is_none());
            self.set_drawn(pvc, pending.map_or(0, |pvc| pvc.bytes));
            if !stands {
                self.choices.remove(pvc);
            }
            self.version += 1;
            self.version_for_unused_pvcs += u64::from(self.may_matter_on_other_nodes(chosen));
        }
    }

    /// A capacity that many nodes share makes no difference to any of them while it has plenty left.
    fn may_matter_on_other_nodes(&self, chosen: &VolumeChoice) -> bool {
        let runs_low = |key: &Key| {
            let plenty = self.largest_pvc.saturating_mul(MAX_INTERCHANGEABLE_PVCS as i64 + 1);
            let total = self.capacities.get(key).and_then(|capacity| capacity.total);
            total.is_some_and(|total| total.saturating_sub(self.drawn_from(key)) < plenty)
        };
        !chosen.is_local && (chosen.step.volume.is_some() || chosen.capacity.as_ref().is_some_and(runs_low))
    }

    fn set_drawn(&mut self, pvc: &Key, bytes: i64) {
        let Some(choice) = self.choices.get_mut(pvc) else { return };
        let Some(capacity) = choice.chosen.capacity.clone() else { return };
        let change = bytes - std::mem::replace(&mut choice.drawn_bytes, bytes);
        let drawn = self.drawn_from(&capacity).saturating_add(change);
        store(&mut self.drawn, capacity, (drawn > 0).then_some(drawn));
    }
}
