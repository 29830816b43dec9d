use axum::{
    Json,
    extract::{Path, State},
};
use hpc_portal_shared::timestamp::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Kind, revisions, store::Change};
use crate::{app::App, auth::Viewer, web::AppError};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_content, put_content))
}

#[derive(Deserialize, IntoParams)]
struct ItemPath {
    /// `systems`, `docs`, `news`, `events`, `software` or `templates`.
    kind: String,
    /// Write a `/` in it as `%2F`.
    slug: String,
}

#[derive(Serialize, ToSchema)]
struct Stored {
    revision: i64,
    published_revision: Option<i64>,
    author: String,
    saved_at: Timestamp,
    #[schema(value_type = Object)]
    record: Value,
}

async fn newest(app: &App, kind: Kind, slug: &str) -> Result<Json<Stored>, AppError> {
    let latest = revisions::of_item(&app.db, kind, slug).await?.into_iter().next();
    let latest = latest.ok_or_else(|| {
        AppError::not_found(format!("There is no {} called “{slug}”.", kind.one()))
    })?;
    let (saved_at, record) = (latest.created_at(), latest.value());
    Ok(Json(Stored {
        revision: latest.revision,
        published_revision: latest.published_revision,
        author: latest.author,
        saved_at,
        record,
    }))
}

/// The newest revision of an item, published or not. For editors and admins
#[utoipa::path(get, path = "/content/{kind}/{slug}", tag = "content", security(("token" = [])), params(ItemPath), responses((status = 200, description = "The revision", body = Stored)))]
async fn get_content(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<ItemPath>,
) -> Result<Json<Stored>, AppError> {
    newest(&app, Kind::for_editor(&path.kind, &viewer.person)?, &path.slug).await
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewRevision {
    #[schema(value_type = Object)]
    record: Value,
    /// Without this it is saved as a draft.
    #[serde(default)]
    publish: bool,
    /// The revision that you started from, or 0 for a new item. If there is a later one, the answer is 409.
    base_revision: Option<i64>,
}

/// Save a revision of an item. For editors and admins
#[utoipa::path(put, path = "/content/{kind}/{slug}", tag = "content", security(("token" = [])), params(ItemPath), request_body = NewRevision,
    responses((status = 200, description = "The revision", body = Stored)))]
async fn put_content(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<ItemPath>,
    Json(new): Json<NewRevision>,
) -> Result<Json<Stored>, AppError> {
    let (kind, slug) = (Kind::for_editor(&path.kind, &viewer.person)?, path.slug);
    kind.check_slug(&slug).map_err(AppError::invalid)?;
    let body = kind.admit(&new.record, &app.config.limits).map_err(AppError::invalid)?.to_json();
    let mut change = Change::begin(&app.db, (&viewer.person).into()).await?;
    let latest = change.history(kind, &slug).await?.first().map_or(0, |it| it.revision);
    if new.base_revision.is_some_and(|base| base != latest) {
        return Err(AppError::conflict(format!(
            "The newest revision is {latest}. Read it, and apply your change to that."
        )));
    }
    let revision = change.save(kind, &slug, &body).await?;
    if new.publish {
        change.publish(kind, &slug, Some(revision)).await?;
    }
    change.commit().await?;
    newest(&app, kind, &slug).await
}
