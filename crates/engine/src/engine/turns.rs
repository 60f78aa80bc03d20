//! The allocation: groups take turns, and the order is worked out again after each.

use std::ops::{Bound, Range};

use foldhash::HashMap;

use super::cycle::Cycle;
use super::overtaking::BeyondShare;
use super::scheduling_queue::{Place, REVIEW_DELAY};
use crate::amounts::Resource;
use crate::arena::{GroupId, PodId, QueueId};
use crate::cluster::{Collective, PodStatus};
use crate::model::{BestEffort, Sharing};
use crate::place::Unit;
use crate::queue::job_order::{Age, JobOrder, SortKey};
use crate::queue::{admission, readiness, shares};

/// The `number` of a sort key that stands for a group which is still asleep.
const ASLEEP: u32 = u32::MAX;

/// The passes over the waiting work, in order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pass {
    /// Gangs with some of their minimum bound, whatever their queues' shares.
    HalfBound,
    WithinShare,
    Borrow,
    /// Pods that request nothing.
    Backfill,
}

/// A group that takes part in the allocation.
struct Entrant {
    group: GroupId,
    /// These two are as in its [`SortKey`].
    seniority: u32,
    age: Option<Age>,
    /// Its waiting pods, in [`Entrants::pods`].
    pods: Range<usize>,
    /// The first of them that has yet to be offered in this pass.
    next: usize,
}

struct Entrants<'a> {
    /// The groups that were awake when the cycle began, by age and then name.
    awake: &'a [GroupId],
    all: Vec<Entrant>,
    pods: Vec<PodId>,
}

impl Cycle<'_> {
    /// Returns the groups that still had turns to come when the cycle's work was spent.
    pub(super) fn take_turns(&mut self, groups: &[GroupId]) -> Vec<GroupId> {
        let mut entrants = Entrants { awake: groups, all: Vec::with_capacity(groups.len()), pods: Vec::new() };
        for (position, &group) in (0..).zip(groups) {
            // The even numbers are for the groups of the backlog that come between these.
            self.enter(&mut entrants, group, 2 * position + 1, None);
        }
        let binds_before = self.draft.count_binds();
        for entrant in &mut entrants.all {
            if self.cluster.groups[entrant.group].is_half_bound() {
                self.take_turn(entrant, &entrants.pods, Pass::HalfBound);
            }
        }
        if matches!(self.cluster.policy.sharing, Sharing::Weighted | Sharing::Deserved { .. }) {
            // Work that was kept behind a higher priority gets another turn, since that may no longer fit.
            loop {
                let before = self.draft.progress();
                self.beyond_share = BeyondShare::default();
                self.run_pass(&mut entrants, Pass::WithinShare);
                if !self.beyond_share.has_deferred || self.draft.progress() == before {
                    break;
                }
            }
        }
        self.run_pass(&mut entrants, Pass::Borrow);
        if self.cluster.policy.best_effort == BestEffort::Last {
            self.run_pass(&mut entrants, Pass::Backfill);
        }
        self.bring_back_terminating();
        if self.draft.count_binds() > binds_before {
            self.scheduling_queue.review_at(self.cluster.now + REVIEW_DELAY);
        }
        if !self.is_work_spent() {
            return Vec::new();
        }
        self.keep_unserved(&mut entrants);
        entrants.all.iter().map(|entrant| entrant.group).collect()
    }

    /// Returns whether the group has pods to take turns with.
    fn enter(&mut self, entrants: &mut Entrants, group: GroupId, seniority: u32, age: Option<Age>) -> bool {
        let cluster = &*self.cluster;
        if cluster.groups[group].counts.waiting == 0 || !readiness::may_take_turns(cluster, group) {
            return false;
        }
        let start = entrants.pods.len();
        readiness::line_up(cluster, group, &mut entrants.pods, |pod| {
            let backoff_end = cluster.pods[pod].deadline();
            if backoff_end > cluster.now {
                self.scheduling_queue.wake_at(group, backoff_end);
            }
            backoff_end <= cluster.now
        });
        entrants.all.push(Entrant { group, seniority, age, pods: start..entrants.pods.len(), next: start });
        true
    }

    /// Keeps the entrants with pods that have neither started nor failed, and takes each back to the first of those.
    fn keep_unserved(&self, entrants: &mut Entrants) {
        entrants.all.retain_mut(|entrant| {
            entrant.next = entrant.pods.start;
            self.upcoming(entrant, &entrants.pods).is_some()
        });
    }

    fn run_pass(&mut self, entrants: &mut Entrants, pass: Pass) {
        self.keep_unserved(entrants);
        let first_sleepers = self.first_sleepers(entrants, pass);
        if entrants.all.is_empty() && first_sleepers.is_empty() {
            return;
        }
        let numbered = (0..).zip(&mut entrants.all);
        let awake = numbered.filter_map(|(number, entrant)| self.sort_key(entrant, number, &entrants.pods));
        let mut job_order = JobOrder::new(self.cluster, awake.chain(first_sleepers));
        while !self.is_work_spent()
            && let Some((leaf, sort_key)) = job_order.take(self.cluster)
        {
            self.disturbed.clear();
            let mut next_sleeper = None;
            let next_turn = match sort_key {
                SortKey { number: ASLEEP, keys, age: Some(age), seniority, .. } => {
                    let place = Place { keys, age };
                    let number = self.wake_for_turn(entrants, leaf, &place, seniority, pass);
                    let next_turn = number.and_then(|number| self.serve(entrants, number, pass));
                    next_sleeper = self.next_sleeper(entrants, leaf, Bound::Excluded(&place), pass);
                    next_turn
                }
                SortKey { number, .. } => self.serve(entrants, number, pass),
            };
            job_order.resume(self.cluster, leaf, next_turn.into_iter().chain(next_sleeper), &self.disturbed);
        }
    }

    /// Gives an entrant one turn. Returns its sort key for the next, if it is to have another.
    #[inline]
    fn serve(&mut self, entrants: &mut Entrants, number: u32, pass: Pass) -> Option<SortKey> {
        let entrant = &mut entrants.all[number as usize];
        if !self.take_turn(entrant, &entrants.pods, pass) {
            return None;
        }
        self.sort_key(entrant, number, &entrants.pods).map(|(_, sort_key)| sort_key)
    }

    fn sort_key(&self, entrant: &mut Entrant, number: u32, pods: &[PodId]) -> Option<(QueueId, SortKey)> {
        let priority = self.cluster.priority(self.upcoming(entrant, pods)?);
        let queue = self.cluster.groups[entrant.group].queue?;
        let keys = SortKey::keys(self.cluster, entrant.group, priority);
        Some((queue, SortKey { keys, seniority: entrant.seniority, age: entrant.age.clone(), priority, number }))
    }

    /// For each leaf, the first group of its backlog that is to be offered the openings in this pass.
    fn first_sleepers(&mut self, entrants: &Entrants, pass: Pass) -> Vec<(QueueId, SortKey)> {
        if self.openings.is_none() || pass == Pass::Backfill {
            return Vec::new();
        }
        self.lowest_awake = HashMap::default();
        for entrant in &entrants.all {
            let Some(leaf) = self.cluster.groups[entrant.group].queue else { continue };
            for &pod in &entrants.pods[entrant.pods.clone()] {
                let lowest = self.lowest_awake.entry(leaf).or_insert(i32::MAX);
                *lowest = self.cluster.priority(pod).min(*lowest);
            }
        }
        let leaves = self.scheduling_queue.backlog.leaves().into_iter();
        leaves.filter_map(|leaf| Some((leaf, self.next_sleeper(entrants, leaf, Bound::Unbounded, pass)?))).collect()
    }

    fn next_sleeper(&mut self, entrants: &Entrants, leaf: QueueId, from: Bound<&Place>, pass: Pass) -> Option<SortKey> {
        let cluster = &*self.cluster;
        let backlog = &mut self.scheduling_queue.backlog;
        let least_wants = backlog.least_wants(leaf)?;
        // A line that is beyond the share matters in this pass only to the lower priorities that must not overtake it.
        let outranks_someone = || self.lowest_awake.get(&leaf).is_some_and(|&lowest| lowest < least_wants.priority);
        if pass == Pass::WithinShare && least_wants.is_surely_beyond_share(cluster, leaf) && !outranks_someone() {
            return None;
        }
        let (place, sleeper) = backlog.next_hopeful(cluster, self.openings.as_ref()?, leaf, from)?;
        let (created, key) = &*place.age;
        let is_older = |&group: &GroupId| (cluster.groups[group].created, &cluster.groups[group].key) < (*created, key);
        Some(SortKey {
            keys: place.keys,
            seniority: 2 * entrants.awake.partition_point(is_older) as u32,
            age: Some(place.age.clone()),
            priority: sleeper.wants.priority,
            number: ASLEEP,
        })
    }

    /// Wakes the group at this place, unless the turns before it have used the openings up. Returns its number.
    fn wake_for_turn(
        &mut self,
        entrants: &mut Entrants,
        leaf: QueueId,
        place: &Place,
        seniority: u32,
        pass: Pass,
    ) -> Option<u32> {
        let backlog = &mut self.scheduling_queue.backlog;
        let (found, sleeper) =
            backlog.next_hopeful(self.cluster, self.openings.as_ref()?, leaf, Bound::Included(place))?;
        if found != place {
            return None;
        }
        if pass == Pass::WithinShare && sleeper.wants.is_surely_beyond_share(self.cluster, leaf) {
            self.beyond_share.note(self.cluster, sleeper.first_pod, sleeper.wants.priority);
            return None;
        }
        let group = sleeper.group;
        backlog.remove(group);
        self.woken.push(group);
        let number = entrants.all.len() as u32;
        self.enter(entrants, group, seniority, Some(place.age.clone())).then_some(number)
    }

    /// Moves on to the group's next pod that has neither been placed nor failed in this cycle.
    fn upcoming(&self, entrant: &mut Entrant, pods: &[PodId]) -> Option<PodId> {
        while entrant.next < entrant.pods.end {
            let pod = pods[entrant.next];
            if self.cluster.pods[pod].status() == PodStatus::Waiting && !self.failed.contains(pod) {
                return Some(pod);
            }
            entrant.next += 1;
        }
        None
    }

    /// A group's minimum, or one more pod. Returns whether it got that.
    fn take_turn(&mut self, entrant: &mut Entrant, pods: &[PodId], pass: Pass) -> bool {
        self.stats.turns += 1;
        let group = &self.cluster.groups[entrant.group];
        if admission::is_behind_oversized_group(self.cluster, group) {
            return false;
        }
        if group.is_forming() {
            if group.counts.nominated > 0 {
                return false;
            }
            let members: Vec<PodId> = pods[entrant.pods.clone()]
                .iter()
                .copied()
                .filter(|&pod| self.cluster.pods[pod].can_be_tried())
                .collect();
            return self.offer(&Unit::new(self.cluster, entrant.group, &members), pass);
        }
        while let Some(pod) = self.upcoming(entrant, pods) {
            entrant.next += 1;
            let has_started = match self.cluster.pods[pod].sub_group.and_then(|_| self.cluster.forming_around(pod)) {
                None => self.offer(&Unit::new(self.cluster, entrant.group, &[pod]), pass),
                Some(gang) => self.offer_sub_group(gang, pod, &pods[entrant.pods.clone()], pass),
            };
            if has_started {
                return true;
            }
        }
        false
    }

    /// A sub-group is offered once in a pass, at the first of its pods.
    fn offer_sub_group(&mut self, gang: Collective, pod: PodId, pods: &[PodId], pass: Pass) -> bool {
        let cluster = &*self.cluster;
        let is_member = |&other: &PodId| cluster.pods[other].can_be_tried() && cluster.is_in(other, gang);
        let members: Vec<PodId> = pods.iter().copied().filter(is_member).collect();
        let has_its_turn = members.first() == Some(&pod) && cluster.counts_of(gang).nominated == 0;
        has_its_turn && self.offer(&Unit::new(self.cluster, gang.group, &members), pass)
    }

    fn offer(&mut self, unit: &Unit, pass: Pass) -> bool {
        let asks_nothing = unit.need.iter().all(|(resource, _)| resource == Resource::PODS);
        let is_its_pass = match pass {
            Pass::WithinShare | Pass::Borrow if asks_nothing => self.cluster.policy.best_effort == BestEffort::InTurn,
            Pass::WithinShare => self.goes_within_share(unit),
            Pass::HalfBound | Pass::Borrow | Pass::Backfill => true,
        };
        if !is_its_pass {
            return false;
        }
        let has_started = self.start(unit);
        if !has_started {
            for &pod in unit.pods {
                self.failed.set(pod, true);
            }
        }
        has_started
    }

    fn goes_within_share(&mut self, unit: &Unit) -> bool {
        if !shares::is_within_share(self.cluster, unit.queue, &unit.need) {
            if let Some(&first_pod) = unit.first_choice.first() {
                self.beyond_share.note(self.cluster, first_pod, unit.priority(self.cluster));
            }
            return false;
        }
        !self.beyond_share.defers(self.planner, &mut self.cluster.transaction(), unit)
    }
}
