use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use hpc_portal_formats::hardware::is_node_name;
use lettre::{
    AsyncSmtpTransport, Tokio1Executor, message::Mailbox, transport::smtp::extension::ClientId,
};
use serde::Deserialize;
use url::Url;

use super::Secret;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mail {
    url: Option<Secret>,
    url_file: Option<PathBuf>,
    from: String,
    hello_name: Option<String>,
}

impl Mail {
    pub(super) fn settle(&mut self, dir: &Path, public_url: Option<&Url>) -> Result<()> {
        self.url = Secret::either("mail.url", self.url.as_ref(), self.url_file.as_deref(), dir)?;
        ensure!(
            self.hello_name.as_deref().is_none_or(is_node_name),
            "mail.hello_name: write a host name, such as hpc.example.org"
        );
        if self.hello_name.is_none() {
            self.hello_name = self.default_hello_name(public_url)?;
        }

        self.sender().and(self.transport()).map(drop)
    }

    /// Some relays refuse a client that greets as `[127.0.0.1]`, or with a name that has no dot.
    fn default_hello_name(&self, public_url: Option<&Url>) -> Result<Option<String>> {
        // lettre takes the URL's path as the name.
        let url = self.url.as_ref().and_then(|url| Url::parse(url.expose()).ok());
        if url.is_some_and(|url| url.path().len() > 1) {
            return Ok(None);
        }

        let sender = self.sender()?;
        let own = public_url.and_then(Url::domain).filter(|host| host.contains('.'));
        Ok(Some(own.unwrap_or(sender.email.domain()).to_owned()))
    }

    pub fn sender(&self) -> Result<Mailbox> {
        self.from
            .parse()
            .context("mail.from: write an address, such as \"HPC portal <hpc@example.org>\"")
    }

    pub async fn greet(&self, patience: std::time::Duration) -> Result<()> {
        let answered = tokio::time::timeout(patience, self.transport()?.test_connection()).await;
        ensure!(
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
        let builder = builder.map_err(|_| anyhow!("mail.url: write smtp://HOST:PORT, smtp://HOST?tls=required or smtps://USER:PASSWORD@HOST"))?;

        Ok(match self.hello_name.clone() {
            Some(name) => builder.hello_name(ClientId::Domain(name)).build(),
            None => builder.build(),
        })
    }
}
