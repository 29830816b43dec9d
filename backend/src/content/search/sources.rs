//! What of the site is searched.

use hpc_portal_api_types::{docs::Doc, software::Package, visibility::Visibility};
use hpc_portal_base::secret;
use hpc_portal_search::{Page, Section};

use crate::content::{
    Site,
    guide::{self, Chapter},
    markdown::{self, Quotes},
    records::{Item, Kind, system::facts},
};

/// Something that can be found, before its Markdown is read.
pub(super) struct Source<'a> {
    kind: Kind,
    title: &'a str,
    url: String,
    visibility: Visibility,
    /// The plain text that comes before the prose.
    lead: Option<String>,
    prose: Vec<&'a str>,
    /// The system whose figures the prose quotes without a prefix.
    system: Option<&'a str>,
}

/// A source whose Markdown has been read.
pub(super) struct Reading {
    pub page: Page,
    /// The terms that it explains.
    pub terms: Vec<String>,
    /// The figures that each of its texts quotes.
    pub quotes: Vec<Quotes>,
}

impl Source<'_> {
    /// A hash that differs when anything of the source does. It is far cheaper than `read`.
    pub fn fingerprint(&self) -> String {
        let fields = [self.title, &self.url, self.visibility.name()];
        let texts =
            fields.into_iter().chain(self.lead.as_deref()).chain(self.prose.iter().copied());

        let hashes: String = texts.map(secret::hash).collect();
        secret::hash(hashes)
    }

    pub fn read(self, site: &Site) -> Reading {
        let mut terms = Vec::new();
        let mut text = self.lead.unwrap_or_default();
        let mut sections = Vec::new();
        let mut quotes = Vec::new();

        for markdown in self.prose {
            let outline = markdown::outline(site, self.system, markdown);
            if !text.is_empty() {
                text.push(' ');
            }

            sections.extend(outline.headings.into_iter().map(|heading| Section {
                heading: heading.text,
                anchor: heading.id,
                offset: text.len() + heading.offset,
            }));
            text += &outline.text;
            terms.extend(outline.terms);
            quotes.push(outline.quotes);
        }

        let page = Page {
            kind: self.kind.name(),
            title: self.title.to_owned(),
            url: self.url,
            visibility: self.visibility,
            text,
            sections,
        };
        Reading { page, terms, quotes }
    }
}

fn item_source<'a>(
    kind: Kind,
    slug: &'a str,
    item: &'a dyn Item,
    lead: Option<String>,
) -> Source<'a> {
    Source {
        kind,
        title: item.title(),
        url: kind.url(slug),
        visibility: item.visibility(),
        lead,
        prose: item.prose(),
        system: (kind == Kind::System).then_some(slug),
    }
}

pub(super) fn of_doc<'a>(slug: &'a str, doc: &'a Doc) -> Source<'a> {
    item_source(Kind::Doc, slug, doc, doc.summary.clone())
}

/// All that can be found, other than the docs.
pub(super) fn others(site: &Site) -> Vec<Source<'_>> {
    let mut sources = Vec::new();

    for (kind, slug, item) in site.items_with_docs([]) {
        let lead = match kind {
            Kind::System => site.systems.get(slug).map(facts::plain_text),
            Kind::News => site.news.get(slug).and_then(|post| post.summary.clone()),
            Kind::Event => None,
            Kind::Doc | Kind::Software | Kind::Template | Kind::SessionApp => continue,
        };
        sources.push(item_source(kind, slug, item, lead));
    }

    sources.extend(guide::CHAPTERS.iter().map(chapter_source));

    for (slug, catalogue) in &site.software {
        for package in &catalogue.packages {
            sources.push(package_source(site, slug, package));
        }
    }
    sources
}

fn chapter_source(chapter: &Chapter) -> Source<'_> {
    Source {
        kind: Kind::Doc,
        title: &chapter.title,
        url: format!("/guide/{}", chapter.slug),
        visibility: Visibility::Public,
        lead: None,
        prose: vec![&chapter.body],
        system: None,
    }
}

/// The source for one package of the catalogue that has this slug, which is its system's too.
fn package_source<'a>(site: &Site, slug: &str, package: &'a Package) -> Source<'a> {
    let query = serde_urlencoded::to_string([("q", &package.name)]).unwrap_or_default();
    let description = package.description.as_deref().unwrap_or_default();
    let system_name = site.system_name(slug);
    let modules = package.modules.join(", ");

    Source {
        kind: Kind::Software,
        title: &package.name,
        url: format!("{}&{query}", Kind::Software.url(slug)),
        visibility: Visibility::Public,
        lead: Some(format!("{description} On {system_name}: {modules}")),
        prose: Vec::new(),
        system: None,
    }
}
