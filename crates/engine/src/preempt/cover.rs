//! The cheapest set of bundles that closes every gap: a depth-first search, cut short by bounds.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::bundle::{Bundle, Cost, broken_budgets, objection};
use super::rights::Rights;
use super::shortfall::PerGap;
use crate::amounts::Size;
use crate::arena::{GroupId, QueueId, SelectorId, ShapeId};
use crate::cluster::{Cluster, Resident, Txn};

/// What becomes of the pod once a set that closes every gap has gone.
pub enum Verdict {
    Works,
    /// It does not fit yet, and more victims could change that.
    NeedsMore,
    Fails,
}

/// A bundle, and how much of each gap it closes.
pub struct Offer {
    pub bundle: Bundle,
    pub closes: PerGap,
}

/// What the offers from some index onward could do at best.
#[derive(Clone)]
struct Tail {
    largest: PerGap,
    together: PerGap,
    least_pods: u32,
    least_freed: Size,
}

/// The search's working space, kept from node to node.
#[derive(Default)]
pub struct Cover {
    gaps: PerGap,
    /// For each gap, whether it is surely closed once its amount is made up.
    adds_up: SmallVec<[bool; 4]>,
    pub offers: Vec<Offer>,
    tails: Vec<Tail>,
    /// The indices of the offers taken, each with the cost so far.
    chosen: Vec<(usize, Cost)>,
    pub trials: u64,
}

impl Cover {
    /// Starts on a new problem, which has no offers yet.
    pub fn reset(&mut self, gaps: PerGap, adds_up: SmallVec<[bool; 4]>) {
        self.gaps = gaps;
        self.adds_up = adds_up;
        self.offers.clear();
    }

    /// The best set that works and costs less than `bar`. After `steps` it settles for the best so far.
    pub fn solve(
        &mut self,
        cluster: &mut Txn,
        rights: &Rights,
        mut bar: Option<Cost>,
        steps: usize,
        mut verify: impl FnMut(&mut Txn, &[&Bundle]) -> Verdict,
    ) -> Option<(Cost, Vec<Bundle>)> {
        let mut open = self.gaps.clone();
        self.prepare(cluster, &open);
        let mut best = None;
        let mut next = 0;
        for _ in 0..steps + 2 * self.offers.len() {
            let so_far = self.chosen.last().map_or(Cost::NONE, |&(_, cost)| cost);
            if self.is_worth_going_on(next, &open, so_far, bar) {
                let at = next;
                next += 1;
                let Some(cost) = self.cost_with(cluster, rights, at, &open, so_far, bar) else { continue };
                self.trials += 1;
                self.chosen.push((at, cost));
                for (gap, closed) in open.iter_mut().zip(&self.offers[at].closes) {
                    *gap = gap.wrapping_sub(*closed);
                }
                if open.iter().any(|&gap| gap > 0) {
                    continue;
                }
                let set: Vec<&Bundle> = self.chosen.iter().map(|&(at, _)| &self.offers[at].bundle).collect();
                match verify(cluster, &set) {
                    Verdict::Works => {
                        bar = Some(cost);
                        best = Some((cost, set.into_iter().cloned().collect()));
                    }
                    Verdict::NeedsMore => continue,
                    Verdict::Fails => {}
                }
            }
            let Some((last, _)) = self.chosen.pop() else { break };
            for (gap, closed) in open.iter_mut().zip(&self.offers[last].closes) {
                *gap = gap.wrapping_add(*closed);
            }
            // A set with an older twin in place of this offer is no better than one that has been tried.
            next = last
                + 1
                + self.offers[last + 1..]
                    .iter()
                    .take_while(|other| other.is_twin_of(cluster, &self.offers[last]))
                    .count();
        }
        best
    }

    /// Puts the least harmful first, and among those the most useful, so that the first set found is a good one.
    fn prepare(&mut self, cluster: &Cluster, gaps: &[i64]) {
        let key = |offer: &Offer| {
            let usefulness: f32 =
                offer.closes.iter().zip(gaps).map(|(&closed, &gap)| closed.min(gap) as f32 / gap as f32).sum();
            let Cost { broken_budgets, victim_class, priority, pods, freed, oldest } = offer.bundle.cost;
            (broken_budgets, victim_class, priority, pods, Reverse(usefulness.to_bits()), freed, oldest)
        };
        let name = |offer: &Offer| &cluster.pods[offer.bundle.resident.pod].spec.key;
        self.offers.sort_unstable_by(|a, b| key(a).cmp(&key(b)).then_with(|| name(b).cmp(name(a))));

        let mut tail = Tail {
            largest: PerGap::from_elem(0, gaps.len()),
            together: PerGap::from_elem(0, gaps.len()),
            least_pods: u32::MAX,
            least_freed: Size::MAX,
        };
        self.tails.clear();
        for offer in self.offers.iter().rev() {
            for (at, &closed) in offer.closes.iter().enumerate() {
                tail.largest[at] = tail.largest[at].max(closed);
                tail.together[at] = tail.together[at].saturating_add(closed);
            }
            tail.least_pods = tail.least_pods.min(offer.bundle.cost.pods);
            tail.least_freed = tail.least_freed.min(offer.bundle.cost.freed);
            self.tails.push(tail.clone());
        }
        self.tails.reverse();
        self.chosen.clear();
    }

    fn is_worth_going_on(&self, next: usize, open: &[i64], so_far: Cost, bar: Option<Cost>) -> bool {
        let Some(tail) = self.tails.get(next) else { return false };
        let Some(more) = fewest(open, &tail.largest, &tail.together) else { return false };
        let more = more.max(1);
        let at_least = so_far.and(Cost {
            pods: tail.least_pods.saturating_mul(more),
            freed: tail.least_freed.times(more.into()),
            ..Cost::NONE
        });
        bar.is_none_or(|bar| at_least < bar)
    }

    /// The cost with one more offer, if that helps, is allowed, and stays under the bar.
    fn cost_with(
        &self,
        cluster: &Cluster,
        rights: &Rights,
        at: usize,
        open: &[i64],
        so_far: Cost,
        bar: Option<Cost>,
    ) -> Option<Cost> {
        let offer = &self.offers[at];
        let chosen = self.chosen.iter().map(|&(at, _)| &self.offers[at].bundle);
        let mut cost = so_far.and(offer.bundle.cost);
        if !offer.bundle.budgets.is_empty() {
            cost.broken_budgets = broken_budgets(cluster, chosen.clone().chain([&offer.bundle]));
        }
        let may_be_open = |gap: usize| open[gap] > 0 || !self.adds_up[gap];
        let helps =
            open.iter().all(|&gap| gap <= 0) || (0..open.len()).any(|gap| offer.closes[gap] > 0 && may_be_open(gap));
        (helps && bar.is_none_or(|bar| cost < bar) && objection(cluster, rights, chosen, &offer.bundle).is_none())
            .then_some(cost)
    }
}

/// The fewest victims that could close the gaps, given the most that one and that all of them close.
#[inline]
pub fn fewest(gaps: &[i64], largest: &[i64], together: &[i64]) -> Option<u32> {
    let mut count = 0;
    for ((&gap, &largest), &together) in gaps.iter().zip(largest).zip(together).filter(|&((&gap, _), _)| gap > 0) {
        if together < gap {
            return None;
        }
        count = count.max(if largest >= gap { 1 } else { (gap - 1) / largest + 1 });
    }
    Some(count.min(1 << 30) as u32)
}

/// Equal for pods that differ in nothing that a rule or a filter reads, but for their age and their node.
#[derive(PartialEq, Eq, Hash)]
pub struct Kind<'a> {
    shape: ShapeId,
    queue: Option<QueueId>,
    band: (u8, i32),
    /// With its role there.
    gang: Option<(Option<GroupId>, &'a str)>,
    selectors: &'a [SelectorId],
}

impl<'a> Kind<'a> {
    #[inline]
    pub fn of(cluster: &'a Cluster, resident: &Resident) -> Self {
        Self {
            shape: resident.shape,
            queue: resident.queue,
            band: (resident.victim_class, resident.priority),
            gang: resident.in_gang.then(|| (resident.group, cluster.pods[resident.pod].role())),
            selectors: cluster.selector_index.selectors_of(resident.label_set),
        }
    }
}

impl Offer {
    fn is_twin_of(&self, cluster: &Cluster, other: &Self) -> bool {
        !self.bundle.victims.whole
            && !other.bundle.victims.whole
            && self.closes == other.closes
            && Kind::of(cluster, &self.bundle.resident) == Kind::of(cluster, &other.bundle.resident)
    }
}
