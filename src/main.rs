//! The `berth` binary.
//!
//! ```text
//! command ─┬─ simulation ─ report ─ table    plan, explain and replay: objects to an engine, to values, to text
//!          ├─ audit                          check --live: what a switch to Berth would break
//!          ├─ snapshot                       a cluster, cut down to what may be shared
//!          ├─ web                            the dashboard and the HTTP API, of run and of plan --serve
//!          └─ berth-live                     run
//! ```

mod audit;
mod command;
mod failure;
mod report;
mod simulation;
mod snapshot;
mod table;
mod terminal;
mod web;

use std::process::ExitCode;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The allocator seldom cuts a large free block up for small ones. Given back at once, the text of an input is no part of
/// the plan's peak.
const LARGE_BLOCK_KIB: std::ffi::c_long = 4096;

fn main() -> ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, LARGE_BLOCK_KIB);
    match command::Cli::parse().run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => failure::report(&error),
    }
}
