//! Writing a file beside its place, which it takes only when all of it is on the disk.

use std::{ops::Range, time::Duration};

use hpc_portal_base::secret;
use hpc_portal_shared::timestamp::Timestamp;

use super::{
    AHEAD, AS_NEW, CHUNK, FOR_WRITING, FileError, Files, Lane, NO_ATTRIBUTES,
    pool::Lease,
    protocol::{Attributes, Call, Fault, Field},
};

/// For a large file to reach the disk.
const FLUSH_PATIENCE: Duration = Duration::from_secs(300);
const WITH_SIZE: Field = Field::U32(1);
const WITH_OWNER: Field = Field::U32(2);
const WITH_MODE: Field = Field::U32(4);
const WITH_TIMES: Field = Field::U32(8);

pub struct Upload {
    sftp: Lease,
    handle: Vec<u8>,
    staged: Staged,
    pub written: u64,
}

/// A file beside its place. It holds no connection, and is removed if it is dropped there.
pub struct Staged {
    files: Files,
    path: String,
    partial: String,
    is_kept: bool,
}

impl Files {
    /// `path` must have its links resolved, or the link itself would be replaced.
    pub async fn upload(
        &self,
        path: &str,
        may_replace: bool,
        lane: Lane,
    ) -> Result<Upload, FileError> {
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

        let folder = path.rsplit_once('/').unwrap_or_default().0;
        let partial = format!("{folder}/.hpc-portal-upload-{}", secret::id());
        let attributes: &[Field] =
            if old.is_some() { &[WITH_MODE, Field::U32(0o600)] } else { &[NO_ATTRIBUTES] };

        let mut sftp = self.lease_in(lane).await?;
        let staged = Staged { files: self.clone(), path: path.to_owned(), partial, is_kept: false };
        let handle = sftp
            .open(Call::Open, &[&[Field::Path(&staged.partial), AS_NEW], attributes].concat())
            .await
            .map_err(|fault| fault.writing(path))?;
        Ok(Upload { sftp, handle, staged, written: 0 })
    }
}

impl Upload {
    pub async fn write(&mut self, bytes: &[u8]) -> Result<(), FileError> {
        let outcome = write_at(&mut self.sftp, &self.handle, self.written, bytes).await;
        outcome.map_err(|fault| fault.writing(&self.staged.path))?;

        self.written += bytes.len() as u64;
        Ok(())
    }

    pub async fn finish(mut self) -> Result<Staged, FileError> {
        let outcome = flush(&mut self.sftp, &self.handle).await;
        outcome.map_err(|fault| fault.writing(&self.staged.path))?;
        Ok(self.staged)
    }
}

/// Does not wait for the last answers, so `flush` or `settle` must follow.
async fn write_at(sftp: &mut Lease, handle: &[u8], start: u64, bytes: &[u8]) -> Result<(), Fault> {
    let mut offset = start;

    for chunk in bytes.chunks(CHUNK) {
        let fields = [Field::Bytes(handle), Field::U64(offset), Field::Bytes(chunk)];
        sftp.send(Call::Write, &fields).await?;
        sftp.settle(AHEAD as u32).await?;
        offset += chunk.len() as u64;
    }
    Ok(())
}

async fn flush(sftp: &mut Lease, handle: &[u8]) -> Result<(), Fault> {
    sync(sftp, handle).await?;
    sftp.close(handle).await
}

/// Network file systems report a full quota only here.
async fn sync(sftp: &mut Lease, handle: &[u8]) -> Result<(), Fault> {
    sftp.settle(0).await?;
    sftp.patience = FLUSH_PATIENCE;

    let fields = [Field::Path("fsync@openssh.com"), Field::Bytes(handle)];
    sftp.ask(Call::Extended, &fields).await.map(drop)
}

impl Attributes {
    /// SFTP does not show ACLs, and gives an ACL's mask as the group's rights. Where these differ
    /// from everyone's, a new file with the same mode could let in a group that the ACL keeps out.
    pub fn must_be_rewritten(&self) -> bool {
        (self.mode >> 3) & 0o7 != self.mode & 0o7
    }
}

impl Staged {
    /// The place that it is for.
    pub fn path(&self) -> &str {
        &self.path
    }

    pub async fn attributes(&self) -> Result<Attributes, FileError> {
        self.files.stat(&self.partial).await
    }

    pub async fn set_time(&self, time: Timestamp) -> Result<(), FileError> {
        let seconds = Field::U32(time.0 as u32);
        let call = Field::Path("lsetstat@openssh.com");
        let fields = [call, Field::Path(&self.partial), WITH_TIMES, seconds, seconds];

        let reply = self.files.lease().await?.ask(Call::Extended, &fields).await;
        reply.map(drop).map_err(|fault| fault.writing(&self.path))
    }

    /// For a place where no file is yet.
    pub async fn put_in_place(mut self) -> Result<(), FileError> {
        let fields = [Field::Path(&self.partial), Field::Path(&self.path)];
        let outcome = self.files.change_with(Call::Rename, &fields, &self.path).await;
        self.files.blame_taken_name(outcome, &self.path).await?;

        self.is_kept = true;
        Ok(())
    }

    /// Takes the old file's place in one step, so a job that has it open goes on reading the old bytes.
    pub async fn replace(mut self, old: &Attributes) -> Result<(), FileError> {
        let partial = Field::Path(&self.partial);
        let mut sftp = self.files.lease().await?;

        // The group may not be ours to give. It has no more rights than everyone has.
        let group = [partial, WITH_OWNER, Field::U32(u32::MAX), Field::U32(old.owner.1)];
        sftp.ask(Call::Setstat, &group).await.ok();
        let mode = [partial, WITH_MODE, Field::U32(old.mode & 0o777)];
        sftp.ask(Call::Setstat, &mode).await.map_err(|fault| fault.writing(&self.path))?;
        drop(sftp);

        let fields = [Field::Path("posix-rename@openssh.com"), partial, Field::Path(&self.path)];
        self.files.change_with(Call::Extended, &fields, &self.path).await?;

        self.is_kept = true;
        Ok(())
    }

    /// Copies its `size` bytes into the old file, which so keeps its owner, group and ACL.
    pub async fn rewrite(mut self, old: &Attributes, size: u64) -> Result<(), FileError> {
        let mut sftp = self.files.lease_in(Lane::Uploads).await?;
        let opening = [Field::Path(&self.path), FOR_WRITING, NO_ATTRIBUTES];
        let handle = sftp.open(Call::Open, &opening).await;
        let handle = handle.map_err(|fault| fault.writing(&self.path))?;
        let cut_at = |size: u64| [Field::Bytes(&handle), WITH_SIZE, Field::U64(size)];

        // What needs more room goes first, because it can be taken back when the disk is full.
        let shared = size.min(old.size);
        if let Err(error) = self.copy(&mut sftp, &handle, shared..size).await {
            let is_connected = sftp.settle(0).await != Err(Fault::Broken);
            if is_connected && sftp.ask(Call::Fsetstat, &cut_at(old.size)).await.is_ok() {
                return Err(error);
            }
            return Err(self.keep_for_recovery());
        }

        let is_whole = self.copy(&mut sftp, &handle, 0..shared).await.is_ok()
            && sftp.ask(Call::Fsetstat, &cut_at(size)).await.is_ok()
            && flush(&mut sftp, &handle).await.is_ok();
        if !is_whole {
            return Err(self.keep_for_recovery());
        }
        Ok(())
    }

    async fn copy(
        &self,
        sftp: &mut Lease,
        handle: &[u8],
        range: Range<u64>,
    ) -> Result<(), FileError> {
        let batch = (CHUNK * AHEAD) as u64;

        for start in range.clone().step_by(batch as usize) {
            let end = range.end.min(start + batch);
            let bytes = self.files.read(&self.partial, start..end).await?;
            if bytes.len() as u64 != end - start {
                return Err(FileError::Missing(self.partial.clone()));
            }

            let outcome = write_at(sftp, handle, start, &bytes).await;
            outcome.map_err(|fault| fault.writing(&self.path))?;
        }
        sync(sftp, handle).await.map_err(|fault| fault.writing(&self.path))
    }

    fn keep_for_recovery(&mut self) -> FileError {
        self.is_kept = true;
        FileError::HalfWritten { path: self.path.clone(), whole: self.partial.clone() }
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if !self.is_kept {
            let files = self.files.clone();
            let partial = std::mem::take(&mut self.partial);
            tokio::spawn(async move { files.remove(&partial).await });
        }
    }
}
