//! The elements whose content is not markup: code, charts and comments.

use anyhow::{Context, Result};

use super::{dialect::Dialect, escaping::decode_entities, page::Page};
use crate::publishing::import_export::gnuplot;

/// A comment is read as an element with this tag.
const COMMENT_TAG: &str = "!--";

/// The offset and the tag of the text's next verbatim element. A quoted tag starts none.
pub(super) fn find_next(dialect: Dialect, text: &str) -> Option<(usize, &'static str)> {
    let tags: &[&'static str] = match dialect {
        Dialect::MediaWiki => &["pre", "syntaxhighlight", "source", "gnuplot", COMMENT_TAG],
        Dialect::DokuWiki => &["code", "file", "format", "gnuplot"],
    };

    let mut open_nowikis = 0;
    let mut is_in_percents = false;
    let mut read_to = 0;

    for (offset, sign) in text.match_indices(['<', '%', '\n']) {
        let rest = &text[offset..];

        if sign == "\n" {
            // Quoting ends with its line.
            open_nowikis = 0;
            is_in_percents = false;
        } else if rest.starts_with("%%") && offset >= read_to {
            is_in_percents = !is_in_percents;
            read_to = offset + 2;
        } else if rest.starts_with("<nowiki>") {
            open_nowikis += 1;
        } else if rest.starts_with("</nowiki>") {
            open_nowikis -= 1;
        } else if sign == "<"
            && open_nowikis <= 0
            && !is_in_percents
            && let Some(tag) = tags.iter().find(|tag| starts_with_tag(&rest[1..], tag))
        {
            return Some((offset, tag));
        }
    }
    None
}

/// Whether the text after a `<` opens an element with this tag.
fn starts_with_tag(text: &str, tag: &str) -> bool {
    let Some(after) = text.strip_prefix(tag) else { return false };
    tag == COMMENT_TAG || after.starts_with(['>', ' '])
}

/// Converts the element that `text` starts with, and returns the text after it.
pub(super) fn convert<'a>(page: &mut Page, tag: &str, text: &'a str) -> Result<&'a str> {
    let line = page.line;
    let never_closed = || format!("line {line}: <{tag}> is never closed");

    if tag == COMMENT_TAG {
        let (_, after) = text.split_once("-->").with_context(never_closed)?;
        page.note("A comment is not kept.");
        return Ok(after);
    }

    let (attributes, inside) = text[1 + tag.len()..].split_once('>').unwrap_or_default();
    let (content, after) = inside.split_once(&format!("</{tag}>")).with_context(never_closed)?;

    add_element(page, tag, attributes.trim(), content);
    Ok(after)
}

fn add_element(page: &mut Page, tag: &str, attributes: &str, content: &str) {
    if tag == "gnuplot" || attributes == "gnuplot" {
        add_chart(page, content);
        return;
    }

    match tag {
        "format" => {
            page.note(format!("The {attributes} block stays as code."));
            page.add_code("", content);
        }
        "pre" => page.add_code("", &decode_entities(content)),
        "code" | "file" => page.add_code(first_word(attributes), content),
        _ => {
            let language = attributes.split_once("lang=").map_or("", |(_, rest)| first_word(rest));
            page.add_code(language, content);
        }
    }
}

fn add_chart(page: &mut Page, script: &str) {
    match gnuplot::read_chart(script) {
        Ok(chart) => page.add_block(&gnuplot::markdown_block(&chart)),
        Err(reason) => {
            page.note(format!("A gnuplot script stays as code, because {reason}."));
            page.add_code("", script);
        }
    }
}

fn first_word(text: &str) -> &str {
    text.split(' ').next().unwrap_or_default()
}
