//! The plans that have been committed to the ledger, but not yet told to anyone. Until they are, they can be taken back.

use foldhash::HashSet;

use super::devices::{card_step, claim_steps};
use super::stalemate::Stalemates;
use crate::actions::reprieve::Started;
use crate::arena::{IdSet, PodId};
use crate::cluster::{Cluster, PodStatus};
use crate::preempt::Victim;
use crate::report::{Binding, EvictionReason, Nomination, Outcome, Plan};

/// The part of a plan that makes room, or gives it up.
#[derive(Default)]
pub struct RoomChange {
    pub nominated: Vec<PodId>,
    pub withdrawn: Vec<PodId>,
    pub victims: Vec<Victim>,
}

#[derive(Default)]
pub struct Draft {
    pub started: Started,
    /// In the order decided, each with the number of its plan.
    binds: Vec<(PodId, usize)>,
    /// The bound and nominated pods that have a required affinity.
    pub followers: Vec<PodId>,
    room_changes: Vec<RoomChange>,
    /// The nominated pods that have victims.
    preemptors: IdSet<PodId>,
    pub stalemates: Stalemates,
    plans: usize,
    /// Rises whenever room is made or given up.
    pub room_version: u64,
    /// The version at which the victims were last reviewed.
    reviewed_version: u64,
}

/// How many of a draft's decisions stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct DraftSize {
    binds: usize,
    nominations: usize,
    victims: usize,
}

/// Equal at two moments if between them a draft has neither bound a pod nor made or given up room.
#[derive(PartialEq, Eq)]
pub struct Progress {
    binds: usize,
    room_version: u64,
}

impl RoomChange {
    /// Its victims go for its nominated pods, and may be spared.
    fn is_preemption(&self) -> bool {
        !self.nominated.is_empty() && self.victims.iter().any(|victim| victim.reason != EvictionReason::TakenOver)
    }
}

impl Draft {
    pub fn count_binds(&self) -> usize {
        self.binds.len()
    }

    pub fn progress(&self) -> Progress {
        Progress { binds: self.binds.len(), room_version: self.room_version }
    }

    /// Whether it has bound or nominated a pod, and can take that back.
    pub fn has_started(&self, cluster: &Cluster, pod: PodId) -> bool {
        self.started.contains(cluster, pod)
    }

    pub fn has_evicted_for(&self, pod: PodId) -> bool {
        self.preemptors.contains(pod)
    }

    pub fn size(&self) -> DraftSize {
        let nominations = self.room_changes.iter().map(|change| change.nominated.len()).sum();
        DraftSize { binds: self.binds.len(), nominations, victims: self.victims().count() }
    }

    /// Adds the binds of one plan.
    pub fn add_binds(&mut self, cluster: &Cluster, pods: impl Iterator<Item = PodId>) {
        self.plans += 1;
        for pod in pods {
            self.binds.push((pod, self.plans));
            self.note_start(cluster, pod);
        }
    }

    pub fn add_room_change(&mut self, cluster: &Cluster, change: RoomChange) {
        for &pod in &change.nominated {
            self.note_start(cluster, pod);
            self.preemptors.set(pod, change.is_preemption());
        }
        self.room_changes.push(change);
        self.room_version += 1;
    }

    fn note_start(&mut self, cluster: &Cluster, pod: PodId) {
        if cluster.constraint_set(pod).affinity.is_some() && !self.has_started(cluster, pod) {
            self.followers.push(pod);
        }
        self.started.add(cluster, pod);
    }

    pub fn take_back(&mut self, pods: &HashSet<PodId>) {
        self.binds.retain(|(pod, _)| !pods.contains(pod));
        self.followers.retain(|pod| !pods.contains(pod));
        for change in &mut self.room_changes {
            // A nomination that was stored before must still be cleared.
            change.withdrawn.extend(change.nominated.extract_if(.., |pod| pods.contains(pod)));
        }
        for &pod in pods {
            self.started.remove(pod);
            self.preemptors.set(pod, false);
        }
        self.room_version += 1;
    }

    pub fn victims_of(&self, preemptors: &[PodId]) -> Vec<PodId> {
        let preemptors: HashSet<PodId> = preemptors.iter().copied().filter(|&pod| self.has_evicted_for(pod)).collect();
        if preemptors.is_empty() {
            return Vec::new();
        }
        let changes =
            self.room_changes.iter().filter(|change| change.nominated.iter().any(|pod| preemptors.contains(pod)));
        changes.flat_map(|change| &change.victims).map(|victim| victim.pod).collect()
    }

    /// The victims of all preemptions, if anything has happened that could make one needless.
    pub fn victims_to_review(&mut self) -> Option<Vec<PodId>> {
        let is_outdated = self.reviewed_version != self.room_version && self.room_version > 1;
        self.reviewed_version = self.room_version;
        if !is_outdated {
            return None;
        }
        let preemptions = self.room_changes.iter().filter(|change| change.is_preemption());
        let victims: Vec<PodId> = preemptions.flat_map(|change| &change.victims).map(|victim| victim.pod).collect();
        (!victims.is_empty()).then_some(victims)
    }

    pub fn spare(&mut self, victims: &HashSet<PodId>) {
        for change in &mut self.room_changes {
            change.victims.retain(|victim| !victims.contains(&victim.pod));
        }
        self.room_version += 1;
    }

    /// The pods that it evicts, but for placeholders that are taken over.
    pub fn victims(&self) -> impl Iterator<Item = PodId> {
        let all = self.room_changes.iter().flat_map(|change| &change.victims);
        all.filter(|victim| victim.reason != EvictionReason::TakenOver).map(|victim| victim.pod)
    }

    /// Returns what it held, but for the started pods.
    fn start_afresh(&mut self) -> Self {
        let mut started = std::mem::take(&mut self.started);
        started.clear();
        std::mem::replace(self, Self { started, ..Self::default() })
    }

    /// Its plans as a cluster must carry them out.
    pub fn publish(&mut self, cluster: &Cluster) -> Vec<Plan> {
        let Self { binds, room_changes, .. } = self.start_afresh();
        let mut plans = Vec::new();
        for together in binds.chunk_by(|(_, a), (_, b)| a == b) {
            let bindings = together.iter().filter_map(|&(pod, _)| binding(cluster, pod));
            plans.push(Plan { binds: bindings.collect(), ..Plan::default() });
        }
        for RoomChange { nominated, withdrawn, victims } in room_changes {
            // A pod may have been nominated and withdrawn in one cycle. Only where it ends up is written.
            let cleared = withdrawn.into_iter().map(|pod| nomination(cluster, pod)).filter(|each| each.node.is_none());
            let set = nominated.into_iter().map(|pod| nomination(cluster, pod)).filter(|each| each.node.is_some());
            let nominations: Vec<Nomination> = cleared.chain(set).collect();
            let evictions: Vec<_> = victims.into_iter().map(|victim| victim.into_eviction(cluster)).collect();
            if !nominations.is_empty() || !evictions.is_empty() {
                plans.push(Plan { binds: Vec::new(), nominations, evictions });
            }
        }
        plans
    }

    /// The same for a plan that is only printed.
    pub fn publish_outcome(&mut self, cluster: &Cluster) -> Outcome {
        let Self { binds, room_changes, .. } = self.start_afresh();
        let mut outcome = Outcome { placements: Vec::with_capacity(binds.len()), ..Outcome::default() };
        for (pod, _) in binds {
            let pod = &cluster.pods[pod];
            if let Some(node) = pod.status().last_node() {
                outcome.placements.push((pod.spec.key.clone(), cluster.node_name(node).clone()));
            }
        }
        let victims = room_changes.into_iter().flat_map(|change| change.victims);
        outcome.evictions.extend(victims.map(|victim| victim.into_eviction(cluster)));
        outcome
    }
}

fn binding(cluster: &Cluster, id: PodId) -> Option<Binding> {
    let pod = &cluster.pods[id];
    let placement = pod.placement()?;
    let steps = placement.assigned.iter().flat_map(|assigned| &assigned.volumes).map(|choice| &choice.step);
    Some(Binding {
        pod: pod.spec.key.clone(),
        uid: pod.spec.uid.clone(),
        node: cluster.node_name(placement.node).clone(),
        volumes: steps.filter(|step| cluster.storage.is_pending(&step.claim)).cloned().collect(),
        claims: claim_steps(cluster, id),
        cards: card_step(cluster, id),
    })
}

fn nomination(cluster: &Cluster, pod: PodId) -> Nomination {
    let pod = &cluster.pods[pod];
    let node = match pod.status() {
        PodStatus::Nominated(node) => Some(cluster.node_name(node).clone()),
        _ => None,
    };
    Nomination { pod: pod.spec.key.clone(), uid: pod.spec.uid.clone(), node }
}
