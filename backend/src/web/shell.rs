//! What every page shows around its content.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc};

use askama::Template;
use axum::{
    extract::FromRequestParts,
    http::{Method, request::Parts},
    response::{Html, IntoResponse, Response},
};
use hpc_portal_api_types::{people::Role, visibility::Visibility};
use hpc_portal_base::{
    clock,
    config::{FileAccess, Site},
};
use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::timestamp::Timestamp;

use super::{assets, done, page_zone};
use crate::{
    app::{App, banners::Banners},
    content::{
        Published,
        markdown::RenderContext,
        records::{Item, Kind},
    },
    failure::Failure,
    identity::Viewer,
    web::AppError,
};

pub struct Shell {
    pub app: App,
    pub viewer: Option<Viewer>,
    pub published: Arc<Published>,
    pub preview: Option<Preview>,
    pub unread_notices: i64,
    /// What the form that led here has done.
    pub outcome: Option<String>,
    /// The page is the answer to a form, so its fields hold what was sent and not what is saved.
    pub answers_a_form: bool,
    /// Where to come back to after signing in.
    here: String,
}

/// The bar above a revision that is being previewed.
pub struct Preview {
    /// For `admin::previewed_site`.
    pub name: String,
    pub revision: i64,
    pub is_newest: bool,
    /// Of the item.
    pub version: String,
    pub edit_url: String,
    pub history_url: String,
    pub faults: Vec<String>,
}

impl Shell {
    pub fn new(app: &App, request: &Parts) -> Self {
        let can_return = request.method == Method::GET && !request.uri.path().starts_with("/auth/");
        let here =
            request.uri.path_and_query().filter(|_| can_return).map_or("/", |here| here.as_str());
        Self {
            app: app.clone(),
            viewer: request.extensions.get().cloned(),
            published: request.extensions.get().cloned().unwrap_or_default(),
            preview: None,
            unread_notices: request
                .extensions
                .get()
                .map_or(0, |viewer: &Viewer| viewer.unread_notices),
            outcome: done::message_for(&app.config, request),
            answers_a_form: request.method == Method::POST,
            here: here.to_owned(),
        }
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

    pub fn menu(&self) -> Vec<(&'static str, &'static str)> {
        let all = [
            ("/systems", "Systems", true),
            ("/status", "Status", true),
            ("/jobs", "My jobs", !self.app.clusters.is_empty()),
            ("/files", "Files", self.unix_name().is_some() && !self.file_systems().is_empty()),
            (
                "/storage",
                "Storage",
                self.published.systems.values().any(|it| !it.storage.is_empty()),
            ),
            ("/docs", "Docs", true),
            ("/software", "Software", !self.published.software.is_empty()),
            ("/news", "News", true),
            ("/calendar", "Calendar", true),
            ("/search", "Search", true),
            ("/admin", "Admin", self.has_role(Role::Editor)),
        ];
        all.into_iter()
            .filter(|(.., is_shown)| *is_shown)
            .map(|(path, label, _)| (path, label))
            .collect()
    }

    /// Whether this page belongs under the menu entry that leads to `section`.
    pub fn current(&self, section: &str) -> bool {
        let is_a_job =
            ["/jobs", "/usage", "/notices"].iter().any(|start| self.here.starts_with(start))
                || (self.here.starts_with("/systems/") && self.here.contains("/jobs/"));
        if section == "/jobs" { is_a_job } else { self.here.starts_with(section) && !is_a_job }
    }

    pub fn system_slugs(&self) -> Vec<String> {
        self.app.system_slugs(&self.published).into_iter().map(String::from).collect()
    }

    /// One that has a published record or a Slurm.
    pub fn require_system(&self, system: &str) -> Result<(), Failure> {
        if self.takes_jobs(system) {
            return Ok(());
        }

        // Each page of a system that has moved leads to the same page at its new address.
        self.published.system(system).map(drop).map_err(|mut error| {
            let rest = self.here.strip_prefix(&Kind::System.url(system)).unwrap_or_default();
            error.moved_to = error.moved_to.map(|new| new + rest);
            error
        })
    }

    /// The viewer on that system, if the portal may act as them.
    pub fn cluster_user(&self, system: &str) -> Option<ClusterUser> {
        ClusterUser::new(self.app.clusters.get(system)?, &self.viewer.as_ref()?.person).ok()
    }

    /// The systems that have file pages.
    pub fn file_systems(&self) -> Vec<String> {
        let on =
            self.app.clusters.values().filter(|it| it.settings.file_access() != FileAccess::Off);
        on.map(|it| it.system.to_string()).collect()
    }

    pub fn takes_jobs(&self, system: &str) -> bool {
        self.app.clusters.contains_key(system)
    }

    /// The path and label of each of a system's pages.
    pub fn system_tabs(&self, system: &str) -> Vec<(&'static str, &'static str)> {
        let live = [("/nodes", "Nodes"), ("/queue", "Queue"), ("/utilisation", "Utilisation")];
        let live = if self.takes_jobs(system) { &live[..] } else { &[] };
        [
            &[("", "About"), ("/access", "Access")],
            live,
            &[("/health", "Health"), ("/benchmarks", "Benchmarks")],
        ]
        .concat()
    }

    pub fn sign_in_url(&self) -> String {
        let query = serde_urlencoded::to_string([("next", &self.here)]).unwrap_or_default();
        format!("/auth/sign-in?{query}")
    }

    /// This page's query, with one parameter changed.
    pub fn with_query(&self, name: &str, value: impl AsRef<str>) -> String {
        let query = self.here.split_once('?').map_or("", |(_, query)| query);
        let others = url::form_urlencoded::parse(query.as_bytes()).filter(|(key, _)| key != name);
        format!(
            "?{}",
            url::form_urlencoded::Serializer::new(String::new())
                .extend_pairs(others)
                .append_pair(name, value.as_ref())
                .finish()
        )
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
        self.prose(&self.site().account_help)
    }

    /// Markdown, as HTML for this reader.
    pub fn prose(&self, markdown: &str) -> String {
        self.published.html(markdown, RenderContext::PAGE, self.unix_name())
    }

    pub fn clearance(&self) -> Visibility {
        Visibility::of(self.viewer.as_ref().map(|viewer| viewer.person.role))
    }

    /// A visitor is asked to sign in. To someone who has, what is closed does not exist.
    pub fn readable<'a, T: Item>(
        &self,
        kind: Kind,
        slug: &str,
        all: &'a BTreeMap<String, T>,
    ) -> Result<&'a T, Failure> {
        let moved = match all.get(slug) {
            Some(item) if item.visibility() <= self.clearance() => return Ok(item),
            Some(_) => None,
            None => self.published.moved(kind, slug),
        };

        let missing = self.published.missing(kind, slug);
        match moved {
            Some((url, readers)) if readers <= self.clearance() => {
                Err(Failure { moved_to: Some(url), ..missing })
            }
            _ if self.viewer.is_none() && (moved.is_some() || all.contains_key(slug)) => {
                Err(Failure::not_signed_in("Sign in to read this."))
            }
            _ => Err(missing),
        }
    }

    pub fn may_edit(&self, kind: Kind) -> bool {
        self.preview.is_none()
            && self.viewer.as_ref().is_some_and(|viewer| kind.is_edited_by(&viewer.person))
    }

    /// `22 January 2013`, in the centre's time zone.
    pub fn day(&self, time: Timestamp) -> String {
        clock::local(time, &self.site().zone).strftime("%-d %B %Y").to_string()
    }

    pub fn banners(&self) -> Banners {
        let below = self.here.strip_prefix("/systems/");
        let system = below.and_then(|rest| rest.split(['/', '?']).next());
        Banners::new(&self.app, &self.published, system)
    }
}

impl FromRequestParts<App> for Shell {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Infallible> {
        Ok(Self::new(app, parts))
    }
}

pub fn page(template: &impl Template) -> Response {
    let html = template.render().map(page_zone::apply);
    html.map(Html).map_err(|cause| AppError::from(Failure::internal(&cause))).into_response()
}
