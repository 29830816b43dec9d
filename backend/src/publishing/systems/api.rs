use axum::{
    Json,
    extract::{Path, State},
};
use hpc_portal_shared::{
    live::SystemStatus,
    system::{System, Totals},
};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{drift, drift::Difference};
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

#[derive(Serialize, ToSchema)]
#[schema(as = System)]
struct SystemView {
    /// The short name in addresses.
    id: String,
    #[serde(flatten)]
    record: System,
    totals: Totals,
    /// `null` for a system that has no Slurm.
    live: Option<SystemStatus>,
}

impl SystemView {
    fn new(app: &App, record: Record) -> Self {
        Self {
            live: record.status(app),
            totals: record.system.totals(),
            id: record.slug,
            record: record.system,
        }
    }
}

#[derive(Serialize, ToSchema)]
struct SystemList {
    items: Vec<SystemView>,
}

/// Every published system
#[utoipa::path(get, path = "/systems", tag = "systems", responses(
    (status = 200, description = "The systems, by name", body = SystemList),
))]
async fn list_systems(State(app): State<App>) -> Result<Json<SystemList>, AppError> {
    Ok(Json(SystemList {
        items: Record::all(&*app.published().await?)
            .into_iter()
            .map(|record| SystemView::new(&app, record))
            .collect(),
    }))
}

/// One system's record, its totals and what is free now
#[utoipa::path(get, path = "/systems/{system}", tag = "systems", params(("system" = String, Path, example = "castor")), responses(
    (status = 200, description = "The system", body = SystemView),
))]
async fn get_system(
    State(app): State<App>,
    Path(slug): Path<String>,
) -> Result<Json<SystemView>, AppError> {
    Ok(Json(SystemView::new(&app, Record::get(&app, &slug).await?)))
}

#[derive(Serialize, ToSchema)]
struct Differences {
    items: Vec<Difference>,
}

/// Where the published record and Slurm disagree. For admins
#[utoipa::path(get, path = "/systems/{system}/differences", tag = "systems", security(("token" = [])), params(("system" = String, Path, example = "castor")), responses(
    (status = 200, description = "The differences", body = Differences),
))]
async fn get_differences(
    State(app): State<App>,
    _: Admin,
    Path(slug): Path<String>,
) -> Result<Json<Differences>, AppError> {
    let cluster = app.cluster(&slug)?;
    let record = Record::get(&app, &slug).await?;
    cluster.require_up("Nothing was compared.")?;
    Ok(Json(Differences { items: drift::differences(&record.system, &cluster.snapshot()) }))
}
