//! Brings queues that are over their limits back under them.

use super::Plan;
use crate::arena::QueueId;
use crate::cluster::Txn;
use crate::preempt::{excess_over_limit, quota_victims};

/// Children must come before their parents.
pub fn enforce_quotas(txn: &mut Txn, queues: &[QueueId]) -> Plan {
    let mut trial = txn.nested();
    let mut withdrawn = Vec::new();
    // Room that is only promised goes before any pod that runs.
    for (pod, _) in trial.nominees() {
        let adds_to_excess = |&queue: &QueueId| {
            trial.queues.is_under(trial.queue_of(pod), queue)
                && excess_over_limit(&trial, queue).iter().any(|(resource, _)| trial.need(pod).get(resource) > 0)
        };
        if queues.iter().any(adds_to_excess) {
            trial.unplace(pod);
            withdrawn.push(pod);
        }
    }
    Plan { withdrawn, victims: quota_victims(&mut trial, queues), ..Plan::default() }
}
