//! The cheapest set of bundles that closes every gap: a depth-first search, cut short by bounds.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::bundle::{Bundle, broken_budgets};
use super::contest::Contest;
use super::cost::{Cost, Importance};
use super::protection::objection;
use super::rights::Rights;
use super::shortfall::PerGap;
use crate::arena::{GroupId, NodeId, QueueId, SelectorId, ShapeId, SubGroupId};
use crate::cluster::{Cluster, Resident, Txn};
use crate::model::Key;
use crate::model::devices::Share;

/// What becomes of the preemptor once a set that closes every gap has gone.
pub enum Verdict {
    Works,
    /// It does not fit yet, and more victims could change that.
    NeedsMore,
    Fails,
    /// There is no work left to try this set, or any other.
    Stop,
}

/// A bundle, and how much of each gap it closes.
pub struct Offer {
    pub bundle: Bundle,
    pub closes: PerGap,
    /// Its node, where that sets it apart from an offer that is otherwise the same.
    pub node: Option<NodeId>,
}

/// The best that the offers from some position on could do, in each respect.
#[derive(Clone)]
struct Tail {
    largest: PerGap,
    together: PerGap,
    /// The most of each gap that one evicted pod closes, on average over its bundle.
    largest_per_pod: PerGap,
    cheapest: Cost,
}

/// The terms of one search.
pub struct Problem<'a> {
    pub rights: &'a Rights,
    pub contest: &'a Contest,
    pub to_beat: Option<Cost>,
    /// After so many it settles for the best set so far.
    pub steps: usize,
}

/// The search's working space, kept from node to node.
#[derive(Default)]
pub struct Cover {
    gaps: PerGap,
    /// For each gap, whether it is surely closed once its amount is made up.
    adds_up: SmallVec<[bool; 4]>,
    pub offers: Vec<Offer>,
    tails: Vec<Tail>,
    /// The positions of the offers taken, each with the cost so far.
    chosen: Vec<(usize, Cost)>,
    /// What they leave of each gap.
    open: PerGap,
    pub trials: u64,
    pub steps: usize,
}

impl Cover {
    /// Starts on new gaps, which have no offers yet.
    pub fn reset(&mut self, gaps: PerGap, adds_up: SmallVec<[bool; 4]>) {
        self.gaps = gaps;
        self.adds_up = adds_up;
        self.offers.clear();
    }

    /// The best set that works, if it beats the problem's.
    pub fn solve(
        &mut self,
        txn: &mut Txn,
        mut problem: Problem,
        mut verify: impl FnMut(&mut Txn, &[&Bundle]) -> Verdict,
    ) -> Option<(Cost, Vec<Bundle>)> {
        self.sort_offers(txn);
        self.bound_tails();
        self.chosen.clear();
        self.open = self.gaps.clone();
        let mut best = None;
        let mut next = 0;
        for _ in 0..problem.steps + 2 * self.offers.len() {
            self.steps += 1;
            if self.is_worth_going_on(next, problem.to_beat) {
                let position = next;
                next += 1;
                let Some(cost) = self.cost_with(txn, &problem, position) else { continue };
                self.choose(position, cost);
                if self.open.iter().any(|&gap| gap > 0) {
                    continue;
                }
                let set: Vec<&Bundle> = self.chosen_bundles().collect();
                match verify(txn, &set) {
                    Verdict::Works => {
                        problem.to_beat = Some(cost);
                        best = Some((cost, set.into_iter().cloned().collect()));
                    }
                    Verdict::NeedsMore => continue,
                    Verdict::Fails => {}
                    Verdict::Stop => break,
                }
            }
            let Some(last) = self.take_back() else { break };
            // A set with a more senior twin in place of this offer is no better than one that has been tried.
            let twins = self.offers[last + 1..].iter().take_while(|other| other.is_twin_of(txn, &self.offers[last]));
            next = last + 1 + twins.count();
        }
        best
    }

    fn chosen_bundles(&self) -> impl Iterator<Item = &Bundle> + Clone {
        self.chosen.iter().map(|&(position, _)| &self.offers[position].bundle)
    }

    fn cost_so_far(&self) -> Cost {
        self.chosen.last().map_or(Cost::NONE, |&(_, cost)| cost)
    }

    fn choose(&mut self, position: usize, cost: Cost) {
        self.trials += 1;
        self.chosen.push((position, cost));
        for (gap, &closed) in self.open.iter_mut().zip(&self.offers[position].closes) {
            *gap = gap.wrapping_sub(closed);
        }
    }

    fn take_back(&mut self) -> Option<usize> {
        let (position, _) = self.chosen.pop()?;
        for (gap, &closed) in self.open.iter_mut().zip(&self.offers[position].closes) {
            *gap = gap.wrapping_add(closed);
        }
        Some(position)
    }

    /// Puts the least harmful first, and among those the most useful for their pods, so that the first set is a good one.
    fn sort_offers(&mut self, cluster: &Cluster) {
        let key = |offer: &Offer| {
            let helps = offer.closes.iter().zip(&self.gaps).filter(|&(_, &gap)| gap > 0);
            let usefulness: f32 = helps.map(|(&closed, &gap)| closed.min(gap) as f32 / gap as f32).sum();
            let Cost { broken_budgets, importance, loss, pods, freed, most_senior } = offer.bundle.cost;
            let usefulness_per_pod = Reverse((usefulness / pods as f32).to_bits());
            (broken_budgets, importance, loss, usefulness_per_pod, freed, most_senior)
        };
        let name = |offer: &Offer| (&cluster.pods[offer.bundle.first.pod].spec.key, offer.bundle.cost.pods);
        self.offers.sort_unstable_by(|a, b| key(a).cmp(&key(b)).then_with(|| name(b).cmp(&name(a))));
    }

    fn bound_tails(&mut self) {
        self.tails.clear();
        let Some(last) = self.offers.last() else { return };
        let zeros = PerGap::from_elem(0, self.gaps.len());
        let mut tail = Tail {
            largest: zeros.clone(),
            together: zeros.clone(),
            largest_per_pod: zeros,
            cheapest: last.bundle.cost,
        };
        for offer in self.offers.iter().rev() {
            let cost = offer.bundle.cost;
            for (gap, &closed) in offer.closes.iter().enumerate() {
                tail.largest[gap] = tail.largest[gap].max(closed);
                tail.together[gap] = tail.together[gap].saturating_add(closed);
                let per_pod = (closed as u64).div_ceil(cost.pods.into()) as i64;
                tail.largest_per_pod[gap] = tail.largest_per_pod[gap].max(per_pod);
            }
            let cheapest = &mut tail.cheapest;
            cheapest.importance = cheapest.importance.combine(cost.importance, i32::min);
            cheapest.loss.lost = cheapest.loss.lost.min(cost.loss.lost);
            cheapest.pods = cheapest.pods.min(cost.pods);
            cheapest.freed = cheapest.freed.min(cost.freed);
            cheapest.most_senior = cheapest.most_senior.min(cost.most_senior);
            self.tails.push(tail.clone());
        }
        self.tails.reverse();
    }

    /// Whether adding offers from this position on could close the gaps for less than `to_beat`.
    fn is_worth_going_on(&self, next: usize, to_beat: Option<Cost>) -> bool {
        let Some(tail) = self.tails.get(next) else { return false };
        let Some(bundles) = fewest(&self.open, &tail.largest, &tail.together) else { return false };
        let bundles = bundles.max(1);
        let pods = fewest(&self.open, &tail.largest_per_pod, &tail.together).unwrap_or(0);
        let at_least = Cost {
            broken_budgets: 0,
            loss: tail.cheapest.loss.times(bundles),
            pods: tail.cheapest.pods.saturating_mul(bundles).max(pods),
            freed: tail.cheapest.freed.times(bundles.into()),
            ..tail.cheapest
        };
        to_beat.is_none_or(|to_beat| self.cost_so_far().and(at_least) < to_beat)
    }

    /// The cost with one more offer, if that helps, is allowed, and could still be the best.
    fn cost_with(&self, cluster: &Cluster, problem: &Problem, position: usize) -> Option<Cost> {
        let Offer { bundle, closes, .. } = &self.offers[position];
        let may_be_open = |gap: usize| self.open[gap] > 0 || !self.adds_up[gap];
        let helps =
            self.open.iter().all(|&gap| gap <= 0) || (0..closes.len()).any(|gap| closes[gap] > 0 && may_be_open(gap));
        let mut cost = self.cost_so_far().and(bundle.cost);
        if !bundle.budgets.is_empty() {
            cost.broken_budgets = broken_budgets(cluster, self.chosen_bundles().chain([bundle]));
        }
        if !helps || problem.to_beat.is_some_and(|to_beat| cost >= to_beat) {
            return None;
        }
        objection(cluster, problem.rights, problem.contest, self.chosen_bundles(), bundle).is_none().then_some(cost)
    }
}

/// The fewest victims that could close the gaps, given the most that one and that all of them close.
#[inline]
pub fn fewest(gaps: &[i64], largest: &[i64], together: &[i64]) -> Option<u32> {
    let mut count = 0;
    for ((&gap, &largest), &together) in gaps.iter().zip(largest).zip(together) {
        if gap <= 0 {
            continue;
        }
        if together < gap {
            return None;
        }
        count = count.max(if largest >= gap { 1 } else { (gap - 1) / largest + 1 });
    }
    Some(count.min(1 << 30) as u32)
}

/// Equal for pods that differ in nothing that a rule or a filter reads, but for their seniority and their node.
#[derive(PartialEq, Eq, Hash)]
pub struct VictimKind<'a> {
    shape: ShapeId,
    queue: Option<QueueId>,
    importance: Importance,
    /// With its sub-group and its role there.
    gang: Option<(Option<GroupId>, Option<SubGroupId>, &'a str)>,
    selectors: &'a [SelectorId],
    /// The first claim of its own, and the shares by which it has devices.
    devices: Option<(Option<&'a Key>, &'a [Share])>,
}

impl<'a> VictimKind<'a> {
    #[inline]
    pub fn of(cluster: &'a Cluster, pod: &Resident) -> Self {
        Self {
            shape: pod.shape,
            queue: pod.queue,
            importance: Importance::of(cluster, pod),
            gang: pod.in_gang.then(|| (pod.group, cluster.pods[pod.pod].sub_group, cluster.pods[pod.pod].role())),
            selectors: cluster.selector_index.selectors_of(pod.label_set),
            devices: cluster.shapes[pod.shape].devices.as_ref().map(|_| {
                let mut claims = cluster.devices.allocations_of(pod.pod).map(|(claim, _)| claim);
                (claims.find(|claim| !claim.is_shared()).map(|claim| &claim.key), cluster.shares_of(pod.pod))
            }),
        }
    }
}

impl Offer {
    fn is_twin_of(&self, cluster: &Cluster, other: &Self) -> bool {
        self.bundle.victims.whole.is_none()
            && other.bundle.victims.whole.is_none()
            && self.node == other.node
            && self.closes == other.closes
            && VictimKind::of(cluster, &self.bundle.first) == VictimKind::of(cluster, &other.bundle.first)
    }
}
