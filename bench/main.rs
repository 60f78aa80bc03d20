//! Berth beside kube-scheduler, offline and live, on Linux. `scripts/bench` runs it, and docs/performance.md has the method.
//!
//! Arguments name the parts to run. With none, all do but `endurance`.

mod dashboard;
mod eviction;
mod live;
mod memory;
mod offline;
mod process;
mod replay;
mod steady;
mod topology;
mod untidy;
mod workload;

use std::cell::LazyCell;

/// As in the binary, since some parts run the engine in this process.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    let yardstick = LazyCell::new(live::yardstick);
    let parts: [(&str, &dyn Fn()); 14] = [
        // First, while this process holds nothing else.
        ("memory", &memory::run),
        ("offline", &|| offline::run(*yardstick)),
        ("large", &|| offline::run_large(*yardstick)),
        ("untidy", &untidy::run),
        ("eviction", &|| eviction::run(*yardstick)),
        ("topology", &|| topology::run(*yardstick)),
        ("replay", &replay::run),
        ("steady", &steady::backlogs),
        ("mixes", &steady::mixes),
        ("burst", &steady::burst),
        ("race", &live::race),
        ("idle", &live::idle),
        ("dashboard", &dashboard::run),
        ("endurance", &steady::endurance),
    ];
    let (names, asked) = (parts.map(|(name, _)| name), Vec::from_iter(std::env::args().skip(1)));
    if let Some(unknown) = asked.iter().find(|name| !names.contains(&name.as_str())) {
        eprintln!("there is no part {unknown:?}; the parts are {}", names.join(", "));
        std::process::exit(2);
    }
    let runs = |name: &str| if asked.is_empty() { name != "endurance" } else { asked.iter().any(|each| each == name) };
    for (_, part) in parts.iter().filter(|(name, _)| runs(name)) {
        part();
    }
}

/// Microseconds, and as a fraction of kube-scheduler's CPU for one pod where that was measured.
fn against(seconds: f64, yardstick: Option<f64>) -> String {
    let ratio = yardstick.map_or(String::new(), |yardstick| format!(" (1/{:.0})", yardstick / seconds));
    format!("{:.2} µs{ratio}", seconds * 1e6)
}
