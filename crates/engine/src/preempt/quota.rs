//! Brings a queue that is over its limit back under it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashSet;

use super::Victim;
use super::bundle::{Bundle, Victims, gangs_around, may_go_alone};
use super::cost::LossMeasure;
use super::protection::keeps_guarantee;
use crate::amounts::{Amounts, Resource};
use crate::arena::QueueId;
use crate::cluster::{Cluster, Collective, Resident, Seniority, Txn};
use crate::model::{Amount, Key};
use crate::report::EvictionReason;

/// How far a queue is over its own limit, not counting terminating pods.
pub fn excess_over_limit(cluster: &Cluster, queue: QueueId) -> Amounts {
    let queue = &cluster.queues[queue];
    queue
        .terms
        .limit
        .iter()
        .map(|(resource, limit)| (resource, queue.active(resource) - limit))
        .filter(|&(_, over)| over > 0)
        .collect()
}

/// The order in which pods are taken for a target, classes and budgets aside.
fn order_of_taking<'a>(
    cluster: &'a Cluster,
    resident: &Resident,
    target: &Amounts,
) -> (Reverse<usize>, i32, Reverse<(Seniority, &'a Key)>) {
    let need = &cluster.shapes[resident.shape].need;
    let type_match = 100 * need.iter().filter(|&(resource, _)| target.get(resource) > 0).count() / need.iter().count();
    (Reverse(type_match), resident.priority, Reverse((resident.seniority, &cluster.pods[resident.pod].spec.key)))
}

/// Splits a target by what each child holds above its guarantee. Those that get no part are left out.
fn split_over_children(cluster: &Cluster, queue: QueueId, target: &Amounts) -> Vec<(QueueId, Amounts)> {
    let children = &cluster.queues[queue].children;
    let spare = |child: QueueId, resource: Resource| {
        let child = &cluster.queues[child];
        i128::from((child.active(resource) - child.terms.guarantee.get(resource)).max(0))
    };
    let spare_in_all = |resource: Resource| children.iter().map(|&child| spare(child, resource)).sum::<i128>();
    let totals: Vec<i128> = target.iter().map(|(resource, _)| spare_in_all(resource).max(1)).collect();

    let mut parts = Vec::new();
    for &child in children {
        let amounts = target.iter().zip(&totals).map(|((resource, amount), &total)| {
            (resource, (i128::from(amount) * spare(child, resource) / total) as i64)
        });
        let part: Amounts = amounts.filter(|&(_, amount)| amount > 0).collect();
        if !part.is_empty() {
            parts.push((child, part));
        }
    }
    parts
}

/// One queue's excess, being shed in a trial.
struct Cut<'a, 'cluster> {
    txn: &'a mut Txn<'cluster>,
    /// The queue that is over its limit.
    top: QueueId,
    taken: &'a mut Vec<Victims>,
}

impl Cut<'_, '_> {
    /// Has each leaf below a queue give up its part of a target.
    fn shed(&mut self, queue: QueueId, target: &Amounts, residents: &[Resident]) {
        if self.txn.queues[queue].children.is_empty() {
            return self.take(target.clone(), residents);
        }
        for (child, part) in split_over_children(self.txn, queue, target) {
            let below: Vec<Resident> =
                residents.iter().filter(|resident| self.txn.queues.is_under(resident.queue, child)).copied().collect();
            self.shed(child, &part, &below);
        }
    }

    /// Takes pods until the target is met: class by class, and in each first those that break no budget. A gang that
    /// must go whole goes with the class of its most protected pod, whichever of its pods helps.
    fn take(&mut self, mut target: Amounts, residents: &[Resident]) {
        let mut residents = residents.to_vec();
        residents.sort_by_cached_key(|resident| order_of_taking(self.txn, resident, &target));
        let classes: BTreeSet<u8> = residents.iter().map(|resident| resident.victim_class).collect();
        for (class, may_break) in classes.into_iter().flat_map(|class| [(class, false), (class, true)]) {
            let mut met = HashSet::default();
            for resident in residents.iter().filter(|resident| resident.victim_class <= class) {
                let helps = self.txn.shapes[resident.shape].need.iter().any(|(resource, _)| target.get(resource) > 0);
                let bundle = if helps { self.bundle(resident, &mut met) } else { None };
                let Some(bundle) = bundle.filter(|bundle| bundle.cost.importance.class <= class.into()) else {
                    continue;
                };
                if bundle.cost.broken_budgets == 0 || (may_break && !self.txn.policy.eviction.strict_budgets) {
                    for (resource, amount) in bundle.need.iter() {
                        target.add(resource, -amount);
                    }
                    bundle.victims.take(self.txn);
                    bundle.victims.add_to(self.txn, self.taken);
                }
            }
        }
    }

    /// What goes if this pod does, unless a guarantee or a protected pod of its gang forbids that. A whole gang is
    /// offered once, and then noted in `met`.
    fn bundle(&self, resident: &Resident, met: &mut HashSet<Collective>) -> Option<Bundle> {
        let cluster = &**self.txn;
        if !cluster.pods[resident.pod].is_placed() {
            return None;
        }
        let bundle = if may_go_alone(cluster, resident) {
            Bundle::one(cluster, resident, LossMeasure::NONE)
        } else {
            let gang = gangs_around(cluster, resident).into_iter().next().filter(|&gang| met.insert(gang))?;
            Bundle::of(cluster, Victims::gang(cluster, gang, |member| member.protection.is_some())?, LossMeasure::NONE)
        };
        let path = &cluster.queues[resident.queue?].path;
        let guards = &path[..=path.iter().position(|&queue| queue == self.top)?];
        guards
            .iter()
            .all(|&queue| keeps_guarantee(cluster, queue, |resource| bundle.need.get(resource)))
            .then_some(bundle)
    }
}

/// The pods that must go for these queues to be within their limits. Children must come before their parents.
pub fn quota_victims(txn: &mut Txn, queues: &[QueueId]) -> Vec<Victim> {
    let excesses: Vec<Amounts> = queues.iter().map(|&queue| excess_over_limit(txn, queue)).collect();
    let mut trial = txn.nested();
    let mut taken = Vec::new();
    for &top in queues {
        let all = trial.nodes.all().flat_map(|(_, node)| &node.residents);
        let residents: Vec<Resident> =
            all.filter(|pod| pod.protection.is_none() && trial.queues.is_under(pod.queue, top)).copied().collect();
        let mut cut = Cut { txn: &mut trial, top, taken: &mut taken };
        cut.shed(top, &excess_over_limit(cut.txn, top), &residents);
        // The split drops remainders, and a child may have nothing that it can give.
        cut.take(excess_over_limit(cut.txn, top), &residents);
    }

    // The most protected are put back first, and among equals the last taken.
    taken.sort_by_cached_key(|victims| victims.cost(&trial, LossMeasure::NONE).importance.class);
    let mut needed = Vec::new();
    for victims in taken.into_iter().rev() {
        let mut with_them = trial.nested();
        victims.put_back(&mut with_them);
        let Some(message) = why_needed(&with_them, &victims, queues, &excesses) else {
            with_them.commit();
            continue;
        };
        for &pod in &victims.pods {
            needed.push(Victim { pod, reason: EvictionReason::Quota, for_pod: None, message: message.clone() });
        }
    }
    needed.reverse();
    needed
}

/// The limit that victims who have been put back help to pass, as a sentence.
fn why_needed(cluster: &Cluster, victims: &Victims, queues: &[QueueId], excesses: &[Amounts]) -> Option<String> {
    let need = cluster.total_need(&victims.pods);
    let leaf = cluster.queue_of(*victims.pods.first()?);
    let mut above_them = queues.iter().zip(excesses).filter(|&(&queue, _)| cluster.queues.is_under(leaf, queue));
    above_them.find_map(|(&id, excess_at_first)| {
        let (resource, _) = excess_over_limit(cluster, id).iter().find(|&(resource, _)| need.get(resource) > 0)?;
        let queue = &cluster.queues[id];
        let name = cluster.resources.name(resource);
        let over = Amount(name, excess_at_first.get(resource));
        let limit = Amount(name, queue.terms.limit.get(resource));
        Some(format!("queue {} is {over} of {name} over its limit of {limit}", queue.spec.name))
    })
}
