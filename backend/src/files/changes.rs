//! Making folders, and renaming.

use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_cluster::sftp::{FileError, names};

use super::{location::FileLocation, provided};
use crate::failure::Failure;

pub async fn make_folder(location: &FileLocation) -> Result<(), Failure> {
    let path = location.entry_path().await?;
    Ok(location.files().make_folder(&path).await?)
}

/// Succeeds if the location may be changed, and nothing is there yet.
pub async fn require_free(location: &FileLocation) -> Result<(), Failure> {
    let path = location.entry_path().await?;
    Ok(location.files().require_absent(&path).await?)
}

pub async fn rename(from: &FileLocation, to: &FileLocation) -> Result<(), Failure> {
    let files = from.files();
    let old_path = provided::removable_path(from).await?;
    let new_path = to.entry_path().await?;

    match files.rename(&old_path, &new_path).await {
        Ok(()) => Ok(()),
        Err(FileError::NotWritable(_)) => {
            let source = names::shown(from.path());
            let target = names::shown(to.path());

            let message = format!("You may not move {source} to {target}.");
            Err(Failure::new(ErrorCode::FileDenied, message))
        }
        Err(FileError::NoRoom(_)) => Err(Failure::invalid(
            "It cannot be renamed so. A name cannot move to another file system, or into itself.",
        )),
        Err(FileError::Missing(_)) if files.find(from.path()).await?.is_some() => {
            Err(to.missing_folder())
        }
        Err(error) => Err(error.into()),
    }
}
