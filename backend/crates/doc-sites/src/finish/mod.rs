//! From drafts to pages: their titles and addresses, the links between them, and the menu.

mod addresses;
mod attachments;
mod embeds;
mod headings;
mod index;
mod leftovers;
mod links;
mod menu_text;
mod stubs;

pub(crate) use addresses::{is_index_page, title_from_name, title_from_path};
use anyhow::{Result, ensure};
pub(crate) use headings::python_heading_id;

use self::{attachments::Attachments, index::Index};
use crate::{
    DocSite, Folder, Options, Page,
    draft::{Draft, Drafts, Notes},
    edits, folder,
};

pub fn finish(mut drafts: Drafts, folder: &Folder, options: &Options) -> Result<DocSite> {
    ensure!(!drafts.pages.is_empty(), "it holds no pages");

    stubs::into_redirects(&mut drafts);
    addresses::assign(&mut drafts, options);
    add_front_page(&mut drafts, options);

    let mut anchors = Vec::new();
    for draft in &mut drafts.pages {
        anchors.push(headings::settle(draft, drafts.heading_id));
    }

    let index = Index::new(&drafts, anchors);
    let mut attachments = Attachments::new(folder, options.fetch_picture.as_ref());
    let mut menu = menu_text::write(&drafts.menu, &index, &mut drafts.notes);
    let mut pages = Vec::new();

    for mut draft in drafts.pages {
        links::follow(&mut draft, &index, &mut attachments)?;
        folder.charge(draft.page.body.len())?;
        leftovers::note(&mut draft);

        let mut page = draft.page;
        page.body = format!("{}\n", page.body.trim_end().trim_start_matches('\n'));
        page.notes = draft.notes.finish();
        page.edit_url = edit_url(drafts.edit_url.as_deref(), &drafts.root, &page.file);

        if page.slug == options.front_page() && page.date.is_none() {
            page.menu = menu.take();
        }
        pages.push(page);
    }

    drafts.notes.extend(attachments.notes_on_unused(&drafts.root));
    Ok(DocSite { pages, attachments: attachments.finish(), notes: drafts.notes })
}

/// Gives a site without a first page an empty one, which holds its menu.
fn add_front_page(drafts: &mut Drafts, options: &Options) {
    let mut docs = drafts.pages.iter().filter(|draft| draft.page.date.is_none()).peekable();
    if docs.peek().is_none() || docs.any(|draft| draft.page.slug == options.front_page()) {
        return;
    }

    let section_title = || addresses::title_from_name(folder::split(&options.section).1);
    let title = match &drafts.name {
        Some(name) => name.clone(),
        None if options.section.is_empty() => "Docs".to_owned(),
        None => section_title(),
    };

    let page = Page { slug: options.front_page().to_owned(), title, ..Page::default() };
    let notes = Notes::default();
    drafts.pages.push(Draft { page, old_path: String::new(), keeps_title: true, notes });
}

fn edit_url(prefix: Option<&str>, root: &str, file: &str) -> Option<String> {
    let path = folder::below(root, file).filter(|path| !path.is_empty())?;
    let prefix =
        prefix.filter(|prefix| prefix.starts_with("https://") || prefix.starts_with("http://"))?;
    let path =
        edits::destination(&path.replace('%', "%25").replace('#', "%23").replace('?', "%3F"));

    if prefix.contains("{path}") {
        return Some(prefix.replace("{path}", &path));
    }
    Some(format!("{}/{path}", prefix.trim_end_matches('/')))
}
