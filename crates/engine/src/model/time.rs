use std::ops::Add;
use std::time::Duration;

/// Milliseconds since the Unix epoch. The engine has no clock: time is an input.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub i64);

impl Time {
    /// Zero if `end` comes first.
    pub fn until(self, end: Self) -> Duration {
        Duration::from_millis(end.0.saturating_sub(self.0).try_into().unwrap_or(0))
    }

    /// The first multiple of `step` since the epoch that is not before it.
    pub fn rounded_up(self, step: Duration) -> Self {
        let step = i64::try_from(step.as_millis()).unwrap_or(i64::MAX).max(1);
        Self(self.0.saturating_add(step - 1).div_euclid(step).saturating_mul(step))
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, span: Duration) -> Self {
        Self(self.0.saturating_add(i64::try_from(span.as_millis()).unwrap_or(i64::MAX)))
    }
}
