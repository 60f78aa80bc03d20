//! The PodGroups of Kubernetes and of coscheduling, as groups of the engine's.

use berth_engine::model::{Group, Name, Tier, TopologyRequest, TopologySource};

use super::Catalog;
use super::pod_groups::{Record, requestable};
use crate::{Gang, Kind, Meta};

impl Catalog {
    pub(super) fn gang_group(&self, record: &Record, meta: &Meta, gang: &Gang) -> Group {
        let mut group = self.group_in_queue(record, gang.kind, meta, record.named_queue(meta).map(Name::as_str));
        group.min_pods = gang.min_pods;
        group.evicted_whole = gang.evicted_whole;
        group.topology =
            gang.topology_key.clone().map(|key| TopologyRequest::hard(TopologySource::Kubernetes, Tier::Label(key)));

        let class = (!gang.priority_class.is_empty()).then(|| self.classes.get(&gang.priority_class).spec);
        group.priority = gang.priority.or(class.map(|class| class.value));
        group.never_preempts = gang.never_preempts || class.is_some_and(|class| class.never_preempts);

        // Nothing stores whether a gang of coscheduling's ever started, so one that is found running is taken to have.
        group.started = if gang.kind == Kind::NativePodGroup { gang.was_scheduled() } else { record.was_found_running };
        group.admitted |= group.started;
        if self.configuration.yunikorn.is_none() {
            group.min_resources = requestable(&gang.min_resources);
        }
        group
    }
}
