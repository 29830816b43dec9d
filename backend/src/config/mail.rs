use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use lettre::{AsyncSmtpTransport, Tokio1Executor, message::Mailbox};
use serde::Deserialize;

use super::Secret;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mail {
    url: Option<Secret>,
    url_file: Option<PathBuf>,
    from: String,
}

impl Mail {
    pub(super) fn settle(&mut self, dir: &Path) -> Result<()> {
        self.url = Secret::either("mail.url", self.url.as_ref(), self.url_file.as_deref(), dir)?;
        self.sender().and(self.transport()).map(drop)
    }

    pub fn sender(&self) -> Result<Mailbox> {
        self.from
            .parse()
            .context("mail.from: write an address, such as \"HPC portal <hpc@example.org>\"")
    }

    pub async fn greet(&self, patience: std::time::Duration) -> Result<()> {
        let answered = tokio::time::timeout(patience, self.transport()?.test_connection()).await;
        anyhow::ensure!(
            answered.context("the mail server does not answer")?.context("the mail server")?,
            "the mail server hung up"
        );
        Ok(())
    }

    pub fn transport(&self) -> Result<AsyncSmtpTransport<Tokio1Executor>> {
        let builder = AsyncSmtpTransport::<Tokio1Executor>::from_url(
            self.url.as_ref().context("mail.url: needed to send mail")?.expose(),
        );
        // lettre's own message could quote the password.
        Ok(builder.map_err(|_| anyhow!("mail.url: write smtp://HOST:PORT, smtp://HOST?tls=required or smtps://USER:PASSWORD@HOST"))?.build())
    }
}
