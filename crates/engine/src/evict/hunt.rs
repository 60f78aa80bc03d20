//! The node and the victims that let one pod start at the least cost.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::bundle::{Bundle, Cost, Victims, broken_budgets, can_spare, objection};
use super::cover::{Closes, Cover, Kind, Offer};
use super::rights::Rights;
use super::shortfall::{Gap, Gaps, node_gaps, quota_gaps};
use super::sieve::{Room, Sieve, is_within, room};
use crate::Engine;
use crate::arena::{GroupId, Id, NodeId, PodId};
use crate::cycle::Unit;
use crate::filter::Ask;
use crate::report::Shield;
use crate::search::Atlas;
use crate::state::{Resident, State};

/// The search on one node is exact if it ends within this many steps, as it does for a few dozen unlike pods.
const STEPS_A_NODE: usize = 20_000;
/// Once one pod's search has tried this many sets, each further node gets only [`STEPS_WHEN_LATE`].
const TRIALS_A_POD: u64 = 200_000;
const STEPS_WHEN_LATE: usize = 64;
/// When a pod lacks both room and quota, each node is offered this many victims from elsewhere beyond the fewest that could do.
const SPARE_DISTANT: usize = 24;

/// A pod that may be evicted, and its node.
type Prey = (Resident, NodeId);

struct Hunt<'a> {
    atlas: &'a Atlas,
    rights: &'a Rights,
    pod: PodId,
    ask: Ask,
    /// Each gang that has been met, if it may go whole.
    gangs: HashMap<GroupId, Option<Bundle>>,
    sieve: &'a mut Sieve,
    asked: Room,
    cover: Cover,
    prey: Vec<Prey>,
    best: Option<(Cost, NodeId, Vec<Bundle>)>,
}

impl Engine {
    pub(super) fn hunt(&mut self, pod: PodId, rights: &Rights) -> Option<(NodeId, Vec<Victims>)> {
        let over_quota = quota_gaps(&self.state, pod);
        let group = self.state.pods[pod].group?;
        if self.state.pods[pod].impossible
            || self.state.over_own_limits(group, self.state.need(pod)).is_some()
            || (rights.local_only && !over_quota.is_empty())
        {
            return None;
        }
        // If only quota is short, then whatever would work for another node works for the best one too.
        let with_room = if over_quota.is_empty() { None } else { self.best_node(pod) };
        let ask = self.search.ask(&self.state, pod, self.passes(pod));
        let candidates = self.search.candidates(&self.state, &ask);
        let (state, atlas) = (&mut self.state, &self.search.atlas);
        let mut hunt = Hunt {
            atlas,
            rights,
            pod,
            sieve: &mut self.sieve,
            asked: room(|resource| ask.need.get(resource)),
            ask,
            gangs: HashMap::default(),
            cover: Cover::default(),
            prey: Vec::new(),
            best: None,
        };

        let mut distant = hunt.prey_for_quota(state, &over_quota);
        if let Some(node) = with_room {
            hunt.try_node(state, node, &over_quota, &distant);
        } else {
            distant.truncate(hunt.enough_for(state, &over_quota, &distant) + SPARE_DISTANT);
            candidates.ranks().for_each(|rank| hunt.try_node(state, atlas.node(rank), &over_quota, &distant));
        }
        self.stats.victim_trials += hunt.cover.trials;
        hunt.best.map(|(_, node, bundles)| (node, bundles.into_iter().map(|bundle| bundle.victims).collect()))
    }

    /// What protects the pods on the nodes that could take this one, and how many each protects.
    pub(crate) fn shields(&mut self, pod: PodId, unit: &Unit) -> Vec<(Shield, usize)> {
        let rights = self.rights(unit);
        let ask = self.search.ask(&self.state, pod, self.passes(pod));
        let (candidates, state) = (self.search.candidates(&self.state, &ask), &self.state);
        let nodes = candidates
            .ranks()
            .map(|rank| &state.nodes[self.search.atlas.node(rank)])
            .filter(|node| node.could_hold(&ask.need));
        let (mut counts, mut gangs) = (BTreeMap::new(), HashMap::default());
        for resident in nodes.flat_map(|node| &node.residents) {
            let shield = rights.as_ref().map_or_else(
                |shield| *shield,
                |rights| {
                    rights.shield(state, resident).unwrap_or_else(|| {
                        let alone = objection(state, rights, [].into_iter(), &Bundle::one(state, resident));
                        let shield = match resident.group.filter(|_| alone == Some(Shield::Gang)) {
                            Some(group) => whole_gang(&mut gangs, state, rights, group)
                                .map_or(alone, |gang| objection(state, rights, [].into_iter(), gang)),
                            None => alone,
                        };
                        shield.unwrap_or(Shield::NotEnough)
                    })
                },
            );
            *counts.entry(shield).or_default() += 1;
        }
        counts.into_iter().collect()
    }
}

fn whole_gang<'a>(
    gangs: &'a mut HashMap<GroupId, Option<Bundle>>,
    state: &State,
    rights: &Rights,
    group: GroupId,
) -> Option<&'a Bundle> {
    let bundle = || {
        Bundle::gang(state, group, |resident| rights.shield(state, resident).is_some())
            .filter(|_| !rights.is_own(group))
    };
    gangs.entry(group).or_insert_with(bundle).as_ref()
}

impl Hunt<'_> {
    fn closes(&self, state: &State, gaps: &Gaps, node: NodeId, (resident, its_node): &Prey) -> Closes {
        gaps.iter().map(|(gap, _)| gap.closed_by(state, self.atlas, &self.ask, node, resident, *its_node)).collect()
    }

    /// The pods anywhere that would give back some of the quota, least harmful first. Of pods that differ only in age,
    /// it lists the newest, and no more than could be needed.
    fn prey_for_quota(&self, state: &State, gaps: &Gaps) -> Vec<Prey> {
        if gaps.is_empty() {
            return Vec::new();
        }
        let mut kinds: HashMap<_, Vec<Prey>> = HashMap::default();
        for (id, node) in state.nodes.all() {
            for resident in node.residents.iter().filter(|resident| self.rights.shield(state, resident).is_none()) {
                kinds.entry(Kind::of(state, resident)).or_default().push((*resident, id));
            }
        }
        let mut prey = Vec::new();
        for mut twins in kinds.into_values() {
            let closes = self.closes(state, gaps, twins[0].1, &twins[0]);
            let counts = gaps.iter().zip(closes).filter(|&(_, closed)| closed > 0);
            let most = counts.map(|(&(_, gap), closed)| (gap - 1) / closed + 1).max().unwrap_or(0) as usize;
            // A gang's pod may stand for the whole gang, so none of them is left out.
            if most == 0 || (most < twins.len() && !twins[0].0.in_gang) {
                twins
                    .select_nth_unstable_by_key(most, |(pod, _)| Reverse((pod.created, &state.pods[pod.pod].spec.key)));
                twins.truncate(most);
            }
            prey.append(&mut twins);
        }
        prey.sort_by_cached_key(|(resident, _)| {
            (Cost::of(state, resident), Reverse(&state.pods[resident.pod].spec.key))
        });
        prey
    }

    /// How many of the first of these would close the gaps.
    fn enough_for(&self, state: &State, gaps: &Gaps, prey: &[Prey]) -> usize {
        let mut open: Closes = gaps.iter().map(|&(_, gap)| gap).collect();
        let still_open = |prey: &&Prey| {
            open.iter_mut()
                .zip(self.closes(state, gaps, prey.1, prey))
                .for_each(|(gap, closed)| *gap = gap.saturating_sub(closed));
            open.iter().any(|&gap| gap > 0)
        };
        prey.iter().take_while(still_open).count() + 1
    }

    fn try_node(&mut self, state: &mut State, node: NodeId, over_quota: &Gaps, distant: &[Prey]) {
        let bar = self.best.as_ref().map(|best| best.0);
        if !self.sieve.passes(state, self.rights, node, self.asked, bar) {
            return;
        }
        let mut gaps = over_quota.clone();
        if !node_gaps(state, self.atlas, &self.ask, node, &mut gaps) || gaps.is_empty() {
            return;
        }
        self.gather(state, node, &gaps, distant, bar);
        if self.prey.is_empty() {
            return;
        }
        self.make_offers(state, node, &gaps, bar);

        let open: Closes = gaps.iter().map(|&(_, gap)| gap).collect();
        let steps = if self.cover.trials < TRIALS_A_POD { STEPS_A_NODE } else { STEPS_WHEN_LATE };
        let Self { atlas, pod, ask, .. } = self;
        // Amounts and ports add up exactly. For any other filter, take the victims away and ask it.
        let adds_up = ask.relations.rules.is_empty() && ask.volumes.is_none() && !ask.leaves_headroom;
        let works = |state: &mut State, set: &[&Bundle]| {
            adds_up || {
                let mark = state.mark();
                set.iter().for_each(|bundle| bundle.victims.take(state));
                ask.relations.catch_up(state, atlas);
                let fits = ask.fits(state, atlas, node) && quota_gaps(state, *pod).is_empty();
                state.roll_back(mark);
                ask.relations.catch_up(state, atlas);
                fits
            }
        };
        if let Some((cost, bundles)) = self.cover.solve(state, self.rights, open, bar, steps, works) {
            self.best = Some((cost, node, bundles));
        }
    }

    /// Lists the pods whose eviction could help at this node, but for those that alone are worse than the best so far.
    fn gather(&mut self, state: &State, node: NodeId, gaps: &Gaps, distant: &[Prey], bar: Option<Cost>) {
        let may_take = |pod: &Resident| {
            is_within(bar, (pod.victim_class, pod.priority)) && self.rights.shield(state, pod).is_none()
        };
        self.prey.clear();
        self.prey.extend(
            state.nodes[node].residents.iter().filter(|resident| may_take(resident)).map(|&resident| (resident, node)),
        );
        if gaps.iter().all(|(gap, _)| gap.is_local(&self.ask)) || self.rights.local_only {
            return;
        }
        self.prey.extend(distant.iter().filter(|(resident, its_node)| *its_node != node && may_take(resident)));
        let rank = self.atlas.rank(node);
        for (gap, _) in gaps {
            let &Gap::Rule(rule) = gap else { continue };
            let rule = &self.ask.relations.rules[rule];
            for other in rule
                .occupied()
                .filter(|&other| other != rank && rule.reaches(rank, other))
                .map(|other| self.atlas.node(other))
            {
                let counts = |resident: &&Resident| {
                    may_take(resident) && gap.closed_by(state, self.atlas, &self.ask, node, resident, other) > 0
                };
                self.prey.extend(state.nodes[other].residents.iter().filter(counts).map(|&resident| (resident, other)));
            }
        }
        self.prey.sort_by_key(|(resident, _)| resident.pod.index());
        self.prey.dedup_by_key(|(resident, _)| resident.pod);
    }

    fn make_offers(&mut self, state: &State, node: NodeId, gaps: &Gaps, bar: Option<Cost>) {
        let mut offers = std::mem::take(&mut self.cover.offers);
        offers.clear();
        let mut offer = |mut bundle: Bundle, closes: Closes| {
            bundle.cost.broken_budgets = broken_budgets(state, [&bundle].into_iter());
            if closes.iter().any(|&closed| closed > 0) && bar.is_none_or(|bar| bundle.cost < bar) {
                offers.push(Offer { bundle, closes });
            }
        };
        let mut gangs: SmallVec<[GroupId; 8]> = SmallVec::new();
        for prey @ (resident, _) in &self.prey {
            let gang = resident.group.filter(|_| resident.in_gang);
            gangs.extend(gang.filter(|gang| gangs.last() != Some(gang)));
            if gang.is_none_or(|gang| can_spare(state, gang, [resident.pod].into_iter())) {
                offer(Bundle::one(state, resident), self.closes(state, gaps, node, prey));
            }
        }
        gangs.sort_unstable_by_key(|&gang| gang.index());
        gangs.dedup();
        let is_local = gaps.iter().all(|(gap, _)| gap.is_local(&self.ask));
        for gang in gangs {
            let bundle = whole_gang(&mut self.gangs, state, self.rights, gang);
            let Some(bundle) = bundle.filter(|bundle| bar.is_none_or(|bar| bundle.cost < bar)).cloned() else {
                continue;
            };
            let members: Vec<Prey> = match is_local {
                true => self.prey.iter().filter(|(resident, _)| resident.group == Some(gang)).copied().collect(),
                false => bundle
                    .victims
                    .pods
                    .iter()
                    .filter_map(|&pod| Some((state.resident(pod), state.pods[pod].stand.node()?)))
                    .collect(),
            };
            let mut closes = Closes::from_elem(0, gaps.len());
            for member in &members {
                closes
                    .iter_mut()
                    .zip(self.closes(state, gaps, node, member))
                    .for_each(|(sum, closed)| *sum = sum.saturating_add(closed));
            }
            offer(bundle, closes);
        }
        self.cover.offers = offers;
    }
}
