//! What an admin does to runs: starting a suite, and cancelling or deleting a run.

use std::sync::Arc;

use hpc_portal_api_types::{benchmarks::RunState, people::Person};
use hpc_portal_cluster::{Cluster, ClusterUser};
use hpc_portal_shared::names::SystemName;
use hpc_portal_slurm as slurm;

use super::{run::Run, runner, store};
use crate::{app::App, audit::Actor, failure::Failure};

/// Queues a run of a suite. The runner then submits its job.
pub(super) async fn start(
    app: &App,
    person: &Person,
    system: &SystemName,
    suite: &str,
) -> Result<Run, Failure> {
    if !app.cluster(system)?.settings.benchmarks.contains_key(suite) {
        let message = format!("No suite called “{suite}” is set up for this system.");
        return Err(Failure::not_found(message));
    }

    let run = Run::queued(system, suite);
    let mut transaction = app.db.begin().await?;
    if !store::insert(&mut *transaction, &run, &run.id, &[]).await? {
        return Err(Failure::conflict(
            "Another benchmark is waiting or running on this system. Wait for it, or cancel it.",
        ));
    }

    let subject = run.audit_subject();
    Actor::from(person)
        .record(&mut *transaction, "started the benchmark run", &subject, suite)
        .await?;
    transaction.commit().await?;
    Ok(run)
}

/// Deletes a run. One that is under way is cancelled instead, and stays in the list.
pub(super) async fn delete(app: &App, person: &Person, run: &Run) -> Result<(), Failure> {
    let actor = Actor::from(person);
    let subject = run.audit_subject();

    if run.state == RunState::Waiting
        && let Some(cluster) = app.clusters.get(&run.system)
    {
        cancel(app, cluster, run).await?;
        actor.record(&app.db, "cancelled the benchmark run", &subject, run.name()).await?;
        return Ok(());
    }

    let mut transaction = app.db.begin().await?;
    store::delete(&mut transaction, run).await?;
    actor.record(&mut *transaction, "deleted the benchmark run", &subject, run.name()).await?;
    transaction.commit().await?;
    Ok(())
}

async fn cancel(app: &App, cluster: &Arc<Cluster>, run: &Run) -> Result<(), Failure> {
    // Its job has ended, and only its output is waited for.
    if run.facts.problem.is_some() {
        let mut run = Run { state: RunState::CutShort, ..run.clone() };
        run.facts.problem = Some("It was cancelled before its output could be read.".to_owned());

        store::update_waiting(&app.db, &run, &[]).await?;
        return Ok(());
    }

    let Some(job_id) = run.facts.job_id.as_ref().and_then(|id| id.parse().ok()) else {
        return Err(Failure::conflict("Its job is still being submitted. Try again in a moment."));
    };

    let account = runner::service_account(app, cluster).await?;
    let user = ClusterUser::new(cluster, &account)?;
    match user.slurm().await?.cancel(job_id).await {
        // The runner then marks it, which also keeps the schedule from starting another at once.
        Ok(_) | Err(slurm::Error::JobFinished | slurm::Error::UnknownJob) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
