//! Dominant shares, flat and hierarchical.

use crate::amounts::{Resource, Totals};
use crate::arena::{Id, QueueId};
use crate::cluster::Cluster;

/// A queue's place in hierarchical DRF.
#[derive(Clone, Default)]
pub struct Standing {
    /// It wants nothing more that the cluster has.
    pub saturated: bool,
    /// Its dominant share over its weight.
    pub share: f64,
    /// Fractions of the cluster, by resource.
    usage: Vec<f64>,
}

fn fraction(cluster: &Cluster, resource: Resource, amount: i64) -> f64 {
    match cluster.nodes.capacity.get(resource) {
        0 => 0.0,
        total => amount as f64 / total as f64,
    }
}

/// The largest fraction of the cluster among the resources.
pub fn dominant_share(cluster: &Cluster, used: &Totals) -> f64 {
    used.iter().map(|(resource, amount)| fraction(cluster, resource, amount)).fold(0.0, f64::max)
}

/// Every queue's place in hierarchical DRF.
#[derive(Default)]
pub struct Standings {
    /// By queue index.
    all: Vec<Standing>,
    /// The resources that the cluster has run out of.
    exhausted: Vec<Resource>,
}

fn exhausted(cluster: &Cluster) -> impl Iterator<Item = Resource> {
    let root = &cluster.queues[cluster.queues.root];
    cluster.resources.all().filter(|&resource| root.active(resource) >= cluster.nodes.capacity.get(resource))
}

impl Standings {
    pub fn new(cluster: &Cluster) -> Self {
        let all = vec![Standing::default(); cluster.queues.span()];
        let mut standings = Self { all, exhausted: exhausted(cluster).collect() };
        for &queue in cluster.queues.attached.iter().rev() {
            standings.update(cluster, queue);
        }
        standings
    }

    pub fn of(&self, queue: QueueId) -> &Standing {
        &self.all[queue.index()]
    }

    /// While the same resources are exhausted, a turn changes only the standings along its own path.
    pub fn are_outdated(&self, cluster: &Cluster) -> bool {
        !exhausted(cluster).eq(self.exhausted.iter().copied())
    }

    /// Works out one queue's standing from its children's. A parent counts its hungry children as if each had, for its
    /// weight, no more than the poorest, so that one child's wealth cannot starve its sibling (H-DRF).
    pub fn update(&mut self, cluster: &Cluster, id: QueueId) {
        let queue = &cluster.queues[id];
        let resources = || cluster.resources.all();
        let exhausted = |resource| self.exhausted.contains(&resource);
        let (saturated, usage): (bool, Vec<f64>) = if queue.children.is_empty() {
            let mut wanted = resources().filter(|&resource| queue.demand(resource) > queue.active(resource)).peekable();
            let usage = resources().map(|resource| fraction(cluster, resource, queue.active(resource)));
            (wanted.peek().is_none() || wanted.any(exhausted), usage.collect())
        } else {
            let children = || queue.children.iter().map(|&child| self.of(child));
            let is_scaled = |child: &Standing| !child.saturated && child.share > 0.0;
            let poorest = children().filter(|child| is_scaled(child)).map(|child| child.share).fold(f64::MAX, f64::min);
            let mut usage = vec![0.0; resources().count()];
            for child in children() {
                let scale = if is_scaled(child) { poorest / child.share } else { 1.0 };
                for (sum, used) in usage.iter_mut().zip(&child.usage) {
                    *sum += used * scale;
                }
            }
            (children().all(|child| child.saturated), usage)
        };
        let counted = resources().filter(|&resource| queue.children.is_empty() || !exhausted(resource));
        let share = counted.map(|resource| usage[resource.index()]).fold(0.0, f64::max);
        self.all[id.index()] = Standing { saturated, share: share / f64::from(queue.spec.weight.max(1)), usage };
    }
}
