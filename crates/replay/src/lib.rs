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
pub mod simulation;

mod csv_jobs;
mod history;
mod outcome;
mod play;
mod timeline;

use berth_engine::model::Time;

pub use history::{History, UNDATED};
pub use outcome::{Eviction, Load, Outcome, Run};
pub use play::{Progress, Replay};
pub use timeline::{Job, JobId, Timeline};

/// Kubernetes keeps times to the second, and so does a replay.
fn floor_to_second(time: Time) -> Time {
    Time(time.0 - time.0.rem_euclid(1000))
}

fn ceil_to_second(time: Time) -> Time {
    floor_to_second(Time(time.0.saturating_add(999)))
}

/// Zero if `end` comes first.
fn between(start: Time, end: Time) -> std::time::Duration {
    std::time::Duration::from_millis(end.0.saturating_sub(start.0).try_into().unwrap_or(0))
}

/// The end of a warning that names the first of so many.
fn like_the_others(count: usize) -> String {
    if count > 1 { format!(", like {} more", count - 1) } else { String::new() }
}
