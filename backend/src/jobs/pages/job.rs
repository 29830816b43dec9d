//! The page of one job or array, and the stream that keeps it current.

use std::sync::Arc;

use askama::Template;
use axum::{
    extract::{Path, State},
    response::Response,
};
use futures_util::{FutureExt, StreamExt, stream::unfold};
use hpc_portal_base::clock;
use hpc_portal_frontend::{DrawnJob, LiveArray, LiveJob, array_page};
use hpc_portal_shared::{
    job::{Job, JobView},
    names::SystemName,
    submission::dependency,
    timestamp::Timestamp,
    urls, words,
};
use leptos::view;
use tokio::sync::Mutex;

use super::use_over_time::UsePanel;
use crate::{
    app::App,
    identity::Viewer,
    islands,
    jobs::{
        array::ArrayAnalyst, find::FoundJob, measurements, params::JobPath, rerun,
        updates::JobUpdates,
    },
    messages::subscriptions,
    storage,
    web::{AppError, Shell, page, streams},
};

#[derive(Template)]
#[template(path = "jobs/show.html")]
struct JobPage {
    shell: Shell,
    view: JobView,
    /// Whether the viewer watches the job. `None` for a job that cannot be watched.
    is_watched: Option<bool>,
    is_own: bool,
    origin: Option<rerun::Origin>,
    /// Empty also while accounting does not answer.
    earlier_runs: Vec<Job>,
    island: String,
    use_panel: Option<UsePanel>,
}

impl JobPage {
    fn first_started_at(&self) -> Option<Timestamp> {
        self.earlier_runs.first()?.started_at
    }

    /// The file page of the job's working directory, if its system has file pages.
    fn folder_url(&self) -> Option<String> {
        let folder = self.view.job.working_directory.as_ref()?;
        let system = SystemName::new(&self.view.system);
        let has_file_pages = self.shell.file_systems().contains(&system);

        has_file_pages.then(|| storage::paths::url(&system, folder))
    }

    fn earlier_run_time(&self) -> String {
        let seconds = self.earlier_runs.iter().map(|run| run.run_seconds(clock::now()));
        words::duration(seconds.sum())
    }

    /// What it waits for, as the form takes it.
    fn dependency(&self) -> String {
        dependency::for_form(&dependency::without_states(
            self.view.job.dependency.as_deref().unwrap_or_default(),
        ))
    }

    /// The form that opens a shell inside the job, if its system offers that.
    fn terminal_url(&self) -> Option<String> {
        let JobView { system, job, tasks, .. } = &self.view;
        if tasks.is_some() || job.array_tasks.is_some() {
            return None;
        }

        self.shell.app_url(system, "job-terminal", "job", &job.slurm_job_id.to_string())
    }
}

pub(super) async fn show(
    State(app): State<App>,
    shell: Shell,
    viewer: Viewer,
    Path(path): Path<JobPath>,
) -> Result<Response, AppError> {
    let found = FoundJob::load(&app, &viewer.person, &path.system, &path.id).await?;
    let is_own = found.owner().is_ok();

    let job_key = subscriptions::job_key(&path.system, found.job.id);
    let is_watching = subscriptions::is_watching(&app.db, &viewer.person.id, &job_key).await?;
    let can_be_watched = is_own && found.job.is_active();
    let is_watched = can_be_watched.then_some(is_watching);

    let mut use_panel = None;
    if found.tasks.is_none() && measurements::may_see(&found) {
        use_panel = Some(UsePanel::new(&app, &found).await?);
    }

    let origin = rerun::Origin::of(&app, &found).await?;
    let earlier_runs = found.earlier_runs().boxed().await.unwrap_or_default();
    let view = found.view();
    let csrf_token = token_for_controls(&viewer, &found);
    let island = if let Some(tasks) = &found.tasks {
        let initial = ArrayAnalyst::default().view(&app, &found, tasks).await;
        islands::render(|| view! { <LiveArray initial csrf_token /> })
    } else {
        let initial = JobUpdates::new(&app, found).read().await;
        islands::render(|| view! { <LiveJob initial csrf_token /> })
    };

    Ok(page(&JobPage { shell, view, is_watched, is_own, origin, earlier_runs, island, use_panel }))
}

pub(super) async fn stream(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<JobPath>,
) -> Result<Response, AppError> {
    let found = FoundJob::recall(&app, &viewer.person, &path.system, &path.id).await?;

    if found.tasks.is_some() {
        return Ok(stream_array(app, viewer, found));
    }
    Ok(stream_single_job(app, viewer, found))
}

/// Looks at the job each second, and sends what has changed.
fn stream_single_job(app: App, viewer: Viewer, found: FoundJob) -> Response {
    let ticks = Box::pin(streams::ticks());
    let csrf_token = token_for_controls(&viewer, &found);
    let updates = JobUpdates::new(&app, found);

    let changes = unfold((ticks, updates), |(mut ticks, mut updates)| async move {
        loop {
            ticks.next().await;
            if let Some(update) = updates.next_change().await {
                return Some((update, (ticks, updates)));
            }
        }
    });
    let drawings = changes.map(move |update| DrawnJob::new(update, csrf_token.as_deref()));
    streams::send(app, Some(viewer), drawings)
}

/// The viewer's token against cross-site requests, if the job is theirs.
fn token_for_controls(viewer: &Viewer, found: &FoundJob) -> Option<String> {
    found.owner().ok().and(viewer.csrf_token()).map(str::to_owned)
}

/// Looks at the array after each poll, and sends its view when that has changed.
fn stream_array(app: App, viewer: Viewer, found: FoundJob) -> Response {
    let polls = found.cluster.polls();
    let csrf_token = token_for_controls(&viewer, &found);
    let draw = move |array| array_page(array, csrf_token.as_deref());
    let state = Arc::new(Mutex::new((found, ArrayAnalyst::default())));

    streams::follow_drawn(polls, app.clone(), Some(viewer), draw, move || {
        let app = app.clone();
        let state = state.clone();

        async move {
            let (found, analyst) = &mut *state.lock().await;
            found.refresh().await;

            let tasks = found.tasks.as_ref()?;
            Some(analyst.view(&app, found, tasks).await)
        }
    })
}
