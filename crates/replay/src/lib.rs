//! Berth's engine, run through time. This crate is internal.
//!
//! ```text
//! manifests, dumps ─┐
//! csv_jobs ─────────┼─ history ─ timeline ─ play ─▶ outcome
//! recording ────────┘                        │
//!                                        simulation
//! ```
//!
//! `simulation` is a cluster with a clock: it knows nothing of files or reports, and can run any engine forward.

pub mod recording;

mod csv_jobs;
mod history;
mod outcome;
mod play;
mod simulation;
mod timeline;

use berth_engine::model::Time;
use berth_objects::Kind;

pub use history::{History, UNDATED};
pub use outcome::{Eviction, EvictionCause, Load, Outcome, Run};
pub use play::{Progress, Replay};
pub use timeline::{Job, JobId, Timeline};

/// Kubernetes keeps times to the second, and so does a replay.
fn floor_to_second(time: Time) -> Time {
    Time(time.0 - time.0.rem_euclid(1000))
}

fn ceil_to_second(time: Time) -> Time {
    time.rounded_up(std::time::Duration::from_secs(1))
}

/// Whether it is a pod or a group of pods.
fn is_work(kind: Kind) -> bool {
    kind == Kind::Pod || kind.group_kind().is_some()
}

/// The end of a warning that names the first of so many.
fn like_the_others(count: usize) -> String {
    if count > 1 { format!(", like {} more", count - 1) } else { String::new() }
}
