//! The menu that follows the folders, and the files of the awesome-pages and awesome-nav plugins.

use std::{cell::RefCell, collections::BTreeSet, ops::Bound};

use anyhow::{Context, Result};
use glob::Pattern;
use serde_json::Value;

use super::{
    nav::{self, Item},
    settings::Settings,
};
use crate::{
    Folder,
    finish::{is_index_page, title_from_name},
    folder,
    menu::{Entry, MAX_DEPTH},
    yaml,
};

pub(super) struct FolderMenu<'a> {
    folder: &'a Folder,
    root: &'a str,
    files: &'a BTreeSet<&'a str>,
    /// The names that a folder's own settings may have.
    setting_names: Vec<String>,
    /// A folder has its pages below it only at its first place in the menu.
    opened: RefCell<BTreeSet<String>>,
}

impl<'a> FolderMenu<'a> {
    pub fn new(folder: &'a Folder, settings: &'a Settings, files: &'a BTreeSet<&'a str>) -> Self {
        let plugins = ["awesome-nav", "awesome-pages"].into_iter();
        let chosen =
            plugins.filter_map(|plugin| yaml::scalar(settings.plugin_option(plugin, "filename")));
        let setting_names = chosen.chain([".nav.yml", ".pages"].map(str::to_owned)).collect();

        Self {
            folder,
            root: &settings.docs_dir,
            files,
            setting_names,
            opened: RefCell::new(BTreeSet::from([settings.docs_dir.clone()])),
        }
    }

    pub fn of_folder(&self, dir: &str, depth: usize) -> Result<Vec<Entry>> {
        let settings = self.settings_of(dir)?;

        let mut entries = match settings["nav"].as_array() {
            Some(items) => self.listed(items, dir, depth)?,
            None => self.matching("*", &mut BTreeSet::new(), dir, depth)?,
        };

        let own_page = folder::child(dir, "index.md");
        let is_listed = entries.iter().any(|entry| entry.target.as_ref() == Some(&own_page));
        if self.files.contains(own_page.as_str()) && !is_listed {
            entries.insert(0, Entry::link(None, &own_page));
        }
        Ok(entries)
    }

    /// The entries of a `nav`, whose paths start from `dir`.
    pub fn listed(&self, values: &[Value], dir: &str, depth: usize) -> Result<Vec<Entry>> {
        let items = nav::items(values, depth);
        let mut named = names_in(&items);
        let mut entries = Vec::new();

        for item in &items {
            match *item {
                Item::Section { title, items } => {
                    entries.push(nav::section(title, self.listed(items, dir, depth + 1)?));
                }
                Item::Path { title, path } if path.contains("://") => {
                    entries.push(Entry::link(title.map(str::to_owned), path));
                }
                Item::Path { path, .. } if path.starts_with("...") || path.contains('*') => {
                    let pattern =
                        path.rsplit('|').next().unwrap_or(path).trim().replace("...", "*");
                    entries.extend(self.matching(&pattern, &mut named, dir, depth)?);
                }
                Item::Path { title, path } => {
                    let Some(path) = folder::resolve(self.root, dir, path) else { continue };
                    entries.extend(self.entry(title, &path, depth)?);
                }
            }
        }
        Ok(entries)
    }

    /// The entries for those of a folder's pages and folders that are not `named` elsewhere.
    fn matching(
        &self,
        pattern: &str,
        named: &mut BTreeSet<String>,
        dir: &str,
        depth: usize,
    ) -> Result<Vec<Entry>> {
        let pattern = Pattern::new(pattern).unwrap_or_default();
        let mut names = self.names_below(dir);
        names.retain(|name| pattern.matches(name) && named.insert((*name).to_owned()));

        let settings = self.settings_of(dir)?;
        if settings["order"] == "desc" || settings["sort"]["direction"] == "desc" {
            names.reverse();
        }
        names.sort_by_key(|name| (!is_index_page(name), !folder::is_markdown(name)));

        let mut entries = Vec::new();
        for name in names {
            entries.extend(self.entry(None, &folder::child(dir, name), depth)?);
        }
        Ok(entries)
    }

    /// The entry for a page or a folder. A hidden folder has none.
    fn entry(&self, title: Option<&str>, path: &str, depth: usize) -> Result<Option<Entry>> {
        let is_page = self.files.contains(path);
        if is_page
            || depth >= MAX_DEPTH
            || !self.opened.borrow_mut().insert(path.to_owned())
            || self.names_below(path).is_empty()
        {
            return Ok(Some(Entry::link(title.map(str::to_owned), path)));
        }

        let settings = self.settings_of(path)?;
        if settings["hide"] == true {
            return Ok(None);
        }

        let title = title.map(str::to_owned).or(yaml::scalar(&settings["title"]));
        let title = title.unwrap_or_else(|| title_from_name(folder::split(path).1));
        Ok(Some(nav::section(&title, self.of_folder(path, depth + 1)?)))
    }

    /// The names of a folder's pages, and of its folders that have pages.
    fn names_below(&self, dir: &str) -> Vec<&'a str> {
        let start = folder::child(dir, "");
        let later = self.files.range::<str, _>((Bound::Included(start.as_str()), Bound::Unbounded));
        let inner = later.map_while(|file| folder::below(dir, file));

        let mut names: Vec<&str> = inner.filter_map(|path| path.split('/').next()).collect();
        names.dedup();
        names.sort_by_cached_key(|name| name.to_lowercase());
        names
    }

    fn settings_of(&self, dir: &str) -> Result<Value> {
        let mut files = self.setting_names.iter().map(|name| folder::child(dir, name));
        let Some(file) = files.find(|file| self.folder.contains(file)) else {
            return Ok(Value::Null);
        };

        yaml::read(&self.folder.text(&file)?, 0).context(file)
    }
}

fn names_in(items: &[Item]) -> BTreeSet<String> {
    let mut names = BTreeSet::new();

    for item in items {
        match *item {
            Item::Path { path, .. } => {
                names.insert(path.trim_end_matches('/').to_owned());
            }
            Item::Section { items, .. } => names.extend(names_in(&nav::items(items, 0))),
        }
    }
    names
}
