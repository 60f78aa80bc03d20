use foldhash::HashMap;

use crate::model::{GroupKey, Key, Time};

/// When the work that waits will start, if no more comes.
#[derive(Debug, Default)]
pub struct Forecast {
    pub as_of: Time,
    /// Some pod ends when its owner expects it to, which nothing enforces.
    pub relies_on_estimates: bool,
    /// Some group has no pods yet, and like pods that share its `minResources` stand in for them.
    pub has_stand_ins: bool,
    /// No pod has a known end, so nothing was run.
    pub(crate) knows_no_end: bool,
    pub(crate) is_cut_short: bool,
    /// Each that waited, with its first start. For a group that is the first of any of those pods.
    pub(crate) pods: HashMap<Key, Option<Start>>,
    pub(crate) groups: HashMap<GroupKey, Option<Start>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Start {
    By(Time),
    /// It still waits when its Job reaches its deadline, at this time.
    MissesDeadline(Time),
    /// It still waits when every pod with a known end has ended.
    Unknown,
    /// It still waited when the forecast had done as much work as it may.
    TooFarOff,
}

/// What a start is asked of.
#[derive(Clone, Copy)]
pub enum Waiter<'a> {
    Pod(&'a Key),
    Group(&'a GroupKey),
}

impl Forecast {
    /// `None` for one that did not wait when the forecast was made.
    pub fn start_of_pod(&self, pod: &Key) -> Option<Start> {
        self.start(self.pods.get(pod))
    }

    pub fn start_of_group(&self, group: &GroupKey) -> Option<Start> {
        self.start(self.groups.get(group))
    }

    fn start(&self, found: Option<&Option<Start>>) -> Option<Start> {
        match found {
            Some(&Some(start)) => Some(start),
            Some(None) if self.is_cut_short => Some(Start::TooFarOff),
            Some(None) => Some(Start::Unknown),
            None => self.knows_no_end.then_some(Start::Unknown),
        }
    }
}
