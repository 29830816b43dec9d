//! Reading from the controller.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use hpc_portal_shared::{
    cluster::{Node, Partition},
    job::{Job, JobId, array},
};
use reqwest::Method;
use serde::de::IgnoredAny;

use crate::{
    Error, Session,
    wire::{self, QueuedJob, QueuedState, Reply},
};

/// The time allowed for each job of a list. Slurm 24.11 takes about half of it.
const TIMEOUT_PER_JOB: Duration = Duration::from_millis(2);

/// How many records to allow time for, where Slurm cannot say how many there are.
pub const LONGEST_QUEUE: usize = 250_000;

/// One record of the queue, as far as is needed to see that it has changed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobState {
    /// The job's number, which `family` takes.
    pub number: u32,
    pub task: Option<u32>,
    pub(crate) digest: u64,
}

impl Session<'_> {
    /// Succeeds when a controller answers.
    pub async fn ping(&self) -> Result<(), Error> {
        let reply = self.get("ping").await?;
        if reply.pings.iter().any(|ping| ping.is_up()) {
            Ok(())
        } else {
            Err(Error::ControllerDownOrTokenRejected)
        }
    }

    /// As `ping`, which says "down" when the user is over the controller's rate limit. Other calls
    /// wait their turn.
    pub async fn reach_controller(&self) -> Result<(), Error> {
        match self.ping().await {
            Err(Error::ControllerDownOrTokenRejected) => self.get("reservations").await.map(drop),
            outcome => outcome,
        }
    }

    /// The nodes, or `None` where `PrivateData` has `nodes` or `partitions`: slurmrestd needs both
    /// to list nodes.
    pub async fn visible_nodes(&self) -> Result<Option<Vec<Node>>, Error> {
        let is_ambiguous = |error: &Error| *error == Error::ControllerDownOrTokenRejected;
        self.unless_hidden(|| self.nodes(), is_ambiguous).await
    }

    /// The partitions, or `None` where `PrivateData` has `partitions`. Ask so only once the nodes
    /// have proved hidden: Slurm 24.11 gives no reason with any failure of this call.
    pub async fn visible_partitions(&self) -> Result<Option<Vec<Partition>>, Error> {
        let is_ambiguous = |error: &Error| {
            matches!(error, Error::ControllerDownOrTokenRejected | Error::Unreadable { .. })
        };
        self.unless_hidden(|| self.partitions(), is_ambiguous).await
    }

    /// What `read` gives, or `None` if Slurm refuses it. Some refusals look like an outage. One
    /// that comes twice, with the controller answering in between, is no outage.
    async fn unless_hidden<T, Read: Future<Output = Result<T, Error>>>(
        &self,
        read: impl Fn() -> Read,
        is_ambiguous: impl Fn(&Error) -> bool,
    ) -> Result<Option<T>, Error> {
        let mut outcome = read().await;
        if outcome.as_ref().is_err_and(&is_ambiguous) {
            self.reach_controller().await?;
            outcome = read().await;
        }

        match outcome {
            Err(error) if error == Error::Denied || is_ambiguous(&error) => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    pub async fn nodes(&self) -> Result<Vec<Node>, Error> {
        let request = self.controller(Method::GET, "nodes");
        self.list::<wire::Node, Node>(request, "nodes", Node::from).await
    }

    pub async fn node(&self, name: &str) -> Result<Node, Error> {
        let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
        if !name.bytes().all(is_name_byte) || name.starts_with('.') {
            return Err(Error::UnknownNode);
        }

        let mut reply = self.get(&format!("node/{name}")).await?;
        reply.nodes.pop().map(Node::from).ok_or(Error::UnknownNode)
    }

    /// Every job that the controller holds. This is costly for Slurm: call it from one place.
    pub async fn jobs(&self) -> Result<Vec<Job>, Error> {
        self.jobs_as(0, |job| job).await
    }

    /// As `jobs`, with each passed through `keep` as it arrives, and with time for `expected` of them.
    pub async fn jobs_as<T: Send + 'static>(
        &self,
        expected: usize,
        keep: impl FnMut(Job) -> T + Send + 'static,
    ) -> Result<Vec<T>, Error> {
        let keep = Arc::new(Mutex::new(keep));
        let keep = move |job: Job| keep.lock().unwrap_or_else(PoisonError::into_inner)(job);

        // A job whose list of tasks is cut stays whole, as an `Err`, until the list is completed.
        let keep_on_arrival = keep.clone();
        let keep_unless_cut = move |wire: QueuedJob| {
            let job = Job::from(wire);
            if job.has_cut_task_list() { Err(Box::new(job)) } else { Ok(keep_on_arrival(job)) }
        };

        let request = self.controller(Method::GET, "jobs").timeout(self.listing_timeout(expected));
        let mut records = self.list(request, "jobs", keep_unless_cut).await?;

        let cut_jobs = records.iter_mut().filter_map(|record| record.as_mut().err());
        self.complete_task_lists(cut_jobs.map(Box::as_mut).collect()).await?;

        Ok(records.into_iter().map(|record| record.unwrap_or_else(|job| keep(*job))).collect())
    }

    /// Gives these arrays their whole lists of waiting tasks. A job's record has only the start of
    /// a long list, but `jobs/state` names each task.
    async fn complete_task_lists(&self, cut_jobs: Vec<&mut Job>) -> Result<(), Error> {
        if self.version.is_legacy() {
            return Ok(());
        }

        let path = match cut_jobs.as_slice() {
            [] => return Ok(()),
            [only] => format!("jobs/state/?job_id={}", only.id.job),
            _ => "jobs/state/".to_owned(),
        };
        let request = self.controller(Method::GET, &path);
        let waiting = self.list(request, "jobs", QueuedState::waiting_task).await?;

        let mut by_array: HashMap<u32, Vec<u32>> = HashMap::new();
        for (number, task) in waiting.into_iter().flatten() {
            by_array.entry(number).or_default().push(task);
        }

        for job in cut_jobs {
            let Some(tasks) = by_array.get_mut(&job.id.job) else { continue };
            tasks.sort_unstable();

            let list = array::list(tasks);
            let at_once = job.waiting_tasks().and_then(|tasks| tasks.at_once);
            let throttle = at_once.map(|limit| format!("%{limit}")).unwrap_or_default();
            job.array_tasks = Some(format!("{list}{throttle}"));
        }
        Ok(())
    }

    /// The user's part of `jobs`, however long the queue is. It costs Slurm as much as the whole.
    pub async fn own_jobs(&self) -> Result<Vec<Job>, Error> {
        let expected = self.job_states().await?.map_or(LONGEST_QUEUE, |states| states.len());

        let user = self.user().to_owned();
        let keep_own = move |job: Job| (job.user == user).then(|| Box::new(job));
        let records = self.jobs_as(expected, keep_own).await?;
        Ok(records.into_iter().flatten().map(|job| *job).collect())
    }

    /// The timeout of a call that lists so many jobs.
    pub(crate) fn listing_timeout(&self, job_count: usize) -> Duration {
        self.timeout() + TIMEOUT_PER_JOB * u32::try_from(job_count).unwrap_or(u32::MAX)
    }

    /// One job from the controller, which forgets it minutes after it ends.
    pub async fn job(&self, id: JobId) -> Result<Job, Error> {
        let family = self.family(id).await?;
        Job::find(&family, id).ok_or(Error::UnknownJob)
    }

    /// The job, with the other tasks of its array or the other parts of a heterogeneous job.
    pub async fn family(&self, id: JobId) -> Result<Vec<Job>, Error> {
        // Versions disagree on `job/12_1`, but all give the whole array for `job/12`.
        let request = self.controller(Method::GET, &format!("job/{}", id.job));
        let mut family = self.list::<QueuedJob, Job>(request, "jobs", Job::from).await?;

        let cut_jobs = family.iter_mut().filter(|job| job.has_cut_task_list());
        self.complete_task_lists(cut_jobs.collect()).await?;
        Ok(family)
    }

    /// The state of each record of the queue, sorted. This is far cheaper than `jobs`, and not
    /// limited by `PrivateData`. v0.0.38 has no such call.
    pub async fn job_states(&self) -> Result<Option<Vec<JobState>>, Error> {
        if self.version.is_legacy() {
            return Ok(None);
        }

        let request = self.controller(Method::GET, "jobs/state/");
        let mut states =
            self.list::<QueuedState, JobState>(request, "jobs", JobState::from).await?;
        states.sort_unstable();
        Ok(Some(states))
    }

    pub(crate) async fn get(&self, path: &str) -> Result<Reply<IgnoredAny>, Error> {
        self.call(self.controller(Method::GET, path)).await
    }
}
