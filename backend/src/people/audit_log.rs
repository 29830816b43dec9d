//! Searching the audit log.

use hpc_portal_api_types::people::AuditEntry;
use serde::Deserialize;
use sqlx::AnyPool;
use utoipa::IntoParams;

use super::store;
use crate::web::paging::Paging;

const ENTRIES_PER_PAGE: usize = 100;

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct AuditQuery {
    /// A part of the actor, the action, the subject or the detail.
    #[param(required = false)]
    pub q: String,
}

/// One page of the entries that match, newest first. `paging` learns how many there are.
pub async fn search(
    db: &AnyPool,
    query: &AuditQuery,
    paging: &mut Paging,
) -> sqlx::Result<Vec<AuditEntry>> {
    let total = store::audit::count_matching(db, &query.q).await?;
    paging.count(total, ENTRIES_PER_PAGE);

    store::audit::matching(db, &query.q, paging.wanted(ENTRIES_PER_PAGE)).await
}
