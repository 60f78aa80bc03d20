//! The PodGroups that Volcano's controller makes for pods that name none, and leaves behind when it stops.
//!
//! There is one for each owner, named `podgroup-<owner UID>`. The controller wrote that name on each new pod, kept the
//! minimum and `minResources` in step with the owner, and deleted the group when the owner was scaled to nothing.
//! Berth writes none of that, and reads the group as if it had been done.

use berth_engine::model::{Group, GroupKey, GroupKind, Key, Name, Resources};
use smol_str::format_smolstr;

use super::marks::Marks;
use super::{Catalog, Sink};
use crate::{Facts, Kind, Meta, Pod};

const PREFIX: &str = "podgroup-";

/// The UID in such a group's name.
pub fn owner_uid(pod_group: &GroupKey) -> Option<&str> {
    pod_group.key.name().strip_prefix(PREFIX).filter(|_| pod_group.kind == GroupKind::PodGroup)
}

/// The group that Volcano's controller would give to this pod of a workload.
pub fn key_for(pod: &Pod) -> Option<GroupKey> {
    let owner = pod.facts.owner.as_ref()?;
    let key = Key::new(pod.model.key.namespace(), &format_smolstr!("{PREFIX}{}", owner.uid));
    Some(GroupKey { key, kind: GroupKind::PodGroup })
}

/// Whether the pod's PodGroup, if it names one, only stands for its owner or for the pod itself.
pub fn is_in_owners_group(pod: &Pod, marks: &Marks) -> bool {
    marks.pod_group.is_none_or(|(kind, name)| kind == GroupKind::PodGroup && stands_for_owner(name, pod))
}

/// Whether Volcano's controller would give a PodGroup of this name to the pod.
pub fn stands_for_owner(name: &str, pod: &Pod) -> bool {
    let uid: &Name = match &pod.facts.owner {
        Some(owner) if owner.kind == Some(Kind::VolcanoJob) => return false,
        Some(owner) => &owner.uid,
        None => &pod.model.uid,
    };
    name.strip_prefix(PREFIX) == Some(uid)
}

/// Tells these groups from a user's `podgroup-training`, and from the group of a Volcano Job that is named `podgroup`.
fn was_made_by_controller(key: &GroupKey, meta: &Meta) -> bool {
    let Some(uid) = owner_uid(key) else { return false };
    match &meta.owner {
        Some(owner) => owner.uid == uid && owner.kind != Some(Kind::VolcanoJob),
        // Deleting the owner with `--cascade=orphan` strips the reference.
        None => uid.split('-').map(str::len).eq([8, 4, 4, 4, 12]),
    }
}

impl Catalog {
    /// The group as Volcano's controller would have kept it. Any other is returned as it is.
    ///
    /// `newest_request` is that of its newest pod, if it has any.
    pub(super) fn follow_owner(&self, mut group: Group, meta: &Meta, newest_request: Option<&Resources>) -> Group {
        if !was_made_by_controller(&group.key, meta) {
            return group;
        }
        let namespace = self.namespaces.get(meta.key.namespace());
        let owner = namespace.zip(meta.owner.as_ref()).and_then(|(namespace, owner)| namespace.owner_terms(owner));
        let min_pods = owner.and_then(|owner| owner.min_pods).unwrap_or(group.min_pods);
        // Its `minResources` are those of the minimum and the template that the controller last saw.
        let is_still_needed = |request: &Resources| {
            let needed = |resource| request.get(resource).unwrap_or(0).saturating_mul(min_pods.into());
            group.min_resources.iter().all(|(resource, amount)| amount <= needed(resource.as_str()))
        };
        if min_pods != group.min_pods || !newest_request.is_some_and(is_still_needed) {
            group.min_resources = Resources::default();
            group.quota_request = Resources::default();
        }
        group.min_pods = min_pods;
        group
    }

    /// Moves the owner's pods into its group, or out of it, now that the object has come or gone.
    pub(super) fn regroup_pods_of_owner(&mut self, pod_group: &GroupKey, sink: Sink) {
        let Some(uid) = owner_uid(pod_group) else { return };
        let Some(namespace) = self.namespaces.get(pod_group.key.namespace()) else { return };
        let is_owned = |facts: &Facts| facts.owner.as_ref().is_some_and(|owner| owner.uid == uid);
        let pods: Vec<_> = namespace.pods(is_owned).collect();
        for &id in &pods {
            self.rejoin(id);
        }
        self.settle(sink);
        for id in pods {
            self.emit_pod(id, sink);
        }
    }
}
