//! Which of a user's files a tier's rule will delete, from the site's list or from a scan.

use hpc_portal_base::{clock, clock::DAY};
use hpc_portal_shared::timestamp::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::{AnyConnection, AnyPool};
use utoipa::ToSchema;

use crate::database::{from_json, to_json};

const MAX_KEPT: usize = 5000;
const SITE_LIST_LASTS: i64 = 31 * DAY;
/// This many of a list's first files are looked at again whenever it is shown.
pub const SHOWN: usize = 200;

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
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
    /// Why the last check failed. There may then be more files, and those listed may be from an earlier check.
    pub gap: Option<String>,
    /// When a scan last failed or stopped early, unless one has succeeded since.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_at: Option<Timestamp>,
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
        files.truncate(MAX_KEPT);
        Self {
            system: system.to_owned(),
            tier: tier.to_owned(),
            is_from_site,
            made_at: clock::now(),
            files,
            total,
            gap: None,
            failed_at: None,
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

    /// Saves it only over `original`, so that a list that has come since is not undone.
    pub(super) async fn amend(
        &self,
        db: &AnyPool,
        user: &str,
        original: &Self,
    ) -> sqlx::Result<()> {
        let query = sqlx::query(
            "UPDATE purge_lists SET list = $1 WHERE system = $2 AND tier = $3 AND unix_name = $4 AND list = $5",
        );
        let query = query.bind(to_json(self)).bind(&self.system).bind(&self.tier).bind(user);
        query.bind(to_json(original)).execute(db).await.map(drop)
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
        "SELECT list FROM purge_lists WHERE system = $1 AND tier = $2 AND unix_name IN ($3, '') AND (source = 'scan' OR made_at > $4) ORDER BY source DESC, unix_name DESC LIMIT 1",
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
