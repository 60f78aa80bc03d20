//! Brings a queue that is over its limit back under it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashSet;

use super::bundle::{Bundle, Victims, broken_budgets, can_spare, keeps_guarantee};
use crate::Engine;
use crate::amounts::Amounts;
use crate::arena::{GroupId, QueueId};
use crate::cluster::{Cluster, PodStatus, Resident};
use crate::model::{Amount, Key, Time};
use crate::report::EvictionReason;

/// How far a queue is over its own limit, not counting terminating pods.
fn excess(cluster: &Cluster, queue: QueueId) -> Amounts {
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
fn rank<'a>(
    cluster: &'a Cluster,
    resident: &Resident,
    target: &Amounts,
) -> (Reverse<usize>, i32, Reverse<(Time, &'a Key)>) {
    let need = &cluster.shapes[resident.shape].need;
    let type_match = 100 * need.iter().filter(|&(resource, _)| target.get(resource) > 0).count() / need.iter().count();
    (Reverse(type_match), resident.priority, Reverse((resident.created, &cluster.pods[resident.pod].spec.key)))
}

/// One queue's excess, being shed in a trial.
struct Cut<'a> {
    cluster: &'a mut Cluster,
    /// The queue that is over its limit.
    top: QueueId,
    taken: &'a mut Vec<Victims>,
}

impl Cut<'_> {
    /// Splits a target over the children by what each holds above its guarantee.
    fn shed(&mut self, queue: QueueId, target: &Amounts, residents: &[Resident]) {
        let children = self.cluster.queues[queue].children.clone();
        if children.is_empty() {
            return self.take(target.clone(), residents);
        }
        let spare = |child: QueueId, resource| {
            i128::from(
                (self.cluster.queues[child].active(resource)
                    - self.cluster.queues[child].terms.guarantee.get(resource))
                .max(0),
            )
        };
        let all: Vec<i128> = target
            .iter()
            .map(|(resource, _)| children.iter().map(|&child| spare(child, resource)).sum::<i128>().max(1))
            .collect();
        let part = |child| {
            let parts = target.iter().zip(&all).map(|((resource, amount), all)| {
                (resource, (i128::from(amount) * spare(child, resource) / all) as i64)
            });
            (child, parts.filter(|&(_, amount)| amount > 0).collect::<Amounts>())
        };
        for (child, part) in children.iter().copied().map(part).filter(|(_, part)| !part.is_empty()).collect::<Vec<_>>()
        {
            let below: Vec<Resident> =
                residents.iter().filter(|resident| is_under(self.cluster, resident, child)).copied().collect();
            self.shed(child, &part, &below);
        }
    }

    /// Takes pods until the target is met: class by class, and in each first those that break no budget. A gang that
    /// must go whole goes with the class of its most protected pod, whichever of its pods helps.
    fn take(&mut self, mut target: Amounts, residents: &[Resident]) {
        let mut residents = residents.to_vec();
        residents.sort_by_cached_key(|resident| rank(self.cluster, resident, &target));
        let classes: BTreeSet<u8> = residents.iter().map(|resident| resident.victim_class).collect();
        for (class, may_break) in classes.into_iter().flat_map(|class| [(class, false), (class, true)]) {
            let mut met = HashSet::default();
            for resident in residents.iter().filter(|resident| resident.victim_class <= class) {
                let helps =
                    self.cluster.shapes[resident.shape].need.iter().any(|(resource, _)| target.get(resource) > 0);
                let bundle = if helps { self.bundle(resident, &mut met) } else { None };
                let Some(bundle) = bundle.filter(|bundle| bundle.cost.victim_class <= class) else { continue };
                if (may_break && !self.cluster.policy.eviction.strict_budgets)
                    || broken_budgets(self.cluster, [&bundle].into_iter()) == 0
                {
                    bundle.need.iter().for_each(|(resource, amount)| target.add(resource, -amount));
                    bundle.victims.join(self.cluster, self.taken);
                }
            }
        }
    }

    /// What goes if this pod does, unless a guarantee or a protected pod of its gang forbids that. A whole gang is
    /// offered once, and then noted in `met`.
    fn bundle(&self, resident: &Resident, met: &mut HashSet<GroupId>) -> Option<Bundle> {
        let cluster = &*self.cluster;
        let bundle = match resident
            .group
            .filter(|&group| resident.in_gang && !can_spare(cluster, group, [resident.pod].into_iter()))
        {
            _ if !matches!(cluster.pods[resident.pod].status, PodStatus::Placed(_)) => return None,
            Some(gang) if !met.insert(gang) => return None,
            Some(gang) => Bundle::gang(cluster, gang, |member| member.protection.is_some())?,
            None => Bundle::one(cluster, resident),
        };
        let path = &cluster.queues[resident.queue?].path;
        let guards = &path[..=path.iter().position(|&queue| queue == self.top)?];
        guards
            .iter()
            .all(|&queue| keeps_guarantee(cluster, queue, &bundle.need, |resource| bundle.need.get(resource)))
            .then_some(bundle)
    }
}

fn is_under(cluster: &Cluster, resident: &Resident, queue: QueueId) -> bool {
    resident.queue.is_some_and(|leaf| cluster.queues[leaf].path.contains(&queue))
}

impl Engine {
    pub(crate) fn enforce_quotas(&mut self) {
        let due = self.queues_due_for_a_cut();
        if due.is_empty() {
            return;
        }
        // Room that is only promised goes before any pod that runs.
        for (pod, _) in self.nominees() {
            let (cluster, resident) = (&self.cluster, self.cluster.resident(pod));
            let adds_to = |&queue: &QueueId| {
                is_under(cluster, &resident, queue)
                    && excess(cluster, queue).iter().any(|(resource, _)| cluster.need(pod).get(resource) > 0)
            };
            if due.iter().any(adds_to) {
                self.withdraw_nomination(pod);
            }
        }

        let (cluster, mut taken) = (&mut self.cluster, Vec::new());
        let (mark, before): (_, Vec<Amounts>) =
            (cluster.mark(), due.iter().map(|&queue| excess(cluster, queue)).collect());
        for &top in &due {
            let all = cluster.nodes.all().flat_map(|(_, node)| &node.residents);
            let residents: Vec<Resident> = all
                .filter(|resident| resident.protection.is_none() && is_under(cluster, resident, top))
                .copied()
                .collect();
            let mut cut = Cut { cluster, top, taken: &mut taken };
            cut.shed(top, &excess(cut.cluster, top), &residents);
            // The split drops remainders, and a child may have nothing that it can give.
            cut.take(excess(cut.cluster, top), &residents);
        }

        // The most protected are put back first, and among equals the last taken.
        taken.sort_by_cached_key(|victims| victims.cost(cluster).victim_class);
        let mut evictions = Vec::new();
        for victims in taken.into_iter().rev() {
            let (need, resident) = (cluster.total_need(&victims.pods), cluster.resident(victims.pods[0]));
            let kept = cluster.mark();
            victims.put_back(cluster);
            let overflows = |queue: QueueId| {
                excess(cluster, queue).iter().map(|(resource, _)| resource).find(|&resource| need.get(resource) > 0)
            };
            let cause = (0..due.len())
                .filter(|&at| is_under(cluster, &resident, due[at]))
                .find_map(|at| Some((at, overflows(due[at])?)));
            if let Some((at, resource)) = cause {
                cluster.roll_back(kept);
                let (queue, name) = (&cluster.queues[due[at]], cluster.resources.name(resource));
                let (over, limit) =
                    (Amount(name, before[at].get(resource)), Amount(name, queue.terms.limit.get(resource)));
                let message = format!("queue {} is {over} of {name} over its limit of {limit}", queue.spec.name);
                evictions.extend(victims.pods.iter().map(|&pod| (pod, message.clone())));
            }
        }
        cluster.roll_back(mark);
        let eviction = |(pod, message)| (pod, self.eviction(pod, EvictionReason::Quota, None, message));
        let evictions: Vec<_> = evictions.into_iter().rev().map(eviction).collect();
        self.evict(evictions);
        self.cluster.commit();
    }

    /// The queues that have been over their limits for their delays, children before parents.
    fn queues_due_for_a_cut(&mut self) -> Vec<QueueId> {
        let mut due = Vec::new();
        for at in (0..self.cluster.queues.attached.len()).rev() {
            let id = self.cluster.queues.attached[at];
            let delay = self.cluster.queues[id]
                .spec
                .quota_delay
                .filter(|_| self.cluster.policy.eviction.quota && !excess(&self.cluster, id).is_empty());
            let since = &mut self.cluster.queues[id].over_since;
            let Some(delay) = delay else {
                *since = None;
                continue;
            };
            let deadline = *since.get_or_insert(self.now) + delay;
            if self.options.skip_delays || deadline <= self.now {
                due.push(id)
            } else {
                self.scheduling_queue.wake_all_at(deadline)
            }
        }
        due
    }
}
