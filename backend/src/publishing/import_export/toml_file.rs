//! Reading TOML as a JSON record, and finding the line that a fault is on.

use anyhow::Result;
use hpc_portal_base::{clock, text_file};
use jiff::tz::TimeZone;
use serde_json::Value;
use toml::de::{DeTable, DeValue};

/// Reads TOML as JSON. Its own dates become text, and one that names no zone is in `zone`.
pub(super) fn read(bytes: &[u8], zone: &TimeZone) -> Result<Value> {
    let table = text_file::toml(bytes)?;
    Ok(to_json(table.into(), zone))
}

fn to_json(value: toml::Value, zone: &TimeZone) -> Value {
    match value {
        toml::Value::Datetime(date) => {
            let written = date.to_string();
            match clock::parse(&written, zone) {
                Some(time) => time.rfc3339().into(),
                None => written.into(),
            }
        }
        toml::Value::Array(items) => items.into_iter().map(|item| to_json(item, zone)).collect(),
        toml::Value::Table(table) => {
            table.into_iter().map(|(key, item)| (key, to_json(item, zone))).collect()
        }
        plain => serde_json::to_value(plain).unwrap_or_default(),
    }
}

/// The line of the key that a message such as `storage[1].size_tb: …` starts with. The text is
/// TOML, or Markdown below a TOML header.
pub(super) fn line_of_fault(text: &str, message: &str) -> Option<usize> {
    let (toml, lines_above) = match text.strip_prefix("+++\n") {
        Some(rest) => (rest.split("\n+++").next().unwrap_or(rest), 1),
        None => (text, 0),
    };
    let root = DeValue::Table(DeTable::parse(toml).ok()?.into_inner());
    let (key_path, _) = message.split_once(": ")?;

    let mut value = &root;
    let mut offset = 0;
    for key in key_path.split(['.', '[', ']']).filter(|key| !key.is_empty()) {
        let inner = match key.parse::<usize>() {
            Ok(index) => value.get(index),
            Err(_) => value.get(key),
        };
        let Some(inner) = inner else { break };

        value = inner.get_ref();
        offset = inner.span().start;
    }

    Some(lines_above + toml[..offset].matches('\n').count() + 1)
}
