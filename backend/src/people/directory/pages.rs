use askama::Template;
use axum::{
    Router,
    extract::{Path, Query, State},
    response::Response,
    routing::get,
};

use super::{Filter, Member, PersonChange};
use crate::{
    app::App,
    identity::Viewer,
    web,
    web::{Admin, AppError, Done, Fields, Shell, VerifiedForm, page, paging::Paging},
};

pub fn router() -> Router<App> {
    Router::new()
        .route("/admin/people", get(list))
        .route("/admin/people/{id}", get(show).post(change))
}

#[derive(Template)]
#[template(path = "admin/people.html")]
struct List {
    shell: Shell,
    filter: Filter,
    paging: Paging,
    members: Vec<Member>,
}

async fn list(
    shell: Shell,
    viewer: Viewer,
    Query(filter): Query<Filter>,
    Query(mut paging): Query<Paging>,
) -> Result<Response, AppError> {
    let members = super::matching(&shell.app.db, &viewer, &filter, &mut paging).await?;
    Ok(page(&List { shell, filter, paging, members }))
}

#[derive(Template)]
#[template(path = "admin/person.html")]
struct Show {
    shell: Shell,
    member: Member,
    is_own: bool,
    account: String,
}

async fn show(
    shell: Shell,
    Admin(viewer): Admin,
    Path(id): Path<String>,
) -> Result<Response, AppError> {
    let member = super::find(&shell.app.db, &id).await?;

    let account = member.person.unix_name.clone().filter(|_| member.is_mapped).unwrap_or_default();
    let is_own = member.person.id == viewer.person.id;
    Ok(page(&Show { shell, member, is_own, account: account.into() }))
}

async fn change(
    State(app): State<App>,
    Path(id): Path<String>,
    VerifiedForm(viewer, mut fields): VerifiedForm<Fields>,
) -> Result<Done, AppError> {
    let is_disabled = fields.get("is_disabled").map(|value| value == "true");
    let wanted = PersonChange { unix_name: fields.remove("unix_name"), is_disabled };
    let is_changed = super::change(&app, &viewer.person, &id, wanted).await?;

    let outcome = match is_disabled {
        _ if !is_changed => "It was so already, and nothing was changed.",
        Some(true) => "They are disabled. Their sign-ins and tokens have ended.",
        Some(false) => "They can sign in again.",
        None => "The account is saved. Their sign-ins and tokens have ended.",
    };
    let member = super::find(&app.db, &id).await?;
    Ok(web::done(format!("/admin/people/{}", member.person.id), outcome))
}
