//! YuniKorn's task groups: room that an application reserves for pods that may not exist yet.
//!
//! ```text
//! leader's annotations ──► TaskGroups ──► placeholder pods, which the engine places as one gang
//! an application's pods ──┬─► step ──► create, mark, set the clock, warn, fail, delete
//! the engine ──► Obstacle ┘
//! ```
//!
//! The *leader* is the application's oldest unfinished pod that has task groups. The placeholders' [`Stage`] is kept
//! in its annotations, so that after a restart a placeholder that was taken over is not made again.

mod clock;
mod paper;
mod pod;
mod queueing;
mod room;
mod step;
mod task_groups;

#[cfg(test)]
mod tests;

use berth_engine::model::Time;

use crate::Pod;
use crate::names::{TASK_GROUP_NAME, TASK_GROUPS};
pub use clock::Clock;
pub use paper::PaperEffect;
pub use pod::{DEFAULT_IMAGE, Placeholder};
pub use queueing::{Obstacle, obstacle, waiting_placeholder};
pub use room::RoomSums;
pub use step::{ERROR, Effect, Step, TIMEOUT, step};
pub use task_groups::{Style, TaskGroup, TaskGroups, Terms};

const PARAMETERS: &str = "yunikorn.apache.org/schedulingPolicyParameters";
const PLACEHOLDER: &str = "internal.yunikorn.apache.org/placeholder";
/// As older releases of YuniKorn spelt it.
const OLD_PLACEHOLDER: &str = "yunikorn.apache.org/placeholder";
const STARTED: &str = "berth/reservation-started";
const ENDED: &str = "berth/reservation-ended";

pub fn is_placeholder(pod: &Pod) -> bool {
    annotation(pod, PLACEHOLDER).or_else(|| annotation(pod, OLD_PLACEHOLDER)) == Some("true")
}

/// Takes the stored [`Stage`] off a pod, which is then as it was submitted.
pub fn forget_stage(pod: &mut Pod) {
    if Stage::of(pod) != Stage::Reserving {
        let others = pod.annotations.iter().filter(|(key, _)| *key != STARTED && *key != ENDED);
        pod.annotations = others.map(|(key, value)| (key.clone(), value.clone())).collect();
    }
}

/// It declares task groups, or belongs to one.
pub fn has_task_group(pod: &Pod) -> bool {
    [TASK_GROUPS, TASK_GROUP_NAME].iter().any(|key| pod.annotations.get(key).is_some())
}

/// How far an application's placeholders have come. It only moves forward.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Real pods wait for the placeholders to be placed.
    Reserving,
    /// Real pods take over the placeholders.
    Started(Time),
    /// Pods are scheduled as if there were no task groups.
    Over,
}

impl Stage {
    /// As this pod's annotations store it.
    pub(crate) fn of(pod: &Pod) -> Self {
        match annotation(pod, STARTED).and_then(|text| crate::parse_time(text).ok()) {
            _ if annotation(pod, ENDED).is_some() => Self::Over,
            Some(time) => Self::Started(time),
            None => Self::Reserving,
        }
    }

    /// The annotation that stores it.
    pub fn annotation(self) -> Option<(&'static str, String)> {
        match self {
            Self::Reserving => None,
            Self::Started(time) => Some((STARTED, crate::format_time(time))),
            Self::Over => Some((ENDED, "true".into())),
        }
    }
}

fn annotation<'a>(pod: &'a Pod, key: &str) -> Option<&'a str> {
    pod.annotations.get(key).map(|value| value.as_str())
}
