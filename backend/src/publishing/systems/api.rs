//! Systems in the API.

use axum::{
    Json,
    extract::{Path, State},
};
use hpc_portal_api_types::systems::{Differences, SystemList, SystemView};
use hpc_portal_shared::names::SystemName;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::drift;
use crate::{
    app::{App, systems::Record},
    web::{Admin, AppError},
};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_systems))
        .routes(routes!(get_system))
        .routes(routes!(get_differences))
}

fn system_view(app: &App, record: Record) -> SystemView {
    SystemView {
        live: record.status(app),
        totals: record.system.totals(),
        id: SystemName::new(record.slug),
        record: record.system,
    }
}

/// Every published system
#[utoipa::path(
    get,
    path = "/systems",
    tag = "systems",
    responses((status = 200, description = "The systems, by name", body = SystemList))
)]
async fn list_systems(State(app): State<App>) -> Result<Json<SystemList>, AppError> {
    let site = app.published().await?;
    let items = Record::all(&site).into_iter().map(|record| system_view(&app, record)).collect();

    Ok(Json(SystemList { items }))
}

/// One system's record, its totals and what is free now
#[utoipa::path(
    get,
    path = "/systems/{system}",
    tag = "systems",
    params(("system" = String, Path, example = "castor")),
    responses((status = 200, description = "The system", body = SystemView))
)]
async fn get_system(
    State(app): State<App>,
    Path(system): Path<SystemName>,
) -> Result<Json<SystemView>, AppError> {
    let record = Record::get(&app, &system).await?;
    Ok(Json(system_view(&app, record)))
}

/// Where the published record and Slurm disagree. For admins
#[utoipa::path(
    get,
    path = "/systems/{system}/differences",
    tag = "systems",
    security(("token" = [])),
    params(("system" = String, Path, example = "castor")),
    responses((status = 200, description = "The differences", body = Differences))
)]
async fn get_differences(
    State(app): State<App>,
    _: Admin,
    Path(system): Path<SystemName>,
) -> Result<Json<Differences>, AppError> {
    let cluster = app.cluster(&system)?;
    let record = Record::get(&app, &system).await?;
    cluster.require_up("Nothing was compared.")?;

    let items = drift::differences(&record.system, &cluster.snapshot());
    Ok(Json(Differences { items }))
}
