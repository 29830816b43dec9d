//! The pages in the order of the menu.

use std::collections::BTreeMap;

use hpc_portal_api_types::{docs::Doc, visibility::Visibility};

use crate::content::Published;

pub struct TreeEntry<'a> {
    pub slug: &'a str,
    pub doc: &'a Doc,
    /// The nearest page above this one that the reader may see.
    pub parent: Option<&'a str>,
    pub depth: usize,
}

/// Pages with their slugs, by the slug of their parent.
type Children<'a> = BTreeMap<Option<&'a str>, Vec<(&'a str, &'a Doc)>>;

/// The pages that a reader may see, each followed by those below it.
pub fn entries(site: &Published, clearance: Visibility) -> Vec<TreeEntry<'_>> {
    let is_readable = |doc: &Doc| doc.visibility <= clearance;
    let mut children = Children::new();

    for (slug, doc) in site.docs.iter().filter(|(_, doc)| is_readable(doc)) {
        let mut ancestors = slug.rmatch_indices('/').map(|(end, _)| &slug[..end]);
        let parent = ancestors.find(|ancestor| site.docs.get(*ancestor).is_some_and(is_readable));
        children.entry(parent).or_default().push((slug, doc));
    }

    let mut entries = Vec::new();
    add_branch(&mut entries, &mut children, None, 0);
    entries
}

/// The top level of the tree, and the branch that leads to the page at `slug`.
pub fn menu<'a>(site: &'a Published, clearance: Visibility, slug: &str) -> Vec<TreeEntry<'a>> {
    let is_open = |parent: &str| parent == slug || is_below(slug, parent);

    let mut menu = entries(site, clearance);
    menu.retain(|entry| entry.parent.is_none_or(is_open));
    menu
}

/// Whether the page at `slug` lies below `ancestor`, at any depth.
pub fn is_below(slug: &str, ancestor: &str) -> bool {
    slug.strip_prefix(ancestor).is_some_and(|rest| rest.starts_with('/'))
}

fn add_branch<'a>(
    entries: &mut Vec<TreeEntry<'a>>,
    children: &mut Children<'a>,
    parent: Option<&'a str>,
    depth: usize,
) {
    let mut siblings = children.remove(&parent).unwrap_or_default();
    siblings
        .sort_by_cached_key(|(_, doc)| (doc.order.is_none(), doc.order, doc.title.to_lowercase()));

    for (slug, doc) in siblings {
        entries.push(TreeEntry { slug, doc, parent, depth });
        add_branch(entries, children, Some(slug), depth + 1);
    }
}
