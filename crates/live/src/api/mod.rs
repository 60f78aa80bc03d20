//! Talking to the API server. Objects pass through here as JSON text: what they mean is for others to say.
//!
//! ```text
//! Client ── reads ──> list ──> watch ──> WatchEvent   with discovery, for what a cluster may not serve
//!    ├───── writes ─> only while the Fence is open, and binds before all else
//!    └───── connect ─┬─ target ── proxy               where the server is, and the way there
//!                    └─ login ── credentials ── exec  who Berth is, kept fresh
//! ```

mod client;
mod connect;
mod credentials;
mod discovery;
mod error;
mod exec;
mod fence;
mod gather;
mod list;
mod login;
mod proxy;
mod resource;
mod target;
mod watch;

pub(crate) use self::error::with_causes;
pub use client::{Client, Verb};
pub(crate) use client::{Urgent, WRITE_TIMEOUT};
pub(crate) use connect::LONGEST_SILENCE;
pub use error::ApiError;
pub use list::Item;
pub use resource::Resource;
pub use target::{ConnectError, Target};
pub use watch::WatchEvent;
