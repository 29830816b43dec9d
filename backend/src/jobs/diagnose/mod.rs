//! Why a job waits or failed, and how well it used what it held.

mod efficiency;
mod failure;
pub mod log;
mod waiting;

use std::time::{Duration, Instant};

use axum::{
    Json,
    extract::{Path, State},
};
use hpc_portal_shared::{
    job::{Diagnosis, Efficiency, Job, Phase, reasons::LimitCode},
    submission::{Edit, Offer},
    timestamp::Timestamp,
};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::{router::OpenApiRouter, routes};

use super::{api::JobPath, find::Found};
use crate::{app::App, auth::Viewer, clock, health, web::AppError};

/// Accounting and the file system can both be late with a job that has just ended.
const SETTLES_IN_SECONDS: u64 = 30;
const LOOK_AGAIN: Duration = Duration::from_secs(3);

#[derive(Clone, Default, Serialize, ToSchema)]
#[schema(as = JobAnalysis)]
pub struct Analysis {
    /// `null` for a job that runs, or that ended well.
    pub diagnosis: Option<Diagnosis>,
    /// For the owner of a job that has run and ended.
    pub efficiency: Option<Efficiency>,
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
                let mut analysis = after_the_end(app, found).await;
                add_health_events(app, found, &mut analysis).await;
                let is_settled = job
                    .ended_at
                    .is_none_or(|end| clock::now().seconds_since(end) > SETTLES_IN_SECONDS);
                self.ended = Some((
                    job.clone(),
                    (!is_settled).then(|| Instant::now() + LOOK_AGAIN),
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
            self.offer = Some((code, owner.offer(app, &site).await));
        }
        let offer = self.offer.as_ref().map(|(_, offer)| offer);
        let diagnosis = waiting::diagnose(found, &found.queue().await, offer);
        self.waiting.insert((found.job.clone(), poll, diagnosis)).2.clone()
    }
}

async fn after_the_end(app: &App, found: &Found) -> Analysis {
    let job = &found.job;
    let Some(owner) = found.owner().ok().filter(|_| job.started_at.is_some()) else {
        return Analysis::default();
    };
    let (steps, site) = (owner.steps(job).await, app.published().await.unwrap_or_default());
    let evidence =
        failure::Evidence::gather(&owner, job, &steps, site.software.get(&owner.cluster.system))
            .await;
    let (diagnosis, edits) = evidence.diagnose().unzip();
    Analysis {
        diagnosis,
        efficiency: Some(efficiency::of(job, &steps)),
        edits: edits.unwrap_or_default(),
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
