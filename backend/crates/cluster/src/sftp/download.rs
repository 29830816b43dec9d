//! Reading a file's bytes in constant memory.

use std::{ops::Range, time::Duration};

use bytes::Bytes;
use futures_util::{Stream, stream};

use super::{
    BATCH_BYTES, CHUNK_BYTES, FileError, Files, Lane, MAX_PENDING_REQUESTS,
    pool::Lease,
    protocol::{Call, Fault, Field, NO_ATTRIBUTES, OPEN_FOR_READING},
    relay,
};

pub struct Download {
    sftp: Lease,
    /// The open file. It is `None` once the download has ended.
    handle: Option<Vec<u8>>,
    path: String,
    remaining: Range<u64>,
    stall_timeout: Duration,
}

impl Download {
    pub fn into_stream(self) -> impl Stream<Item = Result<Bytes, FileError>> + Send + 'static {
        let stall_timeout = self.stall_timeout;
        let batches = stream::try_unfold(self, async |mut download| {
            let batch = download.next_batch().await?;
            Ok::<_, FileError>(batch.map(|bytes| (bytes, download)))
        });

        relay::to_stream(batches, stall_timeout)
    }

    async fn next_batch(&mut self) -> Result<Option<Vec<u8>>, FileError> {
        self.read_batch().await.map_err(|fault| fault.while_reading(&self.path))
    }

    async fn read_batch(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        let Some(handle) = self.handle.take() else {
            return Ok(None);
        };

        let chunks = self.request_chunks(&handle).await?;
        let bytes = self.receive_chunks(chunks).await?;
        self.remaining.start += bytes.len() as u64;

        if bytes.is_empty() || self.remaining.is_empty() {
            self.sftp.close(&handle).await?;
        } else {
            self.sftp.discard_pending().await?;
            self.handle = Some(handle);
        }

        if bytes.is_empty() { Ok(None) } else { Ok(Some(bytes)) }
    }

    /// Asks for the chunks of one batch, and returns their ranges.
    async fn request_chunks(&mut self, handle: &[u8]) -> Result<Vec<Range<u64>>, Fault> {
        let starts = self.remaining.clone().step_by(CHUNK_BYTES).take(MAX_PENDING_REQUESTS);
        let mut chunks = Vec::new();

        for start in starts {
            let length = (self.remaining.end - start).min(CHUNK_BYTES as u64);
            let fields = [Field::Bytes(handle), Field::U64(start), Field::U32(length as u32)];

            self.sftp.send(Call::Read, &fields).await?;
            chunks.push(start..start + length);
        }
        Ok(chunks)
    }

    async fn receive_chunks(&mut self, chunks: Vec<Range<u64>>) -> Result<Vec<u8>, Fault> {
        let mut bytes = Vec::new();

        for chunk in chunks {
            match self.sftp.receive().await {
                Ok(mut reply) => bytes.extend_from_slice(reply.string()?),
                Err(Fault::End) => {}
                Err(fault) => return Err(fault),
            }

            // After a short read, the later answers start at the wrong place.
            if self.remaining.start + bytes.len() as u64 != chunk.end {
                break;
            }
        }
        Ok(bytes)
    }
}

impl Files {
    /// Opens part of a file for a client, who sets the pace.
    pub async fn download(&self, path: &str, range: Range<u64>) -> Result<Download, FileError> {
        let is_one_batch = range.end.saturating_sub(range.start) <= BATCH_BYTES;
        let lane = if is_one_batch { Lane::Brief } else { Lane::Downloads };

        self.open(path, range, lane).await
    }

    /// Reads part of a file. Fewer bytes come back if the file ends first.
    pub async fn read(&self, path: &str, range: Range<u64>) -> Result<Vec<u8>, FileError> {
        let mut download = self.open(path, range, Lane::Brief).await?;

        let mut bytes = Vec::new();
        while let Some(batch) = download.next_batch().await? {
            bytes.extend(batch);
        }
        Ok(bytes)
    }

    async fn open(&self, path: &str, range: Range<u64>, lane: Lane) -> Result<Download, FileError> {
        let mut sftp = self.lease_in(lane).await?;

        let fields = [Field::Path(path), OPEN_FOR_READING, NO_ATTRIBUTES];
        let handle =
            sftp.open(Call::Open, &fields).await.map_err(|fault| fault.while_reading(path))?;

        Ok(Download {
            sftp,
            handle: Some(handle),
            path: path.to_owned(),
            remaining: range,
            stall_timeout: self.stalled_after(),
        })
    }
}
