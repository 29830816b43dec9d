//! The API's calls for storage, for the site's feeds of quotas and purges, and for access.

use axum::{
    Json,
    body::Bytes,
    extract::{Path, Query, rejection::BytesRejection},
};
use hpc_portal_api_types::storage::{AccessGuide, PurgeLists, Storage, StoredPaths, StoredQuotas};
use hpc_portal_shared::names::SystemName;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    purge::{self, RescanQuery},
    quotas,
    reader::Reader,
    tiers, ways_in,
};
use crate::{
    app::App,
    identity::{
        Viewer,
        feeds::{Feed, Purpose},
    },
    web::{self, AppError, Senders, Shell},
};

pub fn router(app: &App) -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(post_quotas))
        .routes(routes!(put_purge_list))
        .layer(web::import_body_limit(app, Senders::FeedsAndAdmins))
        .routes(routes!(get_storage))
        .routes(routes!(get_purge_lists))
        .routes(routes!(get_access))
}

/// The storage tiers, with your paths and quotas
#[utoipa::path(
    get,
    path = "/storage",
    tag = "storage",
    responses((status = 200, description = "The storage", body = Storage)),
)]
async fn get_storage(shell: Shell) -> Result<Json<Storage>, AppError> {
    let reader = Reader::from(&shell);
    let tiers = tiers::views(reader).await;
    let quotas = quotas::for_reader(reader).await?;

    let quotas_gap = quotas.gap().map(str::to_owned);
    Ok(Json(Storage { tiers, quotas: quotas.standings, quotas_gap }))
}

/// Your files that will be purged
#[utoipa::path(
    get,
    path = "/storage/purge",
    tag = "storage",
    security(("token" = [])),
    params(("rescan" = Option<bool>, Query, description = "Do not reuse a recent scan")),
    responses((status = 200, description = "A list for each tier", body = PurgeLists)),
)]
async fn get_purge_lists(
    shell: Shell,
    _: Viewer,
    Query(query): Query<RescanQuery>,
) -> Result<Json<PurgeLists>, AppError> {
    let items = purge::current_lists(Reader::from(&shell), query.policy()).await?;
    Ok(Json(PurgeLists { items }))
}

/// Takes a quota tool's output. It needs a feed token for storage
#[utoipa::path(
    post,
    path = "/systems/{system}/storage/quotas",
    tag = "storage",
    security(("token" = [])),
    params(("system" = String, Path), quotas::Labels),
    request_body(content = String, content_type = "text/plain"),
    responses((status = 200, description = "What was stored", body = StoredQuotas)),
)]
async fn post_quotas(
    shell: Shell,
    feed: Feed,
    Path(system): Path<SystemName>,
    Query(labels): Query<quotas::Labels>,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<StoredQuotas>, AppError> {
    feed.require(Purpose::Storage, &system)?;
    shell.require_system(&system)?;
    let raw = web::within_limit(body, shell.app.config.limits.import_bytes)?;

    let items = quotas::feed(&shell.app.db, &system, &raw, &labels).await?;
    Ok(Json(StoredQuotas { items }))
}

/// Replaces the site's list of what it will purge: a path on each line. It needs a feed token for storage
#[utoipa::path(
    put,
    path = "/systems/{system}/storage/purge-list",
    tag = "storage",
    security(("token" = [])),
    params(("system" = String, Path), purge::feed::Labels),
    request_body(content = String, content_type = "text/plain"),
    responses((status = 200, description = "How many paths it had", body = StoredPaths)),
)]
async fn put_purge_list(
    shell: Shell,
    feed: Feed,
    Path(system): Path<SystemName>,
    Query(labels): Query<purge::feed::Labels>,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<StoredPaths>, AppError> {
    feed.require(Purpose::Storage, &system)?;
    let tier = purge::feed::find_tier(&shell.published, &system, &labels.tier)?;
    let raw = web::within_limit(body, shell.app.config.limits.import_bytes)?;

    let total = purge::feed::replace(&shell.app, &system, tier, &raw, &labels).await?;
    Ok(Json(StoredPaths { total }))
}

/// Whether you may use a system, your first steps, and your SSH commands
#[utoipa::path(
    get,
    path = "/systems/{system}/access",
    tag = "systems",
    params(("system" = String, Path, example = "castor")),
    responses((status = 200, description = "Your way in", body = AccessGuide)),
)]
async fn get_access(
    shell: Shell,
    Path(system): Path<SystemName>,
) -> Result<Json<AccessGuide>, AppError> {
    shell.require_system(&system)?;

    let access = ways_in::access_record(&shell.published, &system);
    let guide = ways_in::guide(Reader::from(&shell), &system, &access).await;
    Ok(Json(guide))
}
