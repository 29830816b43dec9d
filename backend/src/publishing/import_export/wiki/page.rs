//! A page of Markdown as it is being written.

use std::fmt::Display;

#[derive(Default)]
pub(super) struct Page {
    pub title: Option<String>,
    pub markdown: String,
    pub notes: Vec<String>,
    /// The number of the source's line that is being read.
    pub line: usize,
}

impl Page {
    /// Whether the page has neither a title nor any text yet.
    pub fn is_blank(&self) -> bool {
        self.title.is_none() && self.markdown.is_empty()
    }

    /// Notes something about the current line, unless the last note says the same.
    pub fn note(&mut self, text: impl Display) {
        let note = format!("Line {}: {text}", self.line);

        if self.notes.last() != Some(&note) {
            self.notes.push(note);
        }
    }

    /// Ends the text so far with one empty line.
    pub fn end_block(&mut self) {
        let length = self.markdown.trim_end_matches('\n').len();
        self.markdown.truncate(length);

        if !self.markdown.is_empty() {
            self.markdown += "\n\n";
        }
    }

    pub fn add_block(&mut self, text: &str) {
        self.end_block();
        self.markdown += text;
        self.end_block();
    }

    pub fn add_code(&mut self, language: &str, code: &str) {
        // The fence must be longer than any run of backticks within it.
        let backtick_runs = code.split(|character| character != '`');
        let longest_run = backtick_runs.map(str::len).max().unwrap_or(0);
        let fence = "`".repeat(longest_run.max(2) + 1);

        let language = language.replace(|character: char| !character.is_ascii_alphanumeric(), "");
        self.add_block(&format!("{fence}{language}\n{}\n{fence}", code.trim_matches('\n')));
    }
}
