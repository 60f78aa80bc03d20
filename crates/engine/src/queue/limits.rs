//! What a group may add to its queues and quotas.

use super::{Account, QueueEntry};
use crate::amounts::{Amounts, Resource, Totals};
use crate::arena::{GroupId, QueueId, QuotaId};
use crate::cluster::{Cluster, GroupEntry};
use crate::filter::NodeGroupAccess;
use crate::model::{Name, Quota, Sharing};
use crate::report::{Excess, Wait};

/// By how much `wanted` more of a resource would pass a limit. It is within the limit unless this is positive.
#[inline]
fn overrun(used: &Totals, kept: Option<&Totals>, limit: i64, (resource, wanted): (Resource, i64)) -> i64 {
    let kept = kept.map_or(0, |kept| kept.get(resource));
    used.get(resource).saturating_add(kept).saturating_sub(limit - wanted)
}

impl Cluster {
    pub fn acquire_quota(&mut self, quota: &Quota) -> QuotaId {
        let key = (quota.queue.clone(), quota.holder.clone());
        let id = self.quotas.share(&key).unwrap_or_else(|| {
            self.quotas.insert(
                key,
                Account { label: format!("{} in queue {}", quota.holder, quota.queue).into(), ..Account::default() },
            )
        });
        (self.quotas[id].limit, self.quotas[id].max_applications) =
            (self.resources.limit(&quota.limit), quota.max_applications);
        id
    }

    pub fn queues_of(&self, group: &GroupEntry) -> impl Iterator<Item = &QueueEntry> {
        group.queue.into_iter().flat_map(|leaf| self.queues.path(leaf))
    }

    /// A limit that no eviction of another queue's pods, and no new node, would lift.
    pub fn over_own_limits(&self, group: GroupId, need: &Amounts) -> Option<Wait> {
        let group = &self.groups[group];
        let quotas = || group.quotas.iter().map(|&quota| &self.quotas[quota]);
        let is_full =
            |account: &Account| {
                let (application, limit) = (group.application()?, account.max_applications?);
                let running = account.applications.len() as u32;
                (running >= limit && !account.applications.contains_key(application))
                    .then(|| Wait::TooManyApplications { account: account.label.clone(), running, limit })
            };
        let over = |account: &Account| {
            self.excess(&account.label, &account.used, None, need, &account.limit).map(Wait::OverLimit)
        };
        self.queues_of(group)
            .map(|queue| &queue.account)
            .chain(quotas())
            .find_map(is_full)
            .or_else(|| quotas().find_map(over))
    }

    /// Any limit that more nodes would not lift.
    pub fn over_limit(&self, id: GroupId, need: &Amounts) -> Option<Wait> {
        self.over_limits(id, need, Self::leaves_kept(&self.groups[id]))
    }

    /// An implied group has no admission of its own, so as it starts it must leave what others were admitted for.
    pub fn leaves_kept(group: &GroupEntry) -> bool {
        group.is_implied() && group.counts.on_nodes() == 0
    }

    fn over_limits(&self, id: GroupId, need: &Amounts, leaves_kept: bool) -> Option<Wait> {
        let over = |queue: &QueueEntry| {
            let Account { label, used, limit, .. } = &queue.account;
            self.excess(label, used, leaves_kept.then_some(&queue.usage.kept), need, limit).map(Wait::OverLimit)
        };
        self.over_own_limits(id, need).or_else(|| self.queues_of(&self.groups[id]).find_map(over))
    }

    /// How much of a resource must leave a queue before a group of it may add this much.
    pub fn quota_gap(&self, group: &GroupEntry, queue: QueueId, wanted: (Resource, i64)) -> i64 {
        let queue = &self.queues[queue];
        let past = |limit: &Amounts, kept| {
            limit.find(wanted.0).map_or(0, |limit| overrun(&queue.account.used, kept, limit, wanted))
        };
        past(&queue.account.limit, Self::leaves_kept(group).then_some(&queue.usage.kept))
            .max(past(&queue.ceiling, None))
    }

    /// Growth into what other queues are guaranteed.
    pub fn over_ceiling(&self, group: GroupId, need: &Amounts) -> Option<Excess> {
        let queue = &self.queues[self.groups[group].queue?];
        self.excess(&queue.account.label, &queue.account.used, None, need, &queue.ceiling)
    }

    /// For a pod that has been given its room: what was kept for others had its say then, and does not count again.
    pub fn may_keep(&self, group: GroupId, need: &Amounts) -> bool {
        self.over_limits(group, need, false).is_none() && self.over_ceiling(group, need).is_none()
    }

    pub fn may_grow(&self, group: GroupId, need: &Amounts) -> bool {
        self.over_limit(group, need).is_none() && self.over_ceiling(group, need).is_none()
    }

    /// The first resource of `need` in which the limit would be passed.
    pub(super) fn excess(
        &self,
        account: &Name,
        used: &Totals,
        kept: Option<&Totals>,
        need: &Amounts,
        limit: &Amounts,
    ) -> Option<Excess> {
        limit.iter().find_map(|(resource, limit)| {
            let wanted = need.find(resource)?;
            (wanted > 0 && overrun(used, kept, limit, (resource, wanted)) > 0).then(|| Excess {
                account: account.clone(),
                resource: self.resources.name(resource).clone(),
                used: used.get(resource),
                kept: kept.map_or(0, |kept| kept.get(resource)),
                wanted,
                limit,
            })
        })
    }

    pub fn node_group_access(&self, queue: QueueId, need: &Amounts) -> Option<NodeGroupAccess> {
        let queue = &self.queues[queue];
        let (rules, unused) = (queue.node_groups.clone()?, Totals::default());
        let used = |group| queue.usage.by_node_group.get(group).unwrap_or(&unused);
        let full = queue
            .node_group_limits
            .iter()
            .filter(|(group, limit)| self.excess(group, used(group), None, need, limit).is_some());
        Some(NodeGroupAccess { rules, full: full.map(|(group, _)| group.clone()).collect() })
    }

    /// Volcano's `realCapability`.
    pub fn real_capability(&self, queue: QueueId, resource: Resource) -> i64 {
        let limits = self.queues.path(queue).filter_map(|queue| queue.account.limit.find(resource));
        limits.chain(self.queues[queue].ceiling.find(resource)).fold(self.nodes.capacity.get(resource), i64::min)
    }

    /// Sets the queues' limits and ceilings, from their terms and the guarantees of the others.
    pub fn derive_limits(&mut self) {
        for queue in self.queues.entries_mut() {
            (queue.account.limit, queue.ceiling) = (queue.terms.limit.clone(), Amounts::default());
        }
        match self.policy.sharing {
            Sharing::Weighted | Sharing::Deserved { hierarchical: false } => {
                let leaves: Vec<QueueId> = self.queues.leaves().collect();
                let ceilings = self.after_guarantees(&leaves, |resource| Some(self.nodes.capacity.get(resource)));
                leaves.into_iter().zip(ceilings).for_each(|(leaf, ceiling)| self.queues[leaf].ceiling = ceiling);
            }
            // Here guarantees are carved out of the parent's limit, not out of the cluster.
            Sharing::Deserved { hierarchical: true } => {
                for parent in self.queues.attached.clone() {
                    let children = self.queues[parent].children.clone();
                    let whole = |resource| {
                        self.queues.path(parent).filter_map(|queue| queue.account.limit.find(resource)).min()
                    };
                    for (&child, most) in children.iter().zip(self.after_guarantees(&children, whole)) {
                        let own = &mut self.queues[child].account.limit;
                        let unnamed = own.iter().filter(|&(resource, _)| most.find(resource).is_none());
                        let lowered = most
                            .iter()
                            .map(|(resource, most)| (resource, own.find(resource).map_or(most, |own| own.min(most))));
                        *own = unnamed.chain(lowered).collect();
                    }
                }
            }
            Sharing::None | Sharing::WeightedTree => {}
        }
    }

    /// For each of the queues, what is left of `whole` in the resources that the others are guaranteed.
    fn after_guarantees(&self, queues: &[QueueId], whole: impl Fn(Resource) -> Option<i64>) -> Vec<Amounts> {
        let mut promised = Amounts::default();
        queues.iter().for_each(|&queue| promised.add_all(&self.queues[queue].terms.guarantee));
        let left = |queue: QueueId, (resource, all): (Resource, i64)| {
            let own = self.queues[queue].terms.guarantee.get(resource);
            whole(resource).filter(|_| all > own).map(|whole| (resource, (whole - all).max(0).saturating_add(own)))
        };
        queues.iter().map(|&queue| promised.iter().filter_map(|promise| left(queue, promise)).collect()).collect()
    }
}
