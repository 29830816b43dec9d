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
    /// One of these values, each given with its label.
    Choice(&'static [(&'static str, &'static str)]),
    YesNo,
    /// A date and time, typed in the centre's zone.
    Moment,
    /// A list of texts, one on each line.
    Lines,
    /// A list of systems, each with a box to tick.
    Systems,
    /// Markdown, in a box with this many rows.
    Markdown(u8),
    /// A batch script, in a box with this many rows.
    Script(u8),
    /// The name of an uploaded picture.
    Picture,
    /// No field, but the start of a part of the form that folds. It lasts until the next.
    Section,
    Group(&'static [Input]),
    /// A list, with what one item is called and the inputs of each.
    List(&'static str, &'static [Input]),
}

impl Input {
    pub const fn new(key: &'static str, label: &'static str, kind: Kind) -> Self {
        Self { key, label, hint: "", kind }
    }

    pub const fn section(label: &'static str) -> Self {
        Self::new("", label, Kind::Section)
    }

    pub const fn hint(self, hint: &'static str) -> Self {
        Self { hint, ..self }
    }
}

/// The dotted path of a key within a record, such as `access.login_host`.
pub fn path(prefix: &str, key: impl std::fmt::Display) -> String {
    if prefix.is_empty() { key.to_string() } else { format!("{prefix}.{key}") }
}

/// Decodes a record. An error's message starts with the key that is at fault.
pub fn decode<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(value).map_err(|error| explain(&error))
}

/// Puts serde's error in words for an editor.
fn explain(error: &serde_path_to_error::Error<serde_json::Error>) -> String {
    let location = error.path().to_string();
    let reason = error.inner().to_string();

    if let Some(key) = reason.strip_prefix("missing field `") {
        let missing = path(location.trim_matches('.'), key.trim_end_matches('`'));
        format!("{missing}: fill this in")
    } else if reason.contains("expected u") {
        format!("{location}: write a whole number that is not too large, and no quotes")
    } else if reason.contains("expected f64") {
        format!("{location}: write a number, with no quotes or unit")
    } else {
        format!("{location}: {reason}")
    }
}
