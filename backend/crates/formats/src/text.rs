//! What all parsers do to text.

use std::{borrow::Cow, str::FromStr};

use hpc_portal_shared::terminal;

/// No tool's table has more columns than this.
const MAX_WORDS_PER_LINE: usize = 1000;
const MAX_EXCERPT_CHARACTERS: usize = 200;

/// The text without what editors, terminals and web pages add to it.
pub fn clean(text: &str) -> Result<String, String> {
    let mut text = terminal::plain_text(&normalise(text));
    if text.contains('\u{a0}') {
        text = text.replace('\u{a0}', " ");
    }

    if text.trim().is_empty() {
        return Err("the text is empty".to_owned());
    }

    let mut cleaned = String::with_capacity(text.len() + 1);
    cleaned.extend(text.lines().map(str::trim_end).flat_map(|line| [line, "\n"]));
    Ok(cleaned)
}

/// Unifies line endings and drops byte order marks. A text can be tens of megabytes, so it is
/// copied only if something must change.
fn normalise(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);

    for (pattern, replacement) in [("\r\n", "\n"), ("\r", "\n"), ("\u{feff}", "")] {
        if text.contains(pattern) {
            text = Cow::Owned(text.replace(pattern, replacement));
        }
    }
    text
}

pub fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().take(MAX_WORDS_PER_LINE).collect()
}

/// Splits a line of the form `Key: value`.
pub fn key_and_value(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    Some((key.trim(), value.trim()))
}

/// The value on the first line that starts with `key` and then `:` or `=`.
pub fn value_of<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().find_map(|line| {
        let rest = line.trim_start_matches(['#', ' ', '\t']).strip_prefix(key)?;
        let value = rest.trim_start().strip_prefix([':', '='])?;
        Some(value.trim())
    })
}

/// Parses a finite number. Rust's own parser also takes `nan` and `inf`.
pub fn number(word: &str) -> Option<f64> {
    let value: f64 = word.parse().ok()?;
    value.is_finite().then_some(value)
}

/// The number at the start of `8GT/s`, `16x` or `81559 MiB`.
pub fn leading_number<T: FromStr>(text: &str) -> Option<T> {
    let text = text.trim_start();
    let ends_number = |character: char| !character.is_ascii_digit() && character != '.';
    let end = text.find(ends_number).unwrap_or(text.len());

    text[..end].parse().ok()
}

pub fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|character: char| character.is_ascii_digit())
}

pub fn contains_digit(text: &str) -> bool {
    text.contains(|character: char| character.is_ascii_digit())
}

/// The word that follows the first `marker` in the text.
pub fn word_after<'a>(text: &'a str, marker: &str) -> Option<&'a str> {
    let (_, rest) = text.split_once(marker)?;
    rest.split_whitespace().next()
}

/// The start of a line, short enough to quote.
pub fn excerpt(line: &str) -> String {
    line.trim().chars().take(MAX_EXCERPT_CHARACTERS).collect()
}

/// The JSON object in a text that holds `marker`, without any prompt around it.
pub fn json_object(text: &str, marker: &str) -> Option<serde_json::Result<serde_json::Value>> {
    if !text.contains(marker) {
        return None;
    }

    let mut braces = text.match_indices('{').map(|(index, _)| index);
    let start = braces.find(|index| text[index + 1..].trim_start().starts_with('"'))?;

    serde_json::Deserializer::from_str(&text[start..]).into_iter().next()
}
