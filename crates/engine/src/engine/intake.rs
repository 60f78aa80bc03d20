//! Takes changes into the cluster, and wakes the groups that each could help.

use smallvec::SmallVec;

use super::Engine;
use super::scheduling_queue::REVIEW_DELAY;
use crate::arena::{GroupId, PodId, SelectorId};
use crate::cluster::{Cluster, GroupEntry, PodStatus};
use crate::model::{Change, Group, GroupKey, Key, Name, Pod};

/// Which of the other groups a change could help.
#[derive(Clone, Copy)]
enum Helps {
    Nobody,
    /// Those that wait for quota, for admission, for a volume or for a device.
    Some,
    Anyone,
}

impl Helps {
    fn only_if(self, has_changed: bool) -> Self {
        if has_changed { self } else { Self::Nobody }
    }
}

impl Engine {
    /// Takes in a change. Nothing is decided until [`Self::decide`].
    pub fn apply(&mut self, change: Change) {
        match self.take_in(change) {
            Helps::Nobody => {}
            Helps::Some => self.scheduling_queue.open_quota(),
            Helps::Anyone => self.scheduling_queue.wake_all(),
        }
        self.follow_claims();
        self.planner.forget_cluster();
    }

    fn take_in(&mut self, change: Change) -> Helps {
        let cluster = &mut self.cluster;
        match change {
            Change::Policy(policy) if *policy == cluster.policy => Helps::Nobody,
            Change::Policy(policy) => {
                cluster.policy = *policy;
                cluster.nodes.epoch += 1;
                Helps::Anyone
            }
            Change::Node(node) => {
                let Some(node) = cluster.put_node(*node) else { return Helps::Nobody };
                self.scheduling_queue.note_node_change(node, true);
                Helps::Some
            }
            Change::RemoveNode(name) => {
                cluster.refusals.forget_node(&name);
                let Some(node) = cluster.remove_node(&name) else { return Helps::Nobody };
                self.scheduling_queue.note_node_change(node, false);
                Helps::Some
            }
            Change::MeasuredLoads(loads, at) => Helps::Anyone.only_if(cluster.put_measured_loads(loads, at)),
            Change::Topology(hierarchies) => Helps::Anyone.only_if(cluster.put_hierarchies(hierarchies)),
            Change::Pod(pod) => self.put_pod(pod),
            Change::RemovePod(key) => cluster.pods.find(&key).map_or(Helps::Nobody, |pod| self.remove_pod(pod)),
            Change::Group(group) => self.put_group(&group.key.clone(), Some(group)),
            Change::RemoveGroup(key) => self.put_group(&key, None),
            Change::Queue(queue) => {
                Helps::Anyone.only_if(cluster.queues.put(&queue.name.clone(), Some(*queue), &mut cluster.resources))
            }
            Change::RemoveQueue(name) => Helps::Anyone.only_if(cluster.queues.put(&name, None, &mut cluster.resources)),
            Change::Namespace(name, labels) => {
                let matches_other_pods = cluster.selector_index.label_namespace(name, labels);
                cluster.nodes.epoch += u64::from(matches_other_pods);
                Helps::Anyone.only_if(matches_other_pods)
            }
            Change::Budget(key, budget) => {
                let has_changed = cluster.budgets.put(key, budget.map(|budget| *budget), &mut cluster.selector_index);
                // A budget that may be broken only decides who goes.
                Helps::Anyone.only_if(has_changed && cluster.policy.eviction.strict_budgets)
            }
            Change::NamespaceQuota(key, left) => Helps::Some.only_if(cluster.namespace_quotas.put(key, left)),
            Change::Storage(change) => Helps::Some.only_if(cluster.storage.apply(*change)),
            Change::Devices(change) => Helps::Some.only_if(cluster.apply_device_change(*change)),
            Change::BindFailed { pod, uid, retry_at } => {
                let Some(pod) = self.find_pod(&pod, &uid).filter(|&pod| self.cluster.pods[pod].is_assumed()) else {
                    return Helps::Nobody;
                };
                self.open_room_of(pod);
                self.cluster.bind_failed(pod, retry_at);
                self.wake_for(pod);
                Helps::Some
            }
            Change::NodeRefused { pod, node, at } => {
                if cluster.nodes.find(&node).is_some_and(|id| cluster.nodes[id].present) {
                    cluster.refusals.add_node(node, cluster.pods.find(&pod), at);
                }
                Helps::Nobody
            }
            Change::VictimRefused { pod, uid, at } => {
                if let Some(pod) = self.find_pod(&pod, &uid) {
                    self.cluster.refusals.add_pod(pod, at);
                }
                Helps::Nobody
            }
            Change::EvictionFailed { pod, uid } => {
                Helps::Anyone.only_if(self.find_pod(&pod, &uid).is_some_and(|pod| self.cluster.eviction_failed(pod)))
            }
        }
    }

    fn find_pod(&self, key: &Key, uid: &Name) -> Option<PodId> {
        self.cluster.pods.find(key).filter(|&pod| self.cluster.pods[pod].spec.uid == *uid)
    }

    fn put_pod(&mut self, spec: Pod) -> Helps {
        self.cluster.may_have_time_limits |= spec.member.as_ref().is_some_and(|member| member.timing.is_some());
        self.cluster.may_have_estimates |= spec.foreign_limit.is_some();
        let known = self.cluster.pods.find(&spec.key);
        if let Some(id) = known.filter(|&id| self.cluster.pods[id].spec.uid == spec.uid) {
            return self.update_pod(id, spec);
        }
        let helps = known.map_or(Helps::Nobody, |replaced| self.remove_pod(replaced));
        let id = self.cluster.add_pod(spec);
        self.wake_for(id);
        self.wake_for_arrival(id);
        helps
    }

    fn update_pod(&mut self, id: PodId, spec: Pod) -> Helps {
        let old = &self.cluster.pods[id];
        if old.spec == spec {
            return Helps::Nobody;
        }
        let before = (old.status(), old.shape, old.label_set, old.group);
        let (old_status, old_shape, _, old_group) = before;
        let old_shapes = self.cluster.shapes.with_serials(old_shape);
        let old_node = old_status.node().filter(|&node| self.cluster.nodes[node].present);
        let old_selectors = selectors_around(&self.cluster, id);
        let confirms_bind = old.is_assumed() && spec.node.is_some();
        let has_new_terms = old.spec.member != spec.member;
        let has_new_nomination = old.spec.nominated != spec.nominated;

        if confirms_bind && let Some(node) = &spec.node {
            self.cluster.refusals.forget_node(node);
        }
        self.cluster.update_pod(id, spec);
        let new = &self.cluster.pods[id];
        let counts_differently = before != (new.status(), new.shape, new.label_set, new.group);
        if !(counts_differently || has_new_terms || has_new_nomination || confirms_bind) {
            // A pod that starts to run, say. Its group's view has changed, and that is all.
            return Helps::Nobody;
        }
        if counts_differently {
            self.planner.placer.index.forget_idle(&self.cluster, old_shapes);
            self.wake_for_arrival(id);
        }
        self.revisit(old_group);
        self.wake_for(id);
        if !counts_differently && !has_new_terms {
            return Helps::Nobody;
        }
        if let Some(node) = old_node {
            self.scheduling_queue.open_node(node);
            self.scheduling_queue.note_new_counts(&old_selectors);
        }
        Helps::Some.only_if(old_status.node().is_some() || self.asks_for_a_promise(old_group))
    }

    fn remove_pod(&mut self, id: PodId) -> Helps {
        let pod = &self.cluster.pods[id];
        let group = pod.group;
        let shapes = self.cluster.shapes.with_serials(pod.shape);
        let frees_something = pod.status().node().is_some() || self.asks_for_a_promise(group);
        self.open_room_of(id);
        self.scheduling_queue.untriaged.set(id, false);
        self.cluster.remove_pod(id);
        self.planner.placer.index.forget_idle(&self.cluster, shapes);
        self.revisit(group);
        Helps::Some.only_if(frees_something)
    }

    /// For a pod that is about to leave its node, if it has one.
    fn open_room_of(&mut self, pod: PodId) {
        if let Some(node) = self.cluster.pods[pod].status().node().filter(|&node| self.cluster.nodes[node].present) {
            self.scheduling_queue.open_node(node);
            self.scheduling_queue.note_new_counts(&selectors_around(&self.cluster, pod));
        }
    }

    pub(super) fn wake_for(&mut self, id: PodId) {
        let pod = &self.cluster.pods[id];
        let Some(group) = pod.group else { return };
        if pod.status() == PodStatus::Waiting {
            self.scheduling_queue.untriaged.set(id, true);
        }
        self.scheduling_queue.wake(group);
    }

    /// A pod that is new on a node, or has new labels there, may be what others' affinity or spread waits for.
    fn wake_for_arrival(&mut self, pod: PodId) {
        if self.cluster.pods[pod].status().node().is_some() {
            self.scheduling_queue.note_new_counts(self.cluster.selectors_of(pod));
            // It may also have put a queue above its share: its own, or any other if it is foreign.
            if self.cluster.policy.eviction.reclaim.is_some() {
                self.scheduling_queue.review_at(self.cluster.now + REVIEW_DELAY);
            }
        }
    }

    fn asks_for_a_promise(&self, group: Option<GroupId>) -> bool {
        group.and_then(|group| self.cluster.groups.get(group)).is_some_and(GroupEntry::asks_for_a_promise)
    }

    /// Wakes a group that something has happened to, or forgets it if that was the end of it.
    fn revisit(&mut self, group: Option<GroupId>) {
        let Some(group) = group else { return };
        if self.cluster.groups.get(group).is_some() {
            self.scheduling_queue.wake(group);
            return;
        }
        self.scheduling_queue.forget(&self.cluster, group);
        self.cycle().release_reservation(group);
    }

    fn put_group(&mut self, key: &GroupKey, spec: Option<Box<Group>>) -> Helps {
        let old = self.cluster.groups.find(key).and_then(|group| self.cluster.groups[group].spec.as_deref());
        let was_declared = old.is_some();
        let has_estimate = spec.as_ref().is_some_and(|spec| spec.running_estimate.is_some());
        // Berth's own status writes come back as changes of these two fields.
        let changes_only_status = old
            .zip(spec.as_deref())
            .is_some_and(|(old, new)| *old == Group { admitted: old.admitted, started: old.started, ..new.clone() });
        self.cluster.may_have_estimates |= has_estimate;
        if spec.is_none() {
            self.cluster.namespace_quotas.count(&key.key, None);
        }
        let Some(id) = self.cluster.declare_group(key, spec) else { return Helps::Nobody };
        self.revisit(Some(id));
        let group = self.cluster.groups.get(id);
        let has_pods_on_nodes = group.is_some_and(|group| group.counts.on_nodes() > 0);
        if (has_pods_on_nodes && !changes_only_status) || group.is_some_and(GroupEntry::is_placeholders) {
            return Helps::Anyone;
        }
        Helps::Some.only_if(was_declared && !changes_only_status)
    }
}

/// The selectors that count a pod, and those by which its own terms keep other pods away.
fn selectors_around(cluster: &Cluster, pod: PodId) -> SmallVec<[SelectorId; 4]> {
    let of_terms = cluster.constraint_set(pod).terms.iter().map(|&term| cluster.selector_index.terms[term].selector);
    cluster.selectors_of(pod).iter().copied().chain(of_terms).collect()
}
