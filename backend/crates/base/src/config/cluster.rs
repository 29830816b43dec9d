use std::{
    collections::BTreeMap,
    num::NonZeroU32,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use hpc_portal_shared::sbatch::{
    plugins::{PluginOption, Preset},
    table,
};
use serde::Deserialize;
use url::Url;

use super::positive;
use crate::slugs;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClusterSettings {
    pub url: Url,
    pub ca_file: Option<PathBuf>,
    pub jwt_key_file: PathBuf,
    pub poll_user: String,
    #[serde(default = "default_poll_seconds")]
    pub poll_seconds: NonZeroU32,
    #[serde(default = "default_timeout_seconds")]
    pub timeout_seconds: NonZeroU32,
    #[serde(default = "default_slurm_user")]
    pub slurm_user: String,
    #[serde(default)]
    pub deny_users: Vec<String>,
    #[serde(default)]
    pub allow_numeric_users: bool,
    #[serde(default)]
    pub allow_operators: Vec<String>,
    #[serde(default)]
    pub cve_2025_43904_patched: bool,
    #[serde(default)]
    pub without_accounting: bool,
    #[serde(default)]
    pub sftp_command: Vec<String>,
    pub ssh: Option<super::Ssh>,
    #[serde(default)]
    files: FileAccess,
    #[serde(default)]
    pub transfer_options: BTreeMap<String, String>,
    pub home: Option<String>,
    pub cluster_name: Option<String>,
    pub default_partition: Option<String>,
    pub max_array_size: Option<u32>,
    pub memory_is_consumable: Option<bool>,
    #[serde(default = "yes")]
    pub login_shell: bool,
    #[serde(default = "default_login_seconds")]
    pub login_seconds: NonZeroU32,
    #[serde(default)]
    plugins: Vec<Preset>,
    /// Once the settings are read, it holds those of `plugins` too.
    #[serde(default)]
    pub plugin_options: Vec<PluginOption>,
    #[serde(default)]
    pub enforce_gres_binding: bool,
    #[serde(default)]
    pub checks_only_warn: bool,
    #[serde(default)]
    pub environment: BTreeMap<String, String>,
    #[serde(default)]
    pub jobs_visible_to: JobReaders,
    #[serde(default)]
    pub private_data: bool,
    pub benchmark_user: Option<String>,
    #[serde(default)]
    pub benchmarks: BTreeMap<String, super::Suite>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FileAccess {
    #[default]
    ReadWrite,
    ReadOnly,
    Off,
}

/// Who sees a job, besides its owner.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum JobReaders {
    #[default]
    Admins,
    Staff,
    Users,
}

fn default_poll_seconds() -> NonZeroU32 {
    positive(2)
}

fn default_timeout_seconds() -> NonZeroU32 {
    positive(30)
}

fn default_login_seconds() -> NonZeroU32 {
    positive(60)
}

fn yes() -> bool {
    true
}

fn default_slurm_user() -> String {
    "slurm".to_owned()
}

impl ClusterSettings {
    fn reaches_files(&self) -> bool {
        self.ssh.is_some() || !self.sftp_command.is_empty()
    }

    pub fn file_access(&self) -> FileAccess {
        if self.reaches_files() { self.files } else { FileAccess::Off }
    }

    pub(super) fn settle(&mut self, system: &str, dir: &Path) -> Result<()> {
        ensure!(slugs::is_slug(system), "clusters.{system}: {}", slugs::SLUG_RULE);
        ensure!(
            self.sftp_command.is_empty()
                || self.sftp_command.iter().skip(1).any(|word| word.contains("{user}")),
            "clusters.{system}.sftp_command: an argument must hold {{user}}, or everyone would read files as one account"
        );
        if let Some(ssh) = &mut self.ssh {
            ensure!(
                self.sftp_command.is_empty(),
                "clusters.{system}.ssh: set this or sftp_command, not both"
            );
            ssh.settle(&format!("clusters.{system}.ssh"), dir)?;
        }
        match &self.home {
            Some(home) => {
                ensure!(home.starts_with('/'), "clusters.{system}.home: must be an absolute path")
            }
            None => ensure!(
                self.reaches_files(),
                "clusters.{system}.home: needed when there is no ssh section and no sftp_command"
            ),
        }
        ensure!(
            self.benchmarks.is_empty() || (self.benchmark_user.is_some() && self.reaches_files()),
            "clusters.{system}.benchmarks: they need benchmark_user, an account of their own, and a way to read its files"
        );
        for (name, suite) in &mut self.benchmarks {
            suite.settle(&format!("clusters.{system}.benchmarks.{name}"), name, dir)?;
        }
        self.jwt_key_file = dir.join(&self.jwt_key_file);
        self.ca_file = self.ca_file.as_ref().map(|file| dir.join(file));
        self.settle_plugins(system)
    }

    /// The site's own entry for an option wins over a preset's.
    fn settle_plugins(&mut self, system: &str) -> Result<()> {
        for PluginOption { plugin, option, .. } in &self.plugin_options {
            let is_name = |letter: char| letter.is_ascii_alphanumeric() || "-_".contains(letter);
            ensure!(
                !plugin.is_empty()
                    && option.starts_with(char::is_alphanumeric)
                    && option.chars().all(is_name),
                "clusters.{system}.plugin_options: give the plugin's name, and “{option}” without dashes in front or a value"
            );
            ensure!(
                table::by_name(option).is_none(),
                "clusters.{system}.plugin_options: --{option} is one of sbatch's own options"
            );
        }

        for preset in self.plugins.iter().flat_map(|preset| preset.options()) {
            if self.plugin_options.iter().all(|known| known.option != preset.option) {
                self.plugin_options.push(preset);
            }
        }
        Ok(())
    }
}
