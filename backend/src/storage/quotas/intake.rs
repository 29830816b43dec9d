//! Taking in the output of a quota tool.

use std::collections::BTreeMap;

use hpc_portal_api_types::storage::{QuotaDay, StoredQuota};
use hpc_portal_base::{clock, text_file};
use hpc_portal_formats::quota::{self, Quota, Scope};
use hpc_portal_shared::{
    names::{ProjectName, SystemName, UserName},
    timestamp::Timestamp,
};
use serde::Deserialize;
use sqlx::AnyPool;
use utoipa::IntoParams;

use crate::{
    failure::Failure,
    storage::store::{
        self,
        quotas::{Owner, QuotaKey},
    },
};

const MAX_NAME_BYTES: usize = 500;

/// What the output may not say.
#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Labels {
    /// Whose quota it is.
    #[param(value_type = Option<String>)]
    user: Option<UserName>,
    /// The Slurm account whose members see it.
    #[param(value_type = Option<String>)]
    project: Option<ProjectName>,
    /// What to call the place, such as `/scratch`.
    tier: Option<String>,
    /// Takes only the rows of this file system or fileset.
    only: Option<String>,
}

impl Labels {
    fn selects(&self, quota: &Quota) -> bool {
        self.only.is_none() || self.only == quota.file_system || self.only == quota.fileset
    }
}

/// Stores all rows of a quota tool's output, or none. Returns each one's owner and place.
pub async fn feed(
    db: &AnyPool,
    system: &SystemName,
    raw: &[u8],
    labels: &Labels,
) -> Result<Vec<StoredQuota>, Failure> {
    let text = text_file::decode(raw).map_err(|why| refusal(&why.to_string()))?;
    let output = quota::parse(&text).map_err(|why| refusal(&why))?;

    let measured_at = match output.measured_at {
        Some(seconds) => Timestamp(seconds.max(0)).min(clock::now()),
        None => clock::now(),
    };
    let rows = rows_by_key(output.quotas, labels)?;

    let mut transaction = db.begin().await?;
    for (key, quota) in &rows {
        store::quotas::save(&mut transaction, system, key, measured_at, quota).await?;

        if !quota.is_unreliable
            && let Some((bytes, files)) = quota.bytes.used.zip(quota.files.used)
        {
            let usage = QuotaDay { day: measured_at, bytes, files };
            store::quotas::save_day(&mut transaction, system, key, &usage).await?;
        }
    }
    transaction.commit().await?;

    let keys = rows.into_keys();
    Ok(keys.map(|key| StoredQuota { owner: key.owner.to_string(), place: key.place }).collect())
}

fn refusal(why: &str) -> Failure {
    Failure::invalid(format!("Nothing was stored: {why}."))
}

/// The rows that the labels select. There is at least one, and no two differ about one quota.
fn rows_by_key(quotas: Vec<Quota>, labels: &Labels) -> Result<BTreeMap<QuotaKey, Quota>, Failure> {
    let mut rows = BTreeMap::new();

    for quota in quotas.into_iter().filter(|quota| labels.selects(quota)) {
        let key = quota_key(&quota, labels)?;

        if rows.get(&key).is_some_and(|earlier| *earlier != quota) {
            let QuotaKey { owner, place } = key;
            return Err(refusal(&format!(
                "several rows would be the quota of {owner} on {place}; choose one with only="
            )));
        }
        rows.insert(key, quota);
    }

    if rows.is_empty() {
        return Err(refusal("no row is of the file system that only= names"));
    }
    Ok(rows)
}

fn quota_key(quota: &Quota, labels: &Labels) -> Result<QuotaKey, Failure> {
    let owner = owner(quota, labels)?;
    let Some(place) = labels.tier.clone().or_else(|| printed_place(quota)) else {
        return Err(refusal("the output does not say where this quota applies; give tier="));
    };

    let is_unfit = |name: &str| name.len() > MAX_NAME_BYTES || name.contains(char::is_control);
    if is_unfit(&owner.to_string()) || is_unfit(&place) {
        return Err(refusal("a name is too long, or is not one line"));
    }

    Ok(QuotaKey { owner, place })
}

fn owner(quota: &Quota, labels: &Labels) -> Result<Owner, Failure> {
    let printed = quota.scope.zip(quota.name.as_deref());

    match (&labels.user, &labels.project, printed) {
        (Some(_), Some(_), _) => Err(refusal("give user= or project=, not both")),
        // `lfs quota` prints the user's groups too.
        (Some(_), None, Some((Scope::Group, group))) => Ok(Owner::Project(group.into())),
        (Some(user), None, _) => Ok(Owner::User(user.clone())),
        (None, Some(project), _) => Ok(Owner::Project(project.clone())),
        (None, None, Some((Scope::User, user))) => Ok(Owner::User(user.into())),
        (None, None, Some((_, project))) => Ok(Owner::Project(project.into())),
        (None, None, None) => {
            Err(refusal("the output does not say whose quota this is; give user= or project="))
        }
    }
}

/// Where the output itself says that a quota applies.
fn printed_place(quota: &Quota) -> Option<String> {
    let file_system = quota.file_system.as_deref()?;
    if file_system == "." {
        return None;
    }

    match &quota.fileset {
        Some(fileset) => Some(format!("{file_system}:{fileset}")),
        None => Some(file_system.to_owned()),
    }
}
