use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};
use hpc_portal_api_types::people::Person;
use hpc_portal_shared::job::JobId;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    app::App,
    failure::Failure,
    identity::Viewer,
    jobs::{Found, api::JobPath},
    messages::{notices, notices::Notice, subscriptions, subscriptions::Settings},
    web::AppError,
};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_notices))
        .routes(routes!(put_notice_settings))
        .routes(routes!(watch_job, unwatch_job))
}

#[derive(Serialize, ToSchema)]
struct Notices {
    items: Vec<Notice>,
    settings: Settings,
}

/// Your newest 200 notices, and what you have asked to be told
#[utoipa::path(get, path = "/notices", tag = "notices", security(("token" = [])), responses((status = 200, description = "The notices", body = Notices)))]
async fn list_notices(
    State(app): State<App>,
    Viewer { person, .. }: Viewer,
) -> Result<Json<Notices>, AppError> {
    Ok(Json(Notices {
        items: notices::of(&app.db, &person.id).await?,
        settings: subscriptions::settings(&app.db, &person.id).await?,
    }))
}

/// Choose what to be told about all of your jobs
#[utoipa::path(put, path = "/notices/settings", tag = "notices", security(("token" = [])), request_body = Settings, responses((status = 204, description = "They are saved")))]
async fn put_notice_settings(
    State(app): State<App>,
    viewer: Viewer,
    Json(settings): Json<Settings>,
) -> Result<StatusCode, AppError> {
    subscriptions::set_settings(&app.db, &viewer.person.id, settings).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn set_watching(
    app: &App,
    person: &Person,
    system: &str,
    id: &str,
    is_on: bool,
) -> Result<JobId, Failure> {
    let found = Found::load(app, person, system, id).await?;
    found.owner()?;
    subscriptions::set_watching(
        &app.db,
        &person.id,
        &subscriptions::job_key(system, found.job.id),
        is_on,
    )
    .await?;
    Ok(found.id)
}

/// Be told when this job, or its array, starts and ends
#[utoipa::path(put, path = "/systems/{system}/jobs/{id}/watch", tag = "notices", security(("token" = [])), params(JobPath), responses((status = 204, description = "It is watched")))]
async fn watch_job(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<JobPath>,
) -> Result<StatusCode, AppError> {
    Ok(set_watching(&app, &viewer.person, &path.system, &path.id, true)
        .await
        .map(|_| StatusCode::NO_CONTENT)?)
}

/// Stop watching a job
#[utoipa::path(delete, path = "/systems/{system}/jobs/{id}/watch", tag = "notices", security(("token" = [])), params(JobPath), responses((status = 204, description = "It is not watched")))]
async fn unwatch_job(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<JobPath>,
) -> Result<StatusCode, AppError> {
    Ok(set_watching(&app, &viewer.person, &path.system, &path.id, false)
        .await
        .map(|_| StatusCode::NO_CONTENT)?)
}
