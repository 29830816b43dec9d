//! Reading a site of Jekyll. Its dated posts become news.

use std::collections::HashMap;

use anyhow::{Context, Result};
use glob::Pattern;
use hpc_portal_markup::pattern;
use regex::Captures;
use serde_json::Value;

use crate::{
    Folder, Note, Options,
    draft::{self, Draft, Drafts},
    finish::{is_index_page, python_heading_id},
    folder, front_matter, mkdocs, yaml,
};

/// A longer setting is not put into pages.
const MAX_VALUE_BYTES: usize = 200;

pub fn read(folder: &Folder, settings_file: &str, options: &Options) -> Result<Drafts> {
    let text =
        if folder.contains(settings_file) { folder.text(settings_file)? } else { String::new() };
    let settings = yaml::read(&text, 0).with_context(|| settings_file.to_owned())?;
    let (root, _) = folder::split(settings_file);

    let post_paths = folder
        .paths()
        .filter_map(|file| folder::below(root, file))
        .filter(|path| path.contains("_posts/"));
    let posts =
        post_paths.map(|path| (folder::split(folder::without_extension(path)).1, path)).collect();

    let mut notes = Vec::new();
    let mut pages = Vec::new();
    let mut redirects = Vec::new();

    for file in folder.paths_below(root).filter(|file| folder::is_markdown(file)) {
        let path = folder::below(root, file).unwrap_or(file);
        if is_left_out(path, &settings) {
            notes.push(Note::on_file(file, "Jekyll makes no page of it, so it was skipped."));
            continue;
        }

        let Some(text) = draft::page_text(folder, file, options, &mut notes)? else { continue };
        let Some((mut draft, header)) = front_matter::draft(file, &text, &mut notes)? else {
            continue;
        };

        draft.keeps_title = !draft.page.title.is_empty();
        draft.old_path = served_path(&draft, path, &header, &settings);
        draft.page.body =
            mkdocs::to_commonmark(convert_liquid(&draft.page.body, &settings, &posts));
        folder.charge(draft.page.body.len())?;

        let old_paths = yaml::scalars(&header["redirect_from"]).into_iter();
        redirects.extend(old_paths.map(|old_path| (old_path, file.to_owned())));
        pages.push(draft);
    }

    let text_of = |key: &str| yaml::scalar(&settings[key]);
    let host = text_of("url").unwrap_or_else(|| "//".to_owned());
    Ok(Drafts {
        pages,
        root: root.to_owned(),
        name: text_of("title"),
        url: text_of("url")
            .or(text_of("baseurl"))
            .map(|_| host + &text_of("baseurl").unwrap_or_default()),
        edit_url: None,
        menu: Vec::new(),
        redirects,
        heading_id: python_heading_id,
        notes,
    })
}

fn is_left_out(path: &str, settings: &Value) -> bool {
    let is_excluded = |pattern: &String| {
        let matches = Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(path));
        matches || folder::below(pattern.trim_matches('/'), path).is_some()
    };

    // Of the names that start with `_`, only posts and the collections that are output are served.
    let is_private = |name: &str| match name.strip_prefix('_') {
        Some(collection) => {
            collection != "posts" && settings["collections"][collection]["output"] != true
        }
        None => name == "vendor",
    };

    path.split('/').any(is_private) || yaml::scalars(&settings["exclude"]).iter().any(is_excluded)
}

/// Where Jekyll serves a page.
fn served_path(draft: &Draft, path: &str, header: &Value, settings: &Value) -> String {
    let own = yaml::scalar(&header["permalink"]);
    let (_, name) = folder::split(folder::without_extension(path));

    let Some((date, title)) =
        front_matter::split_dated_name(name).filter(|_| draft.page.date.is_some())
    else {
        let usual = if is_index_page(path) {
            folder::child(folder::split(path).0, "")
        } else {
            format!("{}.html", folder::without_extension(path))
        };
        return own.unwrap_or(usual).trim_start_matches(['/', '_']).to_owned();
    };

    let template = match own.or(yaml::scalar(&settings["permalink"])).as_deref() {
        None | Some("date" | "pretty") => ":categories/:year/:month/:day/:title.html".to_owned(),
        Some("none") => ":categories/:title.html".to_owned(),
        Some(template) => template.to_owned(),
    };
    let categories =
        [&header["category"], &header["categories"]].map(yaml::scalars).concat().join(" ");

    let filled = template
        .replace(":categories", &categories.to_lowercase().replace(' ', "/"))
        .replace(":year", &date[..4])
        .replace(":month", &date[5..7])
        .replace(":day", &date[8..])
        .replace(":title", title)
        .replace(":slug", title)
        .replace(":output_ext", ".html");
    filled.replace("//", "/").trim_start_matches('/').to_owned()
}

/// Converts the Liquid tags that make code and links. Any other stays, and gets a note.
fn convert_liquid(markdown: &str, settings: &Value, posts: &HashMap<&str, &str>) -> String {
    let tag = pattern!(r"\{%-? *([a-z_]+) *([^%{\n]*?) *-?%\}|\{\{-? *([^{}\n]*?) *-?\}\}");
    let mut is_raw = false;

    let converted = tag.replace_all(markdown, |found: &Captures| {
        let replacement = match (found.get(1).map(|name| name.as_str()), is_raw) {
            (Some("raw"), false) | (Some("endraw"), true) => {
                is_raw = !is_raw;
                Some(String::new())
            }
            (_, true) => None,
            (Some(name), _) => convert_tag(name, &found[2], posts),
            (None, _) => convert_value(&found[3], settings),
        };
        replacement.unwrap_or_else(|| found[0].to_owned())
    });
    converted.into_owned()
}

fn convert_tag(name: &str, argument: &str, posts: &HashMap<&str, &str>) -> Option<String> {
    match name {
        "highlight" => Some(format!("```{}", argument.split(' ').next()?)),
        "endhighlight" => Some("```".to_owned()),
        "link" => Some(format!("/{}", argument.trim_start_matches('/'))),
        "post_url" => Some(format!("/{}", posts.get(folder::split(argument).1)?)),
        _ => None,
    }
}

fn convert_value(expression: &str, settings: &Value) -> Option<String> {
    let address = pattern!(
        r#"^["']([^"']*)["'] *\| *(?:relative_url|absolute_url|prepend: *site\.baseurl)$"#
    );
    if let Some(found) = address.captures(expression) {
        return Some(format!("/{}", found[1].trim_start_matches('/')));
    }

    match expression.strip_prefix("site.")? {
        "baseurl" | "url" => Some(String::new()),
        key => yaml::scalar(&settings[key]).filter(|value| value.len() <= MAX_VALUE_BYTES),
    }
}
