//! In Python-Markdown a block of HTML ends with its end tag. In CommonMark it ends at an empty line.

use hpc_portal_markup::{
    Element,
    html_tags::{self, HtmlTag},
    parse, walk,
};

use crate::edits::{Edits, dedent, hang};

const BLOCK_TAGS: &str = "address article aside blockquote center details div dl fieldset figure \
    footer form h1 h2 h3 h4 h5 h6 header iframe nav ol p pre script section style table ul video";

/// The most elements of one page that may lack their end tag. Each is looked for to the page's end.
const MAX_UNCLOSED: usize = 10;
const MAX_TAG_BYTES: usize = 1000;

/// Takes the empty lines out of each block of HTML, and puts one after it.
pub(super) fn close(markdown: String) -> String {
    if !markdown.contains('<') {
        return markdown;
    }
    let Ok(document) = parse(&markdown) else { return markdown };

    let mut spans = Vec::new();
    walk(&document.nodes, &mut |node| {
        if matches!(node.element, Element::Html { is_block: true, .. }) {
            spans.push(node.span.clone());
        }
    });

    let mut edits = Edits::default();
    let mut done_to = 0;
    let mut unclosed = 0;

    for span in spans {
        // What CommonMark sees as one block may be several.
        let mut start = span.start.max(done_to);

        while start < span.end && unclosed < MAX_UNCLOSED {
            let Some(end) = close_one(&markdown, start, &mut edits, &mut unclosed) else { break };
            done_to = end;
            start = end;
        }
    }
    edits.apply(&markdown)
}

/// Mends the block that starts here, if one does, and returns the start of the line after it.
fn close_one(
    markdown: &str,
    start: usize,
    edits: &mut Edits,
    unclosed: &mut usize,
) -> Option<usize> {
    let rest = &markdown[start..];
    let opening = &rest[..rest.floor_char_boundary(MAX_TAG_BYTES)];
    let first =
        html_tags::tags(opening).next().filter(|tag| rest[..tag.span.start].trim().is_empty())?;

    let is_raw = BLOCK_TAGS.split(' ').any(|name| name == first.name)
        && !first.is_end
        && first.attribute("markdown").is_none();
    let raw_end = if is_raw { end_of(&first, rest).map(|length| start + length) } else { None };

    match raw_end {
        Some(end) if is_hidden(&first) => edits.replace(start..end, ""),
        Some(end) if holds_markdown(markdown, start, end) => {
            let inner = &markdown[start + first.span.end..end];
            let lines: Vec<&str> =
                inner.rsplit_once("</").map_or(inner, |(inner, _)| inner).lines().collect();
            edits.replace(start..end, hang(&dedent(&lines), margin_at(markdown, start)));
        }
        Some(end) => fill_empty_lines(markdown, start, end, edits),
        None => *unclosed += usize::from(is_raw),
    }

    // Markdown that follows is read as such only after an empty line.
    if let Some(end) = raw_end
        && markdown[end..].starts_with(|sign: char| !" \n<".contains(sign))
    {
        edits.insert(end, "\n\n");
    }

    let next_start = line_end(markdown, raw_end.unwrap_or(start + first.span.end));
    let next_line = markdown[next_start..line_end(markdown, next_start)].trim();
    if !next_line.is_empty() && !next_line.starts_with('<') {
        edits.insert(next_start, "\n");
    }
    Some(next_start)
}

/// Within `<center>`, a list or a call-out, Python-Markdown also reads the links in a block of HTML.
fn holds_markdown(markdown: &str, start: usize, end: usize) -> bool {
    let html = &markdown[start..end];
    let is_inner = margin_at(markdown, start) >= 4 && html.matches('<').count() == 2;

    html.contains("](") && (is_inner || html.trim_start().starts_with("<center"))
}

fn margin_at(markdown: &str, offset: usize) -> usize {
    markdown[..offset].rsplit('\n').next().unwrap_or_default().len()
}

/// The portal drops styles, and would show what a style hides.
fn is_hidden(tag: &HtmlTag) -> bool {
    let style = tag.attribute("style").map(|style| style.value.replace(' ', ""));
    tag.attribute("hidden").is_some() || style.is_some_and(|style| style.contains("display:none"))
}

/// Where the element that `opening` starts has ended.
fn end_of(opening: &HtmlTag, html: &str) -> Option<usize> {
    let mut depth = 0;

    for tag in html_tags::tags(html).filter(|tag| tag.name == opening.name) {
        depth += if tag.is_end { -1 } else { 1 };
        if depth == 0 {
            return Some(tag.span.end);
        }
    }
    None
}

/// An empty comment takes the place of each empty line, so that `<pre>` keeps its lines.
fn fill_empty_lines(markdown: &str, start: usize, end: usize, edits: &mut Edits) {
    let comment = format!("{}<!---->", " ".repeat(margin_at(markdown, start)));
    let mut line_start = start;

    for line in markdown[start..end].split_inclusive('\n') {
        if line.trim().is_empty() {
            edits.insert(line_start, comment.clone());
        }
        line_start += line.len();
    }
}

fn line_end(text: &str, offset: usize) -> usize {
    text[offset..].find('\n').map_or(text.len(), |length| offset + length + 1)
}
