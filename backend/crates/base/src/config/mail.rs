//! The `[mail]` section, and the SMTP transport that it describes.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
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
    pub(super) fn finalize(&mut self, dir: &Path, public_url: Option<&Url>) -> Result<()> {
        let inline = self.url.as_ref();
        let file = self.url_file.as_deref();
        self.url = Secret::inline_or_file("mail.url", inline, file, dir)?;

        ensure!(
            self.hello_name.as_deref().is_none_or(is_node_name),
            "mail.hello_name: write a host name, such as hpc.example.org"
        );
        if self.hello_name.is_none() {
            self.hello_name = self.default_hello_name(public_url)?;
        }

        self.sender()?;
        self.transport()?;
        Ok(())
    }

    /// The name to greet with. Some relays refuse a client that greets as `[127.0.0.1]`, or with a
    /// name that has no dot.
    fn default_hello_name(&self, public_url: Option<&Url>) -> Result<Option<String>> {
        // lettre takes the URL's path as the name.
        let url = self.url.as_ref().and_then(|url| Url::parse(url.expose()).ok());
        if url.is_some_and(|url| url.path().len() > 1) {
            return Ok(None);
        }

        let sender = self.sender()?;
        let public_host = public_url.and_then(Url::domain).filter(|host| host.contains('.'));
        Ok(Some(public_host.unwrap_or(sender.email.domain()).to_owned()))
    }

    pub fn sender(&self) -> Result<Mailbox> {
        self.from
            .parse()
            .context("mail.from: write an address, such as \"HPC portal <hpc@example.org>\"")
    }

    /// Checks that the mail server answers, and sends nothing.
    pub async fn greet(&self, timeout: Duration) -> Result<()> {
        let transport = self.transport()?;
        let answer = tokio::time::timeout(timeout, transport.test_connection())
            .await
            .context("the mail server does not answer")?;

        let is_connected = answer.context("the mail server")?;
        ensure!(is_connected, "the mail server hung up");
        Ok(())
    }

    pub fn transport(&self) -> Result<AsyncSmtpTransport<Tokio1Executor>> {
        let url = self.url.as_ref().context("mail.url: needed to send mail")?;

        // lettre's own message could quote the password.
        let Ok(mut builder) = AsyncSmtpTransport::<Tokio1Executor>::from_url(url.expose()) else {
            bail!(
                "mail.url: write smtp://HOST:PORT, smtp://HOST?tls=required or smtps://USER:PASSWORD@HOST"
            );
        };

        if let Some(name) = &self.hello_name {
            builder = builder.hello_name(ClientId::Domain(name.clone()));
        }
        Ok(builder.build())
    }
}
