//! The PodGroups of Kubernetes and of coscheduling, as groups of the engine's.

use berth_engine::model::{Group, GroupFault, Name};
use smol_str::format_smolstr;

use super::Catalog;
use super::pod_groups::{Record, requests};
use crate::{Gang, Kind, Meta};

impl Catalog {
    pub(super) fn gang_group(&self, record: &Record, meta: &Meta, gang: &Gang) -> Group {
        let mut group = self.group_in_queue(record, gang.kind, meta, record.named_queue(meta).map(Name::as_str));
        group.min_pods = gang.min_pods;
        group.evicted_whole = gang.evicted_whole;

        let class = (!gang.priority_class.is_empty()).then(|| self.classes.get(&gang.priority_class).spec);
        group.priority = gang.priority.or(class.map(|class| class.value));
        group.never_preempts = gang.never_preempts || class.is_some_and(|class| class.never_preempts);

        // Nothing stores whether a gang of coscheduling's ever started, so one that is found running is taken to have.
        group.started = if gang.kind == Kind::NativePodGroup { gang.was_scheduled() } else { record.was_found_running };
        group.admitted |= group.started;
        if self.configuration.yunikorn.is_none() {
            group.min_resources = requests(&gang.min_resources);
        }

        let need = match gang {
            Gang { topology_key: Some(_), .. } => "a topology",
            Gang { evicted_whole: true, .. } => "a disruptionMode for the whole group",
            _ => return group,
        };
        let sentence = format_smolstr!("PodGroup {} has {need}, which Berth does not support", meta.key);
        Group { fault: Some(GroupFault::Unsupported(sentence)), ..group }
    }
}
