//! The tables of both dialects.

use std::mem;

use super::{closers::Closers, dialect::Dialect, inline, page::Page};

/// The marks round a link, a picture and literal text, within which no cell ends.
const ENCLOSING_MARKS: [(&str, &str); 3] = [("[[", "]]"), ("{{", "}}"), ("%%", "%%")];

/// Adds a table from the lines between `{|` and `|}`.
pub(super) fn add_mediawiki_table(page: &mut Page, lines: &[&str]) {
    let mut rows: Vec<Vec<String>> = Vec::new();
    let mut row: Vec<String> = Vec::new();

    for line in lines {
        if line.contains("colspan") || line.contains("rowspan") || line.starts_with("{|") {
            page.note("A table's merged or nested cells are not kept as such.");
        }

        if line.starts_with("|-") {
            rows.push(mem::take(&mut row));
        } else if let Some(caption) = line.strip_prefix("|+") {
            let caption = inline::convert(page, Dialect::MediaWiki, caption.trim());
            page.add_block(&format!("**{caption}**"));
        } else if let Some(cells) = line.strip_prefix(['|', '!']) {
            row.extend(split_cells(cells, &["||", "!!"]).into_iter().map(without_attributes));
        } else if let Some(open_cell) = row.last_mut() {
            *open_cell += &format!(" {line}");
        } else if !line.is_empty() {
            row.push((*line).to_owned());
        }
    }

    rows.push(row);
    rows.retain(|row| !row.is_empty());
    add_table(page, Dialect::MediaWiki, &rows);
}

/// The text of a MediaWiki cell. What stands before a single bar is the cell's attributes.
fn without_attributes(cell: String) -> String {
    match split_cells(&cell, &["|"]).as_slice() {
        [attributes, text] if attributes.contains('=') => text.clone(),
        _ => cell,
    }
}

/// Adds a table from lines that each start with `|` or `^`.
pub(super) fn add_dokuwiki_table(page: &mut Page, lines: &[&str]) {
    let mut rows = Vec::new();

    for line in lines {
        let cells = line.trim_end()[1..].strip_suffix(['|', '^']).unwrap_or(&line[1..]);
        rows.push(split_cells(cells, &["|", "^"]));
    }
    add_table(page, Dialect::DokuWiki, &rows);
}

/// Splits a text at any of the `separators`, but not within a link or a picture.
fn split_cells(text: &str, separators: &[&str]) -> Vec<String> {
    let mut cells = Vec::new();
    let mut cell = String::new();
    let mut closers = Closers::default();
    let mut rest = text;

    while let Some(next) = rest.chars().next() {
        if let Some(after) = separators.iter().find_map(|separator| rest.strip_prefix(separator)) {
            cells.push(mem::take(&mut cell));
            rest = after;
            continue;
        }

        let enclosed =
            ENCLOSING_MARKS.iter().find_map(|(open, close)| closers.between(rest, open, close));
        let after = match enclosed {
            Some((_, after)) => after,
            None => &rest[next.len_utf8()..],
        };

        cell += &rest[..rest.len() - after.len()];
        rest = after;
    }

    cells.push(cell);
    cells
}

fn add_table(page: &mut Page, dialect: Dialect, rows: &[Vec<String>]) {
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut lines: Vec<String> = Vec::new();

    for row in rows {
        let mut cells: Vec<String> = row
            .iter()
            .map(|cell| inline::convert(page, dialect, cell.trim()).replace('|', "\\|"))
            .collect();

        // Only the head is filled. Markdown fills short rows by itself, and doing it here would
        // take rows times columns.
        if lines.is_empty() {
            cells.resize(width, String::new());
        }
        lines.push(format!("| {} |", cells.join(" | ")));
    }

    let rule = "|---".repeat(width) + "|";
    let below_head = lines.len().min(1);
    lines.insert(below_head, rule);

    page.add_block(&lines.join("\n"));
}
