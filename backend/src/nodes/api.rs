//! The API's lists of nodes, partitions and reservations.

use axum::{
    Json,
    extract::{Path, Query, State},
};
use hpc_portal_api_types::nodes::{Partition, Polled, Reservation};
use hpc_portal_shared::{
    cluster::{Availability, NodeView},
    names::SystemName,
};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::view::{ClusterView, NodeFilter};
use crate::{app::App, identity::Viewer, web::AppError};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_nodes))
        .routes(routes!(list_partitions))
        .routes(routes!(list_reservations))
}

/// Nodes, with what is free on each
#[utoipa::path(
    get,
    path = "/systems/{system}/nodes",
    tag = "systems",
    params(("system" = String, Path, example = "castor"), NodeFilter),
    responses((status = 200, description = "The nodes", body = Polled<NodeView>))
)]
async fn list_nodes(
    State(app): State<App>,
    viewer: Option<Viewer>,
    Path(system): Path<SystemName>,
    Query(filter): Query<NodeFilter>,
) -> Result<Json<Polled<NodeView>>, AppError> {
    let person = viewer.as_ref().map(|viewer| &viewer.person);
    let view = ClusterView::new(app.cluster(&system)?, person);

    let nodes = view.nodes(&filter).into_iter().map(|node| view.node_view(node));
    Ok(Json(polled(&view, nodes, view.hidden_nodes_notice())))
}

/// Partitions, with what is free in each
#[utoipa::path(
    get,
    path = "/systems/{system}/partitions",
    tag = "systems",
    params(("system" = String, Path, example = "castor")),
    responses((status = 200, description = "The partitions", body = Polled<Partition>))
)]
async fn list_partitions(
    State(app): State<App>,
    viewer: Option<Viewer>,
    Path(system): Path<SystemName>,
) -> Result<Json<Polled<Partition>>, AppError> {
    let person = viewer.as_ref().map(|viewer| &viewer.person);
    let view = ClusterView::new(app.cluster(&system)?, person);

    let partitions = view.partitions().map(|partition| {
        let members = NodeFilter { partition: partition.name.clone(), ..NodeFilter::default() };
        Partition {
            name: partition.name.clone(),
            state: partition.state.clone(),
            max_time: partition.max_time,
            availability: Availability::of(view.nodes(&members)),
        }
    });
    Ok(Json(polled(&view, partitions, view.hidden_nodes_notice())))
}

/// Reservations. Visitors get only maintenance
#[utoipa::path(
    get,
    path = "/systems/{system}/reservations",
    tag = "systems",
    params(("system" = String, Path, example = "castor")),
    responses((status = 200, description = "The reservations", body = Polled<Reservation>))
)]
async fn list_reservations(
    State(app): State<App>,
    viewer: Option<Viewer>,
    Path(system): Path<SystemName>,
) -> Result<Json<Polled<Reservation>>, AppError> {
    let person = viewer.as_ref().map(|viewer| &viewer.person);
    let view = ClusterView::new(app.cluster(&system)?, person);

    let reservations = view.reservations().map(|reservation| Reservation {
        name: reservation.name.clone(),
        start: reservation.start,
        end: reservation.end,
        hostlist: reservation.hostlist.clone(),
        is_maintenance: reservation.is_maintenance,
        users: view.users_of(reservation),
    });
    Ok(Json(polled(&view, reservations, view.hidden_reservations_notice())))
}

/// Wraps a list with its age. The list is left empty if `hidden` says why it may be incomplete.
fn polled<T>(
    view: &ClusterView,
    items: impl Iterator<Item = T>,
    hidden: Option<String>,
) -> Polled<T> {
    Polled {
        items: if hidden.is_some() { Vec::new() } else { items.collect() },
        checked_at: view.snapshot.checked_at,
        outage: view.snapshot.layout_outage(),
        hidden,
    }
}
