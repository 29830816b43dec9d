//! The site's own list of the files that it will purge.

use std::collections::BTreeMap;

use hpc_portal_base::{clock, text_file};
use hpc_portal_cluster::sftp::names;
use hpc_portal_shared::{names::is_unix_name, system::StorageTier};
use jiff::tz::TimeZone;
use serde::Deserialize;
use utoipa::IntoParams;

use super::{
    paths,
    purge::{DoomedFile, PurgeList},
};
use crate::{app::App, failure::Failure};

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Labels {
    /// Its mount point.
    pub tier: String,
    /// Without it, the list is everyone's, and each path's owner follows from the tier's `path`.
    user: Option<String>,
    /// When the purge runs, for lines that have no date.
    date: Option<String>,
}

/// Returns how many files there are.
pub async fn store(
    app: &App,
    system: &str,
    tier: &StorageTier,
    raw: &[u8],
    labels: &Labels,
) -> Result<u64, Failure> {
    let by_user = read(tier, raw, labels, &app.config.site.zone)?;
    let mut db = app.db.begin().await?;
    let total = by_user.values().map(|files| files.len() as u64).sum();
    let query = sqlx::query(
        "DELETE FROM purge_lists WHERE system = $1 AND tier = $2 AND source = 'site' AND $3 IN (unix_name, '')",
    );
    query
        .bind(system)
        .bind(&tier.mount)
        .bind(labels.user.as_deref().unwrap_or_default())
        .execute(&mut *db)
        .await?;
    for (user, files) in by_user {
        PurgeList::new(system, &tier.mount, true, files).save(&mut db, &user).await?;
    }
    db.commit().await?;
    Ok(total)
}

/// One path on each line, with an optional date and a tab in front. The files come by owner.
pub fn read(
    tier: &StorageTier,
    raw: &[u8],
    labels: &Labels,
    zone: &TimeZone,
) -> Result<BTreeMap<String, Vec<DoomedFile>>, Failure> {
    let text = text_file::decode(raw).unwrap_or_else(|_| names::text(raw));
    let mut by_user: BTreeMap<String, Vec<DoomedFile>> = BTreeMap::new();
    if !labels.user.as_deref().is_none_or(is_unix_name) {
        return Err(Failure::invalid("user= is not a user's name."));
    }
    by_user.insert(labels.user.clone().unwrap_or_default(), Vec::new());
    for (line, number) in text
        .lines()
        .zip(1_u64..)
        .filter(|(line, _)| !line.trim().is_empty() && !line.starts_with('#'))
    {
        let refusal =
            |why: &str| Failure::invalid(format!("Nothing was stored: line {number}: {why}."));
        let dated = line.split_once('\t').filter(|_| !line.starts_with('/'));
        let (date, path) =
            dated.map_or((labels.date.as_deref(), line), |(date, path)| (Some(date), path));
        let path = paths::tidy("/", path)
            .ok()
            .filter(|it| path.starts_with('/') && paths::is_within(it, &tier.mount));
        let path = path.ok_or_else(|| refusal(&format!("this is not a path in {}", tier.mount)))?;
        let purge_at = date.and_then(|date| clock::parse(date, zone)).ok_or_else(|| {
            refusal("it needs a date such as 2026-03-01, in front of a tab or as date=")
        })?;
        let owner = labels
            .user
            .as_deref()
            .or_else(|| owner_of(tier, &path))
            .ok_or_else(|| refusal("the tier's path does not tell whose it is; give user="))?;
        by_user.entry(owner.to_owned()).or_default().push(DoomedFile {
            path,
            size: None,
            purge_at,
        });
    }
    Ok(by_user)
}

fn owner_of<'a>(tier: &StorageTier, path: &'a str) -> Option<&'a str> {
    let place = tier.path.as_ref()?.split('/').position(|part| part == "{user}")?;
    let is_as_pattern = tier
        .path
        .as_ref()?
        .split('/')
        .zip(path.split('/'))
        .all(|(pattern, part)| pattern.starts_with('{') || pattern == part);
    path.split('/').nth(place).filter(|name| is_as_pattern && is_unix_name(name))
}
