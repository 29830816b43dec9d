//! The editor's pages and forms, below `/admin`.

mod edit;
mod history;
mod import;
mod list;
mod live_preview;
mod overview;
mod preview;
mod published;
mod target;
mod uploads;

use axum::Router;
use hpc_portal_api_types::people::Role;

use crate::{
    app::App,
    web::{Senders, import_body_limit, text_body_limit},
};

pub fn router(app: &App) -> Router<App> {
    let page_limit = text_body_limit(app, Role::Editor, app.config.limits.page_bytes);
    let file_limit = |role| import_body_limit(app, Senders::People(role));

    overview::router()
        .merge(list::router())
        .merge(history::router())
        .merge(preview::router())
        .merge(edit::router().merge(live_preview::router()).layer(page_limit))
        .merge(uploads::router().layer(file_limit(Role::Editor)))
        .merge(import::router().layer(file_limit(Role::Admin)))
}
