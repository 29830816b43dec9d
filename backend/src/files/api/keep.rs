//! The call that moves files off a purged tier.

use axum::{Json, extract::Path, http::StatusCode};
use hpc_portal_api_types::{
    people::Role,
    storage::{KeepJob, KeepRequest},
};
use hpc_portal_shared::names::SystemName;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    app::App,
    files::keep,
    identity::Viewer,
    web::{self, AppError, Senders, Shell},
};

pub fn router(app: &App) -> OpenApiRouter<App> {
    let body_limit = web::body_limit(app, Senders::People(Role::User), keep::MAX_REQUEST_BYTES);
    OpenApiRouter::new().routes(routes!(keep_files)).layer(body_limit)
}

/// Submits a job that moves files off a purged tier
#[utoipa::path(
    post,
    path = "/systems/{system}/storage/keep",
    tag = "storage",
    security(("token" = [])),
    params(("system" = String, Path)),
    request_body = KeepRequest,
    responses((status = 201, description = "The job", body = KeepJob)),
)]
async fn keep_files(
    shell: Shell,
    viewer: Viewer,
    Path(system): Path<SystemName>,
    Json(request): Json<KeepRequest>,
) -> Result<(StatusCode, Json<KeepJob>), AppError> {
    let id =
        keep::submit(&shell.app, &shell.published, &viewer.person, &system, &request, None).await?;

    Ok((StatusCode::CREATED, Json(KeepJob { id })))
}
