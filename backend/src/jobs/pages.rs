//! "My jobs" and the job page.

use askama::Template;
use axum::{
    Router,
    extract::{Path, State},
    response::Response,
    routing::get,
};
use futures_util::{StreamExt, stream};
use hpc_portal_frontend::{LiveJob, LiveJobs};
use hpc_portal_shared::{
    job::JobView,
    live::{JobUpdate, Output},
    urls,
};
use leptos::view;

use super::{find::Found, list, output::Follower};
use crate::{
    app::App,
    auth::Viewer,
    web::{AppError, Shell, islands, page},
};

const JOBS_SHOWN: usize = 200;

pub fn router() -> Router<App> {
    Router::new()
        .route("/jobs", get(mine))
        .route("/live/jobs", get(mine_stream))
        .route("/systems/{system}/jobs/{id}", get(show))
        .route("/live/systems/{system}/jobs/{id}", get(job_stream))
}

#[derive(Template)]
#[template(path = "jobs/mine.html")]
struct Mine {
    shell: Shell,
    live: String,
}

async fn mine(State(app): State<App>, shell: Shell, viewer: Viewer) -> Response {
    let initial = list::mine(&app, &viewer.person, JOBS_SHOWN).await;
    let csrf_token = shell.csrf_token().to_owned();
    page(&Mine { shell, live: islands::render(|| view! { <LiveJobs initial csrf_token /> }) })
}

async fn mine_stream(State(app): State<App>, viewer: Viewer) -> Response {
    islands::follow(app.clone(), Some(viewer.clone()), move || {
        let (app, person) = (app.clone(), viewer.person.clone());
        async move { Some(list::mine(&app, &person, JOBS_SHOWN).await) }
    })
}

#[derive(Template)]
#[template(path = "jobs/show.html")]
struct Show {
    shell: Shell,
    view: JobView,
    live: String,
}

async fn update(found: &Found, follower: &mut Follower) -> JobUpdate {
    JobUpdate {
        job: super::view(&found.cluster, found.job.clone()),
        notice: found
            .outage
            .as_ref()
            .map(|outage| format!("{outage} This is the job's last known state.")),
        output: follower.next(found).await,
    }
}

async fn show(
    State(app): State<App>,
    shell: Shell,
    viewer: Viewer,
    Path((system, id)): Path<(String, String)>,
) -> Result<Response, AppError> {
    let found = Found::load(&app, &viewer.person, &system, &id).await?;
    let initial = update(&found, &mut Follower::default()).await;
    let (view, csrf_token) =
        (initial.job.clone(), found.owner().ok().map(|_| shell.csrf_token().to_owned()));
    Ok(page(&Show {
        shell,
        view,
        live: islands::render(|| view! { <LiveJob initial csrf_token /> }),
    }))
}

async fn job_stream(
    State(app): State<App>,
    viewer: Viewer,
    Path((system, id)): Path<(String, String)>,
) -> Result<Response, AppError> {
    let found = Found::load(&app, &viewer.person, &system, &id).await?;
    let start = (Box::pin(islands::ticks()), found, Follower::default(), None::<JobUpdate>);
    let updates = stream::unfold(start, |(mut ticks, mut found, mut follower, last)| async move {
        loop {
            ticks.next().await;
            found.refresh().await;
            let update = update(&found, &mut follower).await;
            let adds_text = matches!(&update.output, Output::More { text } if !text.is_empty());
            if adds_text || last.as_ref() != Some(&update) {
                return Some((update.clone(), (ticks, found, follower, Some(update))));
            }
        }
    });
    Ok(islands::send(app, Some(viewer), updates))
}
