//! The one place where accounts change, and the log that undoes it.

use super::groups::Counts;
use super::{PodEntry, Resident, Stand, State};
use crate::amounts::{Amounts, Resource};
use crate::arena::{GroupId, NodeId, PodId, bump};
use crate::model::{NODE_GROUP_LABEL, Phase, Protection};
use crate::report::Shield;

/// A point in the undo log.
#[derive(Clone, Copy)]
#[must_use]
pub struct Mark(usize);

impl State {
    pub fn mark(&self) -> Mark {
        Mark(self.undo.len())
    }

    pub fn set_stand(&mut self, pod: PodId, stand: Stand) {
        self.undo.push((pod, self.pods[pod].stand));
        self.move_pod(pod, stand);
    }

    pub fn roll_back(&mut self, mark: Mark) {
        while self.undo.len() > mark.0 {
            if let Some((pod, stand)) = self.undo.pop() {
                self.move_pod(pod, stand);
            }
        }
    }

    /// Keeps all that was done. No earlier mark may be used again.
    pub fn commit(&mut self) {
        self.undo.clear();
    }

    pub fn set_impossible(&mut self, pod: PodId, impossible: bool) {
        self.charge(pod, -1);
        self.pods[pod].impossible = impossible;
        self.charge(pod, 1);
    }

    fn move_pod(&mut self, pod: PodId, stand: Stand) {
        let PodEntry { group, stand: before, .. } = self.pods[pod];
        group.iter().for_each(|&group| self.charge_group(group, -1));
        self.count(pod, -1);
        self.pods[pod].stand = stand;
        self.count(pod, 1);
        group.iter().for_each(|&group| self.charge_group(group, 1));
        match (before, stand.node()) {
            (Stand::Waiting, Some(node)) => self.choose_volumes(pod, node),
            _ if stand == Stand::Waiting => self.storage.forget_choices(pod, &self.pods[pod].spec.constraints.claims),
            _ => {}
        }
    }

    /// Adds a pod to every account, or takes it off.
    pub(super) fn charge(&mut self, pod: PodId, sign: i32) {
        let group = self.pods[pod].group;
        group.iter().for_each(|&group| self.charge_group(group, -1));
        self.count(pod, sign);
        group.iter().for_each(|&group| self.charge_group(group, 1));
    }

    /// Works out the queues' accounts afresh, after the tree has changed.
    pub fn recharge_queues(&mut self) {
        self.queues.clear_accounts();
        let groups: Vec<GroupId> = self.groups.iter().map(|(group, _)| group).collect();
        for group in groups {
            self.charge_queues_for_group(group, 1);
            for at in 0..self.groups[group].pods.len() {
                self.charge_queues_for_pod(self.groups[group].pods[at], 1);
            }
        }
    }

    fn count(&mut self, id: PodId, sign: i32) {
        let PodEntry { stand, class, cohort, group, .. } = self.pods[id];
        match stand {
            Stand::Leaving(_) if sign > 0 => _ = self.pods.leaving.insert(id),
            Stand::Leaving(_) => _ = self.pods.leaving.remove(&id),
            Stand::Victim(_) => self.budgets.spend(&self.census, cohort, self.pods[id].spec.key.name(), sign),
            _ => {}
        }
        if let Some(node) = stand.node() {
            self.count_on_node(id, node, sign);
        }
        let Some(group) = group else { return };
        let (pod, class, group) = (&self.pods[id], &mut self.classes[class], &mut self.groups[group]);
        group.counts.add(pod, sign);
        if let Some(role) = group.roles.iter_mut().find(|role| role.name == pod.role()) {
            role.counts.add(pod, sign);
        }
        match stand {
            Stand::Waiting => class.waiting += sign,
            Stand::Placed(_) | Stand::Nominated(_) => group.used.add(&class.need, sign),
            Stand::Leaving(_) | Stand::Victim(_) | Stand::Away if group.spec.is_some() => {
                group.departing.get_or_insert_default().add(&class.need, sign);
            }
            _ => {}
        }
        if stand.node().is_some() {
            group.oldest.set(None);
            group.lowest.set(None);
            group.quotas.iter().for_each(|&quota| self.quotas[quota].used.add(&class.need, sign));
        }
        self.charge_queues_for_pod(id, sign);
    }

    fn count_on_node(&mut self, id: PodId, at: NodeId, sign: i32) {
        let resident = (sign > 0).then(|| self.resident(id));
        let pod = &self.pods[id];
        let (class, profile) = (&self.classes[pod.class], self.classes.profile(pod.class));
        self.nodes.used.add(&class.need, sign);
        self.nodes.house(at, id, resident, class.fingerprint);
        let node = &mut self.nodes[at];
        node.used.add(&class.need, sign);
        node.scoring_used.add_one(Resource::CPU, class.scoring[0] * i64::from(sign));
        node.scoring_used.add_one(Resource::MEMORY, class.scoring[1] * i64::from(sign));
        for port in &profile.constraints.ports {
            match node.ports.iter().rposition(|used| used == port).filter(|_| sign < 0) {
                Some(at) => _ = node.ports.swap_remove(at),
                None => node.ports.push(port.clone()),
            }
        }
        self.census.count(pod.cohort, &profile.terms, at, matches!(pod.stand, Stand::Leaving(_)), sign);
        self.storage.count_users(&profile.constraints.claims, sign);
        self.nodes.note_change(at);
    }

    pub fn resident(&self, id: PodId) -> Resident {
        let pod = &self.pods[id];
        let group = self.group_of(id).map(|(_, group)| group);
        let shield = match pod.member() {
            None => Some(Shield::Foreign),
            Some(member) => match member.protection {
                Some(Protection::Critical) => Some(Shield::Critical),
                Some(Protection::NotPreemptable) => Some(Shield::NotPreemptable),
                None if member.claims_node => Some(Shield::DaemonSet),
                None if !matches!(pod.stand, Stand::Placed(_)) => Some(Shield::NotRunning),
                // Without its PodGroup there is no telling whether it is part of a gang.
                None if group.is_some_and(|group| group.queue.is_none()) => Some(Shield::Gang),
                None => None,
            },
        };
        Resident {
            pod: id,
            class: pod.class,
            cohort: pod.cohort,
            group: pod.group,
            queue: group.and_then(|group| group.queue),
            priority: group.map_or(0, |group| group.priority_of(pod)),
            victim_class: pod.member().map_or(0, |member| u8::from(member.originator) + 2 * u8::from(member.opted_out)),
            in_gang: group.is_some_and(|group| group.is_gang()),
            shield,
            created: pod.spec.created,
        }
    }

    fn charge_queues_for_pod(&mut self, id: PodId, sign: i32) {
        let pod = &self.pods[id];
        let Some(group) = pod.group.map(|group| &self.groups[group]) else { return };
        let Some(leaf) = group.queue else { return };
        let need = &self.classes[pod.class].need;
        match pod.stand {
            Stand::Waiting => {
                let claims_share = pod.is_ready_to_go() && !pod.impossible;
                self.queues.along_path(leaf, |queue| {
                    queue.books.waiting.add(need, sign);
                    if !claims_share {
                        queue.books.unplaceable.add(need, sign);
                    }
                });
            }
            Stand::Placed(node) | Stand::Nominated(node) | Stand::Leaving(node) => {
                let leaving = matches!(pod.stand, Stand::Leaving(_));
                self.queues.along_path(leaf, |queue| {
                    queue.account.used.add(need, sign);
                    if leaving {
                        queue.books.leaving.add(need, sign);
                    }
                });
                let queue = &mut self.queues[leaf];
                if !leaving && pod.has(|member| member.protection.is_none()) {
                    bump(&mut queue.books.priorities, group.priority_of(pod), sign);
                }
                if !queue.node_group_limits.is_empty()
                    && let Some(name) = self.nodes[node].spec.labels.get(NODE_GROUP_LABEL)
                {
                    queue.books.by_node_group.entry(name.clone()).or_default().add(need, sign);
                }
            }
            Stand::Victim(_) | Stand::Away | Stand::Ended => {}
        }
    }

    /// Adds or takes off what follows from a group as a whole: its application, and what admission keeps for it.
    pub(super) fn charge_group(&mut self, id: GroupId, sign: i32) {
        self.charge_queues_for_group(id, sign);
        let group = &self.groups[id];
        if let Some(application) = group.application().filter(|_| group.counts.on_nodes() > 0) {
            group
                .quotas
                .iter()
                .for_each(|&quota| _ = bump(&mut self.quotas[quota].applications, application.clone(), sign));
        }
        if group.spec.is_some() {
            self.groups.changed.set(id, true);
        }
    }

    fn charge_queues_for_group(&mut self, id: GroupId, sign: i32) {
        let group = &self.groups[id];
        let Some(leaf) = group.queue else { return };
        let on_nodes = group.counts.on_nodes() > 0;
        if let Some(application) = group.application().filter(|_| on_nodes) {
            self.queues.along_path(leaf, |queue| _ = bump(&mut queue.account.applications, application.clone(), sign));
        }
        if !group.admitted || group.is_hopeless() || group.is_finished() {
            return;
        }
        let unstarted = !on_nodes || !group.is_secured();
        self.queues[leaf].books.unstarted += sign * i32::from(unstarted);
        if group.is_implied() {
            if on_nodes {
                self.queues.along_path(leaf, |queue| queue.books.pledged.add(&group.minimum, sign));
            }
        } else if !group.minimum.is_empty() {
            // Pods that have succeeded do not come back, so a group that they leave short is owed only what it uses.
            let winds_down = group.counts.succeeded > 0 && group.counts.on_nodes() < group.min_pods;
            let owed = |(resource, amount): (_, i64)| {
                (resource, if winds_down { amount.min(group.used.get(resource)) } else { amount })
            };
            let pledged: Amounts = group.minimum.iter().map(owed).collect();
            let left = |(resource, amount): (_, i64)| (resource, (amount - group.used.get(resource)).max(0));
            let unfilled: Amounts = pledged.iter().map(left).collect();
            // What a victim gives up is for the pod that evicts it.
            let departing = |resource| group.departing.as_ref().map_or(0, |departing| departing.get(resource));
            let kept: Amounts =
                unfilled.iter().map(|(resource, amount)| (resource, (amount - departing(resource)).max(0))).collect();
            // A gang that waits for nodes holds nothing against pods that fit.
            let waits_for_nodes = unstarted && group.counts.waiting > 0;
            self.queues.along_path(leaf, |queue| {
                queue.books.pledged.add(&pledged, sign);
                queue.books.unfilled.add(&unfilled, sign);
                if !waits_for_nodes {
                    queue.books.kept.add(&kept, sign);
                }
            });
        }
    }
}

impl Counts {
    fn add(&mut self, pod: &PodEntry, sign: i32) {
        match pod.stand {
            Stand::Waiting => {
                self.waiting += sign;
                if !pod.is_ready_to_go() {
                    self.blocked += sign;
                } else if pod.impossible {
                    self.impossible += sign;
                }
            }
            Stand::Nominated(_) => self.nominated += sign,
            Stand::Placed(_) => {
                self.placed += sign;
                self.running += sign * i32::from(pod.spec.phase == Phase::Running);
            }
            Stand::Leaving(_) => self.leaving += sign,
            Stand::Ended if pod.spec.phase == Phase::Succeeded => self.succeeded += sign,
            Stand::Ended if pod.spec.phase == Phase::Failed => self.failed += sign,
            Stand::Victim(_) | Stand::Away | Stand::Ended => {}
        }
    }
}
