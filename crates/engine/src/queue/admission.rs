//! Volcano's `enqueue`: whether a group's `minResources` may be promised to it.

use std::cmp::Reverse;

use super::limits::Request;
use super::reservations::reserved_quota;
use super::{guarantees, shares};
use crate::amounts::Resource;
use crate::arena::{GroupId, QueueId};
use crate::cluster::{Cluster, GroupEntry, NodeReservation};
use crate::model::{Name, Reclaim, Sharing};
use crate::report::{Excess, Wait};

/// A message names at most so many groups.
const MAX_NAMED_GROUPS: usize = 3;
const OVERCOMMITTED: Name = Name::new_static("the cluster, overcommitted");

pub enum Verdict {
    Admit,
    /// The cluster is too small for it beside the others. It is let in so that an autoscaler sees its pods.
    AdmitOversized,
    /// Its queues' limits refuse it.
    OverCapability(Excess),
    Refuse(Wait),
}

/// Why a group is not admitted, and cannot be now.
pub fn refusal(cluster: &Cluster, group: GroupId) -> Option<Wait> {
    if cluster.groups[group].admitted {
        return None;
    }
    match judge(cluster, group) {
        Verdict::Admit | Verdict::AdmitOversized => None,
        Verdict::OverCapability(excess) => Some(Wait::OverLimit(excess)),
        Verdict::Refuse(wait) => Some(wait),
    }
}

/// For a group that is not admitted.
pub fn judge(cluster: &Cluster, group: GroupId) -> Verdict {
    let Some(applicant) = Applicant::new(cluster, group) else { return Verdict::Admit };
    if let Some(excess) = applicant.over_namespace_quota() {
        return Verdict::Refuse(Wait::OverLimit(excess));
    }
    if let Some(excess) = applicant.over_capability() {
        return Verdict::OverCapability(excess);
    }
    if let Some(wait) = applicant.over_reserved_quota(group) {
        return Verdict::Refuse(wait);
    }
    match applicant.over_cluster() {
        None => Verdict::Admit,
        Some(_) if applicant.is_overdue() || applicant.is_first_to_be_short() => Verdict::AdmitOversized,
        Some(excess) => Verdict::Refuse(Wait::ClusterCommitted(excess)),
    }
}

/// Whether an admitted group would not fit the cluster beside what the others use and were promised.
pub fn is_oversized(cluster: &Cluster, group: GroupId) -> bool {
    Applicant::new(cluster, group).is_some_and(|applicant| applicant.over_cluster().is_some())
}

/// Two oversized groups that had each started a driver could keep each other from ever getting executors.
#[inline]
pub fn is_behind_oversized_group(cluster: &Cluster, group: &GroupEntry) -> bool {
    cluster.groups.oversized_on_nodes > 0
        && group.oversized == Some(true)
        && group.counts.on_nodes() == 0
        && !group.asks_for_its_minimum()
}

/// The same as a reason, which names the other group.
pub fn wait_behind_oversized_group(cluster: &Cluster, group: GroupId) -> Option<Wait> {
    if !is_behind_oversized_group(cluster, &cluster.groups[group]) {
        return None;
    }
    let others = cluster.groups.with_unfilled_promises().filter(|(_, other)| other.is_oversized_on_nodes());
    others.map(|(_, other)| &other.key).min().map(|key| Wait::BehindOversizedGroup(key.clone()))
}

/// The next group whose promise must be taken back, now that this one of a higher priority has been admitted.
pub fn next_to_yield(cluster: &Cluster, admitted: GroupId) -> Option<GroupId> {
    let applicant = Applicant::new(cluster, admitted)?;
    let is_overpromised = |&(resource, _): &(Resource, i64)| {
        let without_yielding = Applicant { counts_on_yielding: false, ..applicant };
        applicant.yielding(resource) > 0 && without_yielding.is_short_of(resource)
    };
    let (resource, _) = applicant.group.minimum.iter().find(is_overpromised)?;
    let yielding = cluster.groups.with_unfilled_promises().filter(|(_, other)| {
        other.queue == Some(applicant.leaf)
            && other.counts.on_nodes() == 0
            && other.priority().unwrap_or(0) < applicant.priority
            && other.minimum.get(resource) > 0
    });
    yielding.min_by_key(|(_, other)| (other.priority(), Reverse((other.created, &other.key)))).map(|(id, _)| id)
}

/// Names the oldest of the groups that something is kept for. It passes over them all, so it is only for a message.
pub fn name_kept(cluster: &Cluster, asking: GroupId, wait: &mut Wait) {
    let (Wait::OverLimit(excess) | Wait::ClusterCommitted(excess)) = wait else { return };
    let Some(resource) = cluster.resources.find(&excess.resource) else { return };
    if excess.kept == 0 || !excess.kept_for.is_empty() {
        return;
    }
    let group = &cluster.groups[asking];
    let Some(leaf) = group.queue else { return };
    let is_its_account = |&queue: &QueueId| cluster.queues[queue].account.label == excess.account;
    let queue = match cluster.queues[leaf].path.iter().copied().find(is_its_account) {
        Some(queue) => queue,
        None if excess.account == OVERCOMMITTED => cluster.queues.root,
        None => leaf,
    };
    let mut holders: Vec<&GroupEntry> = Vec::new();
    for (id, other) in cluster.groups.with_unfilled_promises() {
        let promise = other.promise();
        let part = if group.is_implied() { promise.kept } else { promise.unfilled };
        if id != asking && part.get(resource) > 0 && cluster.queues.is_under(other.queue, queue) {
            holders.push(other);
            holders.sort_by_key(|holder| (holder.created, &holder.key));
            holders.truncate(MAX_NAMED_GROUPS + 1);
        }
    }
    let key = |holder: &&GroupEntry| holder.key.to_string().into();
    excess.kept_for = holders.iter().take(MAX_NAMED_GROUPS).map(key).collect();
    if holders.len() > MAX_NAMED_GROUPS {
        excess.kept_for.push(Name::new_static("and others"));
    }
}

/// A declared group, judged beside all the others. It may be admitted already.
#[derive(Clone, Copy)]
struct Applicant<'a> {
    cluster: &'a Cluster,
    group: &'a GroupEntry,
    leaf: QueueId,
    priority: i32,
    /// The promises that yield to it count as free.
    counts_on_yielding: bool,
}

/// One resource of a queue or of the cluster, as an applicant finds it.
struct Balance {
    /// By others.
    used: i64,
    /// The part of `used` that was promised. The rest can be taken back, as Volcano sees it.
    firmly_used: i64,
    promised_to_others: i64,
    size: i64,
}

impl<'a> Applicant<'a> {
    /// `None` where there is nothing to judge.
    fn new(cluster: &'a Cluster, id: GroupId) -> Option<Self> {
        let group = &cluster.groups[id];
        if cluster.policy.admission.is_none() || group.spec.is_none() {
            return None;
        }
        Some(Self {
            cluster,
            group,
            leaf: group.queue?,
            priority: group.priority().unwrap_or(0),
            counts_on_yielding: true,
        })
    }

    fn over_namespace_quota(&self) -> Option<Excess> {
        if !self.cluster.policy.admission.as_ref()?.namespace_quotas {
            return None;
        }
        self.cluster.namespace_quotas.excess(&self.group.key.key, &self.group.spec.as_ref()?.quota_request)
    }

    fn over_capability(&self) -> Option<Excess> {
        self.cluster.queues[self.leaf].path.iter().find_map(|&queue| {
            self.group.minimum.iter().find_map(|(resource, _)| self.over_capability_of(queue, resource))
        })
    }

    fn over_capability_of(&self, id: QueueId, resource: Resource) -> Option<Excess> {
        let account = &self.cluster.queues[id].account;
        let limit = account.limit.find(resource).filter(|_| self.queues_have_a_vote())?;
        self.excess(id, resource, self.balance_of(id, resource, limit), || account.label.clone())
    }

    /// What is reserved for an overdue group counts as promised to it, even before that has been admitted.
    fn over_reserved_quota(&self, group: GroupId) -> Option<Wait> {
        let cluster = self.cluster;
        let request = Request { group, need: &self.group.minimum, pod: None };
        let is_not_admitted = |reservation: &NodeReservation| !cluster.groups[reservation.group].admitted;
        for &id in &cluster.queues[self.leaf].path {
            let account = &cluster.queues[id].account;
            for (resource, limit) in account.limit.iter().filter(|&(resource, _)| request.need.get(resource) > 0) {
                let Some((holder, reserved)) = reserved_quota(cluster, request, id, resource, is_not_admitted) else {
                    continue;
                };
                if self.excess(id, resource, self.balance_of(id, resource, limit - reserved), Name::default).is_some() {
                    let group = cluster.groups[holder].key.clone();
                    return Some(Wait::QuotaReservedForOverdue { account: account.label.clone(), group });
                }
            }
        }
        None
    }

    fn over_cluster(&self) -> Option<Excess> {
        if self.group.asks_for_its_minimum() {
            return None;
        }
        let mut resources = self.group.minimum.iter().map(|(resource, _)| resource);
        resources.find_map(|resource| self.over_real_capability(resource).or_else(|| self.overcommits(resource)))
    }

    fn over_real_capability(&self, resource: Resource) -> Option<Excess> {
        let cluster = self.cluster;
        let is_flat = matches!(cluster.policy.sharing, Sharing::Weighted | Sharing::Deserved { hierarchical: false });
        if !is_flat || !self.queues_have_a_vote() {
            return None;
        }
        let size = guarantees::real_capability(cluster, self.leaf, resource, cluster.nodes.usable.get(resource).max(0));
        let label =
            || format!("the part of the cluster that {} can have", cluster.queues[self.leaf].account.label).into();
        self.excess(self.leaf, resource, self.balance_of(self.leaf, resource, size), label)
    }

    fn overcommits(&self, resource: Resource) -> Option<Excess> {
        let cluster = self.cluster;
        let factor = cluster.policy.admission.as_ref()?.overcommit?;
        // As in Volcano, foreign pods are part of both the size and the use. The free room of cordoned nodes is not.
        let foreign = cluster.nodes.used.get(resource) - cluster.queues[cluster.queues.root].account.used.get(resource);
        let in_service = cluster.nodes.usable.get(resource).saturating_add(foreign);
        let size = (in_service.min(cluster.nodes.capacity.get(resource)) as f64 * factor) as i64;
        let used = cluster.nodes.used.get(resource) - self.group.used.get(resource);
        let balance = Balance { used, firmly_used: used, ..self.balance_of(cluster.queues.root, resource, size) };
        self.excess(cluster.queues.root, resource, balance, || OVERCOMMITTED)
    }

    fn is_short_of(&self, resource: Resource) -> bool {
        let path = &self.cluster.queues[self.leaf].path;
        path.iter().any(|&queue| self.over_capability_of(queue, resource).is_some())
            || self.over_cluster().is_some_and(|excess| excess.resource == *self.cluster.resources.name(resource))
    }

    fn is_overdue(&self) -> bool {
        self.group.sla_wait.is_some_and(|wait| self.group.created + wait <= self.cluster.now)
    }

    fn queues_have_a_vote(&self) -> bool {
        self.cluster.policy.admission.as_ref().is_some_and(|admission| !admission.ignores_capabilities)
    }

    /// No other admitted group of its queue is short of its own minimum, but for those that yield to it.
    fn is_first_to_be_short(&self) -> bool {
        let unfilled = &self.cluster.queues[self.leaf].usage.unfilled;
        unfilled.iter().all(|(resource, amount)| amount <= self.yielding(resource))
    }

    fn balance_of(&self, id: QueueId, resource: Resource, size: i64) -> Balance {
        let queue = &self.cluster.queues[id];
        let own = self.group.promise();
        let unfilled = queue.usage.unfilled.get(resource) - own.unfilled.get(resource);
        let yielding = if self.counts_on_yielding { self.yielding(resource) } else { 0 };
        Balance {
            used: queue.active(resource) - self.group.used.get(resource),
            firmly_used: queue.usage.promised.get(resource) - own.whole.get(resource) - unfilled,
            promised_to_others: unfilled - yielding,
            size,
        }
    }

    /// What is promised to groups of a lower priority in its queue that have no pod on a node.
    fn yielding(&self, resource: Resource) -> i64 {
        let lower = self.cluster.queues[self.leaf].usage.by_priority.range(..self.priority);
        lower.map(|(_, sums)| sums.idle_promised.get(resource)).fold(0, i64::saturating_add)
    }

    /// `None` if its minimum fits the balance, or would once it had evicted all that it may below that queue.
    fn excess(
        &self,
        queue: QueueId,
        resource: Resource,
        balance: Balance,
        label: impl FnOnce() -> Name,
    ) -> Option<Excess> {
        let wanted = self.group.minimum.get(resource);
        let most_in_use = balance.size.saturating_sub(balance.promised_to_others).saturating_sub(wanted);
        if balance.firmly_used <= most_in_use {
            return None;
        }
        if most_in_use >= 0 && balance.used - self.evictable(queue, resource) <= most_in_use {
            return None;
        }
        Some(Excess {
            account: label(),
            resource: self.cluster.resources.name(resource).clone(),
            used: balance.firmly_used,
            kept: balance.promised_to_others,
            kept_for: Vec::new(),
            wanted,
            limit: balance.size,
        })
    }

    /// The most of a resource that it could get by evicting pods below a queue.
    fn evictable(&self, ancestor: QueueId, resource: Resource) -> i64 {
        let cluster = self.cluster;
        if self.group.never_preempts() {
            return 0;
        }
        let mut total = 0;
        if cluster.policy.eviction.priority {
            total = cluster.queues[self.leaf].usage.evictable(..self.priority, resource);
        }
        if ancestor == self.leaf || cluster.policy.eviction.reclaim != Some(Reclaim::Share) {
            return total;
        }
        let wanted = self.group.minimum.get(resource) - self.group.used.get(resource);
        let without_pods = (self.group.minimum.get(resource) - self.group.asked(resource)).max(0);
        for borrower in shares::borrowers_for(cluster, self.leaf, resource, wanted, without_pods) {
            let queue = &cluster.queues[borrower];
            if queue.spec.reclaimable && queue.path.contains(&ancestor) {
                let above_guarantee = (queue.active(resource) - queue.terms.guarantee.get(resource)).max(0);
                total = total.saturating_add(queue.usage.evictable(.., resource).min(above_guarantee));
            }
        }
        total
    }
}
