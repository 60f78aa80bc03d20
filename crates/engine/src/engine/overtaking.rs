//! Work does not overtake a higher priority in its own queue just because that is beyond the share.

use std::collections::VecDeque;

use foldhash::HashMap;

use crate::actions::Planner;
use crate::arena::{GroupId, PodId, QueueId};
use crate::cluster::{Cluster, PodStatus, Txn};
use crate::model::GroupOrder;
use crate::place::{Attempt, Unit};
use crate::queue::readiness;

/// A unit that has been left for the pass in which queues borrow.
struct PassedOver {
    priority: i32,
    group: GroupId,
    first_pod: PodId,
    /// It was found to fit.
    fits: bool,
}

/// What one pass over the work within its share has left out, by leaf and in the order of their turns.
#[derive(Default)]
pub struct BeyondShare {
    by_queue: HashMap<QueueId, VecDeque<PassedOver>>,
    /// Some work within its share was kept behind it.
    pub has_deferred: bool,
}

impl BeyondShare {
    pub fn note(&mut self, cluster: &Cluster, first_pod: PodId, priority: i32) {
        let Some((id, group)) = cluster.group_of(first_pod) else { return };
        let orders_by_priority =
            |&queue: &QueueId| cluster.queues[queue].spec.group_order.contains(&GroupOrder::Priority);
        let Some(queue) = group.queue.filter(orders_by_priority) else { return };
        let passed_over = self.by_queue.entry(queue).or_default();
        let is_like = |last: &PassedOver| {
            last.priority == priority && cluster.pods[last.first_pod].shape == cluster.pods[first_pod].shape
        };
        if cluster.forming_around(first_pod).is_some() || !passed_over.back().is_some_and(is_like) {
            passed_over.push_back(PassedOver { priority, group: id, first_pod, fits: false });
        }
    }

    /// Whether a unit must wait for one of a higher priority, which could start if its queue borrowed.
    #[inline]
    pub fn defers(&mut self, planner: &mut Planner, txn: &mut Txn, unit: &Unit) -> bool {
        let Some(passed_over) = self.by_queue.get_mut(&unit.queue) else { return false };
        let priority = unit.priority(txn);
        while let Some(higher) = passed_over.front_mut().filter(|each| each.priority > priority) {
            if !higher.fits && txn.pods[higher.first_pod].status() == PodStatus::Waiting {
                let pods = readiness::turn_of(txn, higher.first_pod, higher.group);
                let unit = Unit::new(txn, higher.group, &pods);
                higher.fits = planner.placer.would_fit(txn, &unit, &Attempt::default());
            }
            if higher.fits {
                self.has_deferred = true;
                return true;
            }
            passed_over.pop_front();
        }
        false
    }
}
