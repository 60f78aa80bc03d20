//! Frees the room of a gang that a failure left partly bound before it ever started.

use super::Plan;
use crate::arena::GroupId;
use crate::cluster::{Cluster, Collective};
use crate::model::Time;
use crate::preempt::{Victim, Victims};
use crate::report::EvictionReason;

/// The plan that evicts a stuck gang, and the time from which it is due.
pub fn time_out(cluster: &Cluster, id: GroupId) -> Option<(Time, Plan)> {
    let group = &cluster.groups[id];
    let is_stuck = !group.started && group.is_half_bound() && !group.is_secured() && group.counts.succeeded == 0;
    if !cluster.policy.eviction.gang_timeout || !is_stuck {
        return None;
    }
    let pods = Victims::gang(cluster, Collective::whole(id), |member| member.protection.is_some())?.pods;
    let specs = pods.iter().map(|&pod| &cluster.pods[pod].spec);
    let last_bound = specs.map(|pod| pod.bound_at.unwrap_or(pod.created)).max()?;
    let timeout = cluster.options.gang_timeout;
    let message = format!(
        "gang {} has had only {} of its {} pods bound for over {}s, and never started",
        group.key,
        group.counts.placed,
        group.min_pods,
        timeout.as_secs()
    );
    let victim = |pod| Victim { pod, reason: EvictionReason::GangTimeout, for_pod: None, message: message.clone() };
    Some((last_bound + timeout, Plan { victims: pods.into_iter().map(victim).collect(), ..Plan::default() }))
}
