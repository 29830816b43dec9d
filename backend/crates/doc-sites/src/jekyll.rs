//! Reading a site of Jekyll. Its dated posts become news.

use anyhow::{Context, Result};
use hpc_portal_markup::pattern;
use regex::Captures;
use serde_json::Value;

use crate::{
    Folder, Note, Options,
    draft::{self, Draft, Drafts},
    finish::{is_index_page, python_heading_id},
    folder, front_matter, mkdocs, yaml,
};

/// The folders that hold no pages.
const OWN_FOLDERS: [&str; 7] =
    ["_data", "_drafts", "_includes", "_layouts", "_sass", "_site", "vendor"];

pub fn read(folder: &Folder, settings_file: &str, options: &Options) -> Result<Drafts> {
    let text =
        if folder.contains(settings_file) { folder.text(settings_file)? } else { String::new() };
    let settings = yaml::read(&text, 0).with_context(|| settings_file.to_owned())?;
    let (root, _) = folder::split(settings_file);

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
            mkdocs::to_commonmark(convert_liquid(&draft.page.body, &settings, folder, root));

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
    let is_excluded = |excluded: &String| {
        path == excluded || folder::below(excluded.trim_end_matches('/'), path).is_some()
    };

    path.split('/').any(|name| OWN_FOLDERS.contains(&name))
        || yaml::scalars(&settings["exclude"]).iter().any(is_excluded)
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
fn convert_liquid(markdown: &str, settings: &Value, folder: &Folder, root: &str) -> String {
    let tag = pattern!(
        r"(?s)\{%-? *raw *-?%\}(.*?)\{%-? *endraw *-?%\}|\{%-? *([a-z_]+) *([^%\n]*?) *-?%\}|\{\{-? *([^{}\n]*?) *-?\}\}"
    );

    let converted = tag.replace_all(markdown, |found: &Captures| {
        let replacement = match (found.get(1), found.get(2), found.get(4)) {
            (Some(raw), ..) => Some(raw.as_str().to_owned()),
            (_, Some(name), _) => convert_tag(name.as_str(), &found[3], folder, root),
            (.., expression) => {
                expression.and_then(|expression| convert_value(expression.as_str(), settings))
            }
        };
        replacement.unwrap_or_else(|| found[0].to_owned())
    });
    converted.into_owned()
}

fn convert_tag(name: &str, argument: &str, folder: &Folder, root: &str) -> Option<String> {
    match name {
        "highlight" => Some(format!("```{}", argument.split(' ').next()?)),
        "endhighlight" => Some("```".to_owned()),
        "link" => Some(format!("/{}", argument.trim_start_matches('/'))),
        "post_url" => {
            let mut posts = folder.paths_below(root).filter(|file| file.contains("_posts/"));
            let post = posts.find(|file| folder::without_extension(file).ends_with(argument))?;
            Some(format!("/{}", folder::below(root, post)?))
        }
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
        key => yaml::scalar(&settings[key]),
    }
}
