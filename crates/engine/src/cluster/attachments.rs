//! VolumeAttachments. One can outlast its pod, and takes one of its node's slots for as long as it does.

use foldhash::HashMap;

use super::Cluster;
use crate::arena::{PodId, bump};
use crate::model::{Attachment, Key, Name, Pod};

#[derive(Clone)]
struct Entry {
    attachment: Attachment,
    /// Its pod has left to make room. Were it counted until it has gone too, the preemptor would evict again.
    is_on_its_way_out: bool,
}

#[derive(Clone, Default)]
pub struct Attachments {
    entries: HashMap<Name, Entry>,
    by_node: HashMap<Name, Vec<Name>>,
    /// How many pods the cluster shows on each node with each PVC. A trial's moves leave this as it is.
    mounts: HashMap<(Name, Key), i32>,
}

impl Attachments {
    /// Returns whether anything changed.
    pub(super) fn put(&mut self, name: Name, attachment: Option<Attachment>) -> bool {
        if self.entries.get(&name).map(|entry| &entry.attachment) == attachment.as_ref() {
            return false;
        }
        if let Some(old) = self.entries.remove(&name)
            && let Some(names) = self.by_node.get_mut(&old.attachment.node)
        {
            names.retain(|each| *each != name);
            if names.is_empty() {
                self.by_node.remove(&old.attachment.node);
            }
        }
        if let Some(attachment) = attachment {
            self.by_node.entry(attachment.node.clone()).or_default().push(name.clone());
            self.entries.insert(name, Entry { attachment, is_on_its_way_out: false });
        }
        true
    }

    /// Those on a node that are not on their way out.
    pub fn on_node(&self, node: &Name) -> impl Iterator<Item = &Attachment> {
        let entries = self.by_node.get(node).into_iter().flatten().filter_map(|name| self.entries.get(name));
        entries.filter(|entry| !entry.is_on_its_way_out).map(|entry| &entry.attachment)
    }

    pub fn is_mounted(&self, node: &Name, pvc: &Key) -> bool {
        self.mounts.contains_key(&(node.clone(), pvc.clone()))
    }
}

/// The node on which the cluster shows a pod with PVCs.
fn mounting_node(pod: &Pod) -> Option<&Name> {
    pod.node.as_ref().filter(|_| !pod.constraints.pvcs.is_empty() && !pod.phase.is_finished())
}

impl Cluster {
    /// Follows a pod's object: `sign` is 1 for a version that comes, and -1 for one that goes.
    #[inline]
    pub(super) fn count_mounts(&mut self, id: PodId, sign: i32) {
        let pod = &self.pods[id];
        let Some(node) = mounting_node(&pod.spec) else { return };
        let is_awaited = |nominee| self.pods[nominee].status().node() == pod.status().node();
        let makes_room = sign < 0 && (self.options.skip_delays || !self.nominees_where(is_awaited).is_empty());

        let storage = &mut self.storage;
        let attachments = &mut storage.attachments;
        for pvc in &pod.spec.constraints.pvcs {
            bump(&mut attachments.mounts, (node.clone(), pvc.clone()), sign);
            let volume = storage.pvcs.get(pvc).and_then(|pvc| pvc.volume.as_ref());
            for name in attachments.by_node.get(node).into_iter().flatten() {
                if let Some(entry) = attachments.entries.get_mut(name)
                    && Some(&entry.attachment.volume) == volume
                {
                    entry.is_on_its_way_out = makes_room;
                }
            }
        }
    }
}
