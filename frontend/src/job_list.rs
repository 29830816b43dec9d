//! A table of jobs.

use std::mem;

use hpc_portal_shared::{job::JobView, live::JobList, urls, words};
use leptos::prelude::*;

use crate::{stream, widgets};

#[island]
pub fn LiveJobs(initial: JobList, csrf_token: String) -> impl IntoView {
    let url = format!("/live/jobs?page={}", initial.page);
    let list = RwSignal::new(initial);
    let ticked = Ticked::default();
    let has_active = move || list.read().jobs.iter().any(|view| view.job.is_active());
    view! {
        {stream::follow(url, move |next| list.set(next))}
        <form method="post" action="/jobs/cancel" class="stack">
            <input type="hidden" name="csrf_token" value=csrf_token />
            <div>{move || table(list.get(), Some(ticked))}</div>
            <details class="popover from-left" hidden=move || !has_active()>
                <summary class="button">"Cancel the ticked jobs…"</summary>
                <div>
                    <p>"They stop at once. Work that they have not saved is lost."</p>
                    <button class="button danger">"Yes, cancel them"</button>
                </div>
            </details>
        </form>
    }
}

/// Rows move as jobs come and go, so ticks are kept by job, not by their boxes.
type Ticked = RwSignal<Vec<String>>;

pub fn table(
    JobList { jobs, more, page, pages, notices }: JobList,
    ticked: Option<Ticked>,
) -> impl IntoView {
    let empty = (pages == 0 && notices.is_empty()).then(|| {
        view! {
            <div class="card empty">
                <p><strong>"No jobs in the last seven days"</strong></p>
                <p>"Jobs appear here as soon as you submit them, in the browser or over SSH."</p>
                <a class="button" href="/jobs/new">"Submit a job"</a>
            </div>
        }
    });
    let rows = rows(jobs, Listed::Mine(ticked));
    // The home page shows a few, and only My jobs has pages.
    let pager = ticked.map(|_| widgets::pager("/jobs", page, pages));
    let more = (more > 0 && ticked.is_none())
        .then(|| view! { <p class="hint">{format!("{} not shown.", words::count(more as u64, "more job"))}</p> });
    view! { {notices.into_iter().map(widgets::warning).collect_view()} {empty} {rows} {more} {pager} }
}

#[derive(Clone, Copy)]
pub enum Listed {
    Mine(Option<Ticked>),
    OnOneSystem,
}

pub fn rows(jobs: Vec<JobView>, listed: Listed) -> impl IntoView {
    (!jobs.is_empty()).then(|| {
        view! {
            <div class="card flush">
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
                    <tbody>{jobs.into_iter().map(|job| row(job, listed)).collect_view()}</tbody>
                </table>
            </div>
        }
    })
}

fn row(
    JobView { system, mut job, elapsed_seconds, explanation, tasks }: JobView,
    listed: Listed,
) -> impl IntoView {
    let label =
        if tasks.is_some() { format!("Array {}", job.id) } else { widgets::job_label(&job) };
    let (ticked, place) = match listed {
        Listed::Mine(ticked) => (ticked, format!("{label} on {system}")),
        Listed::OnOneSystem => (
            None,
            [label.as_str(), &job.user, job.partition.as_deref().unwrap_or_default()].join(" · "),
        ),
    };
    let url = urls::job(&system, job.id);
    let tick = ticked.filter(|_| job.is_active()).map(|ticked| {
        let value = format!("{system}/{}", job.id);
        let shown = value.clone();
let changed = value.clone();
        let toggle = move |event| {
            ticked.write().retain(|other| *other != changed);
            ticked.write().extend(event_target_checked(&event).then(|| changed.clone()));
        };
        let label = format!("Tick job {}", job.id);
        view! { <input type="checkbox" name="job" value=value aria-label=label prop:checked=move || ticked.read().contains(&shown) on:change=toggle /> }
    });
    let name = if job.name.is_empty() { "(no name)".to_owned() } else { mem::take(&mut job.name) };
    view! {
        <tr>
            <th scope="row">
                {tick}
                <a href=url>{name}</a>
                <small>{place}</small>
            </th>
            <td>
                {widgets::state_badge(&job)}
                {tasks.map(|tasks| view! { <small>{tasks.in_words()}</small> })}
                {explanation.map(|why| view! { <small class="wide-only">{why}</small> })}
            </td>
            <td>{widgets::resources(&job)}{tasks.map(|_| view! { <small>"for each task"</small> })}</td>
            <td>{elapsed_seconds.map_or_else(|| "–".to_owned(), words::duration)}</td>
            <td>{job.submitted_at.map(widgets::moment)}</td>
        </tr>
    }
}
