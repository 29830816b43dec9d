//! A system's queue: filtered, sorted and paged.

use std::{cmp::Reverse, sync::Arc};

use askama::Template;
use axum::{
    Json, Router,
    extract::{Path, Query, State},
    response::Response,
    routing::get,
};
use hpc_portal_frontend::LiveQueue;
use hpc_portal_shared::{
    job::{self, Job, Phase, Row},
    live::QueuePage,
};
use leptos::view;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::list::Listing;
use crate::{
    app::App,
    auth::{Person, Viewer},
    cluster::{Cluster, visibility::Access},
    web::{AppError, Shell, islands, page, paging::Paging},
};

const PER_PAGE: usize = 50;

pub fn router() -> Router<App> {
    Router::new()
        .route("/systems/{system}/queue", get(show))
        .route("/live/systems/{system}/queue", get(stream))
}

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_queue))
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Stage {
    #[default]
    Active,
    Running,
    Waiting,
    Failed,
    Ended,
    All,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum Order {
    /// Running jobs, then waiting ones by priority.
    #[default]
    Queue,
    Newest,
    Oldest,
    Gpus,
    Cores,
    User,
    Name,
}

const STAGES: [(&str, &str); 6] = [
    ("active", "Running or waiting"),
    ("running", "Running"),
    ("waiting", "Waiting"),
    ("failed", "Failed"),
    ("ended", "Ended"),
    ("all", "All"),
];
const ORDERS: [(&str, &str); 7] = [
    ("queue", "Place in the queue"),
    ("newest", "Newest"),
    ("oldest", "Oldest"),
    ("gpus", "Most GPUs"),
    ("cores", "Most cores"),
    ("user", "User"),
    ("name", "Name"),
];

#[derive(Clone, Default, Serialize, Deserialize, IntoParams)]
#[serde(default)]
#[into_params(parameter_in = Query)]
struct Filter {
    /// Part of a name, or a whole id, user or project.
    q: String,
    user: String,
    partition: String,
    #[param(inline)]
    state: Option<Stage>,
    #[param(inline)]
    sort: Order,
    /// Gives a row for each task of this array.
    array: Option<u32>,
}

impl Filter {
    fn stage(&self) -> Stage {
        self.state.unwrap_or(if self.array.is_some() { Stage::All } else { Stage::Active })
    }

    /// In `STAGES` and in `ORDERS`.
    fn positions(&self) -> (usize, usize) {
        (self.stage() as usize, self.sort as usize)
    }

    fn admits(&self, Row { job, tasks }: &Row, lower_case_q: &str) -> bool {
        let (q, tasks) = (lower_case_q, tasks.unwrap_or_default());
        let in_stage = match self.stage() {
            Stage::Active => job.is_active(),
            Stage::Running => job.phase() == Phase::Running,
            Stage::Waiting => job.phase() == Phase::Waiting || tasks.waiting > 0,
            Stage::Failed => job.phase() == Phase::Failed || tasks.failed > 0,
            Stage::Ended => !job.is_active(),
            Stage::All => true,
        };
        in_stage
            && (self.user.trim().is_empty() || job.user == self.user.trim())
            && (self.partition.is_empty() || job.partitions().any(|own| own == self.partition))
            && (q.is_empty()
                || job.name.to_lowercase().contains(q)
                || job.user == q
                || job.account.as_deref() == Some(q)
                || q.parse() == Ok(job.id.job))
    }

    fn sort(&self, rows: &mut [Row]) {
        rows.sort_by_key(|row| row.job.id);
        match self.sort {
            Order::Queue if self.array.is_some() => {}
            Order::Queue => rows.sort_by_key(|Row { job, .. }| {
                (
                    !job.is_active(),
                    job.phase() == Phase::Waiting,
                    Reverse(job.ended_at),
                    Reverse(job.priority),
                )
            }),
            Order::Newest => rows.sort_by_key(|row| Reverse((row.job.submitted_at, row.job.id))),
            Order::Oldest => rows.sort_by_key(|row| row.job.submitted_at),
            Order::Gpus => rows.sort_by_key(|row| Reverse(row.job.gpus)),
            Order::Cores => rows.sort_by_key(|row| Reverse(row.job.cores)),
            Order::User => rows.sort_by_key(|row| &row.job.user),
            Order::Name => rows.sort_by_cached_key(|row| row.job.name.to_lowercase()),
        }
    }
}

async fn read(
    cluster: &Arc<Cluster>,
    person: &Person,
    filter: &Filter,
    mut paging: Paging,
) -> QueuePage {
    let listing = Listing::read(cluster, person).await;
    let jobs = listing.jobs(Access::Summary);
    let mut rows = match filter.array {
        Some(array) => jobs
            .into_iter()
            .filter(|job| job.id.job == array)
            .map(|job| Row { job, tasks: None })
            .collect(),
        None => job::fold(jobs),
    };
    let q = filter.q.trim().to_lowercase();
    rows.retain(|row| filter.admits(row, &q));
    filter.sort(&mut rows);
    let hidden =
        listing.queue.iter().filter(|job| job.is_active() && !cluster.may_see(person, job));
    QueuePage {
        items: paging.cut(rows, PER_PAGE).into_iter().filter_map(|row| listing.view(row)).collect(),
        not_shown: (!cluster.keeps_jobs_private()).then(|| hidden.map(Job::task_count).sum()),
        total: paging.total,
        page: paging.number(),
        pages: paging.pages,
        notices: listing.notice().into_iter().collect(),
    }
}

#[derive(Template)]
#[template(path = "jobs/queue.html")]
struct Show {
    shell: Shell,
    system: String,
    filter: Filter,
    partitions: Vec<String>,
    live: String,
}

async fn show(
    shell: Shell,
    viewer: Viewer,
    Path(system): Path<String>,
    Query(filter): Query<Filter>,
    Query(paging): Query<Paging>,
) -> Result<Response, AppError> {
    let cluster = shell.app.cluster(&system)?;
    let (url, initial) = (
        paging.url(&format!("/systems/{system}/queue"), &filter),
        read(cluster, &viewer.person, &filter, paging).await,
    );
    let partitions = cluster
        .snapshot()
        .partitions
        .iter()
        .filter(|it| !it.is_hidden)
        .map(|it| it.name.clone())
        .collect();
    Ok(page(&Show {
        shell,
        system,
        filter,
        partitions,
        live: islands::render(|| view! { <LiveQueue initial url /> }),
    }))
}

async fn stream(
    State(app): State<App>,
    viewer: Viewer,
    Path(system): Path<String>,
    Query(filter): Query<Filter>,
    Query(paging): Query<Paging>,
) -> Result<Response, AppError> {
    let cluster = app.cluster(&system)?.clone();
    Ok(islands::follow_on(cluster.polls(), app, Some(viewer.clone()), move || {
        let (cluster, person, filter) = (cluster.clone(), viewer.person.clone(), filter.clone());
        async move { Some(read(&cluster, &person, &filter, paging).await) }
    }))
}

/// The queue, with each array as one row, 50 rows to a page. During an outage it is the last that was known
#[utoipa::path(get, path = "/systems/{system}/queue", tag = "jobs", security(("token" = [])), params(("system" = String, Path, example = "castor"), Filter, Paging),
    responses((status = 200, description = "What you may see of it", body = QueuePage)))]
async fn get_queue(
    State(app): State<App>,
    viewer: Viewer,
    Path(system): Path<String>,
    Query(filter): Query<Filter>,
    Query(paging): Query<Paging>,
) -> Result<Json<QueuePage>, AppError> {
    Ok(Json(read(app.cluster(&system)?, &viewer.person, &filter, paging).await))
}
