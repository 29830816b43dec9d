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

use super::{
    Analyst,
    find::Found,
    list,
    output::{Channel, Follower},
};
use crate::{
    app::App,
    auth::Viewer,
    notices::wishes,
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
        let (found, analysis) = (&self.found, self.analyst.analyse(&self.app, &self.found).await);
        JobUpdate {
            job: super::view(&found.cluster, found.job.clone()),
            notice: found.outage.clone(),
            diagnosis: analysis.diagnosis,
            efficiency: analysis.efficiency,
            output: self.output.next(found).await,
            errors: match found
                .job
                .error_path()
                .filter(|_| found.job.started_at.is_some() && found.owner().is_ok())
            {
                Some(_) => Some(self.errors.next(found).await),
                None => None,
            },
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
    let csrf_token = found.owner().ok().map(|_| shell.csrf_token().to_owned());
    let is_watched =
        wishes::is_watching(&app.db, &viewer.person.id, &wishes::job_key(&system, found.job.id))
            .await?;
    let is_watched = Some(is_watched).filter(|_| csrf_token.is_some() && found.job.is_active());
    let initial = Feed::new(&app, found).next().await;
    Ok(page(&Show {
        shell,
        view: initial.job.clone(),
        is_watched,
        is_own: csrf_token.is_some(),
        live: islands::render(|| view! { <LiveJob initial csrf_token /> }),
    }))
}

async fn job_stream(
    State(app): State<App>,
    viewer: Viewer,
    Path((system, id)): Path<(String, String)>,
) -> Result<Response, AppError> {
    let feed = Feed::new(&app, Found::recall(&app, &viewer.person, &system, &id).await?);
    let updates = stream::unfold(
        (Box::pin(islands::ticks()), feed, None::<JobUpdate>),
        |(mut ticks, mut feed, last)| async move {
            loop {
                ticks.next().await;
                feed.found.refresh().await;
                let update = feed.next().await;
                let adds_text = update
                    .errors
                    .iter()
                    .chain([&update.output])
                    .any(|it| matches!(it, Output::More { text } if !text.is_empty()));
                if adds_text || last.as_ref() != Some(&update) {
                    return Some((update.clone(), (ticks, feed, Some(update))));
                }
            }
        },
    );
    Ok(islands::send(app, Some(viewer), updates))
}
