//! When a run took place, as its sender or its output says.

use hpc_portal_base::clock::{self, DAY};
use hpc_portal_shared::timestamp::Timestamp;
use jiff::{civil::DateTime, tz::TimeZone};

/// The formats in which ReFrame writes a time.
const FORMATS_WITH_OFFSET: [&str; 2] = ["%Y%m%dT%H%M%S%z", "%Y-%m-%dT%H:%M:%S%z"];

/// The format of C's `ctime`.
const LOCAL_FORMAT: &str = "%a %b %d %H:%M:%S %Y";

/// Parses a date that a person or a CSV file gave, which must be a past one.
pub(super) fn parse_given(text: &str, zone: &TimeZone) -> Result<Timestamp, String> {
    clock::parse(text, zone)
        .filter(is_past)
        .ok_or_else(|| format!("“{text}” is not a past date; write it as 2026-03-01"))
}

/// Parses a date as a tool printed it.
pub(super) fn parse_printed(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let text = words.join(" ");

    for format in FORMATS_WITH_OFFSET {
        if let Ok(time) = jiff::Timestamp::strptime(format, &text) {
            return Some(Timestamp(time.as_second()));
        }
    }

    let local_time = DateTime::strptime(LOCAL_FORMAT, &text).ok()?;
    clock::parse(&local_time.to_string(), zone)
}

/// Whether a time is past, with room for another time zone. A run that lies ahead is then dated
/// now, or it would stay the latest and hide every later one's verdict.
pub(super) fn is_past(time: &Timestamp) -> bool {
    *time < clock::now().plus(DAY)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_read_as_tools_print_them() {
        let texts =
            ["Wed Sep  6 09:18:52 2017", "2017-09-06T11:18:52+0200", "20170906T091852+0000"];

        for text in texts {
            let time = parse_printed(text, &TimeZone::UTC).unwrap();
            assert_eq!(time.rfc3339(), "2017-09-06T09:18:52Z");
        }
    }
}
