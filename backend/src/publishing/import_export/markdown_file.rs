//! Markdown files: the portal's own, and those of MkDocs, Jekyll, Hugo and the like.

use anyhow::{Context, Result};
use hpc_portal_base::clock;
use hpc_portal_doc_sites::front_matter;
use hpc_portal_shared::timestamp::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::{
    converted::Converted,
    files::{Files, last_segment, page_slug, title_from_slug},
    markdown_links, toml_file,
};
use crate::content::records::Kind;

const TOML_FENCE: &str = "+++";

/// How many lines that look like the fence are tried as the end of a TOML header.
const MAX_FENCE_CANDIDATES: usize = 16;

/// The starts of the lines that only other programs understand.
const EXTENSION_MARKS: [&str; 5] = [":::", "{%", "{{<", "{{%", "--8<--"];

/// The folders in which a file with a date is a post.
const POST_FOLDERS: [&str; 3] = ["posts/", "news/", "blog/"];

/// Reads a file in the portal's own format as a record, whose `body` is the text below the header.
pub(super) fn read_with_toml_header(text: &str, zone: &TimeZone) -> Result<Value> {
    let (header, body) = split_header(text)
        .context("line 1: it must start with a TOML header between two lines of +++")?;

    let mut record = toml_file::read(header.as_bytes(), zone)?;
    record["body"] = body.into();
    Ok(record)
}

/// Converts another program's file to a page or, if it is dated and among posts, to a post.
pub(super) fn read_foreign(
    files: &Files,
    path: &str,
    text: &str,
    zone: &TimeZone,
) -> Result<Converted> {
    let mut fields = Fields::read(text, zone)?;
    let markdown = fields.take("body").unwrap_or_default();
    let title = fields.take("title");
    let summary = fields.take("description").or_else(|| fields.take("summary"));
    let order = fields.take_order();
    let post_date = fields.take_post_date(path, zone);
    let visibility = fields.take("visibility");

    let (heading, body) = split_heading(&markdown);
    let mut notes = fields.notes_on_rest();
    notes.extend(notes_on_extensions(text, body));

    let slug = page_slug(path);
    let title = title.or(heading.map(str::to_owned)).unwrap_or_else(|| title_from_slug(&slug));
    let body = markdown_links::relink(files, path, body);
    let body = format!("{}\n", body.trim_matches('\n'));

    let mut record = json!({ "title": title, "summary": summary, "body": body });
    if let Some(visibility) = visibility {
        record["visibility"] = visibility.into();
    }

    if let Some(date) = post_date {
        record["date"] = json!(date);
        let slug = last_segment(&slug).to_owned();
        return Ok(Converted { kind: Kind::News, slug, record, notes });
    }

    record["order"] = json!(order);
    Ok(Converted { kind: Kind::Doc, slug, record, notes })
}

/// The keys of a file's header that have not been taken yet, with its text under `body`.
struct Fields(Value);

impl Fields {
    fn read(text: &str, zone: &TimeZone) -> Result<Self> {
        if split_header(text).is_some() {
            return Ok(Self(read_with_toml_header(text, zone)?));
        }

        let (mut keys, body) = front_matter::split(text)?;
        keys.insert("body".to_owned(), body.into());
        Ok(Self(keys.into()))
    }

    fn take(&mut self, key: &str) -> Option<String> {
        match self.0.as_object_mut()?.remove(key)? {
            Value::Null => None,
            Value::String(text) => Some(text),
            other => Some(other.to_string()),
        }
    }

    /// Takes the page's place among its neighbours, for which each program has its own key.
    fn take_order(&mut self) -> Option<u32> {
        ["weight", "nav_order", "order"].into_iter().find_map(|key| self.take(key)?.parse().ok())
    }

    /// Takes the date, and returns it if the file is a post.
    fn take_post_date(&mut self, path: &str, zone: &TimeZone) -> Option<Timestamp> {
        let in_name =
            front_matter::split_dated_name(last_segment(path)).map(|(date, _)| date.to_owned());
        let date = self.take("date").or(in_name)?;
        if !POST_FOLDERS.iter().any(|folder| path.contains(folder)) {
            return None;
        }

        clock::parse(&date, zone)
    }

    fn notes_on_rest(&self) -> Vec<String> {
        let Some(rest) = self.0.as_object() else { return Vec::new() };
        rest.keys().map(|key| format!("The header's “{key}” is not kept.")).collect()
    }
}

/// The TOML header, and the text after it.
fn split_header(text: &str) -> Option<(&str, &str)> {
    let rest = text.trim_start().strip_prefix(TOML_FENCE)?.trim_start_matches([' ', '\t']);
    if !rest.starts_with('\n') {
        return None;
    }

    let closing = format!("\n{TOML_FENCE}");
    let candidates: Vec<(&str, &str)> = rest
        .match_indices(&closing)
        .take(MAX_FENCE_CANDIDATES)
        .map(|(start, _)| (&rest[..start], &rest[start + closing.len()..]))
        .collect();

    // A string in a TOML header can hold a line that looks like the fence.
    let is_whole_toml = |header: &str| header.parse::<toml::Table>().is_ok();
    let whole_toml = candidates.iter().find(|(header, _)| is_whole_toml(header));
    let (header, body) = *whole_toml.or(candidates.first())?;

    let body = body.trim_start_matches([' ', '\t']);
    Some((header, body.strip_prefix('\n').unwrap_or(body)))
}

/// The `# ` heading that the text starts with, if it does, and the text after it.
fn split_heading(markdown: &str) -> (Option<&str>, &str) {
    let Some(rest) = markdown.trim_start().strip_prefix("# ") else { return (None, markdown) };

    let (heading, body) = rest.split_once('\n').unwrap_or((rest, ""));
    (Some(heading.trim()), body)
}

/// One note for each line that is not Markdown. `body` is the end of `file_text`.
fn notes_on_extensions(file_text: &str, body: &str) -> Vec<String> {
    let lines_above = file_text.lines().count().saturating_sub(body.lines().count());
    let mut notes = Vec::new();

    for (number, line) in (lines_above + 1..).zip(body.lines()) {
        if EXTENSION_MARKS.iter().any(|mark| line.trim_start().starts_with(mark)) {
            let line = line.trim();
            notes.push(format!("Line {number}: “{line}” is not Markdown, and stays as text."));
        }
    }
    notes
}
