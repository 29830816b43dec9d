//! A user's files under their home and the storage tiers.

pub mod api;
mod changes;
mod content;
mod editor;
pub mod keep;
mod listing;
mod lock;
mod pace;
mod pages;
mod provided;
mod upload;
mod versions;

use std::sync::Arc;

use axum::{Router, extract::FromRequestParts, http::request::Parts};
use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_base::config::FileAccess;
use hpc_portal_cluster::{
    ClusterUser,
    sftp::{FileError, Files, names},
};
use hpc_portal_shared::names::ProjectName;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{
    app::App,
    content::{Published, records::system::tier_rules},
    failure::Failure,
    identity::Viewer,
    storage::{
        paths::{is_within, query, tidy, url},
        tiers,
    },
    web::{AppError, Shell},
};

pub fn router(app: &App) -> Router<App> {
    pages::router()
        .merge(editor::router().layer(crate::jobs::script_body_limit(app)))
        .merge(upload::router())
        .merge(keep::router(app))
}

/// Goes on when the client leaves, so that a closed tab does not stop a change half way.
async fn see_through<T: Send + 'static>(
    change: impl Future<Output = Result<T, Failure>> + Send + 'static,
) -> Result<T, Failure> {
    tokio::spawn(change).await.map_err(|cause| Failure::internal(&cause))?
}

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct Where {
    /// Absolute, or in your home. U+F700 plus a byte's value stands for a byte that is not UTF-8.
    path: String,
    #[param(ignore)]
    system: Option<String>,
}

/// A path on a system, for a viewer whom the file pages may take there.
#[derive(Clone)]
pub struct Place {
    user: ClusterUser,
    pub path: String,
    home: String,
    roots: Vec<String>,
    site: Arc<Published>,
}

impl FromRequestParts<App> for Place {
    type Rejection = AppError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, AppError> {
        let viewer = Viewer::from_request_parts(parts, app).await?;
        let shell = Shell::new(app, parts);
        let asked: Where = serde_urlencoded::from_str(parts.uri.query().unwrap_or_default())
            .map_err(|why| Failure::bad_request(why.to_string()))?;
        let in_route =
            axum::extract::Path::<String>::from_request_parts(parts, app).await.ok().map(|it| it.0);
        let system = in_route
            .or(asked.system)
            .or_else(|| shell.file_systems().into_iter().next())
            .unwrap_or_default();
        let user = ClusterUser::new(app.cluster(&system)?, &viewer.person)?;
        if user.cluster.settings.file_access() == FileAccess::Off {
            return Err(Failure::new(
                ErrorCode::FilesOff,
                "The centre has turned the file pages off for this system.",
            )
            .into());
        }
        let home = tidy("/", &user.home().await?)?;
        let tiers = shell.published.systems.get(&system).into_iter().flat_map(|it| &it.storage);
        let roots = [home.clone()]
            .into_iter()
            .chain(tiers.filter_map(|tier| tidy("/", &tier.mount).ok()))
            .collect();
        Ok(Self { user, path: home.clone(), home, roots, site: shell.published }.at(&asked.path)?)
    }
}

impl Place {
    fn files(&self) -> Files {
        self.user.files()
    }

    fn system(&self) -> &str {
        &self.user.cluster.system
    }

    fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    fn folder(&self) -> &str {
        self.path.rsplit_once('/').unwrap_or_default().0
    }

    fn url(&self) -> String {
        url(self.system(), &self.path)
    }

    /// The address of one of its other pages, such as `edit`.
    fn link(&self, page: &str) -> String {
        format!("/files/{page}?{}", query(self.system(), &self.path))
    }

    fn content_url(&self, path: &str) -> String {
        format!(
            "/api/v1/systems/{}/files/content?{}",
            self.system(),
            serde_urlencoded::to_string([("path", path)]).unwrap_or_default()
        )
    }

    fn outside(&self) -> Failure {
        Failure::new(
            ErrorCode::FileDenied,
            format!(
                "The portal reaches only what lies in {}.",
                hpc_portal_shared::words::listed(&self.roots)
            ),
        )
    }

    fn at(&self, path: &str) -> Result<Self, Failure> {
        let path = tidy(&self.home, if path == "~" { "" } else { path })?;
        self.roots
            .iter()
            .any(|root| is_within(&path, root))
            .then(|| Self { path, ..self.clone() })
            .ok_or_else(|| self.outside())
    }

    fn child(&self, name: &str) -> Result<Self, Failure> {
        match names::bytes(name).as_slice() {
            bytes if bytes.contains(&b'/') || matches!(bytes, b"" | b"." | b"..") => {
                Err(Failure::invalid("Give a name that has no slash, and is not . or .. alone."))
            }
            _ => self.at(&format!("{}/{name}", self.path)),
        }
    }

    /// Where its links lead, which must be within bounds too.
    async fn resolved(&self) -> Result<String, Failure> {
        let files = self.files();
        let real = match files.real_path(&self.path).await {
            Err(FileError::Missing(_)) if !self.is_root() => {
                format!("{}/{}", files.real_path(self.folder()).await?, self.name())
            }
            real => real?,
        };
        if self.roots.iter().any(|root| is_within(&real, root)) {
            return Ok(real);
        }
        // A root may itself be a link.
        let mut refusal = self.outside();
        for root in &self.roots {
            match files.real_path(root).await {
                Ok(root) if is_within(&real, &root) => return Ok(real),
                Ok(_) | Err(FileError::Missing(_) | FileError::Denied(_)) => {}
                Err(unknown) => refusal = unknown.into(),
            }
        }
        Err(refusal)
    }

    fn is_root(&self) -> bool {
        self.roots.contains(&self.path)
    }

    /// Their home, and where each tier has them and their projects work.
    fn shortcuts(&self, projects: &[ProjectName]) -> Vec<String> {
        let own = tiers::of(&self.site, self.system()).iter().flat_map(|tier| {
            Some(tier_rules::paths(tier, &self.user.name, projects))
                .filter(|it| !it.is_empty())
                .unwrap_or_else(|| vec![tier.mount.clone()])
        });
        [self.home.clone()].into_iter().chain(own.filter(|path| *path != self.home)).collect()
    }

    fn is_writable(&self) -> bool {
        self.user.cluster.settings.file_access() == FileAccess::ReadWrite
    }

    fn require_writable(&self) -> Result<(), Failure> {
        Ok(self.user.require_writable_files()?)
    }

    /// For a change to the entry itself: a link is not followed.
    async fn entry(&self) -> Result<String, Failure> {
        self.require_writable()?;
        if self.is_root() {
            return Err(Failure::new(
                ErrorCode::FileDenied,
                "Your home and the tiers themselves cannot be changed here.",
            ));
        }
        Ok(format!("{}/{}", self.at(self.folder())?.resolved().await?, self.name()))
    }

    /// As `entry`, for a change that takes it away.
    async fn removable_entry(&self) -> Result<String, Failure> {
        let entry = self.entry().await?;
        if provided::is_or_holds_one(self, &entry).await? {
            return Err(Failure::new(
                ErrorCode::FileDenied,
                "The centre provides this folder. You can rename or delete only what is in it.",
            ));
        }
        Ok(entry)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_has_one_spelling() {
        for (path, tidied) in [
            ("a/./b/", "/h/a/b"),
            ("~/../../..", "/"),
            ("/x//y/../z", "/x/z"),
            ("\u{f72e}\u{f72e}\u{f72f}etc", "/etc"),
        ] {
            assert_eq!(tidy("/h", path).unwrap(), tidied);
        }
        assert!(tidy("/h", "a\u{f700}").is_err());
    }
}
