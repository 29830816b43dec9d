//! What each program's reader gives.

use anyhow::{Result, ensure};
use hpc_portal_shared::words;

use crate::{Folder, Note, Options, Page, menu};

const MAX_NOTES_PER_PAGE: usize = 100;
const MAX_QUOTED_CHARACTERS: usize = 80;

pub struct Drafts {
    pub pages: Vec<Draft>,
    /// The folder that is the top of the site. It is empty for the whole checkout.
    pub root: String,
    pub name: Option<String>,
    /// Where the old site is served.
    pub url: Option<String>,
    /// The address at which a page is edited, without its path below `root`.
    pub edit_url: Option<String>,
    pub menu: Vec<menu::Entry>,
    /// Addresses that the old site redirects, each with the file of the page that it leads to.
    pub redirects: Vec<(String, String)>,
    /// The id that the old site gives a heading.
    pub heading_id: fn(&str) -> String,
    pub notes: Vec<Note>,
}

/// A page whose `body` still links to files. Its `title` counts only if it starts with no heading.
pub struct Draft {
    pub page: Page,
    /// The page's path on the old site.
    pub old_path: String,
    /// Whether `title` counts even above a first heading.
    pub keeps_title: bool,
    pub notes: Notes,
}

/// The notes on one page. Conversion moves lines, so each note finds its line by what it quotes.
#[derive(Default)]
pub struct Notes {
    /// The page's file and then those that it includes, each with its text.
    sources: Vec<(String, String)>,
    notes: Vec<Note>,
    left_out: usize,
}

impl Notes {
    pub fn new(file: &str, text: &str) -> Self {
        Self { sources: vec![(file.to_owned(), text.to_owned())], ..Self::default() }
    }

    pub fn add_source(&mut self, file: &str, text: &str) {
        if self.sources.iter().all(|(known, _)| known != file) {
            self.sources.push((file.to_owned(), text.to_owned()));
        }
    }

    /// Adds a note at the first place where the sources have `clue`, or else a part of it.
    pub fn add(&mut self, clue: &str, text: impl Into<String>) {
        let text = text.into();
        if self.notes.iter().any(|note| note.text == text) {
            return;
        }
        if self.notes.len() >= MAX_NOTES_PER_PAGE {
            self.left_out += 1;
            return;
        }

        let clue = clue.trim().lines().next().unwrap_or_default();
        let first_word = clue.split(' ').next().unwrap_or_default();
        let last_name = clue.rsplit('/').next().unwrap_or_default();
        let place = [clue, first_word, last_name].into_iter().find_map(|clue| self.find(clue));
        let (file, line) = place.unwrap_or((self.file(), None));

        self.notes.push(Note { file: file.to_owned(), line, text });
    }

    fn find(&self, clue: &str) -> Option<(&str, Option<usize>)> {
        self.sources.iter().find_map(|(file, source)| {
            let offset = source.find(clue).filter(|_| !clue.is_empty())?;
            Some((file.as_str(), Some(source[..offset].matches('\n').count() + 1)))
        })
    }

    fn file(&self) -> &str {
        self.sources.first().map_or("", |(file, _)| file)
    }

    pub fn finish(self) -> Vec<Note> {
        let rest = words::count(self.left_out as u64, "more note");
        let rest = Note::on_file(self.file(), format!("It has {rest}."));

        let mut notes = self.notes;
        notes.sort();
        notes.extend((self.left_out > 0).then_some(rest));
        notes
    }
}

/// The start of some text, in quotation marks.
pub fn quoted(text: &str) -> String {
    let line = text.trim().lines().next().unwrap_or_default();
    let start: String = line.chars().take(MAX_QUOTED_CHARACTERS).collect();
    let ellipsis = if start.len() < line.len() { "…" } else { "" };

    format!("“{start}{ellipsis}”")
}

/// The text of a page's file. An empty file has none, and gets a note.
pub fn page_text(
    folder: &Folder,
    file: &str,
    options: &Options,
    notes: &mut Vec<Note>,
) -> Result<Option<String>> {
    let text = folder.text(file)?;
    require_fitting(file, &text, options)?;

    if text.trim().is_empty() {
        notes.push(Note::on_file(file, "It is empty, and was skipped."));
        return Ok(None);
    }
    Ok(Some(text))
}

/// Markup may shrink in conversion, so it may take twice the limit of a page.
pub fn require_fitting(file: &str, text: &str, options: &Options) -> Result<()> {
    ensure!(
        text.len() <= options.max_page_bytes * 2,
        "{file}: the text is larger than the limit of {}",
        words::bytes(options.max_page_bytes as u64)
    );
    Ok(())
}
