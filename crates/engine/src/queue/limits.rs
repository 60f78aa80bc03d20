//! What a group may add to its queues and quotas.

use smallvec::SmallVec;

use super::{guarantees, reservations};
use crate::amounts::{Amounts, Resource, Totals};
use crate::arena::{GroupId, PodId, QueueId};
use crate::cluster::{Account, Cluster, GroupEntry, QueueEntry};
use crate::model::Name;
use crate::report::{Excess, Wait};

/// Amounts that a group wants to add.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub group: GroupId,
    pub need: &'a Amounts,
    /// The first of the pods that need them.
    pub pod: Option<PodId>,
}

impl<'a> Request<'a> {
    /// `None` for a foreign pod.
    pub fn of_pod(cluster: &'a Cluster, pod: PodId) -> Option<Self> {
        Some(Self { group: cluster.pods[pod].group?, need: cluster.need(pod), pod: Some(pod) })
    }

    pub fn priority(self, cluster: &Cluster) -> i32 {
        self.pod.map(|pod| cluster.priority(pod)).or(cluster.groups[self.group].priority()).unwrap_or(0)
    }
}

/// Too little of one resource in one queue.
#[derive(Clone, Copy)]
pub struct Overrun {
    pub queue: QueueId,
    pub resource: Resource,
    /// How much must leave the queue.
    pub amount: i64,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// The queue's limit, of which `kept` is for the pods that admitted groups have yet to create.
    Limit { kept: i64 },
    /// The part of its limit that is reserved for this overdue group.
    Reservation(GroupId),
    /// The idle guarantees of the queues below it, within its limit or else within the cluster.
    Guarantees { within_limit: bool },
}

pub type Overruns = SmallVec<[Overrun; 2]>;

pub fn queues_of<'a>(cluster: &'a Cluster, group: &GroupEntry) -> impl Iterator<Item = &'a QueueEntry> + use<'a> {
    group.queue.into_iter().flat_map(|leaf| cluster.queues.path(leaf))
}

/// Those of a group's queues, from its leaf up, and then those of its user and its user's group.
pub fn accounts_of<'a>(cluster: &'a Cluster, group: &'a GroupEntry) -> impl Iterator<Item = &'a Account> {
    let of_queues = queues_of(cluster, group).map(|queue| &queue.account);
    of_queues.chain(group.quotas.iter().map(move |&quota| &cluster.quotas[quota]))
}

pub fn may_add_pod(cluster: &Cluster, pod: PodId) -> bool {
    Request::of_pod(cluster, pod).is_none_or(|request| may_grow(cluster, request))
}

pub fn may_grow(cluster: &Cluster, request: Request) -> bool {
    over_own_limits(cluster, request).is_none() && overruns(cluster, request).is_empty()
}

/// For a pod that has been given its room: what was kept or reserved for others had its say then, and does not count again.
pub fn may_keep_pod(cluster: &Cluster, pod: PodId) -> bool {
    let Some(request) = Request::of_pod(cluster, pod) else { return true };
    let stands = |overrun: &Overrun| match overrun.cause {
        Cause::Limit { kept } => overrun.amount > kept,
        Cause::Reservation(_) => false,
        Cause::Guarantees { .. } => true,
    };
    over_own_limits(cluster, request).is_none() && !overruns(cluster, request).iter().any(stands)
}

/// Every way in which a request is too much for its queues.
#[inline]
pub fn overruns(cluster: &Cluster, request: Request) -> Overruns {
    let mut overruns = Overruns::new();
    let Some(leaf) = cluster.groups[request.group].queue else { return overruns };
    for &id in &cluster.queues[leaf].path {
        let account = &cluster.queues[id].account;
        for (resource, limit) in account.limit.iter() {
            let wanted = request.need.get(resource);
            if wanted == 0 {
                continue;
            }
            let kept = kept_from(cluster, request, leaf, id, resource);
            let over = account.used.get(resource).saturating_add(kept).saturating_sub(limit - wanted);
            if over > 0 {
                overruns.push(Overrun { queue: id, resource, amount: over, cause: Cause::Limit { kept } });
            }
            if let Some((group, reserved)) = reservations::reserved_quota(cluster, request, id, resource, |_| true) {
                let amount = over.saturating_add(reserved);
                if amount > 0 {
                    overruns.push(Overrun { queue: id, resource, amount, cause: Cause::Reservation(group) });
                }
            }
        }
    }
    if cluster.queues.keeps_idle_guarantees {
        guarantees::add_overruns(cluster, leaf, request.need, &mut overruns);
    }
    overruns
}

/// An implied group has no admission of its own, so as it starts it must leave what others were admitted for.
pub fn must_respect_promises(group: &GroupEntry) -> bool {
    group.is_implied() && group.counts.on_nodes() == 0
}

/// How much of a queue's limit is kept for other groups against this request.
fn kept_from(cluster: &Cluster, request: Request, leaf: QueueId, queue: QueueId, resource: Resource) -> i64 {
    let kept = cluster.queues[queue].usage.kept.get(resource);
    let is_exempt = kept == 0
        || !must_respect_promises(&cluster.groups[request.group])
        || cluster.policy.admission.as_ref().is_some_and(|admission| admission.ignores_capabilities)
        || cluster.reservation_of(request.group).is_some();
    if is_exempt {
        return 0;
    }
    let lower = cluster.queues[leaf].usage.by_priority.range(..request.priority(cluster));
    lower.fold(kept, |kept, (_, sums)| kept - sums.idle_kept.get(resource))
}

/// A limit that no eviction of another queue's pods, and no new node, would lift: a user's, or one on applications.
pub fn over_own_limits(cluster: &Cluster, request: Request) -> Option<Wait> {
    let group = &cluster.groups[request.group];
    if let Some(application) = group.application()
        && let Some(wait) = accounts_of(cluster, group).find_map(|account| too_many_applications(account, application))
    {
        return Some(wait);
    }
    let mut quotas = group.quotas.iter().map(|&quota| &cluster.quotas[quota]);
    let excess =
        quotas.find_map(|account| excess(cluster, &account.label, &account.used, request.need, &account.limit));
    excess.map(Wait::OverLimit)
}

fn too_many_applications(account: &Account, application: &Name) -> Option<Wait> {
    let limit = account.max_applications?;
    let running = account.applications.len() as u32;
    let is_full = running >= limit && !account.applications.contains_key(application);
    is_full.then(|| Wait::TooManyApplications { account: account.label.clone(), running, limit })
}

/// Any limit that more nodes would not lift, and that is not merely reserved for other work.
pub fn over_limit(cluster: &Cluster, request: Request) -> Option<Wait> {
    over_own_limits(cluster, request).or_else(|| {
        overruns(cluster, request).into_iter().find_map(|overrun| {
            let Cause::Limit { kept } = overrun.cause else { return None };
            let account = &cluster.queues[overrun.queue].account;
            Some(Wait::OverLimit(Excess {
                account: account.label.clone(),
                resource: cluster.resources.name(overrun.resource).clone(),
                used: account.used.get(overrun.resource),
                kept,
                kept_for: Vec::new(),
                wanted: request.need.get(overrun.resource),
                limit: account.limit.get(overrun.resource),
            }))
        })
    })
}

/// Whether amounts would be over one of a group's limits even if nothing else ran.
pub fn is_over_a_limit_alone(cluster: &Cluster, group: GroupId, need: &Amounts) -> bool {
    let mut accounts = accounts_of(cluster, &cluster.groups[group]);
    accounts.any(|account| account.limit.iter().any(|(resource, limit)| need.get(resource) > limit))
}

pub fn node_group_account(queue: &QueueEntry, node_group: &Name) -> Name {
    format!("{} in node group {node_group}", queue.account.label).into()
}

/// The first resource of `need` in which a limit would be passed.
pub fn excess(cluster: &Cluster, account: &Name, used: &Totals, need: &Amounts, limit: &Amounts) -> Option<Excess> {
    let is_passed = |&(resource, limit): &(Resource, i64)| {
        let wanted = need.get(resource);
        wanted > 0 && used.get(resource) > limit - wanted
    };
    let (resource, limit) = limit.iter().find(is_passed)?;
    Some(Excess {
        account: account.clone(),
        resource: cluster.resources.name(resource).clone(),
        used: used.get(resource),
        kept: 0,
        kept_for: Vec::new(),
        wanted: need.get(resource),
        limit,
    })
}
