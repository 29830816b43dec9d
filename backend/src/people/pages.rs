use askama::Template;
use axum::{
    Router,
    extract::{Path, Query, State},
    response::{IntoResponse, Redirect, Response},
    routing::get,
};

use super::{Filter, Member, PersonChange};
use crate::{
    app::App,
    auth::{Role, Viewer},
    web::{AppError, Fields, Shell, VerifiedForm, page, paging::Paging},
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
    error: Option<AppError>,
}

impl Show {
    async fn load(shell: Shell, viewer: &Viewer, id: &str) -> Result<Self, AppError> {
        viewer.person.require(Role::Admin)?;
        let member = super::find(&shell.app.db, id).await?;
        let account =
            member.person.unix_name.clone().filter(|_| member.is_mapped).unwrap_or_default();
        Ok(Self {
            shell,
            is_own: member.person.id == viewer.person.id,
            member,
            account,
            error: None,
        })
    }
}

async fn show(shell: Shell, viewer: Viewer, Path(id): Path<String>) -> Result<Response, AppError> {
    Ok(page(&Show::load(shell, &viewer, &id).await?))
}

async fn change(
    State(app): State<App>,
    shell: Shell,
    Path(id): Path<String>,
    VerifiedForm(viewer, mut fields): VerifiedForm<Fields>,
) -> Result<Response, AppError> {
    let (shown, unix_name) = (Show::load(shell, &viewer, &id).await?, fields.remove("unix_name"));
    let wanted = PersonChange {
        unix_name: unix_name.clone(),
        is_disabled: fields.get("is_disabled").map(|it| it == "true"),
    };
    Ok(match super::change(&app, &viewer.person, &id, wanted).await {
        Ok(()) => {
            Redirect::to(&format!("/admin/people/{}", shown.member.person.id)).into_response()
        }
        Err(error) => (
            error.status,
            page(&Show {
                account: unix_name.unwrap_or(shown.account),
                error: Some(error),
                ..shown
            }),
        )
            .into_response(),
    })
}
