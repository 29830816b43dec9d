//! Which of a user's files a tier's rule will delete, from the site's list or from a scan.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use hpc_portal_shared::{
    system::{PurgeClock, StorageTier},
    timestamp::Timestamp,
};
use serde::{Deserialize, Serialize};
use sqlx::{AnyConnection, AnyPool};
use utoipa::ToSchema;

use super::tiers;
use crate::{
    app::App,
    clock::{self, DAY},
    cluster::{
        ClusterUser,
        sftp::{Attributes, FileError},
    },
    database::{from_json, to_json},
};

const MOST_KEPT: usize = 5000;
const MOST_SCANNED: usize = 100_000;
const LONGEST_SCAN: Duration = Duration::from_secs(8);
const SITE_LIST_LASTS: i64 = 31 * DAY;
/// This many of a list's first files are looked at again whenever it is shown.
pub const SHOWN: usize = 200;

#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct DoomedFile {
    pub path: String,
    /// `null` if it is unknown.
    pub size: Option<u64>,
    /// From this time on, the rule may delete it.
    pub purge_at: Timestamp,
}

/// Stored as JSON, so fields are only ever added.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct PurgeList {
    pub system: String,
    pub tier: String,
    /// Otherwise it is from a scan.
    pub is_from_site: bool,
    pub made_at: Timestamp,
    /// The first 5,000, soonest first.
    pub files: Vec<DoomedFile>,
    pub total: u64,
    /// Why there may be more.
    pub gap: Option<String>,
}

impl PurgeList {
    pub(super) fn new(
        system: &str,
        tier: &str,
        is_from_site: bool,
        mut files: Vec<DoomedFile>,
    ) -> Self {
        let total = files.len() as u64;
        files.sort_by(|a, b| (a.purge_at, &a.path).cmp(&(b.purge_at, &b.path)));
        files.truncate(MOST_KEPT);
        Self {
            system: system.to_owned(),
            tier: tier.to_owned(),
            is_from_site,
            made_at: clock::now(),
            files,
            total,
            gap: None,
        }
    }

    pub(super) async fn save(&self, db: &mut AnyConnection, user: &str) -> sqlx::Result<()> {
        let query = sqlx::query(
            "INSERT INTO purge_lists (system, tier, unix_name, source, made_at, list) VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (system, tier, unix_name, source) DO UPDATE SET made_at = $5, list = $6 WHERE purge_lists.made_at <= $5",
        );
        let query = query
            .bind(&self.system)
            .bind(&self.tier)
            .bind(user)
            .bind(if self.is_from_site { "site" } else { "scan" });
        query.bind(self.made_at.0).bind(to_json(self)).execute(db).await.map(drop)
    }
}

/// The site's list if there is a recent one, or else the last scan.
pub async fn stored(
    db: &AnyPool,
    system: &str,
    tier: &str,
    user: &str,
) -> sqlx::Result<Option<PurgeList>> {
    let query = sqlx::query_scalar(
        "SELECT list FROM purge_lists WHERE system = $1 AND tier = $2 AND unix_name IN ($3, '') AND made_at > $4 ORDER BY source DESC, unix_name DESC LIMIT 1",
    );
    let list: Option<String> = query
        .bind(system)
        .bind(tier)
        .bind(user)
        .bind(clock::now().0 - SITE_LIST_LASTS)
        .fetch_optional(db)
        .await?;
    list.as_deref().map(from_json).transpose()
}

/// Scans unless the site has a list, or the last scan is at most `fresh_for` seconds old.
pub async fn current(
    app: &App,
    user: &ClusterUser,
    tier: &StorageTier,
    fresh_for: u64,
) -> sqlx::Result<Option<PurgeList>> {
    let known = stored(&app.db, &user.cluster.system, &tier.mount, &user.name).await?;
    let list = match (known, tier.purge_after_days) {
        (Some(mut list), _)
            if list.is_from_site || clock::now().seconds_since(list.made_at) < fresh_for =>
        {
            if !drop_what_is_gone(user, &mut list).await {
                return Ok(Some(list));
            }
            list
        }
        (_, Some(days)) if tier.path.is_some() => scan(app, user, tier, days).await,
        _ => return Ok(None),
    };
    list.save(&mut *app.db.acquire().await?, &user.name).await.map(|()| Some(list))
}

/// Returns whether anything changed.
async fn drop_what_is_gone(user: &ClusterUser, list: &mut PurgeList) -> bool {
    let (files, began, mut index, mut has_changed) = (user.files(), Instant::now(), 0, false);
    while let Some(file) =
        list.files.get_mut(index).filter(|_| index < SHOWN && began.elapsed() < LONGEST_SCAN)
    {
        match files.find(&file.path).await {
            Ok(None) => {
                list.files.remove(index);
                (list.total, has_changed) = (list.total - 1, true);
                continue;
            }
            Ok(Some(it)) => has_changed |= file.size.replace(it.size) != Some(it.size),
            Err(FileError::Denied(_)) => {}
            Err(_) => break,
        }
        index += 1;
    }
    has_changed
}

async fn scan(app: &App, user: &ClusterUser, tier: &StorageTier, days: u32) -> PurgeList {
    let (files, began) = (user.files(), Instant::now());
    let horizon = clock::now().plus(i64::from(app.config.storage.purge_warning_days.get()) * DAY);
    let mut folders: VecDeque<String> =
        tiers::paths(tier, &user.name, &user.projects().await).into();
    let (mut doomed, mut seen, mut gap) = (Vec::new(), 0, None);
    while let Some(folder) = folders.pop_front() {
        match files.list(&folder, MOST_SCANNED - seen).await {
            Ok(entries) => {
                seen += entries.len();
                for (path, it) in
                    entries.into_iter().map(|(name, it)| (format!("{folder}/{name}"), it))
                {
                    match last_use(tier.purge_clock, &it).plus(i64::from(days) * DAY) {
                        _ if it.is_folder() => folders.push_back(path),
                        purge_at if it.is_file() && purge_at <= horizon => {
                            doomed.push(DoomedFile { path, size: Some(it.size), purge_at })
                        }
                        _ => {}
                    }
                }
            }
            Err(FileError::Missing(_)) => {}
            Err(error) => gap = Some(error.to_string()),
        }
        if seen > MOST_SCANNED || (began.elapsed() > LONGEST_SCAN && !folders.is_empty()) {
            gap = Some(format!(
                "The scan stopped after {} entries.",
                hpc_portal_shared::words::grouped(seen as u64)
            ));
            break;
        }
    }
    PurgeList { gap, ..PurgeList::new(&user.cluster.system, &tier.mount, false, doomed) }
}

fn last_use(clock: Option<PurgeClock>, file: &Attributes) -> Timestamp {
    if clock == Some(PurgeClock::Change) { file.modified } else { file.modified.max(file.accessed) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reading_saves_a_file_unless_the_rule_goes_by_changes() {
        let file =
            Attributes { modified: Timestamp(1), accessed: Timestamp(2), ..Attributes::default() };
        assert_eq!([None, Some(PurgeClock::Change)].map(|clock| last_use(clock, &file).0), [2, 1]);
    }
}
