//! The menu that `nav` gives.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;

use super::{folder_menu::FolderMenu, settings::Settings};
use crate::{
    Folder,
    finish::is_index_page,
    folder,
    menu::{Entry, MAX_DEPTH},
};

/// `files` are those of the site's pages.
pub(super) fn read(
    folder: &Folder,
    settings: &Settings,
    files: &BTreeSet<&str>,
) -> Result<Vec<Entry>> {
    let folder_menu = FolderMenu::new(folder, settings, files);

    match settings.values["nav"].as_array() {
        Some(items) => folder_menu.listed(items, &settings.docs_dir, 0),
        None => folder_menu.of_folder(&settings.docs_dir, 0),
    }
}

/// One item of a `nav`: a path, or a title with a path or with more items.
pub(super) enum Item<'a> {
    Path { title: Option<&'a str>, path: &'a str },
    Section { title: &'a str, items: &'a [Value] },
}

pub(super) fn items(values: &[Value], depth: usize) -> Vec<Item<'_>> {
    let mut items = Vec::new();

    for value in values {
        if let Some(path) = value.as_str() {
            items.push(Item::Path { title: None, path });
        }

        for (title, target) in value.as_object().into_iter().flatten() {
            match target {
                Value::String(path) => items.push(Item::Path { title: Some(title), path }),
                Value::Array(inner) if depth < MAX_DEPTH => {
                    items.push(Item::Section { title, items: inner })
                }
                _ => {}
            }
        }
    }
    items
}

/// A section. If it starts with a folder's own page that has no title, it leads there.
pub(super) fn section(title: &str, mut children: Vec<Entry>) -> Entry {
    let is_own_page = |first: &Entry| {
        first.title.is_none()
            && first
                .target
                .as_deref()
                .is_some_and(|file| folder::is_markdown(file) && is_index_page(file))
    };
    let own_page = children.first().is_some_and(is_own_page).then(|| children.remove(0));

    Entry { title: Some(title.to_owned()), target: own_page.and_then(|page| page.target), children }
}
