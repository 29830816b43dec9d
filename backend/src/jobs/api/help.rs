//! The calls that ask the help desk about a job.

use axum::{
    Json,
    extract::{Path, State},
    http::StatusCode,
};
use hpc_portal_api_types::jobs::HelpMessage;

use crate::{
    app::App,
    identity::Viewer,
    jobs::{find::FoundJob, help, params::JobPath},
    web::AppError,
};

/// A message about the job for the help desk, to read and complete
#[utoipa::path(
    get,
    path = "/systems/{system}/jobs/{id}/help",
    tag = "jobs",
    security(("token" = [])),
    params(JobPath),
    responses((status = 200, description = "The draft", body = HelpMessage))
)]
pub(super) async fn get_help_message(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<JobPath>,
) -> Result<Json<HelpMessage>, AppError> {
    let found = FoundJob::load(&app, &viewer.person, &path.system, &path.id).await?;

    Ok(Json(help::draft_message(&app, &found).await?))
}

/// Sends it
#[utoipa::path(
    post,
    path = "/systems/{system}/jobs/{id}/help",
    tag = "jobs",
    security(("token" = [])),
    params(JobPath),
    request_body = HelpMessage,
    responses((status = 202, description = "It will be sent"))
)]
pub(super) async fn send_help_message(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<JobPath>,
    Json(message): Json<HelpMessage>,
) -> Result<StatusCode, AppError> {
    let found = FoundJob::load(&app, &viewer.person, &path.system, &path.id).await?;
    help::send(&app, &found, &message).await?;

    Ok(StatusCode::ACCEPTED)
}
