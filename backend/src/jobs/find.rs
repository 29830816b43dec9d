//! One job, for someone who may see it.

use std::sync::Arc;

use hpc_portal_api_types::{error::ErrorCode, people::Person};
use hpc_portal_cluster::{Cluster, ClusterUser, Queue, briefly, visibility::Access};
use hpc_portal_shared::{
    job,
    job::{Component, Job, JobId, JobView},
};
use hpc_portal_slurm as slurm;
use hpc_portal_slurm::Session;

use super::array::Tasks;
use crate::{app::App, failure::Failure};

/// The records of a larger array are left to the poller: every reader of the queue copies those noted.
const MAX_NOTED: usize = 200;

pub struct Found {
    pub cluster: Arc<Cluster>,
    /// For a whole array, the task that most needs a look: one that runs, waits or failed.
    pub job: Job,
    /// Set when the id is that of a whole array.
    pub tasks: Option<Tasks>,
    /// Set when Slurm could not be asked, and `job` is the last that was known.
    pub outage: Option<String>,
    pub(super) person: Person,
    /// As it was asked for: an array's id stands for all of its tasks.
    pub id: JobId,
}

impl Found {
    /// Asks the controller, then accounting. Someone else's job is "not found", like one that never was.
    pub async fn load(
        app: &App,
        person: &Person,
        system: &str,
        written: &str,
    ) -> Result<Self, Failure> {
        let cluster = app.cluster(system)?;
        let (id, component) =
            parse(written).map_err(|why| Failure::not_found(format!("{why}.")))?;

        let Latest { job, family, outage } = latest(cluster, person, id).await?;
        let job = job.filter(|job| component.is_none_or(|asked| job.component == Some(asked)));
        let Some(job) = job.and_then(|job| cluster.shown(person, &job)) else {
            return Err(match outage {
                Some(outage) => Failure::new(
                    ErrorCode::SlurmUnavailable,
                    format!("{outage} Job {written} cannot be looked up until it is back."),
                ),
                None => Failure::not_found(format!("You have no job {written} on this system.")),
            });
        };

        let mut found = Self { id, outage, ..Self::of(cluster, person, job) };
        if id.task.is_none() && found.job.id.job == id.job && found.job.is_of_array() {
            found.tasks = Some(Tasks::read(&found, family).await);
            found.choose_task();
        }
        Ok(found)
    }

    /// A job that is known already, and that the person may see.
    pub fn of(cluster: &Arc<Cluster>, person: &Person, job: Job) -> Self {
        Self {
            cluster: cluster.clone(),
            id: job.id,
            job: cluster.with_host_names(job),
            tasks: None,
            outage: None,
            person: person.clone(),
        }
    }

    /// As `load`, but Slurm is not asked about a single job that the poller has seen.
    pub async fn recall(
        app: &App,
        person: &Person,
        system: &str,
        written: &str,
    ) -> Result<Self, Failure> {
        let cluster = app.cluster(system)?;
        let queue = cluster.queue_for(person).await;
        let known = written.parse().ok().and_then(|id: JobId| {
            let job = queue.find(id).filter(|job| id.task.is_some() || !job.is_of_array())?;
            Some((id, cluster.shown(person, &job)?))
        });

        match known {
            Some((id, job)) => Ok(Self { id, ..Self::of(cluster, person, job) }),
            None => Self::load(app, person, system, written).await,
        }
    }

    /// The job, or the whole array as one row.
    pub fn view(&self) -> JobView {
        let row = self.tasks.as_ref().and_then(|tasks| job::fold(tasks.records()).pop());
        let job = Job { id: row.map_or(self.job.id, |row| row.id()), ..self.job.clone() };
        JobView { tasks: row.and_then(|row| row.tasks), ..super::view(&self.cluster, job) }
    }

    fn choose_task(&mut self) {
        let row = self.tasks.as_ref().and_then(|tasks| job::fold(tasks.records()).pop());
        if let Some(job) = row.and_then(|row| self.cluster.shown(&self.person, row.job)) {
            self.job = self.cluster.with_host_names(job);
        }
    }

    pub async fn queue(&self) -> Queue {
        self.cluster.queue_for(&self.person).await
    }

    /// The ids of those that the person may see.
    pub fn visible<'a>(&'a self, jobs: Vec<&'a Job>) -> impl Iterator<Item = JobId> {
        jobs.into_iter().filter(|job| self.cluster.may_see(&self.person, job)).map(|job| job.id)
    }

    /// Moves on to what the poller has seen. Slurm is asked only about a job that has left unseen.
    pub async fn refresh(&mut self) {
        let queue = self.queue().await;
        if let Some(mut tasks) = self.tasks.take() {
            self.outage = queue.notice();
            if !tasks.follow(&queue, &self.job) {
                match latest(&self.cluster, &self.person, self.id).await {
                    Ok(latest) => tasks = Tasks::read(self, latest.family).await,
                    Err(error) => self.outage = Some(error.message),
                }
            }
            self.tasks = Some(tasks);
            return self.choose_task();
        }

        let Latest { job, outage, .. } = match queue.find(self.id) {
            None if self.job.is_active() => {
                let latest = latest(&self.cluster, &self.person, self.id).await;
                latest.unwrap_or_else(|error| Latest {
                    outage: Some(error.message),
                    ..Latest::default()
                })
            }
            job => Latest { job, family: Vec::new(), outage: queue.notice() },
        };
        self.outage = outage;
        if let Some(job) = job
            .filter(|job| job.user == self.job.user)
            .and_then(|job| self.cluster.shown(&self.person, &job))
        {
            self.job = self.cluster.with_host_names(job);
        }
    }

    /// The way to the job's output and controls.
    pub fn owner(&self) -> Result<ClusterUser, Failure> {
        if self.cluster.access(&self.person, &self.job) != Access::Owner {
            return Err(Failure::new(
                ErrorCode::NotOwner,
                "Only a job's owner can read its output or change it here.",
            ));
        }
        Ok(ClusterUser::new(&self.cluster, &self.person)?)
    }
}

/// An id, or `42+1` for a component of a heterogeneous job. Components have consecutive ids.
fn parse(written: &str) -> Result<(JobId, Option<Component>), String> {
    let component = written.split_once('+').and_then(|(leader, offset)| {
        Some(Component { leader: leader.parse().ok()?, offset: offset.parse().ok()? })
    });

    match component {
        Some(Component { leader, offset }) => {
            Ok((leader.saturating_add(offset).to_string().parse()?, component))
        }
        None => Ok((written.parse()?, None)),
    }
}

#[derive(Default)]
pub(super) struct Latest {
    job: Option<Job>,
    /// What the controller holds under the job's number.
    family: Vec<Job>,
    /// Why Slurm could not be asked.
    outage: Option<String>,
}

pub(super) async fn latest(
    cluster: &Arc<Cluster>,
    person: &Person,
    id: JobId,
) -> Result<Latest, Failure> {
    // An earlier answer must not be noted after this one.
    cluster.catch_up_with(person).await;
    let user = ClusterUser::new(cluster, person).ok();
    let last_known = async |outage: Option<String>| {
        let queue = cluster.queue_for(person).await;
        let past = match &user {
            Some(user) => user.past_jobs().await.jobs,
            None => Arc::default(),
        };
        Latest {
            job: queue.find(id).or_else(|| Job::find(past.iter().rev(), id)),
            family: queue.family(id.job).cloned().collect(),
            outage: queue.notice().or(outage),
        }
    };
    if let Some(outage) = cluster.controller_outage() {
        return Ok(last_known(Some(outage)).await);
    }

    let asked = briefly(async { ask(cluster, person, &reader(cluster, person).await?, id).await });
    match asked.await {
        Ok((job, family)) => Ok(Latest { job: Some(job), family, outage: None }),
        // The second is from a site that has no accounting.
        Err(slurm::Error::UnknownJob | slurm::Error::UnknownCall) => Ok(Latest::default()),
        Err(error) if error.is_outage() => Ok(last_known(Some(error.to_string())).await),
        Err(error) => Err(error.into()),
    }
}

/// An admin needs no cluster account to look at a job.
pub(super) async fn reader<'a>(
    cluster: &'a Arc<Cluster>,
    person: &Person,
) -> Result<Session<'a>, slurm::Error> {
    match ClusterUser::new(cluster, person) {
        Ok(user) => cluster.session(&user.name).await,
        Err(_) => cluster.observer().await,
    }
}

async fn ask(
    cluster: &Cluster,
    person: &Person,
    session: &Session<'_>,
    id: JobId,
) -> Result<(Job, Vec<Job>), slurm::Error> {
    let family = match session.family(id).await {
        Err(slurm::Error::UnknownJob) => Vec::new(),
        family => family?,
    };
    let current = Job::find(&family, id);
    let noted = family.iter().filter(|_| id.task.is_none() && family.len() <= MAX_NOTED);
    noted.chain(&current).for_each(|job| cluster.note(job));

    // Ids are used again, so the person may have an older job of this number.
    if let Some(job) = current.filter(|job| cluster.may_see(person, job)) {
        return Ok((job, family));
    }
    let past = match cluster.accounted(session.own_past_job(id)).await {
        Err(slurm::Error::UnknownJob) => session.past_job(id).await,
        own => own,
    };
    Ok((past?, family))
}
