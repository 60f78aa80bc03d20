//! Which groups the next cycle looks at. A group that failed sleeps until something happens that could help it.

use crate::arena::{GroupId, IdSet, PodId};
use crate::model::Time;

#[derive(Default)]
pub struct SchedulingQueue {
    awake: IdSet<GroupId>,
    /// The groups that want something, awake or not.
    unschedulable: IdSet<GroupId>,
    /// Those of them that the arrival of another pod on a node can help, through affinity or spread.
    affinity_waiters: IdSet<GroupId>,
    has_work: bool,
    wakes_unschedulable: bool,
    wakes_affinity_waiters: bool,
    /// The first deadline. When it comes every unschedulable group is woken, and names its deadlines again.
    alarm: Option<Time>,
    /// The same, but it lapses if no group is unschedulable.
    review: Option<Time>,
    /// Pods that have yet to be compared with the sizes of the nodes.
    pub untriaged: IdSet<PodId>,
    /// The epoch of the nodes that the others were compared with.
    pub nodes_epoch: Option<u64>,
}

impl SchedulingQueue {
    pub fn wake(&mut self, group: GroupId) {
        self.awake.set(group, true);
        self.has_work = true;
    }

    pub fn wake_all(&mut self) {
        self.wakes_unschedulable = true;
        self.has_work = true;
    }

    pub fn wake_affinity_waiters(&mut self) {
        self.wakes_affinity_waiters = true;
        self.has_work = true;
    }

    pub fn wake_all_at(&mut self, time: Time) {
        self.alarm = Some(self.alarm.map_or(time, |alarm| alarm.min(time)));
    }

    pub fn review_at(&mut self, time: Time) {
        self.review.get_or_insert(time);
    }

    pub fn put_to_sleep(&mut self, group: GroupId, is_unschedulable: bool, is_affinity_waiter: bool) {
        self.unschedulable.set(group, is_unschedulable);
        self.affinity_waiters.set(group, is_affinity_waiter);
    }

    pub fn forget(&mut self, group: GroupId) {
        self.awake.set(group, false);
        self.put_to_sleep(group, false, false);
    }

    pub fn next_due(&self) -> Option<Time> {
        let at_once = self.has_work.then_some(Time(0));
        let review = self.review.filter(|_| !self.unschedulable.is_empty());
        [at_once, self.alarm, review].into_iter().flatten().min()
    }

    pub fn is_due(&mut self, now: Time) -> bool {
        let is_alarm_due = self.alarm.take_if(|time| *time <= now).is_some();
        let is_review_due = self.review.take_if(|time| *time <= now).is_some();
        if is_alarm_due || (is_review_due && !self.unschedulable.is_empty()) {
            self.wake_all();
        }
        self.has_work
    }

    pub fn awake(&mut self) -> Vec<GroupId> {
        self.gather();
        self.awake.iter().collect()
    }

    pub fn take_awake(&mut self) -> Vec<GroupId> {
        self.gather();
        self.has_work = false;
        self.awake.take()
    }

    fn gather(&mut self) {
        if std::mem::take(&mut self.wakes_unschedulable) {
            self.awake.extend(&self.unschedulable);
        }
        if std::mem::take(&mut self.wakes_affinity_waiters) {
            self.awake.extend(&self.affinity_waiters);
        }
    }
}
