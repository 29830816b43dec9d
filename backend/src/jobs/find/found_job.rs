//! One job, together with the person who may see it.

use std::sync::Arc;

use futures_util::FutureExt;
use hpc_portal_api_types::{error::ErrorCode, people::Person};
use hpc_portal_base::clock;
use hpc_portal_cluster::{Cluster, ClusterUser, Queue, visibility::Access};
use hpc_portal_shared::{
    job,
    job::{Component, Job, JobId, JobView, Row},
    names::SystemName,
};

use super::{
    lookup::{Lookup, look_up},
    tasks::Tasks,
};
use crate::{
    app::{App, oversight},
    failure::Failure,
};

/// A job or a whole array, as one person may see it.
pub struct FoundJob {
    pub cluster: Arc<Cluster>,
    /// The job. For a whole array it is the task that most needs a look: one that runs, waits or
    /// failed.
    pub job: Job,
    /// The array's tasks, when the id is that of a whole array.
    pub tasks: Option<Tasks>,
    /// Why Slurm could not be asked. When it is set, `job` is the last that was known.
    pub outage: Option<String>,
    /// The person for whom the job was found.
    pub person: Person,
    /// The id that was asked for. An array's id stands for all of its tasks.
    pub id: JobId,
}

impl FoundJob {
    /// Wraps a job that is known already, and that the person may see.
    pub fn new(cluster: &Arc<Cluster>, person: &Person, job: Job) -> Self {
        Self {
            cluster: cluster.clone(),
            id: job.id,
            job: cluster.with_host_names(job),
            tasks: None,
            outage: None,
            person: person.clone(),
        }
    }

    /// Asks the controller for the job, then accounting. Someone else's job is "not found", like
    /// one that never was.
    pub async fn load(
        app: &App,
        person: &Person,
        system: &SystemName,
        written_id: &str,
    ) -> Result<Self, Failure> {
        let cluster = app.cluster(system)?;
        let failure = match Self::load_as(cluster, person, written_id).boxed().await {
            Err(failure) if failure.code == ErrorCode::NotFound => failure,
            outcome => return outcome,
        };

        // Only now is it worth asking which projects the person oversees.
        let overseer = oversight::widen(app, person).boxed().await?;
        if overseer.oversees.is_empty() {
            return Err(failure);
        }
        Self::load_as(cluster, &overseer, written_id).boxed().await
    }

    async fn load_as(
        cluster: &Arc<Cluster>,
        person: &Person,
        written_id: &str,
    ) -> Result<Self, Failure> {
        let (id, component) =
            parse_id(written_id).map_err(|why| Failure::not_found(format!("{why}.")))?;

        let Lookup { job, family, outage } = look_up(cluster, person, id).boxed().await?;
        let job = job.filter(|job| component.is_none() || job.component == component);
        let Some(job) = job.and_then(|job| cluster.shown(person, job)) else {
            return Err(not_found(written_id, outage));
        };

        let mut found = Self { id, outage, ..Self::new(cluster, person, job) };
        let is_whole_array =
            id.task.is_none() && found.job.id.job == id.job && found.job.is_of_array();
        if is_whole_array {
            found.tasks = Some(Tasks::read(cluster, person, &found.job, family).boxed().await);
            found.choose_task();
        }
        Ok(found)
    }

    /// Finds the job as `load` does, but without asking Slurm about a single job that the poller
    /// has seen.
    pub async fn recall(
        app: &App,
        person: &Person,
        system: &SystemName,
        written_id: &str,
    ) -> Result<Self, Failure> {
        let cluster = app.cluster(system)?;
        let queue = cluster.queue_for(person).await;

        if let Ok(id) = written_id.parse::<JobId>()
            && let Some(job) = queue.find(id)
            && (id.task.is_some() || !job.is_of_array())
            && let Some(job) = cluster.shown(person, job)
        {
            return Ok(Self { id, ..Self::new(cluster, person, job) });
        }
        Self::load(app, person, system, written_id).await
    }

    /// The job as it is shown, or the whole array as one row.
    pub fn view(&self) -> JobView {
        let row = self.array_row();
        let id = row.map_or(self.job.id, |row| row.id());
        let job = Job { id, ..self.job.clone() };

        let view = JobView::new(&self.cluster.system, job, clock::now());
        JobView { tasks: row.and_then(|row| row.tasks), ..view }
    }

    /// The system's queue, as it is read for the person.
    pub async fn queue(&self) -> Queue {
        self.cluster.queue_for(&self.person).await
    }

    /// The person's cluster account, if the job is theirs. It is the way to the job's output and
    /// controls.
    pub fn owner(&self) -> Result<ClusterUser, Failure> {
        if self.cluster.access(&self.person, &self.job) != Access::Owner {
            let message = "Only a job's owner can read its output or change it here.";
            return Err(Failure::new(ErrorCode::NotOwner, message));
        }

        Ok(ClusterUser::new(&self.cluster, &self.person)?)
    }

    /// The runs after which its owner's job was put back in the queue, the first first.
    pub async fn earlier_runs(&self) -> Result<Vec<Job>, Failure> {
        if self.job.restarts == 0 || self.tasks.is_some() {
            return Ok(Vec::new());
        }

        let session = self.cluster.session(&self.owner()?.name).await?;
        let mut runs = self.cluster.accounted(session.past_family(self.job.id.job)).await?;

        runs.retain(|run| run.is_earlier_run_of(&self.job));
        runs.sort_by_key(|run| run.started_at);
        Ok(runs)
    }

    /// Moves on to what the poller has seen. Slurm is asked only about a job that has left the
    /// queue unseen.
    pub async fn refresh(&mut self) {
        let queue = self.queue().await;

        match self.tasks.take() {
            Some(tasks) => self.refresh_array(&queue, tasks).await,
            None => self.refresh_single(&queue).await,
        }
    }

    async fn refresh_array(&mut self, queue: &Queue, mut tasks: Tasks) {
        self.outage = queue.notice();

        if !tasks.follow(queue, &self.job) {
            match look_up(&self.cluster, &self.person, self.id).await {
                Ok(Lookup { family, .. }) => {
                    tasks = Tasks::read(&self.cluster, &self.person, &self.job, family).await;
                }
                Err(error) => self.outage = Some(error.message),
            }
        }

        self.tasks = Some(tasks);
        self.choose_task();
    }

    async fn refresh_single(&mut self, queue: &Queue) {
        let polled = queue.find(self.id);
        let has_left_unseen = polled.is_none() && self.job.is_active();

        let Lookup { job, outage, .. } = if has_left_unseen {
            let lookup = look_up(&self.cluster, &self.person, self.id).await;
            lookup
                .unwrap_or_else(|error| Lookup { outage: Some(error.message), ..Lookup::default() })
        } else {
            Lookup { job: polled, family: Vec::new(), outage: queue.notice() }
        };

        self.outage = outage;
        if let Some(job) = job
            && job.user == self.job.user
            && let Some(job) = self.cluster.shown(&self.person, job)
        {
            self.job = self.cluster.with_host_names(job);
        }
    }

    /// The whole array, folded into one row.
    fn array_row(&self) -> Option<Row<'_>> {
        job::fold(self.tasks.as_ref()?.records()).pop()
    }

    /// Makes `job` the task that stands for the array.
    fn choose_task(&mut self) {
        let task =
            self.array_row().and_then(|row| self.cluster.shown(&self.person, row.job.clone()));

        if let Some(task) = task {
            self.job = self.cluster.with_host_names(task);
        }
    }
}

/// Reads an id, or `42+1` for a component of a heterogeneous job. Components have consecutive ids.
fn parse_id(written_id: &str) -> Result<(JobId, Option<Component>), String> {
    let Some(component) = parse_component(written_id) else {
        return Ok((written_id.parse()?, None));
    };

    let number = component.leader.saturating_add(component.offset);
    Ok((number.to_string().parse()?, Some(component)))
}

fn parse_component(written_id: &str) -> Option<Component> {
    let (leader, offset) = written_id.split_once('+')?;
    Some(Component { leader: leader.parse().ok()?, offset: offset.parse().ok()? })
}

fn not_found(written_id: &str, outage: Option<String>) -> Failure {
    match outage {
        Some(outage) => Failure::new(
            ErrorCode::SlurmUnavailable,
            format!("{outage} Job {written_id} cannot be looked up until it is back."),
        ),
        None => Failure::not_found(format!("You have no job {written_id} on this system.")),
    }
}
