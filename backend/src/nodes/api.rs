use axum::{
    Json,
    extract::{Path, Query, State},
};
use hpc_portal_shared::{
    cluster::{Availability, NodeView},
    timestamp::Timestamp,
    units::{TimeLimit, WrittenLimit},
};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Filter, Sight, why_no_nodes, why_no_reservations};
use crate::{app::App, identity::Viewer, web::AppError};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_nodes))
        .routes(routes!(list_partitions))
        .routes(routes!(list_reservations))
}

#[derive(Serialize, ToSchema)]
struct Polled<T> {
    items: Vec<T>,
    /// When Slurm last answered.
    checked_at: Option<Timestamp>,
    /// Set when `items` are not current.
    outage: Option<String>,
    /// Set when `items` is empty because Slurm hides them, or may.
    hidden: Option<String>,
}

fn answer<T>(
    app: &App,
    system: &str,
    viewer: Option<&Viewer>,
    hidden: fn(&Sight) -> Option<String>,
    items: impl FnOnce(&Sight) -> Vec<T>,
) -> Result<Json<Polled<T>>, AppError> {
    let sight = Sight {
        snapshot: app.cluster(system)?.snapshot(),
        person: viewer.map(|viewer| &viewer.person),
    };
    let hidden = hidden(&sight);
    Ok(Json(Polled {
        items: if hidden.is_some() { Vec::new() } else { items(&sight) },
        hidden,
        checked_at: sight.snapshot.checked_at,
        outage: sight.snapshot.layout_outage(),
    }))
}

/// Nodes, with what is free on each
#[utoipa::path(get, path = "/systems/{system}/nodes", tag = "systems", params(("system" = String, Path, example = "castor"), Filter),
    responses((status = 200, description = "The nodes", body = Polled<NodeView>)))]
async fn list_nodes(
    State(app): State<App>,
    viewer: Option<Viewer>,
    Path(system): Path<String>,
    Query(filter): Query<Filter>,
) -> Result<Json<Polled<NodeView>>, AppError> {
    Ok(answer(&app, &system, viewer.as_ref(), why_no_nodes, |sight| {
        sight.nodes(&filter).into_iter().map(|node| sight.view(node)).collect()
    })?)
}

#[derive(Serialize, ToSchema)]
struct Partition {
    name: String,
    /// Slurm's word, such as `UP`.
    state: String,
    #[schema(value_type = Option<WrittenLimit>)]
    max_time: Option<TimeLimit>,
    availability: Availability,
}

/// Partitions, with what is free in each
#[utoipa::path(get, path = "/systems/{system}/partitions", tag = "systems", params(("system" = String, Path, example = "castor")),
    responses((status = 200, description = "The partitions", body = Polled<Partition>)))]
async fn list_partitions(
    State(app): State<App>,
    viewer: Option<Viewer>,
    Path(system): Path<String>,
) -> Result<Json<Polled<Partition>>, AppError> {
    Ok(answer(&app, &system, viewer.as_ref(), why_no_nodes, |sight| {
        let availability = |name: &str| {
            Availability::of(
                sight.nodes(&Filter { partition: name.to_owned(), ..Filter::default() }),
            )
        };
        sight
            .partitions()
            .map(|it| Partition {
                name: it.name.clone(),
                state: it.state.clone(),
                max_time: it.max_time,
                availability: availability(&it.name),
            })
            .collect()
    })?)
}

#[derive(Serialize, ToSchema)]
struct Reservation {
    name: String,
    start: Timestamp,
    end: Timestamp,
    hostlist: Option<String>,
    is_maintenance: bool,
    /// Only yourself, unless you are an admin.
    users: Vec<String>,
}

/// Reservations. Visitors get only maintenance
#[utoipa::path(get, path = "/systems/{system}/reservations", tag = "systems", params(("system" = String, Path, example = "castor")),
    responses((status = 200, description = "The reservations", body = Polled<Reservation>)))]
async fn list_reservations(
    State(app): State<App>,
    viewer: Option<Viewer>,
    Path(system): Path<String>,
) -> Result<Json<Polled<Reservation>>, AppError> {
    answer(&app, &system, viewer.as_ref(), why_no_reservations, |sight| {
        let all = sight.reservations();
        all.map(|it| Reservation {
            name: it.name.clone(),
            start: it.start,
            end: it.end,
            hostlist: it.hostlist.clone(),
            is_maintenance: it.is_maintenance,
            users: sight.users_of(it),
        })
        .collect()
    })
}
