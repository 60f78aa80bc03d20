//! Berth's scheduling engine. This crate is internal: nothing in it is a stable interface.
//!
//! Each layer imports only from those above it, which `tests/layers.rs` checks.
//!
//! ```text
//! model, report    what the engine is told, and what it tells
//! arena, amounts   ids and arithmetic
//! cluster          nodes, pods, groups and accounts; the ledger and its transaction
//! queue            shares, limits, admission and order
//! plugins          a file for each filter and score
//! index            the exact best node, without scoring them all
//! place            a pod or a gang, within a set of nodes: placements, or why not
//! preempt          who must go
//! actions          allocate, preempt, nominate, reserve, enforce a quota, time out: each returns a plan
//! engine           the facade, the cycle, and the only place that commits
//! ```

pub mod model;
pub mod report;

mod actions;
mod amounts;
mod arena;
mod cluster;
mod engine;
mod index;
mod place;
mod plugins;
mod preempt;
mod queue;

#[cfg(test)]
mod tests;

pub use engine::{Engine, Forecaster};
