use std::collections::BTreeMap;

use hpc_portal_api_types::{docs::Doc, visibility::Visibility};

use crate::content::Published;

pub struct Entry<'a> {
    pub slug: &'a str,
    pub doc: &'a Doc,
    /// The nearest page above it that the reader may see.
    pub parent: Option<&'a str>,
    pub depth: usize,
}

/// The pages that a reader may see, each followed by those below it.
pub fn entries(site: &Published, clearance: Visibility) -> Vec<Entry<'_>> {
    let is_shown =
        |slug: &&str| site.docs.get(*slug).is_some_and(|doc| doc.visibility <= clearance);
    let mut children: BTreeMap<Option<&str>, Vec<(&str, &Doc)>> = BTreeMap::new();
    for (slug, doc) in site.docs.iter().filter(|(_, doc)| doc.visibility <= clearance) {
        let parent = slug.rmatch_indices('/').map(|(end, _)| &slug[..end]).find(is_shown);
        children.entry(parent).or_default().push((slug, doc));
    }
    let mut all = Vec::new();
    add(&mut all, &mut children, None, 0);
    all
}

fn add<'a>(
    all: &mut Vec<Entry<'a>>,
    children: &mut BTreeMap<Option<&'a str>, Vec<(&'a str, &'a Doc)>>,
    parent: Option<&'a str>,
    depth: usize,
) {
    let mut own = children.remove(&parent).unwrap_or_default();
    own.sort_by_cached_key(|(_, doc)| (doc.order.is_none(), doc.order, doc.title.to_lowercase()));
    for (slug, doc) in own {
        all.push(Entry { slug, doc, parent, depth });
        add(all, children, Some(slug), depth + 1);
    }
}
