//! Where staff write and publish.

pub mod edit;
mod history;
mod import;
pub mod links;
mod overview;
mod preview;
mod uploads;

use axum::{
    Router,
    extract::{FromRequestParts, Path, Query},
    http::request::Parts,
};
use hpc_portal_api_types::people::Role;
use serde::Deserialize;
use serde_json::Value;
use sqlx::AnyConnection;

use super::news;
use crate::{
    app::App,
    content::{
        records::{Kind, link},
        revisions,
        revisions::Revision,
    },
    failure::Failure,
    identity::Viewer,
    web,
    web::{AppError, Done, Senders, Shell, done},
};

pub fn router(app: &App) -> Router<App> {
    let for_pages = web::text_body_limit(app, Role::Editor, app.config.limits.page_bytes);
    let for_files = |role| web::import_body_limit(app, Senders::People(role));

    overview::router()
        .merge(history::router())
        .merge(preview::router())
        .merge(edit::router().layer(for_pages))
        .merge(uploads::router().layer(for_files(Role::Editor)))
        .merge(import::router().layer(for_files(Role::Admin)))
}

/// `/admin/{kind}/…?slug=`, for someone who may edit that kind.
pub struct Target {
    pub kind: Kind,
    /// Empty for a new item.
    pub slug: String,
    pub revision: Option<i64>,
}

impl Target {
    /// One of this item's pages, such as `edit` or `history`.
    pub fn link(&self, page: &str) -> String {
        link(self.kind, page, &self.slug)
    }

    /// Its history, newest first. If it has moved, this then names its new address.
    async fn find(&mut self, db: &mut AnyConnection) -> sqlx::Result<Vec<Revision>> {
        let (slug, history) = revisions::find(db, self.kind, &self.slug).await?;
        self.slug = slug;
        Ok(history)
    }

    /// That of the revision that the address names, or of the newest.
    fn position_in(&self, history: &[Revision]) -> Result<usize, Failure> {
        let is_asked_for =
            |saved: &Revision| self.revision.is_none_or(|asked| asked == saved.revision);
        history.iter().position(is_asked_for).ok_or_else(|| self.unknown())
    }

    fn unknown(&self) -> Failure {
        Failure::not_found(format!(
            "There is no such {}. It may have been moved or deleted.",
            self.kind.one()
        ))
    }
}

/// Leads to what was published, unless it has no page yet.
fn published(shell: &Shell, kind: Kind, slug: &str, record: &Value) -> Done {
    match news::held_until(kind, record) {
        Some(date) => {
            done("/admin/news", format!("The post is saved, and appears on {}.", shell.day(date)))
        }
        None => done(kind.url(slug), format!("The {} is published.", kind.one())),
    }
}

impl FromRequestParts<App> for Target {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, AppError> {
        #[derive(Deserialize)]
        struct Named {
            #[serde(default)]
            slug: String,
            revision: Option<i64>,
        }
        let viewer = Viewer::from_request_parts(parts, app).await?;
        let Path(kind) = Path::<String>::from_request_parts(parts, app)
            .await
            .map_err(|why| Failure::bad_request(why.body_text()))?;
        let Query(Named { slug, revision }) =
            Query::try_from_uri(&parts.uri).map_err(|why| Failure::bad_request(why.body_text()))?;
        let target = Self { kind: Kind::for_editor(&kind, &viewer.person)?, slug, revision };
        if target.slug.is_empty() || target.kind.check_slug(&target.slug).is_ok() {
            Ok(target)
        } else {
            Err(target.unknown().into())
        }
    }
}
