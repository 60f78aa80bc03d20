use std::thread::sleep;
use std::time::{Duration, Instant};

/// Long enough for a crowded machine. Only a test that fails waits it out.
const TIMEOUT: Duration = Duration::from_secs(180);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

/// Asks until there is an answer. `what` completes "gave up waiting for".
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(answer) = probe() {
            return answer;
        }
        assert!(start.elapsed() < TIMEOUT, "gave up waiting for {what}");
        sleep(POLL_INTERVAL);
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

/// Checks that something stays true for a while.
#[track_caller]
pub fn holds_for(span: Duration, what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    loop {
        let is_over = start.elapsed() >= span;
        assert!(condition(), "no longer true: {what}");
        if is_over {
            return;
        }
        sleep(POLL_INTERVAL);
    }
}
