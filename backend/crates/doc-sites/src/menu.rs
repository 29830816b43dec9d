//! A site's menu.

#[derive(Clone, Debug, Default)]
pub struct Entry {
    /// Without one, the entry has the title of its page.
    pub title: Option<String>,
    /// The file of a page, or an address elsewhere. A heading above other entries has none.
    pub target: Option<String>,
    pub children: Vec<Entry>,
}

/// How deep a menu may nest.
pub const MAX_DEPTH: usize = 10;

impl Entry {
    pub fn link(title: Option<String>, target: &str) -> Self {
        Self { title, target: Some(target.to_owned()), children: Vec::new() }
    }
}

/// Visits each entry, and then those below it.
pub fn walk<'a>(entries: &'a [Entry], visit: &mut dyn FnMut(&'a Entry)) {
    for entry in entries {
        visit(entry);
        walk(&entry.children, visit);
    }
}
