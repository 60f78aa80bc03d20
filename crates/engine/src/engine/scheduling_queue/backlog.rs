//! The groups that lack nothing but room or quota, kept in the order of their turns while they sleep.
//!
//! Room that comes free is offered down each leaf's line until it is used up. The rest of the line stays asleep, so a
//! pod's end costs the same however many groups wait.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::openings::{Chance, Openings, Wants};
use crate::arena::{GroupId, PodId, QueueId, SelectorId, bump};
use crate::cluster::Cluster;
use crate::model::Time;
use crate::queue::job_order::{Age, OrderKeys, SortKey};

/// A line's least wants are worked out this many times while as many groups leave it as it has.
const RECOUNTS_PER_TURNOVER: usize = 2;

/// A place in a leaf's line.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub keys: OrderKeys,
    pub age: Age,
}

pub struct Sleeper {
    pub group: GroupId,
    pub first_pod: PodId,
    /// From when room may be reserved for it.
    pub overdue_at: Option<Time>,
    pub wants: Wants,
    /// All of its pods ask for the same resources, so its wants name each of those.
    pub asks_alike: bool,
    /// A pod that comes or goes and is counted by one of these can open nodes other than its own.
    pub selectors: SmallVec<[SelectorId; 2]>,
    /// The cycle in which every node was found to refuse it. `None` if something else may be what stops it.
    pub refused_by_nodes_in: Option<u64>,
}

struct Line {
    sleepers: BTreeMap<Place, Sleeper>,
    /// None of them wants less than this.
    least_wants: Wants,
    /// The last cycle in which the queue's limit kept the whole line from trying free room.
    over_limit_in: u64,
    /// How many have left since `least_wants` was worked out.
    departures: usize,
    /// None of them is overdue before this.
    first_overdue: Option<Time>,
}

impl Line {
    /// Stops counting the wants of the groups that have left.
    fn recount_wants(&mut self) {
        let mut sleepers = self.sleepers.values();
        if let Some(first) = sleepers.next() {
            self.least_wants = first.wants.clone();
        }
        for sleeper in sleepers {
            self.least_wants.widen(&sleeper.wants);
        }
        self.first_overdue = self.sleepers.values().filter_map(|sleeper| sleeper.overdue_at).min();
        self.departures = 0;
    }
}

#[derive(Default)]
pub struct Backlog {
    lines: HashMap<QueueId, Line>,
    places: HashMap<GroupId, (QueueId, Place)>,
    /// How many sleepers have each selector.
    watchers: HashMap<SelectorId, i32>,
}

impl Backlog {
    pub fn len(&self) -> usize {
        self.places.len()
    }

    pub fn contains(&self, group: GroupId) -> bool {
        self.places.contains_key(&group)
    }

    pub fn is_watching(&self, selector: SelectorId) -> bool {
        self.watchers.contains_key(&selector)
    }

    pub fn insert(&mut self, cluster: &Cluster, leaf: QueueId, sleeper: Sleeper) {
        let group = &cluster.groups[sleeper.group];
        let keys = SortKey::keys(cluster, sleeper.group, sleeper.wants.priority);
        let place = Place { keys, age: Arc::new((group.created, group.key.clone())) };
        for &selector in &sleeper.selectors {
            bump(&mut self.watchers, selector, 1);
        }
        let new_line = || Line {
            sleepers: BTreeMap::new(),
            least_wants: sleeper.wants.clone(),
            over_limit_in: 0,
            departures: 0,
            first_overdue: None,
        };
        let line = self.lines.entry(leaf).or_insert_with(new_line);
        line.least_wants.widen(&sleeper.wants);
        line.first_overdue = line.first_overdue.into_iter().chain(sleeper.overdue_at).min();
        self.places.insert(sleeper.group, (leaf, place.clone()));
        line.sleepers.insert(place, sleeper);
    }

    #[inline]
    pub fn remove(&mut self, group: GroupId) {
        if self.places.is_empty() {
            return;
        }
        let Some((leaf, place)) = self.places.remove(&group) else { return };
        let Some(line) = self.lines.get_mut(&leaf) else { return };
        let Some(sleeper) = line.sleepers.remove(&place) else { return };
        for selector in sleeper.selectors {
            bump(&mut self.watchers, selector, -1);
        }
        line.departures += 1;
        if line.sleepers.is_empty() {
            self.lines.remove(&leaf);
        } else if line.departures * RECOUNTS_PER_TURNOVER > line.sleepers.len() {
            line.recount_wants();
        }
    }

    pub fn has_any_that_can_be_overdue(&self, leaf: QueueId) -> bool {
        self.lines.get(&leaf).is_some_and(|line| line.first_overdue.is_some())
    }

    /// In no particular order.
    pub fn leaves(&self) -> Vec<QueueId> {
        self.lines.keys().copied().collect()
    }

    /// In the order of their turns.
    pub fn groups_of(&self, leaf: QueueId) -> impl Iterator<Item = GroupId> {
        self.lines.get(&leaf).into_iter().flat_map(|line| line.sleepers.values()).map(|sleeper| sleeper.group)
    }

    /// In no particular order.
    pub fn groups(&self) -> impl Iterator<Item = GroupId> {
        self.places.keys().copied()
    }

    pub fn oldest(&self, leaf: QueueId, count: usize) -> Vec<GroupId> {
        let sleepers = self.lines.get(&leaf).into_iter().flat_map(|line| &line.sleepers);
        let mut by_age: Vec<(&Age, GroupId)> = sleepers.map(|(place, sleeper)| (&place.age, sleeper.group)).collect();
        if by_age.len() > count {
            by_age.select_nth_unstable_by_key(count, |&(age, _)| age);
        }
        by_age.into_iter().take(count).map(|(_, group)| group).collect()
    }

    pub fn recount_wants(&mut self) {
        self.lines.values_mut().filter(|line| line.departures > 0).for_each(Line::recount_wants);
    }

    pub fn least_wants(&self, leaf: QueueId) -> Option<&Wants> {
        self.lines.get(&leaf).map(|line| &line.least_wants)
    }

    /// The first sleeper of a leaf, from this point of its line on, that the openings could let start, or that is due a
    /// reservation which would keep them from those behind it.
    pub fn next_hopeful(
        &mut self,
        cluster: &Cluster,
        openings: &Openings,
        leaf: QueueId,
        from: Bound<&Place>,
    ) -> Option<(&Place, &Sleeper)> {
        let line = self.lines.get_mut(&leaf)?;
        match openings.chance(cluster, leaf, &line.least_wants, None) {
            Chance::Maybe => {}
            Chance::NoRoom => return None,
            Chance::OverLimit => {
                line.over_limit_in = openings.cycle;
                return None;
            }
        }
        let is_past = |time: Option<Time>| time.is_some_and(|time| time <= cluster.now);
        let lacks_a_reservation =
            is_past(line.first_overdue) && cluster.reservations().iter().all(|it| it.queue != leaf);
        for (place, sleeper) in line.sleepers.range_mut((from, Bound::Unbounded)) {
            if lacks_a_reservation && is_past(sleeper.overdue_at) {
                return Some((place, sleeper));
            }
            sleeper.refused_by_nodes_in.take_if(|cycle| *cycle < line.over_limit_in);
            match openings.chance(cluster, leaf, &sleeper.wants, Some(sleeper)) {
                Chance::Maybe => return Some((place, sleeper)),
                Chance::NoRoom => {}
                Chance::OverLimit => sleeper.refused_by_nodes_in = None,
            }
        }
        None
    }
}
