//! Purge lists, one for each system, tier, user and source.
//!
//! A list that the site sent for everyone also leaves an empty one under the empty user name. That
//! is the list of each user whom the site did not name.

use hpc_portal_api_types::storage::PurgeList;
use hpc_portal_shared::{
    names::{SystemName, UserName},
    timestamp::Timestamp,
};
use sqlx::{AnyConnection, AnyPool};

use crate::database::{SharedReads, from_json, to_json};

/// The site's list if it was made after `site_list_cutoff`, or else the last scan.
pub async fn find(
    reads: &SharedReads,
    system: &SystemName,
    mount: &str,
    user: &UserName,
    site_list_cutoff: Timestamp,
) -> sqlx::Result<Option<PurgeList>> {
    let statement = "WITH wanted (reader, of_system, mount, name, cutoff) AS ($READS)
         SELECT (
             SELECT list FROM purge_lists
             WHERE system = of_system AND tier = mount AND unix_name IN (name, '')
                 AND (source = 'scan' OR made_at > cutoff)
             ORDER BY source DESC, unix_name DESC LIMIT 1
         ), reader
         FROM wanted WHERE of_system <> ''";
    let parameters =
        vec![system.as_str().into(), mount.into(), user.as_str().into(), site_list_cutoff.into()];

    let mut rows: Vec<(Option<String>,)> = reads.fetch_all(statement, parameters).await?;
    rows.pop().and_then(|(json,)| json).as_deref().map(from_json).transpose()
}

/// Saves a list, unless a newer one from the same source is stored.
pub async fn save(db: &mut AnyConnection, user: &UserName, list: &PurgeList) -> sqlx::Result<()> {
    let source = if list.is_from_site { "site" } else { "scan" };

    sqlx::query(
        "INSERT INTO purge_lists (system, tier, unix_name, source, made_at, list)
         VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (system, tier, unix_name, source)
         DO UPDATE SET made_at = $5, list = $6 WHERE purge_lists.made_at <= $5",
    )
    .bind(list.system.as_str())
    .bind(&list.tier)
    .bind(user.as_str())
    .bind(source)
    .bind(list.made_at.0)
    .bind(to_json(list))
    .execute(db)
    .await?;

    Ok(())
}

/// Saves `amended` only over `original`, so that a list that has come since is not undone.
pub async fn amend(
    db: &AnyPool,
    user: &UserName,
    original: &PurgeList,
    amended: &PurgeList,
) -> sqlx::Result<()> {
    sqlx::query(
        "UPDATE purge_lists SET list = $1
         WHERE system = $2 AND tier = $3 AND unix_name = $4 AND list = $5",
    )
    .bind(to_json(amended))
    .bind(amended.system.as_str())
    .bind(&amended.tier)
    .bind(user.as_str())
    .bind(to_json(original))
    .execute(db)
    .await?;

    Ok(())
}

/// Deletes the site's list for one user of a tier, or without `user` the lists for everyone.
pub async fn delete_from_site(
    db: &mut AnyConnection,
    system: &SystemName,
    mount: &str,
    user: Option<&UserName>,
) -> sqlx::Result<()> {
    sqlx::query(
        "DELETE FROM purge_lists
         WHERE system = $1 AND tier = $2 AND source = 'site' AND $3 IN (unix_name, '')",
    )
    .bind(system.as_str())
    .bind(mount)
    .bind(user.map_or("", UserName::as_str))
    .execute(db)
    .await?;

    Ok(())
}
