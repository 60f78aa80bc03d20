//! A quick lower bound on the cost of making room on a node. It rules most nodes out before any set of victims is tried.
//!
//! It sees only CPU, memory and GPUs, and no guarantee, budget or filter. Those can only raise the true cost. What it
//! reads of a node is kept from search to search, for as long as the node has the same pods.

use std::cmp::{Ordering, Reverse};

use super::cost::{Cost, Importance, Loss, LossMeasure};
use super::cover::fewest;
use super::rights::Rights;
use crate::amounts::{Amounts, Resource, Size};
use crate::arena::{GroupId, Id, NodeId, QueueId};
use crate::cluster::{Cluster, NodeEntry, Seniority};
use crate::model::Time;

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
#[derive(Default)]
struct Best {
    largest: Room,
    together: Room,
    least_lost: Room,
    pods: u32,
    freed: Size,
}

#[derive(Default, PartialEq, Eq)]
struct Version {
    nodes: u64,
    queues: u64,
    refusals: u64,
    residents: u64,
    /// Only if the node has gangs.
    gangs: Option<u64>,
}

#[derive(Default)]
struct Summary {
    made_from: Version,
    free: Room,
    least_important: Importance,
    best: Best,
    /// The seniority of the most junior units, the most junior first.
    most_junior: [Reverse<Seniority>; 4],
    /// The least important first.
    units: Vec<VictimUnit>,
}

#[derive(Default)]
pub struct VictimBound {
    /// By node index.
    nodes: Vec<Summary>,
    gangs_version: u64,
}

impl VictimBound {
    /// Must be called when a gang may have gained pods, since that changes its units on nodes whose own pods are the same.
    pub fn forget_gangs(&mut self) {
        self.gangs_version += 1;
    }

    /// False only if no victims on this node make room for less than `to_beat`.
    pub fn passes(
        &mut self,
        cluster: &Cluster,
        rights: &Rights,
        id: NodeId,
        asked: Room,
        to_beat: Option<Cost>,
    ) -> bool {
        if self.nodes.len() <= id.index() {
            self.nodes.resize_with(cluster.nodes.span(), Summary::default);
        }
        let node = &cluster.nodes[id];
        let summary = &mut self.nodes[id.index()];
        let version = |has_gangs: bool| Version {
            nodes: cluster.nodes.epoch,
            queues: cluster.queues.version,
            refusals: cluster.refusals.version,
            residents: node.residents_hash,
            gangs: has_gangs.then_some(self.gangs_version),
        };
        if summary.made_from != version(summary.made_from.gangs.is_some()) {
            *summary = Summary::new(cluster, node, version);
        }
        let gaps = combine(asked, summary.free, |asked, free| if asked > 0 { asked.saturating_sub(free) } else { 0 });
        closes(gaps, [0; 3])
            || (summary.could_beat(gaps, rights.loss_measure, to_beat)
                && summary.has_units_that_beat(rights, gaps, to_beat))
    }
}

impl Summary {
    fn new(cluster: &Cluster, node: &NodeEntry, version: impl Fn(bool) -> Version) -> Self {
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
        let no_unit = Reverse(Seniority { created: Time(i64::MIN), rank: 0 });
        let most_junior = std::array::from_fn(|at| units.get(at).map_or(no_unit, |unit| unit.tie_break.most_senior));
        units.sort_by_key(|unit| unit.importance);
        Self {
            made_from: version(!gangs.is_empty()),
            free: room(|resource| node.free(resource)),
            least_important: units
                .iter()
                .fold(Importance::MOST, |least, unit| least.combine(unit.importance, i32::min)),
            best: Best::of(units.iter()),
            most_junior,
            units,
        }
    }

    /// By the node's totals alone.
    #[inline]
    fn could_beat(&self, gaps: Room, measure: LossMeasure, to_beat: Option<Cost>) -> bool {
        let Some(count) = self.best.fewest(gaps) else { return false };
        let (pods, freed) = self.best.times(count);
        let at_least = Cost {
            broken_budgets: 0,
            importance: self.least_important,
            loss: self.best.least_loss(gaps, count, measure),
            pods,
            freed,
            most_senior: self.most_junior[(count as usize).clamp(1, self.most_junior.len()) - 1],
        };
        to_beat.is_none_or(|to_beat| at_least < to_beat)
    }

    fn has_units_that_beat(&self, rights: &Rights, gaps: Room, to_beat: Option<Cost>) -> bool {
        let unimportant_enough = self.units.iter().take_while(|unit| unit.importance.could_beat(to_beat));
        let units = unimportant_enough.filter(|unit| rights.may_reach(unit.queue, unit.importance.group_priority));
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
            Ordering::Equal => {
                let Cost { pods, freed, most_senior, .. } = to_beat;
                could_win_a_tie(units, &best, gaps, count, TieBreak { pods, freed, most_senior })
            }
        }
    }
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
