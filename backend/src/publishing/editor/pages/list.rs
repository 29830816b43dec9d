//! The list of all items of one kind.

use askama::Template;
use axum::{Router, extract::State, response::Response, routing::get};

use crate::{
    app::App,
    content::{
        records::{Kind, link},
        revisions,
        revisions::Revision,
    },
    publishing::{editor::target::Target, news},
    web::{AppError, Shell, page},
};

pub fn router() -> Router<App> {
    Router::new().route("/admin/{kind}", get(list))
}

#[derive(Template)]
#[template(path = "admin/list.html")]
struct ListPage {
    shell: Shell,
    kind: Kind,
    /// The newest revision of each item.
    items: Vec<Revision>,
}

impl ListPage {
    fn is_scheduled(&self, item: &Revision) -> bool {
        self.kind == Kind::News && news::held_until(self.kind, &item.value()).is_some()
    }
}

async fn list(
    State(app): State<App>,
    shell: Shell,
    Target { kind, .. }: Target,
) -> Result<Response, AppError> {
    let items = revisions::latest(&app.db, kind).await?;
    Ok(page(&ListPage { shell, kind, items }))
}
