//! The clock of a task group's timeout, which stands still while the placeholders merely queue.

use std::time::Duration;

use berth_engine::model::Time;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::annotation;
use crate::Pod;

const CLOCK: &str = "berth/reservation-clock";
const VERSION: u32 = 1;

/// How much of the timeout has passed. It is kept on a placeholder, so it starts afresh when they are made again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    Stopped {
        spent: Duration,
    },
    /// As if it had run without a stop since then.
    Running {
        since: Time,
    },
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Stored {
    version: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    spent_milliseconds: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    running_since: Option<Timestamp>,
}

impl Clock {
    pub(super) const NEW: Self = Self::Stopped { spent: Duration::ZERO };

    /// `None` for a placeholder that YuniKorn made. A clock that cannot be read starts afresh, which fails no pod.
    pub(super) fn of(placeholder: &Pod) -> Option<Self> {
        let stored = serde_json::from_str(annotation(placeholder, CLOCK)?);
        Some(match stored {
            Ok(Stored { version: VERSION, running_since: Some(since), .. }) => {
                Self::Running { since: Time(since.as_millisecond()) }
            }
            Ok(Stored { version: VERSION, spent_milliseconds: Some(spent), .. }) => {
                Self::Stopped { spent: Duration::from_millis(spent) }
            }
            _ => Self::NEW,
        })
    }

    /// The annotation that stores it.
    pub fn annotation(self) -> (&'static str, String) {
        let mut stored = Stored { version: VERSION, spent_milliseconds: None, running_since: None };
        match self {
            Self::Stopped { spent } => stored.spent_milliseconds = spent.as_millis().try_into().ok(),
            Self::Running { since } => stored.running_since = Timestamp::from_millisecond(since.0).ok(),
        }
        (CLOCK, serde_json::json!(stored).to_string())
    }

    pub(super) fn stopped(self, now: Time, timeout: Duration) -> Self {
        let Self::Running { since } = self else { return self };
        let spent = Duration::from_millis(now.0.saturating_sub(since.0).try_into().unwrap_or(0));
        // Had Berth been watching, the gang would have timed out. So there is no telling how much of that was queueing.
        if spent >= timeout { Self::NEW } else { Self::Stopped { spent } }
    }

    /// Its `since`, if it runs from now on.
    pub(super) fn running_since(self, now: Time) -> Time {
        match self {
            Self::Stopped { spent } => Time(now.0.saturating_sub(spent.as_millis().try_into().unwrap_or(i64::MAX))),
            Self::Running { since } => since,
        }
    }
}
