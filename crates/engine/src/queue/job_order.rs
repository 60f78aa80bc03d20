//! Whose turn is next: the best child of each queue from the root down, then the best group of that leaf.
//!
//! A turn changes only the shares along its own path, so only that path is put back in order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

use smallvec::SmallVec;

use super::drf::{self, Standings};
use super::shares::all_named_pass;
use crate::amounts::Resource;
use crate::arena::{GroupId, Id, QueueId};
use crate::cluster::{Cluster, PodStatus};
use crate::model::{GroupKey, GroupOrder, QueueOrder, Time};

/// A turn that takes from more leaves than this has the whole order worked out again.
const MAX_DISTURBED: usize = 16;

/// What the configuration orders the groups of a leaf by. Lower is sooner.
pub type OrderKeys = [i64; 4];

/// What settles a tie between groups.
pub type Age = Arc<(Time, GroupKey)>;

/// A group's place in its leaf. Lower is sooner.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct SortKey {
    pub keys: OrderKeys,
    /// Follows age, then name. Comparing these is cheaper than comparing names.
    pub seniority: u32,
    /// Only for groups that may have the same `seniority` as another.
    pub age: Option<Age>,
    pub priority: i32,
    /// The caller's own number for the group.
    pub number: u32,
}

/// Orders as the number does, for numbers that are not negative.
fn bits(number: f64) -> i64 {
    number.to_bits() as i64
}

impl SortKey {
    /// For groups whose numbers follow age, then name.
    pub fn new(cluster: &Cluster, group: GroupId, number: u32, priority: i32) -> Self {
        Self { keys: Self::keys(cluster, group, priority), seniority: number, age: None, priority, number }
    }

    pub fn keys(cluster: &Cluster, group: GroupId, priority: i32) -> OrderKeys {
        let group = &cluster.groups[group];
        let mut keys = [0; 4];
        let mut slots = keys.iter_mut();
        // Keys beyond the last slot play no part.
        let mut push = |key: i64| {
            if let Some(slot) = slots.next() {
                *slot = key;
            }
        };
        let Some(leaf) = group.queue.map(|leaf| &cluster.queues[leaf]) else { return [0; 4] };
        for order in &leaf.spec.group_order {
            match order {
                GroupOrder::Priority => push(-i64::from(priority)),
                GroupOrder::Unready => push(group.is_secured().into()),
                GroupOrder::DominantShare => push(bits(drf::dominant_share(cluster, &group.used))),
                GroupOrder::Deadline => push(group.sla_wait.map_or(i64::MAX, |sla_wait| (group.created + sla_wait).0)),
                GroupOrder::Age => push(group.created.0),
                GroupOrder::GuaranteeShare => {
                    let ratio = |(resource, used)| bits(used as f64 / leaf.terms.guarantee.get(resource).max(1) as f64);
                    let mut ratios: SmallVec<[i64; 4]> = group.used.iter().map(ratio).collect();
                    ratios.sort_unstable_by_key(|&ratio| Reverse(ratio));
                    for at in 0..3 {
                        push(ratios.get(at).copied().unwrap_or(0));
                    }
                }
            }
        }
        keys
    }
}

/// One queue's part of the order.
#[derive(Default)]
struct Line {
    /// A leaf's groups that have had no turn, sorted with the next last. Most need only one, and never enter the heap.
    fresh: Vec<SortKey>,
    again: BinaryHeap<Reverse<SortKey>>,
    /// How many of those have each priority, where queues take their priority from their work.
    priorities: BTreeMap<i32, u32>,
    /// A parent's children that have work, by rank and index.
    children: BinaryHeap<Reverse<([i64; 4], usize)>>,
    priority: i64,
}

impl Line {
    fn is_empty(&self) -> bool {
        self.fresh.is_empty() && self.again.is_empty() && self.children.is_empty()
    }
}

pub struct JobOrder {
    /// By queue index.
    lines: Vec<Line>,
    standings: Standings,
    counts_priorities: bool,
}

impl JobOrder {
    /// The leaves must be usable.
    pub fn new(cluster: &Cluster, sort_keys: impl Iterator<Item = (QueueId, SortKey)>) -> Self {
        let lines = (0..cluster.queues.span()).map(|_| Line::default()).collect();
        let mut job_order = Self {
            lines,
            standings: Standings::default(),
            counts_priorities: cluster.policy.queue_order == QueueOrder::Guarantee,
        };
        for (leaf, sort_key) in sort_keys {
            job_order.count_priority(leaf, sort_key.priority);
            job_order.lines[leaf.index()].fresh.push(sort_key);
        }
        for line in job_order.lines.iter_mut() {
            line.fresh.sort_unstable_by(|a, b| b.cmp(a));
        }
        job_order.reorder(cluster);
        job_order
    }

    /// Takes the next sort key. [`Self::resume`] must follow.
    pub fn take(&mut self, cluster: &Cluster) -> Option<(QueueId, SortKey)> {
        let mut at = cluster.queues.root.index();
        while let Some(&Reverse((_, child))) = self.lines[at].children.peek() {
            at = child;
        }
        let line = &mut self.lines[at];
        let sort_key = match (line.fresh.last(), line.again.peek()) {
            (Some(fresh), again) if again.is_none_or(|again| *fresh < again.0) => line.fresh.pop()?,
            _ => line.again.pop()?.0,
        };
        if let Some(count) = line.priorities.get_mut(&sort_key.priority) {
            *count -= 1;
            if *count == 0 {
                line.priorities.remove(&sort_key.priority);
            }
        }
        Some((QueueId::at(at), sort_key))
    }

    /// Puts the order right after a turn in `leaf`, with the sort keys of the groups that want a turn there now.
    /// `disturbed` are the other leaves whose use the turn has changed.
    pub fn resume(
        &mut self,
        cluster: &Cluster,
        leaf: QueueId,
        sort_keys: impl IntoIterator<Item = SortKey>,
        disturbed: &[QueueId],
    ) {
        for sort_key in sort_keys {
            self.count_priority(leaf, sort_key.priority);
            self.lines[leaf.index()].again.push(Reverse(sort_key));
        }
        let by_standing = cluster.policy.queue_order == QueueOrder::HierarchicalDrf;
        if disturbed.len() > MAX_DISTURBED
            || (by_standing && (!disturbed.is_empty() || self.standings.are_outdated(cluster)))
        {
            return self.reorder(cluster);
        }
        for pair in cluster.queues[leaf].path.windows(2) {
            if by_standing {
                self.standings.update(cluster, pair[0]);
            }
            let siblings = &mut self.lines[pair[1].index()].children;
            siblings.pop();
            let alone = siblings.is_empty();
            self.enter(cluster, pair[0], pair[1], alone);
        }
        for pair in disturbed.iter().flat_map(|&other| cluster.queues[other].path.windows(2)) {
            if !self.lines[pair[0].index()].is_empty() {
                self.lines[pair[1].index()].children.retain(|&Reverse((_, child))| child != pair[0].index());
                self.enter(cluster, pair[0], pair[1], false);
            }
        }
    }

    fn count_priority(&mut self, leaf: QueueId, priority: i32) {
        if self.counts_priorities {
            *self.lines[leaf.index()].priorities.entry(priority).or_default() += 1;
        }
    }

    fn reorder(&mut self, cluster: &Cluster) {
        if cluster.policy.queue_order == QueueOrder::HierarchicalDrf {
            self.standings = Standings::new(cluster);
        }
        for line in self.lines.iter_mut() {
            line.children.clear();
        }
        for &queue in cluster.queues.attached.iter().rev() {
            if let Some(&parent) = cluster.queues[queue].path.get(1) {
                self.enter(cluster, queue, parent, false);
            }
        }
    }

    /// Ranks a queue among its siblings, if it has work. One that is `alone` needs no rank.
    fn enter(&mut self, cluster: &Cluster, id: QueueId, parent: QueueId, alone: bool) {
        if self.lines[id.index()].is_empty() {
            return;
        }
        self.lines[id.index()].priority = self.priority(cluster, id);
        let rank = if alone { [0; 4] } else { self.rank(cluster, id, parent) };
        self.lines[parent.index()].children.push(Reverse((rank, id.index())));
    }

    fn priority(&self, cluster: &Cluster, id: QueueId) -> i64 {
        let line = &self.lines[id.index()];
        let spec = &cluster.queues[id].spec;
        let of_children = line.children.iter().map(|&Reverse((_, child))| self.lines[child].priority).max();
        let of_groups = line.priorities.last_key_value().map(|(&priority, _)| i64::from(priority));
        match cluster.policy.queue_order {
            QueueOrder::Guarantee if spec.priority_fence => spec.priority.into(),
            QueueOrder::Guarantee => (of_children.or(of_groups).unwrap_or(0) + i64::from(spec.priority))
                .clamp(i32::MIN.into(), i32::MAX.into()),
            _ => of_children.unwrap_or(spec.priority.into()),
        }
    }

    fn rank(&self, cluster: &Cluster, id: QueueId, parent: QueueId) -> [i64; 4] {
        let queue = &cluster.queues[id];
        let urgency = -self.lines[id.index()].priority;
        let ratio = |used: i64, of: f64| if of > 0.0 { used as f64 / of } else { f64::from(u8::from(used > 0)) };
        let [first, second, third] = match cluster.policy.queue_order {
            _ if cluster.policy.usage_half_life.is_some() => {
                let is_below = |(resource, guarantee): (Resource, i64)| Some(queue.active(resource) < guarantee);
                let is_owed = all_named_pass(queue.terms.guarantee.iter().map(is_below));
                [urgency, (!is_owed).into(), bits(queue.overuse)]
            }
            QueueOrder::Age => [0; 3],
            QueueOrder::Share => {
                let ratios = queue.share.0.iter().map(|&(resource, share)| ratio(queue.active(resource), share));
                let share = ratios.reduce(f64::max);
                [urgency, bits(share.unwrap_or(1.0)), share.is_none().into()]
            }
            QueueOrder::HierarchicalDrf => {
                let standing = self.standings.of(id);
                [standing.saturated.into(), bits(standing.share), 0]
            }
            QueueOrder::Guarantee => {
                let measure = |resource| {
                    let limit = || cluster.queues.path(id).find_map(|queue| queue.account.limit.find(resource));
                    queue.terms.guarantee.find(resource).or_else(limit).unwrap_or(cluster.nodes.capacity.get(resource))
                };
                let in_use = queue.account.used.iter().map(|(resource, _)| resource);
                let ratios = in_use.map(|resource| ratio(queue.active(resource), measure(resource) as f64));
                let share = bits(ratios.fold(0.0, f64::max));
                let waiting = -bits(drf::dominant_share(cluster, &queue.usage.waiting));
                if cluster.queues[parent].spec.priority_first {
                    [urgency, share, waiting]
                } else {
                    [share, urgency, waiting]
                }
            }
        };
        [first, second, third, queue.seniority.into()]
    }
}

/// Puts groups of one leaf in the order in which it would serve them.
pub fn sort_waiting_line(cluster: &Cluster, groups: &mut [GroupId]) {
    cluster.sort_by_age(groups);
    groups.sort_by_cached_key(|&id| {
        let group = &cluster.groups[id];
        let waiting = group.pods.iter().filter(|&&pod| cluster.pods[pod].status() == PodStatus::Waiting);
        let priority = waiting.map(|&pod| cluster.priority(pod)).max().unwrap_or(0);
        (!group.is_half_bound(), SortKey::new(cluster, id, 0, priority))
    });
}
