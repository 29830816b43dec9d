//! Bringing a purge list up to date. A check that fails takes no file off the list.

use std::{
    collections::HashSet,
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use hpc_portal_base::{clock, clock::DAY, per_user::PerUser};
use hpc_portal_cluster::{
    ClusterUser,
    sftp::{Attributes, FileError, Files, names},
};
use hpc_portal_shared::{system::StorageTier, timestamp::Timestamp};
use tokio::sync::Mutex;

use super::{
    purge,
    purge::{PurgeList, SHOWN},
    purge_scan, tiers,
};
use crate::{app::App, web::Shell};

const LONGEST_LOOK: Duration = Duration::from_secs(8);
/// A scan that failed is tried again this many times sooner than a good one.
const RETRY_FACTOR: u64 = 10;

/// One check at a time for each user's tier, so that a file system that hangs takes one connection.
static TURNS: LazyLock<PerUser<Arc<Mutex<()>>>> =
    LazyLock::new(|| PerUser::keeping_for(Duration::from_secs(600)));

#[derive(Clone, Copy)]
pub struct Care {
    /// For how many seconds a scan serves.
    pub fresh_for: u64,
    /// After this the stored list is given, and the check goes on by itself.
    pub patience: Duration,
}

/// A list for each of the viewer's purged tiers that has one.
pub async fn mine(shell: &Shell, care: Care) -> sqlx::Result<Vec<PurgeList>> {
    let purged = tiers::purged(shell);
    let checks = purged.iter().map(|(user, tier)| current(&shell.app, user, tier, care));

    let lists = futures_util::future::try_join_all(checks).await?;
    Ok(lists.into_iter().flatten().collect())
}

/// `None` if the site has sent no list, and the tier cannot be scanned.
pub async fn current(
    app: &App,
    user: &ClusterUser,
    tier: &StorageTier,
    care: Care,
) -> sqlx::Result<Option<PurgeList>> {
    let system = &user.cluster.system;
    let key = format!("{system} {} {}", user.name, tier.mount);

    let in_turn = async {
        let turns = TURNS.get(&key, async { Arc::default() }).await;
        let turn = turns.lock_owned().await;
        let work = check(app.clone(), user.clone(), tier.clone(), care.fresh_for);
        let work = Box::pin(work);

        let task = tokio::spawn(async move {
            let _turn = turn;
            work.await
        });
        task.await
    };
    if let Ok(Ok(outcome)) = tokio::time::timeout(care.patience, in_turn).await {
        return outcome;
    }

    let known = purge::stored(&app.db, system, &tier.mount, &user.name).await?;
    let blank = || scan_days(tier).map(|_| PurgeList::new(system, &tier.mount, false, Vec::new()));
    let gap = Some("It did not end in time, and goes on. Look again in a moment.".to_owned());
    Ok(known.or_else(blank).map(|list| PurgeList { gap, ..list }))
}

fn scan_days(tier: &StorageTier) -> Option<u32> {
    tier.purge_after_days.filter(|_| tier.path.is_some())
}

fn is_fresh(list: &PurgeList, fresh_for: u64) -> bool {
    match list.failed_at {
        _ if list.is_from_site => true,
        Some(failed_at) => clock::now().seconds_since(failed_at) < fresh_for / RETRY_FACTOR,
        None => clock::now().seconds_since(list.made_at) < fresh_for,
    }
}

async fn check(
    app: App,
    user: ClusterUser,
    tier: StorageTier,
    fresh_for: u64,
) -> sqlx::Result<Option<PurgeList>> {
    let mut known = purge::stored(&app.db, &user.cluster.system, &tier.mount, &user.name).await?;

    if let Some(list) = known.as_mut().filter(|list| is_fresh(list, fresh_for)) {
        let has_changed = look_again(&app, &user, &tier, list).await?;

        // Only a scan can call a file safe: it may have been renamed, and others were just counted.
        if list.is_from_site || !has_changed {
            return Ok(known);
        }
    }
    let Some(days) = scan_days(&tier) else { return Ok(None) };

    let mut list = purge_scan::scan(&app, &user, &tier, days, known).await;
    list.save(&mut *app.db.acquire().await?, &user.name).await?;

    // It may have taken over files that have been moved since the scan before.
    if list.gap.is_some() {
        look_again(&app, &user, &tier, &mut list).await?;
    }
    Ok(Some(list))
}

/// Returns whether a file has gone or has been used. A failure is told but not stored, because the
/// next visit tries again.
async fn look_again(
    app: &App,
    user: &ClusterUser,
    tier: &StorageTier,
    list: &mut PurgeList,
) -> sqlx::Result<bool> {
    let original = list.clone();
    let outcome = drop_what_is_gone(&user.files(), tier, list).await;
    if list.files != original.files {
        list.amend(&app.db, &user.name, &original).await?;
    }

    // A site may send lists to a portal that has no way to the files.
    if let Err(cause) = outcome
        && cause != FileError::NotConfigured
    {
        list.gap.get_or_insert(explain(&cause));
        return Ok(false);
    }
    Ok(list.total < original.total)
}

pub(super) fn explain(cause: &FileError) -> String {
    match cause {
        FileError::Missing(folder) => {
            format!("{} is not there, or is not mounted.", names::shown(folder))
        }
        other => other.to_string(),
    }
}

async fn drop_what_is_gone(
    files: &Files,
    tier: &StorageTier,
    list: &mut PurgeList,
) -> Result<(), FileError> {
    let began = Instant::now();
    let mut present: HashSet<String> = HashSet::new();
    let mut index = 0;

    while index < list.files.len().min(SHOWN) && began.elapsed() < LONGEST_LOOK {
        let file = &mut list.files[index];
        match files.find(&file.path).await {
            Ok(Some(found)) if !list.is_from_site && is_reprieved(tier, &found, file.purge_at) => {
                list.files.remove(index);
                list.total = list.total.saturating_sub(1);
                continue;
            }
            Ok(Some(found)) => file.size = Some(found.size),
            Err(FileError::Denied(_)) => {}
            Err(error) => return Err(error),
            Ok(None) => {
                // On a file system that is not mounted, every file seems to be gone.
                let folder = owners_folder(tier, &file.path);
                if present.insert(folder.to_owned()) {
                    files.stat(folder).await?;
                }

                list.files.remove(index);
                list.total = list.total.saturating_sub(1);
                continue;
            }
        }
        index += 1;
    }
    Ok(())
}

/// Whether the file has been used since a scan found it due at `purge_at`.
fn is_reprieved(tier: &StorageTier, file: &Attributes, purge_at: Timestamp) -> bool {
    let last_use = purge_scan::last_use(tier.purge_clock, file);
    scan_days(tier).is_some_and(|days| last_use.plus(i64::from(days) * DAY) > purge_at)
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
