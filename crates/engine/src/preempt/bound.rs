//! A quick lower bound on the cost of making room on a node, or on any of several.
//!
//! It sees only CPU, memory, GPUs and spent budgets, and no guarantee or filter. Those can only raise the true cost.

use std::cmp::{Ordering, Reverse};

use super::cost::{Cost, Importance, Loss, LossMeasure};
use super::cover::fewest;
use super::rights::Rights;
use crate::amounts::{Amounts, Resource, Size};
use crate::arena::{BudgetId, GroupId, Id, QueueId};
use crate::cluster::{Cluster, NodeEntry, Resident, Seniority};
use crate::model::Time;

const NO_UNIT: Reverse<Seniority> = Reverse(Seniority { created: Time(i64::MIN), rank: 0 });
const RESOURCES: [Resource; 3] = [Resource::CPU, Resource::MEMORY, Resource::GPU];

/// An amount of each of [`RESOURCES`].
pub type Room = [i64; 3];

pub fn room(amount: impl Fn(Resource) -> i64) -> Room {
    RESOURCES.map(amount)
}

#[inline]
fn combine(a: Room, b: Room, how: impl Fn(i64, i64) -> i64) -> Room {
    [how(a[0], b[0]), how(a[1], b[1]), how(a[2], b[2])]
}

#[inline]
fn closes(gaps: Room, freed: Room) -> bool {
    freed[0] >= gaps[0] && freed[1] >= gaps[1] && freed[2] >= gaps[2]
}

/// The last parts of a [`Cost`], which decide between sets of equal importance and loss.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TieBreak {
    pods: u32,
    freed: Size,
    most_senior: Reverse<Seniority>,
}

impl TieBreak {
    fn and(self, other: Self) -> Self {
        Self {
            pods: self.pods + other.pods,
            freed: self.freed.and(other.freed),
            most_senior: self.most_senior.max(other.most_senior),
        }
    }
}

/// The pods on a node that can only go together.
struct VictimUnit {
    /// On this node.
    frees: Room,
    /// On all nodes.
    loses: Room,
    tie_break: TieBreak,
    importance: Importance,
    queue: Option<QueueId>,
}

/// The best that any of some units can do, in each respect.
#[derive(Clone, Default)]
struct Best {
    largest: Room,
    together: Room,
    least_lost: Room,
    pods: u32,
    freed: Size,
}

/// A set of queues, in which some may be mistaken for others.
#[derive(Clone, Copy, Default)]
struct QueueFilter([u64; 4]);

impl QueueFilter {
    fn insert(&mut self, queue: QueueId) {
        self.0[queue.index() / 64 % 4] |= 1 << (queue.index() % 64);
    }

    fn may_contain(self, queue: QueueId) -> bool {
        self.0[queue.index() / 64 % 4] & 1 << (queue.index() % 64) != 0
    }
}

/// The best that one node can do, or any of several, in each respect.
#[derive(Clone, Default)]
pub struct Outline {
    queues: QueueFilter,
    free: Room,
    least_important: Importance,
    best: Best,
    /// The seniority of the most junior units, the most junior first.
    most_junior: [Reverse<Seniority>; 4],
    /// What can be freed without breaking a budget that is spent, and the most that breaking one adds to that.
    outside_spent_budgets: Room,
    under_one_spent_budget: Room,
}

impl Outline {
    /// Makes it stand for the other's nodes too.
    pub fn widen(&mut self, other: &Self) {
        for (own, others) in self.queues.0.iter_mut().zip(other.queues.0) {
            *own |= others;
        }
        self.free = combine(self.free, other.free, i64::max);
        self.least_important = self.least_important.combine(other.least_important, i32::min);
        self.best = Best {
            largest: combine(self.best.largest, other.best.largest, i64::max),
            together: combine(self.best.together, other.best.together, i64::max),
            least_lost: combine(self.best.least_lost, other.best.least_lost, i64::min),
            pods: self.best.pods.min(other.best.pods),
            freed: self.best.freed.min(other.best.freed),
        };
        for (own, others) in self.most_junior.iter_mut().zip(other.most_junior) {
            *own = others.min(*own);
        }
        self.outside_spent_budgets = combine(self.outside_spent_budgets, other.outside_spent_budgets, i64::max);
        self.under_one_spent_budget = combine(self.under_one_spent_budget, other.under_one_spent_budget, i64::max);
    }

    fn gaps(&self, asked: Room) -> Room {
        combine(asked, self.free, |asked, free| if asked > 0 { asked.saturating_sub(free) } else { 0 })
    }

    /// No victims make room there for less. `None` if none make room at all.
    #[inline]
    pub fn least_cost(&self, cluster: &Cluster, rights: &Rights, asked: Room) -> Option<Cost> {
        let gaps = self.gaps(asked);
        if closes(gaps, [0; 3]) {
            return Some(Cost::NONE);
        }
        if let Some(queue) = rights.only_queue()
            && !(self.queues.may_contain(queue)
                && rights.may_reach(cluster, Some(queue), self.least_important.group_priority))
        {
            return None;
        }
        let count = self.best.fewest(gaps)?;
        let beyond_budgets = combine(gaps, self.outside_spent_budgets, i64::saturating_sub);
        let all_budgets = self.under_one_spent_budget.map(|amount| if amount > 0 { i64::MAX } else { 0 });
        let broken_budgets = fewest(&beyond_budgets, &self.under_one_spent_budget, &all_budgets)?;
        if broken_budgets > 0 && cluster.policy.eviction.strict_budgets {
            return None;
        }
        let (pods, freed) = self.best.times(count);
        Some(Cost {
            broken_budgets,
            importance: self.least_important,
            loss: self.best.least_loss(gaps, count, rights.loss_measure),
            pods,
            freed,
            most_senior: self.most_junior[(count as usize).clamp(1, self.most_junior.len()) - 1],
        })
    }

    fn count_budgets(&mut self, cluster: &Cluster, pods: impl Iterator<Item = Resident>) {
        let mut by_budget: Vec<(BudgetId, Room)> = Vec::new();
        for pod in pods {
            let frees = room(|resource| cluster.shapes[pod.shape].need.get(resource));
            let name = cluster.pods[pod.pod].spec.key.name();
            let mut covering = cluster.budgets.covering(&cluster.selector_index, pod.label_set, name);
            let Some(budget) = covering.find(|&budget| cluster.budgets.is_spent(budget)) else {
                self.outside_spent_budgets = combine(self.outside_spent_budgets, frees, i64::saturating_add);
                continue;
            };
            match by_budget.iter_mut().find(|(each, _)| *each == budget) {
                Some((_, sum)) => *sum = combine(*sum, frees, i64::saturating_add),
                None => by_budget.push((budget, frees)),
            }
        }
        self.under_one_spent_budget = by_budget.into_iter().fold([0; 3], |most, (_, sum)| combine(most, sum, i64::max));
    }
}

/// What could be evicted from one node.
#[derive(Default)]
pub struct Summary {
    pub outline: Outline,
    /// Some of its units have pods on other nodes.
    pub has_gangs: bool,
    /// The least important first.
    units: Vec<VictimUnit>,
}

impl Summary {
    pub fn new(cluster: &Cluster, node: &NodeEntry) -> Self {
        let mut units: Vec<VictimUnit> = Vec::with_capacity(node.residents.len());
        // Each gang that can only go whole, with the position of its unit.
        let mut gangs: Vec<(GroupId, usize)> = Vec::new();
        for pod in node.residents.iter().filter(|pod| pod.protection.is_none()) {
            let need = &cluster.shapes[pod.shape].need;
            let frees = room(|resource| need.get(resource));
            let tie_break = TieBreak { pods: 1, freed: cluster.size(need), most_senior: Reverse(pod.seniority) };
            let importance = Importance::of(cluster, pod);
            let mut unit = VictimUnit { frees, loses: frees, tie_break, importance, queue: pod.queue };

            let gang = pod.group.filter(|_| pod.in_gang).map(|gang| (gang, &cluster.groups[gang]));
            if let Some((id, gang)) =
                gang.filter(|(_, gang)| gang.counts.ready() <= gang.min_pods && gang.counts.nominated == 0)
            {
                if let Some(&(_, position)) = gangs.iter().find(|&&(each, _)| each == id) {
                    let unit = &mut units[position];
                    unit.frees = combine(unit.frees, frees, i64::saturating_add);
                    unit.importance = unit.importance.combine(importance, i32::max);
                    continue;
                }
                gangs.push((id, units.len()));
                unit.loses = room(|resource| gang.used.get(resource));
                unit.tie_break = TieBreak {
                    pods: gang.counts.placed as u32,
                    freed: cluster.size(&gang.used.iter().collect::<Amounts>()),
                    most_senior: Reverse(gang.most_senior_placed(&cluster.pods)),
                };
            }
            units.push(unit);
        }
        units.sort_unstable_by_key(|unit| unit.tie_break.most_senior);
        let most_junior = std::array::from_fn(|at| units.get(at).map_or(NO_UNIT, |unit| unit.tie_break.most_senior));
        units.sort_by_key(|unit| unit.importance);
        let mut outline = Outline {
            free: room(|resource| node.free(resource)),
            least_important: units
                .iter()
                .fold(Importance::MOST, |least, unit| least.combine(unit.importance, i32::min)),
            best: Best::of(units.iter()),
            most_junior,
            ..Outline::default()
        };
        for queue in units.iter().filter_map(|unit| unit.queue) {
            outline.queues.insert(queue);
        }
        if cluster.budgets.is_empty() {
            outline.outside_spent_budgets = outline.best.together;
        } else {
            outline.count_budgets(cluster, node.residents.iter().copied().filter(|pod| pod.protection.is_none()));
        }
        Self { outline, has_gangs: !gangs.is_empty(), units }
    }

    /// False only if no victims that the rights reach make room here for less than `to_beat`.
    pub fn could_beat(&self, cluster: &Cluster, rights: &Rights, asked: Room, to_beat: Option<Cost>) -> bool {
        let gaps = self.outline.gaps(asked);
        if closes(gaps, [0; 3]) {
            return true;
        }
        let unimportant_enough = self.units.iter().take_while(|unit| unit.importance.could_beat(to_beat));
        let units =
            unimportant_enough.filter(|unit| rights.may_reach(cluster, unit.queue, unit.importance.group_priority));
        let best = Best::of(units.clone());
        let Some(count) = best.fewest(gaps) else { return false };
        let Some(to_beat) = to_beat.filter(|to_beat| to_beat.broken_budgets == 0) else { return true };
        let less_important = units.clone().filter(|unit| unit.importance.is_lower_in_some_respect(to_beat.importance));
        if closes(gaps, less_important.fold([0; 3], |sum, unit| combine(sum, unit.frees, i64::saturating_add))) {
            return true;
        }
        match best.least_loss(gaps, count, rights.loss_measure).cmp(&to_beat.loss) {
            Ordering::Less => true,
            Ordering::Greater => false,
            Ordering::Equal if count > 2 && !could_close_with(units.clone(), gaps, to_beat.pods) => false,
            Ordering::Equal => {
                let Cost { pods, freed, most_senior, .. } = to_beat;
                could_win_a_tie(units, &best, gaps, count, TieBreak { pods, freed, most_senior })
            }
        }
    }
}

/// Whether so many of the units could close each gap, were they the largest in its resource.
fn could_close_with<'a>(units: impl Iterator<Item = &'a VictimUnit> + Clone, gaps: Room, count: u32) -> bool {
    (0..gaps.len()).filter(|&slot| gaps[slot] > 0).all(|slot| {
        let mut amounts: Vec<i64> = units.clone().map(|unit| unit.frees[slot]).collect();
        amounts.sort_unstable();
        amounts.into_iter().rev().take(count as usize).fold(0, i64::saturating_add) >= gaps[slot]
    })
}

/// `count` is the fewest of the units that could close the gaps. Sets of one and two are looked at exactly.
fn could_win_a_tie<'a>(
    units: impl Iterator<Item = &'a VictimUnit> + Clone,
    best: &Best,
    gaps: Room,
    count: u32,
    to_beat: TieBreak,
) -> bool {
    if units.clone().any(|unit| closes(gaps, unit.frees) && unit.tie_break < to_beat) {
        return true;
    }
    let count = count.max(2);
    let (pods_of_three, _) = best.times(3);
    match best.times(count).cmp(&(to_beat.pods, to_beat.freed)) {
        Ordering::Greater => false,
        Ordering::Equal => {
            units.filter(|unit| unit.tie_break.most_senior < to_beat.most_senior).count() >= count as usize
        }
        Ordering::Less if pods_of_three <= to_beat.pods => true,
        Ordering::Less => {
            let pair_wins = |a: &VictimUnit, b: &VictimUnit| {
                closes(gaps, combine(a.frees, b.frees, i64::saturating_add)) && a.tie_break.and(b.tie_break) < to_beat
            };
            units.clone().enumerate().any(|(position, a)| units.clone().take(position).any(|b| pair_wins(a, b)))
        }
    }
}

impl Best {
    #[inline]
    fn of<'a>(units: impl Iterator<Item = &'a VictimUnit>) -> Self {
        let of_none = Self { least_lost: [i64::MAX; 3], pods: u32::MAX, freed: Size::MAX, ..Self::default() };
        units.fold(of_none, |best, unit| Self {
            largest: combine(best.largest, unit.frees, i64::max),
            together: combine(best.together, unit.frees, i64::saturating_add),
            least_lost: combine(best.least_lost, unit.loses, i64::min),
            pods: best.pods.min(unit.tie_break.pods),
            freed: best.freed.min(unit.tie_break.freed),
        })
    }

    #[inline]
    fn fewest(&self, gaps: Room) -> Option<u32> {
        fewest(&gaps, &self.largest, &self.together)
    }

    /// The least that this many units come to, in pods and in what they free.
    #[inline]
    fn times(&self, count: u32) -> (u32, Size) {
        (self.pods.saturating_mul(count), self.freed.times(count.into()))
    }

    #[inline]
    fn least_loss(&self, gaps: Room, count: u32, measure: LossMeasure) -> Loss {
        let slot = RESOURCES.iter().position(|&resource| resource == measure.resource);
        measure.loss(slot.map_or(0, |slot| gaps[slot].max(self.least_lost[slot].saturating_mul(count.into()))))
    }
}
