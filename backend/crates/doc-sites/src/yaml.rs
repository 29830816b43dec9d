//! Reading YAML as JSON's values.

use anyhow::{Result, anyhow};
use serde_json::Value;
use serde_saphyr::{DuplicateKeyPolicy, Options};

/// `lines_above` is how many lines of its file come before the text. Tags are passed over.
pub fn read(text: &str, lines_above: usize) -> Result<Value> {
    if text.trim().is_empty() {
        return Ok(Value::Null);
    }

    // Python's reader, which the sites are written for, takes the last of two equal keys.
    let mut options = Options::default();
    options.duplicate_keys = DuplicateKeyPolicy::LastWins;
    options.reject_unsupported_tags = false;
    options.strict_indentation = false;
    options.strict_booleans = true;
    options.with_snippet = false;

    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let line = error.location().map_or(1, |location| location.line()) as usize + lines_above;
        let message = error.to_string();
        let reason = message.split(" at line ").next().unwrap_or_default();

        anyhow!("line {line}: this is not YAML: {reason}")
    })
}

/// A text, a number or a truth value, as text.
pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// The texts of a list. A single text counts as a list of one.
pub fn scalars(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().filter_map(scalar).collect(),
        single => scalar(single).into_iter().collect(),
    }
}
