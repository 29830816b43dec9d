//! The controller's jobs, as far as they can be known for one person.

use std::{collections::BTreeMap, sync::Arc};

use hpc_portal_shared::job::{Job, JobId};

use super::{Cluster, ClusterUser, Dated, visibility::Access};
use crate::auth::Person;

/// It holds other people's jobs too: ask `visibility` before showing one.
pub struct Queue {
    listed: Dated,
    seen: BTreeMap<JobId, Job>,
    /// Why it is not current.
    pub outage: Option<String>,
}

impl Queue {
    /// The latest record of each job.
    pub fn iter(&self) -> impl Iterator<Item = &Job> + Clone {
        self.listed
            .jobs
            .iter()
            .filter(|job| !self.seen.contains_key(&job.id))
            .chain(self.seen.values())
    }

    pub fn find(&self, id: JobId) -> Option<Job> {
        Job::find(self.iter().filter(|job| job.id.job == id.job || job.slurm_job_id == id.job), id)
    }

    /// The outage, with the age of what is shown.
    pub fn notice(&self) -> Option<String> {
        self.outage.as_ref().map(|outage| super::snapshot::aged(outage, self.listed.read_at))
    }
}

impl Cluster {
    /// What the poller and single lookups have seen.
    pub fn polled_queue(&self) -> Queue {
        // Sightings first: one that is dropped in between is then in the snapshot.
        let (seen, snapshot) = (self.sightings.jobs(), self.snapshot());
        Queue {
            listed: Dated {
                jobs: snapshot.jobs.clone(),
                read_at: snapshot.checked_at,
                error: None,
            },
            seen,
            outage: snapshot.outage(),
        }
    }

    /// Under `PrivateData` the poller sees no jobs, so Slurm is asked as the person.
    pub async fn queue_for(self: &Arc<Self>, person: &Person) -> Queue {
        let mut polled = self.polled_queue();
        // Those were read with someone else's token, which may show more than this person's would.
        polled.seen.retain(|_, job| self.access(person, job) >= Access::Details);
        let Some(user) = ClusterUser::new(self, person).ok().filter(|_| self.keeps_jobs_private())
        else {
            return polled;
        };
        let listed = match polled.outage {
            Some(_) => self.own_queues.last(&user.name),
            None => {
                self.own_queues.get(&user.name, async { user.slurm().await?.jobs().await }).await
            }
        };
        Queue {
            outage: polled.outage.or(listed.error.as_ref().map(ToString::to_string)),
            listed,
            seen: polled.seen,
        }
    }

    pub fn keeps_jobs_private(&self) -> bool {
        self.settings.private_data || self.snapshot.borrow().blind_polls > 1
    }
}
