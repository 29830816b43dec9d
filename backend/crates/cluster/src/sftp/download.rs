//! Reading a file's bytes in constant memory.

use std::{ops::Range, time::Duration};

use bytes::Bytes;
use futures_util::Stream;

use super::{
    AHEAD, CHUNK, FOR_READING, FileError, Files, Lane, NO_ATTRIBUTES,
    pool::Lease,
    protocol::{Call, Fault, Field},
    relay,
};

pub struct Download {
    sftp: Lease,
    /// `None` once it has ended.
    handle: Option<Vec<u8>>,
    path: String,
    left: Range<u64>,
    stalled_after: Duration,
}

impl Download {
    async fn next(&mut self) -> Result<Option<Vec<u8>>, FileError> {
        self.batch().await.map_err(|fault| fault.reading(&self.path))
    }

    async fn batch(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        let Some(handle) = self.handle.take() else { return Ok(None) };
        let asked: Vec<(u64, u64)> = self
            .left
            .clone()
            .step_by(CHUNK)
            .take(AHEAD)
            .map(|at| (at, (self.left.end - at).min(CHUNK as u64)))
            .collect();
        for (at, length) in &asked {
            self.sftp
                .send(
                    Call::Read,
                    &[Field::Bytes(&handle), Field::U64(*at), Field::U32(*length as u32)],
                )
                .await?;
        }
        let mut bytes: Vec<u8> = Vec::new();
        for (at, length) in asked {
            match self.sftp.receive().await {
                Err(Fault::End) => {}
                reply => bytes.extend_from_slice(reply?.string()?),
            }
            // After a short read, the later answers start at the wrong place.
            if self.left.start + bytes.len() as u64 != at + length {
                break;
            }
        }
        self.left.start += bytes.len() as u64;
        if bytes.is_empty() || self.left.is_empty() {
            self.sftp.close(&handle).await?;
        } else if self.sftp.settle(0).await != Err(Fault::Broken) {
            self.handle = Some(handle);
        } else {
            return Err(Fault::Broken);
        }
        Ok(Some(bytes).filter(|bytes| !bytes.is_empty()))
    }

    pub fn into_stream(self) -> impl Stream<Item = Result<Bytes, FileError>> + Send + 'static {
        let patience = self.stalled_after;
        let batches = futures_util::stream::try_unfold(self, async |mut download| {
            Ok::<_, FileError>(download.next().await?.map(|bytes| (bytes, download)))
        });
        relay::to_stream(batches, patience)
    }
}

impl Files {
    /// For a client, who sets the pace.
    pub async fn download(&self, path: &str, range: Range<u64>) -> Result<Download, FileError> {
        let is_one_batch = range.end.saturating_sub(range.start) <= (CHUNK * AHEAD) as u64;
        self.open(path, range, if is_one_batch { Lane::Brief } else { Lane::Downloads }).await
    }

    /// Fewer bytes come back if the file ends first.
    pub async fn read(&self, path: &str, range: Range<u64>) -> Result<Vec<u8>, FileError> {
        let mut download = self.open(path, range, Lane::Brief).await?;

        let mut bytes = Vec::new();
        while let Some(piece) = download.next().await? {
            bytes.extend(piece);
        }
        Ok(bytes)
    }

    async fn open(&self, path: &str, range: Range<u64>, lane: Lane) -> Result<Download, FileError> {
        let mut sftp = self.lease_in(lane).await?;
        let handle = sftp
            .open(Call::Open, &[Field::Path(path), FOR_READING, NO_ATTRIBUTES])
            .await
            .map_err(|fault| fault.reading(path))?;

        Ok(Download {
            sftp,
            handle: Some(handle),
            path: path.to_owned(),
            left: range,
            stalled_after: self.stalled_after(),
        })
    }
}
