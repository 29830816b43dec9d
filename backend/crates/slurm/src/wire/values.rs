//! Values that each API version writes in its own way.

use hpc_portal_shared::{timestamp::Timestamp, units::TimeLimit};
use serde::{Deserialize, de::IgnoredAny};

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(untagged)]
pub enum Number {
    Plain(f64),
    Wrapped {
        set: bool,
        infinite: bool,
        number: f64,
    },
    /// Anything else, such as the `""` that v0.0.40 and v0.0.41 give for a job id.
    Other(IgnoredAny),
    #[default]
    Unset,
}

/// Slurm's own marks, which leak through plain 32-bit numbers.
const NO_VALUE: f64 = 4_294_967_294.0;
const INFINITE: f64 = 4_294_967_295.0;

impl Number {
    /// The value as a whole number, unless it is unset, infinite or negative.
    pub fn get(self) -> Option<u64> {
        let number = self.real()?;
        (number >= 0.0).then_some(number as u64)
    }

    /// The value with its fraction, unless it is unset or infinite.
    pub fn real(self) -> Option<f64> {
        match self {
            Self::Plain(number) | Self::Wrapped { set: true, infinite: false, number } => {
                (number != NO_VALUE && number != INFINITE).then_some(number)
            }
            _ => None,
        }
    }

    pub fn to_u32(self) -> Option<u32> {
        u32::try_from(self.get()?).ok()
    }

    /// The value if it is above zero, for fields where zero means "none".
    pub fn positive(self) -> Option<u32> {
        self.to_u32().filter(|number| *number > 0)
    }

    pub fn time(self) -> Option<Timestamp> {
        self.positive().map(|seconds| Timestamp(seconds.into()))
    }

    pub fn time_limit(self) -> Option<TimeLimit> {
        match self {
            Self::Wrapped { infinite: true, .. } | Self::Plain(-1.0 | INFINITE) => {
                Some(TimeLimit::Unlimited)
            }
            _ => self.positive().map(TimeLimit::Minutes),
        }
    }
}

/// One word, or a list of them.
#[derive(Default, Deserialize)]
#[serde(untagged)]
pub enum Words {
    One(String),
    Many(Vec<String>),
    #[default]
    None,
}

impl Words {
    pub fn list(self) -> Vec<String> {
        match self {
            Self::One(word) => vec![word],
            Self::Many(words) => words,
            Self::None => Vec::new(),
        }
    }

    pub fn uppercase(self) -> Vec<String> {
        self.list().iter().map(|word| word.to_ascii_uppercase()).collect()
    }

    /// The word that `squeue` shows for a base state and its flags.
    pub fn job_state(self) -> String {
        let state = self.flag_or_state(["COMPLETING", "CONFIGURING"]);

        // v0.0.38 gives a passing flag in place of the state.
        match state.as_str() {
            "REQUEUED" => "PENDING".to_owned(),
            "RESIZING" => "RUNNING".to_owned(),
            _ => state,
        }
    }

    /// The word that `sacct` shows.
    pub fn run_state(self) -> String {
        self.flag_or_state(["REQUEUED", "RESIZING"])
    }

    /// The first word that is one of `flags`, or else the base state.
    fn flag_or_state(self, flags: [&str; 2]) -> String {
        let words = self.uppercase();
        let flag = words.iter().find(|word| flags.contains(&word.as_str()));
        flag.or(words.first()).cloned().unwrap_or_else(|| "UNKNOWN".to_owned())
    }
}

/// The text, unless it is one of Slurm's several ways to say "nothing".
pub fn text(value: Option<String>) -> Option<String> {
    value.filter(|text| !matches!(text.as_str(), "" | "None" | "None assigned" | "(null)"))
}

/// An amount of one trackable resource.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tres {
    pub r#type: String,
    pub name: Option<String>,
    pub count: Number,
}

#[derive(Default, Deserialize)]
#[serde(untagged)]
pub enum ExitCode {
    WaitStatus(u32),
    Parts {
        #[serde(default)]
        return_code: Number,
        #[serde(default)]
        signal: Signal,
    },
    #[default]
    Unset,
}

#[derive(Default, Deserialize)]
pub struct Signal {
    #[serde(default, alias = "signal_id")]
    id: Number,
}

impl ExitCode {
    /// The exit code, or else the signal.
    pub fn split(self) -> (Option<u32>, Option<u32>) {
        match self {
            Self::WaitStatus(status @ 0..=0xffff) if status & 0x7f == 0 => {
                (Some(status >> 8), None)
            }
            Self::WaitStatus(status @ 0..=0xffff) => (None, Some(status & 0x7f)),
            Self::Parts { signal: Signal { id }, .. } if id.positive().is_some() => {
                (None, id.to_u32())
            }
            Self::Parts { return_code, .. } => (return_code.to_u32(), None),
            _ => (None, None),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_limit_is_not_zero_and_not_unknown() {
        for (json, limit) in [
            (r#"{"set":false,"infinite":true,"number":0}"#, Some(TimeLimit::Unlimited)),
            (r#"{"set":false,"infinite":false,"number":0}"#, None),
            (r#"{"set":true,"infinite":false,"number":90}"#, Some(TimeLimit::Minutes(90))),
            ("-1", Some(TimeLimit::Unlimited)),
            ("4294967294", None),
            ("null", None),
        ] {
            let number: Number = serde_json::from_str(json).unwrap();
            assert_eq!(number.time_limit(), limit, "{json}");
        }
    }
}
