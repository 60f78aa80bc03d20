//! How much a pod may be granted beyond its need, within the limits of its queues and quotas.

use crate::model::devices::CLASS_RESOURCE_PREFIX;
use crate::model::{Name, Resources};
use crate::plugins::{PodContext, hash};
use crate::queue::limits;
use crate::report::{Excess, NoDevices};

/// Each limit on devices, with the pod's need as what is wanted.
#[derive(Default)]
pub struct Allowance(Vec<Excess>);

impl Allowance {
    pub fn of(pod: PodContext) -> Self {
        Self::of_all(&[pod])
    }

    /// For pods of one group together.
    pub fn of_all(pods: &[PodContext]) -> Self {
        let surcharged = pods.iter().find(|pod| pod.devices().is_some_and(|demand| demand.may_be_surcharged()));
        let Some((cluster, (_, group))) = surcharged.and_then(|pod| Some((pod.cluster, pod.cluster.group_of(pod.id)?)))
        else {
            return Self::default();
        };
        let card_memory = cluster.policy.filters.card_sharing.as_ref().map(|sharing| &sharing.memory_resource);
        let is_of_devices = |name: &Name| name.contains(CLASS_RESOURCE_PREFIX) || Some(name) == card_memory;
        let mut all = Vec::new();
        for account in limits::accounts_of(cluster, group) {
            for (resource, limit) in account.limit.iter().filter(|&(it, _)| is_of_devices(cluster.resources.name(it))) {
                all.push(Excess {
                    account: account.label.clone(),
                    resource: cluster.resources.name(resource).clone(),
                    used: account.used.get(resource),
                    kept: 0,
                    kept_for: Vec::new(),
                    wanted: pods.iter().map(|pod| pod.need().get(resource)).fold(0, i64::saturating_add),
                    limit,
                });
            }
        }
        Self(all)
    }

    pub fn is_unlimited(&self) -> bool {
        self.0.is_empty()
    }

    pub fn cache_key(&self) -> u64 {
        let left: Vec<_> = self.0.iter().map(|each| (&each.resource, each.limit - each.used)).collect();
        if left.is_empty() { 0 } else { hash(left) }
    }

    pub fn check(&self, surcharge: &Resources) -> Result<(), NoDevices> {
        for each in &self.0 {
            let wanted = each.wanted.saturating_add(surcharge.get(&each.resource).unwrap_or(0));
            if wanted > each.wanted && wanted > each.limit - each.used {
                return Err(NoDevices::Limit(Excess { wanted, ..each.clone() }));
            }
        }
        Ok(())
    }
}
