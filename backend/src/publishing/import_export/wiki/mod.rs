//! MediaWiki and DokuWiki markup, as Markdown. Text with no markup is read as a copy of a rendered page.

mod blocks;
mod closers;
mod inline;
mod plain;
#[cfg(test)]
mod tests;

use anyhow::Result;
use serde_json::json;

use super::{Converted, page_slug, title_of};
use crate::content::records::Kind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Dialect {
    Media,
    Doku,
}

impl Dialect {
    /// By the file's name, or else by the marks that only one of the two uses.
    fn of(path: &str, text: &str) -> Option<Self> {
        let count = |marks: &[&str]| {
            marks.iter().map(|mark| format!("\n{text}").matches(mark).count()).sum::<usize>()
        };
        let doku = count(&[
            "\n====== ",
            "\n===== ",
            "\n  * ",
            "\n  - ",
            "\n^ ",
            "<code ",
            "<file",
            "</format>",
            "</WRAP>",
            "~~NO",
        ]);
        let media = count(&[
            "\n== ",
            "\n=== ",
            "'''",
            "\n{|",
            "\n* ",
            "[http",
            "<pre>",
            "<syntaxhighlight",
            "[[File:",
            "[[Category:",
        ]);
        match path.to_ascii_lowercase() {
            path if path.contains("dokuwiki") => Some(Self::Doku),
            path if path.contains("mediawiki") => Some(Self::Media),
            _ if doku > media => Some(Self::Doku),
            path => (media > 0
                || text.contains("]]")
                || text.contains("==\n")
                || path.ends_with(".wiki"))
            .then_some(Self::Media),
        }
    }
}

/// A page as it is being written.
#[derive(Default)]
struct Page {
    title: Option<String>,
    markdown: String,
    notes: Vec<String>,
    /// The line of the source that is being read.
    line: usize,
}

impl Page {
    fn note(&mut self, what: impl std::fmt::Display) {
        let note = format!("Line {}: {what}", self.line);
        if self.notes.last() != Some(&note) {
            self.notes.push(note);
        }
    }

    fn separate(&mut self) {
        self.markdown.truncate(self.markdown.trim_end_matches('\n').len());
        self.markdown += if self.markdown.is_empty() { "" } else { "\n\n" };
    }

    fn block(&mut self, text: &str) {
        self.separate();
        self.markdown += text;
        self.separate();
    }

    fn code(&mut self, language: &str, text: &str) {
        let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest.max(2) + 1);
        let language = language.replace(|c: char| !c.is_ascii_alphanumeric(), "");
        self.block(&format!("{fence}{language}\n{}\n{fence}", text.trim_matches('\n')));
    }
}

pub(super) fn read(path: &str, text: &str) -> Result<Converted> {
    let mut page = Page::default();
    let slug = page_slug(path);
    match Dialect::of(path, text) {
        Some(dialect) => blocks::convert(&mut page, dialect, text)?,
        None => plain::convert(&mut page, text),
    }
    let record = json!({ "title": page.title.unwrap_or_else(|| title_of(&slug)), "body": format!("{}\n", page.markdown.trim_end()) });
    Ok(Converted { kind: Kind::Doc, slug, record, notes: page.notes })
}
