//! The best victims for a whole gang, which the best for each of its pods need not be: one wide victim can make room
//! for all, and an affinity or a hard topology needs all the room in one domain.
//!
//! Victims are chosen pod by pod, across the cluster and then in each domain. Then sets of victims are searched for a
//! cheaper one, with the placer to say whether a set is enough. That is exact where there are few, and bounded by
//! counted work where there are many.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::bundle::{Bundle, Victims, gangs_around, may_go_alone, total_cost};
use super::cost::{Cost, Importance};
use super::cover::{Cover, Offer, Problem, Verdict};
use super::protection::objection_of_queue;
use super::shortfall::{Gaps, PerGap};
use super::unit::{UnitSearch, Way};
use crate::amounts::{Amounts, Totals};
use crate::arena::{Id, NodeId, PodId, QueueId};
use crate::cluster::{Cluster, Collective, Resident, Txn};
use crate::index::Scope;
use crate::place::{self, Attempt, Members};
use crate::plugins::Reservations;
use crate::queue::limits;

/// With more pods within reach than this, the search over sets is offered only some of them.
const MAX_OFFERS: usize = 256;
const STEPS: usize = 100_000;
/// How many pods the search over sets may move in all. It gets the most where it has a chance to finish.
const MOVES_WITH_FEW_OFFERS: u64 = 40_000;
const MOVES_WITH_MANY_OFFERS: u64 = 5_000;
const FEW_OFFERS: usize = 24;
/// Moving a pod with devices takes as long as this many more moves.
const EXTRA_MOVES_FOR_DEVICES: u64 = 4;

/// What each node would have free if every pod within the gang's reach were gone.
struct Reach {
    /// By node index.
    free: Vec<Totals>,
    pods: usize,
}

pub(super) struct CostedWay {
    pub cost: Cost,
    pub way: Way,
}

impl UnitSearch<'_> {
    /// It leaves no trace.
    pub fn best_for_gang(&mut self, txn: &mut Txn) -> Option<Way> {
        if let Some(way) = self.way_with(txn, Vec::new()) {
            return Some(way);
        }
        let members = Members::of(txn, self.unit);
        let reach = self.reach(txn);
        self.finder.nodes_visited += (reach.free.len() + reach.pods) as u64;
        let slots_on = |kind: &place::Kind, node: NodeId| kind.slots(|resource| reach.free[node.index()].get(resource));
        let nodes = members.nodes_with_slots(txn, &mut self.placer.index, &Scope::Cluster, slots_on);
        if !members.have_slots_on(txn, self.unit, &nodes, slots_on) {
            return None;
        }

        let mut best = None;
        let way = self.pod_by_pod(txn, |_, _| Scope::Cluster);
        self.keep_if_better(txn, way, &mut best);
        let confinements = members.confinements(txn, self.unit, &nodes, slots_on);
        self.clear_confinements(txn, &members, confinements, &mut best);
        if txn.groups[self.unit.group].has_hard_limit() && !self.clear_domains(txn, &mut best) {
            return None;
        }

        let mut is_useful = vec![false; txn.nodes.span()];
        for node in nodes.into_iter().flatten() {
            is_useful[node.index()] = true;
        }
        let has_filters = members.kinds.iter().any(|kind| place::has_filters(txn, kind.pods[0], Reservations::Ignore));
        let mut cover = self.offers(txn, &is_useful, has_filters, reach.pods, best.as_ref());
        self.search_sets(txn, &mut cover, &mut best);
        self.finder.trials += cover.trials;
        if !self.unit.may_have_topology(txn) {
            return Some(best?.way);
        }
        let way = self.draw_closer(txn, best?).way;
        let in_rank_order = self.way_with(txn, way.victims.clone());
        Some(in_rank_order.filter(|other| self.cost_if_allowed(txn, other).is_some()).unwrap_or(way))
    }

    fn reach(&self, cluster: &Cluster) -> Reach {
        let mut reach = Reach { free: vec![Totals::default(); cluster.nodes.span()], pods: 0 };
        for (id, node) in cluster.nodes.present() {
            let free = &mut reach.free[id.index()];
            for (resource, _) in node.allocatable.iter() {
                free.add_one(resource, node.free(resource));
            }
            for pod in node.residents.iter().filter(|pod| self.rights.protection(cluster, pod).is_none()) {
                free.add(&cluster.shapes[pod.shape].need, 1);
                reach.pods += 1;
            }
        }
        reach
    }

    /// Where the gang would go without these pods, if anywhere.
    pub(super) fn way_with(&mut self, txn: &mut Txn, all: Vec<Victims>) -> Option<Way> {
        self.way_within(txn, all, Scope::Cluster)
    }

    /// A way with these victims that shares allow. The gang's best nodes may be short of a resource in which its queue is
    /// past its share, and others not.
    fn allowed_way_with(&mut self, txn: &mut Txn, all: Vec<Victims>) -> Option<CostedWay> {
        let way = self.way_with(txn, all)?;
        if let Some(cost) = self.cost_if_allowed(txn, &way) {
            return Some(CostedWay { cost, way });
        }
        let is_past_share = |&(resource, _): &_| self.rights.contest(|each| each == resource).entitled_level.is_none();
        let must_be_free: Amounts = self.unit.least_of_one_pod(txn).iter().filter(is_past_share).collect();
        if must_be_free.is_empty() {
            return None;
        }
        let uncontested = place::nodes_where(txn, |_, node| node.has_room(&must_be_free));
        self.placer.search_work += txn.nodes.span() as u64;
        let way = self.way_within(txn, way.victims, uncontested)?;
        Some(CostedWay { cost: self.cost_if_allowed(txn, &way)?, way })
    }

    fn way_within(&mut self, txn: &mut Txn, all: Vec<Victims>, scope: Scope) -> Option<Way> {
        let mut trial = txn.nested();
        for victims in &all {
            victims.take(&mut trial);
        }
        let placed = self.placer.place(&mut trial, self.unit, &Attempt { scope, ..Attempt::default() }).ok()?;
        Some(Way { victims: all, placements: place::placements_of(&trial, &placed) })
    }

    pub(super) fn keep_if_better(&self, cluster: &Cluster, way: Option<Way>, best: &mut Option<CostedWay>) {
        let Some(way) = way else { return };
        if let Some(cost) = self.cost_if_allowed(cluster, &way)
            && best.as_ref().is_none_or(|best| cost < best.cost)
        {
            *best = Some(CostedWay { cost, way });
        }
    }

    /// Only with the gang's nodes known is it clear which resources are contested, and so what shares allow.
    fn cost_if_allowed(&self, cluster: &Cluster, way: &Way) -> Option<Cost> {
        let asked = place::need_by_node(cluster, &way.placements);
        let pods: Vec<_> = way.placements.iter().map(|&(pod, _)| pod).collect();
        let overruns = limits::overruns(cluster, self.unit.request_for(&cluster.total_need(&pods)));
        let contest = self.rights.contest(|resource| {
            overruns.iter().any(|overrun| overrun.resource == resource)
                || asked.iter().any(|(&node, need)| need.get(resource) > cluster.nodes[node].free(resource).max(0))
        });
        let bundle = |victims: &Victims| Bundle::of(cluster, victims.clone(), self.rights.loss_measure);
        let bundles: Vec<Bundle> = way.victims.iter().map(bundle).collect();
        let queues: HashSet<QueueId> = bundles.iter().filter_map(|bundle| bundle.first.queue).collect();
        let objects = |queue| objection_of_queue(cluster, self.rights, &contest, bundles.iter(), queue).is_some();
        (!queues.into_iter().any(objects)).then(|| total_cost(cluster, bundles.iter()))
    }

    /// The gaps are what the useful nodes lack in all, and what the queues lack. Closing them is needed, but not enough.
    fn offers(
        &self,
        cluster: &Cluster,
        is_useful: &[bool],
        has_filters: bool,
        pods_in_reach: usize,
        best: Option<&CostedWay>,
    ) -> Cover {
        let need = self.unit.least_need(cluster);
        let useful_nodes = || cluster.nodes.present().filter(|(id, _)| is_useful[id.index()]);
        let free = |resource| useful_nodes().map(|(_, node)| node.free(resource).max(0)).fold(0, i64::saturating_add);
        let overruns = limits::overruns(cluster, self.unit.request_for(&need));
        let quota_gaps = Gaps::of_quota(cluster, &overruns);
        let mut gaps: PerGap = need.iter().map(|(resource, amount)| amount.saturating_sub(free(resource))).collect();
        gaps.extend(quota_gaps.amounts());
        // The last stands for the filters, and for the quota that another choice of members would need.
        gaps.push(0);
        let anything_may_help = has_filters || self.unit.has_spare_pods || cluster.queues.keeps_idle_guarantees;

        let mut cover = Cover::default();
        cover.reset(gaps.clone(), gaps.iter().map(|_| false).collect());
        for bundle in self.bundles(cluster, is_useful, pods_in_reach, best) {
            let mut closes = PerGap::from_elem(0, gaps.len());
            for &pod in &bundle.victims.pods {
                let Some(node) = cluster.pods[pod].status().node() else { continue };
                let freed = |(resource, _)| if is_useful[node.index()] { cluster.need(pod).get(resource) } else { 0 };
                let closed = need.iter().map(freed).chain(quota_gaps.closed_by(&cluster.resident(pod), node));
                for (sum, closed) in closes.iter_mut().zip(closed.chain([anything_may_help.into()])) {
                    *sum = sum.saturating_add(closed);
                }
            }
            if closes.iter().any(|&closed| closed > 0) && best.is_none_or(|best| bundle.cost < best.cost) {
                let node = cluster.pods[bundle.first.pod].status().node();
                cover.offers.push(Offer { bundle, closes, node });
            }
        }
        cover
    }

    /// All that the gang could evict. If that is too much: the best way's victims, and the widest others.
    fn bundles(
        &self,
        cluster: &Cluster,
        is_useful: &[bool],
        pods_in_reach: usize,
        best: Option<&CostedWay>,
    ) -> Vec<Bundle> {
        let to_beat = best.map(|best| best.cost);
        let measure = self.rights.loss_measure;
        let is_too_much = pods_in_reach > MAX_OFFERS;
        let member_size = self.unit.need.get(measure.resource) / self.unit.first_choice.len().max(1) as i64;
        let is_offered = |pod: &Resident| {
            let makes_room_for_two = cluster.shapes[pod.shape].need.get(measure.resource) / 2 >= member_size;
            !is_too_much || best.is_none() || makes_room_for_two
        };
        let mut singles: Vec<Resident> = Vec::new();
        let mut gangs: HashSet<Collective> = HashSet::default();
        let table = cluster.nodes.table();
        for id in table.ids().filter(|id| !is_too_much || is_useful[id.index()]) {
            let has_enough_singles = singles.len() >= MAX_OFFERS;
            for pod in &cluster.nodes[id].residents {
                if self.rights.protection(cluster, pod).is_some() || !Importance::of(cluster, pod).could_beat(to_beat) {
                    continue;
                }
                if !has_enough_singles && is_offered(pod) && may_go_alone(cluster, pod) {
                    singles.push(*pod);
                }
                gangs.extend(gangs_around(cluster, pod));
            }
        }
        let mut gangs: Vec<Collective> = gangs.into_iter().collect();
        if is_too_much {
            let lost = |gang: Collective| match gang.sub_group {
                None => cluster.groups[gang.group].used.get(measure.resource),
                Some(_) => cluster.total_need(cluster.pods_of(gang)).get(measure.resource),
            };
            gangs.retain(|&gang| to_beat.is_none_or(|to_beat| measure.loss(lost(gang)) <= to_beat.loss));
            gangs.sort_by_cached_key(|&gang| {
                let group = &cluster.groups[gang.group];
                (Reverse(lost(gang)), Reverse(group.created), &group.key, cluster.sub_group_name(gang))
            });
            gangs.truncate(MAX_OFFERS / 2);
            for victims in best.iter().flat_map(|best| &best.way.victims).take(MAX_OFFERS) {
                match victims.whole {
                    Some(gang) if !gangs.contains(&gang) => gangs.push(gang),
                    None if singles.iter().all(|pod| pod.pod != victims.pods[0]) => {
                        singles.push(cluster.resident(victims.pods[0]))
                    }
                    _ => {}
                }
            }
        }
        let whole_gangs = gangs.into_iter().filter_map(|gang| self.rights.whole_gang(cluster, gang));
        singles.iter().map(|pod| Bundle::one(cluster, pod, measure)).chain(whole_gangs).collect()
    }

    /// False only if no set of these offers is enough.
    fn could_fit_without_all(&mut self, txn: &mut Txn, cover: &Cover) -> bool {
        let mut pods: Vec<_> = cover.offers.iter().flat_map(|offer| &offer.bundle.victims.pods).copied().collect();
        pods.sort_unstable_by_key(|pod| pod.index());
        pods.dedup();
        // A pod's going can also stand in the way: it was a partner, kept a spread even, or used a GPU that is then idle.
        let is_counted_on = |&pod: &PodId| {
            let counts_it = |selector| txn.selectors_of(pod).contains(&selector);
            self.unit.pods.iter().any(|&member| place::selectors_relied_on(txn, member).any(counts_it))
        };
        if !txn.policy.filters.headroom.is_empty() || pods.iter().any(is_counted_on) {
            return true;
        }
        let mut trial = txn.nested();
        trial.lift_all(pods);
        self.placer.may_fit(&mut trial, self.unit, &Attempt::default())
    }

    fn search_sets(&mut self, txn: &mut Txn, cover: &mut Cover, best: &mut Option<CostedWay>) {
        if best.is_none() && !self.could_fit_without_all(txn, cover) {
            return;
        }
        // A gang that finds no way searches again in every cycle that wakes it, so that search must be short.
        let has_few_offers = cover.offers.len() <= FEW_OFFERS;
        let mut moves_left =
            if has_few_offers && best.is_some() { MOVES_WITH_FEW_OFFERS } else { MOVES_WITH_MANY_OFFERS };
        let rights = self.rights;
        let contest = rights.widest_contest();
        let problem = Problem { rights, contest: &contest, to_beat: best.as_ref().map(|best| best.cost), steps: STEPS };
        let has_devices = self.unit.pods.iter().any(|&pod| txn.shape(pod).devices.is_some());
        let extra_work = if has_devices { EXTRA_MOVES_FOR_DEVICES * place::COST_OF_A_MOVE } else { 0 };
        let found = cover.solve(txn, problem, |txn, set| {
            let (work_before, moves) = (self.placer.search_work, (set.len() + self.unit.pods.len()) as u64);
            let Some(left) = moves_left.checked_sub(moves) else { return Verdict::Stop };
            self.placer.search_work += moves * extra_work;
            let found = self.allowed_way_with(txn, set.iter().map(|bundle| bundle.victims.clone()).collect());
            moves_left = left.saturating_sub((self.placer.search_work - work_before) / place::COST_OF_A_MOVE);
            if found.is_none() {
                return Verdict::NeedsMore;
            }
            *best = found;
            Verdict::Works
        });

        // A search that was cut short may have ended on a set with a needless victim.
        let Some(CostedWay { way, .. }) = best.as_ref().filter(|_| found.is_some()) else { return };
        let way = way.clone();
        let mut trial = txn.nested();
        way.carry_out(&mut trial);
        let way = self.without_needless(&mut trial, way);
        drop(trial);
        self.keep_if_better(txn, Some(way), best);
    }
}
