//! What ran when, in a replay or in the cluster that it is about.

use std::ops::{AddAssign, Mul};

use berth_engine::model::{CPU, Key, MEMORY, Name, Resources, Time};
use berth_engine::report::{EvictionReason, Wait};

use crate::JobId;

#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// In the order in which they started.
    pub runs: Vec<Run>,
    pub evictions: Vec<Eviction>,
    /// What the nodes offered from each of these times on.
    pub capacity: Vec<(Time, Load)>,
    /// The last time that anything happened.
    pub end: Time,
    /// The pods that still wait then, by name. Only a replay knows.
    pub pending: Vec<(Key, JobId, Wait)>,
    /// Pods that stopped waiting without having run, with the time and the cause.
    pub given_up: Vec<(JobId, Time, String)>,
}

/// One stay of a pod on a node.
#[derive(Clone, Debug)]
pub struct Run {
    pub pod: Key,
    pub node: Name,
    pub job: JobId,
    pub start: Time,
    /// `None` if it never ends.
    pub end: Option<Time>,
    pub load: Load,
    /// An eviction cut it short, so its work is lost.
    pub is_lost: bool,
}

#[derive(Clone, Debug)]
pub struct Eviction {
    pub time: Time,
    /// The position of the victim's run.
    pub run: usize,
    /// Only a replay knows.
    pub cause: Option<EvictionCause>,
}

#[derive(Clone, Debug)]
pub struct EvictionCause {
    pub reason: EvictionReason,
    /// The pod that got the room.
    pub for_pod: Option<Key>,
    pub message: String,
}

/// The amounts that a replay reports on.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Load {
    /// Of any vendor.
    pub gpus: f64,
    pub cores: f64,
    pub memory_bytes: f64,
}

impl Load {
    pub fn of(resources: &Resources) -> Self {
        let gpus = resources.iter().filter(|(name, _)| name.ends_with("/gpu")).map(|(_, amount)| amount as f64);
        let amount = |name| resources.get(name).unwrap_or(0) as f64;
        Self { gpus: gpus.fold(0.0, |sum, gpus| sum + gpus), cores: amount(CPU) / 1000.0, memory_bytes: amount(MEMORY) }
    }
}

impl AddAssign for Load {
    fn add_assign(&mut self, other: Self) {
        self.gpus += other.gpus;
        self.cores += other.cores;
        self.memory_bytes += other.memory_bytes;
    }
}

impl Mul<f64> for Load {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { gpus: self.gpus * factor, cores: self.cores * factor, memory_bytes: self.memory_bytes * factor }
    }
}
