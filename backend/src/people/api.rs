//! The API's calls about the caller, about all people, and for the audit log.

use axum::{
    Json,
    extract::{Path, Query, State},
};
use hpc_portal_api_types::people::{AuditEntries, Member, Members, Person, PersonChange};
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{
    audit_log::{self, AuditQuery},
    directory::{self, PeopleQuery},
};
use crate::{
    app::App,
    identity::Viewer,
    web::{Admin, AppError, paging::Paging},
};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(get_me))
        .routes(routes!(list_people))
        .routes(routes!(change_person))
        .routes(routes!(list_audit_entries))
}

/// Who the token belongs to, with the role that it gives now
#[utoipa::path(
    get,
    path = "/me",
    tag = "people",
    security(("token" = [])),
    responses((status = 200, description = "The person", body = Person)),
)]
async fn get_me(viewer: Viewer) -> Json<Person> {
    Json(viewer.person)
}

/// Everyone who has signed in, 50 to a page. For admins
#[utoipa::path(
    get,
    path = "/people",
    tag = "admin",
    security(("token" = [])),
    params(PeopleQuery, Paging),
    responses((status = 200, description = "The people", body = Members)),
)]
async fn list_people(
    State(app): State<App>,
    _: Admin,
    Query(query): Query<PeopleQuery>,
    Query(mut paging): Query<Paging>,
) -> Result<Json<Members>, AppError> {
    let items = directory::search(&app.db, &query, &mut paging).await?;
    Ok(Json(Members { items, total: paging.total }))
}

/// Map, disable or enable someone, which ends their sign-ins and tokens. For admins
#[utoipa::path(
    patch,
    path = "/people/{id}",
    tag = "admin",
    security(("token" = [])),
    params(("id" = String, Path)),
    request_body = PersonChange,
    responses((status = 200, description = "The person", body = Member)),
)]
async fn change_person(
    State(app): State<App>,
    Admin(viewer): Admin,
    Path(id): Path<String>,
    Json(request): Json<PersonChange>,
) -> Result<Json<Member>, AppError> {
    directory::change(&app, &viewer.person, &id, &request).await?;

    let member = directory::find(&app.db, &id).await?;
    Ok(Json(member))
}

/// The audit log, newest first, 100 entries to a page. For admins
#[utoipa::path(
    get,
    path = "/audit",
    tag = "admin",
    security(("token" = [])),
    params(AuditQuery, Paging),
    responses((status = 200, description = "The entries", body = AuditEntries)),
)]
async fn list_audit_entries(
    State(app): State<App>,
    _: Admin,
    Query(query): Query<AuditQuery>,
    Query(mut paging): Query<Paging>,
) -> Result<Json<AuditEntries>, AppError> {
    let items = audit_log::search(&app.db, &query, &mut paging).await?;
    Ok(Json(AuditEntries { items, total: paging.total }))
}
