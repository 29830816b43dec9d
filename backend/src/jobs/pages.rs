//! "My jobs" and the job page.

use std::sync::Arc;

use askama::Template;
use axum::{
    Router,
    extract::{Path, Query, State},
    response::Response,
    routing::get,
};
use futures_util::{StreamExt, stream};
use hpc_portal_frontend::{LiveArray, LiveJob, LiveJobs};
use hpc_portal_shared::{
    job::JobView,
    live::{JobUpdate, Output},
    urls,
};
use leptos::view;
use tokio::sync::Mutex;

use super::{
    Analyst,
    array::Survey,
    find::Found,
    list,
    output::{Channel, Follower},
};
use crate::{
    app::App,
    identity::Viewer,
    islands,
    messages::subscriptions,
    web::{AppError, Shell, page, paging::Paging, streams},
};

const PER_PAGE: usize = 50;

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

async fn mine(
    State(app): State<App>,
    shell: Shell,
    viewer: Viewer,
    Query(paging): Query<Paging>,
) -> Response {
    let initial = list::mine(&app, &viewer.person, paging, PER_PAGE).await;
    let csrf_token = shell.csrf_token().to_owned();
    page(&Mine { shell, live: islands::render(|| view! { <LiveJobs initial csrf_token /> }) })
}

async fn mine_stream(
    State(app): State<App>,
    viewer: Viewer,
    Query(paging): Query<Paging>,
) -> Response {
    streams::follow(app.clone(), Some(viewer.clone()), move || {
        let app = app.clone();
        let person = viewer.person.clone();
        async move { Some(list::mine(&app, &person, paging, PER_PAGE).await) }
    })
}

#[derive(Template)]
#[template(path = "jobs/show.html")]
struct Show {
    shell: Shell,
    view: JobView,
    /// `None` for a job that cannot be watched.
    is_watched: Option<bool>,
    is_own: bool,
    live: String,
}

/// What one viewer of one job has been sent.
struct Feed {
    app: App,
    found: Found,
    analyst: Analyst,
    output: Follower,
    errors: Follower,
}

impl Feed {
    fn new(app: &App, found: Found) -> Self {
        Self {
            app: app.clone(),
            found,
            analyst: Analyst::default(),
            output: Follower::new(Channel::Stdout),
            errors: Follower::new(Channel::Stderr),
        }
    }

    async fn next(&mut self) -> JobUpdate {
        let found = &self.found;
        let analysis = self.analyst.analyse(&self.app, found).await;
        let has_error_file = found.job.error_path().is_some()
            && found.job.started_at.is_some()
            && found.owner().is_ok();

        let errors = if has_error_file {
            Some(self.errors.next_within(found, &analysis.parts).await)
        } else {
            None
        };
        JobUpdate {
            job: found.view(),
            notice: found.outage.clone(),
            output: self.output.next_within(found, &analysis.parts).await,
            errors,
            diagnosis: analysis.diagnosis,
            efficiency: analysis.efficiency,
            output_notices: analysis.output_notices,
        }
    }
}

async fn show(
    State(app): State<App>,
    shell: Shell,
    viewer: Viewer,
    Path((system, id)): Path<(String, String)>,
) -> Result<Response, AppError> {
    let found = Found::load(&app, &viewer.person, &system, &id).await?;
    let is_own = found.owner().is_ok();
    let csrf_token = is_own.then(|| shell.csrf_token().to_owned());
    let is_watched = subscriptions::is_watching(
        &app.db,
        &viewer.person.id,
        &subscriptions::job_key(&system, found.job.id),
    )
    .await?;
    let is_watched = Some(is_watched).filter(|_| is_own && found.job.is_active());

    let view = found.view();
    let live = if let Some(tasks) = &found.tasks {
        let initial = Survey::default().view(&app, &found, tasks).await;
        islands::render(|| view! { <LiveArray initial csrf_token /> })
    } else {
        let initial = Feed::new(&app, found).next().await;
        islands::render(|| view! { <LiveJob initial csrf_token /> })
    };
    Ok(page(&Show { shell, view, is_watched, is_own, live }))
}

async fn job_stream(
    State(app): State<App>,
    viewer: Viewer,
    Path((system, id)): Path<(String, String)>,
) -> Result<Response, AppError> {
    let found = Found::recall(&app, &viewer.person, &system, &id).await?;
    if found.tasks.is_some() {
        return Ok(array_stream(app, viewer, found));
    }

    let updates = stream::unfold(
        (Box::pin(streams::ticks()), Feed::new(&app, found), None::<JobUpdate>),
        |(mut ticks, mut feed, last)| async move {
            loop {
                ticks.next().await;
                feed.found.refresh().await;
                let update = feed.next().await;
                let adds_text = update
                    .errors
                    .iter()
                    .chain([&update.output])
                    .any(|output| matches!(output, Output::More { text } if !text.is_empty()));
                if adds_text || last.as_ref() != Some(&update) {
                    return Some((update.clone(), (ticks, feed, Some(update))));
                }
            }
        },
    );
    Ok(streams::send(app, Some(viewer), updates))
}

fn array_stream(app: App, viewer: Viewer, found: Found) -> Response {
    let polls = found.cluster.polls();
    let state = Arc::new(Mutex::new((found, Survey::default())));

    streams::follow_on(polls, app.clone(), Some(viewer), move || {
        let app = app.clone();
        let state = state.clone();
        async move {
            let (found, survey) = &mut *state.lock().await;
            found.refresh().await;
            Some(survey.view(&app, found, found.tasks.as_ref()?).await)
        }
    })
}
