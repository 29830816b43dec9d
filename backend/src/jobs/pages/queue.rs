//! The page of a system's queue, and the stream that keeps it current.

use askama::Template;
use axum::{
    extract::{Path, Query, State},
    response::Response,
};
use hpc_portal_cluster::Record;
use hpc_portal_frontend::{live_queue, queue_page};
use hpc_portal_shared::names::SystemName;

use crate::{
    app::App,
    identity::Viewer,
    islands,
    jobs::{queue, queue::QueueFilter},
    web::{AppError, Shell, page, paging::Paging, streams},
};

/// The value and the label of each `Stage`, in the order in which they are declared.
pub(super) const STAGE_OPTIONS: [(&str, &str); 6] = [
    ("active", "Running or waiting"),
    ("running", "Running"),
    ("waiting", "Waiting"),
    ("failed", "Failed"),
    ("ended", "Ended"),
    ("all", "All"),
];

/// The value and the label of each `Order`, in the order in which they are declared.
const ORDER_OPTIONS: [(&str, &str); 7] = [
    ("queue", "Place in the queue"),
    ("newest", "Newest"),
    ("oldest", "Oldest"),
    ("gpus", "Most GPUs"),
    ("cores", "Most cores"),
    ("user", "User"),
    ("name", "Name"),
];

#[derive(Template)]
#[template(path = "jobs/queue.html")]
struct QueuePage {
    shell: Shell,
    system: SystemName,
    filter: QueueFilter,
    partitions: Vec<String>,
    island: String,
}

impl QueuePage {
    /// The index in `STAGE_OPTIONS` of the stage that is shown.
    fn selected_stage(&self) -> usize {
        self.filter.stage() as usize
    }

    /// The index in `ORDER_OPTIONS` of the order that is shown.
    fn selected_order(&self) -> usize {
        self.filter.sort as usize
    }
}

pub(super) async fn show(
    State(app): State<App>,
    shell: Shell,
    viewer: Viewer,
    Path(system): Path<SystemName>,
    Query(filter): Query<QueueFilter>,
    Query(paging): Query<Paging>,
) -> Result<Response, AppError> {
    let cluster = app.cluster(&system)?;
    let url = paging.url(&format!("/systems/{system}/queue"), &filter);
    let initial =
        queue::read(cluster, &viewer.person, &filter, paging, Record::unpack_for_table).await;

    let snapshot = cluster.snapshot();
    let shown_partitions = snapshot.partitions.iter().filter(|partition| !partition.is_hidden);
    let partitions = shown_partitions.map(|partition| partition.name.clone()).collect();

    let island = islands::render(|| live_queue(initial, url));
    Ok(page(&QueuePage { shell, system, filter, partitions, island }))
}

pub(super) async fn stream(
    State(app): State<App>,
    viewer: Viewer,
    Path(system): Path<SystemName>,
    Query(filter): Query<QueueFilter>,
    Query(paging): Query<Paging>,
) -> Result<Response, AppError> {
    let cluster = app.cluster(&system)?.clone();
    let url = paging.url(&format!("/systems/{system}/queue"), &filter);
    let draw = move |queue| queue_page(queue, &url);

    Ok(streams::follow_drawn(cluster.polls(), app, Some(viewer.clone()), draw, move || {
        let cluster = cluster.clone();
        let person = viewer.person.clone();
        let filter = filter.clone();

        async move {
            Some(queue::read(&cluster, &person, &filter, paging, Record::unpack_for_table).await)
        }
    }))
}
