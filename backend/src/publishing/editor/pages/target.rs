//! Reads a [`Target`] from `/admin/{kind}/…?slug=`, for someone who may edit that kind.

use axum::{
    extract::{FromRequestParts, Path, Query},
    http::request::Parts,
};
use serde::Deserialize;

use crate::{
    app::App, content::records::Kind, failure::Failure, identity::Viewer,
    publishing::editor::target::Target, web::AppError,
};

#[derive(Deserialize)]
struct TargetQuery {
    #[serde(default)]
    slug: String,
    revision: Option<i64>,
}

impl FromRequestParts<App> for Target {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, AppError> {
        let viewer = Viewer::from_request_parts(parts, app).await?;
        let Path(kind_name) = Path::<String>::from_request_parts(parts, app)
            .await
            .map_err(|rejection| Failure::bad_request(rejection.body_text()))?;
        let Query(TargetQuery { slug, revision }) = Query::try_from_uri(&parts.uri)
            .map_err(|rejection| Failure::bad_request(rejection.body_text()))?;

        let kind = Kind::for_editor(&kind_name, &viewer.person)?;
        let target = Self { kind, slug, revision };

        if !target.slug.is_empty() && kind.check_slug(&target.slug).is_err() {
            return Err(target.not_found().into());
        }
        Ok(target)
    }
}
