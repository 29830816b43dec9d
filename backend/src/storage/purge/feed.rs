//! Taking in the site's own list of the files that it will purge.

use std::collections::BTreeMap;

use hpc_portal_api_types::storage::DoomedFile;
use hpc_portal_base::{clock, text_file};
use hpc_portal_cluster::sftp::names;
use hpc_portal_shared::{
    names::{SystemName, UserName, is_unix_name},
    system::StorageTier,
};
use jiff::tz::TimeZone;
use serde::Deserialize;
use utoipa::IntoParams;

use super::list;
use crate::{
    app::App,
    content::Published,
    failure::Failure,
    storage::{paths, store::purge_lists, tiers},
};

#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Labels {
    /// Its mount point.
    pub tier: String,
    /// Without it, the list is everyone's, and each path's owner follows from the tier's `path`.
    #[param(value_type = Option<String>)]
    user: Option<UserName>,
    /// When the purge runs, for lines that have no date.
    date: Option<String>,
}

/// The system's purged tier that has this mount point.
pub fn find_tier<'a>(
    site: &'a Published,
    system: &SystemName,
    mount: &str,
) -> Result<&'a StorageTier, Failure> {
    let tiers = tiers::on_system(site, system);

    tiers.iter().find(|tier| tier.mount == mount && tier.is_purged()).ok_or_else(|| {
        Failure::not_found(format!("The system's record has no purged tier called “{mount}”."))
    })
}

/// Replaces the site's list for a tier. Returns how many files the new one has.
pub async fn replace(
    app: &App,
    system: &SystemName,
    tier: &StorageTier,
    raw: &[u8],
    labels: &Labels,
) -> Result<u64, Failure> {
    let files_by_user = read(tier, raw, labels, &app.config.site.zone)?;
    let total = files_by_user.values().map(|files| files.len() as u64).sum();

    let mut transaction = app.db.begin().await?;
    let only_user = labels.user.as_ref();
    purge_lists::delete_from_site(&mut transaction, system, &tier.mount, only_user).await?;

    for (user, files) in files_by_user {
        let list = list::from_site(system, &tier.mount, files);
        purge_lists::save(&mut transaction, &user, &list).await?;
    }
    transaction.commit().await?;

    Ok(total)
}

/// Reads one path on each line, with an optional date and a tab in front. The files come by owner.
pub fn read(
    tier: &StorageTier,
    raw: &[u8],
    labels: &Labels,
    zone: &TimeZone,
) -> Result<BTreeMap<UserName, Vec<DoomedFile>>, Failure> {
    if !labels.user.as_deref().is_none_or(is_unix_name) {
        return Err(Failure::invalid("user= is not a user's name."));
    }

    // An empty list says that nothing is due. Under the empty name it says so to everyone else.
    let mut files_by_user = BTreeMap::new();
    files_by_user.insert(labels.user.clone().unwrap_or_default(), Vec::new());

    let text = text_file::decode(raw).unwrap_or_else(|_| names::text(raw));
    for (line, number) in text.lines().zip(1_u64..) {
        if line.trim().is_empty() || line.starts_with('#') {
            continue;
        }

        let (owner, file) = read_line(tier, line, labels, zone).map_err(|why| {
            Failure::invalid(format!("Nothing was stored: line {number}: {why}."))
        })?;
        files_by_user.entry(owner).or_default().push(file);
    }

    Ok(files_by_user)
}

/// The file on one line with its owner, or why the line is refused.
fn read_line(
    tier: &StorageTier,
    line: &str,
    labels: &Labels,
    zone: &TimeZone,
) -> Result<(UserName, DoomedFile), String> {
    let (date, written_path) = match line.split_once('\t') {
        Some((date, path)) if !line.starts_with('/') => (Some(date), path),
        _ => (labels.date.as_deref(), line),
    };

    let path = match paths::normalize("/", written_path) {
        Ok(path) if written_path.starts_with('/') && paths::is_within(&path, &tier.mount) => path,
        _ => return Err(format!("this is not a path in {}", tier.mount)),
    };

    let purge_at = date
        .and_then(|date| clock::parse(date, zone))
        .ok_or("it needs a date such as 2026-03-01, in front of a tab or as date=")?;

    let owner = labels.user.clone().or_else(|| owner_by_path(tier, &path));
    let owner = owner.ok_or("the tier's path does not tell whose it is; give user=")?;

    Ok((owner, DoomedFile { path, size: None, purge_at }))
}

/// The name that stands in a path where the tier's pattern has `{user}`.
fn owner_by_path(tier: &StorageTier, path: &str) -> Option<UserName> {
    let pattern = tier.path.as_deref()?;
    let user_index = pattern.split('/').position(|part| part == "{user}")?;
    let name = path.split('/').nth(user_index)?;

    let mut pairs = pattern.split('/').zip(path.split('/'));
    let fits_pattern = pairs.all(|(wanted, part)| wanted.starts_with('{') || wanted == part);

    (fits_pattern && is_unix_name(name)).then(|| UserName::new(name))
}
