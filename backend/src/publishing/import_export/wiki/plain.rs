//! Text that was copied from a rendered page. Its structure can only be guessed.

use std::{collections::HashSet, iter::Peekable, str::Lines};

use super::{escaping::escape, page::Page};

const MAX_TITLE_BYTES: usize = 80;

pub(super) fn convert(page: &mut Page, text: &str) {
    page.notes.push("It has no wiki markup, so its headings and code are guessed.".to_owned());

    let headings = find_headings(text);
    let mut lines = text.lines().peekable();

    while let Some(line) = lines.next() {
        let trimmed = line.trim();
        let is_in_contents = contents_entry(trimmed).is_some_and(|title| headings.contains(title));

        if trimmed.is_empty() {
            page.end_block();
        } else if page.is_blank() && may_be_title(trimmed) {
            page.title = Some(trimmed.to_owned());
        } else if headings.contains(trimmed) {
            page.add_block(&format!("## {}", escape(trimmed)));
        } else if is_in_contents {
            // The portal makes its own table of contents.
        } else if line.starts_with("--- ") {
            page.add_code("diff", &with_following(line, &mut lines, continues_diff));
        } else if is_prompt(line) {
            let session = with_following(line, &mut lines, |next| !next.trim().is_empty());
            page.add_code("sh", &session);
        } else if let Some(item) = trimmed.strip_prefix('•') {
            page.markdown += &format!("- {}\n", escape(item.trim()));
        } else {
            page.markdown += &format!("{}\n", escape(trimmed));
        }
    }
}

/// The titles that stand both in the table of contents and on a line of their own.
fn find_headings(text: &str) -> HashSet<&str> {
    let whole_lines: HashSet<&str> = text.lines().map(str::trim).collect();
    text.lines().filter_map(contents_entry).filter(|title| whole_lines.contains(title)).collect()
}

/// The title in an entry of a numbered table of contents, such as `3.1 Building from source`.
fn contents_entry(line: &str) -> Option<&str> {
    let (number, title) = line.trim().split_once(' ')?;
    let is_number = number.starts_with(|first: char| first.is_ascii_digit())
        && number.chars().all(|character| character.is_ascii_digit() || character == '.');

    is_number.then_some(title)
}

fn may_be_title(line: &str) -> bool {
    line.len() <= MAX_TITLE_BYTES && !line.ends_with('.')
}

fn is_prompt(line: &str) -> bool {
    let has_host = line.starts_with('[') && (line.contains("]# ") || line.contains("]$ "));
    line.starts_with("$ ") || has_host
}

fn continues_diff(line: &str) -> bool {
    line.is_empty() || line.starts_with([' ', '+', '-', '@', '\t'])
}

/// A line, joined with the lines right after it that belong to its block.
fn with_following(
    first: &str,
    following: &mut Peekable<Lines>,
    belongs: fn(&str) -> bool,
) -> String {
    let mut block = first.to_owned();

    while let Some(line) = following.next_if(|line| belongs(line)) {
        block.push('\n');
        block += line;
    }
    block
}
