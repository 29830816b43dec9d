//! Making folders, renaming and deleting.

use hpc_portal_shared::words;

use super::Place;
use crate::{
    cluster::sftp::{Attributes, FileError},
    web::AppError,
};

const MOST_DELETED: usize = 10_000;

pub async fn make_folder(place: &Place) -> Result<(), AppError> {
    Ok(place.files().make_folder(&place.entry().await?).await?)
}

pub async fn rename(from: &Place, to: &Place) -> Result<(), AppError> {
    match from.files().rename(&from.removable_entry().await?, &to.entry().await?).await {
        Err(FileError::NoRoom(_)) => Err(AppError::invalid(
            "It cannot be renamed so. A name cannot move to another file system, or into itself.",
        )),
        done => Ok(done?),
    }
}

/// The entry and all that is in it, each folder before what it holds. Links are not followed.
pub async fn contents(place: &Place) -> Result<Vec<(String, Attributes)>, AppError> {
    let (files, path) = (place.files(), place.removable_entry().await?);
    let own = files.find(&path).await?.ok_or_else(|| FileError::Missing(place.path.clone()))?;
    let (mut all, mut next) = (vec![(path, own)], 0);
    while let Some((folder, it)) = all.get(next).cloned() {
        if it.is_folder() {
            all.extend(
                files
                    .list(&folder, MOST_DELETED)
                    .await?
                    .into_iter()
                    .map(|(name, it)| (format!("{folder}/{name}"), it)),
            );
        }
        if all.len() > MOST_DELETED {
            return Err(AppError::invalid(format!(
                "It holds more than {} entries. Delete it over SSH, or in a job.",
                words::grouped(MOST_DELETED as u64)
            )));
        }
        next += 1;
    }
    Ok(all)
}

pub async fn delete(place: &Place, is_recursive: bool) -> Result<(), AppError> {
    let (files, all) = (place.files(), contents(place).await?);
    if all.len() > 1 && !is_recursive {
        return Err(AppError::conflict("The folder is not empty, so nothing was deleted."));
    }
    for (path, it) in all.iter().rev() {
        match if it.is_folder() {
            files.remove_empty_folder(path).await
        } else {
            files.remove(path).await
        } {
            Ok(()) | Err(FileError::Missing(_)) => {}
            Err(FileError::NoRoom(path)) => return Err(FileError::NotWritable(path).into()),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}
