//! The `[clusters.SYSTEM.benchmarks.NAME]` sections.

use std::{
    collections::BTreeMap,
    num::NonZeroU32,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::read_file;
use crate::{slugs, text_file};

/// The name and the script of each suite that comes with the portal.
const SHIPPED_SUITES: [(&str, &str); 4] = [
    ("nccl", include_str!("../../../../benchmark-suites/nccl.sh")),
    ("netpipe", include_str!("../../../../benchmark-suites/netpipe.sh")),
    ("osu", include_str!("../../../../benchmark-suites/osu.sh")),
    ("stream", include_str!("../../../../benchmark-suites/stream.sh")),
];

/// A benchmark that the portal may run.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Suite {
    suite: Option<String>,
    script_file: Option<PathBuf>,
    setup: String,
    pub every_hours: Option<NonZeroU32>,
    pub stack: Option<String>,
    pub options: BTreeMap<String, String>,
    #[serde(skip)]
    pub script: String,
}

impl Suite {
    pub(super) fn finalize(&mut self, key: &str, name: &str, dir: &Path) -> Result<()> {
        ensure!(slugs::is_slug(name), "{key}: {}", slugs::SLUG_RULE);

        self.script = match &self.script_file {
            Some(file) => self.custom_script(key, &dir.join(file))?,
            None => self.shipped_script(key, name)?,
        };
        Ok(())
    }

    fn custom_script(&self, key: &str, file: &Path) -> Result<String> {
        ensure!(
            self.suite.is_none() && self.setup.is_empty(),
            "{key}.script_file: a script of your own takes no suite or setup"
        );

        let key = format!("{key}.script_file");
        let bytes = read_file(&key, file)?;
        text_file::decode(&bytes).context(key)
    }

    fn shipped_script(&self, key: &str, name: &str) -> Result<String> {
        let suite = self.suite.as_deref().unwrap_or(name);
        let Some((_, script)) = SHIPPED_SUITES.iter().find(|(shipped, _)| *shipped == suite) else {
            bail!("{key}.suite: choose nccl, netpipe, osu or stream, or set script_file");
        };

        Ok(script.replacen("# setup", &self.setup, 1))
    }
}
