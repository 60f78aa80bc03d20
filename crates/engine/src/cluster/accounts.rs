//! The sums that the ledger keeps for queues, users and users' groups.

use foldhash::HashMap;

use super::Cluster;
use crate::amounts::{Amounts, Totals};
use crate::arena::{Interner, QuotaId};
use crate::model::{Name, Quota};

/// What a queue, a user or a user's group has, and may have.
#[derive(Default)]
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
#[derive(Default)]
pub struct QueueUsage {
    pub waiting: Totals,
    /// The part of `waiting` that claims no share.
    pub unplaceable: Totals,
    /// The part of the account's `used` that is terminating.
    pub terminating: Totals,
    /// The minimums of its admitted groups.
    pub promised: Totals,
    /// The part of `promised` that is not in use.
    pub unfilled: Totals,
    /// The part of `unfilled` that is for pods yet to be created.
    pub kept: Totals,
    /// Admitted groups that have yet to start.
    pub unstarted: i32,
    /// How many unprotected pods it has on nodes, by priority.
    pub priorities: HashMap<i32, i32>,
    pub by_node_group: HashMap<Name, Totals>,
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
