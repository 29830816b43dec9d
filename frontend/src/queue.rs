//! One page of a system's queue.

use hpc_portal_shared::{live::QueuePage, words};
use leptos::{html::Div, prelude::*};

use crate::{job_list, stream, widgets};

/// `url` is the page's own, with its filters. `children` is the server's `queue_page`, which stays
/// until the first event: as props, fifty jobs would triple the page.
#[island]
pub fn LiveQueue(url: String, children: Children) -> impl IntoView {
    let page = RwSignal::new(None::<QueuePage>);
    let first = NodeRef::<Div>::new();
    let broken = stream::follow(format!("/live{url}"), move |next| {
        first.get_untracked().inspect(|first| first.remove());
        page.set(Some(next));
    });
    view! {
        {broken}
        <div node_ref=first>{children()}</div>
        {move || page.get().map(|page| queue_page(page, &url))}
    }
}

/// The island as the server sends it. Erasing its type has it compiled in this crate, for speed.
pub fn live_queue(initial: QueuePage, url: String) -> AnyView {
    let first = queue_page(initial, &url);
    view! { <LiveQueue url>{first}</LiveQueue> }.into_any()
}

fn queue_page(
    QueuePage { items, total, not_shown, page, pages, notices }: QueuePage,
    url: &str,
) -> impl IntoView + use<> {
    let private = not_shown.filter(|count| *count > 0).map(|count| {
        format!(" Other people have {} here, which you may not see.", words::count(count, "job"))
    });
    view! {
        <div class="stack">
            {notices.into_iter().map(widgets::warning).collect_view()}
            <p class="hint">{format!("{}.{}", words::count(total as u64, "row"), private.unwrap_or_default())}</p>
            {items.is_empty().then(|| view! { <div class="card empty"><p><strong>"No jobs match"</strong></p></div> })}
            {job_list::rows(items, job_list::Listed::OnOneSystem)}
            {widgets::pager(url, page, pages)}
        </div>
    }
}
