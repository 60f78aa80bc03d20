//! A PVC that waits for its first consumer needs a volume on the pod's node: one that exists, or a new one.

use foldhash::HashMap;

use super::{Filter, Relief, hash, storage_version};
use crate::cluster::{Assigned, Cluster, PvcState, VolumeChoice};
use crate::model::{
    AccessModes, HOSTNAME_LABEL, Key, Name, Node, NodeSelector, NodeTerm, Pod, Pvc, StorageCapacity, Test, Volume,
};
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
        if is_ephemeral && !pvc.owner.as_ref().is_some_and(|owner| owner.names(&pod.key, &pod.uid)) {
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
        let choice = storage.choice(key).cloned().unwrap_or(VolumeChoice { step, capacity: None });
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
            choices.push(VolumeChoice { step, capacity });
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
        if pod.constraints().ephemeral_pvcs.is_empty() {
            return storage_version(pod);
        }
        // A pod that replaces another of its name has the same constraints, but does not own its PVCs.
        hash((storage_version(pod), &pod.cluster.pods[pod.id].spec.uid))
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
        assigned.volumes.extend(self.choose(node.cluster, &node.entry().spec).unwrap_or_default());
    }

    fn fault(&self) -> Option<&Name> {
        self.fault.as_ref()
    }
}

/// A volume's size and name, which is the order in which volumes are preferred.
type SizedVolume = (i64, Name);

struct UnboundPvc {
    key: Key,
    pvc: Pvc,
    /// The volumes that suit it, smallest first. Most such volumes are local, so they are filed by host.
    by_host: HashMap<Name, Vec<SizedVolume>>,
    elsewhere: Vec<SizedVolume>,
    /// A volume names this PVC in its `claimRef`, so it can have no other.
    is_prebound: bool,
}

impl UnboundPvc {
    fn new(cluster: &Cluster, key: &Key, pvc: &Pvc) -> Self {
        let storage = &cluster.storage;
        let could_serve = |volume: &Volume| {
            volume.bytes >= pvc.bytes
                && volume.block == pvc.block
                && volume.class == pvc.class
                && volume.attributes_class == pvc.attributes_class
                && !volume.is_being_deleted
        };
        let is_promised = |volume: &Volume| volume.claim.as_ref().is_some_and(|claim| claim.names(key, &pvc.uid));
        let volumes = || storage.volumes.iter().filter(|(_, volume)| could_serve(volume));
        let mut suitable: Vec<_> = volumes().filter(|(_, volume)| is_promised(volume)).collect();
        let is_prebound = !suitable.is_empty();
        if !is_prebound {
            suitable.extend(volumes().filter(|(name, volume)| {
                volume.available
                    && volume.claim.is_none()
                    && !storage.is_chosen(name)
                    && offers(volume.modes, pvc.modes)
                    && pvc.selector.as_ref().is_none_or(|selector| selector.matches(&volume.labels))
            }));
        }
        suitable.sort_by_key(|&(name, volume)| (volume.bytes, name));

        let mut by_host: HashMap<Name, Vec<SizedVolume>> = HashMap::default();
        let mut elsewhere = Vec::new();
        for (name, volume) in suitable {
            match only_host(volume) {
                Some(host) => by_host.entry(host.clone()).or_default().push((volume.bytes, name.clone())),
                None => elsewhere.push((volume.bytes, name.clone())),
            }
        }
        Self { key: key.clone(), pvc: pvc.clone(), by_host, elsewhere, is_prebound }
    }

    /// `taken` are the choices for the pod's other PVCs.
    fn smallest_volume(&self, cluster: &Cluster, node: &Node, taken: &[VolumeChoice]) -> Option<Name> {
        let is_usable = |(_, name): &&SizedVolume| {
            let affinity = cluster.storage.volumes.get(name).and_then(|volume| volume.affinity.as_ref());
            taken.iter().all(|choice| choice.step.volume.as_ref() != Some(name))
                && affinity.is_none_or(|affinity| affinity.matches(&node.name, &node.labels))
        };
        let local = node.labels.get(HOSTNAME_LABEL).and_then(|host| self.by_host.get(host)?.iter().find(is_usable));
        let remote = self.elsewhere.iter().find(is_usable);
        local.into_iter().chain(remote).min().map(|(_, name)| name.clone())
    }

    /// Whether a volume can be provisioned for a node, and from which capacity, if its driver publishes any.
    fn provision(&self, cluster: &Cluster, node: &Node, taken: &[VolumeChoice]) -> Result<Option<Key>, Refusal> {
        let storage = &cluster.storage;
        let class = storage.classes.get(&self.pvc.class).ok_or(Refusal::NoVolume)?;
        let driver = class.provisioner.as_ref().ok_or(Refusal::NoVolume)?;
        let is_allowed = class.allowed_topologies.as_ref().is_none_or(|terms| terms.matches(&node.name, &node.labels));
        if self.is_prebound || !is_allowed {
            return Err(Refusal::NoVolume);
        }
        if !storage.drivers.get(driver).is_some_and(|driver| driver.reports_capacity) {
            return Ok(None);
        }
        let has_room = |&(key, capacity): &(&Key, &StorageCapacity)| {
            let own = taken.iter().filter(|choice| choice.capacity.as_ref() == Some(key));
            let own_bytes = own.filter_map(|choice| storage.pvcs.get(&choice.step.claim)).map(|pvc| pvc.bytes);
            let needed = own_bytes.fold(self.pvc.bytes, i64::saturating_add).saturating_add(storage.drawn_from(key));
            capacity.largest >= self.pvc.bytes && capacity.total.is_none_or(|total| total >= needed)
        };
        let in_reach = storage.capacities.iter().filter(|(_, capacity)| {
            capacity.class == self.pvc.class && capacity.nodes.as_ref().is_some_and(|nodes| nodes.matches(&node.labels))
        });
        let key = in_reach.filter(has_room).map(|(key, _)| key).min().ok_or(Refusal::NoStorage)?;
        Ok(Some(key.clone()))
    }
}

fn offers(volume: AccessModes, pvc: AccessModes) -> bool {
    volume.read_write_once >= pvc.read_write_once
        && volume.read_only_many >= pvc.read_only_many
        && volume.read_write_many >= pvc.read_write_many
        && volume.read_write_once_pod >= pvc.read_write_once_pod
}

fn only_host(volume: &Volume) -> Option<&Name> {
    let [term] = volume.affinity.as_ref()?.0.as_slice() else { return None };
    term.labels.0.iter().find_map(|requirement| match &requirement.test {
        Test::In(hosts) if requirement.key == HOSTNAME_LABEL && hosts.len() == 1 => hosts.first(),
        _ => None,
    })
}
