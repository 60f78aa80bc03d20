//! Berth as `deploy/` installs it, on a real API server: its rights, its admission policy, and the fault run.
//!
//! ```text
//! workload ──────────────────────────────> API server ──> history ──> checker
//! Berth, twice ──> proxy ──> kubectl proxy ──┘ ^
//!      ^             ^                         │
//!      └─────────────┴──────── run ────────────┘  kills, freezes, restarts, delays, drops, throttles,
//!                                                 and sends watches to a second server that lags
//! ```
//!
//! docs/guarantees.md says what is checked, and how to make the run longer.

mod checker;
mod history;
mod install;
mod native_gangs;
mod policy;
mod proxy;
mod rights;
mod run;
mod second_server;
mod workload;
