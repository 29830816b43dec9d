//! Making folders, renaming and deleting.

use std::{collections::HashSet, path::Path};

use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_base::workers;
use hpc_portal_cluster::sftp::{Attributes, FileError, Files, names};
use hpc_portal_shared::words;

use super::Place;
use crate::failure::Failure;

const MAX_DELETED: usize = 10_000;
const MAX_NAMED: usize = 100;

pub async fn make_folder(place: &Place) -> Result<(), Failure> {
    Ok(place.files().make_folder(&place.entry().await?).await?)
}

pub async fn rename(from: &Place, to: &Place) -> Result<(), Failure> {
    match from.files().rename(&from.removable_entry().await?, &to.entry().await?).await {
        Err(FileError::NotWritable(_)) => Err(Failure::new(
            ErrorCode::FileDenied,
            format!("You may not move {} to {}.", names::shown(&from.path), names::shown(&to.path)),
        )),
        Err(FileError::NoRoom(_)) => Err(Failure::invalid(
            "It cannot be renamed so. A name cannot move to another file system, or into itself.",
        )),
        Err(FileError::Missing(_)) if from.files().find(&from.path).await?.is_some() => {
            Err(Failure::not_found(format!("There is no folder {}.", names::shown(to.folder()))))
        }
        done => Ok(done?),
    }
}

/// The entry and all that is in it, each folder before what it holds. Links are not followed.
pub async fn contents(place: &Place) -> Result<Vec<(String, Attributes)>, Failure> {
    let files = place.files();
    let path = place.removable_entry().await?;
    let own = files.find(&path).await?.ok_or_else(|| FileError::Missing(place.path.clone()))?;
    let mut all = vec![(path, own)];
    let mut next = 0;
    while let Some((folder, it)) = all.get(next).cloned() {
        if it.is_folder() {
            let entries = match files.list(&folder, MAX_DELETED).await {
                Err(FileError::Denied(_)) => return Err(refusal(&folder)),
                entries => entries?,
            };
            all.extend(
                entries.into_iter().map(|(name, entry)| (format!("{folder}/{name}"), entry)),
            );
        }
        if all.len() > MAX_DELETED {
            return Err(Failure::invalid(format!(
                "It holds more than {} entries. Delete it over SSH, or in a job.",
                words::grouped(MAX_DELETED as u64)
            )));
        }
        next += 1;
    }
    Ok(all)
}

pub async fn delete(place: &Place, is_recursive: bool) -> Result<(), Failure> {
    let files = place.files();
    let mut all = contents(place).await?;
    if all.len() > 1 && !is_recursive {
        return Err(Failure::conflict("The folder is not empty, so nothing was deleted."));
    }
    require_removable(&files, &all).await?;
    require_writable_folders(place, &all).await?;

    // One folder is finished before the next is begun, so what is gone can be said in few words.
    workers::run(|| all.sort_by(|one, other| Path::new(&one.0).cmp(Path::new(&other.0)))).await;
    super::see_through(async move { remove_all(&files, &all).await }).await
}

async fn remove_all(files: &Files, all: &[(String, Attributes)]) -> Result<(), Failure> {
    for (index, (path, entry)) in all.iter().enumerate().rev() {
        let outcome = if entry.is_folder() {
            files.remove_empty_folder(path).await
        } else {
            files.remove(path).await
        };

        let cause = match outcome {
            Ok(()) | Err(FileError::Missing(_)) => continue,
            Err(FileError::NoRoom(_)) => Failure::conflict(format!(
                "{} could not be deleted. It may be in use, read-only, or have new files in it.",
                names::shown(path)
            )),
            Err(error) => error.into(),
        };
        return Err(stopped(cause, &all[index + 1..], all.len()));
    }
    Ok(())
}

fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').unwrap_or_default().0
}

fn refusal(path: &str) -> Failure {
    let message = format!("You may not delete {}, so nothing was deleted.", names::shown(path));
    Failure::new(ErrorCode::FileDenied, message)
}

/// The right to remove an entry lies with its folder, and in a sticky folder with its owner too.
async fn require_removable(files: &Files, all: &[(String, Attributes)]) -> Result<(), Failure> {
    let mut tried: HashSet<(&str, u32)> = HashSet::new();

    for (path, entry) in all {
        if tried.insert((folder_of(path), entry.owner.0))
            && !files.may_remove(path, entry.is_folder()).await?
        {
            return Err(refusal(path));
        }
    }
    Ok(())
}

/// An NFS client leaves a folder's rights to its server, which `may_remove` never reaches. So each
/// folder that is not plainly the user's own is tried with a real write.
async fn require_writable_folders(
    place: &Place,
    all: &[(String, Attributes)],
) -> Result<(), Failure> {
    // A single removal cannot stop half way.
    let [(top, _), _, ..] = all else { return Ok(()) };

    let files = place.files();
    let user = match files.stat(&place.home).await {
        Err(FileError::Missing(_) | FileError::Denied(_)) => None,
        home => Some(home?.owner.0),
    };
    let is_own = |folder: &Attributes| Some(folder.owner.0) == user && folder.mode & 0o300 == 0o300;

    let mut settled: HashSet<&str> = HashSet::new();
    if is_own(&files.stat(&format!("{}/", folder_of(top))).await?) {
        settled.insert(folder_of(top));
    }
    for (path, entry) in all {
        if settled.insert(folder_of(path)) && !files.may_write_in(folder_of(path)).await? {
            return Err(refusal(path));
        }
        if is_own(entry) {
            settled.insert(path);
        }
    }
    Ok(())
}

/// Says what is gone, where a delete has stopped half way. `removed` is in the order of its paths.
fn stopped(cause: Failure, removed: &[(String, Attributes)], total: usize) -> Failure {
    if removed.is_empty() {
        return cause;
    }

    let paths: HashSet<&str> = removed.iter().map(|(path, _)| path.as_str()).collect();
    let outermost = removed.iter().filter(|(path, _)| !paths.contains(folder_of(path)));
    let mut list: Vec<String> = outermost
        .map(|(path, entry)| {
            let contents = if entry.is_folder() { " with all that it held" } else { "" };
            format!("{}{contents}", names::shown(path))
        })
        .collect();

    if list.len() > MAX_NAMED {
        let more = list.split_off(MAX_NAMED).len();
        list.push(format!("the {more} others whose paths sort after these"));
    }
    let message = format!(
        "{} The delete stopped there, after {} of {total} entries. These are gone: {}.",
        cause.message,
        removed.len(),
        words::listed(&list)
    );
    Failure::new(ErrorCode::PartlyDeleted, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_delete_that_stops_says_what_is_gone() {
        let removed = ["/a/b", "/a/c"].map(|path| (path.to_owned(), Attributes::default()));
        let error = stopped(FileError::Unavailable.into(), &removed, 5);
        assert!(error.message.ends_with("after 2 of 5 entries. These are gone: /a/b and /a/c."));
        assert_eq!(
            [error.code, stopped(FileError::Unavailable.into(), &[], 5).code],
            [ErrorCode::PartlyDeleted, ErrorCode::FilesUnavailable]
        );
    }
}
