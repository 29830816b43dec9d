//! An island's first HTML, which the server draws.

use std::sync::Arc;

use hydration_context::SsrSharedContext;
use leptos::prelude::*;

pub fn render<V: IntoView>(view: impl FnOnce() -> V) -> String {
    let context = Arc::new(SsrSharedContext::new_islands());
    let owner = Owner::new_root(Some(context));
    owner.with(|| view().to_html())
}
