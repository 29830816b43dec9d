//! Keeping a cause once it is found: the output that told it can be overwritten or deleted.

use hpc_portal_base::clock;
use hpc_portal_shared::job::{Diagnosis, Job};
use serde::{Deserialize, Serialize};
use sqlx::AnyPool;

use super::{evidence::Evidence, failure};
use crate::{
    database::{from_json, to_json},
    jobs::{find::Found, log_part, log_part::Sight},
};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Verdict {
    pub diagnosis: Diagnosis,
    /// What the output says was missing.
    pub subject: Option<String>,
    /// Each file that it was read from.
    sights: Vec<(String, Sight)>,
    /// It was found from the whole output, after accounting and the file system had caught up.
    pub is_final: bool,
}

/// The kept verdict, unless the evidence is as good as it was then. A new one is kept.
pub(super) async fn settle(db: &AnyPool, found: &Found, evidence: &Evidence) -> Option<Verdict> {
    let job = &found.job;
    let kept = load(db, found).await;
    let is_complete = evidence.is_whole() && !evidence.steps.is_empty();
    if kept.as_ref().is_some_and(|kept| kept.is_final || !is_complete) {
        return kept;
    }

    let Some(diagnosis) = failure::diagnose(job, evidence) else { return kept };
    // A part that others have added to since is known by its mark, and not by when it was read.
    let read_to_end = evidence.parts.iter().filter(|part| !part.is_continued);
    let verdict = Verdict {
        diagnosis,
        subject: evidence.clue.as_ref().and_then(|clue| clue.subject.clone()),
        sights: read_to_end.map(|part| (part.path.clone(), part.sight)).collect(),
        is_final: is_complete && super::has_settled(job),
    };
    if (evidence.is_whole() || evidence.unwritable.is_some())
        && let Err(cause) = store(db, found, &verdict).await
    {
        tracing::error!(%cause, "cannot keep the cause of a failure");
    }
    Some(verdict)
}

/// A verdict is void if a job that was not yet known then had already written to the file.
pub(super) async fn load(db: &AnyPool, found: &Found) -> Option<Verdict> {
    let verdict = fetch(db, found)
        .await
        .inspect_err(|cause| tracing::error!(%cause, "cannot read a kept cause"));
    let verdict = verdict.ok()??;

    let job = &found.job;
    let order = |job: &Job| (job.started_at, job.slurm_job_id);
    for (path, sight) in &verdict.sights {
        let others = log_part::other_writers(found, path).await;
        if others.iter().any(|other| order(other) > order(job) && !sight.precedes(other)) {
            return None;
        }
    }
    Some(verdict)
}

async fn fetch(db: &AnyPool, Found { cluster, job, .. }: &Found) -> sqlx::Result<Option<Verdict>> {
    let json: Option<String> = sqlx::query_scalar(
        "SELECT verdict FROM job_causes WHERE system = $1 AND owner = $2 AND slurm_job_id = $3 AND started_at = $4",
    )
    .bind(&cluster.system.as_str())
    .bind(&job.user)
    .bind(i64::from(job.slurm_job_id))
    .bind(job.started_at.unwrap_or_default().0)
    .fetch_optional(db)
    .await?;
    json.map(|json| from_json(&json)).transpose()
}

async fn store(
    db: &AnyPool,
    Found { cluster, job, .. }: &Found,
    verdict: &Verdict,
) -> sqlx::Result<()> {
    sqlx::query(
        "INSERT INTO job_causes (system, owner, slurm_job_id, started_at, verdict, found_at) VALUES ($1, $2, $3, $4, $5, $6)
         ON CONFLICT (system, owner, slurm_job_id, started_at) DO UPDATE SET verdict = $5, found_at = $6",
    )
    .bind(&cluster.system.as_str())
    .bind(&job.user)
    .bind(i64::from(job.slurm_job_id))
    .bind(job.started_at.unwrap_or_default().0)
    .bind(to_json(verdict))
    .bind(clock::now().0)
    .execute(db)
    .await
    .map(drop)
}
