use std::time::Duration;

use berth_engine::model::Time;
use jiff::Timestamp;
use tokio::time::Instant;

/// The wall clock.
pub fn now() -> Time {
    Time(Timestamp::now().as_millisecond())
}

/// Zero if `end` comes first.
pub(crate) fn between(start: Time, end: Time) -> Duration {
    Duration::from_millis(end.0.saturating_sub(start.0).try_into().unwrap_or(0))
}

/// With no deadline, it never ends.
pub(crate) async fn sleep_until(deadline: Option<Instant>) {
    match deadline {
        Some(deadline) if deadline <= Instant::now() => {}
        Some(deadline) => tokio::time::sleep_until(deadline).await,
        None => std::future::pending().await,
    }
}
