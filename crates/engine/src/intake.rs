//! Takes changes into the state, and wakes the groups that each could help.

use crate::Engine;
use crate::arena::{GroupId, PodId};
use crate::cluster::{GroupEntry, PodStatus};
use crate::model::{Change, Group, GroupKey, Key, Name, Pod, Time};
use crate::score::ResolvedPolicy;

impl Engine {
    /// Takes in a change. Nothing is decided until [`Self::decide`].
    pub fn apply(&mut self, change: Change) {
        let cluster = &mut self.cluster;
        let could_help_anyone = match change {
            Change::Policy(policy) if *policy == cluster.policy => false,
            Change::Policy(policy) => {
                cluster.resolved = ResolvedPolicy::new(&policy, &mut cluster.resources);
                cluster.policy = *policy;
                cluster.nodes.epoch += 1;
                true
            }
            Change::Node(node) => cluster.nodes.put(*node, &mut cluster.resources),
            Change::RemoveNode(name) => {
                self.holds.forget_node(cluster, &name);
                cluster.nodes.remove(&name, &mut cluster.resources)
            }
            Change::Pod(pod) => self.put_pod(pod),
            Change::RemovePod(key) => cluster.pods.find(&key).is_some_and(|pod| self.remove_pod(pod)),
            Change::Group(group) => self.put_group(&group.key.clone(), Some(group)),
            Change::RemoveGroup(key) => self.put_group(&key, None),
            Change::Queue(queue) => cluster.queues.put(&queue.name.clone(), Some(*queue), &mut cluster.resources),
            Change::RemoveQueue(name) => cluster.queues.put(&name, None, &mut cluster.resources),
            Change::Namespace(name, labels) => {
                let rematched = cluster.selector_index.label_namespace(name, labels);
                cluster.nodes.epoch += u64::from(rematched);
                rematched
            }
            Change::Budget(key, budget) => {
                cluster.budgets.put(key, budget.map(|budget| *budget), &mut cluster.selector_index)
            }
            Change::NamespaceQuota(key, left) => cluster.namespace_quotas.put(key, left),
            Change::Storage(change) => cluster.storage.apply(*change),
            Change::BindFailed { pod, uid, retry_at } => {
                self.find(&pod, &uid).is_some_and(|pod| self.undo_bind(pod, retry_at))
            }
            Change::EvictionFailed { pod, uid } => self.find(&pod, &uid).is_some_and(|pod| self.undo_eviction(pod)),
        };
        if could_help_anyone {
            self.scheduling_queue.wake_all();
        }
        self.cluster.commit();
        self.memos.clear();
        self.victim_bound.forget_gangs();
    }

    fn find(&self, key: &Key, uid: &Name) -> Option<PodId> {
        self.cluster.pods.find(key).filter(|&pod| self.cluster.pods[pod].spec.uid == *uid)
    }

    /// This and the functions below return whether other groups could gain from the change.
    fn put_pod(&mut self, spec: Pod) -> bool {
        let known = self.cluster.pods.find(&spec.key);
        let Some(id) = known.filter(|&id| self.cluster.pods[id].spec.uid == spec.uid) else {
            let replaced = known.is_some_and(|id| self.remove_pod(id));
            let id = self.cluster.add_pod(spec);
            self.notice(id, true);
            return replaced;
        };
        let old = &self.cluster.pods[id];
        if old.spec == spec {
            return false;
        }
        let (status, shape, label_set, group) = (old.status, old.shape, old.label_set, old.group);
        let (serial, confirms) = (self.cluster.shapes[shape].serial, old.bound_in.is_some() && spec.node.is_some());
        let same_terms = old.spec.member == spec.member;
        let changes_nothing = same_terms && old.spec.nominated == spec.nominated;
        self.cluster.update_pod(id, spec);
        let new = &self.cluster.pods[id];
        let same = (status, shape, label_set, group) == (new.status, new.shape, new.label_set, new.group);
        if same && changes_nothing && !confirms {
            // A pod that starts to run, say. Its group's view has changed, and that is all.
            return false;
        }
        if !same {
            self.nominations.forget_pod(id, new.status);
            self.forget_shape(shape, serial);
        }
        self.revisit(group);
        self.notice(id, !same);
        (!same || !same_terms) && (status.node().is_some() || self.had_a_promise(group))
    }

    /// `moved` says that its stand or its labels are new.
    fn notice(&mut self, id: PodId, moved: bool) {
        let pod = &self.cluster.pods[id];
        if pod.status == PodStatus::Waiting && pod.group.is_some() {
            self.scheduling_queue.untriaged.set(id, true);
            self.nominations.to_adopt.set(id, pod.spec.nominated.is_some());
        }
        if moved && pod.status.node().is_some() {
            self.scheduling_queue.wake_affinity_waiters();
        }
        pod.group.into_iter().for_each(|group| self.scheduling_queue.wake(group));
    }

    fn remove_pod(&mut self, id: PodId) -> bool {
        let pod = &self.cluster.pods[id];
        let (status, group, shape, serial) = (pod.status, pod.group, pod.shape, self.cluster.shape(id).serial);
        let had_a_promise = self.had_a_promise(group);
        self.scheduling_queue.untriaged.set(id, false);
        self.nominations.forget_pod(id, PodStatus::Ended);
        self.nominations.victim_is_gone(id);
        self.cluster.remove_pod(id);
        self.forget_shape(shape, serial);
        self.revisit(group);
        status.node().is_some() || had_a_promise
    }

    fn had_a_promise(&self, group: Option<GroupId>) -> bool {
        group.and_then(|group| self.cluster.groups.get(group)).is_some_and(GroupEntry::asks_for_a_promise)
    }

    /// Wakes a group that something has happened to, or forgets it if that was the end of it.
    fn revisit(&mut self, group: Option<GroupId>) {
        let Some(group) = group else { return };
        if self.cluster.groups.get(group).is_some() {
            return self.scheduling_queue.wake(group);
        }
        self.scheduling_queue.forget(group);
        if self.holds.release(&mut self.cluster, group) {
            self.scheduling_queue.wake_all();
        }
    }

    fn put_group(&mut self, key: &GroupKey, spec: Option<Box<Group>>) -> bool {
        let old = self.cluster.groups.find(key).and_then(|group| self.cluster.groups[group].spec.as_deref());
        // Berth's own status writes come back as changes of these two fields.
        let only_status = old
            .zip(spec.as_deref())
            .is_some_and(|(old, new)| *old == Group { admitted: old.admitted, started: old.started, ..new.clone() });
        let matters = old.is_some() && !only_status;
        if spec.is_none() {
            self.cluster.namespace_quotas.count(&key.key, None);
        }
        let Some(group) = self.cluster.declare_group(key, spec) else { return false };
        self.revisit(Some(group));
        let entry = self.cluster.groups.get(group);
        matters || entry.is_some_and(|group| group.counts.placed > 0 && !only_status || group.is_placeholders())
    }

    fn undo_bind(&mut self, id: PodId, retry_at: Time) -> bool {
        let pod = &mut self.cluster.pods[id];
        let (Some(_), Some(node)) = (pod.bound_in.take(), pod.status.node()) else { return false };
        (pod.until, pod.evicted, pod.spec.bound_at) = (retry_at, false, None);
        self.nominations.victim_is_gone(id);
        self.cluster.set_status(id, PodStatus::Waiting);
        self.cluster.nodes.drop_if_unused(node);
        self.notice(id, false);
        true
    }

    fn undo_eviction(&mut self, id: PodId) -> bool {
        let pod = &mut self.cluster.pods[id];
        let (true, None, PodStatus::Terminating(node)) =
            (std::mem::take(&mut pod.evicted), pod.spec.deleted_by, pod.status)
        else {
            return false;
        };
        let (label_set, key) = (pod.label_set, pod.spec.key.clone());
        self.cluster.budgets.spend(&self.cluster.selector_index, label_set, key.name(), -1);
        self.nominations.victim_is_gone(id);
        self.cluster.set_status(id, PodStatus::Placed(node));
        true
    }

    /// In a plan, terminating pods are as good as gone.
    pub(crate) fn remove_leaving_pods(&mut self, except: Option<PodId>) {
        let leaving: Vec<PodId> =
            self.cluster.pods.leaving.iter().copied().filter(|&pod| Some(pod) != except).collect();
        for pod in leaving {
            self.apply(Change::RemovePod(self.cluster.pods[pod].spec.key.clone()));
        }
    }
}
