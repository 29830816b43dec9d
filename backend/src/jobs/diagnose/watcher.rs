//! Reading a job's output as it ends, where the next job could overwrite it before anyone looks.

use std::{collections::HashSet, pin::pin, sync::Arc, time::Duration};

use futures_util::{FutureExt, StreamExt};
use hpc_portal_api_types::people::Person;
use hpc_portal_base::clock;
use hpc_portal_cluster::{Cluster, ClusterUser, Record};
use hpc_portal_shared::{job::Job, names::UserName, timestamp::Timestamp};

use super::verdict::cause_of;
use crate::{
    app::App,
    identity::people,
    jobs::{find::FoundJob, log_part},
};

/// A job that ended longer ago is read when its owner asks.
const MAX_AGE_SECONDS: i64 = 120;
const MAX_JOBS_PER_POLL: usize = 10;
/// How long a submit waits for the last writer of its output file to be read.
const LAST_WRITER_TIMEOUT: Duration = Duration::from_secs(3);

/// After each poll, stores the causes of the jobs with shared output files that have just ended.
pub async fn run(app: App, cluster: Arc<Cluster>) {
    let mut polls = pin!(cluster.polls());
    let mut already_read: HashSet<(u32, Option<Timestamp>)> = HashSet::new();

    while polls.next().await.is_some() {
        let since = Some(clock::now().plus(-MAX_AGE_SECONDS));
        already_read.retain(|(_, ended_at)| *ended_at >= since);

        let has_just_ended = |job: &&Record| {
            job.ended_at >= since
                && job.started_at.is_some()
                && !already_read.contains(&(job.slurm_job_id, job.ended_at))
        };
        let snapshot = cluster.snapshot();
        let ended = snapshot.jobs.iter().filter(has_just_ended).map(Record::unpack);
        let due: Vec<Job> =
            ended.filter(log_part::has_shared_output).take(MAX_JOBS_PER_POLL).collect();
        drop(snapshot);

        for job in due {
            already_read.insert((job.slurm_job_id, job.ended_at));
            if let Err(cause) = store_cause(&app, &cluster, job).await {
                tracing::warn!(%cause, "cannot read the output of a job that has ended");
            }
        }
    }
}

/// Finds and stores the job's cause. The files of someone who does not use the portal are left
/// alone.
async fn store_cause(app: &App, cluster: &Arc<Cluster>, job: Job) -> sqlx::Result<()> {
    if let Some(person) = people::by_unix_name(&app.db, &UserName::new(&job.user)).await?
        && !people::is_disabled(&app.db, &person).await?
    {
        cause_of(app, &FoundJob::new(cluster, &person, job)).await;
    }
    Ok(())
}

/// Stores the cause of the last job that wrote to one of `paths`, which a new job is about to
/// overwrite.
pub async fn read_last_writer(app: &App, user: &ClusterUser, person: &Person, paths: &[String]) {
    if paths.is_empty() {
        return;
    }

    let read = async {
        if let Some(found) = last_writer(app, user, person, paths).await
            && !found.job.is_active()
        {
            cause_of(app, &found).await;
        }
    };
    tokio::time::timeout(LAST_WRITER_TIMEOUT, read.boxed()).await.ok();
}

async fn last_writer(
    app: &App,
    user: &ClusterUser,
    person: &Person,
    paths: &[String],
) -> Option<FoundJob> {
    let queue = user.cluster.queue_for(person).await;
    let writers = queue
        .of_user(&user.name)
        .map(Record::unpack)
        .filter(|job| log_part::output_paths(job).any(|path| paths.contains(&path)));
    let id = writers.max_by_key(|job| job.slurm_job_id)?.id.to_string();

    // The poller may not have seen it end.
    FoundJob::load(app, person, &user.cluster.system, &id).await.ok()
}
