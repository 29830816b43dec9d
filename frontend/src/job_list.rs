//! A table of jobs.

use std::collections::BTreeMap;

use hpc_portal_shared::{job::JobView, live::JobList, samples::Spark};
use leptos::prelude::*;

pub use crate::job_row::ListKind;
use crate::{
    job_row::{self, Html},
    served, widgets,
};

const USUAL_ROW_BYTES: usize = 500;

#[component]
pub fn LiveJobs(
    initial: JobList,
    csrf_token: String,
    /// The page's own address, with its filters.
    #[prop(optional)]
    url: Option<String>,
    #[prop(optional)] is_filtered: Option<bool>,
) -> impl IntoView {
    let url = url.unwrap_or_else(|| format!("/jobs?page={}", initial.page));
    let form = jobs_form(initial, &url, is_filtered.unwrap_or(false), &csrf_token);

    served::part(format!("/live{url}"), form)
}

/// What `LiveJobs` shows, and what each event of its stream holds.
pub fn jobs_form(list: JobList, url: &str, is_filtered: bool, csrf_token: &str) -> AnyView {
    let has_active = list.jobs.iter().any(|view| view.job.is_active());
    let pager = widgets::pager(url, list.page, list.pages);

    view! {
        <form method="post" action="/jobs/cancel" class="stack">
            <input type="hidden" name="csrf_token" value=csrf_token.to_owned() />
            <input type="hidden" name="list" value=url.to_owned() />
            <div>
                {own_jobs(list, ListKind::MineToTick, is_filtered)}
                {pager}
            </div>
            <details class="popover from-left" hidden=!has_active>
                <summary class="button">"Cancel the ticked jobs…"</summary>
                <dialog open>
                    <p data-tick-count hidden></p>
                    <p>"They stop at once. Work that they have not saved is lost."</p>
                    <button class="button danger">"Yes, cancel them"</button>
                </dialog>
            </details>
        </form>
    }
    .into_any()
}

/// The viewer's jobs, with the notices above them.
pub fn own_jobs(list: JobList, kind: ListKind, is_filtered: bool) -> impl IntoView {
    let JobList { jobs, pages, notices, sparks, .. } = list;
    let empty = (pages == 0 && notices.is_empty()).then(|| no_jobs(is_filtered));

    view! {
        {notices.into_iter().map(widgets::warning).collect_view()}
        {empty}
        {table_with_sparks(jobs, kind, &sparks)}
    }
}

fn no_jobs(is_filtered: bool) -> impl IntoView {
    let title = if is_filtered { "No jobs match" } else { "No jobs in the last seven days" };

    view! {
        <div class="card empty">
            <p><strong>{title}</strong></p>
            <p>"Jobs appear here as soon as you submit them, in the browser or over SSH."</p>
            <a class="button" href="/jobs/new">"Submit a job"</a>
        </div>
    }
}

pub fn table(jobs: Vec<JobView>, kind: ListKind) -> impl IntoView {
    table_with_sparks(jobs, kind, &BTreeMap::new())
}

fn table_with_sparks(
    jobs: Vec<JobView>,
    kind: ListKind,
    sparks: &BTreeMap<String, Spark>,
) -> impl IntoView + use<> {
    if jobs.is_empty() {
        return None;
    }

    let mut rows = Html::with_capacity(jobs.len() * USUAL_ROW_BYTES);
    for job in &jobs {
        job_row::write(&mut rows, job, kind, |url| sparks.get(url));
    }

    Some(view! {
        <div class="card flush" data-key="jobs">
            <table class="jobs job-list">
                <thead>
                    <tr>
                        <th scope="col">"Job"</th>
                        <th scope="col">"State"</th>
                        <th scope="col">"Resources"</th>
                        <th scope="col">"Run time"</th>
                        <th scope="col">"Submitted"</th>
                    </tr>
                </thead>
                <tbody inner_html=rows.into_string()></tbody>
            </table>
        </div>
    })
}
