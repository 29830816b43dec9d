//! Why a job waits or failed, and how well it used what it held.

mod efficiency;
mod evidence;
mod failure;
mod fix;
mod kept;
mod waiting;
pub mod watcher;

use std::time::{Duration, Instant};

use axum::{
    Json,
    extract::{Path, State},
};
use hpc_portal_base::clock;
use hpc_portal_shared::{
    job::{Diagnosis, Efficiency, Job, Phase, reasons::LimitCode},
    submission::{Edit, Offer},
    timestamp::Timestamp,
};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use self::{evidence::Evidence, fix::Workshop};
use super::{
    api::JobPath,
    find::Found,
    log_part::{Part, can_be_shared},
};
use crate::{
    app::{App, systems},
    health,
    identity::Viewer,
    web::AppError,
};

/// Accounting and the file system can both be late with a job that has just ended.
const SETTLES_IN_SECONDS: u64 = 30;
const LOOK_AGAIN: Duration = Duration::from_secs(3);
const LOOK_AT_SHARED_FILE: Duration = Duration::from_secs(30);

#[derive(Clone, Default, Serialize, ToSchema)]
#[schema(as = JobAnalysis)]
pub struct Analysis {
    /// `null` for a job that runs, or that ended well.
    pub diagnosis: Option<Diagnosis>,
    /// For the owner of a job that has run and ended.
    pub efficiency: Option<Efficiency>,
    /// Set when other jobs have written to its output files.
    pub output_notices: Vec<String>,
    #[serde(skip)]
    pub parts: Vec<Part>,
    /// What the diagnosis's fix does to the script.
    #[serde(skip)]
    pub edits: Vec<Edit>,
}

/// Remembers what one viewer's stream has asked, so that it does not ask each second.
#[derive(Default)]
pub struct Analyst {
    /// With the reason code that it was read for.
    offer: Option<(String, Offer)>,
    /// With the poll that it was made for: it goes through the whole queue.
    waiting: Option<(Job, Option<Timestamp>, Diagnosis)>,
    /// With when to look again, if ever.
    ended: Option<(Job, Option<Instant>, Analysis)>,
}

impl Analyst {
    pub async fn analyse(&mut self, app: &App, found: &Found) -> Analysis {
        let job = &found.job;
        match (job.phase(), &self.ended) {
            (Phase::Running, _) => Analysis::default(),
            (Phase::Waiting, _) => Analysis {
                diagnosis: Some(self.why_waiting(app, found).await),
                ..Analysis::default()
            },
            (_, Some((known, due, analysis)))
                if known == job && due.is_none_or(|due| Instant::now() < due) =>
            {
                analysis.clone()
            }
            _ => {
                let mut analysis = Box::pin(after_the_end(app, found)).await;
                add_health_events(app, found, &mut analysis).await;
                // A later job can still write to a file that is not this job's alone.
                let may_change = analysis.parts.iter().any(|part| can_be_shared(job, &part.path));
                let pause = if has_settled(job) {
                    may_change.then_some(LOOK_AT_SHARED_FILE)
                } else {
                    Some(LOOK_AGAIN)
                };
                self.ended = Some((
                    job.clone(),
                    pause.map(|pause| Instant::now() + pause),
                    analysis.clone(),
                ));
                analysis
            }
        }
    }

    async fn why_waiting(&mut self, app: &App, found: &Found) -> Diagnosis {
        let poll = found.cluster.snapshot().checked_at;
        if let Some((.., diagnosis)) =
            self.waiting.as_ref().filter(|it| (&it.0, it.1) == (&found.job, poll))
        {
            return diagnosis.clone();
        }
        let code = found.job.reason.clone().unwrap_or_default();
        if LimitCode::of(&code).is_some()
            && self.offer.as_ref().is_none_or(|(known, _)| *known != code)
            && let (Ok(owner), Ok(site)) = (found.owner(), app.published().await)
        {
            self.offer = Some((code, systems::offer(app, &site, &owner).await));
        }
        let offer = self.offer.as_ref().map(|(_, offer)| offer);
        let diagnosis = waiting::diagnose(found, &found.queue().await, offer);
        self.waiting.insert((found.job.clone(), poll, diagnosis)).2.clone()
    }
}

pub(super) fn has_settled(job: &Job) -> bool {
    job.ended_at.is_none_or(|end| clock::now().seconds_since(end) > SETTLES_IN_SECONDS)
}

/// Why a job that has ended failed, without a fix. Only its owner is told.
pub(super) async fn cause_of(app: &App, found: &Found) -> Option<Diagnosis> {
    let owner = found.owner().ok().filter(|_| found.job.started_at.is_some())?;
    if let Some(verdict) = kept::load(&app.db, found).await.filter(|verdict| verdict.is_final) {
        return Some(verdict.diagnosis);
    }

    let evidence = Box::pin(Evidence::gather(app, found, &owner)).await;
    Some(kept::settle(&app.db, found, &evidence).await?.diagnosis)
}

async fn after_the_end(app: &App, found: &Found) -> Analysis {
    let job = &found.job;
    let Some(owner) = found.owner().ok().filter(|_| job.started_at.is_some()) else {
        return Analysis::default();
    };
    let evidence = Evidence::gather(app, found, &owner).await;
    let mut efficiency = efficiency::of(job, &evidence.steps);
    if evidence.are_steps_unread {
        let why =
            "Slurm's accounting does not answer, so what this job used is not known just now.";
        efficiency.advice = vec![why.to_owned()];
    }

    let mut analysis = Analysis {
        efficiency: Some(efficiency),
        output_notices: evidence.parts.iter().filter_map(|part| part.notice.clone()).collect(),
        parts: evidence.parts.clone(),
        ..Analysis::default()
    };
    let Some(verdict) = kept::settle(&app.db, found, &evidence).await else { return analysis };

    let draft = match evidence.draft {
        Some(draft) => Some(draft),
        None => super::sources::as_it_was(app, found).await.ok().map(|(draft, _)| draft),
    };
    let mut diagnosis = verdict.diagnosis.clone();
    if let Some(draft) = &draft {
        match (Workshop { app, owner: &owner, job, draft }).fix(&verdict).await {
            Some(fix) => {
                diagnosis.fix = Some(fix.label);
                analysis.edits = fix.edits;
            }
            None => {
                diagnosis.advice =
                    without_fix(&diagnosis.cause).map(str::to_owned).or(diagnosis.advice)
            }
        }
    }
    if let Some(task) = job.id.task.filter(|_| found.tasks.is_some()) {
        diagnosis.summary = format!("Task {task}: {}", diagnosis.summary);
    }
    Analysis { diagnosis: Some(diagnosis), ..analysis }
}

/// The advice for a job that would be refused if it asked for more.
fn without_fix(cause: &str) -> Option<&'static str> {
    match cause {
        "time_limit" => Some(
            "With more time, this job would not pass the checks. Save checkpoints and go on in a second job, or use another partition or QOS.",
        ),
        "host_memory" => Some(
            "With more memory, this job would not pass the checks. Spread the work over more nodes, or use another partition or QOS.",
        ),
        _ => None,
    }
}

async fn add_health_events(app: &App, Found { job, cluster, .. }: &Found, analysis: &mut Analysis) {
    if job.phase() == Phase::Failed
        && let Ok(events) = health::findings::of_job(&app.db, &cluster.system, job).await
        && !events.is_empty()
    {
        // Someone else's job has no diagnosis, because that takes its log.
        let plain = || Diagnosis {
            cause: "error".to_owned(),
            summary: job.explanation().unwrap_or_default(),
            ..Diagnosis::default()
        };
        analysis.diagnosis.get_or_insert_with(plain).health_events = events;
    }
}

pub fn api() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(get_job_analysis))
}

/// Why a job waits or failed, and how efficient it was
#[utoipa::path(get, path = "/systems/{system}/jobs/{id}/analysis", tag = "jobs", security(("token" = [])), params(JobPath),
    responses((status = 200, description = "What is known", body = Analysis)))]
async fn get_job_analysis(
    State(app): State<App>,
    viewer: Viewer,
    Path(path): Path<JobPath>,
) -> Result<Json<Analysis>, AppError> {
    let found = Found::load(&app, &viewer.person, &path.system, &path.id).await?;
    super::api::require_current(found.outage.clone())?;
    Ok(Json(Analyst::default().analyse(&app, &found).await))
}
