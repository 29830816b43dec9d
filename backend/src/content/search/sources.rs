//! What of the site is searched.

use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_base::secret;

use crate::content::{
    Published, markdown,
    markdown::Quotes,
    records::{Kind, system::facts},
};

/// Something that can be found, before its Markdown is read.
pub(super) struct Source<'a> {
    kind: Kind,
    title: &'a str,
    url: String,
    pub visibility: Visibility,
    /// Plain text.
    lead: Option<String>,
    prose: Vec<&'a str>,
    /// The system whose figures the prose quotes without a prefix.
    system: Option<&'a str>,
}

pub(super) struct Page {
    pub kind: Kind,
    pub title: String,
    pub url: String,
    pub text: String,
    pub quotes: Vec<Quotes>,
}

impl Source<'_> {
    /// Differs when anything of it does. Far cheaper than reading it.
    pub fn fingerprint(&self) -> String {
        let fixed = [self.title, &self.url, self.visibility.name()];
        let texts = fixed.into_iter().chain(self.lead.as_deref()).chain(self.prose.iter().copied());
        secret::hash(texts.map(secret::hash).collect::<String>())
    }

    pub fn read(self, site: &Published) -> Page {
        let mut texts = Vec::from_iter(self.lead);
        let mut quotes = Vec::new();

        for text in self.prose {
            let outline = markdown::outline(site, self.system, text);
            texts.push(outline.text);
            quotes.push(outline.quotes);
        }
        Page {
            kind: self.kind,
            title: self.title.to_owned(),
            url: self.url,
            text: texts.join(" "),
            quotes,
        }
    }
}

pub(super) fn all(site: &Published) -> Vec<Source<'_>> {
    let mut sources = Vec::new();

    for (kind, slug, item) in site.items() {
        let lead = match kind {
            Kind::System => site.systems.get(slug).map(facts::plain_text),
            Kind::Doc => site.docs.get(slug).and_then(|doc| doc.summary.clone()),
            Kind::News => site.news.get(slug).and_then(|post| post.summary.clone()),
            Kind::Event => None,
            Kind::Software | Kind::Template => continue,
        };
        sources.push(Source {
            kind,
            title: item.title(),
            url: kind.url(slug),
            visibility: item.visibility(),
            lead,
            prose: item.prose(),
            system: (kind == Kind::System).then_some(slug),
        });
    }

    for (system, catalogue) in &site.software {
        for package in &catalogue.packages {
            let query = serde_urlencoded::to_string([("q", &package.name)]).unwrap_or_default();
            let lead = format!(
                "{} On {}: {}",
                package.description.as_deref().unwrap_or_default(),
                site.system_name(system),
                package.modules.join(", ")
            );
            sources.push(Source {
                kind: Kind::Software,
                title: &package.name,
                url: format!("{}&{query}", Kind::Software.url(system)),
                visibility: Visibility::Public,
                lead: Some(lead),
                prose: Vec::new(),
                system: None,
            });
        }
    }
    sources
}
