//! Which resources a reclaim is about, and whether the preemptor's queue is entitled to them.

use smallvec::SmallVec;

use crate::amounts::{Amounts, Resource};
use crate::arena::QueueId;
use crate::cluster::{Cluster, QueueEntry, Terminating};
use crate::model::{Reclaim, Sharing};
use crate::place::Unit;
use crate::queue::shares;

/// The resources that a reclaim is about. Shares and guarantees are compared in these alone.
pub struct Contest {
    pub resources: SmallVec<[Resource; 4]>,
    /// The lowest of the preemptor's queues that stays within its share or guarantee in them.
    pub entitled_level: Option<usize>,
    /// Those of them that are in truth short.
    short: SmallVec<[Resource; 4]>,
    /// The resources that the preemptor's share or guarantee names.
    named: SmallVec<[Resource; 4]>,
    /// False while a gang's nodes are not known. Then each of the resources only may be contested.
    is_known: bool,
}

impl Contest {
    pub fn surely_has(&self, resource: Resource) -> bool {
        self.is_known && self.resources.contains(&resource)
    }

    /// Whether a queue that uses these amounts is above its share in a contested resource.
    ///
    /// A share that omits a resource is zero in it, but only against a preemptor whose share names that resource, and
    /// all the contested ones that the victim's does. Otherwise each queue would find the other above its share, and
    /// they would evict each other for ever.
    ///
    /// For the same reason, an excess counts against a victim that `has` none of that resource only if it is short, and
    /// the preemptor's share names all that is.
    pub fn finds_above_share(
        &self,
        queue: &QueueEntry,
        used: impl Fn(Resource) -> i64,
        has: impl Fn(Resource) -> bool,
    ) -> bool {
        let names_all_that_is_short = || !self.is_known || self.short.iter().all(|each| self.named.contains(each));
        let victim_names = |resource: Resource| queue.share.find(resource).is_some();
        let is_one_sided =
            || !self.is_known || self.resources.iter().all(|&each| self.named.contains(&each) || !victim_names(each));
        self.resources.iter().any(|&resource| {
            queue.share.is_overdrawn_by(resource, used(resource))
                && (has(resource) || (self.short.contains(&resource) && names_all_that_is_short()))
                && (victim_names(resource) || (self.named.contains(&resource) && is_one_sided()))
        })
    }
}

/// For each resource that a unit requests: whether one of its queues would stay within its share or guarantee.
pub(super) struct Entitlements {
    requested: SmallVec<[Resource; 4]>,
    /// By level, then as `requested`. `None` where the queue names no such resource.
    verdicts: SmallVec<[SmallVec<[Option<bool>; 4]>; 1]>,
    /// Three groups could otherwise evict each other in a ring, each for a resource of its own.
    contests_all: bool,
}

impl Entitlements {
    pub(super) fn of(cluster: &Cluster, unit: &Unit) -> Self {
        let policy = cluster.policy.eviction;
        let verdict = |queue, (resource, amount)| stays_entitled(cluster, queue, resource, amount);
        let queues = cluster.queues.sharing_ancestors(unit.queue, policy.ancestor_levels).iter();
        let charge = unit.expected_charge(cluster);
        Self {
            requested: charge.iter().map(|(resource, _)| resource).collect(),
            verdicts: queues.map(|&queue| charge.iter().map(|wanted| verdict(queue, wanted)).collect()).collect(),
            contests_all: cluster.was_evicted_lately(unit.group),
        }
    }

    fn is_named(&self, position: usize) -> bool {
        self.verdicts.iter().any(|level| level[position].is_some())
    }

    fn named(&self) -> SmallVec<[Resource; 4]> {
        (0..self.requested.len()).filter(|&each| self.is_named(each)).map(|each| self.requested[each]).collect()
    }

    pub(super) fn contest(&self, is_short: impl Fn(Resource) -> bool) -> Contest {
        let mut positions: SmallVec<[usize; 4]> =
            (0..self.requested.len()).filter(|&each| is_short(self.requested[each])).collect();
        let short = positions.iter().map(|&each| self.requested[each]).collect();
        if self.contests_all || !positions.iter().any(|&each| self.is_named(each)) {
            positions = (0..self.requested.len()).collect();
        }
        let passes =
            |level: &SmallVec<[Option<bool>; 4]>| shares::all_named_pass(positions.iter().map(|&each| level[each]));
        Contest {
            resources: positions.iter().map(|&each| self.requested[each]).collect(),
            entitled_level: self.verdicts.iter().position(passes),
            short,
            named: self.named(),
            is_known: true,
        }
    }

    /// The most that any contest could allow.
    pub(super) fn widest_contest(&self) -> Contest {
        let mut entitled_level = self.contest(|_| true).entitled_level;
        if !self.contests_all {
            entitled_level = self.verdicts.iter().position(|level| level.contains(&Some(true)));
        }
        Contest {
            resources: self.requested.clone(),
            entitled_level,
            short: self.requested.clone(),
            named: self.named(),
            is_known: false,
        }
    }
}

/// Whether a queue would stay within what it may reclaim up to. `None` if that does not name the resource.
fn stays_entitled(cluster: &Cluster, queue: QueueId, resource: Resource, amount: i64) -> Option<bool> {
    match cluster.policy.eviction.reclaim? {
        Reclaim::Share => shares::fits_share(cluster, queue, resource, amount),
        Reclaim::Guarantee => shares::fits_guarantee(cluster, queue, resource, amount),
    }
}

/// Whether a queue of a unit would stay within what it may reclaim up to, in the devices that the unit is granted.
pub(super) fn is_entitled_to_devices(cluster: &Cluster, unit: &Unit, charge: &Amounts) -> bool {
    let is_weighted = matches!(cluster.policy.sharing, Sharing::Weighted | Sharing::WeightedTree);
    let passes = |queue: QueueId, (resource, amount): (Resource, i64)| {
        // Such a share ends at the known demand, and would grow with it.
        let demand = cluster.queues[queue].demand(resource) - cluster.queues[queue].active(resource);
        let amount = if is_weighted { amount.min(demand) } else { amount };
        stays_entitled(cluster, queue, resource, amount) != Some(false)
    };
    let surcharged = charge.iter().filter(|&(resource, amount)| amount > unit.need.get(resource));
    let mut queues = cluster.queues.sharing_ancestors(unit.queue, cluster.policy.eviction.ancestor_levels).iter();
    queues.any(|&queue| surcharged.clone().all(|each| passes(queue, each)))
}

/// Whether a resource is contested wherever a unit goes that wants this much of it.
pub fn is_short_everywhere(cluster: &Cluster, resource: Resource, of_one_node: i64, in_all: i64) -> bool {
    let free = cluster.nodes.free_room(resource, Terminating::AreGone);
    free.on_one_node < of_one_node || free.in_all < in_all
}

/// False if no unit of this leaf that needs at least this much can reclaim.
///
/// Unless `need` `names_all` that the unit asks for, another resource may be what entitles it.
pub fn may_be_entitled(
    cluster: &Cluster,
    leaf: QueueId,
    need: &Amounts,
    names_all: bool,
    is_short_everywhere: impl Fn(Resource) -> bool,
) -> bool {
    cluster.queues.sharing_ancestors(leaf, cluster.policy.eviction.ancestor_levels).iter().any(|&queue| {
        let mut passes_in_some = !names_all;
        for (resource, amount) in need.iter() {
            match stays_entitled(cluster, queue, resource, amount) {
                Some(false) if is_short_everywhere(resource) => return false,
                Some(true) => passes_in_some = true,
                Some(false) | None => {}
            }
        }
        passes_in_some
    })
}

/// The same for one unit. In a full cluster this spares most waiting pods a search.
pub(super) fn unit_may_be_entitled(cluster: &Cluster, unit: &Unit) -> bool {
    let is_short = |resource| {
        let of_one_node = unit.least_of_one_pod(cluster).get(resource);
        is_short_everywhere(cluster, resource, of_one_node, unit.least_need(cluster).get(resource))
    };
    may_be_entitled(cluster, unit.queue, &unit.expected_charge(cluster), true, is_short)
}
