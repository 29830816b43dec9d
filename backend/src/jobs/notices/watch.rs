//! Subscribing to the notices of one job.

use hpc_portal_api_types::people::Person;
use hpc_portal_shared::{job::JobId, names::SystemName};

use crate::{app::App, failure::Failure, jobs::find::FoundJob, messages::subscriptions};

/// Starts or stops watching one of the person's own jobs, and returns its id.
pub(super) async fn set_watching(
    app: &App,
    person: &Person,
    system: &SystemName,
    id: &str,
    is_watching: bool,
) -> Result<JobId, Failure> {
    let found = FoundJob::load(app, person, system, id).await?;
    found.owner()?;

    let job_key = subscriptions::job_key(system, found.job.id);
    subscriptions::set_watching(&app.db, &person.id, &job_key, is_watching).await?;
    Ok(found.id)
}
