//! One job, for someone who may see it.

use std::sync::Arc;

use hpc_portal_shared::job::{Job, JobId};
use hpc_portal_slurm::{self as slurm, Session};

use crate::{
    app::App,
    auth::Person,
    cluster::{
        Cluster, ClusterUser, briefly,
        visibility::{Access, access},
    },
    web::AppError,
};

pub struct Found {
    pub cluster: Arc<Cluster>,
    pub job: Job,
    /// Set when Slurm could not be asked, and `job` is the last that was known.
    pub outage: Option<String>,
    person: Person,
    /// As it was asked for: an array's id stands for all of its tasks.
    pub id: JobId,
}

impl Found {
    /// Asks the controller, then accounting. Someone else's job is "not found", like one that never was.
    pub async fn load(
        app: &App,
        person: &Person,
        system: &str,
        id: &str,
    ) -> Result<Self, AppError> {
        let cluster = app.cluster(system)?;
        let id: JobId = id.parse().map_err(|why| AppError::not_found(format!("{why}.")))?;
        let (job, outage) = latest(cluster, person, id).await?;
        let job = job.filter(|job| access(person, job) != Access::None);
        match (job, outage) {
            (Some(job), outage) => {
                Ok(Self { cluster: cluster.clone(), job, outage, person: person.clone(), id })
            }
            (None, Some(outage)) => Err(AppError::unavailable(
                "slurm_unavailable",
                format!("{outage} Job {id} cannot be looked up until it is back."),
            )),
            (None, None) => {
                Err(AppError::not_found(format!("You have no job {id} on this system.")))
            }
        }
    }

    /// Moves on to what the poller has seen. Slurm is asked only about a job that the poller cannot see.
    pub async fn refresh(&mut self) {
        let id = self.id;
        let (job, outage) = match self.cluster.known_job(id) {
            None if self.job.is_active() => {
                latest(&self.cluster, &self.person, id).await.unwrap_or_default()
            }
            known => (known, self.cluster.snapshot().outage()),
        };
        self.outage = outage;
        if let Some(job) = job.filter(|job| access(&self.person, job) != Access::None) {
            self.job = job;
        }
    }

    /// The way to the job's output and controls.
    pub fn owner(&self) -> Result<ClusterUser, AppError> {
        if access(&self.person, &self.job) != Access::Owner {
            return Err(AppError::forbidden(
                "not_owner",
                "Only a job's owner can read its output or change it here.",
            ));
        }
        ClusterUser::new(&self.cluster, &self.person)
    }
}

/// The job if there is one, and the outage if it could not be asked for.
pub(super) async fn latest(
    cluster: &Arc<Cluster>,
    person: &Person,
    id: JobId,
) -> Result<(Option<Job>, Option<String>), AppError> {
    if let Some(outage) = cluster.snapshot().outage() {
        return Ok((cluster.known_job(id), Some(outage)));
    }
    let user = ClusterUser::new(cluster, person);
    let asked = briefly(async {
        match &user {
            Ok(user) => ask(cluster, &user.slurm().await?, id).await,
            // An admin needs no cluster account to look at a job.
            Err(_) => ask(cluster, &cluster.observer().await?, id).await,
        }
    });
    match asked.await {
        Ok(job) => Ok((Some(job), None)),
        Err(slurm::Error::UnknownJob) => Ok((None, None)),
        Err(error) if error.is_outage() => Ok((cluster.known_job(id), Some(error.to_string()))),
        Err(error) => Err(error.into()),
    }
}

async fn ask(cluster: &Cluster, session: &Session<'_>, id: JobId) -> Result<Job, slurm::Error> {
    match session.job(id).await {
        Err(slurm::Error::UnknownJob) => match session.past_job(id).await {
            // The site has no accounting.
            Err(slurm::Error::UnknownCall) => Err(slurm::Error::UnknownJob),
            past => past,
        },
        current => current.inspect(|job| cluster.note(job)),
    }
}
