//! Berth's scheduling engine. This crate is internal: nothing in it is a stable interface.
//!
//! ```text
//! Change ─▶ intake ─▶ state ◀─▶ cycle ─▶ Decision
//!                       │         ├─ queue    whose turn it is, and within what limits
//!                       ▼         ├─ search   the best node, by filter and score
//!                     views       └─ evict    who must go, if anyone may
//! ```

pub mod model;
pub mod report;

mod amounts;
mod arena;
mod cluster;
mod cycle;
mod engine;
mod explain;
mod filter;
mod index;
mod intake;
mod preempt;
mod queue;
mod score;
mod views;

#[cfg(test)]
mod tests;

pub use engine::Engine;
