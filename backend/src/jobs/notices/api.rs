//! The calls that list notices, and choose which to get.

use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};
use hpc_portal_api_types::{jobs::Notices, notices::Settings};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::watch::set_watching;
use crate::{
    app::App,
    identity::Viewer,
    jobs::params::JobPath,
    messages::{notices, subscriptions},
    web::AppError,
};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_notices))
        .routes(routes!(put_notice_settings))
        .routes(routes!(watch_job, unwatch_job))
}

/// Your newest 200 notices, and what you have asked to be told
#[utoipa::path(
    get,
    path = "/notices",
    tag = "notices",
    security(("token" = [])),
    responses((status = 200, description = "The notices", body = Notices))
)]
async fn list_notices(State(app): State<App>, viewer: Viewer) -> Result<Json<Notices>, AppError> {
    let items = notices::for_person(&app.db, &viewer.person.id).await?;
    let settings = subscriptions::settings(&app.db, &viewer.person.id).await?;

    Ok(Json(Notices { items, settings }))
}

/// Choose what to be told about all of your jobs
#[utoipa::path(
    put,
    path = "/notices/settings",
    tag = "notices",
    security(("token" = [])),
    request_body = Settings,
    responses((status = 204, description = "They are saved"))
)]
async fn put_notice_settings(
    State(app): State<App>,
    viewer: Viewer,
    Json(settings): Json<Settings>,
) -> Result<StatusCode, AppError> {
    subscriptions::set_settings(&app.db, &viewer.person.id, settings).await?;

    Ok(StatusCode::NO_CONTENT)
}

/// Be told when this job, or its array, starts and ends
#[utoipa::path(
    put,
    path = "/systems/{system}/jobs/{id}/watch",
    tag = "notices",
    security(("token" = [])),
    params(JobPath),
    responses((status = 204, description = "It is watched"))
)]
async fn watch_job(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<JobPath>,
) -> Result<StatusCode, AppError> {
    set_watching(&app, &viewer.person, &path.system, &path.id, true).await?;

    Ok(StatusCode::NO_CONTENT)
}

/// Stop watching a job
#[utoipa::path(
    delete,
    path = "/systems/{system}/jobs/{id}/watch",
    tag = "notices",
    security(("token" = [])),
    params(JobPath),
    responses((status = 204, description = "It is not watched"))
)]
async fn unwatch_job(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<JobPath>,
) -> Result<StatusCode, AppError> {
    set_watching(&app, &viewer.person, &path.system, &path.id, false).await?;

    Ok(StatusCode::NO_CONTENT)
}
