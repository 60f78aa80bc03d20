//! What each queue has used beyond its guarantee, fading by half at a fixed interval.
//!
//! No timer drives it. Use is steady between two decisions, so each adds up the time since the last.

use std::collections::BTreeMap;
use std::f64::consts::LN_2;

use super::Cluster;
use crate::amounts::Resource;
use crate::arena::QueueId;
use crate::model::{Name, Time, UsageHistory};

/// Shares follow the history only this many times in a half-life, since each change offers room to the whole backlog.
const UPDATES_PER_HALF_LIFE: u32 = 1_000;
/// A queue's weight is halved at most this many times.
const MAX_OVERUSE: f64 = 10.0;
/// Less than this is forgotten.
const TRACE: f64 = 1e-3;

#[derive(Clone, Default)]
pub struct PastUse {
    history: UsageHistory,
    /// What each queue has been using since [`UsageHistory::as_of`].
    present: Vec<(Name, Resource, i64)>,
    next_update: Time,
}

impl Cluster {
    pub fn usage_history(&self) -> &UsageHistory {
        &self.past_use.history
    }

    /// Adds a stored history to what has been seen since the start.
    pub fn restore_usage(&mut self, mut stored: UsageHistory) {
        let Some(half_life) = self.policy.usage_half_life else { return };
        let history = &mut self.past_use.history;
        let as_of = history.as_of.max(stored.as_of);
        for each in [&mut *history, &mut stored] {
            each.fade_until(as_of, half_life.as_secs_f64());
        }
        for (queue, amounts) in stored.by_queue {
            for (resource, amount) in amounts {
                *history.by_queue.entry(queue.clone()).or_default().entry(resource).or_default() += amount;
            }
        }
        self.past_use.next_update = Time::default();
    }

    /// Adds the use since the last call to the history, and notes the present use for the next.
    pub fn account_for_use(&mut self, now: Time) {
        let Some(half_life) = self.policy.usage_half_life else { return self.forget_use() };
        let PastUse { history, present, .. } = &mut self.past_use;
        let half_life = half_life.as_secs_f64();
        let left = history.fade_until(now, half_life);
        let faded_seconds = (1.0 - left) * half_life / LN_2;
        for (queue, resource, amount) in present.drain(..) {
            let sum = history.by_queue.entry(queue).or_default().entry(self.resources.name(resource).clone());
            *sum.or_default() += amount as f64 * faded_seconds;
        }
        for (_, queue) in self.queues.iter() {
            for (resource, used) in queue.account.used.iter().filter(|&(resource, _)| resource != Resource::PODS) {
                let beyond_guarantee = used - queue.terms.guarantee.get(resource);
                if beyond_guarantee > 0 {
                    present.push((queue.spec.name.clone(), resource, beyond_guarantee));
                }
            }
        }
    }

    fn forget_use(&mut self) {
        if self.past_use.history.as_of != Time::default() {
            self.past_use = PastUse::default();
            self.queues.entries_mut().for_each(|queue| queue.overuse = 0.0);
        }
    }

    /// Works out each queue's [`super::QueueEntry::overuse`], if that is due.
    pub fn update_overuse(&mut self) {
        let Some(half_life) = self.policy.usage_half_life.filter(|_| self.past_use.next_update <= self.now) else {
            return;
        };
        self.past_use.next_update = self.now + half_life / UPDATES_PER_HALF_LIFE;
        for parent in self.queues.attached.clone() {
            let siblings = self.queues[parent].children.iter().map(|&queue| (queue, self.dominant_past_use(queue)));
            let siblings: Vec<(QueueId, f64)> = siblings.collect();
            let weight = |cluster: &Self, queue: QueueId| f64::from(cluster.queues[queue].spec.weight.max(1));
            let all_use: f64 = siblings.iter().map(|&(_, used)| used).sum();
            let all_weights: f64 =
                siblings.iter().filter(|&&(_, used)| used > 0.0).map(|&(it, _)| weight(self, it)).sum();
            for (queue, used) in siblings {
                let overuse = if used > 0.0 { (used / all_use) / (weight(self, queue) / all_weights) } else { 0.0 };
                self.queues[queue].overuse = overuse.min(MAX_OVERUSE);
            }
        }
    }

    /// In the resource of which it has used the largest part of the cluster.
    fn dominant_past_use(&self, queue: QueueId) -> f64 {
        let amounts = self.past_use.history.by_queue.get(&self.queues[queue].spec.name).into_iter().flatten();
        let part_of_cluster = |(resource, amount): (&Name, &f64)| {
            let capacity = self.nodes.capacity.get(self.resources.find(resource)?);
            (capacity > 0).then(|| amount / capacity as f64)
        };
        amounts.filter_map(part_of_cluster).fold(0.0, f64::max)
    }
}

impl UsageHistory {
    /// Returns the part that is left.
    fn fade_until(&mut self, time: Time, half_life_seconds: f64) -> f64 {
        if time <= self.as_of {
            return 1.0;
        }
        let seconds = time.0.saturating_sub(self.as_of.0) as f64 / 1000.0;
        let left = (-seconds / half_life_seconds).exp2();
        self.as_of = time;
        self.by_queue.retain(|_, amounts: &mut BTreeMap<Name, f64>| {
            amounts.values_mut().for_each(|amount| *amount *= left);
            amounts.retain(|_, amount| *amount >= TRACE);
            !amounts.is_empty()
        });
        left
    }
}
