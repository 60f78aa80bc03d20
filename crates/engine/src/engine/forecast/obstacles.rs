//! Which pods keep a start from being known.

use std::cmp::Reverse;

use super::stand_ins;
use crate::amounts::Amounts;
use crate::arena::{GroupId, PodId, QueueId};
use crate::cluster::Cluster;
use crate::engine::Engine;
use crate::model::Key;
use crate::place::Unit;
use crate::plugins::{NodeQuery, PodContext, Reservations};
use crate::preempt::LossMeasure;
use crate::queue::limits::{self, Request};
use crate::queue::readiness;
use crate::report::{Forecast, Start, Waiter};

impl Engine {
    /// The pods with no known end that have what a waiter needs, or get it in the forecast. A group with no pods yet
    /// stands for those that it will get.
    ///
    /// If a queue's limit is in the way, that is the resource which the queue lacks, and its own pods come first.
    /// Otherwise it is the resource of which the waiter wants the largest part of the cluster. Then the largest come first.
    pub fn pods_with_no_end(&mut self, waiter: Waiter<'_>, forecast: &Forecast) -> Vec<&Key> {
        self.cluster.now = self.cluster.now.max(forecast.as_of);
        let cluster = &self.cluster;
        let Some((group, pod, need)) = wants_of(cluster, waiter) else { return Vec::new() };
        let overrun = limits::overruns(cluster, Request { group, need: &need, pod }).first().copied();
        let resource = overrun.map_or_else(|| LossMeasure::for_need(cluster, &need).resource, |it| it.resource);
        let has_its_quota = |queue: Option<QueueId>| overrun.is_some_and(|it| cluster.queues.is_under(queue, it.queue));
        let query =
            pod.map(|id| NodeQuery::in_any_domain(PodContext { cluster, id, reservations: Reservations::Ignore }));
        let its_nodes =
            query.map_or_else(|| cluster.nodes.table().all_nodes(), |query| query.candidates(cluster).nodes);
        let is_its_node = |node| cluster.nodes.table().find(node).is_some_and(|index| its_nodes.contains(index.get()));

        let mut found = Vec::new();
        for (id, other) in cluster.pods.iter() {
            let (amount, has_its_quota) = (cluster.need(id).get(resource), has_its_quota(cluster.queue_of(id)));
            let is_in_the_way = match other.status().node().filter(|_| other.is_placed_or_nominated()) {
                Some(node) => has_its_quota || is_its_node(node),
                None => matches!(forecast.start_of_pod(&other.spec.key), Some(Start::By(_))),
            };
            if is_in_the_way && amount > 0 && cluster.latest_end(id).or(cluster.estimated_end(id)).is_none() {
                found.push((Reverse((has_its_quota, amount)), &other.spec.key));
            }
        }
        for (_, other) in cluster.groups.iter().filter(|&(id, _)| stand_ins::are_needed(cluster, id)) {
            let has_no_end = other.spec.as_ref().is_some_and(|spec| spec.running_estimate.is_none());
            let amount = other.minimum.get(resource);
            if has_no_end && amount > 0 && matches!(forecast.start_of_group(&other.key), Some(Start::By(_))) {
                found.push((Reverse((has_its_quota(other.queue), amount)), &other.key.key));
            }
        }
        found.sort_unstable();
        found.into_iter().map(|(_, key)| key).collect()
    }
}

/// A gang's pod waits for room for all that the gang lacks.
fn wants_of(cluster: &Cluster, waiter: Waiter<'_>) -> Option<(GroupId, Option<PodId>, Amounts)> {
    match waiter {
        Waiter::Group(key) => cluster.groups.find(key).map(|id| (id, None, cluster.groups[id].minimum.clone())),
        Waiter::Pod(key) => {
            let pod = cluster.pods.find(key)?;
            let group = cluster.pods[pod].group?;
            let turn = readiness::turn_of(cluster, pod, group);
            Some((group, Some(pod), Unit::new(cluster, group, &turn).need))
        }
    }
}
