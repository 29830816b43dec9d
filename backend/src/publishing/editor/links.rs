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
        markdown::Outline,
        media::Upload,
        records::{Item, Kind},
    },
};

/// The portal's own pages.
const FIXED: [&str; 22] = [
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
    "/software",
    "/status",
    "/storage",
    "/storage/purge",
    "/systems",
    "/usage",
];

pub struct Checker<'a> {
    site: &'a Published,
    systems: BTreeSet<SystemName>,
    /// Who may read what is at each address.
    targets: BTreeMap<String, Visibility>,
    /// By page, read once however many links lead there.
    anchors: BTreeMap<&'a str, OnceLock<HashSet<String>>>,
}

impl<'a> Checker<'a> {
    pub fn new(app: &App, site: &'a Published, uploads: Vec<Upload>) -> Self {
        let mut targets: BTreeMap<String, Visibility> =
            FIXED.map(|path| (path.to_owned(), Visibility::Public)).into();
        targets
            .extend(uploads.into_iter().map(|it| (format!("/media/{}", it.name), it.visibility())));
        targets.extend(site.items().map(|(kind, slug, item)| (kind.url(slug), item.visibility())));
        for ((kind, old), new) in &site.redirects {
            if let Some(visibility) = targets.get(&kind.url(new)).copied() {
                targets.entry(kind.url(old)).or_insert(visibility);
            }
        }
        let anchors = site.docs.keys().map(|slug| (slug.as_str(), OnceLock::new())).collect();
        Self { site, systems: app.system_slugs(site), targets, anchors }
    }

    /// One sentence for each fault in the item.
    pub fn faults(&self, kind: Kind, slug: &str, item: &dyn Item) -> Vec<String> {
        let own = (kind == Kind::System).then_some(slug);
        let mut faults: Vec<String> = Vec::new();
        let pictures = self
            .site
            .systems
            .get(slug)
            .filter(|_| own.is_some())
            .into_iter()
            .flat_map(|it| &it.pictures);
        let mut links: Vec<(String, bool)> =
            pictures.map(|picture| (format!("/media/{}", picture.file), true)).collect();
        for text in item.prose() {
            let Outline { links: more, faults: own_faults, .. } =
                markdown::outline(self.site, own, text);
            links.extend(more);
            faults.extend(own_faults);
        }
        faults.extend(links.iter().filter_map(|(link, is_image)| {
            self.fault(&kind.url(slug), item.visibility(), link, *is_image)
        }));

        let event = self.site.events.get(slug).filter(|_| kind == Kind::Event);
        let named = event.into_iter().flat_map(|event| &event.systems);
        for system in named.filter(|system| !self.systems.contains(system.as_str())) {
            faults.push(format!("It names “{system}”, which is not a published system."));
        }

        faults.dedup();
        faults
    }

    fn fault(&self, here: &str, readers: Visibility, link: &str, is_image: bool) -> Option<String> {
        let base = Url::parse("http://portal.invalid").and_then(|root| root.join(here)).ok()?;
        let Ok(url) = base.join(link) else { return Some(format!("{link} is not an address.")) };
        if url.origin() != base.origin() {
            return is_image.then(|| {
                format!("The picture {link} is on another host, so it is not shown. Upload it.")
            });
        }
        // Below these, the portal has pages of its own.
        let path = match url.path().split('/').collect::<Vec<&str>>()[..] {
            ["", "systems", system, _, ..] => Kind::System.url(system),
            ["", "jobs" | "admin", ..] => return None,
            _ => url.path().to_owned(),
        };
        let anchors = |slug: &str| {
            let doc = self.site.docs.get(slug)?;
            Some(self.anchors.get(slug)?.get_or_init(|| {
                let headings = markdown::outline(self.site, None, &doc.body).headings;
                headings.into_iter().map(|heading| heading.id).collect()
            }))
        };
        let lacks_anchor =
            path.strip_prefix("/docs/").zip(url.fragment()).is_some_and(|(slug, anchor)| {
                anchors(slug).is_some_and(|anchors| !anchors.contains(anchor))
            });
        match self.targets.get(&path) {
            None => Some(format!("{link} leads to nothing that is published.")),
            Some(needed) if *needed > readers => {
                Some(format!("{link} is closed to some of this page's readers."))
            }
            Some(_) => {
                lacks_anchor.then(|| format!("{link} names a heading that is not on that page."))
            }
        }
    }
}
