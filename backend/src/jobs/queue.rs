//! A system's queue: filtered, sorted and paged.

use std::sync::Arc;

use askama::Template;
use axum::{
    Json, Router,
    extract::{Path, Query, State},
    response::Response,
    routing::get,
};
use hpc_portal_api_types::people::Person;
use hpc_portal_cluster::{
    Cluster,
    selection::{Order, Selection, Stage},
};
use hpc_portal_frontend::live_queue;
use hpc_portal_shared::{job::Row, live::QueuePage};
use serde::{Deserialize, Serialize};
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::list::Listing;
use crate::{
    app::App,
    identity::Viewer,
    islands,
    web::{AppError, Shell, page, paging::Paging, streams},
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

    fn selection(&self) -> Selection {
        Selection {
            words: self.q.trim().to_lowercase(),
            user: self.user.trim().to_owned(),
            partition: self.partition.clone(),
            stage: self.stage(),
            order: self.sort,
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
    let selection = filter.selection();
    let rows = match filter.array {
        Some(array) => {
            let tasks = listing.family(array).into_iter().map(|job| Row { job, tasks: None });
            let mut rows = selection.apply(tasks.collect());
            if filter.sort == Order::Queue {
                rows.sort_by_key(|row| row.job.id);
            }
            paging.cut(rows, PER_PAGE)
        }
        None => {
            let (rows, total) = listing.page(&selection, paging.wanted(PER_PAGE));
            paging.count(total, PER_PAGE);
            rows
        }
    };
    QueuePage {
        items: rows.into_iter().filter_map(|row| listing.view(row)).collect(),
        not_shown: (!cluster.keeps_jobs_private()).then(|| listing.hidden()),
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
    let url = paging.url(&format!("/systems/{system}/queue"), &filter);
    let initial = read(cluster, &viewer.person, &filter, paging).await;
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
        live: islands::render(|| live_queue(initial, url)),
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
    Ok(streams::follow_on(cluster.polls(), app, Some(viewer.clone()), move || {
        let cluster = cluster.clone();
        let person = viewer.person.clone();
        let filter = filter.clone();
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
