//! The times at which single groups want to be woken.

use std::collections::BTreeSet;

use foldhash::HashMap;

use crate::arena::{GroupId, Id};
use crate::model::Time;

/// Each group has only its first alarm. Once woken, it names its other deadlines again.
#[derive(Default)]
pub struct Alarms {
    by_group: HashMap<GroupId, Time>,
    by_time: BTreeSet<(Time, usize)>,
}

impl Alarms {
    pub fn set(&mut self, group: GroupId, time: Time) {
        if self.by_group.get(&group).is_none_or(|&known| time < known) {
            self.cancel(group);
            self.by_group.insert(group, time);
            self.by_time.insert((time, group.index()));
        }
    }

    pub fn cancel(&mut self, group: GroupId) {
        if !self.by_group.is_empty()
            && let Some(time) = self.by_group.remove(&group)
        {
            self.by_time.remove(&(time, group.index()));
        }
    }

    pub fn first(&self) -> Option<Time> {
        self.by_time.first().map(|&(time, _)| time)
    }

    pub fn take_due(&mut self, now: Time) -> Option<GroupId> {
        let &(_, index) = self.by_time.first().filter(|(time, _)| *time <= now)?;
        self.cancel(GroupId::at(index));
        Some(GroupId::at(index))
    }
}
