//! Why a pod waits. Reasons are worked out from the state, in the order in which they stand.

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::{Placement, Unit};
use crate::Engine;
use crate::amounts::Amounts;
use crate::arena::{GroupId, PodId, QueueId, SelectorId};
use crate::cluster::{Cluster, NodeEntry, PodStatus};
use crate::filter::{HoldPass, Passes};
use crate::model::{BestEffort, Blocked, GroupFault, Key, Name};
use crate::report::{Decision, NoFit, Wait};

/// Equal for units that would fare the same in the search for room.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum SchedulingSignature {
    /// All the waiting pods of this group, and of no other.
    Group(GroupId),
    /// How many pods a gang needs, and each run of like pods that it has, with its length.
    Gang(usize, Vec<(PodSignature, usize)>),
    Pod(PodSignature),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct PodSignature {
    shape: u64,
    selectors: SmallVec<[SelectorId; 2]>,
    queue: QueueId,
    priority: i32,
    /// With its own priority, where its group makes a difference.
    group: Option<(GroupId, i32)>,
    is_daemon_pod: bool,
    never_preempts: bool,
    leaves_kept: bool,
}

/// What is known of the state as it stands, so that like pods are not tried one by one.
#[derive(Default)]
pub struct Memos {
    /// With whether the nodes' causes have been counted.
    verdicts: HashMap<SchedulingSignature, (Wait, bool)>,
    pub no_victims: HashSet<SchedulingSignature>,
    pub no_hold: HashSet<SchedulingSignature>,
    /// Each nominated pod, with what its node would have free if nothing were nominated.
    kept_room: Vec<(Placement, Amounts)>,
    /// The pods with a required affinity that this cycle has bound.
    pub followers: Vec<PodId>,
    /// A reservation's pods of one role, by name, from the first that has not been taken over.
    pub(super) placeholders: HashMap<(GroupId, Name), VecDeque<PodId>>,
}

impl Memos {
    pub fn clear(&mut self) {
        self.forget_failures();
        self.followers.clear();
        self.placeholders.clear();
    }

    fn recall(&self, signature: &SchedulingSignature, in_full: bool) -> Option<Wait> {
        self.verdicts.get(signature).filter(|known| known.1 >= in_full).map(|known| known.0.clone())
    }

    /// Drops what an eviction can make untrue.
    pub fn forget_failures(&mut self) {
        if self.verdicts.len() + self.no_victims.len() + self.no_hold.len() + self.kept_room.len() > 0 {
            (self.verdicts, self.no_victims, self.no_hold, self.kept_room) = Default::default();
        }
    }
}

impl Engine {
    /// Why a pod waits, in full. `None` for a pod that does not, or is foreign.
    ///
    /// The first pod of its kind to find no node costs a pass over the nodes, so ask only for a message that is needed.
    pub fn why(&mut self, pod: &Key) -> Option<Wait> {
        let pod = self.cluster.pods.find(pod)?;
        if self.scheduling_queue.next_due().is_some_and(|due| due <= self.now) {
            self.refresh();
        }
        self.diagnose(pod, true)
    }

    /// Tells of each pod of these groups whose reason for waiting is new.
    pub(crate) fn report_waiting(&mut self, groups: &[GroupId]) {
        for &group in groups {
            let counts = self.cluster.groups[group].counts;
            for at in (0..self.cluster.groups[group].pods.len()).take_while(|_| counts.waiting + counts.nominated > 0) {
                let id = self.cluster.groups[group].pods[at];
                let Some(reason) =
                    self.diagnose(id, false).filter(|wait| *wait != Wait::NextCycle).map(|wait| wait.reason())
                else {
                    continue;
                };
                if self.cluster.pods.set_reason(id, Some(reason)) {
                    let pod = &self.cluster.pods[id].spec;
                    self.decisions.push(Decision::Wait { pod: pod.key.clone(), uid: pod.uid.clone(), reason });
                }
            }
        }
    }

    /// Without `in_full`, the causes of a [`NoFit`] are left out.
    pub(crate) fn diagnose(&mut self, id: PodId, in_full: bool) -> Option<Wait> {
        let pod = &self.cluster.pods[id];
        let (member, group) = pod.member().zip(pod.group).filter(|_| pod.is_unbound())?;
        match (&member.blocked, pod.status) {
            (Some(Blocked::Gated(gates)), _) => return Some(Wait::Gated { gates: gates.clone() }),
            (Some(Blocked::Unsupported(what)), _) => return Some(Wait::Unsupported(what.clone())),
            (None, PodStatus::Nominated(node)) => {
                return Some(Wait::Nominated { node: self.cluster.nodes[node].spec.name.clone() });
            }
            (None, _) => {}
        }
        // Only `explain` asks about a bound pod. Placeholders are taken over one by one, which the rest do not miss.
        let has_served =
            self.cluster.groups[group].is_placeholders() && (pod.spec.node.is_some() || pod.bound_in.is_some());
        let obstacle = self.missing_action(id).or_else(|| self.fault(group));
        let obstacle = obstacle.or_else(|| self.lack_of_pods(group).filter(|_| !has_served));
        let obstacle =
            obstacle.or_else(|| self.wait_for_reservation(group, in_full)).or_else(|| self.admission_refusal(group));
        Some(obstacle.unwrap_or_else(|| self.lack_of_room(id, group, in_full)))
    }

    pub(crate) fn may_take_turns(&self, group: GroupId) -> bool {
        self.cluster.groups[group].admitted
            && self.fault(group).is_none()
            && self.lack_of_pods(group).is_none()
            && !self.awaits_reservation(group)
    }

    pub(super) fn missing_action(&self, pod: PodId) -> Option<Wait> {
        let policy = &self.cluster.policy;
        let text = match self.cluster.shape(pod).is_best_effort() {
            true if policy.best_effort == BestEffort::Never => {
                "it requests nothing, and the configuration has no backfill action"
            }
            false if !policy.allocate => "the configuration has no allocate action",
            _ => return None,
        };
        Some(Wait::Unsupported(Name::new_static(text)))
    }

    /// What is wrong with a group or its queue.
    pub(crate) fn fault(&self, group: GroupId) -> Option<Wait> {
        let group = &self.cluster.groups[group];
        match group.spec.as_ref().and_then(|spec| spec.fault.as_ref()) {
            Some(GroupFault::Unsupported(what)) => Some(Wait::Unsupported(what.clone())),
            Some(GroupFault::Rejected(why)) => Some(Wait::Rejected(why.clone())),
            None => {
                let queue = &self.cluster.queues[group.queue?];
                Some(Wait::QueueUnusable { fault: queue.fault.clone()?, queue: queue.spec.name.clone() })
            }
        }
    }

    fn lack_of_pods(&self, group: GroupId) -> Option<Wait> {
        let group = &self.cluster.groups[group];
        if group.queue.is_none() {
            return Some(Wait::GroupMissing(group.key.clone()));
        }
        let roles = group.roles.iter().map(|role| (Some(&role.name), role.counts.available(), role.min));
        let (role, have, need) = [(None, group.counts.available(), group.min_pods)]
            .into_iter()
            .chain(roles)
            .find(|&(_, have, need)| have < need)?;
        Some(Wait::TooFewPods { group: group.key.clone(), role: role.cloned(), have: have as u32, need: need as u32 })
    }

    fn awaits_reservation(&self, group: GroupId) -> bool {
        let has_one = self.cluster.groups[group].spec.as_ref().is_some_and(|spec| spec.placeholders.is_some());
        has_one && !self.reservation(group).is_some_and(|reservation| self.cluster.groups[reservation].started)
    }

    fn wait_for_reservation(&mut self, group: GroupId, in_full: bool) -> Option<Wait> {
        if !self.awaits_reservation(group) {
            return None;
        }
        if let Some(wait) = self.memos.recall(&SchedulingSignature::Group(group), in_full) {
            return Some(wait);
        }
        let key = self.cluster.groups[group].spec.as_ref()?.placeholders.clone()?;
        let reservation = self.reservation(group).filter(|&reservation| !self.awaits_reservation(reservation));
        let placeholders = reservation.into_iter().flat_map(|reservation| &self.cluster.groups[reservation].pods);
        let first = placeholders
            .copied()
            .filter(|&pod| self.cluster.pods[pod].is_unbound())
            .min_by_key(|&pod| &self.cluster.pods[pod].spec.key);
        let cause = first.and_then(|pod| self.diagnose(pod, in_full)).or_else(|| self.fault(reservation?));
        let wait = Wait::ForPlaceholders { group: key, cause: cause.map(Box::new) };
        self.memos.verdicts.insert(SchedulingSignature::Group(group), (wait.clone(), in_full));
        Some(wait)
    }

    pub(crate) fn admission_refusal(&self, id: GroupId) -> Option<Wait> {
        let group = &self.cluster.groups[id];
        let overdue = group.sla_wait.is_some_and(|sla_wait| group.created + sla_wait <= self.now);
        if group.admitted { None } else { self.cluster.admission_refusal(id, overdue) }
    }

    pub(crate) fn signature(&self, unit: &Unit) -> SchedulingSignature {
        let (cluster, group) = (&self.cluster, &self.cluster.groups[unit.group]);
        // A group matters if it has a hold, pods that this one could take from, or terms of its own for a gang.
        let has_terms = group.counts.on_nodes() > 0 || !group.roles.is_empty() || !group.quotas.is_empty();
        let is_special = self.holds.is_for(unit.group)
            || (group.counts.placed > 0 && group.priority().is_some())
            || (unit.is_gang && has_terms);
        let of = |id: PodId| {
            let pod = &cluster.pods[id];
            PodSignature {
                shape: cluster.shape(id).serial,
                selectors: cluster.selector_index.selectors_of(pod.label_set).into(),
                queue: unit.queue,
                priority: cluster.priority(id),
                group: is_special.then(|| (unit.group, pod.own_priority())),
                is_daemon_pod: pod.has(|member| member.is_daemon_pod),
                never_preempts: pod.has(|member| member.never_preempts),
                leaves_kept: Cluster::leaves_kept(group),
            }
        };
        if let (false, &[pod]) = (unit.is_gang, unit.pods) {
            return SchedulingSignature::Pod(of(pod));
        }
        let mut runs: Vec<(PodSignature, usize)> = Vec::new();
        for pod in unit.pods.iter().map(|&pod| of(pod)) {
            match runs.last_mut() {
                Some((last, length)) if *last == pod => *length += 1,
                _ => runs.push((pod, 1)),
            }
        }
        let lacking = (group.min_pods - group.counts.secured()).max(0);
        SchedulingSignature::Gang(lacking as usize, runs)
    }

    /// The pods of the turn in which this one would be placed.
    pub(crate) fn turn_of(&mut self, pod: PodId, group: GroupId) -> Vec<PodId> {
        if !self.cluster.groups[group].is_forming() {
            return vec![pod];
        }
        let mut pods = Vec::new();
        self.line_up(group, false, &mut pods);
        pods
    }

    fn lack_of_room(&mut self, pod: PodId, group: GroupId, in_full: bool) -> Wait {
        if let Some(wait) = self.memos.recall(&SchedulingSignature::Group(group), in_full) {
            return wait;
        }
        let pods = self.turn_of(pod, group);
        let unit = Unit::new(&self.cluster, group, &pods);
        let over_limit = self.cluster.over_limit(group, &unit.need);
        if let Some(wait) = over_limit.as_ref().filter(|_| !unit.is_gang) {
            return wait.clone();
        }
        // A gang's verdict names it, so like gangs cannot share one.
        let signature = if unit.is_gang { SchedulingSignature::Group(group) } else { self.signature(&unit) };
        let wait = self.memos.recall(&signature, in_full).unwrap_or_else(|| self.try_turn(&unit, over_limit, in_full));
        self.memos.verdicts.insert(signature, (wait.clone(), in_full));
        wait
    }

    fn try_turn(&mut self, unit: &Unit, mut over_limit: Option<Wait>, in_full: bool) -> Wait {
        let (mark, before) = (self.cluster.mark(), self.cluster.groups[unit.group].counts.secured());
        let mut first_failure = None;
        let placed = self.fill(unit, &mut |engine, pod| {
            let seated = engine.seat(pod, PodStatus::Placed);
            if !seated && first_failure.is_none() {
                over_limit =
                    over_limit.take().or_else(|| engine.cluster.over_limit(unit.group, engine.cluster.need(pod)));
                let nodes = if in_full {
                    engine.search.no_fit(&engine.cluster, pod, engine.passes(pod))
                } else {
                    NoFit::default()
                };
                first_failure = Some((pod, engine.cluster.groups[unit.group].counts.secured() - before, nodes));
            }
            seated
        });
        let skewed = placed.as_ref().and_then(|pods| self.nominee_skewed_by(unit, pods));
        self.cluster.roll_back(mark);
        if placed.is_some() {
            return skewed.map_or(Wait::NextCycle, |(pod, node)| Wait::KeptForNominee {
                node: self.cluster.nodes[node].spec.name.clone(),
                pod: self.cluster.pods[pod].spec.key.clone(),
            });
        }
        if let Some(wait) = over_limit.or_else(|| self.room_kept_for_others(unit)) {
            return wait;
        }
        let group = &self.cluster.groups[unit.group];
        match first_failure {
            Some((.., nodes)) if !unit.is_gang => Wait::NoNodeFits(nodes),
            Some((pod, fit, nodes)) => {
                let (need, pod) = (unit.first_choice.len() as u32, self.cluster.pods[pod].spec.key.clone());
                Wait::GangDoesNotFit { group: group.key.clone(), need, fit: fit as u32, pod, nodes }
            }
            None => group.pods.iter().find_map(|&pod| self.missing_action(pod)).unwrap_or(Wait::NextCycle),
        }
    }

    /// For one pod, only those on nodes that would have room for it.
    fn nominees_in_the_way(&mut self, unit: &Unit) -> Vec<Placement> {
        if self.memos.kept_room.is_empty() {
            let (mark, nominees) = (self.cluster.mark(), self.nominees());
            self.lift(&nominees);
            let free = |node: &NodeEntry| {
                node.allocatable.iter().map(|(resource, _)| (resource, node.free(resource))).collect()
            };
            self.memos.kept_room = nominees.into_iter().map(|seat| (seat, free(&self.cluster.nodes[seat.1]))).collect();
            self.cluster.roll_back(mark);
        }
        let is_enough =
            |free: &Amounts| unit.is_gang || unit.need.iter().all(|(resource, amount)| amount <= free.get(resource));
        self.memos.kept_room.iter().filter(|(_, free)| is_enough(free)).map(|&(seat, _)| seat).collect()
    }

    /// Tries the turn again without holds, nominations and other queues' guarantees, and names the one in its way.
    fn room_kept_for_others(&mut self, unit: &Unit) -> Option<Wait> {
        let over_ceiling = self.cluster.over_ceiling(unit.group, &unit.need);
        let (mark, nominees) = (self.cluster.mark(), self.nominees_in_the_way(unit));
        if over_ceiling.is_none() && self.holds.is_empty() && nominees.is_empty() {
            return None;
        }
        self.lift(&nominees);
        let seated = self.fill(unit, &mut |engine, pod| {
            let node = engine.search.best(&engine.cluster, pod, Passes { holds: HoldPass::All, ..engine.passes(pod) });
            node.inspect(|&node| engine.cluster.set_status(pod, PodStatus::Placed(node))).is_some()
        });
        let placements = seated.map(|pods| self.seats_of(&pods));
        self.cluster.roll_back(mark);

        let (placements, cluster) = (placements?, &self.cluster);
        if let Some(excess) = over_ceiling {
            let others =
                cluster.queues.leaves().filter(|&leaf| leaf != unit.queue).map(|leaf| &cluster.queues[leaf].spec);
            let queues = others
                .filter(|queue| queue.guarantee.get(&excess.resource) > Some(0))
                .map(|queue| queue.name.clone())
                .collect();
            return Some(Wait::GuaranteedToOthers { excess, queues });
        }
        let name = |node| cluster.nodes[node].spec.name.clone();
        let held = placements.iter().find_map(|&(_, node)| {
            let holder = cluster.nodes[node].reserved_for.filter(|&holder| holder != unit.group)?;
            Some(Wait::ReservedForOverdue { node: name(node), group: cluster.groups[holder].key.clone() })
        });
        let nominee =
            nominees.iter().find(|(_, node)| placements.iter().any(|(_, seat)| seat == node)).or(nominees.first());
        held.or(nominee
            .map(|&(pod, node)| Wait::KeptForNominee { node: name(node), pod: cluster.pods[pod].spec.key.clone() }))
    }
}
