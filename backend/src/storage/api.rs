use axum::{
    Json,
    body::Bytes,
    extract::{Path, Query, rejection::BytesRejection},
};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    pages::Rescan, purge::PurgeList, purge_check, purge_feed, quotas, quotas::Standing, tiers,
    tiers::View,
};
use crate::{
    app::App,
    failure::Failure,
    identity::{
        Viewer,
        feeds::{Feed, Purpose},
    },
    web,
    web::{AppError, Senders, Shell},
};

pub fn router(app: &App) -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(post_quotas))
        .routes(routes!(put_purge_list))
        .layer(web::import_body_limit(app, Senders::FeedsAndAdmins))
        .routes(routes!(get_storage))
        .routes(routes!(get_purge_lists))
}

#[derive(Serialize, ToSchema)]
struct Storage {
    tiers: Vec<View>,
    /// Yours and your projects'.
    quotas: Vec<Standing>,
    /// Why `quotas` may lack some.
    quotas_gap: Option<&'static str>,
}

/// The storage tiers, with your paths and quotas
#[utoipa::path(get, path = "/storage", tag = "storage", responses((status = 200, description = "The storage", body = Storage)))]
async fn get_storage(shell: Shell) -> Result<Json<Storage>, AppError> {
    let tiers = tiers::all(&shell).await;
    let quotas = quotas::mine(&shell).await?;
    Ok(Json(Storage { tiers, quotas_gap: quotas.gap(), quotas: quotas.standings }))
}

#[derive(Serialize, ToSchema)]
struct PurgeLists {
    items: Vec<PurgeList>,
}

/// Your files that will be purged
#[utoipa::path(get, path = "/storage/purge", tag = "storage", security(("token" = [])), params(("rescan" = Option<bool>, Query, description = "Do not reuse a recent scan")),
    responses((status = 200, description = "A list for each tier", body = PurgeLists)))]
async fn get_purge_lists(
    shell: Shell,
    _: Viewer,
    Query(rescan): Query<Rescan>,
) -> Result<Json<PurgeLists>, AppError> {
    Ok(Json(PurgeLists { items: purge_check::mine(&shell, rescan.care()).await? }))
}

#[derive(Serialize, ToSchema)]
struct StoredQuota {
    /// `user:NAME` or `project:NAME`.
    owner: String,
    place: String,
}

#[derive(Serialize, ToSchema)]
struct StoredQuotas {
    items: Vec<StoredQuota>,
}

/// Takes a quota tool's output. It needs a feed token for storage
#[utoipa::path(post, path = "/systems/{system}/storage/quotas", tag = "storage", security(("token" = [])), params(("system" = String, Path), quotas::Labels),
    request_body(content = String, content_type = "text/plain"), responses((status = 200, description = "What was stored", body = StoredQuotas)))]
async fn post_quotas(
    shell: Shell,
    feed: Feed,
    Path(system): Path<String>,
    Query(labels): Query<quotas::Labels>,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<StoredQuotas>, AppError> {
    feed.require(Purpose::Storage, &system)?;
    shell.require_system(&system)?;
    let stored = quotas::feed(
        &shell.app.db,
        &system,
        &web::within_limit(body, shell.app.config.limits.import_bytes)?,
        &labels,
    )
    .await?;
    Ok(Json(StoredQuotas {
        items: stored.into_iter().map(|(owner, place)| StoredQuota { owner, place }).collect(),
    }))
}

#[derive(Serialize, ToSchema)]
struct StoredPaths {
    total: u64,
}

/// Replaces the site's list of what it will purge: a path on each line. It needs a feed token for storage
#[utoipa::path(put, path = "/systems/{system}/storage/purge-list", tag = "storage", security(("token" = [])), params(("system" = String, Path), purge_feed::Labels),
    request_body(content = String, content_type = "text/plain"), responses((status = 200, description = "How many paths it had", body = StoredPaths)))]
async fn put_purge_list(
    shell: Shell,
    feed: Feed,
    Path(system): Path<String>,
    Query(labels): Query<purge_feed::Labels>,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<StoredPaths>, AppError> {
    feed.require(Purpose::Storage, &system)?;
    let tier = tiers::of(&shell.published, &system)
        .iter()
        .find(|tier| tier.mount == labels.tier && tier.is_purged());
    let tier = tier.ok_or_else(|| {
        Failure::not_found(format!(
            "The system's record has no purged tier called “{}”.",
            labels.tier
        ))
    })?;
    let raw = web::within_limit(body, shell.app.config.limits.import_bytes)?;
    Ok(Json(StoredPaths {
        total: purge_feed::store(&shell.app, &system, tier, &raw, &labels).await?,
    }))
}
