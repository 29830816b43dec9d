//! Reading a site of MkDocs.

mod extensions;
mod fences;
mod folder_menu;
mod html_blocks;
mod nav;
mod python_markdown;
mod quizzes;
mod settings;
mod snippets;
mod tags;
mod templates;
mod variables;

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
pub(crate) use python_markdown::to_commonmark;
use serde_json::Value;

use self::{settings::Settings, tags::Tags, templates::Templates};
use crate::{
    Folder, Note, Options,
    draft::{self, Draft, Drafts, quoted},
    finish::{is_index_page, python_heading_id, title_from_path},
    folder, front_matter, menu, yaml,
};

pub fn read(folder: &Folder, settings_file: Option<&str>, options: &Options) -> Result<Drafts> {
    let settings = Settings::read(folder, settings_file)?;
    let mut notes = settings.notes_on_code();

    let files = page_files(folder, &settings, &mut notes);
    let menu = nav::read(folder, &settings, &files)?;
    let menu_titles = titles_by_file(&menu);
    let templates = Templates::for_site(folder, &settings, options, &mut notes)?;

    let mut tags = Tags::default();
    let mut pages = Vec::new();

    for file in files {
        let Some(text) = draft::page_text(folder, file, options, &mut notes)? else { continue };
        let Some((mut draft, header)) = front_matter::draft(file, &text, &mut notes)? else {
            continue;
        };

        let path = folder::below(&settings.docs_dir, file).unwrap_or(file);
        draft.old_path = settings.served_path(path);
        if draft.page.title.is_empty() {
            let menu_title = menu_titles.get(file).map(|title| (*title).to_owned());
            draft.page.title = menu_title.unwrap_or_else(|| title_from_path(path));
        }

        if let Some(templates) = &templates {
            templates.fill(&mut draft, &header);
        }
        snippets::insert(&mut draft, folder, &settings, options)?;
        apply_header(&mut draft, &header);

        let mut body = std::mem::take(&mut draft.page.body);
        if settings.plugins.contains_key("mkdocs_quiz") {
            body = quizzes::convert(body);
        }
        draft.page.body = extensions::convert(to_commonmark(body), &settings, &mut draft.notes);
        folder.charge(draft.page.body.len())?;

        tags.add(&draft, &header, &settings.docs_dir);
        pages.push(draft);
    }
    tags.write_into(&mut pages);

    Ok(Drafts {
        pages,
        name: yaml::scalar(&settings.values["site_name"]),
        url: yaml::scalar(&settings.values["site_url"]),
        edit_url: settings.edit_url(),
        redirects: settings.redirects(folder, &mut notes)?,
        root: settings.docs_dir,
        menu,
        heading_id: python_heading_id,
        notes,
    })
}

fn page_files<'a>(
    folder: &'a Folder,
    settings: &Settings,
    notes: &mut Vec<Note>,
) -> BTreeSet<&'a str> {
    let mut files = BTreeSet::new();

    for file in folder.paths().filter(|file| folder::is_markdown(file)) {
        let Some(path) = folder::below(&settings.docs_dir, file) else { continue };
        let index_beside = folder::child(folder::split(file).0, "index.md");

        if settings.excludes(path) {
            notes.push(Note::on_file(file, "The site's settings leave it out, so it was skipped."));
        } else if is_index_page(file) && file != index_beside && folder.contains(&index_beside) {
            notes.push(Note::on_file(file, "Its folder has an index.md, so it was skipped."));
        } else {
            files.insert(file);
        }
    }
    files
}

fn titles_by_file(menu: &[menu::Entry]) -> HashMap<&str, &str> {
    let mut titles = HashMap::new();

    menu::walk(menu, &mut |entry| {
        if let Some(file) = &entry.target
            && let Some(title) = &entry.title
        {
            titles.entry(file.as_str()).or_insert(title.as_str());
        }
    });
    titles
}

/// What the theme makes of a page's header.
fn apply_header(draft: &mut Draft, header: &Value) {
    if header["status"] == "deprecated" {
        let warning = "!!! warning \"Deprecated\"\n    This page may be out of date.";
        draft.page.body = format!("{warning}\n\n{}", draft.page.body.trim_start_matches('\n'));
    }

    if let Some(template) = yaml::scalar(&header["template"]) {
        let note = format!("What the theme's {} adds to this page is not kept.", quoted(&template));
        draft.notes.add("template:", note);
    }
}
