//! Time limits and memory sizes, read as sbatch reads them.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::words;

/// A job's time limit. In JSON it is a number of minutes or `"unlimited"`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "WrittenLimit", into = "WrittenLimit")]
pub enum TimeLimit {
    Minutes(u32),
    Unlimited,
}

/// A number of minutes, or `"unlimited"`.
#[derive(Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = TimeLimit))]
#[serde(untagged)]
pub enum WrittenLimit {
    Minutes(u32),
    Unlimited(String),
}

impl From<TimeLimit> for WrittenLimit {
    fn from(limit: TimeLimit) -> Self {
        match limit {
            TimeLimit::Minutes(minutes) => Self::Minutes(minutes),
            TimeLimit::Unlimited => Self::Unlimited("unlimited".to_owned()),
        }
    }
}

impl From<WrittenLimit> for TimeLimit {
    fn from(written: WrittenLimit) -> Self {
        match written {
            WrittenLimit::Minutes(minutes) => Self::Minutes(minutes),
            WrittenLimit::Unlimited(_) => Self::Unlimited,
        }
    }
}

impl FromStr for TimeLimit {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if ["-1", "infinite", "unlimited"].iter().any(|word| text.eq_ignore_ascii_case(word)) {
            return Ok(Self::Unlimited);
        }

        let minutes = seconds(text).and_then(|seconds| i32::try_from(seconds.div_ceil(60)).ok());
        match minutes {
            Some(0) => Ok(Self::Unlimited),
            Some(minutes) => Ok(Self::Minutes(minutes.unsigned_abs())),
            None => Err(format!(
                "“{text}” is not a time. Write minutes (90), hours:minutes:seconds (1:30:00) or days-hours (2-12)."
            )),
        }
    }
}

/// Reads `M`, `M:S`, `H:M:S`, `D-H`, `D-H:M` or `D-H:M:S`. A field may overflow into the next.
pub fn seconds(text: &str) -> Option<u64> {
    let (days, clock) = match text.split_once('-') {
        Some((days, clock)) => (Some(whole_number(days)?), clock),
        None => (None, text),
    };
    let fields: Vec<u64> = clock.split(':').map(whole_number).collect::<Option<_>>()?;

    let scales: &[u64] = match (days, fields.len()) {
        (_, 4..) => return None,
        (None, 1 | 2) => &[60, 1],
        _ => &[3600, 60, 1],
    };

    let mut total = days.unwrap_or(0).checked_mul(86_400)?;
    for (field, scale) in fields.into_iter().zip(scales) {
        total = total.checked_add(field.checked_mul(*scale)?)?;
    }
    Some(total)
}

impl TimeLimit {
    pub fn seconds(self) -> Option<u64> {
        match self {
            Self::Minutes(minutes) => Some(u64::from(minutes) * 60),
            Self::Unlimited => None,
        }
    }

    /// The limit as sbatch takes it, such as `1:30:00` or `2-00:00:00`.
    pub fn for_sbatch(self) -> String {
        match self {
            Self::Minutes(minutes @ ..1440) => format!("{}:{:02}:00", minutes / 60, minutes % 60),
            Self::Minutes(minutes) => {
                format!("{}-{:02}:{:02}:00", minutes / 1440, minutes / 60 % 24, minutes % 60)
            }
            Self::Unlimited => "UNLIMITED".to_owned(),
        }
    }
}

impl fmt::Display for TimeLimit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Minutes(minutes) => {
                formatter.write_str(&words::duration(u64::from(*minutes) * 60))
            }
            Self::Unlimited => formatter.write_str("no limit"),
        }
    }
}

/// A size as sbatch takes it, such as `4G` or `1536M`.
pub fn sbatch_size(mebibytes: u64) -> String {
    if mebibytes.is_multiple_of(1024) {
        format!("{}G", mebibytes / 1024)
    } else {
        format!("{mebibytes}M")
    }
}

/// Reads a size in MiB from a whole number with an optional K, M, G or T, and then an optional B.
pub fn mebibytes(text: &str) -> Result<u64, String> {
    let unit_start = text.find(|character: char| !character.is_ascii_digit()).unwrap_or(text.len());
    let (digits, unit) = text.split_at(unit_start);
    let size = whole_number(digits).and_then(|number| match unit.to_ascii_uppercase().as_str() {
        "K" | "KB" => Some(number.div_ceil(1024)),
        "" | "M" | "MB" => Some(number),
        "G" | "GB" => number.checked_mul(1 << 10),
        "T" | "TB" => number.checked_mul(1 << 20),
        _ => None,
    });

    // Slurm uses the top bit as a flag.
    size.filter(|size| *size < 1 << 53).ok_or_else(|| {
        format!("“{text}” is not a size. Write a whole number and a unit, such as 1500M or 4G.")
    })
}

/// Reads a number that is digits only: `parse` would also take a sign.
pub fn whole_number(text: &str) -> Option<u64> {
    if !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    text.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random_text;

    #[test]
    fn times_mean_what_they_mean_to_sbatch() {
        for (text, minutes) in [
            ("30:00", 30),
            ("2-12", 3600),
            ("90", 90),
            ("0:75:00", 75),
            ("0:01", 1),
            ("1-0:30", 1470),
        ] {
            assert_eq!(text.parse(), Ok(TimeLimit::Minutes(minutes)), "{text}");
        }

        for text in ["0", "-1", "Infinite", "UNLIMITED", "0:00:00"] {
            assert_eq!(text.parse(), Ok(TimeLimit::Unlimited), "{text}");
        }

        for text in ["", "1h", "1:2:3:4", "+5", "1.5", "1-", "99999999999"] {
            assert!(text.parse::<TimeLimit>().unwrap_err().contains("not a time"), "{text}");
        }
    }

    #[test]
    fn sizes_are_mebibytes() {
        for (text, size) in
            [("4G", 4096), ("4gb", 4096), ("1500", 1500), ("1025K", 2), ("1T", 1 << 20), ("0", 0)]
        {
            assert_eq!(mebibytes(text), Ok(size), "{text}");
        }

        for text in ["1.5G", "1GiB", "G", "-1", "4 G", "99999999999999999T"] {
            assert!(mebibytes(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_time_that_is_read_can_be_written_as_minutes_and_read_again() {
        for text in random_text::from_pieces(&["1", "07", "4294967296", ":", "-", "é", "G"]) {
            if let Ok(TimeLimit::Minutes(minutes)) = text.parse() {
                assert_eq!(minutes.to_string().parse(), Ok(TimeLimit::Minutes(minutes)), "{text}");
            }
            assert!(mebibytes(&text).is_err() || !text.contains([':', '-', 'é']), "{text}");
        }
    }
}
