//! The state, as plain values for reports.

use foldhash::HashMap;

use crate::Engine;
use crate::arena::{GroupId, NodeId, PodId, QueueId};
use crate::model::{GroupKey, Key, Name, Resources};
use crate::queue::Ticket;
use crate::report::{GroupView, NodeView, PodCounts, PodState, PodView, QueueView, Reason};
use crate::state::Stand;

impl Engine {
    /// The allocatable resources of all nodes together.
    pub fn capacity(&self) -> Resources {
        self.state.resources.resources(self.state.nodes.capacity.iter())
    }

    /// The queue tree, depth first, siblings by name, as of the last cycle or [`Self::refresh`].
    pub fn queues(&self) -> Vec<QueueView<'_>> {
        let queues = &self.state.queues;
        let mut cut_off: Vec<QueueId> =
            queues.iter().filter(|(_, queue)| queue.path.last() != Some(&queues.root)).map(|(id, _)| id).collect();
        cut_off.sort_by_key(|&id| &queues[id].spec.name);
        queues
            .attached
            .iter()
            .chain(&cut_off)
            .filter(|&&id| queues[id].present)
            .map(|&id| self.queue_view(id))
            .collect()
    }

    fn queue_view(&self, id: QueueId) -> QueueView<'_> {
        let (state, names, queue) = (&self.state, &self.state.resources, &self.state.queues[id]);
        QueueView {
            queue: &queue.spec,
            depth: if id == state.queues.root { 0 } else { (queue.path.len() - 1).max(1) },
            is_leaf: queue.is_leaf(),
            share: names.resources(queue.share.0.iter().map(|&(resource, share)| (resource, (share + 1e-4) as i64))),
            ceiling: names.resources(
                state.nodes.capacity.iter().map(|(resource, _)| (resource, state.real_capability(id, resource))),
            ),
            used: names.resources(queue.account.used.iter()),
            waiting: names.resources(queue.books.waiting.iter()),
            running_applications: queue.account.applications.len() as u32,
        }
    }

    /// Every node, in no particular order.
    pub fn nodes(&self) -> impl Iterator<Item = NodeView<'_>> {
        self.state.nodes.present().map(|(id, _)| self.node_view(id))
    }

    pub fn node(&self, name: &str) -> Option<NodeView<'_>> {
        self.state.nodes.find(name).filter(|&id| self.state.nodes[id].present).map(|id| self.node_view(id))
    }

    fn node_view(&self, id: NodeId) -> NodeView<'_> {
        let (state, node) = (&self.state, &self.state.nodes[id]);
        NodeView {
            node: &node.spec,
            used: state.resources.resources(node.used.iter()),
            held_for: node.held_for.map(|group| &state.groups[group].key),
        }
    }

    /// Every pod, in no particular order.
    pub fn pods(&self) -> impl Iterator<Item = PodView<'_>> {
        self.state.pods.iter().map(|(id, _)| self.pod_view(id))
    }

    pub fn pod(&self, key: &Key) -> Option<PodView<'_>> {
        self.state.pods.find(key).map(|id| self.pod_view(id))
    }

    fn pod_view(&self, id: PodId) -> PodView<'_> {
        let (state, pod) = (&self.state, &self.state.pods[id]);
        let (group, name) = (state.group_of(id).map(|(_, group)| group), |node| &state.nodes[node].spec.name);
        PodView {
            pod: &pod.spec,
            state: match pod.stand {
                Stand::Waiting => PodState::Waiting(pod.reason()),
                Stand::Nominated(node) => PodState::Nominated(name(node)),
                Stand::Placed(node) => PodState::Placed(name(node)),
                Stand::Leaving(node) => PodState::Leaving(name(node)),
                Stand::Victim(_) | Stand::Away | Stand::Ended => PodState::Ended,
            },
            group: group.map(|group| &group.key),
            queue: group.and_then(|group| group.queue).map(|queue| &state.queues[queue].spec.name),
        }
    }

    /// Every group, in no particular order.
    pub fn groups(&self) -> impl Iterator<Item = GroupView<'_>> {
        self.state.groups.iter().map(|(id, _)| self.group_view(id))
    }

    /// The keys that [`Self::group`] knows, in no particular order.
    pub fn group_keys(&self) -> impl Iterator<Item = &GroupKey> {
        self.state.groups.keys()
    }

    /// A declared group, or that of a controller.
    pub fn group(&self, key: &GroupKey) -> Option<GroupView<'_>> {
        self.state.groups.find(key).map(|id| self.group_view(id))
    }

    fn group_view(&self, id: GroupId) -> GroupView<'_> {
        let (state, group, counts) = (&self.state, &self.state.groups[id], self.state.groups[id].counts);
        GroupView {
            key: &group.key,
            declared: group.spec.as_deref(),
            queue: group.queue.map(|queue| &state.queues[queue].spec.name),
            admitted: group.admitted,
            ready: group.queue.is_some() && group.is_ready(),
            counts: PodCounts {
                waiting: (counts.waiting + counts.nominated) as u32,
                placed: counts.placed as u32,
                running: counts.running as u32,
                leaving: counts.leaving as u32,
                succeeded: counts.succeeded as u32,
                failed: counts.failed as u32,
            },
            used: state.resources.resources(group.used.iter()),
            refusal: self.fault(id).or_else(|| self.admission_refusal(id)),
        }
    }

    /// The pods of such a group, in no particular order.
    pub fn members(&self, key: &GroupKey) -> impl Iterator<Item = PodView<'_>> + use<'_> {
        self.state
            .groups
            .find(key)
            .into_iter()
            .flat_map(|group| &self.state.groups[group].pods)
            .map(|&pod| self.pod_view(pod))
    }

    /// The declared groups whose [`GroupView`] may have changed since the last call.
    pub fn take_changed_groups(&mut self) -> Vec<GroupKey> {
        self.state.groups.changed.take().into_iter().map(|id| self.state.groups[id].key.clone()).collect()
    }

    /// For each of these leaves, its groups with waiting pods, in the order that it would serve them.
    pub fn lines<'a>(&self, queues: impl IntoIterator<Item = &'a Name>) -> Vec<Vec<GroupKey>> {
        let (state, mut waiting) = (&self.state, HashMap::<_, Vec<GroupId>>::default());
        for (id, group) in state.groups.iter().filter(|(_, group)| group.counts.waiting > 0) {
            waiting.entry(group.queue).or_default().push(id);
        }
        let line = |name: &Name| {
            let groups = state.queues.find(name).and_then(|queue| waiting.remove(&Some(queue))).unwrap_or_default();
            self.in_order(groups).into_iter().map(|group| state.groups[group].key.clone()).collect()
        };
        queues.into_iter().map(line).collect()
    }

    pub(crate) fn waiting_line(&self, queue: QueueId) -> Vec<GroupId> {
        let all = self.state.groups.iter();
        let waiting = all.filter(|(_, group)| group.queue == Some(queue) && group.counts.waiting > 0);
        self.in_order(waiting.map(|(id, _)| id).collect())
    }

    fn in_order(&self, mut groups: Vec<GroupId>) -> Vec<GroupId> {
        let state = &self.state;
        self.sort_by_age(&mut groups);
        groups.sort_by_cached_key(|&id| {
            let waiting = state.groups[id].pods.iter().filter(|&&pod| state.pods[pod].stand == Stand::Waiting);
            (
                !state.groups[id].is_half_bound(),
                Ticket::new(state, id, 0, waiting.map(|&pod| state.priority(pod)).max().unwrap_or(0)),
            )
        });
        groups
    }

    /// How many pods wait for each reason, in the order of [`Reason::ALL`]. It costs nothing.
    pub fn waiting_counts(&self) -> [(Reason, usize); 8] {
        Reason::ALL.map(|reason| (reason, self.state.pods.reasons[reason as usize]))
    }
}
