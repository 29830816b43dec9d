//! Reading a site of Sphinx.
//!
//! pandoc reads reStructuredText, but knows little of Sphinx. So `prepare` first puts a numbered
//! container in place of each directive, and `write` then makes Markdown of pandoc's tree.

mod directive;
mod includes;
mod inlines;
mod outline;
mod pandoc;
mod prepare;
mod settings;
mod tables;
mod toctree;
mod write;

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, ensure};
use pandoc_ast::Block;

use self::{directive::Directive, outline::Outlines, settings::Settings};
use crate::{
    Folder, Note, Options, Page,
    draft::{self, Draft, Drafts, Notes},
    finish::is_index_page,
    folder, front_matter,
};

const MAX_PAGES: usize = 5000;

/// One file, as pandoc has read it.
struct Document {
    file: String,
    blocks: Vec<Block>,
    /// What each container stands for, by its number.
    directives: Vec<Directive>,
}

pub fn read(folder: &Folder, settings_file: &str, options: &Options) -> Result<Drafts> {
    let mut notes = Vec::new();
    let settings = Settings::read(folder, settings_file, &mut notes)?;
    let files: Vec<&str> =
        folder.paths_below(&settings.root).filter(|file| settings.is_page(file)).collect();
    ensure!(files.len() <= MAX_PAGES, "a site of Sphinx may have 5,000 pages at most");

    let mut prepared = Vec::new();
    let mut pages = Vec::new();

    for &file in &files {
        let Some(text) = draft::page_text(folder, file, options, &mut notes)? else { continue };

        if !folder::is_markdown(file) {
            let page = prepare::prepare(file, &text, folder, &settings, options)?;
            folder.charge(page.text.len())?;
            prepared.push(page);
        } else if !settings.reads_markdown {
            notes.push(Note::on_file(file, "The site does not read Markdown, so it was skipped."));
        } else if let Some((mut draft, _)) = front_matter::draft(file, &text, &mut notes)? {
            draft.old_path = served_path(&settings.root, file);
            draft
                .notes
                .add("", "It is read as plain Markdown, without MyST's directives and roles.");
            pages.push(draft);
        }
    }

    let includers = drop_fragments(&mut prepared, &files, &settings, &mut notes);
    let mut redirects = settings.redirects(folder)?;
    // Sphinx serves each fragment as a page too.
    for (fragment, includer) in &includers {
        if files.contains(&fragment.as_str()) {
            redirects.push((served_path(&settings.root, fragment), includer.clone()));
        }
    }

    let (documents, page_notes): (Vec<Document>, Vec<Notes>) =
        pandoc::read_all(prepared, folder, options)?.into_iter().unzip();
    let outlines = Outlines::new(&documents, &files, includers, &settings.root);

    for (document, mut notes) in documents.iter().zip(page_notes) {
        let body = write::markdown(document, &outlines, &settings, &mut notes);
        folder.charge(body.len())?;
        let page = Page { file: document.file.clone(), body, ..Page::default() };

        let old_path = served_path(&settings.root, &document.file);
        pages.push(Draft { page, old_path, keeps_title: false, notes });
    }

    Ok(Drafts {
        pages,
        menu: toctree::menu(&outlines, &settings.first_page),
        redirects,
        heading_id: outline::docutils_id,
        root: settings.root,
        name: settings.project,
        url: settings.url,
        edit_url: settings.edit_url,
        notes,
    })
}

fn served_path(root: &str, file: &str) -> String {
    let path = folder::below(root, file).unwrap_or(file);

    if is_index_page(path) && !path.to_lowercase().contains("readme") {
        return folder::child(folder::split(path).0, "");
    }
    format!("{}.html", folder::without_extension(path))
}

/// Drops the files that are only parts of other pages. Returns the first such page for each.
fn drop_fragments(
    prepared: &mut Vec<prepare::Prepared>,
    files: &[&str],
    settings: &Settings,
    notes: &mut Vec<Note>,
) -> BTreeMap<String, String> {
    let mut listed = HashSet::from([settings.first_page.clone()]);
    let mut includers = BTreeMap::new();

    for page in prepared.iter() {
        for directive in &page.directives {
            if let Directive::Toctree(toctree) = directive {
                let entries = toctree.entries(&page.file, files, &settings.root);
                listed.extend(entries.into_iter().filter_map(|entry| entry.target));
            }
        }
        for included in page.included.iter().filter(|included| **included != page.file) {
            includers.entry(included.clone()).or_insert_with(|| page.file.clone());
        }
    }
    includers.retain(|file, _| !listed.contains(file));

    for fragment in prepared.extract_if(.., |page| includers.contains_key(&page.file)) {
        let text =
            format!("It is a part of {}, and no page of its own.", includers[&fragment.file]);
        notes.push(Note::on_file(&fragment.file, text));
    }
    includers
}
