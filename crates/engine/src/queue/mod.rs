//! Shares, limits, admission and the order of turns, as functions of the cluster.

pub mod admission;
mod drf;
pub mod guarantees;
pub mod job_order;
pub mod limits;
pub mod readiness;
pub mod reservations;
pub mod shares;
