use axum::{
    Json,
    body::Body,
    extract::{Query, State},
    http::{HeaderMap, Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use hpc_portal_api_types::error::ErrorCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    Place, Where, changes, content, editor,
    editor::Text,
    listing,
    listing::{Filter, Listing},
    upload,
    versions::Replacing,
};
use crate::{
    app::App,
    failure::Failure,
    web::{AppError, paging::Paging},
};

pub fn router(app: &App) -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_file_text, put_file_text))
        .layer(crate::jobs::script_body_limit(app))
        .routes(routes!(list_files, make_folder, move_file, delete_file))
        .routes(routes!(download_file, upload_file))
        .merge(super::keep::api(app))
}

/// A folder's entries
#[utoipa::path(get, path = "/systems/{system}/files", tag = "files", security(("token" = [])), params(("system" = String, Path), Where, Filter, Paging),
    responses((status = 200, description = "One page of them", body = Listing)))]
async fn list_files(
    place: Place,
    Query(filter): Query<Filter>,
    Query(mut paging): Query<Paging>,
) -> Result<Json<Listing>, AppError> {
    Ok(Json(listing::read(&place, &filter, &mut paging).await?))
}

/// Makes a folder
#[utoipa::path(post, path = "/systems/{system}/files", tag = "files", security(("token" = [])), params(("system" = String, Path), Where), responses((status = 204, description = "Made")))]
async fn make_folder(place: Place) -> Result<StatusCode, AppError> {
    Ok(changes::make_folder(&place).await.map(|()| StatusCode::NO_CONTENT)?)
}

#[derive(Deserialize, ToSchema)]
#[schema(as = FileMove)]
#[serde(deny_unknown_fields)]
struct Move {
    path: String,
}

/// Renames a file or a folder, within its file system. It never replaces another
#[utoipa::path(patch, path = "/systems/{system}/files", tag = "files", security(("token" = [])), params(("system" = String, Path), Where), request_body = Move,
    responses((status = 204, description = "Renamed")))]
async fn move_file(place: Place, Json(to): Json<Move>) -> Result<StatusCode, AppError> {
    Ok(changes::rename(&place, &place.at(&to.path)?).await.map(|()| StatusCode::NO_CONTENT)?)
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
struct Deletion {
    /// Needed for a folder that is not empty.
    recursive: bool,
}

/// Deletes a file, a link or a folder
#[utoipa::path(delete, path = "/systems/{system}/files", tag = "files", security(("token" = [])), params(("system" = String, Path), Where, Deletion), responses((status = 204, description = "Deleted")))]
async fn delete_file(place: Place, Query(how): Query<Deletion>) -> Result<StatusCode, AppError> {
    Ok(changes::delete(&place, how.recursive).await.map(|()| StatusCode::NO_CONTENT)?)
}

/// A file's bytes
#[utoipa::path(get, path = "/systems/{system}/files/content", tag = "files", security(("token" = [])),
    params(("system" = String, Path), Where, ("Range" = Option<String>, Header, description = "One range of bytes")),
    responses((status = 200, description = "The file", body = String, content_type = "application/octet-stream"),
        (status = 206, description = "The bytes that Content-Range names", body = String, content_type = "application/octet-stream")))]
async fn download_file(
    place: Place,
    method: Method,
    headers: HeaderMap,
) -> Result<Response, AppError> {
    Ok(content::send(&place, &method, &headers).await?)
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
struct Replacement {
    /// Without it, a file that exists gives 409.
    replace: bool,
    /// Replaces only this version, and else gives 409. It is a listing's or a text's `version`, or a download's `ETag`.
    version: Option<String>,
}

/// Writes a file, whole or not at all
#[utoipa::path(put, path = "/systems/{system}/files/content", tag = "files", security(("token" = [])), params(("system" = String, Path), Where, Replacement,
    ("If-Match" = Option<String>, Header, description = "As `version`, but another version gives 412")),
    request_body(content = String, content_type = "application/octet-stream"), responses((status = 204, description = "Written. `ETag` has its version")))]
async fn upload_file(
    State(app): State<App>,
    place: Place,
    Query(how): Query<Replacement>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, AppError> {
    upload::admit_size(&app, axum::body::HttpBody::size_hint(&body).lower())?;

    let if_match = headers.get(header::IF_MATCH).map(|tag| tag.to_str().unwrap_or_default());
    if if_match == Some("*") && place.files().find(&place.resolved().await?).await?.is_none() {
        let error = Failure::conflict("“If-Match: *” needs a file to replace, and there is none.");
        return Err(AppError::with_status(StatusCode::PRECONDITION_FAILED, error));
    }

    let replacing = match if_match.or(how.version.as_deref().filter(|version| !version.is_empty()))
    {
        Some("*") => Replacing::Anything,
        Some(version) => Replacing::Version(version.trim_matches('"').to_owned()),
        None if how.replace => Replacing::Anything,
        None => Replacing::Nothing,
    };

    match upload::store(&app, &place, replacing, body.into_data_stream()).await {
        Ok(version) => {
            Ok((StatusCode::NO_CONTENT, [(header::ETAG, format!("\"{version}\""))]).into_response())
        }
        Err(error) if if_match.is_some() && error.code == ErrorCode::Conflict => {
            Err(AppError::with_status(StatusCode::PRECONDITION_FAILED, error))
        }
        Err(error) => Err(error.into()),
    }
}

/// A text file, with the version that saving it needs
#[utoipa::path(get, path = "/systems/{system}/files/text", tag = "files", security(("token" = [])), params(("system" = String, Path), Where),
    responses((status = 200, description = "The text", body = Text)))]
async fn get_file_text(State(app): State<App>, place: Place) -> Result<Json<Text>, AppError> {
    Ok(Json(editor::read(&app, &place).await?))
}

#[derive(Serialize, ToSchema)]
#[schema(as = FileVersion)]
struct Saved {
    version: String,
}

/// Saves a text file. 409 if it has changed since `version`
#[utoipa::path(put, path = "/systems/{system}/files/text", tag = "files", security(("token" = [])), params(("system" = String, Path), Where), request_body = Text,
    responses((status = 200, description = "Saved", body = Saved)))]
async fn put_file_text(
    State(app): State<App>,
    place: Place,
    Json(text): Json<Text>,
) -> Result<Json<Saved>, AppError> {
    Ok(Json(Saved { version: editor::write(&app, &place, &text).await? }))
}
