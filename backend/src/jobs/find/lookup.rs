//! Asking Slurm about one job, with the last known state to fall back on in an outage.

use std::sync::Arc;

use hpc_portal_api_types::people::Person;
use hpc_portal_cluster::{Cluster, ClusterUser, Record, briefly};
use hpc_portal_shared::job::{Job, JobId};
use hpc_portal_slurm as slurm;
use hpc_portal_slurm::Session;

use crate::failure::Failure;

/// The records of a larger array are left to the poller, because every reader of the queue copies
/// those that are noted.
const MAX_NOTED_RECORDS: usize = 200;

/// The latest that is known under one job's id.
#[derive(Default)]
pub struct Lookup {
    pub job: Option<Job>,
    /// What the controller holds under the job's number.
    pub family: Vec<Job>,
    /// Why Slurm could not be asked.
    pub outage: Option<String>,
}

/// Asks Slurm about the job, and notes the controller's answer for the readers of the queue.
pub async fn look_up(
    cluster: &Arc<Cluster>,
    person: &Person,
    id: JobId,
) -> Result<Lookup, Failure> {
    // An earlier answer must not be noted after this one.
    cluster.catch_up_with(person).await;

    if let Some(outage) = cluster.controller_outage() {
        return Ok(last_known(cluster, person, id, outage).await);
    }

    let request = async {
        let session = reading_session(cluster, person).await?;
        ask_slurm(cluster, person, &session, id).await
    };
    match briefly(request).await {
        Ok(lookup) => Ok(lookup),
        // A site that has no accounting answers with `UnknownCall`.
        Err(slurm::Error::UnknownJob | slurm::Error::UnknownCall) => Ok(Lookup::default()),
        Err(error) if error.is_outage() => {
            Ok(last_known(cluster, person, id, error.to_string()).await)
        }
        Err(error) => Err(error.into()),
    }
}

/// The person's own session, or else the observer's: an admin needs no cluster account to look at
/// a job.
pub(super) async fn reading_session<'a>(
    cluster: &'a Arc<Cluster>,
    person: &Person,
) -> Result<Session<'a>, slurm::Error> {
    match ClusterUser::new(cluster, person) {
        Ok(user) => cluster.session(&user.name).await,
        Err(_) => cluster.observer().await,
    }
}

async fn last_known(cluster: &Arc<Cluster>, person: &Person, id: JobId, outage: String) -> Lookup {
    let user = ClusterUser::new(cluster, person).ok();
    let queue = cluster.queue_for(person).await;
    let past_jobs = match &user {
        Some(user) => user.past_jobs().await.jobs,
        None => Arc::default(),
    };

    Lookup {
        job: queue.find(id).or_else(|| Job::find(past_jobs.iter().rev(), id)),
        family: queue.family(id.job).map(Record::unpack).collect(),
        outage: queue.notice().or(Some(outage)),
    }
}

async fn ask_slurm(
    cluster: &Cluster,
    person: &Person,
    session: &Session<'_>,
    id: JobId,
) -> Result<Lookup, slurm::Error> {
    let family = match session.family(id).await {
        Err(slurm::Error::UnknownJob) => Vec::new(),
        family => family?,
    };
    let current = Job::find(&family, id);

    if id.task.is_none() && family.len() <= MAX_NOTED_RECORDS {
        for job in &family {
            cluster.note(job);
        }
    }
    if let Some(job) = &current {
        cluster.note(job);
    }

    // Ids are used again, so the person may have an older job of this number.
    let job = match current {
        Some(job) if cluster.may_see(person, &job) => job,
        _ => ask_accounting(cluster, session, id).await?,
    };
    Ok(Lookup { job: Some(job), family, outage: None })
}

/// The session's own past job of this id, or else anyone's.
async fn ask_accounting(
    cluster: &Cluster,
    session: &Session<'_>,
    id: JobId,
) -> Result<Job, slurm::Error> {
    match cluster.accounted(session.own_past_job(id)).await {
        Err(slurm::Error::UnknownJob) => session.past_job(id).await,
        answer => answer,
    }
}
