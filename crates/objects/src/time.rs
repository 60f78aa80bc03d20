//! RFC 3339 timestamps, and lengths of time.

use std::time::Duration;

use berth_engine::model::Time;
use jiff::{Span, SpanRelativeTo, Timestamp};

use crate::limits::RUN_SECONDS;

pub fn parse_time(text: &str) -> Result<Time, String> {
    match text.parse::<Timestamp>() {
        Ok(instant) => Ok(Time(instant.as_millisecond())),
        Err(_) => Err(format!("expected a time such as 2026-01-31T09:00:00Z, found \"{text:.40}\"")),
    }
}

/// To the second, as Kubernetes writes times.
pub fn format_time(time: Time) -> String {
    let nearest = if time.0 < 0 { Timestamp::MIN } else { Timestamp::MAX };
    Timestamp::from_second(time.0.div_euclid(1000)).unwrap_or(nearest).to_string()
}

/// How long something runs: `1h30m`, `2d`, `01:30:00`, Slurm's `2-01:30:00`, or a number of seconds.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    let of_span = |text: &str| {
        let span = text.to_lowercase().parse::<Span>().ok()?;
        Some(span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?.as_secs_f64())
    };
    let seconds = match text.split_once('-') {
        Some((days, clock)) if clock.contains(':') => of_span(&format!("{days}d {clock}")),
        _ => text.strip_suffix('s').unwrap_or(text).parse().ok().or_else(|| of_span(text)),
    };
    match seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()) {
        Some(span) if span.as_secs() <= RUN_SECONDS => Ok(span),
        Some(_) => Err(format!("\"{text:.40}\" is longer than the limit of ten years")),
        None => Err(format!("expected a length of time such as 90s, 1h30m, 2d or 01:30:00, found \"{text:.40}\"")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lengths_of_time_are_read_as_go_slurm_and_people_write_them() {
        for text in
            ["93600", "93600.0", "93600s", "26h", "26H", "1d2h", "1 day 2 hours", "26:00:00", "1-02:00:00", "PT26H"]
        {
            assert_eq!(parse_duration(text), Ok(Duration::from_hours(26)), "{text}");
        }
        assert_eq!(parse_duration("1.5h"), Ok(Duration::from_mins(90)));
        for text in ["", "-5", "-1h", "1:30", "NaN", "inf", "1 month", "soon", "99999h"] {
            assert!(parse_duration(text).is_err(), "{text}");
        }
    }
}
