//! `toctree`, which lists pages and makes the menu.

use std::collections::HashSet;

use glob::{MatchOptions, Pattern};

use super::{directive::Written, inlines::split_title, outline::Outlines};
use crate::{
    folder,
    menu::{Entry, MAX_DEPTH},
};

pub(super) struct Toctree {
    lines: Vec<String>,
    pub caption: Option<String>,
    pub is_hidden: bool,
    pub max_depth: usize,
    is_reversed: bool,
}

impl Toctree {
    pub fn read(written: &Written) -> Self {
        let lines = written.body.lines().map(str::trim).filter(|line| !line.is_empty());
        let max_depth = written.option("maxdepth").and_then(|depth| depth.parse().ok());

        Self {
            lines: lines.map(str::to_owned).collect(),
            caption: written.option("caption").map(str::to_owned),
            is_hidden: written.option("hidden").is_some(),
            max_depth: max_depth.filter(|depth| *depth > 0).unwrap_or(2),
            is_reversed: written.option("reversed").is_some(),
        }
    }

    /// The entries as they stand on the page `own_file`. `files` are those of all pages, in order.
    pub fn entries(&self, own_file: &str, files: &[&str], root: &str) -> Vec<Entry> {
        let mut entries: Vec<Entry> = Vec::new();

        for line in self.lines.iter().filter(|line| *line != "self") {
            let (title, name) = split_title(line);
            let title = title.map(str::to_owned);

            if name.contains("://") {
                entries.push(Entry::link(title, name));
                continue;
            }
            let Some(path) = folder::resolve(root, folder::split(own_file).0, name) else {
                continue;
            };

            if !name.contains(['*', '?']) {
                entries.push(Entry::link(title, page_file(&path, files).unwrap_or(&path)));
                continue;
            }

            let listed: HashSet<String> =
                entries.iter().filter_map(|entry| entry.target.clone()).collect();
            let pattern = Pattern::new(&path).unwrap_or_default();
            let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };

            for &file in files.iter().filter(|file| **file != own_file && !listed.contains(**file))
            {
                if pattern.matches_with(folder::without_extension(file), options) {
                    entries.push(Entry::link(None, file));
                }
            }
        }

        if self.is_reversed {
            entries.reverse();
        }
        entries
    }
}

/// The file of the page with this path, which needs no extension. `files` are in order.
pub(super) fn page_file<'a>(path: &str, files: &[&'a str]) -> Option<&'a str> {
    let candidates = ["", ".rst", ".md"].map(|extension| format!("{path}{extension}"));
    candidates
        .iter()
        .find_map(|candidate| Some(files[files.binary_search(&candidate.as_str()).ok()?]))
}

pub(super) fn menu(outlines: &Outlines, first_page: &str) -> Vec<Entry> {
    let mut entries = below(outlines, first_page, &mut HashSet::from([first_page.to_owned()]), 0);

    if !entries.is_empty() {
        entries.insert(0, Entry::link(None, first_page));
    }
    entries
}

/// The entries below a page. Only the first place of a page in the menu has those below it.
fn below(
    outlines: &Outlines,
    file: &str,
    opened: &mut HashSet<String>,
    depth: usize,
) -> Vec<Entry> {
    let mut entries = Vec::new();

    for (caption, listed) in outlines.toctrees_of(file) {
        let mut listed = listed.clone();

        for entry in &mut listed {
            if let Some(target) = &entry.target
                && depth < MAX_DEPTH
                && opened.insert(target.clone())
            {
                entry.children = below(outlines, target, opened, depth + 1);
            }
        }

        match caption {
            Some(caption) => {
                entries.push(Entry { title: Some(caption.clone()), target: None, children: listed })
            }
            None => entries.extend(listed),
        }
    }
    entries
}
