//! The lines that open Material's blocks, and the CommonMark that stands in for each.
//!
//! A call-out or a tab holds the lines below it that are indented by four. So does a list item
//! that starts with `+   `, and CommonMark already knows how those nest. Each such line becomes an
//! item whose first block is a heading, which holds the title.

use std::ops::Range;

use regex::Captures;

use super::rewrite::Edit;
use crate::{Folding, pattern};

const ITEM_WITH_HEADING: &str = "+   # ";
const HEADING: &str = "# ";

/// What a heading in the rewritten text stands for.
#[derive(Clone, Debug)]
pub(super) enum Marker {
    /// A block that holds the indented lines below it.
    Indented(Block),
    /// `/// name`, which holds the lines up to the next `///`.
    Fenced(Block),
    FenceEnd,
}

#[derive(Clone, Debug)]
pub(super) enum Block {
    /// `is_titled` is false if its kind is to be its title.
    CallOut {
        kind: String,
        folding: Folding,
        is_titled: bool,
    },
    Tab {
        is_selected: bool,
        starts_group: bool,
    },
    Caption,
}

/// A line that is one of Material's, unless it turns out to be in code.
pub(super) struct Candidate {
    pub edits: Vec<Edit>,
    pub marker: Option<Marker>,
}

pub(super) fn candidates(text: &str) -> Vec<Candidate> {
    let mut found = Vec::new();
    let mut line_start = 0;

    for line in text.split_inclusive('\n') {
        let content = without_bullets(line.trim_start_matches([' ', '\t', '>']));
        let start = line_start + line.len() - content.len();
        let indentation = &line[..line.len() - line.trim_start_matches([' ', '\t', '>']).len()];

        found.extend(read_line(content.trim_end(), start, indentation));
        line_start += line.len();
    }
    found
}

/// A block may start on the first line of a list's item.
fn without_bullets(line: &str) -> &str {
    if !line.contains(['!', '?', '=']) {
        return line;
    }

    let bullets = pattern!(r"^(?:(?:[-*+]|[0-9]+\.) +)+").find(line);
    bullets.map_or(line, |bullets| &line[bullets.end()..])
}

/// `line` is without its indentation, and starts at the byte `start` of the text.
fn read_line(line: &str, start: usize, indentation: &str) -> Option<Candidate> {
    let (marker, title) = match line.as_bytes().first()? {
        b'!' | b'?' => call_out(line)?,
        b'=' => tab(line)?,
        b'/' => fence(line)?,
        b':' => return colon(line, start),
        b'<' => return markdown_in_html(line, start, indentation),
        _ => return None,
    };

    let opening = if matches!(marker, Marker::Indented(_)) { ITEM_WITH_HEADING } else { HEADING };
    let title = title.unwrap_or(line.len()..line.len());
    let edits = vec![
        Edit::new(start..start + title.start, opening),
        Edit::new(start + title.end..start + line.len(), ""),
    ];
    Some(Candidate { edits, marker: Some(marker) })
}

/// A marker, and the bytes of its line that are its title.
type MarkerLine = (Marker, Option<Range<usize>>);

fn call_out(line: &str) -> Option<MarkerLine> {
    let shape = pattern!(
        r#"^(!!!|\?\?\?\+?) *(?<kind>[A-Za-z0-9_-]+)?(?: +inline(?: +end)?)?(?<words>(?: +[A-Za-z0-9_-]+)*)(?: *"(?<title>.*)")?$"#
    );
    let found = shape.captures(line)?;
    let words = found.name("words").filter(|words| !words.is_empty());
    let title = found.name("title").or(words).map(|title| title.range());
    if title.is_none() && found.name("kind").is_none() {
        return None;
    }

    let folding = match &found[1] {
        "!!!" => Folding::Never,
        "???" => Folding::Closed,
        _ => Folding::Open,
    };
    let block = Block::CallOut { kind: kind_of(&found), folding, is_titled: title.is_some() };
    Some((Marker::Indented(block), title))
}

fn tab(line: &str) -> Option<MarkerLine> {
    let found = pattern!(r#"^===([!+]{0,2}) +"(.*)"$"#).captures(line)?;

    let block =
        Block::Tab { is_selected: found[1].contains('+'), starts_group: found[1].contains('!') };
    Some((Marker::Indented(block), found.get(2).map(|title| title.range())))
}

fn fence(line: &str) -> Option<MarkerLine> {
    let shape = pattern!(r"^/{3,} *(?:(?<kind>[A-Za-z-]+) *(?:\| *(?<title>.*))?)?$");
    let found = shape.captures(line)?;
    if found.name("kind").is_none() {
        return Some((Marker::FenceEnd, None));
    }

    let title = found.name("title").map(|title| title.range());
    let kind = kind_of(&found);
    let block = match kind.as_str() {
        "caption" | "figure-caption" | "table-caption" => Block::Caption,
        "tab" => Block::Tab { is_selected: false, starts_group: false },
        "details" => Block::CallOut { kind, folding: Folding::Closed, is_titled: title.is_some() },
        _ => Block::CallOut { kind, folding: Folding::Never, is_titled: title.is_some() },
    };
    Some((Marker::Fenced(block), title))
}

fn kind_of(found: &Captures) -> String {
    found.name("kind").map_or("note", |kind| kind.as_str()).to_lowercase()
}

/// The parser would take a line that starts with an icon for a definition.
fn colon(line: &str, start: usize) -> Option<Candidate> {
    let is_word = line[1..].starts_with(|sign: char| !" \t-|".contains(sign));
    is_word.then(|| Candidate { edits: vec![Edit::new(start..start, "\\")], marker: None })
}

/// In CommonMark, Markdown begins again only after an empty line.
fn markdown_in_html(line: &str, start: usize, indentation: &str) -> Option<Candidate> {
    let opening = pattern!(
        r#"^<(?:div|figure|details|section|center|td|aside|article)\b[^<>]* markdown(?:=[^ <>]+)?(?: [^<>]*)?>$"#
    );
    let end = start + line.len();

    opening.is_match(line).then(|| Candidate {
        edits: vec![Edit::new(end - 1..end, format!(">\n{indentation}"))],
        marker: None,
    })
}
