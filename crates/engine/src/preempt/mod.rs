//! Who must go so that a unit can start, or a queue keep its limit. Nothing here has any effect: all is tried and undone.
//!
//! | File | Answers |
//! |---|---|
//! | `rights`, `access` | Whose pods may a unit take? |
//! | `contest` | In which resources are shares compared? |
//! | `bundle` | What goes as one? |
//! | `protection` | Which sets of those may it not take? |
//! | `cost` | Which of two sets does less harm? |
//! | `shortfall` | What does a node lack? |
//! | `cover` | Which victims make that up at the least cost? |
//! | `bound`, `ranking` | Which nodes are worth trying, and in what order? |
//! | `quota_candidates` | Which pods elsewhere would give quota? |
//! | `select` | Which node and victims are best for one pod? |
//! | `unit`, `gang` | Which are for a whole unit? |
//! | `domains` | And for one that must be, or would rather be, in one domain? |
//! | `message` | What is each victim told? |
//! | `obstacles` | Why are there none? |
//! | `quota` | Which bring a queue back under its limit? |

mod access;
mod bound;
mod bundle;
mod contest;
mod cost;
mod cover;
mod domains;
mod gang;
mod message;
mod obstacles;
mod protection;
mod quota;
mod quota_candidates;
mod ranking;
mod rights;
mod select;
mod shortfall;
mod unit;

pub use bundle::Victims;
pub use contest::{is_short_everywhere, may_be_entitled};
pub use cost::LossMeasure;
pub use obstacles::protections;
pub use quota::{excess_over_limit, quota_victims};
pub use rights::{Rights, reclaim_delay_end};

use self::cost::Cost;
use self::quota_candidates::VictimsByKind;
use self::ranking::VictimTree;
use crate::arena::PodId;
use crate::cluster::{Cluster, Placement};
use crate::report::{Eviction, EvictionReason};

/// The harm that evicting these pods does, whoever it is for.
pub fn cost_of(cluster: &Cluster, pods: impl Iterator<Item = PodId>) -> Cost {
    pods.map(|pod| Cost::of(cluster, &cluster.resident(pod), LossMeasure::NONE)).fold(Cost::NONE, Cost::and)
}

pub struct Victim {
    pub pod: PodId,
    pub reason: EvictionReason,
    /// The pod that gets the room.
    pub for_pod: Option<PodId>,
    pub message: String,
}

impl Victim {
    pub fn into_eviction(self, cluster: &Cluster) -> Eviction {
        let pod = &cluster.pods[self.pod];
        Eviction {
            pod: pod.spec.key.clone(),
            uid: pod.spec.uid.clone(),
            node: pod.status().last_node().map(|node| cluster.node_name(node).clone()).unwrap_or_default(),
            reason: self.reason,
            for_pod: self.for_pod.map(|preemptor| cluster.pods[preemptor].spec.key.clone()),
            message: self.message,
        }
    }
}

/// A way for a unit to start.
pub struct Preemption {
    pub placements: Vec<(PodId, Placement)>,
    pub victims: Vec<Victim>,
    /// The nominations that yield to the unit and lose their room.
    pub displaced: Vec<PodId>,
    /// Those that yield to it and still fit.
    pub refitted: Vec<(PodId, Placement)>,
}

/// What the search for victims keeps from one unit to the next.
#[derive(Default)]
pub struct VictimFinder {
    tree: VictimTree,
    by_kind: Option<VictimsByKind>,
    pub searches: u64,
    /// Sets of victims that the searches tried.
    pub trials: u64,
    /// Nodes that they looked at.
    pub nodes_visited: u64,
}

impl VictimFinder {
    /// Must be called when a gang may have gained pods.
    pub fn forget_gangs(&mut self) {
        self.tree.forget_gangs();
    }

    /// Must be called after any change but the moves of pods.
    pub fn forget_cluster(&mut self) {
        self.forget_gangs();
        self.by_kind = None;
    }
}
