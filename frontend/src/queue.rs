//! One page of a system's queue.

use hpc_portal_shared::{live::QueuePage, words};
use leptos::prelude::*;

use crate::{job_list, stream, widgets};

/// `url` is the page's own, with its filters.
#[island]
pub fn LiveQueue(initial: QueuePage, url: String) -> impl IntoView {
    let page = RwSignal::new(initial);
    let broken = stream::follow(format!("/live{url}"), move |next| page.set(next));
    view! { {broken} <div class="stack">{move || content(page.get(), &url)}</div> }
}

fn content(
    QueuePage { items, total, not_shown, page, pages, notices }: QueuePage,
    url: &str,
) -> impl IntoView + use<> {
    let private = not_shown.filter(|count| *count > 0).map(|count| {
        format!(" Other people have {} here, which you may not see.", words::count(count, "job"))
    });
    view! {
        {notices.into_iter().map(widgets::warning).collect_view()}
        <p class="hint">{format!("{}.{}", words::count(total as u64, "row"), private.unwrap_or_default())}</p>
        {items.is_empty().then(|| view! { <div class="card empty"><p><strong>"No jobs match"</strong></p></div> })}
        {job_list::rows(items, job_list::Listed::OnOneSystem)}
        {widgets::pager(url, page, pages)}
    }
}
