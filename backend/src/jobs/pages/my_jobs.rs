//! The page "My jobs", and the stream that keeps it current.

use askama::Template;
use axum::{
    extract::{Query, State},
    response::Response,
};
use hpc_portal_cluster::selection::Order;
use hpc_portal_frontend::{LiveJobs, jobs_form};
use leptos::view;

use super::queue::STAGE_OPTIONS;
use crate::{
    app::App,
    identity::Viewer,
    islands,
    jobs::list::{self, OwnJobs},
    web::{Shell, page, paging::Paging, streams},
};

const JOBS_PER_PAGE: usize = 50;

/// The orders that suit one person's jobs, each with its value in the query and its label.
const ORDER_OPTIONS: [(Order, &str, &str); 5] = [
    (Order::Queue, "queue", "Running first"),
    (Order::Newest, "newest", "Newest"),
    (Order::Oldest, "oldest", "Oldest"),
    (Order::Gpus, "gpus", "Most GPUs"),
    (Order::Name, "name", "Name"),
];

#[derive(Template)]
#[template(path = "jobs/mine.html")]
struct MyJobsPage {
    shell: Shell,
    wanted: OwnJobs,
    island: String,
}

impl MyJobsPage {
    /// The index in `STAGE_OPTIONS` of the stage that is shown.
    fn selected_stage(&self) -> usize {
        self.wanted.state as usize
    }
}

pub(super) async fn show(
    State(app): State<App>,
    shell: Shell,
    viewer: Viewer,
    Query(wanted): Query<OwnJobs>,
    Query(paging): Query<Paging>,
) -> Response {
    let initial = list::mine(&app, &viewer.person, &wanted, paging, JOBS_PER_PAGE).await;
    let csrf_token = shell.csrf_token().to_owned();
    let url = paging.url("/jobs", &wanted);
    let is_filtered = wanted.is_filtered();
    let island = islands::render(|| view! { <LiveJobs initial csrf_token url is_filtered /> });

    page(&MyJobsPage { shell, wanted, island })
}

pub(super) async fn stream(
    State(app): State<App>,
    viewer: Viewer,
    Query(wanted): Query<OwnJobs>,
    Query(paging): Query<Paging>,
) -> Response {
    let url = paging.url("/jobs", &wanted);
    let is_filtered = wanted.is_filtered();
    let csrf_token = viewer.csrf_token().unwrap_or_default().to_owned();
    let draw = move |list| jobs_form(list, &url, is_filtered, &csrf_token);

    streams::follow_drawn(streams::ticks(), app.clone(), Some(viewer.clone()), draw, move || {
        let app = app.clone();
        let person = viewer.person.clone();
        let wanted = wanted.clone();

        async move { Some(list::mine(&app, &person, &wanted, paging, JOBS_PER_PAGE).await) }
    })
}
