//! Why something could not be done with a user's file. The messages are for the user.

use hpc_portal_slurm as slurm;

use super::{names::shown, protocol::Fault};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FileError {
    #[error("This portal is not set up to read files on this system.")]
    NotConfigured,
    #[error("{0}")]
    NotSigned(slurm::Error),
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
    pub(super) fn while_reading(self, path: &str) -> FileError {
        match self {
            Self::Missing | Self::End => FileError::Missing(path.to_owned()),
            Self::Denied | Self::Failed => FileError::Denied(path.to_owned()),
            Self::Broken => FileError::Unavailable,
        }
    }

    pub(super) fn while_writing(self, path: &str) -> FileError {
        match self {
            Self::Denied => FileError::NotWritable(path.to_owned()),
            Self::Failed => FileError::NoRoom(path.to_owned()),
            Self::Missing | Self::End | Self::Broken => self.while_reading(path),
        }
    }
}
