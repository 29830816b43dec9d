//! The `[health]` and `[alerts]` sections.

use std::{
    num::NonZeroU32,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use lettre::message::Mailbox;
use serde::Deserialize;
use url::Url;

use super::{Secret, positive};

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
    pub(super) fn finalize(&mut self, dir: &Path, has_mail: bool) -> Result<()> {
        let inline = self.webhook_url.as_ref();
        let file = self.webhook_url_file.as_deref();
        self.webhook_url = Secret::inline_or_file("alerts.webhook_url", inline, file, dir)?;
        ensure!(
            self.webhook_url.as_ref().is_none_or(|url| is_web_url(url.expose())),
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

fn is_web_url(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}
