//! The tasks that sum runs up, and notice that they have ended.

use std::{collections::HashSet, sync::Arc, time::Duration};

use futures_util::FutureExt;
use hpc_portal_base::clock;
use hpc_portal_cluster::Cluster;
use hpc_portal_shared::{
    job::{Job, Phase},
    samples::JobName,
};

use super::{
    JobMetrics,
    run::start_of,
    runs::{self, Finder},
    store::{self, runs::OpenRun},
    update::update,
};
use crate::{app::App, failure::Failure};

const ROUND_INTERVAL: Duration = Duration::from_secs(5);
/// Slurm is asked about a run that the poller lacks once it has had no samples for this long.
const QUIET_SECONDS: u64 = 600;
/// How often an engine is asked about a running job that no one looks at, and about how many in a round.
const ENGINE_INTERVAL_SECONDS: u64 = 600;
const ENGINE_RUNS_PER_ROUND: usize = 20;

/// Puts the waiting batches into their runs' series.
pub async fn sum_samples(app: App) {
    loop {
        for run_id in store::samples::due_runs(&app.db).await.unwrap_or_default() {
            if let Err(cause) = update(&app, &run_id, None).boxed().await {
                tracing::warn!(%cause, run_id, "cannot sum a job's samples");
            }
        }
        tokio::time::sleep(ROUND_INTERVAL).await;
    }
}

pub async fn follow_runs(app: App, cluster: Arc<Cluster>) {
    loop {
        if cluster.snapshot().outage().is_none()
            && let Err(cause) = follow_once(&app, &cluster).boxed().await
        {
            tracing::debug!(%cause, "cannot follow the jobs that are measured");
        }
        tokio::time::sleep(ROUND_INTERVAL).await;
    }
}

async fn follow_once(app: &App, cluster: &Cluster) -> Result<(), Failure> {
    let mut finder = Finder::new(app, cluster);
    let mut running = Vec::new();
    let open = store::runs::open_on(&app.db, &cluster.system).await?;
    let snapshot = cluster.snapshot();

    for run in open {
        let is_quiet =
            clock::now().seconds_since(run.summed_at.max(run.started_at)) > QUIET_SECONDS;
        // A run can be newer than the last poll, and must not be taken for one that was requeued.
        let is_polled_since = snapshot.queue_read_at > Some(run.started_at);

        let job = match snapshot.jobs.with_slurm_id(run.slurm_job_id) {
            Some(job) if is_polled_since => Some(Arc::new(job.unpack())),
            None if is_quiet => {
                let user = store::runs::by_id(&app.db, &run.id).await?.map(|run| run.user);
                finder.job(JobName::Id(run.slurm_job_id), user.as_deref()).await?
            }
            _ => {
                running.push(run);
                continue;
            }
        };

        match job {
            Some(job) if job.is_active() && start_of(&job) == Some(run.started_at) => {
                running.push(run)
            }
            job => close(app, cluster, &run, job.as_deref()).await?,
        }
    }

    if app.features.get::<JobMetrics>().engines.contains_key(&cluster.system) {
        ask_engine(app, cluster, &running).await?;
    }
    Ok(())
}

async fn close(
    app: &App,
    cluster: &Cluster,
    run: &OpenRun,
    job: Option<&Job>,
) -> Result<(), Failure> {
    let system = &cluster.system;
    match job {
        Some(job) => runs::record(&app.db, system, job).await?,
        None => {
            let last_seen = run.summed_at.max(run.started_at.plus(1));
            store::runs::end_earlier(&app.db, system, run.slurm_job_id, last_seen).await?;
        }
    }

    // An engine that is down must not keep the other runs open. A viewer will ask it again.
    update(app, &run.id, job).await.ok();
    Ok(())
}

/// No node reports where there is an engine, so the portal goes through the running jobs itself.
async fn ask_engine(app: &App, cluster: &Cluster, running: &[OpenRun]) -> Result<(), Failure> {
    let now = clock::now();
    let known: HashSet<u32> = running.iter().map(|run| run.slurm_job_id).collect();
    let snapshot = cluster.snapshot();
    let judged_from = now.plus(-i64::from(app.config.advice.after_seconds.get()));

    for record in snapshot.jobs.records() {
        if record.phase != Phase::Running || known.contains(&record.slurm_job_id) {
            continue;
        }

        let job = record.unpack();
        if start_of(&job).is_some_and(|start| start <= judged_from) {
            runs::record(&app.db, &cluster.system, &job).await?;
        }
    }

    let mut due: Vec<&OpenRun> = running.iter().collect();
    due.retain(|run| now.seconds_since(run.summed_at) >= ENGINE_INTERVAL_SECONDS);

    // A failure ends the round, so a run that always fails must not always come first.
    fastrand::shuffle(&mut due);
    for run in due.into_iter().take(ENGINE_RUNS_PER_ROUND) {
        update(app, &run.id, None).await?;
    }
    Ok(())
}
