//! Text that was copied from a rendered page. Its structure can only be guessed.

use std::collections::HashSet;

use super::{Page, inline::escape};

/// The entry of a numbered table of contents: `3.1 Building from source`.
fn contents_entry(line: &str) -> Option<&str> {
    let (number, title) = line.trim().split_once(' ')?;
    (number.starts_with(|c: char| c.is_ascii_digit())
        && number.chars().all(|c| c.is_ascii_digit() || c == '.'))
    .then_some(title)
}

fn is_prompt(line: &str) -> bool {
    line.starts_with("$ ")
        || (line.starts_with('[') && (line.contains("]# ") || line.contains("]$ ")))
}

pub(super) fn convert(page: &mut Page, text: &str) {
    page.notes.push("It has no wiki markup, so its headings and code are guessed.".to_owned());
    let lines: Vec<&str> = text.lines().collect();
    let whole_lines: HashSet<&str> = lines.iter().map(|line| line.trim()).collect();
    let headings: HashSet<&str> = lines
        .iter()
        .filter_map(|line| contents_entry(line))
        .filter(|title| whole_lines.contains(title))
        .collect();
    let mut lines = lines.into_iter().peekable();
    while let Some(line) = lines.next() {
        let mut with_following = |belongs: fn(&str) -> bool| {
            [line]
                .into_iter()
                .chain(std::iter::from_fn(|| lines.next_if(|it| belongs(it))))
                .collect::<Vec<&str>>()
                .join("\n")
        };
        match line.trim() {
            "" => page.separate(),
            title
                if page.title.is_none()
                    && page.markdown.is_empty()
                    && title.len() <= 80
                    && !title.ends_with('.') =>
            {
                page.title = Some(title.to_owned())
            }
            title if headings.contains(&title) => page.block(&format!("## {}", escape(title))),
            entry if contents_entry(entry).is_some_and(|title| headings.contains(&title)) => {}
            _ if line.starts_with("--- ") => page.code(
                "diff",
                &with_following(|it| it.is_empty() || it.starts_with([' ', '+', '-', '@', '\t'])),
            ),
            _ if is_prompt(line) => page.code("sh", &with_following(|it| !it.trim().is_empty())),
            text => match text.strip_prefix('•') {
                Some(item) => page.markdown += &format!("- {}\n", escape(item.trim())),
                None => page.markdown += &format!("{}\n", escape(text)),
            },
        }
    }
}
