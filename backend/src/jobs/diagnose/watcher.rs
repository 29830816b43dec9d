//! Reading a job's output as it ends, where the next job could overwrite it before anyone looks.

use std::{collections::HashSet, pin::pin, sync::Arc, time::Duration};

use futures_util::StreamExt;
use hpc_portal_api_types::people::Person;
use hpc_portal_base::clock;
use hpc_portal_cluster::{Cluster, ClusterUser};
use hpc_portal_shared::{job::Job, timestamp::Timestamp};

use crate::{
    app::App,
    identity::people,
    jobs::{Found, log_part},
};

/// A job that ended earlier is read when its owner asks.
const RECENT_SECONDS: i64 = 120;
const MAX_IN_A_POLL: usize = 10;
const LONGEST_DELAY_OF_A_SUBMIT: Duration = Duration::from_secs(3);

pub async fn run(app: App, cluster: Arc<Cluster>) {
    let mut polls = pin!(cluster.polls());
    let mut read: HashSet<(u32, Option<Timestamp>)> = HashSet::new();

    while polls.next().await.is_some() {
        let since = Some(clock::now().plus(-RECENT_SECONDS));
        read.retain(|(_, ended_at)| *ended_at >= since);

        let snapshot = cluster.snapshot();
        let is_due = |job: &&Job| {
            job.ended_at >= since
                && job.started_at.is_some()
                && !read.contains(&(job.slurm_job_id, job.ended_at))
                && log_part::paths(job).any(|path| log_part::can_be_shared(job, &path))
        };
        let due: Vec<Job> =
            snapshot.jobs.iter().filter(is_due).take(MAX_IN_A_POLL).cloned().collect();
        drop(snapshot);

        for job in due {
            read.insert((job.slurm_job_id, job.ended_at));
            if let Err(cause) = look_at(&app, &cluster, job).await {
                tracing::warn!(%cause, "cannot read the output of a job that has ended");
            }
        }
    }
}

/// Keeps the cause of the last job that wrote to one of `paths`, which a new job is about to overwrite.
pub async fn read_last_writer(app: &App, user: &ClusterUser, person: &Person, paths: &[String]) {
    if paths.is_empty() {
        return;
    }

    let read = async {
        let queue = user.cluster.queue_for(person).await;
        let writers = queue
            .of_user(&user.name)
            .filter(|job| log_part::paths(job).any(|path| paths.contains(&path)));
        let id = writers.max_by_key(|job| job.slurm_job_id)?.id.to_string();

        // The poller may not have seen it end.
        let found = Found::load(app, person, &user.cluster.system, &id).await.ok()?;
        super::cause_of(app, &Some(found).filter(|found| !found.job.is_active())?).await
    };
    tokio::time::timeout(LONGEST_DELAY_OF_A_SUBMIT, Box::pin(read)).await.ok();
}

/// The files of someone who does not use the portal are left alone.
async fn look_at(app: &App, cluster: &Arc<Cluster>, job: Job) -> sqlx::Result<()> {
    if let Some(person) = people::by_unix_name(&app.db, &job.user).await?
        && !people::is_disabled(&app.db, &person).await?
    {
        super::cause_of(app, &Found::of(cluster, &person, job)).await;
    }
    Ok(())
}
