//! What a revision changed, line by line.

use crate::{
    content::{records::Kind, revisions::Revision},
    publishing::import_export,
};

pub struct DiffLine {
    /// The CSS class that colours the line.
    pub class: &'static str,
    pub text: String,
}

/// The changes between two revisions' files. An item's first revision has none before it.
pub fn between(kind: Kind, before: Option<&Revision>, after: &Revision) -> Vec<DiffLine> {
    let old_text = before.map(|before| file_text(kind, before)).unwrap_or_default();
    let new_text = file_text(kind, after);
    let mut lines = Vec::new();

    for hunk in diffy::create_patch(&old_text, &new_text).hunks() {
        if !lines.is_empty() {
            lines.push(DiffLine { class: "hl-comment", text: "⋯".to_owned() });
        }
        lines.extend(hunk.lines().iter().map(diff_line));
    }
    lines
}

/// A revision as its exported file. One that cannot be read is shown as it is stored, so that its
/// text can be saved.
fn file_text(kind: Kind, revision: &Revision) -> String {
    import_export::file_text(kind, &revision.value()).unwrap_or_else(|_| revision.body.clone())
}

fn diff_line(line: &diffy::Line<'_, str>) -> DiffLine {
    let (class, sign, text) = match line {
        diffy::Line::Insert(text) => ("hl-inserted", '+', text),
        diffy::Line::Delete(text) => ("hl-deleted", '−', text),
        diffy::Line::Context(text) => ("", ' ', text),
    };
    DiffLine { class, text: format!("{sign} {}", text.trim_end()) }
}
