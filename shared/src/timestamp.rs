//! A moment in time, to the second.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use time::{OffsetDateTime, format_description::well_known::Rfc3339};

/// Seconds since 1970, written in JSON as RFC 3339 in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = String, format = DateTime))]
pub struct Timestamp(pub i64);

impl From<i64> for Timestamp {
    fn from(seconds: i64) -> Self {
        Self(seconds)
    }
}

impl Timestamp {
    pub fn plus(self, seconds: i64) -> Self {
        Self(self.0.saturating_add(seconds))
    }

    pub fn seconds_since(self, earlier: Self) -> u64 {
        u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0)
    }

    pub fn rfc3339(self) -> String {
        self.utc().format(&Rfc3339).unwrap_or_default()
    }

    /// The first time that is written in a text as `Display` writes it, with the text round it.
    pub fn find_in(text: &str) -> Option<(&str, Self, &str)> {
        const ZONE: &str = " UTC";
        const EXAMPLE: &str = "2026-12-25 10:56";

        text.match_indices(ZONE).find_map(|(end, _)| {
            let start = end.checked_sub(EXAMPLE.len())?;
            let (day, time) = text.get(start..end)?.split_once(' ')?;
            let moment = OffsetDateTime::parse(&format!("{day}T{time}:00Z"), &Rfc3339).ok()?;

            Some((&text[..start], Self(moment.unix_timestamp()), &text[end + ZONE.len()..]))
        })
    }

    fn utc(self) -> OffsetDateTime {
        const END_OF_9999: i64 = 253_402_300_799;

        let seconds = self.0.clamp(0, END_OF_9999);
        OffsetDateTime::from_unix_timestamp(seconds).unwrap_or(OffsetDateTime::UNIX_EPOCH)
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.rfc3339();
        write!(formatter, "{} {} UTC", &text[..10], &text[11..16])
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.rfc3339())
    }
}

impl<'de> Deserialize<'de> for Timestamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let moment = OffsetDateTime::parse(&text, &Rfc3339).map_err(serde::de::Error::custom)?;
        Ok(Self(moment.unix_timestamp()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_found_in_a_sentence_and_nothing_that_only_looks_like_one() {
        let mut random = fastrand::Rng::with_seed(22);

        for _ in 0..200 {
            let time = Timestamp(60 * random.i64(0..100_000_000));
            let before = "é".repeat(random.usize(..20)) + " UTC, 2026-13-45 10:56 UTC or ";
            let text = format!("{before}{time}. Then {time}");

            let after = format!(". Then {time}");
            assert_eq!(Timestamp::find_in(&text), Some((before.as_str(), time, after.as_str())));
            assert_eq!(Timestamp::find_in(&before), None);
        }
    }

    #[test]
    fn it_is_written_in_utc_and_says_so() {
        assert_eq!(Timestamp(1_798_196_188).rfc3339(), "2026-12-25T10:56:28Z");
        assert_eq!(Timestamp(1_798_196_188).to_string(), "2026-12-25 10:56 UTC");
        assert_eq!(Timestamp(i64::MAX).to_string(), "9999-12-31 23:59 UTC");
    }
}
