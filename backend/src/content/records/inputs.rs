//! The fields of a record: how a form asks for them, and how they are read from JSON.

use serde::de::DeserializeOwned;
use serde_json::Value;

pub struct Input {
    pub key: &'static str,
    pub label: &'static str,
    pub hint: &'static str,
    pub kind: Kind,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Number,
    /// Values and their labels.
    Choice(&'static [(&'static str, &'static str)]),
    YesNo,
    /// A date and time, typed in the centre's zone.
    Moment,
    /// A list of texts, one on each line.
    Lines,
    /// A list of systems, each with a box to tick.
    Systems,
    /// With this many rows.
    Code(u8),
    Group(&'static [Input]),
    /// What one item is called, and its inputs.
    List(&'static str, &'static [Input]),
}

impl Input {
    pub const fn new(key: &'static str, label: &'static str, kind: Kind) -> Self {
        Self { key, label, hint: "", kind }
    }

    pub const fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }
}

pub fn path(prefix: &str, key: impl std::fmt::Display) -> String {
    if prefix.is_empty() { key.to_string() } else { format!("{prefix}.{key}") }
}

/// The message starts with the key that is at fault.
pub fn decode<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let at = error.path().to_string();
        let why = error.inner().to_string();
        match why.strip_prefix("missing field `") {
            Some(key) => {
                format!("{}: fill this in", path(at.trim_matches('.'), key.trim_end_matches('`')))
            }
            None if why.contains("expected u") => {
                format!("{at}: write a whole number that is not too large, and no quotes")
            }
            None if why.contains("expected f64") => {
                format!("{at}: write a number, with no quotes or unit")
            }
            None => format!("{at}: {why}"),
        }
    })
}
