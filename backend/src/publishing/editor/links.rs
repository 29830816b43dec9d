//! Finding links and quoted figures that lead nowhere.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    sync::OnceLock,
};

use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_shared::names::SystemName;
use url::Url;

use crate::{
    app::App,
    content::{
        Published, markdown,
        media::Upload,
        records::{Item, Kind},
    },
};

/// The paths of the portal's own pages.
const BUILT_IN_PATHS: [&str; 23] = [
    "/",
    "/account",
    "/admin",
    "/api/v1/openapi.json",
    "/auth/sign-in",
    "/calendar",
    "/calendar.ics",
    "/compare",
    "/docs",
    "/files",
    "/jobs",
    "/jobs/new",
    "/news",
    "/news.atom",
    "/notices",
    "/search",
    "/sitemap.xml",
    "/software",
    "/status",
    "/storage",
    "/storage/purge",
    "/systems",
    "/usage",
];

pub struct LinkChecker<'a> {
    site: &'a Published,
    systems: BTreeSet<SystemName>,
    /// Who may read what is at each path.
    readers_by_path: BTreeMap<String, Visibility>,
    /// The anchors of each page of documentation, read once however many links lead there.
    anchors: BTreeMap<&'a str, OnceLock<HashSet<String>>>,
}

impl<'a> LinkChecker<'a> {
    pub fn new(app: &App, site: &'a Published, uploads: Vec<Upload>) -> Self {
        Self {
            site,
            systems: app.system_slugs(site),
            readers_by_path: readers_by_path(site, uploads),
            anchors: site.docs.keys().map(|slug| (slug.as_str(), OnceLock::new())).collect(),
        }
    }

    /// Takes every upload as public. Those of an import are opened when all of it is published.
    pub fn expect_uploads_to_open(&mut self) {
        for (path, readers) in &mut self.readers_by_path {
            if path.starts_with("/media/") {
                *readers = Visibility::Public;
            }
        }
    }

    /// One sentence for each fault in the item.
    pub fn faults(&self, kind: Kind, slug: &str, item: &dyn Item) -> Vec<String> {
        let mut faults: Vec<String> = Vec::new();
        let mut links: Vec<(String, bool)> = Vec::new();

        if kind == Kind::System
            && let Some(system) = self.site.systems.get(slug)
        {
            for picture in &system.pictures {
                links.push((format!("/media/{}", picture.file), true));
            }
        }

        let page_system = (kind == Kind::System).then_some(slug);
        for text in item.prose() {
            let outline = markdown::outline(self.site, page_system, text);
            links.extend(outline.links);
            faults.extend(outline.faults);
        }

        let page_path = kind.url(slug);
        for (link, is_image) in &links {
            faults.extend(self.link_fault(&page_path, item.visibility(), link, *is_image));
        }

        if kind == Kind::Event
            && let Some(event) = self.site.events.get(slug)
        {
            for system in &event.systems {
                if !self.systems.contains(system.as_str()) {
                    faults.push(format!("It names “{system}”, which is not a published system."));
                }
            }
        }

        faults.dedup();
        faults
    }

    /// What is wrong with one link on the page at `page_path`, if anything is.
    fn link_fault(
        &self,
        page_path: &str,
        page_readers: Visibility,
        link: &str,
        is_image: bool,
    ) -> Option<String> {
        let page_url = Url::parse("http://portal.invalid").ok()?.join(page_path).ok()?;
        let Ok(url) = page_url.join(link) else {
            return Some(format!("{link} is not an address."));
        };

        if url.origin() != page_url.origin() {
            return is_image.then(|| {
                format!("The picture {link} is on another host, so it is not shown. Upload it.")
            });
        }

        // Below these paths, the portal has pages of its own.
        let segments: Vec<&str> = url.path().split('/').collect();
        let path = match segments[..] {
            ["", "systems", system, _, ..] => Kind::System.url(system),
            ["", "jobs" | "admin", ..] => return None,
            _ => url.path().to_owned(),
        };

        let by_old_address = || self.site.page_formerly_at(&path).map(|(_, readers)| readers);
        let Some(readers) = self.readers_by_path.get(&path).or_else(by_old_address) else {
            return Some(format!("{link} leads to nothing that is published."));
        };
        if *readers > page_readers {
            return Some(format!("{link} is closed to some of this page's readers."));
        }

        if let Some(slug) = path.strip_prefix("/docs/")
            && let Some(anchor) = link.split_once('#').map(|(_, anchor)| anchor)
            && !anchor.is_empty()
            && let Some(anchors) = self.anchors_of(slug)
            && !anchors.contains(anchor)
        {
            return Some(format!("{link} names a heading that is not on that page."));
        }
        None
    }

    fn anchors_of(&self, slug: &str) -> Option<&HashSet<String>> {
        let doc = self.site.docs.get(slug)?;
        let anchors = self.anchors.get(slug)?.get_or_init(|| {
            let outline = markdown::outline(self.site, None, &doc.body);
            outline.headings.into_iter().map(|heading| heading.id).chain(outline.anchors).collect()
        });

        Some(anchors)
    }
}

fn readers_by_path(site: &Published, uploads: Vec<Upload>) -> BTreeMap<String, Visibility> {
    let mut readers = BTreeMap::new();

    for path in BUILT_IN_PATHS {
        readers.insert(path.to_owned(), Visibility::Public);
    }
    for upload in uploads {
        readers.insert(format!("/media/{}", upload.name), upload.visibility());
    }
    for (kind, slug, item) in site.items() {
        readers.insert(kind.url(slug), item.visibility());
    }

    for ((kind, old), new) in &site.redirects {
        if let Some(visibility) = readers.get(&kind.url(new)).copied() {
            readers.entry(kind.url(old)).or_insert(visibility);
        }
    }
    readers
}
