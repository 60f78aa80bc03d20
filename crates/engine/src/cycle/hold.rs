//! Nodes that are left to drain for an overdue pod or gang, so that small pods cannot starve it.

use std::time::Duration;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use super::Unit;
use crate::Engine;
use crate::arena::{GroupId, NodeId, PodId, QueueId, ShapeId};
use crate::cluster::{Cluster, PodStatus};
use crate::filter::{HoldPass, Passes};
use crate::model::{Key, Name, Time};

/// How long a group for which no nodes could be found waits before it looks again.
const RETRY: Duration = Duration::from_mins(1);

#[derive(Clone)]
struct NodeReservation {
    group: GroupId,
    /// The pod that it is for, unless that is the group's whole minimum.
    pod: Key,
    queue: QueueId,
    priority: i32,
    nodes: Vec<NodeId>,
    until: Time,
}

/// At most one for each queue, oldest first.
#[derive(Default)]
pub struct NodeReservations(Vec<NodeReservation>);

impl NodeReservations {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_for(&self, group: GroupId) -> bool {
        self.0.iter().any(|hold| hold.group == group)
    }

    /// A hold never stands against a higher priority, a queue within its guarantee or a DaemonSet's pod.
    pub fn pass_for(&self, cluster: &Cluster, pod: PodId) -> HoldPass {
        let Some((id, group)) = cluster.group_of(pod).filter(|_| !self.is_empty()) else { return HoldPass::All };
        let guaranteed = group.queue.is_some_and(|queue| cluster.is_within_guarantee(queue, cluster.need(pod)));
        if guaranteed || cluster.pods[pod].has(|member| member.is_daemon_pod) {
            return HoldPass::All;
        }
        HoldPass::Of(
            self.0
                .iter()
                .filter(|hold| hold.group == id || hold.priority < cluster.priority(pod))
                .map(|hold| hold.group)
                .collect(),
        )
    }

    /// Returns whether the group had a hold.
    pub fn release(&mut self, cluster: &mut Cluster, group: GroupId) -> bool {
        let Some(at) = self.0.iter().position(|hold| hold.group == group) else { return false };
        mark_nodes(cluster, &self.0.remove(at).nodes, None);
        true
    }

    /// The next review finds out whether the rest of the hold is still enough.
    pub fn forget_node(&mut self, cluster: &mut Cluster, name: &Name) {
        if let Some(node) = cluster.nodes.find(name).filter(|&node| cluster.nodes[node].reserved_for.is_some()) {
            cluster.nodes[node].reserved_for = None;
            self.0.iter_mut().for_each(|hold| hold.nodes.retain(|&each| each != node));
        }
    }
}

fn mark_nodes(cluster: &mut Cluster, nodes: &[NodeId], holder: Option<GroupId>) {
    for &node in nodes {
        cluster.nodes[node].reserved_for = holder;
        cluster.nodes.note_change(node);
    }
}

impl Engine {
    pub(super) fn release_hold(&mut self, group: GroupId) {
        if self.holds.release(&mut self.cluster, group) {
            self.scheduling_queue.wake_all();
        }
    }

    /// Ends the holds that have lapsed or lost their point, then makes one for the oldest overdue group of each queue.
    pub(super) fn review_holds(&mut self, groups: &[GroupId]) {
        let mut pods = Vec::new();
        for hold in self.holds.0.clone() {
            if hold.until <= self.now {
                self.cluster.groups[hold.group].no_hold_before = self.now + self.options.hold_time;
            }
            let unit =
                self.overdue_unit(hold.group, Some(&hold.pod), &mut pods).filter(|unit| unit.queue == hold.queue);
            if unit.is_some_and(|unit| self.nodes_to_hold(&unit, Some(&hold.nodes)).is_some()) {
                self.scheduling_queue.wake_all_at(hold.until);
            } else {
                // Were it held again at once, and found wanting again, the cycles would never end.
                let group = &mut self.cluster.groups[hold.group];
                group.no_hold_before = group.no_hold_before.max(self.now + Duration::from_secs(1));
                self.release_hold(hold.group);
            }
        }

        let mut served: HashSet<QueueId> = self.holds.0.iter().map(|hold| hold.queue).collect();
        for &group in groups {
            let entry = &self.cluster.groups[group];
            if entry.sla_wait.is_none() || entry.queue.is_none_or(|queue| served.contains(&queue)) {
                continue;
            }
            let Some(unit) = self.overdue_unit(group, None, &mut pods) else { continue };
            let mark = self.cluster.mark();
            let fits_now = self.place(&unit).is_some();
            self.cluster.roll_back(mark);
            if fits_now || self.hold_for(&unit) {
                served.insert(unit.queue);
            }
        }
    }

    /// The group's next turn, if that is overdue and only room stands in its way.
    fn overdue_unit<'a>(&mut self, group: GroupId, only: Option<&Key>, pods: &'a mut Vec<PodId>) -> Option<Unit<'a>> {
        pods.clear();
        if self.cluster.groups[group].counts.nominated > 0 || !self.may_take_turns(group) {
            return None;
        }
        self.line_up(group, true, pods);
        pods.retain(|&pod| !self.cluster.pods[pod].impossible);
        if !self.cluster.groups[group].is_forming() {
            pods.retain(|&pod| only.is_none_or(|key| *key == self.cluster.pods[pod].spec.key));
            pods.truncate(1);
        }
        Some(Unit::new(&self.cluster, group, pods)).filter(|unit| self.deserves_hold(unit))
    }

    fn deserves_hold(&mut self, unit: &Unit) -> bool {
        let group = &self.cluster.groups[unit.group];
        let (Some(sla_wait), Some(&first)) = (group.sla_wait, unit.first_choice.first()) else { return false };
        let since = if group.counts.ready() == 0 { group.created } else { self.cluster.pods[first].spec.created };
        let due = (since + sla_wait).max(group.no_hold_before);
        if due > self.now {
            self.scheduling_queue.wake_all_at(due);
        }
        due <= self.now && self.cluster.may_grow(unit.group, &unit.need)
    }

    /// Holds nodes for a unit that does not fit, if it is overdue and its queue has no hold. Returns whether it did.
    pub(super) fn hold_for(&mut self, unit: &Unit) -> bool {
        let is_possible = unit.is_gang || unit.first_choice.iter().all(|&pod| !self.cluster.pods[pod].impossible);
        if !is_possible || self.holds.0.iter().any(|hold| hold.queue == unit.queue) || !self.deserves_hold(unit) {
            return false;
        }
        let signature = self.signature(unit);
        let nodes = if self.memos.no_hold.contains(&signature) { None } else { self.nodes_to_hold(unit, None) };
        let Some(nodes) = nodes else {
            self.memos.no_hold.insert(signature);
            self.cluster.groups[unit.group].no_hold_before = self.now + RETRY;
            self.scheduling_queue.wake_all_at(self.now + RETRY);
            return false;
        };
        mark_nodes(&mut self.cluster, &nodes, Some(unit.group));
        let (until, priority) = (self.now + self.options.hold_time, unit.priority(&self.cluster));
        self.scheduling_queue.wake_all_at(until);
        let pod = self.cluster.pods[unit.first_choice[0]].spec.key.clone();
        self.holds.0.push(NodeReservation { group: unit.group, pod, queue: unit.queue, priority, nodes, until });
        true
    }

    /// As few nodes as will take the whole unit once Berth's own pods on them end, those nearest to that first.
    fn nodes_to_hold(&mut self, unit: &Unit, among: Option<&[NodeId]>) -> Option<Vec<NodeId>> {
        let mark = self.cluster.mark();
        let mut choices: HashMap<ShapeId, Vec<NodeId>> = HashMap::default();
        let seated = self.fill(unit, &mut |engine, pod| {
            let shape = engine.cluster.pods[pod].shape;
            let nodes = choices.entry(shape).or_insert_with(|| engine.nearest_first(pod, among));
            // Like pods fill one node before they open the next, so the search starts where the last one ended.
            let found = (0..nodes.len()).find(|&at| engine.seat_on_drained(pod, nodes[at]));
            found.inspect(|&at| nodes.rotate_left(at)).is_some()
        });
        let mut nodes: Vec<NodeId> =
            self.seats_of(&seated.unwrap_or_default()).into_iter().map(|(_, node)| node).collect();
        self.cluster.roll_back(mark);
        let mut seen = HashSet::default();
        nodes.retain(|&node| seen.insert(node));
        Some(nodes).filter(|nodes| !nodes.is_empty())
    }

    /// The nodes that could take a pod without Berth's own pods, by how much of their room has yet to come free.
    fn nearest_first(&mut self, pod: PodId, among: Option<&[NodeId]>) -> Vec<NodeId> {
        let prepared = self.search.prepared(&self.cluster, pod, self.passes(pod));
        let (candidates, cluster) = (self.search.candidates(&self.cluster, &prepared), &self.cluster);
        let free = || {
            candidates
                .ranks()
                .map(|rank| self.search.node_table.node(rank))
                .filter(|&node| cluster.nodes[node].reserved_for.is_none())
                .collect()
        };
        let mut nodes: Vec<NodeId> = among.map_or_else(free, <[NodeId]>::to_vec);
        nodes.retain(|&node| {
            let foreign = cluster.nodes[node].residents.iter().filter(|resident| resident.group.is_none());
            let foreign: SmallVec<[_; 8]> = foreign.map(|resident| &cluster.shapes[resident.shape].need).collect();
            let taken = |resource| foreign.iter().map(|need| need.get(resource)).fold(0, i64::saturating_add);
            prepared
                .need
                .iter()
                .all(|(resource, amount)| amount <= cluster.nodes[node].allocatable.get(resource) - taken(resource))
        });
        let lack = |node: NodeId| {
            prepared.need.iter().map(move |(resource, amount)| {
                (resource, amount.saturating_sub(cluster.nodes[node].free(resource)).max(0))
            })
        };
        nodes.sort_by_cached_key(|&node| cluster.size(&lack(node).collect()));
        nodes
    }

    fn seat_on_drained(&mut self, pod: PodId, node: NodeId) -> bool {
        let (mark, group) = (self.cluster.mark(), self.cluster.pods[pod].group);
        let is_gang = group.is_some_and(|group| self.cluster.groups[group].is_forming());
        let ends = |other: PodId| {
            let other = &self.cluster.pods[other];
            // Its own gang's pods stay, and so do the ones seated in this trial.
            let stays = other.group == group && (is_gang || other.status == PodStatus::Nominated(node));
            other.has(|member| !member.is_daemon_pod) && !stays
        };
        let ending: Vec<PodId> = self.cluster.nodes[node]
            .residents
            .iter()
            .map(|resident| resident.pod)
            .filter(|&other| ends(other))
            .collect();
        ending.into_iter().for_each(|other| self.cluster.set_status(other, PodStatus::Lifted));
        let passes = Passes { holds: HoldPass::All, ..self.passes(pod) };
        let fits = self.search.fits(&self.cluster, pod, passes, node);
        if fits {
            self.cluster.set_status(pod, PodStatus::Nominated(node))
        } else {
            self.cluster.roll_back(mark)
        }
        fits
    }
}
