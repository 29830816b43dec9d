//! What every page shows around its content.

use std::convert::Infallible;

use askama::Template;
use axum::{
    extract::FromRequestParts,
    http::{Method, request::Parts},
    response::{Html, IntoResponse, Response},
};

use super::{AppError, assets, markdown};
use crate::{
    app::App,
    auth::{Role, Viewer},
    config::Site,
};

pub struct Shell {
    pub app: App,
    pub viewer: Option<Viewer>,
    /// Where to come back to after signing in.
    here: String,
}

impl Shell {
    pub fn new(app: &App, request: &Parts) -> Self {
        let can_return = request.method == Method::GET && !request.uri.path().starts_with("/auth/");
        let here =
            request.uri.path_and_query().filter(|_| can_return).map_or("/", |here| here.as_str());
        Self { app: app.clone(), viewer: request.extensions.get().cloned(), here: here.to_owned() }
    }

    pub fn site(&self) -> &Site {
        &self.app.config.site
    }

    pub fn asset(&self, name: &str) -> String {
        assets::url(name)
    }

    pub fn has_islands(&self) -> bool {
        assets::has_islands()
    }

    /// Whether this page belongs under the menu entry that leads to `section`.
    pub fn current(&self, section: &str) -> bool {
        let is_a_job = self.here.contains("/jobs");
        if section == "/jobs" { is_a_job } else { self.here.starts_with(section) && !is_a_job }
    }

    pub fn sign_in_url(&self) -> String {
        let query = serde_urlencoded::to_string([("next", &self.here)]).unwrap_or_default();
        format!("/auth/sign-in?{query}")
    }

    pub fn csrf_token(&self) -> &str {
        self.viewer.as_ref().and_then(Viewer::csrf_token).unwrap_or_default()
    }

    /// Or a higher one.
    pub fn has_role(&self, role: Role) -> bool {
        self.viewer.as_ref().is_some_and(|viewer| viewer.person.role >= role)
    }

    pub fn unix_name(&self) -> Option<&str> {
        self.viewer.as_ref()?.person.unix_name.as_deref()
    }

    /// How to get a cluster account, as HTML.
    pub fn account_help(&self) -> String {
        markdown::render(&self.site().account_help)
    }
}

impl FromRequestParts<App> for Shell {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Infallible> {
        Ok(Self::new(app, parts))
    }
}

pub fn page(template: &impl Template) -> Response {
    template.render().map(Html).map_err(|cause| AppError::internal(&cause)).into_response()
}
