//! The cluster, as plain values for reports.

use foldhash::HashMap;

use super::Engine;
use crate::arena::{GroupId, NodeId, PodId, QueueId};
use crate::cluster::PodStatus;
use crate::model::{GroupKey, Key, Name, Resources};
use crate::queue::guarantees::real_capability;
use crate::queue::{admission, job_order, readiness};
use crate::report::{GroupView, NodeView, PodCounts, PodState, PodView, QueueView, Reason};

/// A share is a quotient, and one that falls this little short of a whole amount is shown as that amount.
const SHARE_ROUNDING: f64 = 1e-4;

impl Engine {
    /// The allocatable resources of all nodes together.
    pub fn capacity(&self) -> Resources {
        self.cluster.resources.resources(self.cluster.nodes.capacity.iter())
    }

    /// The queue tree, depth first, siblings by name, as of the last cycle or [`Self::refresh`].
    pub fn queues(&self) -> Vec<QueueView<'_>> {
        let queues = &self.cluster.queues;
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
        let cluster = &self.cluster;
        let names = &self.cluster.resources;
        let queue = &self.cluster.queues[id];
        let share = queue.share.0.iter().map(|&(resource, share)| (resource, (share + SHARE_ROUNDING) as i64));
        let ceiling = |(resource, total)| (resource, real_capability(cluster, id, resource, total));
        QueueView {
            queue: &queue.spec,
            depth: if id == cluster.queues.root { 0 } else { (queue.path.len() - 1).max(1) },
            is_leaf: queue.is_leaf(),
            share: names.resources(share),
            ceiling: names.resources(cluster.nodes.capacity.iter().map(ceiling)),
            used: names.resources(queue.account.used.iter()),
            waiting: names.resources(queue.usage.waiting.iter()),
            running_applications: queue.account.applications.len() as u32,
        }
    }

    /// Every node, in no particular order.
    pub fn nodes(&self) -> impl Iterator<Item = NodeView<'_>> {
        self.cluster.nodes.present().map(|(id, _)| self.node_view(id))
    }

    pub fn node(&self, name: &str) -> Option<NodeView<'_>> {
        self.cluster.nodes.find(name).filter(|&id| self.cluster.nodes[id].present).map(|id| self.node_view(id))
    }

    fn node_view(&self, id: NodeId) -> NodeView<'_> {
        let cluster = &self.cluster;
        let node = &self.cluster.nodes[id];
        NodeView {
            node: &node.spec,
            allocatable: node.allocatable_by_name(),
            card_loads: &node.card_loads,
            used: cluster.resources.resources(node.used.iter()),
            reserved_for: node.reserved_for.map(|group| &cluster.groups[group].key),
        }
    }

    /// Every pod, in no particular order.
    pub fn pods(&self) -> impl Iterator<Item = PodView<'_>> {
        self.cluster.pods.iter().map(|(id, _)| self.pod_view(id))
    }

    pub fn pod(&self, key: &Key) -> Option<PodView<'_>> {
        self.cluster.pods.find(key).map(|id| self.pod_view(id))
    }

    /// Whether this pod is being passed over as a victim, since it could not be deleted.
    pub fn is_passed_over(&self, pod: &Key) -> bool {
        self.cluster.pods.find(pod).is_some_and(|pod| self.cluster.refusals.of_pod(pod) > 0)
    }

    fn pod_view(&self, id: PodId) -> PodView<'_> {
        let cluster = &self.cluster;
        let pod = &self.cluster.pods[id];
        let group = cluster.group_of(id).map(|(_, group)| group);
        let name = |node| &cluster.nodes[node].spec.name;
        PodView {
            pod: &pod.spec,
            state: match pod.status() {
                PodStatus::Waiting => PodState::Waiting(pod.reason()),
                PodStatus::Nominated(node) => PodState::Nominated(name(node)),
                PodStatus::Placed(node) => PodState::Placed(name(node)),
                PodStatus::Terminating(node) => PodState::Leaving(name(node)),
                PodStatus::Victim(_) | PodStatus::Lifted | PodStatus::Gone(_) | PodStatus::Ended => PodState::Ended,
            },
            group: group.map(|group| &group.key),
            queue: group.and_then(|group| group.queue).map(|queue| &cluster.queues[queue].spec.name),
        }
    }

    /// Every group, in no particular order.
    pub fn groups(&self) -> impl Iterator<Item = GroupView<'_>> {
        self.cluster.groups.iter().map(|(id, _)| self.group_view(id))
    }

    /// The keys that [`Self::group`] knows, in no particular order.
    pub fn group_keys(&self) -> impl Iterator<Item = &GroupKey> {
        self.cluster.groups.keys()
    }

    /// A declared group, or that of a controller.
    pub fn group(&self, key: &GroupKey) -> Option<GroupView<'_>> {
        self.cluster.groups.find(key).map(|id| self.group_view(id))
    }

    fn group_view(&self, id: GroupId) -> GroupView<'_> {
        let cluster = &self.cluster;
        let group = &self.cluster.groups[id];
        let counts = self.cluster.groups[id].counts;
        let mut refusal = readiness::fault(cluster, id).or_else(|| admission::refusal(cluster, id));
        if let Some(wait) = &mut refusal {
            admission::name_kept(cluster, id, wait);
        }
        GroupView {
            key: &group.key,
            declared: group.spec.as_deref(),
            queue: group.queue.map(|queue| &cluster.queues[queue].spec.name),
            admitted: group.admitted,
            ready: group.queue.is_some() && group.is_ready(),
            counts: PodCounts {
                waiting: (counts.waiting + counts.nominated) as u32,
                placed: counts.placed as u32,
                running: counts.running as u32,
                leaving: counts.terminating as u32,
                succeeded: counts.succeeded as u32,
                failed: counts.failed as u32,
            },
            used: cluster.resources.resources(group.used.iter()),
            refusal,
        }
    }

    /// The pods of such a group, in no particular order.
    pub fn members(&self, key: &GroupKey) -> impl Iterator<Item = PodView<'_>> + use<'_> {
        self.cluster
            .groups
            .find(key)
            .into_iter()
            .flat_map(|group| &self.cluster.groups[group].pods)
            .map(|&pod| self.pod_view(pod))
    }

    /// The declared groups whose [`GroupView`] may have changed since the last call.
    pub fn take_changed_groups(&mut self) -> Vec<GroupKey> {
        self.cluster.groups.changed.take().into_iter().map(|id| self.cluster.groups[id].key.clone()).collect()
    }

    /// For each of these leaves, its groups with waiting pods, in the order that it would serve them.
    pub fn lines<'a>(&self, queues: impl IntoIterator<Item = &'a Name>) -> Vec<Vec<GroupKey>> {
        let cluster = &self.cluster;
        let mut waiting: HashMap<Option<QueueId>, Vec<GroupId>> = HashMap::default();
        for (id, group) in cluster.groups.iter().filter(|(_, group)| group.counts.waiting > 0) {
            waiting.entry(group.queue).or_default().push(id);
        }
        let line = |name: &Name| {
            let mut groups =
                cluster.queues.find(name).and_then(|queue| waiting.remove(&Some(queue))).unwrap_or_default();
            job_order::sort_waiting_line(cluster, &mut groups);
            groups.into_iter().map(|group| cluster.groups[group].key.clone()).collect()
        };
        queues.into_iter().map(line).collect()
    }

    /// How many pods wait for each reason, in the order of [`Reason::ALL`]. It costs nothing.
    pub fn waiting_counts(&self) -> [(Reason, usize); 8] {
        Reason::ALL.map(|reason| (reason, self.cluster.pods.count_waiting_for(reason)))
    }
}
