//! Markup that takes whole lines: headings, lists, indented code and paragraphs.

use std::{
    iter::{Peekable, Zip},
    ops::RangeFrom,
    str::Lines,
};

use super::{dialect::Dialect, inline, page::Page, tables};

/// The lines of the source that are still to be read, each with its number.
type NumberedLines<'a> = Peekable<Zip<RangeFrom<usize>, Lines<'a>>>;

struct ListItem<'a> {
    /// How deep the item is nested, counted from 0.
    depth: usize,
    /// The item's marker in Markdown.
    marker: &'static str,
    text: &'a str,
}

/// Converts markup that has no verbatim element in it, and starts on the source's `first_line`.
pub(super) fn convert(page: &mut Page, dialect: Dialect, text: &str, first_line: usize) {
    let mut lines = (first_line..).zip(text.lines()).peekable();
    let mut was_in_list = false;

    while let Some((number, line)) = lines.next() {
        page.line = number;
        let item = list_item(dialect, line);
        let is_blank = line.trim().is_empty();

        if is_blank || was_in_list != item.is_some() {
            page.end_block();
        }
        was_in_list = item.is_some();

        if let Some(item) = item {
            add_list_item(page, dialect, &item);
        } else if !is_blank {
            // What follows a verbatim element on its line is not indented code.
            let may_be_code = number > first_line || first_line == 1;
            add_block(page, dialect, line, may_be_code, &mut lines);
        }
    }
}

/// Converts what starts on `line`, and takes the following lines that belong to it.
fn add_block<'a>(
    page: &mut Page,
    dialect: Dialect,
    line: &'a str,
    may_be_code: bool,
    following: &mut NumberedLines<'a>,
) {
    if let Some((level, title)) = heading(dialect, line.trim_end()) {
        add_heading(page, dialect, level, title);
    } else if may_be_code && line.starts_with(code_indent(dialect)) {
        add_indented_code(page, dialect, line, following);
    } else if is_rule(line) {
        page.add_block("---");
    } else if dialect == Dialect::MediaWiki && line.starts_with("{|") {
        let table_lines: Vec<&str> = following
            .map(|(_, line)| line.trim())
            .take_while(|line| !line.starts_with("|}"))
            .collect();
        tables::add_mediawiki_table(page, &table_lines);
    } else if dialect == Dialect::DokuWiki && is_dokuwiki_row(line) {
        let table_lines = with_following(line, following, is_dokuwiki_row);
        tables::add_dokuwiki_table(page, &table_lines);
    } else {
        add_text_line(page, dialect, line);
    }
}

/// A line, together with the lines right after it that belong to its block.
fn with_following<'a>(
    first: &'a str,
    following: &mut NumberedLines<'a>,
    belongs: impl Fn(&str) -> bool,
) -> Vec<&'a str> {
    let mut lines = vec![first];

    while let Some((_, line)) = following.next_if(|(_, line)| belongs(line)) {
        lines.push(line);
    }
    lines
}

fn is_rule(line: &str) -> bool {
    line.len() >= 4 && line.trim_end().bytes().all(|byte| byte == b'-')
}

fn is_dokuwiki_row(line: &str) -> bool {
    line.starts_with(['|', '^'])
}

/// A heading's level and title. DokuWiki gives its largest heading the most signs, and MediaWiki
/// the fewest.
fn heading(dialect: Dialect, line: &str) -> Option<(usize, &str)> {
    let signs = line.len() - line.trim_start_matches('=').len();
    let title = line.trim_matches('=').trim();
    if signs == 0 || title.is_empty() || !line.ends_with('=') {
        return None;
    }

    let level = match dialect {
        Dialect::MediaWiki => signs,
        Dialect::DokuWiki => 7_usize.saturating_sub(signs).max(1),
    };
    Some((level, title))
}

fn add_heading(page: &mut Page, dialect: Dialect, level: usize, title: &str) {
    if level == 1 && page.is_blank() {
        page.title = Some(title.to_owned());
        return;
    }

    let title = inline::convert(page, dialect, title);
    page.add_block(&format!("{} {title}", "#".repeat(level.clamp(2, 6))));
}

fn list_item(dialect: Dialect, line: &str) -> Option<ListItem<'_>> {
    match dialect {
        Dialect::MediaWiki => mediawiki_list_item(line),
        Dialect::DokuWiki => dokuwiki_list_item(line),
    }
}

/// Reads an item such as `*# text`, which has one mark for each level.
fn mediawiki_list_item(line: &str) -> Option<ListItem<'_>> {
    let text = line.trim_start_matches(['*', '#', ':', ';']);
    let marks = &line[..line.len() - text.len()];

    let depth = marks.len().checked_sub(1)?;
    let marker = if marks.ends_with('#') { "1." } else { "-" };
    Some(ListItem { depth, marker, text: text.trim() })
}

/// Reads an item such as `  * text`, which has two spaces for each level.
fn dokuwiki_list_item(line: &str) -> Option<ListItem<'_>> {
    let item = line.trim_start_matches(' ');
    let spaces = line.len() - item.len();
    let depth = (spaces / 2).checked_sub(1)?;

    let (marker, text) = match item.split_once(' ')? {
        ("*", text) => ("-", text),
        ("-", text) => ("1.", text),
        _ => return None,
    };
    Some(ListItem { depth, marker, text: text.trim() })
}

fn add_list_item(page: &mut Page, dialect: Dialect, item: &ListItem) {
    let indent = "    ".repeat(item.depth);
    let text = inline::convert(page, dialect, item.text);

    page.markdown += &format!("{indent}{} {text}\n", item.marker);
}

fn code_indent(dialect: Dialect) -> &'static str {
    match dialect {
        Dialect::MediaWiki => " ",
        Dialect::DokuWiki => "  ",
    }
}

fn add_indented_code<'a>(
    page: &mut Page,
    dialect: Dialect,
    first: &'a str,
    following: &mut NumberedLines<'a>,
) {
    let indent = code_indent(dialect);
    let is_code = |line: &str| line.starts_with(indent) && list_item(dialect, line).is_none();

    let lines = with_following(first, following, is_code);
    let code: Vec<&str> = lines.iter().map(|line| &line[indent.len()..]).collect();
    page.add_code("", &code.join("\n"));
}

/// Adds a line of a paragraph or, in DokuWiki, of a quotation.
fn add_text_line(page: &mut Page, dialect: Dialect, line: &str) {
    let (prefix, text) = match line.strip_prefix('>') {
        Some(quoted) if dialect == Dialect::DokuWiki => ("> ", quoted),
        _ => ("", line),
    };

    let text = inline::convert(page, dialect, text.trim());
    page.markdown += &format!("{prefix}{text}\n");
}
