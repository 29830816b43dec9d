//! The published site, together with its drawn Markdown and its search index.

use std::{
    ops::Deref,
    sync::{Arc, OnceLock},
};

use futures_util::FutureExt;
use hpc_portal_api_types::visibility::Visibility;
use hpc_portal_shared::opaque::Opaque;

use super::{
    Site,
    docs_tree::{self, DocsTree},
    markdown::{self, Drawing, RenderContext},
    records::{Item, Kind},
    revisions::Revision,
    search,
    site::differing_docs,
};
use crate::failure::Failure;

/// A `Site` and what is made from it. Texts are drawn and indexed when they are first needed, and
/// those that a publish leaves unchanged are kept.
#[derive(Clone, Default)]
pub struct Published {
    site: Site,
    drawings: Arc<Opaque<markdown::Cache>>,
    pub index: Arc<Opaque<search::Index>>,
    /// The menu of the docs, for each clearance.
    trees: [OnceLock<Arc<DocsTree>>; 3],
}

impl Deref for Published {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl Published {
    pub(super) fn new(site: Site) -> Self {
        Self { site, drawings: Arc::default(), index: Arc::default(), trees: Default::default() }
    }

    /// Publishes the site that follows this one, and keeps what was drawn and indexed.
    pub(super) fn successor(&self, site: Site) -> Self {
        let changed_docs = differing_docs(&self.docs, &site.docs);
        self.drawings.forget_replaced(&self.site, &site, &changed_docs);

        let keeps_place = |slug: &&str| {
            let versions = self.doc(slug).zip(site.doc(slug));
            versions.is_some_and(|(earlier, later)| docs_tree::has_same_place(earlier, later))
        };
        let keeps_menu = self.redirects == site.redirects && changed_docs.iter().all(keeps_place);
        let trees = if keeps_menu { self.trees.clone() } else { Default::default() };

        let index = Arc::new(Opaque::new(self.index.successor()));
        Self { site, drawings: self.drawings.clone(), index, trees }
    }

    /// The site as it would be if these revisions, all of one kind, were published.
    pub fn with<'a>(
        &self,
        kind: Kind,
        revisions: impl IntoIterator<Item = &'a Revision>,
    ) -> Result<Self, Failure> {
        let mut site = self.site.clone();

        for revision in revisions {
            site.insert(kind, revision.slug.clone(), &revision.body)?;
            site.changed_at.insert((kind, revision.slug.clone()), revision.created_at());
        }
        Ok(Self::new(site))
    }

    /// The menu of the pages that a reader with this clearance may see.
    pub fn docs_tree(&self, clearance: Visibility) -> &DocsTree {
        self.trees[clearance as usize]
            .get_or_init(|| Arc::new(DocsTree::new(&self.site, clearance)))
    }

    /// HTML that is safe to put in a page, whoever wrote the Markdown. `user` is a Unix name, and
    /// those hold nothing that HTML would read.
    pub fn html(&self, markdown: &str, context: RenderContext, user: Option<&str>) -> String {
        self.drawing(markdown, context).html_for(user)
    }

    /// Draws a text on this thread, unless it is cached.
    pub fn drawing(&self, markdown: &str, context: RenderContext) -> Arc<Drawing> {
        self.drawings.draw_on_this_thread(&self.site, markdown, context)
    }

    /// Draws a text apart from the async threads, unless it is cached. A page calls this before its
    /// template asks for the text.
    pub async fn draw(&self, markdown: &str, context: RenderContext<'_>) -> Arc<Drawing> {
        self.drawings.draw(&self.site, markdown, context).boxed().await
    }

    /// Draws each text of an item, as `draw` does.
    pub async fn draw_item(&self, kind: Kind, slug: &str) {
        let texts = match kind {
            Kind::System => self.systems.get(slug).map(Item::prose),
            Kind::Doc => self.doc(slug).map(Item::prose),
            Kind::News => self.news.get(slug).map(Item::prose),
            Kind::Event => self.events.get(slug).map(Item::prose),
            Kind::Software | Kind::Template | Kind::SessionApp => None,
        };
        let context =
            if kind == Kind::System { RenderContext::on_system(slug) } else { RenderContext::PAGE };

        for text in texts.unwrap_or_default() {
            self.draw(text, context).await;
        }
    }
}
