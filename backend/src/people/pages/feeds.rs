//! The page where admins make and revoke the tokens of probes and scripts.

use askama::Template;
use axum::{
    extract::{Path, State},
    response::Response,
};
use hpc_portal_base::secret;
use serde::Deserialize;

use crate::{
    app::App,
    audit::Actor,
    identity::feeds::{Feed, Purpose, Request},
    people::{revocation, store::feed_tokens},
    web::{self, Admin, AppError, Csrf, Done, Shell, VerifiedForm, page},
};

#[derive(Template)]
#[template(path = "admin/feeds.html")]
struct FeedsPage {
    shell: Shell,
    feeds: Vec<Feed>,
    form: Request,
    /// The secret of a token that has just been made. It is shown this once.
    new_secret: Option<String>,
}

impl FeedsPage {
    /// The command that runs the probe with a new token for health.
    fn probe_command(&self) -> String {
        let url = self.shell.app.config.url("");
        let system = &self.form.system;

        format!(
            "hpc-portal-probe --url {url} --system {system} \
             --token-file /etc/hpc-portal/probe-token"
        )
    }
}

#[derive(Deserialize)]
pub struct NewFeedForm {
    #[serde(flatten)]
    request: Request,
    /// A random id of this showing of the form, so that sending it twice makes one token.
    #[serde(default)]
    key: String,
}

async fn render(
    shell: Shell,
    form: Request,
    new_secret: Option<String>,
) -> Result<Response, AppError> {
    let feeds = feed_tokens::all(&shell.app.db).await?;
    Ok(page(&FeedsPage { shell, feeds, form, new_secret }))
}

pub async fn show(shell: Shell, _: Admin) -> Result<Response, AppError> {
    render(shell, Request::default(), None).await
}

pub async fn create(
    State(app): State<App>,
    shell: Shell,
    VerifiedForm(Admin(viewer), form): VerifiedForm<NewFeedForm, Admin>,
) -> Result<Response, AppError> {
    let actor = Actor::from(&viewer.person);
    let secret = form.request.grant_once(&app.db, actor, &app.config.limits, &form.key).await?;

    render(shell, form.request, Some(secret)).await
}

pub async fn revoke(
    State(app): State<App>,
    Path(id): Path<String>,
    VerifiedForm(Admin(viewer), _): VerifiedForm<Csrf, Admin>,
) -> Result<Done, AppError> {
    let name = revocation::revoke_feed_token(&app.db, &viewer.person, &id).await?;
    Ok(web::done("/admin/feeds", format!("The token “{name}” is revoked.")))
}
