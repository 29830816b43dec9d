//! Reads the location that a page or a call names. As a handler's argument it demands a sign-in.

use axum::{
    extract::{FromRequestParts, Path},
    http::request::Parts,
};
use hpc_portal_shared::names::SystemName;

use crate::{
    app::App,
    failure::Failure,
    files::location::{FileLocation, LocationQuery},
    identity::Viewer,
    web::{AppError, Shell},
};

impl FromRequestParts<App> for FileLocation {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, AppError> {
        let viewer = Viewer::from_request_parts(parts, app).await?;
        let shell = Shell::new(app, parts);

        let query: LocationQuery =
            serde_urlencoded::from_str(parts.uri.query().unwrap_or_default())
                .map_err(|why| Failure::bad_request(why.to_string()))?;

        // Calls have the system in their path, and pages in their query.
        let system = match Path::<SystemName>::from_request_parts(parts, app).await {
            Ok(Path(system)) => system,
            Err(_) => query.system.unwrap_or_else(|| default_system(&shell)),
        };

        let home = Self::open_home(app, shell.published, &viewer.person, &system).await?;
        Ok(home.at(&query.path)?)
    }
}

/// The first system that has file pages.
fn default_system(shell: &Shell) -> SystemName {
    shell.file_systems().into_iter().next().unwrap_or_default()
}
