//! A PVC that waits for its first consumer needs a volume on the pod's node: one that exists, or a new one.

use foldhash::HashMap;

use super::{Filter, Relief, storage_version};
use crate::cluster::{Assigned, Cluster, PvcState};
use crate::model::{AccessModes, HOSTNAME_LABEL, Key, Name, Node, Pvc, Test, Volume};
use crate::plugins::{Counters, NodeContext, PodContext};
use crate::report::{Refusal, VolumeStep};

#[derive(Default)]
pub struct VolumeBinding {
    fault: Option<Name>,
    /// The steps that were chosen before, for another pod or by another scheduler.
    under_way: Vec<VolumeStep>,
    /// The nodes for which volumes are being provisioned.
    pinned_to: Vec<Name>,
    /// Smallest first.
    unbound: Vec<UnboundPvc>,
}

impl VolumeBinding {
    /// The error is why no node will do.
    fn add(&mut self, cluster: &Cluster, key: &Key) -> Result<(), String> {
        let storage = &cluster.storage;
        let name = key.name();
        let pvc = storage.pvcs.get(key).ok_or_else(|| format!("persistentvolumeclaim {name:?} not found"))?;
        if let Some(fault) = &pvc.fault {
            return Err(format!("persistentvolumeclaim {name:?} {fault}"));
        }
        let waits_for_pod = storage.classes.get(&pvc.class).is_some_and(|class| class.waits_for_pod);
        match storage.state(key, pvc) {
            PvcState::Bound(volume) if !storage.volumes.contains_key(volume) => {
                return Err(format!("persistentvolume {volume:?} not found"));
            }
            PvcState::Bound(_) if pvc.volume.is_some() => {}
            PvcState::Bound(volume) => {
                self.under_way.push(VolumeStep { claim: key.clone(), volume: Some(volume.clone()) });
            }
            _ if !waits_for_pod => return Err("pod has unbound immediate PersistentVolumeClaims".into()),
            PvcState::Provisioning(node) => {
                self.under_way.push(VolumeStep { claim: key.clone(), volume: None });
                self.pinned_to.push(node.clone());
            }
            PvcState::Unbound => self.unbound.push(UnboundPvc::new(cluster, key, pvc)),
        }
        Ok(())
    }

    /// What each unbound PVC would get on a node: the smallest volume that suits it, or else a new one.
    fn choose(&self, cluster: &Cluster, node: &Node) -> Result<Vec<VolumeStep>, Refusal> {
        if self.fault.is_some() || self.pinned_to.iter().any(|pinned| *pinned != node.name) {
            return Err(Refusal::NoVolume);
        }
        let mut steps: Vec<VolumeStep> = Vec::new();
        for unbound in &self.unbound {
            let volume = unbound.smallest_volume(cluster, node, &steps);
            if volume.is_none() {
                unbound.check_provisioning(cluster, node)?;
            }
            steps.push(VolumeStep { claim: unbound.key.clone(), volume });
        }
        Ok(steps)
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
            if let Err(fault) = binding.add(pod.cluster, key) {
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
        let is_large_enough =
            |volume: &Volume| volume.bytes >= pvc.bytes && volume.block == pvc.block && volume.class == pvc.class;
        let volumes = || storage.volumes.iter().filter(|(_, volume)| is_large_enough(volume));
        let mut suitable: Vec<_> = volumes().filter(|(_, volume)| volume.claim.as_ref() == Some(key)).collect();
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

    /// `taken` are the steps for the pod's other PVCs.
    fn smallest_volume(&self, cluster: &Cluster, node: &Node, taken: &[VolumeStep]) -> Option<Name> {
        let is_usable = |(_, name): &&SizedVolume| {
            let affinity = cluster.storage.volumes.get(name).and_then(|volume| volume.affinity.as_ref());
            taken.iter().all(|step| step.volume.as_ref() != Some(name))
                && affinity.is_none_or(|affinity| affinity.matches(&node.name, &node.labels))
        };
        let local = node.labels.get(HOSTNAME_LABEL).and_then(|host| self.by_host.get(host)?.iter().find(is_usable));
        let remote = self.elsewhere.iter().find(is_usable);
        local.into_iter().chain(remote).min().map(|(_, name)| name.clone())
    }

    fn check_provisioning(&self, cluster: &Cluster, node: &Node) -> Result<(), Refusal> {
        let storage = &cluster.storage;
        let class = storage.classes.get(&self.pvc.class).ok_or(Refusal::NoVolume)?;
        let driver = class.provisioner.as_ref().ok_or(Refusal::NoVolume)?;
        let is_allowed = class.allowed_topologies.as_ref().is_none_or(|terms| terms.matches(&node.name, &node.labels));
        if self.is_prebound || !is_allowed {
            return Err(Refusal::NoVolume);
        }
        let has_room = !storage.reports_capacity.contains_key(driver)
            || storage.capacities.values().any(|capacity| {
                capacity.class == self.pvc.class
                    && capacity.largest >= self.pvc.bytes
                    && capacity.nodes.as_ref().is_some_and(|nodes| nodes.matches(&node.labels))
            });
        if has_room { Ok(()) } else { Err(Refusal::NoStorage) }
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
