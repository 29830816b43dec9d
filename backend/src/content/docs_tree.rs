//! The menu of the docs. It follows the pages' addresses, except below a page that has a `menu`.

use std::collections::{BTreeMap, HashMap, HashSet};

use hpc_portal_api_types::{docs::Doc, visibility::Visibility};
use hpc_portal_markup::{Element, Node, parse, plain_text, walk};
use pulldown_cmark::Tag;

use super::{Site, records::Kind};

/// The page that `/docs` shows. Its menu is the top of the tree.
pub const FRONT_PAGE: &str = "index";

/// Menus can name pages that have menus, and so nest without end.
const MAX_DEPTH: usize = 16;

pub struct DocsTree {
    /// Each entry is followed by those below it.
    pub entries: Vec<Entry>,
    /// The position of each page's first entry.
    positions: HashMap<String, usize>,
}

pub struct Entry {
    pub title: String,
    /// A heading above other entries has none.
    pub url: Option<String>,
    /// The slug of the page that it leads to.
    pub slug: Option<String>,
    pub parent: Option<usize>,
    /// The position after the last entry below it.
    pub end: usize,
}

impl DocsTree {
    pub fn new(site: &Site, clearance: Visibility) -> Self {
        let mut builder = Builder::new(site, clearance);
        builder.add_below(None, None, 0);
        builder.tree
    }

    pub fn position_of(&self, slug: &str) -> Option<usize> {
        self.positions.get(slug).copied()
    }

    /// The positions of the entries directly below one, or of those at the top.
    pub fn children(&self, parent: Option<usize>) -> Vec<usize> {
        let end = parent.map_or(self.entries.len(), |parent| self.entries[parent].end);
        let first = parent.map_or(0, |parent| parent + 1);

        let siblings =
            std::iter::successors(Some(first), |position| Some(self.entries.get(*position)?.end));
        siblings.take_while(|position| *position < end).collect()
    }

    /// The entries above one, from the top down.
    pub fn ancestors(&self, position: usize) -> Vec<&Entry> {
        let parents = std::iter::successors(self.entries[position].parent, |parent| {
            self.entries[*parent].parent
        });

        let mut ancestors: Vec<&Entry> = parents.map(|parent| &self.entries[parent]).collect();
        ancestors.reverse();
        ancestors
    }

    /// The pages before and after an entry. Each page counts at its first place only.
    pub fn neighbours(&self, position: usize) -> [Option<&Entry>; 2] {
        let is_first = |position: &usize| {
            self.entries[*position].slug.as_deref().and_then(|slug| self.position_of(slug))
                == Some(*position)
        };

        let previous = (0..position).rev().find(is_first);
        let next = (position + 1..self.entries.len()).find(is_first);
        [previous, next].map(|position| Some(&self.entries[position?]))
    }
}

/// Whether two versions of a page give the same tree.
pub(super) fn has_same_place(earlier: &Doc, later: &Doc) -> bool {
    let Doc { title, visibility, order, menu, source, summary: _, body: _ } = earlier;

    *title == later.title
        && *visibility == later.visibility
        && *order == later.order
        && *menu == later.menu
        && *source == later.source
}

/// One item of a page's `menu`.
struct Item {
    title: String,
    url: Option<String>,
    children: Vec<Item>,
}

struct Builder<'a> {
    site: &'a Site,
    clearance: Visibility,
    /// The pages that no menu places, by the slug of the page above them.
    unlisted: BTreeMap<Option<&'a str>, Vec<(&'a str, &'a Doc)>>,
    /// The menus that have not been added yet, by the slug of their page.
    menus: HashMap<&'a str, Vec<Item>>,
    tree: DocsTree,
}

impl<'a> Builder<'a> {
    fn new(site: &'a Site, clearance: Visibility) -> Self {
        let tree = DocsTree { entries: Vec::new(), positions: HashMap::new() };
        let mut builder =
            Self { site, clearance, unlisted: BTreeMap::new(), menus: HashMap::new(), tree };
        let readable = || site.docs.iter().filter(|(_, doc)| doc.visibility <= clearance);

        let mut listed = HashSet::new();
        for (slug, doc) in readable() {
            let Some(menu) = &doc.menu else { continue };
            let items = read_menu(menu);

            builder.collect_pages(&items, slug, &mut listed);
            builder.menus.insert(slug, items);
        }

        // As in MkDocs, an imported page that its site's menu leaves out stays out.
        let is_in_tree = |slug: &str, doc: &Doc| {
            let section = doc.source.as_ref().and_then(|source| source.section.as_deref());
            let has_menu = section
                .is_some_and(|section| section != slug && builder.menus.contains_key(section));
            listed.contains(slug) || !has_menu
        };
        let in_tree: BTreeMap<&str, &Doc> = readable()
            .map(|(slug, doc)| (slug.as_str(), doc.as_ref()))
            .filter(|(slug, doc)| is_in_tree(slug, doc))
            .collect();

        for (&slug, &doc) in in_tree.iter().filter(|(slug, _)| !listed.contains(*slug)) {
            let mut ancestors = slug.rmatch_indices('/').map(|(end, _)| &slug[..end]);
            let parent = ancestors.find(|ancestor| in_tree.contains_key(ancestor));
            builder.unlisted.entry(parent).or_default().push((slug, doc));
        }
        builder
    }

    /// Collects the pages that a menu places. It cannot place its own page, or one above that.
    fn collect_pages(&self, items: &[Item], own_slug: &str, slugs: &mut HashSet<&'a str>) {
        for item in items {
            let slug = item.url.as_deref().and_then(|url| self.page_at(url));
            slugs.extend(
                slug.filter(|slug| !format!("{own_slug}/").starts_with(&format!("{slug}/"))),
            );

            self.collect_pages(&item.children, own_slug, slugs);
        }
    }

    /// The slug of the readable page at an address, which is followed if it has moved.
    fn page_at(&self, url: &str) -> Option<&'a str> {
        let named = url.strip_prefix("/docs/")?.split('#').next()?;
        let moved = || {
            self.site.docs.get_key_value(self.site.redirects.get(&(Kind::Doc, named.to_owned()))?)
        };

        let (slug, doc) = self.site.docs.get_key_value(named).or_else(moved)?;
        (doc.visibility <= self.clearance).then_some(slug)
    }

    /// Adds what is below a page: its menu, and then the pages that no menu places.
    fn add_below(&mut self, slug: Option<&'a str>, parent: Option<usize>, depth: usize) {
        for item in self.menus.remove(slug.unwrap_or(FRONT_PAGE)).unwrap_or_default() {
            self.add_item(item, slug, parent, depth);
        }

        let mut pages = self.unlisted.remove(&slug).unwrap_or_default();
        pages.sort_by_cached_key(|(slug, doc)| {
            (*slug != FRONT_PAGE, doc.order.is_none(), doc.order, doc.title.to_lowercase())
        });

        for (page, doc) in pages {
            if !self.tree.positions.contains_key(page) {
                let item = Item {
                    title: doc.title.clone(),
                    url: Some(Kind::Doc.url(page)),
                    children: Vec::new(),
                };
                self.add_item(item, slug, parent, depth);
            }
        }
    }

    /// `owner` is the page whose branch the item is in.
    fn add_item(&mut self, item: Item, owner: Option<&str>, parent: Option<usize>, depth: usize) {
        let slug = item.url.as_deref().and_then(|url| self.page_at(url));
        let is_closed =
            slug.is_none() && item.url.as_ref().is_some_and(|url| url.starts_with("/docs/"));

        // The title of a page that the reader may not see is not shown either.
        if is_closed || (slug.is_some() && slug == owner) || depth > MAX_DEPTH {
            return item
                .children
                .into_iter()
                .for_each(|child| self.add_item(child, owner, parent, depth));
        }

        let position = self.tree.entries.len();
        let entry = Entry {
            title: item.title,
            url: item.url,
            slug: slug.map(str::to_owned),
            parent,
            end: 0,
        };
        self.tree.entries.push(entry);

        if let Some(slug) = slug {
            self.tree.positions.entry(slug.to_owned()).or_insert(position);
        }
        for child in item.children {
            self.add_item(child, owner, Some(position), depth + 1);
        }
        if slug.is_some() {
            self.add_below(slug, Some(position), depth + 1);
        }

        let end = self.tree.entries.len();
        self.tree.entries[position].end = end;

        let is_empty_heading = self.tree.entries[position].url.is_none() && end == position + 1;
        if is_empty_heading {
            self.tree.entries.pop();
        }
    }
}

fn read_menu(markdown: &str) -> Vec<Item> {
    items_in(&parse(markdown).map(|document| document.nodes).unwrap_or_default())
}

fn items_in(nodes: &[Node]) -> Vec<Item> {
    let is_list = |node: &Node| matches!(node.element, Element::Common(Tag::List(_)));
    let mut items = Vec::new();

    for node in nodes.iter().filter(|node| is_list(node)).flat_map(|list| &list.children) {
        let (label, below) = node
            .children
            .split_at(node.children.iter().take_while(|child| !is_list(child)).count());
        let mut url = None;

        walk(label, &mut |node| {
            if let Element::Link(target) = &node.element
                && ["/", "https://", "http://", "mailto:"]
                    .iter()
                    .any(|start| target.url.starts_with(start))
            {
                url.get_or_insert_with(|| target.url.clone());
            }
        });
        items.push(Item { title: plain_text(label), url, children: items_in(below) });
    }
    items
}

#[cfg(test)]
mod tests {
    use hpc_portal_api_types::docs::Source;

    use super::*;

    fn outline(site: &Site, clearance: Visibility) -> Vec<String> {
        let tree = DocsTree::new(site, clearance);
        let line = |(position, entry): (usize, &Entry)| {
            format!("{}{}", "-".repeat(tree.ancestors(position).len()), entry.title)
        };

        tree.entries.iter().enumerate().map(line).collect()
    }

    #[test]
    fn a_menu_places_pages_and_hides_those_that_are_closed() {
        let menu = "- [Start](/docs/index)\n- **Use**\n  - [B](/docs/b)\n  - [Out](https://example.org)\n  - [No](javascript:x)\n\
            - **Staff**\n  - [Secret](/docs/secret)\n- [B again](/docs/b)";
        let imported = Some(Source { section: Some("index".to_owned()), ..Source::default() });
        let page = |title: &str| Doc {
            title: title.to_owned(),
            source: imported.clone(),
            ..Doc::default()
        };

        let mut site = Site::default();
        site.docs.extend(
            [
                ("index", Doc { menu: Some(menu.to_owned()), ..page("Index") }),
                ("b", page("Bee")),
                ("b/own", Doc { source: None, ..page("Written here") }),
                ("unlisted", page("Unlisted")),
                ("secret", Doc { visibility: Visibility::Staff, ..page("Secret") }),
            ]
            .map(|(slug, doc)| (slug.to_owned(), doc.into())),
        );

        assert_eq!(
            outline(&site, Visibility::Public),
            ["Start", "Use", "-B", "--Written here", "-Out", "B again"]
        );
        assert!(outline(&site, Visibility::Staff).contains(&"-Secret".to_owned()));

        let tree = DocsTree::new(&site, Visibility::Public);
        let titles = tree.neighbours(3).map(|entry| entry.map(|entry| entry.title.as_str()));
        assert_eq!(titles, [Some("B"), None]);
    }
}
