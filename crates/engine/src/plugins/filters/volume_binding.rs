//! A PVC that waits for its first consumer needs a volume on the pod's node: one that exists, or a new one.

use super::{Filter, Relief, storage_version};
use crate::cluster::{Anchors, Assigned, Cluster, PvcState, VolumeChoice, anchors_of_labels, anchors_of_terms};
use crate::model::{AccessModes, Key, Name, Node, NodeSelector, NodeTerm, Pod, Pvc, Volume};
use crate::plugins::{Counters, NodeContext, PodContext};
use crate::report::{Refusal, VolumeStep};

#[derive(Default)]
pub struct VolumeBinding {
    fault: Option<Name>,
    /// What was chosen before, for another pod or by another scheduler.
    under_way: Vec<VolumeChoice>,
    /// The nodes for which volumes are being provisioned that only one node can mount.
    pinned_to: Vec<Name>,
    /// Where a volume that many nodes can mount is being provisioned, the terms that such a node must match.
    within: Vec<NodeSelector>,
    /// Smallest first.
    unbound: Vec<UnboundPvc>,
}

impl VolumeBinding {
    /// The error is why no node will do.
    fn add(&mut self, cluster: &Cluster, pod: &Pod, key: &Key) -> Result<(), String> {
        let storage = &cluster.storage;
        let name = key.name();
        let is_ephemeral = pod.constraints.ephemeral_pvcs.contains(key);
        let Some(pvc) = storage.pvcs.get(key) else {
            return Err(match is_ephemeral {
                true => format!("waiting for ephemeral volume controller to create the persistentvolumeclaim {name:?}"),
                false => format!("persistentvolumeclaim {name:?} not found"),
            });
        };
        if let Some(fault) = &pvc.fault {
            return Err(format!("persistentvolumeclaim {name:?} {fault}"));
        }
        if is_ephemeral && !pvc.is_owned_by(pod) {
            return Err(format!("PVC {key} was not created for pod {} (pod is not owner)", pod.key));
        }
        let waits_for_pod = storage.classes.get(&pvc.class).is_some_and(|class| class.waits_for_pod);
        match storage.state(key, pvc) {
            PvcState::Bound(volume) if !storage.volumes.contains_key(volume) => {
                return Err(format!("persistentvolume {volume:?} not found"));
            }
            PvcState::Bound(_) if pvc.volume.is_some() => {}
            PvcState::Bound(_) => self.under_way.extend(storage.choice(key).cloned()),
            _ if !waits_for_pod => return Err("pod has unbound immediate PersistentVolumeClaims".into()),
            PvcState::Provisioning(node) => self.add_provisioning(cluster, key, pvc, node),
            PvcState::Unbound => self.unbound.push(UnboundPvc::new(cluster, key, pvc)),
        }
        Ok(())
    }

    fn add_provisioning(&mut self, cluster: &Cluster, key: &Key, pvc: &Pvc, node: &Name) {
        let storage = &cluster.storage;
        let step = VolumeStep { claim: key.clone(), volume: None, node: node.clone() };
        let choice = storage.choice(key).cloned().unwrap_or(VolumeChoice { step, capacity: None, is_local: false });
        if pvc.modes.read_write_many || pvc.modes.read_only_many {
            let capacity = choice.capacity.as_ref().and_then(|capacity| storage.capacities.get(capacity));
            let near_capacity =
                capacity.and_then(|capacity| capacity.nodes.clone()).filter(|nodes| !nodes.0.is_empty());
            self.within.extend(near_capacity.map(|labels| NodeSelector(vec![NodeTerm { labels, name: Vec::new() }])));
            self.within.extend(storage.classes.get(&pvc.class).and_then(|class| class.allowed_topologies.clone()));
        } else {
            self.pinned_to.push(node.clone());
        }
        self.under_way.push(choice);
    }

    /// What each unbound PVC would get on a node: the smallest volume that suits it, or else a new one.
    fn choose(&self, cluster: &Cluster, node: &Node) -> Result<Vec<VolumeChoice>, Refusal> {
        let reaches_all = self.pinned_to.iter().all(|pinned| *pinned == node.name)
            && self.within.iter().all(|terms| terms.matches(&node.name, &node.labels));
        if self.fault.is_some() || !reaches_all {
            return Err(Refusal::NoVolume);
        }
        let mut choices: Vec<VolumeChoice> = Vec::new();
        for unbound in &self.unbound {
            let volume = unbound.smallest_volume(cluster, node, &choices);
            let capacity = if volume.is_none() { unbound.provision(cluster, node, &choices)? } else { None };
            let step = VolumeStep { claim: unbound.key.clone(), volume, node: node.name.clone() };
            choices.push(VolumeChoice { step, capacity, is_local: false });
        }
        Ok(choices)
    }
}

impl Filter for VolumeBinding {
    fn prepare(pod: PodContext, _: &mut Counters) -> Option<Self> {
        let pvcs = &pod.constraint_set().pvcs;
        if pvcs.is_empty() || !pod.cluster.policy.filters.volume_binding {
            return None;
        }
        let mut binding = Self::default();
        for key in pvcs {
            if let Err(fault) = binding.add(pod.cluster, &pod.cluster.pods[pod.id].spec, key) {
                return Some(Self { fault: Some(fault.into()), ..Self::default() });
            }
        }
        binding.unbound.sort_by_key(|unbound| unbound.pvc.bytes);
        (binding.under_way.len() + binding.unbound.len() > 0).then_some(binding)
    }

    fn cache_key(pod: PodContext) -> u64 {
        storage_version(pod)
    }

    fn check(&self, node: NodeContext) -> Result<(), Refusal> {
        self.choose(node.cluster, &node.entry().spec).map(drop)
    }

    /// A victim's volume stays with its PVC.
    fn relief(&self, _: NodeContext) -> Relief<'_> {
        Relief::Nothing
    }

    fn assign(&self, node: NodeContext, assigned: &mut Assigned) {
        assigned.volumes.extend_from_slice(&self.under_way);
        for choice in self.choose(node.cluster, &node.entry().spec).unwrap_or_default() {
            assigned.volumes.push(VolumeChoice { is_local: is_local(node.cluster, &choice), ..choice });
        }
    }

    fn fault(&self) -> Option<&Name> {
        self.fault.as_ref()
    }
}

/// Whether only one node can reach what has been chosen.
fn is_local(cluster: &Cluster, choice: &VolumeChoice) -> bool {
    let storage = &cluster.storage;
    let anchors = || -> Anchors {
        match &choice.step.volume {
            Some(volume) => anchors_of_terms(storage.volumes.get(volume)?.affinity.as_ref()?),
            None => anchors_of_labels(storage.capacities.get(choice.capacity.as_ref()?)?.nodes.as_ref()?),
        }
    };
    let anchors = anchors();
    let Some(&[(key, value)]) = anchors.as_deref() else { return false };
    cluster.nodes.table().topology(key).nodes_with(value).len() == 1
}

struct UnboundPvc {
    key: Key,
    pvc: Pvc,
    /// The volumes that name this PVC in their `claimRef`, smallest first. If there are any, it can have no other.
    prebound: Vec<Name>,
}

impl UnboundPvc {
    fn new(cluster: &Cluster, key: &Key, pvc: &Pvc) -> Self {
        let storage = &cluster.storage;
        let is_promised = |volume: &Volume| {
            could_serve(volume, pvc) && volume.claim.as_ref().is_some_and(|claim| claim.names(key, &pvc.uid))
        };
        let mut prebound = storage.volumes_promised_to(key).to_vec();
        prebound.retain(|name| storage.volumes.get(name).is_some_and(is_promised));
        prebound.sort_by_key(|name| (storage.volumes.get(name).map(|volume| volume.bytes), name.clone()));
        Self { key: key.clone(), pvc: pvc.clone(), prebound }
    }

    /// `taken` are the choices for the pod's other PVCs.
    fn smallest_volume(&self, cluster: &Cluster, node: &Node, taken: &[VolumeChoice]) -> Option<Name> {
        let storage = &cluster.storage;
        let pvc = &self.pvc;
        let in_reach = |name: &Name| {
            let volume = storage.volumes.get(name)?;
            let is_in_reach = taken.iter().all(|choice| choice.step.volume.as_ref() != Some(name))
                && volume.affinity.as_ref().is_none_or(|affinity| affinity.matches(&node.name, &node.labels));
            is_in_reach.then_some(volume)
        };
        if !self.prebound.is_empty() {
            return self.prebound.iter().find(|name| in_reach(name).is_some()).cloned();
        }
        let suits = |volume: &Volume| {
            could_serve(volume, pvc)
                && offers(volume.modes, pvc.modes)
                && pvc.selector.as_ref().is_none_or(|selector| selector.matches(&volume.labels))
        };
        let smallest_of_each = storage.free_volumes.near(&node.labels).filter_map(|volumes| {
            let large_enough = volumes.range((pvc.class.clone(), pvc.bytes, Name::default())..);
            let mut of_its_class = large_enough.take_while(|(class, ..)| *class == pvc.class);
            of_its_class.find(|(.., name)| in_reach(name).is_some_and(suits))
        });
        smallest_of_each.min().map(|(.., name)| name.clone())
    }

    /// Whether a volume can be provisioned for a node, and from which capacity, if its driver publishes any.
    fn provision(&self, cluster: &Cluster, node: &Node, taken: &[VolumeChoice]) -> Result<Option<Key>, Refusal> {
        let storage = &cluster.storage;
        let class = storage.classes.get(&self.pvc.class).ok_or(Refusal::NoVolume)?;
        let driver = class.provisioner.as_ref().ok_or(Refusal::NoVolume)?;
        let is_allowed = class.allowed_topologies.as_ref().is_none_or(|terms| terms.matches(&node.name, &node.labels));
        if !self.prebound.is_empty() || !is_allowed {
            return Err(Refusal::NoVolume);
        }
        if !storage.drivers.get(driver).is_some_and(|driver| driver.reports_capacity) {
            return Ok(None);
        }
        let has_room = |key: &&Key| {
            let Some(capacity) = storage.capacities.get(*key) else { return false };
            let own = taken.iter().filter(|choice| choice.capacity.as_ref() == Some(key));
            let own_bytes = own.filter_map(|choice| storage.pvcs.get(&choice.step.claim)).map(|pvc| pvc.bytes);
            let needed = own_bytes.fold(self.pvc.bytes, i64::saturating_add).saturating_add(storage.drawn_from(key));
            capacity.class == self.pvc.class
                && capacity.nodes.as_ref().is_some_and(|nodes| nodes.matches(&node.labels))
                && capacity.largest >= self.pvc.bytes
                && capacity.total.is_none_or(|total| total >= needed)
        };
        let first_of_each = storage.capacities_near.near(&node.labels).filter_map(|keys| keys.iter().find(has_room));
        let key = first_of_each.min().ok_or(Refusal::NoStorage)?;
        Ok(Some(key.clone()))
    }
}

fn offers(volume: AccessModes, pvc: AccessModes) -> bool {
    volume.read_write_once >= pvc.read_write_once
        && volume.read_only_many >= pvc.read_only_many
        && volume.read_write_many >= pvc.read_write_many
        && volume.read_write_once_pod >= pvc.read_write_once_pod
}

fn could_serve(volume: &Volume, pvc: &Pvc) -> bool {
    volume.bytes >= pvc.bytes
        && volume.block == pvc.block
        && volume.class == pvc.class
        && volume.attributes_class == pvc.attributes_class
        && !volume.is_being_deleted
}
