//! PVCs and volumes, and the choices that Berth has made for them that the cluster does not show yet.

use std::hash::Hash;

use foldhash::HashMap;

use crate::arena::bump;
use crate::model::{Key, Name, Pvc, StorageCapacity, StorageChange, StorageClass, Volume};
use crate::report::VolumeStep;

/// What the placements of a PVC's pods have assigned to it.
struct Choice {
    pods: i32,
    node: Name,
    /// `None` where a volume is to be provisioned.
    volume: Option<Name>,
}

/// How far a PVC is on its way to a volume.
pub enum PvcState<'a> {
    /// Bound, or about to be.
    Bound(&'a Name),
    /// A volume is being provisioned for this node.
    Provisioning(&'a Name),
    Unbound,
}

#[derive(Default)]
pub struct Storage {
    pub pvcs: HashMap<Key, Pvc>,
    pub volumes: HashMap<Name, Volume>,
    pub classes: HashMap<Name, StorageClass>,
    pub capacities: HashMap<Key, StorageCapacity>,
    /// The CSI drivers that publish their capacity.
    pub reports_capacity: HashMap<Name, ()>,
    /// By node, how many volumes each CSI driver can attach.
    pub attach_limits: HashMap<Name, Vec<(Name, u32)>>,
    /// How many pods on nodes use each PVC.
    users: HashMap<Key, i32>,
    choices: HashMap<Key, Choice>,
    /// The PVC that each volume was chosen for.
    chosen_volumes: HashMap<Name, Key>,
    /// Rises with anything that can alter a volume filter's verdict on a node whose own pods have not changed.
    pub version: u64,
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
            StorageChange::Pvc(key, pvc) => store(&mut self.pvcs, key, pvc),
            StorageChange::Volume(name, volume) => store(&mut self.volumes, name, volume),
            StorageChange::Class(name, class) => store(&mut self.classes, name, class),
            StorageChange::Capacity(key, capacity) => store(&mut self.capacities, key, capacity),
            StorageChange::ReportsCapacity(driver, does) => {
                store(&mut self.reports_capacity, driver, does.then_some(()))
            }
            StorageChange::AttachLimits(node, limits) => {
                store(&mut self.attach_limits, node, Some(limits).filter(|limits| !limits.is_empty()))
            }
        };
        self.version += u64::from(changed);
        changed
    }

    pub fn state<'a>(&'a self, key: &Key, pvc: &'a Pvc) -> PvcState<'a> {
        let choice = self.choices.get(key);
        if let Some(volume) = pvc.volume.as_ref().or_else(|| choice?.volume.as_ref()) {
            return PvcState::Bound(volume);
        }
        match choice.map(|choice| &choice.node).or(pvc.selected_node.as_ref()) {
            Some(node) => PvcState::Provisioning(node),
            None => PvcState::Unbound,
        }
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

    fn is_exclusive(&self, key: &Key) -> bool {
        self.pvcs.get(key).is_some_and(|pvc| pvc.modes.read_write_once_pod)
    }

    pub(super) fn count_users(&mut self, pvcs: &[Key], sign: i32) {
        for key in pvcs {
            bump(&mut self.users, key.clone(), sign);
            self.version += u64::from(self.is_exclusive(key));
        }
    }

    /// A choice stands for as long as any pod that was placed with it is on its node.
    pub(super) fn count_choices(&mut self, steps: &[VolumeStep], node: &Name, sign: i32) {
        for step in steps {
            let new_choice = || Choice { pods: 0, node: node.clone(), volume: step.volume.clone() };
            let choice = self.choices.entry(step.claim.clone()).or_insert_with(new_choice);
            choice.pods += sign;
            let is_kept = choice.pods > 0;
            if let Some(volume) = choice.volume.clone() {
                store(&mut self.chosen_volumes, volume, is_kept.then(|| step.claim.clone()));
            }
            if !is_kept {
                self.choices.remove(&step.claim);
            }
            self.version += 1;
        }
    }
}
