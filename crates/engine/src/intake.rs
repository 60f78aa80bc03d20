//! Takes changes into the state, and wakes the groups that each could help.

use crate::Engine;
use crate::arena::{GroupId, PodId};
use crate::model::{Change, Group, GroupKey, Key, Name, Pod, Time};
use crate::score::ResolvedPolicy;
use crate::state::{GroupEntry, Stand};

impl Engine {
    /// Takes in a change. Nothing is decided until [`Self::decide`].
    pub fn apply(&mut self, change: Change) {
        let state = &mut self.state;
        let could_help_anyone = match change {
            Change::Policy(policy) if *policy == state.policy => false,
            Change::Policy(policy) => {
                state.resolved = ResolvedPolicy::new(&policy, &mut state.resources);
                state.policy = *policy;
                state.nodes.epoch += 1;
                true
            }
            Change::Node(node) => state.nodes.put(*node, &mut state.resources),
            Change::RemoveNode(name) => {
                self.holds.forget_node(state, &name);
                state.nodes.remove(&name, &mut state.resources)
            }
            Change::Pod(pod) => self.put_pod(pod),
            Change::RemovePod(key) => state.pods.find(&key).is_some_and(|pod| self.remove_pod(pod)),
            Change::Group(group) => self.put_group(&group.key.clone(), Some(group)),
            Change::RemoveGroup(key) => self.put_group(&key, None),
            Change::Queue(queue) => state.queues.put(&queue.name.clone(), Some(*queue), &mut state.resources),
            Change::RemoveQueue(name) => state.queues.put(&name, None, &mut state.resources),
            Change::Namespace(name, labels) => {
                let rematched = state.census.label_namespace(name, labels);
                state.nodes.epoch += u64::from(rematched);
                rematched
            }
            Change::Budget(key, budget) => state.budgets.put(key, budget.map(|budget| *budget), &mut state.census),
            Change::NamespaceQuota(key, left) => state.namespace_quotas.put(key, left),
            Change::Storage(change) => state.storage.apply(*change),
            Change::BindFailed { pod, uid, retry_at } => {
                self.find(&pod, &uid).is_some_and(|pod| self.undo_bind(pod, retry_at))
            }
            Change::EvictionFailed { pod, uid } => self.find(&pod, &uid).is_some_and(|pod| self.undo_eviction(pod)),
        };
        if could_help_anyone {
            self.attention.wake_all();
        }
        self.state.commit();
        self.memos.clear();
        self.sieve.forget_gangs();
    }

    fn find(&self, key: &Key, uid: &Name) -> Option<PodId> {
        self.state.pods.find(key).filter(|&pod| self.state.pods[pod].spec.uid == *uid)
    }

    /// This and the functions below return whether other groups could gain from the change.
    fn put_pod(&mut self, spec: Pod) -> bool {
        let known = self.state.pods.find(&spec.key);
        let Some(id) = known.filter(|&id| self.state.pods[id].spec.uid == spec.uid) else {
            let replaced = known.is_some_and(|id| self.remove_pod(id));
            let id = self.state.add_pod(spec);
            self.notice(id, true);
            return replaced;
        };
        let old = &self.state.pods[id];
        if old.spec == spec {
            return false;
        }
        let (stand, class, cohort, group) = (old.stand, old.class, old.cohort, old.group);
        let (serial, confirms) = (self.state.classes[class].serial, old.bound_in.is_some() && spec.node.is_some());
        let same_terms = old.spec.member == spec.member;
        let changes_nothing = same_terms && old.spec.nominated == spec.nominated;
        self.state.update_pod(id, spec);
        let new = &self.state.pods[id];
        let same = (stand, class, cohort, group) == (new.stand, new.class, new.cohort, new.group);
        if same && changes_nothing && !confirms {
            // A pod that starts to run, say. Its group's view has changed, and that is all.
            return false;
        }
        if !same {
            self.nominations.forget_pod(id, new.stand);
            self.forget_class(class, serial);
        }
        self.revisit(group);
        self.notice(id, !same);
        (!same || !same_terms) && (stand.node().is_some() || self.had_a_pledge(group))
    }

    /// `moved` says that its stand or its labels are new.
    fn notice(&mut self, id: PodId, moved: bool) {
        let pod = &self.state.pods[id];
        if pod.stand == Stand::Waiting && pod.group.is_some() {
            self.attention.untriaged.set(id, true);
            self.nominations.to_adopt.set(id, pod.spec.nominated.is_some());
        }
        if moved && pod.stand.node().is_some() {
            self.attention.wake_sociable();
        }
        pod.group.into_iter().for_each(|group| self.attention.wake(group));
    }

    fn remove_pod(&mut self, id: PodId) -> bool {
        let pod = &self.state.pods[id];
        let (stand, group, class, serial) = (pod.stand, pod.group, pod.class, self.state.class(id).serial);
        let had_a_pledge = self.had_a_pledge(group);
        self.attention.untriaged.set(id, false);
        self.nominations.forget_pod(id, Stand::Ended);
        self.nominations.victim_is_gone(id);
        self.state.remove_pod(id);
        self.forget_class(class, serial);
        self.revisit(group);
        stand.node().is_some() || had_a_pledge
    }

    fn had_a_pledge(&self, group: Option<GroupId>) -> bool {
        group.and_then(|group| self.state.groups.get(group)).is_some_and(GroupEntry::asks_for_a_pledge)
    }

    /// Wakes a group that something has happened to, or forgets it if that was the end of it.
    fn revisit(&mut self, group: Option<GroupId>) {
        let Some(group) = group else { return };
        if self.state.groups.get(group).is_some() {
            return self.attention.wake(group);
        }
        self.attention.forget(group);
        if self.holds.release(&mut self.state, group) {
            self.attention.wake_all();
        }
    }

    fn put_group(&mut self, key: &GroupKey, spec: Option<Box<Group>>) -> bool {
        let old = self.state.groups.find(key).and_then(|group| self.state.groups[group].spec.as_deref());
        // Berth's own status writes come back as changes of these two fields.
        let only_status = old
            .zip(spec.as_deref())
            .is_some_and(|(old, new)| *old == Group { admitted: old.admitted, started: old.started, ..new.clone() });
        let matters = old.is_some() && !only_status;
        if spec.is_none() {
            self.state.namespace_quotas.count(&key.key, None);
        }
        let Some(group) = self.state.declare_group(key, spec) else { return false };
        self.revisit(Some(group));
        let entry = self.state.groups.get(group);
        matters || entry.is_some_and(|group| group.counts.placed > 0 && !only_status || group.is_reservation())
    }

    fn undo_bind(&mut self, id: PodId, retry_at: Time) -> bool {
        let pod = &mut self.state.pods[id];
        let (Some(_), Some(node)) = (pod.bound_in.take(), pod.stand.node()) else { return false };
        (pod.until, pod.evicted, pod.spec.bound_at) = (retry_at, false, None);
        self.nominations.victim_is_gone(id);
        self.state.set_stand(id, Stand::Waiting);
        self.state.nodes.drop_if_unused(node);
        self.notice(id, false);
        true
    }

    fn undo_eviction(&mut self, id: PodId) -> bool {
        let pod = &mut self.state.pods[id];
        let (true, None, Stand::Leaving(node)) = (std::mem::take(&mut pod.evicted), pod.spec.deleted_by, pod.stand)
        else {
            return false;
        };
        let (cohort, key) = (pod.cohort, pod.spec.key.clone());
        self.state.budgets.spend(&self.state.census, cohort, key.name(), -1);
        self.nominations.victim_is_gone(id);
        self.state.set_stand(id, Stand::Placed(node));
        true
    }

    /// In a plan, terminating pods are as good as gone.
    pub(crate) fn remove_leaving_pods(&mut self, except: Option<PodId>) {
        let leaving: Vec<PodId> = self.state.pods.leaving.iter().copied().filter(|&pod| Some(pod) != except).collect();
        for pod in leaving {
            self.apply(Change::RemovePod(self.state.pods[pod].spec.key.clone()));
        }
    }
}
