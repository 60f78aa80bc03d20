//! The plans that have been committed to the ledger, but not yet told to anyone. Until they are, a bind can be taken back.

use foldhash::HashSet;

use crate::arena::PodId;
use crate::cluster::{Cluster, PodStatus};
use crate::preempt::Victim;
use crate::report::{Binding, Nomination, Outcome, Plan};

/// The part of a plan that makes room, or gives it up.
#[derive(Default)]
pub struct RoomChange {
    pub nominated: Vec<PodId>,
    pub withdrawn: Vec<PodId>,
    pub victims: Vec<Victim>,
}

#[derive(Default)]
pub struct Draft {
    /// Tells its binds from those of earlier drafts.
    pub number: u64,
    /// In the order decided, each with the number of its plan.
    binds: Vec<(PodId, usize)>,
    /// The bound pods that have a required affinity.
    pub followers: Vec<PodId>,
    pub room_changes: Vec<RoomChange>,
    plans: usize,
}

impl Draft {
    pub fn count_binds(&self) -> usize {
        self.binds.len()
    }

    /// Adds the binds of one plan.
    pub fn add_binds(&mut self, cluster: &Cluster, pods: impl Iterator<Item = PodId>) {
        self.plans += 1;
        for pod in pods {
            self.binds.push((pod, self.plans));
            if cluster.constraint_set(pod).affinity.is_some() {
                self.followers.push(pod);
            }
        }
    }

    pub fn take_back_binds(&mut self, pods: &HashSet<PodId>) {
        self.binds.retain(|(pod, _)| !pods.contains(pod));
        self.followers.retain(|pod| !pods.contains(pod));
    }

    /// Starts a new draft, and returns this one.
    fn take(&mut self) -> Self {
        std::mem::replace(self, Self { number: self.number + 1, ..Self::default() })
    }

    /// Its plans as a cluster must carry them out.
    pub fn publish(&mut self, cluster: &Cluster) -> Vec<Plan> {
        let Self { binds, room_changes, .. } = self.take();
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

    /// The same for a plan that is only printed. Returns whether it binds or evicts.
    pub fn publish_outcome(&mut self, cluster: &Cluster, outcome: &mut Outcome) -> bool {
        let Self { binds, room_changes, .. } = self.take();
        let count_before = outcome.placements.len() + outcome.evictions.len();
        outcome.placements.reserve(binds.len());
        for (pod, _) in binds {
            let pod = &cluster.pods[pod];
            if let Some(node) = pod.status().node() {
                outcome.placements.push((pod.spec.key.clone(), cluster.node_name(node).clone()));
            }
        }
        let victims = room_changes.into_iter().flat_map(|change| change.victims);
        outcome.evictions.extend(victims.map(|victim| victim.into_eviction(cluster)));
        outcome.placements.len() + outcome.evictions.len() > count_before
    }
}

fn binding(cluster: &Cluster, pod: PodId) -> Option<Binding> {
    let pod = &cluster.pods[pod];
    let placement = pod.placement()?;
    let steps = placement.assigned.iter().flat_map(|assigned| &assigned.volumes);
    Some(Binding {
        pod: pod.spec.key.clone(),
        uid: pod.spec.uid.clone(),
        node: cluster.node_name(placement.node).clone(),
        volumes: steps.filter(|step| cluster.storage.is_pending(&step.claim)).cloned().collect(),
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
