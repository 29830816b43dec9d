//! The menu beside a page, as a flat list that a template can draw without recursion.

use crate::content::docs_tree::{DocsTree, Entry};

/// A larger menu shows only the branch of the present page, so that no page grows with the site.
const MAX_WHOLE_ENTRIES: usize = 400;

pub enum MenuRow<'a> {
    Link {
        entry: &'a Entry,
        is_current: bool,
    },
    /// The start of a branch that folds.
    Open {
        entry: &'a Entry,
        is_current: bool,
        is_unfolded: bool,
    },
    Close,
}

/// `current` is the position of the page's own entry, if it has one.
pub fn rows(tree: &DocsTree, current: Option<usize>) -> Vec<MenuRow<'_>> {
    let mut rows = Vec::new();
    add_level(&mut rows, tree, None, current);
    rows
}

fn add_level<'a>(
    rows: &mut Vec<MenuRow<'a>>,
    tree: &'a DocsTree,
    parent: Option<usize>,
    current: Option<usize>,
) {
    for position in tree.children(parent) {
        let entry = &tree.entries[position];
        let is_current = current == Some(position);
        let is_unfolded = current.is_some_and(|current| (position..entry.end).contains(&current));

        let has_children = entry.end > position + 1;
        let is_needed =
            is_unfolded || entry.url.is_none() || tree.entries.len() <= MAX_WHOLE_ENTRIES;

        if has_children && is_needed {
            rows.push(MenuRow::Open { entry, is_current, is_unfolded });
            add_level(rows, tree, Some(position), current);
            rows.push(MenuRow::Close);
        } else {
            rows.push(MenuRow::Link { entry, is_current });
        }
    }
}
