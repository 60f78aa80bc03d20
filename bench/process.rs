//! What the kernel has counted for a process.

use std::fs;

/// `/proc` counts CPU time in these, on every Linux.
const TICKS_A_SECOND: f64 = 100.0;
const UTIME: usize = 11;
const CUTIME: usize = 13;

/// User and system time, which are two fields of `stat` in a row, counted from after the command's name.
fn seconds_in_stat(process: &str, first_field: usize) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{process}/stat")).expect("a running process");
    let fields = stat.rsplit_once(')').expect("a command name").1.split_whitespace();
    fields.skip(first_field).take(2).map(|field| field.parse::<f64>().expect("a number")).sum::<f64>() / TICKS_A_SECOND
}

pub fn cpu_seconds(id: u32) -> f64 {
    seconds_in_stat(&id.to_string(), UTIME)
}

/// Of this process's children that have ended.
pub fn children_cpu_seconds() -> f64 {
    seconds_in_stat("self", CUTIME)
}

/// `VmHWM` is the peak, and `VmRSS` the present. `None` once the process has ended.
pub fn mebibytes(id: u32, field: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    Some(status.lines().find(|line| line.starts_with(field))?.split_whitespace().nth(1)?.parse::<u64>().ok()? / 1024)
}
