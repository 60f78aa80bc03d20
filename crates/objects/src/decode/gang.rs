//! The PodGroups of Kubernetes and of coscheduling. Every version of the former is read alike, since the items of a
//! list do not say which they are.

use super::{Decoder, cluster};
use crate::json::Field;
use crate::wire::{self, DisruptionMode, DisruptionUnion};
use crate::{Gang, Kind};

impl Decoder<'_> {
    pub(super) fn native_pod_group(&self, doc: &wire::NativePodGroup, root: &Field<'_>) -> Gang {
        let (spec, at) = (&doc.spec, &root.key("spec"));
        self.check_priority_class(&spec.priority_class_name, at);
        if !spec.parent_composite_pod_group_name.is_empty() {
            at.key("parentCompositePodGroupName").unknown("Berth does not support a gang of groups");
        }
        let topology = &spec.scheduling_constraints.topology;
        if topology.len() > 1 {
            at.key("schedulingConstraints.topology").unknown("Berth supports one key, and no more");
        }
        let keys = at.each("schedulingConstraints.topology", topology, |constraint, at| {
            at.key("key").require(&constraint.key);
            Some(constraint.key.clone())
        });
        Gang {
            priority: spec.priority,
            priority_class: spec.priority_class_name.clone(),
            never_preempts: cluster::never_preempts(&spec.preemption_policy, at),
            topology_key: keys.into_iter().next(),
            evicted_whole: is_evicted_whole(spec.disruption_mode.as_ref(), &at.key("disruptionMode")),
            conditions: doc.status.conditions.clone(),
            ..Gang::new(Kind::NativePodGroup, min_pods(&spec.scheduling_policy, &at.key("schedulingPolicy")))
        }
    }
}

fn min_pods(policy: &wire::SchedulingPolicy, at: &Field<'_>) -> u32 {
    match (&policy.gang, policy.basic) {
        (Some(gang), None) => at.key("gang.minCount").bounded(gang.min_count, 1, i32::MAX).map_or(1, i32::unsigned_abs),
        (None, Some(_)) => 1,
        _ => {
            at.invalid("expected exactly one of basic and gang");
            1
        }
    }
}

/// A mode that cannot be read counts as the stricter one.
fn is_evicted_whole(mode: Option<&DisruptionMode>, at: &Field<'_>) -> bool {
    match mode {
        None => false,
        Some(DisruptionMode::Word(word)) => at.choice(word, &[("Pod", false), ("PodGroup", true)]).unwrap_or(true),
        Some(DisruptionMode::Union(DisruptionUnion { single, all })) => {
            if single.is_some() == all.is_some() {
                at.invalid("expected exactly one of single and all");
            }
            single.is_none() || all.is_some()
        }
    }
}

pub(super) fn coscheduling_pod_group(spec: &wire::CoschedulingSpec, at: &Field<'_>) -> Gang {
    let min_pods = at.key("minMember").count(spec.min_member).max(1);
    Gang { min_resources: spec.min_resources.to_resources(), ..Gang::new(Kind::CoschedulingPodGroup, min_pods) }
}
