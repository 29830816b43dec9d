//! The API's calls for files.

mod content;
mod entries;
mod keep;
mod text;

use utoipa_axum::router::OpenApiRouter;

use crate::app::App;

pub fn router(app: &App) -> OpenApiRouter<App> {
    text::router(app).merge(entries::router()).merge(content::router()).merge(keep::router(app))
}
