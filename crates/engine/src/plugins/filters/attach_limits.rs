//! A CSI driver can attach only so many volumes to a node.

use foldhash::HashSet;

use super::{Filter, Relief, Shortfall, storage_version};
use crate::cluster::Cluster;
use crate::model::{Key, Name};
use crate::plugins::{Counters, NodeContext, PodContext};
use crate::report::Refusal;

pub struct AttachLimits {
    pvcs: Vec<Key>,
}

/// What takes one slot. Two volumes with one handle are one disk.
#[derive(PartialEq, Eq, Hash)]
enum Disk<'a> {
    Handle(&'a Name),
    /// It has no volume yet, or one without a handle.
    Pvc(&'a Key),
}

fn disks<'a>(cluster: &'a Cluster, pvcs: &'a [Key], driver: &Name) -> impl Iterator<Item = Disk<'a>> {
    pvcs.iter().filter(move |pvc| cluster.storage.driver(pvc) == Some(driver)).map(|pvc| {
        let handle = cluster.storage.volume_of(pvc).and_then(|volume| volume.handle.as_ref());
        handle.map_or(Disk::Pvc(pvc), Disk::Handle)
    })
}

/// The disks that are attached to a node though no pod there uses them.
fn disks_left_behind<'a>(cluster: &'a Cluster, node: &'a Name, driver: &Name) -> impl Iterator<Item = Disk<'a>> {
    let storage = &cluster.storage;
    let attachments = storage.attachments.on_node(node).filter(move |attachment| attachment.driver == *driver);
    attachments.filter_map(|attachment| {
        let volume = storage.volumes.get(&attachment.volume)?;
        // A released volume still names its claim, and a new claim may have that name.
        let is_in_use = volume.claim.as_ref().is_some_and(|claim| {
            storage.pvcs.get(&claim.key).is_some_and(|pvc| pvc.volume.as_ref() == Some(&attachment.volume))
                && storage.attachments.is_mounted(node, &claim.key)
        });
        if is_in_use { None } else { volume.handle.as_ref().map(Disk::Handle) }
    })
}

impl AttachLimits {
    /// Each driver that would have too many volumes on the node, and by how many.
    fn excesses<'a>(&'a self, node: NodeContext<'a>) -> Vec<(&'a Name, i64)> {
        let (cluster, name) = (node.cluster, &node.entry().spec.name);
        let mut excesses = Vec::new();
        for (driver, limit) in cluster.storage.node_drivers.get(name).into_iter().flatten() {
            let Some(limit) = limit else { continue };
            let mut attached: HashSet<Disk> = disks_left_behind(cluster, name, driver).collect();
            for resident in &node.entry().residents {
                attached.extend(disks(cluster, &cluster.shapes.constraint_set(resident.shape).pvcs, driver));
            }
            let before = attached.len();
            attached.extend(disks(cluster, &self.pvcs, driver));
            let excess = attached.len() as i64 - i64::from(*limit);
            if attached.len() > before && excess > 0 {
                excesses.push((driver, excess));
            }
        }
        excesses
    }
}

impl Filter for AttachLimits {
    fn prepare(pod: PodContext, _: &mut Counters) -> Option<Self> {
        let pvcs = &pod.constraint_set().pvcs;
        let has_limits = pod.cluster.policy.filters.volume_limits && !pod.cluster.storage.node_drivers.is_empty();
        (has_limits && !pvcs.is_empty()).then(|| Self { pvcs: pvcs.clone() })
    }

    fn cache_key(pod: PodContext) -> u64 {
        storage_version(pod)
    }

    fn check(&self, node: NodeContext) -> Result<(), Refusal> {
        if self.excesses(node).is_empty() { Ok(()) } else { Err(Refusal::AttachLimit) }
    }

    /// A volume that several pods share is detached only when all of them have gone.
    fn relief<'a>(&'a self, node: NodeContext<'a>) -> Relief<'a> {
        let shortfalls = self.excesses(node).into_iter().map(|(driver, excess)| {
            Shortfall::on_node(node, excess, move |victim| {
                disks(node.cluster, &node.cluster.shapes.constraint_set(victim.shape).pvcs, driver).count() as i64
            })
        });
        Relief::Recheck(shortfalls.collect())
    }
}
