//! Posts and pages from WordPress's REST API.

use anyhow::{Context, Result, anyhow, ensure};
use hpc_portal_base::{clock, slugs::slug_of};
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::{
    Converted,
    html::{NOT_KEPT, to_markdown},
};
use crate::content::{Published, markdown, records::Kind};

/// Each takes far more memory than its few bytes. Names and values both count.
const MAX_JSON_ITEMS: usize = 1_000_000;
const MAX_POSTS: usize = 20_000;

pub(super) fn read(text: &str, zone: &TimeZone) -> Result<Vec<Converted>> {
    ensure!(json_items(text) <= MAX_JSON_ITEMS, "it has more than 1,000,000 JSON items; split it");
    let (strict, breaks) = escape_line_breaks(text);
    let json: Value = serde_json::from_str(&strict).map_err(|why| {
        let lines = strict.split_inclusive('\n').take(why.line().saturating_sub(1));
        let offset = lines.map(str::len).sum::<usize>() + why.column();
        let line = why.line() + breaks.iter().filter(|at| **at < offset).count();
        anyhow!(
            "line {line}: not JSON ({})",
            why.to_string().split(" at line").next().unwrap_or_default()
        )
    })?;
    let posts = json.as_array().map_or(std::slice::from_ref(&json), Vec::as_slice);
    ensure!(!posts.is_empty(), "line 1: the list holds no posts");
    ensure!(posts.len() <= MAX_POSTS, "it has more than 20,000 posts; split it");
    (1..)
        .zip(posts)
        .map(|(number, post)| convert(post, zone).with_context(|| format!("post {number}")))
        .collect()
}

/// Each character, with whether it is inside a string.
fn characters(json: &str) -> impl Iterator<Item = (char, bool)> {
    let mut in_string = false;
    let mut is_escaped = false;

    json.chars().map(move |character| {
        in_string ^= character == '"' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        (character, in_string)
    })
}

fn json_items(json: &str) -> usize {
    let starts_item =
        |(sign, in_string): &(char, bool)| !in_string && matches!(sign, '[' | '{' | ',' | ':');
    characters(json).filter(starts_item).count()
}

/// Text that was saved from a browser has raw line breaks inside its strings. Also returns where they were.
fn escape_line_breaks(text: &str) -> (String, Vec<usize>) {
    let mut strict = String::with_capacity(text.len());
    let mut breaks = Vec::new();

    for (character, in_string) in characters(text) {
        if in_string && character < ' ' {
            breaks.extend((character == '\n').then_some(strict.len()));
            strict += &format!("\\u{:04x}", u32::from(character));
        } else {
            strict.push(character);
        }
    }
    (strict, breaks)
}

fn convert(post: &Value, zone: &TimeZone) -> Result<Converted> {
    let rendered = |key: &str| post[key]["rendered"].as_str().or(post[key].as_str());
    let html = rendered("content").context(
        "this is not a WordPress post: it has no “content”. For a list of modules, name its system",
    )?;
    let outline = |markdown: &str| markdown::outline(&Published::default(), None, markdown);
    let title = outline(&to_markdown(rendered("title").unwrap_or_default())?).text;
    let title = Some(title.trim()).filter(|title| !title.is_empty()).unwrap_or("Untitled");
    let body = to_markdown(html)? + "\n";

    let tags = NOT_KEPT.iter().filter(|tag| html.contains(&format!("<{tag}")));
    let mut notes: Vec<String> = tags.map(|tag| format!("Its <{tag}> is not kept.")).collect();
    let shortcodes = ["gallery", "caption", "embed", "code", "video"]
        .into_iter()
        .filter(|code| html.contains(&format!("[{code}")));
    notes.extend(shortcodes.map(|code| format!("The shortcode [{code}] stays as text.")));
    notes.extend(
        outline(&body)
            .links
            .iter()
            .filter(|(_, is_image)| *is_image)
            .map(|(link, _)| format!("The picture {link} is not copied. Upload it.")),
    );
    let is_protected = post["content"]["protected"] == true;
    notes.extend(is_protected.then(|| "It had a password, so it is now for staff.".to_owned()));

    let visibility = if is_protected || post["status"] == "private" { "staff" } else { "public" };
    let slug = post["slug"]
        .as_str()
        .filter(|slug| !slug.is_empty() && !slug.contains('%'))
        .unwrap_or(title);
    let mut record = json!({ "title": title, "visibility": visibility, "body": body });
    if post["type"] == "page" {
        return Ok(Converted { kind: Kind::Doc, slug: slug_of(slug), record, notes });
    }
    let date = |key: &str, zone: &TimeZone| clock::parse(post[key].as_str()?, zone);
    record["date"] = json!(
        date("date_gmt", &TimeZone::UTC)
            .or_else(|| date("date", zone))
            .context("it has no date")?
    );
    Ok(Converted { kind: Kind::News, slug: slug_of(slug), record, notes })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_post_with_raw_line_breaks_reads_as_the_strict_one() {
        let mut random = fastrand::Rng::with_seed(9);
        let pieces = ["\n", "\t", "\"", "\\", "a", "<b>", "</p>", "é", " "];
        for _ in 0..300 {
            let html: String =
                (0..random.usize(..8)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            let strict = json!({ "title": { "rendered": "A &#8211; b_c" }, "date": "2013-01-22T10:57:25", "content": { "rendered": html } }).to_string();
            let loose = strict
                .replace("\\\\", "\0")
                .replace("\\n", "\n")
                .replace("\\t", "\t")
                .replace('\0', "\\\\");
            let [strict, loose] =
                [strict, loose].map(|text| read(&text, &TimeZone::UTC).unwrap().remove(0).record);
            assert_eq!((&strict["title"], &strict), (&json!("A – b_c"), &loose));
        }
    }

    #[test]
    fn a_fault_is_on_the_line_that_an_editor_shows() {
        assert!(
            read("{\"a\": \"one\ntwo\nthree\",\n oops}", &TimeZone::UTC)
                .err()
                .unwrap()
                .to_string()
                .starts_with("line 4:")
        );
    }
}
