//! The page "My jobs", and the stream that keeps it current.

use askama::Template;
use axum::{
    extract::{Query, State},
    response::Response,
};
use hpc_portal_frontend::LiveJobs;
use leptos::view;

use crate::{
    app::App,
    identity::Viewer,
    islands,
    jobs::list,
    web::{Shell, page, paging::Paging, streams},
};

const JOBS_PER_PAGE: usize = 50;

#[derive(Template)]
#[template(path = "jobs/mine.html")]
struct MyJobsPage {
    shell: Shell,
    island: String,
}

pub(super) async fn show(
    State(app): State<App>,
    shell: Shell,
    viewer: Viewer,
    Query(paging): Query<Paging>,
) -> Response {
    let initial = list::mine(&app, &viewer.person, paging, JOBS_PER_PAGE).await;
    let csrf_token = shell.csrf_token().to_owned();
    let island = islands::render(|| view! { <LiveJobs initial csrf_token /> });

    page(&MyJobsPage { shell, island })
}

pub(super) async fn stream(
    State(app): State<App>,
    viewer: Viewer,
    Query(paging): Query<Paging>,
) -> Response {
    streams::follow(app.clone(), Some(viewer.clone()), move || {
        let app = app.clone();
        let person = viewer.person.clone();

        async move { Some(list::mine(&app, &person, paging, JOBS_PER_PAGE).await) }
    })
}
