//! Keeps the groups of one draft from taking the same room from each other for ever.
//!
//! Rights can form a ring: a higher priority takes a pod's room, another queue reclaims it, and the first pod is then
//! within its share again. So a group may overturn the draft's decisions in only a few cycles. After that they stand.

use foldhash::{HashMap, HashSet};

use super::draft::DraftSize;
use crate::arena::{GroupId, PodId};

/// In how many cycles of a draft one group may overturn decisions.
const MAX_OVERTURNING_CYCLES: u32 = 3;
/// How often the bars may be lifted in one draft.
const MAX_LIFTS: u32 = 3;

#[derive(Default)]
struct Overturns {
    cycles: u32,
    last_cycle: u64,
}

#[derive(Default)]
pub struct Stalemates {
    overturns: HashMap<GroupId, Overturns>,
    /// The pods that must not evict, since other work would at once take the room, and has no right to make it itself.
    barred: HashSet<PodId>,
    /// The size of the draft when the first of them was barred.
    barred_at: Option<DraftSize>,
    lifts: u32,
    /// The draft is about to be published, so nothing in it is overturned any more.
    pub is_final: bool,
}

impl Stalemates {
    pub fn may_overturn(&self, group: GroupId, cycle: u64) -> bool {
        let has_cycles_left = |past: &Overturns| past.cycles < MAX_OVERTURNING_CYCLES || past.last_cycle == cycle;
        !self.is_final && self.overturns.get(&group).is_none_or(has_cycles_left)
    }

    pub fn note_overturn(&mut self, group: GroupId, cycle: u64) {
        let overturns = self.overturns.entry(group).or_default();
        overturns.cycles += u32::from(overturns.last_cycle != cycle);
        overturns.last_cycle = cycle;
    }

    pub fn may_evict(&self, pods: &[PodId]) -> bool {
        self.barred.is_empty() || !pods.iter().any(|pod| self.barred.contains(pod))
    }

    pub fn bar(&mut self, pods: Vec<PodId>, draft_size: DraftSize) {
        self.barred.extend(pods);
        self.barred_at.get_or_insert(draft_size);
    }

    /// Lets the barred pods evict again if the draft has moved on, since they may now find other victims.
    pub fn lift_bars(&mut self, draft_size: DraftSize) -> bool {
        if self.lifts == MAX_LIFTS || self.barred_at.is_none_or(|size| size == draft_size) {
            return false;
        }
        self.lifts += 1;
        self.barred.clear();
        self.barred_at = None;
        true
    }
}
