//! What Berth tells its users, as values built from an engine. Their JSON is a public interface: add fields, but
//! rename none. The tables print these same values, and so does the HTTP API.
//!
//! ```text
//! plan ─ backlog, queue      where a cluster settles
//! devices, spread            the devices and the network domains that its pods get
//! difference ── roster       how two such plans differ
//! explanation ─ miss, advice why one pod or group goes where it does, and what would help
//! estimate                   when it will start
//! standing                   a sentence on that for each waiting job, which the scheduler writes on its objects
//! status                     an explanation from what the scheduler has written on one namespace's objects
//! line                       which jobs contend for a queue, and in what order
//! replay                     waits and use over time
//! check                      what Berth makes of a configuration
//! audit                      what a switch to Berth would break
//! configuration              which configuration a report was worked out under
//! json                       how amounts, times and keys are written
//! ```

pub mod replay;

mod advice;
mod audit;
mod backlog;
mod check;
mod configuration;
mod devices;
mod difference;
mod estimate;
mod explanation;
mod json;
mod line;
mod miss;
mod plan;
mod queue;
mod roster;
mod spread;
mod standing;
mod status;

pub use audit::*;
pub use backlog::*;
pub use check::*;
pub use configuration::Configured;
pub use devices::PodDevice;
pub use difference::*;
pub use estimate::Estimate;
pub use explanation::*;
pub use json::{Amounts, Number, Text};
pub use line::*;
pub use plan::*;
pub use queue::*;
pub use roster::*;
pub use spread::JobDomains;
pub use standing::WaitingJobs;
pub use status::*;
