//! The signer's protocol: one request and one reply on each connection, as JSON. Each side then
//! closes its half.

use std::{path::Path, time::Duration};

use anyhow::{Context, Result};
use hpc_portal_shared::names::{SystemName, UserName};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::UnixStream,
};

use crate::Refusal;

const MAX_MESSAGE_BYTES: u64 = 16 << 10;
const RECEIVE_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Deserialize, Serialize)]
pub struct Request {
    pub system: SystemName,
    pub user: UserName,
    #[serde(flatten)]
    pub kind: CredentialKind,
}

#[derive(Deserialize, Serialize)]
#[serde(tag = "wanted", rename_all = "lowercase")]
pub enum CredentialKind {
    Token,
    Certificate { public_key: String },
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Reply {
    Signed(String),
    Refused(String),
    /// Slurm cannot say whether the account has an admin level.
    Undecided,
    Failed(String),
}

impl From<Refusal> for Reply {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal.to_string())
    }
}

pub async fn send(stream: &mut UnixStream, message: &impl Serialize) -> Result<()> {
    let bytes = serde_json::to_vec(message)?;
    stream.write_all(&bytes).await?;
    Ok(stream.shutdown().await?)
}

pub async fn receive<T: DeserializeOwned>(stream: &mut UnixStream) -> Result<T> {
    let mut bytes = Vec::new();
    let mut limited = stream.take(MAX_MESSAGE_BYTES);
    tokio::time::timeout(RECEIVE_TIMEOUT, limited.read_to_end(&mut bytes))
        .await
        .context("nothing came")??;

    serde_json::from_slice(&bytes).context("the message cannot be read")
}

pub async fn ask(socket: &Path, request: &Request) -> Result<Reply> {
    let mut stream = UnixStream::connect(socket)
        .await
        .with_context(|| format!("cannot connect to {}", socket.display()))?;

    send(&mut stream, request).await?;
    receive(&mut stream).await
}
