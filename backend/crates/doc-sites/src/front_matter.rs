//! The header of a Markdown file.

use anyhow::{Context, Result};
use hpc_portal_base::text_file;
use hpc_portal_markup::pattern;
use serde_json::{Map, Value};

use crate::{
    Note, Page,
    draft::{Draft, Notes},
    folder, yaml,
};

/// A YAML header's keys, and the text below it. A file without a header has no keys.
pub fn split(text: &str) -> Result<(Map<String, Value>, &str)> {
    let header = pattern!(r"\A\n*---[ \t]*\n((?s).*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\z)");
    let Some(found) = header.captures(text) else { return Ok((Map::new(), text)) };

    let body = &text[found.get_match().end()..];
    let Some(keys) = found.get(1) else { return Ok((Map::new(), body)) };
    let lines_above = text[..keys.start()].matches('\n').count();

    match yaml::read(keys.as_str(), lines_above)? {
        Value::Object(keys) => Ok((keys, body)),
        Value::Null => Ok((Map::new(), body)),
        // The text starts with a rule, and has another.
        _ => Ok((Map::new(), text)),
    }
}

/// The same for a header in TOML, as the portal's own files have, if the text starts with one.
fn split_toml(text: &str) -> Option<Result<(Map<String, Value>, &str)>> {
    let found = pattern!(r"\A\n*\+\+\+[ \t]*(\n(?s).*?)\n\+\+\+[ \t]*(?:\n|\z)").captures(text)?;
    let body = &text[found.get_match().end()..];

    let as_json = |(key, value): (String, toml::Value)| match value {
        toml::Value::Datetime(date) => (key, date.to_string().into()),
        other => (key, serde_json::to_value(other).unwrap_or_default()),
    };
    Some(
        text_file::toml(found[1].as_bytes())
            .map(|table| (table.into_iter().map(as_json).collect(), body)),
    )
}

/// The date in a name such as `2024-05-17-new-gpus.md`, and the rest of the name.
pub fn split_dated_name(name: &str) -> Option<(&str, &str)> {
    let found = pattern!(r"^([0-9]{4}-[0-9]{2}-[0-9]{2})-(.+)$").captures(name)?;
    Some((found.get(1)?.as_str(), found.get(2)?.as_str()))
}

/// A file as a draft, with its header. One whose header keeps it unpublished gets a note instead.
pub(crate) fn draft(
    file: &str,
    text: &str,
    site_notes: &mut Vec<Note>,
) -> Result<Option<(Draft, Value)>> {
    let (keys, body) =
        split_toml(text).unwrap_or_else(|| split(text)).with_context(|| file.to_owned())?;
    let header = Value::Object(keys);

    if header["draft"] == true || header["published"] == false {
        site_notes.push(Note::on_file(file, "Its header marks it as a draft, so it was skipped."));
        return Ok(None);
    }

    let text_of = |keys: &[&str]| keys.iter().find_map(|key| yaml::scalar(&header[*key]));
    let page = Page {
        file: file.to_owned(),
        title: text_of(&["title"]).unwrap_or_default(),
        summary: text_of(&["description", "summary", "excerpt"]),
        date: post_date(file, &header),
        visibility: text_of(&["visibility"]),
        order: text_of(&["nav_order", "weight", "order"]).and_then(|order| order.parse().ok()),
        body: body.to_owned(),
        ..Page::default()
    };

    let notes = Notes::new(file, text);
    Ok(Some((Draft { page, old_path: String::new(), keeps_title: false, notes }, header)))
}

/// The date of a file that is among posts.
fn post_date(file: &str, header: &Value) -> Option<String> {
    let (parent, name) = folder::split(file);
    if !parent.split('/').any(|folder| matches!(folder, "_posts" | "posts" | "news" | "blog")) {
        return None;
    }

    let stated = yaml::scalar(&header["date"]).or_else(|| yaml::scalar(&header["date"]["created"]));
    let date = stated.or_else(|| Some(split_dated_name(name)?.0.to_owned()))?;

    // Jekyll writes `2024-05-17 09:30:00 +0200`.
    Some(date.replace(" +", "+").replace(" -", "-"))
}
