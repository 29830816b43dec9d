//! The demo's accounts, and the page that signs in as one.

use askama::Template;
use axum::{
    Form, Router,
    extract::{Path, State},
    http::HeaderMap,
    response::{IntoResponse, Response},
    routing::get,
};
use hpc_portal_api_types::people::{Person, Role};
use hpc_portal_base::{clock::DAY, secret};
use serde::Deserialize;
use sqlx::AnyPool;

use super::{Next, logins};
use crate::{
    app::{App, Demo},
    failure::Failure,
    identity::{Viewer, people, people::Identity},
    web::{AppError, Shell, cookies, page},
};

const COOKIE: &str = "demo";

pub struct Account {
    pub name: &'static str,
    about: &'static str,
    role: Role,
}

pub const ACCOUNTS: [Account; 4] = [
    Account {
        name: "alice",
        about: "A researcher in two projects, hp2c and biology. Start here.",
        role: Role::User,
    },
    Account { name: "bob", about: "A researcher in the biology project.", role: Role::User },
    Account {
        name: "carol",
        about: "New: has a cluster account, but no project yet.",
        role: Role::User,
    },
    Account {
        name: "admin",
        about: "Runs the portal, and has no cluster account.",
        role: Role::Admin,
    },
];

impl Account {
    pub async fn person(&self, db: &AnyPool) -> sqlx::Result<Person> {
        let name = self.name.to_owned();
        let role = self.role;
        let unix_name = (role == Role::User).then(|| name.clone());
        people::save(
            db,
            &Identity {
                issuer: people::LOCAL.to_owned(),
                subject: name.clone(),
                name,
                email: None,
                role,
                unix_name,
            },
        )
        .await
    }
}

pub fn router() -> Router<App> {
    Router::new().route("/auth/demo/{secret}", get(choose).post(sign_in))
}

#[derive(Template)]
#[template(path = "demo/accounts.html")]
struct Chooser<'a> {
    shell: Shell,
    /// Absent until this browser has shown that it has the link.
    secret: Option<&'a str>,
    next: &'a str,
}

fn admit<'a>(app: &'a App, offered: &str) -> Result<&'a Demo, Failure> {
    let demo = app.demo.as_ref().filter(|demo| secret::equal(&demo.secret, offered));
    demo.ok_or_else(|| {
        Failure::not_found("This is not the link of a running demo. Each start prints a new one.")
    })
}

async fn choose(
    State(app): State<App>,
    shell: Shell,
    Path(offered): Path<String>,
) -> Result<Response, AppError> {
    let secret = admit(&app, &offered)?.secret.as_str();
    Ok((
        cookies::set(&app.config, COOKIE, secret, 7 * DAY),
        page(&Chooser { shell, secret: Some(secret), next: "/" }),
    )
        .into_response())
}

/// The page behind "Sign in".
pub fn choose_again(demo: &Demo, shell: Shell, headers: &HeaderMap, next: &Next) -> Response {
    let has_link = cookies::get(&shell.app.config, headers, COOKIE)
        .is_some_and(|kept| secret::equal(&demo.secret, &kept));
    page(&Chooser { shell, secret: has_link.then_some(&demo.secret), next: next.path() })
}

#[derive(Deserialize)]
struct Choice {
    account: String,
    #[serde(flatten)]
    next: Next,
}

async fn sign_in(
    State(app): State<App>,
    previous: Option<Viewer>,
    Path(offered): Path<String>,
    Form(choice): Form<Choice>,
) -> Result<Response, AppError> {
    admit(&app, &offered)?;
    let account = ACCOUNTS.iter().find(|account| account.name == choice.account);
    let person = account
        .ok_or_else(|| Failure::bad_request("The demo has no such account."))?
        .person(&app.db)
        .await?;
    Ok(logins::start(&app, previous, &person, &choice.next).await?)
}
