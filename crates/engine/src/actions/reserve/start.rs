//! When a reservation's nodes and quota will be free at the latest, by the time limits of the pods that have them.

use foldhash::{HashMap, HashSet};

use super::PodOnNode;
use super::drain::ending_on;
use crate::amounts::Amounts;
use crate::arena::NodeId;
use crate::cluster::{Cluster, HeldNodes};
use crate::model::Time;
use crate::place::{self, Unit};
use crate::plugins::Reservations;
use crate::queue::limits::{self, Cause};

pub(super) fn held_nodes(cluster: &Cluster, unit: &Unit, placed: &[PodOnNode]) -> HeldNodes {
    let mut seen = HashSet::default();
    let nodes: Vec<NodeId> = placed.iter().map(|&(_, node)| node).filter(|&node| seen.insert(node)).collect();
    if !cluster.may_have_time_limits {
        return HeldNodes { nodes, ..HeldNodes::default() };
    }

    let has_filters = |&(pod, _): &PodOnNode| place::has_filters(cluster, pod, Reservations::Ignore);
    let mut needs: HashMap<NodeId, Amounts> = HashMap::default();
    if !placed.iter().any(has_filters) {
        for &(pod, node) in placed {
            needs.entry(node).or_default().add_all(cluster.need(pod));
        }
    }
    let time_of_node = |&node: &NodeId| match needs.get(&node) {
        Some(need) => cluster.time_of_room(node, need),
        None => latest(cluster, ending_on(cluster, unit, node).into_iter().map(|pod| cluster.latest_end(pod))),
    };
    let start = latest(cluster, nodes.iter().map(time_of_node).chain([time_of_quota(cluster, unit)]));
    // Room that should be free by now, and is not, may never be.
    match start.filter(|&start| start > cluster.now) {
        None => HeldNodes { nodes, ..HeldNodes::default() },
        start => HeldNodes { nodes, start, needs },
    }
}

fn time_of_quota(cluster: &Cluster, unit: &Unit) -> Option<Time> {
    let times = limits::overruns(cluster, unit.request()).into_iter().map(|overrun| {
        let residents = cluster.nodes.present().flat_map(|(_, node)| &node.residents);
        let in_queue = residents.filter(|pod| cluster.queues.is_under(pod.queue, overrun.queue)).map(|pod| pod.pod);
        match overrun.cause {
            Cause::Limit { .. } => cluster.time_to_free(in_queue, &[(overrun.resource, overrun.amount)]),
            Cause::Reservation(_) | Cause::Guarantees { .. } => None,
        }
    });
    latest(cluster, times)
}

/// `None` if any of them is not known.
fn latest(cluster: &Cluster, mut times: impl Iterator<Item = Option<Time>>) -> Option<Time> {
    times.try_fold(cluster.now, |latest, time| Some(latest.max(time?)))
}
