//! The sums that the ledger keeps for queues, users and users' groups.

use std::collections::BTreeMap;
use std::ops::RangeBounds;

use foldhash::HashMap;

use super::Cluster;
use crate::amounts::{Amounts, Resource, Totals};
use crate::arena::{Interner, QuotaId};
use crate::model::{Name, Quota};

/// What a queue, a user or a user's group has, and may have.
#[derive(Clone, Default)]
pub struct Account {
    /// `queue research`, for messages.
    pub label: Name,
    /// By placed, nominated and terminating pods.
    pub used: Totals,
    pub limit: Amounts,
    /// Each running application, with the number of its groups that run.
    pub applications: HashMap<Name, i32>,
    pub max_applications: Option<u32>,
}

/// The accounts outside the queue tree, by queue and holder.
pub type Quotas = Interner<QuotaId, (Name, Name), Account>;

/// A queue's other sums. All but the last three include the queues below it.
#[derive(Clone, Default)]
pub struct QueueUsage {
    pub waiting: Totals,
    /// The part of `waiting` that claims no share.
    pub unplaceable: Totals,
    /// What the rest of `waiting` will pay for devices besides.
    pub expected_surcharges: Totals,
    /// The part of the account's `used` that is terminating.
    pub terminating: Totals,
    /// The minimums of its admitted groups.
    pub promised: Totals,
    /// The part of `promised` that is not in use.
    pub unfilled: Totals,
    /// The part of `unfilled` that is for pods yet to be created.
    pub kept: Totals,
    /// What the queues below it are guaranteed and do not use, if the configuration keeps that free.
    pub idle_guarantees_below: Totals,
    pub by_priority: BTreeMap<i32, PrioritySums>,
    /// By priority, how many nominations could have to yield.
    nominees: BTreeMap<i32, i32>,
    pub by_node_group: HashMap<Name, Totals>,
}

/// What a higher priority could have of one priority in a leaf.
#[derive(Clone, Default)]
pub struct PrioritySums {
    /// The use of the placed and nominated pods that are not exempt from eviction.
    pub evictable: Totals,
    /// The parts of `promised` and `kept` that are for groups with no pod on a node.
    pub idle_promised: Totals,
    pub idle_kept: Totals,
}

impl QueueUsage {
    pub fn evictable(&self, priorities: impl RangeBounds<i32>, resource: Resource) -> i64 {
        self.by_priority.range(priorities).map(|(_, sums)| sums.evictable.get(resource)).fold(0, i64::saturating_add)
    }

    /// The lowest priority of a pod that could be evicted.
    pub fn lowest_evictable_priority(&self) -> Option<i32> {
        self.by_priority.iter().find(|(_, sums)| sums.evictable.get(Resource::PODS) > 0).map(|(&priority, _)| priority)
    }

    pub fn lowest_nominated_priority(&self) -> Option<i32> {
        self.nominees.first_key_value().map(|(&priority, _)| priority)
    }

    pub(super) fn count_nominee(&mut self, priority: i32, sign: i32) {
        let count = self.nominees.entry(priority).or_default();
        *count += sign;
        if *count == 0 {
            self.nominees.remove(&priority);
        }
    }

    #[inline]
    pub(super) fn edit_priority(&mut self, priority: i32, sign: i32, edit: impl FnOnce(&mut PrioritySums)) {
        let sums = self.by_priority.entry(priority).or_default();
        edit(sums);
        if sign < 0 && sums.evictable.get(Resource::PODS) == 0 && sums.idle_promised.is_zero() {
            self.by_priority.remove(&priority);
        }
    }
}

impl Cluster {
    pub(super) fn acquire_quota(&mut self, quota: &Quota) -> QuotaId {
        let key = (quota.queue.clone(), quota.holder.clone());
        let id = self.quotas.share(&key).unwrap_or_else(|| {
            let label = format!("{} in queue {}", quota.holder, quota.queue).into();
            self.quotas.insert(key, Account { label, ..Account::default() })
        });
        let account = &mut self.quotas[id];
        account.limit = self.resources.limit(&quota.limit);
        account.max_applications = quota.max_applications;
        id
    }
}
