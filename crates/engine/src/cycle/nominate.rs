//! Room that is kept for a pod while the pods that have it leave.
//!
//! A nominated pod is charged to its node and its queues like a placed one, so nothing else can take its room. It is
//! bound once it fits beside the pods that are really there.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::Unit;
use super::leaving::OVERSTAY;
use super::turn::Seated;
use crate::Engine;
use crate::arena::{GroupId, IdSet, NodeId, PodId};
use crate::cluster::PodStatus;
use crate::model::Time;
use crate::preempt::Plan;
use crate::report::Decision;

pub type Placement = (PodId, NodeId);

#[derive(Default)]
pub struct Nominations {
    /// In the order made. Checking them in that order repeats the trial that found them.
    pods: Vec<PodId>,
    /// The pod that each victim makes way for.
    victims: HashMap<PodId, PodId>,
    /// Pods whose stored status names a node.
    pub to_adopt: IdSet<PodId>,
    /// Terminating pods that are kept out of the way from one turn to the next.
    pub(super) aside: Vec<Placement>,
    turn: u64,
}

impl Nominations {
    pub fn next_turn(&mut self) -> u64 {
        self.turn += 1;
        self.turn
    }

    pub fn is_empty(&self) -> bool {
        self.pods.is_empty()
    }

    pub fn victim_is_gone(&mut self, victim: PodId) {
        self.victims.remove(&victim);
    }

    /// Keeps up with a pod whose stand has changed.
    pub fn forget_pod(&mut self, pod: PodId, status: PodStatus) {
        self.to_adopt.set(pod, false);
        if status == PodStatus::Ended {
            self.victim_is_gone(pod);
        }
        if !matches!(status, PodStatus::Nominated(_))
            && let Some(at) = self.pods.iter().position(|&each| each == pod)
        {
            self.pods.remove(at);
            self.victims.retain(|_, nominee| *nominee != pod);
        }
    }
}

impl Engine {
    pub(crate) fn nominees(&self) -> Vec<Placement> {
        self.nominations
            .pods
            .iter()
            .filter_map(|&pod| match self.cluster.pods[pod].status {
                PodStatus::Nominated(node) => Some((pod, node)),
                _ => None,
            })
            .collect()
    }

    pub(crate) fn lift(&mut self, placements: &[Placement]) {
        placements.iter().for_each(|&(pod, _)| self.cluster.set_status(pod, PodStatus::Lifted));
    }

    /// In a trial, gives lifted pods their nodes back, and returns those that no longer fit there.
    pub(crate) fn reseat(&mut self, placements: &[Placement]) -> Vec<PodId> {
        let mut left_out = Vec::new();
        for &(pod, node) in placements {
            if self.fits_at(pod, node) {
                self.cluster.set_status(pod, PodStatus::Nominated(node))
            } else {
                left_out.push(pod)
            }
        }
        left_out
    }

    /// Takes up the nominations that were stored before a restart, and ends those that have lapsed or cannot come true.
    pub(super) fn review_nominations(&mut self) {
        let mut stored = self.nominations.to_adopt.take();
        stored.retain(|&pod| {
            self.cluster.pods[pod].status == PodStatus::Waiting && self.cluster.pods[pod].spec.nominated.is_some()
        });
        if stored.is_empty() && self.nominations.is_empty() {
            return;
        }
        stored.sort_by_key(|&pod| {
            (Reverse(self.cluster.priority(pod)), self.cluster.pods[pod].spec.created, &self.cluster.pods[pod].spec.key)
        });
        let named =
            |&pod: &PodId| Some((pod, self.cluster.nodes.find(self.cluster.pods[pod].spec.nominated.as_ref()?)?));
        let (current, adopted) = (self.nominees(), stored.iter().filter_map(named).collect::<Vec<_>>());
        let usable = |pod: PodId| {
            let entry = &self.cluster.pods[pod];
            entry.has(|member| member.blocked.is_none())
                && entry
                    .group
                    .is_some_and(|group| self.cluster.groups[group].queue.is_some() && self.fault(group).is_none())
        };
        let in_time = current.iter().filter(|&&(pod, _)| self.cluster.pods[pod].until > self.now);
        let candidates: Vec<Placement> = in_time.chain(&adopted).copied().filter(|&(pod, _)| usable(pod)).collect();

        let mark = self.cluster.mark();
        self.lift(&current);
        self.lift_leaving();
        self.reseat(&candidates);
        let stands = |&pod: &PodId| {
            matches!(self.cluster.pods[pod].status, PodStatus::Nominated(_))
                && self.cluster.group_of(pod).is_some_and(|(_, group)| group.is_secured())
        };
        let good: HashSet<PodId> = candidates.iter().map(|&(pod, _)| pod).filter(stands).collect();
        self.cluster.roll_back(mark);

        let all = current.iter().map(|&(pod, _)| pod).chain(stored);
        all.filter(|pod| !good.contains(pod)).for_each(|pod| self.withdraw_nomination(pod));
        adopted
            .into_iter()
            .filter(|(pod, _)| good.contains(pod))
            .for_each(|(pod, node)| self.keep_room(pod, node, self.now));
        self.cluster.commit();
        let (pods, scheduling_queue) = (self.nominations.pods.iter(), &mut self.scheduling_queue);
        pods.for_each(|&pod| scheduling_queue.wake_all_at(self.cluster.pods[pod].until));
    }

    /// The room is kept until a minute after `due`, or after the last terminating pod on the node is due to go.
    fn keep_room(&mut self, pod: PodId, node: NodeId, due: Time) {
        let until = self.due_on(node).fold(due, Time::max) + OVERSTAY;
        self.cluster.pods[pod].until = until;
        self.scheduling_queue.wake_all_at(until);
        self.cluster.set_status(pod, PodStatus::Nominated(node));
        self.nominations.pods.push(pod);
    }

    pub(crate) fn withdraw_nomination(&mut self, id: PodId) {
        let node = self.cluster.pods[id].status.node();
        self.cluster.set_status(id, PodStatus::Waiting);
        self.cluster.commit();
        node.into_iter().for_each(|node| self.cluster.nodes.drop_if_unused(node));
        self.nominations.forget_pod(id, PodStatus::Waiting);
        let pod = &mut self.cluster.pods[id];
        pod.until = self.now;
        self.decisions.push(Decision::Nominate { pod: pod.spec.key.clone(), uid: pod.spec.uid.clone(), node: None });
        pod.group.into_iter().for_each(|group| self.scheduling_queue.wake(group));
        self.scheduling_queue.wake_all();
    }

    /// For a unit that does not fit: takes room that is kept for pods that it could evict, or else evicts.
    pub(super) fn preempt_for(&mut self, unit: &Unit) -> bool {
        let outranked = self.outranked_by(unit);
        if !outranked.is_empty() {
            self.bring_back_leaving();
            let mark = self.cluster.mark();
            self.lift(&outranked);
            let placed = self.place(unit).map(|pods| self.seats_of(&pods));
            let displaced = if placed.is_some() {
                self.lift_leaving();
                self.reseat(&outranked)
            } else {
                Vec::new()
            };
            self.cluster.roll_back(mark);
            if let Some(placements) = placed {
                displaced.into_iter().for_each(|pod| self.withdraw_nomination(pod));
                placements.iter().for_each(|&(pod, node)| self.cluster.set_status(pod, PodStatus::Placed(node)));
                self.bind(&placements.iter().map(|&(pod, _)| pod).collect::<Seated>());
                return true;
            }
        }
        self.plan_eviction(unit, &outranked).map(|plan| self.enact(unit.group, plan)).is_some()
    }

    /// A nomination whose hard spread these pods, placed in a trial, have broken. They must then wait for it, or a
    /// victim's replacement could take the victim's place in the count and be evicted in its turn, for ever.
    pub(super) fn nominee_skewed_by(&mut self, unit: &Unit, pods: &[PodId]) -> Option<Placement> {
        if self.nominations.is_empty() {
            return None;
        }
        if let Some(partner) = self.nominee_relied_on(pods) {
            return Some(partner);
        }
        let cluster = &self.cluster;
        let matched: HashSet<_> =
            pods.iter().flat_map(|&pod| cluster.selector_index.selectors_of(cluster.pods[pod].label_set)).collect();
        if matched.is_empty() {
            return None;
        }
        let counts_them = |&(nominee, _): &Placement| {
            let spread = &cluster.shapes.constraint_set(cluster.pods[nominee].shape).spread;
            spread.iter().any(|(spread, selector)| spread.hard && matched.contains(selector))
        };
        let all = self.nominees();
        let mut exposed: Vec<Placement> = all.iter().copied().filter(counts_them).collect();
        if exposed.is_empty() {
            return None;
        }
        let outranked = self.outranked_by(unit);
        exposed.retain(|seat| !outranked.contains(seat));
        let mark = self.cluster.mark();
        self.lift(&all);
        self.lift_leaving();
        let left_out = self.reseat(&all);
        self.cluster.roll_back(mark);
        exposed.into_iter().find(|(nominee, _)| left_out.contains(nominee))
    }

    pub(crate) fn seats_of(&self, pods: &[PodId]) -> Vec<Placement> {
        pods.iter().filter_map(|&pod| Some((pod, self.cluster.pods[pod].status.node()?))).collect()
    }

    /// The nominations that yield to a unit: those of the pods that it could evict if they ran.
    pub(crate) fn outranked_by(&mut self, unit: &Unit) -> Vec<Placement> {
        if self.nominations.is_empty() {
            return Vec::new();
        }
        let Ok(rights) = self.rights(unit) else { return Vec::new() };
        let mut nominees = self.nominees();
        nominees.retain(|&(pod, _)| {
            !rights.is_own_pod(&self.cluster, pod) && rights.could_evict_nominee(&self.cluster, pod)
        });
        nominees
    }

    /// A nominated pod that these pods, placed in a trial, rely on for their required affinity. It may never start.
    pub(super) fn nominee_relied_on(&mut self, pods: &[PodId]) -> Option<Placement> {
        let nominees = self.nominees();
        let cluster = &self.cluster;
        let is_partner_of = |pod: PodId, nominee: PodId| {
            let affinity = cluster.shapes.constraint_set(cluster.pods[pod].shape).affinity;
            affinity.is_some_and(|selector| {
                cluster.selector_index.selectors_of(cluster.pods[nominee].label_set).contains(&selector)
            })
        };
        let partner = *nominees.iter().find(|&&(nominee, _)| pods.iter().any(|&pod| is_partner_of(pod, nominee)))?;
        let (mark, placements) = (self.cluster.mark(), self.seats_of(pods));
        self.lift(&nominees);
        self.lift(&placements);
        let left_out = self.reseat(&placements);
        self.cluster.roll_back(mark);
        (!left_out.is_empty()).then_some(partner)
    }

    /// Nominates the plan's pods and evicts its victims.
    pub(crate) fn enact(&mut self, group: GroupId, plan: Plan) {
        plan.displaced.iter().for_each(|&pod| self.withdraw_nomination(pod));
        for &(id, node) in &plan.placements {
            let (pod, node) = (&self.cluster.pods[id].spec, Some(self.cluster.nodes[node].spec.name.clone()));
            self.decisions.push(Decision::Nominate { pod: pod.key.clone(), uid: pod.uid.clone(), node });
        }
        let mut due = self.now;
        for victim in self.evict(plan.victims) {
            due = due.max(self.cluster.pods[victim].until);
            self.nominations.victims.extend(plan.placements.first().map(|&(nominee, _)| (victim, nominee)));
        }
        plan.placements.into_iter().for_each(|(pod, node)| self.keep_room(pod, node, due));
        let outranked: HashSet<PodId> = plan.outranked.iter().map(|&(pod, _)| pod).collect();
        self.nominations.pods.sort_by_key(|pod| outranked.contains(pod));
        self.set_leaving_aside();
        self.cluster.commit();
        self.release_hold(group);
        self.memos.forget_failures();
    }

    /// Binds the nominated pods whose room is free. A gang's go together.
    pub(super) fn redeem_nominations(&mut self) {
        let all = self.nominees();
        if all.is_empty() {
            return;
        }
        let awaiting: HashSet<PodId> = self.nominations.victims.values().copied().collect();
        let (mut turns, mut gangs) = (Vec::<Vec<Placement>>::new(), HashMap::default());
        for &(pod, node) in &all {
            let gang = self.cluster.group_of(pod).filter(|(_, group)| group.is_gang() && !group.is_ready());
            let at = gang.map_or(turns.len(), |(group, _)| *gangs.entry(group).or_insert(turns.len()));
            turns.resize_with(turns.len().max(at + 1), Vec::new);
            turns[at].push((pod, node));
        }
        turns.retain(|placements| placements.iter().all(|(pod, _)| !awaiting.contains(pod)));
        if turns.is_empty() {
            return;
        }

        // All nominations fit together once the terminating pods are gone, so one that fits now can harm no other.
        let start = self.cluster.mark();
        self.lift(&all);
        turns.retain(|placements| {
            let mark = self.cluster.mark();
            let whole = self.reseat(placements).is_empty()
                && self.cluster.group_of(placements[0].0).is_some_and(|(_, group)| group.is_secured());
            if !whole {
                self.cluster.roll_back(mark);
            }
            whole
        });
        self.cluster.roll_back(start);
        for placements in turns {
            for &(pod, node) in &placements {
                self.cluster.set_status(pod, PodStatus::Placed(node));
                self.cluster.pods[pod].until = self.now;
                self.cluster.pods[pod].group.into_iter().for_each(|group| self.scheduling_queue.wake(group));
                // Others may have waited so as not to break its spread.
                if self.cluster.shapes.constraint_set(self.cluster.pods[pod].shape).relies_on_others() {
                    self.scheduling_queue.wake_all();
                }
            }
            self.bind(&placements.iter().map(|&(pod, _)| pod).collect::<Seated>());
        }
        let pods = &self.cluster.pods;
        self.nominations.pods.retain(|&pod| matches!(pods[pod].status, PodStatus::Nominated(_)));
    }
}
