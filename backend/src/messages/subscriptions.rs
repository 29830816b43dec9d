//! What people have asked to be told.

pub use hpc_portal_api_types::notices::Settings;
use hpc_portal_shared::{job::JobId, names::SystemName};
use sqlx::AnyPool;

use super::store::subscriptions as store;
pub use super::store::subscriptions::{Subscription, all};

/// What stands in place of a job's key in the subscription to all of a person's jobs.
const ALL_JOBS: &str = "";

/// The key of a subscription to one job. An array is watched as a whole.
pub fn job_key(system: &SystemName, id: JobId) -> String {
    format!("{system}/{}", id.job)
}

pub async fn settings(db: &AnyPool, person_id: &str) -> sqlx::Result<Settings> {
    let Some(subscription) = store::find(db, person_id, ALL_JOBS).await? else {
        return Ok(Settings::default());
    };

    Ok(Settings {
        started: subscription.has("started"),
        ended: subscription.has("ended"),
        failed: subscription.has("failed"),
        purge: subscription.has("purge"),
        email: subscription.has("email"),
    })
}

pub async fn set_settings(db: &AnyPool, person_id: &str, settings: Settings) -> sqlx::Result<()> {
    let switches = [
        ("started", settings.started),
        ("ended", settings.ended),
        ("failed", settings.failed),
        ("purge", settings.purge),
        ("email", settings.email),
    ];
    let switched_on = switches.into_iter().filter(|(_, is_on)| *is_on);
    let names: Vec<&str> = switched_on.map(|(name, _)| name).collect();

    store::replace(db, person_id, ALL_JOBS, &names.join(",")).await
}

pub async fn is_watching(db: &AnyPool, person_id: &str, job: &str) -> sqlx::Result<bool> {
    let subscription = store::find(db, person_id, job).await?;
    Ok(subscription.is_some())
}

pub async fn set_watching(
    db: &AnyPool,
    person_id: &str,
    job: &str,
    is_on: bool,
) -> sqlx::Result<()> {
    let events = if is_on { "started,ended" } else { "" };
    store::replace(db, person_id, job, events).await
}
