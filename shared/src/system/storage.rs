//! A system's storage tiers, as its record describes them.

use serde::{Deserialize, Serialize};

use super::check_positive;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct StorageTier {
    /// Such as `/scratch`.
    pub mount: String,
    pub role: Option<TierRole>,
    pub purpose: Option<String>,
    /// Where a person's files go. `{user}` stands for their user name, and `{project}` for each of their Slurm accounts.
    pub path: Option<String>,
    pub size_tb: Option<f64>,
    pub file_system: Option<String>,
    pub network: Option<String>,
    pub backed_up: Option<bool>,
    /// In words.
    pub purge_rule: Option<String>,
    /// With this, the portal can tell which files are at risk.
    pub purge_after_days: Option<u32>,
    pub purge_clock: Option<PurgeClock>,
    /// What a user or a project gets, unless they are given more.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default_quota_gb: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub default_quota_files: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum TierRole {
    Home,
    Scratch,
    Project,
    Archive,
}

/// What a file's age is counted from, if not from when it was last read or changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
pub enum PurgeClock {
    Change,
}

impl StorageTier {
    /// Whether old files are deleted here.
    /// `purge_rule` alone does not tell, because it may say "Never".
    pub fn is_purged(&self) -> bool {
        self.purge_after_days.is_some() || self.role == Some(TierRole::Scratch)
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        if !self.mount.starts_with('/') {
            return Err("mount: write an absolute path, such as /scratch".to_owned());
        }

        check_positive("size_tb", self.size_tb)?;
        check_positive("default_quota_gb", self.default_quota_gb)?;
        check_positive("purge_after_days", self.purge_after_days.map(f64::from))
    }
}
