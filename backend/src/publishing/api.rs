use axum::{
    Json,
    extract::{Path, State},
};
use hpc_portal_shared::timestamp::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sqlx::AnyConnection;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    app::App,
    content::{Proposal, records::Kind, require_publishable, revisions, store::Change},
    failure::Failure,
    identity::Viewer,
    publishing::settle::settle,
    web::AppError,
};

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
    /// Its address, which is not the one that was asked for if it has moved.
    slug: String,
    revision: i64,
    published_revision: Option<i64>,
    /// Changes whenever the item is saved, published, unpublished or made anew.
    version: String,
    author: String,
    saved_at: Timestamp,
    #[schema(value_type = Object)]
    record: Value,
}

async fn newest(db: &mut AnyConnection, kind: Kind, slug: &str) -> Result<Json<Stored>, Failure> {
    let (_, history) = revisions::find(db, kind, slug).await?;
    let version = revisions::version(&history);
    let latest = history.into_iter().next().ok_or_else(|| {
        Failure::not_found(format!("There is no {} called “{slug}”.", kind.one()))
    })?;
    let saved_at = latest.created_at();
    let record = latest.value();
    Ok(Json(Stored {
        slug: latest.slug,
        revision: latest.revision,
        published_revision: latest.published_revision,
        version,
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
    let kind = Kind::for_editor(&path.kind, &viewer.person)?;
    Ok(newest(&mut *app.db.acquire().await?, kind, &path.slug).await?)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct NewRevision {
    /// Without `visibility`, an item keeps its readers, and a new page has those of the page above it.
    #[schema(value_type = Object)]
    record: Value,
    /// Without this it is saved as a draft.
    #[serde(default)]
    publish: bool,
    /// The revision that you started from, or 0 for a new item. If there is a later one, the answer is 409.
    base_revision: Option<i64>,
    /// The `version` that you read. It also gives 409 if the item was unpublished or replaced since.
    base_version: Option<String>,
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
    let kind = Kind::for_editor(&path.kind, &viewer.person)?;
    kind.check_slug(&path.slug).map_err(Failure::invalid)?;
    let mut proposal = Proposal::read(kind, &new.record, &app.config).map_err(Failure::invalid)?;

    let mut change = Change::begin(&app.db, (&viewer.person).into()).await?;
    let (slug, history) = match new.base_revision {
        // A new item may take an address that another has left.
        Some(0) => (path.slug.clone(), change.history(kind, &path.slug).await?),
        _ => revisions::find(change.connection(), kind, &path.slug).await?,
    };
    let latest = history.first().map_or(0, |latest| latest.revision);
    if new.base_revision.is_some_and(|base| base != latest) {
        return Err(Failure::conflict(format!(
            "The newest revision is {latest}. Read it, and apply your change to that."
        ))
        .into());
    }
    if new.base_version.is_some_and(|base| base != revisions::version(&history)) {
        return Err(Failure::conflict(
            "It has been saved, published, unpublished or deleted since that version. Read it again.",
        ).into());
    }

    settle(&mut proposal, &app, &mut change, &slug).await?;
    if new.publish {
        require_publishable(kind, &proposal.record)?;
        change.save_and_publish(kind, &slug, &proposal.body()?).await?;
    } else {
        change.save_draft(kind, &slug, &proposal.body()?).await?;
    }

    // After the commit, the newest revision may be another writer's.
    let stored = newest(change.connection(), kind, &slug).await?;
    change.commit().await?;
    Ok(stored)
}
