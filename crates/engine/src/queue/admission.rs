//! Volcano's `enqueue`: whether a group's minimum may be promised to it.

use std::collections::BTreeMap;

use super::QueueEntry;
use crate::amounts::{Amounts, Totals};
use crate::arena::{GroupId, QueueId};
use crate::cluster::{Cluster, GroupEntry};
use crate::model::{Key, Name, Reclaim, Resources, Sharing};
use crate::report::{Excess, Wait};

struct NamespaceQuota {
    left: Resources,
    /// Admitted since its status was last written, which cannot count their pods yet.
    admitted: Vec<(Key, Resources)>,
}

/// ResourceQuotas, by namespace and name.
#[derive(Default)]
pub struct NamespaceQuotas(BTreeMap<Name, BTreeMap<Key, NamespaceQuota>>);

impl NamespaceQuotas {
    /// Returns whether anything changed.
    pub fn put(&mut self, key: Key, left: Option<Resources>) -> bool {
        let namespace = Name::from(key.namespace());
        let quotas = self.0.entry(namespace.clone()).or_default();
        let changed = quotas.get(&key).map(|quota| &quota.left) != left.as_ref();
        match left {
            Some(left) if changed => _ = quotas.insert(key, NamespaceQuota { left, admitted: Vec::new() }),
            Some(_) => {}
            None => _ = quotas.remove(&key),
        }
        if quotas.is_empty() {
            self.0.remove(&namespace);
        }
        changed
    }

    /// Counts a group's request against the quotas of its namespace, or with `None` stops counting it.
    pub fn count(&mut self, group: &Key, request: Option<&Resources>) {
        for quota in self.0.get_mut(group.namespace()).into_iter().flat_map(BTreeMap::values_mut) {
            quota.admitted.retain(|(each, _)| each != group);
            quota.admitted.extend(request.map(|request| (group.clone(), request.clone())));
        }
    }

    fn excess(&self, group: &Key, request: &Resources) -> Option<Excess> {
        self.0.get(group.namespace())?.iter().find_map(|(key, quota)| {
            request.iter().find_map(|(resource, wanted)| {
                let kept =
                    quota.admitted.iter().filter_map(|(_, other)| other.get(resource)).fold(0, i64::saturating_add);
                let limit =
                    quota.left.get(resource).filter(|&left| wanted > 0 && kept.saturating_add(wanted) > left)?.max(0);
                let account = format!("what is left of ResourceQuota {key}").into();
                Some(Excess { account, resource: resource.clone(), used: 0, kept, wanted, limit })
            })
        })
    }
}

impl Cluster {
    /// Why a group that is not admitted cannot be now. `overdue` groups are let past the size of the cluster.
    pub fn admission_refusal(&self, id: GroupId, overdue: bool) -> Option<Wait> {
        let (group, admission) = (&self.groups[id], self.policy.admission.as_ref()?);
        let (spec, leaf) = (group.spec.as_ref()?, group.queue?);
        let over_limit =
            self.queues.path(leaf).find_map(|queue| self.over_promised(queue, &group.minimum, &queue.account.limit));
        let over_quota =
            || self.namespace_quotas.excess(&group.key.key, &spec.quota_request).filter(|_| admission.namespace_quotas);
        if let Some(excess) = over_limit.or_else(over_quota) {
            return Some(Wait::OverLimit(excess));
        }

        // The size of the cluster holds back only a group with no pods, and only behind another that waits.
        if !group.pods.is_empty() || overdue || self.queues[leaf].usage.unstarted == 0 {
            return None;
        }
        let past_ceiling = || {
            let most: Amounts =
                group.minimum.iter().map(|(resource, _)| (resource, self.real_capability(leaf, resource))).collect();
            let applies = matches!(self.policy.sharing, Sharing::Weighted | Sharing::Deserved { hierarchical: false });
            let excess = self.over_promised(&self.queues[leaf], &group.minimum, &most).filter(|_| applies)?;
            Some(Excess {
                account: format!("the part of the cluster that {} can have", excess.account).into(),
                ..excess
            })
        };
        let overcommits = || {
            let factor = admission.overcommit?;
            let most = group
                .minimum
                .iter()
                .map(|(resource, _)| (resource, (self.nodes.capacity.get(resource) as f64 * factor) as i64));
            let unfilled = &self.queues[self.queues.root].usage.unfilled;
            self.excess(
                &"the cluster, overcommitted".into(),
                &self.nodes.used,
                Some(unfilled),
                &group.minimum,
                &most.collect(),
            )
        };
        past_ceiling().or_else(overcommits).filter(|_| !self.could_evict(group, leaf)).map(Wait::ClusterCommitted)
    }

    /// Running pods beyond their groups' minimums do not count here, since they can be taken back.
    fn over_promised(&self, queue: &QueueEntry, minimum: &Amounts, limit: &Amounts) -> Option<Excess> {
        let mut filled: Totals = queue.usage.promised.clone();
        filled.add(&queue.usage.unfilled.iter().collect(), -1);
        self.excess(&queue.account.label, &filled, Some(&queue.usage.unfilled), minimum, limit)
    }

    fn could_evict(&self, group: &GroupEntry, leaf: QueueId) -> bool {
        let (eviction, priority) = (&self.policy.eviction, group.priority().unwrap_or(0));
        let mut wanted = group.minimum.clone();
        wanted.add_all(
            &self.queues[leaf].usage.unfilled.iter().filter(|&(resource, _)| group.minimum.get(resource) > 0).collect(),
        );
        (eviction.priority && self.queues[leaf].usage.priorities.keys().any(|&other| other < priority))
            || (eviction.reclaim == Some(Reclaim::Share) && self.would_be_within_share(leaf, &wanted))
    }
}
