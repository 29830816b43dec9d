//! What a conversion is given, and what it gives.

use std::{fmt, path::PathBuf};

pub struct Options {
    /// The address below `/docs` that the pages get. It is empty for the top.
    pub section: String,
    pub pandoc: PathBuf,
    pub max_page_bytes: usize,
    /// Whether Jinja templates may be filled in. Their memory cannot be bounded.
    pub may_fill_templates: bool,
    /// Without this, a picture on another host becomes a link.
    pub fetch_picture: Option<FetchPicture>,
}

/// Gives the bytes of the picture at an address, and the extension for its kind.
pub type FetchPicture = Box<dyn Fn(&str) -> anyhow::Result<(Vec<u8>, &'static str)> + Send + Sync>;

impl Options {
    /// The slug of the site's first page.
    pub fn front_page(&self) -> &str {
        if self.section.is_empty() { "index" } else { &self.section }
    }
}

pub struct DocSite {
    pub pages: Vec<Page>,
    pub attachments: Vec<Attachment>,
    /// The notes that are about no page.
    pub notes: Vec<Note>,
}

#[derive(Default)]
pub struct Page {
    pub file: String,
    pub slug: String,
    pub title: String,
    pub summary: Option<String>,
    /// The date of a post, as its file gives it. Other pages have none.
    pub date: Option<String>,
    pub visibility: Option<String>,
    pub order: Option<u32>,
    pub body: String,
    /// The site's menu as a Markdown list. Only the first page has one.
    pub menu: Option<String>,
    pub edit_url: Option<String>,
    pub old_addresses: Vec<String>,
    pub notes: Vec<Note>,
}

/// A picture, or a file to download. Its name holds a hash of its bytes.
pub struct Attachment {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// Something that did not convert.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Note {
    pub file: String,
    pub line: Option<usize>,
    pub text: String,
}

impl Note {
    pub(crate) fn on_file(file: &str, text: impl Into<String>) -> Self {
        Self { file: file.to_owned(), line: None, text: text.into() }
    }
}

impl fmt::Display for Note {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(formatter, "{}, line {line}: {}", self.file, self.text),
            None => write!(formatter, "{}: {}", self.file, self.text),
        }
    }
}
