//! The audit log's page.

use askama::Template;
use axum::{extract::Query, response::Response};
use hpc_portal_api_types::people::AuditEntry;

use crate::{
    people::audit_log::{self, AuditQuery},
    web::{Admin, AppError, Shell, page, paging::Paging},
};

#[derive(Template)]
#[template(path = "admin/audit.html")]
struct AuditPage {
    shell: Shell,
    query: AuditQuery,
    paging: Paging,
    entries: Vec<AuditEntry>,
}

pub async fn show(
    shell: Shell,
    _: Admin,
    Query(query): Query<AuditQuery>,
    Query(mut paging): Query<Paging>,
) -> Result<Response, AppError> {
    let entries = audit_log::search(&shell.app.db, &query, &mut paging).await?;
    Ok(page(&AuditPage { shell, query, paging, entries }))
}
