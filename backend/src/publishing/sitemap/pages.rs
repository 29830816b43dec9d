//! Serving `sitemap.xml`.

use askama::Template;
use axum::{
    Router,
    http::header,
    response::{IntoResponse, Response},
    routing::get,
};
use hpc_portal_base::workers;

use super::listing::Sitemap;
use crate::{
    app::App,
    failure::Failure,
    web::{AppError, Shell},
};

pub fn router() -> Router<App> {
    Router::new().route("/sitemap.xml", get(show))
}

async fn show(shell: Shell) -> Result<Response, AppError> {
    let site_url = shell.app.config.url("");
    let xml = workers::run(|| Sitemap::new(&shell.published, &site_url).render()).await;
    let xml = xml.map_err(|cause| Failure::internal(&cause))?;

    Ok(([(header::CONTENT_TYPE, "application/xml")], xml).into_response())
}
