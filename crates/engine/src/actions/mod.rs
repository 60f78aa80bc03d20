//! The things that a cycle can do. Each action works in a transaction that the engine opens, and returns a [`Plan`].
//!
//! No action commits. What it tries it undoes, except that the pods which a plan binds may be left placed, which
//! saves placing them twice.

pub mod allocate;
pub mod diagnose;
pub mod enforce_quota;
pub mod explain;
pub mod nominations;
pub mod preempt;
pub mod reprieve;
pub mod reserve;
pub mod take_over;
pub mod terminating;
pub mod time_out;
pub mod unbind;

use std::collections::VecDeque;

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use crate::amounts::Amounts;
use crate::arena::{GroupId, PodId};
use crate::cluster::Placement;
use crate::model::Name;
use crate::place::{COST_OF_A_MOVE, Detail, Placer, SchedulingSignature};
use crate::preempt::{Victim, VictimFinder};
use crate::report::Wait;

/// Changes that stand or fall together.
#[derive(Default)]
pub struct Plan {
    pub binds: SmallVec<[(PodId, Placement); 1]>,
    /// The pods that get room once the victims are gone.
    pub nominations: Vec<(PodId, Placement)>,
    pub victims: Vec<Victim>,
    /// Nominations that end without a bind.
    pub withdrawn: Vec<PodId>,
    /// Nominations that keep their nodes, but were fitted in again after this plan's pods.
    pub refitted: Vec<(PodId, Placement)>,
}

/// What actions work with. All but `off_limits` are caches, which change no result.
#[derive(Default)]
pub struct Planner {
    /// The search in hand takes none of these as a victim.
    pub off_limits: Vec<PodId>,
    pub placer: Placer,
    pub victim_finder: VictimFinder,
    failures: Failures,
    /// The placeholders of one group and role, by name, from the first that has not been taken over.
    placeholders: HashMap<(GroupId, Name), VecDeque<PodId>>,
}

/// What is known of the cluster as it stands, so that like pods are not tried one by one.
#[derive(Default)]
struct Failures {
    waits: HashMap<SchedulingSignature, (Wait, Detail)>,
    no_victims: HashSet<SchedulingSignature>,
    no_reservation: HashSet<SchedulingSignature>,
    kept_room: Vec<KeptRoom>,
}

struct KeptRoom {
    nominee: PodId,
    placement: Placement,
    /// What its node would have free if nothing were nominated.
    free: Amounts,
}

impl Planner {
    /// What the searches for gangs and victims have cost so far, in checks of a node.
    #[inline]
    pub fn search_work(&self) -> u64 {
        self.placer.search_work + self.victim_finder.nodes_visited + COST_OF_A_MOVE * self.victim_finder.trials
    }

    /// Drops what an eviction can make untrue.
    pub fn forget_failures(&mut self) {
        let Failures { waits, no_victims, no_reservation, kept_room } = &self.failures;
        if waits.len() + no_victims.len() + no_reservation.len() + kept_room.len() > 0 {
            self.failures = Failures::default();
        }
    }

    /// Drops all that holds only for the cluster as it stood.
    pub fn forget_cluster(&mut self) {
        self.forget_failures();
        self.placeholders.clear();
        self.victim_finder.forget_cluster();
    }
}

impl Plan {
    /// The pods that lose their room by it.
    pub fn losers(&self) -> impl Iterator<Item = PodId> {
        self.withdrawn.iter().copied().chain(self.victims.iter().map(|victim| victim.pod))
    }
}
