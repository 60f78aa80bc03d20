//! What is evicted as one, what that costs, and which combinations are allowed.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::rights::Rights;
use crate::amounts::{Amounts, Resource, Size};
use crate::arena::{BudgetId, GroupId, PodId, QueueId};
use crate::cluster::{Cluster, PodStatus, Resident, Txn};
use crate::model::Time;
use crate::report::Protection;

/// The harm that a set of victims does, in the order in which it matters. Adding a victim never lowers it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost {
    pub broken_budgets: u32,
    /// Of the most protected victim.
    pub victim_class: u8,
    pub priority: i32,
    pub pods: u32,
    pub freed: Size,
    pub oldest: Reverse<Time>,
}

impl Cost {
    pub const NONE: Self = Self {
        broken_budgets: 0,
        victim_class: 0,
        priority: i32::MIN,
        pods: 0,
        freed: Size::ZERO,
        oldest: Reverse(Time(i64::MAX)),
    };

    #[inline]
    pub fn of(cluster: &Cluster, resident: &Resident) -> Self {
        let freed = cluster.size(&cluster.shapes[resident.shape].need);
        Self {
            broken_budgets: 0,
            victim_class: resident.victim_class,
            priority: resident.priority,
            pods: 1,
            freed,
            oldest: Reverse(resident.created),
        }
    }

    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self {
            broken_budgets: self.broken_budgets.max(other.broken_budgets),
            victim_class: self.victim_class.max(other.victim_class),
            priority: self.priority.max(other.priority),
            pods: self.pods.saturating_add(other.pods),
            freed: self.freed.and(other.freed),
            oldest: self.oldest.max(other.oldest),
        }
    }
}

/// One pod, or all the placed pods of a gang.
#[derive(Clone)]
pub struct Victims {
    pub pods: SmallVec<[PodId; 1]>,
    pub group: Option<GroupId>,
    pub whole: bool,
}

impl Victims {
    pub fn one(resident: &Resident) -> Self {
        Self { pods: SmallVec::from_buf([resident.pod]), group: resident.group, whole: false }
    }

    /// By name.
    pub fn gang(cluster: &Cluster, group: GroupId) -> Self {
        let mut pods: SmallVec<_> = cluster.groups[group]
            .pods
            .iter()
            .copied()
            .filter(|&pod| matches!(cluster.pods[pod].status(), PodStatus::Placed(_)))
            .collect();
        pods.sort_by_key(|&pod| &cluster.pods[pod].spec.key);
        Self { pods, group: Some(group), whole: true }
    }

    pub fn cost(&self, cluster: &Cluster) -> Cost {
        self.pods.iter().map(|&pod| Cost::of(cluster, &cluster.resident(pod))).fold(Cost::NONE, Cost::and)
    }

    pub fn are_gone(&self, cluster: &Cluster) -> bool {
        self.pods.iter().all(|&pod| matches!(cluster.pods[pod].status(), PodStatus::Victim(_)))
    }

    pub fn take(&self, txn: &mut Txn) {
        for &pod in &self.pods {
            txn.take_victim(pod);
        }
    }

    pub fn put_back(&self, txn: &mut Txn) {
        for &pod in &self.pods {
            txn.put_back(pod);
        }
    }

    /// A gang that goes whole absorbs those of its pods that went singly before.
    pub fn add_to(mut self, all: &mut Vec<Self>) {
        if self.whole {
            let went_singly = all.extract_if(.., |earlier| earlier.group == self.group);
            self.pods.extend(went_singly.flat_map(|earlier| earlier.pods));
        }
        all.push(self);
    }

    pub fn budgets(&self, cluster: &Cluster) -> SmallVec<[BudgetId; 2]> {
        if cluster.budgets.is_empty() {
            return SmallVec::new();
        }
        let covering = |&pod: &PodId| {
            cluster.budgets.covering(
                &cluster.selector_index,
                cluster.pods[pod].label_set,
                cluster.pods[pod].spec.key.name(),
            )
        };
        self.pods.iter().flat_map(covering).collect()
    }
}

/// Victims, with what the rules read of them.
#[derive(Clone)]
pub struct Bundle {
    pub victims: Victims,
    /// The first of them.
    pub resident: Resident,
    pub cost: Cost,
    pub need: Amounts,
    /// Once for each pod that it covers.
    pub budgets: SmallVec<[BudgetId; 2]>,
}

impl Bundle {
    pub fn one(cluster: &Cluster, resident: &Resident) -> Self {
        let victims = Victims::one(resident);
        Self {
            resident: *resident,
            cost: Cost::of(cluster, resident),
            need: cluster.shapes[resident.shape].need.clone(),
            budgets: victims.budgets(cluster),
            victims,
        }
    }

    /// `None` if any of its pods is shielded.
    pub fn gang(cluster: &Cluster, group: GroupId, is_protected: impl Fn(&Resident) -> bool) -> Option<Self> {
        let victims = Victims::gang(cluster, group);
        let resident = cluster.resident(*victims.pods.first()?);
        victims.pods.iter().all(|&pod| !is_protected(&cluster.resident(pod))).then(|| Self {
            resident,
            cost: victims.cost(cluster),
            need: cluster.total_need(&victims.pods),
            budgets: victims.budgets(cluster),
            victims,
        })
    }
}

/// How many budgets a set of bundles would break.
pub fn broken_budgets<'a>(cluster: &Cluster, bundles: impl Iterator<Item = &'a Bundle>) -> u32 {
    let mut spent: SmallVec<[(BudgetId, i64); 4]> = SmallVec::new();
    for &budget in bundles.flat_map(|bundle| &bundle.budgets) {
        match spent.iter_mut().find(|(each, _)| *each == budget) {
            Some((_, count)) => *count += 1,
            None => spent.push((budget, 1)),
        }
    }
    spent.iter().filter(|&&(budget, count)| count > cluster.budgets.left(budget)).count() as u32
}

/// Whether a gang keeps its minimum, and each role its own, without these pods.
pub fn can_spare(cluster: &Cluster, group: GroupId, pods: impl Iterator<Item = PodId> + Clone) -> bool {
    let group = &cluster.groups[group];
    let lost = |role: &str| pods.clone().filter(|&pod| cluster.pods[pod].role() == role).count() as i32;
    group.counts.ready() - pods.clone().count() as i32 >= group.min_pods
        && group.roles.iter().all(|role| role.counts.ready() - lost(&role.name) >= role.min)
}

/// Whether a queue keeps its guarantee in each resource of `need`, when `lost` of it goes.
pub fn keeps_guarantee(cluster: &Cluster, queue: QueueId, need: &Amounts, lost: impl Fn(Resource) -> i64) -> bool {
    let queue = &cluster.queues[queue];
    queue
        .terms
        .guarantee
        .iter()
        .all(|(resource, guarantee)| need.get(resource) == 0 || queue.active(resource) - lost(resource) >= guarantee)
}

/// What forbids taking `next` as well as `chosen`. If a set is allowed, so is every part of it.
pub fn objection<'a>(
    cluster: &Cluster,
    rights: &Rights,
    chosen: impl Iterator<Item = &'a Bundle> + Clone,
    next: &'a Bundle,
) -> Option<Protection> {
    let all = || chosen.clone().chain([next]);
    if let Some(group) = next.victims.group.filter(|_| next.resident.in_gang) {
        let mates = || all().filter(|bundle| bundle.victims.group == Some(group));
        let allowed = match mates().any(|bundle| bundle.victims.whole) {
            true => mates().count() == 1,
            false => can_spare(
                cluster,
                group,
                mates().map(|bundle| bundle.resident.pod).collect::<SmallVec<[_; 8]>>().into_iter(),
            ),
        };
        if !allowed {
            return Some(Protection::Gang);
        }
    }
    if cluster.policy.eviction.strict_budgets && broken_budgets(cluster, all()) > 0 {
        return Some(Protection::Budget);
    }
    let (leaf, access) = next.resident.queue.zip(rights.access(next.resident.queue))?;
    for &guard in &cluster.queues[leaf].path[..access.guarded] {
        let under =
            |bundle: &&Bundle| bundle.resident.queue.is_some_and(|queue| cluster.queues[queue].path.contains(&guard));
        let lost = |resource| all().filter(under).map(|bundle| bundle.need.get(resource)).fold(0, i64::saturating_add);
        if !keeps_guarantee(cluster, guard, &next.need, lost) {
            return Some(Protection::Guarantee);
        }
    }
    let from_leaf = || all().filter(|bundle| bundle.resident.queue == Some(leaf)).map(|bundle| &bundle.need).collect();
    (access.by_share && !stays_above_share(cluster, leaf, from_leaf())).then_some(Protection::WithinShare)
}

/// Whether the removals have an order in which the queue is above its share before each, in a resource that the victim
/// uses. It is found backward: the last may be any whose return would put the queue above its share.
fn stays_above_share(cluster: &Cluster, leaf: QueueId, mut removed: SmallVec<[&Amounts; 8]>) -> bool {
    let queue = &cluster.queues[leaf];
    let mut lost = Amounts::default();
    for need in removed.iter() {
        lost.add_all(need);
    }
    while !removed.is_empty() {
        let could_be_last = |need: &&Amounts| {
            let over = |(resource, amount)| {
                queue.share.is_exceeded_by(resource, queue.active(resource) - (lost.get(resource) - amount))
            };
            let asks_something = need.iter().any(|(resource, _)| resource != Resource::PODS);
            need.iter().filter_map(over).max().unwrap_or(asks_something)
        };
        let Some(at) = removed.iter().rposition(could_be_last) else { return false };
        for (resource, amount) in removed.swap_remove(at).iter() {
            lost.add(resource, -amount);
        }
    }
    true
}
