//! The address that each page gets, and those that it had.

use std::collections::{HashMap, HashSet};

use hpc_portal_base::slugs::slug_of;

use crate::{Options, draft::Drafts, folder, front_matter, old_address};

const MAX_LEVELS: usize = 6;

pub(super) fn assign(drafts: &mut Drafts, options: &Options) {
    // Of `a/index.md` and `a/README.md`, the first has the folder's address.
    drafts.pages.sort_by_key(|draft| is_readme(&draft.page.file));

    let prefix = old_address::path_of(drafts.url.as_deref().unwrap_or_default());
    let old_address =
        |path: &str| old_address::normalise(&format!("{prefix}/{}", path.trim_start_matches('/')));

    let mut redirects: HashMap<&str, Vec<String>> = HashMap::new();
    for (old_path, file) in &drafts.redirects {
        redirects.entry(file).or_default().push(old_address(old_path));
    }

    let mut taken = HashSet::new();
    for draft in &mut drafts.pages {
        let page = &mut draft.page;
        let path = folder::below(&drafts.root, &page.file).unwrap_or(&page.file);
        let mut wanted =
            if page.date.is_some() { post_slug(path) } else { doc_slug(stem_of(path), options) };
        if is_readme(path) && taken.contains(&(false, wanted.clone())) {
            wanted = doc_slug(folder::without_extension(path), options);
        }

        page.slug = wanted.clone();
        let mut number = 1;
        while !taken.insert((page.date.is_some(), page.slug.clone())) {
            number += 1;
            page.slug = format!("{wanted}-{number}");
        }
        if number > 1 {
            let note = format!("Another page has the address {wanted}, so this has {}.", page.slug);
            draft.notes.add("", note);
        }

        page.old_addresses = vec![old_address(&draft.old_path)];
        page.old_addresses.extend(redirects.remove(page.file.as_str()).unwrap_or_default());
    }
}

/// Whether a file stands for its folder.
pub fn is_index_page(path: &str) -> bool {
    folder::split(folder::without_extension(path)).1.eq_ignore_ascii_case("index")
        || is_readme(path)
}

fn is_readme(path: &str) -> bool {
    folder::split(folder::without_extension(path)).1.eq_ignore_ascii_case("readme")
}

/// A page's path without its extension, or that of the folder that it stands for.
fn stem_of(path: &str) -> &str {
    if is_index_page(path) { folder::split(path).0 } else { folder::without_extension(path) }
}

fn doc_slug(stem: &str, options: &Options) -> String {
    if stem.is_empty() {
        return options.front_page().to_owned();
    }

    let section = options.section.split('/').filter(|part| !part.is_empty());
    let mut parts: Vec<String> = section.chain(stem.split('/')).map(slug_or_page).collect();

    if parts.len() > MAX_LEVELS {
        let deepest = parts.split_off(MAX_LEVELS - 1);
        parts.push(slug_of(&deepest.join("-")));
    }
    parts.join("/")
}

/// A date in the name stays, because posts of different years often have one name.
fn post_slug(path: &str) -> String {
    slug_or_page(folder::split(stem_of(path)).1)
}

fn slug_or_page(name: &str) -> String {
    Some(slug_of(name)).filter(|slug| !slug.is_empty()).unwrap_or_else(|| "page".to_owned())
}

/// The title of a page that states none.
pub fn title_from_path(path: &str) -> String {
    let (_, name) = folder::split(stem_of(path));
    let name = front_matter::split_dated_name(name).map_or(name, |(_, rest)| rest);

    if name.is_empty() { "Home".to_owned() } else { title_from_name(name) }
}

/// As MkDocs does it: a name that has capitals keeps them as they are.
pub fn title_from_name(name: &str) -> String {
    let mut title = name.replace(['-', '_'], " ");

    if !title.contains(char::is_uppercase)
        && let Some(initial) = title.get_mut(..1)
    {
        initial.make_ascii_uppercase();
    }
    title
}
