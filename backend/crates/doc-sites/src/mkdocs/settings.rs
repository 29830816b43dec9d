//! `mkdocs.yml`.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use glob::{MatchOptions, Pattern};
use serde_json::{Map, Value};

use crate::{Folder, Note, draft::quoted, finish::is_index_page, folder, yaml};

/// The plugins whose work the portal does, or that add nothing to a page's text.
const HARMLESS_PLUGINS: &str = "autorefs awesome-nav awesome-pages blog git-authors git-committers \
    git-revision-date git-revision-date-localized glightbox macros mermaid2 minify offline \
    mkdocs_quiz open-in-new-tab optimize privacy redirects search section-index social tags";

pub(super) struct Settings {
    /// The path of `mkdocs.yml`. It is empty for a folder that has none.
    pub file: String,
    text: String,
    pub values: Value,
    pub docs_dir: String,
    pub extensions: BTreeMap<String, Value>,
    pub plugins: BTreeMap<String, Value>,
    /// The patterns of the files that are no pages. One that is marked `false` takes files back.
    exclusions: Vec<(Pattern, bool)>,
}

impl Settings {
    pub fn read(folder: &Folder, file: Option<&str>) -> Result<Self> {
        let text = file.map(|file| folder.text(file)).transpose()?.unwrap_or_default();
        let file = file.unwrap_or_default();
        let values = read_with_parent(folder, file, &text)?;

        let default_dir = if file.is_empty() { "" } else { "docs" };
        let written_dir =
            yaml::scalar(&values["docs_dir"]).unwrap_or_else(|| default_dir.to_owned());
        let docs_dir = folder::resolve("", folder::split(file).0, &written_dir)
            .with_context(|| format!("{file}: docs_dir leads out of the folder"))?;

        let plugins = named_options(&values["plugins"], "material/");
        let by_plugin = plugins.get("exclude").map(|options| yaml::scalars(&options["glob"]));
        let by_key = ["exclude_docs", "draft_docs"].map(|key| yaml::scalar(&values[key]));
        let patterns = by_key.into_iter().flatten().chain(by_plugin.unwrap_or_default());

        Ok(Self {
            file: file.to_owned(),
            text,
            docs_dir,
            extensions: named_options(&values["markdown_extensions"], "markdown.extensions."),
            exclusions: patterns.flat_map(|lines| exclusions(&lines)).collect(),
            plugins,
            values,
        })
    }

    /// The folder that the paths in the settings start from.
    pub fn dir(&self) -> &str {
        folder::split(&self.file).0
    }

    pub fn plugin_option(&self, plugin: &str, key: &str) -> &Value {
        self.plugins.get(plugin).map_or(&Value::Null, |options| &options[key])
    }

    /// `path` starts from the folder of the docs.
    pub fn excludes(&self, path: &str) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let last_match =
            self.exclusions.iter().rfind(|(pattern, _)| pattern.matches_with(path, options));

        last_match.is_some_and(|(_, is_excluded)| *is_excluded)
    }

    /// Where MkDocs serves a page. `path` starts from the folder of the docs.
    pub fn served_path(&self, path: &str) -> String {
        if is_index_page(path) {
            return folder::child(folder::split(path).0, "");
        }

        let ending = if self.values["use_directory_urls"] == false { ".html" } else { "/" };
        format!("{}{ending}", folder::without_extension(path))
    }

    pub fn edit_url(&self) -> Option<String> {
        let repository = yaml::scalar(&self.values["repo_url"]).unwrap_or_default();
        let stated = &self.values["edit_uri"];

        let path = match yaml::scalar(&self.values["edit_uri_template"]).or(yaml::scalar(stated)) {
            Some(path) => path,
            None if stated.is_null() && repository.contains("git") => "edit/master/docs".to_owned(),
            None => return None,
        };

        if path.contains("://") {
            return Some(path);
        }
        Some(format!("{}/{}", repository.trim_end_matches('/'), path.trim_start_matches('/')))
    }

    /// Each path that the old site redirects, with the file that it leads to.
    pub fn redirects(
        &self,
        folder: &Folder,
        notes: &mut Vec<Note>,
    ) -> Result<Vec<(String, String)>> {
        let mut targets = self
            .plugin_option("redirects", "redirect_maps")
            .as_object()
            .cloned()
            .unwrap_or_default();

        if let Some(name) = yaml::scalar(self.plugin_option("redirects", "map_file"))
            && let Some(file) = folder::resolve("", self.dir(), &name)
            && let Value::Object(more) = yaml::read(&folder.text(&file)?, 0).context(file)?
        {
            targets.extend(more);
        }

        let mut redirects = Vec::new();
        let mut lost = Vec::new();

        for old in targets.keys() {
            match self.redirect_target(folder, &targets, old) {
                Some(file) => redirects.push((self.served_path(old), file)),
                None => lost.push(old),
            }
        }

        for old in lost {
            let text =
                format!("The redirect of {} leads to no page here, and is not kept.", quoted(old));
            notes.push(self.note(old, text));
        }
        Ok(redirects)
    }

    /// Follows a redirect, also through a few others.
    fn redirect_target(
        &self,
        folder: &Folder,
        targets: &Map<String, Value>,
        old: &str,
    ) -> Option<String> {
        let mut path = old;

        for _ in 0..5 {
            path = targets.get(path)?.as_str()?.split('#').next()?;
            let file = folder::resolve(&self.docs_dir, &self.docs_dir, path)?;
            if folder.contains(&file) {
                return Some(file);
            }
        }
        None
    }

    /// One note for each hook, and for each plugin whose work is lost.
    pub fn notes_on_code(&self) -> Vec<Note> {
        let is_harmless = |name: &&String| HARMLESS_PLUGINS.split(' ').any(|known| known == *name);
        let mut notes = Vec::new();

        for name in self.plugins.keys().filter(|name| !is_harmless(name)) {
            notes.push(
                self.note(&format!("- {name}"), format!("The plugin {} is not run.", quoted(name))),
            );
        }
        for hook in yaml::scalars(&self.values["hooks"]) {
            notes.push(self.note(&hook, format!("The hook {} is not run.", quoted(&hook))));
        }
        notes
    }

    fn note(&self, clue: &str, text: String) -> Note {
        let line = self.text.lines().position(|line| line.contains(clue)).map(|index| index + 1);
        Note { file: self.file.clone(), line, text }
    }
}

/// Reads the settings, over those of the file that `INHERIT` names.
fn read_with_parent(folder: &Folder, file: &str, text: &str) -> Result<Value> {
    let values = yaml::read(text, 0).with_context(|| file.to_owned())?;

    // Without its settings, a site would lose its menu and publish what it leaves out.
    ensure!(values.is_object() || file.is_empty(), "{file}: line 1: write keys such as site_name");

    let Some(name) = yaml::scalar(&values["INHERIT"]) else { return Ok(values) };
    let parent_file = folder::resolve("", folder::split(file).0, &name)
        .with_context(|| format!("{file}: INHERIT leads out of the folder"))?;

    let parent = yaml::read(&folder.text(&parent_file)?, 0).context(parent_file)?;
    let mut merged = parent.as_object().cloned().unwrap_or_default();
    merged.extend(values.as_object().cloned().unwrap_or_default());
    Ok(merged.into())
}

/// Reads a list of names, each of which may have options, or a table of the same.
fn named_options(value: &Value, needless_prefix: &str) -> BTreeMap<String, Value> {
    let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let mut named = Vec::new();

    for item in items {
        match item {
            Value::String(name) => named.push((name, &Value::Null)),
            Value::Object(table) => named.extend(table),
            _ => {}
        }
    }

    let enabled = named.into_iter().filter(|(_, options)| options["enabled"] != false);
    enabled
        .map(|(name, options)| {
            (name.trim_start_matches(needless_prefix).to_owned(), options.clone())
        })
        .collect()
}

/// Reads patterns that are written as in `.gitignore`.
fn exclusions(lines: &str) -> Vec<(Pattern, bool)> {
    let mut patterns = Vec::new();

    for line in lines.lines() {
        let line = line.split(" #").next().unwrap_or_default().trim();
        let written = line.trim_start_matches('!').trim_end_matches('/');
        if written.is_empty() || written.starts_with('#') {
            continue;
        }

        let start = if written.contains('/') { "" } else { "**/" };
        let own = format!("{start}{}", written.trim_start_matches('/'));

        for pattern in [format!("{own}/**"), own] {
            patterns
                .extend(Pattern::new(&pattern).map(|pattern| (pattern, !line.starts_with('!'))));
        }
    }
    patterns
}
