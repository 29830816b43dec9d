//! The controller's jobs, as far as they can be known for one person.

use std::{collections::BTreeMap, sync::Arc};

use hpc_portal_api_types::people::Person;
use hpc_portal_shared::job::{Job, JobId};

use crate::{Cluster, ClusterUser, Dated, JobSet, visibility::Access};

/// How many jobs of one user to allow time for.
const LONGEST_OWN_QUEUE: usize = 50_000;

/// It holds other people's jobs too: ask `visibility` before showing one.
pub struct Queue {
    listed: Dated<JobSet>,
    seen: BTreeMap<JobId, Arc<Job>>,
    /// Why it is not current.
    pub outage: Option<String>,
}

impl Queue {
    /// The latest record of each job.
    pub fn iter(&self) -> impl Iterator<Item = &Job> + Clone {
        self.latest(self.listed.jobs.iter(), |_| true)
    }

    pub fn of_user<'a>(&'a self, user: &'a str) -> impl Iterator<Item = &'a Job> + Clone {
        self.latest(self.listed.jobs.of_user(user), move |job| job.user == user)
    }

    /// A job, or all the records of an array.
    pub fn family(&self, number: u32) -> impl Iterator<Item = &Job> + Clone {
        let seen =
            self.seen.range(JobId::from(number)..=JobId { job: number, task: Some(u32::MAX) });
        let listed = self.listed.jobs.family(number).filter(|job| !self.seen.contains_key(&job.id));
        listed.chain(seen.map(|(_, job)| job.as_ref()))
    }

    fn latest<'a>(
        &'a self,
        listed: impl Iterator<Item = &'a Job> + Clone,
        is_wanted: impl Fn(&&Job) -> bool + Clone,
    ) -> impl Iterator<Item = &'a Job> + Clone {
        listed.filter(|job| !self.seen.contains_key(&job.id)).chain(self.newer().filter(is_wanted))
    }

    /// As of the last poll.
    pub fn listed(&self) -> &JobSet {
        &self.listed.jobs
    }

    /// Those that were read since.
    pub fn newer(&self) -> impl Iterator<Item = &Job> + Clone {
        self.seen.values().map(Arc::as_ref)
    }

    pub fn find(&self, id: JobId) -> Option<Job> {
        let task = self.latest(
            self.listed.jobs.with_slurm_id(id.job).map(Arc::as_ref).into_iter(),
            move |job| job.slurm_job_id == id.job,
        );
        Job::find(self.family(id.job).chain(task), id)
    }

    /// The outage, with the age of what is shown.
    pub fn notice(&self) -> Option<String> {
        self.outage.as_ref().map(|outage| crate::snapshot::aged(outage, self.listed.read_at))
    }
}

impl Cluster {
    /// What the poller and single lookups have seen.
    pub fn polled_queue(&self) -> Queue {
        // Sightings first: one that is dropped in between is then in the snapshot.
        let seen = self.sightings.jobs();
        let snapshot = self.snapshot();
        Queue {
            listed: Dated {
                jobs: snapshot.jobs.clone(),
                read_at: snapshot.queue_read_at,
                error: None,
            },
            seen,
            outage: snapshot.outage(),
        }
    }

    /// Under `PrivateData` the poller sees no jobs, so Slurm is asked as the person.
    pub async fn queue_for(self: &Arc<Self>, person: &Person) -> Queue {
        self.catch_up_with(person).await;
        let mut polled = self.polled_queue();
        // Those were read with someone else's token, which may show more than this person's would.
        polled.seen.retain(|_, job| self.access(person, job) >= Access::Details);
        let Some(user) = ClusterUser::new(self, person).ok().filter(|_| self.keeps_jobs_private())
        else {
            return polled;
        };
        let outage = self.controller_outage();
        let listed = match outage {
            Some(_) => self.own_queues.last(&user.name),
            None => {
                let reader = user.clone();
                let read = async move {
                    let jobs = reader.slurm().await?.jobs_as(LONGEST_OWN_QUEUE, Arc::new).await?;
                    Ok(JobSet::from_iter(jobs))
                };
                self.own_queues.get(&user.name, read).await
            }
        };
        Queue {
            outage: outage.or(listed.error.as_ref().map(ToString::to_string)),
            listed,
            seen: polled.seen,
        }
    }

    pub fn keeps_jobs_private(&self) -> bool {
        self.snapshot.borrow().keeps_jobs_private()
    }
}
