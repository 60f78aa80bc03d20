//! Takes changes into the cluster, and wakes the groups that each could help.

use super::Engine;
use crate::arena::{GroupId, PodId, ShapeId};
use crate::cluster::{GroupEntry, PodStatus};
use crate::model::{Change, Group, GroupKey, Key, Name, Pod};

impl Engine {
    /// Takes in a change. Nothing is decided until [`Self::decide`].
    pub fn apply(&mut self, change: Change) {
        let cluster = &mut self.cluster;
        let could_help_anyone = match change {
            Change::Policy(policy) if *policy == cluster.policy => false,
            Change::Policy(policy) => {
                cluster.policy = *policy;
                cluster.nodes.epoch += 1;
                true
            }
            Change::Node(node) => cluster.put_node(*node),
            Change::RemoveNode(name) => {
                cluster.refusals.forget_node(&name);
                cluster.remove_node(&name)
            }
            Change::Pod(pod) => self.put_pod(pod),
            Change::RemovePod(key) => cluster.pods.find(&key).is_some_and(|pod| self.remove_pod(pod)),
            Change::Group(group) => self.put_group(&group.key.clone(), Some(group)),
            Change::RemoveGroup(key) => self.put_group(&key, None),
            Change::Queue(queue) => cluster.queues.put(&queue.name.clone(), Some(*queue), &mut cluster.resources),
            Change::RemoveQueue(name) => cluster.queues.put(&name, None, &mut cluster.resources),
            Change::Namespace(name, labels) => {
                let matches_other_pods = cluster.selector_index.label_namespace(name, labels);
                cluster.nodes.epoch += u64::from(matches_other_pods);
                matches_other_pods
            }
            Change::Budget(key, budget) => {
                cluster.budgets.put(key, budget.map(|budget| *budget), &mut cluster.selector_index)
            }
            Change::NamespaceQuota(key, left) => cluster.namespace_quotas.put(key, left),
            Change::Storage(change) => cluster.storage.apply(*change),
            Change::BindFailed { pod, uid, retry_at } => match self.find_pod(&pod, &uid) {
                Some(pod) if self.cluster.bind_failed(pod, retry_at) => {
                    self.wake_for(pod);
                    true
                }
                _ => false,
            },
            Change::NodeRefused { pod, node, at } => {
                if cluster.nodes.find(&node).is_some_and(|id| cluster.nodes[id].present) {
                    cluster.refusals.add_node(node, cluster.pods.find(&pod), at);
                }
                false
            }
            Change::VictimRefused { pod, uid, at } => {
                if let Some(pod) = self.find_pod(&pod, &uid) {
                    self.cluster.refusals.add_pod(pod, at);
                }
                false
            }
            Change::EvictionFailed { pod, uid } => {
                self.find_pod(&pod, &uid).is_some_and(|pod| self.cluster.eviction_failed(pod))
            }
        };
        if could_help_anyone {
            self.scheduling_queue.wake_all();
        }
        self.planner.forget_cluster();
    }

    fn find_pod(&self, key: &Key, uid: &Name) -> Option<PodId> {
        self.cluster.pods.find(key).filter(|&pod| self.cluster.pods[pod].spec.uid == *uid)
    }

    /// This and the other functions for one kind of change return whether other groups could gain from it.
    fn put_pod(&mut self, spec: Pod) -> bool {
        let known = self.cluster.pods.find(&spec.key);
        if let Some(id) = known.filter(|&id| self.cluster.pods[id].spec.uid == spec.uid) {
            return self.update_pod(id, spec);
        }
        let has_freed_room = known.is_some_and(|replaced| self.remove_pod(replaced));
        let id = self.cluster.add_pod(spec);
        self.wake_for(id);
        self.wake_for_arrival(id);
        has_freed_room
    }

    fn update_pod(&mut self, id: PodId, spec: Pod) -> bool {
        let old = &self.cluster.pods[id];
        if old.spec == spec {
            return false;
        }
        let before = (old.status(), old.shape, old.label_set, old.group);
        let (old_status, old_shape, _, old_group) = before;
        let old_serial = self.cluster.shapes[old_shape].serial;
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
            return false;
        }
        if counts_differently {
            self.forget_shape_if_idle(old_shape, old_serial);
            self.wake_for_arrival(id);
        }
        self.revisit(old_group);
        self.wake_for(id);
        (counts_differently || has_new_terms) && (old_status.node().is_some() || self.asks_for_a_promise(old_group))
    }

    fn remove_pod(&mut self, id: PodId) -> bool {
        let pod = &self.cluster.pods[id];
        let group = pod.group;
        let shape = pod.shape;
        let serial = self.cluster.shapes[shape].serial;
        let frees_something = pod.status().node().is_some() || self.asks_for_a_promise(group);
        self.scheduling_queue.untriaged.set(id, false);
        self.cluster.remove_pod(id);
        self.forget_shape_if_idle(shape, serial);
        self.revisit(group);
        frees_something
    }

    fn wake_for(&mut self, id: PodId) {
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
            self.scheduling_queue.wake_affinity_waiters();
        }
    }

    /// Drops what the index keeps for a shape that has gone, or that has no pod waiting.
    fn forget_shape_if_idle(&mut self, shape: ShapeId, serial: u64) {
        if self.cluster.shapes.get(shape).is_none_or(|shape| shape.serial != serial || shape.waiting == 0) {
            self.planner.placer.index.forget(serial);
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
        self.scheduling_queue.forget(group);
        if self.cluster.release_reservation(group) {
            self.scheduling_queue.wake_all();
        }
    }

    fn put_group(&mut self, key: &GroupKey, spec: Option<Box<Group>>) -> bool {
        let old = self.cluster.groups.find(key).and_then(|group| self.cluster.groups[group].spec.as_deref());
        let was_declared = old.is_some();
        // Berth's own status writes come back as changes of these two fields.
        let changes_only_status = old
            .zip(spec.as_deref())
            .is_some_and(|(old, new)| *old == Group { admitted: old.admitted, started: old.started, ..new.clone() });
        if spec.is_none() {
            self.cluster.namespace_quotas.count(&key.key, None);
        }
        let Some(id) = self.cluster.declare_group(key, spec) else { return false };
        self.revisit(Some(id));
        let group = self.cluster.groups.get(id);
        let held_something = was_declared || group.is_some_and(|group| group.counts.placed > 0);
        (held_something && !changes_only_status) || group.is_some_and(GroupEntry::is_placeholders)
    }
}
