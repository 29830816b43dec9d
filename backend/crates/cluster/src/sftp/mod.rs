//! Users' files, over SFTP as that user, so that the kernel decides what they may do.

mod download;
pub mod names;
mod pool;
pub mod protocol;
mod relay;
mod transport;
mod upload;

use std::time::Duration;

use hpc_portal_base::secret;
pub use pool::{Lane, Pool};
pub use protocol::Attributes;
pub use transport::Transport;
pub use upload::{Staged, Upload};

use self::{
    names::shown,
    pool::Lease,
    protocol::{Call, Fault, Field, Reply},
};
use crate::ClusterUser;

/// The largest read or write that every SFTP server must allow.
const CHUNK: usize = 32 << 10;
/// Requests that are sent before the first is answered.
const AHEAD: usize = 16;
const FOR_READING: Field = Field::U32(0x01);
const FOR_WRITING: Field = Field::U32(0x02);
const AS_NEW: Field = Field::U32(0x02 | 0x08 | 0x20);
const NO_ATTRIBUTES: Field = Field::U32(0);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FileError {
    #[error("This portal is not set up to read files on this system.")]
    NotConfigured,
    #[error("{0}")]
    NotSigned(hpc_portal_slurm::Error),
    #[error("The file system does not answer.")]
    Unavailable,
    #[error("You have too many transfers under way. Wait for one to end.")]
    Busy,
    #[error("The transfer stood still for too long.")]
    Stalled,
    #[error("The file system stopped answering, so it is not known whether {} was changed.", shown(.0))]
    Unconfirmed(String),
    #[error("{} was written only in part. The whole new file is at {}.", shown(.path), shown(.whole))]
    HalfWritten { path: String, whole: String },
    #[error("There is no file at {}.", shown(.0))]
    Missing(String),
    #[error("You may not read {}.", shown(.0))]
    Denied(String),
    #[error("You cannot write {}.", shown(.0))]
    NotWritable(String),
    #[error("{} is not a regular file.", shown(.0))]
    NotAFile(String),
    #[error("{} already exists.", shown(.0))]
    Exists(String),
    #[error("{} could not be written, and is as it was. The disk or your quota of bytes or files may be full.", shown(.0))]
    NoRoom(String),
}

impl Fault {
    fn reading(self, path: &str) -> FileError {
        match self {
            Self::Missing | Self::End => FileError::Missing(path.to_owned()),
            Self::Denied | Self::Failed => FileError::Denied(path.to_owned()),
            Self::Broken => FileError::Unavailable,
        }
    }

    fn writing(self, path: &str) -> FileError {
        match self {
            Self::Denied => FileError::NotWritable(path.to_owned()),
            Self::Failed => FileError::NoRoom(path.to_owned()),
            _ => self.reading(path),
        }
    }
}

#[derive(Clone)]
pub struct Files(pub(super) ClusterUser);

impl Files {
    async fn lease(&self) -> Result<Lease, FileError> {
        self.lease_in(Lane::Brief).await
    }

    async fn lease_in(&self, lane: Lane) -> Result<Lease, FileError> {
        self.0.cluster.sftp.lease(&self.0.cluster.signer, &self.0.name, lane).await
    }

    /// How long a transfer waits for its client before it is given up.
    pub fn stalled_after(&self) -> Duration {
        self.0.cluster.sftp.stalled_after
    }

    async fn look<T>(
        &self,
        call: Call,
        path: &str,
        read: fn(&mut Reply) -> Result<T, Fault>,
    ) -> Result<T, FileError> {
        let reply = self.lease().await?.ask(call, &[Field::Path(path)]).await;
        reply.and_then(|mut reply| read(&mut reply)).map_err(|fault| fault.reading(path))
    }

    async fn change(&self, call: Call, path: &str, more: &[Field<'_>]) -> Result<(), FileError> {
        self.change_with(call, &[&[Field::Path(path)], more].concat(), path).await
    }

    /// `path` is the one that an error names.
    async fn change_with(
        &self,
        call: Call,
        fields: &[Field<'_>],
        path: &str,
    ) -> Result<(), FileError> {
        let reply = self.lease().await?.ask(call, fields).await;

        match reply {
            Ok(_) => Ok(()),
            Err(Fault::Broken) => Err(FileError::Unconfirmed(path.to_owned())),
            Err(fault) => Err(fault.writing(path)),
        }
    }

    /// With every link followed. `.` is where the user's session starts.
    pub async fn real_path(&self, path: &str) -> Result<String, FileError> {
        Ok(self
            .look(Call::Realpath, path, Reply::names)
            .await?
            .pop()
            .ok_or(FileError::Unavailable)?
            .0)
    }

    /// Of what a link leads to.
    pub async fn stat(&self, path: &str) -> Result<Attributes, FileError> {
        self.look(Call::Stat, path, Reply::attributes).await
    }

    /// Of a link itself. `None` if there is nothing.
    pub async fn find(&self, path: &str) -> Result<Option<Attributes>, FileError> {
        match self.look(Call::Lstat, path, Reply::attributes).await {
            Err(FileError::Missing(_)) => Ok(None),
            found => found.map(Some),
        }
    }

    /// Opening anything but a regular file, such as a pipe, could block for ever.
    pub async fn regular(&self, path: &str) -> Result<Attributes, FileError> {
        Some(self.stat(path).await?)
            .filter(Attributes::is_file)
            .ok_or_else(|| FileError::NotAFile(path.to_owned()))
    }

    pub async fn size(&self, path: &str) -> Result<u64, FileError> {
        Ok(self.regular(path).await?.size)
    }

    /// Succeeds for a directory that the user may enter.
    pub async fn require_directory(&self, path: &str) -> Result<(), FileError> {
        if !self.stat(path).await?.is_folder() {
            return Err(FileError::NotAFile(path.to_owned()));
        }
        self.stat(&format!("{path}/.")).await.map(drop)
    }

    /// The size of the file system, and what is free in it.
    pub async fn capacity(&self, path: &str) -> Result<(u64, u64), FileError> {
        let reply = self
            .lease()
            .await?
            .ask(Call::Extended, &[Field::Path("statvfs@openssh.com"), Field::Path(path)])
            .await;
        let figures =
            reply.and_then(|mut it| Ok([it.u64()?, it.u64()?, it.u64()?, it.u64()?, it.u64()?]));
        let [_, block, blocks, _, available] = figures.map_err(|fault| fault.reading(path))?;
        Ok((blocks.saturating_mul(block), available.saturating_mul(block)))
    }

    /// A folder's entries in no order. It stops once it has more than `most`.
    pub async fn list(
        &self,
        path: &str,
        most: usize,
    ) -> Result<Vec<(String, Attributes)>, FileError> {
        let mut sftp = self.lease().await?;
        let mut all = Vec::new();
        let listing = async {
            let handle = sftp.open(Call::Opendir, &[Field::Path(path)]).await?;
            let more = [Field::Bytes(&handle)];
            sftp.send(Call::Readdir, &more).await?;
            while all.len() <= most {
                sftp.send(Call::Readdir, &more).await?;
                match sftp.receive().await {
                    Err(Fault::End) => break,
                    reply => all.extend(
                        reply?.names()?.into_iter().filter(|(name, _)| name != "." && name != ".."),
                    ),
                }
            }
            sftp.close(&handle).await
        };
        listing.await.map_err(|fault| fault.reading(path))?;
        drop(sftp);

        // A folder that may be read but not entered is listed as empty, whatever it holds.
        if all.is_empty() {
            self.look(Call::Stat, &format!("{path}/."), Reply::attributes).await.map_err(
                |error| match error {
                    FileError::Denied(_) => FileError::Denied(path.to_owned()),
                    other => other,
                },
            )?;
        }
        Ok(all)
    }

    /// Found by trying, with an empty file that is removed at once: a mode says nothing of ACLs,
    /// read-only mounts or a full quota of files.
    pub async fn can_create_in(&self, directory: &str) -> Result<bool, FileError> {
        let path = format!("{directory}/.hpc-portal-{}", secret::id());
        let created = self.can_open(&path, AS_NEW).await?;
        if created {
            self.remove(&path).await.ok();
        }
        Ok(created)
    }

    /// For something that exists. It is left as it is.
    pub async fn can_overwrite(&self, path: &str) -> Result<bool, FileError> {
        match self.stat(path).await {
            Ok(it) if it.is_file() => self.can_open(path, FOR_WRITING).await,
            Ok(it) => Ok(!it.is_folder()),
            Err(FileError::Denied(_)) => Ok(false),
            Err(error) => Err(error),
        }
    }

    async fn can_open(&self, path: &str, how: Field<'_>) -> Result<bool, FileError> {
        let mut sftp = self.lease().await?;
        match sftp.open(Call::Open, &[Field::Path(path), how, NO_ATTRIBUTES]).await {
            Ok(handle) => Ok(sftp.close(&handle).await.is_ok()),
            Err(Fault::Broken) => Err(FileError::Unavailable),
            Err(_) => Ok(false),
        }
    }

    pub async fn require_absent(&self, path: &str) -> Result<(), FileError> {
        self.find(path).await?.map_or(Ok(()), |_| Err(FileError::Exists(path.to_owned())))
    }

    pub async fn remove(&self, path: &str) -> Result<(), FileError> {
        self.change(Call::Remove, path, &[]).await
    }

    pub async fn remove_empty_folder(&self, path: &str) -> Result<(), FileError> {
        self.change(Call::Rmdir, path, &[]).await
    }

    /// Found without harm, by the call that is for the other kind of entry: the kernel checks the
    /// right to remove it before it sees that the kind is wrong.
    pub async fn may_remove(&self, path: &str, is_folder: bool) -> Result<bool, FileError> {
        let wrong_call = if is_folder { Call::Remove } else { Call::Rmdir };
        match self.change(wrong_call, path, &[]).await {
            Err(FileError::NotWritable(_)) => Ok(false),
            Ok(()) | Err(FileError::Missing(_) | FileError::NoRoom(_)) => Ok(true),
            Err(FileError::Unconfirmed(_)) => Err(FileError::Unavailable),
            Err(error) => Err(error),
        }
    }

    /// Unlike `can_create_in`, this is true where only a full disk or quota stands in the way.
    pub async fn may_write_in(&self, directory: &str) -> Result<bool, FileError> {
        let path = format!("{directory}/.hpc-portal-{}", secret::id());

        match self.change(Call::Mkdir, &path, &[NO_ATTRIBUTES]).await {
            Ok(()) => self.remove_empty_folder(&path).await.map(|()| true),
            Err(FileError::NotWritable(_)) => Ok(false),
            Err(FileError::Missing(_) | FileError::NoRoom(_)) => Ok(true),
            Err(FileError::Unconfirmed(_)) => Err(FileError::Unavailable),
            Err(error) => Err(error),
        }
    }

    /// It never replaces anything.
    pub async fn rename(&self, from: &str, to: &str) -> Result<(), FileError> {
        self.require_absent(to).await?;
        let outcome = self.change(Call::Rename, from, &[Field::Path(to)]).await;
        self.blame_taken_name(outcome, to).await
    }

    pub async fn make_folder(&self, path: &str) -> Result<(), FileError> {
        self.require_absent(path).await?;
        let outcome = self.change(Call::Mkdir, path, &[NO_ATTRIBUTES]).await;
        self.blame_taken_name(outcome, path).await
    }

    /// The protocol has one code for a full disk, and for a name that someone has just taken.
    async fn blame_taken_name(
        &self,
        outcome: Result<(), FileError>,
        name: &str,
    ) -> Result<(), FileError> {
        if let Err(FileError::NoRoom(_)) = outcome {
            self.require_absent(name).await?;
        }
        outcome
    }

    /// As `mkdir -p`, for an absolute path.
    pub async fn make_directories(&self, path: &str) -> Result<(), FileError> {
        let mut made = String::new();
        for name in path.split('/').filter(|name| !name.is_empty()) {
            made = format!("{made}/{name}");
            if !self.stat(&made).await.is_ok_and(|it| it.is_folder()) {
                self.change(Call::Mkdir, &made, &[NO_ATTRIBUTES]).await?;
            }
        }
        Ok(())
    }
}
