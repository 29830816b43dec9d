//! A path on a system, held within the user's home and the storage tiers.

use std::sync::Arc;

use hpc_portal_api_types::{error::ErrorCode, people::Person};
use hpc_portal_base::config::FileAccess;
use hpc_portal_cluster::{
    ClusterUser,
    sftp::{FileError, Files, names},
};
use hpc_portal_shared::{names::SystemName, system::StorageTier, words};
use serde::Deserialize;
use utoipa::IntoParams;

use crate::{
    app::App,
    content::Published,
    failure::Failure,
    storage::{paths, tiers},
};

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(default)]
pub struct LocationQuery {
    /// Absolute, or in your home. U+F700 plus a byte's value stands for a byte that is not UTF-8.
    pub path: String,
    #[param(ignore, value_type = Option<String>)]
    pub system: Option<SystemName>,
}

/// A path on a system, for a user whom the file pages may take there.
#[derive(Clone)]
pub struct FileLocation {
    user: ClusterUser,
    path: String,
    home: String,
    /// The home and the tiers' mount points. The path always lies within one of them.
    roots: Vec<String>,
    site: Arc<Published>,
}

impl FileLocation {
    /// The person's home on a system. Every other location is reached from there.
    pub async fn open_home(
        app: &App,
        site: Arc<Published>,
        person: &Person,
        system: &SystemName,
    ) -> Result<Self, Failure> {
        let user = ClusterUser::new(app.cluster(system)?, person)?;
        if user.cluster.settings.file_access() == FileAccess::Off {
            let message = "The centre has turned the file pages off for this system.";
            return Err(Failure::new(ErrorCode::FilesOff, message));
        }

        let home = paths::normalize("/", &user.home().await?)?;
        let tiers = tiers::on_system(&site, system);

        let mut roots = vec![home.clone()];
        roots.extend(tiers.iter().filter_map(|tier| paths::normalize("/", &tier.mount).ok()));

        Ok(Self { user, path: home.clone(), home, roots, site })
    }

    /// Another path of the same user's, which is absolute or in their home.
    pub fn at(&self, path: &str) -> Result<Self, Failure> {
        let path = if path == "~" { "" } else { path };
        let path = paths::normalize(&self.home, path)?;

        if !self.is_within_roots(&path) {
            return Err(self.out_of_bounds());
        }
        Ok(Self { path, ..self.clone() })
    }

    /// The entry of this folder that has the given name.
    pub fn child(&self, name: &str) -> Result<Self, Failure> {
        let bytes = names::bytes(name);
        if bytes.contains(&b'/') || matches!(bytes.as_slice(), b"" | b"." | b"..") {
            let message = "Give a name that has no slash, and is not . or .. alone.";
            return Err(Failure::invalid(message));
        }

        self.at(&format!("{}/{name}", self.path))
    }

    pub fn parent(&self) -> Result<Self, Failure> {
        self.at(self.parent_path())
    }

    pub fn user(&self) -> &ClusterUser {
        &self.user
    }

    pub fn files(&self) -> Files {
        self.user.files()
    }

    pub fn system(&self) -> &SystemName {
        &self.user.cluster.system
    }

    /// The storage tiers of the location's system.
    pub fn tiers(&self) -> &[StorageTier] {
        tiers::on_system(&self.site, self.system())
    }

    pub fn home(&self) -> &str {
        &self.home
    }

    /// The absolute path, with no link followed.
    pub fn path(&self) -> &str {
        &self.path
    }

    pub fn name(&self) -> &str {
        paths::file_name(&self.path)
    }

    pub fn parent_path(&self) -> &str {
        paths::parent(&self.path)
    }

    /// Whether this is the user's home itself, or a tier's mount point.
    pub fn is_root(&self) -> bool {
        self.roots.contains(&self.path)
    }

    pub fn is_writable(&self) -> bool {
        self.user.cluster.settings.file_access() == FileAccess::ReadWrite
    }

    pub fn require_writable(&self) -> Result<(), Failure> {
        Ok(self.user.require_writable_files()?)
    }

    /// The refusal for a file whose folder does not exist.
    pub fn missing_folder(&self) -> Failure {
        Failure::not_found(format!("There is no folder {}.", names::shown(self.parent_path())))
    }

    /// The path with all its links followed, which must be within bounds too.
    pub async fn real_path(&self) -> Result<String, Failure> {
        let files = self.files();
        let real = match files.real_path(&self.path).await {
            Ok(real) => real,
            Err(FileError::Missing(_)) if !self.is_root() => {
                let real_parent = files.real_path(self.parent_path()).await?;
                format!("{real_parent}/{}", self.name())
            }
            Err(error) => return Err(error.into()),
        };
        if self.is_within_roots(&real) {
            return Ok(real);
        }

        // A root may itself be a link.
        let mut refusal = self.out_of_bounds();
        for root in &self.roots {
            match files.real_path(root).await {
                Ok(real_root) if paths::is_within(&real, &real_root) => return Ok(real),
                Ok(_) | Err(FileError::Missing(_) | FileError::Denied(_)) => {}
                Err(error) => refusal = error.into(),
            }
        }

        Err(refusal)
    }

    /// The path for a change to the entry itself: links above it are followed, but it is not.
    pub async fn entry_path(&self) -> Result<String, Failure> {
        self.require_writable()?;
        if self.is_root() {
            let message = "Your home and the tiers themselves cannot be changed here.";
            return Err(Failure::new(ErrorCode::FileDenied, message));
        }

        let real_parent = self.parent()?.real_path().await?;
        Ok(format!("{real_parent}/{}", self.name()))
    }

    fn is_within_roots(&self, path: &str) -> bool {
        self.roots.iter().any(|root| paths::is_within(path, root))
    }

    fn out_of_bounds(&self) -> Failure {
        let roots = words::listed(&self.roots);
        Failure::new(
            ErrorCode::FileDenied,
            format!("The portal reaches only what lies in {roots}."),
        )
    }
}
