//! Which groups the next cycle looks at. A group that failed sleeps until something happens that could help it.
//!
//! | It sleeps | Until |
//! |---|---|
//! | In the `backlog`, if it lacks only room or quota | Its turn comes while there is an opening that it could use |
//! | Lightly, if it also waits for admission, for its victims or the like | Any room or quota comes free |
//! | Deeply, if no pod's end could help it | It is edited, or the nodes or queues are |
//!
//! Changes that seldom help, and changes of the reason why a group waits, are left to a *review* of all sleepers.

mod alarms;
mod backlog;
mod openings;

pub use backlog::{Backlog, Place, Sleeper};
pub use openings::{Openings, Wants};

use std::time::Duration;

use self::alarms::Alarms;
use crate::arena::{GroupId, IdSet, NodeId, PodId, QueueId, SelectorId};
use crate::cluster::Cluster;
use crate::model::Time;

/// How soon a review follows a placement, and the longest that any is put off.
pub const REVIEW_DELAY: Duration = Duration::from_secs(5);
/// After room has come free, the review is put off by this much for each group of the backlog. Reviews then take the
/// same small part of the time, however long the backlog is.
const REVIEW_DELAY_PER_GROUP: Duration = Duration::from_millis(4);
/// A review wakes this many groups of the backlog in each cycle, so that binds need not wait for all of it.
const REVIEWS_PER_CYCLE: usize = 256;
/// So many of a leaf's oldest groups are woken to see whether one of them should have a reservation.
const OLDEST_TO_WAKE: usize = 8;

pub enum Sleep {
    /// It wants nothing.
    Satisfied,
    InBacklog(QueueId, Sleeper),
    Light {
        /// The arrival of another pod on a node can help it too, through affinity or spread.
        relies_on_others: bool,
    },
    Deep,
}

#[derive(Default)]
pub struct SchedulingQueue {
    awake: IdSet<GroupId>,
    pub backlog: Backlog,
    /// The groups that want something and are not in the backlog, awake or not.
    unschedulable: IdSet<GroupId>,
    /// Those of them that sleep lightly.
    light_sleepers: IdSet<GroupId>,
    /// Those of these that rely on others.
    affinity_waiters: IdSet<GroupId>,
    has_work: bool,
    wakes_everyone: bool,
    wakes_light_sleepers: bool,
    wakes_affinity_waiters: bool,
    openings: Openings,
    /// The backlog must be offered the openings, even if they name no node.
    has_openings: bool,
    alarms: Alarms,
    /// The first deadline that concerns everyone. When it comes all groups are woken, and name their deadlines again.
    alarm: Option<Time>,
    /// When the next review starts. It lapses if no group sleeps.
    review: Option<Time>,
    /// What is left of the review under way, the next last.
    to_review: Vec<GroupId>,
    /// Pods that have yet to be compared with the sizes of the nodes.
    pub untriaged: IdSet<PodId>,
    /// The epoch of the nodes that the others were compared with.
    pub nodes_epoch: Option<u64>,
}

impl SchedulingQueue {
    pub fn wake(&mut self, group: GroupId) {
        self.backlog.remove(group);
        self.awake.set(group, true);
        self.has_work = true;
    }

    pub fn wake_all(&mut self) {
        self.wakes_everyone = true;
        self.has_work = true;
    }

    pub fn is_waking_all(&self) -> bool {
        self.wakes_everyone
    }

    pub fn wake_at(&mut self, group: GroupId, time: Time) {
        self.alarms.set(group, time);
    }

    pub fn wake_all_at(&mut self, time: Time) {
        self.alarm = Some(self.alarm.map_or(time, |alarm| alarm.min(time)));
    }

    /// Returns whether the leaf had any in the backlog.
    pub fn wake_oldest(&mut self, leaf: QueueId) -> bool {
        let oldest = self.backlog.oldest(leaf, OLDEST_TO_WAKE);
        for &group in &oldest {
            self.wake(group);
        }
        !oldest.is_empty()
    }

    pub fn review_at(&mut self, time: Time) {
        self.review = Some(self.review.map_or(time, |review| review.min(time)));
    }

    /// Some quota, a share or a promise may allow more than it did.
    pub fn open_quota(&mut self) {
        self.has_openings = true;
        self.wakes_light_sleepers = true;
        self.has_work = true;
    }

    /// A node that is present may take more than it did, and so may the queues of the pods that have left it.
    pub fn open_node(&mut self, node: NodeId) {
        self.openings.nodes.insert(node);
        self.open_quota();
    }

    /// A node has come, gone or been edited.
    pub fn note_node_change(&mut self, node: NodeId, is_present: bool) {
        if is_present {
            self.openings.nodes.insert(node);
        } else {
            self.openings.nodes.remove(&node);
        }
        self.openings.have_nodes_changed = true;
        self.open_quota();
    }

    /// Pods that these selectors count, or keep away, have come to a node or left one.
    #[inline]
    pub fn note_new_counts(&mut self, selectors: &[SelectorId]) {
        for &selector in selectors {
            self.openings.selectors.insert(selector);
            self.wakes_affinity_waiters = true;
            self.has_work = true;
        }
    }

    pub fn put_to_sleep(&mut self, cluster: &Cluster, group: GroupId, sleep: Sleep) {
        self.unschedulable.set(group, matches!(sleep, Sleep::Light { .. } | Sleep::Deep));
        self.light_sleepers.set(group, matches!(sleep, Sleep::Light { .. }));
        self.affinity_waiters.set(group, matches!(sleep, Sleep::Light { relies_on_others: true }));
        match sleep {
            Sleep::InBacklog(leaf, sleeper) if !self.awake.contains(group) => {
                self.backlog.insert(cluster, leaf, sleeper)
            }
            Sleep::Satisfied => self.alarms.cancel(group),
            Sleep::InBacklog(..) | Sleep::Light { .. } | Sleep::Deep => {}
        }
    }

    pub fn forget(&mut self, cluster: &Cluster, group: GroupId) {
        self.awake.set(group, false);
        self.backlog.remove(group);
        self.put_to_sleep(cluster, group, Sleep::Satisfied);
    }

    fn has_sleepers(&self) -> bool {
        self.backlog.len() > 0 || !self.unschedulable.is_empty()
    }

    pub fn next_due(&self) -> Option<Time> {
        let at_once = self.has_work.then_some(Time(0));
        let review = self.review.filter(|_| self.has_sleepers());
        [at_once, self.alarm, self.alarms.first(), review].into_iter().flatten().min()
    }

    pub fn is_due(&mut self, cluster: &Cluster, now: Time) -> bool {
        if self.alarm.take_if(|time| *time <= now).is_some() {
            self.wake_all();
        }
        while let Some(group) = self.alarms.take_due(now) {
            self.wake(group);
        }
        if self.review.take_if(|time| *time <= now).is_some() && self.has_sleepers() {
            self.start_review(cluster);
        }
        self.has_work
    }

    fn start_review(&mut self, cluster: &Cluster) {
        self.has_work = true;
        self.awake.extend(&self.unschedulable);
        if cluster.options.keeps_reasons_fresh {
            self.backlog.recount_wants();
            self.to_review.clear();
            for &leaf in &cluster.queues.attached {
                self.to_review.extend(self.backlog.groups_of(leaf));
            }
            self.to_review.reverse();
        } else {
            self.has_openings = true;
        }
        for leaf in self.backlog.leaves() {
            if self.backlog.has_any_that_can_be_overdue(leaf) {
                self.wake_oldest(leaf);
            }
        }
    }

    pub fn awake(&mut self, cluster: &Cluster) -> Vec<GroupId> {
        self.gather(cluster);
        self.awake.iter().collect()
    }

    /// The groups for a cycle, and the openings, if there are any that the backlog could use.
    pub fn take_awake(&mut self, cluster: &Cluster) -> (Vec<GroupId>, Option<Openings>) {
        self.gather(cluster);
        for _ in 0..REVIEWS_PER_CYCLE {
            let Some(group) = self.to_review.pop() else { break };
            if self.backlog.contains(group) {
                self.wake(group);
            }
        }
        self.has_work = !self.to_review.is_empty();

        let openings = std::mem::take(&mut self.openings);
        let has_freed_something = std::mem::take(&mut self.has_openings) && self.backlog.len() > 0;
        if has_freed_something && cluster.options.keeps_reasons_fresh {
            let delay = REVIEW_DELAY_PER_GROUP.saturating_mul(self.backlog.len() as u32);
            self.review_at(cluster.now + delay.min(REVIEW_DELAY));
        }
        let is_of_use = has_freed_something || openings.selectors.iter().any(|&each| self.backlog.is_watching(each));
        (self.awake.take(), is_of_use.then_some(openings))
    }

    /// For a cycle that ended before the backlog had been offered all of these.
    pub fn keep_openings(&mut self, openings: Openings) {
        self.openings.nodes.extend(openings.nodes);
        self.openings.selectors.extend(openings.selectors);
        self.openings.have_nodes_changed |= openings.have_nodes_changed;
        self.has_openings = true;
        self.has_work = true;
    }

    fn gather(&mut self, cluster: &Cluster) {
        let wakes_everyone = std::mem::take(&mut self.wakes_everyone);
        if wakes_everyone {
            for group in std::mem::take(&mut self.backlog).groups() {
                self.awake.set(group, true);
            }
            self.to_review.clear();
        }
        if wakes_everyone || self.openings.have_nodes_changed {
            self.awake.extend(&self.unschedulable);
        }
        if self.openings.have_nodes_changed {
            // Their places in the line follow from their shares of the cluster.
            let has_pods_on_nodes = |&group: &GroupId| cluster.groups[group].counts.on_nodes() > 0;
            for group in self.backlog.groups().filter(has_pods_on_nodes).collect::<Vec<_>>() {
                self.wake(group);
            }
        }
        if std::mem::take(&mut self.wakes_light_sleepers) {
            self.awake.extend(&self.light_sleepers);
        }
        if std::mem::take(&mut self.wakes_affinity_waiters) {
            self.awake.extend(&self.affinity_waiters);
        }
    }
}
