//! `portal.toml`. `template.toml` beside this file describes every key.

mod auth;
mod cluster;
mod health;
mod load;
mod mail;
mod secret;
mod server;
mod signer;
mod site;
mod ssh;

use std::{
    collections::BTreeMap,
    num::{NonZeroU32, NonZeroU64},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
pub use auth::{Auth, Oidc};
pub use cluster::{ClusterSettings, FileAccess, JobReaders};
pub use health::{Alerts, Health, Suite};
use hpc_portal_shared::names::SystemName;
pub use load::{for_signer, from_file, from_table};
pub use mail::Mail;
pub use secret::Secret;
use serde::Deserialize;
pub use server::Server;
pub use signer::SignerSettings;
pub use site::Site;
pub use ssh::Ssh;

pub const TEMPLATE: &str = include_str!("template.toml");

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Config {
    pub site: Site,
    pub server: Server,
    pub database: DatabaseSettings,
    pub auth: Auth,
    pub limits: Limits,
    pub mail: Option<Mail>,
    pub health: Health,
    pub alerts: Alerts,
    pub storage: Storage,
    pub retention: Retention,
    pub signer: Option<SignerSettings>,
    pub clusters: BTreeMap<SystemName, ClusterSettings>,
}

impl Config {
    /// Checks what types cannot, and makes paths relative to `dir`, the folder of the file.
    fn settle(&mut self, dir: &Path) -> Result<()> {
        self.site.settle(dir)?;
        self.server.settle(dir)?;
        self.signer.iter_mut().for_each(|signer| signer.settle(dir));
        anyhow::ensure!(
            self.retention.submission_days.get() >= 7 && self.retention.notice_days.get() >= 14,
            "retention: keep submissions for 7 days and notices for 14, or they could be repeated"
        );
        self.database.dir = dir.to_owned();
        self.database.resolve()?;
        self.auth.settle(dir)?;
        let public_url = self.server.public_url.as_ref();
        self.mail.iter_mut().try_for_each(|mail| mail.settle(dir, public_url))?;
        self.alerts.settle(dir, self.mail.is_some())?;
        self.clusters.iter_mut().try_for_each(|(system, cluster)| cluster.settle(system, dir))
    }

    /// The absolute address of one of the portal's paths.
    pub fn url(&self, path: &str) -> String {
        match &self.server.public_url {
            Some(url) => format!("{}{path}", url.origin().ascii_serialization()),
            None => format!("http://{}{path}", self.server.listen),
        }
    }

    pub fn is_https(&self) -> bool {
        self.server.public_url.as_ref().is_some_and(|url| url.scheme() == "https")
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct DatabaseSettings {
    url: Option<Secret>,
    url_file: Option<PathBuf>,
    #[serde(skip)]
    dir: PathBuf,
}

pub enum Database {
    Sqlite(PathBuf),
    Postgres(Secret),
}

impl DatabaseSettings {
    pub fn resolve(&self) -> Result<Database> {
        let Some(url) =
            Secret::either("database.url", self.url.as_ref(), self.url_file.as_deref(), &self.dir)?
        else {
            return Ok(Database::Sqlite(self.dir.join("portal.db")));
        };
        match url.expose().split_once(':') {
            Some(("sqlite", path)) => {
                Ok(Database::Sqlite(self.dir.join(path.strip_prefix("//").unwrap_or(path))))
            }
            Some(("postgres" | "postgresql", _)) => Ok(Database::Postgres(url)),
            _ => bail!("database.url: must start with sqlite: or postgres://"),
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Limits {
    pub script_bytes: NonZeroU32,
    pub page_bytes: NonZeroU32,
    pub import_bytes: NonZeroU32,
    pub upload_bytes: NonZeroU64,
    pub probe_report_bytes: NonZeroU32,
    pub hostlist_names: NonZeroU32,
    pub submissions_per_minute: NonZeroU32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            script_bytes: positive(4 << 20),
            page_bytes: positive(2 << 20),
            import_bytes: positive(32 << 20),
            upload_bytes: positive(2 << 30).into(),
            probe_report_bytes: positive(1 << 20),
            hostlist_names: positive(100_000),
            submissions_per_minute: positive(120),
        }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Storage {
    pub quota_stale_hours: NonZeroU32,
    pub purge_warning_days: NonZeroU32,
}

impl Default for Storage {
    fn default() -> Self {
        Self { quota_stale_hours: positive(48), purge_warning_days: positive(14) }
    }
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Retention {
    pub audit_days: NonZeroU32,
    pub submission_days: NonZeroU32,
    pub notice_days: NonZeroU32,
    pub finding_days: NonZeroU32,
    pub quota_days: NonZeroU32,
}

impl Default for Retention {
    fn default() -> Self {
        Self {
            audit_days: positive(730),
            submission_days: positive(365),
            notice_days: positive(90),
            finding_days: positive(90),
            quota_days: positive(90),
        }
    }
}

fn positive(default: u32) -> NonZeroU32 {
    NonZeroU32::new(default).unwrap_or(NonZeroU32::MIN)
}

pub fn read_file(key: &str, path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("{key}: cannot read {}", path.display()))
}
