//! From what a node calls a job to its runs. Slurm is asked only about jobs that the poller lacks.

use std::sync::Arc;

use futures_util::FutureExt;
use hpc_portal_api_types::error::ErrorCode;
use hpc_portal_base::clock;
use hpc_portal_cluster::{Cluster, briefly};
use hpc_portal_shared::{
    job::{Job, Phase},
    names::{SystemName, UserName},
    samples::JobName,
};
use hpc_portal_slurm::{self as slurm, Session};
use sqlx::AnyPool;

use super::{
    JobMetrics,
    run::{Run, end_of, start_of},
    store::runs as store,
};
use crate::{app::App, failure::Failure};

/// Finds the runs of one report's jobs, with a bounded number of calls to Slurm.
pub struct Finder<'a> {
    app: &'a App,
    cluster: &'a Cluster,
    lookups_left: usize,
}

const MAX_LOOKUPS: usize = 50;

impl<'a> Finder<'a> {
    pub fn new(app: &'a App, cluster: &'a Cluster) -> Self {
        Self { app, cluster, lookups_left: MAX_LOOKUPS }
    }

    /// The job's last runs, the newest first. `user` is who the node says that its owner is.
    pub async fn runs(
        &mut self,
        name: JobName,
        user: Option<&str>,
    ) -> Result<Arc<Vec<Run>>, Failure> {
        let Self { app, cluster, .. } = *self;
        let state = app.features.get::<JobMetrics>();
        let system = &cluster.system;

        let known_id = match name {
            JobName::Id(id) => Some(id),
            JobName::Sluid(sluid) => state.job_ids.get(&(system.clone(), sluid)).await,
        };
        let job = self.job(known_id.map_or(name, JobName::Id), user).await?;
        let Some(id) = known_id.or(job.as_ref().map(|job| job.slurm_job_id)) else {
            return Ok(Arc::default());
        };
        if let (JobName::Sluid(sluid), None) = (name, known_id) {
            state.job_ids.insert((system.clone(), sluid), id).await;
        }

        let key = (
            system.clone(),
            id,
            job.as_deref().and_then(start_of),
            job.as_deref().and_then(end_of),
        );
        let load = async {
            if let Some(job) = &job {
                record(&app.db, system, job).await?;
            }
            Ok::<_, Failure>(Arc::new(store::of_job(&app.db, system, id).await?))
        };
        state.runs.try_get_with(key, load.boxed()).await.map_err(Arc::unwrap_or_clone)
    }

    /// `None` for a job that Slurm does not know.
    pub async fn job(
        &mut self,
        name: JobName,
        user: Option<&str>,
    ) -> Result<Option<Arc<Job>>, Failure> {
        let snapshot = self.cluster.snapshot();
        let polled = match name {
            JobName::Id(id) => snapshot.jobs.with_slurm_id(id),
            JobName::Sluid(sluid) => {
                snapshot.jobs.records().iter().find(|record| record.sluid == Some(sluid))
            }
        };
        if let Some(job) = polled.map(|record| record.unpack())
            && start_of(&job).is_some()
        {
            return Ok(Some(Arc::new(job)));
        }

        let asked = &self.app.features.get::<JobMetrics>().asked;
        let key = (self.cluster.system.clone(), name);
        if let Some(answer) = asked.get(&key).await {
            return Ok(answer);
        }

        // Slurm finds no job by its SLUID, and the whole queue is the poller's to read.
        if matches!(name, JobName::Sluid(_)) && !self.cluster.keeps_jobs_private() {
            return Ok(None);
        }

        self.cluster.require_up("Send this again later.")?;
        let busy = || {
            Failure::new(
                ErrorCode::Busy,
                "Many of these jobs are new to the portal. Send this again later.",
            )
        };
        self.lookups_left = self.lookups_left.checked_sub(1).ok_or_else(busy)?;

        // It takes a few polls to notice that Slurm shows a job only to its owner.
        let mut answer = briefly(ask(self.cluster, name, None).boxed()).await?;
        if answer.as_ref().and_then(start_of).is_none() && user.is_some() {
            answer = briefly(ask(self.cluster, name, user).boxed()).await?.or(answer);
        }

        let answer = answer.map(Arc::new);
        if answer.as_ref().is_none_or(|job| job.phase() != Phase::Waiting) {
            asked.insert(key, answer.clone()).await;
        }
        Ok(answer)
    }
}

fn is_named(job: &Job, name: JobName) -> bool {
    match name {
        JobName::Id(id) => job.slurm_job_id == id,
        JobName::Sluid(sluid) => job.sluid == Some(sluid),
    }
}

async fn ask(
    cluster: &Cluster,
    name: JobName,
    user: Option<&str>,
) -> Result<Option<Job>, slurm::Error> {
    let owner = user.map(UserName::new);
    let session = match &owner {
        Some(owner) => cluster.session(owner).await,
        None => cluster.observer().await,
    };

    let found = match (session, name) {
        (Ok(session), JobName::Id(id)) => ask_by_id(cluster, &session, id).await.map(Some),
        // Where jobs are private, one user's queue is short.
        (Ok(session), JobName::Sluid(_)) if owner.is_some() => {
            session.jobs().await.map(|jobs| jobs.into_iter().find(|job| is_named(job, name)))
        }
        (Ok(_), JobName::Sluid(_)) => Ok(None),
        (Err(error), _) => Err(error),
    };
    match found {
        Err(error) if !error.is_outage() => Ok(None),
        found => found,
    }
}

async fn ask_by_id(cluster: &Cluster, session: &Session<'_>, id: u32) -> Result<Job, slurm::Error> {
    match session.family(id.into()).await {
        Ok(family) => {
            family.into_iter().find(|job| job.slurm_job_id == id).ok_or(slurm::Error::UnknownJob)
        }
        Err(slurm::Error::UnknownJob) => cluster.accounted(session.past_job(id.into())).await,
        Err(error) => Err(error),
    }
}

/// Records the job's present run, and that its earlier ones are over.
pub async fn record(db: &AnyPool, system: &SystemName, job: &Job) -> sqlx::Result<()> {
    let start = start_of(job);
    if let Some(start) = start {
        store::save(db, system, job, start, end_of(job)).await?;
    }

    store::end_earlier(db, system, job.slurm_job_id, start.unwrap_or_else(clock::now)).await
}
