//! Times, as exports and spreadsheets spell them. One with no zone is in UTC.

use std::time::Duration;

use berth_engine::model::Time;
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::Offset;

use super::row::with_decimal_point;

/// A smaller number of seconds is an offset, since as a Unix time it would be before 2001.
const FIRST_UNIX_TIME: f64 = 1e9;
const LAST_UNIX_TIME: f64 = 1e10;

/// Those that cannot be read in two ways.
const DATES: [&str; 9] =
    ["%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d %Y", "%B %d %Y"];
const CLOCKS: [&str; 5] = [" %H:%M:%S%.f", " %H:%M", " %I:%M:%S %p", " %I:%M %p", ""];

/// Whether this number could be a date from 2000 to 2099: a spreadsheet's count of days, or digits such as 20260131.
pub fn may_be_a_serial_date(text: &str) -> bool {
    let number = with_decimal_point(text).ok().and_then(|text| text.parse().ok());
    let is_digits_of_a_date = text.len() == 8 && text.starts_with("20") && text.parse::<Date>().is_ok();
    is_digits_of_a_date || number.is_some_and(|days| (36_526.0..73_051.0).contains(&days))
}

pub fn parse_moment(text: &str, now: Time) -> Result<Time, String> {
    if let Ok(seconds) = with_decimal_point(text)?.parse::<f64>() {
        return match seconds {
            0.0..FIRST_UNIX_TIME => Ok(now + Duration::from_secs_f64(seconds)),
            FIRST_UNIX_TIME..LAST_UNIX_TIME => Ok(Time((seconds * 1000.0) as i64)),
            _ => Err(format!("{text:.40} is out of range for a time in seconds; is it in milliseconds?")),
        };
    }
    if let Some(instant) = text.parse().ok().or_else(|| in_utc(text)).or_else(|| rfc2822_time(text)) {
        return Ok(Time(Timestamp::as_millisecond(instant)));
    }
    let (first, rest) = text.split_once(['/', '-']).unwrap_or_default();
    if matches!(first.len(), 1 | 2) && rest.starts_with(|c: char| c.is_ascii_digit()) {
        return Err(format!(
            "\"{text:.40}\" may have the day or the month first; put the year first, as in 2026-01-31"
        ));
    }
    Err(format!("expected a time such as 2026-01-31 09:00:00, or a number of seconds, found \"{text:.40}\""))
}

fn in_utc(text: &str) -> Option<Timestamp> {
    let text = text.trim_end_matches(" UTC").trim_end_matches(" GMT").replace(',', "");
    let spelt_as = |format: String| strtime::parse(format, &text).ok()?.to_datetime().ok();
    let mut formats = DATES.iter().flat_map(|date| CLOCKS.iter().map(move |clock| format!("{date}{clock}")));
    let time: DateTime = text.parse().ok().or_else(|| formats.find_map(spelt_as))?;
    // Two digits for the year would pass for the first century.
    Offset::UTC.to_timestamp(time).ok().filter(|_| time.year() >= 1970)
}

fn rfc2822_time(text: &str) -> Option<Timestamp> {
    rfc2822::DateTimeParser::new().parse_timestamp(text).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_plain_spelling_of_a_time_gives_the_same() {
        let expected = berth_objects::parse_time("2026-02-01T13:05:00Z");
        let spellings = [
            "2026-02-01T13:05:00Z",
            "2026-02-01t13:05:00z",
            "2026-02-01T14:05:00+01:00",
            "2026-02-01 14:05:00+0100",
            "2026-02-01 13:05",
            "2026-02-01 13:05:00 UTC",
            "2026-2-1 13:05:00",
            "2026/02/01 13:05:00",
            "01.02.2026 13:05",
            "1 Feb 2026 13:05",
            "February 1, 2026 1:05 PM",
            "Sun, 1 Feb 2026 13:05:00 +0000",
            "1769951100",
            "1769951100.0",
            "300",
        ];
        for text in spellings {
            assert_eq!(parse_moment(text, Time(1_769_950_800_000)), expected, "{text}");
        }
    }

    #[test]
    fn a_time_that_could_be_misread_is_refused_with_the_cause() {
        let cases = [
            ("01/02/2026 13:05", "day or the month first"),
            ("01-02-26", "day or the month first"),
            ("01.02.26", "expected a time"),
            ("1769951100000", "milliseconds"),
            ("-5", "out of range"),
            ("2026-02-30 10:00", "expected a time"),
        ];
        for (text, cause) in cases {
            let answer = parse_moment(text, Time(0));
            assert!(answer.as_ref().is_err_and(|problem| problem.contains(cause)), "{text}: {answer:?}");
        }
    }
}
