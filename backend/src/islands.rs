//! An island's first HTML, which the server draws.

use std::sync::Arc;

use hydration_context::SsrSharedContext;
use leptos::prelude::*;

pub fn render<V: IntoView>(view: impl FnOnce() -> V) -> String {
    Owner::new_root(Some(Arc::new(SsrSharedContext::new_islands()))).with(|| view().to_html())
}
