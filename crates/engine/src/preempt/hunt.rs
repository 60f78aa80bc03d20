//! The node and the victims that let one pod start at the least cost.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::bundle::{Bundle, Cost, Victims, broken_budgets, can_spare, objection};
use super::cover::{Closes, Cover, Kind, Offer};
use super::rights::Rights;
use super::shortfall::{Gap, Gaps, node_gaps, quota_gaps};
use super::sieve::{Room, VictimBound, is_within, room};
use crate::Engine;
use crate::arena::{GroupId, Id, NodeId, PodId};
use crate::cluster::{Cluster, Resident};
use crate::cycle::Unit;
use crate::filter::PreparedPod;
use crate::index::NodeTable;
use crate::report::Protection;

/// The search on one node is exact if it ends within this many steps, as it does for a few dozen unlike pods.
const STEPS_A_NODE: usize = 20_000;
/// Once one pod's search has tried this many sets, each further node gets only [`STEPS_WHEN_LATE`].
const TRIALS_A_POD: u64 = 200_000;
const STEPS_WHEN_LATE: usize = 64;
/// When a pod lacks both room and quota, each node is offered this many victims from elsewhere beyond the fewest that could do.
const SPARE_DISTANT: usize = 24;

/// A pod that may be evicted, and its node.
type Candidate = (Resident, NodeId);

struct VictimSelection<'a> {
    node_table: &'a NodeTable,
    rights: &'a Rights,
    pod: PodId,
    prepared: PreparedPod,
    /// Each gang that has been met, if it may go whole.
    gangs: HashMap<GroupId, Option<Bundle>>,
    victim_bound: &'a mut VictimBound,
    asked: Room,
    cover: Cover,
    prey: Vec<Candidate>,
    best: Option<(Cost, NodeId, Vec<Bundle>)>,
}

impl Engine {
    pub(super) fn select_victims(&mut self, pod: PodId, rights: &Rights) -> Option<(NodeId, Vec<Victims>)> {
        let over_quota = quota_gaps(&self.cluster, pod);
        let group = self.cluster.pods[pod].group?;
        if self.cluster.pods[pod].impossible
            || self.cluster.over_own_limits(group, self.cluster.need(pod)).is_some()
            || (rights.local_only && !over_quota.is_empty())
        {
            return None;
        }
        // If only quota is short, then whatever would work for another node works for the best one too.
        let with_room = if over_quota.is_empty() { None } else { self.best_node(pod) };
        let prepared = self.search.prepared(&self.cluster, pod, self.passes(pod));
        let candidates = self.search.candidates(&self.cluster, &prepared);
        let (cluster, node_table) = (&mut self.cluster, &self.search.node_table);
        let mut select_victims = VictimSelection {
            node_table,
            rights,
            pod,
            victim_bound: &mut self.victim_bound,
            asked: room(|resource| prepared.need.get(resource)),
            prepared,
            gangs: HashMap::default(),
            cover: Cover::default(),
            prey: Vec::new(),
            best: None,
        };

        let mut distant = select_victims.prey_for_quota(cluster, &over_quota);
        if let Some(node) = with_room {
            select_victims.try_node(cluster, node, &over_quota, &distant);
        } else {
            distant.truncate(select_victims.enough_for(cluster, &over_quota, &distant) + SPARE_DISTANT);
            candidates
                .ranks()
                .for_each(|rank| select_victims.try_node(cluster, node_table.node(rank), &over_quota, &distant));
        }
        self.stats.victim_trials += select_victims.cover.trials;
        select_victims.best.map(|(_, node, bundles)| (node, bundles.into_iter().map(|bundle| bundle.victims).collect()))
    }

    /// What protects the pods on the nodes that could take this one, and how many each protects.
    pub(crate) fn protections(&mut self, pod: PodId, unit: &Unit) -> Vec<(Protection, usize)> {
        let rights = self.rights(unit);
        let prepared = self.search.prepared(&self.cluster, pod, self.passes(pod));
        let (candidates, cluster) = (self.search.candidates(&self.cluster, &prepared), &self.cluster);
        let nodes = candidates
            .ranks()
            .map(|rank| &cluster.nodes[self.search.node_table.node(rank)])
            .filter(|node| node.could_hold(&prepared.need));
        let (mut counts, mut gangs) = (BTreeMap::new(), HashMap::default());
        for resident in nodes.flat_map(|node| &node.residents) {
            let protection = rights.as_ref().map_or_else(
                |protection| *protection,
                |rights| {
                    rights.protection(cluster, resident).unwrap_or_else(|| {
                        let alone = objection(cluster, rights, [].into_iter(), &Bundle::one(cluster, resident));
                        let protection = match resident.group.filter(|_| alone == Some(Protection::Gang)) {
                            Some(group) => whole_gang(&mut gangs, cluster, rights, group)
                                .map_or(alone, |gang| objection(cluster, rights, [].into_iter(), gang)),
                            None => alone,
                        };
                        protection.unwrap_or(Protection::NotEnough)
                    })
                },
            );
            *counts.entry(protection).or_default() += 1;
        }
        counts.into_iter().collect()
    }
}

fn whole_gang<'a>(
    gangs: &'a mut HashMap<GroupId, Option<Bundle>>,
    cluster: &Cluster,
    rights: &Rights,
    group: GroupId,
) -> Option<&'a Bundle> {
    let bundle = || {
        Bundle::gang(cluster, group, |resident| rights.protection(cluster, resident).is_some())
            .filter(|_| !rights.is_own(group))
    };
    gangs.entry(group).or_insert_with(bundle).as_ref()
}

impl VictimSelection<'_> {
    fn closes(&self, cluster: &Cluster, gaps: &Gaps, node: NodeId, (resident, its_node): &Candidate) -> Closes {
        gaps.iter()
            .map(|(gap, _)| gap.closed_by(cluster, self.node_table, &self.prepared, node, resident, *its_node))
            .collect()
    }

    /// The pods anywhere that would give back some of the quota, least harmful first. Of pods that differ only in age,
    /// it lists the newest, and no more than could be needed.
    fn prey_for_quota(&self, cluster: &Cluster, gaps: &Gaps) -> Vec<Candidate> {
        if gaps.is_empty() {
            return Vec::new();
        }
        let mut kinds: HashMap<_, Vec<Candidate>> = HashMap::default();
        for (id, node) in cluster.nodes.all() {
            for resident in node.residents.iter().filter(|resident| self.rights.protection(cluster, resident).is_none())
            {
                kinds.entry(Kind::of(cluster, resident)).or_default().push((*resident, id));
            }
        }
        let mut prey = Vec::new();
        for mut twins in kinds.into_values() {
            let closes = self.closes(cluster, gaps, twins[0].1, &twins[0]);
            let counts = gaps.iter().zip(closes).filter(|&(_, closed)| closed > 0);
            let most = counts.map(|(&(_, gap), closed)| (gap - 1) / closed + 1).max().unwrap_or(0) as usize;
            // A gang's pod may stand for the whole gang, so none of them is left out.
            if most == 0 || (most < twins.len() && !twins[0].0.in_gang) {
                twins.select_nth_unstable_by_key(most, |(pod, _)| {
                    Reverse((pod.created, &cluster.pods[pod.pod].spec.key))
                });
                twins.truncate(most);
            }
            prey.append(&mut twins);
        }
        prey.sort_by_cached_key(|(resident, _)| {
            (Cost::of(cluster, resident), Reverse(&cluster.pods[resident.pod].spec.key))
        });
        prey
    }

    /// How many of the first of these would close the gaps.
    fn enough_for(&self, cluster: &Cluster, gaps: &Gaps, prey: &[Candidate]) -> usize {
        let mut open: Closes = gaps.iter().map(|&(_, gap)| gap).collect();
        let still_open = |prey: &&Candidate| {
            open.iter_mut()
                .zip(self.closes(cluster, gaps, prey.1, prey))
                .for_each(|(gap, closed)| *gap = gap.saturating_sub(closed));
            open.iter().any(|&gap| gap > 0)
        };
        prey.iter().take_while(still_open).count() + 1
    }

    fn try_node(&mut self, cluster: &mut Cluster, node: NodeId, over_quota: &Gaps, distant: &[Candidate]) {
        let bar = self.best.as_ref().map(|best| best.0);
        if !self.victim_bound.passes(cluster, self.rights, node, self.asked, bar) {
            return;
        }
        let mut gaps = over_quota.clone();
        if !node_gaps(cluster, self.node_table, &self.prepared, node, &mut gaps) || gaps.is_empty() {
            return;
        }
        self.gather(cluster, node, &gaps, distant, bar);
        if self.prey.is_empty() {
            return;
        }
        self.make_offers(cluster, node, &gaps, bar);

        let open: Closes = gaps.iter().map(|&(_, gap)| gap).collect();
        let steps = if self.cover.trials < TRIALS_A_POD { STEPS_A_NODE } else { STEPS_WHEN_LATE };
        let Self { node_table, pod, prepared, .. } = self;
        // Amounts and ports add up exactly. For any other filter, take the victims away and ask it.
        let adds_up = prepared.relations.rules.is_empty() && prepared.volumes.is_none() && !prepared.leaves_headroom;
        let works = |cluster: &mut Cluster, set: &[&Bundle]| {
            adds_up || {
                let mark = cluster.mark();
                set.iter().for_each(|bundle| bundle.victims.take(cluster));
                prepared.relations.catch_up(cluster, node_table);
                let fits = prepared.fits(cluster, node_table, node) && quota_gaps(cluster, *pod).is_empty();
                cluster.roll_back(mark);
                prepared.relations.catch_up(cluster, node_table);
                fits
            }
        };
        if let Some((cost, bundles)) = self.cover.solve(cluster, self.rights, open, bar, steps, works) {
            self.best = Some((cost, node, bundles));
        }
    }

    /// Lists the pods whose eviction could help at this node, but for those that alone are worse than the best so far.
    fn gather(&mut self, cluster: &Cluster, node: NodeId, gaps: &Gaps, distant: &[Candidate], bar: Option<Cost>) {
        let may_take = |pod: &Resident| {
            is_within(bar, (pod.victim_class, pod.priority)) && self.rights.protection(cluster, pod).is_none()
        };
        self.prey.clear();
        self.prey.extend(
            cluster.nodes[node]
                .residents
                .iter()
                .filter(|resident| may_take(resident))
                .map(|&resident| (resident, node)),
        );
        if gaps.iter().all(|(gap, _)| gap.is_local(&self.prepared)) || self.rights.local_only {
            return;
        }
        self.prey.extend(distant.iter().filter(|(resident, its_node)| *its_node != node && may_take(resident)));
        let rank = self.node_table.rank(node);
        for (gap, _) in gaps {
            let &Gap::Rule(rule) = gap else { continue };
            let rule = &self.prepared.relations.rules[rule];
            for other in rule
                .occupied()
                .filter(|&other| other != rank && rule.reaches(rank, other))
                .map(|other| self.node_table.node(other))
            {
                let counts = |resident: &&Resident| {
                    may_take(resident)
                        && gap.closed_by(cluster, self.node_table, &self.prepared, node, resident, other) > 0
                };
                self.prey
                    .extend(cluster.nodes[other].residents.iter().filter(counts).map(|&resident| (resident, other)));
            }
        }
        self.prey.sort_by_key(|(resident, _)| resident.pod.index());
        self.prey.dedup_by_key(|(resident, _)| resident.pod);
    }

    fn make_offers(&mut self, cluster: &Cluster, node: NodeId, gaps: &Gaps, bar: Option<Cost>) {
        let mut offers = std::mem::take(&mut self.cover.offers);
        offers.clear();
        let mut offer = |mut bundle: Bundle, closes: Closes| {
            bundle.cost.broken_budgets = broken_budgets(cluster, [&bundle].into_iter());
            if closes.iter().any(|&closed| closed > 0) && bar.is_none_or(|bar| bundle.cost < bar) {
                offers.push(Offer { bundle, closes });
            }
        };
        let mut gangs: SmallVec<[GroupId; 8]> = SmallVec::new();
        for prey @ (resident, _) in &self.prey {
            let gang = resident.group.filter(|_| resident.in_gang);
            gangs.extend(gang.filter(|gang| gangs.last() != Some(gang)));
            if gang.is_none_or(|gang| can_spare(cluster, gang, [resident.pod].into_iter())) {
                offer(Bundle::one(cluster, resident), self.closes(cluster, gaps, node, prey));
            }
        }
        gangs.sort_unstable_by_key(|&gang| gang.index());
        gangs.dedup();
        let is_local = gaps.iter().all(|(gap, _)| gap.is_local(&self.prepared));
        for gang in gangs {
            let bundle = whole_gang(&mut self.gangs, cluster, self.rights, gang);
            let Some(bundle) = bundle.filter(|bundle| bar.is_none_or(|bar| bundle.cost < bar)).cloned() else {
                continue;
            };
            let members: Vec<Candidate> = match is_local {
                true => self.prey.iter().filter(|(resident, _)| resident.group == Some(gang)).copied().collect(),
                false => bundle
                    .victims
                    .pods
                    .iter()
                    .filter_map(|&pod| Some((cluster.resident(pod), cluster.pods[pod].status.node()?)))
                    .collect(),
            };
            let mut closes = Closes::from_elem(0, gaps.len());
            for member in &members {
                closes
                    .iter_mut()
                    .zip(self.closes(cluster, gaps, node, member))
                    .for_each(|(sum, closed)| *sum = sum.saturating_add(closed));
            }
            offer(bundle, closes);
        }
        self.cover.offers = offers;
    }
}
