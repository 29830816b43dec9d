//! Why the gateway would not do something. The messages are for the user.

use hpc_portal_slurm as slurm;

use crate::sftp::FileError;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The controller does not answer.
    #[error("{0}")]
    Outage(String),
    /// Slurm does not show the portal what it would need to know.
    #[error("{0}")]
    Hidden(String),
    /// The person has no account that the portal may act as.
    #[error("{0}")]
    NoAccount(String),
    #[error("The centre does not let files on this system be changed through the portal.")]
    FilesReadOnly,
    #[error(transparent)]
    Slurm(#[from] slurm::Error),
    #[error(transparent)]
    File(#[from] FileError),
}
