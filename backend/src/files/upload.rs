//! Uploads, streamed from their sender to the file.

use std::pin::pin;

use futures_util::{Stream, StreamExt};
use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_cluster::sftp::Lane;
use hpc_portal_shared::words;
use tokio::time::timeout;

use super::{
    location::FileLocation,
    versions::{self, Replacing},
};
use crate::{app::App, failure::Failure};

/// Writes a file from its chunks, whole or not at all. Returns the new version.
pub async fn write<Chunk: AsRef<[u8]>, Error>(
    app: &App,
    location: &FileLocation,
    replacing: Replacing,
    chunks: impl Stream<Item = Result<Chunk, Error>>,
) -> Result<String, Failure> {
    let stall_timeout = location.files().stalled_after();
    let mut chunks = pin!(chunks);
    let mut upload = versions::begin_write(app, location, &replacing, Lane::Uploads).await?;

    while let Some(chunk) = timeout(stall_timeout, chunks.next()).await.map_err(interrupted)? {
        let chunk = chunk.map_err(interrupted)?;
        let bytes = chunk.as_ref();

        require_within_limit(app, upload.written + bytes.len() as u64)?;
        upload.write(bytes).await?;
    }

    versions::finish_write(app, location, replacing, upload).await
}

pub fn require_within_limit(app: &App, bytes: u64) -> Result<(), Failure> {
    let max_bytes = app.config.limits.upload_bytes.get();
    if bytes <= max_bytes {
        return Ok(());
    }

    let message = format!(
        "The file is larger than the limit of {}. Copy it with scp or rsync.",
        words::bytes(max_bytes)
    );
    Err(Failure::new(ErrorCode::TooLarge, message))
}

/// The failure of an upload whose sender has stopped, whatever the cause.
pub fn interrupted<Cause>(_: Cause) -> Failure {
    Failure::bad_request("The upload broke off, so the file was not changed.")
}
