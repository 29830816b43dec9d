//! The other ways to name a page: an anchor on it, or an address that it had on another site.

use std::{
    collections::{HashMap, HashSet},
    sync::OnceLock,
};

use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_doc_sites::old_address;
use hpc_portal_markup::{Element, parse, pattern, walk};

use super::{Site, records::Kind};

/// Each table is made when it is first needed.
#[derive(Clone, Default)]
pub(super) struct Addresses {
    /// For each old path, the present one and who may read it.
    old_paths: OnceLock<HashMap<String, (String, Visibility)>>,
    /// For each id that seems to be written on a page, the slugs of those pages.
    likely_anchors: OnceLock<HashMap<String, Vec<String>>>,
    /// The ids that each page really has.
    anchors_by_slug: OnceLock<HashMap<String, OnceLock<HashSet<String>>>>,
}

impl Site {
    /// The page that had this path on the site that it was imported from, and who may read it.
    pub fn page_formerly_at(&self, path: &str) -> Option<&(String, Visibility)> {
        self.addresses.old_paths.get_or_init(|| old_paths(self)).get(&old_address::normalise(path))
    }

    /// The address of an anchor on a page of documentation. Of several pages, the most open counts.
    pub fn anchor_url(&self, id: &str) -> Option<String> {
        let slugs = self.addresses.likely_anchors.get_or_init(|| likely_anchors(self)).get(id)?;
        let unread_pages =
            || self.docs.keys().map(|slug| (slug.clone(), OnceLock::new())).collect();
        let anchors_by_slug = self.addresses.anchors_by_slug.get_or_init(unread_pages);

        let has_anchor = |slug: &&String| {
            anchors_by_slug[*slug].get_or_init(|| anchors_in(&self.docs[*slug].body)).contains(id)
        };
        let slug =
            slugs.iter().filter(has_anchor).min_by_key(|slug| self.docs[*slug].visibility)?;

        Some(format!("{}#{id}", Kind::Doc.url(slug)))
    }
}

fn old_paths(site: &Site) -> HashMap<String, (String, Visibility)> {
    let mut pages = HashMap::new();

    for (kind, slug, item) in site.items() {
        for path in item.source().into_iter().flat_map(|source| &source.old_addresses) {
            pages
                .entry(old_address::normalise(path))
                .or_insert_with(|| (kind.url(slug), item.visibility()));
        }
    }
    pages
}

/// Parsing every page would cost too much, so this also finds what only looks like an anchor.
fn likely_anchors(site: &Site) -> HashMap<String, Vec<String>> {
    let mut slugs_by_id: HashMap<String, Vec<String>> = HashMap::new();

    for (slug, doc) in &site.docs {
        for found in pattern!(r"\{:? *#([^ {}\n]+)").captures_iter(&doc.body) {
            let slugs = slugs_by_id.entry(found[1].replace('\\', "")).or_default();
            if slugs.last() != Some(slug) {
                slugs.push(slug.clone());
            }
        }
    }
    slugs_by_id
}

fn anchors_in(markdown: &str) -> HashSet<String> {
    let nodes = parse(markdown).map(|document| document.nodes).unwrap_or_default();
    let mut ids = HashSet::new();

    walk(&nodes, &mut |node| {
        if let Element::Anchor(id) | Element::Heading { id: Some(id), .. } = &node.element {
            ids.insert(id.clone());
        }
    });
    ids
}
