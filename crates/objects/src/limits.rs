//! The bounds on input. `docs/inputs.md` states them.
#![allow(unexpected_cfgs, reason = "cargo-fuzz sets `fuzzing`")]

/// Bytes in one file.
pub const FILE_BYTES: u64 = 32 << 30;
/// Bytes of JSON in one object. A cluster stores no more than 1.5 MiB.
pub const OBJECT_BYTES: usize = 4 << 20;
/// A pod's containers, times its resource names, times those names and its container statuses.
pub const REQUEST_STEPS: usize = 10_000_000;
/// Levels of YAML nesting.
pub const DEPTH: usize = 128;
/// Lists within Lists.
pub const LIST_DEPTH: usize = 8;
/// Aliases may add this many bytes to a file, and [`ALIAS_FACTOR`] times its size.
pub const ALIAS_ALLOWANCE: usize = 32 << 20;
pub const ALIAS_FACTOR: usize = 16;
/// Pods, PVCs and ResourceClaims made from workloads. A fuzzer would spend all its time on large ones.
pub const EXPANDED_OBJECTS: u64 = if cfg!(fuzzing) { 300 } else { 1_500_000 };
/// One short annotation can ask for a great many.
pub const PLACEHOLDERS: usize = 1_000_000;
/// A pod counts once more for each this many bytes of its template.
pub const TEMPLATE_BYTES: u64 = 4096;
/// How long a pod may run in a replay, short of for ever.
pub const RUN_SECONDS: u64 = 3653 * 24 * 3600;
/// Documents that are a bare configuration.
pub const CONFIGURATIONS: usize = 64;
/// Different warnings shown.
pub const WARNINGS: usize = 100;
