//! Posts and pages from WordPress's REST API.

use std::slice;

use anyhow::{Context, Result, anyhow, ensure};
use hpc_portal_base::{clock, slugs::slug_of};
use hpc_portal_shared::timestamp::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::{
    converted::Converted,
    html::{DROPPED_TAGS, to_markdown},
};
use crate::content::{Published, markdown, markdown::Outline, records::Kind};

/// How many names and values a file may have. Each takes far more memory than its few bytes.
const MAX_JSON_ITEMS: usize = 1_000_000;
const MAX_POSTS: usize = 20_000;

const SHORTCODES: [&str; 5] = ["gallery", "caption", "embed", "code", "video"];

/// Converts one post, or a list of posts.
pub(super) fn read(text: &str, zone: &TimeZone) -> Result<Vec<Converted>> {
    let json = parse_json(text)?;
    let posts = match &json {
        Value::Array(posts) => posts.as_slice(),
        post => slice::from_ref(post),
    };

    ensure!(!posts.is_empty(), "line 1: the list holds no posts");
    ensure!(posts.len() <= MAX_POSTS, "it has more than 20,000 posts; split it");

    (1..)
        .zip(posts)
        .map(|(number, post)| convert(post, zone).with_context(|| format!("post {number}")))
        .collect()
}

fn parse_json(text: &str) -> Result<Value> {
    ensure!(
        count_json_items(text) <= MAX_JSON_ITEMS,
        "it has more than 1,000,000 JSON items; split it"
    );

    let strict = StrictJson::new(text);
    serde_json::from_str(&strict.text).map_err(|error| {
        let message = error.to_string();
        let reason = message.split(" at line").next().unwrap_or_default();
        anyhow!("line {}: not JSON ({reason})", strict.original_line(&error))
    })
}

/// Each character of a JSON text, with whether it is inside a string.
fn characters(json: &str) -> impl Iterator<Item = (char, bool)> {
    let mut in_string = false;
    let mut is_escaped = false;

    json.chars().map(move |character| {
        if character == '"' && !is_escaped {
            in_string = !in_string;
        }
        is_escaped = character == '\\' && !is_escaped;

        (character, in_string)
    })
}

fn count_json_items(json: &str) -> usize {
    let starts_item =
        |(sign, in_string): &(char, bool)| !in_string && matches!(sign, '[' | '{' | ',' | ':');
    characters(json).filter(starts_item).count()
}

/// JSON whose control characters are escaped. Text that was saved from a browser has raw line
/// breaks inside its strings.
struct StrictJson {
    text: String,
    /// The offsets in `text` of the line breaks that were escaped.
    escaped_breaks: Vec<usize>,
}

impl StrictJson {
    fn new(loose: &str) -> Self {
        let mut text = String::with_capacity(loose.len());
        let mut escaped_breaks = Vec::new();

        for (character, in_string) in characters(loose) {
            if !in_string || character >= ' ' {
                text.push(character);
                continue;
            }

            if character == '\n' {
                escaped_breaks.push(text.len());
            }
            text += &format!("\\u{:04x}", u32::from(character));
        }
        Self { text, escaped_breaks }
    }

    /// The line of the file that an error in the strict text is on.
    fn original_line(&self, error: &serde_json::Error) -> usize {
        let lines_above = self.text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let error_offset = lines_above.map(str::len).sum::<usize>() + error.column();

        let breaks_above = self.escaped_breaks.iter().filter(|offset| **offset < error_offset);
        error.line() + breaks_above.count()
    }
}

fn convert(post: &Value, zone: &TimeZone) -> Result<Converted> {
    let html = rendered_field(post, "content").context(
        "this is not a WordPress post: it has no “content”. For a list of modules, name its system",
    )?;
    let title = plain_title(post)?;
    let body = to_markdown(html)? + "\n";

    let mut notes = notes_on_losses(html, &body);
    let is_protected = post["content"]["protected"] == true;
    if is_protected {
        notes.push("It had a password, so it is now for staff.".to_owned());
    }

    let slug = match post["slug"].as_str() {
        Some(slug) if !slug.is_empty() && !slug.contains('%') => slug_of(slug),
        _ => slug_of(&title),
    };
    let visibility = if is_protected || post["status"] == "private" { "staff" } else { "public" };

    let mut record = json!({ "title": title, "visibility": visibility, "body": body });
    if post["type"] == "page" {
        return Ok(Converted { kind: Kind::Doc, slug, record, notes });
    }

    let date = post_date(post, zone).context("it has no date")?;
    record["date"] = json!(date);
    Ok(Converted { kind: Kind::News, slug, record, notes })
}

/// The HTML of a field, which is either a text or an object that has it under `rendered`.
fn rendered_field<'a>(post: &'a Value, key: &str) -> Option<&'a str> {
    post[key]["rendered"].as_str().or(post[key].as_str())
}

fn outline(text: &str) -> Outline {
    markdown::outline(&Published::default(), None, text)
}

fn plain_title(post: &Value) -> Result<String> {
    let html = rendered_field(post, "title").unwrap_or_default();
    let text = outline(&to_markdown(html)?).text;

    let title = if text.trim().is_empty() { "Untitled" } else { text.trim() };
    Ok(title.to_owned())
}

fn post_date(post: &Value, zone: &TimeZone) -> Option<Timestamp> {
    let parse = |key: &str, zone: &TimeZone| clock::parse(post[key].as_str()?, zone);
    parse("date_gmt", &TimeZone::UTC).or_else(|| parse("date", zone))
}

/// One note for each thing in a post's HTML that its Markdown `body` lacks.
fn notes_on_losses(html: &str, body: &str) -> Vec<String> {
    let mut notes = Vec::new();

    for tag in DROPPED_TAGS {
        if html.contains(&format!("<{tag}")) {
            notes.push(format!("Its <{tag}> is not kept."));
        }
    }

    for code in SHORTCODES {
        if html.contains(&format!("[{code}")) {
            notes.push(format!("The shortcode [{code}] stays as text."));
        }
    }

    for (link, is_image) in outline(body).links {
        if is_image {
            notes.push(format!("The picture {link} is not copied. Upload it."));
        }
    }
    notes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_record(text: &str) -> Value {
        read(text, &TimeZone::UTC).unwrap().remove(0).record
    }

    #[test]
    fn a_post_with_raw_line_breaks_reads_as_the_strict_one() {
        let mut random = fastrand::Rng::with_seed(9);
        let pieces = ["\n", "\t", "\"", "\\", "a", "<b>", "</p>", "é", " "];

        for _ in 0..300 {
            let html: String =
                (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let post = json!({
                "title": { "rendered": "A &#8211; b_c" },
                "date": "2013-01-22T10:57:25",
                "content": { "rendered": html },
            });
            let strict = post.to_string();
            let loose = strict
                .replace("\\\\", "\0")
                .replace("\\n", "\n")
                .replace("\\t", "\t")
                .replace('\0', "\\\\");

            let record = first_record(&strict);

            assert_eq!(record["title"], json!("A – b_c"));
            assert_eq!(record, first_record(&loose));
        }
    }

    #[test]
    fn a_fault_is_on_the_line_that_an_editor_shows() {
        let error = read("{\"a\": \"one\ntwo\nthree\",\n oops}", &TimeZone::UTC).err().unwrap();

        assert!(error.to_string().starts_with("line 4:"));
    }
}
