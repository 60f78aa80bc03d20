use std::process::Command;

/// The `berth` under test. Cargo names it for a test, and `scripts/bench` for the benchmarks.
pub fn binary() -> Command {
    Command::new(std::env::var_os("CARGO_BIN_EXE_berth").expect("CARGO_BIN_EXE_berth to name the binary"))
}

/// What `berth crds` prints.
pub fn crds() -> String {
    String::from_utf8(binary().arg("crds").output().expect("berth to start").stdout).expect("UTF-8")
}
