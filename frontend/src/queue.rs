//! One page of a system's queue.

use hpc_portal_shared::{live::QueuePage, words};
use leptos::{html::Div, prelude::*};

use crate::{
    job_list::{self, ListKind},
    stream, widgets,
};

/// A page of the queue. `url` is the page's own, with its filters. `children` is the server's
/// `queue_page`, which stays until the first event: as props, fifty jobs would triple the page.
#[island]
pub fn LiveQueue(url: String, children: Children) -> impl IntoView {
    let page = RwSignal::new(None::<QueuePage>);
    let server_page = NodeRef::<Div>::new();

    let stream_warning = stream::follow(format!("/live{url}"), move |next| {
        if let Some(element) = server_page.get_untracked() {
            element.remove();
        }
        page.set(Some(next));
    });

    view! {
        {stream_warning}
        <div node_ref=server_page>{children()}</div>
        {move || page.get().map(|page| queue_page(page, &url))}
    }
}

/// The island as the server sends it. Erasing its type has it compiled in this crate, for speed.
pub fn live_queue(initial: QueuePage, url: String) -> AnyView {
    // As children, the rows would first be copied piece by piece.
    let html = queue_page(initial, &url).to_html();
    view! { <LiveQueue url><div inner_html=html></div></LiveQueue> }.into_any()
}

fn queue_page(queue: QueuePage, url: &str) -> impl IntoView + use<> {
    let QueuePage { items, total, not_shown, page, pages, notices } = queue;

    let mut summary = format!("{}.", words::count(total as u64, "row"));
    if let Some(count) = not_shown
        && count > 0
    {
        let jobs = words::count(count, "job");
        summary += &format!(" Other people have {jobs} here, which you may not see.");
    }

    let empty = items.is_empty().then(|| {
        view! {
            <div class="card empty">
                <p><strong>"No jobs match"</strong></p>
            </div>
        }
    });

    view! {
        <div class="stack">
            {notices.into_iter().map(widgets::warning).collect_view()}
            <p class="hint">{summary}</p>
            {empty}
            {job_list::table(items, ListKind::OnOneSystem)}
            {widgets::pager(url, page, pages)}
        </div>
    }
}
