//! A menu as the Markdown list that a page's record holds.

use super::{embeds::is_remote, index::Index};
use crate::{
    Note,
    edits::{destination, escape, hang},
    menu::Entry,
};

/// `None` if no entry leads anywhere.
pub(super) fn write(entries: &[Entry], index: &Index, notes: &mut Vec<Note>) -> Option<String> {
    let items: Vec<String> = entries.iter().filter_map(|entry| item(entry, index, notes)).collect();
    (!items.is_empty()).then(|| items.join("\n"))
}

fn item(entry: &Entry, index: &Index, notes: &mut Vec<Note>) -> Option<String> {
    let children = write(&entry.children, index, notes);
    let title = entry.title.as_deref().map(|title| escape(&title.replace('\n', " ")));

    let link = entry.target.as_deref().and_then(|target| {
        if is_remote(target) {
            let title = title.clone().unwrap_or_else(|| escape(target));
            return Some(format!("[{title}]({})", destination(target)));
        }

        let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
        let Some(page) = index.by_file(file).or_else(|| index.by_served_path(file)) else {
            notes.push(Note::on_file(file, "The menu names it, but it is not among the pages."));
            return None;
        };

        let title = title.clone().unwrap_or_else(|| escape(&page.title));
        Some(format!("[{title}]({})", destination(&page.url_of(anchor))))
    });

    match children {
        // In bold, a title such as `1. Basics` cannot be taken for a list.
        Some(children) => {
            let label = link.or(title.map(|title| format!("**{title}**")))?;
            Some(hang(&format!("- {label}\n{children}"), 2))
        }
        None => link.map(|link| format!("- {link}")),
    }
}
