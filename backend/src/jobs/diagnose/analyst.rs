//! Analysing a job again and again for one viewer, without repeating the costly parts.

use std::time::{Duration, Instant};

use futures_util::FutureExt;
use hpc_portal_shared::{
    job::{Diagnosis, Job, Phase, reasons::LimitCode},
    submission::Offer,
    timestamp::Timestamp,
};

use super::{analysis, analysis::Analysis, verdict::has_settled, waiting};
use crate::{
    app::{App, systems},
    jobs::{find::FoundJob, log_part::can_be_shared},
};

/// How soon to look again at a job that has only just ended.
const UNSETTLED_RECHECK_INTERVAL: Duration = Duration::from_secs(3);
/// How soon to look again at a job whose output file a later job can write to.
const SHARED_FILE_RECHECK_INTERVAL: Duration = Duration::from_secs(30);

/// Remembers what one viewer's stream has asked, so that it does not ask each second.
#[derive(Default)]
pub struct Analyst {
    offer: Option<LastOffer>,
    waiting: Option<LastDiagnosis>,
    ended: Option<LastAnalysis>,
}

/// The owner's limits, and the reason code that they were read for.
struct LastOffer {
    reason: String,
    offer: Offer,
}

/// Why the job waited at one poll. Finding that out goes through the whole queue.
struct LastDiagnosis {
    job: Job,
    polled_at: Option<Timestamp>,
    diagnosis: Diagnosis,
}

/// The analysis of a job that has ended.
struct LastAnalysis {
    job: Job,
    /// When to look again, if ever.
    expires_at: Option<Instant>,
    analysis: Analysis,
}

impl Analyst {
    pub async fn analyse(&mut self, app: &App, found: &FoundJob) -> Analysis {
        match found.job.phase() {
            Phase::Running => Analysis::default(),
            Phase::Waiting => {
                let diagnosis = self.why_waiting(app, found).await;
                Analysis { diagnosis: Some(diagnosis), ..Analysis::default() }
            }
            Phase::Succeeded | Phase::Failed | Phase::Cancelled => {
                self.analyse_ended(app, found).await
            }
        }
    }

    async fn analyse_ended(&mut self, app: &App, found: &FoundJob) -> Analysis {
        let job = &found.job;
        if let Some(last) = &self.ended
            && last.job == *job
            && last.expires_at.is_none_or(|expiry| Instant::now() < expiry)
        {
            return last.analysis.clone();
        }

        let analysis = analysis::of_ended_job(app, found).boxed().await;

        let expires_at = recheck_interval(job, &analysis).map(|interval| Instant::now() + interval);
        self.ended =
            Some(LastAnalysis { job: job.clone(), expires_at, analysis: analysis.clone() });
        analysis
    }

    async fn why_waiting(&mut self, app: &App, found: &FoundJob) -> Diagnosis {
        let job = &found.job;
        let polled_at = found.cluster.snapshot().checked_at;
        if let Some(last) = &self.waiting
            && last.job == *job
            && last.polled_at == polled_at
        {
            return last.diagnosis.clone();
        }

        self.update_offer(app, found).await;
        let offer = self.offer.as_ref().map(|last| &last.offer);
        let diagnosis = waiting::diagnose(found, &found.queue().await, offer);

        self.waiting =
            Some(LastDiagnosis { job: job.clone(), polled_at, diagnosis: diagnosis.clone() });
        diagnosis
    }

    /// Reads the owner's limits when the job has come to wait for another of them.
    async fn update_offer(&mut self, app: &App, found: &FoundJob) {
        let reason = found.job.reason.clone().unwrap_or_default();
        let is_known = self.offer.as_ref().is_some_and(|last| last.reason == reason);
        if is_known || LimitCode::of(&reason).is_none() {
            return;
        }

        if let Ok(owner) = found.owner()
            && let Ok(site) = app.published().await
        {
            let offer = systems::offer(app, &site, &owner).await;
            self.offer = Some(LastOffer { reason, offer });
        }
    }
}

/// How long the analysis of a job that has ended holds. `None` if it cannot change any more.
fn recheck_interval(job: &Job, analysis: &Analysis) -> Option<Duration> {
    if !has_settled(job) {
        return Some(UNSETTLED_RECHECK_INTERVAL);
    }

    // A later job can still write to a file that is not this job's alone.
    let may_change = analysis.parts.iter().any(|part| can_be_shared(job, &part.path));
    may_change.then_some(SHARED_FILE_RECHECK_INTERVAL)
}
