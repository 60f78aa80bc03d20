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
    stirred: bool,
    wake_unschedulable: bool,
    wake_affinity_waiters: bool,
    /// The first deadline. When it comes every unschedulable group is woken, and names its deadlines again.
    alarm: Option<Time>,
    /// The same, but it lapses if no group is unschedulable.
    review: Option<Time>,
    /// Pods that have yet to be compared with the sizes of the nodes.
    pub untriaged: IdSet<PodId>,
    /// The epoch of the nodes at the last refresh.
    pub epoch: Option<u64>,
}

impl SchedulingQueue {
    pub fn wake(&mut self, group: GroupId) {
        self.awake.set(group, true);
        self.stirred = true;
    }

    pub fn wake_all(&mut self) {
        (self.wake_unschedulable, self.stirred) = (true, true);
    }

    pub fn wake_affinity_waiters(&mut self) {
        (self.wake_affinity_waiters, self.stirred) = (true, true);
    }

    pub fn wake_all_at(&mut self, time: Time) {
        self.alarm = Some(self.alarm.map_or(time, |alarm| alarm.min(time)));
    }

    pub fn review_at(&mut self, time: Time) {
        self.review.get_or_insert(time);
    }

    pub fn park(&mut self, group: GroupId, unschedulable: bool, affinity_waiters: bool) {
        self.unschedulable.set(group, unschedulable);
        self.affinity_waiters.set(group, affinity_waiters);
    }

    pub fn forget(&mut self, group: GroupId) {
        self.awake.set(group, false);
        self.park(group, false, false);
    }

    pub fn next_due(&self) -> Option<Time> {
        let review = self.review.filter(|_| !self.unschedulable.is_empty());
        self.stirred.then_some(Time(0)).into_iter().chain(self.alarm).chain(review).min()
    }

    pub fn is_due(&mut self, now: Time) -> bool {
        let (alarm, review) = (self.alarm.take_if(|time| *time <= now), self.review.take_if(|time| *time <= now));
        if alarm.is_some() || (review.is_some() && !self.unschedulable.is_empty()) {
            self.wake_all();
        }
        self.stirred
    }

    pub fn awake(&mut self) -> Vec<GroupId> {
        self.gather();
        self.awake.iter().collect()
    }

    pub fn take_awake(&mut self) -> Vec<GroupId> {
        self.gather();
        self.stirred = false;
        self.awake.take()
    }

    fn gather(&mut self) {
        if std::mem::take(&mut self.wake_unschedulable) {
            self.awake.extend(&self.unschedulable);
        }
        if std::mem::take(&mut self.wake_affinity_waiters) {
            self.awake.extend(&self.affinity_waiters);
        }
    }
}
