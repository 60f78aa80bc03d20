//! Where the sums follow the pods' statuses. Each function adds with a `sign` of 1, and takes the same off with -1.

use super::selectors::Presence;
use super::{Cluster, Counts, GroupEntry, PodEntry, PodStatus, Resident};
use crate::amounts::Resource;
use crate::arena::{GroupId, NodeId, PodId, bump};
use crate::model::{Exemption, NODE_GROUP_LABEL, Name, Node, Phase};
use crate::report::Protection;

impl Cluster {
    /// A pod is impossible if no node would hold it, even empty.
    pub fn set_impossible(&mut self, pod: PodId, impossible: bool) {
        self.recharge_pod(pod, |entry| entry.impossible = impossible);
    }

    /// Takes a pod out of every account, edits it, and charges it again. The edit must leave it in its group.
    #[inline]
    pub(super) fn recharge_pod<T>(&mut self, pod: PodId, edit: impl FnOnce(&mut PodEntry) -> T) -> T {
        self.with_group_uncharged(pod, |cluster| {
            cluster.count_pod(pod, -1);
            let result = edit(&mut cluster.pods[pod]);
            cluster.count_pod(pod, 1);
            result
        })
    }

    pub(super) fn charge_pod(&mut self, pod: PodId, sign: i32) {
        self.with_group_uncharged(pod, |cluster| cluster.count_pod(pod, sign));
    }

    /// What is charged for a group as a whole follows from its pods, so it comes off while one of them changes.
    #[inline]
    fn with_group_uncharged<T>(&mut self, pod: PodId, change: impl FnOnce(&mut Self) -> T) -> T {
        let group = self.pods[pod].group;
        if let Some(group) = group {
            self.charge_group(group, -1);
        }
        let result = change(self);
        if let Some(group) = group {
            self.charge_group(group, 1);
        }
        result
    }

    /// Adds a node or edits one. Returns it, if that may change which pods it can take.
    pub fn put_node(&mut self, spec: Node) -> Option<NodeId> {
        let id = self.nodes.find_or_add(&spec.name);
        if self.nodes[id].present && self.nodes[id].spec.equals_but_for_images(&spec) {
            self.nodes.replace_images(id, spec);
            return None;
        }
        self.replace_node(id, spec, true);
        Some(id)
    }

    /// Returns the id that it had, if there was such a node.
    pub fn remove_node(&mut self, name: &Name) -> Option<NodeId> {
        let id = self.nodes.find(name).filter(|&id| self.nodes[id].present)?;
        self.drop_from_reservations(id);
        self.replace_node(id, Node { name: name.clone(), ..Node::default() }, false);
        self.nodes.drop_if_unused(id);
        Some(id)
    }

    fn replace_node(&mut self, id: NodeId, spec: Node, present: bool) {
        self.forget_device_room(id);
        self.count_usable_room(id, -1);
        self.nodes.replace(id, spec, present, &mut self.resources);
        self.reload_cards(id);
        self.count_usable_room(id, 1);
    }

    pub(super) fn count_usable_room(&mut self, id: NodeId, sign: i32) {
        if self.nodes[id].is_usable() {
            let allocatable = self.nodes[id].allocatable.iter().collect();
            self.nodes.usable.add(&allocatable, sign);
        }
        for position in 0..self.nodes[id].residents.len() {
            let resident = self.nodes[id].residents[position];
            self.nodes.count_usable(id, &self.shapes[resident.shape].need, resident.group.is_some(), sign);
        }
    }

    /// Works out the queues' accounts afresh, after the tree has changed.
    pub fn recharge_queues(&mut self) {
        self.queues.clear_accounts();
        let groups: Vec<GroupId> = self.groups.iter().map(|(group, _)| group).collect();
        for group in groups {
            self.charge_queues_for_group(group, 1);
            for position in 0..self.groups[group].pods.len() {
                self.charge_queues_for_pod(self.groups[group].pods[position], 1);
            }
        }
        self.recharge_queues_for_devices();
    }

    fn count_pod(&mut self, id: PodId, sign: i32) {
        let PodEntry { status, label_set, group, .. } = self.pods[id];
        match status {
            PodStatus::Terminating(_) => self.pods.set_terminating(id, sign > 0),
            PodStatus::Victim(_) => {
                self.budgets.spend_in_trial(&self.selector_index, label_set, self.pods[id].spec.key.name(), sign);
            }
            _ => {}
        }
        if let Some(node) = status.node() {
            self.count_on_node(id, node, sign);
        }
        if let Some(group) = group {
            self.count_in_group(id, group, sign);
            self.charge_queues_for_pod(id, sign);
        }
    }

    fn count_in_group(&mut self, id: PodId, group: GroupId, sign: i32) {
        let pod = &self.pods[id];
        if let Some(without_pvcs) = self.shapes[pod.shape].without_pvcs.filter(|_| pod.status == PodStatus::Waiting) {
            self.shapes[without_pvcs].waiting += sign;
        }
        let shape = &mut self.shapes[pod.shape];
        let group = &mut self.groups[group];
        group.counts.add(pod, sign);
        group.count_in_sub_groups(pod, sign);
        if let Some(role) = group.roles.iter_mut().find(|role| role.name == pod.role()) {
            role.counts.add(pod, sign);
        }
        match pod.status {
            PodStatus::Waiting => {
                shape.waiting += sign;
                if group.asks_for_a_promise() && !pod.impossible {
                    group.promise_sums.get_or_insert_default().waiting.add(&shape.need, sign);
                }
            }
            PodStatus::Placed(_) | PodStatus::Nominated(_) => group.used.add(&shape.need, sign),
            PodStatus::Terminating(_) | PodStatus::Victim(_) | PodStatus::Lifted if group.asks_for_a_promise() => {
                group.promise_sums.get_or_insert_default().departing.add(&shape.need, sign);
            }
            _ => {}
        }
        if pod.status.node().is_some() {
            group.forget_summaries();
            for &quota in &group.quotas {
                self.quotas[quota].used.add(&shape.need, sign);
            }
        }
    }

    fn count_on_node(&mut self, id: PodId, node_id: NodeId, sign: i32) {
        let fingerprint = self.shape(id).fingerprint;
        if sign > 0 {
            self.nodes.add_resident(node_id, self.resident(id), fingerprint);
        } else {
            self.nodes.remove_resident(node_id, id, fingerprint);
        }
        let pod = &self.pods[id];
        let shape = &self.shapes[pod.shape];
        let constraint_set = self.shapes.constraint_set(pod.shape);
        self.nodes.used.add(&shape.need, sign);
        self.nodes.count_usable(node_id, &shape.need, pod.group.is_some(), sign);

        let node = &mut self.nodes[node_id];
        node.used.add(&shape.need, sign);
        if matches!(pod.status, PodStatus::Terminating(_)) {
            node.terminating.add(&shape.need, sign);
        }
        node.scoring_used.add_one(Resource::CPU, shape.scoring[0] * i64::from(sign));
        node.scoring_used.add_one(Resource::MEMORY, shape.scoring[1] * i64::from(sign));
        for port in &constraint_set.constraints.ports {
            if sign > 0 {
                node.ports.push(port.clone());
            } else if let Some(position) = node.ports.iter().rposition(|used| used == port) {
                node.ports.swap_remove(position);
            }
        }

        let presence = match pod.status {
            PodStatus::Nominated(_) => Presence::Nominated,
            PodStatus::Terminating(_) => Presence::Terminating,
            _ => Presence::Bound,
        };
        self.selector_index.count(pod.label_set, &constraint_set.terms, node_id, presence, sign);
        self.storage.count_users(&constraint_set.pvcs, node_id, sign);
        if let Some(assigned) = &pod.assigned {
            self.storage.count_choices(&assigned.volumes, sign);
        }
        if shape.devices.is_some() {
            self.count_claims(id, sign);
            self.count_shares(id, node_id, sign);
        }
        self.nodes.note_change(node_id);
    }

    pub fn resident(&self, id: PodId) -> Resident {
        let pod = &self.pods[id];
        let group = self.group_of(id).map(|(_, group)| group);
        Resident {
            pod: id,
            shape: pod.shape,
            label_set: pod.label_set,
            group: pod.group,
            queue: group.and_then(|group| group.queue),
            priority: group.map_or(0, |group| group.priority_of(pod)),
            own_priority: pod.own_priority(),
            victim_class: pod.member().map_or(0, |member| u8::from(member.originator) + 2 * u8::from(member.opted_out)),
            in_gang: group.is_some_and(|group| {
                group.is_gang() || group.is_evicted_whole() || group.sub_groups_of(pod).any(|(_, each)| each.is_gang())
            }),
            protection: protection(pod, group),
            seniority: pod.seniority(),
        }
    }

    fn charge_queues_for_pod(&mut self, id: PodId, sign: i32) {
        let pod = &self.pods[id];
        let Some(group) = pod.group.map(|group| &self.groups[group]) else { return };
        let Some(leaf) = group.queue else { return };
        let need = &self.shapes[pod.shape].need;
        if pod.status == PodStatus::Waiting {
            let claims_share = pod.can_be_tried() && !pod.impossible && group.standstill.is_none();
            let surcharge = &self.shapes[pod.shape].expected_surcharge;
            self.queues.along_path(leaf, |queue| {
                queue.usage.waiting.add(need, sign);
                if !claims_share {
                    queue.usage.unplaceable.add(need, sign);
                } else if !surcharge.is_empty() {
                    queue.usage.expected_surcharges.add(surcharge, sign);
                }
            });
        }
        let Some(node) = pod.status.node() else { return };
        let is_terminating = matches!(pod.status, PodStatus::Terminating(_));
        self.queues.add_use(leaf, need, sign);
        if is_terminating {
            self.queues.along_path(leaf, |queue| queue.usage.terminating.add(need, sign));
        }
        let queue = &mut self.queues[leaf];
        if !is_terminating && pod.has(|member| member.exemption.is_none()) {
            queue.usage.edit_priority(group.priority_of(pod), sign, |sums| sums.evictable.add(need, sign));
            if matches!(pod.status, PodStatus::Nominated(_)) && pod.has(|member| !member.is_daemon_pod) {
                queue.usage.count_nominee(group.priority_of(pod), sign);
            }
        }
        if !queue.node_group_limits.is_empty()
            && let Some(node_group) = self.nodes[node].spec.labels.get(NODE_GROUP_LABEL)
        {
            queue.usage.by_node_group.entry(node_group.clone()).or_default().add(need, sign);
        }
    }

    /// Charges what follows from a group as a whole: its application, and what admission has promised it.
    pub(super) fn charge_group(&mut self, id: GroupId, sign: i32) {
        self.charge_queues_for_group(id, sign);
        let group = &self.groups[id];
        if let Some(application) = group.running_application() {
            for &quota in &group.quotas {
                bump(&mut self.quotas[quota].applications, application.clone(), sign);
            }
        }
        if group.spec.is_some() {
            let has_promise = group.admitted && !group.minimum.is_empty();
            self.groups.oversized_on_nodes += sign * i32::from(group.is_oversized_on_nodes());
            self.groups.promised.set(id, sign > 0 && has_promise);
            self.groups.changed.set(id, true);
        }
    }

    fn charge_queues_for_group(&mut self, id: GroupId, sign: i32) {
        let group = &self.groups[id];
        let Some(leaf) = group.queue else { return };
        if let Some(application) = group.running_application() {
            self.queues.along_path(leaf, |queue| {
                bump(&mut queue.account.applications, application.clone(), sign);
            });
        }
        if group.is_implied() {
            if group.counts.on_nodes() > 0 && !group.is_hopeless() {
                self.queues.along_path(leaf, |queue| queue.usage.promised.add(&group.minimum, sign));
            }
        } else if !group.minimum.is_empty() {
            let promise = group.promise();
            self.queues.along_path(leaf, |queue| {
                queue.usage.promised.add(&promise.whole, sign);
                queue.usage.unfilled.add(&promise.unfilled, sign);
                queue.usage.kept.add(&promise.kept, sign);
            });
            if group.counts.on_nodes() == 0 && promise.is_unfilled() {
                self.queues[leaf].usage.edit_priority(group.priority().unwrap_or(0), sign, |sums| {
                    sums.idle_promised.add(&promise.whole, sign);
                    sums.idle_kept.add(&promise.kept, sign);
                });
            }
        }
    }
}

/// What keeps a pod from every eviction.
fn protection(pod: &PodEntry, group: Option<&GroupEntry>) -> Option<Protection> {
    let Some(member) = pod.member() else { return Some(Protection::Foreign) };
    match member.exemption {
        Some(Exemption::Critical) => Some(Protection::Critical),
        Some(Exemption::NotPreemptable) => Some(Protection::NotPreemptable),
        Some(Exemption::GroupMissing) => Some(Protection::GroupMissing),
        None if member.is_daemon_pod => Some(Protection::DaemonSet),
        None if group.is_some_and(|group| group.queue.is_none()) => Some(Protection::GroupMissing),
        None if !matches!(pod.status, PodStatus::Placed(_)) => Some(Protection::NotRunning),
        None => None,
    }
}

impl Counts {
    pub(super) fn add(&mut self, pod: &PodEntry, sign: i32) {
        match pod.status {
            PodStatus::Waiting => {
                self.waiting += sign;
                if !pod.can_be_tried() {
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
            PodStatus::Terminating(_) => self.terminating += sign,
            PodStatus::Ended if pod.spec.phase == Phase::Succeeded => self.succeeded += sign,
            PodStatus::Ended if pod.spec.phase == Phase::Failed => self.failed += sign,
            PodStatus::Victim(_) | PodStatus::Lifted | PodStatus::Gone(_) | PodStatus::Ended => {}
        }
    }
}
