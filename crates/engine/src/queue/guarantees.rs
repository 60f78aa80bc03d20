//! Under Volcano's configuration, what a queue is guaranteed stays free while it is idle.

use super::limits::{Cause, Overrun, Overruns};
use crate::amounts::{Amounts, Resource};
use crate::arena::QueueId;
use crate::cluster::Cluster;
use crate::model::{Name, Sharing};
use crate::report::{Excess, Wait};

/// Notes each ancestor in which `need` would take room that other queues are guaranteed and do not use.
pub(super) fn add_overruns(cluster: &Cluster, leaf: QueueId, need: &Amounts, overruns: &mut Overruns) {
    for (resource, wanted) in need.iter() {
        let own = &cluster.queues[leaf];
        let own_guarantee = own.terms.guarantee.get(resource);
        let beyond_own_guarantee = own.account.used.get(resource).saturating_add(wanted) - own_guarantee;
        // What the request takes from the idle guarantees of the queues on its own path.
        let mut absorbed = own.idle_guarantee(resource).min(wanted);
        for &id in &own.path[1..] {
            if absorbed == wanted {
                break;
            }
            let queue = &cluster.queues[id];
            let used = queue.account.used.get(resource).saturating_add(wanted);
            let idle_below = queue.usage.idle_guarantees_below.get(resource) - absorbed;
            let limit = queue.account.limit.find(resource);
            let usable = (id == cluster.queues.root).then(|| cluster.nodes.usable.get(resource));
            for (size, within_limit) in [(limit, true), (usable, false)] {
                let Some(mut amount) = size.map(|size| used.saturating_add(idle_below) - size) else { continue };
                if own_guarantee >= wanted {
                    amount = amount.min(beyond_own_guarantee);
                }
                if idle_below > 0 && amount > 0 {
                    overruns.push(Overrun { queue: id, resource, amount, cause: Cause::Guarantees { within_limit } });
                }
            }
            let idle_after = (queue.terms.guarantee.get(resource) - used).max(idle_below);
            absorbed = queue.idle_guarantee(resource) - idle_after;
        }
    }
}

/// How far the leaf may grow, and whose guarantees the rest is kept for.
pub fn describe(cluster: &Cluster, leaf: QueueId, need: &Amounts, overrun: Overrun) -> Wait {
    let Overrun { resource, .. } = overrun;
    let own = &cluster.queues[leaf];
    let is_in_the_way = |&&id: &&QueueId| {
        let queue = &cluster.queues[id];
        let is_idle = queue.terms.guarantee.get(resource) > queue.account.used.get(resource);
        is_idle && !own.path.contains(&id) && queue.path.contains(&overrun.queue)
    };
    let in_the_way = cluster.queues.attached.iter().filter(is_in_the_way);
    let queues: Vec<Name> = in_the_way.map(|&id| cluster.queues[id].spec.name.clone()).collect();
    let used = own.account.used.get(resource);
    let wanted = need.get(resource);
    let excess = Excess {
        account: own.account.label.clone(),
        resource: cluster.resources.name(resource).clone(),
        used,
        kept: 0,
        kept_for: Vec::new(),
        wanted,
        limit: (used.saturating_add(wanted) - overrun.amount).max(0),
    };
    Wait::GuaranteedToOthers { excess, queues, lacking: overrun.amount }
}

/// Volcano's `realCapability`, in a cluster that has `total` of the resource.
pub fn real_capability(cluster: &Cluster, id: QueueId, resource: Resource, total: i64) -> i64 {
    let queue = &cluster.queues[id];
    let mut most = total;
    if queue.is_leaf() {
        let not_guaranteed = (total - cluster.queues.flat_guarantees.get(resource)).max(0);
        most = most.min(not_guaranteed.saturating_add(queue.terms.guarantee.get(resource)));
    }
    cluster.queues.path(id).filter_map(|queue| queue.account.limit.find(resource)).fold(most, i64::min)
}

/// Sets the queues' limits from their terms and the guarantees of the others.
pub fn derive_limits(cluster: &mut Cluster) {
    for queue in cluster.queues.entries_mut() {
        queue.account.limit = queue.terms.limit.clone();
    }
    cluster.queues.flat_guarantees = Amounts::default();
    match cluster.policy.sharing {
        Sharing::Weighted | Sharing::Deserved { hierarchical: false } => {
            cluster.queues.flat_guarantees = sum_of_guarantees(cluster, cluster.queues.leaves());
        }
        Sharing::Deserved { hierarchical: true } => {
            for parent in cluster.queues.attached.clone() {
                carve_out_of_parent(cluster, parent);
            }
        }
        Sharing::None | Sharing::WeightedTree => {}
    }
}

fn sum_of_guarantees(cluster: &Cluster, queues: impl Iterator<Item = QueueId>) -> Amounts {
    let mut sum = Amounts::default();
    for queue in queues {
        sum.add_all(&cluster.queues[queue].terms.guarantee);
    }
    sum
}

/// Lowers each child's limit to what its siblings' guarantees leave of the parent's.
fn carve_out_of_parent(cluster: &mut Cluster, parent: QueueId) {
    let children = cluster.queues[parent].children.clone();
    for (resource, guaranteed) in sum_of_guarantees(cluster, children.iter().copied()).iter() {
        let limits = cluster.queues.path(parent).filter_map(|queue| queue.account.limit.find(resource));
        let Some(parent_limit) = limits.min() else { continue };
        for &child in &children {
            let child = &mut cluster.queues[child];
            let own = child.terms.guarantee.get(resource);
            if guaranteed > own {
                child.account.limit.lower(resource, (parent_limit - guaranteed).max(0).saturating_add(own));
            }
        }
    }
}
