//! Drawn texts. Each is kept across publishes, until it changes or a figure that it quotes does.

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError},
};

use hpc_portal_base::{secret, workers};
use prometheus_client::metrics::counter::Counter;

use super::{Outline, RenderContext, outline, render};
use crate::content::Published;

pub static TEXTS_DRAWN: LazyLock<Counter> = LazyLock::new(Counter::default);

pub struct Drawing {
    /// With a stand-in for the reader's name.
    pub(super) html: String,
    pub outline: Outline,
}

#[derive(Default)]
struct Slot {
    /// Held by the request that draws the text. Others wait for it, and hold no thread meanwhile.
    turn: tokio::sync::Mutex<()>,
    drawing: Mutex<Option<Arc<Drawing>>>,
}

impl Slot {
    fn current(&self, site: &Published) -> Option<Arc<Drawing>> {
        let kept = lock(&self.drawing).clone();
        kept.filter(|drawing| drawing.outline.quotes.hold_on(site))
    }
}

/// The hash of a text, and its place.
type Key = (String, Option<String>, usize);

#[derive(Default)]
pub struct Cache {
    slots: Mutex<HashMap<Key, Arc<Slot>>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Cache {
    fn slot(&self, markdown: &str, place: RenderContext) -> Arc<Slot> {
        let key = (secret::hash(markdown), place.system.map(str::to_owned), place.top_heading);
        lock(&self.slots).entry(key).or_default().clone()
    }

    /// Forgets the texts that `earlier` has and `site` has not.
    pub fn forget_replaced(&self, earlier: &Published, site: &Published) {
        let present: HashMap<_, _> =
            site.items().map(|(kind, slug, item)| ((kind, slug), item.prose())).collect();

        let mut replaced = HashSet::new();
        for (kind, slug, item) in earlier.items() {
            let kept = present.get(&(kind, slug)).map_or(&[][..], Vec::as_slice);
            let texts = item.prose().into_iter().enumerate();
            let gone = texts.filter(|(position, text)| kept.get(*position) != Some(text));
            replaced.extend(gone.map(|(_, text)| secret::hash(text)));
        }
        lock(&self.slots).retain(|(hash, ..), _| !replaced.contains(hash));
    }
}

impl Published {
    /// Draws a text apart from the async threads, unless it is kept. A page calls this before its
    /// template asks for the text.
    pub async fn draw(&self, markdown: &str, place: RenderContext<'_>) -> Arc<Drawing> {
        let slot = self.rendered.slot(markdown, place);
        if let Some(drawing) = slot.current(self) {
            return drawing;
        }

        let _turn = slot.turn.lock().await;
        match slot.current(self) {
            Some(drawing) => drawing,
            None => workers::run(|| self.drawing(markdown, place)).await,
        }
    }

    /// As `draw`, on this thread.
    pub fn drawing(&self, markdown: &str, place: RenderContext) -> Arc<Drawing> {
        let slot = self.rendered.slot(markdown, place);
        if let Some(drawing) = slot.current(self) {
            return drawing;
        }

        let outline = outline(self, place.system, markdown);
        let html = render::html(self, place, markdown, &outline.headings);
        TEXTS_DRAWN.inc();
        lock(&slot.drawing).insert(Arc::new(Drawing { html, outline })).clone()
    }
}
