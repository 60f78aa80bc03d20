//! The harm that a set of victims does. One ordering serves every kind of eviction.

use std::cmp::{Ordering, Reverse};

use crate::amounts::{Amounts, Resource, Size};
use crate::cluster::{Cluster, Resident, Seniority};
use crate::model::{QueueOrder, Time};

/// In the order in which it matters. Adding a victim never lowers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    pub broken_budgets: u32,
    pub importance: Importance,
    pub loss: Loss,
    pub pods: u32,
    pub freed: Size,
    pub most_senior: Reverse<Seniority>,
}

impl Cost {
    pub const NONE: Self = Self {
        broken_budgets: 0,
        importance: Importance::LEAST,
        loss: Loss { lost: 0, tolerated: 0 },
        pods: 0,
        freed: Size::ZERO,
        most_senior: Reverse(Seniority { created: Time(i64::MAX), rank: u32::MAX }),
    };

    /// Without the budgets, which depend on the rest of the set.
    #[inline]
    pub fn of(cluster: &Cluster, victim: &Resident, measure: LossMeasure) -> Self {
        let need = &cluster.shapes[victim.shape].need;
        Self {
            broken_budgets: 0,
            importance: Importance::of(cluster, victim),
            loss: measure.loss(need.get(measure.resource)),
            pods: 1,
            freed: cluster.size(need),
            most_senior: Reverse(victim.seniority),
        }
    }

    /// The least cost that is higher than this.
    pub fn just_above(self) -> Self {
        let Reverse(Seniority { created, rank }) = self.most_senior;
        let more_senior = match rank.checked_sub(1) {
            Some(rank) => Seniority { created, rank },
            None => Seniority { created: Time(created.0.saturating_sub(1)), rank: u32::MAX },
        };
        Self { most_senior: Reverse(more_senior), ..self }
    }

    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self {
            broken_budgets: self.broken_budgets.max(other.broken_budgets),
            importance: self.importance.combine(other.importance, i32::max),
            loss: Loss {
                lost: self.loss.lost.saturating_add(other.loss.lost),
                tolerated: self.loss.tolerated.max(other.loss.tolerated),
            },
            pods: self.pods.saturating_add(other.pods),
            freed: self.freed.and(other.freed),
            most_senior: self.most_senior.max(other.most_senior),
        }
    }
}

/// Of one victim; or of a set, the highest in each respect.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Importance {
    /// How often it, or a bind to its node, has lately been refused.
    refusals: i32,
    /// Regular, originator, opted out, both.
    pub class: i32,
    queue_priority: i32,
    pub group_priority: i32,
    own_priority: i32,
}

impl Importance {
    const LEAST: Self = Self::all(i32::MIN);
    pub const MOST: Self = Self::all(i32::MAX);

    const fn all(value: i32) -> Self {
        Self { refusals: value, class: value, queue_priority: value, group_priority: value, own_priority: value }
    }

    #[inline]
    pub fn of(cluster: &Cluster, victim: &Resident) -> Self {
        // Under YuniKorn's configuration a queue's priority is an offset, which says who may be evicted at all.
        let queue = victim.queue.filter(|_| cluster.policy.queue_order != QueueOrder::Guarantee);
        Self {
            refusals: cluster.refusals_of_victim(victim.pod).try_into().unwrap_or(i32::MAX),
            class: victim.victim_class.into(),
            queue_priority: queue.map_or(0, |queue| cluster.queues[queue].spec.priority),
            group_priority: victim.priority,
            own_priority: victim.own_priority,
        }
    }

    #[inline]
    pub fn combine(self, other: Self, pick: impl Fn(i32, i32) -> i32) -> Self {
        Self {
            refusals: pick(self.refusals, other.refusals),
            class: pick(self.class, other.class),
            queue_priority: pick(self.queue_priority, other.queue_priority),
            group_priority: pick(self.group_priority, other.group_priority),
            own_priority: pick(self.own_priority, other.own_priority),
        }
    }

    /// Whether a set with such a victim could cost less than `to_beat`.
    #[inline]
    pub fn could_beat(self, to_beat: Option<Cost>) -> bool {
        to_beat.is_none_or(|to_beat| to_beat.broken_budgets > 0 || self <= to_beat.importance)
    }

    pub fn is_lower_in_some_respect(self, other: Self) -> bool {
        self.combine(other, i32::min) != other
    }
}

/// What the victims had of one resource. All losses up to what is tolerated count as equal.
#[derive(Clone, Copy, Debug)]
pub struct Loss {
    pub lost: i64,
    tolerated: i64,
}

impl Loss {
    pub fn times(self, count: u32) -> Self {
        Self { lost: self.lost.saturating_mul(count.into()), ..self }
    }
}

impl Ord for Loss {
    fn cmp(&self, other: &Self) -> Ordering {
        self.lost.max(self.tolerated).cmp(&other.lost.max(other.tolerated))
    }
}

impl PartialOrd for Loss {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Loss {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Loss {}

/// The resource of which a preemptor wants the largest part of the cluster, and twice what it wants of that.
#[derive(Clone, Copy)]
pub struct LossMeasure {
    pub resource: Resource,
    tolerated: i64,
}

impl LossMeasure {
    /// For an eviction that no pod has asked for.
    pub const NONE: Self = Self { resource: Resource::PODS, tolerated: i64::MAX };

    pub fn for_need(cluster: &Cluster, need: &Amounts) -> Self {
        let requested = need.iter().filter(|&(resource, _)| resource != Resource::PODS);
        // A tie goes to the last name, which puts a GPU before the CPUs that come with it.
        let largest = requested.max_by_key(|&(resource, amount)| {
            (cluster.nodes.fraction(resource, amount), cluster.resources.name(resource))
        });
        largest.map_or(Self::NONE, |(resource, amount)| Self { resource, tolerated: amount.saturating_mul(2) })
    }

    pub fn loss(self, lost: i64) -> Loss {
        Loss { lost, tolerated: self.tolerated }
    }
}
