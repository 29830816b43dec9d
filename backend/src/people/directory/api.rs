use axum::{
    Json,
    extract::{Path, Query, State},
};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{Filter, Member, PersonChange};
use crate::{
    app::App,
    identity::Viewer,
    web::{AppError, paging::Paging},
};

pub fn router() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_people)).routes(routes!(change_person))
}

#[derive(Serialize, ToSchema)]
struct Members {
    items: Vec<Member>,
    total: usize,
}

/// Everyone who has signed in, 50 to a page. For admins
#[utoipa::path(get, path = "/people", tag = "admin", security(("token" = [])), params(Filter, Paging), responses((status = 200, description = "The people", body = Members)))]
async fn list_people(
    State(app): State<App>,
    viewer: Viewer,
    Query(filter): Query<Filter>,
    Query(mut paging): Query<Paging>,
) -> Result<Json<Members>, AppError> {
    let items = super::matching(&app.db, &viewer, &filter, &mut paging).await?;
    Ok(Json(Members { items, total: paging.total }))
}

/// Map, disable or enable someone, which ends their sign-ins and tokens. For admins
#[utoipa::path(patch, path = "/people/{id}", tag = "admin", security(("token" = [])), params(("id" = String, Path)), request_body = PersonChange,
    responses((status = 200, description = "The person", body = Member)))]
async fn change_person(
    State(app): State<App>,
    viewer: Viewer,
    Path(id): Path<String>,
    Json(wanted): Json<PersonChange>,
) -> Result<Json<Member>, AppError> {
    super::change(&app, &viewer.person, &id, wanted).await?;
    Ok(super::find(&app.db, &id).await.map(Json)?)
}
