//! Making a purge list, and finding the stored one that counts.

use hpc_portal_api_types::storage::{DoomedFile, PurgeList};
use hpc_portal_base::clock::{self, DAY};
use hpc_portal_shared::names::{SystemName, UserName};

use crate::{database::SharedReads, storage::store::purge_lists};

/// This many of a list's first files are shown, and looked at again whenever they are.
pub const MAX_SHOWN_FILES: usize = 200;
const MAX_STORED_FILES: usize = 5000;
const MAX_SITE_LIST_AGE_SECONDS: i64 = 31 * DAY;

/// A list of the files that the site says it will purge.
pub fn from_site(system: &SystemName, mount: &str, files: Vec<DoomedFile>) -> PurgeList {
    PurgeList { is_from_site: true, ..from_scan(system, mount, files) }
}

/// A list of the files that a scan has found. It counts them all, and names those due soonest.
pub fn from_scan(system: &SystemName, mount: &str, mut files: Vec<DoomedFile>) -> PurgeList {
    let total = files.len() as u64;
    files.sort_by(|left, right| (left.purge_at, &left.path).cmp(&(right.purge_at, &right.path)));
    files.truncate(MAX_STORED_FILES);

    PurgeList {
        system: system.clone(),
        tier: mount.to_owned(),
        is_from_site: false,
        made_at: clock::now(),
        files,
        total,
        gap: None,
        failed_at: None,
    }
}

/// The site's list if there is a recent one, or else the last scan.
pub async fn stored_list(
    reads: &SharedReads,
    system: &SystemName,
    mount: &str,
    user: &UserName,
) -> sqlx::Result<Option<PurgeList>> {
    let site_list_cutoff = clock::now().plus(-MAX_SITE_LIST_AGE_SECONDS);
    purge_lists::find(reads, system, mount, user, site_list_cutoff).await
}
