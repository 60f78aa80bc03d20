//! A quick lower bound on the cost of making room on a node. It rules most nodes out before any set of victims is tried.
//!
//! It sees only CPU, memory and GPUs, and no guarantee, budget or filter. Those can only raise the true cost. What it
//! reads of a node is kept from search to search, for as long as the node has the same pods.

use std::cmp::{Ordering, Reverse};

use super::bundle::Cost;
use super::cover::fewest;
use super::rights::Rights;
use crate::amounts::{Amounts, Resource, Size};
use crate::arena::{GroupId, Id, NodeId, QueueId};
use crate::cluster::{Cluster, NodeEntry};
use crate::model::Time;

/// CPU, memory and GPUs.
pub type Room = [i64; 3];

/// The part of a [`Cost`] that comes after class and priority: pods, freed, oldest.
type Harm = (u32, Size, Reverse<Time>);

/// The pods on a node that can only go together.
struct VictimUnit {
    frees: Room,
    harm: Harm,
    /// Class and priority.
    band: (u8, i32),
    queue: Option<QueueId>,
}

/// The best that any of some lots can do, in each respect.
#[derive(Default)]
struct Best {
    largest: Room,
    together: Room,
    pods: u32,
    freed: Size,
}

#[derive(Default)]
struct Summary {
    /// The epoch and the roster that this was made from, and if it has gangs, the generation.
    made_from: (u64, u64, Option<u64>),
    free: Room,
    /// The lowest class, and the lowest priority.
    mildest: (u8, i32),
    best: Best,
    /// The ages of the newest lots, newest first.
    newest: [Reverse<Time>; 4],
    /// By band.
    units: Vec<VictimUnit>,
}

#[derive(Default)]
pub struct VictimBound {
    /// By node index.
    nodes: Vec<Summary>,
    generation: u64,
}

pub fn room(amount: impl Fn(Resource) -> i64) -> Room {
    [amount(Resource::CPU), amount(Resource::MEMORY), amount(Resource::GPU)]
}

#[inline]
fn combine(a: Room, b: Room, how: impl Fn(i64, i64) -> i64) -> Room {
    [how(a[0], b[0]), how(a[1], b[1]), how(a[2], b[2])]
}

#[inline]
fn closes(gaps: Room, freed: Room) -> bool {
    freed[0] >= gaps[0] && freed[1] >= gaps[1] && freed[2] >= gaps[2]
}

/// Whether a set that has a pod of this class and priority could cost less than the bar.
#[inline]
pub fn is_within(bar: Option<Cost>, band: (u8, i32)) -> bool {
    bar.is_none_or(|bar| bar.broken_budgets > 0 || band <= (bar.victim_class, bar.priority))
}

impl VictimBound {
    /// Must be called when a gang may have gained pods, since that changes its lots on nodes whose own pods are the same.
    pub fn forget_gangs(&mut self) {
        self.generation += 1;
    }

    /// False only if no victims on this node make room for less than the bar.
    pub fn passes(&mut self, cluster: &Cluster, rights: &Rights, id: NodeId, asked: Room, bar: Option<Cost>) -> bool {
        if self.nodes.len() <= id.index() {
            self.nodes.resize_with(cluster.nodes.span(), Summary::default);
        }
        let node = &cluster.nodes[id];
        let summary = &mut self.nodes[id.index()];
        if summary.made_from != (cluster.nodes.epoch, node.residents_hash, summary.made_from.2.map(|_| self.generation))
        {
            *summary = Summary::new(cluster, node, self.generation);
        }
        let gaps = combine(asked, summary.free, |asked, free| if asked > 0 { asked.saturating_sub(free) } else { 0 });
        closes(gaps, [0; 3]) || (summary.could_beat(gaps, bar) && summary.has_lots_that_beat(rights, gaps, bar))
    }
}

impl Summary {
    fn new(cluster: &Cluster, node: &NodeEntry, generation: u64) -> Self {
        let mut units = Vec::<VictimUnit>::with_capacity(node.residents.len());
        let mut gangs = Vec::<(GroupId, usize)>::new();
        for pod in node.residents.iter().filter(|pod| pod.protection.is_none()) {
            let need = &cluster.shapes[pod.shape].need;
            let frees = room(|resource| need.get(resource));
            let band = (pod.victim_class, pod.priority);
            let gang = pod.group.filter(|_| pod.in_gang).map(|gang| (gang, &cluster.groups[gang]));
            let harm = match gang.filter(|(_, gang)| gang.counts.ready() <= gang.min_pods && gang.counts.nominated == 0)
            {
                None => (1, cluster.size(need), Reverse(pod.created)),
                Some((id, gang)) => {
                    if let Some(&(_, at)) = gangs.iter().find(|&&(each, _)| each == id) {
                        units[at].frees = combine(units[at].frees, frees, i64::saturating_add);
                        units[at].band = units[at].band.min(band);
                        continue;
                    }
                    gangs.push((id, units.len()));
                    let used: Amounts = gang.used.iter().collect();
                    (gang.counts.placed as u32, cluster.size(&used), Reverse(gang.oldest_placed(&cluster.pods)))
                }
            };
            units.push(VictimUnit { frees, harm, band, queue: pod.queue });
        }
        units.sort_unstable_by_key(|unit| unit.harm.2);
        let newest = std::array::from_fn(|at| units.get(at).map_or(Reverse(Time(i64::MIN)), |unit| unit.harm.2));
        units.sort_by_key(|unit| unit.band);
        Self {
            made_from: (cluster.nodes.epoch, node.residents_hash, (!gangs.is_empty()).then_some(generation)),
            free: room(|resource| node.free(resource)),
            mildest: units.iter().fold((u8::MAX, i32::MAX), |(victim_class, priority), unit| {
                (unit.band.0.min(victim_class), unit.band.1.min(priority))
            }),
            best: Best::of(units.iter()),
            newest,
            units,
        }
    }

    /// By the node's totals alone.
    #[inline]
    fn could_beat(&self, gaps: Room, bar: Option<Cost>) -> bool {
        let Some(count) = self.best.fewest(gaps) else { return false };
        let (victim_class, priority) = self.mildest;
        let (pods, freed) = self.best.times(count);
        let oldest = self.newest[(count as usize).clamp(1, self.newest.len()) - 1];
        bar.is_none_or(|bar| Cost { broken_budgets: 0, victim_class, priority, pods, freed, oldest } < bar)
    }

    fn has_lots_that_beat(&self, rights: &Rights, gaps: Room, bar: Option<Cost>) -> bool {
        let within = self.units.iter().take_while(|unit| is_within(bar, unit.band));
        let units = within.filter(|unit| rights.may_reach(unit.queue, unit.band.1));
        let best = Best::of(units.clone());
        let Some(count) = best.fewest(gaps) else { return false };
        let Some(bar) = bar.filter(|bar| bar.broken_budgets == 0) else { return true };
        let milder = units.clone().filter(|unit| unit.band.0 < bar.victim_class || unit.band.1 < bar.priority);
        if closes(gaps, milder.fold([0; 3], |sum, unit| combine(sum, unit.frees, i64::saturating_add))) {
            return true;
        }

        // At best it ties on class and priority, so it must win on pods, then on what is freed, then on age.
        let bar = (bar.pods, bar.freed, bar.oldest);
        let count = count.max(2);
        let pair_beats = |a: &VictimUnit, b: &VictimUnit| {
            closes(gaps, combine(a.frees, b.frees, i64::saturating_add))
                && (a.harm.0 + b.harm.0, a.harm.1.and(b.harm.1), a.harm.2.max(b.harm.2)) < bar
        };
        units.clone().any(|unit| closes(gaps, unit.frees) && unit.harm < bar)
            || match best.times(count).cmp(&(bar.0, bar.1)) {
                Ordering::Greater => false,
                Ordering::Equal => units.filter(|unit| unit.harm.2 < bar.2).count() >= count as usize,
                Ordering::Less if best.times(3).0 <= bar.0 => true,
                Ordering::Less => {
                    units.clone().enumerate().any(|(at, a)| units.clone().take(at).any(|b| pair_beats(a, b)))
                }
            }
    }
}

impl Best {
    #[inline]
    fn of<'a>(units: impl Iterator<Item = &'a VictimUnit>) -> Self {
        units.fold(Self { pods: u32::MAX, freed: Size::MAX, ..Self::default() }, |best, unit| Self {
            largest: combine(best.largest, unit.frees, i64::max),
            together: combine(best.together, unit.frees, i64::saturating_add),
            pods: best.pods.min(unit.harm.0),
            freed: best.freed.min(unit.harm.1),
        })
    }

    #[inline]
    fn fewest(&self, gaps: Room) -> Option<u32> {
        fewest(&gaps, &self.largest, &self.together)
    }

    /// The least that this many lots come to, in pods and in what they free.
    #[inline]
    fn times(&self, count: u32) -> (u32, Size) {
        (self.pods.saturating_mul(count), self.freed.times(count.into()))
    }
}
