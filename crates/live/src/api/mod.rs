//! Talking to the API server. Objects pass through here as JSON text: what they mean is for others to say.
//!
//! ```text
//! Client ── reads ──> list ──> watch ──> News
//!    └───── writes ─> only while the Fence is open, and binds before all else
//! ```

mod client;
mod connect;
mod error;
mod fence;
mod list;
mod resource;
mod watch;

pub use client::{Client, Verb};
pub(crate) use client::{Urgent, WRITE_TIMEOUT};
pub use connect::{ConnectError, Target};
pub use error::ApiError;
pub use list::Item;
pub use resource::Resource;
pub(crate) use watch::CatchUp;
pub use watch::WatchEvent;
