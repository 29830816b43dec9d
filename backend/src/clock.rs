use std::time::{SystemTime, UNIX_EPOCH};

use hpc_portal_shared::timestamp::Timestamp;
use jiff::{ZonedDateTime, civil::DateTime, tz::TimeZone};

pub const HOUR: i64 = 3600;
pub const DAY: i64 = 24 * HOUR;

pub fn now() -> Timestamp {
    let elapsed = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Timestamp(i64::try_from(elapsed.as_secs()).unwrap_or(i64::MAX))
}

pub fn local(time: Timestamp, zone: &TimeZone) -> ZonedDateTime {
    jiff::Timestamp::from_second(time.0).unwrap_or_default().to_zoned_datetime(zone.clone())
}

/// A date, with or without a time. One that has no offset is in `zone`.
pub fn parse(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    let in_zone =
        || Some(text.parse::<DateTime>().ok()?.to_zoned_datetime(zone.clone()).ok()?.timestamp());
    Some(Timestamp(text.parse::<jiff::Timestamp>().ok().or_else(in_zone)?.as_second()))
        .filter(|time| time.0 >= 0)
}
