//! Bringing a purge list up to date. A check that fails takes no file off the list.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use futures_util::{FutureExt, future::try_join_all};
use hpc_portal_api_types::storage::PurgeList;
use hpc_portal_base::clock;
use hpc_portal_cluster::ClusterUser;
use hpc_portal_shared::{
    names::{SystemName, UserName},
    system::StorageTier,
};
use moka::{policy::EvictionPolicy, sync::Cache};
use serde::Deserialize;
use tokio::{sync::Mutex, time::timeout};

use super::{
    list::{self, stored_list},
    recheck::recheck,
    scan,
};
use crate::{
    app::App,
    storage::{reader::Reader, store::purge_lists, tiers},
};

/// How long a scan serves before a visit to a storage page starts another.
const MAX_SCAN_AGE_SECONDS: u64 = 600;
/// How long a request for the lists themselves waits for their checks.
const LISTS_TIMEOUT: Duration = Duration::from_secs(30);
/// A scan that failed is tried again this many times sooner than a good one.
const RETRY_FACTOR: u64 = 10;

const LOCK_LIFETIME: Duration = Duration::from_secs(600);
const MAX_LOCKS: u64 = 100_000;

/// One check at a time for each user's tier, so that a file system that hangs takes one connection.
static LOCKS: LazyLock<Cache<LockKey, Arc<Mutex<()>>>> = LazyLock::new(|| {
    Cache::builder()
        .time_to_live(LOCK_LIFETIME)
        .max_capacity(MAX_LOCKS)
        .eviction_policy(EvictionPolicy::lru())
        .build()
});

#[derive(PartialEq, Eq, Hash)]
struct LockKey {
    system: SystemName,
    user: UserName,
    mount: String,
}

/// How fresh a caller needs a list to be, and how long it will wait for that.
#[derive(Clone, Copy)]
pub struct CheckPolicy {
    /// The age at which a scan no longer serves.
    pub max_age_seconds: u64,
    /// After this time the stored list is given, and the check goes on by itself.
    pub timeout: Duration,
}

impl CheckPolicy {
    /// The policy of `/storage`, which has more to show and so does not wait for a slow scan.
    pub const OVERVIEW: Self =
        Self { max_age_seconds: MAX_SCAN_AGE_SECONDS, timeout: Duration::from_secs(2) };
}

/// The query string of a request for purge lists.
#[derive(Deserialize)]
pub struct RescanQuery {
    #[serde(default)]
    rescan: bool,
}

impl RescanQuery {
    pub fn policy(&self) -> CheckPolicy {
        let max_age_seconds = if self.rescan { 0 } else { MAX_SCAN_AGE_SECONDS };
        CheckPolicy { max_age_seconds, timeout: LISTS_TIMEOUT }
    }
}

/// A list for each of the reader's purged tiers that has one.
pub async fn current_lists(
    reader: Reader<'_>,
    policy: CheckPolicy,
) -> sqlx::Result<Vec<PurgeList>> {
    let purged = tiers::purged(reader);
    let checks = purged.iter().map(|(user, tier)| current_list(reader.app, user, tier, policy));

    let lists = try_join_all(checks).await?;
    Ok(lists.into_iter().flatten().collect())
}

/// The user's list for a tier. `None` if the site has sent none, and the tier cannot be scanned.
pub async fn current_list(
    app: &App,
    user: &ClusterUser,
    tier: &StorageTier,
    policy: CheckPolicy,
) -> sqlx::Result<Option<PurgeList>> {
    let system = &user.cluster.system;

    // Most lists are empty, and so need no look at the file system.
    let stored = stored_list(&app.reads, system, &tier.mount, &user.name).await?;
    if stored
        .as_ref()
        .is_some_and(|list| list.files.is_empty() && is_fresh(list, policy.max_age_seconds))
    {
        return Ok(stored);
    }

    let locked_check = async {
        let guard = lock_for(user, tier).lock_owned().await;
        let work = check(app.clone(), user.clone(), tier.clone(), policy.max_age_seconds).boxed();

        let task = tokio::spawn(async move {
            let _guard = guard;
            work.await
        });
        task.await
    };
    if let Ok(Ok(outcome)) = timeout(policy.timeout, locked_check).await {
        return outcome;
    }

    let mut list = match stored_list(&app.reads, system, &tier.mount, &user.name).await? {
        Some(stored) => stored,
        None if scan::purge_days(tier).is_none() => return Ok(None),
        None => list::from_scan(system, &tier.mount, Vec::new()),
    };

    list.gap = Some("It did not end in time, and goes on. Look again in a moment.".to_owned());
    Ok(Some(list))
}

fn lock_for(user: &ClusterUser, tier: &StorageTier) -> Arc<Mutex<()>> {
    let key = LockKey {
        system: user.cluster.system.clone(),
        user: user.name.clone(),
        mount: tier.mount.clone(),
    };

    LOCKS.get_with(key, Arc::default)
}

async fn check(
    app: App,
    user: ClusterUser,
    tier: StorageTier,
    max_age_seconds: u64,
) -> sqlx::Result<Option<PurgeList>> {
    let mut stored = stored_list(&app.reads, &user.cluster.system, &tier.mount, &user.name).await?;

    if let Some(list) = &mut stored
        && is_fresh(list, max_age_seconds)
    {
        let has_shrunk = recheck(&app, &user, &tier, list).await?;

        // Only a scan can call a file safe: it may have been renamed, and others were just counted.
        if list.is_from_site || !has_shrunk {
            return Ok(stored);
        }
    }

    let Some(purge_days) = scan::purge_days(&tier) else { return Ok(None) };
    let mut list = scan::scan(&app, &user, &tier, purge_days, stored).await;
    purge_lists::save(&mut *app.db.acquire().await?, &user.name, &list).await?;

    // A scan that failed may have taken over files that have been moved since the scan before.
    if list.gap.is_some() {
        recheck(&app, &user, &tier, &mut list).await?;
    }

    Ok(Some(list))
}

fn is_fresh(list: &PurgeList, max_age_seconds: u64) -> bool {
    if list.is_from_site {
        return true;
    }

    let now = clock::now();
    match list.failed_at {
        Some(failed_at) => now.seconds_since(failed_at) < max_age_seconds / RETRY_FACTOR,
        None => now.seconds_since(list.made_at) < max_age_seconds,
    }
}
