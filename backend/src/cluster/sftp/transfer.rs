//! Moving a file's bytes in constant memory.

use std::{ops::Range, time::Duration};

use axum::body::Body;

use super::{
    AS_NEW, FOR_READING, FileError, Files, NO_ATTRIBUTES,
    pool::Lease,
    protocol::{Attributes, Call, Fault, Field},
};
use crate::secret;

/// The largest read or write that every SFTP server must allow.
const CHUNK: usize = 32 << 10;
/// Requests that are sent before the first is answered.
const AHEAD: usize = 16;
/// For a large file to reach the disk.
const FLUSH_PATIENCE: Duration = Duration::from_secs(300);
const WITH_OWNER: Field = Field::U32(2);
const WITH_MODE: Field = Field::U32(4);

pub struct Download {
    sftp: Lease,
    /// `None` once it has ended.
    handle: Option<Vec<u8>>,
    path: String,
    left: Range<u64>,
}

impl Download {
    pub async fn next(&mut self) -> Result<Option<Vec<u8>>, FileError> {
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

    pub fn into_body(self) -> Body {
        Body::from_stream(futures_util::stream::try_unfold(self, async |mut it| {
            Ok::<_, FileError>(it.next().await?.map(|bytes| (bytes, it)))
        }))
    }
}

/// Writes beside the file, and takes its place only when all is on the disk.
pub struct Upload {
    files: Files,
    sftp: Lease,
    handle: Vec<u8>,
    path: String,
    /// `None` once it has been renamed.
    partial: Option<String>,
    old: Option<Attributes>,
    pub written: u64,
}

impl Files {
    pub async fn download(&self, path: &str, range: Range<u64>) -> Result<Download, FileError> {
        let mut sftp = self.lease().await?;
        let handle = sftp
            .open(Call::Open, &[Field::Path(path), FOR_READING, NO_ATTRIBUTES])
            .await
            .map_err(|fault| fault.reading(path))?;
        Ok(Download { sftp, handle: Some(handle), path: path.to_owned(), left: range })
    }

    /// `path` must have its links resolved, or the link itself would be replaced.
    pub async fn upload(&self, path: &str, may_replace: bool) -> Result<Upload, FileError> {
        let old = self.find(path).await?;
        match old {
            Some(old) if !may_replace || !old.is_file() => {
                return Err(FileError::Exists(path.to_owned()));
            }
            Some(_) if !self.can_overwrite(path).await? => {
                return Err(FileError::NotWritable(path.to_owned()));
            }
            _ => {}
        }
        let partial = format!(
            "{}/.hpc-portal-upload-{}",
            path.rsplit_once('/').unwrap_or_default().0,
            secret::id()
        );
        let attributes: &[Field] =
            if old.is_some() { &[WITH_MODE, Field::U32(0o600)] } else { &[NO_ATTRIBUTES] };
        let mut sftp = self.lease().await?;
        let handle = sftp
            .open(Call::Open, &[&[Field::Path(&partial), AS_NEW], attributes].concat())
            .await
            .map_err(|fault| fault.writing(path))?;
        Ok(Upload {
            files: self.clone(),
            sftp,
            handle,
            path: path.to_owned(),
            partial: Some(partial),
            old,
            written: 0,
        })
    }
}

impl Upload {
    pub async fn write(&mut self, bytes: &[u8]) -> Result<(), FileError> {
        for chunk in bytes.chunks(CHUNK) {
            let sent = self
                .sftp
                .send(
                    Call::Write,
                    &[Field::Bytes(&self.handle), Field::U64(self.written), Field::Bytes(chunk)],
                )
                .await;
            sent.map_err(|fault| fault.writing(&self.path))?;
            self.sftp.settle(AHEAD as u32).await.map_err(|fault| fault.writing(&self.path))?;
            self.written += chunk.len() as u64;
        }
        Ok(())
    }

    pub async fn finish(mut self) -> Result<(), FileError> {
        self.take_its_place().await.map_err(|fault| fault.writing(&self.path))?;
        self.partial = None;
        Ok(())
    }

    async fn take_its_place(&mut self) -> Result<(), Fault> {
        let (sftp, handle) = (&mut self.sftp, Field::Bytes(&self.handle));
        sftp.settle(0).await?;
        if let Some(old) = self.old {
            // The owner may not be ours to give, but the group usually is. Another group must not get its rights.
            let has_group = sftp
                .ask(
                    Call::Fsetstat,
                    &[handle, WITH_OWNER, Field::U32(u32::MAX), Field::U32(old.owner.1)],
                )
                .await
                .is_ok();
            sftp.ask(
                Call::Fsetstat,
                &[handle, WITH_MODE, Field::U32(old.mode & if has_group { 0o777 } else { 0o707 })],
            )
            .await?;
        }
        // Network file systems report a full quota only here.
        sftp.patience = FLUSH_PATIENCE;
        sftp.ask(Call::Extended, &[Field::Path("fsync@openssh.com"), handle]).await?;
        sftp.close(&self.handle).await?;
        let (from, to) =
            (Field::Path(self.partial.as_deref().unwrap_or_default()), Field::Path(&self.path));
        match self.old {
            Some(_) => sftp
                .ask(Call::Extended, &[Field::Path("posix-rename@openssh.com"), from, to])
                .await
                .map(drop),
            None => sftp.ask(Call::Rename, &[from, to]).await.map(drop),
        }
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        if let Some((partial, files)) =
            self.partial.take().map(|partial| (partial, self.files.clone()))
        {
            tokio::spawn(async move { files.remove(&partial).await });
        }
    }
}
