//! The node and the victims that let one pod start at the least cost.

use foldhash::HashMap;
use smallvec::SmallVec;

use super::bound::room;
use super::bundle::{Bundle, Victims, gangs_around, may_go_alone};
use super::contest::Contest;
use super::cost::{Cost, Importance};
use super::cover::{Cover, Offer, Problem, Verdict};
use super::quota_candidates::{Candidate, VictimsByKind, count_enough};
use super::ranking::Ranking;
use super::shortfall::{Gaps, PerGap, quota_gaps};
use super::{Rights, VictimFinder};
use crate::arena::{Id, NodeId, PodId};
use crate::cluster::{Cluster, Collective, NodeIndex, Txn};
use crate::place::{Attempt, Placer};
use crate::plugins::{PodContext, PreparedPod, Relief, Reservations};
use crate::queue::limits::{self, Overruns, Request};

/// The search on one node is exact if it ends within this many steps, as it does for a few dozen unlike pods.
const STEPS_PER_NODE: usize = 20_000;
/// Once one pod's search has taken this many steps, each further node gets only [`STEPS_WHEN_LATE`].
const STEPS_PER_POD: usize = 200_000;
const STEPS_WHEN_LATE: usize = 64;
/// Once it has looked at this many pods on other nodes than the one in hand, it settles for the best way so far.
const MAX_DISTANT_CANDIDATES: usize = 200_000;
/// When a pod lacks both room and quota, each node is offered this many victims from elsewhere beyond the fewest that could do.
const SPARE_QUOTA_CANDIDATES: usize = 24;

struct Choice {
    cost: Cost,
    node: NodeIndex,
    bundles: Vec<Bundle>,
}

struct VictimSelection<'a> {
    rights: &'a Rights,
    pod: PodId,
    prepared: PreparedPod,
    quota_gaps: Overruns,
    /// The pods anywhere that would give back some of the quota.
    quota_candidates: Vec<Candidate>,
    distant_candidates_seen: usize,
    /// Each gang that has been met, if it may go whole.
    gangs: HashMap<Collective, Option<Bundle>>,
    cover: Cover,
    best: Option<Choice>,
}

impl VictimFinder {
    pub(super) fn select_victims(
        &mut self,
        placer: &mut Placer,
        txn: &mut Txn,
        pod: PodId,
        rights: &Rights,
        attempt: &Attempt,
    ) -> Option<(NodeId, Vec<Victims>)> {
        let quota_gaps = quota_gaps(txn, pod);
        let is_beyond_help = txn.pods[pod].is_impossible()
            || limits::over_own_limits(txn, Request::of_pod(txn, pod)?).is_some()
            || (rights.local_only && !quota_gaps.is_empty());
        if is_beyond_help {
            return None;
        }
        // If only quota is short, then whatever would work for another node works for the best one too.
        let with_room = if quota_gaps.is_empty() { None } else { placer.best_placement(txn, pod, attempt) };
        let prepared = PreparedPod::new(PodContext { cluster: txn, id: pod, reservations: Reservations::Obey });
        let mut quota_candidates = Vec::new();
        if !quota_gaps.is_empty() {
            self.by_kind.take_if(|by_kind| !by_kind.catch_up(txn));
            let by_kind = self.by_kind.get_or_insert_with(|| VictimsByKind::new(txn));
            quota_candidates = by_kind.candidates(txn, rights, &quota_gaps);
        }
        let nodes = if let Some(placement) = with_room {
            let mut nodes = txn.nodes.table().no_nodes();
            nodes.insert(txn.nodes.table().index(placement.node).get());
            nodes
        } else {
            quota_candidates.truncate(count_enough(txn, &quota_gaps, &quota_candidates) + SPARE_QUOTA_CANDIDATES);
            attempt.scope.narrow(&placer.index.candidate_set(txn, &prepared.node_query))
        };

        let asked = room(|resource| prepared.need.get(resource));
        let mut ranking = Ranking::new(txn, &mut self.tree, rights, asked, nodes);
        let mut selection = VictimSelection {
            rights,
            pod,
            prepared,
            quota_gaps,
            quota_candidates,
            distant_candidates_seen: 0,
            gangs: HashMap::default(),
            cover: Cover::default(),
            best: None,
        };
        while let Some(node) = ranking.next(txn, selection.best.as_ref().map(|best| (best.cost, best.node))) {
            if selection.best.is_some() && selection.distant_candidates_seen > MAX_DISTANT_CANDIDATES {
                break;
            }
            let to_beat = selection.best.as_ref().map(|best| best.to_beat_on(node));
            if ranking.tree.summary(node).could_beat(txn, rights, asked, to_beat) {
                selection.try_node(txn, node, to_beat);
            }
        }
        self.nodes_visited += ranking.work;
        self.trials += selection.cover.trials;
        let Choice { node, bundles, .. } = selection.best?;
        Some((txn.nodes.table().id(node), bundles.into_iter().map(|bundle| bundle.victims).collect()))
    }
}

impl Choice {
    /// A tie goes to the first name.
    fn to_beat_on(&self, node: NodeIndex) -> Cost {
        if node < self.node { self.cost.just_above() } else { self.cost }
    }
}

impl VictimSelection<'_> {
    fn try_node(&mut self, txn: &mut Txn, index: NodeIndex, to_beat: Option<Cost>) {
        let node = txn.nodes.table().id(index);
        let Some(contest) = self.make_offers(txn, node, to_beat) else { return };
        let steps = if self.cover.steps < STEPS_PER_POD { STEPS_PER_NODE } else { STEPS_WHEN_LATE };
        let verify = |txn: &mut Txn, set: &[&Bundle]| verify(txn, &mut self.prepared, self.pod, node, set);
        if let Some((cost, bundles)) =
            self.cover.solve(txn, Problem { rights: self.rights, contest: &contest, to_beat, steps }, verify)
        {
            self.best = Some(Choice { cost, node: index, bundles });
        }
    }

    /// Gives the cover the node's gaps, and what could close them. Returns what is contested there, or `None` if there is nothing to solve.
    fn make_offers(&mut self, cluster: &Cluster, node: NodeId, to_beat: Option<Cost>) -> Option<Contest> {
        let gaps = Gaps::of_quota(cluster, &self.quota_gaps).and_of_node(&self.prepared, node);
        let gaps = gaps.filter(|gaps| !gaps.is_empty())?;
        let reaches_beyond_node = !self.quota_gaps.is_empty() || gaps.other_nodes().next().is_some();
        let candidates = self.candidates(cluster, node, &gaps, to_beat);
        self.distant_candidates_seen +=
            gaps.other_nodes().map(|other| cluster.nodes[other].residents.len()).sum::<usize>();

        self.cover.reset(gaps.amounts(), gaps.add_up());
        let mut offer = |bundle: Bundle, closes: PerGap| {
            if closes.iter().any(|&closed| closed > 0) && to_beat.is_none_or(|to_beat| bundle.cost < to_beat) {
                self.cover.offers.push(Offer { bundle, closes, node: None });
            }
        };
        let mut gangs: SmallVec<[Collective; 8]> = SmallVec::new();
        for Candidate { pod, node } in &candidates {
            gangs.extend(gangs_around(cluster, pod));
            if may_go_alone(cluster, pod) {
                offer(Bundle::one(cluster, pod, self.rights.loss_measure), gaps.closed_by(pod, *node));
            }
        }
        gangs.sort_unstable_by_key(|gang| (gang.group.index(), gang.sub_group.map(Id::index)));
        gangs.dedup();
        for gang in gangs {
            let Some(bundle) = self.gangs.entry(gang).or_insert_with(|| self.rights.whole_gang(cluster, gang)) else {
                continue;
            };
            if to_beat.is_some_and(|to_beat| bundle.cost >= to_beat) {
                continue;
            }
            let members: Vec<Candidate> = if reaches_beyond_node {
                bundle.victims.pods.iter().filter_map(|&pod| Candidate::of(cluster, pod)).collect()
            } else {
                candidates.iter().filter(|candidate| cluster.is_in(candidate.pod.pod, gang)).copied().collect()
            };
            offer(bundle.clone(), closed_together(&gaps, &members));
        }
        (!self.cover.offers.is_empty()).then(|| self.rights.contest(|resource| gaps.is_short_of(resource)))
    }

    /// The pods whose eviction could help at this node, but for those that alone are worse than the best so far.
    fn candidates(&self, cluster: &Cluster, node: NodeId, gaps: &Gaps, to_beat: Option<Cost>) -> Vec<Candidate> {
        let may_take = |candidate: &Candidate| {
            let pod = &candidate.pod;
            self.rights.protection(cluster, pod).is_none() && Importance::of(cluster, pod).could_beat(to_beat)
        };
        let mut candidates: Vec<Candidate> = Candidate::all_on(cluster, node).filter(may_take).collect();
        if self.rights.local_only {
            return candidates;
        }
        let local_count = candidates.len();
        let nearby = gaps.other_nodes().flat_map(|other| Candidate::all_on(cluster, other));
        candidates.extend(nearby.chain(self.quota_candidates.iter().copied()).filter(may_take));
        if candidates.len() > local_count {
            candidates.sort_by_key(|candidate| candidate.pod.pod.index());
            candidates.dedup_by_key(|candidate| candidate.pod.pod);
        }
        candidates
    }
}

/// Amounts add up exactly. Where there are filters or idle guarantees too, this takes the victims away and asks.
fn verify(txn: &mut Txn, prepared: &mut PreparedPod, pod: PodId, node: NodeId, set: &[&Bundle]) -> Verdict {
    if !prepared.has_filters() && !txn.queues.keeps_idle_guarantees {
        return Verdict::Works;
    }
    let mut trial = txn.nested();
    for bundle in set {
        bundle.victims.take(&mut trial);
    }
    prepared.counters.catch_up(&trial);
    let index = trial.nodes.table().index(node);
    let verdict = if prepared.fits(&trial, node) && quota_gaps(&trial, pod).is_empty() {
        Verdict::Works
    } else if prepared.reliefs(&trial, index).any(|relief| matches!(relief, Relief::Nothing)) {
        Verdict::Fails
    } else {
        Verdict::NeedsMore
    };
    drop(trial);
    prepared.counters.catch_up(txn);
    verdict
}

fn closed_together(gaps: &Gaps, victims: &[Candidate]) -> PerGap {
    let mut sums = PerGap::from_elem(0, gaps.amounts().len());
    for victim in victims {
        for (sum, closed) in sums.iter_mut().zip(gaps.closed_by(&victim.pod, victim.node)) {
            *sum = sum.saturating_add(closed);
        }
    }
    sums
}
