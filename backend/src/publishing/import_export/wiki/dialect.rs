//! Telling the two kinds of wiki markup apart.

/// The marks that DokuWiki uses, and MediaWiki does not.
const DOKUWIKI_MARKS: [&str; 10] = [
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
];

/// The marks that MediaWiki uses, and DokuWiki does not.
const MEDIAWIKI_MARKS: [&str; 10] = [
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
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    MediaWiki,
    DokuWiki,
}

impl Dialect {
    /// Finds a file's dialect by its name, or else by its marks. Text with no markup has none.
    pub(super) fn detect(path: &str, text: &str) -> Option<Self> {
        let path = path.to_ascii_lowercase();
        if path.contains("dokuwiki") {
            return Some(Self::DokuWiki);
        }
        if path.contains("mediawiki") {
            return Some(Self::MediaWiki);
        }

        let mediawiki_marks = count_marks(text, &MEDIAWIKI_MARKS);
        if count_marks(text, &DOKUWIKI_MARKS) > mediawiki_marks {
            return Some(Self::DokuWiki);
        }

        let has_markup = mediawiki_marks > 0 || text.contains("]]") || text.contains("==\n");
        (has_markup || path.ends_with(".wiki")).then_some(Self::MediaWiki)
    }
}

fn count_marks(text: &str, marks: &[&str]) -> usize {
    // A mark that starts a line is then found on the first line too.
    let text = format!("\n{text}");
    marks.iter().map(|mark| text.matches(mark).count()).sum()
}
