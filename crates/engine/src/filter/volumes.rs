//! kube-scheduler's volume filters: restrictions, attach limits, binding and zones.

use foldhash::{HashMap, HashSet};

use crate::cluster::{Cluster, NodeEntry, PvcState};
use crate::model::{AccessModes, HOSTNAME_LABEL, Key, Name, Node, Pvc, Test, Volume};
use crate::report::{Refusal, VolumeStep};

/// Each label that ties a volume to a place, with the name that replaced it.
const PLACE_LABELS: [(&str, &str); 4] = [
    ("topology.kubernetes.io/zone", "topology.kubernetes.io/zone"),
    ("topology.kubernetes.io/region", "topology.kubernetes.io/region"),
    ("failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"),
    ("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
];

/// A claim that gets its volume once its pod has a node.
struct UnboundPvc {
    key: Key,
    claim: Pvc,
    /// The volumes that suit it, smallest first. Most such volumes are local, so they are filed by host.
    local: HashMap<Name, Vec<(i64, Name)>>,
    elsewhere: Vec<(i64, Name)>,
    /// A volume names this claim, so it can have no other.
    promised: bool,
}

/// A pod's claims, sorted by what each asks of a node. It holds until the storage's version changes.
#[derive(Default)]
pub struct Volumes {
    /// Why no node will do.
    pub fault: Option<Name>,
    claims: Vec<Key>,
    bound: Vec<Volume>,
    /// The nodes for which volumes are being provisioned.
    pinned: Vec<Name>,
    open: Vec<UnboundPvc>,
}

impl Volumes {
    pub fn new(cluster: &Cluster, claims: &[Key]) -> Self {
        let mut all = Self { claims: claims.to_vec(), ..Self::default() };
        all.claims.sort();
        all.claims.dedup();
        all.fault = all.claims.clone().iter().find_map(|key| all.add(cluster, key).err()).map(Name::from);
        all.fault.take_if(|_| !cluster.policy.filters.volume_binding);
        all.open.sort_by_key(|open| open.claim.bytes);
        all
    }

    fn add(&mut self, cluster: &Cluster, key: &Key) -> Result<(), String> {
        let (storage, name) = (&cluster.storage, key.name());
        let claim = storage.claims.get(key).ok_or_else(|| format!("persistentvolumeclaim {name:?} not found"))?;
        if let Some(fault) = &claim.fault {
            return Err(format!("persistentvolumeclaim {name:?} {fault}"));
        }
        match storage.cluster(key, claim) {
            PvcState::Bound(volume) => {
                let found =
                    storage.volumes.get(volume).ok_or_else(|| format!("persistentvolume {volume:?} not found"))?;
                self.bound.push(found.clone());
            }
            _ if !storage.classes.get(&claim.class).is_some_and(|class| class.waits_for_pod) => {
                return Err("pod has unbound immediate PersistentVolumeClaims".into());
            }
            PvcState::Provisioning(node) => self.pinned.push(node.clone()),
            PvcState::Open => self.open.push(UnboundPvc::new(cluster, key, claim)),
        }
        Ok(())
    }

    pub fn refusals(&self, cluster: &Cluster, entry: &NodeEntry) -> Vec<Refusal> {
        let (filters, node) = (&cluster.policy.filters, &entry.spec);
        if self.fault.is_some() {
            return vec![Refusal::NoVolume];
        }
        let mut all = Vec::new();
        all.extend(self.taken(cluster).next().map(|_| Refusal::ClaimInUse));
        all.extend(self.over_attach_limits(cluster, entry).first().map(|_| Refusal::AttachLimit));
        if filters.volume_binding {
            all.extend(self.bound.iter().any(|volume| !reaches(volume, node)).then_some(Refusal::VolumeAffinity));
            all.extend(self.choose(cluster, node).err());
        }
        all.extend(
            (filters.volume_zone && !self.bound.iter().all(|volume| in_zone(volume, node)))
                .then_some(Refusal::VolumeZone),
        );
        all
    }

    /// Its `ReadWriteOncePod` claims that another pod has.
    pub fn taken(&self, cluster: &Cluster) -> impl Iterator<Item = &Key> {
        self.claims.iter().filter(|key| cluster.storage.is_taken(key))
    }

    /// Each driver that would have too many volumes on the node, and by how many.
    pub fn over_attach_limits<'a>(&self, cluster: &'a Cluster, node: &NodeEntry) -> Vec<(&'a Name, i64)> {
        let limits =
            cluster.storage.attach_limits.get(&node.spec.name).filter(|_| cluster.policy.filters.volume_limits);
        let Some(limits) = limits else { return Vec::new() };
        let attached: HashSet<&Key> = node
            .residents
            .iter()
            .flat_map(|resident| &cluster.shapes.constraint_set(resident.shape).constraints.pvcs)
            .collect();
        let over = limits.iter().filter_map(|(driver, limit)| {
            let is_its = |key: &&Key| cluster.storage.driver(key) == Some(driver);
            let new = self.claims.iter().filter(is_its).filter(|key| !attached.contains(key)).count();
            let excess = (new + attached.iter().copied().filter(is_its).count()) as i64 - i64::from(*limit);
            (new > 0 && excess > 0).then_some((driver, excess))
        });
        over.collect()
    }

    /// What each open claim would get on a node: the smallest volume that suits it, or else a new one.
    pub fn choose(&self, cluster: &Cluster, node: &Node) -> Result<Vec<VolumeStep>, Refusal> {
        if self.pinned.iter().any(|pinned| *pinned != node.name) {
            return Err(Refusal::NoVolume);
        }
        let mut steps: Vec<VolumeStep> = Vec::new();
        for open in &self.open {
            let usable = |(_, name): &&(i64, Name)| {
                steps.iter().all(|step| step.volume.as_ref() != Some(name))
                    && cluster.storage.volumes.get(name).is_some_and(|volume| reaches(volume, node))
            };
            let local = node.labels.get(HOSTNAME_LABEL).and_then(|host| open.local.get(host)?.iter().find(usable));
            let volume =
                local.into_iter().chain(open.elsewhere.iter().find(usable)).min().map(|(_, name)| name.clone());
            if volume.is_none() {
                open.can_be_provisioned(cluster, node)?;
            }
            steps.push(VolumeStep { claim: open.key.clone(), volume });
        }
        Ok(steps)
    }
}

impl UnboundPvc {
    fn new(cluster: &Cluster, key: &Key, claim: &Pvc) -> Self {
        let large_enough =
            |volume: &Volume| volume.bytes >= claim.bytes && volume.block == claim.block && volume.class == claim.class;
        let volumes = || cluster.storage.volumes.iter().filter(|(_, volume)| large_enough(volume));
        let mut suitable: Vec<_> = volumes().filter(|(_, volume)| volume.claim.as_ref() == Some(key)).collect();
        let promised = !suitable.is_empty();
        if !promised {
            suitable.extend(volumes().filter(|(name, volume)| {
                volume.available
                    && volume.claim.is_none()
                    && !cluster.storage.is_chosen(name)
                    && offers(volume.modes, claim.modes)
                    && claim.selector.as_ref().is_none_or(|selector| selector.matches(&volume.labels))
            }));
        }
        suitable.sort_by_key(|&(name, volume)| (volume.bytes, name));
        let mut open =
            Self { key: key.clone(), claim: claim.clone(), local: HashMap::default(), elsewhere: Vec::new(), promised };
        for (name, volume) in suitable {
            let shelf =
                only_host(volume).map_or(&mut open.elsewhere, |host| open.local.entry(host.clone()).or_default());
            shelf.push((volume.bytes, name.clone()));
        }
        open
    }

    fn can_be_provisioned(&self, cluster: &Cluster, node: &Node) -> Result<(), Refusal> {
        let storage = &cluster.storage;
        let class = storage.classes.get(&self.claim.class).filter(|_| !self.promised).ok_or(Refusal::NoVolume)?;
        let allowed = class.allowed_topologies.as_ref().is_none_or(|allowed| allowed.matches(&node.name, &node.labels));
        let driver = class.provisioner.as_ref().filter(|_| allowed).ok_or(Refusal::NoVolume)?;
        let has_room = !storage.reports_capacity.contains_key(driver)
            || storage.capacities.values().any(|capacity| {
                capacity.class == self.claim.class
                    && capacity.largest >= self.claim.bytes
                    && capacity.nodes.as_ref().is_some_and(|nodes| nodes.matches(&node.labels))
            });
        has_room.then_some(()).ok_or(Refusal::NoStorage)
    }
}

fn offers(volume: AccessModes, claim: AccessModes) -> bool {
    volume.read_write_once >= claim.read_write_once
        && volume.read_only_many >= claim.read_only_many
        && volume.read_write_many >= claim.read_write_many
        && volume.read_write_once_pod >= claim.read_write_once_pod
}

fn reaches(volume: &Volume, node: &Node) -> bool {
    volume.affinity.as_ref().is_none_or(|affinity| affinity.matches(&node.name, &node.labels))
}

fn only_host(volume: &Volume) -> Option<&Name> {
    let [term] = volume.affinity.as_ref()?.0.as_slice() else { return None };
    term.labels.0.iter().find_map(|requirement| match &requirement.test {
        Test::In(hosts) if requirement.key == HOSTNAME_LABEL && hosts.len() == 1 => hosts.first(),
        _ => None,
    })
}

/// A node with no place labels at all is in a cluster without zones, and passes.
fn in_zone(volume: &Volume, node: &Node) -> bool {
    PLACE_LABELS.iter().all(|(label, _)| node.labels.get(label).is_none())
        || PLACE_LABELS.iter().all(|(label, successor)| {
            let here = node.labels.get(label).or_else(|| node.labels.get(successor));
            volume
                .labels
                .get(label)
                .is_none_or(|places| here.is_some_and(|here| places.split("__").any(|place| place == here)))
        })
}
