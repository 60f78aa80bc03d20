//! The pods anywhere whose eviction would give a preemptor quota.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::Rights;
use super::cost::Cost;
use super::cover::VictimKind;
use super::shortfall::Gaps;
use crate::arena::{IdSet, NodeId, PodId};
use crate::cluster::{Cluster, Resident, Seniority};
use crate::model::Key;
use crate::queue::limits::Overrun;

/// A pod that may be evicted.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub pod: Resident,
    pub node: NodeId,
}

impl Candidate {
    pub fn of(cluster: &Cluster, pod: PodId) -> Option<Self> {
        Some(Self { pod: cluster.resident(pod), node: cluster.pods[pod].status().node()? })
    }

    pub fn all_on(cluster: &Cluster, node: NodeId) -> impl Iterator<Item = Self> {
        cluster.nodes[node].residents.iter().map(move |&pod| Self { pod, node })
    }
}

/// Every pod that is not protected, by kind. It serves one preemptor after another.
pub struct VictimsByKind {
    /// Each with the most junior first. Some may have gone since.
    kinds: Vec<Vec<PodId>>,
    listed: IdSet<PodId>,
    /// How far it has read the log of changed nodes.
    position: u64,
}

fn juniority(cluster: &Cluster, pod: PodId) -> Reverse<(Seniority, &Key)> {
    Reverse((cluster.pods[pod].seniority(), &cluster.pods[pod].spec.key))
}

impl VictimsByKind {
    pub fn new(cluster: &Cluster) -> Self {
        let mut by_kind: HashMap<VictimKind, Vec<PodId>> = HashMap::default();
        let mut listed = IdSet::default();
        for pod in cluster.nodes.all().flat_map(|(_, node)| &node.residents).filter(|pod| pod.protection.is_none()) {
            by_kind.entry(VictimKind::of(cluster, pod)).or_default().push(pod.pod);
            listed.set(pod.pod, true);
        }
        let mut kinds: Vec<Vec<PodId>> = by_kind.into_values().collect();
        for twins in &mut kinds {
            twins.sort_by_cached_key(|&pod| juniority(cluster, pod));
        }
        Self { kinds, listed, position: cluster.nodes.position() }
    }

    /// Adds the pods that have come to nodes since. Returns false if starting afresh would cost less.
    pub fn catch_up(&mut self, cluster: &Cluster) -> bool {
        let Some(changed) = cluster.nodes.changed_since(self.position, usize::MAX) else { return false };
        self.position = cluster.nodes.position();
        for pod in changed.flat_map(|node| &cluster.nodes[node].residents) {
            if pod.protection.is_some() || self.listed.contains(pod.pod) {
                continue;
            }
            self.listed.set(pod.pod, true);
            let kind = VictimKind::of(cluster, pod);
            let is_its_kind = |twins: &&mut Vec<PodId>| VictimKind::of(cluster, &cluster.resident(twins[0])) == kind;
            let Some(twins) = self.kinds.iter_mut().rev().find(is_its_kind) else {
                self.kinds.push(vec![pod.pod]);
                continue;
            };
            twins
                .insert(twins.partition_point(|&twin| juniority(cluster, twin) < juniority(cluster, pod.pod)), pod.pod);
        }
        true
    }

    /// Least harmful first. Of each kind it lists the most junior, and no more than could be needed.
    pub fn candidates(&self, cluster: &Cluster, rights: &Rights, overruns: &[Overrun]) -> Vec<Candidate> {
        let gaps = Gaps::of_quota(cluster, overruns);
        let mut candidates = Vec::new();
        for twins in &self.kinds {
            let placed = twins.iter().filter(|&&pod| cluster.pods[pod].is_placed());
            let mut twins = placed.filter_map(|&pod| Candidate::of(cluster, pod)).peekable();
            let Some(&first) = twins.peek().filter(|it| rights.may_reach(cluster, it.pod.queue, it.pod.priority))
            else {
                continue;
            };
            let helpful = gaps
                .amounts()
                .into_iter()
                .zip(gaps.closed_by(&first.pod, first.node))
                .filter(|&(_, closed)| closed > 0);
            let Some(most_needed) = helpful.map(|(gap, closed)| ((gap - 1) / closed + 1) as usize).max() else {
                continue;
            };
            // A gang's pod may stand for the whole gang, so none of them is left out.
            let count = if first.pod.in_gang { usize::MAX } else { most_needed };
            candidates.extend(twins.filter(|twin| rights.protection(cluster, &twin.pod).is_none()).take(count));
        }
        candidates.sort_by_cached_key(|candidate| {
            let name = &cluster.pods[candidate.pod.pod].spec.key;
            (Cost::of(cluster, &candidate.pod, rights.loss_measure), Reverse(name))
        });
        candidates
    }
}

/// How many of the first of these would close the gaps.
pub fn count_enough(cluster: &Cluster, gaps: &[Overrun], candidates: &[Candidate]) -> usize {
    let gaps = Gaps::of_quota(cluster, gaps);
    let mut open = gaps.amounts();
    for (count, candidate) in (1..).zip(candidates) {
        for (gap, closed) in open.iter_mut().zip(gaps.closed_by(&candidate.pod, candidate.node)) {
            *gap = gap.saturating_sub(closed);
        }
        if open.iter().all(|&gap| gap <= 0) {
            return count;
        }
    }
    candidates.len()
}
