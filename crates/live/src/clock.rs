use std::sync::LazyLock;
use std::time::Duration;

use berth_engine::model::Time;
use jiff::Timestamp;
use tokio::time::Instant;

/// Waking a thread costs more than a write does. So the writes that can wait, statuses and events, all begin on a tick.
const TICK: Duration = Duration::from_millis(250);
static FIRST_TICK: LazyLock<Instant> = LazyLock::new(Instant::now);

/// The wall clock.
pub fn now() -> Time {
    Time(Timestamp::now().as_millisecond())
}

/// The first tick after this time.
pub(crate) fn next_tick(after: Instant) -> Instant {
    let since_last_tick = after.saturating_duration_since(*FIRST_TICK).as_nanos() % TICK.as_nanos();
    after + TICK - Duration::from_nanos(since_last_tick as u64)
}

/// With no deadline, it never ends.
pub(crate) async fn sleep_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) if deadline <= Instant::now() => {}
        Some(deadline) => tokio::time::sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}
