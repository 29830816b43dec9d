//! The audit log's page and its call.

use askama::Template;
use axum::{
    Json, Router,
    extract::{Query, State},
    response::Response,
    routing::get,
};
use hpc_portal_api_types::people::Role;
use hpc_portal_shared::timestamp::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, Row, any::AnyRow};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};

use crate::{
    app::App,
    database,
    failure::Failure,
    identity::Viewer,
    web::{AppError, Shell, page, paging::Paging},
};

const PER_PAGE: usize = 100;

pub fn router() -> Router<App> {
    Router::new().route("/admin/audit", get(show))
}

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_audit_entries))
}

#[derive(Serialize, ToSchema)]
struct AuditEntry {
    id: String,
    at: Timestamp,
    /// Absent for a command on the portal's host. For a publishing token, `token:` and its id.
    person_id: Option<String>,
    actor: String,
    /// Such as `published`, `submitted`, `cancelled` or `disabled`.
    action: String,
    /// Such as `docs/help`, `castor/42` or a person's name.
    subject: String,
    detail: String,
}

impl FromRow<'_, AnyRow> for AuditEntry {
    fn from_row(row: &AnyRow) -> sqlx::Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            at: Timestamp(row.try_get("at")?),
            person_id: row.try_get("person_id")?,
            actor: row.try_get("actor")?,
            action: row.try_get("action")?,
            subject: row.try_get("subject")?,
            detail: row.try_get("detail")?,
        })
    }
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
struct Filter {
    /// A part of the actor, the action, the subject or the detail.
    #[param(required = false)]
    q: String,
}

#[derive(Serialize, ToSchema)]
struct AuditEntries {
    items: Vec<AuditEntry>,
    total: usize,
}

async fn find(
    app: &App,
    viewer: &Viewer,
    filter: &Filter,
    paging: &mut Paging,
) -> Result<Vec<AuditEntry>, Failure> {
    macro_rules! matching {
        ($columns:literal, $rest:literal) => {
            concat!("SELECT ", $columns, r" FROM audit WHERE LOWER(actor || ' ' || action || ' ' || subject || ' ' || detail) LIKE LOWER($1) ESCAPE '\' ", $rest)
        };
    }
    viewer.person.require(Role::Admin)?;
    let pattern = database::containing(&filter.q);
    let total: i64 =
        sqlx::query_scalar(matching!("COUNT(*)", "")).bind(&pattern).fetch_one(&app.db).await?;
    paging.count(total as usize, PER_PAGE);
    let query = sqlx::query_as(matching!(
        "*, microseconds / 1000000 AS at",
        "ORDER BY microseconds DESC, id LIMIT $2 OFFSET $3"
    ));
    Ok(query
        .bind(&pattern)
        .bind(PER_PAGE as i64)
        .bind(paging.skipped(PER_PAGE) as i64)
        .fetch_all(&app.db)
        .await?)
}

#[derive(Template)]
#[template(path = "admin/audit.html")]
struct Log {
    shell: Shell,
    filter: Filter,
    paging: Paging,
    entries: Vec<AuditEntry>,
}

async fn show(
    shell: Shell,
    viewer: Viewer,
    Query(filter): Query<Filter>,
    Query(mut paging): Query<Paging>,
) -> Result<Response, AppError> {
    let entries = find(&shell.app, &viewer, &filter, &mut paging).await?;
    Ok(page(&Log { shell, filter, paging, entries }))
}

/// The audit log, newest first, 100 entries to a page. For admins
#[utoipa::path(get, path = "/audit", tag = "admin", security(("token" = [])), params(Filter, Paging), responses((status = 200, description = "The entries", body = AuditEntries)))]
async fn list_audit_entries(
    State(app): State<App>,
    viewer: Viewer,
    Query(filter): Query<Filter>,
    Query(mut paging): Query<Paging>,
) -> Result<Json<AuditEntries>, AppError> {
    let items = find(&app, &viewer, &filter, &mut paging).await?;
    Ok(Json(AuditEntries { items, total: paging.total }))
}
