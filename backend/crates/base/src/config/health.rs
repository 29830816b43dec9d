use std::{
    collections::BTreeMap,
    num::NonZeroU32,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use lettre::message::Mailbox;
use serde::Deserialize;
use url::Url;

use super::{Secret, positive};
use crate::{slugs, text_file};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Health {
    pub silent_minutes: NonZeroU32,
    pub history_days: NonZeroU32,
}

impl Default for Health {
    fn default() -> Self {
        Self { silent_minutes: positive(15), history_days: positive(3) }
    }
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Alerts {
    pub email: Vec<String>,
    pub webhook_url: Option<Secret>,
    webhook_url_file: Option<PathBuf>,
}

impl Alerts {
    pub(super) fn settle(&mut self, dir: &Path, has_mail: bool) -> Result<()> {
        self.webhook_url = Secret::either(
            "alerts.webhook_url",
            self.webhook_url.as_ref(),
            self.webhook_url_file.as_deref(),
            dir,
        )?;
        let is_web = |url: &Secret| {
            Url::parse(url.expose()).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
        };
        ensure!(
            self.webhook_url.iter().all(is_web),
            "alerts.webhook_url: must start with https:// or http://"
        );
        ensure!(has_mail || self.email.is_empty(), "alerts.email: needs the [mail] section");
        for address in &self.email {
            address
                .parse::<Mailbox>()
                .with_context(|| format!("alerts.email: “{address}” is not an address"))?;
        }
        Ok(())
    }
}

const SHIPPED: [(&str, &str); 4] = [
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
    pub(super) fn settle(&mut self, key: &str, name: &str, dir: &Path) -> Result<()> {
        ensure!(slugs::is_slug(name), "{key}: {}", slugs::SLUG_RULE);
        self.script = match &self.script_file {
            Some(file) => {
                ensure!(
                    self.suite.is_none() && self.setup.is_empty(),
                    "{key}.script_file: a script of your own takes no suite or setup"
                );
                let key = format!("{key}.script_file");
                text_file::decode(&super::read_file(&key, &dir.join(file))?).context(key)?
            }
            None => {
                let shipped =
                    SHIPPED.iter().find(|(own, _)| *own == self.suite.as_deref().unwrap_or(name));
                let (_, script) = shipped.with_context(|| {
                    format!("{key}.suite: choose nccl, netpipe, osu or stream, or set script_file")
                })?;
                script.replacen("# setup", &self.setup, 1)
            }
        };
        Ok(())
    }
}
