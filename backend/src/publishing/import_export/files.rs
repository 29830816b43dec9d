//! The files of an import or an export, and the names that follow from their paths.

use std::collections::BTreeMap;

use hpc_portal_base::slugs::slug_of;

use crate::content::media;

const PAGE_EXTENSIONS: [&str; 6] = ["md", "markdown", "txt", "wiki", "mediawiki", "dokuwiki"];

/// The names that other programs give to the page that stands for its folder.
const FOLDER_PAGE_NAMES: [&str; 3] = ["index", "readme", "start"];

/// The contents of files, by their paths within what is imported or exported.
pub type Files = BTreeMap<String, Vec<u8>>;

/// Whether a file is hidden. Editors, git and macOS leave such files beside the real ones.
pub(super) fn is_hidden(path: &str) -> bool {
    path.split('/').any(|name| name.starts_with('.'))
}

/// What follows the last dot of a path, in lower case.
pub(super) fn extension(path: &str) -> String {
    match path.rsplit_once('.') {
        Some((_, extension)) => extension.to_ascii_lowercase(),
        None => String::new(),
    }
}

/// What follows the last slash of a path or a slug.
pub(super) fn last_segment(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, last)| last)
}

/// The slug of the page that a file becomes. `Running jobs/Arrays.wiki.txt` is the page
/// `running-jobs/arrays`, and a folder's `index.md` is the folder's.
pub(super) fn page_slug(path: &str) -> String {
    let mut stem = path;
    while PAGE_EXTENSIONS.contains(&extension(stem).as_str()) {
        stem = stem.rsplit_once('.').map_or("", |(stem, _)| stem);
    }

    let mut parts: Vec<String> =
        stem.split('/').map(slug_of).filter(|part| !part.is_empty()).collect();
    if let [_, .., last] = parts.as_slice()
        && FOLDER_PAGE_NAMES.contains(&last.as_str())
    {
        parts.pop();
    }

    parts.join("/")
}

/// A title for a page that has no heading of its own.
pub(super) fn title_from_slug(slug: &str) -> String {
    let mut title = last_segment(slug).replace('-', " ");

    if let Some(initial) = title.get_mut(..1) {
        initial.make_ascii_uppercase();
    }
    title
}

/// The name of the upload that a file becomes. Its folders are a part of that name.
pub(super) fn upload_name(path: &str) -> Option<String> {
    media::name_of(&path.replace('/', "-"))
}
