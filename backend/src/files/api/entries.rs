//! The calls that list a folder, and that make, rename and delete its entries.

use axum::{Json, extract::Query, http::StatusCode};
use hpc_portal_api_types::files::{FileMove, FolderListing};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    app::App,
    files::{
        changes, delete,
        listing::{self, ListingQuery},
        location::{FileLocation, LocationQuery},
    },
    web::{AppError, paging::Paging},
};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_files, make_folder, move_file, delete_file))
}

/// A folder's entries
#[utoipa::path(
    get,
    path = "/systems/{system}/files",
    tag = "files",
    security(("token" = [])),
    params(("system" = String, Path), LocationQuery, ListingQuery, Paging),
    responses((status = 200, description = "One page of them", body = FolderListing)),
)]
async fn list_files(
    folder: FileLocation,
    Query(query): Query<ListingQuery>,
    Query(mut paging): Query<Paging>,
) -> Result<Json<FolderListing>, AppError> {
    let listing = listing::read(&folder, &query, &mut paging).await?;
    Ok(Json(listing))
}

/// Makes a folder
#[utoipa::path(
    post,
    path = "/systems/{system}/files",
    tag = "files",
    security(("token" = [])),
    params(("system" = String, Path), LocationQuery),
    responses((status = 204, description = "Made")),
)]
async fn make_folder(location: FileLocation) -> Result<StatusCode, AppError> {
    changes::make_folder(&location).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Renames a file or a folder, within its file system. It never replaces another
#[utoipa::path(
    patch,
    path = "/systems/{system}/files",
    tag = "files",
    security(("token" = [])),
    params(("system" = String, Path), LocationQuery),
    request_body = FileMove,
    responses((status = 204, description = "Renamed")),
)]
async fn move_file(
    location: FileLocation,
    Json(request): Json<FileMove>,
) -> Result<StatusCode, AppError> {
    let target = location.at(&request.path)?;

    changes::rename(&location, &target).await?;
    Ok(StatusCode::NO_CONTENT)
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
struct DeleteQuery {
    /// Needed for a folder that is not empty.
    recursive: bool,
}

/// Deletes a file, a link or a folder
#[utoipa::path(
    delete,
    path = "/systems/{system}/files",
    tag = "files",
    security(("token" = [])),
    params(("system" = String, Path), LocationQuery, DeleteQuery),
    responses((status = 204, description = "Deleted")),
)]
async fn delete_file(
    location: FileLocation,
    Query(query): Query<DeleteQuery>,
) -> Result<StatusCode, AppError> {
    delete::delete(&location, query.recursive).await?;
    Ok(StatusCode::NO_CONTENT)
}
