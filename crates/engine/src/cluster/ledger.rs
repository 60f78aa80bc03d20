//! The one place where accounts change, and the log that undoes it.

use super::groups::Counts;
use super::{Cluster, PodEntry, PodStatus, Resident};
use crate::amounts::{Amounts, Resource};
use crate::arena::{GroupId, NodeId, PodId, bump};
use crate::model::{Exemption, NODE_GROUP_LABEL, Phase};
use crate::report::Protection;

/// A point in the undo log.
#[derive(Clone, Copy)]
#[must_use]
pub struct Mark(usize);

impl Cluster {
    pub fn mark(&self) -> Mark {
        Mark(self.undo.len())
    }

    pub fn set_status(&mut self, pod: PodId, status: PodStatus) {
        self.undo.push((pod, self.pods[pod].status));
        self.move_pod(pod, status);
    }

    pub fn roll_back(&mut self, mark: Mark) {
        while self.undo.len() > mark.0 {
            if let Some((pod, status)) = self.undo.pop() {
                self.move_pod(pod, status);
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

    fn move_pod(&mut self, pod: PodId, status: PodStatus) {
        let PodEntry { group, status: before, .. } = self.pods[pod];
        group.iter().for_each(|&group| self.charge_group(group, -1));
        self.count(pod, -1);
        self.pods[pod].status = status;
        self.count(pod, 1);
        group.iter().for_each(|&group| self.charge_group(group, 1));
        match (before, status.node()) {
            (PodStatus::Waiting, Some(node)) => self.choose_volumes(pod, node),
            _ if status == PodStatus::Waiting => {
                self.storage.forget_choices(pod, &self.pods[pod].spec.constraints.pvcs)
            }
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
        let PodEntry { status, shape, label_set, group, .. } = self.pods[id];
        match status {
            PodStatus::Terminating(_) if sign > 0 => _ = self.pods.leaving.insert(id),
            PodStatus::Terminating(_) => _ = self.pods.leaving.remove(&id),
            PodStatus::Victim(_) => {
                self.budgets.spend(&self.selector_index, label_set, self.pods[id].spec.key.name(), sign)
            }
            _ => {}
        }
        if let Some(node) = status.node() {
            self.count_on_node(id, node, sign);
        }
        let Some(group) = group else { return };
        let (pod, shape, group) = (&self.pods[id], &mut self.shapes[shape], &mut self.groups[group]);
        group.counts.add(pod, sign);
        if let Some(role) = group.roles.iter_mut().find(|role| role.name == pod.role()) {
            role.counts.add(pod, sign);
        }
        match status {
            PodStatus::Waiting => shape.waiting += sign,
            PodStatus::Placed(_) | PodStatus::Nominated(_) => group.used.add(&shape.need, sign),
            PodStatus::Terminating(_) | PodStatus::Victim(_) | PodStatus::Lifted if group.spec.is_some() => {
                group.departing.get_or_insert_default().add(&shape.need, sign);
            }
            _ => {}
        }
        if status.node().is_some() {
            group.oldest.set(None);
            group.lowest.set(None);
            group.quotas.iter().for_each(|&quota| self.quotas[quota].used.add(&shape.need, sign));
        }
        self.charge_queues_for_pod(id, sign);
    }

    fn count_on_node(&mut self, id: PodId, at: NodeId, sign: i32) {
        let resident = (sign > 0).then(|| self.resident(id));
        let pod = &self.pods[id];
        let (shape, constraint_set) = (&self.shapes[pod.shape], self.shapes.constraint_set(pod.shape));
        self.nodes.used.add(&shape.need, sign);
        self.nodes.house(at, id, resident, shape.fingerprint);
        let node = &mut self.nodes[at];
        node.used.add(&shape.need, sign);
        node.scoring_used.add_one(Resource::CPU, shape.scoring[0] * i64::from(sign));
        node.scoring_used.add_one(Resource::MEMORY, shape.scoring[1] * i64::from(sign));
        for port in &constraint_set.constraints.ports {
            match node.ports.iter().rposition(|used| used == port).filter(|_| sign < 0) {
                Some(at) => _ = node.ports.swap_remove(at),
                None => node.ports.push(port.clone()),
            }
        }
        self.selector_index.count(
            pod.label_set,
            &constraint_set.terms,
            at,
            matches!(pod.status, PodStatus::Terminating(_)),
            sign,
        );
        self.storage.count_users(&constraint_set.constraints.pvcs, sign);
        self.nodes.note_change(at);
    }

    pub fn resident(&self, id: PodId) -> Resident {
        let pod = &self.pods[id];
        let group = self.group_of(id).map(|(_, group)| group);
        let protection = match pod.member() {
            None => Some(Protection::Foreign),
            Some(member) => match member.exemption {
                Some(Exemption::Critical) => Some(Protection::Critical),
                Some(Exemption::NotPreemptable) => Some(Protection::NotPreemptable),
                None if member.is_daemon_pod => Some(Protection::DaemonSet),
                None if !matches!(pod.status, PodStatus::Placed(_)) => Some(Protection::NotRunning),
                // Without its PodGroup there is no telling whether it is part of a gang.
                None if group.is_some_and(|group| group.queue.is_none()) => Some(Protection::Gang),
                None => None,
            },
        };
        Resident {
            pod: id,
            shape: pod.shape,
            label_set: pod.label_set,
            group: pod.group,
            queue: group.and_then(|group| group.queue),
            priority: group.map_or(0, |group| group.priority_of(pod)),
            victim_class: pod.member().map_or(0, |member| u8::from(member.originator) + 2 * u8::from(member.opted_out)),
            in_gang: group.is_some_and(|group| group.is_gang()),
            protection,
            created: pod.spec.created,
        }
    }

    fn charge_queues_for_pod(&mut self, id: PodId, sign: i32) {
        let pod = &self.pods[id];
        let Some(group) = pod.group.map(|group| &self.groups[group]) else { return };
        let Some(leaf) = group.queue else { return };
        let need = &self.shapes[pod.shape].need;
        match pod.status {
            PodStatus::Waiting => {
                let claims_share = pod.is_ready_to_go() && !pod.impossible;
                self.queues.along_path(leaf, |queue| {
                    queue.usage.waiting.add(need, sign);
                    if !claims_share {
                        queue.usage.unplaceable.add(need, sign);
                    }
                });
            }
            PodStatus::Placed(node) | PodStatus::Nominated(node) | PodStatus::Terminating(node) => {
                let leaving = matches!(pod.status, PodStatus::Terminating(_));
                self.queues.along_path(leaf, |queue| {
                    queue.account.used.add(need, sign);
                    if leaving {
                        queue.usage.leaving.add(need, sign);
                    }
                });
                let queue = &mut self.queues[leaf];
                if !leaving && pod.has(|member| member.exemption.is_none()) {
                    bump(&mut queue.usage.priorities, group.priority_of(pod), sign);
                }
                if !queue.node_group_limits.is_empty()
                    && let Some(name) = self.nodes[node].spec.labels.get(NODE_GROUP_LABEL)
                {
                    queue.usage.by_node_group.entry(name.clone()).or_default().add(need, sign);
                }
            }
            PodStatus::Victim(_) | PodStatus::Lifted | PodStatus::Ended => {}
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
        self.queues[leaf].usage.unstarted += sign * i32::from(unstarted);
        if group.is_implied() {
            if on_nodes {
                self.queues.along_path(leaf, |queue| queue.usage.promised.add(&group.minimum, sign));
            }
        } else if !group.minimum.is_empty() {
            // Pods that have succeeded do not come back, so a group that they leave short is owed only what it uses.
            let winds_down = group.counts.succeeded > 0 && group.counts.on_nodes() < group.min_pods;
            let owed = |(resource, amount): (_, i64)| {
                (resource, if winds_down { amount.min(group.used.get(resource)) } else { amount })
            };
            let promised: Amounts = group.minimum.iter().map(owed).collect();
            let left = |(resource, amount): (_, i64)| (resource, (amount - group.used.get(resource)).max(0));
            let unfilled: Amounts = promised.iter().map(left).collect();
            // What a victim gives up is for the pod that evicts it.
            let departing = |resource| group.departing.as_ref().map_or(0, |departing| departing.get(resource));
            let kept: Amounts =
                unfilled.iter().map(|(resource, amount)| (resource, (amount - departing(resource)).max(0))).collect();
            // A gang that waits for nodes holds nothing against pods that fit.
            let waits_for_nodes = unstarted && group.counts.waiting > 0;
            self.queues.along_path(leaf, |queue| {
                queue.usage.promised.add(&promised, sign);
                queue.usage.unfilled.add(&unfilled, sign);
                if !waits_for_nodes {
                    queue.usage.kept.add(&kept, sign);
                }
            });
        }
    }
}

impl Counts {
    fn add(&mut self, pod: &PodEntry, sign: i32) {
        match pod.status {
            PodStatus::Waiting => {
                self.waiting += sign;
                if !pod.is_ready_to_go() {
                    self.blocked += sign;
                } else if pod.impossible {
                    self.impossible += sign;
                }
            }
            PodStatus::Nominated(_) => self.nominated += sign,
            PodStatus::Placed(_) => {
                self.placed += sign;
                self.running += sign * i32::from(pod.spec.phase == Phase::Running);
            }
            PodStatus::Terminating(_) => self.leaving += sign,
            PodStatus::Ended if pod.spec.phase == Phase::Succeeded => self.succeeded += sign,
            PodStatus::Ended if pod.spec.phase == Phase::Failed => self.failed += sign,
            PodStatus::Victim(_) | PodStatus::Lifted | PodStatus::Ended => {}
        }
    }
}
