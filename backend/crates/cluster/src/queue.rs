//! The controller's jobs, as far as they can be known for one person.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::FutureExt;
use hpc_portal_api_types::people::Person;
use hpc_portal_shared::{
    job::{Job, JobId},
    names::UserName,
};

use crate::{Cluster, ClusterUser, Dated, JobSet, Record, aged, visibility::Access};

/// How many jobs of one user to allow time for.
const MAX_EXPECTED_OWN_JOBS: usize = 50_000;

/// The controller's jobs. Other people's are among them: ask `visibility` before showing one.
pub struct Queue {
    listed: Dated<JobSet>,
    /// The jobs that were read singly since the list was, which take the place of its records.
    recent: BTreeMap<JobId, Arc<Record>>,
    /// Why the queue is not current.
    pub outage: Option<String>,
}

impl Queue {
    /// The latest record of each job.
    pub fn iter(&self) -> impl Iterator<Item = &Record> + Clone {
        self.latest(self.listed.jobs.iter(), |_| true)
    }

    pub fn of_user<'a>(&'a self, user: &'a UserName) -> impl Iterator<Item = &'a Record> + Clone {
        self.latest(self.listed.jobs.of_user(user), move |job| job.brief().user == user.as_str())
    }

    /// The record of a job, or all the records of an array.
    pub fn family(&self, number: u32) -> impl Iterator<Item = &Record> + Clone {
        let ids = JobId::from(number)..=JobId { job: number, task: Some(u32::MAX) };
        let recent = self.recent.range(ids).map(|(_, job)| job.as_ref());
        let listed = self.listed.jobs.family(number);

        listed.filter(|job| !self.recent.contains_key(&job.id)).chain(recent)
    }

    /// The `listed` records that no newer one replaces, then the newer ones that are wanted.
    fn latest<'a>(
        &'a self,
        listed: impl Iterator<Item = &'a Record> + Clone,
        is_wanted: impl Fn(&&Record) -> bool + Clone,
    ) -> impl Iterator<Item = &'a Record> + Clone {
        let unchanged = listed.filter(|job| !self.recent.contains_key(&job.id));
        unchanged.chain(self.newer().filter(is_wanted))
    }

    /// The jobs as of the last poll.
    pub fn listed(&self) -> &JobSet {
        &self.listed.jobs
    }

    /// The jobs that were read singly since the last poll.
    pub fn newer(&self) -> impl Iterator<Item = &Record> + Clone {
        self.recent.values().map(Arc::as_ref)
    }

    pub fn find(&self, id: JobId) -> Option<Job> {
        let listed_task = self.listed.jobs.with_slurm_id(id.job).map(Arc::as_ref);
        let task = self.latest(listed_task.into_iter(), move |job| job.slurm_job_id == id.job);

        let may_be_it = |job: &&Record| {
            job.id == id || job.slurm_job_id == id.job || job.brief().array_tasks.is_some()
        };
        let records = self.family(id.job).chain(task).filter(may_be_it);
        let candidates: Vec<Job> = records.map(Record::unpack).collect();

        Job::find(&candidates, id)
    }

    /// The outage, with the age of what is shown.
    pub fn notice(&self) -> Option<String> {
        self.outage.as_ref().map(|outage| aged(outage, self.listed.read_at))
    }
}

impl Cluster {
    /// What the poller and single lookups have seen.
    pub fn polled_queue(&self) -> Queue {
        // The recent jobs come first: one that is dropped in between is then in the snapshot.
        let recent = self.recent_jobs.jobs();
        let snapshot = self.snapshot();

        let listed =
            Dated { jobs: snapshot.jobs.clone(), read_at: snapshot.queue_read_at, error: None };
        Queue { listed, recent, outage: snapshot.outage() }
    }

    /// The queue for one person. Under `PrivateData` the poller sees no jobs, so Slurm is asked as
    /// them.
    pub async fn queue_for(self: &Arc<Self>, person: &Person) -> Queue {
        self.catch_up_with(person).boxed().await;

        // Recent jobs were read with someone else's token, which may show more than this person's
        // would.
        let mut polled = self.polled_queue();
        polled.recent.retain(|_, job| self.access_to_record(person, job) >= Access::Details);

        if !self.keeps_jobs_private() {
            return polled;
        }
        let Ok(user) = ClusterUser::new(self, person) else {
            return polled;
        };

        let controller_outage = self.controller_outage();
        let listed = match controller_outage {
            Some(_) => self.own_queues.last(&user.name),
            None => self.read_own_queue(&user).boxed().await,
        };

        let outage = controller_outage.or_else(|| listed.error.as_ref().map(ToString::to_string));
        Queue { listed, recent: polled.recent, outage }
    }

    async fn read_own_queue(&self, user: &ClusterUser) -> Dated<JobSet> {
        let reader = user.clone();
        let read = async move {
            let pack = |job: Job| Arc::new(Record::new(&job));
            let jobs = reader.slurm().await?.jobs_as(MAX_EXPECTED_OWN_JOBS, pack).await?;
            Ok(JobSet::from_iter(jobs))
        };

        self.own_queues.get(&user.name, read).await
    }

    pub fn keeps_jobs_private(&self) -> bool {
        self.snapshot.borrow().keeps_jobs_private()
    }
}
