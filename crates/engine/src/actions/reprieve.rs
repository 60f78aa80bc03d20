//! Second thoughts on the evictions of a draft, before anyone has been told of them.
//!
//! Each unit's own victims are all needed when they are chosen. But a later victim can free enough for two, and a
//! preemptor can itself lose its room.

use std::cmp::Reverse;

use foldhash::HashSet;

use super::{Planner, terminating};
use crate::arena::{Id, PodId, SelectorId};
use crate::cluster::{Cluster, Collective, Placement, PodStatus, Txn};
use crate::place::{self, Attempt};
use crate::preempt;
use crate::queue::limits::{self, Request};

/// No more pods than this are moved to other nodes to spare one pod or gang.
const MAX_MOVES: usize = 64;

/// A pod's place among those that a draft has started. The nominated come first, and then all in the order decided.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Position {
    Nominated(u32),
    Bound(u32),
}

/// The pods that a draft has bound or nominated.
#[derive(Default)]
pub struct Started {
    /// By pod index.
    positions: Vec<Option<Position>>,
    /// By the numbers in their positions. Some may have been taken back since, as may some of the next.
    pods: Vec<PodId>,
    /// Those with constraints that look beyond their own node.
    far_reaching: Vec<PodId>,
}

impl Started {
    #[inline]
    pub fn add(&mut self, cluster: &Cluster, pod: PodId) {
        let is_nominated = matches!(cluster.pods[pod].status(), PodStatus::Nominated(_));
        if self.positions.len() <= pod.index() {
            self.positions.resize(pod.index() + 1, None);
        }
        let (position, number) = (&mut self.positions[pod.index()], self.pods.len() as u32);
        if position.is_some() {
            return;
        }
        *position = Some(if is_nominated { Position::Nominated(number) } else { Position::Bound(number) });
        self.pods.push(pod);
        let constraints = cluster.constraint_set(pod);
        if constraints.relies_on_others()
            || !constraints.terms.is_empty()
            || !constraints.pvcs.is_empty()
            || cluster.has_far_reaching_claims(pod)
        {
            self.far_reaching.push(pod);
        }
    }

    pub fn remove(&mut self, pod: PodId) {
        if let Some(position) = self.positions.get_mut(pod.index()) {
            *position = None;
        }
    }

    /// It keeps its table, so that the next draft's cost does not follow the size of the cluster.
    pub fn clear(&mut self) {
        for pod in self.pods.drain(..) {
            self.positions[pod.index()] = None;
        }
        self.far_reaching.clear();
    }

    fn position(&self, pod: PodId) -> Option<Position> {
        *self.positions.get(pod.index())?
    }

    /// Whether a pod has been started, and that can be taken back.
    ///
    /// In a plan, placeholders that count as bound are final, since their application has gone on from there.
    pub fn contains(&self, cluster: &Cluster, id: PodId) -> bool {
        let is_final = || {
            let pod = &cluster.pods[id];
            pod.is_placed()
                && !pod.is_assumed()
                && cluster.group_of(id).is_some_and(|(_, group)| group.is_placeholders())
        };
        self.position(id).is_some() && !is_final()
    }

    /// Those of these pods that it has started, and that still have their room.
    fn on_nodes<'a>(
        &'a self,
        cluster: &'a Cluster,
        pods: impl Iterator<Item = &'a PodId>,
    ) -> impl Iterator<Item = PodId> {
        pods.copied().filter(|&pod| self.contains(cluster, pod) && cluster.pods[pod].is_placed_or_nominated())
    }

    /// Those that a victim could be in the way of, now that it is back on its node.
    fn near(&self, cluster: &Cluster, victim: PodId, placement: &Placement, found: &mut Vec<PodId>) {
        found.extend(
            self.on_nodes(cluster, cluster.nodes[placement.node].residents.iter().map(|resident| &resident.pod)),
        );
        let shares_a_pvc = |pod: PodId| {
            cluster.constraint_set(pod).pvcs.iter().any(|pvc| cluster.constraint_set(victim).pvcs.contains(pvc))
        };
        if !cluster.selectors_of(victim).is_empty() || !cluster.constraint_set(victim).pvcs.is_empty() {
            let related = self.far_reaching.iter().filter(|&&pod| counts(cluster, pod, victim) || shares_a_pvc(pod));
            found.extend(self.on_nodes(cluster, related));
        }
        if cluster.has_far_reaching_claims(victim) {
            found.extend(
                self.on_nodes(cluster, self.far_reaching.iter().filter(|&&pod| cluster.has_device_conflict(pod))),
            );
        }
        // Pods of its own group may have started in another domain.
        if let Some((_, group)) = cluster.group_of(victim).filter(|(_, group)| group.has_hard_limit()) {
            found.extend(self.on_nodes(cluster, group.pods.iter()));
        }
        if !cluster.constraint_set(victim).terms.is_empty() {
            found.extend(self.on_nodes(cluster, self.pods.iter().filter(|&&pod| counts(cluster, victim, pod))));
        }
    }

    /// The latest `count` of those that share a limit which the victim no longer fits.
    fn sharing_a_limit(&self, cluster: &Cluster, victim: PodId, count: usize) -> Vec<PodId> {
        let request = Request::of_pod(cluster, victim);
        let overruns = request.map(|request| limits::overruns(cluster, request)).unwrap_or_default();
        let has_other_limits = request.is_some_and(|request| limits::over_own_limits(cluster, request).is_some())
            || cluster.queue_of(victim).is_some_and(|queue| !cluster.queues[queue].node_group_limits.is_empty());
        if overruns.is_empty() && !has_other_limits {
            return Vec::new();
        }
        let shares_a_limit = |&pod: &PodId| {
            let is_under = |queue| cluster.queues.is_under(cluster.queue_of(pod), queue);
            has_other_limits
                || overruns.iter().any(|overrun| is_under(overrun.queue) && cluster.need(pod).get(overrun.resource) > 0)
        };
        self.on_nodes(cluster, self.pods.iter().rev()).filter(shares_a_limit).take(count).collect()
    }
}

/// Whether a spread, affinity or anti-affinity of one pod counts another.
fn counts(cluster: &Cluster, pod: PodId, other: PodId) -> bool {
    let constraints = cluster.constraint_set(pod);
    let of_terms = constraints.terms.iter().map(|&term| cluster.selector_index.terms[term].selector);
    let mut selectors =
        constraints.spread.iter().map(|&(_, selector)| selector).chain(constraints.affinity).chain(of_terms);
    selectors.any(|selector| cluster.selectors_of(other).contains(&selector))
}

/// Puts victims back, and lifts the started pods that then no longer fit, the latest first. Returns those.
///
/// It gives up with `None` if there are more than `most`. The terminating pods must have been lifted.
fn put_back(txn: &mut Txn, victims: &[(PodId, Placement)], started: &Started, most: usize) -> Option<Vec<PodId>> {
    let mut suspects = Vec::new();
    for (victim, placement) in victims {
        suspects.extend(started.sharing_a_limit(txn, *victim, most.saturating_add(1)));
        txn.place(*victim, placement.clone());
        started.near(txn, *victim, placement, &mut suspects);
    }
    suspects.sort_unstable_by_key(|&pod| Reverse(started.position(pod)));
    suspects.dedup();

    let mut misfits = Vec::new();
    for pod in suspects {
        let Some(node) = txn.pods[pod].status().node() else { continue };
        let has_lost_its_devices = txn.has_device_conflict(pod);
        let mut trial = txn.nested();
        trial.lift(pod);
        if has_lost_its_devices
            || !limits::may_keep_pod(&trial, pod)
            || place::placement_on(&trial, pod, node).is_none()
        {
            trial.commit();
            misfits.push(pod);
        }
        if misfits.len() > most {
            return None;
        }
    }
    Some(misfits)
}

/// The started pods that would have to go for these victims to stay.
pub fn displaced_by(txn: &mut Txn, victims: &[(PodId, Placement)], started: &Started) -> Vec<PodId> {
    let mut trial = txn.nested();
    terminating::lift(&mut trial);
    put_back(&mut trial, victims, started, usize::MAX).unwrap_or_default()
}

#[derive(Default)]
pub struct Reprieve {
    pub spared: Vec<(PodId, Placement)>,
    /// The started pods that go to other nodes so that those can stay.
    pub moved: Vec<(PodId, Placement)>,
}

/// The victims that every started pod can do without, the most protected first.
pub fn needless(planner: &mut Planner, txn: &mut Txn, victims: Vec<PodId>, started: &Started) -> Reprieve {
    let bundles = bundles(txn, victims);
    let mut trial = txn.nested();
    terminating::lift(&mut trial);
    let mut reprieve = Reprieve::default();
    for bundle in bundles {
        let Some(moved) = trial.attempt(|txn| spare(planner, txn, &bundle, started)) else { continue };
        reprieve.spared.extend(bundle);
        reprieve.moved.extend(moved);
    }
    reprieve
}

/// A gang that goes whole is put back as one.
fn bundles(cluster: &Cluster, victims: Vec<PodId>) -> Vec<Vec<(PodId, Placement)>> {
    let placements = victims.into_iter().filter_map(|pod| Some((pod, cluster.pods[pod].former_placement()?)));
    let mut bundles = place::by_gang(placements, |pod| match cluster.group_of(pod) {
        Some((id, group)) if group.is_evicted_whole() => Some(Collective::whole(id)),
        _ => cluster.unready_around(pod),
    });
    bundles.sort_by_cached_key(|bundle| Reverse(preempt::cost_of(cluster, bundle.iter().map(|&(pod, _)| pod))));
    bundles
}

/// Returns the pods that it moved.
fn spare(
    planner: &mut Planner,
    txn: &mut Txn,
    victims: &[(PodId, Placement)],
    started: &Started,
) -> Option<Vec<(PodId, Placement)>> {
    let mut trial = txn.nested();
    let misfits = put_back(&mut trial, victims, started, MAX_MOVES)?;
    if misfits.is_empty() {
        trial.commit();
        return Some(Vec::new());
    }
    drop(trial);

    let statuses: Vec<PodStatus> = misfits.iter().map(|&pod| txn.pods[pod].status()).collect();
    // A bound pod was placed beside the terminating pods, and could not be now that they are lifted.
    if !txn.options.skip_delays && statuses.iter().any(|status| matches!(status, PodStatus::Placed(_))) {
        return None;
    }
    for &pod in &misfits {
        txn.unplace(pod);
    }
    for (victim, placement) in victims {
        txn.place(*victim, placement.clone());
    }
    for (&pod, status) in misfits.iter().zip(statuses).rev() {
        let placement =
            planner.placer.best_placement(txn, pod, &Attempt::default()).filter(|_| limits::may_keep_pod(txn, pod))?;
        match status {
            PodStatus::Nominated(_) => txn.nominate(pod, placement),
            _ => txn.place(pod, placement),
        }
    }
    let moved_selectors: HashSet<SelectorId> = misfits.iter().flat_map(|&pod| txn.selectors_of(pod)).copied().collect();
    for &pod in started.far_reaching.iter().filter(|_| !moved_selectors.is_empty()) {
        let lost_a_partner =
            txn.constraint_set(pod).affinity.is_some_and(|selector| moved_selectors.contains(&selector));
        if lost_a_partner && started.contains(txn, pod) && !place::has_a_partner(txn, pod) {
            return None;
        }
    }
    Some(place::placements_of(txn, &misfits))
}
