//! What a victim is told.

use super::bundle::Victims;
use super::{Rights, Victim};
use crate::arena::PodId;
use crate::cluster::{Cluster, Placement};
use crate::model::Reclaim;
use crate::place::Unit;
use crate::report::EvictionReason;

/// The victims must be on their nodes.
pub fn describe(
    cluster: &Cluster,
    unit: &Unit,
    rights: &Rights,
    placements: &[(PodId, Placement)],
    all: &[Victims],
) -> Vec<Victim> {
    let mut described = Vec::new();
    for victims in all {
        for &pod in &victims.pods {
            let node = cluster.pods[pod].status().node();
            let on_its_node = placements.iter().find(|(_, placement)| Some(placement.node) == node);
            let preemptor = on_its_node.or(placements.first()).map_or(pod, |&(preemptor, _)| preemptor);
            let reason = rights.reason(cluster, cluster.queue_of(pod));
            let mut message = message(cluster, unit, reason, preemptor, pod);
            if let Some(gang) = victims.whole {
                let part = cluster.sub_group_name(gang).map_or(String::new(), |name| format!("{name} in "));
                message += &format!("; {part}gang {} goes whole", cluster.groups[gang.group].key);
            }
            described.push(Victim { pod, reason, for_pod: Some(preemptor), message });
        }
    }
    described
}

fn message(cluster: &Cluster, unit: &Unit, reason: EvictionReason, preemptor: PodId, victim: PodId) -> String {
    let name = &cluster.pods[preemptor].spec.key;
    let queue = &cluster.queues[unit.queue].spec.name;
    match reason {
        EvictionReason::RequiredNode => format!("DaemonSet pod {name} can run on no other node"),
        EvictionReason::Reclaim => {
            let theirs = cluster.queue_of(victim).map_or("", |queue| &cluster.queues[queue].spec.name);
            let measure = if cluster.policy.eviction.reclaim == Some(Reclaim::Share) { "share" } else { "guarantee" };
            format!(
                "reclaimed for {name}: queue {theirs} is above its {measure}, and queue {queue} stays within its own"
            )
        }
        _ => {
            let is_same_group = cluster.pods[victim].group == Some(unit.group);
            let priority = |pod| if is_same_group { cluster.pods[pod].own_priority() } else { cluster.priority(pod) };
            format!(
                "preempted by {name} in queue {queue}: priority {} is above {}",
                priority(preemptor),
                priority(victim)
            )
        }
    }
}
