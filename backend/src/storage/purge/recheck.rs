//! Looking at a list's first files again, to take off those that have gone or have been used.

use std::{
    collections::HashSet,
    time::{Duration, Instant},
};

use hpc_portal_api_types::storage::PurgeList;
use hpc_portal_cluster::{
    ClusterUser,
    sftp::{Attributes, FileError, Files},
};
use hpc_portal_shared::{system::StorageTier, timestamp::Timestamp};

use super::{list::MAX_SHOWN_FILES, scan, wording};
use crate::{app::App, storage::store::purge_lists};

const MAX_RECHECK_TIME: Duration = Duration::from_secs(8);

/// Updates a list and its stored copy. Returns whether a file has gone or has been used.
///
/// A failure is noted in the list but not stored, because the next visit tries again.
pub async fn recheck(
    app: &App,
    user: &ClusterUser,
    tier: &StorageTier,
    list: &mut PurgeList,
) -> sqlx::Result<bool> {
    let original = list.clone();
    let outcome = update_files(&user.files(), tier, list).await;

    if list.files != original.files {
        purge_lists::amend(&app.db, &user.name, &original, list).await?;
    }

    // A site may send lists to a portal that has no way to the files.
    if let Err(cause) = outcome
        && cause != FileError::NotConfigured
    {
        list.gap.get_or_insert(wording::gap(&cause));
        return Ok(false);
    }

    Ok(list.total < original.total)
}

/// Removes the files that are no longer at risk, and notes the sizes of the others.
async fn update_files(
    files: &Files,
    tier: &StorageTier,
    list: &mut PurgeList,
) -> Result<(), FileError> {
    let began = Instant::now();
    let mut mounted_folders: HashSet<String> = HashSet::new();
    let mut index = 0;

    while index < list.files.len().min(MAX_SHOWN_FILES) && began.elapsed() < MAX_RECHECK_TIME {
        let file = &mut list.files[index];

        let is_at_risk = match files.find(&file.path).await {
            Ok(Some(found)) if !list.is_from_site && was_used(tier, &found, file.purge_at) => false,
            Ok(Some(found)) => {
                file.size = Some(found.size);
                true
            }
            Ok(None) => {
                // On a file system that is not mounted, every file seems to be gone.
                let folder = owners_folder(tier, &file.path);
                if mounted_folders.insert(folder.to_owned()) {
                    files.stat(folder).await?;
                }
                false
            }
            Err(FileError::Denied(_)) => true,
            Err(error) => return Err(error),
        };

        if is_at_risk {
            index += 1;
        } else {
            list.files.remove(index);
            list.total = list.total.saturating_sub(1);
        }
    }

    Ok(())
}

/// Whether the file has been used since a scan found it due at `purge_at`.
fn was_used(tier: &StorageTier, file: &Attributes, purge_at: Timestamp) -> bool {
    scan::purge_days(tier).is_some_and(|days| scan::purge_time(tier, days, file) > purge_at)
}

/// The start of `path` that is as deep as the tier's folders for users.
fn owners_folder<'a>(tier: &'a StorageTier, path: &'a str) -> &'a str {
    let pattern = tier.path.as_deref().unwrap_or(&tier.mount);
    let depth = pattern.split('/').filter(|part| !part.is_empty()).count();

    match path.match_indices('/').nth(depth) {
        Some((end, _)) if end > 0 => &path[..end],
        _ => &tier.mount,
    }
}
