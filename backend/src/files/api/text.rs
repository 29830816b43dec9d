//! The calls that read and save a text file.

use axum::{Json, extract::State};
use hpc_portal_api_types::files::{FileText, FileVersion};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    app::App,
    files::{
        location::{FileLocation, LocationQuery},
        text,
    },
    jobs,
    web::AppError,
};

pub fn router(app: &App) -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_file_text, put_file_text))
        .layer(jobs::script_body_limit(app))
}

/// A text file, with the version that saving it needs
#[utoipa::path(
    get,
    path = "/systems/{system}/files/text",
    tag = "files",
    security(("token" = [])),
    params(("system" = String, Path), LocationQuery),
    responses((status = 200, description = "The text", body = FileText)),
)]
async fn get_file_text(
    State(app): State<App>,
    location: FileLocation,
) -> Result<Json<FileText>, AppError> {
    let file = text::read(&app, &location).await?;
    Ok(Json(file))
}

/// Saves a text file. 409 if it has changed since `version`
#[utoipa::path(
    put,
    path = "/systems/{system}/files/text",
    tag = "files",
    security(("token" = [])),
    params(("system" = String, Path), LocationQuery),
    request_body = FileText,
    responses((status = 200, description = "Saved", body = FileVersion)),
)]
async fn put_file_text(
    State(app): State<App>,
    location: FileLocation,
    Json(file): Json<FileText>,
) -> Result<Json<FileVersion>, AppError> {
    let version = text::write(&app, &location, &file).await?;
    Ok(Json(FileVersion { version }))
}
