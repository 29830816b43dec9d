//! Bringing a run's stored series and summary up to date.

use hpc_portal_shared::job::Job;

use super::{
    JobMetrics, notices,
    run::Run,
    store::{runs, samples, series},
    summary::Summary,
    timeline::Timeline,
};
use crate::{app::App, failure::Failure};

/// The run's stored timeline with its waiting batches, and the ids of those.
pub async fn read_timeline(app: &App, run: &Run) -> sqlx::Result<(Option<Timeline>, Vec<String>)> {
    // In this order, a batch that is summed in between is seen twice, which does no harm.
    let batches = samples::of_run(&app.db, &run.id).await?;
    let mut timeline = series::find(&app.db, &run.id).await?;

    let mut ids = Vec::new();
    for (id, batch) in batches {
        timeline.get_or_insert_default().add_batch(run, batch);
        ids.push(id);
    }
    Ok((timeline, ids))
}

/// Sums the run up from its engine or its batches. `job` is what Slurm has last said under its id.
pub async fn update(app: &App, run_id: &str, job: Option<&Job>) -> Result<(), Failure> {
    let Some(mut run) = runs::by_id(&app.db, run_id).await? else { return Ok(()) };

    let snapshot = app.clusters.get(&run.system).map(|cluster| cluster.snapshot());
    let polled =
        snapshot.as_ref().and_then(|snapshot| snapshot.jobs.with_slurm_id(run.slurm_job_id));
    let polled = polled.map(|record| record.unpack());
    if let Some(job) = job.or(polled.as_ref()) {
        run.follow(job);
    }

    let (mut timeline, batch_ids) = read_timeline(app, &run).await?;
    if let Some(engine) = app.features.get::<JobMetrics>().engines.get(&run.system) {
        timeline = Some(engine.fetch(&run).await?);
    }
    let Some(timeline) = timeline else { return Ok(()) };

    let summary = Summary::of(&run, &timeline, &app.config.advice, None);
    if series::save(&app.db, &run, &timeline, &summary, &batch_ids).await? {
        notices::tell(app, &run, &summary.figures).await?;
    }
    Ok(())
}
