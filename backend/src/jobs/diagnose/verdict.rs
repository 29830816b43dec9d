//! Keeping a cause once it is found: the output that told it can be overwritten or deleted.

use futures_util::FutureExt;
use hpc_portal_base::clock;
use hpc_portal_shared::job::{Diagnosis, Job};
use serde::{Deserialize, Serialize};
use sqlx::AnyPool;

use super::{evidence::Evidence, failure};
use crate::{
    app::App,
    database::{from_json, to_json},
    jobs::{
        find::FoundJob,
        log_part::{FileTimes, other_writers, start_order},
        store::causes,
    },
};

/// Accounting and the file system can both be late with a job that has just ended.
const SETTLING_SECONDS: u64 = 30;

/// Why a job failed, in the form in which it is stored.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Verdict {
    pub diagnosis: Diagnosis,
    /// What the output says was missing.
    pub subject: Option<String>,
    /// The path and the times of each file that the verdict was read from.
    #[serde(rename = "sights")]
    files: Vec<(String, FileTimes)>,
    /// Whether it was found from the whole output, after accounting and the file system had caught
    /// up.
    pub is_final: bool,
}

/// Whether accounting and the file system have had time to catch up with the job's end.
pub fn has_settled(job: &Job) -> bool {
    job.ended_at.is_none_or(|end| clock::now().seconds_since(end) > SETTLING_SECONDS)
}

/// Why a job that has ended failed, without a fix. Only its owner is told.
pub async fn cause_of(app: &App, found: &FoundJob) -> Option<Diagnosis> {
    let owner = found.owner().ok()?;
    found.job.started_at?;

    if let Some(verdict) = load(&app.db, found).await
        && verdict.is_final
    {
        return Some(verdict.diagnosis);
    }

    let evidence = Evidence::gather(app, found, &owner).boxed().await;
    let verdict = settle(&app.db, found, &evidence).await?;
    Some(verdict.diagnosis)
}

/// The stored verdict, unless the evidence is as good as it was then. A new verdict is stored.
pub(super) async fn settle(db: &AnyPool, found: &FoundJob, evidence: &Evidence) -> Option<Verdict> {
    let job = &found.job;
    let stored = load(db, found).await;
    let is_complete = evidence.has_whole_output() && !evidence.steps.is_empty();
    if stored.as_ref().is_some_and(|stored| stored.is_final || !is_complete) {
        return stored;
    }

    let Some(diagnosis) = failure::diagnose(job, evidence) else { return stored };

    // A part that others have added to since is known by its mark, and not by when it was read.
    let read_to_end = evidence.parts.iter().filter(|part| !part.is_continued);
    let verdict = Verdict {
        diagnosis,
        subject: evidence.clue.as_ref().and_then(|clue| clue.subject.clone()),
        files: read_to_end.map(|part| (part.path.clone(), part.times)).collect(),
        is_final: is_complete && has_settled(job),
    };

    if (evidence.has_whole_output() || evidence.unwritable.is_some())
        && let Err(cause) = causes::save(db, &found.cluster.system, job, &to_json(&verdict)).await
    {
        tracing::error!(%cause, "cannot keep the cause of a failure");
    }
    Some(verdict)
}

/// The stored verdict. It is void if a job that was not yet known then had already written to the
/// file.
async fn load(db: &AnyPool, found: &FoundJob) -> Option<Verdict> {
    let verdict = match fetch(db, found).await {
        Ok(verdict) => verdict?,
        Err(cause) => {
            tracing::error!(%cause, "cannot read a kept cause");
            return None;
        }
    };

    for (path, times) in &verdict.files {
        let others = other_writers(found, path).await;
        let mut later = others.iter().filter(|other| start_order(other) > start_order(&found.job));
        if later.any(|other| !times.precede(other)) {
            return None;
        }
    }
    Some(verdict)
}

async fn fetch(db: &AnyPool, found: &FoundJob) -> sqlx::Result<Option<Verdict>> {
    let json = causes::find(db, &found.cluster.system, &found.job).await?;
    json.as_deref().map(from_json).transpose()
}
