//! Claims and volumes, and the choices that Berth has made for them that the cluster does not show yet.

use std::hash::Hash;

use foldhash::HashMap;

use super::Cluster;
use crate::arena::{NodeId, PodId, bump};
use crate::filter::Volumes;
use crate::model::{Key, Name, Pvc, StorageCapacity, StorageChange, StorageClass, Volume};
use crate::report::VolumeStep;

struct Choice {
    by: PodId,
    node: Name,
    /// `None` where a volume is to be provisioned.
    volume: Option<Name>,
}

/// How far a claim is on its way to a volume.
pub enum PvcState<'a> {
    /// Bound, or about to be.
    Bound(&'a Name),
    /// A volume is being provisioned for this node.
    Provisioning(&'a Name),
    Open,
}

#[derive(Default)]
pub struct Storage {
    pub claims: HashMap<Key, Pvc>,
    pub volumes: HashMap<Name, Volume>,
    pub classes: HashMap<Name, StorageClass>,
    pub capacities: HashMap<Key, StorageCapacity>,
    pub reports_capacity: HashMap<Name, ()>,
    pub attach_limits: HashMap<Name, Vec<(Name, u32)>>,
    /// How many pods on nodes use each claim.
    users: HashMap<Key, i32>,
    choices: HashMap<Key, Choice>,
    chosen_volumes: HashMap<Name, i32>,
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
            StorageChange::Pvc(key, claim) => {
                if claim.as_ref().is_none_or(|claim| claim.volume.is_some()) {
                    self.forget_choice(&key);
                }
                store(&mut self.claims, key, claim)
            }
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

    pub fn cluster<'a>(&'a self, key: &Key, claim: &'a Pvc) -> PvcState<'a> {
        match (&claim.volume, self.choices.get(key), &claim.selected_node) {
            (Some(volume), ..) | (_, Some(Choice { volume: Some(volume), .. }), _) => PvcState::Bound(volume),
            (_, Some(Choice { node, .. }), _) | (.., Some(node)) => PvcState::Provisioning(node),
            (None, None, None) => PvcState::Open,
        }
    }

    /// The CSI driver that attaches a claim's volume, or will.
    pub fn driver(&self, key: &Key) -> Option<&Name> {
        let claim = self.claims.get(key)?;
        match self.cluster(key, claim) {
            PvcState::Bound(volume) => self.volumes.get(volume)?.driver.as_ref(),
            _ => self.classes.get(&claim.class)?.provisioner.as_ref(),
        }
    }

    pub fn is_chosen(&self, volume: &Name) -> bool {
        self.chosen_volumes.contains_key(volume)
    }

    /// A `ReadWriteOncePod` claim that a pod already has.
    pub fn is_taken(&self, key: &Key) -> bool {
        self.is_exclusive(key) && self.users.contains_key(key)
    }

    fn is_exclusive(&self, key: &Key) -> bool {
        self.claims.get(key).is_some_and(|claim| claim.modes.read_write_once_pod)
    }

    pub(super) fn count_users(&mut self, claims: &[Key], sign: i32) {
        for key in claims {
            bump(&mut self.users, key.clone(), sign);
            self.version += u64::from(self.is_exclusive(key));
        }
    }

    /// What must happen to these claims before their pod is bound.
    pub fn steps(&self, claims: &[Key]) -> Vec<VolumeStep> {
        let unbound = claims.iter().filter(|&key| self.claims.get(key).is_some_and(|claim| claim.volume.is_none()));
        let volume = |key: &Key| self.choices.get(key).and_then(|choice| choice.volume.clone());
        unbound.map(|key| VolumeStep { claim: key.clone(), volume: volume(key) }).collect()
    }

    pub(super) fn forget_choices(&mut self, pod: PodId, claims: &[Key]) {
        for key in claims {
            if self.choices.get(key).is_some_and(|choice| choice.by == pod) {
                self.forget_choice(key);
            }
        }
    }

    fn forget_choice(&mut self, key: &Key) {
        if let Some(choice) = self.choices.remove(key) {
            choice.volume.into_iter().for_each(|volume| _ = bump(&mut self.chosen_volumes, volume, -1));
            self.version += 1;
        }
    }
}

impl Cluster {
    /// Settles a pod's open claims for the node that it has just been given, so that no other pod counts on the same volume.
    pub(super) fn choose_volumes(&mut self, pod: PodId, node: NodeId) {
        let claims = &self.pods[pod].spec.constraints.pvcs;
        if claims.is_empty() {
            return;
        }
        let node = &self.nodes[node].spec;
        for VolumeStep { claim, volume } in Volumes::new(self, claims).choose(self, node).unwrap_or_default() {
            volume.iter().for_each(|volume| _ = bump(&mut self.storage.chosen_volumes, volume.clone(), 1));
            self.storage.choices.insert(claim, Choice { by: pod, node: node.name.clone(), volume });
            self.storage.version += 1;
        }
    }
}
