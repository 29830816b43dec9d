//! The `[signer]` section.

use std::path::{Path, PathBuf};

use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignerSettings {
    pub socket: PathBuf,
    #[serde(default = "default_min_uid")]
    pub min_uid: u32,
    pub passwd_file: Option<PathBuf>,
    #[serde(default = "default_locked_shells")]
    pub locked_shells: Vec<PathBuf>,
}

fn default_locked_shells() -> Vec<PathBuf> {
    vec!["nologin".into(), "false".into()]
}

fn default_min_uid() -> u32 {
    1000
}

impl SignerSettings {
    pub(super) fn finalize(&mut self, dir: &Path) {
        self.socket = dir.join(&self.socket);
        self.passwd_file = self.passwd_file.as_ref().map(|file| dir.join(file));
    }
}
