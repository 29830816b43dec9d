//! One page of a system's queue.

use hpc_portal_shared::{live::QueuePage, words};
use leptos::prelude::*;

use crate::{
    job_list::{self, ListKind},
    served, widgets,
};

/// A page of the queue. `url` is the page's own, with its filters.
pub fn live_queue(initial: QueuePage, url: String) -> AnyView {
    served::part(format!("/live{url}"), queue_page(initial, &url)).into_any()
}

/// What `live_queue` shows, and what each event of its stream holds.
pub fn queue_page(queue: QueuePage, url: &str) -> AnyView {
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
    .into_any()
}
