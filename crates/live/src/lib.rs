//! Berth on a live cluster: watches, writes, the Lease and the controllers (internal).
//!
//! ```text
//!               ┌─> scheduler: decode ─> Catalog ─> Engine ─> binds, evictions, statuses ─┐
//! api: watches ─┤       ^ Handle: the dashboard, metrics, probes                          ├─> api: writes
//!               └─> controller: Volcano Jobs, Commands, placeholders ─────────────────────┘     ^ lease
//! ```
//!
//! `service` starts the parts and ties their lives to the Lease. `snapshot` reads a cluster once, for the commands
//! that work offline, and `follow` watches one for a recording.

mod api;
mod clock;
mod config_files;
mod controller;
mod events;
mod follow;
mod handle;
mod lease;
mod measured_load;
mod metrics;
mod runtime;
mod scheduler;
mod service;
mod settings;
mod snapshot;
mod usage_store;

pub use api::{ApiError, ConnectError, Item, Resource, Target};
pub use clock::now;
pub use follow::{Followed, Follower};
pub use handle::{Handle, RecentEviction, Role, Standing, State};
pub use metrics::MetricsFormat;
pub use runtime::runtime;
pub use service::{Monitor, Service, StartError};
pub use settings::{Mode, Settings};
pub use snapshot::{ReadError, read_cluster};
