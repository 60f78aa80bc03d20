//! One turn: a pod, or a gang's minimum, is placed whole or leaves no trace.

use std::cmp::Reverse;

use foldhash::HashSet;
use smallvec::SmallVec;

use crate::Engine;
use crate::amounts::Amounts;
use crate::arena::{GroupId, NodeId, PodId, QueueId, SelectorId, ShapeId};
use crate::cluster::{Cluster, PodStatus};
use crate::filter::{HoldPass, Passes};
use crate::report::{Binding, Decision};

pub type Seated = SmallVec<[PodId; 1]>;

/// What one turn tries to place.
pub struct Unit<'a> {
    pub group: GroupId,
    pub queue: QueueId,
    /// One pod, or all that a gang may reach its minimum with, in order.
    pub pods: &'a [PodId],
    pub is_gang: bool,
    /// The pods that it takes if each finds a node, and what they need together.
    pub first_choice: Seated,
    pub need: Amounts,
}

impl<'a> Unit<'a> {
    pub fn new(cluster: &Cluster, id: GroupId, pods: &'a [PodId]) -> Self {
        let group = &cluster.groups[id];
        let is_gang = group.is_forming();
        let mut first_choice = Seated::new();
        if is_gang {
            let mut lacking: Vec<i32> = group.roles.iter().map(|role| role.min - role.counts.secured()).collect();
            let mut fills_a_role = |pod: PodId| {
                let lacks = group
                    .roles
                    .iter()
                    .position(|role| role.name == cluster.pods[pod].role())
                    .map(|at| &mut lacking[at]);
                lacks.is_some_and(|lacks| std::mem::replace(lacks, *lacks - 1) > 0)
            };
            let (for_roles, others): (Vec<PodId>, Vec<PodId>) = pods.iter().partition(|&&pod| fills_a_role(pod));
            let more = (group.min_pods - group.counts.secured()).max(0) as usize;
            first_choice
                .extend(for_roles.iter().chain(others.iter().take(more.saturating_sub(for_roles.len()))).copied());
        } else {
            first_choice.extend(pods.first().copied());
        }
        Self {
            group: id,
            queue: group.queue.unwrap_or(cluster.queues.root),
            pods,
            is_gang,
            need: cluster.total_need(&first_choice),
            first_choice,
        }
    }

    pub fn relies_on_others(&self, cluster: &Cluster) -> bool {
        self.pods.iter().any(|&pod| cluster.shapes.constraint_set(cluster.pods[pod].shape).relies_on_others())
    }

    /// A gang is as strong as its weakest pod.
    pub fn priority(&self, cluster: &Cluster) -> i32 {
        self.first_choice.iter().map(|&pod| cluster.priority(pod)).min().unwrap_or(i32::MIN)
    }
}

impl Engine {
    pub(super) fn start(&mut self, unit: &Unit) -> bool {
        if self.take_over(unit) {
            return true;
        }
        if self.may_fit_now(unit) {
            let mark = self.cluster.mark();
            if let Some(pods) = self.place(unit) {
                let is_harmless = self.nominee_skewed_by(unit, &pods).is_none();
                if is_harmless {
                    self.bind(&pods)
                } else {
                    self.cluster.roll_back(mark)
                }
                return is_harmless;
            }
        }
        if self.preempt_for(unit) {
            return true;
        }
        self.hold_for(unit);
        false
    }

    /// Gives each pod its best node, as a trial. On failure nothing has changed.
    pub(crate) fn place(&mut self, unit: &Unit) -> Option<Seated> {
        self.fill(unit, &mut |engine, pod| engine.seat(pod, PodStatus::Placed))
    }

    /// Puts one pod on its best node, if its limits allow.
    pub(crate) fn seat(&mut self, pod: PodId, status: fn(NodeId) -> PodStatus) -> bool {
        let node = if self.may_grow(pod) { self.best_node(pod) } else { None };
        node.inspect(|&node| self.cluster.set_status(pod, status(node))).is_some()
    }

    pub(crate) fn may_grow(&self, pod: PodId) -> bool {
        self.cluster.pods[pod].group.is_none_or(|group| self.cluster.may_grow(group, self.cluster.need(pod)))
    }

    pub(crate) fn best_node(&mut self, pod: PodId) -> Option<NodeId> {
        if self.cluster.pods[pod].impossible {
            return None;
        }
        let passes = self.passes(pod);
        self.search.best(&self.cluster, pod, passes)
    }

    /// Whether a pod can have the node that was found for it, by every filter and limit. A hold does not count.
    pub(crate) fn fits_at(&mut self, pod: PodId, node: NodeId) -> bool {
        let passes = Passes { holds: HoldPass::All, ..self.passes(pod) };
        self.cluster.pods[pod].group.is_none_or(|group| self.cluster.may_keep(group, self.cluster.need(pod)))
            && self.search.fits(&self.cluster, pod, passes, node)
    }

    pub(crate) fn passes(&self, pod: PodId) -> Passes {
        let queue = self.cluster.group_of(pod).and_then(|(_, group)| group.queue);
        let node_groups = queue.and_then(|queue| self.cluster.node_group_access(queue, self.cluster.need(pod)));
        Passes { node_groups, holds: self.holds.pass_for(&self.cluster, pod) }
    }

    /// Offers a unit's pods to `seat` until the unit is whole, and undoes it all if it cannot be.
    pub(crate) fn fill(&mut self, unit: &Unit, seat: &mut dyn FnMut(&mut Self, PodId) -> bool) -> Option<Seated> {
        if !unit.is_gang {
            return unit.first_choice.iter().all(|&pod| seat(self, pod)).then(|| unit.first_choice.clone());
        }
        self.fill_gang(unit.group, unit.pods, seat).or_else(|| {
            let pods = self.second_order(unit.pods);
            if pods == unit.pods { None } else { self.fill_gang(unit.group, &pods, seat) }
        })
    }

    /// Large pods first, since small ones that spread out can leave them no node. Last come those whose required
    /// affinity names another of the pods.
    fn second_order(&self, pods: &[PodId]) -> Vec<PodId> {
        let cluster = &self.cluster;
        let matches = |pod: PodId| cluster.selector_index.selectors_of(cluster.pods[pod].label_set);
        let matched: HashSet<SelectorId> = pods.iter().flat_map(|&pod| matches(pod)).copied().collect();
        let follows = |pod: PodId| {
            let affinity = cluster.shapes.constraint_set(cluster.pods[pod].shape).affinity;
            affinity.is_some_and(|selector| matched.contains(&selector) && !matches(pod).contains(&selector))
        };
        let mut order = pods.to_vec();
        order.sort_by_cached_key(|&pod| (follows(pod), Reverse(cluster.size(cluster.need(pod)))));
        order
    }

    fn fill_gang(
        &mut self,
        id: GroupId,
        pods: &[PodId],
        seat: &mut dyn FnMut(&mut Self, PodId) -> bool,
    ) -> Option<Seated> {
        let (mark, group) = (self.cluster.mark(), &self.cluster.groups[id]);
        let mut spare = pods.len() as i64 - i64::from(group.min_pods - group.counts.secured());
        let (mut seated, mut tried) = (Seated::new(), vec![false; pods.len()]);
        // The pods that a role lacks go first, so that no other takes their room.
        for roles_only in [true, false] {
            for (&pod, tried) in pods.iter().zip(&mut tried) {
                let group = &self.cluster.groups[id];
                let role_lacks =
                    group.role(self.cluster.pods[pod].role()).is_some_and(|role| role.counts.secured() < role.min);
                if spare < 0 || group.is_secured() {
                    break;
                }
                if (role_lacks || !roles_only) && !std::mem::replace(tried, true) {
                    if seat(self, pod) { seated.push(pod) } else { spare -= 1 }
                }
            }
            if self.cluster.groups[id].roles.iter().any(|role| role.counts.secured() < role.min) {
                break;
            }
        }
        if self.cluster.groups[id].is_secured() {
            return Some(seated);
        }
        self.cluster.roll_back(mark);
        None
    }

    /// Makes the trial placements of one turn real.
    pub(crate) fn bind(&mut self, pods: &[PodId]) {
        self.cluster.commit();
        let turn = self.nominations.next_turn();
        for &id in pods {
            self.cluster.pods.set_reason(id, None);
            let pod = &mut self.cluster.pods[id];
            let (PodStatus::Placed(node), Some(group), shape) = (pod.status, pod.group, pod.shape) else { continue };
            (pod.bound_in, pod.spec.bound_at) = (Some(self.stats.cycles), Some(self.now));
            self.decisions.push(Decision::Bind(Binding {
                pod: pod.spec.key.clone(),
                uid: pod.spec.uid.clone(),
                node: self.cluster.nodes[node].spec.name.clone(),
                turn,
                volumes: self.cluster.storage.steps(&pod.spec.constraints.pvcs),
            }));
            if !pod.spec.constraints.affinity.is_empty() {
                self.memos.followers.push(id);
            }
            self.forget_shape(shape, self.cluster.shapes[shape].serial);
            self.release_hold(group);
        }
        self.scheduling_queue.wake_affinity_waiters();
        self.victim_bound.forget_gangs();
    }

    /// Drops what the index keeps for a shape that has gone, or that has no pod waiting.
    pub(crate) fn forget_shape(&mut self, shape: ShapeId, serial: u64) {
        if self.cluster.shapes.get(shape).is_none_or(|shape| shape.serial != serial || shape.waiting == 0) {
            self.search.forget(serial);
        }
    }
}
