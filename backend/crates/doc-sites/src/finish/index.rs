//! Finding a page by its file, by its old address, or by an anchor on it.

use std::collections::{HashMap, HashSet};

use super::headings::Anchors;
use crate::{draft::Drafts, folder, old_address};

pub(super) struct Index {
    pub root: String,
    /// The old site's address, without its scheme or a slash at its end.
    site: Option<String>,
    pages: Vec<IndexedPage>,
    by_file: HashMap<String, usize>,
    by_old_address: HashMap<String, usize>,
    by_anchor: HashMap<String, usize>,
}

pub(super) struct IndexedPage {
    pub url: String,
    pub title: String,
    anchors: HashSet<String>,
    top_anchors: HashSet<String>,
}

impl IndexedPage {
    pub fn has_anchor(&self, anchor: &str) -> bool {
        anchor.is_empty() || self.anchors.contains(anchor)
    }

    pub fn url_of(&self, anchor: &str) -> String {
        if anchor.is_empty() || self.top_anchors.contains(anchor) {
            return self.url.clone();
        }
        format!("{}#{anchor}", self.url)
    }
}

impl Index {
    /// `anchors` are those of each draft, in their order.
    pub fn new(drafts: &Drafts, anchors: Vec<Anchors>) -> Self {
        let mut index = Self {
            root: drafts.root.clone(),
            site: drafts
                .url
                .as_deref()
                .map(|url| without_scheme(url).trim_end_matches('/').to_owned()),
            pages: Vec::new(),
            by_file: HashMap::new(),
            by_old_address: HashMap::new(),
            by_anchor: HashMap::new(),
        };

        // An id that an author wrote goes before one that a heading happens to have.
        let named = anchors
            .iter()
            .enumerate()
            .flat_map(|(position, page)| page.named.iter().map(move |id| (id, position)));
        let of_headings = anchors
            .iter()
            .enumerate()
            .flat_map(|(position, page)| page.of_headings.iter().map(move |id| (id, position)));
        for (id, position) in named.chain(of_headings) {
            index.by_anchor.entry(id.clone()).or_insert(position);
        }

        for (position, (draft, anchors)) in drafts.pages.iter().zip(anchors).enumerate() {
            let page = &draft.page;
            let prefix = if page.date.is_some() { "/news" } else { "/docs" };

            index.by_file.insert(page.file.clone(), position);
            for address in &page.old_addresses {
                index.by_old_address.entry(address.clone()).or_insert(position);
            }
            index.pages.push(IndexedPage {
                url: format!("{prefix}/{}", page.slug),
                title: page.title.clone(),
                anchors: anchors.of_headings.into_iter().chain(anchors.named).collect(),
                top_anchors: anchors.of_title,
            });
        }
        index
    }

    pub fn by_file(&self, file: &str) -> Option<&IndexedPage> {
        Some(&self.pages[*self.by_file.get(file)?])
    }

    pub fn by_anchor(&self, anchor: &str) -> Option<&IndexedPage> {
        Some(&self.pages[*self.by_anchor.get(anchor)?])
    }

    /// The page that the old site served for a path of the folder.
    pub fn by_served_path(&self, path: &str) -> Option<&IndexedPage> {
        let inner = if path == self.root { "" } else { folder::below(&self.root, path)? };
        let inner = inner.strip_suffix(".md").or(inner.strip_suffix(".rst")).unwrap_or(inner);

        let address = old_address::normalise(&format!("{}/{inner}", self.path_prefix()));
        Some(&self.pages[*self.by_old_address.get(&address)?])
    }

    /// An address on the old site as a path from its top. `None` for one elsewhere.
    pub fn path_on_site<'a>(&self, url: &'a str) -> Option<&'a str> {
        let is_whole = |rest: &&str| rest.is_empty() || rest.starts_with('/');

        if url.contains(':') || url.starts_with("//") {
            let rest = without_scheme(url).strip_prefix(self.site.as_ref()?).filter(is_whole)?;
            return Some(if rest.is_empty() { "/" } else { rest });
        }
        Some(
            url.strip_prefix(self.path_prefix())
                .filter(|rest| rest.starts_with('/'))
                .unwrap_or(url),
        )
    }

    fn path_prefix(&self) -> &str {
        old_address::path_of(self.site.as_deref().unwrap_or_default())
    }
}

fn without_scheme(url: &str) -> &str {
    url.split_once("//").map_or(url, |(_, rest)| rest)
}
