//! The pages where admins find people, map them to cluster accounts, and disable them.

use askama::Template;
use axum::{
    extract::{Path, Query, State},
    response::Response,
};
use hpc_portal_api_types::people::{Member, PersonChange};
use hpc_portal_shared::names::UserName;

use crate::{
    app::App,
    identity::people,
    people::directory::{self, PeopleQuery},
    web::{self, Admin, AppError, Done, Fields, Shell, VerifiedForm, page, paging::Paging},
};

#[derive(Template)]
#[template(path = "admin/people.html")]
struct PeoplePage {
    shell: Shell,
    query: PeopleQuery,
    paging: Paging,
    members: Vec<Member>,
}

pub async fn list(
    shell: Shell,
    _: Admin,
    Query(query): Query<PeopleQuery>,
    Query(mut paging): Query<Paging>,
) -> Result<Response, AppError> {
    let members = directory::search(&shell.app.db, &query, &mut paging).await?;
    Ok(page(&PeoplePage { shell, query, paging, members }))
}

#[derive(Template)]
#[template(path = "admin/person.html")]
struct PersonPage {
    shell: Shell,
    member: Member,
    /// Whether the page is about the admin who reads it.
    is_viewer: bool,
}

impl PersonPage {
    /// The account that an admin has set. It is empty if the provider names the account.
    fn mapped_account(&self) -> &str {
        if !self.member.is_mapped {
            return "";
        }
        self.member.person.unix_name.as_deref().unwrap_or_default()
    }

    fn signs_in_by_link(&self) -> bool {
        self.member.issuer == people::LOCAL
    }
}

pub async fn show(
    shell: Shell,
    Admin(viewer): Admin,
    Path(id): Path<String>,
) -> Result<Response, AppError> {
    let member = directory::find(&shell.app.db, &id).await?;
    let is_viewer = member.person.id == viewer.person.id;

    Ok(page(&PersonPage { shell, member, is_viewer }))
}

pub async fn change(
    State(app): State<App>,
    Path(id): Path<String>,
    VerifiedForm(Admin(viewer), mut fields): VerifiedForm<Fields, Admin>,
) -> Result<Done, AppError> {
    let request = PersonChange {
        unix_name: fields.remove("unix_name").map(UserName::from),
        is_disabled: fields.get("is_disabled").map(|value| value == "true"),
    };

    let has_changed = directory::change(&app, &viewer.person, &id, &request).await?;
    let message = if has_changed {
        change_message(&request)
    } else {
        "It was so already, and nothing was changed."
    };

    let member = directory::find(&app.db, &id).await?;
    Ok(web::done(format!("/admin/people/{}", member.person.id), message))
}

fn change_message(change: &PersonChange) -> &'static str {
    match change.is_disabled {
        Some(true) => "They are disabled. Their sign-ins and tokens have ended.",
        Some(false) => "They can sign in again.",
        None => "The account is saved. Their sign-ins and tokens have ended.",
    }
}
