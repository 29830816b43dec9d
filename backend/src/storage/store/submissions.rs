//! What the first steps on a system need to know of a person's submissions.

use hpc_portal_api_types::people::Person;
use hpc_portal_shared::names::SystemName;
use sqlx::AnyPool;

/// Whether the person has submitted a job through the portal that Slurm accepted.
pub async fn any_accepted(
    db: &AnyPool,
    person: &Person,
    system: &SystemName,
) -> sqlx::Result<bool> {
    let row = sqlx::query(
        "SELECT id FROM submissions
         WHERE person_id = $1 AND system = $2 AND job_id IS NOT NULL LIMIT 1",
    )
    .bind(&person.id)
    .bind(system.as_str())
    .fetch_optional(db)
    .await?;

    Ok(row.is_some())
}
