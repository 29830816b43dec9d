//! Headings, lists, tables and code.

use anyhow::{Context, Result};

use super::{
    Dialect,
    Dialect::{Doku, Media},
    Page,
    inline::{inline, split_cells},
};
use crate::publishing::import_export::gnuplot;

pub(super) fn convert(page: &mut Page, dialect: Dialect, text: &str) -> Result<()> {
    let mut rest = text;
    let mut first_line = 1;
    while let Some((start, tag)) = next_verbatim(dialect, rest) {
        lines(page, dialect, &rest[..start], first_line);
        page.line = first_line + rest[..start].matches('\n').count();
        let (opening, after) = rest[start + 1 + tag.len()..].split_once('>').unwrap_or_default();
        let closing = if tag == "!--" { "-->".to_owned() } else { format!("</{tag}>") };
        let inside = if tag == "!--" { &rest[start..] } else { after };
        let (content, after) = inside
            .split_once(&closing)
            .with_context(|| format!("line {}: <{tag}> is never closed", page.line))?;
        verbatim(page, tag, opening.trim(), content);
        first_line += rest[..rest.len() - after.len()].matches('\n').count();
        rest = after;
    }
    lines(page, dialect, rest, first_line);
    Ok(())
}

/// The next element whose content is not markup.
fn next_verbatim(dialect: Dialect, text: &str) -> Option<(usize, &'static str)> {
    let tags: &[&'static str] = match dialect {
        Media => &["pre", "syntaxhighlight", "source", "gnuplot", "!--"],
        Doku => &["code", "file", "format", "gnuplot"],
    };

    // Quoting ends with its line.
    let mut open_nowikis = 0;
    let mut is_in_percents = false;
    let mut read_to = 0;

    for (at, sign) in text.match_indices(['<', '%', '\n']) {
        let rest = &text[at..];
        if sign == "\n" {
            open_nowikis = 0;
            is_in_percents = false;
        } else if rest.starts_with("%%") && at >= read_to {
            is_in_percents = !is_in_percents;
            read_to = at + 2;
        } else if rest.starts_with("<nowiki>") {
            open_nowikis += 1;
        } else if rest.starts_with("</nowiki>") {
            open_nowikis -= 1;
        } else if sign == "<" && open_nowikis <= 0 && !is_in_percents {
            let is_here = |tag: &&str| {
                let after = rest[1..].strip_prefix(*tag);
                after.is_some_and(|after| *tag == "!--" || after.starts_with(['>', ' ']))
            };
            if let Some(tag) = tags.iter().copied().find(is_here) {
                return Some((at, tag));
            }
        }
    }
    None
}

fn verbatim(page: &mut Page, tag: &str, opening: &str, content: &str) {
    match tag {
        "!--" => page.note("A comment is not kept."),
        _ if tag == "gnuplot" || opening == "gnuplot" => match gnuplot::chart(content) {
            Ok(chart) => page.block(&gnuplot::block(&chart)),
            Err(why) => {
                page.note(format!("A gnuplot script stays as code, because {why}."));
                page.code("", content);
            }
        },
        "format" => {
            page.note(format!("The {opening} block stays as code."));
            page.code("", content);
        }
        "pre" => {
            page.code("", &content.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))
        }
        "code" | "file" => page.code(opening.split(' ').next().unwrap_or_default(), content),
        _ => page.code(
            opening
                .split_once("lang=")
                .map_or("", |(_, rest)| rest.split(' ').next().unwrap_or_default()),
            content,
        ),
    }
}

fn lines(page: &mut Page, dialect: Dialect, text: &str, first_line: usize) {
    let mut lines = (first_line..).zip(text.lines()).peekable();
    let indent = if dialect == Media { " " } else { "  " };
    let mut in_list = false;
    while let Some((number, line)) = lines.next() {
        page.line = number;
        let item = list_item(dialect, line);
        if std::mem::replace(&mut in_list, item.is_some()) != item.is_some()
            || line.trim().is_empty()
        {
            page.separate();
        }
        if let Some((depth, marker, text)) = item {
            let text = inline(page, dialect, text);
            page.markdown += &format!("{}{marker} {text}\n", "    ".repeat(depth));
        } else if line.trim().is_empty() {
        } else if let Some((level, title)) = heading(dialect, line.trim_end()) {
            if level == 1 && page.title.is_none() && page.markdown.is_empty() {
                page.title = Some(title.to_owned());
            } else {
                let title = inline(page, dialect, title);
                page.block(&format!("{} {title}", "#".repeat(level.clamp(2, 6))));
            }
        } else if line.starts_with(indent) && (number > first_line || first_line == 1) {
            let mut code = vec![&line[indent.len()..]];
            while let Some((_, more)) =
                lines.next_if(|(_, it)| it.starts_with(indent) && list_item(dialect, it).is_none())
            {
                code.push(&more[indent.len()..]);
            }
            page.code("", &code.join("\n"));
        } else if line.len() >= 4 && line.trim_end().bytes().all(|byte| byte == b'-') {
            page.block("---");
        } else if dialect == Media && line.starts_with("{|") {
            let rows: Vec<&str> = lines
                .by_ref()
                .map(|(_, it)| it.trim())
                .take_while(|it| !it.starts_with("|}"))
                .collect();
            let rows = media_rows(page, &rows);
            table(page, dialect, &rows);
        } else if dialect == Doku && line.starts_with(['|', '^']) {
            let more = std::iter::from_fn(|| {
                lines.next_if(|(_, it)| it.starts_with(['|', '^'])).map(|(_, it)| it)
            });
            let cells = |row: &str| {
                split_cells(
                    row.trim_end()[1..].strip_suffix(['|', '^']).unwrap_or(&row[1..]),
                    &["|", "^"],
                )
            };
            table(
                page,
                dialect,
                &[line].into_iter().chain(more).map(cells).collect::<Vec<Vec<String>>>(),
            );
        } else {
            let (prefix, text) = line
                .strip_prefix('>')
                .filter(|_| dialect == Doku)
                .map_or(("", line), |quoted| ("> ", quoted));
            let text = inline(page, dialect, text.trim());
            page.markdown += &format!("{prefix}{text}\n");
        }
    }
}

/// DokuWiki gives its largest heading the most signs, and MediaWiki the fewest.
fn heading(dialect: Dialect, line: &str) -> Option<(usize, &str)> {
    let signs = line.len() - line.trim_start_matches('=').len();
    let title = Some(line.trim_matches('=').trim())
        .filter(|title| !title.is_empty() && line.ends_with('=') && signs > 0)?;
    Some((if dialect == Media { signs } else { 7_usize.saturating_sub(signs).max(1) }, title))
}

/// Its depth from 0, its Markdown marker, and its text.
fn list_item(dialect: Dialect, line: &str) -> Option<(usize, &'static str, &str)> {
    let text =
        line.trim_start_matches(if dialect == Media { &['*', '#', ':', ';'][..] } else { &[' '] });
    let marks = &line[..line.len() - text.len()];
    match dialect {
        Media => Some((
            marks.len().checked_sub(1)?,
            if marks.ends_with('#') { "1." } else { "-" },
            text.trim(),
        )),
        Doku => {
            let (marker, text) = text
                .strip_prefix("* ")
                .map(|it| ("-", it))
                .or(text.strip_prefix("- ").map(|it| ("1.", it)))?;
            Some(((marks.len() / 2).checked_sub(1)?, marker, text.trim()))
        }
    }
}

fn media_rows(page: &mut Page, lines: &[&str]) -> Vec<Vec<String>> {
    let (mut rows, mut row): (Vec<Vec<String>>, Vec<String>) = (Vec::new(), Vec::new());
    for line in lines {
        if line.contains("colspan") || line.contains("rowspan") || line.starts_with("{|") {
            page.note("A table's merged or nested cells are not kept as such.");
        }
        match (line.strip_prefix("|+"), line.strip_prefix(['|', '!'])) {
            _ if line.starts_with("|-") => rows.push(std::mem::take(&mut row)),
            (Some(caption), _) => {
                let caption = inline(page, Media, caption.trim());
                page.block(&format!("**{caption}**"));
            }
            // What stands before a single bar is the cell's attributes.
            (_, Some(cells)) => {
                row.extend(split_cells(cells, &["||", "!!"]).iter().map(|cell| match &split_cells(
                    cell,
                    &["|"],
                )[..]
                {
                    [attributes, text] if attributes.contains('=') => text.clone(),
                    _ => cell.clone(),
                }))
            }
            _ => match row.last_mut() {
                Some(cell) => *cell += &format!(" {line}"),
                None => row.extend((!line.is_empty()).then(|| (*line).to_owned())),
            },
        }
    }
    rows.into_iter().chain([row]).filter(|row| !row.is_empty()).collect()
}

fn table(page: &mut Page, dialect: Dialect, rows: &[Vec<String>]) {
    let width = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut lines: Vec<String> = Vec::new();
    for row in rows {
        // Markdown fills short rows by itself. Doing it here would take rows times columns.
        let columns = if lines.is_empty() { width } else { row.len() };
        let cells = (0..columns).map(|column| {
            inline(page, dialect, row.get(column).map_or("", |cell| cell.trim()))
                .replace('|', "\\|")
        });
        lines.push(format!("| {} |", cells.collect::<Vec<String>>().join(" | ")));
    }
    lines.insert(lines.len().min(1), "|---".repeat(width) + "|");
    page.block(&lines.join("\n"));
}
